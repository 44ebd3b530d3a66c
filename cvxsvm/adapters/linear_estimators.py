"""LinearSVC, LinearSVR and the SGD models, as scikit-learn lays them out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Points
from cvxsvm._util.validation import as_number
from cvxsvm.adapters import layouts, variants
from cvxsvm.adapters.fitted import Fitted, some_rows
from cvxsvm.adapters.reading import Part, Reading
from cvxsvm.errors import InvalidProblemError
from cvxsvm.problems import Answer, OneClassProblem, SVRProblem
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
    reading = linear_reading(fitted, X, parts)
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
    (answer,) = linear_answers(fitted, X, 1)
    problem = SVRProblem(
        X,
        layouts.required(fitted.y),
        C=fitted.get("C"),
        epsilon=fitted.get("epsilon"),
        sample_weight=fitted.sample_weight,
        loss=_TUBE_LOSSES[fitted.get("loss")],
        **_penalised_intercept(fitted),
    )
    return linear_reading(fitted, X, layouts.single_part(problem, answer))


def read_sgd_classifier(fitted: Fitted) -> Reading:
    _require(fitted, penalty=("l2",), loss=_HINGES, early_stopping=(False,))
    X = fitted.points()
    return linear_reading(
        fitted, X, _classes(fitted, X, loss=fitted.get("loss"), **_sgd(fitted, X))
    )


def read_sgd_regressor(fitted: Fitted) -> Reading:
    losses = (*_TUBE_LOSSES, "squared_error")
    _require(fitted, penalty=("l2",), loss=losses, early_stopping=(False,))
    X, loss = fitted.points(), fitted.get("loss")
    (answer,), options = linear_answers(fitted, X, 1), _sgd(fitted, X)
    if loss == "squared_error":  # ½r² is half of the squared loss with no tube.
        options |= {"C": options["C"] / 2, "loss": "squared_hinge", "epsilon": 0.0}
    else:
        options |= {"loss": _TUBE_LOSSES[loss], "epsilon": fitted.get("epsilon")}
    problem = SVRProblem(X, layouts.required(fitted.y), **options)
    return linear_reading(fitted, X, layouts.single_part(problem, answer))


def read_sgd_one_class(fitted: Fitted) -> Reading:
    """It minimises ν·½‖w‖² − νρ plus the mean loss. Times νn², that is the one-class problem in
    νn·w and νn·ρ. The mean is over the n rows, so weights that sum to W change ν to νn/W."""
    _require(fitted, fit_intercept=(True,))
    X = fitted.points()
    weights = read_weights(fitted.sample_weight, X.shape[0])
    mass = as_number(fitted.get("nu"), "nu") * X.shape[0]
    if mass > weights.sum():
        raise InvalidProblemError(
            f"The sample weights sum to {weights.sum():g}, less than nu·n = {mass:g}, so this "
            f"{fitted.name} has no optimum. Scale them to a mean of 1."
        )
    problem = OneClassProblem(X, nu=mass / weights.sum(), sample_weight=weights)
    w, rho = fitted.array("coef_", X.shape[1]), fitted.array("offset_", 1)
    (part,) = layouts.single_part(problem, Answer(w=mass * w, b=-mass * rho))
    return linear_reading(fitted, X, [replace(part, factor=mass)])


def _sgd(fitted: Fitted, X: Points) -> dict[str, Any]:
    """It minimises alpha·½‖w‖² plus the mean loss, so C = 1/(alpha·n)."""
    return {
        "C": 1 / (as_number(fitted.get("alpha"), "alpha") * X.shape[0]),
        "intercept": "free" if fitted.get("fit_intercept") else "none",
        "sample_weight": fitted.sample_weight,
    }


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


def positive_first(classes: list[Any]) -> list[Any]:
    return classes[::-1] if len(classes) == 2 else classes


def _classes(fitted: Fitted, X: Points, **options: Any) -> Sequence[Part]:
    order = positive_first(fitted.classes)
    answers = linear_answers(fitted, X, 1 if len(order) == 2 else len(order))
    return layouts.rest_parts(X, fitted.y, order, answers, fitted.get("class_weight"), **options)


def linear_answers(fitted: Fitted, X: Points, count: int) -> list[Answer]:
    w = fitted.array("coef_", count, X.shape[1])
    shared = np.ndim(fitted.get("intercept_")) == 0  # Without an intercept it is a bare 0.0.
    b = np.broadcast_to(fitted.array("intercept_", 1 if shared else count), count)
    return [Answer(w=w[k], b=b[k]) for k in range(count)]


def linear_reading(fitted: Fitted, X: Points, parts: Sequence[Part]) -> Reading:
    steps = np.max(getattr(fitted.model, "n_iter_", 0))
    stopped = steps >= getattr(fitted.model, "max_iter", np.inf)
    return Reading(
        name=fitted.name,
        X=X,
        parts=parts,
        evaluate=lambda rows: fitted.outputs(some_rows(fitted.X, rows)),
        hints=(_STOPPED if stopped else _LOOSE,),
    )
