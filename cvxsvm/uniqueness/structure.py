"""Proofs that need no linear algebra: from the kind of problem, and from the certificate."""

from fractions import Fraction

import numpy as np

from cvxsvm.arithmetic.ball import Ball, round_up
from cvxsvm.certificate.optimal_set import OptimalSet
from cvxsvm.problems import GeneralForm
from cvxsvm.solution import Solution
from cvxsvm.uniqueness.finding import Finding, Findings


def by_structure(solution: Solution) -> Findings:
    form = solution.problem.form
    if _tube_room(form) > 0:
        reason = "a constant fits every target inside the tube"
        return {
            "b_unique": Finding(False, reason),
            "dual_unique": Finding(True, reason),
            "w_is_zero": Finding(True, reason),
        }
    findings: Findings = {}
    if form.totals.size == 0:
        findings["b_unique"] = Finding(True, "there is no free intercept")
    elif form.hard or form.squared:
        findings["b_unique"] = Finding(True, "no multiplier has a cap, so a support vector fixes b")
    elif all(_must_have_free(form, group) for group in range(form.totals.size)):
        findings["b_unique"] = Finding(True, "the multipliers' sum is no whole number of caps")
    if form.squared:
        findings["dual_unique"] = Finding(True, "the squared loss makes the dual strictly concave")
    return findings


def _tube_room(form: GeneralForm) -> Fraction:
    """2ε less the range of the targets, for ε-SVR with a free intercept."""
    if not (form.regression and form.totals.size == 1):
        return Fraction(0)
    y = form.levels[form.signs > 0]
    return 2 * Fraction(form.epsilon) - Fraction(y.max()) + Fraction(y.min())


def _must_have_free(form: GeneralForm, group: int) -> bool:
    weights = form.weights[form.groups[group]]
    if form.rates[1] != form.rates[-1] or weights.min() != weights.max():
        return False
    return form.exact_totals[group] % (form.rates[1] * Fraction(weights[0])) != 0


def by_enclosure(solution: Solution) -> Findings:
    """From the ball around w that the duality gap proves to hold w*."""
    form, optimal_set = solution.problem.form, solution.certificate.optimal_set
    findings: Findings = {}
    w, coef = optimal_set.function.w, optimal_set.function.coef
    square = (optimal_set.values * coef if w is None else Ball(w) * w).sum()
    if square.lower > round_up(optimal_set.radius * optimal_set.radius):
        findings["w_is_zero"] = Finding(False, "‖w‖ exceeds the bound on its error")
    if _has_flat_stretch(optimal_set):
        findings["b_unique"] = Finding(False, "the caps balance exactly between two margins")
        if form.totals.size == 1:
            findings["dual_unique"] = Finding(True, "for an inner b no row lies on the margin")
    if form.gram.kernel.strictly_positive_definite:
        findings = _by_independence(form, optimal_set) | findings
    return findings


def _has_flat_stretch(optimal_set: OptimalSet) -> bool:
    """Both ends of an offset's range rise with every τⱼ, so the worst case is at the corners."""
    form, tau = optimal_set.form, optimal_set.breakpoints
    if form.hard or form.squared or not np.isfinite(tau.radius).all():
        return False
    return bool((form.offset_ranges(tau.upper)[:, 0] < form.offset_ranges(tau.lower)[:, 1]).any())


def _by_independence(form: GeneralForm, optimal_set: OptimalSet) -> Findings:
    """Distinct points have independent features, however singular K looks in floats."""
    findings: Findings = {}
    points = form.gram.originals
    low, high = optimal_set.residuals.T
    rows = np.unique(form.rows[(low <= 0) & (high >= 0)])  # All that may lie on the margin.
    if np.unique(points[rows]).size == rows.size:
        reason = "the kernel is strictly positive definite, and no margin point is repeated"
        findings["dual_unique"] = Finding(True, reason)
    positive, negative = (points[form.rows[form.signs == sign]] for sign in (1, -1))
    if np.intersect1d(positive, negative).size == 0:
        reason = "the kernel is strictly positive definite, and no point has both labels"
        findings["w_is_zero"] = Finding(False, reason)
    return findings
