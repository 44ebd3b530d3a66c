"""The part of a kernel machine that lies outside the span of its training rows.

The plain optimum has none. But a constraint on f at a new point z pulls w along φ(z), so the
changed primal gains coordinates v for what is left of those φ(z) after projection on that span.
"""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from cvxsvm._util.arrays import Matrix, Points, Vector, dense, squared_norms
from cvxsvm._util.limits import require_memory
from cvxsvm.formulations.feature_map import FeatureMap
from cvxsvm.kernels import Precomputed

_IN_SPAN = 1e-12  # A squared distance from the span, relative to k(z, z), that counts as none.


class OutsideValues(cp.Variable):
    """What the outside part adds to f at `points`."""

    def __init__(self, points: Points) -> None:
        super().__init__(points.shape[0], name="outside")
        self.points = dense(points)


def decision_at(feature_map: FeatureMap, w: cp.Variable, Z: Points) -> cp.Expression:
    features, kernel = feature_map.at(Z), feature_map.gram.kernel
    # A precomputed matrix does not give k(z, z), so its machine stays in the span.
    if feature_map.pivots is None or isinstance(kernel, Precomputed):
        return features @ w
    if np.all(squared_norms(features) >= (1 - _IN_SPAN) * kernel.diagonal(Z)):
        return features @ w
    return features @ w + OutsideValues(Z)


@dataclass(frozen=True, eq=False)
class Outside:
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
