"""A verdict, and how it was reached."""

from dataclasses import dataclass
from typing import Literal, Protocol

from cvxsvm._util.arrays import Matrix, Vector

Question = Literal["b_unique", "dual_unique", "w_is_zero"]
QUESTIONS: tuple[Question, ...] = ("b_unique", "dual_unique", "w_is_zero")


class Face(Protocol):
    """The optimal coefficients β, one a row of X, in the scale of the general form."""

    def other_point(self) -> Vector | None: ...

    def ranges(self) -> Matrix: ...


@dataclass(frozen=True, eq=False)
class Finding:
    value: bool | None
    reason: str
    proved: bool = True
    face: Face | None = None  # Comes with a verdict on the dual, if the method has one.

    def explanation(self) -> str:
        if self.value is None:
            return self.reason
        return f"{'proved' if self.proved else 'by tolerance, not proved'}: {self.reason}"


Findings = dict[Question, Finding]
