"""The solver's own kernel values, with no error bounds. The certificate never sees them."""

import copy
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import get_blas_funcs

from cvxsvm._util.arrays import Indices, Matrix, Points, Vector, submatrix
from cvxsvm._util.limits import affordable
from cvxsvm._util.threads import in_parallel
from cvxsvm.kernels.tiles import TILE, GaussianTiles, tiles_of
from cvxsvm.problems.gram import Gram

CACHE_BYTES = 2**28
_LEAST_EXPONENT = -40  # Below this float32 nears its subnormal numbers, which are slow.
_PIECE = 2**18  # Kernel values for one thread at a time: about a millisecond's worth.
_SMALL = 400  # Rows of a matrix that is quicker made whole than row by row.
_NEVER_MADE, _DROPPED = -1, -2
_PICKED = 2  # Picking rows for a product costs this many times what it costs to read them in turn.


class GivenKernel:
    """Values that the problem holds in a matrix."""

    dtype: Any = np.float64

    def __init__(self, K: Matrix) -> None:
        self._K, self.size = K, len(K)

    def block(self, rows: Indices, columns: Indices) -> Matrix:
        return submatrix(self._K, rows, columns)

    def apply(self, coef: Vector, rows: Indices | None = None) -> Vector:
        """K[rows] @ coef. By default, all rows."""
        values = _combination(self._K, coef)
        return values if rows is None else values[rows]


class TiledKernel:
    """Values made as they are needed."""

    def __init__(self, gram: Gram) -> None:
        self._tiles, self.size = tiles_of(gram.kernel, gram.X), gram.size
        self._left, self._right = self._tiles.left(gram.X), self._tiles.right
        self.dtype: Any = np.float64

    def in_float32(self) -> TiledKernel | None:
        """A faster stand-in that is good to about six digits, if this kernel has one."""
        if not isinstance(self._tiles, GaussianTiles) or sp.issparse(self._left):
            return None
        single = copy.copy(self)
        single._left, single._right = self._left.astype(np.float32), self._right.astype(np.float32)
        single.dtype = np.float32
        return single

    def block(self, rows: Indices, columns: Indices) -> Matrix:
        if rows.size * columns.size <= TILE * TILE:
            return self._tile(self._left[rows], self._right[columns])
        K, left = np.empty((rows.size, columns.size), self.dtype), self._left[rows]
        whole = columns.size == self.size and (columns == np.arange(self.size)).all()
        right = self._right if whole else self._right[columns]

        def fill(strip: slice) -> None:
            for top in range(0, rows.size, TILE):
                K[top : top + TILE, strip] = self._tile(left[top : top + TILE], right[strip])

        in_parallel(fill, _strips(columns.size, rows.size))
        return K

    def apply(self, coef: Vector, rows: Indices | None = None) -> Vector:
        left, used = self._left if rows is None else self._left[rows], np.flatnonzero(coef)
        parts = (used[start : start + TILE] for start in range(0, used.size, TILE))
        columns = [(self._right[part], coef[part].astype(self.dtype)) for part in parts]
        values = np.zeros(left.shape[0])

        def fill(strip: slice) -> None:
            for right, weights in columns:
                values[strip] += self._tile(left[strip], right) @ weights

        in_parallel(fill, _strips(values.size, used.size))
        return values

    def _tile(self, left: Points, right: Points) -> Matrix:
        if self.dtype == np.float64:
            return self._tiles.values(left, right)
        exponent = left @ right.T
        return np.exp(exponent.clip(_LEAST_EXPONENT, 0, out=exponent), out=exponent)


class CachedKernel:
    """K among some rows of another kernel. It keeps the rows that were used last.

    Fresh memory costs about as much as making the values. So the cache starts small, and grows
    only when a row that it has dropped is wanted again.
    """

    def __init__(self, source: Kernel, among: Indices) -> None:
        self._source, self._among, self.size = source, among, among.size
        self.dtype: Any = source.dtype
        row_bytes = self.size * np.dtype(self.dtype).itemsize
        most = affordable(min(CACHE_BYTES, self.size * row_bytes)) // row_bytes
        self._K = np.empty((most, self.size), self.dtype)
        self._slots = np.full(self.size, _NEVER_MADE)  # Where each row is kept,
        self._rows = np.zeros(len(self._K), np.intp)  # and which row each slot has.
        self._last_use, self._clock = np.zeros(len(self._K), np.intp), 0
        self._filled, self._room = 0, _SMALL
        if most == self.size <= _SMALL:
            self._load(np.arange(self.size))

    def block(self, rows: Indices, columns: Indices) -> Matrix:
        if rows.size > len(self._K):
            return self._source.block(self._among[rows], self._among[columns])
        return submatrix(self._K, self._load(rows), columns)

    def apply(self, coef: Vector, rows: Indices | None = None) -> Vector:
        if self._filled < self.size:
            if (used := (coef != 0).nonzero()[0]).size > len(self._K):
                spread = np.bincount(self._among, coef, minlength=self._source.size)
                at = self._among if rows is None else self._among[rows]
                return self._source.apply(spread, at)
            self._load(used)
        values = _combination(self._K[: self._filled], coef[self._rows[: self._filled]])
        return values if rows is None else values[rows]

    def _load(self, rows: Indices) -> Indices:
        """Their slots."""
        self._clock += 1
        slots = self._slots[rows]
        self._last_use[slots[slots >= 0]] = self._clock
        if (missing := rows[slots < 0]).size == 0:
            return slots
        wanted_again = int(np.count_nonzero(slots == _DROPPED))
        self._room = min(max(self._room + wanted_again, 2 * rows.size), len(self._K))
        missing = np.unique(missing)
        taken = np.argsort(self._last_use[: self._room], kind="stable")[: missing.size]
        self._slots[self._rows[taken[taken < self._filled]]] = _DROPPED
        for start in range(0, missing.size, TILE):
            part = slice(start, start + TILE)
            self._K[taken[part]] = self._source.block(self._among[missing[part]], self._among)
        self._slots[missing], self._rows[taken], self._last_use[taken] = taken, missing, self._clock
        self._filled = max(self._filled, int(taken.max()) + 1)
        return self._slots[rows]


type Kernel = GivenKernel | TiledKernel | CachedKernel


def kernel_values(gram: Gram) -> GivenKernel | TiledKernel:
    return TiledKernel(gram) if gram.given is None else GivenKernel(gram.given.K)


def _strips(length: int, across: int) -> list[slice]:
    step = max(TILE, _PIECE // max(across, 1))
    return [slice(start, start + step) for start in range(0, length, step)]


def _combination(K: Matrix, coef: Vector) -> Vector:
    """coef @ K."""
    coef = coef.astype(K.dtype, copy=False)
    if K.size <= _SMALL**2 or _PICKED * (used := (coef != 0).nonzero()[0]).size > coef.size:
        return coef @ K
    axpy, total = get_blas_funcs("axpy", (K,)), np.zeros(K.shape[1], K.dtype)
    for row, weight in zip(used.tolist(), coef[used].tolist(), strict=True):
        axpy(K[row], total, total.size, weight)
    return total
