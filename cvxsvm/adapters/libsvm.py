"""The problems that a LIBSVM model claims to solve."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from cvxsvm._util import sparse as sp
from cvxsvm._util.arrays import Indices, Points
from cvxsvm._util.validation import as_points
from cvxsvm.adapters.adapter import Adapter, Training
from cvxsvm.adapters.kernel_estimators import KINDS
from cvxsvm.adapters.libsvm_model import LibsvmModel, from_libsvm_object, parse_libsvm
from cvxsvm.adapters.matching import distance, from_dicts, resized
from cvxsvm.adapters.model_text import FLAGS, starts_with
from cvxsvm.adapters.reading import Reading
from cvxsvm.errors import InvalidProblemError
from cvxsvm.io.svmlight import row_numbers
from cvxsvm.kernels import Precomputed

UNWEIGHTED = "The model does not store class weights. If it was trained with -w, give class_weight."


def _read(model: Any, training: Training) -> Reading:
    model = model if isinstance(model, LibsvmModel) else from_libsvm_object(model)
    options = _settings(model, training)
    precomputed = isinstance(model.kernel, Precomputed)
    has_zero = precomputed or model.vectors[:, [0]].count_nonzero() > 0
    first_index = 0 if options.pop("zero_based") or has_zero else 1

    X = compared = training_rows(training.X, first_index)
    if precomputed:  # A support vector is only its row's number, which a sample may repeat.
        X, numbers = _gram(X)
        compared, model = as_points(numbers[:, None]), replace(model, vectors=model.vectors[:, [0]])
    else:
        numbers = np.arange(X.shape[1]) + first_index
        model = replace(model, vectors=_vectors(model, first_index, X.shape[1]))
    support = model.rows
    if (
        support is None
        or np.any(support >= X.shape[0])
        or distance(compared[support], model.vectors)
    ):
        support = model.support(compared, training)
    parts = model.parts(X, training, support, **options)

    def evaluate(rows: Indices) -> tuple[Any, Any]:
        if model.native is None:
            return model.values(X[rows]), None
        points = as_dicts(X[rows], numbers)
        if precomputed:  # LIBSVM finds a kernel value by its position, so none may be left out.
            points = [dict.fromkeys(range(numbers.max() + 1), 0.0) | point for point in points]
        values, predictions = zip(*map(model.ask, points), strict=True)
        return values, None if model.task == "regression" else predictions

    unweighted = model.kind == "SVC" and model.rows is None and not options["class_weight"]
    return Reading(
        name="LIBSVM model",
        X=X,
        parts=parts,
        evaluate=None if precomputed and model.native is None else evaluate,
        rounded=model.rows is None and not precomputed,
        hints=(UNWEIGHTED,) * unweighted,
    )


def training_rows(X: Any, first_index: int = 1) -> Points:
    """X, which may be the list of dicts that `svm_read_problem` returns."""
    if not (isinstance(X, list | tuple) and X and isinstance(X[0], Mapping)):
        return as_points(X)
    table = from_dicts(X)
    return as_points(table[:, first_index:])


def as_dicts(X: Points, indices: Indices) -> list[dict[int, float]]:
    X = sp.csr_array(X)
    return [
        dict(zip(indices[X.indices[a:b]].tolist(), X.data[a:b].tolist(), strict=True))
        for a, b in zip(X.indptr[:-1], X.indptr[1:], strict=True)
    ]


def _settings(model: LibsvmModel, training: Training) -> dict[str, Any]:
    required, stored = KINDS[model.kind][1], {}
    if model.rows is not None:  # In an object that was loaded from a file, `param` holds garbage.
        param = model.native.param
        stored = {name: getattr(param, "p" if name == "epsilon" else name) for name in required}
        # The class weights themselves may have been freed by now.
        required = ("class_weight",) * (model.kind == "SVC" and param.nr_weight > 0)
    optional = stored | dict.fromkeys(["zero_based", *["class_weight"] * (model.kind == "SVC")])
    subject = "This LIBSVM model" if model.path is None else os.fspath(model.path)
    options = training.unstored(subject, required, optional, FLAGS)
    for name, value in stored.items():
        if options[name] != value:
            raise InvalidProblemError(
                f"This LIBSVM model was trained with {name} = {value:g}, not {options[name]!r}."
            )
    return options


def _gram(X: Points) -> tuple[Points, Indices]:
    """The square matrix and each row's number. In LIBSVM's own layout, column 0 holds those."""
    n, d = X.shape
    if (numbers := row_numbers(X)) is not None:
        return X[:, numbers], numbers
    if d != n:
        raise InvalidProblemError(
            f"The model's kernel is precomputed, so X must be the square Gram matrix, not {n:,} × "
            f"{d:,}. A first column that numbers the rows from 1 is allowed."
        )
    return X, np.arange(1, n + 1)


def _vectors(model: LibsvmModel, first_index: int, width: int) -> Points:
    entries = sp.coo_array(model.vectors)
    if (beyond := (entries.col >= first_index + width) & (entries.data != 0)).any():
        k = beyond.argmax()
        cause = f"it has index {entries.col[k]}, but the data have {width:,} columns."
        raise model.error(int(entries.row[k]), cause)
    return resized(model.vectors, first_index + width)[:, first_index:]


def _recognises(model: Any) -> bool:
    origin = (type(model).__module__.rpartition(".")[2], type(model).__name__)
    return isinstance(model, LibsvmModel) or origin == ("svm", "svm_model")


ADAPTER: Adapter = Adapter(
    name="libsvm",
    recognises=_recognises,
    read=_read,
    recognises_file=partial(starts_with, "svm_type"),
    load=parse_libsvm,
)
