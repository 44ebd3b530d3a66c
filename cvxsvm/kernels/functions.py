"""Kernels that are the caller's own function: of numbers, or of strings and any other objects."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Matrix, Points, dense
from cvxsvm._util.validation import as_points
from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels.base import Precomputed, _Given


@dataclass(frozen=True)
class FromFunction(_Given):
    """A kernel that a callable computes. Each Gram matrix of it is tested before it is used.

    Args:
        function: takes two tables of points, and returns their matrix of kernel values.
    """

    function: Callable[[Any, Any], Any]

    def evaluate(self, A: Points, B: Points) -> Matrix:
        return values_of(self.function, A, B)


@dataclass(frozen=True, eq=False, repr=False)
class OnObjects(Precomputed):
    """A function of objects that are not rows of numbers. The problem's X is their Gram matrix."""

    function: Callable[[Any, Any], Any]
    objects: Any

    __eq__, __hash__ = object.__eq__, object.__hash__

    def rows_for(self, X: Any) -> Any:
        """The kernel values of new objects against the training ones, unless X is those values."""
        n = count_of(self.objects)
        if is_table(X, n) and not is_table(self.objects, n):
            return X
        return values_of(self.function, X, self.objects)

    def __repr__(self) -> str:
        return f"the kernel {getattr(self.function, '__name__', type(self.function).__name__)}"


def is_table(X: Any, width: int) -> bool:
    return isinstance(X, np.ndarray) and X.dtype == float and X.shape[1:] == (width,)


def values_of(function: Callable[[Any, Any], Any], A: Any, B: Any) -> Matrix:
    """The function gets copies, since it may write to them or need them to be writable."""
    expected = count_of(A), count_of(B)
    values = function(*copy.deepcopy((A, B)))
    if np.shape(values) != expected:
        raise InvalidProblemError(
            f"The kernel function returned shape {np.shape(values)}, not {expected}. "
            "k(A, B) must give one value for each pair of a row of A and a row of B."
        )
    return np.array(dense(as_points(values, "k(A, B)")))


def count_of(X: Any) -> int:
    if isinstance(X, str | bytes) or not hasattr(X, "__len__") or getattr(X, "shape", 1) == ():
        raise InvalidProblemError(f"X must be a list of samples, not one {type(X).__name__}.")
    return X.shape[0] if hasattr(X, "shape") else len(X)
