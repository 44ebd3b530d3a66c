"""The checks that turn what users pass into numbers and arrays."""

import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cvxsvm._util import sparse as sp
from cvxsvm._util.arrays import Points, Vector, dense, read_only
from cvxsvm._util.limits import LARGEST_VALUE, MAX_FEATURES
from cvxsvm.errors import InvalidProblemError


def as_floats(values: Any, name: str) -> NDArray[np.float64]:
    """A float64 copy. Masked entries become NaN, so that they cannot pass for data."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("complex data is not supported")
        if np.ma.isMaskedArray(values):
            values = np.ma.filled(values.astype(np.float64), np.nan)
        return np.array(dense(values), dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidProblemError(
            f"{name} must hold real numbers, in rows of equal length ({error}). "
            "Encode text as numbers, and fill or drop missing values."
        ) from None


def as_points(values: Any, name: str = "X") -> Points:
    """A finite, read-only float64 copy of an array, list, DataFrame or sparse matrix."""
    sparse = sp.issparse(values) and not np.iscomplexobj(values)
    X: Points = values if sparse else as_floats(values, name)
    if X.ndim != 2 or 0 in X.shape:
        raise InvalidProblemError(
            f"{name} must be a table with one row a sample and at least one column, but its shape "
            f"is {X.shape}. For a single feature use reshape(-1, 1); for a single sample, "
            "reshape(1, -1)."
        )
    if X.shape[1] > MAX_FEATURES:
        raise InvalidProblemError(
            f"{name} has {X.shape[1]:,} columns; the limit is {MAX_FEATURES:,}. "
            "Drop the empty columns."
        )
    if sparse:
        X = sp.csr_array(X, dtype=np.float64, copy=True)
        X.sum_duplicates()
        X.eliminate_zeros()
    entries = X.data if sparse else X.ravel()
    if (position := _first_unusable(entries)) is not None:
        if sparse:
            row, column = np.searchsorted(X.indptr, position, "right") - 1, X.indices[position]
        else:
            row, column = np.unravel_index(position, X.shape)
        raise _unusable(f"{name}[{row}, {column}]", entries[position])
    return read_only(X)


def column_names(values: Any) -> tuple[str, ...] | None:
    names = tuple(getattr(values, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def as_vector(values: Any, name: str, length: int) -> Vector:
    """A finite, read-only float64 copy with one entry for each row of X."""
    vector = one_per_row(as_floats(values, name), name, length)
    if (position := _first_unusable(vector)) is not None:
        raise _unusable(f"{name}[{position}]", vector[position])
    return read_only(vector)


def one_per_row(array: NDArray[Any], name: str, length: int) -> NDArray[Any]:
    if array.shape not in ((length,), (length, 1)):
        raise InvalidProblemError(
            f"X has {length} rows but {name} has shape {array.shape}. Give one value a row."
        )
    return array.reshape(length)


def as_number(value: Any, name: str, *, zero: bool = False, infinite: bool = False) -> float:
    """A positive float; `zero` and `infinite` admit those two ends."""
    number = float(value) if isinstance(value, numbers.Real) else math.nan
    if (zero and number == 0) or (infinite and number == math.inf):
        return number
    if not 0 < number < math.inf:
        kind = "a number that is zero or positive" if zero else "a positive number"
        raise InvalidProblemError(
            f"{name} must be {kind}{'' if infinite else ' and finite'}, not {value!r}."
        )
    if not 1 / LARGEST_VALUE <= number <= LARGEST_VALUE:
        raise InvalidProblemError(
            f"{name} = {number:g} is outside {1 / LARGEST_VALUE:g} to {LARGEST_VALUE:g}, the range "
            "in which float64 can carry the computation. Rescale the problem."
        )
    return number


def _first_unusable(entries: Vector) -> int | None:
    if entries.min(initial=0) >= -LARGEST_VALUE and entries.max(initial=0) <= LARGEST_VALUE:
        return None
    return int(np.argmin(np.abs(entries) <= LARGEST_VALUE))


def _unusable(place: str, value: float) -> InvalidProblemError:
    if math.isfinite(value):
        return InvalidProblemError(
            f"{place} is {value:g}; past {LARGEST_VALUE:g} products overflow float64. Rescale it."
        )
    word = "NaN" if math.isnan(value) else f"{value}"
    return InvalidProblemError(f"{place} is {word}. Fill in a finite value, or drop that row.")


def read_option(value: Any, name: str, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(f'"{choice}"' for choice in choices)
        raise InvalidProblemError(f"{name} must be one of {listed}, not {value!r}.")
    return value


def as_count(value: Any, name: str, least: int = 1) -> int:
    if not isinstance(value, numbers.Integral) or int(value) < least:
        raise InvalidProblemError(f"{name} must be a whole number from {least}, not {value!r}.")
    return int(value)


def as_proper_fraction(value: Any, name: str) -> float:
    if not isinstance(value, numbers.Real) or value <= 0 or not value < 1:
        raise InvalidProblemError(f"{name} must lie strictly between 0 and 1, not {value!r}.")
    return as_number(value, name)


def as_finite(value: Any, name: str) -> float:
    if not isinstance(value, numbers.Real) or not abs(float(value)) <= LARGEST_VALUE:
        raise InvalidProblemError(
            f"{name} must be a finite number of size at most {LARGEST_VALUE:g}, not {value!r}."
        )
    return float(value)
