"""ε-SVR and ν-SVR."""

from typing import Any, Self

from sklearn.base import RegressorMixin

from cvxsvm._util.arrays import Vector
from cvxsvm.estimators.base import SingleProblemEstimator
from cvxsvm.problems import NuSVRProblem, Problem, SVRProblem


class _Regressor(RegressorMixin, SingleProblemEstimator):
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

    It adds `solution_` and `certificate_`. `tol` is a relative duality gap.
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
        tol: float = 1e-10,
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
    `tol` is a relative duality gap.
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
        tol: float = 1e-10,
        time_limit: float | None = None,
        verbose: bool = False,
        shrinking: bool = True,
        cache_size: float = 200,
        max_iter: int = -1,
    ) -> None:
        self._keep(locals())

    def _problem(self, X: Any, y: Any, **options: Any) -> Problem:
        return NuSVRProblem(X, y, nu=self.nu, C=self.C, **options)
