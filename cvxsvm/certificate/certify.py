"""`certify`: it sees the problem and the answer, and nothing of any solver."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Frozen, Vector
from cvxsvm._util.display import Reportable, Rows, plain
from cvxsvm.arithmetic.ball import round_up
from cvxsvm.certificate import diagnostics, gap
from cvxsvm.certificate.evaluation import Pair, evaluate
from cvxsvm.certificate.floor import floor_of
from cvxsvm.certificate.model_error import OptimalSet
from cvxsvm.problems import HasAnswer, Problem, as_answer, as_problem

# A proved bound assumes that every rounding error is as large as it can be and has the same
# sign, which overstates them some hundreds of times.
WORST_CASE_FACTOR = 1000


@np.errstate(all="ignore")  # A wild answer may overflow; its bounds then come out infinite.
def certify(problem: Problem, answer: HasAnswer) -> "Certificate":
    """Bound the optimum of `problem` from both sides with `answer`, however wrong that is."""
    form, point = as_problem(problem).form, problem.to_point(as_answer(answer))
    pair = evaluate(form, point)

    D, stretch = gap.dual_objective(pair), 0.0
    if form.hard:
        stretch = gap.stretch_for(pair.residuals.upper.max())
        proved_P, proved_G = gap.stretched_objective_and_gap(pair, stretch)
        P, G = gap.stretched_objective_and_gap(pair, gap.stretch_for(pair.residuals.mid.max()))
    else:
        P, G = proved_P, proved_G = gap.primal_objective_and_gap(pair)
    # Either objective may cancel far more than the gap does. The other one then says more.
    lower = max(D.lower, (proved_P - proved_G).lower)
    upper = min(proved_P.upper, (D + proved_G).upper)

    # P − P* ≥ ½‖w − w*‖² for any feasible point, so the gap bounds the distance to w*.
    radius = round_up((2.0 * proved_G).sqrt_upper() + stretch * pair.norms.w_w.sqrt_upper())
    computed_gap, gap_bound = _finite(max(G.mid, 0.0)), float(proved_G.upper)
    violations = diagnostics.violations_by_row(pair, point)
    stray_b = abs(point.b or 0.0) if problem.intercept == "none" else 0.0
    if stray_b != 0 or not np.isfinite(pair.function.coef).all():  # Not a point of this problem.
        computed_gap = gap_bound = np.inf
        violations = np.maximum(violations, _finite(stray_b))
    primal, dual = _finite(diagnostics.likelier(P, D + G)), -_finite(-D.mid)
    sizes = [abs(value) for value in (primal, dual) if np.isfinite(value)]
    floor = 0.0 if upper < 0 else floor_of(problem)  # It is for an optimum that may be 0.
    return Certificate(
        lower=float(lower),
        upper=float(upper),
        primal=primal,
        dual=dual,
        gap=computed_gap,
        gap_bound=gap_bound,
        scale=max(*sizes, floor, 1e-250),
        w_error=_finite(radius),
        infeasibility=diagnostics.infeasibility(form, pair.function.coef, pair.submitted),
        violations=violations / abs(point.divisor),
        b_tested=point.b is not None or problem.intercept == "none",
        pair=pair,
        optimal_set=OptimalSet(pair, _finite(radius)),
    )


def _finite(value: float) -> float:
    return float(value) if np.isfinite(value) else np.inf


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Certificate(Reportable, Frozen):
    """lower ≤ optimum ≤ upper, whatever the answer was and with all rounding included.

    For ν-SVC the objectives are in the scale of the stated problem, before division by ρ.
    """

    lower: float
    upper: float
    primal: float  # The computed objective of the submitted (w, b).
    dual: float  # The computed objective of the repaired multipliers.
    gap: float  # primal − dual, computed as a sum of non-negative terms.
    gap_bound: float  # Proved to be at least the true gap.
    scale: float  # max(|primal|, |dual|, the problem's floor).
    w_error: float  # Proved to be at least ‖w − w*‖.
    infeasibility: float  # Of the submitted multipliers, relative to their size.
    violations: Vector  # Of the optimality conditions, by row, in the units of f.
    b_tested: bool
    pair: Pair
    optimal_set: OptimalSet

    @property
    def shift(self) -> float:
        """The bounds concern K + shift·I."""
        return self.pair.form.gram.shift

    @property
    def b(self) -> float:
        """The intercept that was evaluated: the submitted one, or else the best."""
        return float(self.pair.b.mid)

    @property
    def multipliers(self) -> Vector:
        """The repaired ones, one for each constraint of the standard form."""
        return self.pair.a.mid

    @property
    def residuals(self) -> Vector:
        """rⱼ of the submitted (w, b), likewise."""
        return self.pair.residuals.mid

    @property
    def w_mismatch(self) -> float:
        """The computed ‖w − wₐ‖: how far w is from that of the repaired multipliers."""
        return _finite(np.sqrt(max(self.pair.norms.delta_delta.mid, 0.0)))

    @property
    def relative_gap(self) -> float:
        return self.gap / self.scale

    @property
    def feasible(self) -> bool:
        """Whether the multipliers needed no repair beyond rounding."""
        return self.infeasibility <= diagnostics.ROUNDING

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
