"""C-SVC and ν-SVC, one against one for several classes."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from cvxsvm._util.arrays import Matrix, Points
from cvxsvm._util.validation import read_option
from cvxsvm.errors import InvalidProblemError
from cvxsvm.estimators.base import ReferenceEstimator, iterations
from cvxsvm.multiclass import MulticlassSolution, solve
from cvxsvm.problems import MulticlassProblem, NuSVCProblem
from cvxsvm.problems.arguments import known_weights


class _Classifier(ClassifierMixin, ReferenceEstimator):
    decision_function_shape: str
    break_ties: bool
    probability: Any
    class_weight: Any
    n_jobs: int | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve the problem on these data, and prove the answer.

        Args:
            X: the training rows: an array, a list, a DataFrame or a SciPy sparse matrix.
            y: a label for each row.
            sample_weight: a weight for each row. 0 leaves the row out.
        """
        X, y = self._training_data(X, y)
        check_classification_targets(y)
        shape = read_option(self.decision_function_shape, "decision_function_shape", ("ovr", "ovo"))
        if self.break_ties and shape == "ovo":
            raise InvalidProblemError('break_ties needs decision_function_shape="ovr".')
        if self.probability not in (False, "deprecated"):  # The second is scikit-learn's default.
            raise InvalidProblemError(
                "probability=True is not supported, since an SVM's optimum holds no "
                "probabilities. Wrap the estimator in CalibratedClassifierCV."
            )
        problem = self._problem(X, y, **self._problem_options(X, sample_weight))
        solution = solve(problem, **self._solver_options(), n_jobs=self.n_jobs)
        for pair, part in zip(problem.parts, solution.solved, strict=True):
            if part.degenerate:
                raise InvalidProblemError(
                    f"At this nu there is no margin for {pair.name}: the optimum is w = 0, which "
                    "is no classifier. Raise nu."
                )
        self._lay_out(X, solution)
        return self

    def _problem(self, X: Any, y: Any, **options: Any) -> MulticlassProblem:
        raise NotImplementedError

    def _lay_out(self, X: Points, solution: MulticlassSolution) -> None:
        """Support vectors come class by class. Pair (i, j) fills rows j − 1 and i of dual_coef_."""
        problem, coef, count = solution.problem, solution.coef.tocoo(), solution.classes.size
        codes, (first, second) = problem.codes, problem.sides[coef.row].T
        table = np.zeros((count - 1, codes.size))
        table[np.where(codes[coef.col] == second, first, second - 1), coef.col] = coef.data
        support = solution.support[np.argsort(codes[solution.support], kind="stable")]
        dual_coef = table[:, support] if count == 2 else 0.0 - table[:, support]
        self._expose(X, solution, support, dual_coef)
        self.classes_ = np.array(solution.classes)
        self.class_weight_ = np.array(problem.class_weights, np.float64)
        self.n_support_ = np.bincount(codes[support], minlength=count).astype(np.int32)
        self.n_iter_ = np.array([iterations(part.stats) for part in solution.solved])

    def decision_function(self, X: Any) -> Matrix:
        """f for two classes. For more, a score a class ("ovr") or f for each pair ("ovo").

        Args:
            X: the points, one a row.
        """
        X = self._new_points(X)
        decisions = self._fitted.decision_function(X)
        if self.classes_.size == 2:
            return decisions[:, 0]
        return (
            -decisions if self.decision_function_shape == "ovo" else self._fitted.scores(decisions)
        )

    def predict(self, X: Any) -> NDArray[Any]:
        """The prediction at each point.

        Args:
            X: the points, one a row.
        """
        X = self._new_points(X)
        if self.break_ties:
            return self.classes_[self._fitted.scores(self._fitted.decision_function(X)).argmax(1)]
        return self._fitted.predict(X)


class ReferenceSVC(_Classifier):
    """scikit-learn's `SVC`, certified: minimise ½‖w‖² + Σ Cᵢ·max(0, 1 − yᵢf(xᵢ)).

    It adds `solution_` and `certificate_` (of the worst pair of classes), and `solutions_` and
    `certificates_` for every pair. `tol` is that of `cvxsvm.solve`.

    Args:
        C: the cost of a unit of slack.
        kernel: "linear", "rbf", "poly", "sigmoid", "precomputed", a `Kernel`, or a callable k(A,
            B).
        degree: of kernel="poly".
        gamma: of a kernel that is given by name: a number, "scale" or "auto", as in scikit-learn.
        coef0: of kernel="poly" or "sigmoid".
        tol: the relative width to which the optimal value is proved.
        time_limit: seconds after which the fit raises `NotCertifiedError`.
        verbose: whether to show a progress bar.
        class_weight: a dict of weights by label, or "balanced".
        decision_function_shape: "ovr" for a score a class, or "ovo" for f of each pair.
        break_ties: whether tied votes go by the decision values, and not to the first class.
        probability: True is refused. Use `CalibratedClassifierCV`.
        shrinking: accepted, with no effect.
        cache_size: accepted, with no effect.
        max_iter: accepted, with no effect.
        random_state: accepted, with no effect.
        n_jobs: how many joblib workers share the pairs of classes.
    """

    C: float

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-8,
        time_limit: float | None = None,
        verbose: bool = False,
        class_weight: Any = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        probability: bool = False,
        shrinking: bool = True,
        cache_size: float = 200,
        max_iter: int = -1,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    def _problem(self, X: Any, y: Any, **options: Any) -> MulticlassProblem:
        class_weight = known_weights(self.class_weight, np.unique(y).tolist())
        return MulticlassProblem(X, y, C=self.C, class_weight=class_weight, **options)


class ReferenceNuSVC(_Classifier):
    """scikit-learn's `NuSVC`, certified: minimise ½‖w‖² + Σ uᵢ(max(0, ρ − yᵢf(xᵢ)) − νρ).

    It adds the attributes that `ReferenceSVC` adds.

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
        class_weight: ignored with a warning, since `NuSVC` ignores it.
        decision_function_shape: "ovr" for a score a class, or "ovo" for f of each pair.
        break_ties: whether tied votes go by the decision values, and not to the first class.
        probability: True is refused. Use `CalibratedClassifierCV`.
        shrinking: accepted, with no effect.
        cache_size: accepted, with no effect.
        max_iter: accepted, with no effect.
        random_state: accepted, with no effect.
        n_jobs: how many joblib workers share the pairs of classes.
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
        class_weight: Any = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        probability: bool = False,
        shrinking: bool = True,
        cache_size: float = 200,
        max_iter: int = -1,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())

    def _problem(self, X: Any, y: Any, **options: Any) -> MulticlassProblem:
        if self.class_weight is not None:
            warnings.warn(
                "class_weight has no effect on a ν-SVC, here as in scikit-learn. Weight a class "
                "through sample_weight.",
                stacklevel=3,
            )
        return MulticlassProblem(X, y, model=NuSVCProblem, nu=self.nu, **options)
