"""The reference estimators against scikit-learn's own, and against its rules for estimators."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from adapter_cases import classes, targets, weights
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from cvxsvm import InvalidProblemError, NotCertifiedError, check_model, estimators
from cvxsvm._util.arrays import dense
from cvxsvm.estimators import (
    ReferenceNuSVC,
    ReferenceNuSVR,
    ReferenceOneClassSVM,
    ReferenceSVC,
    ReferenceSVR,
)
from cvxsvm.kernels import Laplacian

TWINS = [
    ("SVC", {"C": 2, "class_weight": "balanced"}, 2),
    ("SVC", {"class_weight": {7: 3.0}, "break_ties": True}, 4),
    ("SVC", {"decision_function_shape": "ovo"}, 3),
    ("NuSVC", {"nu": 0.6}, 2),
    ("NuSVC", {"nu": 0.45}, 3),
    ("SVR", {"C": 2, "epsilon": 0.2}, 0),
    ("NuSVR", {"C": 2, "nu": 0.3}, 0),
    ("OneClassSVM", {"nu": 0.31}, 0),
]


@parametrize_with_checks(
    [
        ReferenceSVC(),
        ReferenceNuSVC(),
        ReferenceSVR(),
        ReferenceNuSVR(),
        ReferenceOneClassSVM(),
    ]
)
def test_rules_for_estimators(estimator, check):
    if isinstance(estimator, ReferenceNuSVC) and "weight_equivalence" in check.func.__name__:
        estimator = ReferenceNuSVC(nu=0.35)  # Those weighted data allow no nu above 6/17.
    if isinstance(estimator, ReferenceNuSVC) and "class_weight" in check.func.__name__:
        with pytest.warns(UserWarning, match="no effect"), pytest.raises(AssertionError):
            check(estimator)  # NuSVC ignores class_weight too, and fails this.
        return
    check(estimator)


@pytest.mark.parametrize("form", ["rbf", "linear", "sparse", "precomputed"])
@pytest.mark.parametrize(("name", "settings", "k"), TWINS)
def test_attributes_and_outputs_are_those_of_scikit_learn(name, settings, k, form):
    X, y = classes(k) if k else targets()
    X = X + 1.5 * (name == "OneClassSVM")  # Around the origin, a linear one has w = 0.
    sample_weight = None if form == "rbf" else weights(len(y), zeros=False)
    settings = settings | ({"gamma": 0.4} if form == "sparse" else {"kernel": form})
    X = {"sparse": sp.csr_matrix(X), "precomputed": X @ X.T + np.eye(len(y))}.get(form, X)
    theirs = getattr(svm, name)(tol=1e-9, **settings).fit(X, y, sample_weight=sample_weight)
    ours = getattr(estimators, f"Reference{name}")(**settings)
    ours.fit(X, y, sample_weight=sample_weight)

    fitted = ("support_", "support_vectors_", "n_support_", "dual_coef_", "intercept_", "coef_")
    for attribute in (*fitted, "classes_", "class_weight_", "offset_", "shape_fit_"):
        assert hasattr(ours, attribute) == hasattr(theirs, attribute), attribute
        if hasattr(ours, attribute):
            mine, expected = getattr(ours, attribute), getattr(theirs, attribute)
            assert sp.issparse(mine) == sp.issparse(expected)
            assert np.shape(mine) == np.shape(expected), attribute
            assert_allclose(dense(mine), dense(expected), atol=2e-3, rtol=1e-3, err_msg=attribute)
    Z = 0.9 * X
    for method in ("predict", "decision_function", "score_samples"):
        if hasattr(theirs, method):
            assert_allclose(getattr(ours, method)(Z), getattr(theirs, method)(Z), atol=1e-3)
    assert ours.certificate_.relative_gap <= 1e-10
    assert check_model(ours, X, y, sample_weight=sample_weight).ok


@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"])
def test_the_parameters_of_scikit_learn_are_accepted(name):
    parameters = getattr(svm, name)().get_params()
    X, y = classes(2)
    model = getattr(estimators, f"Reference{name}")(**parameters).fit(X, y)
    assert model.certificate_.relative_gap <= parameters["tol"]


def test_pipeline_search_and_pickle():
    X, y = classes()
    y = np.array([f"class {label}" for label in y])
    searches = [
        GridSearchCV(make_pipeline(StandardScaler(), model), {f"{step}__C": [0.3, 3]}, cv=2)
        for step, model in [("referencesvc", ReferenceSVC()), ("svc", svm.SVC(tol=1e-9))]
    ]
    ours, theirs = (search.fit(X, y) for search in searches)
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
    copy = pickle.loads(pickle.dumps(ours))
    assert_array_equal(copy.decision_function(X), ours.decision_function(X))
    assert len(copy.best_estimator_[-1].certificates_) == 3
    assert check_model(copy, X, y).ok


def test_a_kernel_object_a_function_and_a_matrix_agree_in_cross_validation():
    X, y = classes()
    kernel = Laplacian(0.5)
    expected = cross_val_score(svm.SVC(kernel="precomputed", tol=1e-9), kernel(X, X), y, cv=2)
    for given, data in [(kernel, X), (lambda A, B: kernel(A, B), X), ("precomputed", kernel(X, X))]:
        assert_allclose(cross_val_score(ReferenceSVC(kernel=given), data, y, cv=2), expected)
        assert check_model(ReferenceSVC(kernel=given).fit(data, y), data, y).ok


def test_support_counts_the_callers_rows_whatever_the_weights():
    X, y = classes()
    for sample_weight in (weights(60), weights(60) * (y != 2)):
        model = ReferenceSVC().fit(X, y, sample_weight=sample_weight)
        assert_array_equal(model.support_vectors_, X[model.support_])
        assert sample_weight[model.support_].all()
        assert check_model(model, X, y, sample_weight=sample_weight).ok
    assert model.classes_.tolist() == [7, 9]


def test_at_most_nu_of_the_training_rows_are_outliers():
    for seed in range(10):
        X, _ = targets(seed=seed)
        assert np.mean(ReferenceOneClassSVM(nu=0.1).fit_predict(X) == -1) <= 0.1


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"C": -1}, InvalidProblemError, "C must be"),
        ({"gamma": "big"}, InvalidProblemError, "gamma must be"),
        ({"kernel": "cubic"}, InvalidProblemError, "kernel must be"),
        ({"probability": True}, InvalidProblemError, "CalibratedClassifierCV"),
        ({"break_ties": True, "decision_function_shape": "ovo"}, InvalidProblemError, "break_ties"),
        ({"time_limit": 1e-9}, NotCertifiedError, "class 2 against 7"),
    ],
)
def test_a_fit_that_fails_is_loud_and_leaves_no_model(settings, error, message):
    X, y = classes()
    model = ReferenceSVC().fit(X, y)
    with pytest.raises(error, match=message):
        model.set_params(**settings).fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_a_nu_without_a_margin_is_refused():
    X, y = [[0, 0], [2, 2], [0, 2], [2, 0]], [1, 1, -1, -1]
    with pytest.raises(InvalidProblemError, match="Raise nu"):
        ReferenceNuSVC(kernel="linear").fit(X, y)


def test_a_class_weight_that_has_no_effect_is_warned_of():
    X, y = classes(2)
    with pytest.warns(UserWarning, match="no effect"):
        ours = ReferenceNuSVC(class_weight={y[0]: 9}).fit(X, y)
    theirs = svm.NuSVC(class_weight={y[0]: 9}, tol=1e-9).fit(X, y)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)


def test_scale_counts_a_row_by_its_weight_so_that_weights_are_repeats():
    X, y = classes(2)
    counts = 1 + np.arange(len(y)) % 3
    ours = ReferenceSVC().fit(X, y, counts)
    theirs = svm.SVC(tol=1e-9).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)


def test_a_pickle_of_many_classes_holds_the_rows_once():
    X, y = np.random.default_rng(0).normal(size=(80, 500)), np.arange(80) % 8
    model = ReferenceSVC().fit(X, y)
    assert len(model.certificates_) == 28
    assert len(stored := pickle.dumps(model)) < 1.3 * X.nbytes
    assert all(solution.certified for solution in pickle.loads(stored).solutions_)


def test_the_weights_of_a_sparse_fit_are_sparse():
    X, y = classes()
    ours, theirs = (it(kernel="linear", tol=1e-9) for it in (ReferenceSVC, svm.SVC))
    ours, theirs = (it.fit(sp.csr_matrix(X), y).coef_ for it in (ours, theirs))
    assert_allclose(ours.toarray(), theirs.toarray(), atol=1e-3)
