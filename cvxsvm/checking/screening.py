"""Quick tests that most wrong guesses fail. They need neither a solve nor new kernel values."""

import numpy as np

from cvxsvm._util.arrays import Vector
from cvxsvm.checking.evaluation import Evaluation
from cvxsvm.checking.marks import W_FACTOR, natural_unit

_ROOM = 2  # Times the marks, so that nothing is screened out that would pass.


def is_feasible(case: Evaluation) -> bool:
    moved = np.abs(case.point.coef - case.form.coefficients(case.feasible)).max()
    return bool(moved <= case.marks.f_tol * np.abs(case.point.coef).max())


def may_pass(case: Evaluation) -> bool:
    mark = _ROOM * case.marks.f_tol * natural_unit(case.own)
    if not case.is_dual:
        return _may_be_stationary(case, mark)
    # Each violation counts by the share of the box in which its multiplier could follow it.
    form, a = case.form, case.feasible
    slopes, top = case.own.residuals - form.ridge * a, np.minimum(form.U, a.max() or 1.0)
    shares = np.minimum(np.where(slopes > 0, form.U - a, a) / top, 1.0)
    return is_feasible(case) and (shares * np.abs(slopes)).max() <= mark


def _may_be_stationary(case: Evaluation, mark: float) -> bool:
    """If f is within the mark of f*, that bounds each optimal multiplier. Some within those bounds
    must give Σ sⱼaⱼ its value, and Σ sⱼaⱼg(xⱼ) = ⟨w*, w⟩ about ‖w‖²."""
    form, own = case.form, case.own
    if form.hard or form.rhs.size == 2:
        return form.rhs.size == 2 or own.residuals.max() <= mark
    slacks = np.maximum(own.residuals + np.array([[-mark], [mark]]), 0.0)
    ends = form.signs * form.C * (form.loss.slope(slacks) if form.loss.smooth else slacks > 0)

    def reaches(values: Vector | float, target: float, room: float) -> bool:
        terms = np.sort(ends * values, axis=0).sum(axis=1)
        return bool(terms[0] - room <= target <= terms[1] + room)

    square, rounding = own.norm**2, np.abs(ends).sum() * np.finfo(np.float32).eps
    if sigma := form.intercept_scaling:
        balanced = reaches(1.0, own.point.b / sigma**2, mark / sigma**2)
    else:
        balanced = form.rhs.size == 0 or reaches(1.0, form.rhs[0], rounding)
    return balanced and reaches(
        own.g[form.rows], square, _ROOM * W_FACTOR * case.marks.f_tol * square
    )
