"""The pass marks, and the unit in which they are measured. docs/checking.md gives the reasons."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Vector
from cvxsvm._util.validation import as_number
from cvxsvm.checking.model import Model
from cvxsvm.problems import StandardForm

_LIBSVM_TOL, _LEAST_SPREAD = 1e-3, 1e-2  # The violation at which it and its heirs stop; ten of it.
KKT_TOL = 2 * _LIBSVM_TOL
F_TOL = 1e-2  # Default fits of LinearSVC and CVXOPT come within this.
STRICT = 1e-8  # What a solver that is meant to be accurate reaches.
W_FACTOR, DUAL_FACTOR = 10, 0.1  # The marks for w and for the dual objective, beside that for f.

_ONE_IN = 10  # A spread leaves out one row in so many at either end of each class.
# Under a strong trend a regression's unit is this many typical errors. But it stays above 1, for
# LIBSVM's sake, and above this share of the spread of y, in case the fit is exact.
_TYPICAL_ERRORS, _LEAST_SHARE = 20, 1e-7


@dataclass(frozen=True)
class Marks:
    kkt_tol: float
    f_tol: float
    gap_tol: float | None
    strict: bool

    @property
    def tightened(self) -> bool:
        return self.kkt_tol < KKT_TOL or self.f_tol < F_TOL

    @staticmethod
    def of(
        kkt_tol: Any = None, f_tol: Any = None, gap_tol: Any = None, strict: bool = False
    ) -> Marks:
        """Either half can pass an answer, so a mark that is tightened takes the other along."""
        given = {"kkt_tol": kkt_tol, "f_tol": f_tol, "gap_tol": gap_tol}
        kkt_tol, f_tol, gap_tol = (v if v is None else as_number(v, k) for k, v in given.items())
        backward, forward = (STRICT, STRICT) if strict else (KKT_TOL, F_TOL)
        factor = min(1.0, (kkt_tol or backward) / backward, (f_tol or forward) / forward)
        return Marks(kkt_tol or factor * backward, f_tol or factor * forward, gap_tol, bool(strict))


def backward_unit(natural: float, spread: float) -> float:
    """LIBSVM's tolerance does not shrink with f. It is honoured wherever it is within the forward
    mark of the natural unit, and within a tenth of the spread."""
    honoured = min(_LIBSVM_TOL, F_TOL * natural) * (spread >= _LEAST_SPREAD)
    return max(min(natural, spread), honoured / KKT_TOL)


def natural_unit(model: Model) -> float:
    """The margin, half the spread of y, or for one-class what a typical row adds to its own f."""
    form = model.form
    if form.regression:
        y = form.signs * form.levels
        spread = spread_of(form.signs, y) / 2 or form.epsilon or np.abs(y).max() or 1.0
        error = form.epsilon + max(model.point.t, 0.0) + np.median(np.abs(y - model.f[form.rows]))
        return min(spread, max(_TYPICAL_ERRORS * error, 1.0, _LEAST_SHARE * spread))
    if form.rhs.size == 2:
        return max(-model.point.t, 0.0)
    return one_row(form) if form.rhs.any() else 1.0


def one_row(form: StandardForm) -> float:
    return typical(form.C * form.gram.diagonal[form.rows])


def typical(values: Vector) -> float:
    """The median of those that are not 0."""
    return float(np.median(values[values > 0])) if (values > 0).any() else 1.0


def spread_of_f(model: Model, error: float = 0.0) -> float:
    """It is taken from g where b is large, since adding b rounds."""
    form = model.form
    values = min(model.g - form.baseline, model.f - form.baseline, key=np.linalg.norm)
    return spread_of(form.signs, values[form.rows], error)


def spread_of(classes: Vector, values: Vector, error: float = 0.0) -> float:
    """Their range without outliers, or else with them. It is 0 if such errors can explain it."""
    ends = []
    for label in np.unique(classes):
        ranked = np.sort(values[classes == label])
        left_out = math.ceil((ranked.size - 1) / _ONE_IN)
        ends += [ranked[left_out], ranked[-1 - left_out]]
    return next((float(it) for it in (np.ptp(ends), np.ptp(values)) if it > 2 * error), 0.0)
