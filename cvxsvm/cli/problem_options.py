"""From DATA and the options to a problem, or to one for each pair of classes."""

import inspect
from argparse import Namespace
from typing import Any

import numpy as np

from cvxsvm.cli.kernel_option import kernel_from
from cvxsvm.cli.parser import flag, given
from cvxsvm.errors import InvalidProblemError
from cvxsvm.io import Dataset, FileError, read_data, read_weights
from cvxsvm.io.dataset import Task, counted
from cvxsvm.io.numerals import to_number
from cvxsvm.io.svmlight import gram_matrix
from cvxsvm.io.text import quoted
from cvxsvm.kernels import Precomputed
from cvxsvm.problems import (
    MODELS,
    MulticlassProblem,
    Problem,
)

MAX_CLASSES = 256

_TASKS: dict[str, Task] = {"svr": "regression", "nu-svr": "regression", "one-class": "unlabelled"}
_SETTINGS = ("C", "nu", "epsilon", "loss", "intercept", "intercept_scaling", "class_weight")
_READING = ("label", "ignore", "one_hot", "header", "decimal", "encoding", "zero_based")


def dataset_from(args: Namespace, task: Task, prefer_dense: bool = True) -> Dataset:
    return read_data(
        args.data, task=task, prefer_dense=prefer_dense, **given(args, *_READING, "n_features")
    )


def problem_from(args: Namespace) -> tuple[Dataset, Problem | MulticlassProblem]:
    model = args.model or "svc"
    kind: Any = MODELS[model]
    settings = given(args, *_SETTINGS)
    for name in settings:
        if not _takes(kind, name):
            users = " or ".join(other for other in MODELS if _takes(MODELS[other], name))
            raise InvalidProblemError(
                f"{model} has no use for {flag(name)}. Drop it, or give --model {users}."
            )
    if args.scheme is not None and model in _TASKS:
        raise InvalidProblemError(f"{model} has no classes, so it has no use for --scheme.")
    if "intercept_scaling" in settings and args.intercept != "penalized":
        raise InvalidProblemError("--intercept-scaling needs --intercept penalized.")

    data = dataset_from(args, _TASKS.get(model, "classification"))
    kernel = kernel_from(args, data.X)
    X = gram_matrix(data) if isinstance(kernel, Precomputed) else data.X
    settings |= {"kernel": kernel, **weights_from(args, data)}
    if data.task == "unlabelled":
        return data, kind(X, **settings)
    if data.task == "classification" and _count_classes(data) > 2:
        return data, MulticlassProblem(X, data.y, model=kind, **given(args, "scheme"), **settings)
    return data, kind(X, data.y, **settings)


def weights_from(args: Namespace, data: Dataset) -> dict[str, Any]:
    """`sample_weight` and `class_weight`, as far as they were given."""
    weights: dict[str, Any] = {}
    if args.weights is not None:
        weights["sample_weight"] = values = read_weights(args.weights)
        if values.size != (rows := data.X.shape[0]):
            cause = f"{counted(values.size, 'weight')} for {counted(rows, 'row')}. Give one a row."
            raise FileError(args.weights, cause)
    if args.class_weight == ["balanced"]:
        weights["class_weight"] = "balanced"
    elif args.class_weight is not None:
        by_class = dict(_class_weight(text, data) for text in args.class_weight)
        if len(by_class) < len(args.class_weight):
            raise InvalidProblemError("--class-weight names a class twice. Keep one weight.")
        weights["class_weight"] = by_class
    return weights


def _takes(kind: type[Problem], name: str) -> bool:
    return name in inspect.signature(kind).parameters


def _class_weight(text: str, data: Dataset) -> tuple[Any, float]:
    name, _, weight = text.rpartition("=")
    classes = list(data.classes()) if data.y is not None else []
    labels = [label for label in classes if label in (name, to_number(name))]
    if not labels or np.isnan(to_number(weight)):
        listed = ", ".join(quoted(c) if isinstance(c, str) else str(c) for c in classes[:12])
        raise InvalidProblemError(
            f"--class-weight must be 'balanced' alone, or LABEL=WEIGHT with a label of the data "
            f"({listed}), not {quoted(text)}."
        )
    return labels[0], to_number(weight)


def _count_classes(data: Dataset) -> int:
    count, rows = len(data.classes()), data.y.size
    where = f"the label ({data.label})"
    if count == 1:
        raise FileError(
            data.path,
            f"{where} is {data.y[:1].tolist()[0]!r} in every row. Add rows of another class, "
            "choose another --label, or give --model one-class.",
        )
    fractional = data.y.dtype.kind == "f"
    if count > MAX_CLASSES or (count > 2 and fractional) or count > max(rows / 2, 5):
        raise FileError(
            data.path,
            f"{where} has {count:,} values in {rows:,} rows, which do not look like classes (whole "
            f"numbers or words, at most {MAX_CLASSES}). Give --model svr, or another --label.",
        )
    return count
