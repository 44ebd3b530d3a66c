"""A kernel bound to the training rows. Its values are made in tiles, never all at once."""

from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from cvxsvm._util.arrays import Indices, Matrix, Points, Vector, first_equal_row
from cvxsvm._util.validation import as_points, column_names
from cvxsvm.arithmetic.ball import Ball, gamma_n, round_up
from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels import Kernel, Linear

# A tile fits the processor's cache, and its short sums keep the error bound small.
_TILE_ROWS, _TILE_COLUMNS = 256, 256


class Gram:
    """The matrix Kᵢⱼ = k(xᵢ, xⱼ), by the kernel's own formula."""

    shift = 0.0  # K + shift·I is known to be positive semidefinite.
    names: list[str] | None = None  # Of the columns, if X was a DataFrame that had them.
    _kept: Matrix | None = None

    def __init__(self, kernel: Kernel, X: Points) -> None:
        self.kernel = kernel
        self.X = X
        self.size: int = X.shape[0]
        self.feature_count = kernel.feature_count(X.shape[1])
        self._left = self._right = X  # The rows, prepared as the two operands of `_tile`.

    @property
    def explicit(self) -> bool:
        """Whether it is better to work with the features φ(x) than with kernel values."""
        count = self.feature_count
        if isinstance(self.kernel, Linear) or count is None:
            return count is not None
        return count <= max(300, min(self.size, 1000)) and count * self.size <= 30_000_000

    @cached_property
    def features(self) -> Points:
        return self.X if isinstance(self.kernel, Linear) else self.kernel.features(self.X)

    @cached_property
    def used_features(self) -> tuple[Indices | slice, Points]:
        """The columns of `features` that are worth holding, and the features on those alone."""
        F = self.features
        if not sp.issparse(F) or F.shape[1] < 1000 or F.nnz == 0:
            return slice(None), F
        columns, indices = np.unique(F.indices, return_inverse=True)
        return columns, sp.csr_array((F.data, indices, F.indptr), (F.shape[0], columns.size))

    @cached_property
    def diagonal(self) -> Vector:
        """An upper bound on each Kᵢᵢ, tight to rounding."""
        return self.kernel.diagonal(self.X)

    @cached_property
    def originals(self) -> Indices:
        """For each row, the first row at exactly the same point."""
        return first_equal_row(self.X)

    def in_float32(self) -> "Gram | None":
        """A faster stand-in, whose `block` and `apply` are good to about six digits."""
        return None

    def kept(self) -> AbstractContextManager[None]:
        """Within this, values may be kept for a run of problems on the same rows."""
        return nullcontext()

    def new_points(self, values: Any) -> Points:
        """Check points at which a model is to be evaluated."""
        Z = as_points(values)
        if Z.shape[1] != self.X.shape[1]:
            raise InvalidProblemError(
                f"The model was fitted on {self.X.shape[1]} columns, but X has {Z.shape[1]}."
            )
        if self.names and (names := column_names(values)) and names != self.names:
            found, expected = next(
                pair for pair in zip(names, self.names, strict=True) if pair[0] != pair[1]
            )
            raise InvalidProblemError(
                f"X has the column {found!r} where the training data had {expected!r}. Give the "
                "same columns in the same order."
            )
        self.kernel.check_domain(Z)
        return Z

    def diagonal_at(self, Z: Points) -> Vector:
        """An upper bound on each k(z, z)."""
        return self.kernel.diagonal(Z)

    def cross(self, Z: Points, columns: Indices) -> Matrix:
        """k(z, xⱼ) for new points."""
        return self.kernel.evaluate(Z, self.X[columns])

    def block(self, rows: Indices, columns: Indices) -> Matrix:
        return self._tile(self._left[rows], self._right[columns])

    def enclose(self, rows: Indices, columns: Indices) -> Ball:
        """A block of K with a bound on the error of each entry."""
        return self.kernel.enclose(self.X[rows], self.X[columns])

    def apply(self, columns: Indices, coef: Vector, rows: Indices | None = None) -> Vector:
        """K[rows, columns] @ coef, with no error bound. By default, all rows."""
        left = self._left if rows is None else self._left[rows]
        values, coef = np.zeros(left.shape[0]), coef.astype(left.dtype, copy=False)
        for start in range(0, columns.size, _TILE_COLUMNS):
            part = slice(start, start + _TILE_COLUMNS)
            right = self._right[columns[part]]
            step = _TILE_ROWS * _TILE_COLUMNS // right.shape[0]
            for top in range(0, values.size, step):
                values[top : top + step] += self._tile(left[top : top + step], right) @ coef[part]
        return values

    def expand(self, coef: Vector, Z: Points | None = None) -> Ball:
        """g = Σ coefⱼ k(xⱼ, ·) at the points Z, or else at the training rows."""
        return self._expand(coef, self._left if Z is None else Z)

    def _expand(self, coef: Vector, left: Points) -> Ball:
        support = np.flatnonzero(coef)
        starts = range(0, support.size, _TILE_COLUMNS)
        summation = gamma_n(min(support.size, _TILE_COLUMNS) + len(starts))
        values, errors = np.zeros((2, left.shape[0]))
        for start in starts:
            columns = support[start : start + _TILE_COLUMNS]
            right, weights = self._right[columns], coef[columns]
            kept = self._kept if left is self._left else None
            for top in range(0, values.size, _TILE_ROWS):
                rows = slice(top, top + _TILE_ROWS)
                K = None if kept is None else kept[columns, rows].T
                value, error = self._product(left[rows], right, weights, summation, K)
                values[rows] += value
                errors[rows] += error
        return Ball(values, round_up(errors))

    def _tile(self, left: Any, right: Any) -> Matrix:
        return self.kernel.evaluate(left, right)

    def _product(
        self, left: Any, right: Any, coef: Vector, summation: float, K: Matrix | None
    ) -> tuple[Any, Any]:
        """One tile times `coef`, and a bound on its error. K is that tile, if it was kept."""
        ball = self.kernel.enclose(left, right)
        return ball.mid @ coef, (summation * np.abs(ball.mid) + ball.radius) @ np.abs(coef)
