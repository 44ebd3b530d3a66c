"""The one quadratic programme that every model is an instance of.

Constraint j has a point xⱼ, a sign sⱼ = ±1, a target pⱼ and a cost Cⱼ. With g(x) = ⟨w, φ(x)⟩:

    primal   minimise ½‖w‖² + Σₖ eₖθₖ + Σⱼ Cⱼ(rⱼ)₊        rⱼ = pⱼ − sⱼ(g(xⱼ) + θ of j's group)
    dual     maximise p·a − ½‖Σⱼ sⱼaⱼφ(xⱼ)‖²              0 ≤ aⱼ ≤ Cⱼ,  Σ sⱼaⱼ over group k = eₖ

Each unpenalised offset θₖ serves one group of constraints. There is none without a free intercept;
one, θ = b, with it; and in the ν-models one for each sign, θ = b ± t, where t is ε or −ρ.
The squared loss Cⱼ(rⱼ)₊² lifts the cap on aⱼ and takes ½dⱼaⱼ², dⱼ = 1/(2Cⱼ), off the dual.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cvxsvm._util.arrays import Indices, Mask, Matrix, Vector
from cvxsvm._util.roots import piecewise_linear_root


@dataclass(frozen=True, eq=False, kw_only=True)
class Program:
    """The programme's numbers, without its points."""

    signs: Vector
    targets: Vector
    costs: Vector  # Infinite for a hard margin.
    totals: Vector  # e: one for each offset.
    squared: bool = False

    @property
    def size(self) -> int:
        return self.signs.size

    @cached_property
    def hard(self) -> bool:
        return bool(np.isinf(self.costs).any())

    @cached_property
    def caps(self) -> Vector:
        """The upper bound Uⱼ on each multiplier."""
        return np.full(self.size, np.inf) if self.squared else self.costs

    @cached_property
    def diagonal(self) -> Vector:
        return 0.5 / self.costs if self.squared else np.zeros(self.size)

    @cached_property
    def groups(self) -> Mask:
        """One row an offset, marking the constraints it serves."""
        if self.totals.size == 2:
            return np.array([self.signs > 0, self.signs < 0])
        return np.ones((self.totals.size, self.size), dtype=bool)

    @cached_property
    def equalities(self) -> Matrix:
        """The matrix A of the dual's equalities Aa = e."""
        return np.multiply(self.groups, self.signs)

    def part(self, constraints: Indices, multipliers: Vector) -> "Program":
        """The programme of some constraints alone, with the others' multipliers held fixed."""
        others = multipliers.copy()
        others[constraints] = 0.0
        return Program(
            signs=self.signs[constraints],
            targets=self.targets[constraints],
            costs=self.costs[constraints],
            totals=self.totals - self.equalities @ others,
            squared=self.squared,
        )

    def residuals(self, g: Vector | float, offsets: Vector) -> Vector:
        return self.targets - self.signs * g - offsets @ self.equalities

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
        ranges = [self._offset_range(tau, group) for group in range(self.totals.size)]
        return np.array(ranges).reshape(-1, 2)

    def _offset_range(self, tau: Vector, group: int) -> tuple[float, float]:
        if self.hard or self.squared:
            low = tau[self.signs > 0].max(initial=-np.inf)
            high = tau[self.signs < 0].min(initial=np.inf)
            if self.hard or low <= high:
                return low, high
            root = piecewise_linear_root(lambda b: self._squared_slope(tau, b), tau)
            return root, root
        # The slope of the hinge losses at θ is M(θ) − T, where M(θ) sums the costs with τⱼ ≤ θ
        # and T is that of the positive signs less e. So the best θ is a weighted quantile.
        members = np.flatnonzero(self.groups[group])
        order = members[np.argsort(tau[members])]
        ends = np.concatenate([[-np.inf], tau[order], [np.inf]])
        reaches, passes = self._crossings(order, group)
        return ends[reaches], ends[passes]

    def _squared_slope(self, tau: Vector, b: float) -> float:
        slack = np.maximum(self.signs * (tau - b), 0.0)
        return float(self.totals[0] - 2 * (self.signs * self.costs) @ slack)

    def _slopes(self, order: Indices, group: int) -> Vector:
        """M − T after none, one, two, ... of the constraints in `order`."""
        costs = self.costs[order]
        threshold = costs[self.signs[order] > 0].sum() - self.totals[group]
        return np.concatenate([[0.0], np.cumsum(costs)]) - threshold

    def _crossings(self, order: Indices, group: int) -> tuple[int, int]:
        """How many constraints of `order` it takes for M to reach T, and to pass it."""
        slopes = self._slopes(order, group)
        reaches, passes = np.searchsorted(slopes, 0, "left"), np.searchsorted(slopes, 0, "right")
        return min(int(reaches), order.size), max(int(passes), 1)


def middle(low: float, high: float) -> float:
    """The middle of an interval, or its finite end."""
    finite = [end for end in (low, high) if math.isfinite(end)]
    return float(sum(finite) / len(finite)) if finite else 0.0
