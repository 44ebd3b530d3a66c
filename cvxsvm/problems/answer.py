"""What any solver hands in to be judged."""

import itertools
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from cvxsvm._util import sparse as sp
from cvxsvm._util.arrays import Frozen, Points, Vector, read_only
from cvxsvm._util.display import Reportable, Rows, plain, show_vector
from cvxsvm._util.validation import as_floats
from cvxsvm.errors import InvalidProblemError
from cvxsvm.problems.matching import support_of

_LONG_W = 2**20  # Entries. A shorter one is listed whole in well under a second.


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


PARTS = ("alpha", "coef", "w", "b", "support", "rho", "epsilon", "support_vectors", "decision")


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Answer(Reportable, Frozen):
    """A dual answer, a primal one, or both, in scikit-learn's scaling. Every part is optional.

    NaN and infinite values are accepted here; they never pass a check.

    Args:
        alpha: the non-negative multiplier of each row (not for regression).
        coef: the signed multiplier yᵢαᵢ, so that f(x) = Σ coefᵢ k(xᵢ, x) + b.
        w: the weights, for a kernel with a finite feature map. It is used as it is.
        b: the intercept. If missing, it is read off `decision`. Without that, the best one is taken
            and b is not tested.
        support: row numbers; `alpha` and `coef` then list those rows alone.
        rho: for one-class, −b. For ν-SVC, the margin by which the other parts were divided, which
            is found from Σα if missing; 0 claims that there is no margin.
        epsilon: the half-width of the tube that ν-SVR found. If missing, the best one is taken.
        support_vectors: those rows by value, in place of `support`. They may have been rounded.
        decision: f at each training row, by the solver's own prediction code. It can be the whole
            answer. For a `MulticlassProblem` it has a column for each part.
        exact: set by `solve` where the answer needs more digits than floats hold. It counts only
            while the other parts are its roundings.
    """

    alpha: Any = None
    coef: Any = None
    w: Any = None
    b: Any = None
    support: Any = None
    rho: Any = None
    epsilon: Any = None
    support_vectors: Any = None
    decision: Any = None
    exact: Exact | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.exact, Exact | None):
            raise InvalidProblemError("exact is set by solve and by the readers. Leave it out.")
        for name in PARTS:
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, _READERS.get(name, _vector)(value, name))

    @property
    def answer(self) -> Answer:
        return self

    @property
    def has_model(self) -> bool:
        """Whether it says what f is everywhere, and not only at the training rows."""
        return not (self.alpha is None and self.coef is None and self.w is None)

    def by_number(self, problem: Any) -> Answer:
        """This answer with `support` in place of `support_vectors`.

        Args:
            problem: the problem among whose rows the vectors are to be found.
        """
        if (vectors := self.support_vectors) is None:
            return self
        if self.coef is None and self.alpha is None:
            raise InvalidProblemError("support_vectors need their coef or alpha.")
        name, values = ("alpha", self.alpha) if self.coef is None else ("coef", self.coef)
        support = support_of(problem, vectors, name, values, self.support)
        return replace(self, support=support, support_vectors=None)

    def on_all_rows(self, problem: Any) -> Vector | None:
        """The signed coefficient of each row, if this has any multipliers.

        Args:
            problem: the problem that this answers.
        """
        n = problem.X.shape[0]
        if not self.has_model:
            more = "judge" if self.decision is None else "bound. Only `check` takes decision alone"
            raise InvalidProblemError(
                f"The answer has no alpha, coef or w, so there is nothing to {more}."
            )
        if self.support_vectors is not None:
            return self.by_number(problem).on_all_rows(problem)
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
        """Its w, once that is known to have the right length.

        Args:
            problem: the problem that this answers.
        """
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
        parts = {name: for_json(name, value) for name, value in self.parts().items()}
        return plain(parts | ({"exact": self.exact.to_dict()} if self.exact else {}))

    def title(self) -> str:
        return f"Answer with {', '.join(self.parts()) or 'nothing'}"

    def report_rows(self) -> Rows:
        return [(name, _shown(value)) for name, value in self.parts().items()]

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


def _table(value: Any, name: str) -> Points:
    if sp.issparse(value) and value.ndim == 2 and not np.iscomplexobj(value):
        table = sp.csr_array(value, dtype=np.float64, copy=True)
        table.sum_duplicates()
        return read_only(table)
    if (table := as_floats(value, name)).ndim != 2 and table.size:
        raise InvalidProblemError(
            f"{name} must be a table with one row a vector, but has shape {table.shape}."
        )
    return read_only(table if table.ndim == 2 else np.zeros((0, 0)))


def _columns(value: Any, name: str) -> Any:
    array = as_floats(value, name)
    return read_only(array) if array.ndim == 2 and min(array.shape) > 1 else _vector(array, name)


_READERS = {
    **dict.fromkeys(("b", "rho", "epsilon"), _number),
    "support_vectors": _table,
    "decision": _columns,
}


def _shown(value: Any) -> str:
    if np.ndim(value) == 2:
        return "{:,} × {:,}".format(*value.shape)
    return show_vector(value) if np.ndim(value) else f"{value:.10g}"


def for_json(name: str, value: Any) -> Any:
    """A part of an answer. A long w that is nearly all 0 is written as a sparse row."""
    if name == "w" and np.size(value) > _LONG_W and 10 * np.count_nonzero(value) < value.size:
        columns = np.flatnonzero(value)
        value = sp.csr_array((value[columns], columns, [0, columns.size]), (1, value.size))
    return sparse_document(value) if sp.issparse(value) else value


def sparse_document(X: Points) -> dict[str, Any]:
    """How the JSON formats hold a sparse table: each row as its pairs of column and value."""
    entries = list(zip(X.indices.tolist(), X.data.tolist(), strict=True))
    rows = [entries[start:end] for start, end in itertools.pairwise(X.indptr)]
    return {"columns": X.shape[1], "rows": rows}


def sparse_from(document: dict[str, Any]) -> Points:
    entries = [(i, j, value) for i, row in enumerate(document["rows"]) for j, value in row]
    rows, columns, values = np.array(entries, float).reshape(-1, 3).T
    places = _vector(rows, "support"), _vector(columns, "support")
    return sp.coo_array((values, places), (len(document["rows"]), int(document["columns"])))
