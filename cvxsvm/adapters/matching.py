"""Finding the rows of X that a model's support vectors are copies of."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from cvxsvm._util.arrays import Indices, Points, Vector, dense, first_equal_row
from cvxsvm._util.limits import MAX_FEATURES
from cvxsvm.errors import InvalidProblemError

_DIGITS = 8  # Of each value of a support vector in a LIBSVM file.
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


def matched_rows(
    X: Points,
    vectors: Points,
    coef: Vector,
    need: Vector,
    classes: tuple[Any, Any],
    error: Callable[[int, str], Exception],
) -> Indices:
    """A row of its own for each vector, equal to it in 8 digits and in class.

    Equal rows can trade places, except that the larger coefficient goes to the row with the larger
    `need`: its target, or its weight. Only that order can be optimal.
    """
    n = X.shape[0]
    twins = _twins(X, vectors)
    if (twins[n:] >= n).any():
        with np.errstate(over="ignore"):
            in_float32 = _twins(X.astype(np.float32), vectors)  # As some libraries hold X.
        twins = in_float32 if (in_float32[n:] < n).all() else twins
    rows_of, vectors_of = _groups(twins[:n], classes[0]), _groups(twins[n:], classes[1])

    rows = np.zeros(vectors.shape[0], np.intp)
    for key, members in vectors_of.items():
        if len(candidates := rows_of.get(key, [])) < len(members):
            which = "no row" if not candidates else "no further row"
            of_class = "" if key[1] is None else f" with label {key[1]}"
            raise error(
                members[len(candidates)],
                f"this support vector equals {which} of the data{of_class}. Give the training "
                "data, scaled as they were for training.",
            )
        candidates = sorted(candidates, key=need.__getitem__)
        members = sorted(members, key=coef.__getitem__)
        below = int(np.count_nonzero(coef[members] < 0))
        rows[members] = candidates[:below] + candidates[len(candidates) - len(members) + below :]
    _require_distinguishable(X, twins[:n], rows, error)
    return rows


def _twins(X: Points, vectors: Points) -> Indices:
    """For the rows and then the vectors, the first of them all with the same 8 digits."""
    both = sp.vstack([sp.csr_array(X), vectors], format="csr", dtype=np.float64)
    both.eliminate_zeros()
    values, inverse = np.unique(both.data, return_inverse=True)
    both.data = np.array([float(f"{value:.{_DIGITS}g}") for value in values.tolist()])[inverse]
    return first_equal_row(both)


def _groups(twins: Indices, labels: Any) -> dict[tuple[int, Any], list[int]]:
    groups = defaultdict(list)
    for position, key in enumerate(zip(twins.tolist(), labels, strict=True)):
        groups[key].append(position)
    return groups


def _require_distinguishable(
    X: Points, twins: Indices, rows: Indices, error: Callable[[int, str], Exception]
) -> None:
    """Rows that agree in 8 digits must agree for all purposes, or the match would be a guess."""
    copies = np.flatnonzero((twins != np.arange(twins.size)) & np.isin(twins, twins[rows]))
    differences = sp.coo_array(abs(X[copies] - X[twins[copies]]))
    if differences.nnz:
        spread = np.ravel(dense(X.max(axis=0) - X.min(axis=0)))
        if (apart := differences.data > 1e-6 * spread[differences.col]).any():
            row = copies[differences.row[apart.argmax()]]
            raise error(
                int(np.argmax(twins[rows] == twins[row])),
                f"the {_DIGITS} digits of this support vector fit both row {twins[row]} and row "
                f"{row} of the data (counted from 0), which differ. Centre the data and train "
                "again.",
            )
