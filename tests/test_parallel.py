import joblib
import numpy as np
import pytest
from cases import MODELS, blobs, random_problem
from distributed import Client, LocalCluster

import cvxsvm
from cvxsvm import solve, solve_many

INSEPARABLE = cvxsvm.SVCProblem(*blobs(0, 30, 2), C=np.inf)
PROBLEMS = [random_problem(1, model) for model in MODELS]


def assert_same_as_one_by_one(results):
    assert isinstance(results[0], cvxsvm.InfeasibleError)
    assert results[0].witness.shape == (2,)
    for problem, solution in zip(PROBLEMS, results[1:], strict=True):
        assert solution.certified
        assert solution.objective == pytest.approx(solve(problem).objective, rel=1e-10, abs=1e-15)


def test_a_failure_keeps_its_place_and_loses_nothing(capsys):
    assert_same_as_one_by_one(solve_many(iter([INSEPARABLE, *PROBLEMS]), n_jobs=2, progress=True))
    assert "problem" in capsys.readouterr().err


def test_the_same_call_runs_on_a_dask_cluster():
    options = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1"}
    with (
        LocalCluster(dashboard_address="127.0.0.1:0", **options) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        assert_same_as_one_by_one(solve_many([INSEPARABLE, *PROBLEMS]))
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0
        before = sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
        assert_classes_as_one_by_one(n_jobs=-1)
        after = sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
        assert after > before


def assert_classes_as_one_by_one(n_jobs):
    X = np.random.default_rng(0).normal(size=(48, 2))
    problem = cvxsvm.MulticlassProblem(X, np.arange(48) % 4, kernel="rbf")
    solution = solve(problem, n_jobs=n_jobs)
    assert solution.certified
    expected = solve(problem, n_jobs=1).decision_function(X)
    np.testing.assert_array_equal(solution.decision_function(X), expected)
    report = cvxsvm.check(problem, solution, n_jobs=n_jobs)
    assert report.ok
    for part, own in zip(problem.parts, report.parts, strict=True):
        assert own.certificate.pair.form.gram.X is part.problem.X


def test_the_parts_of_several_classes_go_to_workers():
    assert_classes_as_one_by_one(n_jobs=2)
    problem = cvxsvm.MulticlassProblem([[0], [2], [9], [1]], [1, 1, 2, 3], C=np.inf)
    with pytest.raises(cvxsvm.InfeasibleError, match="class 1 against 3"):
        solve(problem, n_jobs=2)
    with pytest.raises(cvxsvm.InvalidProblemError, match="n_jobs"):
        solve(problem, n_jobs=0)


def test_nothing_to_do_and_wrong_input():
    assert solve_many([]) == []
    with pytest.raises(cvxsvm.InvalidProblemError, match="Expected a problem"):
        solve_many([np.ones(3)])


def test_the_multiprocessing_backend_works_too():
    with joblib.parallel_config(backend="multiprocessing"):
        assert_same_as_one_by_one(solve_many([INSEPARABLE, *PROBLEMS], n_jobs=2))
