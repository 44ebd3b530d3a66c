"""What any solver hands in to be judged."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from cvxsvm._util.arrays import Frozen, Vector, read_only
from cvxsvm._util.display import Reportable, Rows, plain, show_vector
from cvxsvm._util.validation import as_floats
from cvxsvm.errors import InvalidProblemError


@dataclass(frozen=True, eq=False, kw_only=True)
class Exact(Frozen):
    """An answer's parts as fractions, where floats cannot hold the digits that it needs."""

    coef: Any  # One a row.
    b: Any
    rho: Any = None
    epsilon: Any = None
    # How finely to evaluate them. These affect only how tight the bounds are.
    bits: int
    tol: float
    f_tol: float | None

    def on_all_rows(self, problem: Any) -> Any:
        return self.coef

    def weights_for(self, problem: Any) -> None:
        """Its w is Σ coefᵢφ(xᵢ)."""

    def to_dict(self) -> dict[str, Any]:
        texts = {
            name: np.array(getattr(self, name)).astype(str)
            for name in ("coef", "b", "rho", "epsilon")
            if getattr(self, name) is not None
        }
        return plain(texts | {"bits": self.bits, "tol": self.tol, "f_tol": self.f_tol})


PARTS = ("alpha", "coef", "w", "b", "support", "rho", "epsilon")


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Answer(Reportable, Frozen):
    """A dual answer, a primal one, or both, in scikit-learn's scaling. Every part is optional.

    alpha: the non-negative multiplier of each row (not for regression).
    coef: the signed multiplier yᵢαᵢ, so that f(x) = Σ coefᵢ k(xᵢ, x) + b.
    support: row numbers; `alpha` and `coef` then list those rows alone.
    w: the weights, for a kernel with a finite feature map. It is used as it is.
    b: the intercept. If missing, the best one is taken and b is not tested.
    rho: for one-class, −b. For ν-SVC, the margin by which the other parts were divided, which is
        found from Σα if missing; 0 claims that there is no margin.
    epsilon: the half-width of the tube that ν-SVR found. If missing, the best one is taken.
    exact: set by `solve` where the answer needs more digits than floats hold. It counts only while
        the other parts are its roundings.

    NaN and infinite values are accepted here; they never pass a check.
    """

    alpha: Any = None
    coef: Any = None
    w: Any = None
    b: Any = None
    support: Any = None
    rho: Any = None
    epsilon: Any = None
    exact: Exact | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.exact, Exact | None):
            raise InvalidProblemError("exact is set by solve and by the readers. Leave it out.")
        for name in PARTS:
            if (value := getattr(self, name)) is not None:
                read = _number if name in ("b", "rho", "epsilon") else _vector
                object.__setattr__(self, name, read(value, name))

    @property
    def answer(self) -> Answer:
        return self

    def on_all_rows(self, problem: Any) -> Vector | None:
        """The signed coefficient of each row of `problem`, if this has any multipliers."""
        n = problem.X.shape[0]
        if self.alpha is None and self.coef is None and self.w is None:
            raise InvalidProblemError(
                "The answer has no alpha, coef or w, so there is nothing to judge."
            )
        coef = None if self.coef is None else self._spread(self.coef, "coef", n)
        if self.alpha is None:
            return coef
        if problem.form.regression:
            raise InvalidProblemError("Regression takes the signed coef = α⁺ − α⁻, not alpha.")
        signed = problem.signs * self._spread(self.alpha, "alpha", n)
        if coef is not None and not agree(coef, signed):
            raise InvalidProblemError(
                "coef must be y·alpha, but the two disagree. Give one of them."
            )
        return signed if coef is None else coef

    def _spread(self, values: Vector, name: str, n: int) -> Vector:
        if (support := self.support) is None:
            if values.size != n:
                raise InvalidProblemError(
                    f"{name} has {values.size} entries but the problem has {n} rows. "
                    "Give one a row, or list the rows in `support`."
                )
            return values
        if values.size != support.size:
            raise InvalidProblemError(
                f"{name} has {values.size} entries but support lists {support.size} rows."
            )
        if np.any((support < 0) | (support >= n)) or np.unique(support).size != support.size:
            raise InvalidProblemError(f"support must list distinct rows from 0 to {n - 1}.")
        full = np.zeros(n)
        full[support] = values
        return full

    def weights_for(self, problem: Any) -> Vector | None:
        if self.w is None or self.w.size == (count := problem.form.gram.feature_count):
            return self.w
        if count is None:
            raise InvalidProblemError(
                f"{problem.kernel!r} has no finite feature map, so there is no w. Give coef or "
                "alpha."
            )
        raise InvalidProblemError(
            f"w has {self.w.size} entries but the problem has {count} features."
        )

    def to_dict(self) -> dict[str, Any]:
        return plain(self.parts() | ({"exact": self.exact.to_dict()} if self.exact else {}))

    def title(self) -> str:
        return f"Answer with {', '.join(self.parts()) or 'nothing'}"

    def report_rows(self) -> Rows:
        return [
            (name, show_vector(value) if np.ndim(value) else f"{value:.10g}")
            for name, value in self.parts().items()
        ]

    def parts(self) -> dict[str, Any]:
        parts = {name: getattr(self, name) for name in PARTS}
        return {name: value for name, value in parts.items() if value is not None}


@dataclass(frozen=True, eq=False)
class Point:
    """An answer in the scale of the standard form. It is as wrong and as partial as it came."""

    coef: Any  # One a row of X.
    w: Any
    b: Any
    t: Any = None  # The ν-models' second variable: ε, or −ρ.
    divisor: Any = 1  # The answer is this point divided by it.

    @staticmethod
    def at(coef: Any, w: Any, offsets: Any, b: Any = 0.0) -> Point:
        """The point with these offsets; `b` is the intercept where there are none."""
        if len(offsets) == 0:
            return Point(coef, w, b)
        return Point(coef, w, (offsets[0] + offsets[-1]) / 2, (offsets[0] - offsets[-1]) / 2)

    def times(self, factor: Any) -> Point:
        parts = {name: getattr(self, name) for name in ("coef", "w", "b")}
        return replace(self, **{name: factor * it for name, it in parts.items() if it is not None})


def agree(first: Any, second: Any) -> bool:
    """Whether two ways of giving one part are equal to the digits that float32 holds."""
    return np.allclose(
        np.array(first, float), np.array(second, float), rtol=1e-6, atol=0, equal_nan=True
    )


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
