"""Several classes, one against one: a two-class problem for each pair, and a vote."""

import itertools
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from cvxsvm._util.arrays import Indices, Matrix, Points, Vector, read_only
from cvxsvm._util.display import Reportable, Rows, plain
from cvxsvm._util.validation import as_number, as_points
from cvxsvm.errors import InfeasibleError, InvalidProblemError, NotCertifiedError
from cvxsvm.kernels import Precomputed
from cvxsvm.problems import SVCProblem, TwoClassProblem
from cvxsvm.problems.arguments import class_weights, read_classes, read_kernel, read_weights

if TYPE_CHECKING:
    from cvxsvm.solution import Solution


@dataclass(frozen=True, eq=False)
class Pair:
    """The problem of two classes, on their rows alone. The `second` class has sign +1."""

    first: int  # Positions in `OneVsOne.classes`.
    second: int
    rows: Indices  # The row of the whole set behind each row of the problem.
    problem: TwoClassProblem

    @property
    def name(self) -> str:
        return pair_name(*self.problem.classes.tolist())


@dataclass(frozen=True, eq=False)
class OneVsOne:
    """The pairs of a labelled set, in the order (0, 1), (0, 2), ..., (1, 2), ..."""

    classes: NDArray[Any]
    class_weights: tuple[Any, ...]
    shape: tuple[int, int]  # Of the whole X.
    pairs: tuple[Pair, ...]

    def solve(self, *, time_limit: float | None = None, **options: Any) -> OneVsOneSolution:
        """Solve every pair. The options are those of `solve`; `time_limit` is for all together."""
        from cvxsvm.solver import solve  # Splitting alone should not have to load CVXPY.

        if time_limit is not None:
            time_limit = as_number(time_limit, "time_limit", infinite=True)
        start, solutions = time.monotonic(), []
        for pair in self.pairs:
            if time_limit is not None:
                options["time_limit"] = max(time_limit - (time.monotonic() - start), 1e-9)
            try:
                solutions.append(solve(pair.problem, **options))
            except (InfeasibleError, NotCertifiedError) as error:
                if len(self.pairs) > 1:
                    error.args = (f"{pair.name}: {error}",)
                raise
        return OneVsOneSolution(self, tuple(solutions))


def one_vs_one(
    X: Any,
    y: Any,
    model: type[TwoClassProblem] = SVCProblem,
    *,
    kernel: Any = "linear",
    sample_weight: Any = None,
    class_weight: Any = None,
    **options: Any,
) -> OneVsOne:
    """Split a set of two or more classes into problems of the type `model`, with its `options`.

    A kernel's gamma and "balanced" class weights come from the whole set, as in scikit-learn.
    A class whose rows all have weight zero is left out, as if those rows were deleted.
    """
    X = as_points(X)
    n = X.shape[0]
    kernel, weights = read_kernel(kernel, X), read_weights(sample_weight, n)
    precomputed = isinstance(kernel, Precomputed)
    if precomputed and X.shape != (n, n):
        raise InvalidProblemError(
            f'With kernel="precomputed", X must be the square Gram matrix, not {X.shape}.'
        )
    labels, classes = read_classes(y, n)
    codes = np.searchsorted(classes, labels)
    by_class = class_weights(class_weight, classes, np.bincount(codes))
    kept = np.flatnonzero(np.bincount(codes, weights))
    _require_classes(classes[kept], n)
    names = classes.tolist()
    pairs = []
    for (first, i), (second, j) in itertools.combinations(enumerate(kept), 2):
        rows = read_only(np.flatnonzero((codes == i) | (codes == j)))
        if class_weight is not None:
            options["class_weight"] = {names[k]: by_class[k] for k in (i, j)}
        points = X[np.ix_(rows, rows)] if precomputed else X[rows]
        try:
            problem = model(  # type: ignore[call-arg]
                points, labels[rows], kernel=kernel, sample_weight=weights[rows], **options
            )
        except InvalidProblemError as error:
            if kept.size > 2:
                error.args = (f"{pair_name(names[i], names[j])}: {error}",)
            raise
        pairs.append(Pair(first, second, rows, problem))
    return OneVsOne(
        read_only(classes[kept]), tuple(by_class[k] for k in kept), X.shape, tuple(pairs)
    )


def pair_name(first: Any, second: Any) -> str:
    return f"class {first!r} against {second!r}"


def known_weights(class_weight: Any, order: Sequence[Any]) -> Any:
    """The libraries ignore a weight for a class that does not occur, once all others have one."""
    if isinstance(class_weight, Mapping) and all(label in class_weight for label in order):
        return {label: class_weight[label] for label in order}
    return class_weight


def _require_classes(classes: NDArray[Any], n: int) -> None:
    if classes.size < 2:
        raise InvalidProblemError(
            f"y has one class ({classes.tolist()[0]!r}) among the rows of positive weight. "
            "Add rows of another class, or use a one-class model."
        )
    if classes.size > 50 and classes.size > n / 2:
        raise InvalidProblemError(
            f"y has {classes.size:,} different values in {n:,} rows, so it does not look like "
            "class labels. For a continuous y, use a regression model."
        )


@dataclass(frozen=True, eq=False, repr=False)
class OneVsOneSolution(Reportable):
    """One `Solution` for each of `split.pairs`. Each keeps its own certificate."""

    split: OneVsOne
    solutions: tuple[Solution, ...]

    @property
    def classes(self) -> NDArray[Any]:
        return self.split.classes

    @property
    def certified(self) -> bool:
        return all(solution.certified for solution in self.solutions)

    @property
    def objective(self) -> float:
        """The sum over the pairs."""
        return sum(solution.objective for solution in self.solutions)

    @property
    def relative_gap(self) -> float:
        """The worst of the pairs."""
        return float(np.max([solution.certificate.relative_gap for solution in self.solutions]))

    @property
    def b(self) -> Vector:
        return np.array([solution.b for solution in self.solutions])

    @property
    def support(self) -> Indices:
        """The rows that are a support vector of some pair."""
        return np.unique(np.concatenate([pair.rows[part.support] for pair, part in self.parts()]))

    def parts(self) -> list[tuple[Pair, Solution]]:
        return list(zip(self.split.pairs, self.solutions, strict=True))

    def decision_function(self, X: Any) -> Matrix:
        """One column a pair, positive for the pair's second class."""
        X = as_points(X)
        if X.shape[1] != self.split.shape[1]:
            raise InvalidProblemError(
                f"The model was fitted on {self.split.shape[1]} columns, but X has {X.shape[1]}."
            )
        columns = [part.decision_function(points_for(pair, X)) for pair, part in self.parts()]
        return np.column_stack(columns)

    def votes(self, decisions: Matrix) -> Indices:
        """How many pairs each class wins: one row for each row of `decisions`."""
        votes = np.zeros((len(decisions), self.classes.size), np.intp)
        for pair, column in zip(self.split.pairs, decisions.T, strict=True):
            votes[:, pair.second] += column > 0
            votes[:, pair.first] += column <= 0
        return votes

    def scores(self, decisions: Matrix) -> Matrix:
        """Votes, plus each class's summed decisions squeezed into (−⅓, ⅓), as in scikit-learn."""
        sums = np.zeros((len(decisions), self.classes.size))
        for pair, column in zip(self.split.pairs, decisions.T, strict=True):
            sums[:, pair.second] += column
            sums[:, pair.first] -= column
        return self.votes(decisions) + sums / (3 * (np.abs(sums) + 1))

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the most votes. A tie goes to the class that sorts first."""
        return self.classes[self.votes(self.decision_function(X)).argmax(axis=1)]

    def title(self) -> str:
        verdict = "Certified solution" if self.certified else "Uncertified answer"
        problem, (n, d) = self.solutions[0].problem, self.split.shape
        return (
            f"{verdict}: {problem.name} on {n:,} × {d:,}, {problem.kernel!r}, "
            f"{self.classes.size} classes, one against one"
        )

    def report_rows(self) -> Rows:
        rows = [
            ("objective", f"{self.objective:.12g} (the sum over the pairs)"),
            ("relative gap", f"{self.relative_gap:.1e} (the worst pair)"),
            ("support vectors", f"{self.support.size:,}"),
        ]
        for pair, part in self.parts():
            gap = part.certificate.relative_gap
            text = f"objective {part.objective:.12g}, b {part.b + 0.0:.8g}, gap {gap:.1e}"
            rows.append((pair.name, text + (", degenerate" if part.degenerate else "")))
        return rows

    def to_dict(self) -> dict[str, Any]:
        """Each pair's `support` counts rows of the whole set."""
        pairs = [
            {"classes": pair.problem.classes, **part.to_dict(), "support": pair.rows[part.support]}
            for pair, part in self.parts()
        ]
        names = ("objective", "b", "relative_gap", "certified", "classes", "support")
        return plain({name: getattr(self, name) for name in names} | {"pairs": pairs})


def points_for(pair: Pair, X: Points) -> Points:
    """New points as the pair's problem takes them: kernel values against its own rows only."""
    return X[:, pair.rows] if isinstance(pair.problem.kernel, Precomputed) else X
