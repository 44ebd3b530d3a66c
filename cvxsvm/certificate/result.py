"""The certificate itself."""

from dataclasses import dataclass
from typing import Any

from cvxsvm._util.arrays import Vector, read_only
from cvxsvm._util.display import Reportable, Rows, plain
from cvxsvm.certificate.optimal_set import OptimalSet
from cvxsvm.certificate.repair import ROUNDING, DualPoint

# A proved bound assumes that every rounding error is as large as it can be and has the same
# sign, which overstates them some hundreds of times.
WORST_CASE_FACTOR = 1000


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Certificate(Reportable):
    """lower ≤ optimum ≤ upper, whatever the answer was and with all rounding included.

    For ν-SVC the figures are in the scale of the stated objective, before division by ρ.
    """

    lower: float
    upper: float
    primal: float  # The computed objective of the submitted (w, b).
    dual: float  # The computed objective of the repaired multipliers.
    gap: float  # primal − dual, computed as a sum of non-negative terms.
    gap_bound: float  # Proved to be at least the true gap.
    scale: float  # max(|primal|, |dual|, the problem's floor).
    w_error: float  # Proved to be at least ‖w − w*‖.
    w_mismatch: float  # The computed ‖w − wₐ‖: how far w is from that of the repaired multipliers.
    w_mismatch_bound: float  # Proved to be at least that.
    infeasibility: float  # Of the submitted multipliers, relative to their size.
    violations: Vector  # Of the optimality conditions, by row, in the units of f.
    shift: float  # The bounds concern K + shift·I.
    b: float  # The intercept that was evaluated: the submitted one, or else the best.
    b_tested: bool
    offsets: Vector
    dual_point: DualPoint  # The repaired multipliers, one for each constraint of the general form.
    residuals: Vector  # rⱼ of the submitted (w, b), likewise.
    optimal_set: OptimalSet

    @property
    def multipliers(self) -> Vector:
        return read_only(self.dual_point.multipliers.mid)

    @property
    def relative_gap(self) -> float:
        return self.gap / self.scale

    @property
    def feasible(self) -> bool:
        """Whether the multipliers needed no repair beyond rounding."""
        return self.infeasibility <= ROUNDING

    @property
    def kkt_violation(self) -> float:
        return float(self.violations.max())

    @property
    def worst_case(self) -> float:
        """The proved gap, or the width of the enclosure if that is more."""
        return max(self.gap_bound, self.upper - self.lower)

    def meets(self, tol: float) -> bool:
        """Whether the relative gap is at most `tol`, and is not an accident of rounding."""
        return self.relative_gap <= tol and self.worst_case <= WORST_CASE_FACTOR * tol * self.scale

    def title(self) -> str:
        return f"Certificate: optimum in {self.enclosure()}, relative gap {self.relative_gap:.1e}"

    def enclosure(self) -> str:
        # All digits, since a rounded end would no longer be a bound.
        return f"[{self.lower!r}, {self.upper!r}]"

    def report_rows(self) -> Rows:
        repair = (
            "feasible" if self.feasible else f"infeasible by {self.infeasibility:.1e}, repaired"
        )
        rows = [
            ("primal", f"{self.primal:.12g}" + ("" if self.b_tested else " (b was not tested)")),
            ("dual", f"{self.dual:.12g} ({repair})"),
            ("gap", f"{self.gap:.1e}, proved at most {self.gap_bound:.1e}"),
            ("KKT violation", f"{self.kkt_violation:.1e}"),
            ("‖w − w*‖", f"at most {self.w_error:.1e}"),
        ]
        if self.shift:
            rows.append(("shift", f"the bounds concern K + {self.shift:.1e}·I"))
        return rows

    def to_dict(self) -> dict[str, Any]:
        names = (
            *("lower", "upper", "primal", "dual", "gap", "relative_gap", "gap_bound"),
            *("feasible", "infeasibility", "kkt_violation", "w_error", "shift", "b_tested"),
        )
        return plain({name: getattr(self, name) for name in names})
