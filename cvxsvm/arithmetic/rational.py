"""NumPy arrays of exact numbers, and the linear algebra that FLINT does on them."""

import math
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any

import flint
import numpy as np
from numpy.typing import NDArray

from cvxsvm._util.arrays import Indices, Matrix, Vector

type Rational = Any  # A flint.fmpq, or a whole number.
type Rationals = NDArray[np.object_]

ZERO = flint.fmpq(0)
_PRIME = 2**62 - 57


def rational(value: float | Fraction) -> Rational:
    return flint.fmpq(*value.as_integer_ratio())


def rationals(values: Iterable[float | Fraction]) -> Rationals:
    if isinstance(values, np.ndarray):  # Many are often equal.
        distinct, places = np.unique(values, return_inverse=True)
        return rationals(distinct.tolist())[places]
    return np.fromiter(map(rational, values), object)


def fraction(value: Rational) -> Fraction:
    return Fraction(int(value.numerator), int(value.denominator))


def nearest_floats(values: Any) -> Vector:
    """Correctly rounded, or all NaN if one overflows. An infinite float passes through."""
    try:
        return np.array(values, object).astype(float)
    except OverflowError:
        return np.full(np.shape(values), np.nan)


def whole_numbers(values: Matrix) -> tuple[Rationals, Rational]:
    """Integers N and a power of two u, with values = N·u."""
    mantissas, exponents = np.frexp(values)
    digits = np.ldexp(mantissas, 53).astype(np.int64)
    trailing = np.maximum(np.frexp(digits & -digits)[1] - 1, 0)
    exponents = exponents + trailing - 53
    least = int(exponents[digits != 0].min(initial=0))
    shifts = np.where(digits != 0, exponents - least, 0)
    return (digits >> trailing).astype(object) << shifts.astype(object), flint.fmpq(2) ** least


def over_one_denominator(values: Rationals) -> tuple[Rationals, Rational]:
    """Integers N and a number u, with values = N·u. Sums of N need no greatest common divisors."""
    numerators, denominator = flint.fmpq_mat(1, len(values), list(values)).numer_denom()
    return np.fromiter(numerators.entries(), object), flint.fmpq(1, denominator)


def integer_matrix(A: Rationals) -> Any:
    return flint.fmpz_mat(*A.shape, A.ravel().tolist())


def solve_system(A: Rationals, rhs: Rationals) -> Rationals:
    return _array(_matrix(A).solve(_matrix(rhs[:, None])))[:, 0]


def echelon_form(A: Rationals) -> tuple[Rationals, Indices]:
    """The non-zero rows of the reduced row echelon form, and the column of each one's leading 1."""
    reduced, rank = _matrix(A).rref()
    rows = _array(reduced)[:rank]
    return rows, np.array([np.flatnonzero(row != 0)[0] for row in rows], dtype=np.intp)


def independent_columns(A: Rationals) -> Indices:
    """Each column of integers that the earlier ones do not span, modulo a large prime.

    The columns found are surely independent. One is missed only if the prime divides a minor.
    """
    reduced, rank = flint.nmod_mat(integer_matrix(A), _PRIME).rref()
    pivots, column = [], 0
    for row in range(rank):
        while reduced[row, column] == 0:
            column += 1
        pivots.append(column)
    return np.array(pivots, dtype=np.intp)


def _matrix(A: Rationals) -> Any:
    return flint.fmpq_mat(*A.shape, A.ravel().tolist())


def _array(A: Any) -> Rationals:
    return np.fromiter(A.entries(), dtype=object).reshape(A.nrows(), A.ncols())


class OverBudget(Exception):
    """Exact arithmetic would take longer than its caller allows. It never reaches a user."""


class Budget:
    """Work left, in operations on rationals, so that no result depends on a clock unasked."""

    def __init__(self, operations: float = math.inf, expired: Callable[[], bool] = bool) -> None:
        self._left, self._expired = operations, expired

    def spend(self, operations: float) -> None:
        self._left -= operations
        if self._left < 0 or self._expired():
            raise OverBudget
