"""SVMs in ONNX, as skl2onnx writes them: scikit-learn's coefficients, rounded to float32.

A file keeps no C, and does not say which of its task's problems was solved. So `nu` selects the
ν-model, and a linear model is taken to have the defaults of LinearSVC or LinearSVR.
"""

import math
import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Indices, Matrix, Points, dense, squared_norms
from cvxsvm._util.limits import require_memory
from cvxsvm._util.validation import as_points
from cvxsvm.adapters import layouts
from cvxsvm.adapters.adapter import Adapter, Training, package_of
from cvxsvm.adapters.expansion import Expansion
from cvxsvm.adapters.kernel_estimators import KINDS
from cvxsvm.adapters.matching import FLOAT32_ROOM
from cvxsvm.adapters.onnx_graph import Graph, Node, graph_of, read_proto
from cvxsvm.adapters.reading import Reading
from cvxsvm.errors import InvalidProblemError
from cvxsvm.io.model_file import ModelFile
from cvxsvm.io.text import quoted
from cvxsvm.kernels import Kernel
from cvxsvm.kernels.tiles import TILE
from cvxsvm.problems import Answer, SVRProblem
from cvxsvm.problems.arguments import named_kernel

_KERNELS = ("LINEAR", "POLY", "RBF", "SIGMOID")
_UNSTORED = (
    "An ONNX model stores no weights of rows or classes, nor whether it is a ν-model. Give "
    "sample_weight, class_weight or nu if the fit had them."
)
_UNREAD = "The graph takes further steps to make its output {}, and those were not judged."
_LINEAR = (
    "An ONNX model does not store its loss or its kind of intercept. Unless loss, intercept and "
    "intercept_scaling are given, they are taken to be the defaults of LinearSVC or LinearSVR."
)


@dataclass(frozen=True, eq=False)
class OnnxModel:
    graph: Graph

    @property
    def node(self) -> Node:
        return self.graph.machine

    @property
    def task(self) -> str:
        if self.node.operator.endswith("Classifier"):
            return "classification"
        # skl2onnx writes a one-class model as a regression, and then takes the sign.
        one_class = self.node.get("one_class", "i", 0) or self.graph.signed
        return "unlabelled" if one_class else "regression"

    @property
    def is_linear(self) -> bool:
        return self.node.operator.startswith("Linear")

    @property
    def options(self) -> tuple[str, ...]:
        return ("loss", "intercept", "intercept_scaling") * self.is_linear


def _load(file: ModelFile) -> OnnxModel:
    return OnnxModel(graph_of(file.path, read_proto(file.path)))


def _read(model: Any, training: Training) -> Reading:
    if not isinstance(model, OnnxModel):
        model = OnnxModel(graph_of("The ONNX model", model))
    X, size = _transformed(model.graph, as_points(training.X))
    if model.task != "classification" and model.node.word("post_transform", "NONE") != "NONE":
        raise model.node.error("transforms its values, so they are not an SVM's.")
    reading = (
        _linear_reading(model, X, training)
        if model.is_linear
        else _kernel_reading(model, X, size, training)
    )
    return replace(
        reading, notes=tuple(_UNREAD.format(quoted(name)) for name in model.graph.unread)
    )


def _kernel_reading(
    model: OnnxModel, X: Points, size: Matrix | None, training: Training
) -> Reading:
    by_nu = training.settings.get("nu") is not None
    kind = {"classification": "SVC", "regression": "SVR"}.get(model.task)
    kind = "Nu" * by_nu + kind if kind else "OneClassSVM"
    own = _expansion(model.node, kind, X.shape[1], training.y)
    optional = {"class_weight": None} if kind == "SVC" else {}
    options = training.unstored(os.fspath(model.node.path), KINDS[kind][1], optional)
    copies = own if size is None else replace(own, vectors=_nearest_rows(own, X, size))
    return Reading(
        name="ONNX model",
        X=X,
        parts=own.parts(X, training, copies.support(X, training), **options),
        evaluate=lambda rows: (own.values(X[rows]), None),
        rounded=True,
        hints=(_UNSTORED,),
    )


def _transformed(graph: Graph, X: Points) -> tuple[Points, Matrix | None]:
    """The rows that reach the SVM and, if the graph changed them, the sizes of their terms."""
    if graph.width is not None:
        X = layouts.with_width(X, graph.width, os.fspath(graph.machine.path))
    if not graph.steps:
        return X, None
    require_memory(40 * X.shape[0] * X.shape[1], "Scaling X as the graph does", "Use fewer rows.")
    X, size = dense(X), np.abs(dense(X))
    for step in graph.steps:
        if not step.fits(X.shape[1]):
            shape = np.shape(step.constant)
            raise graph.machine.error(f"follows a step of shape {shape} on {X.shape[1]} columns.")
        X, size = step.apply(X, size)
    return as_points(X, f"{os.fspath(graph.machine.path)}: the graph's scaled X"), size


def _expansion(node: Node, kind: str, width: int, y: Any) -> Expansion:
    labels = _labels(node, y) if kind.endswith("SVC") else []
    if labels:
        counts = list(node.get("vectors_per_class", "ints"))
    else:
        counts = [node.get("n_supports", "i", 0)]
    if len(counts) != max(len(labels), 1) or min(counts) < 0 or sum(counts) == 0:
        raise node.error("does not say how many support vectors it has, or has none.")
    total, rows = sum(counts), max(len(labels) - 1, 1)
    vectors = node.floats("support_vectors", total * width).reshape(total, width)
    coef = node.floats("coefficients", rows * total).reshape(rows, total)
    return Expansion(
        kind=kind,
        kernel=_kernel(node),
        vectors=as_points(vectors, f"{os.fspath(node.path)}: support_vectors"),
        coef=coef,
        b=node.floats("rho", math.comb(rows + 1, 2)),
        labels=labels,
        owners=np.repeat(np.arange(len(counts)), counts),
        path=node.path,
        labels_at=f"{os.fspath(node.path)}: ",
    )


def _labels(node: Node, y: Any) -> list[Any]:
    words = [it.decode(errors="replace") for it in node.get("classlabels_strings", "strings")]
    labels = words or list(node.get("classlabels_ints", "ints"))
    if len(set(labels)) < max(len(labels), 2):
        raise node.error("needs two or more labels, all different.")
    # A data file cannot say that its labels "1" and "2" were text.
    spelled = {str(label): label for label in np.ravel(layouts.required(y)).tolist()}
    return [spelled.get(word, word) for word in words] or labels


def _kernel(node: Node) -> Kernel:
    if (name := node.word("kernel_type", "LINEAR")) not in _KERNELS:
        raise node.error(f"has a kernel_type that is not one of {', '.join(_KERNELS)}.")
    gamma, coef0, degree = (
        [0.0] * 3 if name == "LINEAR" else node.floats("kernel_params", 3).tolist()
    )
    try:
        return named_kernel(
            name.lower(), gamma, int(degree) if degree.is_integer() else degree, coef0
        )
    except InvalidProblemError as error:
        raise node.error(f"has bad kernel_params: {error}") from None


def _nearest_rows(model: Expansion, X: Matrix, size: Matrix) -> Matrix:
    """The fit was scaled by constants that the file has rounded, so its rows are only near ours."""
    centre = X.mean(axis=0)
    rows, vectors = X - centre, model.vectors - centre
    heights = squared_norms(rows) / 2
    strips = (vectors[top : top + TILE] for top in range(0, len(vectors), TILE))
    nearest: Indices = np.concatenate([(heights - it @ rows.T).argmin(axis=1) for it in strips])
    near = (np.abs(X[nearest] - model.vectors) <= FLOAT32_ROOM * size[nearest]).all(axis=1)
    return np.where(near[:, None], X[nearest], model.vectors)


def _linear_reading(model: OnnxModel, X: Points, training: Training) -> Reading:
    node, subject = model.node, os.fspath(model.node.path)
    if node.word("post_transform", "NONE") != "NONE" or model.task == "unlabelled":
        raise node.error("is not that of a linear SVC or SVR: its scores are transformed.")
    labels = _labels(node, training.y) if model.task == "classification" else []
    b = node.floats("intercepts", count := len(labels) or 1)
    w = node.floats("coefficients", count * X.shape[1]).reshape(count, -1)
    defaults = {
        "loss": "squared_hinge" if labels else "hinge",
        "intercept": "penalized" if b.any() else "none",
        "intercept_scaling": 1.0,
    }
    optional = defaults | ({"class_weight": None} if labels else {})
    options = training.unstored(subject, ["C"] if labels else ["C", "epsilon"], optional)
    options["sample_weight"] = weights = training.sample_weight
    if count == 2:  # The scores are −f and f.
        if not np.array_equal(np.c_[w, b][0], -np.c_[w, b][1], equal_nan=True):
            raise node.error("has two scores that are not each other's negatives.")
        labels, w, b = labels[::-1], w[1:], b[1:]
    answers = [Answer(w=own, b=offset) for own, offset in zip(w, b, strict=True)]
    if labels:
        parts = layouts.rest_parts(
            X, training.y, labels, answers, balance_by=weights, place=f"{subject}: ", **options
        )
    else:
        problem = SVRProblem(X, layouts.required(training.y), **options)
        parts = layouts.single_part(problem, answers[0])

    def evaluate(rows: Indices) -> tuple[Any, None]:
        """In float32, as a runtime does it."""
        return X[rows].astype("f4") @ w.T.astype("f4") + b.astype("f4"), None

    hints = (_LINEAR, _UNSTORED)
    return Reading(
        name="ONNX model", X=X, parts=parts, evaluate=evaluate, rounded=True, hints=hints
    )


def _recognises(model: Any) -> bool:
    native = type(model).__name__ == "ModelProto" and package_of(model).startswith("onnx")
    return native or isinstance(model, OnnxModel)


def _recognises_file(file: ModelFile) -> bool:
    # A model begins with its first field, ir_version, whose tag is a byte that no text starts with.
    return file.head.startswith(b"\x08") or os.fspath(file.path).lower().endswith(".onnx")


ADAPTER: Adapter = Adapter(
    name="onnx", recognises=_recognises, read=_read, recognises_file=_recognises_file, load=_load
)
