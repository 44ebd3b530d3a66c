"""Spark ML's `LinearSVCModel`.

It minimises regParam·½‖w‖² plus the weighted mean of the hinge loss, with a free intercept. So
C = 1/(regParam·W) for weights that sum to W. By default w is that of columns of deviation 1.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Indices, Points, Vector, dense
from cvxsvm._util.validation import as_points
from cvxsvm.adapters import layouts, variants
from cvxsvm.adapters.adapter import Adapter, Training, package_of
from cvxsvm.adapters.matching import from_dicts, resized
from cvxsvm.adapters.reading import Reading
from cvxsvm.checking.scalings import rescaled
from cvxsvm.errors import InvalidProblemError
from cvxsvm.problems import Answer
from cvxsvm.problems.arguments import read_weights

_SCALED = "With standardization=True, Spark's problem has each column divided by its deviation."
_NO_PENALTY = "With regParam=0, which is its default, Spark minimises the hinge loss alone."
_SLOW = (
    "Spark's quasi-Newton method can stop short on the hinge loss. Raise maxIter and lower tol, or "
    "judge the objective alone, with gap_tol."
)


def _read(model: Any, training: Training) -> Reading:
    from pyspark.ml.linalg import Vectors

    training.unstored("LinearSVCModel")
    if package_of(training.X) == "pyspark":
        training = _collected(model, training)
    given = layouts.with_width(as_points(training.X), model.numFeatures, "This LinearSVCModel")
    weights = read_weights(training.sample_weight, given.shape[0])
    X, w, scaled = given, model.coefficients.toArray(), model.getStandardization()
    if scaled:
        deviation = _deviation(X, weights)
        divisors = np.where(deviation > 0, deviation, np.inf)  # Spark drops a constant column.
        X, w = as_points(rescaled(X, np.zeros(w.size), divisors)), w * deviation
    strength = model.getRegParam()
    parts = layouts.rest_parts(
        X,
        training.y,
        [1, 0],
        [Answer(w=w, b=model.intercept)],
        None,
        C=1 / ((strength or 1.0) * weights.sum()),
        intercept="free" if model.getFitIntercept() else "none",
        sample_weight=weights,
    )

    def evaluate(rows: Indices) -> tuple[Any, Any]:
        points = [Vectors.dense(row) for row in dense(given[rows])]
        labels = None if model.getThreshold() else [model.predict(point) for point in points]
        return [model.predictRaw(point)[1] for point in points], labels

    reading = Reading(
        name="Spark LinearSVCModel",
        X=X,
        parts=parts,
        evaluate=evaluate,
        notes=(_SCALED,) * scaled + (_NO_PENALTY,) * (not strength),
        hints=(_SLOW,),
    )
    return reading if strength else variants.without_penalty(reading)


def _deviation(X: Points, weights: Vector) -> Vector:
    """The unbiased one, with the weights taken to measure reliability."""
    shares, used = weights / weights.sum(), X[np.flatnonzero(weights)]
    mean = shares @ X
    spread = shares @ (X - mean) ** 2 if isinstance(X, np.ndarray) else shares @ X**2 - mean**2
    varies = np.ravel(dense(used.max(axis=0) - used.min(axis=0))) > 0
    return np.sqrt(np.where(varies, spread / (1 - shares @ shares), 0.0))


def _collected(model: Any, training: Training) -> Training:
    """The columns of a Spark DataFrame that the model was told to use."""
    if training.y is not None or training.sample_weight is not None:
        raise InvalidProblemError("A Spark DataFrame has the labels and weights. Give it alone.")
    names = [model.getFeaturesCol(), model.getLabelCol()]
    names += [model.getWeightCol()] if model.isDefined("weightCol") and model.getWeightCol() else []
    if missing := [name for name in names if name not in training.X.columns]:
        raise InvalidProblemError(f"The DataFrame has no column {missing[0]!r}, as the fit's had.")
    vectors, y, *weights = zip(*training.X.select(*names).collect(), strict=True)
    if any(hasattr(it, "indices") for it in vectors):
        entries = (
            zip(getattr(it, "indices", range(len(it))), it.values, strict=True) for it in vectors
        )
        X = resized(from_dicts([dict(row) for row in entries]), len(vectors[0]))
    else:
        X = [it.toArray() for it in vectors]
    return replace(training, X=X, y=y, sample_weight=weights[0] if weights else None)


ADAPTER: Adapter = Adapter(
    name="spark",
    recognises=lambda it: package_of(it) == "pyspark" and type(it).__name__ == "LinearSVCModel",
    read=_read,
)
