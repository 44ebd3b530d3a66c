"""Tables of support vectors, as libraries keep them."""

from collections.abc import Mapping, Sequence

import numpy as np

from cvxsvm._util import sparse as sp
from cvxsvm._util.arrays import Points, dense
from cvxsvm._util.limits import MAX_FEATURES
from cvxsvm.errors import InvalidProblemError

FLOAT32_ROOM = 1e-6  # The `distance` between copies of a table, if one is held in float32.


def distance(A: Points, B: Points) -> float:
    """The largest difference between two tables, relative to the size of their entries."""
    if A.shape != B.shape:
        return np.inf
    if sp.issparse(A) != sp.issparse(B):
        A, B = dense(A), dense(B)
    return float(abs(A - B).max() / (abs(B).max() or 1.0)) if A.shape[0] else 0.0


def from_dicts(rows: Sequence[Mapping[int, float]]) -> Points:
    """Rows as LIBSVM's binding keeps them, {index: value}. Index j goes to column j."""
    try:
        indices = np.array([index for row in rows for index in row], np.int64)
        values = np.array([value for row in rows for value in row.values()], np.float64)
        if indices.size and not 0 <= indices.min() <= indices.max() <= MAX_FEATURES:
            raise ValueError(f"an index is outside 0 to {MAX_FEATURES:,}")
    except (AttributeError, TypeError, ValueError, OverflowError) as error:
        raise InvalidProblemError(f"Each row must be a dict of index: value ({error}).") from None
    starts = np.cumsum([0, *map(len, rows)])
    return sp.csr_array((values, indices, starts), (len(rows), indices.max(initial=0) + 1))


def resized(X: Points, width: int) -> Points:
    """A sparse copy with columns cut off, or with empty ones added."""
    X = sp.csr_array(X, copy=True)
    X.resize((X.shape[0], width))
    return X
