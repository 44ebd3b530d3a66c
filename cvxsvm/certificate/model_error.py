"""Where every optimal model must lie, given the submitted one and a bound on ‖w − w*‖.

w* is unique, and |g(x) − g*(x)| ≤ ‖w − w*‖·√k(x, x). The optimal offsets are those that minimise
the primal for g*. Both ends of their range rise with every breakpoint τⱼ* = sⱼpⱼ − g*(xⱼ), so the
ranges for the least and for the greatest breakpoints enclose them.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cvxsvm._util.arrays import Matrix, Points, Vector, read_only
from cvxsvm.arithmetic.ball import Ball
from cvxsvm.certificate.evaluation import PART_ERROR, Pair


@dataclass(frozen=True, eq=False)
class OptimalSet:
    """Offsets count from the submitted ones. Values are in the scale of the standard form, unless
    they are called returned: a ν-SVC returns f and w divided by its margin ρ = −t.
    """

    pair: Pair
    radius: float  # At least ‖w − w*‖. It is 0 only if the gap is.
    per_margin: bool = False

    @np.errstate(all="ignore")
    def reach(self, diagonal: Vector, more: Vector | float = 0.0) -> Vector:
        """radius·(√(diagonal + σ²) + more). With k(x, x) ≤ diagonal, it is at least |g − g*|."""
        length = (Ball(diagonal) + Ball(self.pair.form.intercept_scaling) ** 2).sqrt_upper()
        return (Ball(self.radius) * (Ball(length) + more)).upper

    @np.errstate(all="ignore")
    def breakpoints(self) -> Ball:
        """τⱼ* − θ for each constraint."""
        form = self.pair.form
        reach = self.reach(form.gram.diagonal[form.rows])
        return self.pair.residuals.signed(form.signs).widened(reach)

    @cached_property
    @np.errstate(all="ignore")
    def offset_ends(self) -> tuple[Matrix, Matrix]:
        """Each offset's least and greatest optimal value: bounded from below, and from above."""
        form, tau = self.pair.form, self.breakpoints()
        count = form.rhs.size
        if not (count and np.isfinite(tau.radius).all()):
            below, above = np.full((count, 2), -np.inf), np.full((count, 2), np.inf)
        elif form.loss.smooth:
            below, above = self._smooth_ends(tau)
        else:
            below, above = form.offset_ranges(tau.lower), form.offset_ranges(tau.upper)
        return read_only(below), read_only(above)

    def _smooth_ends(self, tau: Ball) -> tuple[Matrix, Matrix]:
        """The gap is at least ½dⱼ(aⱼ − aⱼ*)², so √dⱼ·|aⱼ − aⱼ*| is at most the radius.

        Wherever aⱼ* < Uⱼ, rⱼ* ≤ dⱼaⱼ*. So sⱼ(θ* − θ) ≥ rⱼ − dⱼaⱼ − radius·(√k(xⱼ, xⱼ) + √dⱼ).
        """
        pair, form = self.pair, self.pair.form
        ridge = form.loss.ridge(form.C_enclosure)
        root = ridge.sqrt_upper()
        below_bound = np.isinf(form.U) | ((pair.room / root * ridge).lower > self.radius)
        least = pair.slopes.widened(self.reach(form.gram.diagonal[form.rows], root)).lower
        low, high = (least[below_bound & (form.signs == s)].max(initial=-np.inf) for s in (1, -1))
        below, above = np.full((1, 2), low), np.full((1, 2), -high)
        if form.loss.bounded:  # Its slope lies between those of hinges at its two kinks.
            far = tau - (form.C_enclosure * ridge).signed(form.signs)
            below = np.maximum(below, form.hinge_range(np.minimum(tau.lower, far.lower), 0))
            above = np.minimum(above, form.hinge_range(np.maximum(tau.upper, far.upper), 0))
        return below, above

    def offsets(self) -> Matrix:
        """For each offset, an interval that holds all of its optimal values."""
        below, above = self.offset_ends
        return np.column_stack([below[:, 0], above[:, 1]])

    def offset_error(self) -> float:
        """At least the distance of b, and of t, from those of the nearest optimal offsets."""
        below, above = self.offset_ends
        return float(np.max([above[:, 0], -below[:, 1]], initial=0.0)) if self.radius else 0.0

    @np.errstate(all="ignore")
    def residuals(self) -> tuple[Vector, Vector]:
        """For each constraint, the ends of an interval that holds rⱼ* at every optimum."""
        form, tau = self.pair.form, self.breakpoints()
        least, most = form.by_constraint(self.offsets()).T if form.rhs.size else (0.0, 0.0)
        low, high = (tau - most).lower, (tau - least).upper
        return np.where(form.signs > 0, low, -high), np.where(form.signs > 0, high, -low)

    @np.errstate(all="ignore")
    def returned_error(self, error: Vector | float, size: Vector | float) -> Vector:
        """From the error of a value of at most this size, to that of the value returned."""
        if not self.per_margin:
            return np.asarray(error)
        rho, moved = -self.pair.t, self.offset_error()
        spread = Ball(error) + Ball(size) * (Ball(moved) / rho + PART_ERROR)
        return np.where((rho - moved).lower > 0, (spread / (rho - moved)).upper, np.inf)

    @np.errstate(all="ignore")
    def w_error(self) -> float:
        """At least the distance of the returned w from that of an optimal model."""
        size = self.pair.w_square.sqrt_upper()
        return float(self.returned_error((Ball(size) * PART_ERROR + self.radius).upper, size))

    @np.errstate(all="ignore")
    def f_errors(self, f: Ball, noise: Vector, diagonal: Vector) -> Vector:
        """Likewise for values of f with rounding errors up to `noise`, for one optimal model."""
        reach = self.reach(diagonal, self.pair.form.gram.extra_length)
        error = (Ball(reach) + self.offset_error() + noise).upper
        return self.returned_error(error, np.abs(f.mid) + f.radius)

    @np.errstate(all="ignore")
    def decisions(self, Z: Points) -> Matrix:
        """For each point, an interval that holds the returned f(z) of every optimal model."""
        pair, gram = self.pair, self.pair.form.gram
        # A given matrix's rows differ from those of the problem's. This holds f* by either.
        mismatch = gram.mismatch * np.abs(pair.function.coef).max()
        f = pair.f_at(Z).widened(self.reach(gram.diagonal_at(Z), gram.extra_length) + mismatch)
        if pair.form.rhs.size == 0:
            return np.column_stack([f.lower, f.upper])
        (low_plus, high_plus), (low_minus, high_minus) = self.offsets()[[0, -1]]
        low = (f + 0.5 * (Ball(low_plus) + low_minus)).lower
        high = (f + 0.5 * (Ball(high_plus) + high_minus)).upper
        if self.per_margin:
            least = (0.5 * (Ball(low_minus) - high_plus) - pair.t).lower
            most = (0.5 * (Ball(high_minus) - low_plus) - pair.t).upper
            if not least > 0:
                return np.tile([-np.inf, np.inf], (low.size, 1))
            low = np.nextafter(low / np.where(low < 0, least, most), -np.inf)
            high = np.nextafter(high / np.where(high > 0, least, most), np.inf)
        return np.column_stack([low, high])
