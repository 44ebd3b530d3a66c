"""`solve_exact`: its limits, its starting point, and its proof of infeasibility."""

import numpy as np

from cvxsvm._util.arrays import Vector
from cvxsvm.arithmetic.rational import Budget, Rationals, nearest_floats
from cvxsvm.errors import InfeasibleError, InvalidProblemError, NotCertifiedError, TooLargeError
from cvxsvm.exact.active_set import Unbounded, maximise
from cvxsvm.exact.gram import is_rational, used_columns
from cvxsvm.exact.program import ExactProgram
from cvxsvm.exact.solution import ExactSolution
from cvxsvm.problems import GeneralForm, Problem, as_problem
from cvxsvm.problems.stored_gram import StoredGram
from cvxsvm.solver import solve

MAX_ROWS = 5000
MAX_RANK = 300  # The lesser of rows and features, which bounds the systems to be solved.
MAX_ENTRIES = 1_000_000  # Rows times the columns of X in use.
MAX_DEGREE = 5


def solve_exact(problem: Problem) -> ExactSolution:
    """Solve in rational arithmetic, for a linear, polynomial or precomputed kernel.

    Every float in the problem means the fraction it is: 0.1 is 3602879701896397/2⁵⁵.
    """
    form = as_problem(problem).form
    if (refusal := obstacle(form)) is not None:
        raise refusal
    program = ExactProgram(form)
    try:
        return ExactSolution(problem, maximise(program, _start(problem), Budget()))
    except Unbounded as proof:
        raise _inseparable(program, proof.ray) from None


def obstacle(form: GeneralForm) -> InvalidProblemError | None:
    """The reason why this problem is not solved exactly, if there is one."""
    gram = form.gram
    if not is_rational(gram):
        return InvalidProblemError(
            f"solve_exact takes linear, polynomial and precomputed kernels, not {gram.kernel!r}. "
            'Use solve(), or pass problem.gram() with kernel="precomputed" to solve the rounded '
            "matrix exactly."
        )
    rows = np.unique(form.rows).size
    stored = isinstance(gram, StoredGram)
    columns = rows if stored else used_columns(gram.X).size
    features = rows if stored else gram.kernel.feature_count(max(columns, 1)) or rows
    for size, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (min(rows, features), MAX_RANK, "rows or features, whichever is fewer"),
        (rows * columns, MAX_ENTRIES, "entries of X"),
        (1 if stored else getattr(gram.kernel, "degree", 1), MAX_DEGREE, "as the degree"),
    ):
        if size > limit:
            return TooLargeError(
                f"solve_exact takes at most {limit:,} {what}, and this problem has {size:,}. "
                "Use solve(), whose bounds are rigorous at any size."
            )
    return None


def _start(problem: Problem) -> Vector:
    try:
        return solve(problem).certificate.multipliers
    except NotCertifiedError as error:
        if error.solution is not None and not problem.form.hard:
            return error.solution.certificate.multipliers
    except InfeasibleError:
        pass  # Floats may take a thin margin for none. The exact search decides.
    return np.zeros(problem.form.size)


def _inseparable(program: ExactProgram, ray: Rationals) -> InfeasibleError:
    """Along the ray w does not change, so its two signs weigh the same point."""
    form = program.form
    coef = program.coefficients(ray)
    coef = nearest_floats(2 * coef / np.abs(coef).sum())
    point = form.gram.features.T @ np.maximum(coef, 0.0) if form.gram.explicit else None
    if point is not None and not (form.totals.size or form.intercept_scaling):
        point = np.zeros_like(point)
    return InfeasibleError(
        "The classes are not separable, so there is no hard margin: exact arithmetic finds a point "
        "common to their convex hulls. Use a finite C.",
        point,
        np.abs(coef),
    )
