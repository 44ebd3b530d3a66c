"""A Gram matrix that no theorem vouches for: held whole, and tested before it is used."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from cvxsvm._util.arrays import (
    Frozen,
    Matrix,
    Points,
    dense,
)
from cvxsvm._util.limits import require_memory
from cvxsvm.arithmetic.ball import TINY, UNIT_ROUNDOFF, gamma_n
from cvxsvm.arithmetic.eigenvalues import eigenvalue_floor
from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels import Kernel, Precomputed

_FLOAT32_UNIT = 2.0**-24


@dataclass(frozen=True, eq=False)
class GivenMatrix(Frozen):
    """A precomputed matrix, or the matrix that a callable or an indefinite formula returns.

    `K` is the symmetrised matrix plus a lift·I, which is zero unless the matrix is indefinite by
    more than float64 rounding. Error bounds allow for a further `doubt`·I, to `shift`·I in all.
    """

    K: Matrix
    shift: float
    doubt: float


def tested_matrix(kernel: Kernel, X: Points) -> GivenMatrix:
    n = X.shape[0]
    require_memory(
        32 * n * n,
        f"Testing a {n:,} × {n:,} Gram matrix",
        "Use a kernel from cvxsvm.kernels, whose values are made a block at a time.",
    )
    if isinstance(kernel, Precomputed) and X.shape != (n, n):
        raise InvalidProblemError(
            f'With kernel="precomputed", X must be the square Gram matrix, not {X.shape}.'
        )
    K = dense(X) if isinstance(kernel, Precomputed) else kernel.evaluate(X, X)
    with np.errstate(over="ignore"):
        unit = _FLOAT32_UNIT if np.array_equal(K, K.astype(np.float32)) else 16 * UNIT_ROUNDOFF
    K = _symmetrised(K, unit)
    lift, shift = _shifts(K, unit)
    K[np.diag_indices(n)] += lift
    return GivenMatrix(K, shift, shift - lift)


def _symmetrised(K: Matrix, unit: float) -> Matrix:
    asymmetry = np.abs(K - K.T)
    i, j = np.unravel_index(asymmetry.argmax(), K.shape)
    if asymmetry[i, j] > 64 * unit * np.abs(K).max():
        raise InvalidProblemError(
            f"The Gram matrix is not symmetric: K[{i}, {j}] = {K[i, j]:.17g} but K[{j}, {i}] = "
            f"{K[j, i]:.17g}. Pass k(X, X) with the rows in the same order on both sides, or "
            "(K + K.T) / 2 if the difference is only noise."
        )
    return (K + K.T) / 2


def _shifts(K: Matrix, unit: float) -> tuple[float, float]:
    """The multiple of I to add to K, and one that provably makes K positive semidefinite."""
    n = len(K)
    trace = float(np.abs(K.diagonal()).sum())

    def proved_by(lift: float) -> float | None:
        floor = eigenvalue_floor(K, -lift)
        return None if floor is None else -floor

    if (shift := proved_by(-2 * gamma_n(n + 4) * trace)) is not None and shift <= 0:
        return 0.0, 0.0
    if (shift := proved_by(gamma_n(16) * trace + TINY)) is not None:
        return 0.0, shift
    eigenvalues = scipy.linalg.eigvalsh(K)
    lowest, highest = float(eigenvalues[0]), float(eigenvalues[-1])
    lift = 1.01 * abs(lowest) + gamma_n(n + 4) * trace
    if -lowest > (4 * unit + gamma_n(n)) * trace or (shift := proved_by(lift)) is None:
        raise InvalidProblemError(
            f"The Gram matrix is not positive semidefinite: its eigenvalues run from {lowest:.4g} "
            f"to {highest:.4g}, so the problem is not convex and no optimum can be certified. "
            "If it was computed in low precision, recompute it in float64. If it comes from a "
            "sigmoid kernel, use rbf or poly instead."
        )
    return lift, shift
