"""The ranking SVM (Herbrich, Graepel and Obermayer, 2000; Joachims, 2002)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Indices, Matrix, Points, Vector, dense
from cvxsvm._util.limits import require_memory
from cvxsvm._util.validation import as_number, as_points, as_vector, column_names
from cvxsvm.arithmetic.ball import Ball, round_up
from cvxsvm.arithmetic.precise import Numbers, Precise, exact
from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels import Kernel, Linear
from cvxsvm.problems import Point, Problem
from cvxsvm.problems.arguments import LINEAR, read_classes, read_kernel
from cvxsvm.problems.base import Textbook
from cvxsvm.problems.gram import Gram


def ranking_svm(
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    C: float = 1.0,
    kernel: Any = LINEAR,
    gamma: float | str = "scale",
    degree: int = 3,
    coef0: float = 0.0,
) -> RankingProblem:
    """Minimise ½‖w‖² + CΣ ξᵢⱼ subject to f(xᵢ) − f(xⱼ) ≥ 1 − ξᵢⱼ and ξ ≥ 0, wherever yᵢ > yⱼ.

    With `groups`, such as the query of each row, only rows of one group are compared. The problem
    has one row for each such (i, j), in order of i and then of j. A solution predicts the score f.

    Args:
        X: the training rows: an array, a list, a DataFrame or a SciPy sparse matrix.
        y: a number for each row. A larger one is preferred.
        groups: a label for each row. Only rows with equal labels are compared.
        C: the cost of a unit of slack.
        kernel: "linear", "rbf", "poly", "sigmoid", "precomputed", a `Kernel`, or a callable k(A,
            B).
        gamma: of a kernel that is given by name: a number, "scale" or "auto", as in scikit-learn.
        degree: of kernel="poly".
        coef0: of kernel="poly" or "sigmoid".
    """
    points = as_points(X)
    n, kernel = points.shape[0], read_kernel(kernel, points, gamma, degree, coef0)
    if not kernel.positive_semidefinite:
        raise InvalidProblemError("A ranking SVM needs a semidefinite kernel from cvxsvm.kernels.")
    groups = np.zeros(n) if groups is None else read_classes(groups, n)[0]
    better, worse = _preferences(as_vector(y, "y", n), groups, points.size / n)
    if isinstance(kernel, Linear):
        pairs = points[better] - points[worse]
    else:
        pairs = np.column_stack([dense(points[better]), dense(points[worse]), np.ones(better.size)])
        kernel = Differences(kernel)
    return RankingProblem(Gram.of(kernel, as_points(pairs), column_names(X)), C=C)


def _preferences(y: Vector, groups: Any, width: float) -> tuple[Indices, Indices]:
    order, sizes = np.argsort(groups, kind="stable"), np.unique(groups, return_counts=True)[1]
    job = f"Ranking groups of up to {sizes.max():,} rows, by their pairs,"
    require_memory(24 * (width + 2) * float(sizes @ sizes), job, "Give smaller groups.")
    members = np.split(order, np.cumsum(sizes)[:-1])
    pairs = np.vstack([rows[np.argwhere(y[rows, None] > y[rows])] for rows in members])
    if not pairs.size:
        raise InvalidProblemError("No two rows of one group differ in y, so none is preferred.")
    better, worse = pairs[np.lexsort(pairs.T[::-1])].T
    return better, worse


class RankingProblem(Problem):
    """An SVM with no intercept and one class, whose rows stand for φ(xᵢ) − φ(xⱼ)."""

    name, intercept = "ranking SVM", "none"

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
        self.signs = np.ones(self._gram.size)
        self._state([(1.0, 1.0)], (self.C, self.C), exact_rhs=())

    def new_points(self, X: Any) -> Points:
        if not isinstance(kernel := self.kernel, Differences):
            return super().new_points(X)
        if (width := self.X.shape[1]) == as_points(X).shape[1]:
            return super().new_points(X)
        some = self.X[:1, : width // 2]
        Z = dense(Gram.of(kernel.kernel, some, self._gram.names).new_points(X))
        return np.column_stack([Z, Z, np.zeros(len(Z))])

    def textbook(self, point: Point, f: Vector) -> Textbook:
        return Textbook(self.C * self.sample_weight, 1 - f, point.coef, 0.0, point.coef.sum())


@dataclass(frozen=True)
class Differences(Kernel):
    """The row (x, x′, t) has the features φ(x) − t·φ(x′). So t = 1 is a pair, and t = 0 a point."""

    kernel: Kernel

    @staticmethod
    def _by(k: Callable[[Points, Points], Any], A: Points, B: Points, numbers: Any = dense) -> Any:
        (a, a_less, s), (b, b_less, t) = _parts(A), _parts(B)
        s, t = numbers(s), numbers(t).T
        return k(a, b) - k(a, b_less) * t - (k(a_less, b) - k(a_less, b_less) * t) * s

    def evaluate(self, A: Points, B: Points) -> Matrix:
        return self._by(self.kernel.evaluate, A, B)

    def enclose(self, A: Points, B: Points) -> Ball:
        return self._by(self.kernel.enclose, A, B)

    def error(self, A: Points, B: Points, values: Matrix) -> Matrix:
        K = self.enclose(A, B)
        return round_up(K.radius + np.abs(K.mid - values))

    @property
    def rational(self) -> bool:
        return self.kernel.rational

    def precise(self, A: Points, B: Points, numbers: Numbers = exact) -> Precise:
        return self._by(lambda a, b: self.kernel.precise(a, b, numbers), A, B, numbers)

    def log_size(self, X: Points) -> Vector:
        first, second, _ = _parts(X)
        return np.maximum(self.kernel.log_size(first), self.kernel.log_size(second)) + np.log(4)

    def __repr__(self) -> str:
        return f"differences under {self.kernel!r}"


def _parts(X: Points) -> list[Matrix]:
    d = X.shape[1] // 2
    return np.split(dense(X), [d, 2 * d], axis=1)
