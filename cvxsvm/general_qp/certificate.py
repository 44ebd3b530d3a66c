"""What a verified optimum proves of a changed problem."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from cvxsvm._util.display import Reportable, Rows, plain
from cvxsvm.arithmetic.rational import fraction
from cvxsvm.general_qp.program import Optimum


@dataclass(frozen=True, eq=False, repr=False)
class ExactCertificate(Reportable):
    """The optimum of the compiled programme is exactly `value`, and lower ≤ value ≤ upper.

    The two bounds are neighbouring floats, or equal.
    """

    optimum: Optimum
    sign: int  # −1 for a maximum, which is compiled as a minimum.

    gap = relative_gap = 0.0

    @property
    def value(self) -> Fraction:
        return self.sign * fraction(self.optimum.value)

    @property
    def lower(self) -> float:
        nearest = float(value := self.value)
        return nearest if nearest <= value else math.nextafter(nearest, -math.inf)

    @property
    def upper(self) -> float:
        nearest = float(value := self.value)
        return nearest if nearest >= value else math.nextafter(nearest, math.inf)

    def enclosure(self) -> str:
        return f"[{self.lower!r}, {self.upper!r}]"

    def title(self) -> str:
        return f"The optimum is proved to lie in {self.enclosure()}"

    def report_rows(self) -> Rows:
        m, n = self.optimum.program.A.shape
        size = f"{n:,} variables and {m:,} constraints"
        return [
            ("", f"The optimality conditions of the compiled programme, in {size}, hold exactly.")
        ]

    def to_dict(self) -> dict[str, Any]:
        return plain({"lower": self.lower, "upper": self.upper})
