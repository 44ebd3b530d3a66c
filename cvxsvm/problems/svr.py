"""ε-SVR (Vapnik, "The Nature of Statistical Learning Theory", 1995)."""

from typing import Any

import numpy as np

from cvxsvm._util.arrays import Vector
from cvxsvm._util.validation import as_number, as_vector
from cvxsvm.problems.answer import Point
from cvxsvm.problems.arguments import LINEAR
from cvxsvm.problems.base import Problem, Textbook


class RegressionProblem(Problem):
    """Each row gives two constraints, one for each side of the tube."""

    C: float

    def _state_tube(self, y: Any, **form: Any) -> None:
        self.y = as_vector(y, "y", self._gram.size)
        self._state([(1.0, self.y), (-1.0, -self.y)], (self.C, self.C), **form)


class SVRProblem(RegressionProblem):
    """Minimise ½‖w‖² + Σ Cᵢξᵢ subject to |yᵢ − f(xᵢ)| ≤ ε + ξᵢ and ξ ≥ 0.

    Cᵢ is C times the row's weight. `loss` and `intercept` are as in `SVCProblem`.

    Args:
        X: the training rows: an array, a list, a DataFrame or a SciPy sparse matrix.
        y: the target of each row.
        C: the cost of a unit of slack.
        epsilon: the half-width of the tube, within which an error costs nothing.
        kernel: "linear", "rbf", "poly", "sigmoid", "precomputed", a `Kernel`, or a callable k(A,
            B).
        gamma: of a kernel that is given by name: a number, "scale" or "auto", as in scikit-learn.
        degree: of kernel="poly".
        coef0: of kernel="poly" or "sigmoid".
        sample_weight: a weight for each row. 0 leaves the row out.
        loss: "hinge", or "squared_hinge" to charge the square of the slack.
        intercept: "free", "none" for b = 0, or "penalized" to charge for b as LIBLINEAR does.
        intercept_scaling: a penalised intercept costs ½(b/intercept_scaling)².
    """

    name = "ε-SVR"

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        C: float = 1.0,
        epsilon: float = 0.1,
        kernel: Any = LINEAR,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        sample_weight: Any = None,
        loss: str = "hinge",
        intercept: str = "free",
        intercept_scaling: float = 1.0,
    ) -> None:
        self.C = as_number(C, "C")
        self.epsilon = as_number(epsilon, "epsilon", zero=True)
        form = self._read_loss_and_intercept(loss, intercept, intercept_scaling)
        self._read_rows(X, kernel, sample_weight, gamma, degree, coef0)
        self._state_tube(y, epsilon=self.epsilon, **form)

    def textbook(self, point: Point, f: Vector) -> Textbook:
        C, alpha = self.C * self.sample_weight, np.abs(point.coef)
        dual = self.y @ point.coef - self.epsilon * alpha.sum()
        residuals = np.abs(self.y - f) - self.epsilon
        return Textbook(C, residuals, alpha, 0.0, dual, self._imbalance(point))
