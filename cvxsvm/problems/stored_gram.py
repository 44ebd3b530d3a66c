"""A Gram matrix that no theorem vouches for: held whole, and tested before it is used."""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.linalg

from cvxsvm._util.arrays import (
    Indices,
    Matrix,
    Points,
    Vector,
    combine_rows,
    dense,
    first_equal_row,
    read_only,
    submatrix,
)
from cvxsvm._util.limits import require_memory
from cvxsvm.arithmetic.ball import TINY, UNIT_ROUNDOFF, Ball, gamma_n, matrix_product, round_up
from cvxsvm.arithmetic.eigenvalues import eigenvalue_floor
from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels import Kernel, Precomputed
from cvxsvm.problems.gram import Gram

_FLOAT32_UNIT = 2.0**-24


class StoredGram(Gram):
    """A precomputed matrix, or the matrix that a callable or an indefinite formula returns.

    `matrix` is the symmetrised matrix plus `lift`·I. The lift is zero unless the matrix is
    indefinite by more than float64 rounding, as float32 matrices are. Error bounds allow for any
    further multiple of I up to `shift` − `lift`, so they hold for the unshifted matrix too whenever
    that is positive semidefinite and the lift is zero.
    """

    def __init__(self, kernel: Kernel, X: Points) -> None:
        super().__init__(kernel, X)
        n = self.size
        require_memory(
            32 * n * n,
            f"Testing a {n:,} × {n:,} Gram matrix",
            "Use a kernel from cvxsvm.kernels, whose values are made a block at a time.",
        )
        if isinstance(kernel, Precomputed) and X.shape != (n, n):
            raise InvalidProblemError(
                f'With kernel="precomputed", X must be the square Gram matrix, not {X.shape}.'
            )
        K = self.cross(X, np.arange(n))
        with np.errstate(over="ignore"):
            unit = _FLOAT32_UNIT if np.array_equal(K, K.astype(np.float32)) else 16 * UNIT_ROUNDOFF
        K = _symmetrised(K, unit)
        self.lift, self.shift = _shifts(K, unit)
        K[np.diag_indices(n)] += self.lift
        self.matrix = read_only(K)
        self._doubt = self.shift - self.lift

    @property
    def explicit(self) -> bool:
        return False

    @cached_property
    def diagonal(self) -> Vector:
        return round_up(np.abs(self.matrix.diagonal()) + self._doubt)

    @cached_property
    def originals(self) -> Indices:
        return first_equal_row(self.matrix)

    def diagonal_at(self, Z: Points) -> Vector:
        # The given matrix says nothing about k(z, z) away from its own rows.
        at_training_rows = Z.shape == self.X.shape and np.array_equal(dense(Z), dense(self.X))
        return self.diagonal if at_training_rows else np.full(Z.shape[0], np.inf)

    def cross(self, Z: Points, columns: Indices) -> Matrix:
        if isinstance(self.kernel, Precomputed):
            return dense(Z[:, columns])
        return super().cross(Z, columns)

    def block(self, rows: Indices, columns: Indices) -> Matrix:
        return submatrix(self.matrix, rows, columns)

    def enclose(self, rows: Indices, columns: Indices) -> Ball:
        return Ball(self.block(rows, columns), self._doubt * (rows[:, None] == columns))

    def apply(self, columns: Indices, coef: Vector, rows: Indices | None = None) -> Vector:
        values = combine_rows(self.matrix, columns, coef)
        return values if rows is None else values[rows]

    def expand(self, coef: Vector, Z: Points | None = None) -> Ball:
        support = np.flatnonzero(coef)
        if support.size == 0:
            return Ball(*np.zeros((2, self.size if Z is None else Z.shape[0])))
        K: Any = self.matrix[support].T if Z is None else self.cross(Z, support)
        values = matrix_product(K, Ball(coef[support]), support.size)
        return values.widened(self._doubt * np.abs(coef)) if Z is None else values


def _symmetrised(K: Matrix, unit: float) -> Matrix:
    asymmetry = np.abs(K - K.T)
    i, j = np.unravel_index(asymmetry.argmax(), K.shape)
    if asymmetry[i, j] > 64 * unit * np.abs(K).max():
        raise InvalidProblemError(
            f"The Gram matrix is not symmetric: K[{i}, {j}] = {K[i, j]:.17g} but K[{j}, {i}] = "
            f"{K[j, i]:.17g}. Pass k(X, X) with the rows in the same order on both sides, or "
            "(K + K.T) / 2 if the difference is only noise."
        )
    return (K + K.T) / 2


def _shifts(K: Matrix, unit: float) -> tuple[float, float]:
    """The multiple of I to add to K, and one that provably makes K positive semidefinite."""
    n = len(K)
    trace = float(np.abs(K.diagonal()).sum())

    def proved_by(lift: float) -> float | None:
        floor = eigenvalue_floor(K, -lift)
        return None if floor is None else -floor

    if (shift := proved_by(-2 * gamma_n(n + 4) * trace)) is not None and shift <= 0:
        return 0.0, 0.0
    if (shift := proved_by(gamma_n(16) * trace + TINY)) is not None:
        return 0.0, shift
    eigenvalues = scipy.linalg.eigvalsh(K)
    lowest, highest = float(eigenvalues[0]), float(eigenvalues[-1])
    lift = 1.01 * abs(lowest) + gamma_n(n + 4) * trace
    if -lowest > (4 * unit + gamma_n(n)) * trace or (shift := proved_by(lift)) is None:
        raise InvalidProblemError(
            f"The Gram matrix is not positive semidefinite: its eigenvalues run from {lowest:.4g} "
            f"to {highest:.4g}, so the problem is not convex and no optimum can be certified. "
            "If it was computed in low precision, recompute it in float64. If it comes from a "
            "sigmoid kernel, use rbf or poly instead."
        )
    return lift, shift
