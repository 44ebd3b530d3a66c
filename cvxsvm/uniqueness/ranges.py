"""Where each coefficient lies. That α is unique does not say that floats have found it."""

import numpy as np

from cvxsvm._util.arrays import Mask, Matrix
from cvxsvm.solution import Solution
from cvxsvm.uniqueness.exactly import by_fractions
from cvxsvm.uniqueness.finding import Finding
from cvxsvm.uniqueness.tolerance import ZERO
from cvxsvm.uniqueness.verification import by_verification


def coefficient_ranges(solution: Solution, dual: Finding) -> tuple[Matrix, Mask]:
    """The least and the greatest β of each row, and the rows where that is only an enclosure."""
    form, certificate = solution.problem.form, solution.certificate
    if dual.value and dual.face is None:
        dual = by_fractions(solution).get("dual_unique", dual)
    if dual.face is not None:
        return dual.face.ranges(), np.zeros(form.gram.size, bool)

    coef = form.coefficients(certificate.multipliers)
    point = np.column_stack([coef, coef])
    if dual.value and (not dual.proved or by_verification(solution)):
        unit = np.minimum(solution.problem.caps, np.abs(coef).max())
        return point, (coef != 0) & (np.abs(coef) <= ZERO * unit)

    # All that is left is what the certificate proves: which rows lie clear of the margin.
    low, high = certificate.optimal_set.residuals.T
    doubtful = form.by_row(1.0 * ~((low > 0) | (high < 0))) > 0
    if form.squared:  # Each α is 2C times its own slack, and as accurate.
        return point, doubtful
    ends = np.column_stack([np.where(low > 0, form.caps, 0.0), np.where(high < 0, 0.0, form.caps)])
    signed = np.sort(form.signs[:, None] * ends)
    return np.column_stack([form.by_row(signed[:, 0]), form.by_row(signed[:, 1])]), doubtful
