"""From multipliers in floats to balls that hold an exactly feasible point of the dual.

Weak duality needs Aa = e with no error at all. So what rounding leaves of each equality is found
in fractions, and charged to the radius of a multiplier that has the room.
"""

from fractions import Fraction

import numpy as np

from cvxsvm._util.arrays import Mask, Vector
from cvxsvm.arithmetic.ball import UNIT_ROUNDOFF, Ball, exact_sum, round_up
from cvxsvm.problems import StandardForm

# A float Uⱼ is three roundings from the exact one, so a multiplier further below it is below both.
_AT_UPPER_BOUND = 1 - 8 * UNIT_ROUNDOFF


def feasible_point(form: StandardForm, a: Vector) -> tuple[Ball, Ball]:
    """a, and U − a. They are tight only if the given multipliers are feasible but for rounding."""
    at_bound = a >= form.U * _AT_UPPER_BOUND  # These stand for multipliers at the exact Uⱼ.
    a = np.where(at_bound, form.U, np.maximum(a, 0.0))
    correction = np.zeros(form.size)
    for members, rhs in zip(form.groups, form.exact_rhs, strict=True):
        full, rest = members & at_bound, members & ~at_bound
        total = form.exact_mass(full, 1) - form.exact_mass(full, -1)
        if residual := rhs - total - exact_sum(form.signs[rest] * a[rest]):
            correction += _correction(form, a, members, residual)
    bound_error = form.C_enclosure.radius if form.loss.bounded else 0.0
    room = form.U - a
    return (
        Ball(a, correction + at_bound * bound_error),
        Ball(room, correction + np.where(at_bound, 0.0, bound_error + 2 * UNIT_ROUNDOFF * room)),
    )


def _correction(form: StandardForm, a: Vector, members: Mask, residual: Fraction) -> Vector:
    """How far each multiplier may have to move for its group's equality to hold exactly."""
    size = round_up(float(abs(residual)))
    room = np.where((form.signs > 0) == (residual > 0), form.U - a, a)
    # Twice the need, beyond what the computed room may be off by.
    enough = members & (room > 2 * size + 4 * UNIT_ROUNDOFF * a)
    if not enough.any():
        return size * members  # The dual is feasible, so the group as a whole has the room.
    # Any of them will do. A free one with a short φ(x) costs least.
    free = enough & (a > 0) & (a < form.U)
    lengths = np.where(free if free.any() else enough, form.gram.diagonal[form.rows], np.inf)
    return size * (np.arange(form.size) == lengths.argmin())
