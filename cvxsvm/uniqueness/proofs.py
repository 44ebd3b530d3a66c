"""The detector's proofs, the cheapest first. Each returns the verdicts that it can reach."""

from collections.abc import Collection
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import chain, islice
from typing import Literal, Protocol

import numpy as np

from cvxsvm._util.arrays import Indices, Matrix, Vector
from cvxsvm.arithmetic.ball import Ball
from cvxsvm.arithmetic.rational import Budget, OverBudget, Rationals, nearest_floats
from cvxsvm.certificate.local_bound import LocalBound, least_eigenvalue_precisely, local_bound
from cvxsvm.exact.active_set import maximise
from cvxsvm.exact.face import ExactFace, other_optimum
from cvxsvm.exact.program import ExactProgram, Optimum
from cvxsvm.problems import StandardForm
from cvxsvm.solution import Solution
from cvxsvm.solver.high_precision import MOST_FREE, HighPrecision
from cvxsvm.solver.monitor import Monitor
from cvxsvm.solver.presolve import Presolved
from cvxsvm.uniqueness.burges_crisp import conditions, sides_between_breakpoints
from cvxsvm.uniqueness.dual_face import FloatFace

_OPERATIONS = 10_000_000  # On rationals: about ten seconds.
_MOST_ANSWERS = 5  # Better ones that are tried, each with more digits than the last.
# Verdicts are proved of K + shift·I. A shift alone makes w non-zero and α unique, so those two are
# withheld unless ‖w‖² or λ is this many times what it gives. That can only turn a verdict to None.
_BEYOND_SHIFT = 4

Question = Literal["b_unique", "dual_unique", "w_is_zero"]
QUESTIONS: tuple[Question, ...] = ("b_unique", "dual_unique", "w_is_zero")


class Face(Protocol):
    """The optimal coefficients β, one a row of X, in the scale of the standard form."""

    def other_point(self) -> Vector | None: ...

    def ranges(self) -> Matrix: ...


@dataclass(frozen=True, eq=False)
class Finding:
    """A verdict, and how it was reached."""

    value: bool | None
    reason: str
    face: Face | None = None  # Comes with a verdict on the dual, if the method has one.
    sides: Indices | None = None  # Comes with one on b: the sign of each residual at an optimum.

    @property
    def proved(self) -> bool:
        return self.value is not None

    def explanation(self) -> str:
        return f"proved: {self.reason}" if self.proved else self.reason


Findings = dict[Question, Finding]
Wanted = Collection[Question]


def _by_burges_crisp(form: StandardForm, sides: Indices) -> Finding:
    if any(condition.holds for condition in conditions(form, sides)):
        return Finding(False, "a Burges–Crisp condition holds", sides=sides)
    return Finding(True, "neither Burges–Crisp condition holds", sides=sides)


def by_structure(solution: Solution, wanted: Wanted = QUESTIONS) -> Findings:
    """From the kind of problem alone."""
    form = solution.problem.form
    if form.regression and form.rhs.size == 1:
        y = form.levels[form.signs > 0]
        if Fraction(y.max()) - Fraction(y.min()) < 2 * Fraction(form.epsilon):
            reason = "a constant fits every target inside the tube"
            return {it: Finding(it != "b_unique", reason) for it in QUESTIONS}
    findings: Findings = {}
    if form.rhs.size == 0:
        findings["b_unique"] = Finding(True, "there is no free intercept")
    elif not form.loss.bounded:
        findings["b_unique"] = Finding(True, "α has no upper bound, so a support vector fixes b")
    elif all(_must_have_free(form, group) for group in range(form.rhs.size)):
        findings["b_unique"] = Finding(True, "the equality leaves some α between its bounds")
    if form.loss.smooth:
        findings["dual_unique"] = Finding(True, "the smooth loss makes the dual strictly concave")
    return findings


def _must_have_free(form: StandardForm, group: int) -> bool:
    """With one upper bound for all, multipliers at their bounds sum to a whole multiple of it."""
    weights = form.weights[form.groups[group]]
    if form.factors[0] != form.factors[1] or weights.min() != weights.max():
        return False
    return form.exact_rhs[group] % (form.factors[0] * Fraction(weights[0])) != 0


def by_enclosure(solution: Solution, wanted: Wanted = QUESTIONS) -> Findings:
    """From the ball around w that the duality gap proves to hold w*."""
    form, certificate = solution.problem.form, solution.certificate
    findings: Findings = {}
    optimal_set, pair = certificate.optimal_set, certificate.pair
    owed = _BEYOND_SHIFT * form.gram.shift * np.square(pair.function.coef).sum()
    if certificate.w_is_zero:
        findings["w_is_zero"] = Finding(True, "the gap at w = 0 is exactly 0")
    elif pair.w_square.lower > (Ball(optimal_set.radius) ** 2).upper + owed:
        findings["w_is_zero"] = Finding(False, "‖w‖ exceeds the bound on its error")
    if (sides := sides_between_breakpoints(optimal_set)) is not None:
        findings["b_unique"] = _by_burges_crisp(form, sides)
        if sides.all():
            findings["dual_unique"] = Finding(True, "for an inner b no row lies on the margin")
    if not form.gram.kernel.strictly_positive_definite:
        return findings
    # Distinct points have independent features, however singular K looks in floats.
    points, (low, high) = form.gram.originals(), optimal_set.residuals()
    rows = np.unique(form.rows[(low <= 0) & (high >= 0)])  # All that may lie on the margin.
    if np.unique(points[rows]).size == rows.size:
        reason = "the kernel is strictly positive definite, and no margin point is repeated"
        findings.setdefault("dual_unique", Finding(True, reason))
    positive, negative = (points[form.rows[form.signs == sign]] for sign in (1, -1))
    if np.intersect1d(positive, negative).size == 0:
        reason = "the kernel is strictly positive definite, and no point has both labels"
        findings.setdefault("w_is_zero", Finding(False, reason))
    return findings


def by_local_bound(solution: Solution, wanted: Wanted = QUESTIONS) -> Findings:
    """From a proof that the points on the margin are independent, once copies are merged."""
    return _from_bound(solution, solution.certificate.local_bound)


def _from_bound(solution: Solution, bound: LocalBound | None) -> Findings:
    form, pair = solution.problem.form, solution.certificate.pair
    if bound is None or bound.eigenvalue <= _BEYOND_SHIFT * form.gram.shift:
        return {}
    findings: Findings = {}
    margin = np.flatnonzero(bound.margin)
    if np.array_equal(bound.free, bound.margin) and form.loss.bounded:
        sides = np.where(bound.margin, 0, np.where(pair.a.mid > 0, 1, -1))
        findings["b_unique"] = _by_burges_crisp(form, sides)
    elif form.groups[:, bound.free].any(axis=1).all():
        findings["b_unique"] = Finding(True, "a support vector lies strictly inside its box")
    rows_of_copies = np.unique(np.column_stack([bound.copies, form.rows[margin]]), axis=0)
    shared = (np.bincount(rows_of_copies[:, 0], minlength=1) > 1)[bound.copies]
    face = FloatFace.of_repeats(form, pair.a.mid, margin)
    if not shared.any():
        placed = np.array_equal(bound.free, bound.margin)  # Or a tiny α may stand for 0.
        findings["dual_unique"] = Finding(
            True, "the points on the margin are independent", face=face if placed else None
        )
    elif (shared & bound.free[margin]).any():
        reason = "repeated rows on the margin can share their multiplier in any way"
        findings["dual_unique"] = Finding(False, reason, face=face)
    return findings


def by_fractions(solution: Solution, wanted: Wanted = QUESTIONS) -> Findings:
    """In rational arithmetic, which sees the exact ties that floats cannot."""
    form, reason = solution.problem.form, "in exact arithmetic"
    if not form.gram.rational or form.gram.shift:
        return {}
    findings: Findings = {}
    budget, multipliers = Budget(_OPERATIONS), solution.certificate.multipliers
    try:
        optimum = maximise(ExactProgram(form), multipliers, budget)
        findings["w_is_zero"] = Finding(bool(optimum.w_is_zero), reason)
        if form.loss.bounded and not form.loss.smooth:
            findings["b_unique"] = _by_burges_crisp(form, optimum.sides)
        else:
            findings["b_unique"] = Finding(np.array_equal(*optimum.offset_ranges.T), reason)
        if "dual_unique" not in wanted:
            return findings
        other = other_optimum(optimum, budget)
    except OverBudget:
        return findings
    face = _RoundedFace(solution, optimum, other)
    return findings | {"dual_unique": Finding(other is None, reason, face=face)}


def by_more_bits(solution: Solution, wanted: Wanted = QUESTIONS) -> Findings:
    """The same proofs from better answers, with the margin's eigenvalue found in high precision."""
    form, a = solution.problem.form, solution.certificate.multipliers
    findings: Findings = {}
    if form.gram.rational or np.unique(form.copies()[(a > 0) & (a < form.U)]).size > MOST_FREE:
        return findings
    monitor = Monitor(solution.stats.statement, solution.tol, solution.f_tol, None, False)
    answers = HighPrecision(solution, Presolved(solution.problem), monitor)
    eigenvalue = cache(
        lambda bits, *margin: least_eigenvalue_precisely(form, np.array(margin), bits)
    )
    for better in islice(
        chain([solution] * bool(solution.certificate.bits), answers), _MOST_ANSWERS
    ):
        bits = better.certificate.bits
        bound = local_bound(better.certificate.pair, lambda _, margin: eigenvalue(bits, *margin))  # noqa: B023
        findings = by_enclosure(better) | _from_bound(better, bound) | findings
        if findings.keys() >= set(wanted):
            break
    return findings


PROOFS = by_structure, by_enclosure, by_local_bound, by_fractions, by_more_bits


@dataclass(frozen=True, eq=False)
class _RoundedFace:
    solution: Solution
    optimum: Optimum
    other: Rationals | None

    def other_point(self) -> Vector | None:
        if self.other is None:
            return None
        own = self.solution.problem.form.coefficients(self.solution.certificate.multipliers)
        points = [self.optimum.program.coefficients(z) for z in (self.optimum.z, self.other)]
        return max(map(nearest_floats, points), key=lambda coef: np.abs(coef - own).max())

    def ranges(self) -> Matrix:
        return nearest_floats(ExactFace(self.optimum, Budget(), merge=True).ranges())
