"""The exact root of a monotone, piecewise linear function of one variable."""

from collections.abc import Callable

import numpy as np

from cvxsvm._util.arrays import Vector


def piecewise_linear_root(function: Callable[[float], float], kinks: Vector) -> float:
    """Where a non-decreasing `function`, linear between its `kinks`, first reaches zero.

    If it never crosses zero, the outermost kink on the side where it comes closest.
    """
    points = np.sort(kinks[np.isfinite(kinks)])
    if points.size == 0:
        points = np.zeros(1)
    reach = max(abs(points[0]), abs(points[-1])) or 1.0
    points = np.concatenate([[points[0] - reach], points, [points[-1] + reach]])
    low, high = 0, points.size - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if function(points[middle]) < 0 else (low, middle)
    left, right = points[low], points[high]
    at_left, at_right = function(left), function(right)
    if not at_right > at_left:
        return float(right if low == 0 else left)
    # Measure from the nearer end: the other may be many orders of magnitude away.
    near, at_near = (left, at_left) if abs(at_left) < abs(at_right) else (right, at_right)
    return float(near - at_near * ((right - left) / (at_right - at_left)))
