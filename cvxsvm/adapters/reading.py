"""What an adapter reads from a model: its parts, and the settings that it does not store."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cvxsvm._util.arrays import Indices, Points
from cvxsvm.errors import InvalidProblemError
from cvxsvm.problems import Answer, Problem


@dataclass(frozen=True, eq=False)
class Part:
    """One sub-problem. Column `column` of the model's decision values is `sign` times its f."""

    name: str
    problem: Problem
    answer: Answer
    # Predicted by f < 0 and f > 0; against the rest, by the largest f.
    labels: tuple[Any, ...] = ()
    rows: Indices | None = None  # The row of X behind each of its rows, if it has only some.
    column: int = 0
    sign: float = 1.0


@dataclass(frozen=True, eq=False, kw_only=True)
class Reading:
    """A model's sub-problems, and a way to ask the model itself.

    evaluate: for some rows of X, the model's own decision values and its labels (or None).
    rounded: whether those values come from rounded copies of the rows, as a file's do.
    notes: shown with any verdict.
    hints: what may have been misread, shown unless the model passes.
    changed: if the parts only describe its functions, the formulations that it really solves. Each
        comes with its answer: one for each part, or one for them all.
    """

    name: str
    X: Points
    parts: list[Part]
    evaluate: Callable[[Indices], tuple[Any, Any]] | None
    rounded: bool = False
    notes: tuple[str, ...] = ()
    hints: tuple[str, ...] = ()
    changed: tuple[tuple[Any, Any], ...] = ()

    def claims(self) -> list[tuple[Any, Any]]:
        return list(self.changed) or [(part.problem, part.answer) for part in self.parts]


_OPTIONS = {"C": "-c", "nu": "-n", "epsilon": "-p", "class_weight": "-w"}


class MissingSettingError(InvalidProblemError):
    """`names` lists the arguments that are needed."""

    def __init__(self, message: str, names: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.names = names


class OtherRowsError(InvalidProblemError):
    """The model's support vectors are not rows of the data."""


class Unstored:
    """Each setting is taken once; one that is left over was a mistake."""

    def __init__(self, subject: str, given: dict[str, Any]) -> None:
        self.subject = subject
        self._left = {name: value for name, value in given.items() if value is not None}

    def required(self, *names: str) -> dict[str, Any]:
        if missing := tuple(name for name in names if name not in self._left):
            needs = " and ".join(f"{name} ({_OPTIONS[name]} in training)" for name in missing)
            example = ", ".join(f"{name}=..." for name in missing)
            raise MissingSettingError(
                f"{self.subject} does not store {needs}. Give what was used: {example}", missing
            )
        return {name: self._left.pop(name) for name in names}

    def optional(self, name: str, default: Any = None) -> Any:
        return self._left.pop(name, default)

    def finish(self) -> None:
        if self._left:
            raise InvalidProblemError(
                f"{self.subject} has no use for {' and '.join(self._left)}: the model stores "
                "that, or its problem has no such setting. Leave it out."
            )
