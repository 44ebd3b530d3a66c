"""The Gaussian's Gram matrix, which is most of the time of most solves, made fast."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import scipy.sparse as sp

from cvxsvm._util.arrays import (
    Indices,
    Matrix,
    Points,
    Vector,
    combine_rows,
    dense,
    squared_norms,
    submatrix,
)
from cvxsvm.arithmetic.ball import LIBM, Ball, gamma_n, round_up
from cvxsvm.kernels import RBF, Kernel
from cvxsvm.problems.gram import Gram

_MOST_KEPT = 6000  # Rows.


class GaussianGram(Gram):
    """The Gaussian as exp(2γx·z − γ‖x‖² − γ‖z‖²): one matrix product a tile.

    The exponent errs by at most γ₃d₊₁₂(γ‖x‖² + γ‖z‖²), so the rows are centred first, and rows
    that still lie far out are left to the kernel's own formula.
    """

    def __init__(self, kernel: RBF, X: Points) -> None:
        super().__init__(kernel, X)
        self._gamma = kernel.gamma
        self._wide = sp.issparse(X) and X.shape[0] * X.shape[1] > max(2**23, 10 * X.nnz)
        self._centre = 0.0 if self._wide else np.asarray(X.mean(axis=0))
        self._left, self._right = self._operands(X)
        self.accurate = self._is_near(self._left)

    def _operands(self, Z: Points) -> tuple[Points, Points]:
        Z = sp.csr_array(Z) if self._wide else dense(Z) - self._centre
        height = -self._gamma * squared_norms(Z)[:, None]
        ones = np.ones_like(height)
        left, right = [2 * self._gamma * Z, height, ones], [Z, ones, height]
        if self._wide:
            return sp.hstack(left, format="csr"), sp.hstack(right, format="csr")
        return np.hstack(left), np.hstack(right)

    @contextmanager
    def kept(self) -> Iterator[None]:
        self._kept = self._tile(self._left, self._right) if self.size <= _MOST_KEPT else None
        try:
            yield
        finally:
            self._kept = None

    def block(self, rows: Indices, columns: Indices) -> Matrix:
        if (kept := self._kept) is None:
            return super().block(rows, columns)
        return submatrix(kept, rows, columns)

    def apply(self, columns: Indices, coef: Vector, rows: Indices | None = None) -> Vector:
        if (kept := self._kept) is None:
            return super().apply(columns, coef, rows)
        return combine_rows(kept, columns, coef)[slice(None) if rows is None else rows]

    def in_float32(self) -> Gram | None:
        return None if self._wide else _Float32Gaussian(self)

    def _is_near(self, left: Points) -> bool:
        heights = -dense(left[:, [-2]])
        return bool(heights.mean() <= 30 and heights.max() <= 3000)

    def expand(self, coef: Vector, Z: Points | None = None) -> Ball:
        left = self._left if Z is None else self._operands(Z)[0]
        if Z is not None and not self._is_near(left):
            return Gram(self.kernel, self.X).expand(coef, Z)
        return self._expand(coef, left)

    def _tile(self, left: Any, right: Any) -> Matrix:
        exponent = dense(left @ right.T)
        return np.exp(exponent, out=exponent)

    def _heights(self, left: Any, right: Any) -> tuple[Vector, Vector, float]:
        """γ‖x‖² on each side, and the relative error of K for each unit of their sum."""
        if self._wide:
            terms = max(np.diff(left.indptr).max(), np.diff(right.indptr).max())
            left_height, right_height = -dense(left[:, [-2]])[:, 0], -dense(right[:, [-1]])[:, 0]
        else:
            terms, left_height, right_height = left.shape[1], -left[:, -2], -right[:, -1]
        return left_height, right_height, 1.01 * gamma_n(3 * int(terms) + 12)

    def enclose(self, rows: Indices, columns: Indices) -> Ball:
        left, right = self._left[rows], self._right[columns]
        left_height, right_height, per_height = self._heights(left, right)
        K = self._tile(left, right)
        error = np.add.outer(round_up(per_height * left_height + LIBM), per_height * right_height)
        error *= K
        error += round_up(0.0)
        return Ball(K, error)

    def _product(
        self, left: Any, right: Any, coef: Vector, summation: float, K: Matrix | None
    ) -> tuple[Any, Any]:
        left_height, right_height, per_height = self._heights(left, right)
        size = np.abs(coef)
        K = self._tile(left, right) if K is None else K
        value, mass, tall_mass = np.array([coef, size, size * right_height]) @ K.T
        error = (summation + LIBM) * mass + per_height * (left_height * mass + tall_mass)
        return value, error + round_up(0.0) * size.sum()  # The last term is exp's underflow.


class _Float32Gaussian(Gram):
    def __init__(self, gram: GaussianGram) -> None:
        super().__init__(gram.kernel, gram.X)
        self._left, self._right = gram._left.astype(np.float32), gram._right.astype(np.float32)

    def _tile(self, left: Any, right: Any) -> Matrix:
        exponent = left @ right.T
        np.maximum(exponent, -40, out=exponent)  # Subnormal numbers are slow.
        return np.exp(exponent, out=exponent)


def gram_of(kernel: Kernel, X: Points) -> Gram:
    kernel.check_domain(X)
    if isinstance(kernel, RBF) and (fast := GaussianGram(kernel, X)).accurate:
        return fast
    return Gram(kernel, X)
