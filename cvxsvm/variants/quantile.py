"""Kernel quantile regression (Takeuchi, Le, Sears and Smola, 2006)."""

from fractions import Fraction
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Vector
from cvxsvm._util.validation import as_number, as_vector
from cvxsvm.errors import InvalidProblemError
from cvxsvm.problems import Point, RegressionProblem
from cvxsvm.problems.arguments import LINEAR
from cvxsvm.problems.base import Textbook


class QuantileProblem(RegressionProblem):
    """Minimise ½‖w‖² + Σ Cᵢ·(τ·(yᵢ − f(xᵢ))₊ + (1 − τ)·(f(xᵢ) − yᵢ)₊), the pinball loss.

    With a free intercept, at most the share τ = `tau` of the weight lies below f, and at most 1 − τ
    above it. The other arguments are as in `SVRProblem`.

    Args:
        X: the training rows: an array, a list, a DataFrame or a SciPy sparse matrix.
        y: the target of each row.
        tau: the quantile, between 0 and 1.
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

    name = "quantile regression"

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        tau: float = 0.5,
        C: float = 1.0,
        kernel: Any = LINEAR,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        sample_weight: Any = None,
        intercept: str = "free",
        intercept_scaling: float = 1.0,
    ) -> None:
        self.C, self.tau = as_number(C, "C"), as_number(tau, "tau")
        if self.tau >= 1:
            raise InvalidProblemError(f"tau is a share of the rows, below 1, not {tau!r}.")
        form = self._read_loss_and_intercept("hinge", intercept, intercept_scaling)
        self._read_rows(X, kernel, sample_weight, gamma, degree, coef0)
        self.y = as_vector(y, "y", self._gram.size)
        above = Fraction(self.C) * Fraction(self.tau)
        self._state([(1.0, self.y), (-1.0, -self.y)], (Fraction(self.C) - above, above), **form)

    def textbook(self, point: Point, f: Vector) -> Textbook:
        above = np.where(point.coef == 0, self.y > f, point.coef > 0)
        C = self.C * self.sample_weight * np.where(above, self.tau, 1 - self.tau)
        errors, alpha = np.abs(self.y - f), np.abs(point.coef)
        return Textbook(C, errors, alpha, 0.0, self.y @ point.coef, self._imbalance(point))
