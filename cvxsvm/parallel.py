"""Many problems at once."""

from collections.abc import Iterable
from concurrent.futures import BrokenExecutor
from typing import Any

from cvxsvm._util.progress import progress_bar
from cvxsvm._util.workers import as_finished
from cvxsvm.certificate.certify import F_TOL, TOL
from cvxsvm.formulations import Formulation
from cvxsvm.multiclass import solve
from cvxsvm.problems import MulticlassProblem, Problem, as_problem


def solve_many(
    problems: Iterable[Problem | MulticlassProblem | Formulation],
    *,
    n_jobs: int = -1,
    tol: float = TOL,
    f_tol: float | None = F_TOL,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> list[Any]:
    """Solve each problem in a worker process, and return the solutions in order.

    Where a solve fails, its exception takes the place of its solution. Inside
    `joblib.parallel_config(backend="dask")` the workers are those of the Dask cluster.

    Args:
        problems: problems or formulations, as `solve` takes them.
        n_jobs: the number of workers; -1 is one a core.
        tol: as in `solve`.
        f_tol: as in `solve`.
        time_limit: seconds, for each problem.
        progress: whether to show a bar. By default, on a terminal after two seconds.
    """
    options = {"tol": tol, "f_tol": f_tol, "time_limit": time_limit}
    jobs = [
        (it if isinstance(it, Formulation | MulticlassProblem) else as_problem(it), options)
        for it in problems
    ]
    results: dict[int, Any] = {}
    with progress_bar(len(jobs), progress, unit="problem") as bar:
        try:
            for index, result in as_finished(_attempt, jobs, n_jobs):
                results[index] = result
                bar.update()
        except BrokenExecutor as error:  # A worker was killed. Keep what has come back.
            return [results.get(index, error) for index in range(len(jobs))]
    return [results[index] for index in range(len(jobs))]


def _attempt(job: Any, options: dict[str, Any]) -> Any:
    try:
        return solve(job, **options, progress=False, n_jobs=1)
    except Exception as error:
        return error
