"""Reading the arguments that the models share: labels, weights, kernel and options."""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from cvxsvm._util.arrays import Points, Vector, read_only
from cvxsvm._util.limits import LARGEST_VALUE
from cvxsvm._util.validation import as_number, as_vector, one_per_row, read_option
from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels import RBF, FromFunction, Kernel, Linear, Polynomial, Precomputed


def read_kernel(kernel: Any, X: Points) -> Kernel:
    if isinstance(kernel, Kernel):
        return kernel
    if isinstance(kernel, type):
        raise InvalidProblemError(f"kernel must be an instance: write {kernel.__name__}(...).")
    if callable(kernel):
        return FromFunction(kernel)
    name = read_option(kernel, "kernel", ("linear", "rbf", "poly", "precomputed"))
    if name in ("linear", "precomputed"):
        return Linear() if name == "linear" else Precomputed()
    return RBF(scale_gamma(X)) if name == "rbf" else Polynomial(3, scale_gamma(X), 0.0)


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


def read_labels(y: Any, n: int) -> tuple[NDArray[Any], NDArray[Any], Vector]:
    """The labels, the two classes in order, and the signs: +1 for the class that sorts last."""
    try:
        labels = one_per_row(np.array(y), "y", n)
        # NumPy turns the NaN in a list of strings into the text "nan".
        given = labels if labels.dtype.kind in "biuf" else np.array(y, dtype=object).reshape(n)
        missing = ~np.isfinite(given) if given is labels else [_is_missing(item) for item in given]
        if np.any(missing):
            row = int(np.argmax(missing))
            raise InvalidProblemError(f"y[{row}] is {given[row]}. Give it a label or drop the row.")
        classes = np.unique(labels)
    except InvalidProblemError:
        raise
    except (TypeError, ValueError) as error:
        raise InvalidProblemError(
            f"y must hold one label a row, all numbers or all text, none missing ({error})."
        ) from None
    if classes.size != 2:
        listed = ", ".join(map(repr, classes[:5].tolist())) + (", ..." if classes.size > 5 else "")
        cure = (
            "Add rows of the other class, or use OneClassProblem."
            if classes.size == 1
            else "For several classes use cvxsvm.estimators.ReferenceSVC; for a continuous y, "
            "SVRProblem."
        )
        noun = "class" if classes.size == 1 else "classes"
        raise InvalidProblemError(f"y has {classes.size} {noun} ({listed}), not two. {cure}")
    signs = np.where(labels == classes[1], 1.0, -1.0)
    return read_only(labels), read_only(classes), read_only(signs)


def _is_missing(label: Any) -> bool:
    return label is None or (isinstance(label, float) and not math.isfinite(label))


def read_class_weights(
    class_weight: Any, classes: NDArray[Any], signs: Vector
) -> dict[int, Fraction]:
    """The weight of each sign, exactly: rounded, "balanced" would miss the balance it is for."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        return {sign: Fraction(signs.size, 2 * int((signs == sign).sum())) for sign in (-1, 1)}
    if class_weight is None:
        class_weight = {}
    if not isinstance(class_weight, Mapping):
        raise InvalidProblemError(
            f'class_weight must be None, "balanced" or a dict by label, not {class_weight!r}.'
        )
    labels = classes.tolist()
    if unknown := [label for label in class_weight if label not in labels]:
        raise InvalidProblemError(
            f"class_weight names {unknown[0]!r}, but the classes are {labels}."
        )
    weights = {}
    for sign, label in zip((-1, 1), labels, strict=True):
        given = class_weight.get(label, 1)
        number = as_number(given, f"class_weight[{label!r}]")
        weights[sign] = given if isinstance(given, Fraction) else Fraction(number)
    return weights
