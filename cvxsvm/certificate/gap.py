"""The two objectives and the gap between them, as enclosures.

For a feasible dual point a and any (w, θ),

    P(w, θ) − D(a) = ½‖w − wₐ‖² + Σ Gⱼ,        Gⱼ = Lⱼ(rⱼ) − aⱼrⱼ + ½dⱼaⱼ² ≥ 0,

where Lⱼ is the loss. Summing these non-negative terms keeps the digits that P − D would cancel.
"""

import numpy as np

from cvxsvm.arithmetic.ball import Ball
from cvxsvm.certificate.evaluation import Norms
from cvxsvm.certificate.repair import DualPoint
from cvxsvm.problems import GeneralForm


def dual_objective(form: GeneralForm, dual: DualPoint, norms: Norms) -> Ball:
    """D(a) = p·a − ½‖wₐ‖² − ½Σ dⱼaⱼ²."""
    a = dual.multipliers
    value = (form.target_enclosure * a).sum() - 0.5 * norms.wa_wa
    return value - (a * a / (4.0 * form.cost_enclosure)).sum() if form.squared else value


def soft_objective_and_gap(
    form: GeneralForm, dual: DualPoint, norms: Norms, f: Ball, offsets: np.ndarray
) -> tuple[Ball, Ball]:
    """P and the gap. `f` is g + θ at each constraint."""
    a, C = dual.multipliers, form.cost_enclosure
    r = form.target_enclosure - f.signed(form.signs)
    slack, surplus = r.positive_part(), (-r).positive_part()
    if form.squared:
        losses = C * slack * slack
        mismatch = slack - a / (2.0 * C)
        terms = C * mismatch * mismatch + a * surplus
    else:
        losses = C * slack
        terms = dual.room * slack + a * surplus
    primal = 0.5 * norms.w_w + losses.sum()
    for total, offset in zip(form.exact_totals, offsets, strict=True):
        primal += Ball.of(total) * offset
    return primal, 0.5 * norms.delta_delta + terms.sum()


def hard_objective_and_gap(
    dual: DualPoint, norms: Norms, margins: Ball, stretch: float
) -> tuple[Ball, Ball]:
    """P and the gap at stretch·(w, b), where the stretch lifts every margin to at least 1."""
    if not np.isfinite(stretch):
        return Ball(np.inf), Ball(np.inf)
    c = Ball(stretch)
    extra = c - 1.0
    distance = extra * extra * norms.w_w + 2.0 * extra * norms.w_delta + norms.delta_delta
    surplus = (c * margins - 1.0).positive_part()
    return 0.5 * c * c * norms.w_w, 0.5 * distance + (dual.multipliers * surplus).sum()


def stretch_for(least_margin: float) -> float:
    if least_margin >= 1:
        return 1.0
    return float(np.nextafter(1 / least_margin, np.inf)) if least_margin > 0 else np.inf
