"""The one-class machine (Schölkopf, Platt, Shawe-Taylor, Smola and Williamson, "Estimating the
support of a high-dimensional distribution", 2001)."""

from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cvxsvm._util.arrays import Vector
from cvxsvm.arithmetic.ball import exact_sum
from cvxsvm.errors import InvalidProblemError
from cvxsvm.problems.answer import Answer, Exact, Point, agree
from cvxsvm.problems.arguments import LINEAR, read_nu
from cvxsvm.problems.base import Problem, Textbook


class OneClassProblem(Problem):
    """Minimise ½‖w‖² − νWρ + Σ uᵢξᵢ subject to ⟨w, φ(xᵢ)⟩ ≥ ρ − ξᵢ and ξ ≥ 0.

    uᵢ is the row's weight and W = Σuᵢ. The decision function is ⟨w, φ(x)⟩ − ρ, so b = −ρ.

    Args:
        X: the training rows: an array, a list, a DataFrame or a SciPy sparse matrix.
        nu: between 0 and 1. It is at least the share of margin errors, and at most that of support
            vectors.
        kernel: "linear", "rbf", "poly", "sigmoid", "precomputed", a `Kernel`, or a callable k(A,
            B).
        gamma: of a kernel that is given by name: a number, "scale" or "auto", as in scikit-learn.
        degree: of kernel="poly".
        coef0: of kernel="poly" or "sigmoid".
        sample_weight: a weight for each row. 0 leaves the row out.
    """

    name, variable = "one-class SVM", "rho"

    def __init__(
        self,
        X: Any,
        *,
        nu: float = 0.5,
        kernel: Any = LINEAR,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        sample_weight: Any = None,
    ) -> None:
        self.nu = read_nu(nu)
        self._read_rows(X, kernel, sample_weight, gamma, degree, coef0)
        self.signs = np.ones(self._gram.size)
        self._state([(1.0, 0.0)], exact_rhs=(Fraction(self.nu) * exact_sum(self.sample_weight),))

    def to_point(self, answer: Answer | Exact) -> Point:
        point, b, rho = super().to_point(answer), answer.b, answer.rho
        if b is not None and rho is not None and not agree(b, -rho):
            raise InvalidProblemError(f"b must be −rho, but b = {b} and rho = {rho}.")
        return replace(point, b=-rho) if b is None and rho is not None else point

    def from_point(self, point: Point) -> dict[str, Any]:
        return super().from_point(point) | {"rho": -point.b}

    def textbook(self, point: Point, f: Vector) -> Textbook:
        u, alpha, rho = self.sample_weight, point.coef, -point.b
        mass = self.nu * u.sum()
        return Textbook(u, -f, alpha, -mass * rho, 0.0, abs(alpha.sum() - mass))

    def predictions(self, decisions: Vector) -> NDArray[Any]:
        return np.where(decisions >= 0, 1, -1)
