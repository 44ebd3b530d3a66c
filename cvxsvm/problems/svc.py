"""C-SVC (Cortes and Vapnik, "Support-vector networks", 1995)."""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Vector
from cvxsvm._util.validation import as_number
from cvxsvm.problems.answer import Point
from cvxsvm.problems.arguments import LINEAR, class_weights
from cvxsvm.problems.base import Textbook, TwoClassProblem
from cvxsvm.problems.losses import HARD_MARGIN


class SVCProblem(TwoClassProblem):
    """Minimise ½‖w‖² + Σ Cᵢξᵢ subject to yᵢf(xᵢ) ≥ 1 − ξᵢ and ξ ≥ 0, with f(x) = ⟨w, φ(x)⟩ + b.

    Cᵢ is C times the row's weight and its class's weight; `C=math.inf` is the hard margin.
    `loss="squared_hinge"` charges Cᵢξᵢ². `intercept` is "free", "none" (b = 0) or "penalized",
    which adds ½(b/intercept_scaling)² as LIBLINEAR does.

    Args:
        X: the training rows: an array, a list, a DataFrame or a SciPy sparse matrix.
        y: a label for each row. There must be two different ones.
        C: the cost of a unit of slack.
        kernel: "linear", "rbf", "poly", "sigmoid", "precomputed", a `Kernel`, or a callable k(A,
            B).
        gamma: of a kernel that is given by name: a number, "scale" or "auto", as in scikit-learn.
        degree: of kernel="poly".
        coef0: of kernel="poly" or "sigmoid".
        sample_weight: a weight for each row. 0 leaves the row out.
        class_weight: a dict of weights by label, or "balanced".
        loss: "hinge", or "squared_hinge" to charge the square of the slack.
        intercept: "free", "none" for b = 0, or "penalized" to charge for b as LIBLINEAR does.
        intercept_scaling: a penalised intercept costs ½(b/intercept_scaling)².
    """

    name = "C-SVC"

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        C: float = 1.0,
        kernel: Any = LINEAR,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        sample_weight: Any = None,
        class_weight: Any = None,
        loss: str = "hinge",
        intercept: str = "free",
        intercept_scaling: float = 1.0,
    ) -> None:
        self.C = as_number(C, "C", infinite=True)
        form = self._read_loss_and_intercept(loss, intercept, intercept_scaling)
        self._read_rows(X, kernel, sample_weight, gamma, degree, coef0)
        self._read_labels(y)
        counts = np.bincount(self.signs > 0)
        self.class_factors = tuple(class_weights(class_weight, self.classes, counts))
        is_mapping = isinstance(class_weight, Mapping)
        self._class_weight = tuple(class_weight.items()) if is_mapping else class_weight
        if math.isinf(self.C):
            form["loss"] = HARD_MARGIN
        else:
            form["factors"] = [Fraction(self.C) * weight for weight in self.class_factors]
        self._state([(self.signs, 1.0)], **form)

    @property
    def class_weight(self) -> Any:
        given = self._class_weight
        return dict(given) if isinstance(given, tuple) else given

    def textbook(self, point: Point, f: Vector) -> Textbook:
        y, (negative, positive) = self.signs, map(float, self.class_factors)
        C = self.C * self.sample_weight * np.where(y > 0, positive, negative)
        alpha = y * point.coef
        return Textbook(C, 1 - y * f, alpha, 0.0, alpha.sum(), self._imbalance(point))
