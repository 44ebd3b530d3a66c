"""Kernels by the names and parameters that LIBSVM and scikit-learn share."""

from typing import Any

import numpy as np

from cvxsvm._util.arrays import Points, Vector, squared_norms
from cvxsvm._util.validation import read_option
from cvxsvm.kernels import RBF, Constant, Kernel, Linear, Polynomial, Precomputed, Sigmoid
from cvxsvm.problems.arguments import scale_gamma

KERNEL_NAMES = ("linear", "poly", "rbf", "sigmoid", "precomputed")  # In LIBSVM's numbering.


def named_kernel(name: Any, gamma: Any, degree: Any, coef0: Any) -> Kernel:
    name = read_option(name, "kernel", KERNEL_NAMES)
    if (name == "poly" and degree == 0) or (name == "rbf" and gamma == 0):
        return Constant(1.0)
    if name == "poly":
        return Polynomial(degree, gamma, coef0)
    if name == "sigmoid":
        return Sigmoid(gamma, coef0)
    if name == "rbf":
        return RBF(gamma)
    return Linear() if name == "linear" else Precomputed()


def resolved_gamma(gamma: Any, X: Points, weights: Vector | None = None) -> Any:
    """The number that "auto" or "scale" stands for. In the variance, rows count by weight."""
    if not isinstance(gamma, str):
        return gamma
    d = X.shape[1]
    if read_option(gamma, "gamma", ("scale", "auto")) == "auto":
        return 1 / d
    if weights is None or np.ptp(weights) == 0:
        return scale_gamma(X)
    shares = weights / (weights.sum() * d)
    mean = shares @ X.sum(axis=1)
    if isinstance(X, np.ndarray):
        variance = shares @ squared_norms(X - mean)
    else:
        variance = shares @ squared_norms(X) - mean**2
    return float(1 / (d * variance)) if variance > 0 else 1.0
