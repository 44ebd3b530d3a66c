"""A proved lower bound on the least eigenvalue of a symmetric matrix."""

import numpy as np
from scipy.linalg import lapack

from cvxsvm._util.arrays import Matrix
from cvxsvm.arithmetic.ball import gamma_n, round_up


def eigenvalue_floor(A: Matrix, trial: float) -> float | None:
    """A number a little under `trial` that no eigenvalue of A is below; None if unproved.

    If Cholesky's algorithm runs to the end on B in floats, then λmin(B) ≥ −γₙ₊₁·trace(B) or so
    (Higham, Accuracy and Stability of Numerical Algorithms, on its backward error).
    """
    n = len(A)
    B = A.copy()
    B[np.diag_indices(n)] -= trial
    L, failed = lapack.dpotrf(B.T, overwrite_a=True, clean=False)
    if failed or not np.isfinite(L.diagonal()).all():
        return None
    trace = float(np.abs(A.diagonal()).sum()) + n * abs(trial)
    return trial - round_up(1.01 * gamma_n(n + 4) * trace)
