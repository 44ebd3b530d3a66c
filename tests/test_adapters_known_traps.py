"""Trouble that users of the real libraries run into. Expected values are by hand or by Clarabel."""

import numpy as np
import pytest
from adapter_cases import codes, libsvm
from cases import blobs
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC, LinearSVC

import cvxsvm
from cvxsvm import check_model, from_model, solve


def passing(model, X, y, **options):
    """The one problem of a model that passes, its answer, and the reference solution."""
    report = check_model(model, X, y, **options)
    assert report.ok, str(report)
    ((problem, answer),) = from_model(model, X, y, **options)
    return problem, answer, solve(problem)


def test_multipliers_that_are_not_unique_pass():
    X = np.array([[1.0, -1], [1, 0], [1, 1], [-1, -1], [-1, 0], [-1, 1]])
    y = np.array([1.0, 1, 1, -1, -1, -1])
    _, answer, solution = passing(SVC(kernel="linear", C=10).fit(X, y), X, y)
    assert_allclose(answer.w, [1, 0], atol=1e-9)
    assert cvxsvm.analyze_uniqueness(solution).dual_unique is False


@pytest.mark.parametrize(("b", "ok"), [(-0.08, True), (-0.83, True), (0.67, True), (0.69, False)])
def test_any_intercept_in_the_optimal_interval_passes(b, ok):
    X, y = np.array([[-2.0], [-1], [1], [4]]), np.array([-1.0, -1, 1, 1])
    model = SVC(kernel="linear", C=0.01).fit(X, y)
    model.intercept_[0], model._intercept_[0] = b, -b
    assert check_model(model, X, y).ok is ok
    ((problem, _),) = from_model(model, X, y)
    assert_allclose(cvxsvm.analyze_uniqueness(solve(problem)).b_interval, [-0.84, 0.68])


@pytest.mark.parametrize("step", [1, -1])
def test_three_sign_conventions_are_one_classifier(tmp_path, step):
    X, y = np.array([[0.0], [1], [3], [4]])[::step], np.array([2, 2, 4, 4])[::step]
    for model, options in [
        (SVC(kernel="linear", C=10).fit(X, y), {}),
        (libsvm(X, y, "-t 0 -c 10"), {}),
        (libsvm(X, y, "-t 0 -c 10", tmp_path / "model"), {"C": 10}),
    ]:
        _, answer, _ = passing(model, X, y, **options)
        assert_allclose(answer.coef[::step], [0, -0.5, 0.5, 0])
        assert answer.b == pytest.approx(-2)


def test_zero_weights_shift_the_support_and_break_a_precomputed_kernel():
    X, y = blobs(4, 30, 2)
    weight = np.r_[np.zeros(5), np.ones(25)]
    model = SVC(kernel="linear").fit(X, y, weight)
    _, answer, solution = passing(model, X, y, sample_weight=weight)
    assert np.flatnonzero(answer.coef).tolist() == [5, 9, 10, 13, 14, 16, 19, 20, 23, 26, 28, 29]
    assert solution.objective == pytest.approx(9.20848414)
    assert "mapped back" in str(check_model(model, X, y, sample_weight=weight).notes)

    model = SVC(kernel="precomputed").fit(X @ X.T, y, weight)
    report = check_model(model, X @ X.T, y, sample_weight=weight)
    assert (report.verdict, codes(report)) == ("fail", ["wrong_prediction"])


def test_gamma_is_the_one_that_the_model_was_fitted_with():
    X, y = blobs(5, 30, 2)
    weight = np.where(np.abs(X[:, 0]) > 1, 5, 1)
    repeated = np.repeat(X, weight, 0), np.repeat(y, weight)
    for data, given, gamma in [((X, y), weight, 0.447947), (repeated, None, 0.305101)]:
        problem, _, _ = passing(SVC().fit(*data, given), *data, sample_weight=given)
        assert problem.kernel.gamma == pytest.approx(gamma, abs=1e-6)
        _, _, solution = passing(SVC(gamma=0.5).fit(*data, given), *data, sample_weight=given)
        assert solution.objective == pytest.approx(13.47530175)


@pytest.mark.parametrize(
    ("model", "objective"),
    [
        (SVC(kernel="linear"), 15.68836306),
        (LinearSVC(loss="hinge", max_iter=10**6, random_state=0), 44.93345181),
        (LinearSVC(), 36.20304050),
    ],
)
def test_each_linear_model_is_judged_on_its_own_problem(model, objective):
    X, y = blobs(6, 60, 2, shift=2.0)
    _, _, solution = passing(model.fit(X + 10, y), X + 10, y)
    assert solution.objective == pytest.approx(objective)


def test_a_fit_that_unscaled_columns_stopped_fails():
    X, y = blobs(9, 80, 3)
    X = X * [1, 1e2, 1e5]
    with pytest.warns(ConvergenceWarning):
        model = SVC(kernel="linear", max_iter=100_000).fit(X, y)
    report = check_model(model, X, y)
    assert report.verdict == "fail"
    assert report.certificate.lower <= 38.11219502 <= report.certificate.upper
    assert "max_iter" in str(report.notes)


def test_an_indefinite_sigmoid_kernel_is_only_stationary():
    X, y = blobs(12, 40, 2)
    report = check_model(SVC(kernel="sigmoid", gamma=1, coef0=1, C=10).fit(X, y), X, y)
    assert (report.verdict, report.ok) == ("stationary", False)
    assert "-4.635" in str(report.notes)


def test_a_large_offset_ruins_an_rbf_fit_that_reports_success():
    X, y = blobs(14, 60, 2)
    X = np.round(X * 64) / 64 + 1e8
    model = SVC(gamma=0.5).fit(X, y)
    assert model.fit_status_ == 0
    assert check_model(model, X, y).verdict == "fail"
    assert solve(from_model(model, X, y)[0][0]).objective == pytest.approx(31.30817969)


def test_a_default_fit_is_right_to_its_tolerance():
    X, y = blobs(23, 200, 2)
    report = check_model(SVC(gamma=0.5).fit(X, y), X, y)
    assert report.ok
    assert report.certificate.lower <= 97.64182164 <= report.certificate.upper
    assert report.certificate.relative_gap == pytest.approx(1.4e-5, rel=0.1)
