"""A Gram matrix that no theorem vouches for: held whole, and proved semidefinite before it is used.

With G as given, the problem's matrix is exactly

    M = (G + Gᵀ)/2 − (mᵢ + mⱼ) + shift·I.

The shift is 0 unless M is semidefinite only within the digits that G was stored with. The centre m
is 0 unless G is only conditionally positive definite (Schölkopf, "The kernel trick for distances",
2000). With a free intercept Σ coef = 0, so m changes nothing but b.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from cvxsvm._util.arrays import Frozen, Matrix, Points, Vector, dense, first_equal_row
from cvxsvm._util.limits import require_memory
from cvxsvm.arithmetic.ball import TINY, UNIT_ROUNDOFF, gamma_n, round_up, sum_with_error
from cvxsvm.arithmetic.eigenvalues import eigenvalue_floor, floor_by_factor, is_exactly_semidefinite
from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels import Kernel, Precomputed

_FLOAT32_ERROR = 2.0**-22  # A few roundings, relative to the largest entry. So are the next two.
_LEAST_ERROR = 1e-11  # Any matrix may have lost five digits, as one that was centred has.
_MOST_ERROR = 1e-4  # Numbers with fewer digits than this are taken to be meant as they stand.
_SAMPLE = 2000  # Entries from which the stored digits are read.
_ASYMMETRY = 16  # Two such roundings of one value may differ by this many errors.
_MARGIN = 1 / 16  # The shift is this much more than needed, so that K is strictly definite.


@dataclass(frozen=True, eq=False)
class GivenMatrix(Frozen):
    G: Matrix
    K: Matrix  # M in floats,
    error: float  # with no entry off by more than this.
    shift: float = 0.0
    # A model is evaluated by the rows of G, which differ from those of M by some E. That adds up to
    # `extra_length`·‖w − w*‖ to the error of f, and moves f by up to `mismatch`·max|coef|.
    extra_length: float = 0.0
    mismatch: float = 0.0
    centre: Vector | None = None  # m. Each mᵢ is Gᵢ₀ less `level`, in floats.
    level: float = 0.0
    # Why a model is refused: with a centre, one that cannot use it; without, any that is to be
    # solved or certified. Such a matrix is indefinite, and only `check` takes it.
    refusal: str = ""


def centred(values: Matrix, of_rows: Vector, of_columns: Vector) -> tuple[Matrix, float]:
    """valuesᵢⱼ − (mᵢ + mⱼ), and a bound on the error of any entry."""
    both, first = sum_with_error(of_rows[:, None], of_columns)
    result, second = sum_with_error(values, -both)
    return result, first + second


def tested_matrix(kernel: Kernel, X: Points) -> GivenMatrix:
    n = X.shape[0]
    require_memory(
        64 * n * n,
        f"Testing a {n:,} × {n:,} Gram matrix",
        "Use a kernel from cvxsvm.kernels, whose values are made a block at a time.",
    )
    if isinstance(kernel, Precomputed) and X.shape != (n, n):
        raise InvalidProblemError(
            f'With kernel="precomputed", X must be the square Gram matrix, not {X.shape}.'
        )
    K = dense(X) if isinstance(kernel, Precomputed) else kernel.evaluate(X, X)
    error = _stored_error(K)
    asymmetry = np.abs(K - K.T)
    if asymmetry[pair := np.unravel_index(asymmetry.argmax(), K.shape)] > _ASYMMETRY * error:
        i, j = pair
        raise InvalidProblemError(
            f"The Gram matrix is not symmetric: K[{i}, {j}] = {K[i, j]:.17g} but K[{j}, {i}] = "
            f"{K[j, i]:.17g}. Pass k(X, X) with the rows in the same order on both sides, or "
            "(K + K.T) / 2 if the difference is only noise."
        )
    if found := _semidefinite(K, K, 0.0, n * error):
        return found

    lowest, highest = scipy.linalg.eigvalsh(K)[[0, -1]]
    cause = (
        f"The Gram matrix is not positive semidefinite: its eigenvalues run from {lowest:.4g} to "
        f"{highest:.4g}, so the problem is not convex and no optimum can be certified."
    )
    # The first row then has the length of a typical one. A power of two adds no digits.
    typical = 2.0 ** np.frexp(np.abs(K.diagonal() - 2 * K[:, 0] + K[0, 0]).mean())[1]
    level = float(K[0, 0] + typical) / 2
    centre = K[:, 0] - level
    if found := _semidefinite(K, *centred(K, centre, centre), 4 * n * error):
        cure = (
            "It is conditionally positive definite, which suffices only where Σ coef = 0. Use a "
            "free intercept; for one-class, add a large enough constant to K, which leaves f as "
            "it is."
        )
        return replace(found, centre=centre, level=level, refusal=f"{cause} {cure}")
    cure = (
        "If it was computed in low precision, or a few entries dwarf the rest, recompute it in "
        "float64 from scaled data. If it comes from a sigmoid kernel, use rbf or poly instead."
    )
    shift = 2 * abs(lowest)
    M = (K + K.T) / 2 + shift * np.eye(n)
    return GivenMatrix(K, M, gamma_n(2) * np.abs(M).max(), shift, refusal=f"{cause} {cure}")


def _stored_error(K: Matrix) -> float:
    """How far an entry may be off, to judge by its digits. It decides only what is refused."""
    sample, largest = K.ravel()[:: 1 + K.size // _SAMPLE].tolist(), float(np.abs(K).max()) or 1.0
    with np.errstate(over="ignore"):
        errors = [_FLOAT32_ERROR if np.array_equal(K, K.astype(np.float32)) else _LEAST_ERROR]
    for style, unit in (("e", 1.0), ("f", 1 / largest)):  # Significant digits, or decimal places.
        for places in range(15):
            if all(float(f"{value:.{places}{style}}") == value for value in sample):
                errors.append(unit * 10.0**-places / 2)
                break
    return largest * max(error for error in errors if error <= _MOST_ERROR)


def _semidefinite(G: Matrix, K: Matrix, error: float, allowance: float) -> GivenMatrix | None:
    """K is G, or G centred to within `error`. None if an eigenvalue is below −`allowance`.

    With δ = β − β*, the rows of G add Eδ to the error of f. If no eigenvalue of M is below λ, then
    ‖δ‖ ≤ ‖w − w*‖/√λ. So the extra length is ‖E‖/√λ.
    """
    n, skew = len(G), 0.0  # The largest row sum of |G − Gᵀ|/2, which bounds its norm too.
    if (G != G.T).any():
        skew, (twice, more) = (
            round_up(np.abs(G - G.T).sum(axis=1).max() / 2),
            sum_with_error(K, K.T),
        )
        K, error = twice / 2, round_up(error + more)
    off = round_up(n * error) if error else 0.0  # How far that can move an eigenvalue.
    rounding = gamma_n(n + 4) * float(np.abs(K.diagonal()).sum()) + off + TINY
    distinct = np.arange(n) if skew else np.unique(first_equal_row(G))
    core = K if distinct.size == n else K[np.ix_(distinct, distinct)]
    if (least := eigenvalue_floor(core, 2 * rounding + skew)) is not None and least > off:
        extra_length = round_up(skew / np.sqrt(least - off)) if skew else 0.0
        return GivenMatrix(G, K, error, 0.0, extra_length, skew)

    if (least := eigenvalue_floor(K, -2 * rounding)) is not None:
        if not error and is_exactly_semidefinite(core):
            return GivenMatrix(G, K, error)
        least = max(least, floor_by_factor(K))
    elif eigenvalue_floor(K, -allowance - 2 * rounding) is not None:
        least = eigenvalue_floor(K, 1.01 * scipy.linalg.eigvalsh(K)[0] - 2 * rounding)
    if least is None:
        return None
    # The floats of K should be semidefinite too, although adding the shift rounds.
    needed = off - least + 2 * UNIT_ROUNDOFF * (np.abs(K.diagonal()).max() - least)
    shift = float(round_up((1 + _MARGIN) * needed))
    # The rounding of a few huge entries must not excuse a shift that changes the other rows.
    parts = (np.abs(it[it != 0]) for it in (G.diagonal(), G.ravel()[:: 1 + G.size // _SAMPLE]))
    if shift > n * _MOST_ERROR * max((np.median(it) for it in parts if it.size), default=np.inf):
        return None
    K, more = sum_with_error(K, shift * np.eye(n))
    mismatch = round_up(shift + skew)
    extra_length = round_up(mismatch / np.sqrt(_MARGIN * needed))
    return GivenMatrix(G, K, error + more, shift, extra_length, mismatch)
