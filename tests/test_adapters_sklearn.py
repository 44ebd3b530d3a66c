"""scikit-learn's estimators: healthy ones pass, damaged ones fail, others are refused."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from adapter_cases import classes, codes, targets, weights
from sklearn.compose import make_column_transformer
from sklearn.decomposition import NMF, PCA
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler, TargetEncoder
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

from cvxsvm import InvalidProblemError, check_model, from_model, solve

TIGHT = {"tol": 1e-8, "max_iter": 10**6}
KERNEL_MODELS = [
    (SVC, {"C": 2, "class_weight": "balanced"}, 2),
    (SVC, {"class_weight": {7: 3.0}}, 4),
    (NuSVC, {"nu": 0.6}, 2),
    (NuSVC, {"nu": 0.45}, 3),
    (SVR, {"C": 2, "epsilon": 0.2}, 0),
    (NuSVR, {"C": 2, "nu": 0.3}, 0),
    (OneClassSVM, {"nu": 0.3}, 0),
]


def data(k):
    return classes(k) if k else targets()


def assert_solves_its_problems(model, X, y, gap, **options):
    report = check_model(model, X, y, **options)
    assert report.ok, str(report)
    assert all(part.certificate.relative_gap < gap for part in report.parts), str(report)


@pytest.mark.parametrize("form", ["dense", "sparse", "weighted", "poly", "precomputed", "callable"])
@pytest.mark.parametrize(("kind", "settings", "k"), KERNEL_MODELS)
def test_kernel_models_solve_the_rebuilt_problems(kind, settings, k, form):
    X, y = data(k)
    sample_weight = weights(len(y), zeros=form == "weighted") if form != "dense" else None
    kernel = {
        "poly": {"kernel": "poly", "degree": 2, "coef0": 1.0, "gamma": "auto"},
        "precomputed": {"kernel": "precomputed"},
        "callable": {"kernel": lambda A, B: (A @ B.T + 1) ** 2},
    }.get(form, {})
    X = {"sparse": sp.csr_matrix(X), "precomputed": (X @ X.T + 1) ** 2}.get(form, X)
    model = kind(**settings, **kernel, **TIGHT).fit(X, y, sample_weight=sample_weight)
    assert_solves_its_problems(model, X, y, 1e-3, sample_weight=sample_weight)


@pytest.mark.parametrize("k", [2, 4])
@pytest.mark.parametrize("sparse", [False, True])
def test_each_pair_has_the_reference_weights_and_signs(k, sparse):
    X, y = classes(k)
    X, y = sp.csr_array(X) if sparse else X, np.array([f"c{label}" for label in y])
    pairs = from_model(SVC(kernel="linear", **TIGHT).fit(X, y), X, y)
    assert len(pairs) == k * (k - 1) // 2
    for problem, answer in pairs:
        assert (problem.signs * answer.coef >= 0).all()
        np.testing.assert_allclose(answer.w, solve(problem).w, atol=1e-4)


@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"loss": "hinge", "intercept_scaling": 3},
        {"fit_intercept": False, "class_weight": {7: 3.0, 2: 0.5}},
        {"class_weight": "balanced", "dual": True, "C": 0.3},
    ],
)
def test_linear_svc(k, settings):
    X, y = classes(k)
    model = LinearSVC(**settings, **TIGHT).fit(X, y, sample_weight=weights(60))
    assert_solves_its_problems(model, X, y, 1e-6, sample_weight=weights(60))


@pytest.mark.parametrize("loss", ["epsilon_insensitive", "squared_epsilon_insensitive"])
@pytest.mark.parametrize("intercept", [False, True])
def test_linear_svr(loss, intercept):
    X, y = targets()
    model = LinearSVR(loss=loss, epsilon=0.2, fit_intercept=intercept, intercept_scaling=2, **TIGHT)
    model.fit(X, y, sample_weight=weights(50))
    assert_solves_its_problems(model, X, y, 1e-6, sample_weight=weights(50))


@pytest.mark.parametrize(("k", "class_weight"), [(2, "balanced"), (3, {7: 2.0})])
def test_sgd_passes_only_when_it_has_run_long_enough(k, class_weight):
    X, y = classes(k)
    model = SGDClassifier(alpha=0.1, class_weight=class_weight, tol=None, random_state=0)
    model.set_params(max_iter=20_000).fit(X, y, sample_weight=weights(60))
    assert check_model(model, X, y, sample_weight=weights(60), gap_tol=1e-4)
    model.set_params(max_iter=2).fit(X, y, sample_weight=weights(60))
    assert check_model(model, X, y, sample_weight=weights(60), gap_tol=1e-4).verdict == "fail"


def test_regression_without_support_vectors():
    X, y = targets()
    for points in (X, sp.csr_array(X)):
        assert check_model(SVR(epsilon=100, kernel="linear").fit(points, y), points, y).ok


def test_a_kernel_on_text():
    words, y = ["aab", "ab", "abbb", "b", "aaa", "bba"], [0, 0, 1, 1, 0, 1]

    def kernel(A, B):
        return np.array([[sum(a.count(c) * b.count(c) for c in "ab") for b in B] for a in A], float)

    assert check_model(SVC(kernel=kernel).fit(words, y), words, y).ok


def test_a_search_over_a_pipeline_of_a_data_frame():
    X, y = classes()
    frame = pd.DataFrame(100 * X, columns=["a", "b", "c"], index=np.arange(60)[::-1])
    frame["town"] = np.where(X[:, 0] > 0, "north", "south")
    encode = make_column_transformer((StandardScaler(), ["a", "b"]), (OneHotEncoder(), ["town"]))
    pipeline = make_pipeline(encode, "passthrough", make_pipeline(SVC()))
    search = GridSearchCV(pipeline, {"pipeline__svc__C": [0.5, 3.0]}, cv=2).fit(frame, y)
    assert check_model(search, frame, y).ok
    assert from_model(search, frame, y)[0][0].C in search.best_params_.values()


def test_column_order_of_a_data_frame():
    X, y = classes(2)
    frame = pd.DataFrame(X, columns=["a", "b", "c"], index=np.arange(60)[::-1])
    model = LinearSVC().fit(frame, y)
    assert check_model(model, frame, pd.Series(y)).ok
    with pytest.raises(InvalidProblemError, match="same order"):
        check_model(model, frame[["b", "a", "c"]], y)


def test_one_damaged_pair_fails_the_model_and_is_named():
    X, y = classes()
    model = SVC().fit(X, y)
    model.intercept_[1] += 0.3
    model._intercept_[1] += 0.3
    report = check_model(model, X, y)
    assert [part.name for part in report.parts if not part.ok] == ["class 2 against 9"]
    assert report.verdict == "fail"
    assert {y[row] for row, _ in report.worst_rows} <= {2, 9}


@pytest.mark.parametrize(("kind", "settings", "k"), KERNEL_MODELS)
def test_right_coefficients_do_not_excuse_a_wrong_decision_function(kind, settings, k):
    X, y = data(k)
    model = kind(**settings).fit(X, y)
    model._intercept_ = model._intercept_ + 1e-3  # The private copy that predictions use.
    report = check_model(model, X, y)
    assert report.verdict == "fail"
    assert codes(report) == ["wrong_prediction"]
    assert "intercept" in report.causes[0].sentence


@pytest.mark.parametrize("base", [SVC, LinearSVC])
@pytest.mark.parametrize("k", [2, 3])
@pytest.mark.parametrize(
    ("method", "damage"),
    [
        ("decision_function", np.negative),
        ("decision_function", lambda values: values * np.nan),
        ("decision_function", lambda values: values[:-1]),
        ("predict", lambda labels: np.where(labels == 7, 2, labels)),
    ],
)
def test_damaged_outputs_fail(base, k, method, damage):
    X, y = classes(k)
    damaged = {method: lambda self, X: damage(getattr(base, method)(self, X))}
    model = type("Damaged", (base,), damaged)().fit(X, y)
    report = check_model(model, X, y, convention="scikit-learn")
    assert (report.verdict, codes(report)) == ("fail", ["wrong_prediction"])


def test_a_class_without_weight_shifts_the_predicted_labels():
    X, y = classes()
    model = SVC().fit(X, y, sample_weight=y != 2)
    assert 2 in model.predict(X)  # The class that had no rows.
    assert codes(check_model(model, X, y, sample_weight=y != 2)) == ["wrong_prediction"]


def test_a_look_alike_needs_its_convention_named():
    X, y = classes(2)
    fitted = SVC().fit(X, y)
    names = ("C", "kernel", "gamma", "classes_", "support_", "support_vectors_", "dual_coef_")
    shared = (*names, "intercept_", "predict", "decision_function")
    model = type("Mine", (), {name: getattr(fitted, name) for name in shared})()
    with pytest.raises(InvalidProblemError, match="convention="):
        check_model(model, X, y)
    with pytest.raises(InvalidProblemError, match="scikit-learn:SVC"):
        check_model(model, X, y, convention="scikit-learn")
    with pytest.raises(InvalidProblemError, match="must be one of"):
        check_model(model, X, y, convention="mine")
    assert check_model(model, X, y, convention="scikit-learn:SVC").ok
    model.intercept_ = -model.intercept_
    assert check_model(model, X, y, convention="scikit-learn:SVC").verdict == "fail"


def test_nu_svc_says_that_class_weights_do_nothing():
    X, y = classes(2)
    report = check_model(NuSVC(class_weight={7: 5}).fit(X, y), X, y)
    assert report.ok
    assert any("ignores class_weight" in note for note in report.notes)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SGDClassifier(loss="log_loss"), "log_loss"),
        (SGDClassifier(penalty="elasticnet"), "elasticnet"),
        (SGDClassifier(early_stopping=True), "early_stopping"),
        (LogisticRegression(), "LogisticRegression is not supported"),
        (AdaBoostClassifier(SVC(), n_estimators=2), "each SVM inside"),
        (GridSearchCV(SVC(), {"C": [1]}, cv=2, refit=False), "refit=True"),
        (make_pipeline(TargetEncoder(), SVC()), "other rows during a fit"),
    ],
)
def test_unsupported_models_are_refused(model, message):
    X, y = classes()
    with pytest.raises(InvalidProblemError, match=message):
        check_model(model.fit(X, y), X, y)


@pytest.mark.parametrize(
    "model", [SVC(), LinearSVC(), LinearSVR(), make_pipeline(StandardScaler(), SVC()), SVC, None]
)
def test_what_is_not_a_fitted_model_is_refused(model):
    with pytest.raises(InvalidProblemError, match=r"Fit it first|not fitted|Expected a fitted"):
        check_model(model, *classes())


def test_other_data_than_the_fit_had_are_refused():
    X, y = classes()
    model = SVC().fit(X, y, sample_weight=weights(60))
    for data, options, message in [
        ((X[:40], y[:40]), {}, "fitted on 60 × 3"),
        ((X[:, :2], y), {}, "fitted on 60 × 3"),
        ((X, y), {}, "sample_weight if the fit had one"),
        ((2 * X, y), {"sample_weight": weights(60)}, "scaling"),
        ((X, y + 1), {"sample_weight": weights(60)}, "classes are 2, 7, 9"),
        ((X,), {"sample_weight": weights(60)}, "y is missing"),
        ((X, y), {"C": 1}, "no use for C"),
    ]:
        with pytest.raises(InvalidProblemError, match=message):
            check_model(model, *data, **options)


def test_adapters_load_no_other_library():
    code = (
        "import sys, cvxsvm.adapters; "
        "assert not {'sklearn', 'libsvm', 'liblinear', 'cvxpy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("form", [np.array, pd.DataFrame, sp.csr_matrix])
@pytest.mark.parametrize(
    "step",
    [StandardScaler(copy=False, with_mean=False), FunctionTransformer(lambda X: X.__imul__(2))],
)
def test_a_step_that_works_in_place_leaves_the_callers_X_alone(step, form):
    X, y = classes(2)
    model, mine = make_pipeline(step, SVC()).fit(form(X.copy()), y), form(X.copy())
    assert check_model(model, mine, y).ok
    assert np.array_equal(mine.toarray() if sp.issparse(mine) else mine, X)


def test_a_step_that_overwrote_X_in_the_fit_is_named():
    X, y = classes(2)
    model = make_pipeline(StandardScaler(copy=False), SVC()).fit(X, y)
    with pytest.raises(InvalidProblemError, match="'standardscaler' has copy=False"):
        check_model(model, X, y)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("last", [SVC(), LinearSVC(C=100, dual=False, tol=1e-10)])
@pytest.mark.parametrize(
    "step", [PCA(3, svd_solver="randomized", iterated_power=0), NMF(3, max_iter=3)]
)
def test_a_step_that_cannot_repeat_its_fit_is_named(step, last):
    X, y = classes(2, d=40)
    X = np.abs(X + 9 * np.random.default_rng(0).normal(size=X.shape))
    model = make_pipeline(step.set_params(random_state=0), last).fit(X, y)
    step.set_params(random_state=None)
    fitted, generator = step.components_.copy(), pickle.dumps(np.random.get_state())  # noqa: NPY002
    with pytest.raises(InvalidProblemError, match=rf"\({type(step).__name__}\) gives other rows"):
        check_model(model, X, y)
    assert np.array_equal(step.components_, fitted)
    assert pickle.dumps(np.random.get_state()) == generator  # noqa: NPY002


def test_a_wrong_model_after_an_exact_pca_still_fails():
    X, y = classes(2)
    model = make_pipeline(PCA(2), SVC()).fit(X, y)
    assert check_model(model, X, y).ok
    assert check_model(model.set_params(svc__C=5), X, y).verdict == "fail"
