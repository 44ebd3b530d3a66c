"""A primal and a dual point together, and the solver's own working estimate of their gap."""

from dataclasses import dataclass

import numpy as np

from cvxsvm._util.arrays import Vector
from cvxsvm._util.roots import piecewise_linear_root
from cvxsvm.problems import Program
from cvxsvm.solver.spaces import FeatureSpace, Space

GOAL = 8e-3  # The relative gap to which OSQP takes every problem.


@dataclass(frozen=True, eq=False)
class Iterate:
    a: Vector
    w: Vector  # As its space holds it.
    g: Vector  # ⟨w, φⱼ⟩ for each constraint.
    offsets: Vector

    def moved(self, change: "Iterate", t: float) -> "Iterate":
        return Iterate(
            self.a + t * change.a,
            self.w + t * change.w,
            self.g + t * change.g,
            self.offsets + t * change.offsets,
        )


def complementarity(program: Program, a: Vector, r: Vector, cap: float = np.inf) -> Vector:
    """Each constraint's share of the gap, with costs above `cap` counted as `cap`."""
    slack = np.maximum(r, 0.0)
    if program.squared:
        shortfall = np.abs(slack - program.diagonal * a)
        return shortfall * np.minimum(program.costs * shortfall, cap) + a * (slack - r)
    cap = min(cap, a.sum() or 1.0) if program.hard else cap
    return (np.minimum(program.costs, cap) - a) * slack + a * (slack - r)


def gap_and_scale(
    program: Program, space: Space, point: Iterate, floor: float
) -> tuple[float, float]:
    """The gap as the first stage measures it, and what it is relative to.

    Two things would keep the true gap near 1 until the very end, although the point is close: a
    cost far above every multiplier, and the distance from w to wₐ along a column of huge values.
    Both count only up to a limit.
    """
    a, r = point.a, program.residuals(point.g, point.offsets)
    gap = complementarity(program, a, r, 100 * a.max() or np.inf).sum()
    dual = dual_value(program, a, space.square(point.w, point.g))
    if isinstance(space, FeatureSpace):
        mismatch = space.combine(program.signs * a) - point.w
        dual -= mismatch @ point.w
        gap += min(mismatch @ mismatch / 2, 100 * gap)
    return float(gap), float(max(abs(dual), abs(dual + gap), floor, 1e-300))


def dual_value(program: Program, a: Vector, square: float) -> float:
    return float((program.targets - program.diagonal * a / 2) @ a - square / 2)


def violations(program: Program, a: Vector, r: Vector) -> Vector:
    """The dual's slope along each multiplier that can follow it; elsewhere, minus its size."""
    slope = r - program.diagonal * a
    can_follow = np.where(slope > 0, a < program.caps, a > 0)
    return np.where(can_follow, np.abs(slope), -np.abs(slope))


def project(program: Program, a: Vector) -> Vector:
    """A feasible point near `a` that keeps on their bounds as many multipliers as it can."""
    a = np.clip(a, 0.0, program.caps)
    for members, total in zip(program.groups, program.totals, strict=True):
        for movable in (members & (a > 0) & (a < program.caps), members & (a > 0), members):
            rest = total - (program.signs * a)[members & ~movable].sum()
            s, caps = program.signs[movable], program.caps[movable]
            if movable is members or -caps[s < 0].sum() <= rest <= caps[s > 0].sum():
                a[movable] = _shifted(a[movable], s, caps, rest)
                break
    return a


def _shifted(a: Vector, signs: Vector, caps: Vector, total: float) -> Vector:
    def moved(step: float) -> Vector:
        return np.minimum(np.maximum(a + step * signs, 0.0), caps)

    if a.size == 0 or signs @ a == total:
        return a
    kinks = np.concatenate([-signs * a, signs * (caps - a)])
    return moved(piecewise_linear_root(lambda step: signs @ moved(step) - total, kinks))
