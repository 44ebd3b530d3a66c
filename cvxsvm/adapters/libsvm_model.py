"""A LIBSVM model, from its file or from the object of the Python binding."""

import math
import sys
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cvxsvm._util import sparse as sp
from cvxsvm._util.arrays import Indices, Points
from cvxsvm.adapters.expansion import Expansion
from cvxsvm.adapters.kernel_estimators import KINDS
from cvxsvm.adapters.matching import from_dicts
from cvxsvm.adapters.model_text import ModelText, read_lines
from cvxsvm.errors import InvalidProblemError
from cvxsvm.io.model_file import ModelFile
from cvxsvm.io.svmlight import parse_svmlight
from cvxsvm.io.text import FileError
from cvxsvm.kernels import Kernel
from cvxsvm.problems.arguments import KERNEL_NAMES, named_kernel

_KINDS = dict(zip(("c_svc", "nu_svc", "one_class", "epsilon_svr", "nu_svr"), KINDS, strict=True))
_KERNELS = dict(
    zip(("linear", "polynomial", "rbf", "sigmoid", "precomputed"), KERNEL_NAMES, strict=True)
)
_KEYS = (
    *("svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "total_sv", "rho"),
    *("label", "nr_sv", "probA", "probB", "prob_density_marks"),
)


@dataclass(frozen=True, eq=False, kw_only=True)
class LibsvmModel(Expansion):
    """Column j of its `vectors` holds the index j, so column 0 is usually empty."""

    lines: list[int] = field(default_factory=list)  # Of each vector in the file.
    native: Any = None  # The binding's object.
    rows: Indices | None = None  # Known only to an object that comes straight from training.

    options = ("zero_based",)

    def error(self, vector: int, cause: str) -> InvalidProblemError:
        if self.path is None:
            return super().error(vector, cause)
        return FileError(self.path, cause, self.lines[vector])

    def ask(self, point: dict[int, float]) -> tuple[list[float], float]:
        """LIBSVM's own decision values and prediction."""
        binding = sys.modules[type(self.native).__module__]
        nodes, _ = binding.gen_svm_nodearray(point, isKernel=0 in point)
        values = (binding.c_double * self.b.size)()
        label = binding.libsvm.svm_predict_values(self.native, nodes, values)
        return list(values), label


def parse_libsvm(file: ModelFile) -> LibsvmModel:
    text = ModelText.split(path := file.path, read_lines(file), _KEYS, "SV")
    kind = _KINDS[text.choice("svm_type", _KINDS)]
    kernel, total = _kernel(text), text.integer("total_sv")
    labels = text.labels() if kind.endswith("SVC") else []
    counts = text.integers("nr_sv", len(labels)) if labels else []
    if labels and sum(counts) != total:
        raise text.error("nr_sv", f"nr_sv sums to {sum(counts):,}, but total_sv is {total:,}.")
    if not labels and text.integer("nr_class") != 2:
        raise text.error("nr_class", "nr_class must be 2 in a model that has no classes.")
    width = max(len(labels) - 1, 1)
    rho = text.rho(math.comb(width + 1, 2))
    text.require_rows(total, "support vectors")

    coef = []
    for number, words in text.body:
        if len(words) < width:
            cause = f"a support vector needs {width} coefficients, but the line ends before."
            raise FileError(path, cause, number)
        coef.append(text.results(words[:width], "a coefficient", number))
    return LibsvmModel(
        kind=kind,
        kernel=kernel,
        labels=labels,
        owners=np.repeat(np.arange(len(counts)), counts),
        coef=np.reshape(coef, (total, width)).T,
        b=-rho,
        vectors=_vectors(text, width),
        path=path,
        labels_at=text.place("label"),
        lines=[number for number, _ in text.body],
    )


def _kernel(text: ModelText) -> Kernel:
    name = _KERNELS[text.choice("kernel_type", _KERNELS)]
    gamma = text.number("gamma") if name in ("poly", "rbf", "sigmoid") else None
    degree = text.integer("degree") if name == "poly" else None
    coef0 = text.number("coef0") if name in ("poly", "sigmoid") else None
    try:
        return named_kernel(name, gamma, degree, coef0)
    except InvalidProblemError as error:
        raise text.error("degree" if "degree" in str(error) else "gamma", str(error)) from None


def _vectors(text: ModelText, width: int) -> Points:
    """After its coefficients, each line is a row of svmlight text."""
    if not any(words[width:] for _, words in text.body):
        return sp.csr_array((len(text.body), 1))
    rows = [""] * (text.body[-1][0] + 1)
    for number, words in text.body:
        rows[number - 1] = " ".join(["0", *words[width:]])
    return parse_svmlight(text.path, "\n".join(rows), "regression", True, None).X


def from_libsvm_object(model: Any) -> LibsvmModel:
    param, total, k = model.param, model.l, model.nr_class
    if k < 2:
        raise InvalidProblemError("This LIBSVM model has fewer than two classes, so no SVM in it.")
    kind = list(KINDS)[param.svm_type]
    classifier = kind.endswith("SVC")
    name = KERNEL_NAMES[param.kernel_type]
    vectors = model.get_SV()
    if name == "precomputed":  # Only the row's number counts; a file keeps no more.
        vectors = [{0: vector.get(0, 0.0)} for vector in vectors]
    return LibsvmModel(
        kind=kind,
        kernel=named_kernel(name, param.gamma, param.degree, param.coef0),
        labels=model.get_labels() if classifier else [],
        owners=np.repeat(np.arange(k), model.nSV[:k] if classifier else 0),
        coef=np.reshape([model.sv_coef[j][:total] for j in range(k - 1)], (k - 1, total)),
        b=-np.array(model.rho[: math.comb(k, 2)]),
        vectors=from_dicts(vectors),
        native=model,
        rows=np.array(model.get_sv_indices(), np.intp) - 1 if model.sv_indices else None,
    )
