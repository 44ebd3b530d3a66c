import json
import pickle
import tracemalloc
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.metrics.pairwise import polynomial_kernel
from sklearn.svm import SVC, LinearSVC, NuSVC

from cvxsvm import (
    Answer,
    InfeasibleError,
    InvalidProblemError,
    MulticlassProblem,
    NuSVCProblem,
    check,
    compare,
    io,
    solve,
)


def four_classes():
    generator = np.random.default_rng(0)
    codes = np.repeat([2, 0, 3, 1], [20, 10, 14, 16])
    X = generator.normal(size=(60, 3)) + 1.5 * np.eye(4)[codes, :3]
    return X, np.array(["a", "b", "c", "d"])[codes], generator.uniform(0.5, 2, 60)


@pytest.mark.parametrize(
    ("library", "options"),
    [(SVC, {"class_weight": "balanced", "C": 2.0}), (NuSVC, {"nu": 0.4})],
)
def test_pairs_and_votes_are_those_of_scikit_learn(library, options):
    X, y, weights = four_classes()
    theirs = library(tol=1e-9, decision_function_shape="ovo", **options).fit(X, y, weights)
    model = {"model": NuSVCProblem} if library is NuSVC else {}
    ours = solve(MulticlassProblem(X, y, kernel="rbf", sample_weight=weights, **model, **options))
    assert ours.certified
    np.testing.assert_allclose(ours.decision_function(X), -theirs.decision_function(X), atol=1e-5)
    np.testing.assert_array_equal(ours.predict(X + 0.3), theirs.predict(X + 0.3))
    np.testing.assert_array_equal(ours.support, np.sort(theirs.support_))


def test_balanced_weights_come_exactly_from_the_whole_set():
    X, y, _ = four_classes()
    pair = MulticlassProblem(X, y, class_weight="balanced").parts[1]
    assert (MulticlassProblem(X, y, C=3).C, MulticlassProblem(X, y).loss) == (3, "hinge")
    assert pair.problem.class_weight == {"a": Fraction(60, 40), "c": Fraction(60, 80)}


def test_a_precomputed_kernel_gives_the_same_model():
    X, y, _ = four_classes()
    direct, given = (
        solve(MulticlassProblem(X, y)),
        solve(MulticlassProblem(X @ X.T, y, kernel="precomputed")),
    )
    Z = X[:7] + 1
    np.testing.assert_allclose(
        given.decision_function(Z @ X.T), direct.decision_function(Z), atol=1e-6
    )


def test_a_class_without_weight_is_as_good_as_deleted():
    X, y, _ = four_classes()
    weighted = solve(MulticlassProblem(X, y, sample_weight=y != "b"))
    assert weighted.classes.tolist() == ["a", "c", "d"]
    assert weighted.objective == pytest.approx(
        solve(MulticlassProblem(X[y != "b"], y[y != "b"])).objective
    )


def test_the_result_reports_and_pickles():
    X, y = [[0.0], [2.0], [6.0]], [1, 2, 3]
    result = pickle.loads(pickle.dumps(solve(MulticlassProblem(X, y, C=10))))
    data = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert data["objective"] == pytest.approx(2 / 4 + 2 / 36 + 2 / 16)  # 2/distance² a pair.
    assert [pair["support"] for pair in data["pairs"]] == [[0, 1], [0, 2], [1, 2]]
    assert "class 2 against 3" in str(result)


def test_errors_name_the_pair():
    with pytest.raises(InfeasibleError, match="class 1 against 3"):
        solve(MulticlassProblem([[0.0], [2.0], [9.0], [1.0]], [1, 1, 2, 3], C=np.inf))
    X, y, _ = four_classes()
    with pytest.raises(InvalidProblemError, match=r"class 'a' against 'c': nu = 0\.7"):
        MulticlassProblem(X, y, model=NuSVCProblem, nu=0.7)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (np.ones(60), {}, "one class"),
        (np.linspace(0, 1, 60), {}, "does not look like class labels"),
        (["a", "b", np.nan] * 20, {}, r"y\[2\] is nan"),
        ([0, 1, 2] * 20, {"class_weight": {5: 1}}, "names 5"),
        ([0, 1, 2] * 20, {"kernel": "precomputed"}, "square"),
    ],
)
def test_bad_input_is_refused(y, options, message):
    with pytest.raises(InvalidProblemError, match=message):
        MulticlassProblem(four_classes()[0], y, **options)


def test_against_the_rest_is_what_liblinear_solves():
    X, y, _ = four_classes()
    shared = {"C": 0.5, "class_weight": {"a": 3, "b": 1, "c": 1, "d": 2}, "loss": "squared_hinge"}
    theirs = LinearSVC(tol=1e-12, **shared).fit(X, y)
    problem = MulticlassProblem(X, y, scheme="one-vs-rest", intercept="penalized", **shared)
    ours = solve(problem)
    np.testing.assert_allclose(ours.w, theirs.coef_, atol=1e-6)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-5)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    answers = [Answer(w=w, b=b) for w, b in zip(theirs.coef_, theirs.intercept_, strict=True)]
    assert check(problem, answers).ok
    answers[2] = Answer(w=-answers[2].w, b=-answers[2].b)
    assert [it.ok for it in check(problem, answers).parts] == [True, True, False, True]


def test_a_black_box_of_several_classes_is_judged_pair_by_pair(monkeypatch):
    monkeypatch.setattr("cvxsvm.checking.black_box_report._MOST_ROWS", 0)
    X, y, _ = four_classes()
    problem = MulticlassProblem(X, y, kernel="rbf", gamma=0.3)
    f = -SVC(gamma=0.3, decision_function_shape="ovo").fit(X, y).decision_function(X)
    assert check(problem, Answer(decision=f)).ok
    row = np.flatnonzero(y == "d")[3]
    f[row, 4] += 0.2
    report = check(problem, Answer(decision=f))
    assert [part.name for part in report.parts if not part.ok] == ["class 'b' against 'd'"]
    assert report.worst_rows[0][0] == row
    f[row, 4] -= 0.2
    f[y == "d", 0] *= -100  # Where the pair (a, b) votes on another class.
    assert check(problem, Answer(decision=f)).causes[0].code == "wrong_prediction"


def test_a_pair_is_tested_where_it_votes_on_other_classes():
    X, y, _ = four_classes()
    problem = MulticlassProblem(X, y, kernel="rbf", gamma=0.3)
    f = -SVC(gamma=0.3, decision_function_shape="ovo").fit(X, y).decision_function(X)
    answers = solve(problem).answers.values()

    def judged():
        both = zip(answers, f.T, strict=True)
        return check(problem, [Answer(**it.parts(), decision=column) for it, column in both])

    assert judged().ok
    f[np.flatnonzero(y == "d")[0], 0] += 0.2
    assert [cause.code for cause in judged().causes] == ["wrong_prediction"]


@pytest.mark.parametrize("scheme", ["one-vs-one", "one-vs-rest"])
def test_solutions_and_comparisons_go_through_json(scheme, tmp_path):
    X, y, _ = four_classes()
    problem, path = MulticlassProblem(X, y, scheme=scheme), tmp_path / "answer.json"
    solution = solve(problem)
    io.write_answer(path, solution)
    assert check(problem, io.read_answer(path), strict=True).ok
    path.write_text(json.dumps(solution.to_dict()))
    assert check(problem, io.read_answer(path), strict=True).ok
    assert check(problem.replace(C=0.1), solution).causes[0].code == "wrong_C"
    comparison = compare(problem)
    assert comparison.agree
    assert json.loads(json.dumps(comparison.to_dict()))["classes"] == list("abcd")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"kernel": "rbf", "C": 0.01},
        {"kernel": "poly", "degree": 2, "intercept": "penalized", "scheme": "one-vs-rest"},
        {"kernel": "rbf", "model": NuSVCProblem, "nu": 0.7},
        {"kernel": partial(polynomial_kernel, degree=2)},
    ],
    ids=["linear", "small C", "against the rest", "nu", "function"],
)
@pytest.mark.parametrize("table", [np.array, sp.csr_array])
def test_one_pass_gives_what_each_part_vouches_for_even_at_ties(options, table):
    # By symmetry f is exactly 0 at many points of this grid, which floats do not show.
    corners = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]]) * 0.7
    X = np.vstack([corners, 1.3 * corners, 2.1 * corners])
    Z = np.array([[a, b] for a in (-0.3, 0, 0.3) for b in (-0.3, 0, 0.3, 5)])
    whole = solve(MulticlassProblem(table(X), np.arange(12) % 4, **options))
    f = whole.decision_function(table(Z))
    expected = np.column_stack([it.decision_function(table(Z)) for it in whole.solutions])
    np.testing.assert_allclose(f, expected, rtol=0, atol=1e-12)
    np.testing.assert_array_equal(np.sign(f), np.sign(expected))
    assert (f == 0).any() or "scheme" in options


def test_the_parts_hold_no_copies_of_the_rows():
    X, y = np.random.default_rng(0).normal(size=(48, 3000)), np.arange(48) % 8
    answers = solve(MulticlassProblem(X, y, kernel="rbf")).answers
    tracemalloc.start()
    report = check(MulticlassProblem(X, y, kernel="rbf"), answers)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert report.ok
    assert held < 2.5 * X.nbytes  # A copy for each pair would be 7 more.
