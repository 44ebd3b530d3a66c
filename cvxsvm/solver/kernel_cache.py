"""The solver's own kernel values, with no error bounds. The certificate never sees them."""

import copy

import numpy as np
import scipy.sparse as sp

from cvxsvm._util.arrays import Indices, Matrix, Points, Vector, combine_rows, submatrix
from cvxsvm.kernels.tiles import TILE, GaussianTiles, tiles_of
from cvxsvm.problems.gram import Gram

_LEAST_EXPONENT = -40  # Below this float32 nears its subnormal numbers, which are slow.
_SMALL = 400  # Rows of a matrix whose whole product is quicker than picking rows from it.


class CachedKernel:
    """Values held in a matrix."""

    def __init__(self, K: Matrix) -> None:
        self.K, self.size = K, len(K)

    def block(self, rows: Indices, columns: Indices) -> Matrix:
        return submatrix(self.K, rows, columns)

    def apply(self, coef: Vector, rows: Indices | None = None) -> Vector:
        """K[rows] @ coef. By default, all rows."""
        coef, used = coef.astype(self.K.dtype, copy=False), np.flatnonzero(coef)
        whole = self.size < _SMALL or 2 * used.size > self.size
        values = self.K @ coef if whole else combine_rows(self.K, used, coef[used])
        return values if rows is None else values[rows]


class TiledKernel:
    """Values made as they are needed."""

    def __init__(self, gram: Gram) -> None:
        self._tiles, self.size = tiles_of(gram.kernel, gram.X), gram.size
        self._left, self._right = self._tiles.left(gram.X), self._tiles.right

    def in_float32(self) -> TiledKernel | None:
        """A faster stand-in that is good to about six digits, if this kernel has one."""
        if not isinstance(self._tiles, GaussianTiles) or sp.issparse(self._left):
            return None
        single = copy.copy(self)
        single._left, single._right = self._left.astype(np.float32), self._right.astype(np.float32)
        return single

    def block(self, rows: Indices, columns: Indices) -> Matrix:
        return self._tile(self._left[rows], self._right[columns])

    def apply(self, coef: Vector, rows: Indices | None = None) -> Vector:
        left, used = self._left if rows is None else self._left[rows], np.flatnonzero(coef)
        values, coef = np.zeros(left.shape[0]), coef.astype(left.dtype, copy=False)
        for start in range(0, used.size, TILE):
            columns = used[start : start + TILE]
            right, step = self._right[columns], TILE * TILE // columns.size
            for top in range(0, values.size, step):
                values[top : top + step] += (
                    self._tile(left[top : top + step], right) @ coef[columns]
                )
        return values

    def _tile(self, left: Points, right: Points) -> Matrix:
        if left.dtype == np.float64:
            return self._tiles.values(left, right)
        exponent = left @ right.T
        return np.exp(np.maximum(exponent, _LEAST_EXPONENT, out=exponent), out=exponent)


def kernel_values(gram: Gram) -> CachedKernel | TiledKernel:
    return TiledKernel(gram) if gram.given is None else CachedKernel(gram.given.K)
