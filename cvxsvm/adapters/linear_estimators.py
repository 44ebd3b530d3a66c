"""LinearSVC, LinearSVR and SGDClassifier of scikit-learn, and LinearSVC of skglm."""

from typing import Any

import numpy as np

from cvxsvm._util.arrays import Points
from cvxsvm._util.validation import as_number
from cvxsvm.adapters import layouts, variants
from cvxsvm.adapters.fitted import Fitted
from cvxsvm.adapters.reading import Part, Reading
from cvxsvm.errors import InvalidProblemError
from cvxsvm.problems import Answer, SVRProblem
from cvxsvm.problems.arguments import read_weights

_TUBE_LOSSES = {"epsilon_insensitive": "hinge", "squared_epsilon_insensitive": "squared_hinge"}
_HINGES = ("hinge", "squared_hinge")
_LOOSE = (
    "A linear solver's default stopping rule can leave it this far from the optimum, with no "
    "warning. A fit with a far smaller tol tells that from a bug."
)
_STOPPED = "The model says that it stopped at max_iter. Let it run longer."


def read_linear_svc(fitted: Fitted) -> Reading:
    _require(fitted, penalty=("l2", "l1"), multi_class=("ovr", "crammer_singer"), loss=_HINGES)
    X = fitted.points()
    weights = read_weights(fitted.sample_weight, X.shape[0])
    options = {"C": fitted.get("C"), "loss": fitted.get("loss"), **_penalised_intercept(fitted)}
    parts = _classes(fitted, X, sample_weight=weights, balance_by=weights, **options)
    reading = _reading(fitted, X, parts)
    if fitted.get("multi_class") == "crammer_singer":  # It ignores `penalty` and `loss`.
        answers = [part.answer for part in parts]
        if len(parts) == 1:  # Of two scores, which sum to 0, only the difference is kept.
            answers = [Answer(w=it * answers[0].w, b=it * answers[0].b) for it in (-0.5, 0.5)]
        by_class = layouts.weights_by_class(fitted.y, fitted.get("class_weight"), weights)
        return variants.as_crammer_singer(reading, fitted.y, answers, by_class)
    return variants.as_l1(reading) if fitted.get("penalty") == "l1" else reading


def read_linear_svr(fitted: Fitted) -> Reading:
    _require(fitted, loss=tuple(_TUBE_LOSSES))
    X = fitted.points()
    (answer,) = _answers(fitted, X, 1)
    problem = SVRProblem(
        X,
        layouts.required(fitted.y),
        C=fitted.get("C"),
        epsilon=fitted.get("epsilon"),
        sample_weight=fitted.sample_weight,
        loss=_TUBE_LOSSES[fitted.get("loss")],
        **_penalised_intercept(fitted),
    )
    return _reading(fitted, X, layouts.single_part(problem, answer))


def read_sgd(fitted: Fitted) -> Reading:
    """It minimises alpha·½‖w‖² plus the mean loss, so C = 1/(alpha·n)."""
    _require(fitted, penalty=("l2",), loss=_HINGES, early_stopping=(False,))
    X = fitted.points()
    parts = _classes(
        fitted,
        X,
        C=1 / (as_number(fitted.get("alpha"), "alpha") * X.shape[0]),
        loss=fitted.get("loss"),
        intercept="free" if fitted.get("fit_intercept") else "none",
        sample_weight=fitted.sample_weight,
    )
    return _reading(fitted, X, parts)


def read_skglm(fitted: Fitted) -> Reading:
    """It has no intercept, whatever `fit_intercept` says, and keeps α for every row."""
    if fitted.sample_weight is not None:
        raise InvalidProblemError("skglm's LinearSVC takes no sample_weight. Leave it out.")
    X = fitted.points()
    order = _positive_first(fitted.classes)
    count = 1 if len(order) == 2 else len(order)
    alphas = fitted.array("dual_coef_", count, X.shape[0])
    answers = [
        Answer(alpha=alpha, w=answer.w, b=answer.b)
        for alpha, answer in zip(alphas, _answers(fitted, X, count), strict=True)
    ]
    options = {"C": fitted.get("C"), "intercept": "none"}
    return _reading(fitted, X, layouts.rest_parts(X, fitted.y, order, answers, None, **options))


def _require(fitted: Fitted, **supported: tuple[Any, ...]) -> None:
    for name, choices in supported.items():
        if (value := fitted.get(name)) not in choices:
            raise InvalidProblemError(
                f"{fitted.name}({name}={value!r}) is not supported: it does not minimise ½‖w‖² "
                f"plus a hinge loss over all of the rows. Fit it with {name}="
                f"{' or '.join(map(repr, choices))}."
            )
    fitted.get("coef_")


def _penalised_intercept(fitted: Fitted) -> dict[str, Any]:
    if not fitted.get("fit_intercept"):
        return {"intercept": "none"}
    return {"intercept": "penalized", "intercept_scaling": fitted.get("intercept_scaling")}


def _positive_first(classes: list[Any]) -> list[Any]:
    return classes[::-1] if len(classes) == 2 else classes


def _classes(fitted: Fitted, X: Points, **options: Any) -> list[Part]:
    order = _positive_first(fitted.classes)
    answers = _answers(fitted, X, 1 if len(order) == 2 else len(order))
    return layouts.rest_parts(X, fitted.y, order, answers, fitted.get("class_weight"), **options)


def _answers(fitted: Fitted, X: Points, count: int) -> list[Answer]:
    w = fitted.array("coef_", count, X.shape[1])
    shared = np.ndim(fitted.get("intercept_")) == 0  # Without an intercept it is a bare 0.0.
    b = np.broadcast_to(fitted.array("intercept_", 1 if shared else count), count)
    return [Answer(w=w[k], b=b[k]) for k in range(count)]


def _reading(fitted: Fitted, X: Points, parts: list[Part]) -> Reading:
    steps = np.max(getattr(fitted.model, "n_iter_", 0))
    stopped = steps >= getattr(fitted.model, "max_iter", np.inf)
    return Reading(
        name=fitted.name,
        X=X,
        parts=parts,
        evaluate=lambda rows: fitted.outputs(fitted.rows(rows)),
        hints=(_STOPPED if stopped else _LOOSE,),
    )
