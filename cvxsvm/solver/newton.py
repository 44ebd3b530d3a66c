"""Refinement, from OSQP's answer to the last digits: the proximal-point method on the dual, with a
semismooth Newton method inside (Li, Sun and Toh, "A highly efficient semismooth Newton augmented
Lagrangian method for solving Lasso problems", 2018, here for the standard form).

With centre ā and step length λ, the dual less ‖a − ā‖²/(2λ) has a smooth primal, in which

    aⱼ(r) = clip(uⱼ, 0, Uⱼ),      uⱼ = (āⱼ + λrⱼ)/(1 + λdⱼ).

Its gradient is (w − wₐ, e − Aa), and it is quadratic while the set of free aⱼ stays the same. The
proximal term keeps a singular kernel block harmless, where swapping active sets would stall. The
minimiser is the next centre, and λ rises as fast as Newton's method can follow.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from cvxsvm._util.arrays import Indices, Vector
from cvxsvm._util.roots import piecewise_linear_root
from cvxsvm.arithmetic.ball import UNIT_ROUNDOFF
from cvxsvm.problems import QP
from cvxsvm.solver.iterate import Iterate, complementarity, dual_value, project, violations
from cvxsvm.solver.kkt_system import KKTSystem
from cvxsvm.solver.monitor import Monitor
from cvxsvm.solver.shrinking import active_candidates, moved_to, on_part
from cvxsvm.solver.spaces import KernelSpace, Space

# Limits that only a failing solve reaches: on rounds of shrinking, on centres, and on Newton steps.
_MOST_ROUNDS, _MOST_CENTRES, _MOST_STEPS = 30, 60, 60
_GOAL = 1e-14  # The relative gap to aim for: about what rounding allows.
# An objective counts up to this times ‖w‖²: the rest is a loss that any w has.
_MOST_CONSTANT = 100
_LOST = 1e6  # A gap this many times the best one means that rounding has taken over.
_SETTLED = 1e-3  # A step that gains this share of the proximal term ends the search for a centre.
# λ, in multiples of its first value: for a leap, and at most, past which 1/λ is lost in rounding.
_LEAP, _LONGEST = 1e5, 1e12
_MOST_MAGNIFIED = 100  # After a leap, λ times a violation may be this many times the largest α.
_FAST = 1e-2  # While each centre cuts the gap to this share, λ stays, and so does the factor.
# λ is multiplied by the first over steps^1.5, for the Newton steps that the last centre took, but
# at least by the second; or by the third, if they did not settle.
_MOST_GROWTH, _LEAST_GROWTH, _RETREAT = 100, 3, 0.3
# A full step that leaves no fewer multipliers on the wrong side is a setback. One that cuts the
# fewest yet to this share clears the record.
_MOST_SETBACKS, _PROGRESS = 3, 0.7
_UNSETTLED, _FEW_LEAVING = 0.5, 8  # If more of the free ones leave at once, the steps are too long.
# Violators are near-copies of each other. So one step frees only this share more, or this many.
_ENTERING, _FEW_ENTERING = 0.15, 50
# Centres to wait for the gap to halve: with neither the goal nor rounding missed, one, or both.
_PATIENCE = 0, 2, 12
_AT_ROUNDING = 1e-12  # A violation of this share of g may be all rounding.
_LEAST_VIOLATION = 1e-6  # Of f. A smaller one would make the first λ too long.


def refine(qp: QP, space: Space, single: Space, point: Iterate, monitor: Monitor) -> Iterate:
    """Polish the active candidates, then test them all. For that the values of `single` will do."""
    point = moved_to(qp, single, point, project(qp, point.a), point.w, point.offsets)
    chosen = np.zeros(qp.size, bool)
    for _ in range(_MOST_ROUNDS):
        joining = np.flatnonzero(active_candidates(qp, point) & ~chosen)
        chosen[joining] = True
        members = np.flatnonzero(chosen)
        part = space.part(members)
        if single.rough and isinstance(space, KernelSpace):
            # The part keeps the free rows' kernel values, which Newton's method needs next.
            free = chosen & (point.a > 0) & (point.a < qp.U)
            of_free = part.values((point.w * free)[members])[np.searchsorted(members, joining)]
            point.g[joining] = of_free + space.values(point.w * ~free, joining)
        square = space.square(point.w, point.g)
        scale = min(abs(dual_value(qp, point.a, square)), _MOST_CONSTANT * square)
        improve = partial(polish, goal=_GOAL * scale, monitor=monitor)
        point = on_part(qp, part, single, point, members, improve)
        if chosen.all() or monitor.expired:
            break
        violation = _violations(qp, point)
        if not violation[~chosen].max() > violation[chosen].max(initial=0):
            break
    return point


def polish(
    qp: QP,
    space: Space,
    point: Iterate,
    fixed: Vector,
    goal: float,
    monitor: Monitor,
    noise: float = 0.0,
) -> Iterate:
    """The best centre found on the way to a gap of `goal`. wₐ is `fixed` + Σ sⱼaⱼφⱼ.

    A violation up to `noise` is known to be rounding.
    """
    first, best, best_gap, waited = _first_length(qp, point), point, np.inf, 0
    with suppress(np.linalg.LinAlgError):
        # Where K is well conditioned, one leap with a very long λ does nearly all of the work.
        system = KKTSystem(qp, space, fixed, _LEAP * first)
        leap, landed = _full_steps(system, point, monitor)
        point = _clipped(leap, qp.U) if landed else point
        magnified = system.length * _violations(qp, point).max()
        if not (landed := landed and magnified <= _MOST_MAGNIFIED * point.a.max()):
            system = KKTSystem(qp, space, fixed, first)
        for _ in range(_MOST_CENTRES):
            before = monitor.newton_steps
            point, settled = _next_centre(system, point, monitor)
            gap, at_rounding = _measure(system, point, noise)
            is_fast = gap < _FAST * best_gap < np.inf or landed
            waited, landed = 0 if gap < best_gap / 2 else waited + 1, False
            if gap <= max(best_gap, goal):
                best, best_gap = point, gap
            patience = _PATIENCE[int(gap > goal) + (not at_rounding)]
            if waited >= patience or monitor.expired or not gap < _LOST * max(best_gap, goal):
                break
            if not (is_fast or (at_rounding and system.is_dear)):
                steps = max(monitor.newton_steps - before, 1)
                growth = max(_MOST_GROWTH / steps**1.5, _LEAST_GROWTH) if settled else _RETREAT
                system = KKTSystem(qp, space, fixed, min(system.length * growth, _LONGEST * first))
    return best


def _next_centre(system: KKTSystem, centre: Iterate, monitor: Monitor) -> tuple[Iterate, bool]:
    """By full Newton steps, and then by steps with an exact line search. Also if they settled."""
    U, (point, settled) = system.qp.U, _full_steps(system, centre, monitor)
    for _ in range(0 if settled else _MOST_STEPS):
        sides = _sides(point.a, U)
        step = _direction(system, point, sides, monitor)
        if not 0 < step.descent < np.inf:
            settled = step.descent == 0
            break
        exact = step.is_newton and np.array_equal(_sides(point.a + step.change.a, U), sides)
        point = point.moved(step.change, 1.0 if exact else _line_search(system, point.a, step))
        moved = np.clip(point.a, 0.0, U) - centre.a
        small = step.descent <= _SETTLED * moved @ (moved / system.stiffness)
        if (settled := step.is_newton and (exact or small)) or monitor.expired:
            break
    return _clipped(point, U), settled


def _full_steps(system: KKTSystem, centre: Iterate, monitor: Monitor) -> tuple[Iterate, bool]:
    """The primal-dual active-set method from the centre's own free set, while it makes progress.

    Returns the point at which fewest multipliers were on the wrong side, and whether none was.
    """
    U, point = system.qp.U, _unclipped(system, centre)
    sides, best, fewest, last, setbacks = _sides(centre.a, U), point, np.inf, np.inf, 0
    while setbacks < _MOST_SETBACKS and not monitor.expired:
        step = _direction(system, point, sides, monitor)
        if not (step.is_newton and step.descent < np.inf):
            break
        point = point.moved(step.change, 1.0)
        # A multiplier that would jump from one bound to the other is freed first.
        turns = np.sign(_sides(point.a, U) - sides)
        if (count := int(np.count_nonzero(turns))) == 0:
            return point, True
        free, entering = np.count_nonzero(sides == 0), np.flatnonzero(turns * sides)
        if count < fewest:
            best, fewest, setbacks = point, count, setbacks * (count > _PROGRESS * fewest)
        setbacks += count >= last
        if count - entering.size > max(_UNSETTLED * free, _FEW_LEAVING):
            break
        last = count
        if entering.size > (most := max(int(_ENTERING * free), _FEW_ENTERING)):
            depth = np.where(sides < 0, point.a, U - point.a)[entering]
            turns[entering[np.argsort(-depth)[most:]]] = 0
        sides = sides + turns
    return best, False


@dataclass(frozen=True, eq=False)
class _Step:
    change: Iterate
    square: float  # ‖Δw‖².
    descent: float  # Minus the slope along the step.
    is_newton: bool


def _unclipped(system: KKTSystem, centre: Iterate) -> Iterate:
    """The point with u in the place of a."""
    slope = system.qp.residuals(centre.g, centre.offsets) - system.qp.ridge * centre.a
    return Iterate(centre.a + system.stiffness * slope, centre.w, centre.g, centre.offsets)


def _clipped(point: Iterate, U: Vector) -> Iterate:
    return Iterate(np.clip(point.a, 0.0, U), point.w, point.g, point.offsets)


def _sides(u: Vector, U: Vector) -> Indices:
    """−1 at zero, +1 at the upper bound, 0 where free."""
    return np.subtract(u >= U, u <= 0, dtype=np.intp)


def _direction(system: KKTSystem, point: Iterate, sides: Indices, monitor: Monitor) -> _Step:
    qp, space, stiffness = system.qp, system.space, system.stiffness
    free = np.flatnonzero(sides == 0)
    a = np.where(sides > 0, qp.U, 0.0)
    a[free] = point.a[free]
    mismatch, imbalance = system.gradient(a, point.w)
    # An offset with no free constraint has no curvature: it slides alone until it frees one.
    slide = -imbalance * ~qp.groups[:, free].any(axis=1) / system.length
    if slide.any():
        d_w, d_offsets, d_a = np.zeros_like(point.w), slide, np.zeros(free.size)
    else:
        d_w, d_offsets, d_a = system.step(free, mismatch, imbalance)
    monitor.newton_steps += 1

    d_g = space.values(d_w)
    d_u = -stiffness * (qp.signs * d_g + d_offsets @ qp.A)
    d_u[free] = d_a  # The same in theory, without the rounding that λ would magnify.
    square = space.square(d_w, d_g)
    descent = square + d_a @ (d_a / stiffness[free]) + system.length * slide @ slide
    return _Step(Iterate(d_u, d_w, d_g, d_offsets), square, float(descent), not slide.any())


def _line_search(system: KKTSystem, u: Vector, step: _Step) -> float:
    """The exact minimum along the step, where the slope is piecewise linear."""
    U, d_u = system.qp.U, step.change.a
    a, d_r, end = np.clip(u, 0.0, U), d_u / system.stiffness, np.inf

    def slope(t: float) -> float:
        moved = np.minimum(np.maximum(u + t * d_u, 0.0), U) - a
        return t * step.square + moved @ d_r - step.descent

    if slope(1.0) >= 0:  # Then only the few multipliers that the full step moves play a part.
        moving, end = np.flatnonzero(np.clip(u + d_u, 0.0, U) != a), 1.0
        u, d_u, U, a, d_r = u[moving], d_u[moving], U[moving], a[moving], d_r[moving]
    kinks = np.concatenate([[0.0, 1.0], -u / d_u, (U - u) / d_u])
    return piecewise_linear_root(slope, kinks[(kinks >= 0) & (kinks <= end)])


def _violations(qp: QP, point: Iterate) -> Vector:
    return violations(qp, point.a, qp.residuals(point.g, point.offsets))


def _first_length(qp: QP, point: Iterate) -> float:
    """A λ at which a typical violation moves a multiplier by a typical multiplier."""
    a, violation = point.a, np.maximum(_violations(qp, point), 0.0)
    size = np.abs(qp.targets).mean() + np.abs(point.g).mean() or 1.0
    typical = (violation @ violation) / (violation.sum() or 1.0)
    multiplier = (a @ a) / a.sum() if a.any() else min(qp.C.mean(), 1.0)
    return float(multiplier / max(typical, _LEAST_VIOLATION * size))


def _measure(system: KKTSystem, point: Iterate, noise: float) -> tuple[float, bool]:
    """The gap, and whether rounding may be all that is left of the optimality conditions.

    The gap alone is not enough to stop on: it holds only the square of some errors in w.
    """
    qp, space = system.qp, system.space
    mismatch, imbalance = system.gradient(point.a, point.w)
    r, d_g = qp.residuals(point.g, point.offsets), space.values(mismatch)
    gap = complementarity(qp, point.a, r).sum() + space.square(mismatch, d_g) / 2
    gap += np.abs(imbalance).sum() * np.abs(r).max()
    largest = np.abs(point.g).max()
    rounding = (
        noise + _AT_ROUNDING * largest + 4 * UNIT_ROUNDOFF * (np.abs(qp.targets).max() + largest)
    )
    return float(gap), bool(max(violations(qp, point.a, r).max(), np.abs(d_g).max()) <= rounding)
