"""Coordinates for the primal's w: the kernel's own features, or a factor of its Gram matrix.

The plain optimum lies in the span of the training rows. But a constraint on f at a new point z
pulls w along φ(z), so a changed primal gains coordinates v for what those φ(z) have outside it.
"""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import scipy.linalg

from cvxsvm._util.arrays import (
    Frozen,
    Indices,
    Matrix,
    Points,
    Vector,
    dense,
    read_only,
    squared_norms,
)
from cvxsvm._util.limits import require_memory
from cvxsvm.arithmetic.eigenvalues import pivoted_factor
from cvxsvm.certificate.guesses import prefers_features
from cvxsvm.kernels import Precomputed
from cvxsvm.problems.gram import Gram

_MOST_EXPLICIT_VALUES = 50_000_000  # 400 MB.
_IN_SPAN = 1e-12  # A squared distance from the span, relative to k(z, z), that counts as none.


@dataclass(frozen=True, eq=False)
class FeatureMap(Frozen):
    """φ at the training rows, and at new points."""

    gram: Gram
    features: Points
    pivots: Indices | None  # The rows that span a Gram factor. None for the kernel's own features.

    @staticmethod
    def of(gram: Gram, most_values: int = _MOST_EXPLICIT_VALUES) -> "FeatureMap":
        count, n = gram.feature_count, gram.size
        if prefers_features(gram) or (count is not None and count * n <= most_values):
            return FeatureMap(gram, gram.features(), None)
        return FeatureMap(gram, *pivoted_factor(whole_matrix(gram, np.arange(n))))

    def at(self, Z: Points) -> Points:
        """φ(z). With a Gram factor, its projection on the span of the training rows."""
        if self.pivots is None:
            return self.gram.kernel.features(Z)
        if self.pivots.size == 0:
            return np.zeros((Z.shape[0], 1))
        cross = self.gram.cross(Z, self.pivots).T
        return scipy.linalg.solve_triangular(self.features[self.pivots], cross, lower=True).T


def whole_matrix(gram: Gram, rows: Indices) -> Matrix:
    require_memory(
        48 * rows.size**2,
        f"Stating a kernel problem with {rows.size:,} constraints whole",
        "solve(problem) works in pieces and needs far less.",
    )
    return gram.block(rows, rows)


class OutsideValues(cp.Variable):
    """What the outside part adds to f at `points`."""

    def __init__(self, points: Points) -> None:
        super().__init__(points.shape[0], name="outside")
        self.points = read_only(dense(points))


def decision_at(feature_map: FeatureMap, w: cp.Variable, Z: Points) -> cp.Expression:
    features, kernel = feature_map.at(Z), feature_map.gram.kernel
    # A precomputed matrix does not give k(z, z), so its machine stays in the span.
    if feature_map.pivots is None or isinstance(kernel, Precomputed):
        return features @ w
    if np.all(squared_norms(features) >= (1 - _IN_SPAN) * kernel.diagonal(Z)):
        return features @ w
    return features @ w + OutsideValues(Z)


@dataclass(frozen=True, eq=False)
class Outside(Frozen):
    feature_map: FeatureMap
    points: Matrix
    basis: Matrix  # Its columns give an orthonormal basis, in terms of what is left of each φ(z).
    v: cp.Variable
    link: cp.Constraint

    @staticmethod
    def of(feature_map: FeatureMap, variables: list[cp.Variable]) -> "Outside | None":
        if not (values := [item for item in variables if isinstance(item, OutsideValues)]):
            return None
        Z = np.vstack([item.points for item in values])
        require_memory(48 * len(Z) ** 2, f"Constraining f at {len(Z):,} points", "Use fewer.")
        squares, vectors = np.linalg.eigh(_left_over(feature_map, Z, Z))
        kept = squares >= min(_IN_SPAN * feature_map.gram.kernel.diagonal(Z).max(), squares[-1])
        lengths = np.sqrt(np.maximum(squares[kept], 1e-30))
        v = cp.Variable(lengths.size, name="v")
        link = cp.hstack(values) == (vectors[:, kept] * lengths) @ v
        return Outside(feature_map, Z, vectors[:, kept] / lengths, v, link)

    def at(self, Z: Points, v: Vector) -> Vector:
        return _left_over(self.feature_map, Z, self.points) @ (self.basis @ v)


def _left_over(feature_map: FeatureMap, A: Points, B: Points) -> Matrix:
    return feature_map.gram.kernel.evaluate(A, B) - feature_map.at(A) @ feature_map.at(B).T
