"""Independent jobs, here or through joblib."""

import math
import re
import time
from collections.abc import Callable, Iterator, Sequence
from numbers import Integral
from typing import Any

from cvxsvm._util.deadline import LEAST_TIME
from cvxsvm._util.validation import as_number
from cvxsvm.errors import InvalidProblemError


def as_finished(
    function: Callable[..., Any], jobs: Sequence[Any], n_jobs: Any
) -> Iterator[tuple[int, Any]]:
    """Each job's position and its function(*job), as they come in.

    `n_jobs` is joblib's, so None obeys `joblib.parallel_config`.
    """
    if n_jobs is not None and not (isinstance(n_jobs, Integral) and n_jobs != 0):
        raise InvalidProblemError(
            f"n_jobs must be a number of workers, or -1 for one a core, not {n_jobs!r}."
        )
    if len(jobs) < 2 or n_jobs == 1:
        return (_numbered(k, function, job) for k, job in enumerate(jobs))
    from joblib import Parallel, delayed  # Only now: one small job should not wait for it.

    # A memory map would outlive its file in a result that holds it.
    options = {"n_jobs": n_jobs, "prefer": "processes", "max_nbytes": None}
    try:
        workers = Parallel(**options, return_as="generator_unordered")
    except ValueError:  # The multiprocessing backend returns only whole lists.
        workers = Parallel(**options)
    return iter(workers(delayed(_numbered)(k, function, job) for k, job in enumerate(jobs)))


def _numbered(position: int, function: Callable[..., Any], job: Any) -> tuple[int, Any]:
    return position, function(*job)


class Deadline:
    """One time limit for jobs that may run in other processes, and so by the wall clock."""

    def __init__(self, time_limit: float | None) -> None:
        self.limit = None
        if time_limit is not None:
            self.limit = as_number(time_limit, "time_limit", infinite=True)
        self._end = time.time() + (self.limit or math.inf)

    @property
    def remaining(self) -> float | None:
        """As a `time_limit`, which must be positive."""
        return None if self.limit is None else max(self._end - time.time(), LEAST_TIME)

    def in_full(self, message: str) -> str:
        """A job's message, with the caller's limit in place of what was left of it."""
        return re.sub(r"(?<=time limit of )\S+", f"{self.limit or 0:g}", message)
