"""Kernels that are a power series in x·z.

Where every coefficient of the series is positive, the features are all the monomials, which span a
dense set of continuous functions. That makes the exponential kernel and Vovk's universal.
"""

import math
from dataclasses import dataclass

import flint
import numpy as np

from cvxsvm._util import sparse as sp
from cvxsvm._util.arrays import Matrix, Points, Vector, squared_norms, terms_per_row
from cvxsvm._util.validation import as_finite, as_number
from cvxsvm.arithmetic.ball import LIBM, accurate_dot, gamma_n, round_up
from cvxsvm.arithmetic.precise import Numbers, Precise, balls, each, exact
from cvxsvm.errors import InvalidProblemError, TooLargeError
from cvxsvm.kernels.base import Kernel, UniversalKernel
from cvxsvm.kernels.pairs import (
    affine_error,
    differing_columns,
    distances,
    dot,
    precise_dot,
)
from cvxsvm.kernels.polynomial import MAX_DEGREE, Linear

_LEAST_CLEARANCE = 1e-100  # Far above anything that underflow can lose.


@dataclass(frozen=True)
class Exponential(UniversalKernel):
    """k(x, z) = exp(x·z)."""

    _overflow_cure = "Scale X down: k(x, x) is exp(‖x‖²)."

    def evaluate(self, A: Points, B: Points) -> Matrix:
        return np.exp(dot(A, B))

    def precise(self, A: Points, B: Points, numbers: Numbers = exact) -> Precise:
        return each("exp", precise_dot(A, B, balls))

    def error(self, A: Points, B: Points, values: Matrix) -> Matrix:
        # exp turns the absolute error of x·z, which is below 10⁻⁵, into a relative one.
        return round_up(values * (1.01 * Linear().error(A, B, values) + LIBM))

    def log_size(self, X: Points) -> Vector:
        return squared_norms(X)


@dataclass(frozen=True)
class Vovk(UniversalKernel):
    """Vovk's infinite polynomial, k(x, z) = (1 − x·z)^(−alpha), on the open unit ball.

    Args:
        alpha: the exponent, above 0 and at most 1,000.
    """

    alpha: float = 1.0

    _overflow_cure = "Scale X down, away from the unit sphere, or lower alpha."

    def __post_init__(self) -> None:
        object.__setattr__(self, "alpha", as_number(self.alpha, "alpha"))
        if self.alpha > MAX_DEGREE:
            raise TooLargeError(
                f"alpha may be at most {MAX_DEGREE:,}. Lower it, or use Exponential(), which is "
                "the limit of (1 − x·z/alpha)^(−alpha)."
            )

    def evaluate(self, A: Points, B: Points) -> Matrix:
        # 2(1 − x·z) as a sum of three non-negative terms, so that nothing cancels near the sphere.
        twice = self._clearance(A)[:, None] + self._clearance(B) + distances(A, B, "sqeuclidean")
        return (twice / 2) ** -self.alpha

    def precise(self, A: Points, B: Points, numbers: Numbers = exact) -> Precise:
        return balls(1 - precise_dot(A, B)) ** flint.arb(-self.alpha)

    def error(self, A: Points, B: Points, values: Matrix) -> Matrix:
        base_error = gamma_n(differing_columns(A, B) + 5)
        return round_up(values * (1.01 * self.alpha * base_error + LIBM))

    def log_size(self, X: Points) -> Vector:
        return -self.alpha * np.log(self._clearance(X))

    def _clearance(self, X: Points) -> Vector:
        """1 − ‖x‖² for each row, with a relative error of at most γ of its length + 3."""
        # Multiples of 2⁻²⁶ are squared and summed exactly. The rest is under 2⁻²⁵·√length in all.
        coarse = ((X * 2.0**26).rint() if sp.issparse(X) else np.rint(X * 2.0**26)) / 2.0**26
        rest = ((X - coarse) * (X + coarse)).sum(axis=1)
        clearance = (1 - squared_norms(coarse)) - rest
        for row in np.flatnonzero(clearance <= 2.0**-24 * math.sqrt(terms_per_row(X))):
            x = X[[row]].data if sp.issparse(X) else X[row]
            clearance[row] = accurate_dot(np.append(x, 1.0), np.append(-x, 1.0)).mid
            if not clearance[row] >= _LEAST_CLEARANCE:
                raise InvalidProblemError(
                    f"{self!r} needs ‖x‖ < 1, but row {row} has norm {np.linalg.norm(x):.6g}. "
                    "Divide X by a number somewhat above its largest row norm."
                )
        return clearance


@dataclass(frozen=True)
class Sigmoid(Kernel):
    """k(x, z) = tanh(gamma·x·z + coef0). It is not a kernel in general: each matrix is tested.

    Args:
        gamma: the positive factor of x·z.
        coef0: the constant that is added to it.
    """

    gamma: float = 1.0
    coef0: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "gamma", as_number(self.gamma, "gamma"))
        object.__setattr__(self, "coef0", as_finite(self.coef0, "coef0"))

    @property
    def positive_semidefinite(self) -> bool:
        return False

    def evaluate(self, A: Points, B: Points) -> Matrix:
        return np.tanh(self.gamma * dot(A, B) + self.coef0)

    def error(self, A: Points, B: Points, values: Matrix) -> Matrix:
        # Between the computed argument and the true one, tanh′(t) ≤ min(1, 4·exp(−2|t|)).
        doubt = affine_error(A, B, self.gamma, self.coef0)
        nearest = np.clip(np.abs(self.gamma * dot(A, B) + self.coef0) - 2 * doubt, 0.0, 300.0)
        slope = np.minimum(1.0, 4 * np.exp(-2 * nearest))
        return round_up(np.minimum(slope * doubt, 2.0) + LIBM * np.abs(values))
