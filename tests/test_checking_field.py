"""Situations that users of SVM libraries run into, with answers known by hand or independently."""

import numpy as np
import pytest
from cases import blobs
from planted import interior_point, libsvm, libsvm_model
from sklearn.svm import SVC, LinearSVC

from cvxsvm import Answer, SVCProblem, check
from cvxsvm.kernels import RBF


def answer_of(model):
    return Answer(coef=model.dual_coef_, support=model.support_, b=model.intercept_)


def test_two_solvers_with_different_multipliers_both_pass():
    X = [[1, -1], [1, 0], [1, 1], [-1, -1], [-1, 0], [-1, 1]]
    problem = SVCProblem(X, [1, 1, 1, -1, -1, -1], C=10)
    for half in ([0, 0, 0.5], [0.215, 0.07, 0.215]):
        assert check(problem, Answer(alpha=half * 2, b=0))
    assert not check(problem, Answer(alpha=[0, 0, 0.5, 0.5, 0, 0], b=0))


@pytest.mark.parametrize("b", [-0.85, -0.84, -0.133, -0.08, -0.047, 0.68, 0.69])
def test_every_b_of_an_interval_passes(b):
    problem = SVCProblem([[-2], [-1], [1], [4]], [-1, -1, 1, 1], C=0.01)
    for answer in (Answer(alpha=[0.01] * 4, b=b), Answer(w=[0.08], b=b)):
        assert check(problem, answer).ok == (-0.84 <= b <= 0.68)


def test_the_first_label_taken_as_positive_is_named():
    problem = SVCProblem([[0], [1], [3], [4]], [2, 2, 4, 4], C=10)
    assert check(problem, Answer(alpha=[0, 0.5, 0.5, 0], w=[1], b=-2))
    assert check(problem, Answer(coef=[0, 0.5, -0.5, 0], b=2)).causes[0].code == "labels_flipped"


def test_row_numbers_shifted_by_zero_weights_fail():
    problem = SVCProblem(*blobs(4, 30, 2), sample_weight=np.arange(30) >= 5)
    assert check(problem, libsvm(problem))
    assert check(problem, Answer(w=[1.1089025, 1.2687065], b=-0.2760232))
    report = check(problem, answer_of(libsvm_model(problem)))
    assert report.verdict == "fail"
    assert "skips the rows of weight 0" in report.causes[0].sentence


def test_gamma_scale_of_repeated_rows_is_another_gamma():
    X, y = blobs(5, 30, 2)
    weights = np.where(np.abs(X[:, 0]) > 1, 5, 1)
    answer = answer_of(SVC().fit(X, y, weights))
    assert check(SVCProblem(X, y, kernel="rbf", sample_weight=weights), answer)
    report = check(SVCProblem(X, y, kernel=RBF(0.305101), sample_weight=weights), answer)
    assert report.causes[0].code == "wrong_gamma"
    assert "gamma = 0.4" in report.causes[0].sentence


@pytest.mark.parametrize(
    ("loss", "codes"),
    [
        ("hinge", ["penalized_intercept"]),
        ("squared_hinge", ["squared_hinge", "penalized_intercept"]),
    ],
)
def test_linear_svc_solves_another_problem_than_svc(loss, codes):
    X, y = blobs(6, 60, 2, shift=2.0)
    model = LinearSVC(loss=loss, tol=1e-6, max_iter=10**6, random_state=0).fit(X + 10, y)
    answer, problem = Answer(w=model.coef_, b=model.intercept_), SVCProblem(X + 10, y)
    assert check(problem.replace(loss=loss, intercept="penalized"), answer)
    assert [cause.code for cause in check(problem, answer).causes] == codes


def test_a_fit_stopped_on_unscaled_columns_fails_and_the_scaling_is_named():
    X, y = blobs(9, 80, 3)
    problem = SVCProblem(X * [1, 1e2, 1e5], y)
    report = check(problem, libsvm(problem, max_iter=100_000))
    assert report.verdict == "fail"
    assert "differ in scale" in report.notes[0]
    assert check(problem, Answer(w=[1.007109, 9.665295e-3, 3.614748e-6], b=-0.419713))


def test_rbf_distances_lost_to_an_offset_fail():
    X, y = blobs(14, 60, 2)
    near = SVCProblem(np.round(X * 64) / 64, y, kernel=RBF(0.5))
    far = near.replace(X=near.X + 1e8)
    assert check(far, libsvm(near))
    report = check(far, libsvm(far))
    assert report.verdict == "fail"
    assert report.causes[0].code == "low_precision"
    assert "from the origin" in report.notes[0]


def test_an_ordinary_fit_passes_though_its_multipliers_differ():
    problem = SVCProblem(*blobs(23, 200, 2), kernel=RBF(0.5))
    rough, sharp = libsvm(problem), interior_point(problem)
    assert np.abs(rough.coef - sharp.coef[rough.support]).max() > 0.05
    for answer in (rough, sharp):
        report = check(problem, answer)
        assert report.ok
        assert report.certificate.lower - 1e-8 <= 97.64182164 <= report.certificate.upper + 1e-8
