"""What `solve` promises besides the answer: silence, determinism, limits and loud failure."""

import signal
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import osqp
import pytest
import threadpoolctl
from cases import MODELS, blobs, random_problem
from peers import optimum_by_piqp

import cvxsvm
from cvxsvm import InvalidProblemError, NotCertifiedError, SVCProblem, solve
from cvxsvm.solver import high_precision, pipeline

SIZES = [(30, "linear"), (30, "rbf"), (1500, "linear"), (600, "rbf")]


def problem_with(n, kernel):
    return SVCProblem(*blobs(0, n, 8), kernel=kernel)


@pytest.mark.parametrize(("n", "kernel"), SIZES)
def test_it_is_silent_and_deterministic_whatever_ran_before(n, kernel, capfd):
    first = solve(problem_with(n, kernel))
    solve(random_problem(1, n=n))
    second = solve(problem_with(n, kernel))
    assert np.array_equal(first.coef, second.coef)
    assert (first.b, first.stats) == (second.b, second.stats)
    assert capfd.readouterr() == ("", "")


def test_progress_is_shown_when_asked_for(capfd):
    solve(problem_with(600, "rbf"), progress=True)
    assert "gap" in capfd.readouterr().err


def test_threads_get_the_same_answers_and_leave_the_process_as_it_was():
    problems = [problem_with(n, kernel) for n, kernel in SIZES] * 2
    alone = [solve(problem) for problem in problems]

    def state():
        pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
        return pools, list(warnings.filters), signal.getsignal(signal.SIGINT), np.geterr()

    before = state()
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(solve, problems))
    assert state() == before
    assert all(np.array_equal(a.coef, b.coef) for a, b in zip(alone, together, strict=True))
    with pytest.raises(KeyboardInterrupt):  # OSQP swaps the handler where Python cannot see it.
        signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize(("n", "kernel"), SIZES)
def test_ctrl_c_that_osqp_catches_still_stops_the_solve(n, kernel, monkeypatch):
    real_solve = osqp.OSQP.solve

    def interrupted(self, *args, **kwargs):
        result = real_solve(self, *args, **kwargs)
        result.info.status_val = osqp.SolverStatus.OSQP_SIGINT
        return result

    monkeypatch.setattr(osqp.OSQP, "solve", interrupted)
    with pytest.raises(KeyboardInterrupt):
        solve(problem_with(n, kernel))


def test_an_expired_time_limit_raises_with_the_best_answer():
    with pytest.raises(NotCertifiedError, match="time limit") as caught:
        solve(problem_with(600, "rbf"), time_limit=1e-6)
    assert not caught.value.solution.certified
    assert caught.value.solution.certificate.lower <= solve(problem_with(600, "rbf")).objective


def test_unrefined_is_osqps_own_answer_with_its_true_certificate():
    problem = SVCProblem(*blobs(8, 200, 5), C=100)
    rough = solve(cvxsvm.dual(problem), refine=False)
    assert (rough.stats.osqp_calls, rough.stats.newton_steps) == (1, 0)
    assert not rough.certified
    assert rough.certificate.lower <= 4511.486433 <= rough.certificate.upper


def test_a_refusal_past_a_limit_gives_its_numbers_and_a_cure_that_works(monkeypatch):
    monkeypatch.setattr(high_precision, "MOST_VALUES", 1000)
    problem = SVCProblem(*blobs(0, 1200, 2), kernel="rbf")
    words = (
        r"f is proved to a relative \d.*, short of f_tol = 1e-14.*the limit is 1,000.*f_tol=None"
    )
    with pytest.raises(NotCertifiedError, match=words):
        solve(problem, f_tol=1e-14)
    assert solve(problem, f_tol=None).certified


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("seed", range(4))
def test_the_active_set_method_finishes_a_failed_refinement_and_says_so(model, seed, monkeypatch):
    monkeypatch.setattr(pipeline, "refine", lambda qp, space, single, point, monitor: point)
    monkeypatch.setattr(high_precision, "_MOST_CORRECTIONS", 0)
    problem = random_problem(seed, model)
    solution = solve(problem)
    assert solution.stats.rescued or solution.certificate.w_is_zero or not solution.certificate.bits
    assert solution.objective == pytest.approx(optimum_by_piqp(problem), rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_any_warm_start_leads_to_the_same_optimum(kernel):
    problem = problem_with(1500, kernel)
    cold = solve(problem)
    wild = cvxsvm.Answer(coef=np.random.default_rng(0).normal(0, 50, 1500))
    for start in (cold, wild, cvxsvm.Answer(coef=np.full(1500, np.nan))):
        assert solve(problem, warm_start=start).objective == pytest.approx(cold.objective, 1e-10)
    assert solve(problem, warm_start=cold).stats.osqp_calls < cold.stats.osqp_calls


def test_a_job_that_cannot_fit_is_refused_with_an_estimate():
    problem = SVCProblem(*blobs(0, 400_000, 1), kernel="rbf")
    for job in (lambda: solve(problem, refine=False), lambda: cvxsvm.dual(problem), problem.gram):
        with pytest.raises(cvxsvm.TooLargeError, match=r"needs about [\d,.]+ GiB"):
            job()


@pytest.mark.parametrize(
    "options",
    [{"tol": 0}, {"tol": 2}, {"tol": 1e-16}, {"f_tol": 0}, {"time_limit": -1}, {"warm_start": 3}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InvalidProblemError):
        solve(problem_with(30, "linear"), **options)


def test_an_ordinary_solve_pays_for_one_certificate():
    assert "certificate" not in vars(solve(problem_with(60, "rbf")).raw)
