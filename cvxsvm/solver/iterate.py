"""A primal and a dual point together, and the solver's own working estimate of their gap."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Vector
from cvxsvm._util.roots import piecewise_linear_root
from cvxsvm.arithmetic.ball import TINY
from cvxsvm.problems import QP
from cvxsvm.solver.spaces import FeatureSpace, Space

GOAL = 8e-3  # How near OSQP takes its objective to the optimum. Newton's method is quick after.
_MOST_COUNTED = 100  # See `gap_and_scale`.


@dataclass(frozen=True, eq=False)
class Iterate:
    a: Vector
    w: Any  # As its space holds it.
    g: Any  # ⟨w, φⱼ⟩ for each constraint.
    offsets: Vector

    def copy(self) -> Iterate:
        return Iterate(self.a.copy(), self.w.copy(), self.g.copy(), self.offsets.copy())

    def moved(self, change: Iterate, t: float) -> Iterate:
        return Iterate(
            self.a + t * change.a,
            self.w + t * change.w,
            self.g + t * change.g,
            self.offsets + t * change.offsets,
        )


def complementarity(qp: QP, a: Vector, r: Vector, most: float = np.inf) -> Vector:
    """Each constraint's share of the gap, with a C or a missing α above `most` counted as that."""
    slack = np.maximum(r, 0.0)
    if qp.loss.smooth:
        best = np.minimum(slack / qp.ridge, qp.U)
        miss = np.abs(best - a)
        inner = qp.ridge * np.minimum(miss / 2, most) + slack - qp.ridge * best
        return miss * inner + a * (slack - r)
    most = min(most, a.sum() or 1.0) if qp.hard else most
    return (np.minimum(qp.C, most) - a) * slack + a * (slack - r)


def gap_and_scale(qp: QP, space: Space, point: Iterate, floor: float) -> tuple[float, float]:
    """The gap as OSQP's stage measures it, and what it is relative to.

    Two things would keep the true gap near 1 until the very end, although the point is close: a
    cost far above every multiplier, and the distance from w to wₐ along a column of huge values.
    Each counts only up to `_MOST_COUNTED` times the rest.
    """
    a, r = point.a, qp.residuals(point.g, point.offsets)
    gap = complementarity(qp, a, r, _MOST_COUNTED * a.max() or np.inf).sum()
    dual = dual_value(qp, a, space.square(point.w, point.g))
    if isinstance(space, FeatureSpace):
        mismatch = space.combine(qp.signs * a) - point.w
        dual -= mismatch @ point.w
        gap += min(mismatch @ mismatch / 2, _MOST_COUNTED * gap)
    return float(gap), float(max(abs(dual), abs(dual + gap), floor, TINY))


def primal_value(qp: QP, point: Iterate) -> float:
    """For an explicit w, and a finite C."""
    slack = np.maximum(qp.residuals(point.g, point.offsets), 0.0)
    return float(point.w @ point.w / 2 + qp.rhs @ point.offsets + qp.C @ qp.loss.value(slack))


def dual_value(qp: QP, a: Vector, square: float) -> float:
    return float((qp.targets - qp.ridge * a / 2) @ a - square / 2)


def violations(qp: QP, a: Vector, r: Vector) -> Vector:
    """The dual's slope along each multiplier that can follow it; elsewhere, minus its size."""
    slope = r - qp.ridge * a
    can_follow = np.where(slope > 0, a < qp.U, a > 0)
    return np.where(can_follow, np.abs(slope), -np.abs(slope))


def project(qp: QP, a: Vector) -> Vector:
    """A feasible point near `a` that keeps on their bounds as many multipliers as it can."""
    a = np.clip(a, 0.0, qp.U)
    for members, total in zip(qp.groups, qp.rhs, strict=True):
        for movable in (members & (a > 0) & (a < qp.U), members & (a > 0), members):
            rest = total - (qp.signs * a)[members & ~movable].sum()
            s, U = qp.signs[movable], qp.U[movable]
            if movable is members or -U[s < 0].sum() <= rest <= U[s > 0].sum():
                a[movable] = _shifted(a[movable], s, U, rest)
                break
    return a


def _shifted(a: Vector, signs: Vector, U: Vector, total: float) -> Vector:
    def moved(step: float) -> Vector:
        return np.minimum(np.maximum(a + step * signs, 0.0), U)

    if a.size == 0 or signs @ a == total:
        return a
    # Most often the shift is too small to reach a bound.
    if ((shifted := a + (total - signs @ a) / a.size * signs) >= 0).all() and (shifted <= U).all():
        return shifted
    kinks = np.concatenate([-signs * a, signs * (U - a)])
    return moved(piecewise_linear_root(lambda step: signs @ moved(step) - total, kinks))
