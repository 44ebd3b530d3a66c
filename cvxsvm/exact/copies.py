"""Margin constraints at one point can trade their multipliers freely, so a face needs only their
total. Each row's range then follows from the range of that total, in floats or in fractions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Indices
from cvxsvm.problems import StandardForm


@dataclass(frozen=True, eq=False)
class Copies:
    """A bundle is the constraints of one point and one offset. Its ends are sums of theirs."""

    rows: Indices  # Of each constraint,
    bundles: Indices  # and its bundle.
    first: Indices  # A constraint of each bundle.

    @staticmethod
    def of(form: StandardForm, margin: Indices) -> Copies:
        rows = form.rows[margin]
        labels = 2 * form.gram.originals()[rows] + (form.rhs.size == 2) * (form.signs[margin] > 0)
        if form.rhs.size == 2:  # A row in both groups of a ν-SVR must be followed on its own.
            twice = np.bincount(rows, minlength=1)[rows] > 1
            labels = np.where(twice, -1 - np.arange(rows.size), labels)
        _, first, bundles = np.unique(labels, return_index=True, return_inverse=True)
        return Copies(rows, bundles, first)

    def totals(self, values: Any) -> Any:
        return _sums(values, self.bundles, self.first.size)

    def ranges(self, low: Any, high: Any, extreme: Any) -> tuple[Indices, Any, Any]:
        """The rows, and the least and the greatest sum of each one's variables.

        `low` and `high` are the finite ends of each variable. `extreme(chosen, sign)` is the least
        (−1) or the greatest (+1) sum over the bundles that the mask `chosen` marks.
        """
        rows, members = np.unique(self.rows, return_inverse=True)
        own_low, own_high = _sums(low, members, rows.size), _sums(high, members, rows.size)
        least, most = np.full(rows.size, self.first.size), np.zeros(rows.size, int)
        np.minimum.at(least, members, self.bundles)
        np.maximum.at(most, members, self.bundles)
        pairs, kinds = np.unique(np.column_stack([least, most]), axis=0, return_inverse=True)
        ends, lows, highs = np.empty((len(pairs), 4), low.dtype), *map(self.totals, (low, high))
        for k, pair in enumerate(pairs):
            chosen = np.isin(np.arange(self.first.size), pair)
            box = lows[chosen].sum(), highs[chosen].sum()
            ends[k] = extreme(chosen, -1), extreme(chosen, 1), *box
        least, most, all_low, all_high = ends[kinds].T
        return (
            rows,
            np.maximum(own_low, least - (all_high - own_high)),
            np.minimum(own_high, most - (all_low - own_low)),
        )


def _sums(values: Any, labels: Indices, count: int) -> Any:
    sums = np.zeros(count, values.dtype)
    np.add.at(sums, labels, values)
    return sums
