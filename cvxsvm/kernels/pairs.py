"""Quantities for every pair of a row of A and a row of B, dense or sparse."""

from collections.abc import Callable, Iterator

import flint
import numpy as np
import scipy

from cvxsvm._util import sparse as sp
from cvxsvm._util.arrays import Indices, Matrix, Points, dense, terms_per_row
from cvxsvm.arithmetic.ball import gamma_n, round_up
from cvxsvm.arithmetic.precise import (
    Numbers,
    Precise,
    balls,
    exact,
    matrix_times,
    working_precision,
)

_TILE = 256
_SPARE_BITS = (
    20  # That may cancel in a distance. Past these the precision is raised, which is slower.
)


def dot(A: Points, B: Points) -> Matrix:
    return dense(A @ B.T)


def affine_error(A: Points, B: Points, gamma: float, coef0: float) -> Matrix:
    """A bound on the error of gamma·dot(A, B) + coef0. gamma magnifies what underflow loses."""
    size = gamma * dot(abs(A), abs(B)) + abs(coef0)
    return round_up(gamma_n(terms_per_row(A) + 2) * size + gamma * round_up(0.0))


def distances(A: Points, B: Points, metric: str) -> Matrix:
    # Coordinate differences keep their digits at any offset; ‖x‖² + ‖z‖² − 2x·z does not.
    return on_dense_tiles(
        lambda left, right: scipy.spatial.distance.cdist(left, right, metric), A, B
    )


def differing_columns(A: Points, B: Points) -> int:
    """The most coordinates in which a row of A and a row of B can differ."""
    return min(A.shape[1], terms_per_row(A) + terms_per_row(B))


def on_dense_tiles(function: Callable[[Matrix, Matrix], Matrix], A: Points, B: Points) -> Matrix:
    """function(A, B), for a function that ignores the columns in which both points are zero."""
    if not sp.issparse(A) and not sp.issparse(B):
        return function(A, B)
    A, B = sp.csr_array(A), sp.csr_array(B)
    values = np.empty((A.shape[0], B.shape[0]))
    for top in range(0, A.shape[0], _TILE):
        left = A[top : top + _TILE]
        for start in range(0, B.shape[0], _TILE):
            right = B[start : start + _TILE]
            used = np.union1d(left.indices, right.indices)
            tile = function(_columns(left, used), _columns(right, used))
            values[top : top + _TILE, start : start + _TILE] = tile
    return values


def _columns(X: Points, used: Indices) -> Matrix:
    # Unlike X[:, used], this takes no time for the columns that are left out.
    parts = (X.data, np.searchsorted(used, X.indices), X.indptr)
    return sp.csr_array(parts, shape=(X.shape[0], used.size)).toarray()


def precise_dot(A: Points, B: Points, numbers: Numbers = exact) -> Precise:
    left, right = on_used_columns(A, B)
    return matrix_times(numbers(left), numbers(right).T)


def precise_squared_distances(A: Points, B: Points, factor: float = 1.0) -> Precise:
    """factor·‖x − z‖², from one product of matrices."""
    A, B = on_used_columns(A, B)
    cancelling = int(np.frexp(factor * max(np.abs(A).max(), np.abs(B).max()) ** 2)[1])
    with working_precision(flint.ctx.prec + max(cancelling - _SPARE_BITS, 0)):
        x, z = balls(A), balls(B)
        of_x, of_z = ((it * it).sum(axis=1, keepdims=True) * flint.arb(factor) for it in (x, z))
        left = np.hstack([x * flint.arb(-2 * factor), of_x, np.ones_like(of_x)])
        return matrix_times(left, np.hstack([z, np.ones_like(of_z), of_z]).T)


def precise_by_column(A: Matrix, B: Matrix) -> Iterator[Precise]:
    """|xₗ − zₗ| for each column l."""
    for x, z in zip(balls(A).T, balls(B).T, strict=True):
        yield abs(np.subtract.outer(x, z))


def on_used_columns(A: Points, B: Points) -> tuple[Matrix, Matrix]:
    if not (sp.issparse(A) and sp.issparse(B)):
        return dense(A), dense(B)
    used = np.union1d(np.union1d(A.indices, B.indices), [0])
    return _columns(A, used), _columns(B, used)
