"""A kernel bound to the training rows. It keeps nothing that it computes."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxsvm._util import sparse as sp
from cvxsvm._util.arrays import (
    Frozen,
    Indices,
    Matrix,
    Points,
    Vector,
    dense,
    first_equal_row,
    submatrix,
)
from cvxsvm._util.display import Rows
from cvxsvm._util.validation import as_points, column_names
from cvxsvm.arithmetic.ball import Ball
from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels import Kernel, Linear, Precomputed
from cvxsvm.kernels.tiles import TILE, GaussianTiles, tiles_of
from cvxsvm.problems.given_matrix import GivenMatrix, centred, tested_matrix


@dataclass(frozen=True, eq=False)
class Gram(Frozen):
    """The matrix Kᵢⱼ = k(xᵢ, xⱼ)."""

    kernel: Kernel
    _X: Points
    names: tuple[str, ...] | None  # Of the columns, if X was a DataFrame that had them.
    given: GivenMatrix | None  # The values, for a kernel that no theorem vouches for.
    diagonal: Vector  # An upper bound on each Kᵢᵢ, tight to rounding.

    @staticmethod
    def of(kernel: Kernel, X: Points, names: tuple[str, ...] | None = None) -> Gram:
        if kernel.positive_semidefinite:
            kernel.check_domain(X)
            return Gram(kernel, X, names, None, kernel.diagonal(X))
        given = tested_matrix(kernel, X)
        return Gram(kernel, X, names, given, Ball(given.K.diagonal(), given.error).upper)

    @property
    def X(self) -> Points:
        # Read-only arrays do not stop a sparse matrix from taking new ones, so hand out a copy of
        # the object that holds them.
        return copy.copy(self._X) if sp.issparse(self._X) else self._X

    @property
    def size(self) -> int:
        return self._X.shape[0]

    @property
    def shift(self) -> float:
        """K + shift·I is known to be positive semidefinite."""
        return 0.0 if self.given is None else self.given.shift

    @property
    def extra_length(self) -> float:
        return 0.0 if self.given is None else self.given.extra_length

    @property
    def mismatch(self) -> float:
        return 0.0 if self.given is None else self.given.mismatch

    @property
    def centre(self) -> Vector | None:
        return None if self.given is None else self.given.centre

    @property
    def refusal(self) -> str:
        """Why no problem with this matrix is convex, or else empty."""
        return self.given.refusal if self.given and self.centre is None else ""

    @property
    def rational(self) -> bool:
        return self.given is not None or self.kernel.rational

    @property
    def feature_count(self) -> int | None:
        return self.kernel.feature_count(self._X.shape[1])

    def features(self) -> Points:
        return self.X if isinstance(self.kernel, Linear) else self.kernel.features(self.X)

    def originals(self) -> Indices:
        """For each row, the first row at exactly the same point."""
        if self.mismatch:  # Then the matrix is definite.
            return np.arange(self.size)
        return first_equal_row(self.X if self.given is None else self.given.G)

    def block(self, rows: Indices, columns: Indices) -> Matrix:
        if self.given is not None:
            return submatrix(self.given.K, rows, columns)
        return self.cross(self.X[rows], columns)

    def cross(self, Z: Points, columns: Indices) -> Matrix:
        """k(z, xⱼ) for new points, centred as K is."""
        return self.cross_with_error(Z, columns)[0]

    def cross_with_error(self, Z: Points, columns: Indices) -> tuple[Matrix, float]:
        """The same, and what the centring may have added to the error of an entry."""
        values = self.as_given(Z, columns)
        if self.centre is None:
            return values, 0.0
        return centred(values, self.centre_at(Z), self.centre[columns])

    def centre_at(self, Z: Points) -> Vector:
        assert self.given is not None
        return self.as_given(Z, np.zeros(1, np.intp))[:, 0] - self.given.level

    def as_given(self, Z: Points, columns: Indices) -> Matrix:
        if isinstance(self.kernel, Precomputed):
            return dense(Z[:, columns])
        tiles = tiles_of(self.kernel, self.X[columns])
        step = TILE if isinstance(tiles, GaussianTiles) else max(Z.shape[0], 1)
        strips = (tiles.left(Z[top : top + step]) for top in range(0, max(Z.shape[0], 1), step))
        return np.vstack([tiles.values(strip, tiles.right) for strip in strips])

    def report_rows(self) -> Rows:
        rows = [("shift", f"the bounds concern K + {self.shift:.1e}·I")] * bool(self.shift)
        centred = "K is conditionally positive definite, and was centred at its first row"
        return rows + [("centred", centred)] * (self.centre is not None)

    def diagonal_at(self, Z: Points) -> Vector:
        """An upper bound on each k(z, z). A given matrix tells it only at its own rows."""
        if self.given is None:
            return self.kernel.diagonal(Z)
        at_training_rows = Z.shape == self.X.shape and np.array_equal(dense(Z), dense(self.X))
        return self.diagonal if at_training_rows else np.full(Z.shape[0], np.inf)

    def new_points(self, values: Any) -> Points:
        """Check points at which a model is to be evaluated."""
        Z = as_points(values)
        if Z.shape[1] != self.X.shape[1]:
            raise InvalidProblemError(
                f"The model was fitted on {self.X.shape[1]} columns, but X has {Z.shape[1]}."
            )
        for found, expected in zip(column_names(values) or (), self.names or (), strict=False):
            if found != expected:
                raise InvalidProblemError(
                    f"X has the column {found!r} where the training data had {expected!r}. Give "
                    "the same columns in the same order."
                )
        self.kernel.check_domain(Z)
        return Z
