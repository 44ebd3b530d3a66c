"""One machine for all classes: Crammer and Singer (2001), and Weston and Watkins (1999).

Class m has the score fₘ(x) = ⟨wₘ, φ(x)⟩ + bₘ, and the highest score wins. Column m of `w` is wₘ.
"""

from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import NDArray

from cvxsvm._util.arrays import Frozen, Matrix, Points
from cvxsvm._util.display import Reportable, Rows, plain
from cvxsvm._util.validation import as_number, as_points, column_names, read_option
from cvxsvm.arithmetic.ball import Ball
from cvxsvm.errors import InvalidProblemError
from cvxsvm.formulations import Primal
from cvxsvm.formulations.feature_map import FeatureMap
from cvxsvm.formulations.statements import Statement
from cvxsvm.problems.arguments import LINEAR, class_weights, read_classes, read_kernel, read_weights
from cvxsvm.problems.gram import Gram


def crammer_singer(X: Any, y: Any, *, intercept: str = "none", **options: Any) -> Primal:
    """Minimise ½Σ‖wₘ‖² + Σ Cᵢξᵢ subject to f_yᵢ(xᵢ) − fₘ(xᵢ) ≥ 1 − δ(m, yᵢ) − ξᵢ for every m.

    `options` are C, kernel, sample_weight, class_weight and intercept_scaling, as in `SVCProblem`.

    Args:
        X: the training rows: an array, a list, a DataFrame or a SciPy sparse matrix.
        y: a label for each row.
        intercept: "free", "none" for b = 0, or "penalized" to charge for b as LIBLINEAR does.
        options: `C`, `kernel`, `gamma`, `degree`, `coef0`, `sample_weight`, `class_weight` and
            `intercept_scaling`, as for `SVCProblem`.
    """
    data = SeveralClasses("Crammer–Singer SVM", X, y, intercept=intercept, **options)
    machine = _Machine(data)
    xi = cp.Variable(data.rows.size, name="xi")
    margins = machine.leads + cp.outer(xi, np.ones(data.classes.size)) >= 1 - data.is_own
    return machine.minimising(data.costs @ xi, {"margin": margins})


def weston_watkins(X: Any, y: Any, *, intercept: str = "free", **options: Any) -> Primal:
    """Minimise ½Σ‖wₘ‖² + Σ Cᵢξᵢₘ subject to f_yᵢ(xᵢ) − fₘ(xᵢ) ≥ 2 − ξᵢₘ and ξ ≥ 0, for m ≠ yᵢ.

    `options` are as in `crammer_singer`. `xi` lists the other classes of each row in turn.

    Args:
        X: the training rows: an array, a list, a DataFrame or a SciPy sparse matrix.
        y: a label for each row.
        intercept: "free", "none" for b = 0, or "penalized" to charge for b as LIBLINEAR does.
        options: `C`, `kernel`, `gamma`, `degree`, `coef0`, `sample_weight`, `class_weight` and
            `intercept_scaling`, as for `SVCProblem`.
    """
    data = SeveralClasses("Weston–Watkins SVM", X, y, intercept=intercept, **options)
    machine, (rows, others) = _Machine(data), np.nonzero(data.is_own == 0)
    xi = cp.Variable(rows.size, name="xi")
    constraints = {"margin": machine.leads[rows, others] >= 2 - xi, "slack": xi >= 0}
    return machine.minimising(data.costs[rows] @ xi, constraints)


class _Machine:
    """What the two share. `leads` has f_yᵢ(xᵢ) − fₘ(xᵢ), for each row i and class m."""

    def __init__(self, data: SeveralClasses) -> None:
        self._data, self._map = data, FeatureMap.of(data.gram)
        features, (n, k) = self._map.features[data.rows], data.is_own.shape
        self._w, self._b = cp.Variable((features.shape[1], k), name="w"), cp.Variable(k, name="b")
        scores = features @ self._w
        if data.intercept != "none":
            scores += cp.outer(np.ones(n), self._b)
        self.leads = cp.outer(cp.sum(cp.multiply(data.is_own, scores), axis=1), np.ones(k)) - scores

    def minimising(self, loss: cp.Expression, constraints: dict[str, Any]) -> Primal:
        objective = penalty = cp.sum_squares(self._w) / 2
        if self._data.intercept == "penalized":
            objective += cp.sum_squares(self._b) / (2 * self._data.intercept_scaling**2)
        if self._data.intercept == "free":  # Only their differences matter.
            constraints["centred"] = cp.sum(self._b) == 0
        stated = Statement.of(
            cp.Minimize(objective + loss), constraints, penalty=penalty, loss=loss
        )
        return JointPrimal(self._data, stated, self._map, name=self._data.name)  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False, repr=False)
class JointPrimal(Primal):
    """It is never in the standard form."""

    @property
    def changed(self) -> bool:
        return True

    @property
    def rows(self) -> np.ndarray:
        return self.problem.rows  # type: ignore[attr-defined]


class SeveralClasses(Reportable, Frozen):
    """The data of such a machine. It stands where a formulation has its problem."""

    def __init__(
        self,
        name: str,
        X: Any,
        y: Any,
        *,
        intercept: str,
        C: float = 1.0,
        kernel: Any = LINEAR,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        sample_weight: Any = None,
        class_weight: Any = None,
        intercept_scaling: float = 1.0,
    ) -> None:
        self.name, self.C, self.X = name, as_number(C, "C"), as_points(X)
        self.intercept = read_option(intercept, "intercept", ("free", "none", "penalized"))
        self.intercept_scaling = as_number(intercept_scaling, "intercept_scaling")
        self.kernel = read_kernel(kernel, self.X, gamma, degree, coef0)
        self.gram = Gram.of(self.kernel, self.X, column_names(X))
        if self.gram.refusal:
            raise InvalidProblemError(self.gram.refusal)
        self.y, self.classes = read_classes(y, self.gram.size)
        weights = read_weights(sample_weight, self.gram.size)
        self.rows, members = np.flatnonzero(weights), 1.0 * (self.y[:, None] == self.classes)
        if np.count_nonzero(weights @ members) < 2:
            raise InvalidProblemError("y needs two classes or more, with rows of positive weight.")
        by_class = np.array(class_weights(class_weight, self.classes, members.sum(axis=0)), float)
        self.is_own = members[self.rows]
        self.costs = self.C * weights[self.rows] * (self.is_own @ by_class)
        Frozen.__post_init__(self)

    def new_points(self, X: Any) -> Points:
        return self.gram.new_points(X)

    def baseline(self, Z: Points) -> Ball:
        return Ball(0.0)

    def predictions(self, scores: Matrix) -> NDArray[Any]:
        """Of equal scores, the first class wins."""
        return self.classes[scores.argmax(axis=1)]

    def title(self) -> str:
        n, d = self.X.shape
        settings = f"{self.classes.size} classes, {self.kernel!r}, C = {self.C:g}"
        return f"{self.name} on {n:,} × {d:,}, {settings}"

    def report_rows(self) -> Rows:
        return []

    def to_dict(self) -> dict[str, Any]:
        names = ("classes", "C", "kernel", "intercept", "intercept_scaling")
        return plain({"model": self.name, **{name: getattr(self, name) for name in names}})
