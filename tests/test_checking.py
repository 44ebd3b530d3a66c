"""Right answers pass, and the report says what it could not test."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from cases import FEASIBLE_CASES, blobs, case_name, floats, problem_of
from planted import interior_point, libsvm, primal_part
from sklearn.svm import LinearSVC

import cvxsvm
from cvxsvm import Answer, Report, SVCProblem, SVRProblem, check, testing
from cvxsvm.checking import Cause
from cvxsvm.kernels import RBF

X, Y = blobs(1, 60, 3)


@pytest.fixture
def no_solving(problem, monkeypatch):
    """Only a solve can show that an f which is all noise stands for w = 0."""
    if cvxsvm.solve(problem).certificate.w_is_zero:
        return
    monkeypatch.setattr(
        "cvxsvm.checking.evaluation.reference_for", lambda *_: pytest.fail("solved")
    )


@testing.parametrize(everything=True, stress=False)
def test_an_interior_point_answer_passes_without_solving(problem, no_solving):
    assert check(problem, interior_point(problem)).verdict == "pass"


@testing.parametrize(
    everything=True, stress=False, losses="hinge", intercepts="free", hard_margin=False
)
def test_libsvm_passes_at_its_default_tolerance_without_solving(problem, no_solving):
    assert check(problem, libsvm(problem)).verdict == "pass"


@testing.parametrize(
    everything=True, kernels="linear", stress=False, losses="hinge", intercepts="free"
)
def test_a_primal_only_answer_is_judged_for_every_model(problem):
    answer = primal_part(problem, interior_point(problem))
    report = check(problem, answer)
    assert report.ok
    assert report.certificate.gap < 1e-3 * (abs(cvxsvm.solve(problem).objective) or 1e-5)
    assert not check(problem, replace(answer, w=answer.w + 0.5))


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
@pytest.mark.parametrize("C", [0.01, 1, 10])
def test_converged_liblinear_passes(loss, C):
    model = LinearSVC(C=C, loss=loss, tol=1e-7, max_iter=10**6, random_state=0).fit(X, Y)
    problem = SVCProblem(X, Y, C=C, loss=loss, intercept="penalized")
    assert check(problem, Answer(w=model.coef_, b=model.intercept_))


@pytest.mark.parametrize("C", [1e-14, 1e-7, 1, 1e7, 1e14])
@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (1e8, 1), (0, 1e9), (1e3, 1e-6)])
def test_an_exact_optimum_rounded_to_float64_never_fails(C, offset, scale):
    rows, y = X[:9, :2] * [1, scale] + offset, Y[:9]
    for problem in (
        SVCProblem(rows, y, C=C),
        SVCProblem(rows, y, C=C, intercept="penalized", loss="squared_hinge"),
        SVRProblem(rows, X[:9, 2] + offset, C=C),
    ):
        exact = cvxsvm.solve_exact(problem)
        coef, w = (np.array(part, dtype=float) for part in (exact.coef, exact.w))
        b = float(exact.b_interval[0])
        for parts in ({"coef": coef}, {"w": w}, {"coef": coef, "w": w}):
            report = check(problem, Answer(b=b, **parts))
            assert report.verdict in ("pass", "undecided"), report
            assert report.ok or (C, offset, scale) != (1, 0, 1)


@pytest.mark.parametrize("case", FEASIBLE_CASES, ids=case_name)
def test_both_ends_of_the_interval_of_b_pass_and_nothing_beyond(case):
    problem = problem_of(case)
    coef = cvxsvm.solve(problem).coef
    low, high = floats(case["expect"]["b_interval"])
    for end, outward in ((low, -0.1), (high, 0.1)):
        assert check(problem, Answer(coef=coef, b=end))
        assert not check(problem, Answer(coef=coef, b=end + outward))


def test_an_answer_rounded_to_float32_passes():
    problem = SVCProblem(X + 3, Y, C=0.3)
    answer = libsvm(problem)
    parts = {"coef": answer.coef, "b": answer.b, "w": primal_part(problem, answer).w}
    assert check(problem, replace(answer, **{k: np.float32(v) for k, v in parts.items()}))


def test_tightening_any_mark_fails_a_rough_answer():
    problem = SVCProblem(X, Y, kernel="rbf")
    rough, sharp = libsvm(problem), interior_point(problem)
    for marks in ({"kkt_tol": 1e-7}, {"f_tol": 1e-6}, {"gap_tol": 1e-9}, {"strict": True}):
        assert check(problem, rough, **marks).causes[0].code == "not_converged"
        assert check(problem, sharp, **marks)


@pytest.mark.parametrize("marks", [{"kkt_tol": 0}, {"f_tol": np.nan}, {"gap_tol": np.inf}])
def test_a_meaningless_mark_is_refused(marks):
    with pytest.raises(cvxsvm.InvalidProblemError, match=next(iter(marks))):
        check(SVCProblem(X, Y), Answer(w=np.zeros(3)), **marks)


@pytest.mark.parametrize(
    ("problem", "changes", "words"),
    [
        (SVCProblem(*blobs(1, 20, 2, shift=8), C=100), {}, "No α is at its upper bound"),
        (SVCProblem(X, Y, C=1e-3), {}, "No α lies strictly between"),
        (SVCProblem(X, Y), {"b": None}, "b was not tested"),
        (SVCProblem([[-1], [1]], [-1, 1]), {}, "b is 0"),
        (SVRProblem(X, Y, epsilon=5), {}, "w = 0"),
    ],
)
def test_the_report_says_what_the_problem_could_not_reveal(problem, changes, words):
    report = check(problem, replace(libsvm(problem, tol=1e-8), **changes))
    assert report.ok
    assert any(words in note for note in report.notes)


def test_a_revealing_problem_has_no_notes():
    problem = testing.catalogue()["overlap-linear"]
    assert check(problem, libsvm(problem)).notes == ()


def test_both_marks_can_be_set_apart():
    problem = SVCProblem(X, Y, kernel="rbf")
    rough = libsvm(problem)
    by_f, by_margins = (
        check(problem, rough, kkt_tol=1e-9, f_tol=1e-2),
        check(problem, rough, kkt_tol=2e-3, f_tol=1e-9),
    )
    assert by_f.ok
    assert by_margins.ok
    sharp = interior_point(problem)
    errors = problem.gram() @ (rough.on_all_rows(problem) - sharp.coef) + rough.b - sharp.b
    assert by_f.f_error == pytest.approx(np.abs(errors).max(), rel=1e-3)
    assert by_margins.f_error is None


def test_a_strict_check_needs_b():
    problem = SVCProblem(X, Y)
    best = cvxsvm.solve(problem)
    assert check(problem, best, strict=True)
    assert "no b" in check(problem, Answer(coef=best.coef), strict=True).causes[0].sentence
    assert not check(problem, Answer(w=best.w, b=best.b + 1e-7), strict=True)


def test_gap_tol_replaces_the_rule_for_an_answer_without_multipliers():
    problem = SVCProblem(*blobs(0, 40, 3), C=0.5, loss="squared_hinge")
    answer = primal_part(problem, interior_point(problem.replace(C=1)))
    assert not check(problem, answer)
    assert not check(problem, answer, gap_tol=1e-5)
    report = check(problem, answer, gap_tol=1e-3)
    assert report.ok
    assert "Only the objective was tested" in report.notes[-1]
    hard = testing.catalogue(hard_margin=True)["hard-margin"]
    right = primal_part(hard, interior_point(hard))
    assert check(hard, right, gap_tol=1e-3)
    assert not check(hard, Answer(w=right.w / 2, b=right.b / 2), gap_tol=1e-3)


def test_sparse_rows_get_the_verdict_of_dense_ones():
    for kernel in ("linear", RBF(0.5)):
        problem = SVCProblem(X * (X > 0), Y, kernel=kernel)
        sparse = problem.replace(X=sp.csr_array(problem.X))
        assert check(sparse, libsvm(problem))
        assert check(sparse, libsvm(problem, max_iter=5)).causes[0].code == "not_converged"


def test_combined_reports_take_the_worst_verdict_and_survive_json_and_pickle():
    problem = SVCProblem(X, Y)
    good, bad = (check(problem, libsvm(problem.replace(C=C))) for C in (1, 2))
    report = Report.combine({"a vs b": good, "<a> vs c": bad})
    assert (report.verdict, bool(report)) == ("fail", False)
    assert report.causes[0].sentence.startswith("<a> vs c: ")
    assert "<a>" not in report._repr_html_()
    data = json.loads(json.dumps(report.to_dict(), allow_nan=False))
    assert [part["verdict"] for part in data["parts"]] == ["pass", "fail"]
    assert str(pickle.loads(pickle.dumps(report))) == str(report)
    assert Report.combine({"a": good, "b": good}).ok
    assert good.failed(Cause("unexplained", "Something else.")).verdict == "fail"


def test_a_primal_only_answer_passes_where_the_optimum_cancels_to_zero():
    problem = cvxsvm.OneClassProblem(X, nu=0.3)  # The origin lies inside the data, so w = 0.
    assert check(problem, Answer(w=np.full(3, 1e-11), b=1e-12))
    assert not check(problem, Answer(w=np.full(3, 0.1), b=0))
