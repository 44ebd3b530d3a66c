"""C-SVC, ν-SVC and the one-class machine."""

import math
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cvxsvm._util.arrays import Vector, read_only
from cvxsvm._util.display import Rows
from cvxsvm._util.validation import as_number
from cvxsvm.arithmetic.ball import UNIT_ROUNDOFF, exact_sum
from cvxsvm.errors import InvalidProblemError
from cvxsvm.problems.arguments import read_class_weights, read_labels, read_nu
from cvxsvm.problems.base import Problem
from cvxsvm.problems.floor import degenerate_floor
from cvxsvm.problems.general_form import GeneralForm
from cvxsvm.problems.gram import Gram

_UNIT_RATES = {-1: Fraction(1), 1: Fraction(1)}


class TwoClassProblem(Problem):
    """`y` holds any two labels. `classes` lists them in order; the last has sign +1."""

    def _read_labels(self, y: Any) -> None:
        self.y, self.classes, self.signs = read_labels(y, self.X.shape[0])
        for sign, label in zip((-1, 1), self.classes.tolist(), strict=True):
            if not self.sample_weight[self.signs == sign].any():
                raise InvalidProblemError(
                    f"Every row of class {label!r} has weight zero, which leaves one class. "
                    "Give some row of each class a positive weight."
                )

    def _constraints(self, margin: float) -> tuple[Any, Any, Any, Any]:
        rows = np.flatnonzero(self.sample_weight)
        return rows, self.signs[rows], np.full(rows.size, margin), self.sample_weight[rows]

    def predictions(self, decisions: Vector) -> NDArray[Any]:
        return self.classes[(decisions > 0).astype(int)]

    def report_rows(self) -> Rows:
        return [
            (f"class {sign:+d}", f"{label!r}, {int((self.signs == sign).sum()):,} rows")
            for sign, label in zip((-1, 1), self.classes.tolist(), strict=True)
        ]


class SVCProblem(TwoClassProblem):
    """Minimise ½‖w‖² + Σ Cᵢξᵢ subject to yᵢf(xᵢ) ≥ 1 − ξᵢ and ξ ≥ 0, with f(x) = ⟨w, φ(x)⟩ + b.

    Cᵢ is C times the row's weight and its class's weight; `C=math.inf` is the hard margin.
    `loss="squared_hinge"` charges Cᵢξᵢ². `intercept` is "free", "none" (b = 0) or "penalized",
    which adds ½(b/intercept_scaling)² as LIBLINEAR does.
    """

    name = "C-SVC"

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        C: float = 1.0,
        kernel: Any = "linear",
        sample_weight: Any = None,
        class_weight: Any = None,
        loss: str = "hinge",
        intercept: str = "free",
        intercept_scaling: float = 1.0,
    ) -> None:
        self.C = as_number(C, "C", infinite=True)
        self._read_loss_and_intercept(loss, intercept, intercept_scaling)
        self._read_rows(X, kernel, sample_weight)
        self._read_labels(y)
        self._class_weights = read_class_weights(class_weight, self.classes, self.signs)
        plain_value = class_weight is None or isinstance(class_weight, str)
        self.class_weight = class_weight if plain_value else dict(class_weight)
        self._freeze()

    def _general_form(self, gram: Gram) -> GeneralForm:
        hard = math.isinf(self.C)
        C = Fraction(1 if hard else self.C)
        rates = {sign: C * weight for sign, weight in self._class_weights.items()}
        return GeneralForm.build(
            gram, *self._constraints(1.0), rates, hard=hard, **self._loss_and_intercept()
        )


class NuSVCProblem(TwoClassProblem):
    """Minimise ½‖w‖² − νWρ + Σ uᵢξᵢ subject to yᵢf(xᵢ) ≥ ρ − ξᵢ and ξ ≥ 0.

    uᵢ is the row's weight and W = Σuᵢ. Answers are divided by ρ, as in scikit-learn, so that the
    margin lies at ±1. The objective and the certificate keep the scale written here.
    """

    name = "ν-SVC"

    def __init__(
        self, X: Any, y: Any, *, nu: float = 0.5, kernel: Any = "linear", sample_weight: Any = None
    ) -> None:
        self.nu = read_nu(nu)
        self._read_rows(X, kernel, sample_weight)
        self._read_labels(y)
        masses = [exact_sum(self.sample_weight[self.signs == sign]) for sign in (-1, 1)]
        limit = 2 * min(masses) / sum(masses)
        # The float nearest to the limit means the limit, even if it lies just above it.
        if self.nu > float(limit) * (1 + 2 * UNIT_ROUNDOFF):
            raise InvalidProblemError(
                f"nu = {self.nu:.10g} is infeasible: each class must carry half of the mass, so nu "
                f"can be at most {float(limit):.10g}, twice the smaller class's share of the "
                "weight. Lower nu, or weight that class up."
            )
        nu_exact = limit if self.nu == float(limit) else min(Fraction(self.nu), limit)
        self._mass = nu_exact * sum(masses)
        self._freeze()

    def _general_form(self, gram: Gram) -> GeneralForm:
        totals = (self._mass / 2, -self._mass / 2)
        return GeneralForm.build(gram, *self._constraints(0.0), _UNIT_RATES, totals=totals)

    @cached_property
    def floor(self) -> float:
        return degenerate_floor(self.form, float(self._mass))


class OneClassProblem(Problem):
    """Minimise ½‖w‖² − νWρ + Σ uᵢξᵢ subject to ⟨w, φ(xᵢ)⟩ ≥ ρ − ξᵢ and ξ ≥ 0.

    uᵢ is the row's weight and W = Σuᵢ. The decision function is ⟨w, φ(x)⟩ − ρ, so b = −ρ.
    """

    name = "one-class SVM"

    def __init__(
        self, X: Any, *, nu: float = 0.5, kernel: Any = "linear", sample_weight: Any = None
    ) -> None:
        self.nu = read_nu(nu)
        self._read_rows(X, kernel, sample_weight)
        self.signs = read_only(np.ones(self.X.shape[0]))
        self._freeze()

    def _general_form(self, gram: Gram) -> GeneralForm:
        rows = np.flatnonzero(self.sample_weight)
        weights = self.sample_weight[rows]
        mass = Fraction(self.nu) * exact_sum(weights)
        levels = np.zeros(rows.size)
        return GeneralForm.build(
            gram, rows, self.signs[rows], levels, weights, _UNIT_RATES, totals=(mass,)
        )

    @cached_property
    def floor(self) -> float:
        return degenerate_floor(self.form, float(self.form.totals[0]))

    def predictions(self, decisions: Vector) -> NDArray[Any]:
        return np.where(decisions > 0, 1, -1)
