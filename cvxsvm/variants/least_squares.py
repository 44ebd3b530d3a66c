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
