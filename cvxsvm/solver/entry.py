"""`solve`: checks its arguments and chooses the path."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, overload

import numpy as np

from cvxsvm._util.validation import as_number
from cvxsvm.errors import InvalidProblemError, NotCertifiedError
from cvxsvm.formulations import Formulation
from cvxsvm.problems import HasAnswer, Problem, as_problem
from cvxsvm.solution import Solution
from cvxsvm.solver.audit import Audit, audit
from cvxsvm.solver.backend import exclusive
from cvxsvm.solver.first_stage import MOST_FEATURES_FOR_MEANS
from cvxsvm.solver.modified import solve_modified
from cvxsvm.solver.pipeline import certified_solution, unrefined_solution
from cvxsvm.solver.run import Run
from cvxsvm.solver.separability import require_separable


@overload
def solve(
    problem: Problem,
    *,
    tol: float = ...,
    refine: bool = ...,
    warm_start: HasAnswer | None = ...,
    time_limit: float | None = ...,
    progress: bool | None = ...,
) -> Solution: ...


@overload
def solve(problem: Formulation, **options: Any) -> Any: ...


def solve(  # type: ignore[misc]
    problem: Problem | Formulation,
    *,
    tol: float = 1e-10,
    refine: bool = True,
    warm_start: HasAnswer | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> Any:
    """Solve to a certified relative gap of `tol`, or raise `NotCertifiedError`.

    problem: a problem, or its `primal` or `dual` to choose the statement that OSQP is given.
        A changed formulation gives a `ModifiedSolution`; anything else a `Solution`.
    refine: if False, return OSQP's own answer to the whole problem, with its true certificate,
        and do not raise for missing `tol`.
    warm_start: an answer or solution with the same rows, to start from.
    time_limit: seconds after which to stop.
    progress: whether to show a bar. By default, on a terminal once a solve has taken two seconds.
    """
    formulation = problem if isinstance(problem, Formulation) else None
    problem = problem.problem if isinstance(problem, Formulation) else as_problem(problem)
    side = natural_side(problem) if formulation is None else formulation.side
    with running(side, tol, time_limit, progress) as run:
        if formulation is not None and formulation.changed:
            return solve_modified(formulation, run, refine=refine)
        require_feasible(problem, run)
        if not refine:
            return unrefined_solution(problem, run)
        solution = certified_solution(problem, run, warm_start)
        if formulation is not None and (fault := audit(formulation, solution).fault):
            raise NotCertifiedError(fault, solution)
        return solution


def solve_side(
    formulation: Formulation, tol: float, time_limit: float | None, progress: bool | None
) -> tuple[Solution, Audit]:
    """One side of a comparison: it keeps its own b, and a fault in its statement is returned."""
    with running(formulation.side, tol, time_limit, progress) as run:
        require_feasible(formulation.problem, run)
        solution = certified_solution(formulation.problem, run, None, own_offsets=True)
        return solution, audit(formulation, solution)


def natural_side(problem: Problem) -> str:
    gram = problem.form.gram
    narrow = gram.explicit and gram.used_features[1].shape[1] <= MOST_FEATURES_FOR_MEANS
    return "primal" if narrow else "dual"


@contextmanager
def running(side: str, tol: Any, time_limit: Any, progress: bool | None) -> Iterator[Run]:
    if (tol := as_number(tol, "tol")) >= 1:
        raise InvalidProblemError(f"tol is a relative gap and must be below 1, not {tol:g}.")
    if time_limit is not None:
        time_limit = as_number(time_limit, "time_limit", infinite=True)
    # Trial steps may overflow or divide by zero; only the certificate decides what is kept.
    with (
        exclusive(),
        np.errstate(all="ignore"),
        closing(Run(side, tol, time_limit, progress)) as run,
    ):
        yield run


def require_feasible(problem: Problem, run: Run) -> None:
    if problem.form.hard:
        with run.stage("separability"):
            require_separable(problem, run.remaining)
