"""The Burges–Crisp test, and the interval of b (Burges and Crisp, "Uniqueness of the SVM
solution", NIPS 12).

With w at its optimum the objective is convex and piecewise linear in b. So an optimal b is the only
one unless a one-sided slope is zero there. With margins mᵢ = yᵢf(xᵢ), that is:

    b can increase  ⇔  Σ{Cᵢ: yᵢ = −1, mᵢ ≤ 1} = Σ{Cᵢ: yᵢ = +1, mᵢ < 1}
    b can decrease  ⇔  Σ{Cᵢ: yᵢ = +1, mᵢ ≤ 1} = Σ{Cᵢ: yᵢ = −1, mᵢ < 1}

In the standard form mᵢ ≤ 1 reads rⱼ ≥ 0, each offset has its own two conditions, and the term eθ
adds ±e to their left sides. The sums are exact: one rounding would turn an interval into a point.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import scipy.optimize

from cvxsvm._util.arrays import Indices, Matrix, Vector
from cvxsvm.arithmetic.ball import UNIT_ROUNDOFF
from cvxsvm.certificate.model_error import OptimalSet
from cvxsvm.problems import StandardForm
from cvxsvm.problems.standard_form import middle
from cvxsvm.solution import Solution

_DECADES = 12  # A stretch that is still nearly flat at 10¹² times the size of f has no end.


@dataclass(frozen=True)
class Condition:
    name: str
    on_or_inside: Fraction  # The left side.
    strictly_inside: Fraction

    @property
    def holds(self) -> bool:
        return self.on_or_inside == self.strictly_inside


def conditions(form: StandardForm, sides: Indices) -> list[Condition]:
    """Both conditions for each offset. `sides` is the sign of each residual rⱼ."""
    found = []
    for members, e in zip(form.groups, form.exact_rhs, strict=True):
        on_or_inside, inside = members & (sides >= 0), members & (sides > 0)
        found += [
            Condition(
                "b can increase", form.exact_mass(on_or_inside, -1) + e, form.exact_mass(inside, +1)
            ),
            Condition(
                "b can decrease", form.exact_mass(on_or_inside, +1) - e, form.exact_mass(inside, -1)
            ),
        ]
    return found


def sides_between_breakpoints(optimal_set: OptimalSet) -> Indices | None:
    """The sides at the optimal w, and at offsets where some group's two slopes are both zero.

    A constraint whose side the enclosure of w leaves open gets 0. None if there is no such group.
    """
    form, tau = optimal_set.pair.form, optimal_set.breakpoints()
    if form.loss.smooth or not (
        form.loss.bounded and form.rhs.size and np.isfinite(tau.radius).all()
    ):
        return None
    # Past a finite end of an endless interval, any point clear of that end will do.
    step = 4 * tau.radius.max() + np.abs(tau.mid).max() + 1
    ranges = form.offset_ranges(tau.mid)
    inner = np.array(
        [middle(*ends) + step * np.sign(ends[np.isinf(ends)]).sum() for ends in ranges]
    )
    residuals = (tau - form.by_constraint(inner)).signed(form.signs)
    sides = 1 * (residuals.lower > 0) - (residuals.upper < 0)
    increase = conditions(form, sides)[::2]
    flat = [
        it.holds and sides[members].all() for it, members in zip(increase, form.groups, strict=True)
    ]
    return sides if any(flat) else None


class OffsetProfile:
    """The objective as a function of the offsets, with w held at the solution's.

    Offsets count from the solution's, in the scale of the standard form; `intercepts` turns them
    into the user's b.
    """

    def __init__(self, solution: Solution) -> None:
        self._solution, self._form = solution, solution.problem.form
        self._own = solution.certificate.pair.offsets
        self._tau = self._form.signs * solution.certificate.residuals

    def optimal_ranges(self) -> Matrix:
        return np.sort(self._form.offset_ranges(self._tau))

    def near_ranges(self, allowance: float) -> Matrix:
        """For each offset, the values that cost at most `allowance` more than the best."""
        ranges = self.optimal_ranges()
        if self._form.hard:
            return ranges
        ends = [
            [self._end(group, low, -1, allowance), self._end(group, high, 1, allowance)]
            for group, (low, high) in enumerate(ranges)
        ]
        return np.array(ends).reshape(-1, 2)

    @np.errstate(all="ignore")
    def intercepts(self, ranges: Matrix) -> tuple[float, float]:
        if ranges.size == 0:
            return self._solution.b, self._solution.b
        solution = self._solution
        if not solution.problem.divides or solution.rho == 0:
            low, high = solution.b + ranges.mean(axis=0) + 0.0
            return float(low), float(high)
        # b/ρ = (θ₊ + θ₋)/(θ₋ − θ₊) is extreme at a corner. Without an end it tends to ±1.
        corners = [
            (plus + minus) / (minus - plus) if np.isfinite(plus + minus) else np.sign(plus + minus)
            for plus in ranges[0] + self._own[0]
            for minus in ranges[1] + self._own[1]
        ]
        centring = solution.b - self._own.mean() / solution.divisor
        least, most = sorted(centring * factor for factor in self.factors(ranges))
        return float(np.nanmin(corners) + least), float(np.nanmax(corners) + most)

    @np.errstate(all="ignore")
    def factors(self, ranges: Matrix) -> tuple[float, float]:
        """The solution's margin ρ over the greatest one in these ranges, and over the least."""
        rho = self._solution.divisor
        least, greatest = rho / (rho + (ranges[1, ::-1] - ranges[0]) / 2)
        return float(least), float(greatest)

    def rise(self, intercepts: Vector) -> Vector:
        """How much the objective exceeds the solution's at each b, with all else unchanged."""
        shifts = (intercepts - self._solution.b) * self._solution.divisor
        return np.array(
            [sum(self._rise(k, 0.0, shift) for k in range(self._own.size)) for shift in shifts]
        )

    def _rise(self, group: int, start: float, end: float) -> float:
        form, members = self._form, self._form.groups[group]
        before, after = (
            np.maximum(form.signs[members] * (self._tau[members] - theta), 0.0)
            for theta in (start, end)
        )
        if form.hard:
            return np.inf if after.max() > before.max() else 0.0
        change = form.loss.value(after) - form.loss.value(before)
        return float(form.C[members] @ change + form.rhs[group] * (end - start))

    def _end(self, group: int, best: float, direction: int, allowance: float) -> float:
        def excess(distance: float) -> float:
            return self._rise(group, best, best + direction * distance) - allowance

        far = float(np.abs(self._tau).max()) or 1.0
        for _ in range(_DECADES if np.isfinite(best) else 0):
            if excess(far) > 0:
                return best + direction * scipy.optimize.brentq(
                    excess, 0, far, xtol=8 * UNIT_ROUNDOFF * far, disp=False
                )
            far *= 10
        return direction * np.inf
