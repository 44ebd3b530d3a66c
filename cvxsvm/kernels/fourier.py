"""The two regularised Fourier kernels on [0, 2π)ᵈ.

Each is a product over the coordinates of ½ + Σ aₘ cos(m(x − z)). Every aₘ is positive, so the
features span the trigonometric polynomials, and the kernel is universal.
"""

import math
from abc import abstractmethod
from dataclasses import dataclass

import flint
import numpy as np

from cvxsvm._util.arrays import Matrix, Points, Vector, dense
from cvxsvm._util.validation import as_number, as_proper_fraction
from cvxsvm.arithmetic.ball import LIBM, TINY, gamma_n, round_up
from cvxsvm.arithmetic.precise import Numbers, Precise, each, exact
from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels.base import LARGEST_KERNEL_VALUE, UniversalKernel
from cvxsvm.kernels.pairs import (
    on_dense_tiles,
    precise_by_column,
)

_TAU_REST = 2.4492935982947064e-16  # 2π − math.tau.
_ROUNDINGS = 40  # For each coordinate. The two classes count theirs below.


class _Fourier(UniversalKernel):
    """k(x, z) = peakᵈ·Π ratioₗ. No ratio exceeds 1, so the product cannot overflow on the way."""

    _overflow_cure = "Use fewer columns, or a q at which kernel.peak is nearer 1."

    @property
    @abstractmethod
    def peak(self) -> float:
        """k(x, x) in one dimension."""

    @abstractmethod
    def _ratio(self, direct: Matrix, around: Matrix) -> Matrix:
        """One coordinate's factor over `peak`, from |x − z| and 2π − |x − z|."""

    @abstractmethod
    def _precise_factor(self, t: Precise) -> Precise:
        """One coordinate's factor, at t = |x − z|."""

    def precise(self, A: Points, B: Points, numbers: Numbers = exact) -> Precise:
        return math.prod(map(self._precise_factor, precise_by_column(dense(A), dense(B))))  # type: ignore[return-value]

    def evaluate(self, A: Points, B: Points) -> Matrix:
        return self.peak ** A.shape[1] * on_dense_tiles(self._product_of_ratios, A, B)

    def _product_of_ratios(self, A: Matrix, B: Matrix) -> Matrix:
        product = np.ones((len(A), len(B)))
        for x, z in zip(A.T, B.T, strict=True):
            low, high = np.minimum.outer(x, z), np.maximum.outer(x, z)
            # The direct way rounds once, the way around four times. Nothing cancels in this order.
            product *= self._ratio(high - low, (math.tau - high) + low + _TAU_REST)
        return product

    def error(self, A: Points, B: Points, values: Matrix) -> Matrix:
        top = self.peak ** A.shape[1]  # It magnifies what the product loses to underflow.
        relative = gamma_n(_ROUNDINGS * A.shape[1]) + LIBM + self._error_of_decay(values, top)
        return round_up(1.01 * relative * values + TINY * top)

    def _error_of_decay(self, values: Matrix, top: float) -> Matrix | float:
        return 0.0

    def diagonal(self, X: Points) -> Vector:
        return np.full(X.shape[0], super().diagonal(X[:1])[0])

    def log_size(self, X: Points) -> Vector:
        low, high = dense(X.min(axis=1)).ravel(), dense(X.max(axis=1)).ravel()
        if (outside := np.flatnonzero((low < 0) | (high >= math.tau))).size:
            row = outside[0]
            raise InvalidProblemError(
                f"{self!r} needs every coordinate in [0, 2π), but row {row} has "
                f"{low[row] if low[row] < 0 else high[row]:.6g}. Rescale each column to [0, π], "
                "or take angles modulo 2π."
            )
        log_top = X.shape[1] * math.log(self.peak)
        if log_top < -math.log(LARGEST_KERNEL_VALUE):
            raise InvalidProblemError(
                f"{self!r} underflows from row 0 on: in {X.shape[1]:,} dimensions k(x, x) is "
                f"10^{log_top / math.log(10):.4g}. {self._overflow_cure}"
            )
        return np.full(X.shape[0], max(log_top, 0.0))


@dataclass(frozen=True)
class StrongFourier(_Fourier):
    """k(x, z) = Π (1 − q²)/(2(1 − 2q·cos(xₗ − zₗ) + q²)), for 0 < q < 1. Here aₘ = qᵐ.

    Args:
        q: between 0 and 1. The nearer it is to 1, the narrower the kernel.
    """

    q: float = 0.5

    def __post_init__(self) -> None:
        object.__setattr__(self, "q", as_proper_fraction(self.q, "q"))

    @property
    def peak(self) -> float:
        return (1 + self.q) / (2 * (1 - self.q))

    def _ratio(self, direct: Matrix, around: Matrix) -> Matrix:
        # Roundings: 12 in the sine, 27 in the denominator, 31 in all; 3 in peak, 2 in products.
        floor = (1 - self.q) * (1 - self.q)
        return floor / (floor + 4 * self.q * np.square(np.sin(np.minimum(direct, around) / 2)))

    def _precise_factor(self, t: Precise) -> Precise:
        q = flint.arb(self.q)
        return ((each("cos", t) * (-2 * q) + (1 + q * q)) * (2 / (1 - q * q))) ** -1


@dataclass(frozen=True)
class WeakFourier(_Fourier):
    """k(x, z) = Π π·cosh((π − |xₗ − zₗ|)/q)/(2q·sinh(π/q)), for q > 0. Here aₘ = 1/(1 + q²m²).

    Args:
        q: a positive width. The smaller it is, the narrower the kernel.
    """

    q: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "q", as_number(self.q, "q"))

    @property
    def peak(self) -> float:
        return math.pi / self.q / (2 * math.tanh(math.pi / self.q))

    def _ratio(self, direct: Matrix, around: Matrix) -> Matrix:
        # Roundings: 9 in the numerator, 6 in the denominator, 16 in all; 13 in peak, 2 in
        # products, and 6 for the exponents, beyond `_error_of_decay`.
        q = self.q
        return (np.exp(-direct / q) + np.exp(-around / q)) / (1 + math.exp(-math.tau / q))

    def _precise_factor(self, t: Precise) -> Precise:
        q, pi = flint.arb(self.q), flint.arb.pi()
        return each("cosh", (t - pi) / q) * (pi / (2 * q * (pi / q).sinh()))

    def _error_of_decay(self, values: Matrix, top: float) -> Matrix:
        # An exponent t errs by γ₅·t. Weighted by exp(−t), the two average under 1.1 − log ratio.
        return gamma_n(5) * np.abs(math.log(top) - np.log(np.maximum(values, 1e-320)))
