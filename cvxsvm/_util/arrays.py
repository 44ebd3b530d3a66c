"""Array types, and operations that work alike on dense and sparse rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cvxsvm._util import sparse as sp

type Vector = NDArray[Any]  # Of float64. NumPy's stubs take weighted counts for integers.
type Matrix = NDArray[np.float64]
type Indices = NDArray[np.intp]
type Mask = NDArray[np.bool_]
type Points = Any  # One point a row: a Matrix or a scipy.sparse.csr_array.

_WIDE = 1000  # Fewer columns cost less to keep than to sift.


def dense(X: Points) -> Matrix:
    return X.toarray() if sp.issparse(X) else X


def squared_norms(X: Points) -> Vector:
    return X.multiply(X).sum(axis=1) if sp.issparse(X) else np.einsum("ij,ij->i", X, X)


def submatrix(A: Matrix, rows: Indices, columns: Indices) -> Matrix:
    block = np.empty((rows.size, columns.size), A.dtype)
    for top in range(0, rows.size, 64):  # In strips that stay in the processor's cache.
        A[rows[top : top + 64]].take(columns, axis=1, out=block[top : top + 64], mode="clip")
    return block


def terms_per_row(X: Points) -> int:
    """The length of the longest dot product that a row of X takes part in."""
    return int(np.diff(X.indptr).max(initial=0)) if sp.issparse(X) else X.shape[1]


def read_only(value: Any) -> Any:
    """Lock an array, with any that it is a view of; or those of a sparse matrix or a ball."""
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
        read_only(value.base)
    elif sp.issparse(value):
        for part in (value.data, value.indices, value.indptr):
            read_only(part)
    elif hasattr(value, "radius"):
        for name in getattr(value, "__slots__", ()):
            read_only(getattr(value, name))
    return value


class Frozen:
    """An object whose arrays are read-only, also after it has been pickled or copied."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            read_only(value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        Frozen.__post_init__(self)


def used_columns(X: Points) -> tuple[Indices | slice, Points]:
    """The columns that are worth holding, and X on those alone: a wide sparse X has many empty."""
    if not sp.issparse(X) or X.shape[1] < _WIDE or X.nnz == 0:
        return slice(None), X
    columns, indices = np.unique(X.indices, return_inverse=True)
    return columns, sp.csr_array((X.data, indices, X.indptr), (X.shape[0], columns.size))


def fill(room: Vector, amount: float, order: Indices) -> Vector:
    """Share out `amount` by filling each place to its `room`, in `order`."""
    taken = np.zeros(room.size)
    before = np.concatenate([[0.0], np.cumsum(room[order])[:-1]])
    taken[order] = np.clip(amount - before, 0.0, room[order])
    return taken


def first_equal_row(X: Points) -> Indices:
    """For each row, the first row that equals it exactly: itself, if there is no earlier one."""
    generator = np.random.default_rng(0)
    while True:  # Again only if two different rows drew the same 64-bit hash.
        _, first, inverse = np.unique(_hashes(X, generator), return_index=True, return_inverse=True)
        originals = first[inverse]
        copies = np.flatnonzero(originals != np.arange(originals.size))
        if copies.size == 0 or (X[copies] != X[originals[copies]]).sum() == 0:
            return originals


def _hashes(X: Points, generator: np.random.Generator) -> np.ndarray:
    keys = generator.integers(2**64, size=X.shape[1], dtype=np.uint64) | np.uint64(1)
    bits = ((X.data if sp.issparse(X) else X) + 0.0).view(np.uint64)  # Adding 0 turns −0 into 0.
    bits ^= bits >> np.uint64(32)
    if not sp.issparse(X):
        return bits @ keys
    running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(bits * keys[X.indices])])
    return np.diff(running[X.indptr])
