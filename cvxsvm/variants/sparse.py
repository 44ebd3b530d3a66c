"""Linear SVMs that select features: the 1-norm SVM (Bradley and Mangasarian, 1998), and the doubly
regularised SVM, with the elastic net's penalty (Wang, Zhu and Zou, 2006)."""

from dataclasses import replace
from typing import Any

import cvxpy as cp

from cvxsvm._util.validation import as_number
from cvxsvm.errors import InvalidProblemError
from cvxsvm.formulations import Primal, primal
from cvxsvm.problems import SVCProblem


def l1_svm(X: Any, y: Any, **options: Any) -> Primal:
    """Minimise ‖w‖₁ + Σ Cᵢξᵢ subject to yᵢ(w·xᵢ + b) ≥ 1 − ξᵢ and ξ ≥ 0.

    `options` are those of `SVCProblem`, but for `kernel`. A penalised intercept adds
    |b|/intercept_scaling, as LIBLINEAR does.

    Args:
        X: the training rows: an array, a list, a DataFrame or a SciPy sparse matrix.
        y: a label for each row. There must be two different ones.
        options: the other arguments, as for `SVCProblem`.
    """
    return with_l1_penalty(_linear(X, y, options))


def with_l1_penalty(problem: SVCProblem) -> Primal:
    penalised = problem.intercept == "penalized"
    svm = primal(problem.replace(intercept="free") if penalised else problem)
    svm = svm.plus(cp.abs(svm.b) / problem.intercept_scaling) if penalised else svm
    return replace(svm.with_penalty(cp.norm1(svm.w)), name="L1-norm SVM")


def elastic_net_svm(X: Any, y: Any, *, l1: float = 1.0, l2: float = 1.0, **options: Any) -> Primal:
    """Minimise l1·‖w‖₁ + l2·½‖w‖² + Σ Cᵢξᵢ subject to yᵢ(w·xᵢ + b) ≥ 1 − ξᵢ and ξ ≥ 0.

    `options` are those of `SVCProblem`, but for `kernel`.

    Args:
        X: the training rows: an array, a list, a DataFrame or a SciPy sparse matrix.
        y: a label for each row. There must be two different ones.
        l1: the weight of ‖w‖₁.
        l2: the weight of ½‖w‖².
        options: the other arguments, as for `SVCProblem`.
    """
    l1, l2 = as_number(l1, "l1", zero=True), as_number(l2, "l2", zero=True)
    svm = primal(_linear(X, y, options))
    penalty = l1 * cp.norm1(svm.w) + l2 * cp.sum_squares(svm.w) / 2
    return replace(svm.with_penalty(penalty), name=f"Elastic-net SVM (l1 = {l1:g}, l2 = {l2:g})")


def _linear(X: Any, y: Any, options: dict[str, Any]) -> SVCProblem:
    if "kernel" in options:
        raise InvalidProblemError(
            "An L1 penalty selects columns of X, so it takes no kernel. For a sparse kernel "
            "expansion, give the kernel's matrix as X."
        )
    return SVCProblem(X, y, **options)
