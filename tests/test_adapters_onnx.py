"""Files that the real skl2onnx wrote, with onnxruntime as the judge of what they mean."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from adapter_cases import classes, codes, onnx, targets, weights
from cli_support import X as FILE_X
from cli_support import Y, run_among_files  # noqa: F401
from onnx import TensorProto, helper
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

from cvxsvm import InvalidProblemError, check_model, from_model

onnxruntime.disable_telemetry_events()
TIGHT = {"tol": 1e-9, "max_iter": 10**5}
MODELS = [
    (SVC(C=0.3), 2, {"C": 0.3}),
    (SVC(C=0.3, kernel="linear"), 2, {"C": 0.3}),
    (SVC(C=0.3, kernel="poly", degree=2, coef0=1), 4, {"C": 0.3}),
    (NuSVC(nu=0.4), 3, {"nu": 0.4}),
    (OneClassSVM(nu=0.35), 0, {"nu": 0.35}),
    (SVR(C=0.3, epsilon=0.25), 0, {"C": 0.3, "epsilon": 0.25}),
    (NuSVR(C=0.3, nu=0.4), 0, {"C": 0.3, "nu": 0.4}),
    (LinearSVC(C=0.3, **TIGHT), 2, {"C": 0.3}),
    (LinearSVC(C=0.3, loss="hinge", **TIGHT), 3, {"C": 0.3, "loss": "hinge"}),
    (LinearSVR(C=0.3, **TIGHT), 0, {"C": 0.3, "epsilon": 0.0}),
]


@pytest.mark.parametrize(("model", "k", "settings"), MODELS)
def test_a_fit_passes_with_its_own_C_only(tmp_path, model, k, settings):
    X, y = classes(k) if k else targets()
    path = onnx(model.fit(X, y), X, tmp_path / "model")
    assert check_model(path, X, y, **settings).ok
    if type(model) in (SVC, SVR, LinearSVC, LinearSVR):
        assert codes(check_model(path, X, y, **settings | {"C": 3}))[0] == "wrong_C"
    else:
        assert codes(check_model(path, X, y, **settings | {"nu": 0.2}))[0] == "wrong_nu"


@pytest.mark.parametrize(("model", "k", "settings"), [it for it in MODELS if it[1] < 3])
def test_the_answer_is_the_function_that_onnxruntime_computes(model, k, settings):
    X, y = classes(k) if k else targets()
    proto = onnx(model.fit(X, y), X)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(
        proto.SerializeToString(), options, ["CPUExecutionProvider"]
    )
    outputs = session.run(None, {"X": X.astype("f4")})
    ((problem, answer),) = from_model(proto, X, y, **settings)
    f = answer.b + (problem.X @ answer.w if answer.coef is None else problem.gram() @ answer.coef)
    if k:
        assert np.array_equal(problem.classes[1 * (f > 0)], outputs[0])
    else:
        assert f == pytest.approx(outputs[-1].ravel(), abs=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "steps", [[StandardScaler()], [MinMaxScaler()], [StandardScaler(), PCA(2)]], ids=str
)
def test_the_scaling_in_the_graph_is_applied(steps, dtype):
    X, y = classes()
    X = X * [1, 30, 0.01] + [100, 0, 5]
    X[-3:], y[-3:] = X[:3], y[1:4]  # Equal rows in different classes.
    proto = onnx(make_pipeline(*steps, SVC(C=2)).fit(X, y), X, dtype=dtype)
    assert check_model(proto, X, y, C=2).ok
    with pytest.raises(InvalidProblemError, match="equals no row"):
        check_model(proto, X * 1.001, y, C=2)


def test_weights_and_labels_of_text():
    X, y = classes()
    y, given = np.array(["pear", "fig", "plum"])[y % 4 - 1], weights(60, zeros=False)
    model = make_pipeline(RobustScaler(), SVC(class_weight={"fig": 3}))
    proto = onnx(model.fit(X, y, svc__sample_weight=given), X)
    assert check_model(proto, X, y, C=1, class_weight={"fig": 3}, sample_weight=given).ok
    assert not check_model(proto, X, y, C=1, sample_weight=given)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LogisticRegression(), "not that of a linear SVC"),
        (OneVsRestClassifier(SVC()), "has 3 nodes"),
        (make_pipeline(Binarizer(), SVC()), "'Binarizer' node comes before the SVM"),
    ],
)
def test_other_graphs_are_refused(model, message):
    X, y = classes()
    with pytest.raises(InvalidProblemError, match=message):
        check_model(onnx(model.fit(X, y), X), X, y, C=1)


@pytest.mark.parametrize(
    ("model", "operator"), [(SVR(), "Neg"), (SVR(), "Cast"), (SVC(), "Neg"), (LinearSVC(), "Neg")]
)
def test_a_graph_that_changes_the_prediction_afterwards_is_refused(model, operator):
    X, y = classes(2)
    proto = onnx(model.fit(X, y), X)
    output, to = proto.graph.output[0], {"to": TensorProto.INT64} if operator == "Cast" else {}
    proto.graph.node.append(helper.make_node(operator, [output.name], ["changed"], **to))
    output.name = "changed"
    with pytest.raises(InvalidProblemError, match="keeps the SVM's own prediction"):
        check_model(proto, X, y)


def test_scores_that_the_graph_works_on_are_said_to_be_unjudged():
    for k, notes in ((2, 0), (3, 1)):  # With three classes it turns the pairs into votes.
        X, y = classes(k)
        report = check_model(onnx(SVC().fit(X, y), X), X, y, C=1)
        assert sum("'probabilities'" in note for note in report.notes) == notes


def test_a_linear_model_is_held_to_its_float32_scores():
    X, y = classes(2)
    model = LinearSVC(fit_intercept=False, **TIGHT).fit(X, y)
    proto = onnx(model, X)
    assert check_model(proto, X, y, C=1).ok
    next(it for it in proto.graph.node[0].attribute if it.name == "coefficients").floats[0] += 7
    with pytest.raises(InvalidProblemError, match="not each other's negatives"):
        check_model(proto, X, y, C=1)
    # The optimum is w = 1 and b = −2²⁴, which float32 holds. It does not hold the rows.
    X, y = 2.0**24 + np.array([[-1.0], [1.0]]), [0, 1]
    model.fit(X - 2**24, y)
    model.coef_, model.intercept_ = np.ones((1, 1)), np.array([-(2.0**24)])
    report = check_model(onnx(model, X), X, y, C=9, loss="hinge", intercept="free")
    assert report.verdict == "low_precision"


def test_the_command(run):
    onnx(SVC(C=0.7).fit(FILE_X, Y.astype(int).astype(str)), FILE_X, Path("model.onnx"))
    assert "Give -C as trained. It fits C = 0.7." in run("check two model.onnx", status=2)
    assert "PASS" in run("check two model.onnx -C 0.7")
    assert "wrong_C" in run("check two model.onnx -C 7", status=1)
    onnx(LinearSVC(loss="hinge", **TIGHT).fit(FILE_X, Y), FILE_X, Path("linear"))
    assert "PASS" in run("check two linear -C 1 --loss hinge")
    assert "squared_hinge" in run("check two linear -C 1", status=1)
