"""Reading the arguments that the models share: labels, weights, kernel and options."""

import copy
import dataclasses
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cvxsvm._util import sparse as sp
from cvxsvm._util.arrays import Points, Vector, read_only, squared_norms
from cvxsvm._util.limits import LARGEST_VALUE
from cvxsvm._util.validation import (
    as_number,
    as_points,
    as_vector,
    column_names,
    one_per_row,
    read_option,
)
from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels import (
    RBF,
    Constant,
    FromFunction,
    Kernel,
    Linear,
    Polynomial,
    Precomputed,
    Sigmoid,
)
from cvxsvm.kernels.functions import OnObjects, count_of, is_table, values_of

KERNEL_NAMES = ("linear", "poly", "rbf", "sigmoid", "precomputed")  # In LIBSVM's numbering.
# With scikit-learn's defaults.
KERNEL_PARAMETERS: dict[str, Any] = {"gamma": "scale", "degree": 3, "coef0": 0.0}


class _Default(str):
    """A name that the caller did not type."""


LINEAR: Any = _Default("linear")


def read_points_and_kernel(
    X: Any, kernel: Any, *parameters: Any, **named: Any
) -> tuple[Kernel, Points, tuple[str, ...] | None]:
    """The kernel, the rows and their column names.

    A function is given tables of floats if it can read those. Otherwise it is given X as it came,
    as scikit-learn does, and the rows are those of its Gram matrix.
    """
    if isinstance(kernel, OnObjects):  # From `arguments`, perhaps with another X.
        if not is_table(X, n := count_of(X)) or is_table(kernel.objects, n):
            kernel = kernel.function
        elif n != count_of(kernel.objects):
            kernel = Precomputed()
    if not callable(kernel) or isinstance(kernel, Kernel | type) or _reads_floats(kernel, X):
        points = as_points(X)
        return read_kernel(kernel, points, *parameters, **named), points, column_names(X)
    read_kernel(kernel, None, *parameters, **named)  # It refuses a gamma.
    return OnObjects(kernel, copy.deepcopy(X)), read_only(values_of(kernel, X, X)), None


def _reads_floats(function: Any, X: Any) -> bool:
    try:
        if np.asarray(X[:1] if isinstance(X, list | tuple) else X).dtype.kind in "SU":
            return False  # Text, even if it spells numbers.
        points = as_points(X)
        values_of(function, points[:1], points[:2])
    except Exception:  # If X as it came does no better, that error is the one to show.
        return False
    return True


def read_kernel(
    kernel: Any, X: Points, gamma: Any = "scale", degree: Any = 3, coef0: Any = 0.0
) -> Kernel:
    """As in scikit-learn, a kernel that is named takes the parameters that it has a use for."""
    if isinstance(kernel, type):
        raise InvalidProblemError(f"kernel must be an instance: write {kernel.__name__}(...).")
    if kernel is not LINEAR and not callable(kernel):
        name = read_option(kernel, "kernel", KERNEL_NAMES)
        uses_gamma = name not in ("linear", "precomputed")
        return named_kernel(name, resolved_gamma(gamma, X) if uses_gamma else None, degree, coef0)
    for (name, default), value in zip(
        KERNEL_PARAMETERS.items(), (gamma, degree, coef0), strict=True
    ):
        if not np.array_equal(value, default):
            cause = "The default kernel is linear" if kernel is LINEAR else "This one has its own"
            example = "rbf" if name == "gamma" else "poly"
            raise InvalidProblemError(
                f'{name} goes with the name of a kernel, as in kernel="{example}". {cause}.'
            )
    if kernel is LINEAR:
        return Linear()
    return kernel if isinstance(kernel, Kernel) else FromFunction(kernel)


def named_kernel(name: Any, gamma: Any, degree: Any, coef0: Any) -> Kernel:
    """The kernel that LIBSVM and scikit-learn mean by this name and these numbers."""
    name = read_option(name, "kernel", KERNEL_NAMES)
    if (name == "poly" and degree == 0) or (name == "rbf" and gamma == 0):
        return Constant(1.0)
    if name == "poly" and gamma == 0:
        return Constant(coef0**degree)
    if name == "poly":
        return Polynomial(degree, gamma, coef0)
    if name == "sigmoid":
        return Sigmoid(gamma, coef0)
    if name == "rbf":
        return RBF(gamma)
    return Linear() if name == "linear" else Precomputed()


def with_parameters(kernel: Kernel, X: Any, **parameters: Any) -> Kernel:
    """The same kernel with another gamma, degree or coef0."""
    for name in parameters:
        if not hasattr(kernel, name):
            raise InvalidProblemError(f"{kernel!r} has no {name}. Give kernel= too.")
    if "gamma" in parameters:
        parameters["gamma"] = resolved_gamma(parameters["gamma"], as_points(X))
    return dataclasses.replace(kernel, **parameters)  # type: ignore[type-var]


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


def scale_gamma(X: Points) -> float:
    """scikit-learn's gamma="scale": 1/(columns × the variance of all entries), unweighted."""
    if sp.issparse(X):
        count = X.shape[0] * X.shape[1]
        mean = X.data.sum() / count
        variance = (np.sum((X.data - mean) ** 2) + (count - X.nnz) * mean**2) / count
    else:
        variance = X.var()
    return float(1 / (X.shape[1] * variance)) if variance > 0 else 1.0


def read_nu(value: Any) -> float:
    if (nu := as_number(value, "nu")) > 1:
        raise InvalidProblemError(f"nu is a fraction of the rows, at most 1, not {value!r}.")
    return nu


def read_weights(sample_weight: Any, n: int) -> Vector:
    if sample_weight is None:
        return read_only(np.ones(n))
    weights = as_vector(sample_weight, "sample_weight", n)
    if (bad := np.flatnonzero((weights != 0) & (weights < 1 / LARGEST_VALUE))).size:
        raise InvalidProblemError(
            f"sample_weight[{bad[0]}] is {weights[bad[0]]:g}. Weights must not be negative, nor "
            f"below {1 / LARGEST_VALUE:g} unless zero; use 0 to leave a row out."
        )
    if not weights.any():
        raise InvalidProblemError("Every sample weight is zero. Give some row a positive weight.")
    return weights


def read_classes(y: Any, n: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """The labels, and the classes in order."""
    try:
        labels = one_per_row(np.array(y), "y", n)
        if labels.dtype.kind in "biuf" and np.isfinite(labels).all():
            return labels, np.unique(labels)
        for row, label in enumerate(np.array(y, dtype=object).reshape(n)):
            if label is None or (isinstance(label, float) and not np.isfinite(label)):
                raise InvalidProblemError(f"y[{row}] is {label}. Give it a label or drop the row.")
        return labels, np.unique(labels)
    except InvalidProblemError:
        raise
    except (TypeError, ValueError) as error:
        raise InvalidProblemError(
            f"y must hold one label a row, all numbers or all text, none missing ({error})."
        ) from None


def read_labels(y: Any, n: int) -> tuple[NDArray[Any], NDArray[Any], Vector]:
    """The labels, the two classes in order, and the signs: +1 for the class that sorts last."""
    labels, classes = read_classes(y, n)
    if classes.size != 2:
        listed = ", ".join(map(repr, classes[:5].tolist())) + (", ..." if classes.size > 5 else "")
        cure = (
            "Add rows of the other class, or use OneClassProblem."
            if classes.size == 1
            else "For several classes use MulticlassProblem; for a continuous y, SVRProblem."
        )
        noun = "class" if classes.size == 1 else "classes"
        raise InvalidProblemError(f"y has {classes.size} {noun} ({listed}), not two. {cure}")
    return labels, classes, np.where(labels == classes[1], 1.0, -1.0)


def class_weights(class_weight: Any, classes: NDArray[Any], counts: Any) -> list[Fraction]:
    """The weight of each class, exactly: rounded, "balanced" would miss the balance it is for."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        masses = [Fraction(count) for count in np.asarray(counts).tolist()]
        return [sum(masses) / (len(masses) * mass) if mass else Fraction(1) for mass in masses]
    if class_weight is not None and not isinstance(class_weight, Mapping):
        raise InvalidProblemError(
            f'class_weight must be None, "balanced" or a dict by label, not {class_weight!r}.'
        )
    given, labels = class_weight or {}, classes.tolist()
    if unknown := [label for label in given if label not in labels]:
        raise InvalidProblemError(
            f"class_weight names {unknown[0]!r}, but the classes are {labels}."
        )
    weights = [given.get(label, 1) for label in labels]
    numbers = [as_number(it, f"class_weight[{k!r}]") for k, it in zip(labels, weights, strict=True)]
    pairs = zip(weights, numbers, strict=True)
    return [it if isinstance(it, Fraction) else Fraction(number) for it, number in pairs]


def known_weights(class_weight: Any, order: Sequence[Any]) -> Any:
    """The libraries ignore a weight for a class that does not occur, once all others have one."""
    if isinstance(class_weight, Mapping) and all(label in class_weight for label in order):
        return {label: class_weight[label] for label in order}
    return class_weight
