"""A kernel machine that keeps its support vectors by value, in the layout of LIBSVM."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Indices, Matrix, Points, Vector
from cvxsvm._util.validation import as_vector
from cvxsvm.adapters import layouts
from cvxsvm.adapters.adapter import Training
from cvxsvm.adapters.kernel_estimators import KINDS
from cvxsvm.adapters.reading import Part
from cvxsvm.errors import InvalidProblemError
from cvxsvm.io.text import FileError, FilePath
from cvxsvm.kernels import Kernel
from cvxsvm.problems import Answer, MulticlassProblem
from cvxsvm.problems.arguments import known_weights, read_weights
from cvxsvm.problems.matching import matched_rows


@dataclass(frozen=True, eq=False, kw_only=True)
class Expansion:
    """f(x) = Σ coef·k(vector, x) + b, with the first of each pair of `labels` as +1."""

    kind: str  # A key of KINDS.
    kernel: Kernel
    vectors: Points
    coef: Matrix  # A column for each vector; `layouts.pair_parts` says what the rows are.
    b: Vector
    labels: list[Any] = field(default_factory=list)  # Empty unless it is a classifier.
    owners: Any = ()  # For each vector of a classifier, the place of its class in `labels`.
    w: Matrix | None = None  # A row for each b, if the model keeps this in place of the vectors.
    path: FilePath | None = None
    labels_at: str = ""  # How a message about the labels begins.

    @property
    def task(self) -> str:
        if self.labels:
            return "classification"
        return "unlabelled" if self.kind == "OneClassSVM" else "regression"

    def error(self, vector: int, cause: str) -> InvalidProblemError:
        if self.path is None:
            return InvalidProblemError(f"Support vector {vector} of the model: {cause}")
        return FileError(self.path, f"support vector {vector}: {cause}")

    def support(self, X: Points, training: Training) -> Indices:
        """The row of X that each vector is a copy of."""
        if self.w is not None:
            return np.zeros(0, np.intp)
        y, weights = self._targets(training, n := X.shape[0])
        if self.labels:
            classes = y.tolist(), [self.labels[k] for k in self.owners]
            sizes, need = np.abs(self.coef).max(axis=0), weights
        else:
            classes = [None] * n, [None] * self.vectors.shape[0]
            sizes, need = self.coef[0], weights if y is None else y
        return matched_rows(X, self.vectors, sizes, need, classes, self.error)

    def parts(
        self, X: Points, training: Training, support: Indices, **options: Any
    ) -> Sequence[Part]:
        """`options` are the settings of its problem, such as C."""
        y, weights = self._targets(training, n := X.shape[0])
        build, coef = KINDS[self.kind][0], self.coef if self.w is None else None
        options |= {"kernel": self.kernel, "sample_weight": weights}
        if self.labels:
            by_class = known_weights(options.pop("class_weight", None), self.labels)
            split = MulticlassProblem(X, y, model=build, class_weight=by_class, **options)
            return layouts.pair_parts(split, self.labels, support, coef, self.b, self.w)
        coef = None if coef is None else layouts.on_all_rows(coef[0], support, n)
        problem = build(X, **options) if y is None else build(X, y, **options)
        return layouts.single_part(problem, Answer(coef=coef, w=self.w, b=self.b))

    def values(self, Z: Points) -> Matrix:
        """f at the points Z, a column for each b, from the model's own copies of the vectors."""
        if self.w is not None:
            return Z @ self.w.T + self.b
        K = self.kernel.evaluate(Z, self.vectors) if self.coef.size else np.zeros((Z.shape[0], 0))
        if not self.labels:
            return K @ self.coef.T + self.b
        classes = range(len(self.labels))
        sums = [K[:, self.owners == k] @ self.coef[:, self.owners == k].T for k in classes]
        pairs = itertools.combinations(classes, 2)
        return np.column_stack([sums[i][:, j - 1] + sums[j][:, i] for i, j in pairs]) + self.b

    def _targets(self, training: Training, n: int) -> tuple[Any, Vector]:
        weights = read_weights(training.sample_weight, n)
        if self.labels:
            return layouts.labels_for(training.y, weights, self.labels, self.labels_at)[0], weights
        if self.task == "unlabelled":
            return None, weights
        return as_vector(layouts.required(training.y), "y", n), weights
