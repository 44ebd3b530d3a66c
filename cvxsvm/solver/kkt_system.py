"""The linear system of one Newton step.

With J the free constraints, Ψ their signed features, A their columns of the equalities and c their
stiffness, the step (Δw, Δθ, Δa) solves

    Δw − ΨᵀΔa = wₐ − w          ΨΔw + AᵀΔθ + Δa/c = 0          AΔa = e − Aa.

One of Δw and Δa is eliminated: whichever leaves the smaller system.
"""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
import scipy.sparse.linalg
from scipy.linalg import blas, lapack

from cvxsvm._util.arrays import Indices, Matrix, Points, Vector, dense, submatrix
from cvxsvm._util.deadline import check_time
from cvxsvm._util.limits import require_memory
from cvxsvm.arithmetic.ball import UNIT_ROUNDOFF
from cvxsvm.arithmetic.cholesky import cholesky
from cvxsvm.problems import QP
from cvxsvm.solver.spaces import FeatureSpace, Space

_FEW_FEATURES = 100  # A system of this size costs less than the calls around it.
_MOST_FACTORED_FEATURES = 3000  # Products with features are cheap, so iteration takes over sooner.
_MOST_FACTORED = 12_000  # Beyond this many unknowns, conjugate gradients stand in for Cholesky.
_ITERATION = {"rtol": 1e-13, "maxiter": 500}  # Of those. The next Newton step mends what is left.
_MOST_DENSE = 10**7  # Values of sparse features that are made dense: 80 MB.
_LOST_PIVOT = 1e-11  # A pivot this far below its diagonal entry has under five digits left.
_LEAST_REUSED, _MOST_CHANGED = 200, 1 / 3  # A smaller or more changed factor is cheaper made anew.
_FEW_COLUMNS = 3  # BLAS solves so few faster one by one, since it then does not copy the factor.
_RIDGES = 1e-15, 1e-13, 1e-11, 1e-8  # Tried in turn: rounding can leave K slightly indefinite.

Step = tuple[Vector, Vector, Vector]
Solve = Callable[[Matrix], Matrix]


class KKTSystem:
    """The systems of one proximal step length λ. wₐ is `fixed` + Σ sⱼaⱼφⱼ."""

    def __init__(self, qp: QP, space: Space, fixed: Vector, length: float) -> None:
        self.qp, self.space, self.length, self._fixed = qp, space, length, fixed
        self.stiffness = length / (1 + length * qp.ridge)
        self._kernel_systems = KernelSystems(space, 1 / self.stiffness)

    @property
    def is_dear(self) -> bool:
        """Whether it holds a factor that is worth keeping."""
        return self._kernel_systems.is_reused

    def gradient(self, a: Vector, w: Vector) -> tuple[Vector, Vector]:
        """The mismatch wₐ − w, and the imbalance e − Aa where that is more than rounding."""
        qp = self.qp
        imbalance = qp.rhs - qp.A @ a
        imbalance[np.abs(imbalance) <= 4 * UNIT_ROUNDOFF * (qp.groups @ np.abs(a))] = 0.0
        return self._fixed + self.space.combine(qp.signs * a) - w, imbalance

    def step(self, free: Indices, mismatch: Vector, imbalance: Vector) -> Step:
        qp, space = self.qp, self.space
        s, A, c = qp.signs[free], qp.A[:, free], self.stiffness[free]
        # An offset with no free constraint is balanced already, and this holds it still.
        damping = np.where(A.any(axis=1), 0.0, self.length)
        own = np.zeros(free.size)
        if not isinstance(space, FeatureSpace):
            # The part of the mismatch on free points joins the unknowns, to save a product with K.
            own, mismatch = mismatch[free], mismatch.copy()
            mismatch[free] = 0.0
        elif space.dimension <= min(max(free.size, _FEW_FEATURES), _MOST_FACTORED_FEATURES):
            return _in_weights(space.features[free], s, A, c, damping, mismatch, imbalance)

        groups = A * s
        right = np.column_stack([own / c - space.values(mismatch)[free], groups.T])
        solved = self._kernel_systems.solver(free)(right)
        pull, borders = solved[:, 0], solved[:, 1:]
        schur = groups @ borders + np.diag(damping)
        d_offsets = np.linalg.solve(schur, groups @ (pull - own) - imbalance)
        d_coef = np.zeros(qp.size)
        d_coef[free] = pull - borders @ d_offsets
        return mismatch + space.combine(d_coef), d_offsets, s * (d_coef[free] - own)


def _in_weights(
    features: Points,
    s: Vector,
    A: Matrix,
    c: Vector,
    damping: Vector,
    mismatch: Vector,
    imbalance: Vector,
) -> Step:
    d = features.shape[1]
    root = np.sqrt(c)[:, None]
    if sp.issparse(features) and features.shape[0] * d > _MOST_DENSE:
        B = sp.hstack([features * (root * s[:, None]), root * A.T], format="csr")
    else:
        B = root * np.hstack([dense(features) * s[:, None], A.T])
    own = np.concatenate([np.ones(d), damping])
    H = dense(B.T @ B) + np.diag(own)
    R, failed = lapack.dpotrf(H)
    if failed or (R.diagonal() ** 2 < _LOST_PIVOT * H.diagonal()).any():
        # Forming H squared the condition number, and lost the identity beside large features.
        R = np.asfortranarray(np.linalg.qr(np.vstack([dense(B), np.diag(np.sqrt(own))]), mode="r"))
    change = lapack.dpotrs(R, np.concatenate([mismatch, -imbalance]))[0]
    return change[:d], change[d:], -root[:, 0] * (B @ change)


class KernelSystems:
    """One Cholesky factor LLᵀ = M, of a base set, serves for the sets near it.

    A constraint that has joined borders M with its column of K. One that has left borders it with a
    unit vector, whose multiplier holds its unknown at zero. With V = L⁻¹·borders, what remains is
    the small Schur complement (K + ridge on those that joined) − VᵀV.
    """

    def __init__(self, space: Space, ridge: Vector) -> None:
        self._space, self._ridge = space, ridge
        self._base: Indices = np.zeros(0, np.intp)

    @property
    def is_reused(self) -> bool:
        return self._base.size >= _LEAST_REUSED

    def solver(self, free: Indices) -> Solve:
        explicit = isinstance(self._space, FeatureSpace)
        if free.size == 0:
            return lambda right: right
        if free.size > (_MOST_FACTORED_FEATURES if explicit else _MOST_FACTORED):
            return _iterative_solver(self._space.part(free), self._ridge[free])
        if self.is_reused:
            differs = self._place_in_base >= 0
            differs[free] ^= True
            changed = np.flatnonzero(differs)
            new = changed[self._place_in_borders[changed] < 0]
            if self._border_count + new.size <= len(self._V):
                if new.size:
                    self._add_borders(new)
                return self._bordered(free, changed)
        self._factor(free)
        return lambda right: self._backward(self._forward(right))

    def _factor(self, free: Indices) -> None:
        require_memory(20 * free.size**2, f"Refining {free.size:,} free rows", "Use fewer rows.")
        self._base, self._border_count, most = free, 0, int(_MOST_CHANGED * free.size)
        self._place_in_base, self._place_in_borders = np.full((2, self._ridge.size), -1)
        self._place_in_base[free] = np.arange(free.size)
        self._V, self._VV = np.empty((most, free.size)), np.empty((most, most))  # Vᵀ, and VᵀV.
        for rounding in _RIDGES:
            self._R = M = self._space.block(free)
            M.flat[:: free.size + 1] += np.maximum(self._ridge[free], rounding * M.diagonal())
            if (R := cholesky(M)) is not None:
                self._R = R  # Lᵀ.
                return
        raise np.linalg.LinAlgError("The kernel block has no Cholesky factor.")

    def _forward(self, right: Matrix) -> Matrix:
        return self._triangular(right, transposed=False)

    def _backward(self, right: Matrix) -> Matrix:
        return self._triangular(right, transposed=True)

    def _triangular(self, right: Matrix, *, transposed: bool) -> Matrix:
        if right.shape[1] > _FEW_COLUMNS:
            return blas.dtrsm(1.0, self._R, right, trans_a=not transposed)
        return np.array([blas.dtrsv(self._R, it, trans=not transposed) for it in right.T]).T

    def _add_borders(self, new: Indices) -> None:
        has_left = self._place_in_base[new] >= 0
        borders = np.zeros((new.size, self._base.size))
        borders[has_left, self._place_in_base[new[has_left]]] = 1.0
        if (joined := new[~has_left]).size:
            borders[~has_left] = self._space.block(joined, self._base)
        start, end = self._border_count, self._border_count + new.size
        self._V[start:end] = self._forward(borders.T).T
        self._VV[start:end, :end] = self._V[start:end] @ self._V[:end].T
        self._VV[:start, start:end] = self._VV[start:end, :start].T
        self._place_in_borders[new], self._border_count = np.arange(start, end), end

    def _bordered(self, free: Indices, changed: Indices) -> Solve:
        V, used = self._V[: self._border_count], self._place_in_borders[changed]
        has_joined, stays = self._place_in_base[changed] < 0, self._place_in_base[free] >= 0
        joined, places = changed[has_joined], self._place_in_base[free[stays]]
        schur = -submatrix(self._VV, used, used)
        if joined.size:
            own = self._space.block(joined) + np.diag(self._ridge[joined])
            schur[np.ix_(has_joined, has_joined)] += own

        def solve(right: Matrix) -> Matrix:
            on_base = np.zeros((self._base.size, right.shape[1]))
            on_base[places] = right[stays]
            half = self._forward(on_base)
            pull = -(V @ half)[used]
            pull[has_joined] += right[~stays]
            on_borders = np.zeros((len(V), right.shape[1]))
            on_borders[used] = np.linalg.solve(schur, pull)
            result = np.empty_like(right)
            result[stays] = self._backward(half - (on_borders.T @ V).T)[places]
            result[~stays] = on_borders[used[has_joined]]
            return result

        return solve


def _iterative_solver(space: Space, ridge: Vector) -> Solve:
    def product(coef: Vector) -> Vector:
        check_time()
        return space.values(space.combine(coef)) + ridge * coef

    system = scipy.sparse.linalg.LinearOperator((ridge.size,) * 2, product, dtype=np.float64)
    return lambda right: np.column_stack(
        [scipy.sparse.linalg.cg(system, column, **_ITERATION)[0] for column in right.T]
    )
