"""The least-squares SVM (Suykens and Vandewalle, 1999)."""

from fractions import Fraction
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Vector
from cvxsvm._util.validation import as_number
from cvxsvm.problems import Point, TwoClassProblem
from cvxsvm.problems.arguments import LINEAR
from cvxsvm.problems.base import Textbook


class LeastSquaresProblem(TwoClassProblem):
    """Minimise ½‖w‖² + ½Σ Cᵢeᵢ² subject to yᵢf(xᵢ) = 1 − eᵢ.

    The paper calls C γ. This is a regression on the signs, so its multipliers are the signed
    `coef`. The other arguments are as in `SVCProblem`.

    Args:
        X: the training rows: an array, a list, a DataFrame or a SciPy sparse matrix.
        y: a label for each row. There must be two different ones.
        C: the cost of a unit of slack.
        kernel: "linear", "rbf", "poly", "sigmoid", "precomputed", a `Kernel`, or a callable k(A,
            B).
        gamma: of a kernel that is given by name: a number, "scale" or "auto", as in scikit-learn.
        degree: of kernel="poly".
        coef0: of kernel="poly" or "sigmoid".
        sample_weight: a weight for each row. 0 leaves the row out.
        intercept: "free", "none" for b = 0, or "penalized" to charge for b as LIBLINEAR does.
        intercept_scaling: a penalised intercept costs ½(b/intercept_scaling)².
    """

    name = "least-squares SVM"

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        C: float = 1.0,
        kernel: Any = LINEAR,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        sample_weight: Any = None,
        intercept: str = "free",
        intercept_scaling: float = 1.0,
    ) -> None:
        self.C = as_number(C, "C")
        form = self._read_loss_and_intercept("squared_hinge", intercept, intercept_scaling)
        self._read_rows(X, kernel, sample_weight, gamma, degree, coef0)
        self._read_labels(y)
        half = Fraction(self.C) / 2
        self._state([(1.0, self.signs), (-1.0, -self.signs)], (half, half), **form)

    def textbook(self, point: Point, f: Vector) -> Textbook:
        y, C = self.signs, self.C * self.sample_weight / 2
        errors, alpha = np.abs(1 - y * f), np.abs(point.coef)
        return Textbook(C, errors, alpha, 0.0, y @ point.coef, self._imbalance(point))
