"""A LIBLINEAR model, from its file or its Python object, and the problems it claims to solve."""

import os
import sys
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Indices, Matrix, Points
from cvxsvm._util.validation import read_option
from cvxsvm.adapters import layouts, variants
from cvxsvm.adapters.adapter import Adapter, Training
from cvxsvm.adapters.libsvm import UNWEIGHTED, as_dicts, training_rows
from cvxsvm.adapters.model_text import FLAGS, ModelText, read_lines, starts_with
from cvxsvm.adapters.reading import Reading
from cvxsvm.errors import InvalidProblemError
from cvxsvm.io.model_file import ModelFile
from cvxsvm.io.text import FileError, FilePath
from cvxsvm.problems import Answer, OneClassProblem, SVRProblem

_CRAMMER_SINGER, _L1 = 4, 5
# By the name in a file: the number after -s, the task and the loss.
_SOLVERS = {
    "L2R_L2LOSS_SVC_DUAL": (1, "classification", "squared_hinge"),
    "L2R_L2LOSS_SVC": (2, "classification", "squared_hinge"),
    "L2R_L1LOSS_SVC_DUAL": (3, "classification", "hinge"),
    "MCSVM_CS": (_CRAMMER_SINGER, "classification", "hinge"),
    "L1R_L2LOSS_SVC": (_L1, "classification", "squared_hinge"),
    "L2R_L2LOSS_SVR": (11, "regression", "squared_hinge"),
    "L2R_L2LOSS_SVR_DUAL": (12, "regression", "squared_hinge"),
    "L2R_L1LOSS_SVR_DUAL": (13, "regression", "hinge"),
    "ONECLASS_SVM": (21, "unlabelled", "hinge"),
}
_OTHERS = ("L2R_LR", "L1R_LR", "L2R_LR_DUAL")
_UNSUPPORTED = (
    "is not supported: the logistic loss is no SVM's. Train with -s 1 to 5, 11, 12, 13 or 21."
)
_KEYS = ("solver_type", "nr_class", "label", "nr_feature", "bias", "rho")
_LOOSE = "LIBLINEAR's default -e often stops it short of the optimum. -e 1e-8 tells if it did."
_PENALISED = 'The model does not store -R. If it was trained with it, give intercept="free".'


@dataclass(frozen=True, eq=False, kw_only=True)
class LiblinearModel:
    """Column k of `weights` has `labels[k]` as +1. With bias ≥ 0, its last row times bias is b."""

    solver: int  # The number after -s.
    task: str
    loss: str
    labels: list[int]  # Empty unless it is a classifier.
    weights: Matrix
    bias: float
    rho: float  # Of a one-class model; otherwise 0.
    path: FilePath | None = None
    labels_at: str = ""
    native: Any = None  # The binding's object.

    @property
    def options(self) -> tuple[str, ...]:
        return () if self.task == "unlabelled" else ("intercept",)

    @property
    def feature_count(self) -> int:
        return len(self.weights) - (self.bias >= 0)

    def ask(self, point: dict[int, float]) -> tuple[list[float], float]:
        """LIBLINEAR's own decision values and prediction."""
        binding = sys.modules[type(self.native).__module__]
        point = {index: value for index, value in point.items() if index <= self.feature_count}
        if self.bias >= 0:
            point[self.feature_count + 1] = self.bias
        values = (binding.c_double * self.weights.shape[1])()
        nodes, _ = binding.gen_feature_nodearray(point)
        label = binding.liblinear.predict_values(self.native, nodes, values)
        return list(values), label


def _load(file: ModelFile) -> LiblinearModel:
    text = ModelText.split(path := file.path, read_lines(file), _KEYS, "w")
    if (solver := text.choice("solver_type", (*_SOLVERS, *_OTHERS))) in _OTHERS:
        raise text.error("solver_type", f"{solver} {_UNSUPPORTED}")
    code, task, loss = _SOLVERS[solver]
    labels = text.labels() if task == "classification" else []
    bias, width = text.number("bias"), _columns(labels, code)
    text.require_rows(text.integer("nr_feature") + (bias >= 0), "lines of weights")
    weights = []
    for number, words in text.body:
        if len(words) != width:
            cause = f"the line has {len(words):,} weights, where the model needs {width:,}."
            raise FileError(path, cause, number)
        weights.append(text.results(words, "a weight", number))
    return LiblinearModel(
        solver=code,
        task=task,
        loss=loss,
        labels=labels,
        weights=np.reshape(weights, (-1, width)),
        bias=bias,
        rho=float(text.rho(1)[0]) if task == "unlabelled" else 0.0,
        path=path,
        labels_at=text.place("label"),
    )


def _from_object(model: Any) -> LiblinearModel:
    solvers = {number: rest for number, *rest in _SOLVERS.values()}
    if (number := model.param.solver_type) not in solvers:
        raise InvalidProblemError(f"LIBLINEAR's -s {number} {_UNSUPPORTED}")
    if model.nr_class < 2:
        raise InvalidProblemError("This LIBLINEAR model has fewer than two classes.")
    task, loss = solvers[number]
    labels = model.get_labels() if task == "classification" else []
    shape = (model.nr_feature + (model.bias >= 0), _columns(labels, number))
    return LiblinearModel(
        solver=number,
        task=task,
        loss=loss,
        labels=labels,
        weights=np.reshape(model.w[: shape[0] * shape[1]], shape),
        bias=model.bias,
        rho=model.rho if task == "unlabelled" else 0.0,
        native=model,
    )


def _read(model: Any, training: Training) -> Reading:
    # An object's `param` is not read: nothing tells a trained one from a loaded one's garbage.
    model = model if isinstance(model, LiblinearModel) else _from_object(model)
    subject = "A LIBLINEAR model" if model.path is None else os.fspath(model.path)
    needed = {"classification": ["C"], "regression": ["C", "epsilon"], "unlabelled": ["nu"]}
    optional = dict.fromkeys([*model.options, *["class_weight"] * bool(model.labels)])
    options = training.unstored(subject, needed[model.task], optional, FLAGS)
    options["sample_weight"], hints = training.sample_weight, [_LOOSE]
    class_weight = options.pop("class_weight", None)
    if model.task != "unlabelled":
        hints += [_PENALISED] * (model.bias == 1 and options["intercept"] is None)
        options |= {"loss": model.loss, **_intercept(model, options["intercept"])}

    X, y = training_rows(training.X), training.y
    answers = _answers(model, X, subject)
    if model.labels:
        parts = layouts.rest_parts(
            X, y, model.labels, answers, class_weight, place=model.labels_at, **options
        )
        hints += [UNWEIGHTED] * (class_weight is None)
    elif model.task == "regression":
        parts = layouts.single_part(SVRProblem(X, layouts.required(y), **options), answers[0])
    else:
        parts = layouts.single_part(OneClassProblem(X, **options), answers[0])

    def evaluate(rows: Indices) -> tuple[Any, Any]:
        points = as_dicts(X[rows], np.arange(1, X.shape[1] + 1))
        values, predictions = zip(*map(model.ask, points), strict=True)
        return values, None if model.task == "regression" else predictions

    reading = Reading(
        name="LIBLINEAR model",
        X=X,
        parts=parts,
        evaluate=None if model.native is None else evaluate,  # A file is nothing but w and b.
        hints=tuple(hints),
    )
    if model.solver == _CRAMMER_SINGER:
        in_order = [answers[k] for k in np.argsort(model.labels)]
        by_class = layouts.weights_by_class(y, class_weight)
        return variants.as_crammer_singer(reading, y, in_order, by_class)
    return variants.as_l1(reading) if model.solver == _L1 else reading


def _columns(labels: list[int], solver: int) -> int:
    return len(labels) if len(labels) > 2 or solver == _CRAMMER_SINGER else 1


def _intercept(model: LiblinearModel, given: Any) -> dict[str, Any]:
    choices = ("penalized", "free") if model.bias > 0 else ("none",)
    name = f"With bias {model.bias:g}, intercept"
    intercept = read_option(choices[0] if given is None else given, name, choices)
    scaling = model.bias if intercept == "penalized" else 1.0
    return {"intercept": intercept, "intercept_scaling": scaling}


@np.errstate(all="ignore")  # The weights of a failed fit may be infinite.
def _answers(model: LiblinearModel, X: Points, subject: str) -> list[Answer]:
    """A sparse file does not show its last columns if they are empty, so the widths may differ."""
    count, d = model.feature_count, X.shape[1]
    if model.weights[d:count].any() or (d > count and abs(X[:, count:]).sum() > 0):
        raise InvalidProblemError(
            f"{subject} has weights for {count:,} features, but the data have {d:,}. "
            "Give the training data."
        )
    w = np.zeros((d, model.weights.shape[1]))
    w[:count] = model.weights[: min(count, d)]
    b = model.bias * model.weights[-1] if model.bias >= 0 else np.zeros(w.shape[1])
    return [Answer(w=w[:, k], b=b[k] - model.rho) for k in range(w.shape[1])]


def _recognises(model: Any) -> bool:
    origin = (type(model).__module__.rpartition(".")[2], type(model).__name__)
    return isinstance(model, LiblinearModel) or origin == ("liblinear", "model")


ADAPTER: Adapter = Adapter(
    name="liblinear",
    recognises=_recognises,
    read=_read,
    recognises_file=partial(starts_with, "solver_type"),
    load=_load,
)
