"""Careful access to an estimator in scikit-learn's style."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxsvm._util import sparse as sp
from cvxsvm._util.arrays import Indices, Points
from cvxsvm._util.validation import as_floats, as_points
from cvxsvm.errors import InvalidProblemError


@dataclass(frozen=True, eq=False)
class Fitted:
    """An estimator and its training data, as the caller gave them.

    kind: the name of the class whose problem and attributes it has, such as "SVC".
    """

    model: Any
    kind: str
    convention: str
    X: Any
    y: Any
    sample_weight: Any

    @property
    def name(self) -> str:
        return type(self.model).__name__

    def get(self, attribute: str) -> Any:
        try:
            return getattr(self.model, attribute)
        except AttributeError:
            cure = "Fit it first." if attribute.endswith("_") else "Name another convention."
            raise InvalidProblemError(
                f"This {self.name} has no `{attribute}`, which a fitted {self.kind} of the "
                f"{self.convention} convention has. {cure}"
            ) from None

    def array(self, attribute: str, *shape: int) -> Any:
        """An attribute as floats of this shape. Axes of length 1 may be missing."""
        values = as_floats(self.get(attribute), attribute)
        empty = values.size == 0 and 0 in shape
        if not empty and values.squeeze().shape != tuple(size for size in shape if size != 1):
            raise InvalidProblemError(
                f"This {self.name}'s `{attribute}` has shape {values.shape}, where these data and "
                f"the {self.convention} convention need {shape}. Pass the X, y and sample_weight "
                "of the fit."
            )
        return values.reshape(shape)

    @property
    def classes(self) -> list[Any]:
        return list(np.asarray(self.get("classes_")).tolist())

    def points(self) -> Points:
        X = as_points(self.X)
        rows = getattr(self.model, "shape_fit_", X.shape)[0]
        columns = getattr(self.model, "n_features_in_", X.shape[1])
        if X.shape != (rows, columns):
            raise InvalidProblemError(
                f"This {self.name} was fitted on {rows:,} × {columns:,} values, but X is "
                f"{X.shape[0]:,} × {X.shape[1]:,}. Pass the training data."
            )
        names = list(getattr(self.model, "feature_names_in_", ()))
        if names and list(getattr(self.X, "columns", names)) != names:
            raise InvalidProblemError(
                f"The columns of X are not those of the fit, which began {names[:5]}. "
                "Pass the training data, with the columns in the same order."
            )
        return X

    def outputs(self, Z: Any) -> tuple[Any, Any]:
        """The model's own decision values, and its labels unless it is a regression."""
        if self.kind.endswith(("SVR", "Regressor")):
            return self.get("predict")(Z), None
        return self.get("decision_function")(Z), self.get("predict")(Z)


def some_rows(X: Any, rows: Indices) -> Any:
    """In the form that X has, which is the one that the model was fitted on."""
    if sp.issparse(X):
        return X.tocsr()[rows]
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def predicts_its_own_way(model: Any) -> bool:
    """Whether a class outside scikit-learn, or the object itself, defines how it predicts."""
    foreign = [it for it in type(model).__mro__ if not it.__module__.startswith("sklearn.")]
    return any({"predict", "decision_function"} & vars(it).keys() for it in (model, *foreign))
