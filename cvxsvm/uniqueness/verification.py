"""A proof that the optimum has the same free and bound multipliers as the computed answer.

Write zⱼ = sⱼaⱼ, and merge constraints that are copies of each other. Start from the certificate's
exactly feasible z, and let v be the change of the free zⱼ that keeps the equalities (Av = 0) and
puts them exactly on the margin: Hv + AᵀΔθ = ρ, where ρ is how far they are off it now. If
H + κAᵀA has no eigenvalue below λ, then v exists and vᵀHv = v·ρ, so

    ‖v‖ ≤ ‖ρ‖/λ        and        ‖Δw‖ ≤ ‖ρ‖/√λ.

If that leaves the free zⱼ strictly inside their box and all other constraints strictly off the
margin, z + v is optimal, and every optimum has the same merged multipliers.
"""

from dataclasses import replace

import numpy as np

from cvxsvm._util.arrays import Indices, Mask, Vector
from cvxsvm.arithmetic.ball import UNIT_ROUNDOFF, Ball, gamma_n, round_up
from cvxsvm.arithmetic.eigenvalues import eigenvalue_floor
from cvxsvm.certificate import Certificate
from cvxsvm.problems import GeneralForm
from cvxsvm.solution import Solution
from cvxsvm.uniqueness.face import FloatFace
from cvxsvm.uniqueness.finding import Finding, Findings

_MOST_FREE = 6000


def by_verification(solution: Solution) -> Findings:
    form = solution.problem.form
    if form.squared or (free := _proved_free(form, solution.certificate)) is None:
        return {}
    findings: Findings = {}
    if form.groups[:, free].any(axis=1).all():
        findings["b_unique"] = Finding(True, "a support vector lies strictly inside its box")
    else:
        findings["b_unique"] = Finding(False, "the caps balance exactly between two margins")
    labels = _copies(form)[free]
    if np.unique(labels * form.gram.size + form.rows[free]).size == np.unique(labels).size:
        findings["dual_unique"] = Finding(True, "the points on the margin are independent")
    else:
        face = FloatFace.of_repeats(form, solution.certificate.multipliers, np.flatnonzero(free))
        reason = "repeated rows on the margin can share their multiplier in any way"
        findings["dual_unique"] = Finding(False, reason, face=face)
    return findings


def _copies(form: GeneralForm) -> Indices:
    """A label for each constraint. Equal labels have the same point, sⱼpⱼ and offset."""
    # A matrix that needed a shift has no copies: the shift tells its rows apart.
    labels = form.rows if form.gram.shift else form.gram.originals[form.rows]
    if form.epsilon or form.totals.size == 2 or not form.regression:
        labels = 2 * labels + (form.signs > 0)
    if form.regression:
        labels = labels * form.size + np.unique(form.signs * form.levels, return_inverse=True)[1]
    return np.unique(labels, return_inverse=True)[1]


def _proved_free(form: GeneralForm, certificate: Certificate) -> Mask | None:
    """The constraints that are on the margin, with a merged multiplier strictly inside its box."""
    labels = _copies(form)
    (rises, rise_room), (falls, fall_room) = (
        _merged_room(form, certificate, labels, direction) for direction in (1, -1)
    )
    free = rises & falls
    basis = np.flatnonzero(free)[np.unique(labels[free], return_index=True)[1]]
    room = np.minimum(rise_room, fall_room)[basis].min(initial=np.inf)
    if basis.size > min(_MOST_FREE, (form.gram.feature_count or _MOST_FREE) + 2) or not room > 0:
        return None

    def tau_within(distance: float) -> Ball:
        radius = round_up(certificate.w_mismatch_bound + distance)
        return replace(certificate.optimal_set, radius=radius).breakpoints

    tau = tau_within(0.0)
    if not (clearance := _clearance(form, tau, rises, falls)) > 0:
        return None
    if basis.size == 0:
        return free
    # Allow w to move by as much as the clearance can bear; that settles the λ to be proved.
    longest = np.sqrt(form.gram.diagonal.max() + form.intercept_scaling**2)
    reach = min(clearance / (4 * longest), 1e100)
    groups = form.groups[:, basis]
    theta = (groups @ tau.mid[basis] / np.maximum(groups.sum(axis=1), 1)) @ groups
    off_margin = tau[basis] - theta
    rho = (off_margin * off_margin).sum().sqrt_upper()
    needed = 2 * max(rho / room, (rho / reach) ** 2, 2 * form.gram.shift)
    holds = _clearance(form, tau_within(reach), rises, falls) > 0
    return free if holds and _eigenvalues_exceed(form, basis, needed) else None


def _merged_room(
    form: GeneralForm, certificate: Certificate, labels: Indices, direction: int
) -> tuple[Mask, Vector]:
    """For each constraint: whether its merged z may move this way, and surely how far."""
    point, to_cap = certificate.dual_point, form.signs * direction > 0
    room = np.where(to_cap, point.room.mid, point.multipliers.mid)
    doubt = np.where(to_cap, 0.0 if form.hard else point.room.radius, point.multipliers.radius)
    possible, sure = (np.bincount(labels, x) for x in (room + doubt, np.maximum(room - doubt, 0)))
    return possible[labels] > 0, sure[labels]


def _clearance(form: GeneralForm, tau: Ball, rises: Mask, falls: Mask) -> float:
    """Positive if every τⱼ at a bound lies strictly on its own side of an optimal offset."""
    lower, upper = tau.lower, tau.upper
    gaps = []
    for members in form.groups if form.totals.size else np.ones((1, form.size), bool):
        below = upper[members & ~falls].max(initial=-np.inf)
        above = lower[members & ~rises].min(initial=np.inf)
        if form.totals.size == 0:
            gaps += [-below, above]
        elif (free := members & rises & falls).any():
            gaps += [lower[free].min() - below, above - upper[free].max()]
        else:
            gaps.append(above - below)
    return float(np.min(gaps))


def _eigenvalues_exceed(form: GeneralForm, basis: Indices, needed: float) -> bool:
    rows, groups = form.rows[basis], form.groups[:, basis]
    K = form.gram.enclose(rows, rows)
    kappa = float(form.gram.diagonal[rows].mean()) / basis.size or 1.0
    M = K.mid + (form.intercept_scaling**2 + (kappa if len(groups) == 1 else 0.0))
    if len(groups) == 2:
        M += kappa * (groups[0][:, None] == groups[0])
    # The spectral norm of the error is at most its largest row sum, or column sum.
    errors = np.broadcast_to(K.radius, M.shape)
    trace = float(M.trace())
    error = round_up(
        2 * max(errors.sum(axis=0).max(), errors.sum(axis=1).max()) + 8 * UNIT_ROUNDOFF * trace
    )
    floor = eigenvalue_floor(M, 2 * (needed + error + gamma_n(basis.size + 4) * trace))
    return floor is not None and floor - error > needed
