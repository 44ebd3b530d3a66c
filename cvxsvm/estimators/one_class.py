"""The one-class SVM."""

from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin

from cvxsvm._util.arrays import Indices, Vector
from cvxsvm.arithmetic.ball import UNIT_ROUNDOFF
from cvxsvm.estimators.base import SingleProblemEstimator
from cvxsvm.problems import OneClassProblem


class ReferenceOneClassSVM(OutlierMixin, SingleProblemEstimator):
    """scikit-learn's `OneClassSVM`, certified: minimise ½‖w‖² + Σ uᵢ(max(0, ρ − w·φᵢ) − νρ).

    It adds `solution_` and `certificate_`. `tol` is a relative duality gap.
    """

    nu: float

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-10,
        time_limit: float | None = None,
        verbose: bool = False,
        shrinking: bool = True,
        cache_size: float = 200,
        max_iter: int = -1,
    ) -> None:
        self._keep(locals())

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        X = self._training_data(X)
        options = self._problem_options(X, sample_weight)
        self._fit_problem(X, OneClassProblem(X, nu=self.nu, **options))
        self.offset_ = -self.intercept_
        return self

    def decision_function(self, X: Any) -> Vector:
        """Negative for an outlier, and exactly 0 on the boundary.

        Free support vectors lie on it, and rounding must not decide whether they are outliers.
        """
        values = self._decisions(X)
        noise = 2 * self.certificate_.kkt_violation + 64 * UNIT_ROUNDOFF * abs(self.offset_[0])
        return np.where(np.abs(values) <= noise, 0.0, values)

    def score_samples(self, X: Any) -> Vector:
        return self.decision_function(X) + self.offset_

    def predict(self, X: Any) -> Indices:
        return np.where(self.decision_function(X) >= 0, 1, -1)
