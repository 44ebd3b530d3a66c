"""Working on the constraints that are still in doubt, with the others held at their bounds."""

from collections.abc import Callable

import numpy as np

from cvxsvm._util.arrays import Indices, Mask, Vector
from cvxsvm.problems import Program
from cvxsvm.solver.iterate import Iterate, violations
from cvxsvm.solver.spaces import FeatureSpace, Space

_ALL_AT_ONCE = 400  # On so few constraints, choosing among them saves nothing.

# From a part, its space, its starting point and the others' share of wₐ, to a better point.
Improve = Callable[[Program, Space, Iterate, Vector], Iterate]


def in_doubt(program: Program, point: Iterate) -> Mask:
    """The free and the violated constraints, and a reserve of those nearest the margin."""
    if program.size <= _ALL_AT_ONCE:
        return np.ones(program.size, bool)
    a = point.a
    violation = violations(program, a, program.residuals(point.g, point.offsets))
    is_free = (a > 0) & (a < program.caps)
    violated = int(np.count_nonzero((violation > 0) & ~is_free))
    violation[is_free] = np.inf
    count = min(int(1.5 * is_free.sum()) + 3 * violated + 100, program.size)
    doubtful = np.zeros(program.size, bool)
    doubtful[np.argpartition(-violation, count - 1)[:count]] = True
    return doubtful


def on_part(
    program: Program, space: Space, rest: Space, point: Iterate, chosen: Indices, improve: Improve
) -> Iterate:
    """Improve the chosen constraints in `space`; the others' values follow in `rest`."""
    a = point.a.copy()
    if isinstance(space, FeatureSpace):
        a[chosen] = 0.0
        w, fixed = point.w, space.combine(program.signs * a)
    else:
        w, fixed = point.w[chosen], np.zeros(chosen.size)
    start = Iterate(point.a[chosen], w, point.g[chosen], point.offsets)
    end = improve(program.part(chosen, point.a), space.part(chosen), start, fixed)
    a[chosen] = end.a
    moved = moved_to(program, rest, point, a, end.w, end.offsets)
    moved.g[chosen] = end.g
    return moved


def moved_to(
    program: Program, space: Space, point: Iterate, a: Vector, w: Vector, offsets: Vector
) -> Iterate:
    """Features keep their own w, which holds digits that wₐ cannot. With a kernel, w is wₐ."""
    if isinstance(space, FeatureSpace):
        return Iterate(a, w, space.values(w), offsets)
    w = program.signs * a
    return Iterate(a, w, point.g + space.values(w - point.w), offsets)
