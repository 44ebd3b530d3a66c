"""Kernels for histograms: points that have no negative coordinate."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import flint
import numpy as np

from cvxsvm._util.arrays import Matrix, Points, Vector, dense, terms_per_row
from cvxsvm._util.validation import as_number
from cvxsvm.arithmetic.ball import LIBM, gamma_n, round_up
from cvxsvm.arithmetic.precise import Numbers, Precise, balls, each, exact
from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels.base import Kernel, UniversalKernel
from cvxsvm.kernels.pairs import differing_columns, on_dense_tiles, on_used_columns


@dataclass(frozen=True)
class ChiSquared(UniversalKernel):
    """k(x, z) = exp(−gamma·Σ (xₗ − zₗ)²/(xₗ + zₗ)) for x, z ≥ 0, where 0/0 counts as 0.

    Each term is the squared distance of the kernel 2xz/(x + z). So this is a Gaussian on a
    continuous, one-to-one image of the points in a Hilbert space, which makes it universal.

    Args:
        gamma: the positive factor in the exponent.
    """

    gamma: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "gamma", as_number(self.gamma, "gamma"))

    def evaluate(self, A: Points, B: Points) -> Matrix:
        return np.exp(-self.gamma * on_dense_tiles(partial(_summed, _chi_squared), A, B))

    def error(self, A: Points, B: Points, values: Matrix) -> Matrix:
        # A term has five roundings: the difference twice, the sum, the quotient and the product.
        # No term is negative, so with their sum and the factor the exponent t has a relative error
        # of γₘ₊₅, which exp turns into γₘ₊₅·t.
        exponent = np.abs(np.log(np.maximum(values, 1e-320)))
        return round_up(values * (1.01 * gamma_n(differing_columns(A, B) + 5) * exponent + LIBM))

    def precise(self, A: Points, B: Points, numbers: Numbers = exact) -> Precise:
        A, B = on_used_columns(A, B)
        total = np.zeros((len(A), len(B)), object)
        for x, z in zip(A.T, B.T, strict=True):
            difference, both_zero = np.subtract.outer(balls(x), balls(z)), np.outer(x == 0, z == 0)
            sums = np.where(both_zero, 1, np.add.outer(balls(x), balls(z)))
            total = total + difference * difference / sums
        return each("exp", total * flint.arb(-self.gamma))

    def diagonal(self, X: Points) -> Vector:
        return np.ones(X.shape[0])

    def log_size(self, X: Points) -> Vector:
        _require_histograms(self, X)
        return np.zeros(X.shape[0])


@dataclass(frozen=True)
class Intersection(Kernel):
    """k(x, z) = Σ min(xₗ, zₗ) for x, z ≥ 0: the overlap of two histograms.

    min(x, z) is the inner product of the indicator functions of [0, x] and of [0, z].
    """

    rational = True

    def evaluate(self, A: Points, B: Points) -> Matrix:
        return on_dense_tiles(partial(_summed, np.minimum), A, B)

    def error(self, A: Points, B: Points, values: Matrix) -> Matrix:
        # The terms are exact and none is negative, so only their sum rounds.
        return round_up(gamma_n(terms_per_row(A)) * values)

    def precise(self, A: Points, B: Points, numbers: Numbers = exact) -> Precise:
        A, B = on_used_columns(A, B)
        overlaps = (numbers(np.minimum.outer(x, z)) for x, z in zip(A.T, B.T, strict=True))
        return sum(overlaps, np.zeros((len(A), len(B)), object))

    def log_size(self, X: Points) -> Vector:
        _require_histograms(self, X)
        return np.log(np.maximum(X.sum(axis=1), 1.0))


def _summed(term: Callable[[Vector, Matrix], Matrix], A: Matrix, B: Matrix) -> Matrix:
    """Σ term(xₗ, zₗ) over the columns, for a symmetric term."""
    if len(A) > len(B):
        return np.ascontiguousarray(_summed(term, B, A).T)
    return np.array([term(x, B).sum(axis=1) for x in A]).reshape(len(A), len(B))


def _chi_squared(x: Vector, B: Matrix) -> Matrix:
    # The quotient is at most 1 and is taken first, so that no square overflows or underflows.
    difference, total = x - B, x + B
    return difference * np.divide(difference, total, out=total, where=total > 0)


def _require_histograms(kernel: Kernel, X: Points) -> None:
    if (least := np.ravel(dense(X.min(axis=1)))).min() < 0:
        row = int(np.argmax(least < 0))
        raise InvalidProblemError(
            f"{kernel!r} is a kernel only where no value is negative, but row {row} has "
            f"{least[row]:g}. Scale the columns to [0, 1], or choose another kernel."
        )
