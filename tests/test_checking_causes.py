"""Each cause is named, with its numbers, for the fault that it stands for."""

from dataclasses import replace

import numpy as np
import pytest
from planted import interior_point, libsvm, primal_part

from cvxsvm import Answer, check, testing
from cvxsvm.kernels import RBF, Polynomial

CATALOGUE = testing.catalogue(everything=True)
PENALISED = {"intercept": "penalized"}

# The stated problem, how the solved one differs, the causes, and words of the first.
NEARBY = [
    ("overlap-linear", {"C": 2.0}, ["wrong_C"], "optimal for C = 2.0, not 0.5"),
    ("overlap-linear", {"C": 0.5 / 40}, ["wrong_C"], "divided by the 40 rows"),
    ("overlap-linear", PENALISED, ["penalized_intercept"], "½b²"),
    ("offset", PENALISED | {"intercept_scaling": 3}, ["penalized_intercept"], "½(b/3)²"),
    ("overlap-linear", {"intercept": "none"}, ["no_intercept"], "without an intercept"),
    ("overlap-linear", {"loss": "squared_hinge"}, ["squared_hinge"], "squared loss"),
    ("overlap-linear-squared", {"loss": "hinge"}, ["squared_hinge"], "plain loss"),
    ("overlap-linear-squared", {"C": 0.1}, ["wrong_C"], "C = 0.1, not 0.5"),
    ("overlap-linear-penalized", {"intercept": "free"}, ["wrong_intercept"], "free intercept"),
    ("offset", PENALISED | {"loss": "squared_hinge"}, ["squared_hinge", "penalized_intercept"], ""),
    ("weighted", {"sample_weight": None}, ["weights_ignored"], "sample_weight"),
    ("class-weights", {"class_weight": None}, ["weights_ignored"], "class_weight"),
    ("svr-linear", {"C": 0.05}, ["wrong_C"], "C = 0.05, not 0.5"),
]
NEARBY_BY_ALPHA = [
    ("overlap-rbf", {"kernel": RBF(1.4)}, ["wrong_gamma"], "gamma = 1.4, not 0.7"),
    ("overlap-rbf", {"kernel": RBF(0.02)}, ["wrong_gamma"], "gamma = 0.02, not 0.7"),
    ("overlap-poly", {"kernel": Polynomial(2, 1, 1)}, ["wrong_gamma"], "gamma = 1.0, not 0.5"),
    ("overlap-rbf", {"loss": "squared_hinge", "C": 1}, ["squared_hinge", "wrong_C"], "squared"),
    ("hard-margin-rbf", {"C": 1}, ["wrong_C"], "C = 1.0, not inf"),
    ("svr-rbf", {"kernel": RBF(0.5)}, ["wrong_gamma"], "gamma = 0.5"),
    ("svr-rbf", {"epsilon": 0.1}, ["wrong_epsilon"], "epsilon = 0.1, not 0.2"),
    ("svr-rbf", {"epsilon": 0}, ["wrong_epsilon"], "epsilon = 0.0, not 0.2"),
    ("nu-svr-rbf", {"C": 1}, ["wrong_C"], "C = 1.0, not 2.0"),
    ("nu-svr-rbf", {"nu": 0.2}, ["wrong_nu"], "nu = 0.2, not 0.4"),
    ("nu-svc-rbf", {"nu": 0.4}, ["wrong_nu"], "nu = 0.4, not 0.6"),
    ("nu-svc-rbf", {"kernel": RBF(0.35)}, ["wrong_gamma"], "gamma = 0.35"),
    ("nu-svc-weighted", {"sample_weight": None}, ["weights_ignored"], "sample_weight"),
    ("one-class-rbf", {"nu": 0.5}, ["wrong_nu"], "nu = 0.5, not 0.3"),
    ("one-class-rbf", {"kernel": RBF(0.5)}, ["wrong_gamma"], "gamma = 0.5"),
]


def assert_causes(report, codes, words):
    assert report.verdict == "fail"
    assert [cause.code for cause in report.causes][: len(codes)] == codes, report
    assert words in report.causes[0].sentence


@pytest.mark.parametrize(("name", "changes", "codes", "words"), NEARBY + NEARBY_BY_ALPHA)
def test_the_nearby_problem_is_found_from_the_multipliers(name, changes, codes, words):
    answer = interior_point(CATALOGUE[name].replace(**changes))
    assert_causes(check(CATALOGUE[name], answer), codes, words)


@pytest.mark.parametrize(("name", "changes", "codes", "words"), NEARBY)
def test_the_nearby_problem_is_found_from_w_and_b(name, changes, codes, words):
    problem = CATALOGUE[name]
    answer = primal_part(problem, interior_point(problem.replace(**changes)))
    assert_causes(check(problem, answer), codes, "")


def test_an_answer_handed_in_wrongly_is_recognised():
    problem = CATALOGUE["overlap-rbf"]
    right = interior_point(problem)
    for changes, code, words in [
        ({"b": -right.b}, "wrong_intercept", "sign is reversed"),
        ({"b": 0}, "wrong_intercept", f"b = {right.b:.6g}, not 0"),
        ({"coef": -right.coef, "b": -right.b}, "labels_flipped", "class 1.0 is +1"),
        ({"coef": np.abs(right.coef)}, "infeasible", "alpha and coef exchanged"),
        ({"coef": None, "alpha": right.coef}, "infeasible", "alpha and coef exchanged"),
    ]:
        assert_causes(check(problem, replace(right, **changes)), [code], words)


def test_one_class_multipliers_that_sum_to_one_are_recognised():
    problem = CATALOGUE["one-class-rbf"]
    right = interior_point(problem)
    report = check(problem, Answer(alpha=right.coef / 12, rho=-right.b / 12))
    assert_causes(report, ["wrong_scale"], "multiplied by 12")


def test_a_broken_constraint_is_named_with_its_row():
    problem = CATALOGUE["overlap-linear"]
    right = interior_point(problem)
    for value, words in [
        (0.7, "Row 3 has α = 0.7, above"),
        (-0.1, "Row 3 has α = -0.1, below"),
        (0.25, "Σ coefᵢ is"),
    ]:
        alpha = np.where(np.arange(40) == 3, value, np.abs(right.coef))
        assert_causes(check(problem, Answer(alpha=alpha, b=right.b)), ["infeasible"], words)


def test_an_answer_that_nothing_explains_shows_its_worst_rows():
    problem = CATALOGUE["separable"]
    alpha = np.zeros(40)
    alpha[[0, 2]] = 7, 7
    report = check(problem, Answer(alpha=alpha, b=0))
    assert_causes(report, ["unexplained"], "No nearby problem")
    margins = problem.signs * (problem.gram() @ (alpha * problem.signs))
    worst = np.where(alpha > 0, np.abs(margins - 1), 1 - margins).argmax()
    assert report.worst_rows[0][0] == worst
    assert f"y·f = {margins[worst]:.6g}" in report.worst_rows[0][1]
    assert_causes(check(problem, Answer(w=[-3, 1], b=0)), ["unexplained"], "")


def test_a_float32_kernel_gets_a_verdict_of_its_own():
    problem = CATALOGUE["huge-offset"]
    report = check(problem, libsvm(problem))
    assert (report.verdict, report.ok) == ("low_precision", False)
    assert report.causes[0].code == "low_precision"


def test_rows_rounded_to_float32_are_recognised():
    problem = CATALOGUE["overlap-rbf"]
    problem = problem.replace(X=problem.X + 1e6)
    answer = interior_point(problem.replace(X=problem.X.astype(np.float32)))
    assert_causes(check(problem, answer), ["low_precision"], "X is rounded to float32")


def test_distances_from_norms_are_recognised():
    problem = CATALOGUE["overlap-rbf"]
    problem = problem.replace(X=problem.X[:, :1] + 1e7)
    assert_causes(check(problem, libsvm(problem)), ["low_precision"], "cancels")
