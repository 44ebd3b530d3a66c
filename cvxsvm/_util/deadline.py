"""The time limit of the call in progress, for code that is far from it and may run long."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

LEAST_TIME = 1e-9  # The solvers take a time limit of 0 for none.
_END = ContextVar("end", default=math.inf)


class OutOfTime(Exception):  # Whoever sets a deadline catches it.
    pass


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    with _END.set(time.perf_counter() + seconds):
        yield


def check_time() -> None:
    if time.perf_counter() > _END.get():
        raise OutOfTime
