"""Answers on which a simpler rule, or a simpler diagnosis, goes wrong."""

import json
from dataclasses import replace

import numpy as np
import pytest
from bugs import BUGS, forms_of
from cases import blobs
from hard_problems import widened_problem
from planted import QP_SOLVERS, interior_point, libsvm, primal_part
from sklearn.datasets import load_iris
from sklearn.linear_model import SGDClassifier
from sklearn.svm import SVC, NuSVC

import cvxsvm
from cvxsvm import Answer, NuSVCProblem, OneClassProblem, SVCProblem, SVRProblem, check
from cvxsvm.io import FileError, read_answer
from cvxsvm.kernels import RBF, Sigmoid


def codes(report):
    return [cause.code for cause in report.causes]


@pytest.mark.parametrize("seed", range(20))
def test_the_default_answer_of_cvxopt_passes(seed):
    problem = SVCProblem(*blobs(seed, 80, 3), kernel=RBF(0.5))
    assert check(problem, interior_point(problem, QP_SOLVERS["CVXOPT"]))


@pytest.mark.parametrize("solver", ["SCS", "Clarabel"])
@pytest.mark.parametrize("C", [1e-2, 1e-3])
@pytest.mark.parametrize("seed", range(3))
def test_multipliers_that_are_a_little_off_small_bounds_pass(solver, C, seed):
    problem = SVCProblem(*blobs(seed, 80, 3), C=C, kernel=RBF(0.5))
    assert check(problem, interior_point(problem, QP_SOLVERS[solver]))


def test_the_w_of_another_cost_fails_although_its_objective_is_near():
    problem = SVCProblem(*blobs(2, 270, 13, shift=0.5))
    best, other = (primal_part(problem, interior_point(problem.replace(C=C))) for C in (1, 1.5))
    assert check(problem, other, gap_tol=1e-3)
    report = check(problem, other)
    assert codes(report) == ["wrong_C"]
    errors = problem.X @ (other.w - best.w) + other.b - best.b
    assert report.f_error == pytest.approx(np.abs(errors).max(), rel=1e-4)


def test_a_threshold_that_leaves_no_outlier_fails():
    problem = OneClassProblem(1000 + np.arange(100)[:, None] / 100, nu=0.5)
    w = problem.X[:50].sum()
    assert check(problem, Answer(w=[w], b=-1000.495 * w))
    assert codes(check(problem, Answer(w=[w], b=-999.999 * w))) == ["wrong_intercept"]


def test_a_far_target_does_not_excuse_an_intercept():
    X, _ = blobs(0, 30, 2)
    problem = SVRProblem(X, np.append(X[:-1, 0], 9999999))
    right = primal_part(problem, libsvm(problem, tol=1e-6))
    assert check(problem, right)
    assert codes(check(problem, replace(right, b=right.b + 50))) == ["wrong_intercept"]


def test_multipliers_that_are_small_beside_the_others_still_count():
    problem = SVCProblem([[0], [1e-4], [10], [20]], [-1, 1, 1, -1], kernel=RBF(1), C=1e9)
    A = -1 / np.expm1(-1e-8)
    assert check(problem, Answer(alpha=[A, A, 1, 1], b=0))
    report = check(problem, Answer(alpha=[A, A, 400, 400], b=0))
    assert (report.verdict, report.f_error) == ("fail", pytest.approx(399))


@pytest.mark.parametrize(
    "more", [{"threshold": 99}, {"b0": [99]}, {"b": None}, {"b": 0, "rho": None}, {"theta": None}]
)
def test_a_file_that_has_lost_its_intercept_is_refused(more, tmp_path):
    (path := tmp_path / "answer.json").write_text(json.dumps({"coef": [-0.5, 0.5]} | more))
    with pytest.raises(FileError, match=f"{list(more)[-1]}"):
        read_answer(path)


def test_other_keys_beside_b_are_ignored(tmp_path):
    document = {"coef": [-0.5, 0.5], "w": None, "b": 0, "iterations": 3}
    (path := tmp_path / "answer.json").write_text(json.dumps(document))
    assert check(SVCProblem([[-1], [1]], [0, 1]), read_answer(path))


@pytest.mark.parametrize("part", ["rho", "epsilon"])
def test_a_part_that_the_model_lacks_fails(part):
    report = check(SVCProblem([[-1], [1]], [0, 1]), Answer(coef=[-0.5, 0.5], **{part: 99}))
    assert f"has no {part}" in report.causes[0].sentence


def test_an_epsilon_must_be_the_stated_one():
    problem = SVRProblem([[-1], [1]], [-2, 2], epsilon=1)
    assert check(problem, Answer(w=[1], b=0, epsilon=1))
    assert not check(problem, Answer(w=[1], b=0, epsilon=2))


def test_without_b_the_rest_is_still_tested():
    tube = cvxsvm.NuSVRProblem([[0], [0], [0], [0]], [-3, -1, 1, 3], nu=0.75)
    assert check(tube, Answer(w=[0], epsilon=1))
    assert not check(tube, Answer(w=[0], epsilon=1e6))
    margin = NuSVCProblem([[-1], [1]], [0, 1], nu=0.5)
    assert check(margin, Answer(w=[1]))
    assert not check(margin, Answer(w=[5]))
    assert not check(margin, Answer(w=[1], b=0, rho=2))


def test_our_shift_of_a_matrix_does_not_fail_an_answer():
    X, y = load_iris(return_X_y=True)
    X, y = X[y > 0].astype(np.float32), y[y > 0]
    problem = SVCProblem(X @ X.T, y, kernel="precomputed", C=100)
    assert problem.form.gram.shift > 0
    assert check(problem, libsvm(problem, tol=1e-8))
    assert check(problem, cvxsvm.solve(problem))


# A run that is cut at 90% is often within the marks already.
@pytest.mark.parametrize("name", [name for name in BUGS if name != "cut at 90%"])
def test_each_planted_bug_is_named(name):
    bug = BUGS[name]
    for kernel in bug.kernels:
        problem = bug.problem(*blobs(5, 71, 4), 1.0, kernel)
        report = check(problem, forms_of(bug, bug.solver(problem))["α"])
        assert set(codes(report)[: len(bug.causes)]) == set(bug.causes), report
        assert "longer" not in str(report)


def test_an_optimum_rounded_to_four_places_passes():
    X, y = blobs(3, 12, 2, shift=4.0)
    assert check(SVCProblem(X.round(2), y, C=1000), Answer(w=[0.4492, 0.5065], b=0.1206))


@pytest.mark.parametrize("seed", range(20))
def test_a_rounded_answer_passes_or_is_called_rounded(seed):
    X, y = blobs(seed, 12, 2, shift=4.0)
    problem = SVCProblem(X.round(2), y, C=1000)
    dual = interior_point(problem)
    parts = {"coef": dual.coef, "w": primal_part(problem, dual).w, "b": dual.b}
    assert check(problem, Answer(**{name: np.round(it, 4) for name, it in parts.items()}))
    report = check(problem, Answer(w=parts["w"].round(1), b=round(dual.b, 1)))
    assert codes(report) in ([], ["low_precision"])


@pytest.mark.parametrize("seed", range(6))
def test_an_unfinished_w_is_given_no_other_cause(seed):
    X, y = blobs(seed, 60, 3)
    model = SGDClassifier(alpha=1 / 60, max_iter=300, tol=None, random_state=0).fit(X, y)
    report = check(SVCProblem(X, y), Answer(w=model.coef_, b=model.intercept_), f_tol=1e-3)
    assert codes(report) == ["not_converged"]
    assert "either unfinished or solves another problem" in report.causes[0].sentence


def test_only_a_model_that_says_it_was_stopped_is_told_to_run_longer():
    X, y = blobs(1, 60, 3)
    with pytest.warns(Warning, match="terminated early"):
        model = SVC(max_iter=10).fit(X, y)
    assert "run longer" in " ".join(cvxsvm.check_model(model, X, y).notes)


def test_a_multiple_of_the_optimum_and_rows_counted_from_one_are_named():
    problem = SVCProblem(*blobs(1, 60, 3))
    right = libsvm(problem, tol=1e-8)
    w = primal_part(problem, right).w
    report = check(problem, Answer(w=4 * w, b=4 * right.b))
    assert codes(report) == ["wrong_scale"]
    assert "0.25" in report.causes[0].sentence
    pair = SVCProblem([[-1], [1]], [0, 1])  # Here the last row's number is out of range.
    assert codes(check(pair, Answer(alpha=[0.5, 0.5], support=[1, 2], b=0)))[0] == "wrong_support"


def test_a_nu_svc_that_has_no_classifier_is_called_degenerate():
    X, y = blobs(0, 100, 2, shift=0.2)
    assert (
        codes(cvxsvm.check_model(NuSVC(nu=0.3, kernel="linear").fit(X, y), X, y))[0] == "degenerate"
    )


def test_an_indefinite_kernel_is_judged_by_its_conditions_alone():
    X, y = blobs(12, 40, 2)
    noise = np.random.default_rng(0).normal(scale=0.05, size=(40, 40))
    for K in (Sigmoid(1, 1)(X, X), RBF(0.5)(X, X) + noise + noise.T):
        problem = SVCProblem(K, y, C=10, kernel="precomputed")
        answer = libsvm(problem)
        report = check(problem, answer)
        assert (report.verdict, report.ok, report.certificate) == ("stationary", False, None)
        assert codes(check(problem, replace(answer, b=answer.b + 1))) == ["wrong_intercept"]
        assert codes(check(problem, libsvm(problem.replace(C=5)))) == ["wrong_C"]
        assert codes(check(problem, libsvm(problem, max_iter=5))) == ["not_converged"]


def test_a_close_f_is_not_enough():
    wide = SVCProblem(*blobs(0, 10, 30))
    right = primal_part(wide, interior_point(wide))
    unseen = np.linalg.svd(wide.X)[2][-1]
    assert not check(wide, replace(right, w=right.w + 10 * unseen))

    weak = SVCProblem(*blobs(0, 41, 3), C=1e-5)
    right = primal_part(weak, libsvm(weak, tol=1e-12))
    assert check(weak, right)
    assert not check(weak, replace(right, w=0 * right.w))
    assert not check(weak, replace(right, w=-right.w))

    # w = 1 and b = 0 for any C from ½, and the two clashing rows have α = C.
    clash = SVCProblem([[0], [0], [1], [-1]], [1, -1, 1, -1], C=10)
    assert check(clash, Answer(alpha=[10, 10, 0.5, 0.5], b=0))
    assert codes(check(clash, Answer(alpha=[8, 8, 0.5, 0.5], b=0))) == ["wrong_C"]


def test_multipliers_outside_their_box_fail_even_if_they_cancel():
    problem = SVCProblem([[-1], [1], [1]], [0, 1, 1], C=10)
    assert check(problem, Answer(alpha=[0.5, 0.2, 0.3], b=0))
    assert "below 0" in check(problem, Answer(alpha=[0.5, 0.7, -0.2], b=0)).causes[0].sentence


def test_fractions_that_no_longer_match_vouch_for_nothing():
    problem = SVCProblem([[-1], [1], [3]], [0, 1, 1], C=10)
    exact = cvxsvm.solve_exact(problem).answer
    assert exact.exact is not None
    assert check(problem, exact)
    assert not check(problem, replace(exact, coef=1.02 * exact.coef))


@pytest.mark.parametrize(("kind", "huge"), [("f4", 1e5), ("f4", 1e7), ("f8", 1e16)])
def test_one_huge_entry_does_not_make_a_matrix_semidefinite(kind, huge):
    X, y = blobs(0, 60, 2)
    K = np.tanh(X @ X.T - 0.5).astype(kind)
    K[0, 0] = huge
    with pytest.raises(cvxsvm.InvalidProblemError, match="not positive semidefinite"):
        cvxsvm.solve(SVCProblem(K, y, kernel="precomputed"))


def test_many_far_rows_on_the_trend_do_not_excuse_an_intercept():
    generator = np.random.default_rng(0)
    x = np.append(1e7 * (1 + generator.random(9)), generator.normal(size=51))
    problem = SVRProblem(x[:, None], x + 0.1 * generator.normal(size=60))
    best = cvxsvm.solve(problem)
    assert codes(check(problem, Answer(w=best.w, b=best.b + 0.5))) == ["wrong_intercept"]


@pytest.mark.parametrize("size", [1, 1e3, 1e5])
def test_a_nu_svr_that_interpolates_need_not_spend_its_mass(size):
    generator = np.random.default_rng(0)
    X, y = size * generator.normal(size=(10, 20)), generator.normal(size=10)
    problem = cvxsvm.NuSVRProblem(X, y, C=1e6)
    centred = X - X.mean(axis=0)
    coef = np.linalg.pinv(centred @ centred.T, rcond=1e-10) @ (y - y.mean())
    assert check(problem, Answer(coef=coef, b=(y - X @ X.T @ coef).mean()), strict=True)
    assert not check(problem, Answer(coef=np.linalg.solve(X @ X.T, y), b=0))


@pytest.mark.parametrize(("size", "cause"), [(0, "not_converged"), (1e10, "infeasible")])
def test_a_regression_that_never_started_or_diverged_is_given_no_other_tube(size, cause):
    X, _ = blobs(0, 60, 2)
    answer = Answer(coef=size * np.resize([1, -1], 60), b=0)
    assert codes(check(SVRProblem(X, X @ [1, 2], C=0.01), answer)) == [cause]


def test_a_nu_svc_that_was_not_divided_by_its_margin_is_named():
    problem = NuSVCProblem(*blobs(0, 60, 2, shift=2.0))
    right = interior_point(problem)
    rho = 30 / np.abs(right.coef).sum()
    assert codes(check(problem, Answer(coef=rho * right.coef, b=rho * right.b))) == ["wrong_scale"]
    assert not check(problem, Answer(coef=-right.coef, b=-right.b, rho=-rho))


def test_gap_tol_does_not_undo_a_tightened_mark():
    problem = SVCProblem(*blobs(0, 60, 2))
    right = primal_part(problem, interior_point(problem))
    near = replace(right, w=1.02 * right.w)
    assert check(problem, near, gap_tol=1e-2)
    assert not check(problem, near, gap_tol=1e-2, strict=True)


@pytest.mark.parametrize("seed", range(8))
def test_libsvm_passes_where_a_small_cost_leaves_f_nearly_flat(seed):
    problem = SVCProblem(*blobs(seed, 41, 5), C=0.01, kernel=RBF(0.5))
    assert check(problem, libsvm(problem))


def test_an_optimum_passes_whose_f_varies_only_in_its_last_place():
    problem = widened_problem(969)
    assert cvxsvm.check(problem, cvxsvm.solve(problem)).ok
