"""Two ways to hold w: by its coordinates, or by its coefficients on the constraints' points."""

from typing import TypeAlias

import numpy as np
import scipy.sparse as sp

from cvxsvm._util.arrays import Indices, Matrix, Points, Vector, combine_rows, dense, submatrix
from cvxsvm.problems.gram import Gram

MOST_STORED = 8192  # The side of the largest block of kernel values that is kept: 512 MiB.


class FeatureSpace:
    """w is a vector of weights. `features` has one row a constraint."""

    def __init__(self, features: Points) -> None:
        small = sp.issparse(features) and np.prod(features.shape) <= max(10**5, 3 * features.nnz)
        self.features = dense(features) if small else features
        self.dimension: int = features.shape[1]

    def combine(self, coef: Vector) -> Vector:
        """Σ coefⱼφⱼ."""
        if coef.size > 2000 and 8 * (used := np.flatnonzero(coef)).size < coef.size:
            return self.features[used].T @ coef[used]
        return self.features.T @ coef

    def values(self, w: Vector) -> Vector:
        """⟨w, φⱼ⟩ for each constraint."""
        return self.features @ w

    def square(self, w: Vector, values: Vector) -> float:
        """‖w‖², given the values of w."""
        return float(w @ w)

    def block(self, constraints: Indices, columns: Indices | None = None) -> Matrix:
        """⟨φⱼ, φₗ⟩ among the constraints, or between them and `columns`. It is a new array."""
        rows = self.features[constraints]
        return dense(rows @ (rows if columns is None else self.features[columns]).T)

    def part(self, constraints: Indices) -> "FeatureSpace":
        return FeatureSpace(self.features[constraints])


class KernelSpace:
    """w holds one coefficient a constraint. Kernel values are made as they are needed."""

    def __init__(self, gram: Gram, rows: Indices, constant: float) -> None:
        self._gram = gram
        self._rows = rows
        self._points, self._places = np.unique(rows, return_inverse=True)
        self._constant = constant  # A penalised intercept adds σ² to the kernel.

    def combine(self, coef: Vector) -> Vector:
        return coef

    def values(self, w: Vector, at: Indices | None = None) -> Vector:
        """At every constraint, or else at those given."""
        coef = np.bincount(self._places, w, minlength=self._points.size)
        used = np.flatnonzero(coef)
        points, places = self._points, self._places
        if at is not None:
            points, places = np.unique(self._rows[at], return_inverse=True)
        rows = None if points.size == self._gram.size else points
        values = self._gram.apply(self._points[used], coef[used], rows)
        return values[places] + self._constant * coef.sum()

    def square(self, w: Vector, values: Vector) -> float:
        return max(float(w @ values), 0.0)

    def block(self, constraints: Indices, columns: Indices | None = None) -> Matrix:
        rows = self._rows[constraints]
        K = self._gram.block(rows, rows if columns is None else self._rows[columns])
        if self._constant:
            K += self._constant
        return K

    def part(self, constraints: Indices) -> "KernelSpace":
        if constraints.size <= MOST_STORED:
            return _StoredSpace(self.block(constraints))
        return KernelSpace(self._gram, self._rows[constraints], self._constant)

    def in_float32(self) -> "KernelSpace":
        rough = self._gram.in_float32()
        return self if rough is None else KernelSpace(rough, self._rows, self._constant)


class _StoredSpace(KernelSpace):
    def __init__(self, K: Matrix) -> None:
        self._K = K

    def in_float32(self) -> KernelSpace:
        return self

    def values(self, w: Vector, at: Indices | None = None) -> Vector:
        if at is not None:
            return self.values(w)[at]
        w, used = w.astype(self._K.dtype, copy=False), np.flatnonzero(w)
        if w.size < 400 or 2 * used.size > w.size:
            return self._K @ w
        return combine_rows(self._K, used, w[used])

    def block(self, constraints: Indices, columns: Indices | None = None) -> Matrix:
        return submatrix(self._K, constraints, constraints if columns is None else columns)

    def part(self, constraints: Indices) -> KernelSpace:
        return self if constraints.size == len(self._K) else _StoredSpace(self.block(constraints))


Space: TypeAlias = FeatureSpace | KernelSpace


def averaging(labels: Indices, weights: Vector) -> sp.csc_array:
    """The matrix that takes a weighted mean for each label. Its `data` are the members' shares."""
    totals = np.bincount(labels, weights)
    entries = (weights / totals[labels], labels, np.arange(labels.size + 1))
    return sp.csc_array(entries, shape=(totals.size, labels.size))
