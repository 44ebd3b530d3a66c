"""The least denominator of a relative gap, for the models whose optimum −½‖w‖² can cancel to 0.

It is about 10¹⁰ times what one rounding of every f(xᵢ) costs. But it must stay far below any
optimum that is not 0, so it is measured on typical rows, and on the smallest feature.
"""

import numpy as np
import scipy.sparse as sp

from cvxsvm._util.arrays import dense
from cvxsvm.arithmetic.ball import UNIT_ROUNDOFF
from cvxsvm.certificate import Certificate
from cvxsvm.certificate.guesses import prefers_features
from cvxsvm.problems import Problem, StandardForm

_SAMPLE = 64


def floor_of(problem: Problem) -> float:
    """Zero, unless the optimum can be."""
    form = problem.form
    if form.regression:
        # The optimum is 0 only if a constant fits every target, and then b's own rounding costs
        # up to Σ Cᵢ ulp(y).
        y = problem.y[form.rows]
        size = float(np.abs(y).max())
        reach = np.ptp(y) / 2 if problem.intercept == "free" else size
        fits = reach <= form.epsilon + 16 * UNIT_ROUNDOFF * size
        return 1e-5 * float(form.C.sum()) * form.loss.value(size) if fits else 0.0
    if not (mass := float(np.abs(form.rhs).sum())):
        return 0.0
    diagonal = form.gram.diagonal[form.rows]
    typical = float(np.median(diagonal[diagonal > 1e-250])) if diagonal.max() > 1e-250 else 0.0
    # With explicit features w itself cancels, which squares the rounding.
    size = (
        min(1e-14 * typical, _least_feature(form) ** 2) if prefers_features(form.gram) else typical
    )
    return 1e-6 * size * mass * float(np.median(form.C)) * form.size


def _least_feature(form: StandardForm) -> float:
    """The typical size of the smallest feature; with two classes, of its differences."""
    rows = form.gram.features()[form.rows[:: 1 + form.size // _SAMPLE]]
    rows = dense(rows[:, np.unique(rows.indices)] if sp.issparse(rows) else rows)
    sizes = np.abs(np.diff(rows, axis=0) if form.rhs.size == 2 else rows)
    sizes = np.sort(sizes[:, sizes.any(axis=0)], axis=0)
    middles = len(sizes) - 1 - np.count_nonzero(sizes, axis=0) // 2  # Of those that are not 0.
    return float(sizes[middles, np.arange(middles.size)].min(initial=np.inf))


def scale_of(problem: Problem, certificate: Certificate) -> float:
    """What an error of the objective is relative to."""
    return max(certificate.scale, 0.0 if certificate.upper < 0 else floor_of(problem))
