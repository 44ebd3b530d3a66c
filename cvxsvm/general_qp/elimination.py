"""Sparse linear systems in rationals, of any shape and rank.

Most equations of a compiled problem only define a slack, or the multiplier of one. Gaussian
elimination removes those in rounds, with Markowitz's choice of pivots, and FLINT solves the dense
part that is left.
"""

from dataclasses import dataclass
from typing import Any

import flint
import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from cvxsvm._util.arrays import Indices, Mask, Vector
from cvxsvm.arithmetic.precise import matrix_times
from cvxsvm.arithmetic.rational import (
    ZERO,
    Budget,
    Rational,
    Rationals,
    independent_columns,
    over_one_denominator,
    rationals,
)

_SHORT = 3  # A pivot whose row or column has no more entries than this causes little fill.
_WORTH_A_ROUND = 0.03  # The least share of the rows that a round must remove.
# The budget counts operations in Python, of about a microsecond. In that time FLINT multiplies so
# many words, or so many modulo a prime; and Python takes a product with a fraction of so many bits.
_WORD_PRODUCTS, _MODULAR_PRODUCTS, _MICROSECOND_BITS = 80, 1000, 2000


@dataclass(frozen=True, eq=False)
class Entries:
    """The non-zero entries of a matrix. Its rows and columns keep their numbers in every part."""

    rows: Indices
    columns: Indices
    values: Rationals
    floats: Vector  # The values, roughly. They only guide the choice of pivots.
    shape: tuple[int, int]

    @staticmethod
    def of(matrix: Any, budget: Budget) -> Entries:
        M = sp.coo_array(matrix, copy=True)
        M.eliminate_zeros()
        budget.spend(M.nnz)
        return Entries(M.row, M.col, rationals(M.data), M.data, M.shape)

    def __getitem__(self, part: Mask | Indices) -> Entries:
        parts = (it[part] for it in (self.rows, self.columns, self.values, self.floats))
        return Entries(*parts, self.shape)  # type: ignore[call-arg,arg-type]

    def among(self, chosen: Mask) -> Entries:
        """A principal submatrix."""
        return self[chosen[self.rows] & chosen[self.columns]]

    def times(self, x: Rationals, budget: Budget) -> Rationals:
        used, product = self[x.astype(bool)[self.columns]], np.full(self.shape[0], ZERO)
        bits = max((it.height_bits() for it in x[np.unique(used.columns)]), default=0)
        budget.spend(x.size + used.rows.size * (1 + bits / _MICROSECOND_BITS))
        np.add.at(product, used.rows, used.values * x[used.columns])
        return product

    def table(self) -> tuple[Rationals, Indices, Indices]:
        """As a dense matrix, with the numbers of the rows and the columns that are not empty."""
        (rows, i), (columns, j) = (np.unique(it, False, True) for it in (self.rows, self.columns))
        table = np.full((rows.size, columns.size), ZERO)
        table[i, j] = self.values
        return table, rows, columns

    def independent_parts(self) -> list[Entries]:
        """They share no row and no column. The conditions of an LP fall into two at least."""
        m, size = self.shape[0], sum(self.shape)
        graph = sp.coo_array((np.ones(self.rows.size), (self.rows, m + self.columns)), (size, size))
        labels = connected_components(graph, directed=False)[1][self.rows]
        return [self[labels == label] for label in np.unique(labels)]

    def minus(self, other: Entries) -> Entries:
        own, theirs = (it.rows * np.int64(self.shape[1]) + it.columns for it in (self, other))
        keys, places = np.unique(np.append(own, theirs), return_inverse=True)
        values, changed = np.full(keys.size, ZERO), places[own.size :]
        values[places[: own.size]] = self.values
        np.subtract.at(values, changed, other.values)
        floats = np.bincount(places, np.append(self.floats, -other.floats), keys.size)
        kept = np.ones(keys.size, bool)
        kept[changed] = values[changed].astype(bool)
        return Entries(*np.divmod(keys, self.shape[1]), values, floats, self.shape)[kept]


@dataclass(frozen=True, eq=False)
class _Round:
    """Pivots that form a diagonal matrix, with the rest of their rows and of their columns."""

    pivots: Entries
    beside: Entries
    below: Entries

    def divided(self, rhs: Rationals) -> Rationals:
        """Each pivot's right-hand side over that pivot, in the place of its column."""
        x = np.full(self.pivots.shape[1], ZERO)
        x[self.pivots.columns] = rhs[self.pivots.rows] / self.pivots.values
        return x


@dataclass(frozen=True, eq=False)
class _Block:
    """A largest square part that is not singular, of a part that is held dense."""

    square: Rationals
    rows: Indices
    columns: Indices
    words: float  # Of its longest entry, as a whole number.

    @staticmethod
    def of(M: Entries, budget: Budget) -> _Block:
        m, n = (np.unique(it).size for it in (M.rows, M.columns))
        budget.spend(m * n * (3 + min(m, n) / _MODULAR_PRODUCTS))
        table, rows, columns = M.table()
        whole = over_one_denominator(table.ravel())[0].reshape(table.shape)
        j = independent_columns(whole)
        i = np.arange(m) if j.size == m else independent_columns(whole[:, j].T)
        bits = int(np.abs(whole[np.ix_(i, j)]).max(initial=0)).bit_length()
        return _Block(table[np.ix_(i, j)], rows[i], columns[j], bits / 64)

    def solve(self, rhs: Rationals, budget: Budget) -> Rationals:
        """Dixon's method finds the solution a word at a time, by one product with the matrix."""
        if not rhs.any():
            return rhs
        n, (numerators, unit) = rhs.size, over_one_denominator(rhs)
        words = n * self.words + max(it.bit_length() for it in numerators) / 64
        budget.spend(n * words * (n * (1 + self.words) + words) / _WORD_PRODUCTS)
        matrix = flint.fmpq_mat(n, n, self.square.ravel().tolist())
        solution = matrix.solve(flint.fmpq_mat(n, 1, list(numerators)), algorithm="dixon")
        return np.fromiter(solution.entries(), object) * unit


class Elimination:
    """M·z = rhs, reduced to a square part that is not singular.

    `solved_rows` and `solved_columns` mark that part. It has the rank of M, unless a prime of 62
    bits divides a minor.
    """

    def __init__(self, M: Entries, budget: Budget) -> None:
        self._budget, self._rounds = budget, []
        self.solved_rows, self.solved_columns = (np.zeros(size, bool) for size in M.shape)
        while (pivots := _pivots(M, budget)).rows.size:
            self.solved_rows[pivots.rows] = self.solved_columns[pivots.columns] = True
            in_row, in_column = self.solved_rows[M.rows], self.solved_columns[M.columns]
            step = _Round(pivots, M[in_row & ~in_column], M[in_column & ~in_row])
            M = M[~(in_row | in_column)]
            if (fill := _fill(step, budget)).rows.size:
                M = M.minus(fill)
            self._rounds.append(step)

        self._blocks = [_Block.of(part, budget) for part in M.independent_parts()]
        for block in self._blocks:
            self.solved_rows[block.rows] = self.solved_columns[block.columns] = True
        self._rest = M[~self.solved_columns[M.columns]]

    def solve(self, rhs: Rationals, held: Rationals) -> tuple[Rationals, Rational]:
        """D·z and D, for a z that meets the solved rows and is `held` in the other columns.

        D takes the long denominator out, which spares a greatest common divisor at each step.
        """
        z, budget = np.where(self.solved_columns, ZERO, held), self._budget
        for step in self._rounds:
            rhs = rhs - step.below.times(step.divided(rhs), budget)
        rest, dense_part = rhs - self._rest.times(z, budget), np.full(z.size, ZERO)
        for block in self._blocks:
            dense_part[block.columns] = block.solve(rest[block.rows], budget)
        numerators, unit = over_one_denominator(dense_part)
        z, rhs = z / unit + numerators, rhs / unit
        for step in reversed(self._rounds):
            columns = step.pivots.columns
            z[columns] = step.divided(rhs - step.beside.times(z, budget))[columns]
        return z, 1 / unit

    def reaches(self, columns: Indices) -> Mask:
        """The columns whose values enter the solution at these."""
        reached = np.isin(np.arange(self.solved_columns.size), columns)
        for step in self._rounds:
            rows = step.pivots.rows[reached[step.pivots.columns]]
            reached[step.beside.columns[np.isin(step.beside.rows, rows)]] = True
        reached[self._rest.columns] |= any(reached[it.columns].any() for it in self._blocks)
        return reached


def _pivots(M: Entries, budget: Budget) -> Entries:
    """A pivot is alone in its row or column, or a power of two: others would lengthen fractions."""
    budget.spend(M.rows.size / 4 + sum(M.shape))
    in_row, in_column = (np.bincount(it)[it] for it in (M.rows, M.columns))
    fill, power_of_two = (in_row - 1) * (in_column - 1), np.abs(np.frexp(M.floats)[0]) == 0.5
    short = np.minimum(in_row, in_column) <= _SHORT
    for allowed in (fill == 0, power_of_two & short, power_of_two):
        candidates = np.flatnonzero(allowed)
        candidates = candidates[np.argsort(fill[candidates], kind="stable")]
        chosen = _apart(M, candidates[np.sort(np.unique(M.rows[candidates], True)[1])])
        if chosen.size > _WORTH_A_ROUND * np.unique(M.rows).size:
            return M[chosen]
    return M[chosen[:0]]


def _apart(M: Entries, candidates: Indices) -> Indices:
    """Each in turn, unless it shares a row or a column with an entry of an earlier one's."""
    by_row = sp.csr_array((np.ones(M.rows.size, bool), (M.rows, M.columns)), M.shape)
    by_column, chosen = by_row.tocsc(), []
    rows_met, columns_met = (np.zeros(size, bool) for size in M.shape)
    for k, i, j in zip(candidates, M.rows[candidates], M.columns[candidates], strict=True):
        if not (rows_met[i] or columns_met[j]):
            columns_met[by_row.indices[by_row.indptr[i] : by_row.indptr[i + 1]]] = True
            rows_met[by_column.indices[by_column.indptr[j] : by_column.indptr[j + 1]]] = True
            chosen.append(k)
    return np.array(chosen, np.intp)


def _fill(step: _Round, budget: Budget) -> Entries:
    """What the round takes off the other rows: below · pivots⁻¹ · beside."""
    pivots, (m, n) = step.pivots, step.pivots.shape
    of_row, of_column = np.zeros(m, np.intp), np.zeros(n, np.intp)
    of_row[pivots.rows] = of_column[pivots.columns] = np.arange(pivots.rows.size)
    below = step.below[np.isin(of_column[step.below.columns], of_row[step.beside.rows])]
    beside = step.beside[np.isin(of_row[step.beside.rows], of_column[below.columns])]
    k, beside = of_column[below.columns], beside[np.argsort(of_row[beside.rows], kind="stable")]
    factors, counts = below.values / pivots.values[k], np.bincount(of_row[beside.rows], None, m)

    volume = np.prod([np.unique(it).size for it in (below.rows, k, beside.columns)], dtype=float)
    budget.spend(2 * min(float(counts[k].sum()), dense := 4 * volume / _WORD_PRODUCTS) + k.size)
    if _SHORT * (k.size + beside.rows.size) + dense < counts[k].sum():
        left, rows, _ = Entries(below.rows, k, factors, below.floats, (m, m)).table()
        right, _, columns = Entries(
            of_row[beside.rows], beside.columns, beside.values, beside.floats, (m, n)
        ).table()
        i, j = (it.ravel() for it in np.meshgrid(rows, columns, indexing="ij"))
        return Entries(i, j, matrix_times(left, right).ravel(), np.full(i.size, np.nan), (m, n))
    first = np.repeat(np.arange(k.size), counts[k])
    second = np.arange(first.size) + (np.cumsum(counts)[k] - np.cumsum(counts[k]))[first]
    floats = (below.floats / pivots.floats[k])[first] * beside.floats[second]
    values = factors[first] * beside.values[second]
    return Entries(below.rows[first], beside.columns[second], values, floats, (m, n))
