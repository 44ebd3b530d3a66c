"""The ν-models (Schölkopf, Smola, Williamson and Bartlett, "New support vector algorithms", 2000).

Each has one more variable t, which is −ρ or ε, and so one offset for each sign: θ = b ± t.
"""

import math
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Vector
from cvxsvm._util.validation import as_number
from cvxsvm.arithmetic.ball import UNIT_ROUNDOFF, exact_sum
from cvxsvm.errors import InvalidProblemError
from cvxsvm.problems.answer import Answer, Exact, Point
from cvxsvm.problems.arguments import LINEAR, read_nu
from cvxsvm.problems.base import Textbook, TwoClassProblem
from cvxsvm.problems.svr import RegressionProblem


class NuSVCProblem(TwoClassProblem):
    """Minimise ½‖w‖² − νWρ + Σ uᵢξᵢ subject to yᵢf(xᵢ) ≥ ρ − ξᵢ and ξ ≥ 0.

    uᵢ is the row's weight and W = Σuᵢ. Answers are divided by ρ, as in scikit-learn, so that the
    margin lies at ±1. The objective keeps the scale written here.

    Args:
        X: the training rows: an array, a list, a DataFrame or a SciPy sparse matrix.
        y: a label for each row. There must be two different ones.
        nu: between 0 and 1. It is at least the share of margin errors, and at most that of support
            vectors.
        kernel: "linear", "rbf", "poly", "sigmoid", "precomputed", a `Kernel`, or a callable k(A,
            B).
        gamma: of a kernel that is given by name: a number, "scale" or "auto", as in scikit-learn.
        degree: of kernel="poly".
        coef0: of kernel="poly" or "sigmoid".
        sample_weight: a weight for each row. 0 leaves the row out.
    """

    name, variable = "ν-SVC", "rho"
    divides = True

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        nu: float = 0.5,
        kernel: Any = LINEAR,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        sample_weight: Any = None,
    ) -> None:
        self.nu = read_nu(nu)
        self._read_rows(X, kernel, sample_weight, gamma, degree, coef0)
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
        half = (limit if self.nu >= float(limit) else Fraction(self.nu)) * sum(masses) / 2
        self._state([(self.signs, 0.0)], exact_rhs=(half, -half))

    def to_point(self, answer: Answer | Exact) -> Point:
        point = super().to_point(answer)
        rho = self._margin(point) if answer.rho is None else answer.rho
        return replace(point.times(rho or 1), t=-rho, divisor=rho or 1)

    def from_point(self, point: Point) -> dict[str, Any]:
        rho = -point.t if point.t < 0 else 0 * point.t
        parts = super().from_point(point).items()
        return {name: it if it is None else it / (rho or 1) for name, it in parts} | {"rho": rho}

    def _margin(self, point: Point) -> float:
        """The ρ by which an answer was divided: Σα = νW/ρ, or else the best ρ for this w."""
        form, w = self.form, point.w
        mass = 2 * form.rhs[0]
        if point.coef is not None:
            rho = mass / np.abs(point.coef).sum()
        else:
            g = (form.gram.features() @ w)[form.rows]
            b = form.best_offsets(g).mean() if point.b is None else point.b
            rho = (mass - form.C @ np.maximum(1 - form.signs * (g + b), 0.0)) / (w @ w)
        return float(rho) if 0 < rho < math.inf else 0.0

    def textbook(self, point: Point, f: Vector) -> Textbook:
        u, y, rho = self.sample_weight, self.signs, -point.t
        alpha, mass = y * point.coef, self.nu * u.sum()
        violation = max(abs(y @ alpha), abs(alpha.sum() - mass))
        return Textbook(u, rho - y * f, alpha, -mass * rho, 0.0, violation)


class NuSVRProblem(RegressionProblem):
    """Minimise ½‖w‖² + Σ Cᵢ(νε + ξᵢ) subject to |yᵢ − f(xᵢ)| ≤ ε + ξᵢ and ξ ≥ 0, over ε too.

    Args:
        X: the training rows: an array, a list, a DataFrame or a SciPy sparse matrix.
        y: the target of each row.
        nu: between 0 and 1. At most this share of the rows lies outside the tube.
        C: the cost of a unit of slack.
        kernel: "linear", "rbf", "poly", "sigmoid", "precomputed", a `Kernel`, or a callable k(A,
            B).
        gamma: of a kernel that is given by name: a number, "scale" or "auto", as in scikit-learn.
        degree: of kernel="poly".
        coef0: of kernel="poly" or "sigmoid".
        sample_weight: a weight for each row. 0 leaves the row out.
    """

    name, variable = "ν-SVR", "epsilon"

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: Any = LINEAR,
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        sample_weight: Any = None,
    ) -> None:
        self.nu = read_nu(nu)
        self.C = as_number(C, "C")
        self._read_rows(X, kernel, sample_weight, gamma, degree, coef0)
        half = Fraction(self.nu) * Fraction(self.C) * exact_sum(self.sample_weight) / 2
        self._state_tube(y, exact_rhs=(half, -half))

    def to_point(self, answer: Answer | Exact) -> Point:
        return replace(super().to_point(answer), t=answer.epsilon)

    def from_point(self, point: Point) -> dict[str, Any]:
        return super().from_point(point) | {"epsilon": max(point.t, 0 * point.t)}

    def textbook(self, point: Point, f: Vector) -> Textbook:
        C, alpha, epsilon = self.C * self.sample_weight, np.abs(point.coef), point.t
        mass = self.nu * C.sum()
        violation = max(abs(point.coef.sum()), alpha.sum() - mass)
        residuals = np.abs(self.y - f) - epsilon
        return Textbook(C, residuals, alpha, mass * epsilon, self.y @ point.coef, violation)
