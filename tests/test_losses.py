"""Each loss agrees with its own dual, and a new one needs nothing but its class."""

import cvxpy as cp
import numpy as np
import pytest
from cases import blobs

import cvxsvm
from cvxsvm.problems.losses import LOSSES
from cvxsvm.variants.huber import Huber


@pytest.mark.parametrize("loss", [*LOSSES.values(), Huber(1.0), Huber(0.3)], ids=repr)
def test_a_loss_is_the_conjugate_of_its_box_and_ridge(loss):
    C, a = 1.5, np.linspace(0, 1.5 if loss.bounded else 2 * loss.slope(3.0), 24_001)
    ridge = loss.ridge(C) if loss.smooth else 0.0
    for xi in (0.0, 0.25, 1.0, 3.0):
        dual = a * xi - ridge * a**2 / 2
        assert C * loss.value(xi) == pytest.approx(dual.max(), abs=1e-7)
        assert loss.gap(C, a, C - a, xi) == pytest.approx(C * loss.value(xi) - dual, abs=1e-12)
        other, factor = loss.in_units(4.0)
        assert loss.value(4 * xi) == pytest.approx(factor * 4 * other.value(xi))
        assert not loss.smooth or C * loss.slope(xi) == pytest.approx(a[dual.argmax()], abs=1e-3)


@pytest.mark.parametrize(
    ("n", "kernel"), [(40, "linear"), (1500, "linear"), (40, "rbf"), (250, "rbf")]
)
def test_a_new_loss_is_solved_and_certified(n, kernel, monkeypatch):
    monkeypatch.setitem(LOSSES, "huber", Huber(1.0))
    X, y = blobs(0, n, 8)
    problem = cvxsvm.SVCProblem(X, y, C=2, kernel=kernel, loss="huber")
    values, vectors = np.linalg.eigh(problem.gram()) if kernel == "rbf" else (None, None)
    features = X if kernel == "linear" else vectors * np.sqrt(values.clip(0))
    w, b = cp.Variable(features.shape[1]), cp.Variable()
    losses = cp.huber(cp.pos(1 - cp.multiply(y, features @ w + b)), 1) / 2
    optimum = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + 2 * cp.sum(losses))).solve(cp.CLARABEL)
    solution = cvxsvm.solve(problem)
    assert solution.objective == pytest.approx(optimum, rel=1e-7)
    assert solution.decision_function(X) == pytest.approx(features @ w.value + b.value, abs=1e-3)
    assert cvxsvm.compare(problem).agree


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_new_loss_can_leave_b_an_interval(kernel, monkeypatch):
    # Every row is on the linear part of the loss, two above f and two below.
    monkeypatch.setitem(LOSSES, "huber", Huber(1.0))
    X, y = [[0], [1], [2], [3]], np.array([10, -10, -10, 10])
    solution = cvxsvm.solve(cvxsvm.SVRProblem(X, y, epsilon=0, kernel=kernel, loss="huber"))
    tau = y - solution.problem.gram() @ np.sign(y)
    ends = tau[y < 0].max() + 1, tau[y > 0].min() - 1
    found = cvxsvm.analyze_uniqueness(solution)
    assert found.b_interval == pytest.approx(ends)
    assert solution.b == pytest.approx(np.mean(ends), abs=1e-9)
    assert found.b_unique is False or kernel == "rbf"
    low, high = solution.decision_bounds(X).T - (y - tau)
    assert np.all((low <= ends[0]) & (ends[1] <= high) & np.isfinite(high - low))
