"""Wrong answers that a plain test of the optimality conditions would let through."""

from dataclasses import replace

import numpy as np
import pytest
from cases import blobs
from planted import interior_point, libsvm, primal_part

import cvxsvm
from cvxsvm import Answer, SVCProblem, SVRProblem, check, testing

X, Y = blobs(1, 60, 3)
PROBLEM = SVCProblem(X, Y)
RIGHT = interior_point(PROBLEM)
RIGHT = replace(RIGHT, w=X.T @ RIGHT.coef)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e300, 1e140])
@pytest.mark.parametrize("part", ["coef", "w", "b"])
def test_one_wild_number_fails(part, value):
    spoilt = np.array(getattr(RIGHT, part))
    spoilt.flat[0] = value
    report = check(PROBLEM, replace(RIGHT, **{part: spoilt}))
    assert report.verdict == "fail"
    assert report.causes


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (Answer(coef=RIGHT.coef[:-1]), "59 entries"),
        (Answer(w=np.zeros(4)), "4 entries"),
        (Answer(coef=[1, -1], support=[0, 60]), "from 0 to 59"),
        (Answer(b=0), "nothing to judge"),
        (replace(RIGHT, rho=np.nan), "rho is nan"),
    ],
)
def test_a_malformed_answer_fails_and_says_how(answer, words):
    report = check(PROBLEM, answer)
    assert report.verdict == "fail"
    assert words in report.causes[0].sentence


@pytest.mark.parametrize("offset", [0, 1e4, 1e7])
def test_a_w_foreign_to_its_alpha_fails_however_far_the_data_lie(offset):
    problem = SVCProblem(np.array([[0.0], [2]]) + offset, [-1, 1], C=10)
    right = Answer(alpha=[0.5, 0.5], w=[1], b=-1 - offset)
    assert check(problem, right)
    report = check(problem, replace(right, alpha=[0.52, 0.52]))
    assert report.verdict == "fail"
    assert "does not belong to α" in report.causes[-1].sentence


def test_huge_multipliers_do_not_hide_a_wrong_w():
    # Rows 0 and 1 clash, so their α is C. The optimum is w = 1; this answer has w = 5.
    problem = SVCProblem([[0], [0], [1], [-1]], [1, -1, 1, -1], C=1e8)
    assert check(problem, Answer(alpha=[1e8, 1e8, 0.5, 0.5], b=0))
    assert check(problem, Answer(alpha=[1e8, 1e8, 2.5, 2.5], b=0)).verdict == "fail"
    assert check(problem, Answer(w=[1], b=0))
    assert check(problem, Answer(w=[5], b=0)).verdict == "fail"


def test_a_penalised_intercept_far_from_the_origin_fails():
    # Its |Σ coef|/Σα is about 1/offset, below the mark for infeasibility.
    problem = SVCProblem(np.add([[0, 0], [1, 1], [2, -1]], [1e6, 0]), [-1, 1, 1], C=1e15)
    exact = cvxsvm.solve_exact(problem.replace(intercept="penalized"))
    coef, w = (np.array(part, dtype=float) for part in (exact.coef, exact.w))
    assert not check(problem, Answer(coef=coef, w=w, b=float(exact.b_interval[0])))


def test_where_rounding_drowns_f_the_dual_objective_still_refutes():
    problem = SVCProblem(np.array([[0.0], [2]]) + 1e9, [-1, 1], C=10)
    assert check(problem, Answer(alpha=[0.5, 0.5], b=-1 - 1e9)).verdict == "undecided"
    assert check(problem, Answer(alpha=[5, 5], b=-1e10 - 10)).verdict == "fail"


@pytest.mark.parametrize(
    "options", [{"C": 1e-6}, {"C": 1e-11}, {"sample_weight": np.full(50, 1e-7)}]
)
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_with_tiny_costs_the_wrong_support_vectors_fail(options, kernel):
    y = np.where(np.arange(50) < 10, 1, -1)
    problem = SVCProblem(X[:50] + (y > 0)[:, None], y, kernel=kernel, **options)
    coef = y * problem.caps * (np.arange(50) < 20)  # Feasible, and f is −1 to five digits.
    assert check(problem, Answer(coef=coef, b=-1)).verdict == "fail"
    if kernel == "linear":
        assert check(problem, Answer(w=np.zeros(3), b=-1)).verdict == "fail"


def test_a_weightless_row_may_miss_its_condition_but_not_its_bound():
    row = int(np.argmax(np.abs(RIGHT.coef)))
    problem = PROBLEM.replace(sample_weight=np.where(np.arange(60) == row, 1e-13, 1))
    without = interior_point(PROBLEM.replace(sample_weight=np.arange(60) != row))
    assert check(problem, without)
    assert check(problem, RIGHT).causes[0].code == "weights_ignored"


@pytest.mark.parametrize("unit", [1e-9, 1e-3, 1, 1e3, 1e9])
@pytest.mark.parametrize("level", [0, 1e5])
def test_regression_is_judged_alike_in_any_units(unit, level):
    base = SVRProblem(X[:, :2], X[:, 2] + X[:, 0], kernel="rbf")
    problem = base.replace(y=unit * (base.y + level), C=unit, epsilon=0.1 * unit)

    def report(answer, shift=0.0):
        return check(problem, Answer(coef=unit * answer.coef, b=unit * (answer.b + level + shift)))

    right = interior_point(base)
    assert report(right)
    assert report(right, shift=0.03).causes[0].code == "wrong_intercept"
    assert report(interior_point(base.replace(epsilon=0.15))).causes[0].code == "wrong_epsilon"
    assert not report(Answer(coef=np.zeros(60), b=0))


def test_a_steep_trend_or_an_outlier_does_not_loosen_the_mark():
    steep = SVRProblem(X[:, :1], 1e4 * X[:, 0] + X[:, 1], C=1e4)
    outlier = SVRProblem(X[:, :1], np.r_[1e9, X[1:, 0] + X[1:, 1]])
    for problem in (steep, outlier):
        best = cvxsvm.solve(problem, tol=1e-14 if problem is outlier else 1e-10)
        assert check(problem, best)
        assert not check(problem, replace(best.answer, b=best.b + 1))
        assert not check(problem, Answer(w=best.w, b=best.b + 1))


def test_a_hard_margin_must_be_met():
    problem = testing.catalogue(hard_margin=True)["hard-margin"]
    right = primal_part(problem, interior_point(problem))
    assert not check(problem, Answer(w=right.w / 2, b=right.b / 2))
    report = check(PROBLEM.replace(C=np.inf), Answer(w=RIGHT.w, b=RIGHT.b))
    assert "not separable" in report.causes[0].sentence


def test_an_intercept_fails_a_problem_that_has_none():
    problem = PROBLEM.replace(intercept="none")
    assert not check(problem, replace(interior_point(problem), b=1e-4))


def test_a_nu_svc_cannot_claim_to_have_no_margin():
    problem = cvxsvm.NuSVCProblem(X, Y, nu=0.7, kernel="rbf")
    assert not check(problem, Answer(alpha=np.full(60, 0.7), b=0, rho=0))
    degenerate = cvxsvm.NuSVCProblem([[0], [1], [0], [1]], [1, 1, -1, -1])
    assert check(degenerate, Answer(alpha=np.full(4, 0.5), b=0, rho=0))


@testing.parametrize(
    everything=True, stress=False, losses="hinge", intercepts="free", hard_margin=False
)
def test_scaling_or_shuffling_the_multipliers_never_passes(problem):
    answer = libsvm(problem)
    K, coef = problem.gram(), np.zeros(len(problem.caps))
    coef[answer.support] = answer.coef
    for wrong in (1.1 * coef, 0.9 * coef, np.random.RandomState(0).permutation(coef)):
        if np.abs(K @ (wrong - coef)).max() > 0.02:
            assert not check(problem, Answer(coef=wrong, b=answer.b))
