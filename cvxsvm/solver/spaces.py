"""Two ways to hold w: by its coordinates, or by its coefficients on the constraints' points."""

import numpy as np
import scipy.sparse as sp

from cvxsvm._util.arrays import Indices, Matrix, Points, Vector, dense
from cvxsvm.solver.kernel_cache import CachedKernel, TiledKernel

MOST_CACHED = 8192  # The side of the largest block of kernel values that is cached: 512 MiB.
# Dense products are quicker than sparse ones on a matrix this small, or a third full.
_SMALL, _DENSE_ENOUGH = 100_000, 3
# Picking the rows of a long vector pays if under an eighth of it is used.
_LONG, _SPARSE_ENOUGH = 2000, 8


class FeatureSpace:
    """w is a vector of weights. `features` has one row a constraint."""

    def __init__(self, features: Points) -> None:
        self.features, self.dimension = features, int(features.shape[1])
        if sp.issparse(features) and np.prod(features.shape) <= max(
            _SMALL, _DENSE_ENOUGH * features.nnz
        ):
            self.features = dense(features)

    def combine(self, coef: Vector) -> Vector:
        """Σ coefⱼφⱼ."""
        if coef.size > _LONG and _SPARSE_ENOUGH * (used := np.flatnonzero(coef)).size < coef.size:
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

    def part(self, constraints: Indices) -> FeatureSpace:
        return FeatureSpace(self.features[constraints])


class KernelSpace:
    """w holds one coefficient a constraint. `rows` gives each constraint's row of the kernel."""

    def __init__(
        self, kernel: CachedKernel | TiledKernel, rows: Indices, constant: float = 0
    ) -> None:
        self._kernel, self._rows = kernel, rows
        self._constant = constant  # A penalised intercept adds σ² to the kernel.

    def combine(self, coef: Vector) -> Vector:
        return coef

    def values(self, w: Vector, at: Indices | None = None) -> Vector:
        """At every constraint, or else at those given."""
        coef = np.bincount(self._rows, w, minlength=self._kernel.size)
        rows = self._rows if at is None else self._rows[at]
        if rows.size >= coef.size:  # Regression has each row twice.
            return self._kernel.apply(coef)[rows] + self._constant * coef.sum()
        return self._kernel.apply(coef, rows) + self._constant * coef.sum()

    def square(self, w: Vector, values: Vector) -> float:
        return max(float(w @ values), 0.0)

    def block(self, constraints: Indices, columns: Indices | None = None) -> Matrix:
        rows = self._rows[constraints]
        K = self._kernel.block(rows, rows if columns is None else self._rows[columns])
        if self._constant:
            K += self._constant
        return K

    def part(self, constraints: Indices) -> KernelSpace:
        """Its kernel values are cached, if they fit."""
        if isinstance(self._kernel, CachedKernel) and constraints.size == self._rows.size:
            return self
        if constraints.size <= MOST_CACHED:
            return KernelSpace(CachedKernel(self.block(constraints)), np.arange(constraints.size))
        return KernelSpace(self._kernel, self._rows[constraints], self._constant)

    def in_float32(self) -> KernelSpace:
        single = self._kernel.in_float32() if isinstance(self._kernel, TiledKernel) else None
        return self if single is None else KernelSpace(single, self._rows, self._constant)


type Space = FeatureSpace | KernelSpace


def averaging(labels: Indices, weights: Vector) -> sp.csc_array:
    """The matrix that takes a weighted mean for each label. Its `data` are the members' shares."""
    totals = np.bincount(labels, weights)
    entries = (weights / totals[labels], labels, np.arange(labels.size + 1))
    return sp.csc_array(entries, shape=(totals.size, labels.size))
