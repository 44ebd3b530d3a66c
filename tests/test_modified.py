import copy
import json
import pickle
import subprocess
import sys
from contextlib import suppress

import cvxpy as cp
import numpy as np
import pytest
from cases import MODELS, blobs, random_problem
from numpy.testing import assert_allclose
from scipy.optimize import linprog
from sklearn.datasets import load_breast_cancer

import cvxsvm
from cvxsvm import SVCProblem, dual, primal, solve
from cvxsvm.kernels import RBF

X, Y = blobs(3, 80, 4)
PROBLEM = SVCProblem(X, Y)


def by_piqp(formulation):
    problem = formulation.cvxpy_problem
    return cp.Problem(problem.objective, problem.constraints).solve(cp.PIQP, eps_abs=1e-10)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("side", [primal, dual])
def test_an_idle_change_leaves_the_plain_optimum(model, seed, side):
    problem = random_problem(seed, model)
    plain, stated = solve(problem), side(problem)
    variable = stated.w if side is primal else stated.alpha
    changed = solve(stated.subject_to(variable[0] <= 1e3))
    assert changed.objective == pytest.approx(plain.objective, rel=1e-8, abs=1e-9)
    assert changed.multipliers[0] == pytest.approx(0, abs=1e-8)
    assert changed.certified
    if cvxsvm.analyze_uniqueness(plain).b_unique and not plain.degenerate:
        expected = plain.divisor * plain.decision_function(problem.X + 0.1)
        assert_allclose(changed.decision_function(problem.X + 0.1), expected, atol=1e-4)


def test_a_weight_held_at_zero_is_a_dropped_column():
    stated = primal(SVCProblem(X * [1, 1, 1, -1], Y))
    changed = solve(stated.subject_to(stated.w >= 0))
    dropped = solve(SVCProblem(X[:, :3], Y))
    assert changed.solver == "OSQP; refined, in fractions"
    assert changed.objective == pytest.approx(dropped.objective, rel=1e-12)
    assert_allclose(changed.w, [*dropped.w, 0], atol=1e-11)
    # Stationarity in w: the multiplier makes up what the support vectors lack.
    assert_allclose(changed.multipliers[0], [0, 0, 0, X[:, 3] @ dropped.coef], atol=1e-9)


def test_an_l1_term_agrees_with_piqp_and_gives_exact_zeros():
    stated = primal(SVCProblem(np.hstack([X, blobs(4, 80, 6, shift=0)[0]]), Y))
    changed = stated.plus(6 * cp.norm1(stated.w))
    solution = solve(changed)
    assert stated.w.value is None
    assert solution.objective == pytest.approx(by_piqp(changed), rel=1e-8)
    assert np.sum(solution.w == 0) >= 3
    json.dumps(solution.to_dict(), allow_nan=False)


def test_a_ridge_on_the_dual_is_a_ridge_on_the_kernel():
    problem = SVCProblem(X, Y, kernel=RBF(0.3))
    stated = dual(problem)
    changed = solve(stated.plus(cp.sum_squares(stated.alpha) / 2))
    same = solve(SVCProblem(problem.gram() + np.eye(80), Y, kernel="precomputed"))
    assert changed.objective == pytest.approx(same.objective, rel=1e-11)
    assert_allclose(changed.alpha, same.alpha, atol=1e-9)
    assert changed.b == pytest.approx(same.b, abs=1e-9)


@pytest.mark.parametrize(("n", "d"), [(80, 4), (200, 2), (60, 1)])
def test_forcing_a_kernel_machine_on_new_points_is_training_on_them_without_slack(n, d):
    rows, y = blobs(5, n, d)
    chosen, labels = np.array([[1.0] * d, [-4.0] * d, [5.0] * d]), np.array([-1, 1, -1])
    stated = primal(SVCProblem(rows, y, kernel=RBF(0.5)))
    forced = stated.subject_to(labels[0] * stated.decision(chosen[:1]) >= 1)
    forced = solve(forced.subject_to(cp.multiply(labels[1:], stated.decision(chosen[1:])) >= 1))
    weights = np.append(np.ones(n), [1e3] * 3)
    heavy = SVCProblem(np.vstack([rows, chosen]), [*y, *labels], kernel=RBF(0.5))
    heavy = solve(heavy.replace(sample_weight=weights))
    assert heavy.slack[n:].max() < 1e-9
    assert forced.objective == pytest.approx(heavy.objective, rel=1e-6)
    grid = np.vstack([chosen, 2 * blobs(6, 50, d)[0]])
    assert_allclose(forced.decision_function(grid), heavy.decision_function(grid), atol=1e-4)
    assert list(forced.predict(chosen)) == list(labels)


def test_a_robust_margin_on_two_points_is_a_wider_one():
    # Each point may move by 0.5, so ±2 act as ±1.5: w = 2/3.
    stated = primal(SVCProblem([[-2, 0], [2, 0]], [-1, 1], C=10))
    margins = cp.multiply([-1, 1], stated.decision([[-2, 0], [2, 0]]))
    solution = solve(stated.subject_to(margins >= 1 - stated.xi + 0.5 * cp.norm2(stated.w)))
    assert (solution.solver, solution.certified, solution.certificate) == ("Clarabel", False, None)
    assert str(solution).startswith("Uncertified")
    assert_allclose(solution.w, [2 / 3, 0], atol=1e-7)
    assert solution.value(margins) == pytest.approx([4 / 3, 4 / 3], abs=1e-6)


def test_a_solution_is_a_snapshot():
    stated, bound = primal(PROBLEM), cp.Parameter(value=0.1)
    changed = stated.subject_to(stated.w <= bound)
    first = solve(changed)
    bound.value = 0.2
    assert solve(changed).w.max() == pytest.approx(0.2)
    assert first.w.max() == 0.1
    assert first.value(cp.max(stated.w - bound)) == 0
    assert bound.value == 0.2
    assert not stated.changed
    assert pickle.loads(pickle.dumps(first)).decision_function(X) == pytest.approx(
        X @ first.w + first.b
    )


def test_unrefined_is_osqps_own_answer():
    stated = primal(PROBLEM)
    rough = solve(stated.subject_to(stated.w <= 0.1), refine=False)
    assert rough.solver == "OSQP"
    assert 1e-13 < rough.residuals.worst < 1e-2


@pytest.mark.filterwarnings("ignore::FutureWarning")  # From FiniteSet.
def test_bad_changes_are_named():
    stated = primal(PROBLEM)
    with pytest.raises(cvxsvm.InvalidProblemError, match="not convex"):
        stated.subject_to(cp.norm2(stated.w) >= 1)
    with pytest.raises(cvxsvm.InvalidProblemError, match="not convex"):
        stated.plus(-cp.norm1(stated.w))
    for second in (stated.w[0] <= 0, cp.norm2(stated.w) <= 0.5, stated.w[1] <= -np.inf):
        with pytest.raises(cvxsvm.InfeasibleError, match=r"(is|appears to be) infeasible"):
            solve(stated.subject_to(stated.w[0] >= 1, second))
    for change, words in (
        (stated.plus(-1000 * stated.b), "unbounded"),
        (stated.subject_to(stated.w <= cp.Parameter(name="top")), "top has no value"),
        (stated.subject_to(stated.w == cp.Variable(4, integer=True)), "Integer"),
        (stated.subject_to(cp.FiniteSet(stated.w[0], [0, 3])), "finite sets"),
        (
            stated.subject_to(cp.FiniteSet(stated.w[0], [0, 3]), cp.norm2(stated.w) <= 9),
            "finite sets",
        ),
        (stated.plus(np.array([np.inf, 0, 0, 0]) @ stated.w), "infinite"),
        (stated.subject_to(stated.w <= np.full(4, np.nan)), "NaN"),
    ):
        with pytest.raises(cvxsvm.InvalidProblemError, match=words):
            solve(change)


def forced_machine():
    rows, y = blobs(5, 30, 2)
    stated, chosen = primal(SVCProblem(rows, y, kernel=RBF(0.5))), np.array([[6.0, 6], [-6, 6]])
    return stated, chosen, stated.subject_to(cp.diff(stated.decision(chosen)) >= 2)


def test_the_norm_of_w_is_that_of_the_whole_function():
    stated, chosen, forced = forced_machine()
    # The two φ(z) are orthonormal, so the difference alone takes ‖w‖ ≥ √2.
    with pytest.raises(cvxsvm.InfeasibleError):
        solve(forced.subject_to(cp.norm2(stated.w) <= 1.4))
    solution = solve(forced.subject_to(cp.norm2(stated.w) <= 1.5))
    points = np.vstack([stated.problem.X, chosen])
    g = solution.decision_function(points) - solution.b
    assert g @ np.linalg.solve(RBF(0.5)(points, points), g) == pytest.approx(1.5**2, rel=1e-5)
    assert solution.value(cp.norm2(stated.w)) == pytest.approx(1.5, rel=1e-6)
    assert_allclose(
        solution.value(stated.decision(points + 0.5)), solution.decision_function(points + 0.5)
    )
    with pytest.raises(cvxsvm.InvalidProblemError, match="gains more"):
        solve(forced.subject_to(stated.w <= np.ones(30)))


def test_a_replaced_penalty_covers_the_whole_function():
    stated, chosen, forced = forced_machine()
    doubled = solve(forced.with_penalty(cp.sum_squares(stated.w)))
    halved = solve(forced.with_loss(cp.sum(stated.xi) / 2))
    assert doubled.certificate.value == 2 * halved.certificate.value
    assert_allclose(doubled.decision_function(chosen), halved.decision_function(chosen))


def test_another_formulations_variables_are_refused_and_the_users_own_are_not():
    first, second = primal(PROBLEM), primal(PROBLEM)
    for change in (
        lambda: second.subject_to(first.w >= 0),
        lambda: second.subject_to(first.decision(X[:1]) >= second.b),
        lambda: second.plus(cp.norm1(dual(PROBLEM).alpha)),
        lambda: second.with_penalty(cp.norm1(pickle.loads(pickle.dumps(first)).w)),
        lambda: second.with_loss(cp.sum(first.xi)),
    ):
        with pytest.raises(cvxsvm.InvalidProblemError, match="another formulation"):
            change()
    own = cp.Variable(4, name="w", nonpos=True)
    solution = solve(second.subject_to(second.w == -own))
    assert solution.certificate.value == solve(second.subject_to(second.w >= 0)).certificate.value
    with pytest.raises(cvxsvm.InvalidProblemError, match="attributes"):
        cvxsvm.analyze_uniqueness(solution).range_of(own[0])


@pytest.mark.parametrize("bound", [2000, 1e25, np.inf])
@pytest.mark.parametrize("side", [primal, dual])
def test_an_idle_change_to_raw_data_leaves_f(side, bound):
    rows, y = load_breast_cancer(return_X_y=True)
    stated = side(problem := SVCProblem(rows, y, C=1000))
    changed, plain = solve(stated.subject_to(stated.weights[0] <= bound)), solve(problem)
    assert plain.certificate.lower <= changed.certificate.value <= plain.certificate.upper
    errors = changed.decision_function(rows) - plain.decision_function(rows)
    assert np.abs(errors).max() <= plain.certificate.f_error + 1e-12


@pytest.mark.parametrize("cone", [False, True])
def test_an_infinite_bound_is_no_bound(cone):
    stated = primal(PROBLEM)
    stated = stated.subject_to(cp.norm2(stated.w) <= 0.8) if cone else stated
    some = solve(stated.subject_to(stated.w <= [0.1, np.inf, np.inf, np.inf], stated.w >= -np.inf))
    assert_allclose(some.w, solve(stated.subject_to(stated.w[0] <= 0.1)).w, atol=1e-6 * cone)
    assert some.w[0] == pytest.approx(0.1, abs=1e-6 * cone)


def test_a_replaced_loss_is_that_model():
    stated = primal(PROBLEM)
    squared = solve(stated.with_loss(cp.sum(stated.xi)).with_loss(3 * cp.sum_squares(stated.xi)))
    plain = solve(PROBLEM.replace(C=3, loss="squared_hinge")).certificate
    assert plain.lower <= squared.certificate.value <= plain.upper
    with pytest.raises(cvxsvm.InvalidProblemError, match="Only a primal"):
        dual(PROBLEM).with_penalty(0)
    with pytest.raises(cvxsvm.InvalidProblemError, match="hard margin"):
        primal(PROBLEM.replace(C=np.inf)).with_loss(0)


def test_past_the_limit_there_are_residuals_and_still_exact_zeros(monkeypatch):
    stated = primal(SVCProblem(np.hstack([X, blobs(4, 80, 6, shift=0)[0]]), Y))
    proved = solve(changed := stated.plus(6 * cp.norm1(stated.w)))
    for limit, words in (("MOST_ENTRIES", "coefficients"), ("OPERATIONS", "too long")):
        with monkeypatch.context() as patch:
            patch.setattr(f"cvxsvm.solver.modified.solve.{limit}", 100)
            solution = solve(changed)
        assert (solution.certified, solution.certificate) == (False, None)
        assert words in " ".join(str(solution).split())
        assert_allclose(solution.w, proved.w, rtol=1e-10)
        found = cvxsvm.analyze_uniqueness(solution)
        assert (found.w_unique, found.b_unique, found.witness) == (True, None, None)
        with pytest.raises(cvxsvm.NotCertifiedError, match=words):
            found.range_of(stated.b)


def test_a_repeated_column_shares_its_weight():
    single, stated = primal(PROBLEM), primal(SVCProblem(np.hstack([X, X[:, :1]]), Y))
    once = solve(single.with_penalty(cp.norm1(single.w)))
    found = cvxsvm.analyze_uniqueness(stated.with_penalty(cp.norm1(stated.w)))
    assert cvxsvm.analyze_uniqueness(once).w_unique
    assert (found.w_unique, found.b_unique) == (False, True)
    assert found.range_of(stated.w[4]) == (0, once.w[0])
    assert found.range_of(stated.w[0] + stated.w[4]) == (once.w[0], once.w[0])
    assert_allclose(
        found.range_of(stated.decision(stated.problem.X[:3])).T, [once.decision_function(X[:3])] * 2
    )
    assert found.witness.w[4] != found.solution.w[4]
    assert f"[0, {once.w[0]:.10g}]" in str(found)
    json.dumps(found.to_dict(), allow_nan=False)
    with pytest.raises(cvxsvm.InvalidProblemError, match="affine"):
        found.range_of(cp.norm1(stated.w))


@pytest.mark.parametrize("seed", range(20))
def test_the_ranges_of_an_l1_svm_are_those_of_highs(seed):
    generator = np.random.default_rng(seed)
    rows, y = generator.integers(-1, 2, (8, 3)), np.resize([1, -1], 8)
    stated = primal(SVCProblem(rows, y))
    found = cvxsvm.analyze_uniqueness(stated.with_penalty(cp.norm1(stated.w)))
    # The unknowns are w⁺, w⁻, b and ξ.
    cost, bounds = (
        np.r_[np.ones(6), 0, np.ones(8)],
        [(0, None)] * 6 + [(None, None)] + [(0, None)] * 8,
    )
    A = -np.column_stack([y[:, None] * rows, -y[:, None] * rows, y, np.eye(8)])
    least = linprog(cost, A, -np.ones(8), bounds=bounds).fun
    picks = np.vstack([np.eye(3, 15) - np.eye(3, 15, 3), np.eye(1, 15, 6)])
    ends = [
        [k * linprog(k * it, A, -np.ones(8), [cost], [least], bounds).fun for k in (1, -1)]
        for it in picks
    ]
    assert_allclose([*found.range_of(stated.w), found.b_interval], ends, atol=1e-7)
    assert [found.w_unique, found.b_unique] == [
        np.ptp(it, axis=-1).max() < 1e-7 for it in (ends[:3], ends[3])
    ]


@pytest.mark.parametrize("side", [primal, dual])
@pytest.mark.parametrize("seed", range(15))
def test_an_idle_change_leaves_the_verdicts(seed, side):
    generator = np.random.default_rng(seed)
    rows, y = generator.integers(-2, 3, (6, 2)), np.resize([1, -1], 6)
    stated = side(problem := SVCProblem(rows, y, C=2.0 ** generator.integers(-5, 3)))
    plain, found = map(cvxsvm.analyze_uniqueness, (problem, stated.plus(0)))
    assert (found.b_unique, found.dual_unique) == (plain.b_unique, plain.dual_unique)
    assert found.b_interval == pytest.approx(plain.b_interval)
    if side is dual:
        assert_allclose(plain.range_of(stated.alpha), plain.alpha_ranges, atol=1e-9)


def test_a_range_can_be_infinite():
    stated = primal(cvxsvm.OneClassProblem([[1.0], [2.0]], nu=1))  # ρ ≥ max g, and w = 3.
    assert cvxsvm.analyze_uniqueness(stated).range_of(stated.rho) == (6, np.inf)


def test_changed_problems_are_solved_in_other_processes():
    stated, chosen, forced = forced_machine()
    there, failed = cvxsvm.solve_many([forced, forced.subject_to(stated.xi <= -1)], n_jobs=2)
    here = solve(forced)
    assert there.certificate.value == here.certificate.value
    assert there.value(cp.norm2(stated.w)) == here.value(cp.norm2(stated.w))
    assert_allclose(there.decision_function(chosen), here.decision_function(chosen))
    assert isinstance(failed, cvxsvm.InfeasibleError)


def test_a_fresh_process_gives_no_new_variable_the_id_of_an_old_one():
    start = "import sys, pickle, cvxpy as cp, cvxsvm\n"
    make = "svm = cvxsvm.primal(cvxsvm.SVCProblem([[-1], [1]], [0, 1]))\n"
    make += "pickle.dump(svm, sys.stdout.buffer)"
    use = "svm = pickle.load(sys.stdin.buffer)\nassert cp.Variable().id > max(svm.w.id, svm.xi.id)"
    stored = subprocess.check_output([sys.executable, "-c", start + make])
    assert subprocess.run([sys.executable, "-c", start + use], input=stored).returncode == 0


def test_variables_that_share_a_number_are_refused():
    stated = primal(PROBLEM)
    twin = cp.Variable(var_id=stated.b.id)  # As one made in another process may.
    with pytest.raises(cvxsvm.InvalidProblemError, match="same number"):
        solve(stated.subject_to(stated.w[0] <= twin))
    same = pickle.loads(pickle.dumps(stated))
    assert solve(same.subject_to(stated.w <= 0.1)).w.max() == 0.1


def test_each_classs_norm_is_that_of_its_whole_function():
    stated = cvxsvm.variants.crammer_singer(X[:15], np.arange(15) % 3, kernel="rbf")
    forced = stated.subject_to(stated.decision([[3.0] * 4])[0, 0] >= 5)
    by_class = sum(cp.sum_squares(stated.w[:, k]) + cp.sum_squares(stated.w.T[k]) for k in range(3))
    assert (
        solve(forced.with_penalty(by_class / 4)).certificate.value
        == solve(forced).certificate.value
    )
    for part in (stated.w[1:], stated.w[0], stated.w[np.arange(15)]):
        with pytest.raises(cvxsvm.InvalidProblemError, match="gains more"):
            solve(forced.plus(cp.sum_squares(part)))


@pytest.mark.parametrize("size", [1e6, 1e9])
def test_a_far_optimum_is_not_taken_for_none(size):
    rows, y = blobs(0, 30, 3)
    for problem, side in (
        (cvxsvm.SVRProblem(rows, size * (5 + rows.sum(axis=1) + 0.3 * y), C=size), primal),
        (SVCProblem((rows + 3 * y[:, None]) / size, y, C=np.inf), primal),
        (SVCProblem(rows, np.arange(30) % 3 == 0, C=size), dual),
    ):
        plain = solve(problem).certificate
        assert plain.lower <= solve(side(problem).plus(0)).objective * (1 + 1e-15)
        assert solve(side(problem).plus(0)).objective <= plain.upper * (1 + 1e-15)
    stated = primal(SVCProblem(rows, y))
    assert (solve(stated.subject_to(stated.w >= size)).w == size).all()
    assert solve(stated.plus(size * stated.w[0])).w[0] == pytest.approx(-size, rel=1e-4)
    cone = stated.subject_to(stated.w[0] >= size, cp.norm2(stated.w) <= 2 * size)
    with suppress(cvxsvm.NotCertifiedError):
        assert solve(cone).w[0] == pytest.approx(size, rel=1e-5)


def test_unusual_ways_to_state_a_change():
    stated = primal(PROBLEM)
    cap, Q = stated.w[0] <= 0.1, np.eye(4) + np.eye(4, k=1)
    once = solve(stated.subject_to(cap))
    assert solve(stated.subject_to(cap).subject_to(cap)).multipliers == once.multipliers
    assert (copy.deepcopy(once).w == once.w).all()
    values = [
        solve(stated.plus(cp.quad_form(stated.w, it, assume_PSD=True))).objective
        for it in (Q, (Q + Q.T) / 2)
    ]
    assert values[0] == values[1]
    weighted = solve(stated.plus(np.arange(4, 0, -1) @ cp.square(stated.w))).objective
    assert solve(stated.plus(cp.sum(cp.cumsum(cp.square(stated.w))))).objective == pytest.approx(
        weighted
    )
