"""Finding the rows of X that support vectors are copies of, though they may have been rounded.

A match proves nothing. It only says which multipliers are to be judged.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

import numpy as np
import scipy

from cvxsvm._util import sparse as sp
from cvxsvm._util.arrays import Indices, Points, Vector, dense, first_equal_row, used_columns
from cvxsvm.errors import InvalidProblemError

type Error = Callable[[int, str], Exception]  # From a vector's position and the cause.

_FLOAT32 = 2.0**-23  # Of a value: it was held in float32, and then written in the fewest digits.
_ARITHMETIC = 1e-13  # Of the largest value: it was scaled, and scaled back.
_COARSEST = 1e-2  # Of the largest value. Anything further off is another point.
_SAME = 1e-6  # Of a column's range. Rows this near each other can trade places.
_SAMPLE = 2000  # Values from which the stored digits are read.
_PROJECTIONS, _PAIRS_AT_ONCE = 8, 2**20
_ROUNDED_CAP = 1.01  # A coefficient within this factor of a row's bound may belong to that row.


def support_of(
    problem: Any, vectors: Points, name: str, values: Vector, listed: Indices | None
) -> Indices:
    """The rows of `problem` for an answer's vectors. `values` is its part `name`: coef or alpha."""
    X, count = problem.X, vectors.shape[0]
    if count != values.size:
        raise InvalidProblemError(
            f"{name} has {values.size} entries but support_vectors has {count} rows."
        )
    if count == 0:
        return np.zeros(0, np.intp) if listed is None else listed
    if vectors.shape[1] != X.shape[1]:
        raise InvalidProblemError(
            f"support_vectors has {vectors.shape[1]} columns but X has {X.shape[1]}."
        )

    def error(k: int, cause: str) -> Exception:
        return InvalidProblemError(f"support_vectors[{k}]: {cause}")

    if listed is not None:
        if listed.size != count or not np.all((listed >= 0) & (listed < X.shape[0])):
            raise InvalidProblemError("support must list one row of X for each support vector.")
        if (wrong := np.flatnonzero(~_fit(X[listed], vectors))).size:
            raise error(int(wrong[0]), f"it is not row {listed[wrong[0]]}, as support says.")
        return listed
    caps, options = getattr(problem, "caps", np.ones(X.shape[0])), {}
    if not hasattr(problem, "form"):  # One machine for several classes.
        need = caps
    elif problem.form.regression:
        need, options = problem.y, {"caps": caps}
    else:
        need = problem.signs * np.where(np.isinf(caps), 1.0, caps)
    if name == "alpha" and need.min() < 0:
        return _unsigned(X, vectors, values, need, error)
    return matched_rows(X, vectors, values, need, None, error, **options)


def _unsigned(X: Points, vectors: Points, alpha: Vector, need: Vector, error: Error) -> Indices:
    rows = matched_rows(X, vectors, alpha, np.abs(need), None, error)
    twins = first_equal_row(X)
    in_both = np.isin(twins[rows], np.intersect1d(twins[need < 0], twins[need > 0]))
    if in_both.any():
        cause = "rows of both classes equal it, and alpha does not say which it is. Give coef."
        raise error(int(in_both.argmax()), cause)
    return rows


def matched_rows(
    X: Points,
    vectors: Points,
    coef: Vector,
    need: Vector,
    classes: tuple[Any, Any] | None,
    error: Error,
    caps: Vector | None = None,
) -> Indices:
    """A row of its own for each vector: equal to it, or else to the digits that the vectors have.

    Equal rows can trade places, except that the larger coefficient goes to the row with the larger
    `need`: its target, or its weight. Only that order can be optimal. With `classes`, the labels of
    the rows and of the vectors, the two must also be of one class. Where rows differ in both target
    and weight, give their bounds as `caps`.
    """
    n, count = X.shape[0], vectors.shape[0]
    if count == 0:
        return np.zeros(0, np.intp)
    labels = classes or ([None] * n, [None] * count)
    missing = []
    for twins in _twins(*_side_by_side(X, vectors)):
        rows_of, vectors_of = _groups(twins[:n], labels[0]), _groups(twins[n:], labels[1])
        missing = [key for key, it in vectors_of.items() if len(rows_of[key]) < len(it)]
        if not missing:
            break
    for key in missing:
        which = "no further row" if rows_of[key] else "no row"
        of_class = "" if key[1] is None else f" with label {key[1]}"
        raise error(
            vectors_of[key][len(rows_of[key])],
            f"this support vector equals {which} of the data{of_class}. Give the training "
            "data, scaled as they were for training.",
        )
    rows = np.zeros(count, np.intp)
    for key, members in vectors_of.items():
        candidates = np.array(rows_of[key])
        bounds = None if caps is None else caps[candidates]
        rows[members] = candidates[_shared_out(coef[members], need[candidates], bounds)]
    _require_distinguishable(X, twins[:n], rows, error)
    return rows


def _shared_out(coef: Vector, need: Vector, caps: Vector | None) -> Indices:
    """Among equal rows, the one for each coefficient that makes Σ coef·need greatest."""
    if need.size == 1:
        return np.zeros(1, np.intp)
    if caps is not None and np.ptp(caps) > 0 and np.isfinite(coef).all():
        gain = np.outer(coef, need)
        too_large = np.abs(coef)[:, None] > _ROUNDED_CAP * caps
        fine = 2 * np.abs(gain).max(axis=1).sum() or 1.0
        return scipy.optimize.linear_sum_assignment(fine * too_large - gain)[1]
    ranks, ranked = np.argsort(np.argsort(coef, kind="stable")), np.argsort(need, kind="stable")
    return ranked[np.where(coef < 0, ranks, ranks + need.size - coef.size)]


def _side_by_side(X: Points, vectors: Points) -> tuple[Points, Points]:
    both = sp.vstack([sp.csr_array(X), sp.csr_array(vectors)], format="csr", dtype=np.float64)
    both.eliminate_zeros()
    both = used_columns(both)[1]
    return both[: X.shape[0]], both[X.shape[0] :]


def _twins(X: Points, vectors: Points) -> Iterator[Indices]:
    """Labels for the rows and then the vectors, which are equal for a vector and its rows: first
    for exact copies, then for rounded ones, and then for those that also went through float32."""
    n = X.shape[0]
    yield first_equal_row(sp.vstack([X, vectors], format="csr"))
    distinct, copies = np.unique(first_equal_row(vectors), return_inverse=True)
    for in_float32 in (False, True):
        nearest = _nearest(X, vectors[distinct], _room(X, vectors, in_float32))
        labels = np.concatenate([np.where(nearest < 0, -1 - np.arange(n), nearest), copies])
        _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
        yield first[inverse]


def _room(X: Points, vectors: Points, in_float32: bool) -> Points:
    """How far each entry of X may have moved, to judge by the digits that the vectors have."""
    values = vectors.data[np.isfinite(vectors.data)]
    values = np.unique(values[:: 1 + values.size // _SAMPLE]).tolist() or [0.0]
    written: Any = [Decimal(repr(value)).normalize().as_tuple() for value in values]
    digits, last_place = max(len(it.digits) for it in written), min(it.exponent for it in written)
    size = np.abs(X.data)
    unit = 10.0 ** np.maximum(np.floor(np.log10(size)) + 1 - digits, last_place)
    room = np.minimum(unit / 2, _COARSEST * size.max(initial=0.0)) + in_float32 * _FLOAT32 * size
    return sp.csr_array((room, X.indices, X.indptr), X.shape)


def _fit(X: Points, vectors: Points) -> Any:
    """Whether each vector may be a copy of the row in the same place."""
    X, vectors = _side_by_side(X, vectors)
    return _distances(X, vectors, _room(X, vectors, True), _slack(X)) < np.inf


def _slack(X: Points) -> float:
    return _ARITHMETIC * np.abs(X.data).max(initial=0.0)


def _distances(X: Points, vectors: Points, room: Points, slack: float) -> Vector:
    """Of each row from the vector in the same place; infinite if any entry is out of its room."""
    differences = abs(X - vectors)
    fits = dense((differences - room).max(axis=1)).ravel() <= slack
    return np.where(fits, differences.sum(axis=1), np.inf)


def _nearest(X: Points, vectors: Points, room: Points) -> Indices:
    """For each row, the nearest vector that is within its room, or −1.

    Only vectors whose random projections are near the row's are compared with it.
    """
    n, slack = X.shape[0], _slack(X)
    directions = np.random.default_rng(0).uniform(-1, 1, (X.shape[1], _PROJECTIONS))
    of_rows, of_vectors = X @ directions, vectors @ directions
    reach = room @ np.abs(directions) + slack * X.shape[1]
    order = np.argsort(of_vectors[:, 0])
    low = np.searchsorted(of_vectors[order, 0], of_rows[:, 0] - reach[:, 0], "left")
    counts = np.searchsorted(of_vectors[order, 0], of_rows[:, 0] + reach[:, 0], "right") - low
    nearest = np.full(n, -1)
    step = max(_PAIRS_AT_ONCE // (1 + counts.max() * (_PROJECTIONS + X.nnz // n)), 1)
    for top in range(0, n, step):
        some = counts[top : top + step]
        i = top + np.repeat(np.arange(some.size), some)
        j = order[low[i] + np.arange(i.size) - np.repeat(np.cumsum(some) - some, some)]
        near = (np.abs(of_rows[i] - of_vectors[j]) <= reach[i]).all(axis=1)
        if near.any():
            i, j = i[near], j[near]
            distances = _distances(X[i], vectors[j], room[i], slack)
            ranked = np.argsort(distances)[: np.isfinite(distances).sum()]
            found, best = np.unique(i[ranked], return_index=True)
            nearest[found] = j[ranked[best]]
    return nearest


def _groups(twins: Indices, labels: Any) -> dict[tuple[int, Any], list[int]]:
    groups = defaultdict(list)
    for position, key in enumerate(zip(twins.tolist(), labels, strict=True)):
        groups[key].append(position)
    return groups


def _require_distinguishable(X: Points, twins: Indices, rows: Indices, error: Error) -> None:
    """Rows that fit one vector must agree for all purposes, or the match would be a guess."""
    copies = np.flatnonzero((twins != np.arange(twins.size)) & np.isin(twins, twins[rows]))
    differences = sp.coo_array(abs(X[copies] - X[twins[copies]]))
    if differences.nnz:
        spread = np.ravel(dense(X.max(axis=0) - X.min(axis=0)))
        if (apart := differences.data > _SAME * spread[differences.col]).any():
            row = copies[differences.row[apart.argmax()]]
            raise error(
                int(np.argmax(twins[rows] == twins[row])),
                f"the digits of this support vector fit both row {twins[row]} and row {row} of "
                "the data (counted from 0), which differ. Keep more digits, or centre the data "
                "and train again.",
            )
