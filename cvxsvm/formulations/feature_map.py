"""Coordinates for the primal's w: the kernel's own features, or a factor of its Gram matrix."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from cvxsvm._util.arrays import Indices, Matrix, Points, Vector
from cvxsvm._util.limits import require_memory
from cvxsvm.problems.gram import Gram

_MOST_EXPLICIT_VALUES = 50_000_000


def factor(K: Matrix) -> tuple[Matrix, Indices]:
    """L with LLᵀ = K to rounding, and the rows that span it, by Cholesky with pivoting."""
    # Pivot on the matrix with a unit diagonal, so that small rows are not lost beside large ones.
    lengths = np.sqrt(np.where(K.diagonal() > 0, K.diagonal(), 1.0))
    unit = K / np.outer(lengths, lengths)
    packed, pivots, rank, _ = scipy.linalg.lapack.dpstrf(unit, lower=True, tol=1e-15)
    L = np.zeros((len(K), max(rank, 1)))
    L[pivots - 1, :rank] = np.tril(packed[:, :rank])
    return L * lengths[:, None], pivots[:rank] - 1


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """φ at the training rows, and at new points."""

    gram: Gram
    features: Points
    pivots: Indices | None  # The rows that span a Gram factor. None for the kernel's own features.

    @staticmethod
    def of(gram: Gram) -> "FeatureMap":
        count, n = gram.feature_count, gram.size
        if gram.explicit or (count is not None and count * n <= _MOST_EXPLICIT_VALUES):
            return FeatureMap(gram, gram.features, None)
        return FeatureMap(gram, *factor(whole_matrix(gram, np.arange(n))))

    def at(self, Z: Points) -> Points:
        """φ(z). With a Gram factor, its projection on the span of the training rows."""
        if self.pivots is None:
            return self.gram.kernel.features(Z)
        if self.pivots.size == 0:
            return np.zeros((Z.shape[0], 1))
        cross = self.gram.cross(Z, self.pivots).T
        return scipy.linalg.solve_triangular(self.features[self.pivots], cross, lower=True).T

    def weights(self, coef: Vector) -> Vector:
        return self.features.T @ coef


def whole_matrix(gram: Gram, rows: Indices) -> Matrix:
    require_memory(
        48 * rows.size**2,
        f"Stating a kernel problem with {rows.size:,} constraints whole",
        "solve(problem) works in pieces and needs far less.",
    )
    return gram.block(rows, rows)
