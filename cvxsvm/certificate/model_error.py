"""Where every optimal model must lie, given the submitted one and a bound on ‖w − w*‖.

w* is unique, and |g(x) − g*(x)| ≤ ‖w − w*‖·√k(x, x). The optimal offsets are those that minimise
the primal for g*. Both ends of their range rise with every breakpoint τⱼ* = sⱼpⱼ − g*(xⱼ), so the
ranges for the least and for the greatest breakpoints enclose them.
"""

from dataclasses import dataclass

import numpy as np

from cvxsvm._util.arrays import Matrix, Points, Vector
from cvxsvm.arithmetic.ball import TINY, UNIT_ROUNDOFF, Ball
from cvxsvm.certificate.evaluation import Pair

_MOST_STEPS = 40  # Each is four times the last, so they span 24 orders of magnitude.


@dataclass(frozen=True, eq=False)
class OptimalSet:
    """Offsets count from the submitted ones, and all is in the scale of the standard form."""

    pair: Pair
    radius: float  # At least ‖w − w*‖.

    def reach(self, diagonal: Vector) -> Vector:
        """At least |g − g*|, with any penalised intercept, where k(x, x) is at most `diagonal`."""
        length = (Ball(diagonal) + Ball(self.pair.form.intercept_scaling) ** 2).sqrt_upper()
        return (Ball(self.radius) * length).upper

    @np.errstate(all="ignore")
    def breakpoints(self) -> Ball:
        """τⱼ* − θ for each constraint."""
        form = self.pair.form
        return self.pair.residuals.signed(form.signs).widened(
            self.reach(form.gram.diagonal[form.rows])
        )

    def offset_ends(self) -> tuple[Matrix, Matrix]:
        """For each offset, bounds on its least and on its greatest optimal value: from below, and
        from above."""
        form, tau = self.pair.form, self.breakpoints()
        if not np.isfinite(tau.radius).all():
            return np.full((form.rhs.size, 2), -np.inf), np.full((form.rhs.size, 2), np.inf)
        below, above = form.offset_ranges(tau.lower), form.offset_ranges(tau.upper)
        if form.loss.smooth and form.rhs.size:  # An end is exact, unless it is a computed root.
            for ends, at, direction in ((below, tau.lower, -1), (above, tau.upper, 1)):
                if ends[0, 0] == ends[0, 1]:
                    ends[:] = self._past_root(at, ends[0, 0], direction)
        return below, above

    def _past_root(self, tau: Vector, b: float, direction: int) -> float:
        """A computed root may be off by rounding: step outward until the slope's sign is proved."""
        form, step = self.pair.form, UNIT_ROUNDOFF * np.abs(tau).max() + TINY
        for _ in range(_MOST_STEPS):
            slack = (Ball(tau) - b).signed(form.signs).positive_part()
            slope = -(form.C_enclosure * form.loss.slope(slack)).signed(form.signs).sum()
            if slope.signed(direction).lower > 0:
                return b
            b, step = b + direction * step, 4 * step
        return direction * np.inf

    def offsets(self) -> Matrix:
        """For each offset, an interval that holds all of its optimal values."""
        below, above = self.offset_ends()
        return np.column_stack([below[:, 0], above[:, 1]])

    @np.errstate(all="ignore")
    def residuals(self) -> tuple[Vector, Vector]:
        """For each constraint, the ends of an interval that holds rⱼ* at every optimum."""
        form, tau = self.pair.form, self.breakpoints()
        least, most = form.by_constraint(self.offsets()).T if form.rhs.size else (0.0, 0.0)
        low, high = (tau - most).lower, (tau - least).upper
        return np.where(form.signs > 0, low, -high), np.where(form.signs > 0, high, -low)

    @np.errstate(all="ignore")
    def decisions(self, Z: Points, *, per_margin: bool) -> Matrix:
        """For each point, an interval that holds f*(z), or f*(z)/ρ*, for every optimal model."""
        pair, gram = self.pair, self.pair.form.gram
        # A lifted matrix differs from the given one by lift·βᵢ at its own rows.
        lifted = gram.shift * np.abs(pair.function.coef).max()
        f = (pair.function.at(Z) + pair.b).widened(self.reach(gram.diagonal_at(Z)) + lifted)
        if pair.form.rhs.size == 0:
            return np.column_stack([f.lower, f.upper])
        (low_plus, high_plus), (low_minus, high_minus) = self.offsets()[[0, -1]]
        low = (f + 0.5 * (Ball(low_plus) + low_minus)).lower
        high = (f + 0.5 * (Ball(high_plus) + high_minus)).upper
        if per_margin:
            least = (0.5 * (Ball(low_minus) - high_plus) - pair.t).lower
            most = (0.5 * (Ball(high_minus) - low_plus) - pair.t).upper
            if not least > 0:
                return np.tile([-np.inf, np.inf], (low.size, 1))
            low = np.nextafter(low / np.where(low < 0, least, most), -np.inf)
            high = np.nextafter(high / np.where(high > 0, least, most), np.inf)
        return np.column_stack([low, high])
