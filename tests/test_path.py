import json
import pickle

import numpy as np
import pytest
from cases import blobs, random_problem
from numpy.testing import assert_allclose
from peers import optimum_by_piqp

import cvxsvm
from cvxsvm import SVCProblem, solve, solve_path


@pytest.mark.parametrize("model", ["svc", "svr", "nu-svr"])
@pytest.mark.parametrize("seed", range(3))
def test_each_point_is_the_optimum_in_the_order_given(model, seed):
    problem, Cs = random_problem(seed, model), [1, 0.01, 30, 0.2, 1]
    path = solve_path(problem, Cs)
    assert list(path.Cs) == Cs
    for C, solution in zip(Cs, path, strict=True):
        assert solution.certified
        assert solution.stats.osqp_calls > 0
        assert solution.objective == pytest.approx(optimum_by_piqp(problem.replace(C=C)), rel=1e-7)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_warm_starts_save_osqp_work(kernel):
    problem, Cs = SVCProblem(*blobs(0, 1200, 10), kernel=kernel), np.geomspace(0.5, 2, 6)
    warm, cold = solve_path(problem, Cs), [solve(problem.replace(C=C)) for C in Cs]
    assert_allclose([s.objective for s in warm], [s.objective for s in cold], rtol=1e-10)
    assert sum(s.stats.osqp_calls for s in warm) < sum(s.stats.osqp_calls for s in cold)


def test_it_shows_where_b_is_not_unique():
    # For x = ∓1, b fills [2C − 1, 1 − 2C] up to C = ½.
    path = solve_path(SVCProblem([[-1], [1]], [-1, 1]), [0.125, 0.25, 0.5, 1, np.inf])
    assert path.b_not_unique == [(0.125, 0.25)]
    assert_allclose(path.b_intervals[:, 1], [0.75, 0.5, 0, 0, 0], atol=1e-12)
    assert "b is not unique at C = 0.125 to 0.25" in str(path)
    assert json.loads(json.dumps(path.to_dict()))["Cs"][-1] == "inf"
    assert len(pickle.loads(pickle.dumps(path))) == 5


def test_a_failure_names_its_c_and_keeps_the_earlier_points(monkeypatch):
    monkeypatch.setattr("cvxsvm.solver.high_precision.MOST_ROWS", 10)
    problem = SVCProblem(*blobs(0, 60, 1), kernel="rbf")
    with pytest.raises(cvxsvm.NotCertifiedError, match=r"At C = 1e\+20") as caught:
        solve_path(problem, [1e20, 1])
    assert [solution.problem.C for solution in caught.value.path] == [1]


def test_bad_input():
    X, y = blobs(0, 10, 2)
    for problem, Cs, words in (
        (cvxsvm.NuSVCProblem(X, y), [1], "has no C"),
        (SVCProblem(X, y), [], "at least one"),
        (SVCProblem(X, y), 1.0, "at least one"),
        (SVCProblem(X, y), [1, -1], "C must be"),
    ):
        with pytest.raises(cvxsvm.InvalidProblemError, match=words):
            solve_path(problem, Cs)


def test_a_paths_certificates_owe_nothing_to_its_cache():
    problem = SVCProblem(*blobs(0, 600, 4), kernel="rbf")
    (solution,) = solve_path(problem, [2])
    assert solution.certificate.to_dict() == cvxsvm.certify(solution.problem, solution).to_dict()
    assert len(pickle.dumps(solution)) < 600 * 600


def test_the_report_claims_no_more_than_was_proved(monkeypatch):
    monkeypatch.setattr("cvxsvm.uniqueness.proofs._OPERATIONS", 0)  # Only fractions see these ties.
    X = np.column_stack([np.tile([1.0, -1.0], 1500), np.random.default_rng(0).normal(size=3000)])
    path = solve_path(SVCProblem(X, X[:, 0]), [1])
    assert "(undecided)" in " ".join(str(path).split())
    path.append(solve(SVCProblem(*blobs(8, 200, 5), C=100), refine=False))
    assert path.title().startswith("Uncertified")
