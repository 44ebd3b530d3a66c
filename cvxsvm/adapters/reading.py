"""What an adapter reads from a model: its sub-problems, each with the model's answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from cvxsvm._util.arrays import Indices, Points
from cvxsvm.errors import InvalidProblemError
from cvxsvm.problems import Answer, Problem


@dataclass(frozen=True, eq=False)
class Part:
    """One sub-problem of a model.

    Args:
        name: its name in a report, different for each part.
        problem: what the model claims to solve.
        answer: the model's answer, in the signs and the scale of that problem.
        labels: those that f < 0 and f > 0 predict; against the rest, that of the largest f.
        rows: the row of X behind each of its rows, if it has only some.
        column: which of the model's own decision values is this part's.
        factor: f is that decision value times this.
    """

    name: str
    problem: Problem
    answer: Answer
    labels: tuple[Any, ...] = ()
    rows: Indices | None = None
    column: int = 0
    factor: float = 1.0


@dataclass(frozen=True, eq=False, kw_only=True)
class Reading:
    """A model's sub-problems, and a way to ask the model itself.

    Args:
        name: what a report calls the model.
        X: the rows as the problems have them, after any scaling.
        parts: the sub-problems.
        evaluate: from some row numbers to the model's own decision values there, one column a
            part, and its labels or None. Without it the model's own output is not tested.
        rounded: whether those values come from rounded copies of the rows, as a file's do.
        notes: shown with any verdict.
        hints: what may have been misread, shown unless the model passes.
        changed: if the parts only describe its functions, the formulations that it really solves.
            Each comes with its answer: one for each part, or one for them all.
    """

    name: str
    X: Points
    parts: Sequence[Part]
    evaluate: Callable[[Indices], tuple[Any, Any]] | None = None
    rounded: bool = False
    notes: tuple[str, ...] = ()
    hints: tuple[str, ...] = ()
    changed: tuple[tuple[Any, Any], ...] = ()

    def claims(self) -> Sequence[tuple[Any, Any]]:
        """What `check` is given: each problem or formulation, with its answer."""
        return self.changed or [(part.problem, part.answer) for part in self.parts]


class OtherRowsError(InvalidProblemError):
    """The model's support vectors are not rows of the data."""
