"""The two ways in which libraries lay out coefficients: LIBSVM's and LIBLINEAR's."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Indices, Matrix, Points, Vector
from cvxsvm.adapters.reading import Part
from cvxsvm.errors import InvalidProblemError
from cvxsvm.multiclass import OneVsOne, class_weights, known_weights, read_classes
from cvxsvm.problems import Answer, OneClassProblem, Problem, SVCProblem


def single_part(problem: Problem, answer: Answer) -> list[Part]:
    labels = (-1, 1) if isinstance(problem, OneClassProblem) else ()
    return [Part(problem.name, problem, answer, labels)]


def on_all_rows(values: Any, rows: Indices, n: int) -> Any:
    """Spread the last axis of `values`, which lists `rows`, over all n rows."""
    full = np.zeros((*values.shape[:-1], n))
    full[..., rows] = values
    return full


def pair_parts(
    split: OneVsOne,
    order: Sequence[Any],
    support: Indices,
    dual_coef: Matrix,
    b: Vector,
    w: Matrix | None = None,
    *,
    first_is: float = 1.0,
) -> list[Part]:
    """One against one. The pairs run (0, 1), (0, 2), ..., (1, 2), ... through the labels `order`.

    In pair (i, j), class i has the sign `first_is` and its coefficients in row j − 1 of
    `dual_coef`; class j has its own in row i.
    """
    place = {label: k for k, label in enumerate(order)}
    columns = {pair: k for k, pair in enumerate(itertools.combinations(range(len(order)), 2))}
    table = on_all_rows(dual_coef, support, split.shape[0])
    parts = []
    for pair in split.pairs:
        labels = tuple(pair.problem.classes.tolist())
        i, j = sorted(place[label] for label in labels)
        sign_of_i = 1.0 if order[i] == labels[1] else -1.0
        coef = table[np.where(pair.problem.signs == sign_of_i, j - 1, i), pair.rows]
        column, sign = columns[i, j], sign_of_i * first_is
        weights = None if w is None else sign * w[column]
        answer = Answer(coef=sign * coef + 0.0, w=weights, b=sign * b[column])
        parts.append(Part(pair.name, pair.problem, answer, labels, pair.rows, column, sign))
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
) -> list[Part]:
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
        return [Part(problem.name, problem, turned, names, sign=-1.0)]
    parts = []
    for column, (label, answer) in enumerate(zip(order, answers, strict=True)):
        given = None if class_weight is None else {1: weights[label]}
        problem = SVCProblem(X, np.where(labels == label, 1, -1), class_weight=given, **options)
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


def required(y: Any) -> Any:
    if y is None:
        raise InvalidProblemError("y is missing. Only a one-class model is checked without it.")
    return y


def _listed(labels: Sequence[Any]) -> str:
    return ", ".join(map(repr, labels[:8])) + (", ..." if len(labels) > 8 else "")
