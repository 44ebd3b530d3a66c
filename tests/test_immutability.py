"""Nothing that a user can reach changes a later solve, and solving changes nothing."""

import pickle
from contextlib import suppress

import cvxpy as cp
import joblib
import numpy as np
import pytest
import scipy.sparse as sp
from cases import MODELS, blobs, random_problem

import cvxsvm
from cvxsvm.kernels import RBF

X, Y = blobs(0, 30, 3)
PROBLEMS = {
    **{f"{model}-{seed}": random_problem(seed, model) for model in MODELS for seed in range(3)},
    "sparse": cvxsvm.SVCProblem(sp.csr_array(X * (X > 0)), Y, class_weight={1: 2}),
    "sparse-rbf": cvxsvm.SVCProblem(sp.csr_array(X * (X > 0)), Y, kernel="rbf"),
    "precomputed": cvxsvm.SVCProblem(RBF(0.5)(X, X), Y, kernel="precomputed"),
    "large": cvxsvm.SVCProblem(*blobs(0, 600, 3), kernel="rbf"),
}


def reachable(value, seen):
    """Every object behind the attributes and the properties of `value`."""
    if id(value) in seen or isinstance(value, str | type):
        return
    seen[id(value)] = value
    if isinstance(value, np.ndarray):
        inner = [value.base]
    elif isinstance(value, dict | list | tuple):
        inner = list(value.values() if isinstance(value, dict) else value)
    elif isinstance(value, cp.Problem):
        inner = [constant.value for constant in value.constants()]
    elif sp.issparse(value):
        inner = [value.data, value.indices, value.indptr]
    elif type(value).__module__.startswith("cvxsvm"):
        inner = [getattr(value, name, None) for name in dir(value) if not name.startswith("__")]
    else:
        inner = []
    for item in inner:
        reachable(item, seen)


@pytest.mark.parametrize("name", PROBLEMS)
@pytest.mark.parametrize("copy", [lambda it: it, lambda it: pickle.loads(pickle.dumps(it))])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_no_reachable_array_changes_a_later_solve(name, copy):
    problem = copy(PROBLEMS[name].replace())
    solution, sides = cvxsvm.solve(problem), (cvxsvm.primal(problem), cvxsvm.dual(problem))
    bounds, seen = solution.decision_bounds(problem.X), {}
    reachable([problem, solution, sides], seen)
    assert sum(isinstance(value, np.ndarray) for value in seen.values()) > 30
    for value in seen.values():
        with suppress(ValueError):
            if isinstance(value, np.ndarray) and value.dtype.kind in "fib":
                value[...] = 7
    if sp.issparse(mine := problem.X):
        mine.data = 2 * mine.data
        problem.arguments()["X"].resize(40, 3)
    if class_weight := problem.arguments().get("class_weight"):
        class_weight[1] = 50
    for again in (problem, problem.replace(), *sides):
        assert cvxsvm.solve(again).objective == pytest.approx(solution.objective, rel=1e-10)
    assert np.array_equal(cvxsvm.solve(problem).coef, solution.coef)
    assert np.array_equal(solution.decision_bounds(problem.X), bounds)


@pytest.mark.parametrize("name", PROBLEMS)
def test_solving_leaves_the_hash_and_the_pickle_as_they_were(name):
    problem = PROBLEMS[name].replace(X=PROBLEMS[name].X)
    before = joblib.hash(problem), pickle.dumps(problem)
    solution = cvxsvm.compare(problem).dual
    solution.decision_bounds(problem.X)
    cvxsvm.check(problem, solution)
    if "C" in problem.arguments():
        cvxsvm.solve_path(problem, [0.5, 2])
    assert (joblib.hash(problem), pickle.dumps(problem)) == before
