"""What the five estimators share: reading the data, and showing solutions as scikit-learn does."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from cvxsvm._util.arrays import Indices, Matrix, Points, read_only
from cvxsvm.kernels import Linear
from cvxsvm.problems.arguments import named_kernel, read_weights, resolved_gamma
from cvxsvm.solution import Solution


class ReferenceEstimator(BaseEstimator):
    """`tol` is the relative duality gap to certify, and `time_limit` is in seconds. A fit that
    misses either raises `NotCertifiedError`. `shrinking`, `cache_size`, `max_iter` and
    `random_state` steer LIBSVM's search; they are accepted and have no effect.
    """

    kernel: Any
    degree: int
    gamma: float | str
    coef0: float
    tol: float
    time_limit: float | None
    verbose: bool

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Store the constructor's arguments untouched, as scikit-learn requires."""
        for name, value in arguments.items():
            if name != "self":
                setattr(self, name, value)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._precomputed
        tags.input_tags.sparse = not self._precomputed
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "solutions_")

    @property
    def _precomputed(self) -> bool:
        return isinstance(self.kernel, str) and self.kernel == "precomputed"

    def _validated(self, X: Any, y: Any = "no_validation", **options: Any) -> Any:
        sparse = False if self._precomputed else "csr"
        return validate_data(self, X, y, accept_sparse=sparse, dtype=np.float64, **options)

    def _training_data(self, *data: Any, **options: Any) -> Any:
        self.__dict__.pop("solutions_", None)  # A fit that fails must not leave the last model.
        return self._validated(*data, **options)

    def _new_points(self, X: Any) -> Points:
        check_is_fitted(self)
        return self._validated(X, reset=False)

    def _problem_options(self, X: Points, sample_weight: Any) -> dict[str, Any]:
        if sample_weight is not None:
            sample_weight = check_array(sample_weight, ensure_2d=False, input_name="sample_weight")
        weights, kernel = read_weights(sample_weight, X.shape[0]), self.kernel
        if not callable(kernel):
            X = sp.csr_array(X) if sp.issparse(X) else X
            self._gamma = resolved_gamma(self.gamma, X, weights)
            kernel = named_kernel(kernel, self._gamma, self.degree, self.coef0)
        return {"kernel": kernel, "sample_weight": weights}

    def _solver_options(self) -> dict[str, Any]:
        return {"tol": self.tol, "time_limit": self.time_limit, "progress": bool(self.verbose)}

    def _expose(
        self, X: Points, solutions: Sequence[Solution], support: Indices, dual_coef: Matrix
    ) -> None:
        self.solutions_ = tuple(solutions)
        self.certificates_ = tuple(solution.certificate for solution in solutions)
        self.certificate_ = max(self.certificates_, key=lambda each: each.relative_gap)
        self.support_ = support.astype(np.int32)
        self.support_vectors_ = np.empty((0, 0)) if self._precomputed else X[support]
        self.dual_coef_ = type(X)(dual_coef) if sp.issparse(X) else dual_coef
        self.intercept_ = self._sign * np.array([solution.b for solution in solutions]) + 0.0
        self.shape_fit_ = X.shape
        self.fit_status_ = 0

    @property
    def _sign(self) -> float:
        """With several classes scikit-learn's +1 is the first of each pair; ours is the second."""
        return 1.0 if len(self.solutions_) == 1 else -1.0

    @property
    def coef_(self) -> Matrix:
        """The weights of a linear kernel, one row for each sub-problem."""
        check_is_fitted(self)
        if not isinstance(self.solutions_[0].problem.kernel, Linear):
            raise AttributeError("coef_ is only available with a linear kernel.")
        return read_only(self._sign * np.array([solution.w for solution in self.solutions_]))


def iterations(solution: Solution) -> int:
    return solution.stats.osqp_iterations + solution.stats.newton_steps
