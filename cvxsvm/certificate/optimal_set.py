"""Where every optimal model must lie, given one function and a bound on its gap."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cvxsvm._util.arrays import Matrix, Points, Vector
from cvxsvm.arithmetic.ball import Ball, round_up
from cvxsvm.certificate.evaluation import Function
from cvxsvm.problems import GeneralForm


@dataclass(frozen=True, eq=False)
class OptimalSet:
    """The optimal w is unique and within `radius` of the function's, so |g − g*| ≤ radius·√k(x, x).

    Everything here is in the scale of the general form, and includes rounding.
    """

    form: GeneralForm
    function: Function
    values: Ball  # The function at the training rows.
    penalised_intercept: float
    radius: float

    def g(self, Z: Points | None = None) -> Ball:
        """g* at the points Z, or else at the training rows, with any penalised intercept added."""
        gram = self.form.gram
        values = self.values if Z is None else self.function.at(Z)
        diagonal = gram.diagonal if Z is None else gram.diagonal_at(Z)
        with np.errstate(all="ignore"):
            reach = self.radius * np.sqrt(diagonal + self.form.intercept_scaling**2)
            # A lifted matrix differs from the given one by lift·βᵢ at its own rows.
            lifted = gram.shift * np.abs(self.function.coef).max() * (Z is not None)
            return (values + self.penalised_intercept).widened(reach + lifted)

    @cached_property
    def breakpoints(self) -> Ball:
        """τⱼ* = sⱼpⱼ − g*(xⱼ) for each constraint."""
        with np.errstate(all="ignore"):
            return self.form.target_enclosure.signed(self.form.signs) - self.g()[self.form.rows]

    @cached_property
    def offsets(self) -> Matrix:
        """For each offset, an interval that holds all of its optimal values."""
        form, tau = self.form, self.breakpoints
        if not np.isfinite(tau.radius).all():
            return np.tile([-np.inf, np.inf], (form.totals.size, 1))
        low, high = form.offset_ranges(tau.lower)[:, 0], form.offset_ranges(tau.upper)[:, 1]
        if form.squared and form.totals.size:
            low, high = self._past_root(low[0], -1), self._past_root(high[0], 1)
        return np.column_stack([low, high])

    def _past_root(self, b: float, direction: int) -> Vector:
        """A computed root may be off by rounding: step outward until the slope's sign is proved."""
        form = self.form
        tau = Ball(self.breakpoints.upper if direction > 0 else self.breakpoints.lower)
        step = round_up(1e-15 * np.abs(tau.mid).max())
        for _ in range(40):
            slack = (tau - b).signed(form.signs).positive_part()
            slope = -(form.cost_enclosure * slack).signed(form.signs).sum()
            if slope.signed(direction).lower > 0:
                return np.array([b])
            b, step = b + direction * step, 4 * step
        return np.array([direction * np.inf])

    @cached_property
    def residuals(self) -> Matrix:
        """For each constraint, an interval that holds rⱼ* at every optimum."""
        form, tau = self.form, self.breakpoints
        theta = self.offsets[form.groups.argmax(axis=0)] if form.totals.size else np.zeros((1, 2))
        with np.errstate(all="ignore"):
            low, high = (tau - theta[:, 1]).lower, (tau - theta[:, 0]).upper
        positive = form.signs > 0
        return np.column_stack([np.where(positive, low, -high), np.where(positive, high, -low)])

    def decisions(self, Z: Points, *, per_margin: bool) -> Matrix:
        """For each point, an interval that holds f*(z), or f*(z)/ρ*, for every optimal model."""
        g = self.g(Z)
        if self.form.totals.size == 0:
            return np.column_stack([g.lower, g.upper])
        (low_plus, high_plus), (low_minus, high_minus) = self.offsets[[0, -1]]
        with np.errstate(all="ignore"):
            low = (g + 0.5 * (Ball(low_plus) + low_minus)).lower
            high = (g + 0.5 * (Ball(high_plus) + high_minus)).upper
            if per_margin:
                least = (0.5 * (Ball(low_minus) - high_plus)).lower
                most = (0.5 * (Ball(high_minus) - low_plus)).upper
                if not least > 0:
                    return np.tile([-np.inf, np.inf], (low.size, 1))
                low = Ball(low / np.where(low < 0, least, most), 0.0).lower
                high = Ball(high / np.where(high > 0, least, most), 0.0).upper
        return np.column_stack([low, high])
