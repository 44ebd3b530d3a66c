"""A Gram matrix that no theorem vouches for: held whole, and proved semidefinite before it is used.

The problem's K is the given matrix, symmetrised. If that cannot be proved semidefinite, but is so
within the digits that it was stored with, a multiple of I is added: the shift.

With a free intercept Σ coef = 0, so taking any mᵢ + mⱼ off each Kᵢⱼ changes nothing but b. A
conditionally positive definite matrix is centred in that way, at its first row, in float64
(Schölkopf, "The kernel trick for distances", 2000).
"""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from cvxsvm._util.arrays import Frozen, Matrix, Points, Vector, dense, first_equal_row
from cvxsvm._util.limits import require_memory
from cvxsvm.arithmetic.ball import TINY, UNIT_ROUNDOFF, gamma_n, round_up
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
    K: Matrix  # Positive semidefinite, taken as fractions. It includes the shift.
    shift: float
    # A model is evaluated by the given rows. That adds ‖w − w*‖ times this to the error of f.
    extra_length: float
    centre: Vector | None = None  # m. Each mᵢ is Kᵢ₀ less `level`.
    level: float = 0.0
    refusal: str = ""  # For a model that cannot use a centred matrix.


def tested_matrix(kernel: Kernel, X: Points) -> GivenMatrix:
    n = X.shape[0]
    require_memory(
        40 * n * n,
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
    if found := _semidefinite(K, n * error):
        return GivenMatrix(*found)

    lowest, highest = scipy.linalg.eigvalsh(K)[[0, -1]]
    cause = (
        f"The Gram matrix is not positive semidefinite: its eigenvalues run from {lowest:.4g} to "
        f"{highest:.4g}, so the problem is not convex and no optimum can be certified."
    )
    # The first row then has the length of a typical one. A power of two adds no digits.
    typical = 2.0 ** np.frexp(np.abs(K.diagonal() - 2 * K[:, 0] + K[0, 0]).mean())[1]
    level = float(K[0, 0] + typical) / 2
    centre = K[:, 0] - level
    if found := _semidefinite(K - np.add.outer(centre, centre), 4 * n * error):
        cure = (
            "It is conditionally positive definite, which suffices only where Σ coef = 0. Use a "
            "free intercept; for one-class, add a large enough constant to K, which leaves f as "
            "it is."
        )
        return GivenMatrix(*found, centre, level, f"{cause} {cure}")
    raise InvalidProblemError(
        f"{cause} If it was computed in low precision, recompute it in float64. If it comes from a "
        "sigmoid kernel, use rbf or poly instead."
    )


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


def _semidefinite(given: Matrix, allowance: float) -> tuple[Matrix, float, float] | None:
    """K, the shift and the extra length. None if an eigenvalue is further below 0 than allowed.

    K differs from the given matrix by some E: the skew part, the shift, and what adding that loses.
    With δ = β − β*, the given rows add Eδ to the error of f. If no eigenvalue of K is below λ, then
    ‖δ‖ ≤ ‖w − w*‖/√λ. So the extra length is ‖E‖/√λ; after a shift, λ is `margin`.
    """
    K, n = (given + given.T) / 2, len(given)
    skew = float(round_up(np.linalg.norm(K - given))) if (given != K).any() else 0.0
    rounding = gamma_n(n + 4) * float(np.abs(K.diagonal()).sum()) + TINY
    distinct = np.arange(n) if skew else np.unique(first_equal_row(K))
    core = K if distinct.size == n else K[np.ix_(distinct, distinct)]
    if (least := eigenvalue_floor(core, 2 * rounding + skew)) is not None and least > 0:
        return K, 0.0, float(round_up(skew / np.sqrt(least))) if skew else 0.0

    if (least := eigenvalue_floor(K, -2 * rounding)) is not None:
        if not skew and is_exactly_semidefinite(core):
            return K, 0.0, 0.0
        least = max(least, floor_by_factor(K))
    elif eigenvalue_floor(K, -allowance - 2 * rounding) is not None:
        least = eigenvalue_floor(K, 1.01 * scipy.linalg.eigvalsh(K)[0] - 2 * rounding)
    if least is None:
        return None
    lost = 2 * UNIT_ROUNDOFF * (np.abs(K.diagonal()).max() - least)  # In adding the shift.
    margin = _MARGIN * (lost - least)
    shift = float(round_up(lost - least + margin))
    K[np.diag_indices(n)] += shift
    return K, shift, float(round_up((shift + lost + skew) / np.sqrt(margin)))
