"""Pipelines and searches, which hold a model and may change its data."""

import warnings
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from cvxsvm._util.validation import as_points
from cvxsvm.adapters.adapter import Adapter, Inner, Training
from cvxsvm.adapters.fitted import predicts_its_own_way
from cvxsvm.adapters.matching import FLOAT32_ROOM, distance
from cvxsvm.errors import InvalidProblemError

Steps = list[tuple[str, Any]]  # Transformers with their names, in the order in which they act.

_TRANSFORMED = (
    "X was passed through the pipeline's `transform`. If a step gave other values during the fit, "
    "check the last step on the rows that it really got."
)


def _is_pipeline(model: Any) -> bool:
    return hasattr(type(model), "named_steps") and hasattr(model, "steps")


def _is_search(model: Any) -> bool:
    return {"refit", "estimator"} <= getattr(model, "__dict__", {}).keys()


def _unwrap(model: Any, training: Training) -> Iterator[Inner]:
    """Other packages have pipelines and searches too, and are held to their model's output."""
    inner = _inner(model, training)
    for method in ("predict", "decision_function") if predicts_its_own_way(model) else ():
        if hasattr(inner.model, method) and not np.array_equal(
            getattr(model, method)(deepcopy(training.X)),
            getattr(inner.model, method)(inner.training.X),
        ):
            raise InvalidProblemError(
                f"The {method} of this {type(model).__name__} is not that of the model inside it, "
                "which therefore cannot vouch for it. Check that model alone."
            )
    yield inner


def _inner(model: Any, training: Training) -> Inner:
    if _is_pipeline(model):
        *before, (_, last) = model.steps
        # None and "passthrough" do nothing.
        steps = [(name, step) for name, step in before if not isinstance(step, str | None)]
        return Inner(
            last,
            replace(training, X=_transformed(steps, training.X)),
            hints=_hints_about(steps),
            vouch=partial(_require_repeatable, steps, training.X, training.y),
        )
    elif hasattr(model, "best_estimator_"):
        return Inner(model.best_estimator_, training)
    elif model.refit and hasattr(model, "best_threshold_"):
        return Inner(model.estimator_, training)
    else:
        raise InvalidProblemError(
            f"This {type(model).__name__} holds no fitted model. Fit it with refit=True."
        )


def _transformed(steps: Steps, X: Any) -> Any:
    for name, step in steps:
        for part in (step, *_parameters(step).values()):
            if hasattr(part, "fit_resample") or type(part).__name__ == "TargetEncoder":
                raise _unrepeatable(name, part)
        try:
            X = step.transform(deepcopy(X))  # A step may work in place.
        except ValueError as error:
            raise InvalidProblemError(f"The step {name!r} cannot transform X: {error}") from error
    return X


def _hints_about(steps: Steps) -> tuple[str, ...]:
    """Why the model may have been fitted on other rows than `transformed` gives."""
    in_place = [
        f"The step {name!r} has copy=False, so the fit may have overwritten its X. Pass a copy "
        "that was made before the fit."
        for name, step in steps
        if any(k.split("__")[-1] == "copy" and v is False for k, v in _parameters(step).items())
    ]
    return (*in_place, _TRANSFORMED) if steps else ()


def _require_repeatable(steps: Steps, X: Any, y: Any) -> None:
    """Refuse a step whose `fit_transform` is not its `transform`, as with NMF or a randomised PCA.

    This fits copies of the steps, so it is for use only when a model seems to be wrong.
    """
    for name, step in steps:
        if _changes_after_fit(step, X, y):
            raise _unrepeatable(name, step) from None
        X = _transformed([(name, step)], X)


def _changes_after_fit(step: Any, X: Any, y: Any) -> bool:
    own = getattr(getattr(step, "fit_transform", None), "__qualname__", None)
    if own in (None, "TransformerMixin.fit_transform"):  # That one only calls `transform`.
        return False
    # Unseeded, the copy would draw from NumPy's global generator, which is the caller's.
    seeds = {k: 0 for k, v in _parameters(step).items() if k.endswith("random_state") and v is None}
    try:
        with warnings.catch_warnings(action="ignore"):
            twin = deepcopy(step).set_params(**seeds)
            during = as_points(twin.fit_transform(deepcopy(X), deepcopy(y)))
            return distance(as_points(twin.transform(deepcopy(X))), during) > FLOAT32_ROOM
    except Exception:  # A step that needs more to be fitted, or gives no numbers, shows nothing.
        return False


def _parameters(step: Any) -> dict[str, Any]:
    return step.get_params() if hasattr(step, "get_params") else {}


def _unrepeatable(name: str, step: Any) -> InvalidProblemError:
    return InvalidProblemError(
        f"The step {name!r} ({type(step).__name__}) gives other rows during a fit than after it, "
        "so the problem cannot be rebuilt. Transform the data first, then fit and check the SVM "
        "on the result."
    )


ADAPTER: Adapter = Adapter(
    name="pipelines and searches",
    recognises=lambda model: _is_pipeline(model) or _is_search(model),
    unwrap=_unwrap,
)
