"""SVC, NuSVC, SVR, NuSVR and OneClassSVM, as scikit-learn lays them out."""

import copy
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from cvxsvm._util import sparse as sp
from cvxsvm._util.arrays import Indices, Points, Vector, dense
from cvxsvm._util.validation import as_points
from cvxsvm.adapters import layouts
from cvxsvm.adapters.fitted import Fitted, some_rows
from cvxsvm.adapters.matching import FLOAT32_ROOM, distance
from cvxsvm.adapters.reading import OtherRowsError, Part, Reading
from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels import Kernel, Linear, Precomputed
from cvxsvm.problems import (
    Answer,
    MulticlassProblem,
    NuSVCProblem,
    NuSVRProblem,
    OneClassProblem,
    SVCProblem,
    SVRProblem,
)
from cvxsvm.problems.arguments import (
    class_weights,
    known_weights,
    named_kernel,
    read_weights,
    resolved_gamma,
)

# Each kind's problem, and the parameters that it takes from the model. In LIBSVM's numbering.
KINDS: dict[str, tuple[Any, tuple[str, ...]]] = {
    "SVC": (SVCProblem, ("C",)),
    "NuSVC": (NuSVCProblem, ("nu",)),
    "OneClassSVM": (OneClassProblem, ("nu",)),
    "SVR": (SVRProblem, ("C", "epsilon")),
    "NuSVR": (NuSVRProblem, ("C", "nu")),
}

_SHIFTED = (
    "`support_` counts only the rows of positive weight, so X[support_] are not the support "
    "vectors. They were mapped back to the rows of X."
)
_IGNORED = "scikit-learn's NuSVC ignores class_weight, so it is not part of this problem."
_STOPPED = "The model says that it stopped at max_iter (fit_status_ = 1). Let it run longer."


def read_kernel_estimator(fitted: Fitted) -> Reading:
    fitted.get("support_")
    X, kernel = _points_and_kernel(fitted)
    weights = read_weights(fitted.sample_weight, X.shape[0])
    support, shifted = _support(fitted, X, weights, isinstance(kernel, Precomputed))
    build, names = KINDS[fitted.kind]
    options = {name: fitted.get(name) for name in names}
    options |= {"kernel": kernel, "sample_weight": weights}
    notes = [_SHIFTED] * shifted

    if fitted.kind.endswith("SVC"):
        parts = _pairs(fitted, X, support, options, notes)
    else:
        data = (X,) if build is OneClassProblem else (X, layouts.required(fitted.y))
        answer = Answer(
            coef=layouts.on_all_rows(fitted.array("dual_coef_", support.size), support, X.shape[0]),
            w=_weights(fitted, kernel, support, 1, X.shape[1]),
            b=fitted.array("intercept_", 1),
        )
        parts = layouts.single_part(build(*data, **options), answer)
    return Reading(
        name=fitted.name,
        X=X,
        parts=parts,
        evaluate=lambda rows: _outputs(fitted, rows),
        notes=tuple(notes),
        hints=(_STOPPED,) * (getattr(fitted.model, "fit_status_", 0) == 1),
    )


def _points_and_kernel(fitted: Fitted) -> tuple[Points, Kernel]:
    kernel = fitted.get("kernel")
    if isinstance(kernel, Kernel) and fitted.convention == "cvxsvm":
        return fitted.points(), kernel
    if callable(kernel):  # As in the fit, X need not be numbers: only the kernel reads it.
        own = copy.deepcopy(fitted.X)  # The kernel may work in place.
        return as_points(kernel(own, own), "k(X, X)"), Precomputed()
    X = fitted.points()
    gamma, degree, coef0 = (getattr(fitted.model, k, None) for k in ("gamma", "degree", "coef0"))
    if isinstance(gamma, str):  # Libraries differ in what "scale" means; this is the value used.
        gamma = getattr(fitted.model, "_gamma", gamma)
    return X, named_kernel(kernel, resolved_gamma(gamma, X), degree, coef0)


def _support(fitted: Fitted, X: Points, weights: Vector, precomputed: bool) -> tuple[Indices, bool]:
    """The rows of the support vectors, and whether `support_` skips the rows of weight zero."""
    listed, kept = np.ravel(fitted.get("support_")).astype(np.intp), np.flatnonzero(weights)
    n = X.shape[0]
    if np.any((listed < 0) | (listed >= n)) or np.unique(listed).size != listed.size:
        raise InvalidProblemError(
            f"This {fitted.name}'s `support_` does not list distinct rows from 0 to {n - 1}. "
            "Pass the training data."
        )
    rows = listed
    if listed.max(initial=-1) < kept.size and fitted.convention != "cvxsvm":
        rows = kept[listed]
    if listed.size and not precomputed:
        vectors = as_points(fitted.get("support_vectors_"), "support_vectors_")
        if rows is not listed and kept.size < n:
            rows = min(rows, listed, key=lambda choice: distance(X[choice], vectors))
        if distance(X[rows], vectors) > FLOAT32_ROOM:
            raise OtherRowsError(
                f"This {fitted.name}'s `support_vectors_` are not the rows of X that `support_` "
                "lists. Pass X exactly as it was in the fit (same rows, order and scaling), and "
                "sample_weight if the fit had one."
            )
    return rows, not np.array_equal(rows, listed)


def _pairs(
    fitted: Fitted, X: Points, support: Indices, options: dict[str, Any], notes: list[str]
) -> Sequence[Part]:
    labels, classes = layouts.labels_for(fitted.y, options["sample_weight"], fitted.classes)
    by_class = known_weights(getattr(fitted.model, "class_weight", None), fitted.classes)
    if fitted.kind == "SVC":
        options["class_weight"] = by_class
    elif by_class is not None and fitted.convention == "scikit-learn-intelex":
        codes = np.searchsorted(classes, labels)
        factors = np.array(class_weights(by_class, classes, np.bincount(codes)), float)
        options["sample_weight"] = options["sample_weight"] * factors[codes]
    elif by_class is not None:
        notes.append(_IGNORED)
    split = MulticlassProblem(X, labels, model=KINDS[fitted.kind][0], **options)
    # A class without weight stays in `classes_`, but has no coefficients.
    order = [label for label in fitted.classes if label in split.classes]
    count = math.comb(len(order), 2)
    return layouts.pair_parts(
        split,
        order,
        support,
        fitted.array("dual_coef_", len(order) - 1, support.size),
        fitted.array("intercept_", count),
        _weights(fitted, options["kernel"], support, count, X.shape[1]),
        first_is=-1.0 if len(fitted.classes) == 2 else 1.0,
    )


def _weights(fitted: Fitted, kernel: Kernel, support: Indices, *shape: int) -> Any:
    if isinstance(kernel, Linear) and support.size and hasattr(fitted.model, "coef_"):
        return fitted.array("coef_", *shape)
    return None


def _outputs(fitted: Fitted, rows: Indices) -> tuple[Any, Any]:
    Z, model = some_rows(fitted.X, rows), fitted.model
    if not callable(model.kernel) and not sp.issparse(getattr(model, "support_vectors_", None)):
        Z = dense(Z)
    if len(getattr(model, "classes_", "")) <= 2:
        return fitted.outputs(Z)
    by_pair = copy.copy(model)
    by_pair.decision_function_shape = "ovo"
    return by_pair.decision_function(Z), model.predict(Z)
