"""What the five estimators share: reading the data, and showing solutions as scikit-learn does."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from cvxsvm._util.arrays import Indices, Matrix, Points, read_only
from cvxsvm.certificate import Certificate
from cvxsvm.kernels import Kernel, Linear
from cvxsvm.problems.arguments import named_kernel, read_weights, resolved_gamma
from cvxsvm.solution import Solution, Stats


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
    _fitted: Any  # A `Solution`, or for a classifier a `MulticlassSolution`.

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
        return "_fitted" in vars(self)

    @property
    def _precomputed(self) -> bool:
        return isinstance(self.kernel, str) and self.kernel == "precomputed"

    @property
    def _by_function(self) -> bool:
        """Then X may be anything that the function reads."""
        return callable(self.kernel) and not isinstance(self.kernel, Kernel)

    def _validated(self, X: Any, y: Any = "no_validation", **options: Any) -> Any:
        if self._by_function:
            return X if isinstance(y, str) else (X, validate_data(self, y=y, **options))
        sparse = False if self._precomputed else "csr"
        return validate_data(self, X, y, accept_sparse=sparse, dtype=np.float64, **options)

    def _training_data(self, *data: Any, **options: Any) -> Any:
        self.__dict__.pop("_fitted", None)  # A fit that fails must not leave the last model.
        return self._validated(*data, **options)

    def _new_points(self, X: Any) -> Points:
        check_is_fitted(self)
        return self._validated(X, reset=False)

    def _problem_options(self, X: Points, sample_weight: Any) -> dict[str, Any]:
        if sample_weight is not None:
            sample_weight = check_array(sample_weight, ensure_2d=False, input_name="sample_weight")
        if callable(self.kernel):
            return {"kernel": self.kernel, "sample_weight": sample_weight}
        weights = read_weights(sample_weight, X.shape[0])
        self._gamma = resolved_gamma(self.gamma, sp.csr_array(X) if sp.issparse(X) else X, weights)
        kernel = named_kernel(self.kernel, self._gamma, self.degree, self.coef0)
        return {"kernel": kernel, "sample_weight": weights}

    def _solver_options(self) -> dict[str, Any]:
        return {"tol": self.tol, "time_limit": self.time_limit, "progress": bool(self.verbose)}

    def _expose(self, X: Any, fitted: Any, support: Indices, dual_coef: Matrix) -> None:
        self._fitted = fitted
        self._table = type(X) if sp.issparse(X) and not self._by_function else np.array
        self._has_vectors = not (self._precomputed or self._by_function)
        self.support_ = support.astype(np.int32)
        self.dual_coef_ = self._table(dual_coef)
        self.intercept_ = self._sign * np.atleast_1d(fitted.b) + 0.0
        self.shape_fit_ = getattr(X, "shape", None) or (len(X),)
        self.fit_status_ = 0

    # What follows is made when asked for, so that a pickle holds the rows only once.

    @property
    def support_vectors_(self) -> Points:
        """Those rows of X. As in scikit-learn, a matrix or a function as the kernel has none."""
        check_is_fitted(self)
        if not self._has_vectors:
            return np.empty((0, 0))
        return self._table(self._fitted.problem.X[self.support_])

    @property
    def solutions_(self) -> tuple[Solution, ...]:
        """One for each pair of classes, or else the only one."""
        check_is_fitted(self)
        return getattr(self._fitted, "solutions", (self._fitted,))

    @property
    def solution_(self) -> Any:
        """The `Solution`, or with more than two classes the `MulticlassSolution`."""
        check_is_fitted(self)
        return self.solutions_[0] if self._sign > 0 else self._fitted

    @property
    def certificates_(self) -> tuple[Certificate, ...]:
        return tuple(solution.certificate for solution in self.solutions_)

    @property
    def certificate_(self) -> Certificate:
        """That of the pair with the largest relative gap."""
        solutions, solved = self.solutions_, getattr(self._fitted, "solved", ())
        return solutions[np.argmax([it.relative_gap for it in solved] or [0])].certificate

    @property
    def _sign(self) -> float:
        """With several classes scikit-learn's +1 is the first of each pair; ours is the second."""
        return 1.0 if np.size(self._fitted.b) == 1 else -1.0

    @property
    def coef_(self) -> Matrix:
        """The weights of a linear kernel, one row for each sub-problem."""
        check_is_fitted(self)
        if not isinstance(self._fitted.problem.kernel, Linear):
            raise AttributeError("coef_ is only available with a linear kernel.")
        return read_only(self._table(self._sign * np.atleast_2d(self._fitted.w)))


def iterations(stats: Stats) -> int:
    return stats.osqp_iterations + stats.newton_steps
