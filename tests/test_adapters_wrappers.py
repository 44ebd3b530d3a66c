"""scikit-learn's wrappers and its stochastic solvers."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import sklearn
from adapter_cases import classes, codes, targets, weights
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import BaggingClassifier, BaggingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import SGDOneClassSVM, SGDRegressor
from sklearn.model_selection import GridSearchCV, KFold, ShuffleSplit, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier, OutputCodeClassifier
from sklearn.multioutput import (
    ClassifierChain,
    MultiOutputClassifier,
    MultiOutputRegressor,
    RegressorChain,
)
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC

from cvxsvm import InvalidProblemError, check_model, from_model
from cvxsvm.adapters import Training
from cvxsvm.adapters.models import members_of

X, Y = classes(3, 45)
T = targets(45)[1] + X[:, 0]
TAGS, OUTPUTS = 1 * np.c_[Y == 7, X[:, 1] > 0], np.c_[T, 5 * X[:, 2] - T]
C, R = SVC(C=0.5), SVR(C=0.5)
SCALED = make_pipeline(StandardScaler(), C)
SEEDED = {"random_state": 0}
WRAPPERS = [
    (OneVsRestClassifier(C), Y, 3),
    (OneVsRestClassifier(C), Y == 7, 1),
    (OneVsRestClassifier(C), np.c_[TAGS, np.ones(45, int)], 2),
    (OneVsOneClassifier(SCALED), Y.astype(str), 3),
    (OutputCodeClassifier(C, code_size=1, random_state=1), Y, None),
    (CalibratedClassifierCV(C, ensemble=False, cv=2), Y, 3),
    (CalibratedClassifierCV(C, cv=2, method="temperature"), Y, 6),
    (CalibratedClassifierCV(SCALED, cv=ShuffleSplit(2, test_size=0.3, **SEEDED)), Y == 7, 2),
    (BaggingClassifier(C, 2, max_features=2, **SEEDED), Y, 6),
    (BaggingClassifier(SCALED, 2, max_samples=0.8, bootstrap_features=True, **SEEDED), Y == 7, 2),
    (BaggingRegressor(R, 2, **SEEDED), T, 2),
    (TransformedTargetRegressor(R, transformer=StandardScaler()), 100 * T, 1),
    (
        TransformedTargetRegressor(
            MultiOutputRegressor(R), func=np.cbrt, inverse_func=lambda t: t**3
        ),
        OUTPUTS,
        2,
    ),
    (MultiOutputClassifier(C), np.c_[Y, TAGS], 5),
    (ClassifierChain(C, order=[1, 0]), TAGS, 2),
    (RegressorChain(R), OUTPUTS, 2),
    (TunedThresholdClassifierCV(C, cv=2, thresholds=3), 1 * (Y == 7), 1),
    (make_pipeline(StandardScaler(), GridSearchCV(OneVsRestClassifier(C), {}, cv=2)), Y, 3),
]


def svms_in(model, X, y, sample_weight=None):
    members = members_of(model, Training(X, y, sample_weight))
    return [member.wrappers[0][1].model for member in members]


@pytest.mark.filterwarnings("ignore:Label .* is present in all")
@pytest.mark.parametrize(("model", "y", "count"), WRAPPERS)
def test_every_svm_inside_is_judged(model, y, count):
    model = clone(model).fit(X, y)
    report = check_model(model, X, y)
    assert report.ok, report
    assert len(report.parts) == len(from_model(model, X, y)) == (count or len(report.parts))
    svms_in(model, X, y)[-1].C = 5.0
    report = check_model(model, X, y)
    assert codes(report)[0] == "wrong_C"
    assert report.parts[-1].verdict == "fail"
    assert report.parts[0].ok or len(svms_in(model, X, y)) == 1


@pytest.mark.parametrize("form", [pd.DataFrame, sp.csr_matrix, np.ndarray.tolist])
@pytest.mark.parametrize(
    "model", [OneVsOneClassifier(C), BaggingClassifier(C, 2), CalibratedClassifierCV(C, cv=2)]
)
def test_rows_in_other_forms(model, form):
    y = pd.Series(Y == 7, index=np.arange(45)[::-1])
    assert check_model(clone(model).fit(form(X), y), form(X), y).ok


def test_parts_are_named_and_rows_are_counted_in_the_callers_X():
    model = OneVsOneClassifier(C).fit(X, Y)
    model.estimators_[2].C = 5.0
    report = check_model(model, X, Y)
    assert report.subject == "OneVsOneClassifier of SVC, 3 sub-problems"
    assert [part.name for part in report.parts if not part] == ["class 7 against 9"]
    assert {Y[row] for row, _ in report.worst_rows} <= {7, 9}
    inner = check_model(model.estimators_[2], X[Y != 2], 1 * (Y[Y != 2] == 9))
    assert report.worst_rows[0][0] == np.flatnonzero(Y != 2)[inner.worst_rows[0][0]]


def test_weights_reach_the_svms_as_the_wrapper_hands_them_on():
    given = weights(45, zeros=False)
    for model, y in [
        (CalibratedClassifierCV(LinearSVC(tol=1e-8), cv=2), Y == 7),
        (BaggingRegressor(R, 2), T),
        (MultiOutputRegressor(R), OUTPUTS),
    ]:
        assert check_model(model.fit(X, y, sample_weight=given), X, y, sample_weight=given).ok
    assert not check_model(model, X, y)
    with sklearn.config_context(enable_metadata_routing=True):
        model = OneVsOneClassifier(SVC().set_fit_request(sample_weight=True))
        assert check_model(model.fit(X, Y, sample_weight=given), X, Y, sample_weight=given).ok


def test_a_gram_matrix_and_a_model_that_was_fitted_before():
    K = X @ X.T
    assert check_model(OneVsOneClassifier(SVC(kernel="precomputed")).fit(K, Y), K, Y).ok
    model = CalibratedClassifierCV(FrozenEstimator(SVC().fit(X[:25], Y[:25])), cv=2).fit(X, Y)
    assert check_model(model, X[:25], Y[:25]).ok


def test_what_cannot_be_rebuilt_is_refused():
    grown = BaggingClassifier(C, 1, warm_start=True).fit(X, Y).set_params(n_estimators=2)
    for model, y, message in [
        (CalibratedClassifierCV(C, cv=KFold(2, shuffle=True)).fit(X, Y), Y, "cannot be made again"),
        (CalibratedClassifierCV(C, cv=KFold(2).split(X)).fit(X, Y), Y, "cannot be made again"),
        (RegressorChain(R, cv=2).fit(X, OUTPUTS), OUTPUTS, "cv=None"),
        (grown.fit(X, Y), Y, "warm_start"),
        (MultiOutputRegressor(R).fit(X, OUTPUTS), T, r"shape \(45, 2\)"),
        (OneVsRestClassifier(C).fit(X, Y), Y + 1, "classes are 2, 7, 9"),
        (OneVsRestClassifier(C), Y, "Fit it first"),
    ]:
        with pytest.raises(InvalidProblemError, match=message):
            check_model(model, X, y)


def test_a_wrapper_that_predicts_otherwise_never_passes():
    def contrary(kind, shift):
        return type("Own", (kind,), {"predict": lambda it, X: kind.predict(it, X) + shift})

    assert check_model(contrary(Pipeline, 0)(clone(SCALED).steps).fit(X, Y), X, Y).ok
    with pytest.raises(InvalidProblemError, match="not that of the model inside"):
        check_model(contrary(Pipeline, 1)(clone(SCALED).steps).fit(X, Y), X, Y)
    with pytest.raises(InvalidProblemError, match="in its own way"):
        check_model(contrary(OneVsRestClassifier, 1)(C).fit(X, Y), X, Y)
    with pytest.warns(UserWarning, match="present in all"):
        model = OneVsRestClassifier(C).fit(X, y := np.c_[TAGS, np.zeros(45, int)])
    assert "but not what it does with their outputs" in check_model(model, X, y).notes[0]
    model.estimators_[2].y_ = np.array([1])
    with pytest.raises(InvalidProblemError, match="_ConstantPredictor"):
        check_model(model, X, y)


SLOWLY = {"max_iter": 20_000, "tol": None, "random_state": 0}


@pytest.mark.parametrize(
    "loss", ["epsilon_insensitive", "squared_epsilon_insensitive", "squared_error"]
)
def test_sgd_regressor(loss):
    given = weights(45)
    model = SGDRegressor(loss=loss, alpha=0.2, eta0=0.05, power_t=0.6, **SLOWLY)
    assert check_model(model.fit(X, T, sample_weight=given), X, T, sample_weight=given).ok
    assert (
        codes(check_model(model.set_params(alpha=0.02), X, T, sample_weight=given))[0] == "wrong_C"
    )


@pytest.mark.parametrize("given", [None, 2 * weights(45)])
def test_sgd_one_class(given):
    model = SGDOneClassSVM(
        nu=0.3, learning_rate="constant", eta0=1e-4, **SLOWLY | {"max_iter": 10**5}
    )
    model.fit(X + 2.5, sample_weight=given)
    assert check_model(model, X + 2.5, sample_weight=given).ok
    assert check_model(model.set_params(nu=0.6), X + 2.5, sample_weight=given).verdict == "fail"
    with pytest.raises(InvalidProblemError, match="has no optimum"):
        check_model(model, X + 2.5, sample_weight=np.full(45, 0.1))
