"""The SVM with the Huberised hinge (Rosset and Zhu, 2007; Wang, Zhu and Zou, 2008)."""

from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np

from cvxsvm._util.arrays import Vector
from cvxsvm._util.validation import as_number
from cvxsvm.arithmetic.ball import Ball
from cvxsvm.arithmetic.rational import rational
from cvxsvm.problems import Point, SVCProblem
from cvxsvm.problems.arguments import LINEAR
from cvxsvm.problems.base import Textbook
from cvxsvm.problems.losses import Loss


@dataclass(frozen=True)
class Huber(Loss):
    """ℓ(ξ) = ξ²/(2δ) up to δ, and ξ − δ/2 beyond."""

    delta: float
    bounded, smooth = True, True

    def _delta_for(self, x: Any) -> Any:
        """Fractions do not mix with floats."""
        in_floats = isinstance(x, Ball) or np.asarray(x).dtype != object
        return self.delta if in_floats else rational(self.delta)

    def _beyond(self, xi: Any) -> Any:
        excess = xi - self._delta_for(xi)
        return excess.positive_part() if isinstance(xi, Ball) else (excess + abs(excess)) / 2

    def value(self, xi: Any) -> Any:
        slope = self.slope(xi)
        return slope * slope * self._delta_for(xi) / 2 + self._beyond(xi)

    def atom(self, xi: Any) -> Any:
        return cp.huber(xi, self.delta) / (2 * self.delta)

    def ridge(self, C: Any) -> Any:
        return self._delta_for(C) / C

    def slope(self, xi: Any) -> Any:
        return (xi - self._beyond(xi)) / self._delta_for(xi)

    def gap(self, C: Any, a: Any, room: Any, slack: Any) -> Any:
        miss = self.slope(slack) - a / C
        return C * miss * miss * self._delta_for(miss) / 2 + room * self._beyond(slack)

    def in_units(self, unit: float) -> tuple[Loss, float]:
        return Huber(self.delta / unit), 1.0


class HuberProblem(SVCProblem):
    """Minimise ½‖w‖² + Σ Cᵢℓ(ξᵢ) subject to yᵢf(xᵢ) ≥ 1 − ξᵢ and ξ ≥ 0,

    where ℓ(ξ) is ξ²/(2δ) up to δ = `delta`, and ξ − δ/2 beyond. As δ nears 0 it becomes the hinge.
    The other arguments are as in `SVCProblem`.

    Args:
        X: the training rows: an array, a list, a DataFrame or a SciPy sparse matrix.
        y: a label for each row. There must be two different ones.
        C: the cost of a unit of slack.
        delta: the slack at which the loss turns from quadratic to linear.
        kernel: "linear", "rbf", "poly", "sigmoid", "precomputed", a `Kernel`, or a callable k(A,
            B).
        gamma: of a kernel that is given by name: a number, "scale" or "auto", as in scikit-learn.
        degree: of kernel="poly".
        coef0: of kernel="poly" or "sigmoid".
        sample_weight: a weight for each row. 0 leaves the row out.
        class_weight: a dict of weights by label, or "balanced".
        intercept: "free", "none" for b = 0, or "penalized" to charge for b as LIBLINEAR does.
        intercept_scaling: a penalised intercept costs ½(b/intercept_scaling)².
    """

    name = "Huberised SVM"

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        C: float = 1.0,
        delta: float = 1.0,
        kernel: Any = LINEAR,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        sample_weight: Any = None,
        class_weight: Any = None,
        intercept: str = "free",
        intercept_scaling: float = 1.0,
    ) -> None:
        self.delta = as_number(delta, "delta")
        super().__init__(
            X,
            y,
            C=as_number(C, "C"),
            kernel=kernel,
            gamma=gamma,
            degree=degree,
            coef0=coef0,
            sample_weight=sample_weight,
            class_weight=class_weight,
            intercept=intercept,
            intercept_scaling=intercept_scaling,
        )

    def _state(self, sides: Any, factors: Any = (1, 1), **form: Any) -> None:
        self.loss, form["loss"] = "huber", Huber(self.delta)
        super()._state(sides, factors, **form)

    def textbook(self, point: Point, f: Vector) -> Textbook:
        return replace(super().textbook(point, f), loss=Huber(self.delta))
