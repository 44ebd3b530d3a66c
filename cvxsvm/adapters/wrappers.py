"""scikit-learn's wrappers: each SVM inside one, with the rows and targets that it was given."""

import itertools
import numbers
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from cvxsvm._util import sparse as sp
from cvxsvm._util.arrays import Indices, dense
from cvxsvm._util.validation import as_floats, as_points
from cvxsvm.adapters import layouts
from cvxsvm.adapters.adapter import Adapter, Inner, Training
from cvxsvm.adapters.fitted import Fitted, predicts_its_own_way, some_rows
from cvxsvm.errors import InvalidProblemError
from cvxsvm.problems.multiclass import pair_name


def _one_vs_rest(fitted: Fitted, training: Training) -> Iterator[Inner]:
    binarizer, classes = fitted.get("label_binarizer_"), fitted.classes
    if binarizer.y_type_.startswith("multilabel"):
        columns, names = _columns(fitted, len(classes)), [f"label {it!r}" for it in classes]
    else:
        classes, labels = classes[1:] if len(classes) == 2 else classes, _labels(fitted)
        columns = [(labels == label).astype(int) for label in classes]
        names = [f"class {label!r} against the rest" for label in classes]
    for model, y, name in zip(fitted.get("estimators_"), columns, names, strict=True):
        if not _is_constant(model, y):
            yield Inner(model, replace(training, y=y), name)


def _one_vs_one(fitted: Fitted, training: Training) -> Iterator[Inner]:
    labels, pairs = _labels(fitted), itertools.combinations(fitted.classes, 2)
    for model, (first, second) in zip(fitted.get("estimators_"), pairs, strict=True):
        rows = np.flatnonzero((labels == first) | (labels == second))
        own = _on_rows(replace(training, y=(labels == second).astype(int)), rows)
        if fitted.get("pairwise_indices_") is not None:  # X is a Gram matrix.
            own = replace(own, X=as_points(own.X)[:, rows])
        yield Inner(model, own, pair_name(first, second), rows)


def _output_code(fitted: Fitted, training: Training) -> Iterator[Inner]:
    bits = fitted.get("code_book_")[_codes(fitted)].astype(int).T
    for k, (model, y) in enumerate(zip(fitted.get("estimators_"), bits, strict=True)):
        if not _is_constant(model, y):
            yield Inner(model, replace(training, y=y), f"bit {k}")


def _calibrated(fitted: Fitted, training: Training) -> Iterator[Inner]:
    from sklearn.model_selection import check_cv

    models, cv = [it.estimator for it in fitted.get("calibrated_classifiers_")], fitted.get("cv")
    if type(models[0]).__name__ == "FrozenEstimator":  # It was fitted before, on other rows.
        yield Inner(models[0], training)
        return
    training = replace(
        training,
        y=_codes(fitted) if fitted.get("method") == "temperature" else _labels(fitted),
        sample_weight=training.sample_weight if _takes_weights(models[0]) else None,
    )
    if not fitted.get("ensemble"):
        yield Inner(models[0], training)
        return
    cannot = InvalidProblemError(
        f"The folds of this {fitted.name} cannot be made again. Give its cv a whole number as "
        "random_state, or give it a list of folds, or fit it with ensemble=False."
    )
    seed = getattr(cv, "random_state", 0)
    if getattr(cv, "shuffle", True) and not isinstance(seed, numbers.Integral):
        raise cannot
    try:
        folds = list(check_cv(cv, training.y, classifier=True).split(training.X, training.y))
    except ValueError:  # It needs groups.
        raise cannot from None
    if len(folds) != len(models):
        raise cannot
    for k, (model, (train, _)) in enumerate(zip(models, folds, strict=True)):
        rows = np.arange(len(training.y))[train]
        yield Inner(model, _on_rows(training, rows), f"fold {k}", rows)


def _bagging(fitted: Fitted, training: Training) -> Iterator[Inner]:
    """The caller's weights only shaped the draws. A model is weighted by how often each row was
    drawn or, if it takes no weights, is given the drawn rows."""
    models, X = fitted.get("estimators_"), fitted.points()
    y = _codes(fitted) if hasattr(fitted.model, "classes_") else layouts.required(fitted.y)
    if (count := fitted.get("_n_samples")) != X.shape[0]:
        raise InvalidProblemError(
            f"This {fitted.name} was fitted on {count:,} rows, but X has {X.shape[0]:,}. Pass the "
            "training data."
        )
    draws = fitted.get("estimators_samples_"), fitted.get("estimators_features_")
    if len(draws[0]) != len(models):
        raise InvalidProblemError(
            f"This {fitted.name} was extended by warm_start, and no longer knows the rows of its "
            "first models. Fit it in one go."
        )
    for k, (model, rows, columns) in enumerate(zip(models, *draws, strict=True)):
        own, name = replace(training, X=X[:, columns], y=y, sample_weight=None), f"estimator {k}"
        if _takes_weights(model):
            yield Inner(model, replace(own, sample_weight=np.bincount(rows, minlength=count)), name)
        else:
            yield Inner(model, _on_rows(own, rows), name, rows)


def _transformed_target(fitted: Fitted, training: Training) -> Iterator[Inner]:
    y = as_floats(layouts.required(fitted.y), "y")
    changed = np.asarray(fitted.get("transformer_").transform(y.reshape(len(y), -1)))
    own = replace(training, y=changed.ravel() if y.ndim == 1 else changed)
    yield Inner(fitted.get("regressor_"), own)


def _multi_output(fitted: Fitted, training: Training) -> Iterator[Inner]:
    models = fitted.get("estimators_")
    for k, (model, y) in enumerate(zip(models, _columns(fitted, len(models)), strict=True)):
        yield Inner(model, replace(training, y=y), f"output {k}")


def _chain(fitted: Fitted, training: Training) -> Iterator[Inner]:
    """Each model is also given the true values of the outputs before its own."""
    models, X = fitted.get("estimators_"), fitted.points()
    if fitted.get("cv") is not None:
        raise InvalidProblemError(
            f"With cv, a {fitted.name} fits on predictions that it does not keep, so the problems "
            "cannot be rebuilt. Fit it with cv=None."
        )
    columns = _columns(fitted, len(models))
    for model, k in zip(models, fitted.get("order_"), strict=True):
        yield Inner(model, replace(training, X=X, y=columns[k]), f"output {k}")
        more = as_points(columns[k][:, None], "y")
        X = sp.hstack([X, sp.csr_array(more)], "csr") if sp.issparse(X) else np.hstack([X, more])


def _frozen(fitted: Fitted, training: Training) -> Iterator[Inner]:
    yield Inner(fitted.get("estimator"), training)


def _thresholded(fitted: Fitted, training: Training) -> Iterator[Inner]:
    yield Inner(fitted.get("estimator_"), training)


def _labels(fitted: Fitted) -> Any:
    return layouts.labels_for(fitted.y, np.ones(_row_count(fitted)), fitted.classes)[0]


def _codes(fitted: Fitted) -> Indices:
    return np.searchsorted(fitted.get("classes_"), _labels(fitted))


def _columns(fitted: Fitted, count: int) -> list[Any]:
    Y = np.asarray(dense(layouts.required(fitted.y)))
    if Y.shape != (shape := (_row_count(fitted), count)):
        raise InvalidProblemError(
            f"This {fitted.name} needs y of shape {shape}, not {Y.shape}. Pass the training data."
        )
    return list(Y.T)


def _row_count(fitted: Fitted) -> int:
    return fitted.X.shape[0] if hasattr(fitted.X, "shape") else len(fitted.X)


def _on_rows(training: Training, rows: Indices) -> Training:
    data = {name: getattr(training, name) for name in ("X", "y", "sample_weight")}
    some = {name: some_rows(it, rows) for name, it in data.items() if it is not None}
    return replace(training, **some)


def _is_constant(model: Any, y: Any) -> bool:
    """Where all rows are on one side, the wrapper fits no model."""
    return type(model).__name__ == "_ConstantPredictor" and bool(np.all(y == model.y_))


def _takes_weights(model: Any) -> bool:
    from sklearn import get_config
    from sklearn.utils.metadata_routing import get_routing_for_object
    from sklearn.utils.validation import has_fit_parameter

    if get_config()["enable_metadata_routing"]:
        return bool(get_routing_for_object(model).consumes("fit", ["sample_weight"]))
    return has_fit_parameter(model, "sample_weight")


_WRAPPERS: dict[str, Callable[[Fitted, Training], Iterator[Inner]]] = {
    "OneVsRestClassifier": _one_vs_rest,
    "OneVsOneClassifier": _one_vs_one,
    "OutputCodeClassifier": _output_code,
    "CalibratedClassifierCV": _calibrated,
    "BaggingClassifier": _bagging,
    "BaggingRegressor": _bagging,
    "TransformedTargetRegressor": _transformed_target,
    "MultiOutputClassifier": _multi_output,
    "MultiOutputRegressor": _multi_output,
    "ClassifierChain": _chain,
    "RegressorChain": _chain,
    "FrozenEstimator": _frozen,
    "FixedThresholdClassifier": _thresholded,
}


def _kind(model: Any) -> str:
    own = (base for base in type(model).__mro__ if base.__module__.startswith("sklearn."))
    return next((base.__name__ for base in own if base.__name__ in _WRAPPERS), "")


def _unwrap(model: Any, training: Training) -> Iterator[Inner]:
    kind, data = _kind(model), (training.X, training.y, training.sample_weight)
    if predicts_its_own_way(model):
        raise InvalidProblemError(
            f"{type(model).__name__} is a {kind} that predicts in its own way, so the SVMs inside "
            "it cannot vouch for it. Check each of them, on the rows and targets that it was given."
        )
    note = f"The SVMs inside the {kind} were judged, but not what it does with their outputs."
    for inner in _WRAPPERS[kind](Fitted(model, kind, "scikit-learn", *data), training):
        yield replace(inner, notes=(note,) * (kind != "FrozenEstimator"))


ADAPTER: Adapter = Adapter(
    name="scikit-learn wrappers", recognises=lambda model: bool(_kind(model)), unwrap=_unwrap
)
