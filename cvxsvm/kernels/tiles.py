"""Kernel values between two tables of points, made a tile at a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxsvm._util import sparse as sp
from cvxsvm._util.arrays import Matrix, Points, Vector, dense, squared_norms, terms_per_row
from cvxsvm.arithmetic.ball import LIBM, TINY, Ball, gamma_n, round_up
from cvxsvm.kernels.base import Kernel
from cvxsvm.kernels.radial import RBF

TILE = 256  # Such a square fits the processor's cache, and its short sums round little.

# The Gaussian's fast formula errs in proportion to γ‖z‖². Past these it would lose two more digits.
_MEAN_HEIGHT, _GREATEST_HEIGHT = 30, 3000
# Sparse rows are made dense for it, unless that takes over 64 MiB and ten times their own space.
_MOST_DENSE, _MOST_FILL = 2**23, 10


@dataclass(frozen=True, eq=False)
class Tiles:
    """k(x, z) for the rows z of one table, by the kernel's own formula.

    The methods take points x that `left` has prepared, and some rows of `right`.
    """

    kernel: Kernel
    right: Points

    def left(self, X: Points) -> Points:
        return X

    def values(self, left: Points, right: Points) -> Matrix:
        return self.kernel.evaluate(left, right)

    def enclose(self, left: Points, right: Points) -> Ball:
        return self.kernel.enclose(left, right)

    def product(self, left: Points, right: Points, coef: Vector, error: float) -> tuple[Any, Any]:
        """A tile times `coef`, and a bound on its error if each term errs by `error` of itself."""
        K = self.enclose(left, right)
        return K.mid @ coef, (error * np.abs(K.mid) + K.radius) @ np.abs(coef)


@dataclass(frozen=True, eq=False)
class GaussianTiles(Tiles):
    """exp(2γx·z − γ‖x‖² − γ‖z‖²) as the exponential of one matrix product.

    A row on the left is (2γx, −γ‖x‖², 1) and one on the right (z, 1, −γ‖z‖²), with x and z centred.
    With m terms a row the exponent errs by at most γ₃ₘ₊₁₂ times the "heights" γ‖x‖² + γ‖z‖². For an
    x so high that this is not small, both the true value and the computed one underflow.
    """

    kernel: RBF
    centre: Vector | None  # None keeps the rows sparse.

    def left(self, X: Points) -> Points:
        return _operand(self.kernel, X, self.centre, 0)

    def values(self, left: Points, right: Points) -> Matrix:
        exponent = dense(left @ right.T)
        return np.exp(exponent, out=exponent)

    def enclose(self, left: Points, right: Points) -> Ball:
        K, (of_left, of_right) = self.values(left, right), self._errors(left, right)
        error = np.add.outer(round_up(of_left + LIBM), round_up(of_right))
        return Ball(K, np.add(np.multiply(error, K, out=error), TINY, out=error))

    def product(self, left: Points, right: Points, coef: Vector, error: float) -> tuple[Any, Any]:
        of_left, of_right = self._errors(left, right)
        size = np.abs(coef)
        value, mass, by_right = np.array([coef, size, size * of_right]) @ self.values(left, right).T
        return value, (error + LIBM + of_left) * mass + by_right + TINY * size.sum()

    def _errors(self, left: Points, right: Points) -> tuple[Vector, Vector]:
        """Each side's share of the relative error of K."""
        per_height = 1.01 * gamma_n(3 * max(terms_per_row(left), terms_per_row(right)) + 12)
        return -per_height * dense(left[:, -2:-1])[:, 0], -per_height * dense(right[:, -1:])[:, 0]


def tiles_of(kernel: Kernel, Z: Points) -> Tiles:
    if not isinstance(kernel, RBF) or Z.shape[0] == 0:
        return Tiles(kernel, Z)
    wide = sp.issparse(Z) and max(Z.shape[0], TILE) * Z.shape[1] > max(
        _MOST_DENSE, _MOST_FILL * Z.nnz
    )
    centre = None if wide else np.asarray(Z.mean(axis=0))
    heights = -dense((right := _operand(kernel, Z, centre, 1))[:, -1:])
    if heights.mean() > _MEAN_HEIGHT or heights.max() > _GREATEST_HEIGHT:
        return Tiles(kernel, Z)
    return GaussianTiles(kernel, right, centre)


def _operand(kernel: RBF, P: Points, centre: Vector | None, side: int) -> Points:
    """The rows for the left (side 0) or for the right."""
    rows, factor = np.empty((P.shape[0], 2 if centre is None else P.shape[1] + 2)), 2 * kernel.gamma
    x = sp.csr_array(P) if centre is None else np.subtract(dense(P), centre, out=rows[:, :-2])
    rows[:, side - 2], rows[:, -1 - side] = -kernel.gamma * squared_norms(x), 1.0
    if centre is None:
        return sp.hstack([x if side else factor * x, rows], format="csr")
    if side == 0:
        x *= factor
    return rows
