"""Two ways to hold w: by its coordinates, or by its coefficients on the constraints' points."""

import numpy as np
import scipy.sparse as sp

from cvxsvm._util.arrays import Indices, Matrix, Points, Vector, dense
from cvxsvm.solver.kernel_cache import CachedKernel, Kernel, TiledKernel

# Dense products are quicker than sparse ones on a matrix this small, or a third full.
_SMALL, _DENSE_ENOUGH = 100_000, 3
# Picking the rows of a long vector pays if under an eighth of it is used.
_LONG, _SPARSE_ENOUGH = 2000, 8


class FeatureSpace:
    """w is a vector of weights. `features` has one row a constraint."""

    rough = False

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

    def __init__(self, kernel: Kernel, rows: Indices, constant: float = 0) -> None:
        self._kernel, self._rows = kernel, rows
        self._constant = constant  # A penalised intercept adds σ² to the kernel.
        self._in_order = np.array_equal(rows, np.arange(kernel.size))
        self.rough = kernel.dtype == np.float32

    def combine(self, coef: Vector) -> Vector:
        return coef

    def values(self, w: Vector, at: Indices | None = None) -> Vector:
        """At every constraint, or else at those given."""
        coef = w if self._in_order else np.bincount(self._rows, w, minlength=self._kernel.size)
        if at is not None:
            return self._apply(coef, self._rows[at])
        values = self._apply(coef, None)
        return values if self._in_order else values[self._rows]

    def _apply(self, coef: Vector, rows: Indices | None) -> Vector:
        if self.rough:  # Float32 has a narrow range.
            unit = np.abs(coef).max() or 1.0
            values = unit * self._kernel.apply(coef / unit, rows).astype(np.float64, copy=False)
        else:
            values = self._kernel.apply(coef, rows)
        return values + self._constant * coef.sum() if self._constant else values

    def square(self, w: Vector, values: Vector) -> float:
        return max(float(w @ values), 0.0)

    def block(self, constraints: Indices, columns: Indices | None = None) -> Matrix:
        rows = self._rows[constraints]
        K = self._kernel.block(rows, rows if columns is None else self._rows[columns])
        K = K.astype(np.float64, copy=False)
        if self._constant:
            K += self._constant
        return K

    def part(self, constraints: Indices) -> KernelSpace:
        """It keeps the kernel values that it makes."""
        if constraints.size == self._rows.size and not isinstance(self._kernel, TiledKernel):
            return self
        among, rows = np.unique(self._rows[constraints], return_inverse=True)
        return KernelSpace(CachedKernel(self._kernel, among), rows, self._constant)

    def in_float32(self) -> KernelSpace | None:
        single = self._kernel.in_float32() if isinstance(self._kernel, TiledKernel) else None
        return None if single is None else KernelSpace(single, self._rows, self._constant)


type Space = FeatureSpace | KernelSpace


def averaging(labels: Indices, weights: Vector) -> sp.csc_array:
    """The matrix that takes a weighted mean for each label. Its `data` are the members' shares."""
    totals = np.bincount(labels, weights)
    entries = (weights / totals[labels], labels, np.arange(labels.size + 1))
    return sp.csc_array(entries, shape=(totals.size, labels.size))


def renumbered(labels: Indices) -> Indices:
    """The same groups, with no label left unused."""
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
