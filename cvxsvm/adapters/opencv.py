"""OpenCV's `cv::ml::SVM`, from its file or its Python object. It solves LIBSVM's five problems."""

import itertools
import math
import re
import sys
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Indices, Matrix, Vector, dense
from cvxsvm._util.limits import require_memory
from cvxsvm._util.validation import as_floats, as_points
from cvxsvm.adapters import layouts
from cvxsvm.adapters.adapter import Adapter, Training, package_of
from cvxsvm.adapters.expansion import Expansion
from cvxsvm.adapters.kernel_estimators import KINDS
from cvxsvm.adapters.opencv_storage import Node, parse_storage
from cvxsvm.adapters.reading import Reading
from cvxsvm.errors import InvalidProblemError
from cvxsvm.io.model_file import ModelFile
from cvxsvm.io.text import FileError, FilePath
from cvxsvm.kernels import ChiSquared, Intersection, Kernel, Linear, Sigmoid
from cvxsvm.problems.arguments import named_kernel

_KINDS = dict(zip(("C_SVC", "NU_SVC", "ONE_CLASS", "EPS_SVR", "NU_SVR"), KINDS, strict=True))
_KERNELS = ("LINEAR", "POLY", "RBF", "SIGMOID", "CHI2", "INTER")
_KEYS = {"C": "C", "nu": "nu", "epsilon": "p"}
# After any comments: XML that is not a web page, or YAML or JSON.
_OPENING = re.compile(
    r'(?i)(?:\s+|#.*)*+(<(?!html|!doctype html)|%YAML|(---\s*|\{\s*")?opencv_ml_svm)'
)

_CAP = (
    "OpenCV stops without a warning after {:,} iterations. If the model is unfinished, raise that "
    "with setTermCriteria."
)
_SIGMOID = (
    "OpenCV's own sigmoid can be wrong for large arguments, which a file does not show. Pass the "
    "loaded object to check_model to test its predictions too."
)
_NU_SVR = "OpenCV's NU_SVR is known to be wrong unless C = 1, in versions 4.14 and 5.1 at least."


@dataclass(frozen=True, eq=False, kw_only=True)
class OpenCVModel(Expansion):
    settings: dict[str, Any]  # Of its problem.
    iterations: int | None  # The most that the solver was allowed.


def _load(file: ModelFile) -> OpenCVModel:
    return _parse(file.path, file.text)


def _parse(path: FilePath, text: str) -> OpenCVModel:
    root = parse_storage(path, text)
    places = [root, *root.values()] if isinstance(root, dict) else []
    found = [it for it in places if isinstance(it, dict) and "svmType" in it]
    if len(found) != 1:
        cause = f"it holds {len(found)} SVMs as OpenCV 3 and later save them, where one is needed."
        raise FileError(path, cause)
    node = Node(path, "", found[0])
    kind = _KINDS[node["svmType"].choice(_KINDS)]
    settings: dict[str, Any] = {name: _setting(node[_KEYS[name]]) for name in KINDS[kind][1]}
    labels = []
    if kind.endswith("SVC"):
        labels = node["class_labels"].integers(count := node["class_count"].integer(2), -(2**31))
        if len(set(labels)) < count:
            raise node["class_labels"].error("has a label twice.")
    if kind == "SVC":
        weights = node["class_weights"].numbers(count).tolist() if "class_weights" in node else []
        settings["class_weight"] = dict(zip(labels, weights, strict=False)) or None

    width, total = node["var_count"].integer(1), node["sv_total"].integer(1)
    vectors = _in_float32([row.numbers(width) for row in node["support_vectors"].items(total)])
    functions = node["decision_functions"].items(math.comb(len(labels), 2) or 1)
    terms = [_terms(function, total, indexed=bool(labels)) for function in functions]
    criteria = node["term_criteria"]
    model = OpenCVModel(
        kind=kind,
        kernel=_kernel(node["kernel"]),
        vectors=vectors,
        coef=np.zeros((0, 0)),
        b=-np.array([function["rho"].numbers(1, finite=False)[0] for function in functions]),
        labels=labels,
        path=path,
        labels_at=f"{path}: ",
        settings=settings,
        iterations=criteria["iterations"].integer(0) if "iterations" in criteria else None,
    )
    if isinstance(model.kernel, Linear):  # It is compressed: each "vector" is one function's w.
        with np.errstate(all="ignore"):
            return replace(model, w=np.array([alpha @ vectors[index] for index, alpha in terms]))
    if not labels:
        return replace(model, coef=terms[0][1][None])
    coef, owners = _by_class(node["decision_functions"], terms, len(labels), total)
    return replace(model, coef=coef, owners=owners)


def _setting(node: Node) -> float:
    """C may be infinite, for a hard margin."""
    if not (value := float(node.numbers(1, finite=False)[0])) > 0:
        raise node.error(f"must be positive, not {value:g}.")
    return value


def _kernel(node: Node) -> Kernel:
    name = node["type"].choice(_KERNELS)
    gamma = node["gamma"].number() if name not in ("LINEAR", "INTER") else None
    coef0 = node["coef0"].number() if name in ("POLY", "SIGMOID") else 0.0
    degree = node["degree"].integer(1) if name == "POLY" else None
    try:
        if name in ("CHI2", "INTER"):
            return Intersection() if gamma is None else ChiSquared(gamma)
        return named_kernel(name.lower(), gamma, degree, coef0)
    except InvalidProblemError as error:
        raise FileError(node.path, str(error)) from None


def _terms(function: Node, total: int, indexed: bool) -> tuple[Indices, Vector]:
    """Which vectors a decision function uses, and their coefficients."""
    (count,) = function["sv_count"].integers(1, 1 if indexed else total, total)
    alpha = function["alpha"].numbers(count, finite=False)
    index = function["index"].integers(count, 0, total - 1) if indexed else range(count)
    if len(set(index)) < count:
        raise function["index"].error("lists a support vector twice.")
    return np.array(index), alpha


def _by_class(
    node: Node, terms: list[tuple[Indices, Vector]], count: int, total: int
) -> tuple[Matrix, Indices]:
    """LIBSVM's table of coefficients. Only their signs tell which class a vector has."""
    require_memory(8 * count * total, "This model's coefficients", "Use a smaller model.")
    coef, owners = np.zeros((count - 1, total)), np.full(total, -1)
    for (i, j), (index, alpha) in zip(itertools.combinations(range(count), 2), terms, strict=True):
        theirs = np.where(alpha > 0, i, j)
        if (torn := (owners[index] >= 0) & (owners[index] != theirs)).any():
            raise node.error(f"gives support vector {index[torn][0]} the signs of two classes.")
        owners[index], coef[np.where(alpha > 0, j - 1, i), index] = theirs, alpha
    if owners.min() < 0:
        raise node.error(f"never uses support vector {owners.argmin()}.")
    return coef, owners


@np.errstate(over="ignore")  # What float32 cannot hold is refused later, as infinite.
def _in_float32(values: Any) -> Any:
    return (values if hasattr(values, "astype") else np.array(values)).astype("f4").astype(float)


def _from_object(svm: Any) -> OpenCVModel:
    """The binding does not show the labels, but they are in the text that the model writes."""
    if not svm.isTrained():
        raise InvalidProblemError("This OpenCV SVM has no support vectors. Train it first.")
    cv2 = sys.modules["cv2"]
    storage = cv2.FileStorage(".xml", cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    svm.write(storage)
    return _parse("The OpenCV model", storage.releaseAndGetString())


def _read(given: Any, training: Training) -> Reading:
    model = given if isinstance(given, OpenCVModel) else _from_object(given)
    subject = str(model.path)
    if training.sample_weight is not None:
        raise InvalidProblemError("OpenCV's SVM ignores sample weights. Leave them out.")
    options = training.unstored(subject, optional=model.settings)
    notes = [
        f"The model stores {name} = {stored}, but is judged for {name} = {options[name]}."
        for name, stored in model.settings.items()
        if options[name] != stored
    ]
    notes += [_SIGMOID] * (given is model and isinstance(model.kernel, Sigmoid))
    # OpenCV trains on float32 alone, so these are the data that it had.
    X = layouts.with_width(as_points(training.X), model.vectors.shape[1], subject)
    X = as_points(_in_float32(X))
    if model.task == "regression":
        training = replace(training, y=_in_float32(as_floats(layouts.required(training.y), "y")))

    def evaluate(rows: Indices) -> tuple[Any, Any]:
        Z = dense(X[rows]).astype(np.float32)
        raw = given.predict(Z, flags=sys.modules["cv2"].ml.STAT_MODEL_RAW_OUTPUT)[1]
        if model.task == "regression":
            return raw, None
        labels = given.predict(Z)[1].astype(int)
        if len(model.labels) > 2:  # It then shows nothing but the winner of the vote.
            return model.values(X[rows]), labels
        return raw, labels if model.labels else 2 * labels - 1

    hints = [_NU_SVR] * (model.kind == "NuSVR" and options["C"] != 1)
    return Reading(
        name="OpenCV model",
        X=X,
        parts=model.parts(X, training, model.support(X, training), **options),
        evaluate=None if given is model else evaluate,  # A file is nothing but its coefficients.
        notes=tuple(notes),
        hints=(*hints, *[_CAP.format(model.iterations or 0)] * bool(model.iterations)),
    )


def _recognises(model: Any) -> bool:
    native = package_of(model) == "cv2" and hasattr(model, "getDecisionFunction")
    return native or isinstance(model, OpenCVModel)


def _recognises_file(file: ModelFile) -> bool:
    return bool(_OPENING.match(file.text))


ADAPTER: Adapter = Adapter(
    name="opencv", recognises=_recognises, read=_read, recognises_file=_recognises_file, load=_load
)
