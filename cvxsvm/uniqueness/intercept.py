"""The objective as a function of the offsets, with w held at the solution's."""

import numpy as np
import scipy.optimize

from cvxsvm._util.arrays import Matrix, Vector
from cvxsvm.solution import Solution


class OffsetProfile:
    """Offsets are in the scale of the general form; `intercepts` turns them into the user's b."""

    def __init__(self, solution: Solution) -> None:
        self._solution, self._form = solution, solution.problem.form
        self._tau = solution.certificate.optimal_set.breakpoints.mid
        self._own = solution.certificate.offsets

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

    def intercepts(self, ranges: Matrix) -> tuple[float, float]:
        if ranges.size == 0:
            return self._solution.b, self._solution.b
        low, high = ranges.mean(axis=0) / self._solution.divisor + 0.0
        return float(low), float(high)

    def rise(self, intercepts: Vector) -> Vector:
        """How much the objective exceeds the solution's at each b, with all else unchanged."""
        shifts = (intercepts - self._solution.b) * self._solution.divisor
        groups = list(enumerate(self._own))
        return np.array(
            [sum(self._rise(k, own, own + shift) for k, own in groups) for shift in shifts]
        )

    def _rise(self, group: int, start: float, end: float) -> float:
        form, members = self._form, self._form.groups[group]
        before, after = (
            np.maximum(form.signs[members] * (self._tau[members] - theta), 0.0)
            for theta in (start, end)
        )
        if form.hard:
            return np.inf if after.max() > before.max() else 0.0
        change = after**2 - before**2 if form.squared else after - before
        return float(form.costs[members] @ change + form.totals[group] * (end - start))

    def _end(self, group: int, best: float, direction: int, allowance: float) -> float:
        def excess(distance: float) -> float:
            return self._rise(group, best, best + direction * distance) - allowance

        far = float(np.abs(self._tau).max()) or 1.0
        for _ in range(12 if np.isfinite(best) else 0):
            if excess(far) > 0:
                return best + direction * scipy.optimize.brentq(excess, 0, far, xtol=1e-15 * far)
            far *= 10
        return direction * np.inf
