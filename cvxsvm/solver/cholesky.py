"""Solving with K + diag(ridge) on a set of free constraints that changes a little at a time."""

from collections.abc import Callable

import numpy as np
import scipy.sparse.linalg
from scipy.linalg import blas, lapack

from cvxsvm._util.arrays import Indices, Matrix, Vector
from cvxsvm._util.limits import require_memory
from cvxsvm.solver.spaces import FeatureSpace, Space

Solve = Callable[[Matrix], Matrix]

MOST_FACTORED_FEATURES = 3000  # Products with features are cheap, so iteration takes over sooner.
_MOST_FACTORED = 12_000  # Beyond this many unknowns, conjugate gradients stand in for Cholesky.
_LEAST_REUSED = 200  # A smaller factor is cheaper to make again.


class KernelSystems:
    """One Cholesky factor LLᵀ = M, of a base set, serves for the sets near it.

    A constraint that has joined borders M with its column of K. One that has left borders it with a
    unit vector, whose multiplier holds its unknown at zero. With V = L⁻¹·borders, what remains is
    the small Schur complement (K + ridge on those that joined) − VᵀV.
    """

    def __init__(self, space: Space, ridge: Vector) -> None:
        self._space, self._ridge = space, ridge
        self._base: Indices = np.zeros(0, np.intp)

    def solver(self, free: Indices) -> Solve:
        explicit = isinstance(self._space, FeatureSpace)
        if free.size == 0:
            return lambda right: right
        if free.size > (MOST_FACTORED_FEATURES if explicit else _MOST_FACTORED):
            return _iterative_solver(self._space.part(free), self._ridge[free])
        if self._base.size >= _LEAST_REUSED:
            changed = np.setxor1d(free, self._base, assume_unique=True)
            if changed.size <= self._base.size / 4:
                return self._bordered(free, changed)
        self._factor(free)
        return lambda right: self._backward(self._forward(right))

    def _factor(self, free: Indices) -> None:
        require_memory(12 * free.size**2, f"Refining {free.size:,} free rows", "Use fewer rows.")
        self._base, self._borders = free, dict[int, Vector]()
        for rounding in (1e-15, 1e-13, 1e-11, 1e-8):  # Rounding can leave K slightly indefinite.
            self._L = M = self._space.block(free)
            M.flat[:: free.size + 1] += np.maximum(self._ridge[free], rounding * M.diagonal())
            self._L, failed = lapack.dpotrf(M.T, lower=True, overwrite_a=True, clean=False)
            if not failed:
                return
        raise np.linalg.LinAlgError("The kernel block has no Cholesky factor.")

    def _forward(self, right: Matrix) -> Matrix:
        return blas.dtrsm(1.0, self._L, right, lower=True)

    def _backward(self, right: Matrix) -> Matrix:
        return blas.dtrsm(1.0, self._L, right, lower=True, trans_a=True)

    def _bordered(self, free: Indices, changed: Indices) -> Solve:
        base = self._base
        if new := [j for j in changed.tolist() if j not in self._borders]:
            rows = np.array(new)
            units = rows[:, None] == base
            borders = np.where(units.any(axis=1)[:, None], units, self._space.block(rows, base))
            self._borders.update(zip(new, self._forward(borders.T).T, strict=True))
        V = np.array([self._borders[j] for j in changed.tolist()]).reshape(-1, base.size).T
        has_joined, stays = np.isin(changed, free), np.isin(free, base)
        joined, places = changed[has_joined], np.searchsorted(base, free[stays])
        schur = -V.T @ V
        own = self._space.block(joined) + np.diag(self._ridge[joined])
        schur[np.ix_(has_joined, has_joined)] += own

        def solve(right: Matrix) -> Matrix:
            on_base = np.zeros((base.size, right.shape[1]))
            on_base[places] = right[stays]
            half = self._forward(on_base)
            on_borders = -V.T @ half
            on_borders[has_joined] += right[~stays]
            on_borders = np.linalg.solve(schur, on_borders)
            result = np.empty_like(right)
            result[stays] = self._backward(half - V @ on_borders)[places]
            result[~stays] = on_borders[has_joined]
            return result

        return solve


def _iterative_solver(space: Space, ridge: Vector) -> Solve:
    system = scipy.sparse.linalg.LinearOperator(
        (ridge.size, ridge.size),
        lambda coef: space.values(space.combine(coef)) + ridge * coef,
        dtype=np.float64,
    )
    return lambda right: np.column_stack(
        [scipy.sparse.linalg.cg(system, column, rtol=1e-13, maxiter=500)[0] for column in right.T]
    )
