"""The decision functions that dlib's `svm_c_trainer_*` classes return. They keep no C."""

from dataclasses import replace
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Indices, Points, dense
from cvxsvm._util.validation import as_points
from cvxsvm.adapters import layouts
from cvxsvm.adapters.adapter import Adapter, Training, package_of
from cvxsvm.adapters.expansion import Expansion
from cvxsvm.adapters.matching import from_dicts, resized
from cvxsvm.adapters.reading import Reading
from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels import RBF, Intersection, Kernel, Linear
from cvxsvm.problems import Answer

_LABELS = [1, -1]  # The only ones that dlib takes.
_BY_CLASS = (
    "The model does not store c_class1 and c_class2. If they differed, give C=1 and "
    "class_weight={1: c_class1, -1: c_class2}."
)
_MEAN = (
    "dlib's linear trainer multiplies C by the mean loss and penalises the intercept, so each row "
    "has the weight 1/n here."
)
_LOOSE = "The trainer's default epsilon can stop it short of the optimum. A smaller one tells."


def _read(function: Any, training: Training) -> Reading:
    name, subject = type(function).__name__, "A dlib model"
    if training.sample_weight is not None:
        raise InvalidProblemError("dlib's trainers take no sample_weight. Leave it out.")
    # The binding cannot hand over the Gaussian kernel of sparse vectors.
    required = ["C", *["gamma"] * name.endswith("sparse_radial_basis")]
    options = training.unstored(subject, required, {"class_weight": None})
    given = X = _points(training.X)
    (n, d), sparse = X.shape, "sparse" in name
    training = replace(training, y=np.array(layouts.required(training.y)))
    if name.startswith("_normalized"):  # From auto_train_rbf_classifier, which standardises.
        X = dense(layouts.with_width(X, len(function.means), subject))
        X = as_points((X - np.array(function.means)) * np.array(function.invstd_devs))

    if name.endswith("linear"):
        answer = Answer(w=dense(_vectors([function.weights], d, sparse)), b=-function.bias)
        options |= {"intercept": "penalized", "sample_weight": np.full(n, 1 / n)}
        parts = layouts.rest_parts(X, training.y, _LABELS, [answer], **options)
    else:
        coef = np.array(function.alpha)
        model = Expansion(
            kind="SVC",
            kernel=_kernel(function, options.pop("gamma", None)),
            vectors=_vectors(function.basis_vectors, d, sparse),
            coef=coef[None],
            b=-np.array([function.b]),
            labels=_LABELS,
            owners=(coef < 0).astype(int),
        )
        parts = model.parts(X, training, model.support(X, training), **options)

    def evaluate(rows: Indices) -> tuple[Any, Any]:
        return [function(_native(row, sparse)) for row in dense(given[rows])], None

    linear = isinstance(parts[0].problem.kernel, Linear)
    return Reading(
        name="dlib model",
        X=X,
        parts=parts,
        evaluate=evaluate,
        notes=(_MEAN,) * linear,
        hints=(_BY_CLASS, *[_LOOSE] * linear),
    )


def _kernel(function: Any, gamma: Any) -> Kernel:
    name = type(function).__name__
    if name.endswith("histogram_intersection"):
        return Intersection()
    if name.endswith("radial_basis"):
        return RBF(function.kernel_function.gamma if gamma is None else gamma)
    raise InvalidProblemError(f"{name} does not come from one of dlib's svm_c_trainer classes.")


def _points(rows: Any) -> Points:
    """Rows in any usual form, or dlib's own dense or sparse vectors."""
    first = next(iter(rows), None) if isinstance(rows, list) or _is_dlib(rows) else None
    if not _is_dlib(first):
        return as_points(rows)
    if _is_sparse(first):
        return as_points(from_dicts([{it.first: it.second for it in row} for row in rows]))
    return as_points([list(row) for row in rows])


def _vectors(rows: Any, width: int, sparse: bool) -> Points:
    """A model of sparse rows ends each of its vectors at the last value that is not 0."""
    entries = [
        {it.first: it.second for it in row} if _is_sparse(row) else dict(enumerate(row))
        for row in rows
    ]
    vectors = from_dicts(entries)
    if vectors.shape[1] > width or (vectors.shape[1] < width and not sparse):
        raise InvalidProblemError(
            f"The dlib model has {vectors.shape[1]:,} features, but the data have {width:,}. Give "
            "the training data."
        )
    return resized(vectors, width)


def _is_sparse(vector: Any) -> bool:
    return type(vector).__name__ == "sparse_vector"


def _native(row: Any, sparse: bool) -> Any:
    import dlib

    if not sparse:
        return dlib.vector(row.tolist())
    vector = dlib.sparse_vector()
    vector.extend([dlib.pair(index, row[index]) for index in np.flatnonzero(row).tolist()])
    return vector


def _is_dlib(value: Any) -> bool:
    return package_of(value) in ("dlib", "_dlib_pybind11")


ADAPTER: Adapter = Adapter(
    name="dlib",
    recognises=lambda model: _is_dlib(model) and "_decision_function_" in type(model).__name__,
    read=_read,
)
