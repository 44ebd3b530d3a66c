"""The settings, the clock, the counters and the progress bar of one solve."""

import math
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import numpy as np

from cvxsvm._util.deadline import LEAST_TIME, OutOfTime, deadline
from cvxsvm._util.progress import is_shown, progress_bar
from cvxsvm._util.validation import as_number
from cvxsvm.errors import InvalidProblemError, NotCertifiedError, TooLargeError
from cvxsvm.solution import Stats
from cvxsvm.solver.backends import exclusive

_GRACE = 0.3  # Seconds past the limit, for a stage to end by itself and its answer to be judged.
LEAST_TOL = 1e-15  # Two floats that enclose a number can be no closer, with their own rounding.


def _tolerance(value: Any, name: str) -> float:
    if not LEAST_TOL <= (number := as_number(value, name)) < 1:
        raise InvalidProblemError(
            f"{name} is a relative error, and must be from {LEAST_TOL:g} to below 1, not "
            f"{number:g}."
        )
    return number


class Monitor:
    def __init__(
        self, statement: str, tol: Any, f_tol: Any, time_limit: Any, progress: bool | None
    ) -> None:
        self.statement, self.tol = statement, _tolerance(tol, "tol")
        self.f_tol = None if f_tol is None else _tolerance(f_tol, "f_tol")
        limit = math.inf if time_limit is None else time_limit
        self.time_limit = as_number(limit, "time_limit", infinite=True)
        self.method, self.rescued = "whole", False
        self.osqp_calls = self.osqp_iterations = self.newton_steps = 0
        self.best: Any = None  # The solution that an error for the time limit is to carry.
        self.seconds: dict[str, float] = {}
        self._start, self._stage = time.perf_counter(), ""
        digits, layout = max(-math.log10(self.tol), 1.0), "{desc} {bar} {elapsed}"
        self._bar = None
        if is_shown(progress):
            self._bar = progress_bar(digits, progress, desc="gap", miniters=0, bar_format=layout)

    @contextmanager
    def running(self) -> Iterator[Monitor]:
        # Trial steps may overflow or divide by zero; only the certificate decides what is kept.
        with exclusive(), np.errstate(all="ignore"), closing(self):
            try:
                with deadline(self.remaining + _GRACE):
                    yield self
            except OutOfTime:
                raise NotCertifiedError(
                    f"The time limit of {self.time_limit:g} s ran out before there was a proof. "
                    "Raise time_limit.",
                    self.best,
                ) from None
            except MemoryError as error:
                raise TooLargeError(
                    f"This solve ran out of memory. Use fewer rows. {error}"
                ) from None

    @property
    def remaining(self) -> float:
        return max(self.time_limit - (time.perf_counter() - self._start), LEAST_TIME)

    @property
    def expired(self) -> bool:
        return self.remaining <= LEAST_TIME

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self._stage, start = name, time.perf_counter()
        yield
        self.seconds[name] = self.seconds.get(name, 0.0) + time.perf_counter() - start

    def reached(self, gap: float) -> None:
        """Show how many of the digits asked for have been reached."""
        if self._bar is not None:
            self._bar.set_description_str(f"{self._stage}: gap {gap:.0e}", refresh=False)
            reached = -math.log10(max(gap, self.tol)) if gap < 1 else 0.0
            self._bar.update(min(reached, self._bar.total) - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def stats(self) -> Stats:
        return Stats(**{name: getattr(self, name) for name in Stats.__dataclass_fields__})
