"""Support vector data description (Tax and Duin, 2004): the smallest ball around most rows."""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cvxsvm._util.arrays import Points, Vector, first_equal_row
from cvxsvm._util.validation import as_number
from cvxsvm.arithmetic.ball import Ball, exact_sum
from cvxsvm.errors import InvalidProblemError
from cvxsvm.problems import Point, Problem
from cvxsvm.problems.arguments import LINEAR
from cvxsvm.problems.base import Textbook
from cvxsvm.solution import Solution

_TILE = 64


class SVDDProblem(Problem):
    """Minimise ½(R² + Σ Cᵢξᵢ) subject to ‖φ(xᵢ) − w‖² ≤ R² + ξᵢ and ξ ≥ 0.

    The centre is w = Σ αᵢφ(xᵢ), with Σα = 1. With b = ½(R² − ‖w‖²) the constraints are linear, and

        f(x) = ½(R² − ‖φ(x) − w‖²) = ⟨w, φ(x)⟩ + b − ½k(x, x)

    is negative outside the ball. At most 1/C of the weight lies there. In the constraints, each
    k(xᵢ, xᵢ) of that last term is the float that the kernel computes.

    Args:
        X: the training rows: an array, a list, a DataFrame or a SciPy sparse matrix.
        C: the cost of a unit of slack.
        kernel: "linear", "rbf", "poly", "sigmoid", "precomputed", a `Kernel`, or a callable k(A,
            B).
        gamma: of a kernel that is given by name: a number, "scale" or "auto", as in scikit-learn.
        degree: of kernel="poly".
        coef0: of kernel="poly" or "sigmoid".
        sample_weight: a weight for each row. 0 leaves the row out.
    """

    name = "SVDD"

    def __init__(
        self,
        X: Any,
        *,
        C: float = 1.0,
        kernel: Any = LINEAR,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        sample_weight: Any = None,
    ) -> None:
        self.C = as_number(C, "C")
        self._read_rows(X, kernel, sample_weight, gamma, degree, coef0)
        if not self.kernel.positive_semidefinite:
            raise InvalidProblemError(
                "SVDD needs k(x, x) at new points, and a kernel that is known to be semidefinite. "
                "Use one from cvxsvm.kernels."
            )
        if Fraction(self.C) * (total := exact_sum(self.sample_weight)) < 1:
            raise InvalidProblemError(
                f"With C = {self.C:g}, leaving every row outside costs less than any radius, and "
                f"the objective has no minimum. C must be at least 1/{float(total):g}."
            )
        self.signs, half_squares = np.ones(self._gram.size), self.baseline(self.X).mid
        factors, mass = (self.C, self.C), (Fraction(1),)
        self._state([(1.0, half_squares)], factors, exact_rhs=mass, baseline=half_squares)

    def baseline(self, Z: Points) -> Ball:
        """½k(z, z). Equal rows get the same float.

        Args:
            Z: points that `new_points` has checked.
        """
        tiles = (Z[top : top + _TILE] for top in range(0, Z.shape[0], _TILE))
        blocks = (self.kernel.enclose(tile, tile) for tile in tiles)
        mid, radius = np.hstack([[it.mid.diagonal(), it.radius.diagonal()] for it in blocks])
        return Ball(mid / 2, radius)[first_equal_row(Z)]

    @staticmethod
    def radius(solution: Solution) -> float:
        """R, for a solution of this problem.

        Args:
            solution: a solution of this problem.
        """
        if not (isinstance(solution, Solution) and isinstance(solution.problem, SVDDProblem)):
            raise InvalidProblemError("radius takes what solve returns for an unchanged SVDD.")
        return math.sqrt(max(2 * solution.b + solution.certificate.pair.w_square.mid, 0.0))

    def textbook(self, point: Point, f: Vector) -> Textbook:
        C, alpha, half_squares = self.C * self.sample_weight, point.coef, self.baseline(self.X).mid
        dual = half_squares @ alpha
        return Textbook(C, half_squares - f, alpha, point.b, dual, abs(alpha.sum() - 1))

    def predictions(self, decisions: Vector) -> NDArray[Any]:
        return np.where(decisions >= 0, 1, -1)
