"""The problems that a LIBSVM model claims to solve."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from cvxsvm._util.arrays import Indices, Matrix, Points, Vector
from cvxsvm._util.validation import as_points, as_vector
from cvxsvm.adapters import layouts
from cvxsvm.adapters.kernel_estimators import KINDS
from cvxsvm.adapters.libsvm_model import LibsvmModel
from cvxsvm.adapters.matching import distance, from_dicts, matched_rows, resized
from cvxsvm.adapters.reading import Part, Reading, Unstored
from cvxsvm.errors import InvalidProblemError
from cvxsvm.io.svmlight import row_numbers
from cvxsvm.kernels import Precomputed
from cvxsvm.multiclass import known_weights, one_vs_one
from cvxsvm.problems import Answer
from cvxsvm.problems.arguments import read_weights

UNWEIGHTED = "The model does not store class weights. If it was trained with -w, give class_weight."


def read_libsvm(
    model: LibsvmModel, X: Any, y: Any, sample_weight: Any, given: dict[str, Any]
) -> Reading:
    subject = "This LIBSVM model" if model.path is None else os.fspath(model.path)
    unstored = Unstored(subject, given)
    build, names = KINDS[model.kind]
    options = _settings(model, names, unstored)
    precomputed = isinstance(model.kernel, Precomputed)
    has_zero = precomputed or model.vectors[:, [0]].count_nonzero() > 0
    first_index = 0 if unstored.optional("zero_based", False) or has_zero else 1
    unstored.finish()

    X = training_rows(X, first_index)
    n = X.shape[0]
    weights = read_weights(sample_weight, n)
    labels, need = np.full(n, None), weights
    if model.labels:
        labels, _ = layouts.labels_for(y, weights, model.labels, model.labels_at)
    elif model.task == "regression":
        need = y = as_vector(layouts.required(y), "y", n)
    if precomputed:
        X, numbers = _gram(X)
        vectors = None  # A support vector is only its row's number, which a sample may repeat.
        support = _rows(model, as_points(numbers[:, None]), model.vectors[:, [0]], labels, need)
    else:
        numbers = np.arange(X.shape[1]) + first_index
        vectors = _vectors(model, first_index, X.shape[1])
        support = _rows(model, X, vectors, labels, need)

    options |= {"kernel": model.kernel, "sample_weight": weights}
    if model.labels:
        split = one_vs_one(X, labels, build, **options)
        parts = layouts.pair_parts(split, model.labels, support, model.coef, -model.rho)
    else:
        problem = build(X, y, **options) if model.task == "regression" else build(X, **options)
        answer = Answer(coef=layouts.on_all_rows(model.coef[0], support, n), b=-model.rho[0])
        parts = layouts.single_part(problem, answer)

    def evaluate(rows: Indices) -> tuple[Any, Any]:
        if model.native is None:
            return _from_vectors(model, parts, X[rows], vectors, support, n), None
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


def _settings(model: LibsvmModel, names: tuple[str, ...], unstored: Unstored) -> dict[str, Any]:
    weighted = False
    if model.rows is None:  # In an object that was loaded from a file, `param` holds garbage.
        options = unstored.required(*names)
    else:
        param = model.native.param
        options = {name: getattr(param, "p" if name == "epsilon" else name) for name in names}
        for name, value in options.items():
            if (given := unstored.optional(name, value)) != value:
                raise InvalidProblemError(
                    f"This LIBSVM model was trained with {name} = {value:g}, not {given!r}."
                )
        weighted = param.nr_weight > 0  # The weights themselves may have been freed by now.
    if model.kind == "SVC" and weighted:
        options |= unstored.required("class_weight")
    elif model.kind == "SVC":
        options["class_weight"] = known_weights(unstored.optional("class_weight"), model.labels)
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


def _rows(model: LibsvmModel, X: Points, vectors: Points, labels: Any, need: Vector) -> Indices:
    rows = model.rows
    if rows is not None and np.all(rows < X.shape[0]) and distance(X[rows], vectors) == 0:
        return rows
    if model.labels:
        theirs, sizes = np.repeat(model.labels, model.counts), np.abs(model.coef).max(axis=0)
    else:
        theirs, sizes = np.full(vectors.shape[0], None), model.coef[0]
    return matched_rows(X, vectors, sizes, need, (labels.tolist(), theirs.tolist()), model.error)


def _from_vectors(
    model: LibsvmModel, parts: list[Part], Z: Points, vectors: Points, support: Indices, n: int
) -> Matrix:
    """What predicting from the file gives: its own rounded vectors stand in for the rows."""
    K = model.kernel.evaluate(Z, vectors) if support.size else np.zeros((Z.shape[0], 0))
    values = np.zeros((Z.shape[0], len(parts)))
    for part in parts:
        coef = part.answer.coef
        coef = coef if part.rows is None else layouts.on_all_rows(coef, part.rows, n)
        values[:, part.column] = part.sign * (K @ coef[support] + part.answer.b)
    return values
