"""A model's programme, tied to its rows and with its data known exactly."""

import bisect
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from cvxsvm._util.arrays import Indices, Mask, Vector
from cvxsvm.arithmetic.ball import UNIT_ROUNDOFF, Ball, exact_sum, gamma_n
from cvxsvm.problems.gram import Gram
from cvxsvm.problems.program import Program


@dataclass(frozen=True, eq=False, kw_only=True)
class GeneralForm(Program):
    """The floats of `Program` are roundings. The problem itself is defined by

        Cⱼ = rates[sign of j] · weights[j]        pⱼ = levels[j] − epsilon        e = exact_totals

    in exact arithmetic. Rows of weight zero have no constraint.
    """

    gram: Gram
    rows: Indices  # The row of X behind each constraint. Regression has two constraints a row.
    weights: Vector
    rates: dict[int, Fraction]  # By sign. Unused with a hard margin.
    levels: Vector
    epsilon: float
    exact_totals: tuple[Fraction, ...]
    intercept_scaling: float  # σ > 0 adds a penalised intercept, b²/(2σ²) in the primal.
    regression: bool

    @staticmethod
    def build(
        gram: Gram,
        rows: Indices,
        signs: Vector,
        levels: Vector,
        weights: Vector,
        rates: dict[int, Fraction],
        *,
        totals: tuple[Fraction, ...],
        hard: bool = False,
        squared: bool = False,
        epsilon: float = 0.0,
        intercept_scaling: float = 0.0,
        regression: bool = False,
    ) -> "GeneralForm":
        costs = np.where(signs > 0, float(rates[1]), float(rates[-1])) * weights
        return GeneralForm(
            signs=signs,
            targets=levels - epsilon,
            costs=np.full(signs.size, np.inf) if hard else costs,
            totals=np.array([float(total) for total in totals]),
            squared=squared and not hard,
            gram=gram,
            rows=rows,
            weights=weights,
            rates=rates,
            levels=levels,
            epsilon=epsilon,
            exact_totals=totals,
            intercept_scaling=intercept_scaling,
            regression=regression,
        )

    def exact_costs(self, constraints: Indices) -> list[Fraction]:
        return [self.rates[int(self.signs[j])] * Fraction(self.weights[j]) for j in constraints]

    def exact_targets(self, constraints: Indices) -> list[Fraction]:
        return [Fraction(self.levels[j]) - Fraction(self.epsilon) for j in constraints]

    def exact_mass(self, constraints: Indices | Mask, sign: int) -> Fraction:
        """Σ Cⱼ over those of the constraints that have this sign."""
        weights = self.weights[constraints]
        return self.rates[sign] * exact_sum(weights[self.signs[constraints] == sign])

    @cached_property
    def cost_enclosure(self) -> Ball:
        exact = all(float(rate) == rate for rate in self.rates.values()) & (self.weights == 1)
        return Ball(self.costs, np.where(exact, 0.0, 2.01 * UNIT_ROUNDOFF * self.costs))

    @cached_property
    def target_enclosure(self) -> Ball:
        return Ball(self.levels) - self.epsilon if self.epsilon else Ball(self.levels)

    def coefficients(self, multipliers: Vector) -> Vector:
        """βᵢ = Σ sⱼaⱼ over the constraints of row i, so that g = Σ βᵢk(xᵢ, ·)."""
        return self.by_row(self.signs * multipliers)

    def by_row(self, values: Vector) -> Vector:
        return np.bincount(self.rows, values, minlength=self.gram.size).astype(np.float64)

    def _crossings(self, order: Indices, group: int) -> tuple[int, int]:
        # A balance that is off by one rounding turns an interval into a point, so wherever floats
        # leave the sign of M − T in doubt it is decided in fractions.
        slopes = self._slopes(order, group)
        doubt = 4 * gamma_n(order.size + 4) * self.costs[order].sum()
        first, last = (int(end) for end in np.searchsorted(slopes, [-doubt, doubt]))

        def slope(count: int) -> Fraction:
            below, above = self.exact_mass(order[:count], -1), self.exact_mass(order[count:], 1)
            return below - above + self.exact_totals[group]

        counts = range(order.size + 1)
        reaches = bisect.bisect_left(counts, Fraction(0), first, last, key=slope)
        return reaches, bisect.bisect_right(counts, Fraction(0), reaches, last, key=slope)
