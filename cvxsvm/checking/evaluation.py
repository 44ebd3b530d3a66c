"""The rule: an answer passes by a small backward error, or by being close to an optimal model.

Both halves hold each part of the answer against the exact optimum of some problem. Forward, that is
the stated problem. Backward, it is one with slightly other margins, whose optimum is the answer's
own multipliers once they are feasible; so that half needs no solve.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Vector
from cvxsvm.certificate import Certificate, certify, guesses
from cvxsvm.certificate.certify import F_TOL, TOL, ULPS
from cvxsvm.checking import marks
from cvxsvm.checking.marks import Marks, natural_unit, spread_of_f, typical
from cvxsvm.checking.model import Model
from cvxsvm.checking.report import Measure, worst
from cvxsvm.errors import InfeasibleError, NotCertifiedError
from cvxsvm.problems import QP, Answer, Point, Problem, StandardForm
from cvxsvm.solution import Solution

INFEASIBILITY, BACKWARD, W_AGAINST_ALPHA = "infeasibility", "backward error", "w against α"
F_ERROR, W_ERROR, SHORTFALL = "error in f", "error in w", "dual shortfall"
STRAY_B, GAP, EXCESS, MISSED = "intercept", "gap", "above optimum", "margin missed"
OUTPUT = "output against model"

_LAST_PLACES = 3 * ULPS  # No float f can be held to less: its own, the optimum's and its bound's.
_FINER = 1e-4  # The reference is solved this far below the marks, so that it does not blur them.


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One answer held against one problem. Everything is computed on demand, and once."""

    problem: Problem
    answer: Answer
    marks: Marks
    g: Vector | None = None  # The answer's values at the rows, if they are known.
    outputs: tuple[Vector, ...] = ()  # Other accounts of its f at the rows, in the caller's scale.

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
        return certify(self.problem, self.answer)

    @cached_property
    def own(self) -> Model:
        """By the answer's w, or else by its multipliers."""
        if self.g is not None or self.form.gram.refusal:
            return Model.of(self.form, self.point, self.g)
        return Model.certified(self.certificate, self.point)

    @property
    def _in_fractions(self) -> bool:
        """Then the certificate has found α exactly feasible, and w to be its own."""
        return bool(self.answer.exact and not self.form.gram.refusal and self.certificate.bits)

    @cached_property
    def by_alpha(self) -> Model:
        both = self.is_dual and self.point.w is not None and not self._in_fractions
        return Model.of(self.form, replace(self.own.point, w=None)) if both else self.own

    @cached_property
    def feasible(self) -> Vector:
        """The multipliers, made feasible. Where there are none, some are fitted to w."""
        form, own = self.form, self.own
        if self.is_dual:
            a = np.maximum(form.signs * self.point.coef[form.rows], 0.0)
        else:
            a = guesses.multipliers(form, self.point, own.point.b, own.residuals)
        return guesses.nearly_feasible(self._constraints, a)

    @cached_property
    def _constraints(self) -> QP:
        """A ν-SVR need not spend all of its mass if ε = 0. Making up for either one moves f, and
        the one that moves it less is taken."""
        form, coef = self.form, self.point.coef
        if not (form.regression and form.rhs.size == 2 and self.is_dual):
            return form
        spare = 2 * form.rhs[0] - np.abs(coef).sum()
        if spare * typical(form.gram.diagonal) <= abs(self.own.point.t):
            return form
        return QP(signs=form.signs, targets=form.targets, C=form.C, rhs=np.zeros(1))

    @cached_property
    def reference(self) -> Solution | None:
        return reference_for(self.problem, self.marks.f_tol)

    @property
    def solved(self) -> bool:
        return "reference" in vars(self)

    @cached_property
    def measures(self) -> tuple[Measure, ...]:
        """Those that decide the verdict."""
        gap_tol, convex = self.marks.gap_tol, not self.form.gram.refusal
        if self.problem.intercept == "none" and self.point.b:
            return (Measure(STRAY_B, abs(self.point.b), 0.0),)
        more = () if not (gap_tol and convex) else tuple(self._by_objective(gap_tol))
        if more and not (self.is_dual or self.marks.tightened):
            return more + self._outputs_against_own()
        return (self.forward if convex and worst(self.backward) != "pass" else self.backward) + more

    def _outputs_against_own(self) -> tuple[Measure, ...]:
        """Where only the objective is judged, the outputs must be those of the answer itself."""
        if not self.outputs:
            return ()
        own, divisor = self.own, self.divisor
        unit = self.unit if self.optimum else natural_unit(own)
        mark = self.marks.f_tol * unit / divisor
        return tuple(
            replace(self.f_apart(own, divisor, mark, f, 0.0), name=OUTPUT) for f in self._outputs
        )

    @property
    def _outputs(self) -> list[Vector]:
        return [f + self.form.baseline for f in self.outputs]

    @cached_property
    def backward(self) -> tuple[Measure, ...]:
        """With the multipliers where they are; or with each moved onto its bound, if that changes
        f at its row by less than its condition is missed."""
        form, a = self.form, self.feasible
        if worst(unmoved := self._backward(a)) == "pass":
            return unmoved
        slopes = self.own.residuals - form.ridge * a
        step = a + slopes / (form.gram.diagonal[form.rows] + form.ridge)
        moved = np.where(step <= 0, 0.0, np.where(step >= form.U, form.U, a))
        return min(
            unmoved, self._backward(guesses.nearly_feasible(self._constraints, moved)), key=miss
        )

    def _backward(self, a: Vector) -> tuple[Measure, ...]:
        form, tol, nearby = self.form, self.marks.kkt_tol, self.by_alpha.with_multipliers(a)
        natural, spread = natural_unit(nearby), spread_of_f(nearby)
        slopes = nearby.residuals - form.ridge * a
        violation = np.maximum(slopes * (a < form.U), -slopes * (a > 0)).max()
        violation += abs(nearby.point.t) * (self._constraints is not form)
        margins, divisor = (violation + nearby.noise.max()) / self.divisor, self.divisor
        unit = marks.backward_unit(natural / divisor, spread / divisor)
        f, w = self._apart(nearby, divisor, unit, tol, nearby.norm, [self.by_alpha])
        return (
            *self._infeasibility(a, min(natural, spread)),
            replace(f, name=BACKWARD, value=f.value + max(margins, 0.0)),
            replace(w, name=W_AGAINST_ALPHA),
        )

    @cached_property
    def forward(self) -> tuple[Measure, ...]:
        if self.optimum is None:
            return (Measure(F_ERROR, np.inf, 0.0),)
        assert self.reference is not None
        best, proof, tol = self.optimum, self.reference.certificate, self.marks.f_tol
        own, parts = self.own, [self.by_alpha] * self.is_dual
        if self.is_dual and not self._in_fractions:
            parts.append(self.by_alpha.with_multipliers(self.feasible))
        divisor = best.point.divisor
        measures = [*self._infeasibility(self.feasible, self.unit)]
        measures += self._apart(best, divisor, self.unit / divisor, tol, self.w_size, parts)
        if self.form.regression and self.point.t is not None:
            error = abs(own.point.t - best.point.t)
            measures.append(Measure("error in ε", error, tol * self.unit, proof.f_error))
        elif self.problem.divides and (
            self.answer.rho is not None or 0 in (own.point.t, best.point.t)
        ):
            measures.append(
                Measure("error in ρ", abs(own.point.t - best.point.t), tol * abs(best.point.t))
            )
        if self.is_dual:
            dual = self.certificate
            doubt = dual.dual - dual.lower + proof.upper - proof.lower + self.by_alpha.w_noise**2
            shortfall = max(proof.dual - dual.dual, 0.0)
            measures.append(self._of_optimum(SHORTFALL, shortfall, marks.DUAL_FACTOR * tol, doubt))
        return tuple(measures)

    @property
    def divisor(self) -> float:
        """What f is divided by to give the caller's scale: ρ for ν-SVC, and otherwise 1."""
        return self.point.divisor

    @cached_property
    def optimum(self) -> Model | None:
        """The optimal model that is nearest to the answer. Its noise is its proved error."""
        if (solution := self.reference) is None:
            return None
        form, proof = self.form, solution.certificate
        best = Model.certified(proof, self.problem.to_point(solution.answer))
        if form.rhs.size:
            low, high = np.sort(form.offset_ranges(form.signs * proof.residuals)).T
            # The solution's own offsets are optimal, though floats may round them out of range.
            moves = self._moves(best, np.minimum(low, 0), np.maximum(high, 0))
            plus, minus = moves[[0, -1]] / 2
            best = best.with_offsets(best.point.b + (plus + minus), best.point.t + (plus - minus))
        divisor = max(-best.point.t, 0.0) * self.problem.divides or 1.0
        return replace(
            best,
            point=replace(best.point, divisor=divisor),
            noise=proof.f_errors * abs(proof.divisor),
            w_noise=proof.w_error * abs(proof.divisor),
        )

    def _moves(self, best: Model, low: Vector, high: Vector) -> Vector:
        """Within these ranges, the changes to the offsets of `best` that bring it nearest."""
        own = self.own
        scale = best.norm / own.norm if self.problem.divides and own.norm > 0 else 1.0
        wanted = scale * own.offsets + np.median(scale * own.g - best.g) - best.offsets
        return np.clip(np.nan_to_num(wanted), low, high)

    @cached_property
    def w_is_zero(self) -> bool:
        """Whether the optimal w is 0, or so near it that rounding α could make it so."""
        best = self.optimum
        assert best is not None
        terms = np.sqrt(self.form.gram.diagonal) @ np.abs(best.point.coef)
        return bool(best.norm + best.w_noise <= ULPS * np.spacing(terms))

    @cached_property
    def unit(self) -> float:
        """The forward one. It comes from the optimum, so no answer can enlarge it."""
        best = self.optimum
        assert best is not None
        spread = 0.0 if self.w_is_zero else spread_of_f(best, float(np.median(best.noise)))
        return min(natural_unit(best) or marks.one_row(self.form), spread or np.inf)

    @property
    def w_size(self) -> float:
        """‖w*‖; or if that is 0, the length of a w that moves f by one unit."""
        assert self.optimum is not None
        moving = self.unit / np.sqrt(typical(self.form.gram.diagonal))
        return max(self.optimum.norm, moving * self.w_is_zero)

    def _apart(
        self, best: Model, divisor: float, unit: float, tol: float, size: float, more: list[Model]
    ) -> tuple[Measure, Measure]:
        """How far f and w are from those of `best`, in the caller's scale, for the worst part.

        Where the answer has a w, that vouches for it, and its α is allowed its rounding.
        """
        in_f, in_w = [self.f_apart(best, divisor, tol * unit, f, 0.0) for f in self._outputs], []
        for part in dict.fromkeys([self.own, *more]):
            allowed = part is not self.own and self.point.w is not None
            noise, w_noise = part.noise / self.divisor, part.w_noise / self.divisor
            f = part.f / self.divisor
            in_f.append(self.f_apart(best, divisor, tol * unit, f, noise, allowed))
            error = max(part.distance(best, self.divisor, divisor) - allowed * w_noise, 0.0)
            doubt = (not allowed) * w_noise + best.w_noise / divisor
            in_w.append(Measure(W_ERROR, error, marks.W_FACTOR * tol * size / divisor, doubt))
        return max(in_f, key=Measure.rank), max(in_w, key=Measure.rank)

    def f_apart(
        self, best: Model, divisor: float, mark: float, f: Vector, noise: Any, allowed: bool = False
    ) -> Measure:
        """How far `f` is from that of `best`. Its noise is `allowed`, or else leaves a doubt."""
        rows, wanted = np.unique(self.form.rows), best.f / divisor
        growth = np.fmax(1, np.abs(best.f - self.form.baseline) / (natural_unit(best) or np.inf))
        growth = np.ones(f.size) if self.form.regression else growth
        errors = np.abs(f - wanted) - _LAST_PLACES * np.spacing(np.abs(wanted))
        errors = (errors - allowed * noise) / growth
        doubts = ((not allowed) * noise + best.noise / divisor) / growth
        return Measure.of_worst(F_ERROR, errors[rows], mark, doubts[rows])

    def _infeasibility(self, a: Vector, unit: float) -> Iterator[Measure]:
        """How far a coefficient, or their sum, has moved to give `a`. That is held against the
        largest one, or if more against one that moves f by a unit."""
        if self.is_dual:
            coef, length = self.form.coefficients(a), typical(self.form.gram.diagonal)
            size = max(np.abs(coef).max(), unit / length, np.finfo(float).tiny)
            change = self.point.coef - coef
            moved = max(np.abs(change).max(), abs(change.sum()) * bool(self.form.rhs.size))
            yield Measure(INFEASIBILITY, moved / size, self.marks.f_tol)

    def _by_objective(self, tol: float) -> Iterator[Measure]:
        """The gap; or without multipliers, how far the objective is above the optimum."""
        own, name = self.certificate, GAP if self.is_dual else EXCESS
        if self.form.hard:  # The objective is that of (w, b) scaled up until it is feasible.
            yield Measure(MISSED, max(own.residuals.max(), 0.0), tol, self.own.noise.max())
        if own.gap_bound <= tol * max(own.lower, -own.upper) or self.reference is None:
            yield Measure(name, own.relative_gap, tol)
        elif self.is_dual:
            yield self._of_optimum(name, own.gap, tol, own.gap_bound - own.gap)
        else:
            best = self.reference.certificate
            doubt = own.upper - own.primal + best.upper - best.lower
            yield self._of_optimum(name, max(own.primal - best.primal, 0.0), tol, doubt)

    def _of_optimum(self, name: str, value: float, tol: float, doubt: float) -> Measure:
        assert self.reference is not None
        size = max(abs(self.reference.objective), self.w_size**2 / 2)
        return Measure(name, value / size, tol, np.nan_to_num(doubt / size, nan=0.0))


def miss(measures: tuple[Measure, ...]) -> float:
    """The worst of them, in multiples of its mark."""
    return max(measure.miss for measure in measures)


def reference_for(problem: Problem, f_tol: float = marks.F_TOL) -> Solution | None:
    """None for a hard margin that cannot be met."""
    from cvxsvm.solver import solve  # Only now: it imports CVXPY.

    finer = max(_FINER * f_tol, 1e-14)
    try:
        return solve(problem, tol=min(TOL, finer), f_tol=min(F_TOL, finer), progress=False)
    except NotCertifiedError as error:
        if error.solution is None:
            raise
        return error.solution  # Its bounds hold, however far apart they are.
    except InfeasibleError:
        return None
