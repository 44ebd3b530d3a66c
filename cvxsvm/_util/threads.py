"""Our own threads in the place of those of BLAS.

NumPy and SciPy each bring a pool of threads, and the two slow each other tenfold. They also split
a sum differently for each number of threads. So BLAS is held to one thread, and large jobs are cut
into pieces that do not depend on that number, for as many threads as BLAS was allowed.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from functools import cache

from threadpoolctl import ThreadpoolController

from cvxsvm._util.deadline import check_time

_LEAST_PIECES = 4  # Starting threads takes about as long as one piece.
_POLL = 0.05  # Seconds between looks at the deadline.
_at_fork = getattr(os, "register_at_fork", lambda **_: None)  # Windows does not fork.


class ForkSafeLock:
    """A reentrant lock that a forked child does not find held by a thread that it lacks."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        _at_fork(after_in_child=self._in_child)

    def _in_child(self) -> None:
        if self._lock.acquire(blocking=False):
            self._lock.release()
        else:
            self._lock = threading.RLock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()


class _Hold:
    """The limit is one for the process, so the first to come sets it and the last lifts it."""

    def __init__(self) -> None:
        self.lock, self.limit, self.holders, self.allowed = threading.Lock(), ExitStack(), 0, 1


_hold = _Hold()


@cache
def _blas(with_scipy: bool) -> ThreadpoolController:
    """It finds only the libraries that are loaded, and SciPy's comes late if at all."""
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[int]:
    """It gives the number of threads that BLAS was allowed."""
    with (hold := _hold).lock:
        if hold.holders == 0:
            blas = _blas("scipy.linalg" in sys.modules)
            # Some libraries bring a BLAS that has no threads at all.
            hold.allowed = max((it.num_threads for it in blas.lib_controllers), default=1)
            hold.limit.enter_context(blas.limit(limits=1))
        hold.holders += 1
    try:
        yield hold.allowed
    finally:
        with hold.lock:
            hold.holders -= 1
            if hold.holders == 0:
                hold.limit.close()


def in_parallel[Piece](work: Callable[[Piece], None], pieces: Sequence[Piece]) -> None:
    """Do the work on each piece. No two pieces may write to the same place."""

    def on_time(piece: Piece) -> None:
        check_time()
        work(piece)

    with one_blas_thread() as threads:
        if threads == 1 or len(pieces) < _LEAST_PIECES:
            for piece in pieces:
                on_time(piece)
            return
        context = copy_context()  # With the deadline, and NumPy's handling of errors.
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(lambda piece: context.copy().run(on_time, piece), pieces))


def interruptibly[Result](call: Callable[[], Result]) -> Result:
    """For a long call into a library that frees the interpreter, but heeds neither Ctrl-C nor our
    deadline. It runs in a thread of its own, which either of those abandons."""
    outcome = Future[Result]()

    def run() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:  # Rust's panics are no Exception.
            outcome.set_exception(error)

    threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
    while not wait([outcome], _POLL).done:
        check_time()
    return outcome.result()


def _after_fork() -> None:
    """The threads that held the limit are not in the child."""
    global _hold
    _hold.limit.close()
    _hold = _Hold()


_at_fork(after_in_child=_after_fork)
