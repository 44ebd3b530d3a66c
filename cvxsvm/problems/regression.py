"""ε-SVR and ν-SVR."""

from fractions import Fraction
from typing import Any

import numpy as np

from cvxsvm._util.validation import as_number, as_vector
from cvxsvm.arithmetic.ball import UNIT_ROUNDOFF, exact_sum
from cvxsvm.problems.arguments import read_nu
from cvxsvm.problems.base import Problem
from cvxsvm.problems.general_form import GeneralForm
from cvxsvm.problems.gram import Gram


class RegressionProblem(Problem):
    """Each row gives two constraints, one for each side of the tube."""

    C: float

    def _tube(self, gram: Gram, **options: Any) -> GeneralForm:
        rows = np.tile(np.flatnonzero(self.sample_weight), 2)
        signs = np.repeat([1.0, -1.0], rows.size // 2)
        rates = {-1: Fraction(self.C), 1: Fraction(self.C)}
        levels, weights = signs * self.y[rows], self.sample_weight[rows]
        return GeneralForm.build(
            gram, rows, signs, levels, weights, rates, regression=True, **options
        )

    @property
    def floor(self) -> float:
        # The optimum is 0 only if a constant fits every target, and then b's own rounding costs
        # up to Σ Cᵢ ulp(y). All other problems have no floor.
        y = self.y[self.form.rows]
        size = float(np.abs(y).max())
        reach = np.ptp(y) / 2 if self.intercept == "free" else size
        if reach > self.form.epsilon + 16 * UNIT_ROUNDOFF * size:
            return 0.0
        return 1e-5 * float(self.form.costs.sum()) * (size**2 if self.form.squared else size)


class SVRProblem(RegressionProblem):
    """Minimise ½‖w‖² + Σ Cᵢξᵢ subject to |yᵢ − f(xᵢ)| ≤ ε + ξᵢ and ξ ≥ 0.

    Cᵢ is C times the row's weight. `loss` and `intercept` are as in `SVCProblem`.
    """

    name = "ε-SVR"

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        C: float = 1.0,
        epsilon: float = 0.1,
        kernel: Any = "linear",
        sample_weight: Any = None,
        loss: str = "hinge",
        intercept: str = "free",
        intercept_scaling: float = 1.0,
    ) -> None:
        self.C = as_number(C, "C")
        self.epsilon = as_number(epsilon, "epsilon", zero=True)
        self._read_loss_and_intercept(loss, intercept, intercept_scaling)
        self._read_rows(X, kernel, sample_weight)
        self.y = as_vector(y, "y", self.X.shape[0])
        self._freeze()

    def _general_form(self, gram: Gram) -> GeneralForm:
        return self._tube(gram, epsilon=self.epsilon, **self._loss_and_intercept())


class NuSVRProblem(RegressionProblem):
    """Minimise ½‖w‖² + Σ Cᵢ(νε + ξᵢ) subject to |yᵢ − f(xᵢ)| ≤ ε + ξᵢ and ξ ≥ 0, over ε too."""

    name = "ν-SVR"

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: Any = "linear",
        sample_weight: Any = None,
    ) -> None:
        self.nu = read_nu(nu)
        self.C = as_number(C, "C")
        self._read_rows(X, kernel, sample_weight)
        self.y = as_vector(y, "y", self.X.shape[0])
        self._freeze()

    def _general_form(self, gram: Gram) -> GeneralForm:
        half = Fraction(self.nu) * Fraction(self.C) * exact_sum(self.sample_weight) / 2
        return self._tube(gram, totals=(half, -half))
