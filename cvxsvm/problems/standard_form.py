"""The one quadratic programme that every model is an instance of.

Constraint j has a point xⱼ, a sign sⱼ = ±1, a target pⱼ and a weight Cⱼ. With g(x) = ⟨w, φ(x)⟩:

    primal   minimise ½‖w‖² + Σₖ eₖθₖ + Σⱼ Cⱼ·ℓ((rⱼ)₊)     rⱼ = pⱼ − sⱼ(g(xⱼ) + θ of j's group)
    dual     maximise p·a − ½‖Σⱼ sⱼaⱼφ(xⱼ)‖² − ½Σⱼ dⱼaⱼ²   0 ≤ aⱼ ≤ Uⱼ,  Σ sⱼaⱼ over group k = eₖ

The loss ℓ gives U and d, and wₐ = Σⱼ sⱼaⱼφ(xⱼ) is the w of a dual point.

Each unpenalised offset θₖ serves one group of constraints. So the size of e (`rhs`) tells models
apart: 0 without a free intercept; 1 with it, where θ = b, and only one-class has e ≠ 0; and 2 in
the ν-models, which have θ = b ± t for the two signs, where t is ε or −ρ. A penalised intercept is
the weight b/σ of one more feature, the constant σ.
"""

import bisect
import math
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Frozen, Indices, Mask, Matrix, Vector
from cvxsvm._util.roots import piecewise_linear_root
from cvxsvm.arithmetic.ball import UNIT_ROUNDOFF, Ball, exact_sum, gamma_n
from cvxsvm.arithmetic.rational import Rationals, rational, rationals
from cvxsvm.problems.gram import Gram
from cvxsvm.problems.losses import HARD_MARGIN, HINGE, Loss


@dataclass(frozen=True, eq=False, kw_only=True)
class QP:
    """The programme's numbers in floats, without its points."""

    signs: Vector
    targets: Vector
    C: Vector  # Infinite for a hard margin.
    rhs: Vector  # e, the right-hand sides of the dual's equalities: one for each offset.
    loss: Loss = HINGE
    U: Vector = field(init=False)
    ridge: Vector = field(init=False)  # d.
    groups: Mask = field(init=False)  # One row an offset, marking the constraints that it serves.
    A: Matrix = field(init=False)  # The equalities are Aa = e.

    def __post_init__(self) -> None:
        s, loss, count = self.signs, self.loss, self.rhs.size
        groups = np.array([s > 0, s < 0]) if count == 2 else np.ones((count, s.size), bool)
        U = self.C if loss.bounded else np.full(s.size, np.inf)
        ridge = loss.ridge(self.C) if loss.smooth else np.zeros(s.size)
        vars(self).update(U=U, ridge=ridge, groups=groups, A=groups * s)

    @property
    def size(self) -> int:
        return self.signs.size

    @property
    def hard(self) -> bool:
        return self.loss == HARD_MARGIN

    def residuals(self, g: Vector | float, offsets: Vector) -> Vector:
        return self.targets - self.signs * g - np.dot(offsets, self.A)

    def breakpoints(self, g: Vector) -> Vector:
        """τⱼ, the offset at which rⱼ = sⱼ(τⱼ − θ) changes sign."""
        return self.signs * self.targets - g

    def best_offsets(self, g: Vector) -> Vector:
        """Offsets that minimise the primal for this g: the middle of each range, or its end."""
        return np.array([middle(*ends) for ends in self.offset_ranges(self.breakpoints(g))])

    def offset_ranges(self, tau: Vector) -> Matrix:
        """For each offset, the least and the greatest value that minimise the primal.

        Both ends are non-decreasing in every τⱼ. With a hard margin they bound the feasible
        values, and cross if there are none.
        """
        ranges = [self._offset_range(tau, group) for group in range(self.rhs.size)]
        return np.array(ranges).reshape(-1, 2)

    def _offset_range(self, tau: Vector, group: int) -> tuple[float, float]:
        if not (self.hard or self.loss.smooth):
            return self.hinge_range(tau, group)
        low = tau[self.signs > 0].max(initial=-np.inf)
        high = tau[self.signs < 0].min(initial=np.inf)
        if self.hard:
            return low, high
        # A smooth loss is curved between τⱼ and the offset at which aⱼ reaches Uⱼ.
        kinks = np.array([tau, tau - self.signs * self.U * self.ridge])
        if self.loss.bounded:
            low = self.hinge_range(kinks.max(axis=0), group)[0]
            high = self.hinge_range(kinks.min(axis=0), group)[1]
        if low > high:  # There is no flat stretch.
            low = high = piecewise_linear_root(lambda b: self._smooth_slope(tau, b), kinks.ravel())
        return low, high

    def hinge_range(self, tau: Vector, group: int) -> tuple[float, float]:
        """The slope of the hinge losses at θ is M(θ) − T, where M(θ) sums the Cⱼ with τⱼ ≤ θ and T
        is the sum over the positive signs less e. So the best θ is a weighted quantile."""
        members = np.flatnonzero(self.groups[group])
        order = members[np.argsort(tau[members])]
        ends = np.concatenate([[-np.inf], tau[order], [np.inf]])
        C = self.C[order]
        slopes = np.append(0.0, np.cumsum(C)) - (C[self.signs[order] > 0].sum() - self.rhs[group])
        reaches, passes = self._crossings(slopes, order, group)
        return ends[reaches], ends[passes]

    def _smooth_slope(self, tau: Vector, b: float) -> float:
        slack = np.maximum(self.signs * (tau - b), 0.0)
        return float(self.rhs[0] - (self.signs * self.C) @ self.loss.slope(slack))

    def _crossings(self, slopes: Vector, order: Indices, group: int) -> tuple[int, int]:
        """How many constraints of `order` it takes for M to reach T, and to pass it."""
        reaches, passes = np.searchsorted(slopes, 0, "left"), np.searchsorted(slopes, 0, "right")
        return min(int(reaches), order.size), max(int(passes), 1)


@dataclass(frozen=True, eq=False, kw_only=True)
class StandardForm(QP, Frozen):
    """A model's programme, with its points. The floats of `QP` are roundings of the exact

        Cⱼ = factors[sⱼ]·weights[j]        pⱼ = levels[j] − epsilon        e = exact_rhs.

    Rows of weight zero have no constraint.
    """

    gram: Gram
    rows: Indices  # The row of X behind each constraint. Regression has two constraints a row.
    weights: Vector
    factors: tuple[Fraction, Fraction]  # For the signs −1 and +1. Unused with a hard margin.
    levels: Vector
    exact_rhs: tuple[Fraction, ...]
    epsilon: float = 0.0
    intercept_scaling: float = 0.0  # σ, or 0 without a penalised intercept.
    regression: bool = False
    baseline: Vector | float = 0.0  # At each row, what the model takes off g + b to give f.
    targets: Vector = field(init=False)
    C: Vector = field(init=False)
    rhs: Vector = field(init=False)

    def __post_init__(self) -> None:
        negative, positive = (math.inf if self.hard else float(it) for it in self.factors)
        vars(self).update(
            targets=self.levels - self.epsilon,
            C=np.where(self.signs > 0, positive, negative) * self.weights,
            rhs=np.array([float(total) for total in self.exact_rhs]),
        )
        QP.__post_init__(self)
        Frozen.__post_init__(self)

    def exact_C(self) -> Rationals:
        return rationals(self.weights) * rationals(self.factors)[1 * (self.signs > 0)]

    def exact_targets(self) -> Rationals:
        return rationals(self.levels) - rational(self.epsilon)

    def exact_mass(self, constraints: Indices | Mask, sign: int) -> Fraction:
        """Σ Cⱼ over those of the constraints that have this sign."""
        weights = self.weights[constraints]
        return self.factors[sign > 0] * exact_sum(weights[self.signs[constraints] == sign])

    @property
    def C_enclosure(self) -> Ball:
        # The factor is rounded, and then its product with the weight; γ₃ also covers this bound.
        exact = all(float(factor) == factor for factor in self.factors) & (self.weights == 1)
        return Ball(self.C, np.where(exact, 0.0, gamma_n(3) * self.C))

    @property
    def target_enclosure(self) -> Ball:
        return Ball(self.targets, UNIT_ROUNDOFF * np.abs(self.targets) if self.epsilon else 0.0)

    def less_baseline(self, values: Ball) -> Ball:
        return values - self.baseline if np.any(self.baseline) else values

    def coefficients(self, multipliers: Vector) -> Vector:
        """βᵢ = Σ sⱼaⱼ over the constraints of row i, so that g = Σ βᵢk(xᵢ, ·)."""
        return self.by_row(self.signs * multipliers)

    def by_row(self, values: Vector) -> Vector:
        return np.bincount(self.rows, values, minlength=self.gram.size).astype(np.float64)

    def by_constraint(self, offsets: Any) -> Any:
        """Each constraint's own entry of something that has one for each offset."""
        return offsets[self.groups.argmax(axis=0)]

    def copies(self) -> Indices:
        """A label for each constraint. Equal labels have the same point, sⱼpⱼ and offset."""
        labels = self.gram.originals()[self.rows]
        if self.epsilon or self.rhs.size == 2 or not self.regression:
            labels = 2 * labels + (self.signs > 0)
        if self.regression:
            targets = np.unique(self.signs * self.levels, return_inverse=True)[1]
            labels = labels * self.size + targets
        return np.unique(labels, return_inverse=True)[1]

    def _crossings(self, slopes: Vector, order: Indices, group: int) -> tuple[int, int]:
        # A balance that is off by one rounding turns an interval into a point, so wherever floats
        # leave the sign of M − T open it is decided in fractions.
        error = 4 * gamma_n(order.size + 4) * self.C[order].sum()
        first, last = (int(end) for end in np.searchsorted(slopes, [-error, error]))

        def slope(count: int) -> Fraction:
            below, above = self.exact_mass(order[:count], -1), self.exact_mass(order[count:], 1)
            return below - above + self.exact_rhs[group]

        counts = range(order.size + 1)
        reaches = bisect.bisect_left(counts, Fraction(0), first, last, key=slope)
        return reaches, bisect.bisect_right(counts, Fraction(0), reaches, last, key=slope)


def middle(low: float, high: float) -> float:
    """The middle of an interval, or its finite end."""
    finite = [end for end in (low, high) if math.isfinite(end)]
    return float(sum(finite) / len(finite)) if finite else 0.0
