"""Problems at the edge of float64. --problems 2000 is the long run; -s prints its counts."""

import io
import time
from collections import Counter
from contextlib import redirect_stdout, suppress

import numpy as np
import oracle
import pytest
from hard_problems import hard_problem, widened_problem

import cvxsvm
from cvxsvm import verify

MOST_ROWS_SOLVED = 300  # No problem of this size may be refused.


def is_verified(solution, path):
    solution.save(path)
    with redirect_stdout(io.StringIO()):
        return verify.main(path) == 0


def against_a_finer_solution(solution, path):
    """verify.py proves a far smaller gap for a second solution, which then stands for the
    optimum."""
    finer = cvxsvm.solve(solution.problem, tol=1e-15, f_tol=1e-12, time_limit=120)
    if not is_verified(finer, path):
        yield "the finer solution"
    if solution.degenerate:
        return
    own, best, X = solution.certificate, finer.certificate, solution.problem.X
    f, (low, high) = finer.decision_function(X), solution.decision_bounds(X).T
    if np.any((f + best.f_error < low) | (f - best.f_error > high)):
        yield "decision_bounds"
    if np.abs(solution.decision_function(X) - f).max() > own.f_error + best.f_error:
        yield from ["f_error"] if cvxsvm.analyze_uniqueness(finer).b_unique else []
    if (
        solution.answer.w is not None
        and np.linalg.norm(solution.w - finer.w) > own.w_error + best.w_error
    ):
        yield from ["w_error"] if cvxsvm.analyze_uniqueness(finer).w_unique else []


def outcome(problem, path, most_for_oracle):
    """How a solve ended, and its time. Any exception but the two that are caught fails the test."""
    start, n = time.perf_counter(), problem.X.shape[0]
    try:
        solution = cvxsvm.solve(problem, time_limit=60)
    except cvxsvm.InfeasibleError as error:
        return "wrong: not proved infeasible" if "rounding" in str(error) else "infeasible", 0.0
    except cvxsvm.NotCertifiedError:
        return "wrong: refused" if n <= MOST_ROWS_SOLVED else "refused, large", 0.0
    seconds = (time.perf_counter() - start) * (n <= MOST_ROWS_SOLVED)
    faults = [] if is_verified(solution, path) else ["verify"]
    by_oracle = None
    with suppress(oracle.NotConverged):
        by_oracle = problem.form.size <= most_for_oracle and oracle.optimum_of(problem)
    if by_oracle:
        faults += oracle.faults(solution, by_oracle)
    elif n <= MOST_ROWS_SOLVED:
        faults += against_a_finer_solution(solution, path)
    if n <= MOST_ROWS_SOLVED:
        cvxsvm.analyze_uniqueness(solution).to_dict()
        faults += ["check"] * (cvxsvm.check(problem, solution).verdict == "fail")
    judge = (
        "the oracle" if by_oracle else "a finer solution" if n <= MOST_ROWS_SOLVED else "no more"
    )
    return f"wrong: {faults}" if faults else f"certified: verify.py, and {judge}", seconds


@pytest.mark.parametrize("draw", [hard_problem, widened_problem])
@pytest.mark.parametrize("share", range(2))
def test_hard_problems_end_well(draw, share, sweep, tmp_path):
    seeds = sweep(share, 2, quick=40)
    problems = ((seed, draw(seed)) for seed in seeds)
    quick = len(seeds) <= 20
    found = {
        seed: outcome(problem, tmp_path / "saved.json", 20 if quick else 60)
        for seed, problem in problems
        if not (quick and problem.X.size > 700)
    }
    print(
        Counter(text for text, _ in found.values()), "slowest:", max(it for _, it in found.values())
    )
    assert {seed: text for seed, (text, _) in found.items() if text.startswith("wrong")} == {}
