"""From any multipliers to a point that is exactly feasible for the dual."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from cvxsvm._util.arrays import Mask, Vector
from cvxsvm.arithmetic.ball import UNIT_ROUNDOFF, Ball, exact_sum, round_up
from cvxsvm.problems import GeneralForm

ROUNDING = 1e-12  # An infeasibility below this is put down to rounding.


@dataclass(frozen=True, eq=False)
class DualPoint:
    """One exactly feasible point a, which floats may be unable to hold, lies in these balls."""

    multipliers: Ball
    room: Ball  # U − a. It means nothing where U is infinite.


def repair(form: GeneralForm, submitted: Vector) -> DualPoint:
    a = np.clip(np.where(np.abs(submitted) < 1e150, submitted, 0.0), 0.0, form.caps)
    for members, total in zip(form.groups, form.totals, strict=True):
        shortfall = total - form.signs[members] @ a[members]
        if abs(shortfall) > 64 * UNIT_ROUNDOFF * a[members].sum():
            a = _make_up(form, a, members, shortfall)

    # A multiplier at its rounded cap stands for one at the exact cap; all others are below that.
    capped = a >= form.caps * (1 - 8 * UNIT_ROUNDOFF)
    a = np.where(capped, form.caps, a)
    correction = np.zeros(form.size)
    for members, exact_total in zip(form.groups, form.exact_totals, strict=True):
        if residual := exact_total - _exact_total(form, a, members, capped):
            correction += _correction(form, a, members, residual)
    cap_error = 0.0 if form.hard or form.squared else form.cost_enclosure.radius
    room = form.caps - a
    return DualPoint(
        Ball(a, correction + capped * cap_error),
        Ball(room, correction + np.where(capped, 0.0, cap_error + 2 * UNIT_ROUNDOFF * room)),
    )


def infeasibility(form: GeneralForm, coef: Vector, a: Vector) -> float:
    """The largest violation of the box or of an equality, relative to the multipliers' size."""
    if not np.isfinite(coef).all():
        return np.inf
    largest = np.abs(coef).max() or 1.0
    weightless = np.delete(coef, form.rows)
    violations = [
        -a / np.minimum(form.caps, largest),
        a / form.caps - 1,
        np.abs(weightless) / largest,
        np.abs(form.equalities @ a - form.totals)
        / np.maximum(np.maximum(form.groups @ np.abs(a), np.abs(form.totals)), 1e-300),
    ]
    return float(np.nan_to_num(np.concatenate(violations).max(initial=0.0), nan=np.inf))


def _room(form: GeneralForm, a: Vector, members: Mask, direction: float) -> Vector:
    """How far each multiplier can move so as to push its group's total in `direction`."""
    return np.where(members, np.where(form.signs * direction > 0, form.caps - a, a), 0.0)


def _is_free(form: GeneralForm, a: Vector) -> Mask:
    return (a > 0) & (a < form.caps)


def _make_up(form: GeneralForm, a: Vector, members: Mask, shortfall: float) -> Vector:
    room = np.minimum(_room(form, a, members, shortfall), abs(shortfall))
    # Moving a multiplier off its bound costs its residual; moving a free one costs almost nothing.
    free_room = np.where(_is_free(form, a), np.minimum(room, np.minimum(a, form.caps - a)), 0.0)
    if free_room.sum() >= abs(shortfall):
        room = free_room
    if not room.any():
        return a
    return np.clip(a + form.signs * shortfall * (room / room.sum()), 0.0, form.caps)


def _exact_total(form: GeneralForm, a: Vector, members: Mask, capped: Mask) -> Fraction:
    at_cap, below = members & capped, members & ~capped
    from_caps = form.exact_mass(at_cap, 1) - form.exact_mass(at_cap, -1)
    return from_caps + exact_sum(form.signs[below] * a[below])


def _correction(form: GeneralForm, a: Vector, members: Mask, residual: Fraction) -> Vector:
    """How far each multiplier may have to move for its group's equality to hold exactly."""
    size = round_up(float(abs(residual)))
    room = _room(form, a, members, 1 if residual > 0 else -1)
    enough = room > 2 * size + 4 * UNIT_ROUNDOFF * a
    if not enough.any():
        # The dual is feasible, so the group as a whole has the room.
        return size * members
    free = enough & _is_free(form, a)
    candidates = np.flatnonzero(free if free.any() else enough)
    correction = np.zeros(form.size)
    correction[candidates[form.gram.diagonal[form.rows[candidates]].argmin()]] = size
    return correction
