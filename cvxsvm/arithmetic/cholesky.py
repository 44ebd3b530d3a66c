"""Cholesky's factor, a tile at a time, so that a large one can use threads and be stopped."""

from functools import partial

import numpy as np
import scipy

from cvxsvm._util.arrays import Matrix
from cvxsvm._util.threads import in_parallel

_MOST_WHOLE, _SIDE = 3000, 512  # LAPACK takes a quarter of a second for the first.


def cholesky(M: Matrix) -> Matrix | None:
    """R with RᵀR = M, in the upper triangle of Mᵀ's own memory. None if a pivot is not positive.

    Only the lower triangle of M is read. Tiles change nothing but the order of the sums.
    """
    if len(M) <= _MOST_WHOLE:
        R, failed = scipy.linalg.lapack.dpotrf(M.T, overwrite_a=True, clean=False)
        return None if failed or not np.isfinite(R.diagonal()).all() else R
    tiles = [slice(start, start + _SIDE) for start in range(0, len(M), _SIDE)]
    for j, own in enumerate(tiles):
        if (R := cholesky(_reduced(M, own, own))) is None:
            return None
        M[own, own] = R.T
        in_parallel(partial(_solve_tile, M, R, own), tiles[j + 1 :])
    return M.T


def _reduced(M: Matrix, rows: slice, columns: slice) -> Matrix:
    return M[rows, columns] - M[rows, : columns.start] @ M[columns, : columns.start].T


def _solve_tile(M: Matrix, R: Matrix, columns: slice, rows: slice) -> None:
    M[rows, columns] = scipy.linalg.blas.dtrsm(1.0, R, _reduced(M, rows, columns).T, trans_a=True).T
