"""The regressors and the one-class machine, each of which is one problem."""

from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin, RegressorMixin

from cvxsvm._util.arrays import Indices, Points, Vector
from cvxsvm.estimators.base import ReferenceEstimator, iterations
from cvxsvm.problems import NuSVRProblem, OneClassProblem, Problem, SVRProblem
from cvxsvm.solver import solve


class _SingleProblem(ReferenceEstimator):
    def _fit_problem(self, X: Points, problem: Problem) -> None:
        solution = solve(problem, **self._solver_options())
        self._expose(X, solution, solution.support, solution.coef[None, solution.support])
        self.n_support_ = np.array([solution.support.size], np.int32)
        self.n_iter_ = iterations(solution.stats)

    def _decisions(self, X: Any) -> Vector:
        X = self._new_points(X)
        return self.solution_.decision_function(X)


class _Regressor(RegressorMixin, _SingleProblem):
    C: float

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = self._training_data(X, y, y_numeric=True)
        self._fit_problem(X, self._problem(X, y, **self._problem_options(X, sample_weight)))
        return self

    def _problem(self, X: Any, y: Any, **options: Any) -> Problem:
        raise NotImplementedError

    def predict(self, X: Any) -> Vector:
        return self._decisions(X)


class ReferenceSVR(_Regressor):
    """scikit-learn's `SVR`, certified: minimise ½‖w‖² + Σ Cᵢ·max(0, |yᵢ − f(xᵢ)| − ε).

    It adds `solution_` and `certificate_`. `tol` is that of `cvxsvm.solve`.
    """

    epsilon: float

    def __init__(
        self,
        *,
        C: float = 1.0,
        epsilon: float = 0.1,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-8,
        time_limit: float | None = None,
        verbose: bool = False,
        shrinking: bool = True,
        cache_size: float = 200,
        max_iter: int = -1,
    ) -> None:
        self._keep(locals())

    def _problem(self, X: Any, y: Any, **options: Any) -> Problem:
        return SVRProblem(X, y, C=self.C, epsilon=self.epsilon, **options)


class ReferenceNuSVR(_Regressor):
    """scikit-learn's `NuSVR`, certified: minimise ½‖w‖² + Σ Cᵢ(νε + max(0, |yᵢ − f(xᵢ)| − ε)).

    It adds `solution_`, whose `epsilon` is the tube that was found, and `certificate_`.
    `tol` is that of `cvxsvm.solve`.
    """

    nu: float

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-8,
        time_limit: float | None = None,
        verbose: bool = False,
        shrinking: bool = True,
        cache_size: float = 200,
        max_iter: int = -1,
    ) -> None:
        self._keep(locals())

    def _problem(self, X: Any, y: Any, **options: Any) -> Problem:
        return NuSVRProblem(X, y, nu=self.nu, C=self.C, **options)


class ReferenceOneClassSVM(OutlierMixin, _SingleProblem):
    """scikit-learn's `OneClassSVM`, certified: minimise ½‖w‖² + Σ uᵢ(max(0, ρ − w·φᵢ) − νρ).

    It adds `solution_` and `certificate_`. `tol` is that of `cvxsvm.solve`.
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
        tol: float = 1e-8,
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
        """Negative for an outlier, and exactly 0 for a row that may lie on the boundary."""
        return self._decisions(X)

    def score_samples(self, X: Any) -> Vector:
        return self.decision_function(X) + self.offset_

    def predict(self, X: Any) -> Indices:
        decisions = self.decision_function(X)
        return self.solution_.problem.predictions(decisions)
