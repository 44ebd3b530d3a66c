"""One answer held against one problem: the measures that decide the verdict."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cvxsvm._util.arrays import Indices, Matrix, Vector
from cvxsvm.arithmetic.ball import UNIT_ROUNDOFF
from cvxsvm.certificate import Certificate, certify, diagnostics
from cvxsvm.certificate.diagnostics import ROUNDING, distance, infeasibility
from cvxsvm.checking import conditions
from cvxsvm.checking.floor import floor_of, scale_of
from cvxsvm.checking.report import VERDICTS, Measure
from cvxsvm.checking.scales import Scales
from cvxsvm.errors import InfeasibleError, NotCertifiedError
from cvxsvm.problems import Answer, NuSVCProblem, OneClassProblem, Point, Problem, StandardForm
from cvxsvm.solution import Solution

PRIMAL_GAP_TOL = 1e-3
_BLUR = 0.05  # The share of f's own spread that a violation may reach.

INFEASIBILITY, KKT, FOREIGN_W, REPAIR = "infeasibility", "KKT violation", "w against α", "repair"
MISSED, STRAY_B, GAP, BLUR = "constraint missed", "intercept", "gap", "error in f"
EXCESS, SHORTFALL, DISTANCE = "above optimum", "dual shortfall", "error in w"


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Everything is computed on demand and once, in the scale of the standard form."""

    problem: Problem
    answer: Answer
    kkt_tol: float
    gap_tol: float | None

    @property
    def form(self) -> StandardForm:
        return self.problem.form

    @cached_property
    def point(self) -> Point:
        return self.problem.to_point(self.answer)

    @property
    def is_dual(self) -> bool:
        return self.point.coef is not None

    @cached_property
    def certificate(self) -> Certificate:
        coef, sigma = self.point.coef, self.form.intercept_scaling
        if coef is None or not sigma or self.point.b is not None:
            return certify(self.problem, self.answer)
        # The multipliers fix a penalised intercept, as they fix w.
        completed = replace(self.answer, b=sigma**2 * coef.sum())
        return replace(certify(self.problem, completed), b_tested=False)

    @cached_property
    def multipliers(self) -> Vector:
        """As submitted."""
        assert self.point.coef is not None
        return diagnostics.submitted_multipliers(self.form, self.point.coef)

    @cached_property
    def scales(self) -> Scales:
        return Scales(self.problem, self.certificate)

    @property
    def tolerance(self) -> float:
        """The largest KKT violation that passes."""
        return self.kkt_tol * self.scales.unit

    @property
    def margin(self) -> float:
        """What f is divided by to give the caller's scale: ρ for ν-SVC, and otherwise 1."""
        return abs(self.point.t or 1.0) if isinstance(self.problem, NuSVCProblem) else 1.0

    @cached_property
    def noise(self) -> Vector:
        return conditions.rounding_noise(self.form, self.point, self.certificate.b)

    @cached_property
    def violations(self) -> Vector:
        return diagnostics.violations(self.form, self.multipliers, self.certificate.residuals)

    @cached_property
    def reference(self) -> Solution | None:
        return reference_for(self.problem)

    @property
    def solved(self) -> bool:
        return "reference" in vars(self)

    def with_answer(self, answer: Answer) -> "Evaluation":
        """An evaluation of another answer, which does not solve the problem a second time."""
        other = replace(self, answer=answer)
        if self.solved:
            vars(other)["reference"] = self.reference
        return other

    @property
    def optimum_is_zero(self) -> bool:
        """Whether w = 0 and f has no scale: all of y fits in the tube, or a ν-SVC has no margin."""
        if isinstance(self.problem, NuSVCProblem):
            return self.answer.rho == 0
        return self.form.regression and floor_of(self.problem) > 0

    @cached_property
    def feasibility(self) -> tuple[Measure, ...]:
        """The measures that need no kernel values."""
        if self.problem.intercept == "none" and self.point.b:
            return (Measure(STRAY_B, abs(self.point.b), 0.0),)
        if self.point.coef is None:
            return ()
        if self.optimum_is_zero and np.all(np.abs(self.point.coef) <= ROUNDING * self.problem.caps):
            return ()  # Rounding errors around α = 0 need not balance.
        limit = float(np.clip(self.kkt_tol, ROUNDING, conditions.FEASIBLE))
        value = infeasibility(self.form, self.point.coef, self.multipliers)
        measures = (Measure(INFEASIBILITY, value, limit),)
        if self.point.w is None and not self.form.intercept_scaling:
            return measures
        apart, allowed = conditions.foreign_weights(self.form, self.point)
        return (*measures, Measure(FOREIGN_W, apart / self.margin, allowed / self.margin))

    @cached_property
    def measures(self) -> tuple[Measure, ...]:
        by_conditions = self.is_dual and not self.optimum_is_zero
        return (*self.feasibility, *(self._dual() if by_conditions else self._primal()))

    @cached_property
    def verdict(self) -> str:
        verdict = max((measure.verdict for measure in self.measures), key=VERDICTS.index)
        if KKT not in self.failed:
            return verdict
        assert self.point.coef is not None
        reach = 2 * conditions.FLOAT32_UNIT * conditions.kernel_terms(self.form, self.point.coef)
        in_reach = self.violations.max() <= self.tolerance + reach.max()
        rounded = in_reach and self.right_in_float32(self.form.gram.block)
        return "low_precision" if rounded else verdict

    @property
    def failed(self) -> set[str]:
        return {measure.name for measure in self.measures if measure.verdict == "fail"}

    @property
    def miss(self) -> float:
        """The worst measure, in multiples of its mark."""
        return max(measure.value / (measure.limit + 1e-300) for measure in self.measures)

    def right_in_float32(self, block: Callable[[Indices, Indices], Matrix]) -> bool:
        """Whether only the conditions fail, and they hold with these kernel values in float32."""
        if self.point.coef is None or KKT not in self.failed or self.failed - {KKT, GAP}:
            return False
        form, certificate = self.form, self.certificate
        g = conditions.with_float32_kernel(block, self.point.coef)[form.rows]
        if not np.isfinite(g).all():
            return False
        offsets = form.best_offsets(g) if self.point.b is None else certificate.pair.offsets
        residuals = form.residuals(g + certificate.b * (offsets.size == 0), offsets)
        return bool(
            diagnostics.violations(form, self.multipliers, residuals).max() <= self.tolerance
        )

    def _dual(self) -> list[Measure]:
        own, measures = self.certificate, [self._kkt()]
        if self.gap_tol is not None:
            measures.append(self._gap(self.gap_tol))
        verdicts = {measure.verdict for measure in (*self.feasibility, *measures)}
        if "fail" in verdicts:
            return measures
        if measures[0].verdict == "undecided":
            return measures + self._shortfall()
        # The conditions forgive a little infeasibility, and negligible α. Beside a huge multiplier,
        # or far from the origin, those can hide any w.
        size, tol = self.scales.w_size, np.sqrt(self.kkt_tol)
        if not own.w_mismatch <= tol * size:
            measures.append(Measure(REPAIR, own.w_mismatch / size, tol, self._w_noise() / size))
        left = conditions.unexplained_gap(self.form, own.multipliers, own.residuals, self.tolerance)
        if not 2 * left <= (tol * size) ** 2:
            measures.append(self._distance(tol))
        return measures + self._blur()

    def _blur(self) -> list[Measure]:
        """One-class has no margin, so its mark allows for w = 0. That holds only if w is 0."""
        if not isinstance(self.problem, OneClassProblem):
            return []
        if (value := float((self.violations - self.noise).max())) <= _BLUR * self.scales.spread:
            return []
        if self.reference is None or (best := self.reference.certificate).upper >= 0:
            return []
        limit = max(_BLUR * Scales(self.problem, best).spread, 1e-6 * abs(best.b))
        return [Measure(BLUR, value, limit)]

    def _kkt(self) -> Measure:
        value, residuals = float(self.violations.max()), self.certificate.residuals
        noise = self.noise if value <= self.tolerance else -self.noise
        moved = diagnostics.violations(self.form, self.multipliers, residuals, noise)
        doubt = abs(float(moved.max()) - value)
        return Measure(KKT, value / self.margin, self.tolerance / self.margin, doubt / self.margin)

    def _gap(self, tol: float) -> Measure:
        own, doubt = self.certificate, self._objective_noise() + self._w_noise() ** 2
        scale = scale_of(self.problem, own)
        if self.optimum_is_zero and not self.form.regression and self.reference is not None:
            scale = Scales(self.problem, self.reference.certificate).objective  # It knows better.
        return Measure(GAP, own.gap / scale, tol, doubt / scale)

    def _shortfall(self) -> list[Measure]:
        """Rounding drowns f, but the dual objective may still refute α."""
        if self.reference is None:
            return []
        own, best = self.certificate, self.reference.certificate
        mark = self.kkt_tol * Scales(self.problem, best).unit
        limit = mark * (own.multipliers.sum() + best.multipliers.sum())
        doubt = own.dual - own.lower + self._w_noise() ** 2
        figures = np.array([max(best.lower - own.dual, 0.0), limit, doubt]) / scale_of(
            self.problem, best
        )
        return [Measure(SHORTFALL, *figures)]

    def _primal(self) -> list[Measure]:
        own, tol, measures = self.certificate, self.gap_tol or PRIMAL_GAP_TOL, []
        if self.form.hard or (self.optimum_is_zero and self.form.regression):
            # No slack is left at the optimum, and the objective would not show a little.
            missed = max(own.residuals.max(), 0.0)
            measures.append(Measure(MISSED, missed, self.tolerance, self.noise.max()))
        # An objective that is nearly all unavoidable loss says little about w.
        w_tol = 10 * np.sqrt(tol)
        if self.is_dual and not self.form.regression:
            return [self._gap(min(tol, 1e-7))]  # A looser mark would hide a thin margin.
        if self.is_dual:  # So the optimum is 0, and the norm of w is its error.
            moved = self.scales.w_norm / self.scales.w_size
            return [*measures, self._gap(tol), Measure(DISTANCE, moved, w_tol)]
        limit = tol * self.scales.objective
        if own.gap_bound <= limit and own.by_gap.radius <= min(w_tol, 0.01) * self.scales.w_size:
            return [
                *measures,
                Measure(
                    EXCESS,
                    own.gap / scale_of(self.problem, own),
                    limit / scale_of(self.problem, own),
                ),
            ]
        if not np.isfinite(own.primal) or self.reference is None:
            return [*measures, Measure(EXCESS, np.inf, tol)]
        # The optimum lies between the two objectives of the reference.
        best = self.reference.certificate
        excess = max(own.primal - best.dual - best.gap / 2, 0.0)
        doubt = (
            best.gap / 2
            + self._objective_noise()
            + 4 * UNIT_ROUNDOFF * scale_of(self.problem, best)
        )
        limit = tol * Scales(self.problem, best).objective
        measures.append(
            Measure(EXCESS, *np.array([excess, limit, doubt]) / scale_of(self.problem, best))
        )
        return measures if self.reference.degenerate else [*measures, self._distance(w_tol)]

    def _distance(self, tol: float) -> Measure:
        if self.reference is None:
            return Measure(DISTANCE, np.inf, tol)
        best = self.reference.certificate
        size = Scales(self.problem, best).w_size
        doubt = np.sqrt(2 * best.gap) + (self._w_noise() if self.point.w is None else 0.0)
        return Measure(
            DISTANCE, distance(self.certificate.pair, best.pair) / size, tol, doubt / size
        )

    def _objective_noise(self) -> float:
        """How far the noise in the residuals may move the primal objective."""
        form, residuals = self.form, self.certificate.residuals
        if form.hard:
            return 2 * self.noise.max() * scale_of(self.problem, self.certificate)
        slopes = 2 * (np.maximum(residuals, 0.0) + self.noise) if form.loss.smooth else 1.0
        return float((form.C * slopes * (residuals > -self.noise)) @ self.noise)

    def _w_noise(self) -> float:
        """How far rounding the multipliers may move their w."""
        lengths = np.sqrt(self.form.gram.diagonal[self.form.rows]) + self.form.intercept_scaling
        return np.float64(4 * UNIT_ROUNDOFF * (lengths @ np.abs(self.multipliers)))


def reference_for(problem: Problem) -> Solution | None:
    """None for a hard margin that cannot be met."""
    from cvxsvm.solver import solve  # Only now: it imports CVXPY.

    try:
        return solve(problem, f_tol=None, progress=False)
    except NotCertifiedError as error:
        if error.solution is None:
            raise
        return error.solution  # Its bounds hold, however far apart they are.
    except InfeasibleError:
        return None
