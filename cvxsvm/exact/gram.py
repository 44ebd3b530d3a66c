"""Kernel values as exact rationals."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from cvxsvm._util.arrays import Indices, Matrix, Points, dense
from cvxsvm.arithmetic.rational import (
    ZERO,
    Rational,
    Rationals,
    integer_matrix,
    integer_product,
    over_one_denominator,
    rational,
    whole_numbers,
)
from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels import Linear, Polynomial
from cvxsvm.problems.gram import Gram


def is_rational(gram: Gram) -> bool:
    """Whether the kernel's values at floats are rational. A stored matrix is taken as it is."""
    return gram.given is not None or isinstance(gram.kernel, Linear | Polynomial)


def used_columns(X: Points) -> Indices:
    return np.unique(X.indices) if sp.issparse(X) else np.flatnonzero(X.any(axis=0))


class ExactGram:
    """K on some rows of a rational `Gram`. Indices here count within those rows."""

    def __init__(self, gram: Gram, rows: Indices) -> None:
        self._gram, self._rows = gram, rows
        self._stored = gram.given is not None
        self.linear = isinstance(gram.kernel, Linear)
        if self._stored:
            K = gram.cross(gram.X, np.arange(gram.size))[np.ix_(rows, rows)]  # Without any lift.
            self._table, self._unit = whole_numbers((K + K.T) / 2)
        else:
            self.columns = used_columns(gram.X[rows])
            self._table, self._unit = self._whole_points(gram.X[rows])

    def _whole_points(self, Z: Points) -> tuple[Rationals, Rational]:
        points: Matrix = dense(Z[:, self.columns])
        return whole_numbers(points)

    @cached_property
    def words(self) -> float:
        """About how many machine words one kernel value fills."""
        bits = int(np.abs(self._table).max(initial=0)).bit_length()
        degree = 1 if self._stored else 2 * getattr(self._gram.kernel, "degree", 1)
        return max(1.0, degree * bits / 64)

    def block(self, rows: Indices, columns: Indices) -> Rationals:
        values, unit = self._whole_block(rows, columns)
        return values * unit

    def spanning(self, rows: Indices) -> Rationals:
        """Rows of integers that have exactly the linear dependences of the φ(xᵢ)."""
        return self._table[rows] if self.linear else self._whole_block(rows, rows)[0]

    def weights(self, rows: Indices, coef: Rationals) -> Rationals:
        """w = Σ coefᵢxᵢ on `columns`, for the linear kernel."""
        numerators, unit = over_one_denominator(coef)
        return integer_product(numerators[None, :], self._table[rows])[0] * (unit * self._unit)

    def apply(self, columns: Indices, coef: Rationals, Z: Points | None = None) -> Rationals:
        """Σ coefᵢ k(xᵢ, ·) at the points Z, or else at all the rows."""
        if Z is None:
            left, unit = self._table, self._unit
        else:
            left, unit = (
                whole_numbers(self._gram.cross(Z, self._rows))
                if self._stored
                else self._whole_points(Z)
            )
        if self.linear:
            coef = self.weights(columns, coef)
        else:
            left, unit = self._against(left, unit, columns)
        numerators, coef_unit = over_one_denominator(coef)
        return integer_product(left, numerators[:, None])[:, 0] * (unit * coef_unit) + ZERO

    def _whole_block(self, rows: Indices, columns: Indices) -> tuple[Rationals, Rational]:
        return self._against(self._table[rows], self._unit, columns)

    def _against(
        self, left: Rationals, unit: Rational, columns: Indices
    ) -> tuple[Rationals, Rational]:
        """k(z, xⱼ) for the points z = left·unit, as integers and their unit."""
        if self._stored:
            return left[:, columns], unit
        products, unit = integer_product(left, self._table[columns].T), unit * self._unit
        kernel = self._gram.kernel
        if not isinstance(kernel, Polynomial):
            return products, unit
        terms = np.array([rational(kernel.gamma) * unit, rational(kernel.coef0)])
        (slope, constant), unit = over_one_denominator(terms)
        return (products * slope + constant) ** kernel.degree, unit**kernel.degree

    def require_semidefinite(self) -> None:
        """K has no negative eigenvalue iff det(tI + K) has no negative coefficient."""
        if not self._stored or self._gram.shift == 0:  # A theorem, or Cholesky, has proved it.
            return
        size = 4
        while size < 2 * self._rows.size:  # Rounding usually shows in a small corner already.
            corner = integer_matrix(-self._table[:size, :size])
            if min(corner.charpoly().coeffs()) < 0:
                raise InvalidProblemError(
                    "The Gram matrix is not exactly positive semidefinite: taken as fractions, its "
                    f"first {corner.nrows()} rows have a negative eigenvalue, as rounding gives "
                    "most singular matrices. Pass the points with a linear or polynomial kernel, "
                    "add a small multiple of the identity, or use solve()."
                )
            size *= 2
