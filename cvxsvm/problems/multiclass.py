"""Several classes, as two-class problems: one for each pair, or for each class against the rest."""

import inspect
import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Frozen, Indices, Points
from cvxsvm._util.display import Rows, plain, printable
from cvxsvm._util.validation import read_option
from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels import Kernel, Precomputed
from cvxsvm.problems.arguments import LINEAR, class_weights, read_classes
from cvxsvm.problems.base import OnRows, TwoClassProblem
from cvxsvm.problems.gram import Gram
from cvxsvm.problems.shared_rows import SharedGram, Table
from cvxsvm.problems.svc import SVCProblem

REST = -1  # In place of a class's position: all the other classes.
_FEW_CLASSES = 50  # More labels than this, with under two rows each, are a continuous y.


@dataclass(frozen=True, eq=False)
class SubProblem(Frozen):
    """One part of a `MulticlassProblem`. Its `second` class has sign +1."""

    name: str
    key: Any  # The two labels in order, or against the rest the one label.
    first: int  # Positions in the whole problem's `classes`. The first may be `REST`.
    second: int
    rows: Indices  # The row of the whole set behind each row of the problem.
    problem: TwoClassProblem

    def __repr__(self) -> str:
        return printable(f"<{self.name}: {self.problem.title()}>")


class MulticlassProblem(OnRows):
    """Two or more classes, as the two-class problems in `parts`. These share one copy of X.

    One against one, the pairs run (0, 1), (0, 2), ..., (1, 2), ... through the sorted `classes`,
    and the second of each has sign +1. Against the rest, each class in turn has sign +1. Two
    classes are one pair under either scheme. A class whose rows all have weight 0 is left out.

    Args:
        X: the training rows, as for `SVCProblem`.
        y: a label for each row: numbers or text.
        scheme: "one-vs-one", as in LIBSVM, or "one-vs-rest", as in LIBLINEAR.
        model: the type of each part: `SVCProblem` or `NuSVCProblem`.
        kernel: a name, a `Kernel` or a callable, as for `SVCProblem`.
        gamma: of a named kernel. "scale" is taken from all the rows, so the parts share it.
        degree: of kernel="poly".
        coef0: of kernel="poly" or "sigmoid".
        sample_weight: a weight for each row.
        class_weight: a dict by label, or "balanced", which counts all the rows. Against the rest,
            only the class itself gets its weight, as in LIBLINEAR.
        options: the model's other arguments: `C`, `loss`, `intercept` and `intercept_scaling`, or
            `nu`.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        scheme: str = "one-vs-one",
        model: type[TwoClassProblem] = SVCProblem,
        kernel: Any = LINEAR,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        sample_weight: Any = None,
        class_weight: Any = None,
        **options: Any,
    ) -> None:
        self.scheme = read_option(scheme, "scheme", ("one-vs-one", "one-vs-rest"))
        self.model = _read_model(model, [*options, *["class_weight"] * (class_weight is not None)])
        self._read_rows(X, kernel, sample_weight, gamma, degree, coef0)
        self.y, labels = read_classes(y, n := self._gram.size)
        codes = np.searchsorted(labels, self.y)
        by_class = class_weights(class_weight, labels, np.bincount(codes))
        kept = np.flatnonzero(np.bincount(codes, self.sample_weight))
        self.classes = _require_classes(labels[kept], n)
        self.class_weights = tuple(by_class[k] for k in kept)
        # Each row's position in `classes`. A class that is left out has one past the end.
        self.codes = np.where(np.isin(codes, kept), np.searchsorted(kept, codes), kept.size)
        self.sides = np.array(
            [(REST, k) for k in range(kept.size)]
            if scheme == "one-vs-rest" and kept.size > 2
            else list(itertools.combinations(range(kept.size), 2))
        )
        is_mapping = isinstance(class_weight, Mapping)
        self._class_weight = tuple(class_weight.items()) if is_mapping else class_weight
        self._options = tuple(options.items())
        Frozen.__post_init__(self)
        shared = self.parts[0].problem.arguments()  # Each part is validated here.
        vars(self).update({name: it for name, it in shared.items() if not hasattr(self, name)})
        self._frozen = True

    @staticmethod
    def _bound(kernel: Kernel, X: Points, names: tuple[str, ...] | None = None) -> Gram:
        """A given matrix is not tested whole: only the parts' own blocks need be semidefinite."""
        if kernel.positive_semidefinite:
            return Gram.of(kernel, X, names)
        if isinstance(kernel, Precomputed) and X.shape[0] != X.shape[1]:
            raise InvalidProblemError(
                f'With kernel="precomputed", X must be the square Gram matrix, not {X.shape}.'
            )
        return Gram(kernel, X, names, None, np.full(X.shape[0], np.inf))

    @property
    def class_weight(self) -> Any:
        given = self._class_weight
        return dict(given) if isinstance(given, tuple) else given

    @property
    def against_rest(self) -> bool:
        return bool(self.sides[0, 0] == REST)

    @property
    def json_keys(self) -> tuple[str, str]:
        """What the JSON formats call the list of parts, and each part's `key`."""
        return ("against_rest", "class") if self.against_rest else ("pairs", "classes")

    @cached_property
    def parts(self) -> tuple[SubProblem, ...]:
        whole, table, parts = self._gram, Table(self._gram.X), []
        if self.against_rest and not whole.kernel.positive_semidefinite:
            whole = Gram.of(whole.kernel, whole.X, whole.names)
        for first, second in self.sides.tolist():
            try:
                parts.append(self._part(first, second, whole, table))
            except InvalidProblemError as error:
                if len(self.sides) > 1:
                    error.args = (f"{self._name(first, second)}: {error}",)
                raise
        return tuple(parts)

    def rows_of(self, first: int, second: int) -> Indices:
        """The rows of one part.

        Args:
            first: the position in `classes` of the class with sign −1, or −1 for all the rest.
            second: that of the class with sign +1.
        """
        if first == REST:
            return np.arange(self.codes.size)
        return ((self.codes == first) | (self.codes == second)).nonzero()[0]

    def _part(self, first: int, second: int, whole: Gram, table: Table) -> SubProblem:
        labels, options = self.classes.tolist(), dict(self._options)
        rows = self.rows_of(first, second)
        if first == REST:
            y, key = 2 * (self.codes == second) - 1, labels[second]
            gram, by_class = whole, {1: self.class_weights[second]}
        else:
            y, key = self.y[rows], (labels[first], labels[second])
            gram = _on_rows(whole, table, rows)
            by_class = {labels[k]: self.class_weights[k] for k in (first, second)}
        if self._class_weight is not None:
            options["class_weight"] = by_class
        build: Any = self.model
        problem = build(gram, y, sample_weight=self.sample_weight[rows], **options)
        return SubProblem(self._name(first, second), key, first, second, rows, problem)

    def _name(self, first: int, second: int) -> str:
        one, two = self.classes[[first, second]].tolist()
        return f"class {two!r} against the rest" if first == REST else pair_name(one, two)

    def __getstate__(self) -> dict[str, Any]:
        """The parts are many times the size of the whole, and are built again when needed."""
        return {name: value for name, value in vars(self).items() if name != "parts"}

    def arguments(self) -> dict[str, Any]:
        names = ("X", "y", "scheme", "model", "kernel", "sample_weight", "class_weight")
        return {name: getattr(self, name) for name in names} | dict(self._options)

    def title(self) -> str:
        n, d = self.X.shape
        scheme = "each against the rest" if self.against_rest else "one against one"
        classes = f"{self.classes.size} classes, {scheme}"
        return f"{self.model.name} on {n:,} × {d:,}, {self.kernel!r}, {classes}"

    def report_rows(self) -> Rows:
        counts = zip(self.classes.tolist(), np.bincount(self.codes), strict=False)
        return [(f"class {label!r}", f"{count:,} rows") for label, count in counts]

    def to_dict(self) -> dict[str, Any]:
        """The model and its settings. The data are left out."""
        n, d = self.X.shape
        whole = {"rows": n, "scheme": self.scheme, "classes": self.classes}
        whole |= {"columns": d} | ({"class_weight": self.class_weight} if self.class_weight else {})
        return self.parts[0].problem.to_dict() | plain(whole)


def pair_name(first: Any, second: Any) -> str:
    return f"class {first!r} against {second!r}"


def _on_rows(whole: Gram, table: Table, rows: Indices) -> Gram:
    kernel = whole.kernel
    if isinstance(kernel, Precomputed):
        X = whole.X if rows.size == whole.size else whole.X[np.ix_(rows, rows)]
        return Gram.of(Precomputed(), X)
    if rows.size == whole.size:
        return whole if kernel.positive_semidefinite else Gram.of(kernel, whole.X, whole.names)
    if kernel.positive_semidefinite:
        return SharedGram(replace(whole, diagonal=whole.diagonal[rows]), table, rows)
    return SharedGram(Gram.of(kernel, table.select(rows), whole.names), table, rows)


def _read_model(model: Any, options: list[str]) -> type[TwoClassProblem]:
    if not (isinstance(model, type) and issubclass(model, TwoClassProblem)):
        raise InvalidProblemError(f"model must be SVCProblem or NuSVCProblem, not {model!r}.")
    for name in options:
        if name not in inspect.signature(model).parameters:
            cure = " Give model=NuSVCProblem." * (name == "nu")
            raise InvalidProblemError(f"{model.__name__} takes no {name}.{cure}")
    return model


def _require_classes(classes: Any, n: int) -> Any:
    if classes.size < 2:
        raise InvalidProblemError(
            f"y has one class ({classes.tolist()[0]!r}) among the rows of positive weight. "
            "Add rows of another class, or use a one-class model."
        )
    if classes.size > max(_FEW_CLASSES, n / 2):
        raise InvalidProblemError(
            f"y has {classes.size:,} different values in {n:,} rows, so it does not look like "
            "class labels. For a continuous y, use a regression model."
        )
    return classes
