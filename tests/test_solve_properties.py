"""Seeded properties of `solve`, and its agreement with independent solvers."""

import math

import numpy as np
import pytest
import scipy.sparse as sp
import scipy.sparse.linalg
from cases import MODELS, blobs, random_problem
from peers import optimum_by_piqp
from sklearn import svm

import cvxsvm
from cvxsvm import SVCProblem, solve
from cvxsvm.kernels import RBF, Linear
from cvxsvm.solver import kkt_system

SEEDS = range(6)


def assert_same_optimum(first, second):
    # The bounds include their own rounding, so they must overlap with no tolerance.
    one, other = first.certificate, second.certificate
    assert max(one.lower, other.lower) <= min(one.upper, other.upper)
    assert one.upper - one.lower <= 1e-9 * one.scale


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("seed", range(12))
def test_objectives_agree_with_piqp(model, seed):
    problem = random_problem(seed, model)
    assert solve(problem).objective == pytest.approx(optimum_by_piqp(problem), rel=1e-9)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("kernel", "d", "method"),
    [
        (RBF(0.4), 3, "working sets"),
        (Linear(), 30, "constraint aggregation"),
        (Linear(), 600, "working sets"),
    ],
)
def test_problems_solved_in_pieces_agree_with_piqp(model, kernel, d, method):
    n = 250 if "svr" in model else 500
    problem = random_problem(2, model, n=n, d=d, kernel=kernel)
    solution = solve(problem)
    assert solution.stats.method == method
    assert not solution.stats.rescued
    assert solution.objective == pytest.approx(optimum_by_piqp(problem), rel=1e-9)


@pytest.mark.parametrize("C", [0.1, 100])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_osqp_brings_its_own_objective_within_a_hundredth(kernel, C):
    solution = solve(SVCProblem(*blobs(0, 2000, 8), C=C, kernel=kernel))
    reached = getattr(solution.raw.certificate, solution.stats.statement)
    assert reached == pytest.approx(solution.objective, rel=1e-2)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize(
    ("theirs", "ours", "settings"),
    [
        (svm.SVC, cvxsvm.SVCProblem, {"C": 2.0, "class_weight": "balanced"}),
        (svm.NuSVC, cvxsvm.NuSVCProblem, {"nu": 0.6}),
        (svm.SVR, cvxsvm.SVRProblem, {"C": 2.0, "epsilon": 0.2}),
        (svm.NuSVR, cvxsvm.NuSVRProblem, {"C": 2.0, "nu": 0.41}),
        (svm.OneClassSVM, cvxsvm.OneClassProblem, {"nu": 0.31}),
    ],
)
def test_decision_values_agree_with_scikit_learn(theirs, ours, settings, kernel):
    X, y = blobs(1, 61, 3)
    Z = blobs(2, 20, 3)[0]
    regression = theirs in (svm.SVR, svm.NuSVR)
    data = (X + 1,) if theirs is svm.OneClassSVM else (X, y + X[:, 0] * regression)
    model = theirs(kernel=kernel, tol=1e-10, **settings).fit(*data)
    expected = model.predict(Z) if regression else model.decision_function(Z)
    solution = solve(ours(*data, kernel=kernel, **settings))
    # LIBSVM holds its kernel values in float32.
    assert solution.decision_function(Z) == pytest.approx(expected, abs=2e-5 * abs(expected).max())


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("seed", SEEDS)
def test_row_order_changes_nothing(model, seed):
    problem = random_problem(seed, model)
    order = np.random.default_rng(seed).permutation(problem.X.shape[0])
    rows = {name: getattr(problem, name) for name in ("X", "y", "sample_weight")}
    shuffled = problem.replace(**{k: v[order] for k, v in rows.items() if v is not None})
    first, second = solve(problem), solve(shuffled)
    assert_same_optimum(first, second)
    assert first.b == pytest.approx(second.b, abs=1e-7)


@pytest.mark.parametrize("model", MODELS[:4])
@pytest.mark.parametrize("seed", SEEDS)
def test_swapping_the_labels_negates_f(model, seed):
    problem = random_problem(seed, model)
    first, second = solve(problem), solve(problem.replace(y=-problem.y))
    assert_same_optimum(first, second)
    f = first.decision_function(problem.X)
    assert second.decision_function(problem.X) == pytest.approx(-f, abs=1e-7)


@pytest.mark.parametrize("kernel", [Linear(), RBF(0.4)])
@pytest.mark.parametrize("seed", SEEDS)
def test_translation_moves_f_along(kernel, seed):
    problem = random_problem(seed, kernel=kernel, intercept="free")
    X, shift = np.round(problem.X * 256) / 256, np.array([64.0, -3, 1000])  # So X + shift is exact.
    first, second = solve(problem.replace(X=X)), solve(problem.replace(X=X + shift))
    assert_same_optimum(first, second)
    f = first.decision_function(X)
    assert second.decision_function(X + shift) == pytest.approx(f, abs=1e-7)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("seed", SEEDS)
def test_a_weight_of_two_equals_a_repeated_row(model, seed):
    problem = random_problem(seed, model, n=40 if seed else 120, sample_weight=None)
    rows = np.append(np.arange(problem.X.shape[0]), [0, 1, 7, 8])
    data = {"X": problem.X[rows]} | ({} if problem.y is None else {"y": problem.y[rows]})
    repeated = problem.replace(**data, sample_weight=None)
    assert_same_optimum(solve(repeated), solve(problem.replace(sample_weight=np.bincount(rows))))


@pytest.mark.parametrize("kernel", [Linear(), RBF(0.4)])
@pytest.mark.parametrize("n", [30, 600])
def test_a_hard_margin_is_the_limit_of_a_large_c(kernel, n):
    X, y = blobs(3, n, 20, shift=2.5)
    hard = solve(SVCProblem(X, y, C=math.inf, kernel=kernel))
    assert (y * hard.decision_function(X)).min() == pytest.approx(1)
    assert_same_optimum(hard, solve(SVCProblem(X, y, C=2 * hard.alpha.max(), kernel=kernel)))


def test_formula_callable_and_matrix_are_one_kernel():
    X, y = blobs(5, 200, 3)
    Z, kernel = blobs(6, 10, 3)[0], RBF(0.3)
    expected = solve(SVCProblem(X, y, kernel=kernel)).decision_function(Z)
    called = solve(SVCProblem(X, y, kernel=lambda A, B: kernel(A, B)))
    given = solve(SVCProblem(kernel(X, X), y, kernel="precomputed"))
    assert called.decision_function(Z) == pytest.approx(expected, abs=1e-8)
    assert given.decision_function(kernel(Z, X)) == pytest.approx(expected, abs=1e-8)


def test_empty_columns_of_sparse_data_change_nothing():
    generator = np.random.default_rng(0)
    X = sp.random_array((400, 300), density=0.03, random_state=generator, format="csr")
    y = generator.choice([-1, 1], 400)
    wide = sp.csr_array((X.data, X.indices * 10_000, X.indptr), shape=(400, 3_000_000))
    assert_same_optimum(solve(SVCProblem(X.toarray(), y)), solve(SVCProblem(wide, y)))


@pytest.mark.parametrize(("kernel", "d"), [(RBF(0.4), 3), (Linear(), 600)])
def test_conjugate_gradients_stand_in_for_a_factor_that_is_too_large(kernel, d, monkeypatch):
    calls, cg = [], scipy.sparse.linalg.cg
    monkeypatch.setattr(scipy.sparse.linalg, "cg", lambda *a, **k: calls.append(1) or cg(*a, **k))
    monkeypatch.setattr(kkt_system, "_MOST_FACTORED", 5)
    monkeypatch.setattr(kkt_system, "_MOST_FACTORED_FEATURES", 5)
    problem = SVCProblem(*blobs(0, 200, d), kernel=kernel)
    solution = solve(problem)
    assert calls
    assert not solution.stats.rescued
    assert solution.objective == pytest.approx(optimum_by_piqp(problem), rel=1e-9)
