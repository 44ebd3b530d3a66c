"""Answers by their decision values, and support vectors by value."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

import cvxsvm
from cvxsvm import Answer, check, io
from cvxsvm.checking import black_box_report

generator = np.random.default_rng(0)
y = np.where(np.arange(60) % 3 == 0, 1, -1)
X = generator.normal(size=(60, 3)) + 0.7 * y[:, None]
z = np.sin(X[:, 0]) + 0.1 * generator.normal(size=60)
RBF = {"kernel": "rbf", "gamma": 0.5}
MODELS = {
    "svc": (SVC, cvxsvm.SVCProblem, (X, y), {"C": 2.0}),
    "nu-svc": (NuSVC, cvxsvm.NuSVCProblem, (X, y), {"nu": 0.4}),
    "svr": (SVR, cvxsvm.SVRProblem, (X, z), {"C": 0.5}),
    "nu-svr": (NuSVR, cvxsvm.NuSVRProblem, (X, z), {"nu": 0.4}),
    "one-class": (OneClassSVM, cvxsvm.OneClassProblem, (X,), {"nu": 0.3}),
}


def fitted(name="svc", **changes):
    """The problem as stated, LIBSVM's fit with these changes, and its f."""
    library, kind, data, options = MODELS[name]
    model = library(**RBF | options | changes).fit(*data)
    f = model.predict(X) if "svr" in name else model.decision_function(X)
    return kind(*data, **RBF, **options), model, f


def parts(model):
    return {"coef": model.dual_coef_, "support": model.support_, "b": model.intercept_}


def by_value(model, vectors=None):
    vectors = model.support_vectors_ if vectors is None else vectors
    return Answer(coef=model.dual_coef_, support_vectors=vectors, b=model.intercept_)


def codes(report):
    return [cause.code for cause in report.causes]


@pytest.mark.parametrize("name", MODELS)
def test_a_black_box_passes_only_if_its_f_is_optimal(name, monkeypatch):
    monkeypatch.setattr(black_box_report, "_MOST_ROWS", 0)
    problem, _, f = fitted(name)
    report = check(problem, Answer(decision=f))
    assert report.ok
    assert "Only f at the training rows" in report.notes[0]
    near = np.abs(f).argmin()
    one_wrong = check(problem, Answer(decision=f + 0.05 * (np.arange(60) == near)))
    assert (one_wrong.verdict, one_wrong.worst_rows[0][0]) == ("fail", near)
    assert one_wrong.f_error == pytest.approx(0.05, abs=2e-3)


@pytest.mark.parametrize("name", MODELS)
def test_decision_values_test_the_prediction_code(name):
    problem, model, f = fitted(name)
    assert check(problem, Answer(**parts(model), decision=f)).ok
    for wrong, words in [(-f, "sign is reversed"), (f + 0.1, "intercept"), (f[::-1], "At row")]:
        report = check(problem, Answer(**parts(model), decision=wrong))
        assert (report.verdict, codes(report)) == ("fail", ["wrong_prediction"])
        assert words in report.causes[0].sentence


def test_right_decision_values_do_not_excuse_wrong_coefficients():
    problem, _, f = fitted()
    report = check(problem, Answer(**parts(fitted(C=0.5)[1]), decision=f))
    assert (report.verdict, codes(report)) == ("fail", ["wrong_C", "wrong_prediction"])


@pytest.mark.parametrize("name", MODELS)
def test_a_missing_b_is_read_off_the_decision_values(name):
    problem, model, f = fitted(name)
    without = parts(model) | {"b": None}
    report = check(problem, Answer(**without, decision=f))
    assert report.ok
    assert "b was not tested" not in str(report)
    assert codes(check(problem, Answer(**without, decision=f + 0.2))) == ["wrong_intercept"]


def test_decision_values_are_tested_where_the_objective_alone_decides():
    problem, best = cvxsvm.SVCProblem(X, y), SVC(kernel="linear", tol=1e-9).fit(X, y)
    f, given = best.decision_function(X), {"w": best.coef_, "b": best.intercept_}
    assert check(problem, Answer(**given, decision=f), gap_tol=1e-3).ok
    wrong = check(problem, Answer(**given, decision=1.1 * f), gap_tol=1e-3)
    assert codes(wrong) == ["wrong_prediction"]


def test_a_black_box_may_have_any_optimal_intercept():
    # Both multipliers are at C, so w = 0.2 and any |b| ≤ 0.8 is optimal.
    problem = cvxsvm.SVCProblem([[-1.0], [1.0]], [-1, 1], C=0.1)
    for b in (-0.9, -0.8, 0.3, 0.8, 0.81):
        assert check(problem, Answer(decision=[b - 0.2, b + 0.2])).ok == (abs(b) <= 0.8)


@pytest.mark.parametrize(
    ("given", "marks", "words"),
    [
        ({"decision": np.ones(59)}, {}, "60 rows"),
        ({"decision": np.ones((60, 2))}, {}, "60 rows"),
        ({"decision": np.where(y > 0, np.nan, 1)}, {}, "decision[0] is nan"),
        ({"decision": y, "b": 7}, {}, "b cannot be tested"),
        ({"decision": y}, {"gap_tol": 1.0}, "gap_tol"),
        ({"coef": [1, -1], "support_vectors": X[:3]}, {}, "has 3 rows"),
        ({"coef": [1, -1], "support_vectors": X[:2, :2]}, {}, "2 columns"),
        ({"coef": [1, -1], "support_vectors": X[[0, 0]]}, {}, "no further row"),
        ({"coef": [1, -1], "support_vectors": 2 * X[:2]}, {}, "equals no row"),
        ({"coef": [1, -1], "support_vectors": X[:2], "support": [0, 2]}, {}, "not row 2"),
        ({"coef": [1], "support_vectors": sp.csr_array([[0, np.inf, 0]])}, {}, "[0, 1] is inf"),
        ({"w": [1, 1, 1], "support_vectors": X[:2]}, {}, "need their coef"),
    ],
)
def test_a_malformed_answer_fails_with_the_reason(given, marks, words):
    report = check(cvxsvm.SVCProblem(X, y), Answer(**given), **marks)
    assert report.verdict == "fail"
    assert words in report.causes[-1].sentence


def written(style):
    return np.vectorize(lambda value: float(style % value))


COPIES = {
    "exact": lambda V: V,
    "sparse": sp.csr_matrix,
    "float32": np.float32,
    "%g": written("%g"),
    "%.4f": written("%.4f"),
    "float32 as %.8e": lambda V: written("%.8e")(np.float32(V)),
    "scaled back": lambda V: ((V - 0.3) / 1.7) * 1.7 + 0.3,
}


@pytest.mark.parametrize("copy", COPIES)
@pytest.mark.parametrize("name", ["svc", "svr"])
def test_support_vectors_are_found_by_value(name, copy):
    problem, model, _ = fitted(name)
    answer = by_value(model, COPIES[copy](model.support_vectors_))
    assert answer.by_number(problem).support.tolist() == model.support_.tolist()
    assert check(problem, answer).ok


def test_vectors_so_coarse_that_they_change_f_do_not_pass():
    model = SVC(**RBF, C=2.0).fit(X + 100, y)
    answer = by_value(model, model.support_vectors_.round(1))
    report = check(cvxsvm.SVCProblem(X + 100, y, **RBF, C=2.0), answer)
    assert (report.verdict, codes(report)) == ("low_precision", ["low_precision"])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", ["svc", "svr"])
def test_identical_rows_with_other_labels_and_weights_are_told_apart(name, seed):
    library, kind, (_, targets), _ = MODELS[name]
    generator = np.random.default_rng(seed)
    rows, weights = X[generator.integers(8, size=60)], generator.uniform(0.2, 3, 60)
    model = library(**RBF).fit(rows, targets, weights)
    assert check(kind(rows, targets, **RBF, sample_weight=weights), by_value(model)).ok


def test_alpha_by_value_needs_rows_of_one_class():
    answer = Answer(alpha=[0.5, 0.5], support_vectors=[[2.0], [0.0]], b=-1)
    assert check(cvxsvm.SVCProblem([[0], [2], [2]], [0, 1, 1]), answer).ok
    assert "Give coef" in str(check(cvxsvm.SVCProblem([[0], [2], [2]], [0, 1, 0]), answer))


@pytest.mark.parametrize("table", [np.array, sp.csr_array])
def test_both_parts_go_through_json(table, tmp_path):
    problem, model, f = fitted()
    given = by_value(model, table(model.support_vectors_)).parts()
    for answer in (Answer(**given, decision=f), Answer(decision=f)):
        io.write_answer(tmp_path / "a.json", answer)
        back = io.read_answer(tmp_path / "a.json")
        assert back.to_dict() == answer.to_dict()
        assert check(problem, back).ok


@pytest.mark.parametrize(
    ("changes", "code", "words"),
    [({"C": 0.5}, "wrong_C", "C = 0.5,"), ({"gamma": 1.0}, "wrong_gamma", "gamma = 1.0,")],
)
def test_a_black_box_is_told_the_parameter_that_it_used(changes, code, words):
    problem, _, f = fitted(**changes)
    (cause,) = check(problem, Answer(decision=f)).causes
    assert cause.code == code
    assert words in cause.sentence


def test_a_black_box_is_told_how_its_f_was_misread():
    problem, _, f = fitted()
    found = [codes(check(problem, Answer(decision=it))) for it in (-f, f + 0.3, 4 * f)]
    assert found == [["labels_flipped"], ["wrong_intercept"], ["wrong_scale"]]
    assert "looks like labels" in str(check(problem, Answer(decision=np.sign(f))))


def test_a_black_box_can_pass_by_the_backward_half():
    # w = (1, 0) is optimal. This f misses the margins by 0.0002, but the far row's f by 0.02.
    rows = np.array([[-1, 0], [1, 0.02], [1, -0.02], [1.5, 2]])
    problem = cvxsvm.SVCProblem(rows, [-1, 1, 1, 1], C=10)
    report = check(problem, Answer(decision=rows @ [1, 0.01 * 0.99]))
    assert report.f_error > 0.015
    assert report.ok


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("kernel", ["rbf", "linear", "precomputed"])
def test_decision_values_are_tested_at_rows_of_weight_0(name, kernel):
    library, kind, (_, *labels), options = MODELS[name]
    weights, rows = 1.0 * (np.arange(60) < 50), X + 1.5
    if kernel == "precomputed":
        rows = rows @ rows.T + np.eye(60)
    problem = kind(rows, *labels, kernel=kernel, gamma=0.5, sample_weight=weights, **options)
    seen = rows[:, :50] if kernel == "precomputed" else rows
    model = library(kernel=kernel, gamma=0.5, **options).fit(seen[:50], *(it[:50] for it in labels))
    f = model.predict(seen) if "svr" in name else model.decision_function(seen)
    for given in ({}, parts(model)):
        assert check(problem, Answer(**given, decision=f)).ok
        junk = Answer(**given, decision=np.where(weights, f, -f))
        assert codes(check(problem, junk)) == ["wrong_prediction"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"w": [1], "b": 0, "decision": null}', "is null"),
        ('{"pairs": [{"classes": [1, 2], "w": [1]}], "decision": [[1]]}', "would go untested"),
    ],
)
def test_decision_values_are_not_lost_in_json(text, words, tmp_path):
    (path := tmp_path / "a.json").write_text(text)
    with pytest.raises(io.FileError, match=words):
        io.read_answer(path)
