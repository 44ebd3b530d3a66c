"""The metric that a kernel gives its domain, and how many balls it takes to cover that."""

import math
from typing import Any

import numpy as np

from cvxsvm import kernels
from cvxsvm._util.arrays import Indices, Matrix
from cvxsvm._util.validation import as_count, as_number, as_points
from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels import Kernel
from cvxsvm.kernels.pairs import distances

_KINKED = (kernels.Laplacian, kernels.WeakFourier)
_SMOOTH = (
    *(kernels.RBF, kernels.Exponential, kernels.Vovk, kernels.StrongFourier),
    *(kernels.Linear, kernels.Polynomial, kernels.Constant),
)


def kernel_distance(kernel: Kernel, A: Any, B: Any) -> Matrix:
    """dₖ(x, z) = ‖φ(x) − φ(z)‖ = √(k(x, x) + k(z, z) − 2k(x, z)), over the rows of A and of B.

    But for the Gaussian, distances below about 1e-7·√k(x, x) are lost to cancellation.
    """
    K, A, B = kernel(A, B), as_points(A, "A"), as_points(B, "B")
    if isinstance(kernel, kernels.RBF):
        return np.sqrt(-2 * np.expm1(-kernel.gamma * distances(A, B, "sqeuclidean")))
    return np.sqrt(np.maximum(kernel.diagonal(A)[:, None] + kernel.diagonal(B) - 2 * K, 0.0))


def covering_exponent(kernel: Kernel, dimension: int) -> int:
    """A κ with 𝒩(ε) = O(ε^−κ) on compact sets.

    A smooth kernel has dₖ = O(‖x − z‖), so κ = d. A kink at x = z gives only O(√‖x − z‖), so 2d.
    """
    if isinstance(kernel, kernels.Sum | kernels.Product):
        return max(covering_exponent(part, dimension) for part in (kernel.left, kernel.right))
    if not isinstance(kernel, _KINKED + _SMOOTH):
        raise InvalidProblemError(f"The smoothness of {kernel!r} is not known, so neither is κ.")
    return as_count(dimension, "dimension") * (2 if isinstance(kernel, _KINKED) else 1)


def gaussian_covering_number(gamma: float, side: float, dimension: int, epsilon: float) -> int:
    """An upper bound on 𝒩(ε) for a cube: dₖ ≤ √(2γ)‖x − z‖, so cover it with small cubes."""
    d = as_count(dimension, "dimension")
    reach = as_number(side, "side") * math.sqrt(as_number(gamma, "gamma") * d / 2)
    return math.ceil(reach / as_number(epsilon, "epsilon")) ** d


def greedy_net(kernel: Kernel, X: Any, epsilon: float) -> Indices:
    """Rows whose ε-balls cover the sample, each the farthest from those before it.

    They are over ε apart, so their number lies between the sample's 𝒩(ε) and 𝒩(ε/2). It is no
    upper bound for the set that the sample came from.
    """
    X, epsilon = as_points(X), as_number(epsilon, "epsilon")
    net, nearest = [], np.full(X.shape[0], np.inf)
    while nearest[row := int(nearest.argmax())] > epsilon:
        net.append(row)
        nearest = np.minimum(nearest, kernel_distance(kernel, X, X[[row]])[:, 0])
        nearest[row] = 0.0
    return np.array(net)
