"""`certify`: it sees the problem and the answer, and nothing of any solver."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Frozen, Vector, read_only
from cvxsvm._util.display import Reportable, Rows, plain
from cvxsvm.arithmetic.ball import Ball
from cvxsvm.certificate import diagnostics, gap, guesses
from cvxsvm.certificate.evaluation import Pair, evaluate
from cvxsvm.certificate.local_bound import LocalBound, local_bound
from cvxsvm.certificate.model_error import OptimalSet
from cvxsvm.certificate.precise_evaluation import evaluate_precisely, exact_point
from cvxsvm.problems import HasAnswer, Problem, as_answer, as_problem

TOL, F_TOL = 1e-8, 1e-6  # The defaults: what float64 proves of ordinary problems, with some room.
ULPS = 4  # f is returned as floats, so it is also allowed this many units in its last place.

# No relative bound can be met by a quantity that is 0. If even the highest precision cannot tell
# one from 0, an error of this share of the terms that cancel in it is accepted, and reported.
HIGHEST_BITS, STAND_IN = 2048, 1e-40
_LEAST_SCALE = 1e-250  # Keeps the relative gap of an optimum of 0 a number.


@np.errstate(all="ignore")  # A wild answer may overflow; its bounds then come out infinite.
def certify(problem: Problem, answer: HasAnswer) -> Certificate:
    """Bound the optimum of `problem` from both sides with `answer`, however wrong that is.

    Args:
        problem: a problem, such as an `SVCProblem`.
        answer: an `Answer` to it from any solver, or a `Solution`.
    """
    form, answer = as_problem(problem).form, as_answer(answer)
    point, fractions = problem.to_point(answer), exact_point(problem, answer)
    pair = (fractions and evaluate_precisely(form, fractions, answer)) or evaluate(form, point)

    D, stretch = pair.dual, 0.0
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
    stretched = Ball(stretch) * pair.norms.w_w.sqrt_upper() + pair.w_rounding
    radius = (stretched + (2.0 * proved_G).sqrt_upper()).upper
    computed_gap, gap_bound = _finite(max(G.mid, 0.0)), float(proved_G.upper)
    violations = diagnostics.violations_by_row(pair, point)
    stray_b = abs(point.b or 0.0) if problem.intercept == "none" else 0.0
    if stray_b != 0 or not np.isfinite(pair.function.coef).all():  # Not a point of this problem.
        computed_gap = gap_bound = radius = np.inf
        violations = np.maximum(violations, _finite(stray_b))
    return Certificate(
        lower=float(lower),
        upper=float(upper),
        primal=_finite(diagnostics.likelier(P, D + G)),
        dual=-_finite(-D.mid),
        gap=computed_gap,
        gap_bound=gap_bound,
        infeasibility=diagnostics.infeasibility(form, pair.function.coef, pair.submitted),
        violations=violations / abs(point.divisor),
        b_tested=point.b is not None or problem.intercept == "none",
        pair=pair,
        by_gap=OptimalSet(pair, float(radius), problem.divides and bool(pair.t.mid)),
    )


def _finite(value: float) -> float:
    return float(value) if np.isfinite(value) else np.inf


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Certificate(Reportable, Frozen):
    """lower ≤ optimum ≤ upper, whatever the answer was and with all rounding included.

    The bounds on the model are made when first asked for, and are in the units of the answer. The
    objectives of a ν-SVC are in the scale of the stated problem, before division by ρ.
    """

    lower: float
    upper: float
    primal: float  # The computed objective of the submitted (w, b).
    dual: float  # The computed objective of the repaired multipliers.
    gap: float  # primal − dual, computed as a sum of non-negative terms.
    gap_bound: float  # Proved to be at least the true gap.
    infeasibility: float  # Of the submitted multipliers, relative to their size.
    violations: Vector  # Of the optimality conditions, by row, in the units of f.
    b_tested: bool
    pair: Pair
    by_gap: OptimalSet  # What the gap alone says of the optimal models.

    @cached_property
    def local_bound(self) -> LocalBound | None:
        worth = self.by_gap.radius > 0 and guesses.is_nearly_optimal(self.relative_gap)
        return local_bound(self.pair) if worth else None

    @cached_property
    def optimal_set(self) -> OptimalSet:
        """By the better of the two bounds on w."""
        bound = self.local_bound
        is_better = bound is not None and bound.radius < self.by_gap.radius
        return replace(self.by_gap, radius=bound.radius) if bound and is_better else self.by_gap

    @property
    def w_error(self) -> float:
        """Proved to be at least ‖w − w*‖."""
        return self.optimal_set.w_error()

    @property
    def f_error(self) -> float:
        """Proved to be at least |f − f*| at every training row, for one optimal model f*."""
        return float(self.f_errors.max())

    @cached_property
    @np.errstate(all="ignore")
    def f_errors(self) -> Vector:
        pair, form = self.pair, self.pair.form
        noise = form.less_baseline(Ball(pair.f.mid, pair.f_noise)).radius
        errors = self.optimal_set.f_errors(pair.f, noise, form.gram.diagonal)
        if not form.regression:
            # A solution returns 0 for a value within its error of 0, which doubles that error. It
            # computes the value afresh, so any within three errors of 0 may be one.
            errors = np.where(np.abs(self._f) <= 3 * errors, 2 * errors, errors)
        return read_only(errors)

    def _all_on_boundary(self) -> bool:
        """Whether this is a one-class model with every multiplier proved free, so f* is 0."""
        form = self.pair.form
        if form.rhs.size != 1 or not form.rhs.any() or self.spread > 0:
            return False
        return self.local_bound is not None and bool(self.local_bound.free.all())

    @property
    def _f(self) -> Vector:
        return (self.pair.f.mid - self.pair.form.baseline) / self.divisor

    @property
    def divisor(self) -> float:
        """What f and w are divided by when they are returned: a ν-SVC's ρ, or else 1."""
        return -float(self.pair.t.mid) if self.by_gap.per_margin else 1.0

    @property
    @np.errstate(all="ignore")
    def spread(self) -> float:
        """At most the range of f over the rows of positive weight."""
        f = self.pair.form.less_baseline(self.pair.f)[self.pair.form.rows]
        return float(max((Ball(f.lower.max()) - f.upper.min()).lower, 0.0) / abs(self.divisor))

    @property
    def w_norm(self) -> float:
        """At most ‖w‖, without any penalised intercept."""
        return float(np.sqrt(max(self.pair.w_square.lower, 0.0)) / abs(self.divisor))

    @property
    def w_is_zero(self) -> bool:
        """Whether it is proved that w* = 0."""
        return self.gap_bound == 0 and self.pair.w_square.upper == 0

    def meets(self, tol: float, f_tol: float | None = None) -> bool:
        """Whether the optimum is proved to `tol`, and f and w to `f_tol`.

        Args:
            tol: the share of |optimum| that upper − lower may be.
            f_tol: the share of f's spread, and of ‖w‖, that their errors may be. None tests
                neither.
        """
        return self.misses(tol, f_tol).keys() <= self.absolute.keys()

    @np.errstate(all="ignore")
    def misses(self, tol: float, f_tol: float | None) -> dict[str, float]:
        """The quantities that are not proved to their tolerance, each with its relative bound.

        Args:
            tol, f_tol: as in `meets`.
        """
        width = self.upper - self.lower if self.gap_bound < np.inf else np.inf
        found = {"the optimum": (width, max(self.lower, -self.upper), tol)}
        if f_tol is not None:
            beyond_ulps = (self.f_errors - ULPS * np.spacing(np.abs(self._f))).max()
            optimal_spread = self.spread - 2 * self.f_errors[self.pair.form.rows].max()
            if self._all_on_boundary():  # A solution then returns f* itself.
                optimal_spread = float(np.abs(self.b - self.pair.form.baseline).max())
            found["f"] = beyond_ulps, optimal_spread, f_tol
            if self.pair.form.gram.feature_count is not None:
                found["w"] = self.w_error, self.w_norm - self.w_error, f_tol
        return {
            name: error / size if size > 0 else np.inf
            for name, (error, size, share) in found.items()
            if not error <= share * max(size, 0.0)
        }

    @cached_property
    def absolute(self) -> dict[str, float]:
        """The quantities that the highest precision cannot tell from 0, each with its error."""
        form = self.pair.form
        if self.bits < HIGHEST_BITS or (form.rhs.size == 2 and not form.regression):
            return {}  # A ν-SVC's f is divided by its margin, which could then be 0 too.
        lengths = np.sqrt(form.gram.diagonal)
        terms = float(np.abs(self.pair.function.coef).sum() * lengths.max())
        found = {
            "the optimum": (self.upper - self.lower, max(self.lower, -self.upper), terms * terms),
            "f": (self.f_error, self.spread - 2 * self.f_error, terms * lengths.max()),
            "w": (self.w_error, self.w_norm - self.w_error, terms),
        }
        return {
            name: error
            for name, (error, size, natural) in found.items()
            if size <= 0 < error <= STAND_IN * natural
        }

    @property
    def bits(self) -> int:
        """The precision of the kernel values that needed more than float64, or 0."""
        return self.pair.function.bits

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
    def scale(self) -> float:
        """The larger of |primal| and |dual|."""
        return max(np.nan_to_num(np.abs([self.primal, self.dual]), posinf=0.0).max(), _LEAST_SCALE)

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

    def title(self) -> str:
        return f"Certificate: optimum in {self.enclosure()}, relative gap {self.relative_gap:.1e}"

    def enclosure(self) -> str:
        # All digits, since a rounded end would no longer be a bound.
        return f"[{self.lower + 0.0!r}, {self.upper + 0.0!r}]"

    def report_rows(self) -> Rows:
        repair = (
            "feasible" if self.feasible else f"infeasible by {self.infeasibility:.1e}, repaired"
        )
        return [
            ("primal", f"{self.primal:.12g}" + ("" if self.b_tested else " (b was not tested)")),
            ("dual", f"{self.dual:.12g} ({repair})"),
            ("gap", f"{self.gap:.1e}, proved at most {self.gap_bound:.1e}"),
            ("KKT violation", f"{self.kkt_violation:.1e}"),
            ("‖w − w*‖", f"at most {self.w_error:.1e}"),
            ("|f − f*|", f"at most {self.f_error:.1e} at the training rows"),
            *self.pair.form.gram.report_rows(),
        ]

    def to_dict(self) -> dict[str, Any]:
        names = (
            *("lower", "upper", "primal", "dual", "gap", "relative_gap", "gap_bound", "feasible"),
            *("infeasibility", "kkt_violation", "w_error", "f_error", "shift", "b_tested"),
        )
        return plain({name: getattr(self, name) for name in names})
