"""The public `solve`. It adds several classes to the solver's own."""

from typing import TYPE_CHECKING, Any, overload

from cvxsvm._util.progress import progress_bar
from cvxsvm._util.workers import Deadline, as_finished
from cvxsvm.certificate.certify import F_TOL, TOL
from cvxsvm.errors import InfeasibleError, NotCertifiedError
from cvxsvm.multiclass.solution import MulticlassSolution, Solved
from cvxsvm.problems import MulticlassProblem, Problem
from cvxsvm.problems.part_answers import answers_by_part

if TYPE_CHECKING:
    from cvxsvm.formulations import Formulation
    from cvxsvm.solution import Solution


@overload
def solve(problem: Problem, **options: Any) -> Solution: ...


@overload
def solve(problem: MulticlassProblem, **options: Any) -> MulticlassSolution: ...


@overload
def solve(problem: Formulation, **options: Any) -> Any: ...


def solve(  # type: ignore[misc]
    problem: Problem | MulticlassProblem | Formulation,
    *,
    tol: float = TOL,
    f_tol: float | None = F_TOL,
    refine: bool = True,
    warm_start: Any = None,
    time_limit: float | None = None,
    progress: bool | None = None,
    n_jobs: int | None = None,
) -> Any:
    """Solve, and prove both the optimal value and the model; or raise `NotCertifiedError`.

    It returns a `Solution`. A changed formulation gives a `ModifiedSolution`, and a
    `MulticlassProblem` a `MulticlassSolution`, in which each part is proved.

    Args:
        problem: a problem, or its `primal` or `dual` to choose the statement that OSQP is given.
        tol: upper − lower is proved to be at most this times |optimum|. From 1e-15.
        f_tol: f at the training rows is proved to be within this share of its spread of an optimal
            model, and an explicit w within this share of ‖w‖. None asks for the value alone.
        refine: if False, return OSQP's own answer to the whole problem, with its true certificate,
            and do not raise for missing the tolerances.
        warm_start: an answer or solution with the same rows, to start from.
        time_limit: seconds after which to stop, for all parts together.
        progress: whether to show a bar. By default, on a terminal after two seconds.
        n_jobs: how many joblib workers share the parts of a `MulticlassProblem`; -1 is one a core.
            By default there are none, unless `joblib.parallel_config` sets a number.
    """
    from cvxsvm.solver import (
        solve as solve_one,  # Only now: it imports CVXPY, which predicting does not need.
    )

    options: dict[str, Any] = {"tol": tol, "f_tol": f_tol, "refine": refine}
    if not isinstance(problem, MulticlassProblem):
        return solve_one(
            problem, **options, warm_start=warm_start, time_limit=time_limit, progress=progress
        )
    parts, deadline, solved = problem.parts, Deadline(time_limit), {}
    starts = [None] * len(parts) if warm_start is None else answers_by_part(problem, warm_start)
    if len(parts) == 1:
        options |= {"warm_start": starts[0], "time_limit": time_limit, "progress": progress}
        return MulticlassSolution.of_pair(problem, solve_one(parts[0].problem, **options))
    jobs = [
        (part.problem, part.name, deadline, options | {"warm_start": start, "progress": False})
        for part, start in zip(parts, starts, strict=True)
    ]
    with progress_bar(len(jobs), progress, unit="part") as bar:
        for k, result in as_finished(_solved, jobs, n_jobs):
            solved[k] = result
            bar.update()
    return MulticlassSolution(problem, tol, f_tol, tuple(solved[k] for k in range(len(jobs))))


def _solved(problem: Problem, name: str, deadline: Deadline, options: dict[str, Any]) -> Solved:
    from cvxsvm.solver import solve as solve_one

    try:
        return Solved.of(solve_one(problem, **options, time_limit=deadline.remaining))
    except (InfeasibleError, NotCertifiedError) as error:
        error.args = (f"{name}: {deadline.in_full(str(error))}",)
        raise
