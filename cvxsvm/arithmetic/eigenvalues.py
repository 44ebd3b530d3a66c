"""Proved lower bounds on the least eigenvalue of a symmetric matrix."""

import numpy as np
import scipy

from cvxsvm._util.arrays import Indices, Matrix
from cvxsvm.arithmetic.ball import gamma_n, round_up
from cvxsvm.arithmetic.cholesky import cholesky
from cvxsvm.arithmetic.rational import integer_matrix, whole_numbers

# Beside a unit diagonal, a pivot below the first is rounding, and one above the second is not.
_LAST_PIVOT, _CLEAR_PIVOT = 1e-15, 1e-10
_MOST_BY_POLYNOMIAL = 64  # Rows. A characteristic polynomial takes time n⁴.
_MOST_EXACT_WORK = 2e9  # Products of whole numbers: about a minute.


def eigenvalue_floor(A: Matrix, trial: float) -> float | None:
    """A number a little under `trial` that no eigenvalue of A is below; None if unproved.

    If Cholesky's algorithm runs to the end on B in floats, then LLᵀ = B + E with |E| ≤ γₙ₊₁|L||L|ᵀ
    (Higham, Accuracy and Stability of Numerical Algorithms, chapter 10). So λmin(B) ≥ −‖E‖, and
    ‖E‖ ≤ γₙ₊₁·trace(B)/(1 − γₙ₊₁), whose denominator the 1.01 covers. Three more roundings allow
    for forming B, for dividing by a reciprocal, and for the last subtraction.
    """
    n = len(A)
    B = A.copy()
    B[np.diag_indices(n)] -= trial
    if cholesky(B) is None:
        return None
    trace = float(np.abs(A.diagonal()).sum()) + n * abs(trial)
    return trial - round_up(1.01 * gamma_n(n + 4) * trace)


def pivoted_factor(K: Matrix) -> tuple[Matrix, Indices]:
    """L with LLᵀ = K to rounding, and the rows that span it, by Cholesky with pivoting."""
    # Pivot on the matrix with a unit diagonal, so that small rows are not lost beside large ones.
    lengths = np.sqrt(np.where(K.diagonal() > 0, K.diagonal(), 1.0))
    packed, pivots, rank, _ = scipy.linalg.lapack.dpstrf(
        K / np.outer(lengths, lengths), lower=True, tol=_LAST_PIVOT
    )
    L = np.zeros((len(K), max(rank, 1)))
    L[pivots - 1, :rank] = np.tril(packed[:, :rank])
    return L * lengths[:, None], pivots[:rank] - 1


def floor_by_factor(K: Matrix) -> float:
    """−‖K − LLᵀ‖, which no eigenvalue is below. For a low rank it is far tighter."""
    L = pivoted_factor(K)[0]
    distance = scipy.linalg.norm((K - L @ L.T).ravel())  # Unlike NumPy's, it does not underflow.
    return -float(round_up(distance + gamma_n(L.shape[1]) * np.square(L).sum()))


def is_exactly_semidefinite(K: Matrix) -> bool:
    """True only if it is proved, with the floats taken as fractions."""
    scaled = np.ldexp(K, 53 - int(np.frexp(np.abs(K).max())[1]))
    if len(K) > _MOST_BY_POLYNOMIAL and (scaled != np.rint(scaled)).any():
        return False  # Its entries fill their floats, so it was rounded.
    N = whole_numbers(K)[0]
    if len(K) <= _MOST_BY_POLYNOMIAL:  # Then det(tI + K) has no negative coefficient.
        return bool(min(integer_matrix(-N).charpoly().coeffs()) >= 0)
    # A definite block of full rank leaves a Schur complement of zero.
    L, pivots = pivoted_factor(K)
    pivots = pivots[L[pivots].diagonal() ** 2 > _CLEAR_PIVOT * K.diagonal()[pivots]]
    rest, block = np.setdiff1d(np.arange(len(K)), pivots), K[np.ix_(pivots, pivots)]
    if pivots.size == 0:
        return not K.any()
    least = eigenvalue_floor(block, 4 * gamma_n(pivots.size + 4) * float(block.trace()))
    if least is None or least <= 0 or pivots.size**2 * rest.size > _MOST_EXACT_WORK:
        return False
    first, across = (integer_matrix(N[np.ix_(pivots, it)]) for it in (pivots, rest))
    solved, denominator = first.solve(across).numer_denom()
    return bool(across.transpose() * solved == integer_matrix(N[np.ix_(rest, rest)]) * denominator)
