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
        """Solve the problem on these data, and prove the answer.

        Args:
            X: the training rows: an array, a list, a DataFrame or a SciPy sparse matrix.
            y: the target of each row.
            sample_weight: a weight for each row. 0 leaves the row out.
        """
        X, y = self._training_data(X, y, y_numeric=True)
        self._fit_problem(X, self._problem(X, y, **self._problem_options(X, sample_weight)))
        return self

    def _problem(self, X: Any, y: Any, **options: Any) -> Problem:
        raise NotImplementedError

    def predict(self, X: Any) -> Vector:
        """The prediction at each point.

        Args:
            X: the points, one a row.
        """
        return self._decisions(X)


class ReferenceSVR(_Regressor):
    """scikit-learn's `SVR`, certified: minimise ½‖w‖² + Σ Cᵢ·max(0, |yᵢ − f(xᵢ)| − ε).

    It adds `solution_` and `certificate_`. `tol` is that of `cvxsvm.solve`.

    Args:
        C: the cost of a unit of slack.
        epsilon: the half-width of the tube, within which an error costs nothing.
        kernel: "linear", "rbf", "poly", "sigmoid", "precomputed", a `Kernel`, or a callable k(A,
            B).
        degree: of kernel="poly".
        gamma: of a kernel that is given by name: a number, "scale" or "auto", as in scikit-learn.
        coef0: of kernel="poly" or "sigmoid".
        tol: the relative width to which the optimal value is proved.
        time_limit: seconds after which the fit raises `NotCertifiedError`.
        verbose: whether to show a progress bar.
        shrinking: accepted, with no effect.
        cache_size: accepted, with no effect.
        max_iter: accepted, with no effect.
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

    Args:
        nu: between 0 and 1. It is at least the share of margin errors, and at most that of support
            vectors.
        C: the cost of a unit of slack.
        kernel: "linear", "rbf", "poly", "sigmoid", "precomputed", a `Kernel`, or a callable k(A,
            B).
        degree: of kernel="poly".
        gamma: of a kernel that is given by name: a number, "scale" or "auto", as in scikit-learn.
        coef0: of kernel="poly" or "sigmoid".
        tol: the relative width to which the optimal value is proved.
        time_limit: seconds after which the fit raises `NotCertifiedError`.
        verbose: whether to show a progress bar.
        shrinking: accepted, with no effect.
        cache_size: accepted, with no effect.
        max_iter: accepted, with no effect.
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

    Args:
        nu: between 0 and 1. It is at least the share of margin errors, and at most that of support
            vectors.
        kernel: "linear", "rbf", "poly", "sigmoid", "precomputed", a `Kernel`, or a callable k(A,
            B).
        degree: of kernel="poly".
        gamma: of a kernel that is given by name: a number, "scale" or "auto", as in scikit-learn.
        coef0: of kernel="poly" or "sigmoid".
        tol: the relative width to which the optimal value is proved.
        time_limit: seconds after which the fit raises `NotCertifiedError`.
        verbose: whether to show a progress bar.
        shrinking: accepted, with no effect.
        cache_size: accepted, with no effect.
        max_iter: accepted, with no effect.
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
        """Solve the problem on these data, and prove the answer.

        Args:
            X: the training rows: an array, a list, a DataFrame or a SciPy sparse matrix.
            y: ignored.
            sample_weight: a weight for each row. 0 leaves the row out.
        """
        X = self._training_data(X)
        options = self._problem_options(X, sample_weight)
        self._fit_problem(X, OneClassProblem(X, nu=self.nu, **options))
        self.offset_ = -self.intercept_
        return self

    def decision_function(self, X: Any) -> Vector:
        """Negative for an outlier, and exactly 0 for a row that may lie on the boundary.

        Args:
            X: the points, one a row.
        """
        return self._decisions(X)

    def score_samples(self, X: Any) -> Vector:
        """f at each point, without the intercept.

        Args:
            X: the points, one a row.
        """
        return self.decision_function(X) + self.offset_

    def predict(self, X: Any) -> Indices:
        """The prediction at each point.

        Args:
            X: the points, one a row.
        """
        decisions = self.decision_function(X)
        return self.solution_.problem.predictions(decisions)
