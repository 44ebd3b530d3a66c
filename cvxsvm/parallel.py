"""Many problems at once."""

from collections.abc import Iterable
from concurrent.futures import BrokenExecutor
from typing import Any

from joblib import Parallel, delayed

from cvxsvm._util.progress import progress_bar
from cvxsvm.certificate.certify import F_TOL, TOL
from cvxsvm.formulations import Formulation
from cvxsvm.problems import Problem, as_problem
from cvxsvm.solver import solve


def solve_many(
    problems: Iterable[Problem | Formulation],
    *,
    n_jobs: int = -1,
    tol: float = TOL,
    f_tol: float | None = F_TOL,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> list[Any]:
    """Solve each problem or formulation in a worker process, and return the solutions in order.

    Where a solve fails, its exception takes the place of its solution. `time_limit` is for each.
    Inside `joblib.parallel_config(backend="dask")` the workers are those of the Dask cluster.
    """
    jobs = [it if isinstance(it, Formulation) else as_problem(it) for it in problems]
    results: dict[int, Any] = {}
    workers = Parallel(n_jobs, prefer="processes", return_as="generator_unordered", max_nbytes=None)
    calls = (
        delayed(_attempt)(index, job, tol=tol, f_tol=f_tol, time_limit=time_limit)
        for index, job in enumerate(jobs)
    )
    with progress_bar(len(jobs), progress, unit="problem") as bar:
        try:
            for index, result in workers(calls):
                results[index] = result
                bar.update()
        except BrokenExecutor as error:  # A worker was killed. Keep what has come back.
            return [results.get(index, error) for index in range(len(jobs))]
    return [results[index] for index in range(len(jobs))]


def _attempt(index: int, job: Problem | Formulation, **options: Any) -> tuple[int, Any]:
    try:
        return index, solve(job, **options, progress=False)
    except Exception as error:
        return index, error
