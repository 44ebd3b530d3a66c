"""Shrinking: work on the active candidates alone, with the other multipliers held at their bounds
(Joachims, "Making large-scale SVM learning practical", 1999)."""

from collections.abc import Callable

import numpy as np

from cvxsvm._util.arrays import Indices, Mask, Vector
from cvxsvm.problems import QP
from cvxsvm.solver.iterate import Iterate, violations
from cvxsvm.solver.spaces import FeatureSpace, Space

_ALL_AT_ONCE = 400  # On so few constraints, choosing among them saves nothing.
# Candidates for each free and each violated constraint, and beyond those. With fewer, a second
# round is often needed.
_PER_FREE, _PER_VIOLATED, _RESERVE = 1.5, 3, 100

# From a subproblem, its space, its start and the others' share of wₐ, to a better point.
Improve = Callable[[QP, Space, Iterate, Vector], Iterate]


def active_candidates(qp: QP, point: Iterate) -> Mask:
    """The free and the violated constraints, and a reserve of those nearest the margin."""
    if qp.size <= _ALL_AT_ONCE:
        return np.ones(qp.size, bool)
    violation = violations(qp, point.a, qp.residuals(point.g, point.offsets))
    is_free = (point.a > 0) & (point.a < qp.U)
    violated = int(np.count_nonzero((violation > 0) & ~is_free))
    violation[is_free] = np.inf
    count = min(int(_PER_FREE * is_free.sum()) + _PER_VIOLATED * violated + _RESERVE, qp.size)
    chosen = np.zeros(qp.size, bool)
    chosen[np.argpartition(-violation, count - 1)[:count]] = True
    return chosen


def on_part(
    qp: QP, space: Space, rest: Space, point: Iterate, chosen: Indices, improve: Improve
) -> Iterate:
    """Improve the chosen constraints in their own `space`; all values then follow in `rest`."""
    a = point.a.copy()
    a[chosen] = 0.0
    if isinstance(rest, FeatureSpace):
        w, fixed = point.w, rest.combine(qp.signs * a)
    else:
        w, fixed = point.w[chosen], np.zeros(chosen.size)
    s, p, C = qp.signs[chosen], qp.targets[chosen], qp.C[chosen]
    part = QP(signs=s, targets=p, C=C, rhs=qp.rhs - qp.A @ a, loss=qp.loss)
    start = Iterate(point.a[chosen], w, point.g[chosen], point.offsets)
    end = improve(part, space, start, fixed)
    a[chosen] = end.a
    moved = moved_to(qp, rest, point, a, end.w, end.offsets)
    moved.g[chosen] = end.g
    return moved


def moved_to(
    qp: QP, space: Space, point: Iterate, a: Vector, w: Vector, offsets: Vector
) -> Iterate:
    """Features keep their own w, which holds digits that wₐ cannot. With a kernel, w is wₐ."""
    if isinstance(space, FeatureSpace):
        return Iterate(a, w, space.values(w), offsets)
    return Iterate(a, qp.signs * a, point.g + space.values(qp.signs * a - point.w), offsets)
