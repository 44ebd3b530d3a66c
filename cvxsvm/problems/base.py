"""What all five models have in common."""

import inspect
from abc import abstractmethod
from dataclasses import FrozenInstanceError
from fractions import Fraction
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cvxsvm._util.arrays import Matrix, Points, Vector, read_only
from cvxsvm._util.display import Reportable, Rows, plain
from cvxsvm._util.limits import require_memory
from cvxsvm._util.validation import as_number, as_points, column_names, read_option
from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels import Kernel
from cvxsvm.problems.arguments import read_kernel, read_weights
from cvxsvm.problems.gaussian_gram import gram_of
from cvxsvm.problems.general_form import GeneralForm
from cvxsvm.problems.gram import Gram
from cvxsvm.problems.stored_gram import StoredGram


class Problem(Reportable):
    """An SVM problem: validated once, then frozen. Each argument is kept as an attribute."""

    name: str
    X: Points
    y: Any = None
    signs: Vector  # ±1 for each row. Regression has none.
    kernel: Kernel
    sample_weight: Vector
    loss = "hinge"
    intercept = "free"
    intercept_scaling = 1.0
    form: GeneralForm
    _names: list[str] | None = None
    _gram: Gram | None = None  # Handed on by `replace`, so that it is not built and tested again.

    def _read_rows(self, X: Any, kernel: Any, sample_weight: Any) -> None:
        if self._gram is None:
            self.X, self._names = as_points(X), self._names or column_names(X)
            self.kernel = read_kernel(kernel, self.X)
        else:
            self.X, self.kernel = self._gram.X, self._gram.kernel
        self.sample_weight = read_weights(sample_weight, self.X.shape[0])

    def _read_loss_and_intercept(self, loss: Any, intercept: Any, scaling: Any) -> None:
        self.loss = read_option(loss, "loss", ("hinge", "squared_hinge"))
        self.intercept = read_option(intercept, "intercept", ("free", "none", "penalized"))
        self.intercept_scaling = as_number(scaling, "intercept_scaling")

    def _loss_and_intercept(self) -> dict[str, Any]:
        """Those two options, as arguments of `GeneralForm.build`."""
        return {
            "squared": self.loss == "squared_hinge",
            "totals": (Fraction(0),) if self.intercept == "free" else (),
            "intercept_scaling": self.intercept_scaling if self.intercept == "penalized" else 0.0,
        }

    def _freeze(self) -> None:
        bind = gram_of if self.kernel.positive_semidefinite else StoredGram
        gram = self._gram or bind(self.kernel, self.X)
        gram.names = self._names
        self.form = self._general_form(gram)

    @abstractmethod
    def _general_form(self, gram: Gram) -> GeneralForm: ...

    def __setattr__(self, name: str, value: Any) -> None:
        if "form" in self.__dict__:
            raise FrozenInstanceError(f"A problem cannot be changed; use replace({name}=...).")
        super().__setattr__(name, value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        for value in state.values():
            if isinstance(value, np.ndarray):
                read_only(value)
        self.__dict__.update(state)

    def arguments(self) -> dict[str, Any]:
        """The keyword arguments that build this problem again."""
        names = inspect.signature(type(self)).parameters
        return {name: getattr(self, name) for name in names}

    def replace(self, **changes: Any) -> Self:
        """A new problem with some arguments changed. A resolved gamma stays as it is."""
        new = object.__new__(type(self))
        new._names = None if "X" in changes else self._names
        if not changes.keys() & {"X", "kernel"}:
            new._gram = self.form.gram
        type(self).__init__(new, **(self.arguments() | changes))
        return new

    @property
    def caps(self) -> Vector:
        """Cᵢ for each row: C times the row's weight and its class's weight."""
        caps = np.zeros(self.X.shape[0])
        caps[self.form.rows] = self.form.costs
        return caps

    @property
    def floor(self) -> float:
        """The least denominator of a relative gap. It is zero unless the optimum can be."""
        return 0.0

    def gram(self) -> Matrix:
        """The n × n matrix of kernel values."""
        n = self.X.shape[0]
        require_memory(16 * n * n, f"A {n:,} × {n:,} Gram matrix", "Call the kernel on blocks.")
        return np.array(self.form.gram.cross(self.X, np.arange(n)))

    def predictions(self, decisions: Vector) -> NDArray[Any]:
        """What values of f mean in the caller's terms."""
        return decisions

    def title(self) -> str:
        n, d = self.X.shape
        return f"{self.name} on {n:,} × {d:,}, {self.kernel!r}, {self._settings()}"

    def _settings(self) -> str:
        shown = [
            f"{name} = {value:g}"
            for name in ("C", "nu", "epsilon")
            if (value := getattr(self, name, None)) is not None
        ]
        if self.loss != "hinge":
            shown.append("squared loss")
        if self.intercept != "free":
            shown.append("no intercept" if self.intercept == "none" else "penalised intercept")
        if np.any(self.sample_weight != 1) or getattr(self, "class_weight", None):
            shown.append("weighted")
        return ", ".join(shown)

    def report_rows(self) -> Rows:
        return []

    def to_dict(self) -> dict[str, Any]:
        """The model and its settings. The data are left out."""
        data = ("X", "y", "sample_weight")
        settings = {name: value for name, value in self.arguments().items() if name not in data}
        n, d = self.X.shape
        return plain({"model": self.name, "rows": n, "columns": d, **settings})


def as_problem(value: Any) -> Problem:
    if not isinstance(value, Problem):
        raise InvalidProblemError(
            f"Expected a problem such as SVCProblem(X, y), not {type(value).__name__}."
        )
    return value
