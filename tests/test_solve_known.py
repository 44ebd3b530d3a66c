"""Problems whose answers are known: as fractions, by hand, or from Clarabel at 1e-11."""

import math
from fractions import Fraction

import numpy as np
import pytest
from cases import EXACT_CASES, FEASIBLE_CASES, blobs, case_name, floats, problem_of

from cvxsvm import InfeasibleError, NotCertifiedError, NuSVCProblem, SVCProblem, dual, primal, solve
from cvxsvm.kernels import RBF


@pytest.mark.parametrize("case", FEASIBLE_CASES, ids=case_name)
@pytest.mark.parametrize("statement", [primal, dual])
def test_exact_cases_are_solved_and_enclosed(case, statement):
    solution, expect = solve(statement(problem_of(case))), case["expect"]
    certificate = solution.certificate
    assert certificate.lower <= Fraction(expect["objective"]) <= certificate.upper
    assert solution.objective == pytest.approx(floats(expect["objective"]), rel=1e-10, abs=1e-14)
    assert solution.b == pytest.approx(floats(expect["b_interval"]).mean(), abs=1e-9)
    if case["kernel"]["name"] == "linear":
        assert solution.w == pytest.approx(floats(expect["w"]), abs=1e-9)


@pytest.mark.parametrize(
    "case", [case for case in EXACT_CASES if case not in FEASIBLE_CASES], ids=case_name
)
def test_infeasible_exact_cases_are_refused(case):
    with pytest.raises(InfeasibleError):
        solve(problem_of(case))


def test_six_points_on_two_margins():
    X = [[1, -1], [1, 0], [1, 1], [-1, -1], [-1, 0], [-1, 1]]
    solution = solve(SVCProblem(X, [1, 1, 1, -1, -1, -1], C=10))
    assert [*solution.w, solution.b, solution.objective] == pytest.approx([1, 0, 0, 0.5])
    alpha = solution.alpha
    assert (alpha[:3].sum(), alpha[2] - alpha[0]) == pytest.approx((0.5, alpha[5] - alpha[3]))


def test_b_is_the_middle_of_its_interval():
    solution = solve(SVCProblem([[-2], [-1], [1], [4]], [-1, -1, 1, 1], C=0.01))
    assert solution.alpha.tolist() == [0.01] * 4
    assert (solution.w[0], solution.b, solution.objective) == pytest.approx((0.08, -0.08, 0.0368))


def test_zero_weights_keep_the_callers_row_numbers():
    X, y = blobs(4, 30, 2)
    solution = solve(SVCProblem(X, y, sample_weight=np.arange(30) >= 5))
    assert solution.objective == pytest.approx(9.20848414, abs=1e-8)
    assert solution.support.tolist() == [5, 9, 10, 13, 14, 16, 19, 20, 23, 26, 28, 29]


def test_weights_and_repeated_rows_give_one_rbf_model():
    X, y = blobs(5, 30, 2)
    weight = np.where(np.abs(X[:, 0]) > 1, 5, 1)
    weighted = SVCProblem(X, y, kernel=RBF(0.5), sample_weight=weight)
    repeated = SVCProblem(np.repeat(X, weight, 0), np.repeat(y, weight), kernel=RBF(0.5))
    for solution in map(solve, (weighted, repeated)):
        assert solution.objective == pytest.approx(13.47530175, abs=1e-8)
        assert solution.b == pytest.approx(-0.2438894, abs=1e-7)


@pytest.mark.parametrize(
    ("options", "objective", "b"),
    [
        ({}, 15.68836306, -21.436389),
        ({"intercept": "penalized"}, 44.93345181, -4.530980),
        ({"intercept": "penalized", "loss": "squared_hinge"}, 36.20304050, -4.304478),
    ],
)
def test_libsvms_and_liblinears_problems_differ(options, objective, b):
    X, y = blobs(6, 60, 2, shift=2.0)
    solution = solve(SVCProblem(X + 10, y, **options))
    assert solution.objective == pytest.approx(objective, abs=1e-8)
    assert solution.b == pytest.approx(b, abs=1e-6)


def test_a_gram_matrix_that_is_indefinite_only_by_rounding_is_solved():
    X, y = blobs(7, 100, 5)
    X = 100 * X
    for problem in (SVCProblem(X, y), SVCProblem(X @ X.T, y, kernel="precomputed")):
        solution = solve(dual(problem))
        assert solution.objective == pytest.approx(24.85836195, abs=1e-7)
        assert solution.b == pytest.approx(0.0894227, abs=1e-7)


@pytest.mark.parametrize(("C", "objective"), [(100, 4511.486433), (1000, 45098.76701)])
def test_a_dual_on_which_osqp_stops_early(C, objective):
    solution = solve(dual(SVCProblem(*blobs(8, 200, 5), C=C)))
    assert solution.objective == pytest.approx(objective, rel=1e-9)
    assert solution.w == pytest.approx([0.722092, 0.864994, 0.558443, 1.000997, 0.996844], abs=1e-6)


def test_unscaled_columns_are_solved_as_they_are():
    X, y = blobs(9, 80, 3)
    solution = solve(SVCProblem(X * [1, 1e2, 1e5], y))
    assert solution.objective == pytest.approx(38.11219502, abs=1e-8)
    assert solution.w == pytest.approx([1.007109, 9.665295e-3, 3.614748e-6], rel=1e-6)


def test_a_hard_margin_exists_or_is_refuted_by_a_common_point():
    X = [[0, 0], [2, 2], [0, 2], [2, 0]]
    with pytest.raises(InfeasibleError, match="not separable") as caught:
        solve(SVCProblem(X, [1, 1, -1, -1], C=math.inf))
    assert caught.value.witness.tolist() == [1, 1]
    soft = solve(SVCProblem(X, [1, 1, -1, -1]))
    assert [*soft.w, soft.objective] == pytest.approx([0, 0, 4])
    hard = solve(SVCProblem(X, [1, -1, 1, -1], C=math.inf))
    assert [*hard.w, hard.b, hard.objective] == pytest.approx([-1, 0, 1, 0.5])


def test_classes_that_miss_each_other_narrowly_are_separable():
    solution = solve(SVCProblem([[-1], [0], [2**-20], [1]], [0, 0, 1, 1], C=math.inf))
    assert solution.w[0] == pytest.approx(2**21)


def test_one_point_with_both_labels_has_no_hard_margin_under_any_kernel():
    with pytest.raises(InfeasibleError, match="rows 0 and 2 are the same point"):
        solve(SVCProblem([[0], [1], [0]], [0, 1, 1], C=math.inf, kernel="rbf"))


@pytest.mark.parametrize(("nu", "least"), [(0.39, 0.03642530), (0.4, 0.04096194)])
def test_nu_up_to_its_limit(nu, least):
    X = np.random.RandomState(11).randn(20, 2)
    X[:4] += 2
    solution = solve(NuSVCProblem(X, np.r_[np.ones(4), -np.ones(16)], nu=nu))
    assert -solution.objective / 20**2 == pytest.approx(least, abs=1e-8)
    assert np.isfinite(solution.decision_function(X)).all()


def test_a_margin_that_only_the_shift_of_a_rounded_matrix_makes_is_refused():
    with pytest.raises(NotCertifiedError, match="may be all due to"):
        solve(NuSVCProblem(*blobs(0, 40, 2, shift=0.2), nu=0.1, kernel=lambda A, B: A @ B.T))


@pytest.mark.parametrize("kernel", ["linear", lambda A, B: A @ B.T])
def test_a_degenerate_nu_is_reported_and_never_divided_by(kernel):
    X, y = blobs(0, 40, 2, shift=0.2)
    solution = solve(NuSVCProblem(np.round(1024 * X), y, nu=0.1, kernel=kernel))
    assert solution.degenerate
    assert solution.alpha.sum() == pytest.approx(0.1 * 40)
    with pytest.raises(ValueError, match="degenerate"):
        solution.predict([[0, 0]])


def test_an_offset_like_a_timestamp_changes_nothing():
    X, y = blobs(14, 60, 2)
    solution = solve(SVCProblem(np.round(X * 64) / 64 + 1e8, y, kernel=RBF(0.5)))
    assert solution.objective == pytest.approx(31.30817969, abs=1e-8)
    assert solution.b == pytest.approx(0.2732267, abs=1e-7)


def test_an_ordinary_rbf_fit():
    solution = solve(SVCProblem(*blobs(23, 200, 2), kernel=RBF(0.5)))
    assert solution.objective == pytest.approx(97.64182164, abs=1e-8)
    assert np.count_nonzero(solution.alpha == 1) == 94
