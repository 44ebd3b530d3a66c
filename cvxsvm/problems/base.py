"""What all five models share. Each adds its formula, and its way to and from the standard form."""

import inspect
from abc import abstractmethod
from dataclasses import FrozenInstanceError, dataclass
from fractions import Fraction
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cvxsvm._util import sparse as sp
from cvxsvm._util.arrays import Frozen, Matrix, Points, Vector
from cvxsvm._util.display import Reportable, Rows, plain
from cvxsvm._util.limits import require_memory
from cvxsvm._util.validation import as_number, read_option
from cvxsvm.arithmetic.ball import Ball, accurate_dot
from cvxsvm.arithmetic.precise import exact_product
from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels import Kernel
from cvxsvm.kernels.functions import OnObjects
from cvxsvm.problems.answer import Answer, Exact, Point, agree
from cvxsvm.problems.arguments import (
    KERNEL_PARAMETERS,
    read_labels,
    read_points_and_kernel,
    read_weights,
    with_parameters,
)
from cvxsvm.problems.gram import Gram
from cvxsvm.problems.losses import LOSSES, Loss
from cvxsvm.problems.standard_form import StandardForm


@dataclass(frozen=True, eq=False)
class Textbook:
    """A model's own formulas at an answer, one entry a row, with no use of the standard form:

    P = ½‖w‖² + Σ Cᵢ·ℓ(ξᵢ) + `primal_term`, and D = `dual_term` − ½‖w‖² − ½Σ dᵢαᵢ² for 0 ≤ α ≤ U.
    """

    C: Vector
    residuals: Vector  # ξ is their positive part.
    alpha: Vector
    primal_term: float
    dual_term: float
    violation: float = 0.0  # Of the dual's constraints on sums of α.
    loss: Loss | None = None  # ℓ, unless it is the one of `LOSSES` that the problem names.


class OnRows(Reportable, Frozen):
    """Rows with their kernel and their weights: validated once, then frozen."""

    y: Any = None
    sample_weight: Vector
    _gram: Gram
    _frozen = False

    @property
    def X(self) -> Points:
        if not sp.issparse(X := self._gram.X):
            return X
        from cvxsvm.problems.sparse_rows import SparseRows  # Only now: it loads scipy.sparse.

        return SparseRows(X)

    @property
    def kernel(self) -> Kernel:
        return self._gram.kernel

    @property
    def gamma(self) -> float | None:
        return getattr(self.kernel, "gamma", None)

    @property
    def degree(self) -> int | None:
        return getattr(self.kernel, "degree", None)

    @property
    def coef0(self) -> float | None:
        return getattr(self.kernel, "coef0", None)

    def _read_rows(self, X: Any, kernel: Any, sample_weight: Any, *parameters: Any) -> None:
        """`parameters` are gamma, degree and coef0."""
        if not isinstance(X, Gram):  # `replace` hands one on, so that it is not tested again.
            X = self._bound(*read_points_and_kernel(X, kernel, *parameters))
        self._gram, self.sample_weight = X, read_weights(sample_weight, X.size)

    _bound = staticmethod(Gram.of)

    def __setattr__(self, name: str, value: Any) -> None:
        if self._frozen:
            raise FrozenInstanceError(f"A problem cannot be changed; use replace({name}=...).")
        super().__setattr__(name, value)

    def arguments(self) -> dict[str, Any]:
        """The keyword arguments that build this problem again. The kernel holds its own."""
        names = inspect.signature(type(self)).parameters
        return {name: getattr(self, name) for name in names if name not in KERNEL_PARAMETERS}

    def replace(self, **changes: Any) -> Self:
        """A new problem with some arguments changed. A resolved gamma stays as it is.

        Args:
            changes: any arguments of the problem's constructor.
        """
        gram, arguments = self._gram, self.arguments()
        parameters = {name: changes.pop(name) for name in KERNEL_PARAMETERS if name in changes}
        if parameters or "kernel" in changes:
            X = changes.get("X", getattr(gram.kernel, "objects", gram.X))
            if "kernel" not in changes:
                changes["kernel"], parameters = with_parameters(gram.kernel, X, **parameters), {}
            kernel, points, names = read_points_and_kernel(X, changes["kernel"], **parameters)
            gram = self._bound(kernel, points, names if "X" in changes else gram.names)
        elif "X" in changes:
            gram = changes["X"]
        if "X" in changes and np.all(self.sample_weight == 1):  # These suit any number of rows.
            arguments["sample_weight"] = None
        changes["X"] = gram
        return type(self)(**arguments | changes)

    def new_points(self, X: Any) -> Points:
        """Check points at which a model is to be evaluated.

        Args:
            X: the points, one a row.
        """
        kernel = self.kernel
        return self._gram.new_points(kernel.rows_for(X) if isinstance(kernel, OnObjects) else X)


class Problem(OnRows):
    """An SVM problem. Each argument is kept as an attribute."""

    name: str
    signs: Vector  # ±1 for each row. Regression has none.
    loss = "hinge"
    intercept = "free"
    intercept_scaling = 1.0
    variable = ""  # The part of an answer that it has beside b: "rho" or "epsilon".
    divides = False  # Whether answers are divided by a margin that is a variable.
    form: StandardForm

    def _read_loss_and_intercept(self, loss: Any, intercept: Any, scaling: Any) -> dict[str, Any]:
        """Returns them as arguments of `StandardForm`."""
        self.loss = read_option(loss, "loss", tuple(LOSSES))
        self.intercept = read_option(intercept, "intercept", ("free", "none", "penalized"))
        self.intercept_scaling = as_number(scaling, "intercept_scaling")
        return {
            "loss": LOSSES[self.loss],
            "exact_rhs": (Fraction(0),) if self.intercept == "free" else (),
            "intercept_scaling": self.intercept_scaling if self.intercept == "penalized" else 0.0,
        }

    def _state(self, sides: list[tuple[Any, Any]], factors: Any = (1, 1), **form: Any) -> None:
        """Build the standard form, and freeze. Each (signs, levels) gives a constraint a row."""
        kept, n = np.flatnonzero(self.sample_weight), self._gram.size
        signs, levels = (
            np.concatenate([np.broadcast_to(part, n)[kept] for part in parts])
            for parts in zip(*sides, strict=True)
        )
        rows, given = np.tile(kept, len(sides)), self._gram.given
        balanced = form["exact_rhs"] and not sum(form["exact_rhs"])
        if given and given.centre is not None and not balanced:
            raise InvalidProblemError(given.refusal)
        Frozen.__post_init__(self)
        self.form = StandardForm(
            gram=self._gram,
            rows=rows,
            signs=signs,
            levels=levels,
            weights=self.sample_weight[rows],
            factors=(Fraction(factors[0]), Fraction(factors[1])),
            regression=len(sides) == 2,
            **form,
        )
        self._frozen = True

    def to_point(self, answer: Answer | Exact) -> Point:
        """The way to the standard form.

        Args:
            answer: an answer to this problem.
        """
        for name in ("rho", "epsilon"):
            if (value := getattr(answer, name)) is not None and name != self.variable:
                self._require_as_stated(name, value)
        coef = answer.on_all_rows(self)
        return Point(coef, answer.weights_for(self), self._centred(answer.b, coef, 1))

    def _require_as_stated(self, name: str, value: Any) -> None:
        if (stated := getattr(self, name, None)) is None:
            hint = " If it is LIBSVM's rho, give b = −rho." if name == "rho" else ""
            raise InvalidProblemError(f"{self.name} has no {name} to be tested.{hint}")
        if not agree(value, stated):
            raise InvalidProblemError(f"The problem has {name} = {stated:g}, not {value:g}.")

    def from_point(self, point: Point) -> dict[str, Any]:
        """The way back: the parts of an answer.

        Args:
            point: an answer in the scale of the standard form.
        """
        return {"coef": point.coef, "w": point.w, "b": self._centred(point.b, point.coef, -1)}

    def _centred(self, b: Any, coef: Any, sign: int) -> Any:
        """b ± m·coef, with one rounding at most: taking mᵢ + mⱼ off K takes m·coef off f."""
        if (centre := self._gram.centre) is None or b is None or coef is None:
            return b
        if coef.dtype == object:
            return b + sign * exact_product(centre[None], coef)[0]
        return accurate_dot(np.append(sign * centre, 1.0), np.append(coef, b)).mid

    @abstractmethod
    def textbook(self, point: Point, f: Vector) -> Textbook:
        """The model's own formulas at an answer.

        Args:
            point: an answer in the scale of the standard form.
            f: the function of `point` at the rows.
        """

    def _imbalance(self, point: Point) -> float:
        """How far Σ coef is from what the kind of intercept asks of it."""
        if self.intercept == "none":
            return 0.0
        asked = point.b / self.intercept_scaling**2 if self.intercept == "penalized" else 0.0
        return abs(point.coef.sum() - asked)

    @property
    def caps(self) -> Vector:
        """Cᵢ for each row: C times the row's weight and its class's weight."""
        caps = np.zeros(self._gram.size)
        caps[self.form.rows] = self.form.C
        return caps

    def gram(self) -> Matrix:
        """The n × n matrix of kernel values."""
        n = self._gram.size
        require_memory(16 * n * n, f"A {n:,} × {n:,} Gram matrix", "Call the kernel on blocks.")
        return (
            np.array(self._gram.as_given(self.X, np.arange(n)))
            if self._gram.given
            else self.kernel(self.X, self.X)
        )

    def baseline(self, Z: Points) -> Ball:
        """What the model takes off g + b at these points, to give f.

        Args:
            Z: points that `new_points` has checked.
        """
        return Ball(0.0)

    def predictions(self, decisions: Vector) -> NDArray[Any]:
        """What values of f mean in the caller's terms.

        Args:
            decisions: values of f.
        """
        return decisions

    def title(self) -> str:
        shown = [
            f"{name} = {value:g}"
            for name in ("C", "nu", "epsilon", "delta", "tau")
            if (value := getattr(self, name, None)) is not None
        ]
        if self.arguments().get("loss", "hinge") != "hinge":
            shown.append(f"{self.loss.removesuffix('_hinge')} loss")
        if self.intercept != "free":
            shown.append("no intercept" if self.intercept == "none" else "penalised intercept")
        if np.any(self.sample_weight != 1) or getattr(self, "class_weight", None):
            shown.append("weighted")
        n, d = self.X.shape
        return f"{self.name} on {n:,} × {d:,}, {self.kernel!r}, {', '.join(shown)}"

    def report_rows(self) -> Rows:
        return []

    def to_dict(self) -> dict[str, Any]:
        """The model and its settings. The data are left out."""
        data = ("X", "y", "sample_weight")
        settings = {name: value for name, value in self.arguments().items() if name not in data}
        n, d = self.X.shape
        return plain({"model": self.name, "rows": n, "columns": d, **settings})


class TwoClassProblem(Problem):
    """`y` holds any two labels. `classes` lists them in order; the last has sign +1."""

    def _read_labels(self, y: Any) -> None:
        self.y, self.classes, self.signs = read_labels(y, self._gram.size)
        for sign, label in zip((-1, 1), self.classes.tolist(), strict=True):
            if not self.sample_weight[self.signs == sign].any():
                raise InvalidProblemError(
                    f"Every row of class {label!r} has weight zero, which leaves one class. "
                    "Give some row of each class a positive weight."
                )

    def predictions(self, decisions: Vector) -> NDArray[Any]:
        return self.classes[(decisions > 0).astype(int)]

    def report_rows(self) -> Rows:
        return [
            (f"class {sign:+d}", f"{label!r}, {int((self.signs == sign).sum()):,} rows")
            for sign, label in zip((-1, 1), self.classes.tolist(), strict=True)
        ]


def as_problem(value: Any, *, convex: bool = True) -> Problem:
    if not isinstance(value, Problem):
        hint = " A changed formulation is proved by solve, and its answers judged by check."
        parts = " Give the problem of one of its `parts`."
        raise InvalidProblemError(
            f"Expected a problem such as SVCProblem(X, y), not {type(value).__name__}."
            + hint * getattr(value, "changed", False)
            + parts * isinstance(value, OnRows)
        )
    if convex and value.form.gram.refusal:
        raise InvalidProblemError(value.form.gram.refusal)
    return value
