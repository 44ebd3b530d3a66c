"""An answer that is only f at the training rows.

Forward, it is held against the nearest optimal model. Backward, multipliers are fitted to it. The
fit proves nothing: those multipliers must then meet the rule, with f as their output.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from cvxsvm._util.arrays import Vector
from cvxsvm.certificate import guesses
from cvxsvm.checking.evaluation import F_ERROR, Evaluation
from cvxsvm.checking.marks import Marks, backward_unit, natural_unit, spread_of_f
from cvxsvm.checking.model import Model, values
from cvxsvm.checking.report import Measure, worst
from cvxsvm.problems import QP, Answer, Point, Problem

_MOST_FITTING_WORK = 1e10  # Operations, a few seconds.


def too_little(problem: Problem, answer: Answer, marks: Marks) -> str | None:
    """What was given, or asked, that decision values alone cannot bear on."""
    if others := [name for name in answer.parts() if name != "decision"]:
        return f"{others[0]} cannot be tested without alpha, coef or w. Give decision alone."
    if marks.gap_tol:
        return "gap_tol bounds an objective, which decision alone does not give. Add coef or w."
    if problem.form.gram.refusal:
        return "With an indefinite kernel only multipliers can be judged. Give alpha or coef."
    return None


@dataclass(frozen=True, eq=False)
class BlackBox(Evaluation):
    """It has no point, so only the optimum, the unit and its own measures can be asked for."""

    @property
    def f(self) -> Vector:
        return self.answer.decision + self.form.baseline

    def _moves(self, best: Model, low: Vector, high: Vector) -> Vector:
        rows = self.form.rows
        f, g = self.f[rows], best.g[rows]
        if self.problem.divides:  # f = (g + b)/ρ.
            rho = np.ptp(g) / np.ptp(f)
            b = np.median(rho * f - g)
            return np.clip(np.nan_to_num([b - rho, b + rho] - best.offsets), low, high)
        shift = np.median(f - best.f[rows])
        # b is the mean of the offsets, so each may go the same share of its way.
        ends = np.clip(low.size * shift, low, high)
        return ends * min(shift / ends.mean(), 1.0) if ends.any() else ends

    @cached_property
    def forward(self) -> tuple[Measure, ...]:
        if (best := self.optimum) is None or (self.problem.divides and best.point.t >= 0):
            return (Measure(F_ERROR, np.inf, 0.0),)
        divisor = best.point.divisor
        return (self.f_apart(best, divisor, self.marks.f_tol * self.unit / divisor, self.f, 0.0),)

    @cached_property
    def measures(self) -> tuple[Measure, ...]:
        return self._by_multipliers.backward if self._by_multipliers else self.forward

    @property
    def model(self) -> Model | None:
        """The one against which it was judged."""
        return self._by_multipliers.own if self._by_multipliers else self.optimum

    @cached_property
    def _by_multipliers(self) -> Evaluation | None:
        """Multipliers that meet the backward half, if that half is needed."""
        if worst(self.forward) == "pass" or self.forward[0].value == np.inf:
            return None
        form, best, rows = self.form, self.optimum, self.form.rows
        assert best is not None
        choices = [best.point.t]
        # Where the objective is all but flat in ρ or ε, a right answer may have quite another.
        if self.problem.divides:
            choices.append(-np.std(best.g[rows]) / np.std(self.f[rows]))
        elif form.rhs.size == 2:
            choices.append(guesses.tube(form, 0.0, self.f[rows]))
        for t in filter(np.isfinite, choices):
            if fitted := self._fitted(best, t):
                held = Evaluation(self.problem, fitted, self.marks, outputs=(self.answer.decision,))
                if worst(held.backward) == "pass":
                    return held
        return None

    @property
    def optimal_f(self) -> Vector:
        assert self.optimum is not None
        return self.optimum.f / self.optimum.point.divisor - self.form.baseline

    def _fitted(self, best: Model, t: float) -> Answer | None:
        """A residual's sign fixes its multiplier. Those on the margin are fitted to f."""
        form, rows = self.form, np.unique(self.form.rows)
        f = self.f * (-t if self.problem.divides else 1.0)
        residuals = form.targets - t - form.signs * f[form.rows]
        room = self.marks.kkt_tol * backward_unit(natural_unit(best), spread_of_f(best))
        if form.loss.smooth:
            a = form.C * form.loss.slope(np.maximum(residuals, 0.0))
            near = np.flatnonzero(residuals > -room)
        else:
            near = np.flatnonzero(np.abs(residuals) <= room)
            a = np.where((residuals > room) & (not form.hard), form.C, 0.0)
        if rows.size * near.size**2 > _MOST_FITTING_WORK:
            return None
        sigma, free = form.intercept_scaling**2, form.rhs.size > 0
        if near.size:
            coef = form.coefficients(a)
            K = (form.gram.block(rows, form.rows[near]) + sigma) * form.signs[near]
            missing = (f - values(form, coef, None))[rows] - sigma * coef.sum()
            K, missing = K - free * K.mean(axis=0), missing - free * missing.mean()
            weight = np.linalg.norm(K) or 1.0
            system = np.vstack([K, weight * form.A[:, near]])
            target = np.append(missing, weight * (form.rhs - form.A @ a))
            if not np.isfinite(target).all():
                return None
            bounds = -a[near], form.U[near] - a[near]
            step = scipy.optimize.lsq_linear(system, target, bounds, method="bvls").x
            # These rows alone make up what the equalities still lack.
            rhs = form.rhs - form.A @ a + form.A[:, near] @ a[near]
            signs, targets, C = form.signs[near], form.targets[near], form.C[near]
            margin = QP(signs=signs, targets=targets, C=C, rhs=rhs, loss=form.loss)
            a[near] = guesses.nearly_feasible(margin, a[near] + step)
        coef = form.coefficients(guesses.nearly_feasible(form, a))
        b = np.median((f - values(form, coef, None))[rows]) if free else sigma * coef.sum()
        return Answer(**self.problem.from_point(Point(coef, None, b, t)))
