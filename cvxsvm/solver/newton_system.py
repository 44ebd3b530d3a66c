"""The linear system of one Newton step.

With J the free constraints, Ψ their signed features, A their columns of the equalities and c their
stiffness, the step (Δw, Δθ, Δa) solves

    Δw − ΨᵀΔa = wₐ − w          ΨΔw + AᵀΔθ + Δa/c = 0          AΔa = e − Aa.

One of Δw and Δa is eliminated: whichever leaves the smaller system.
"""

import numpy as np
import scipy.sparse as sp
from scipy.linalg import lapack

from cvxsvm._util.arrays import Indices, Matrix, Points, Vector, dense
from cvxsvm.arithmetic.ball import UNIT_ROUNDOFF
from cvxsvm.problems import Program
from cvxsvm.solver.cholesky import MOST_FACTORED_FEATURES, KernelSystems
from cvxsvm.solver.spaces import FeatureSpace, Space

Step = tuple[Vector, Vector, Vector]


class NewtonSystem:
    """The systems of one proximal step size σ. wₐ is `fixed` + Σ sⱼaⱼφⱼ."""

    def __init__(self, program: Program, space: Space, fixed: Vector, sigma: float) -> None:
        self.program, self.space, self.sigma, self._fixed = program, space, sigma, fixed
        self.stiffness = sigma / (1 + sigma * program.diagonal)
        self._kernel_systems = KernelSystems(space, 1 / self.stiffness)

    def gradient(self, a: Vector, w: Vector) -> tuple[Vector, Vector]:
        """The mismatch wₐ − w, and the imbalance e − Aa where that is more than rounding."""
        program = self.program
        imbalance = program.totals - program.equalities @ a
        imbalance[np.abs(imbalance) <= 4 * UNIT_ROUNDOFF * (program.groups @ np.abs(a))] = 0.0
        return self._fixed + self.space.combine(program.signs * a) - w, imbalance

    def step(self, free: Indices, mismatch: Vector, imbalance: Vector) -> Step:
        program, space = self.program, self.space
        s, A, c = program.signs[free], program.equalities[:, free], self.stiffness[free]
        # An offset with no free constraint is balanced already, and this holds it still.
        damping = np.where(A.any(axis=1), 0.0, self.sigma)
        own = np.zeros(free.size)
        if not isinstance(space, FeatureSpace):
            # The part of the mismatch on free points joins the unknowns, to save a product with K.
            own, mismatch = mismatch[free], mismatch.copy()
            mismatch[free] = 0.0
        elif space.dimension <= min(max(free.size, 100), MOST_FACTORED_FEATURES):
            return _in_weights(space.features[free], s, A, c, damping, mismatch, imbalance)

        groups = A * s
        right = np.column_stack([own / c - space.values(mismatch)[free], groups.T])
        solved = self._kernel_systems.solver(free)(right)
        pull, borders = solved[:, 0], solved[:, 1:]
        schur = groups @ borders + np.diag(damping)
        d_offsets = np.linalg.solve(schur, groups @ (pull - own) - imbalance)
        d_coef = np.zeros(program.size)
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
    if sp.issparse(features) and features.shape[0] * d > 10**7:
        B = sp.hstack([features * (root * s[:, None]), root * A.T], format="csr")
    else:
        B = root * np.hstack([dense(features) * s[:, None], A.T])
    own = np.concatenate([np.ones(d), damping])
    H = dense(B.T @ B) + np.diag(own)
    R, failed = lapack.dpotrf(H)
    if failed or (R.diagonal() ** 2 < 1e-11 * H.diagonal()).any():
        # Forming H squared the condition number, and lost the identity beside large features.
        R = np.asfortranarray(np.linalg.qr(np.vstack([dense(B), np.diag(np.sqrt(own))]), mode="r"))
    change = lapack.dpotrs(R, np.concatenate([mismatch, -imbalance]))[0]
    return change[:d], change[d:], -root[:, 0] * (B @ change)
