"""A bound on ‖w − w*‖ that is linear in the error, where the gap's is its square root.

Let M hold the constraints on or near the margin, and keep all other multipliers on their bounds.
A feasible move Δ of a changes wₐ by some v, and with δ = w − wₐ it raises the dual by

    Δ·r + ⟨v, δ⟩ − ½‖v‖².

Let r̃ be the violations on M: r, but 0 where a bound keeps aⱼ from following rⱼ. Then h(v) =
Δ·(r̃ − r) is convex, and least at v = 0. If K on M is at least λI in the directions with AΔ = 0,
then ‖Δ‖ ≤ ‖v‖/√λ. So Δ·r̃ = ⟨v, q⟩ for some q with ‖q‖ ≤ ‖r̃‖/√λ, and the best feasible v minimises
h(v) + ½‖δ + q − v‖². Comparing it with 0 gives ⟨δ + q − v, v⟩ ≥ 0, so v lies in the ball that has 0
and δ + q at opposite ends. So ‖v‖ and ‖δ − v‖ are both at most

    ‖δ‖ + ‖r̃‖/√λ.

If so short a move leaves every other constraint strictly on its own side of the margin, then a + Δ
is optimal for the whole problem. Copies of a constraint are merged, since they have the same r.
"""

from collections.abc import Callable
from dataclasses import dataclass

import flint
import numpy as np

from cvxsvm._util.arrays import Frozen, Indices, Mask, Matrix
from cvxsvm.arithmetic.ball import Ball, gamma_n, round_up
from cvxsvm.arithmetic.eigenvalues import eigenvalue_floor
from cvxsvm.arithmetic.precise import balls, rounded, working_precision
from cvxsvm.certificate import guesses
from cvxsvm.certificate.evaluation import Pair
from cvxsvm.certificate.kernel_bounds import enclose_block, precise_block
from cvxsvm.certificate.model_error import OptimalSet
from cvxsvm.problems import StandardForm

_MOST_ON_MARGIN = 12_000  # Their kernel values are held twice: 2 GiB.

# From the form and some constraints, to a number that K + κAᵀA on those has no eigenvalue below.
LeastEigenvalue = Callable[[StandardForm, Indices], float]


@dataclass(frozen=True, eq=False)
class LocalBound(Frozen):
    """Every optimal a is as submitted off `margin`, and has the same merged multipliers on it."""

    margin: Mask
    copies: Indices  # A label for each constraint of the margin. Equal labels are merged.
    eigenvalue: float  # λ.
    radius: float  # At least ‖w − w*‖.
    free: Mask  # Where the optimal merged multiplier is strictly between its bounds.


def constant_terms(form: StandardForm, constraints: Indices) -> Matrix | float:
    """What is added to K: σ² for a penalised intercept, or else κAᵀA, which is 0 where AΔ = 0.

    Any κ ≥ 0 is valid, and this one is on the scale of K.
    """
    kappa = float(form.gram.diagonal[form.rows[constraints]].mean()) / constraints.size or 1.0
    if form.rhs.size == 2:
        return kappa * (form.signs[constraints, None] == form.signs[constraints])
    return kappa if form.rhs.size else max(float((Ball(form.intercept_scaling) ** 2).lower), 0.0)


def least_eigenvalue(form: StandardForm, constraints: Indices) -> float:
    M, error = enclose_block(form.gram, form.rows[constraints])
    M += constant_terms(form, constraints)
    floor = eigenvalue_floor(M, guesses.least_eigenvalue(M))
    rounding = gamma_n(4) * np.abs(M.diagonal()).sum()  # Of adding the constants, and below.
    return 0.0 if floor is None else floor - round_up(error + rounding)


def least_eigenvalue_precisely(form: StandardForm, constraints: Indices, bits: int) -> float:
    """The matrix is semidefinite, so no eigenvalue is below 1/trace of its inverse."""
    rows, constants = form.rows[constraints], constant_terms(form, constraints)
    with working_precision(bits):
        K = precise_block(form.gram, rows, rows)
        M = flint.arb_mat((K + balls(np.array(constants))).tolist())
        identity = flint.arb_mat(np.eye(rows.size).tolist())
        inverse = M.solve(identity, nonstop=True, algorithm="precond")
        return float(max(rounded(1 / inverse.trace()).lower, 0.0))


@np.errstate(all="ignore")
def local_bound(
    pair: Pair, eigenvalue: LeastEigenvalue = least_eigenvalue, more: Mask | None = None
) -> LocalBound | None:
    """If some constraints are too near the margin for it, they join M as `more`, once."""
    form, r = pair.form, pair.residuals
    can_rise, can_fall = pair.room.upper > 0, pair.a.upper > 0
    margin = (can_rise & can_fall) | guesses.near_margin(r, can_rise, can_fall)
    margin = margin if more is None else margin | more
    _, firsts, copies = np.unique(form.copies()[margin], return_index=True, return_inverse=True)
    merged = np.flatnonzero(margin)[firsts]
    rank = min(_MOST_ON_MARGIN, (form.gram.feature_count or _MOST_ON_MARGIN) + 2)  # 2 offsets.
    if form.loss.smooth or merged.size > rank:
        return None
    if not (least := eigenvalue(form, merged) if merged.size else 1.0) > 0:
        return None

    mismatch = pair.norms.delta_delta.sqrt_upper()
    each = np.maximum(np.where(can_rise, r.upper, 0.0), np.where(can_fall, -r.lower, 0.0))
    violations = np.zeros(merged.size)
    np.maximum.at(violations, copies, each[margin])
    move = mismatch + ((Ball(violations) ** 2).sum() / least).sqrt_upper()
    radius = float(round_up(move + pair.w_rounding))
    tau = OptimalSet(pair, radius).breakpoints()
    if not _clear_of_margin(form, tau, margin, can_rise == (form.signs > 0)):
        near = guesses.within_reach(tau, margin)
        return local_bound(pair, eigenvalue, near) if more is None and near.any() else None

    # A merged multiplier Σ sⱼaⱼ has the room of all its copies, each way.
    distance, positive = round_up(move / np.sqrt(least)), form.signs > 0
    room = np.where(np.isinf(form.U), np.inf, pair.room.lower)
    free = margin.copy()
    for space in (np.where(positive, room, pair.a.lower), np.where(positive, pair.a.lower, room)):
        free[margin] &= (np.bincount(copies, np.maximum(space[margin], 0.0)) > distance)[copies]
    return LocalBound(margin, copies, float(least), radius, free)


def _clear_of_margin(form: StandardForm, tau: Ball, margin: Mask, low_side: Mask) -> bool:
    """Whether each τⱼ off the margin lies strictly on its own side of an offset that suits M."""
    lower, upper = tau.lower, tau.upper
    for members in form.groups if form.rhs.size else [np.ones(form.size, bool)]:
        below = upper[members & ~margin & low_side].max(initial=-np.inf)
        above = lower[members & ~margin & ~low_side].min(initial=np.inf)
        # Some offset between the least and the greatest τⱼ on M is optimal for M.
        least = lower[members & margin].min(initial=np.inf) if form.rhs.size else 0.0
        most = upper[members & margin].max(initial=-np.inf) if form.rhs.size else 0.0
        if not (below < min(least, above) and most < above):
            return False
    return True
