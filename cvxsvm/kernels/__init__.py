"""Kernels: `kernel(A, B)` is the matrix of k(x, z) over the rows of A and of B."""

from cvxsvm.kernels.base import Constant, Kernel, Precomputed, Product, Sum
from cvxsvm.kernels.dot_product import Exponential, Sigmoid, Vovk
from cvxsvm.kernels.fourier import StrongFourier, WeakFourier
from cvxsvm.kernels.functions import FromFunction
from cvxsvm.kernels.histogram import ChiSquared, Intersection
from cvxsvm.kernels.polynomial import Linear, Polynomial
from cvxsvm.kernels.radial import RBF, Laplacian
from cvxsvm.kernels.validity import Validity, Witness, validate

__all__ = [
    "RBF",
    "ChiSquared",
    "Constant",
    "Exponential",
    "FromFunction",
    "Intersection",
    "Kernel",
    "Laplacian",
    "Linear",
    "Polynomial",
    "Precomputed",
    "Product",
    "Sigmoid",
    "StrongFourier",
    "Sum",
    "Validity",
    "Vovk",
    "WeakFourier",
    "Witness",
    "validate",
]
