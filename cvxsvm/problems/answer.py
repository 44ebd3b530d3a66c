"""What any solver hands in to be judged."""

from dataclasses import dataclass, fields
from typing import Any, Protocol

import numpy as np

from cvxsvm._util.arrays import Vector, read_only
from cvxsvm._util.display import Reportable, Rows, plain, show_vector
from cvxsvm._util.validation import as_floats
from cvxsvm.errors import InvalidProblemError


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Answer(Reportable):
    """A dual answer, a primal one, or both, in scikit-learn's scaling. Every part is optional.

    alpha: the non-negative multiplier of each row (not for regression).
    coef: the signed multiplier yᵢαᵢ, so that f(x) = Σ coefᵢ k(xᵢ, x) + b.
    support: row numbers; `alpha` and `coef` then list those rows alone.
    w: the weights, for a kernel with a finite feature map. It is used as it is.
    b: the intercept. If missing, the best one is taken and b is not tested.
    rho: for one-class, −b. For ν-SVC, the margin by which the other parts were divided, which is
        found from Σα if missing; 0 means that they were not divided.
    epsilon: the half-width of the tube that ν-SVR found. If missing, the best one is taken.

    NaN and infinite values are accepted here; they never pass a check.
    """

    alpha: Any = None
    coef: Any = None
    w: Any = None
    b: Any = None
    support: Any = None
    rho: Any = None
    epsilon: Any = None

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self)):
            if (value := getattr(self, name)) is not None:
                read = _number if name in ("b", "rho", "epsilon") else _vector
                object.__setattr__(self, name, read(value, name))

    @property
    def answer(self) -> "Answer":
        return self

    def to_dict(self) -> dict[str, Any]:
        return plain(self._parts())

    def title(self) -> str:
        return f"Answer with {', '.join(self._parts()) or 'nothing'}"

    def report_rows(self) -> Rows:
        return [
            (name, show_vector(value) if np.ndim(value) else f"{value:.10g}")
            for name, value in self._parts().items()
        ]

    def _parts(self) -> dict[str, Any]:
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in parts.items() if value is not None}


class HasAnswer(Protocol):
    """An `Answer` or a `Solution`."""

    @property
    def answer(self) -> Answer: ...


def as_answer(value: HasAnswer) -> Answer:
    if not isinstance(answer := getattr(value, "answer", None), Answer):
        raise InvalidProblemError(
            f"Expected an Answer or a Solution, not {type(value).__name__}. "
            "Wrap the numbers, as in Answer(alpha=..., b=...)."
        )
    return answer


def _number(value: Any, name: str) -> float:
    array = as_floats(value, name)
    if array.size != 1:
        raise InvalidProblemError(f"{name} must be one number, but has shape {array.shape}.")
    return float(array.item())


def _vector(value: Any, name: str) -> Any:
    array: Vector = as_floats(value, name)
    if array.size != max(array.shape, default=1) and array.size > 0:
        raise InvalidProblemError(f"{name} must be a vector, but has shape {array.shape}.")
    if name != "support":
        return read_only(array.ravel())
    if np.asarray(value).dtype == bool:
        return read_only(np.flatnonzero(array))
    if not np.all((np.abs(array) < 2**53) & (array == np.floor(array))):
        raise InvalidProblemError("support must hold whole row numbers, counted from 0.")
    return read_only(array.ravel().astype(np.intp))
