"""The two ways in which libraries lay out coefficients: LIBSVM's and LIBLINEAR's."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from cvxsvm._util import sparse as sp
from cvxsvm._util.arrays import Indices, Matrix, Points, Vector
from cvxsvm._util.limits import MAX_FEATURES
from cvxsvm.adapters.matching import resized
from cvxsvm.adapters.reading import Part
from cvxsvm.errors import InvalidProblemError
from cvxsvm.problems import Answer, MulticlassProblem, OneClassProblem, Problem, SVCProblem
from cvxsvm.problems.arguments import class_weights, known_weights, read_classes


def single_part(problem: Problem, answer: Answer) -> Sequence[Part]:
    labels = (-1, 1) if isinstance(problem, OneClassProblem) else ()
    return [Part(problem.name, problem, answer, labels)]


def on_all_rows(values: Any, rows: Indices, n: int) -> Any:
    """Spread the last axis of `values`, which lists `rows`, over all n rows."""
    full = np.zeros((*values.shape[:-1], n))
    full[..., rows] = values
    return full


def pair_parts(
    split: MulticlassProblem,
    order: Sequence[Any],
    support: Indices,
    dual_coef: Matrix | None,
    b: Vector,
    w: Matrix | None = None,
    *,
    first_is: float = 1.0,
) -> Sequence[Part]:
    """One against one. The pairs run (0, 1), (0, 2), ..., (1, 2), ... through the labels `order`.

    In pair (i, j), class i has the sign `first_is` and its coefficients in row j − 1 of
    `dual_coef`; class j has its own in row i.
    """
    place = {label: k for k, label in enumerate(order)}
    columns = {pair: k for k, pair in enumerate(itertools.combinations(range(len(order)), 2))}
    table = None if dual_coef is None else on_all_rows(dual_coef, support, split.X.shape[0])
    parts = []
    for pair in split.parts:
        i, j = sorted(place[label] for label in pair.key)
        sign_of_i = 1.0 if place[pair.key[1]] == i else -1.0
        column, sign, coef = columns[i, j], sign_of_i * first_is, None
        if table is not None:
            own_rows = np.where(pair.problem.signs == sign_of_i, j - 1, i)
            coef = sign * table[own_rows, pair.rows] + 0.0
        answer = Answer(coef=coef, w=None if w is None else sign * w[column], b=sign * b[column])
        parts.append(Part(pair.name, pair.problem, answer, pair.key, pair.rows, column, sign))
    return parts


def rest_parts(
    X: Points,
    y: Any,
    order: Sequence[Any],
    answers: Sequence[Answer],
    class_weight: Any,
    *,
    balance_by: Vector | None = None,
    place: str = "",
    **options: Any,
) -> Sequence[Part]:
    """One against the rest: answer k has the class `order[k]` as +1. Two classes have one answer.

    Against the rest, only the class itself gets its class weight. "balanced" counts each row
    `balance_by` times. `place` is where a file lists the labels.
    """
    labels, _ = labels_for(y, np.ones(X.shape[0]), order, place)
    weights = weights_by_class(labels, known_weights(class_weight, order), balance_by)
    if len(answers) == 1 and len(order) == 2:
        given = None if class_weight is None else weights
        problem = SVCProblem(X, labels, class_weight=given, **options)
        (answer,), names = answers, tuple(weights)
        if order[0] == names[1]:
            return [Part(problem.name, problem, answer, names)]
        turned = Answer(alpha=answer.alpha, w=-answer.w, b=-answer.b)
        return [Part(problem.name, problem, turned, names, factor=-1.0)]
    parts, shared = [], SVCProblem(X, labels == order[0], **options)  # One copy of X serves all.
    for column, (label, answer) in enumerate(zip(order, answers, strict=True)):
        given = None if class_weight is None else {1: weights[label]}
        problem = shared.replace(y=np.where(labels == label, 1, -1), class_weight=given)
        name = f"class {label!r} against the rest"
        parts.append(Part(name, problem, answer, (label,), column=column))
    return parts


def weights_by_class(y: Any, class_weight: Any, balance_by: Vector | None = None) -> dict[Any, Any]:
    classes, members = np.unique(np.ravel(y), return_inverse=True)
    known, counts = known_weights(class_weight, classes.tolist()), np.bincount(members, balance_by)
    return dict(zip(classes.tolist(), class_weights(known, classes, counts), strict=True))


def labels_for(y: Any, weights: Vector, order: Sequence[Any], place: str = "") -> tuple[Any, Any]:
    """The labels and classes of y. They must be the model's, which may omit one without weight."""
    labels, classes = read_classes(required(y), weights.size)
    if not set(np.unique(labels[weights > 0]).tolist()) <= set(order) <= set(classes.tolist()):
        raise InvalidProblemError(
            f"{place}The model's classes are {_listed(order)}, but y has "
            f"{_listed(classes.tolist())}. Pass the labels that it was fitted on."
        )
    return labels, classes


def with_width(X: Points, width: int, subject: str) -> Points:
    """A sparse file does not show its last columns if they are empty."""
    if X.shape[1] < width <= MAX_FEATURES and sp.issparse(X):
        return resized(X, width)
    if X.shape[1] != width:
        raise InvalidProblemError(
            f"{subject} has {width:,} features, but the data have {X.shape[1]:,}. Give the "
            "training data."
        )
    return X


def required(y: Any) -> Any:
    if y is None:
        raise InvalidProblemError("y is missing. Only a one-class model is checked without it.")
    return y


def _listed(labels: Sequence[Any]) -> str:
    return ", ".join(map(repr, labels[:8])) + (", ..." if len(labels) > 8 else "")
