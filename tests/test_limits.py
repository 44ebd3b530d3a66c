"""Time, signals, threads, forks and memory. None of these tests reads a clock."""

import os
import signal
import subprocess
import sys
import threading
from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import osqp
import pytest
from cases import blobs
from threadpoolctl import threadpool_info, threadpool_limits

import cvxsvm
from cvxsvm import NotCertifiedError, NuSVCProblem, SVCProblem, solve
from cvxsvm._util import deadline, limits, threads
from cvxsvm.solver import backends, kernel_cache

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It needs fork and /proc.")


class Clock:
    """It stands still, and then passes every deadline at its nth reading."""

    def __init__(self, readings):
        self.left = readings

    def perf_counter(self):
        self.left -= 1
        return 0.0 if self.left >= 0 else 1e9


@pytest.mark.parametrize("model", [SVCProblem, NuSVCProblem])
def test_a_solve_that_is_cut_off_anywhere_carries_an_answer(model, monkeypatch):
    problem = model(*blobs(0, 700, 4), kernel="rbf")
    monkeypatch.setattr(deadline, "time", clock := Clock(10**6))
    optimum = solve(problem, time_limit=1000).objective
    readings, gaps = 10**6 - clock.left, []
    assert readings > 5
    for cut in np.linspace(1, readings - 1, 5).astype(int):
        monkeypatch.setattr(deadline, "time", Clock(cut))
        with pytest.raises(NotCertifiedError, match="time limit of 1000 s") as caught:
            solve(problem, time_limit=1000)
        certificate = caught.value.solution.certificate
        assert certificate.lower <= optimum <= certificate.upper
        gaps.append(certificate.relative_gap)
    assert gaps[-1] < 1e-10 < gaps[0]


def test_a_library_call_is_abandoned_at_the_deadline():
    never = threading.Event()
    with deadline.deadline(0), pytest.raises(deadline.OutOfTime):
        threads.interruptibly(never.wait)
    never.set()
    assert threads.interruptibly(lambda: 3) == 3
    with pytest.raises(ZeroDivisionError):
        threads.interruptibly(lambda: 1 / 0)


@pytest.mark.parametrize("handled", [False, True])
def test_the_programs_own_handler_decides_what_ctrl_c_does_in_osqp(handled):
    statuses = iter([osqp.SolverStatus.OSQP_SIGINT, osqp.SolverStatus.OSQP_SOLVED])
    solver = SimpleNamespace(
        solve=lambda **_: SimpleNamespace(info=SimpleNamespace(status_val=next(statuses)))
    )
    seen = []
    handler = (lambda *_: seen.append(1)) if handled else signal.default_int_handler
    before = signal.signal(signal.SIGINT, handler)
    try:
        if handled:
            assert backends._solve(solver).info.status_val == osqp.SolverStatus.OSQP_SOLVED
            assert seen == [1]
        else:
            with pytest.raises(KeyboardInterrupt):
                backends._solve(solver)
    finally:
        signal.signal(signal.SIGINT, before)


def blas_threads():
    return sorted(it["num_threads"] for it in threadpool_info() if it["user_api"] == "blas")


def test_any_number_of_threads_gives_the_same_bits(monkeypatch):
    monkeypatch.setattr(kernel_cache, "_PIECE", 1)
    pools, pool = [], threads.ThreadPoolExecutor
    monkeypatch.setattr(threads, "ThreadPoolExecutor", lambda n: pools.append(n) or pool(n))
    problem, found = SVCProblem(*blobs(0, 1500, 6), kernel="rbf"), []
    for count in (1, 3):
        with threadpool_limits(count, "blas"):
            before, solution = blas_threads(), solve(problem)
            assert set(pools) == {count} - {1}
            assert blas_threads() == before
        certificate = solution.certificate
        found.append((solution.coef.tobytes(), solution.b, certificate.lower, certificate.f_error))
    assert found[0] == found[1]


def test_a_cache_that_holds_few_rows_changes_only_the_speed(monkeypatch):
    problem = SVCProblem(*blobs(0, 900, 6), C=10, kernel="rbf")
    roomy = solve(problem)
    for rows in (0, 50, 120):
        monkeypatch.setattr(kernel_cache, "CACHE_BYTES", rows * 900 * 4)
        assert solve(problem).coef == pytest.approx(roomy.coef, abs=1e-7)


def run(script):
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@on_linux
def test_a_child_that_is_forked_during_a_solve_can_solve():
    script = """
import os, signal, threading, cvxsvm
from cvxsvm.arithmetic.precise import working_precision
from cvxsvm.solver.backends import exclusive
inside, done = threading.Event(), threading.Event()
def hold():
    with exclusive(), working_precision(99):
        inside.set(); done.wait()
threading.Thread(target=hold).start(); inside.wait()
if (child := os.fork()) == 0:
    signal.alarm(60)
    print(cvxsvm.solve(cvxsvm.SVCProblem([[0], [1]], [0, 1], kernel="rbf"), tol=1e-15).certified)
else:
    done.set(); os.waitpid(child, 0)
"""
    assert run(script) == "True\n"


@on_linux
def test_a_job_past_the_ulimit_is_refused():
    script = """
import resource, numpy as np, psutil, cvxsvm
problem = cvxsvm.SVCProblem(np.arange(4000.0)[:, None], np.arange(4000) % 2, kernel="rbf")
state = cvxsvm.dual
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**29, -1))
try:
    state(problem)
except cvxsvm.TooLargeError as error:
    print(error)
"""
    assert "and 0.5 GiB is free" in run(script)


@pytest.mark.parametrize(
    ("line", "mount", "limit", "key"),
    [
        ("0::/outer/inner", "", "memory.max", "anon"),
        ("4:memory:/outer/inner", "memory", "memory.limit_in_bytes", "total_rss"),
    ],
)
def test_a_containers_limit_is_read(line, mount, limit, key, tmp_path):
    outer = tmp_path / "sys/fs/cgroup" / mount / "outer"
    for folder in (tmp_path / "proc/self", outer / "inner"):
        folder.mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(f"1:cpu:/{os.linesep}{line}")
    (outer / "inner" / limit).write_text("max\n")
    (outer / limit).write_text("1000\n")
    (outer / "memory.stat").write_text(f"file 500\n{key} 300\n")
    assert list(limits._under_cgroups(tmp_path)) == [700]


def test_a_changed_problem_is_refused_before_it_is_compiled(monkeypatch):
    formulation = cvxsvm.dual(SVCProblem(*blobs(0, 500, 2), kernel="rbf"))
    monkeypatch.setattr(limits, "free_memory", lambda: 2**20)
    monkeypatch.setattr(limits, "_ALWAYS_FITS", 2**24)
    with pytest.raises(cvxsvm.TooLargeError, match="A changed problem with"):
        solve(formulation.subject_to(cp.sum(formulation.alpha) <= 5))
