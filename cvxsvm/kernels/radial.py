"""Kernels that depend on the distance between two points."""

from dataclasses import dataclass
from typing import ClassVar, Self

import flint
import numpy as np

from cvxsvm._util.arrays import Matrix, Points, Vector
from cvxsvm._util.validation import as_number
from cvxsvm.arithmetic.ball import LIBM, gamma_n, round_up
from cvxsvm.arithmetic.precise import Numbers, Precise, each, exact
from cvxsvm.kernels.base import UniversalKernel
from cvxsvm.kernels.pairs import (
    differing_columns,
    distances,
    on_used_columns,
    precise_by_column,
    precise_squared_distances,
)


@dataclass(frozen=True)
class _Radial(UniversalKernel):
    """exp(−gamma·distance). Both are universal, as their Fourier transforms are positive."""

    gamma: float = 1.0
    _metric: ClassVar[str]

    def __post_init__(self) -> None:
        object.__setattr__(self, "gamma", as_number(self.gamma, "gamma"))

    def evaluate(self, A: Points, B: Points) -> Matrix:
        return np.exp(-self.gamma * distances(A, B, self._metric))

    def error(self, A: Points, B: Points, values: Matrix) -> Matrix:
        # The exponent t is a sum over the columns, with three more roundings: the difference, its
        # square and the factor. exp turns that relative error γₘ into γₘ·t.
        exponent = np.abs(np.log(np.maximum(values, 1e-320)))
        return round_up(values * (1.01 * gamma_n(differing_columns(A, B) + 3) * exponent + LIBM))

    def diagonal(self, X: Points) -> Vector:
        return np.ones(X.shape[0])


class RBF(_Radial):
    """The Gaussian, k(x, z) = exp(−gamma·‖x − z‖²).

    Three different widths go by the name σ, so each has a constructor of its own.

    Args:
        gamma: a positive number. The larger it is, the narrower the kernel.
    """

    _metric = "sqeuclidean"

    def precise(self, A: Points, B: Points, numbers: Numbers = exact) -> Precise:
        return each("exp", precise_squared_distances(A, B, -self.gamma))

    @classmethod
    def from_standard_deviation(cls, sigma: float) -> Self:
        """exp(−‖x − z‖²/(2σ²)).

        Args:
            sigma: the positive σ of that formula.
        """
        return cls(1 / (2 * as_number(sigma, "sigma") ** 2))

    @classmethod
    def from_width(cls, sigma: float) -> Self:
        """exp(−‖x − z‖²/σ²).

        Args:
            sigma: the positive σ of that formula.
        """
        return cls(1 / as_number(sigma, "sigma") ** 2)

    @classmethod
    def from_inverse_width(cls, sigma: float) -> Self:
        """exp(−σ²‖x − z‖²), as Steinwart writes it.

        Args:
            sigma: the positive σ of that formula.
        """
        return cls(as_number(sigma, "sigma") ** 2)


class Laplacian(_Radial):
    """k(x, z) = exp(−gamma·‖x − z‖₁), with the 1-norm, as in scikit-learn.

    Args:
        gamma: a positive number. The larger it is, the narrower the kernel.
    """

    _metric = "cityblock"

    def precise(self, A: Points, B: Points, numbers: Numbers = exact) -> Precise:
        return each("exp", sum(precise_by_column(*on_used_columns(A, B))) * flint.arb(-self.gamma))
