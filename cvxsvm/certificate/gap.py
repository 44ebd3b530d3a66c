"""The two objectives and the gap between them.

For C-SVC, with wₐ = Σ αᵢyᵢφ(xᵢ) and the residuals rᵢ = 1 − yᵢf(xᵢ), any (w, b) and any feasible α
have

    P(w, b) − D(α) = ½‖w − wₐ‖² + Σ (C − αᵢ)(rᵢ)₊ + Σ αᵢ(−rᵢ)₊ ≥ 0.

The same holds for every model, in the symbols of problems/standard_form.py: multipliers a ≤ U,
targets p, offsets θ, equalities Aa = e and ridge d. Σ aⱼrⱼ = p·a − ⟨w, wₐ⟩ − e·θ turns P − D into

    P(w, θ) − D(a) = ½‖w − wₐ‖² + Σ Gⱼ,        Gⱼ = Cⱼ·ℓ((rⱼ)₊) − aⱼrⱼ + ½dⱼaⱼ² ≥ 0.

So D(a) ≤ optimum ≤ P(w, θ), and summing these terms keeps the digits that P − D would cancel.
The first two functions take balls of floats, or precise numbers.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from cvxsvm.arithmetic.ball import Ball
from cvxsvm.problems.losses import Loss

if TYPE_CHECKING:
    from cvxsvm.certificate.evaluation import Pair


def dual_objective(loss: Loss, p: Any, C: Any, a: Any, wa_wa: Any) -> Any:
    """D(a) = p·a − ½‖wₐ‖² − ½Σ dⱼaⱼ²."""
    return (p * a).sum() - (wa_wa + (loss.ridge(C) * a * a).sum() if loss.smooth else wa_wa) / 2


def terms(loss: Loss, C: Any, a: Any, room: Any, slack: Any, surplus: Any) -> Any:
    """Σ Gⱼ, where r = slack − surplus and room = U − a."""
    return (loss.gap(C, a, room, slack) + a * surplus).sum()


def primal_objective_and_gap(pair: Pair) -> tuple[Ball, Ball]:
    """P(w, θ) = ½‖w‖² + e·θ + Σ Cⱼ·ℓ(ξⱼ), and the gap."""
    form, slack = pair.form, pair.residuals.positive_part()
    primal = 0.5 * pair.norms.w_w + (form.C_enclosure * form.loss.value(slack)).sum()
    for rhs, sign in zip(form.exact_rhs, (1, -1), strict=False):
        primal += Ball.of(rhs) * (pair.b + pair.t.signed(sign))
    return primal, 0.5 * pair.norms.delta_delta + pair.terms


def stretched_objective_and_gap(pair: Pair, stretch: float) -> tuple[Ball, Ball]:
    """P and the gap of a hard margin at (1 + s)·(w, b), which must be feasible.

    There w − wₐ becomes s·w + δ, and each residual r − s(1 − r).
    """
    if stretch == np.inf:
        return Ball(np.inf), Ball(np.inf)
    norms, r, s = pair.norms, pair.residuals, Ball(stretch)
    distance = s * s * norms.w_w + 2.0 * s * norms.w_delta + norms.delta_delta
    surplus = (s * (1.0 - r) - r).positive_part()
    return 0.5 * (1.0 + s) ** 2 * norms.w_w, 0.5 * distance + (pair.a * surplus).sum()


def stretch_for(residual: float) -> float:
    """An s ≥ 0 with (1 + s)(1 − residual) ≥ 1, which lifts that margin to 1."""
    if residual <= 0:
        return 0.0
    return float((residual / (1.0 - Ball(residual))).upper) if residual < 1 else np.inf
