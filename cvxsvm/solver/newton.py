"""One proximal-point step on the dual, found by a semismooth Newton method on the primal.

With centre ā and step σ, the dual less ‖a − ā‖²/(2σ) has a smooth primal, in which

    aⱼ(r) = clip(uⱼ, 0, Uⱼ),      uⱼ = (āⱼ + σrⱼ)/(1 + σdⱼ).

Its gradient is (w − wₐ, e − Aa), and it is quadratic while the set of free aⱼ stays the same. The
proximal term keeps a singular kernel block harmless, where swapping active sets would stall.
"""

from dataclasses import dataclass

import numpy as np

from cvxsvm._util.arrays import Indices, Vector
from cvxsvm._util.roots import piecewise_linear_root
from cvxsvm.solver.iterate import Iterate
from cvxsvm.solver.newton_system import NewtonSystem
from cvxsvm.solver.run import Run

_MOST_STEPS = 60


def proximal_step(system: NewtonSystem, centre: Iterate, run: Run) -> tuple[Iterate, bool]:
    """The next centre, by Newton steps with an exact line search; and whether they settled."""
    caps, stiffness = system.program.caps, system.stiffness
    point = _unclipped(system, centre)
    settled = False
    for _ in range(_MOST_STEPS):
        sides = _sides(point.a, caps)
        step = _direction(system, point, sides, run)
        if not 0 < step.descent < np.inf:
            settled = step.descent == 0
            break
        exact = step.is_newton and np.array_equal(_sides(point.a + step.change.a, caps), sides)
        point = point.moved(step.change, 1.0 if exact else _line_search(system, point.a, step))
        moved = np.clip(point.a, 0.0, caps) - centre.a
        settled = step.is_newton and (exact or step.descent <= 1e-3 * moved @ (moved / stiffness))
        if settled or run.expired:
            break
    return _clipped(point, caps), settled


def active_set_step(system: NewtonSystem, centre: Iterate, run: Run) -> Iterate | None:
    """The same centre by full Newton steps, or None as soon as they stop making progress.

    Where K is well conditioned these need a tenth as many steps, even with a very large σ.
    """
    caps, point = system.program.caps, _unclipped(system, centre)
    sides = _sides(centre.a, caps)
    sides = np.where(sides == _sides(point.a, caps), sides, 0)
    fewest, setbacks = np.inf, 0
    while setbacks < 2 and not run.expired:
        step = _direction(system, point, sides, run)
        if not (step.is_newton and step.descent < np.inf):
            break
        point = point.moved(step.change, 1.0)
        # A multiplier that would leap from one bound to the other is freed first.
        turns = np.sign(_sides(point.a, caps) - sides)
        if (count := int(np.count_nonzero(turns))) == 0:
            return _clipped(point, caps)
        sides = sides + turns
        fewest, setbacks = min(fewest, count), setbacks + (count >= fewest) + (count > 2 * fewest)
    return None


@dataclass(frozen=True, eq=False)
class _Step:
    change: Iterate
    square: float  # ‖Δw‖².
    descent: float  # Minus the slope along the step.
    is_newton: bool


def _unclipped(system: NewtonSystem, centre: Iterate) -> Iterate:
    """The point with u in the place of a."""
    program = system.program
    slope = program.residuals(centre.g, centre.offsets) - program.diagonal * centre.a
    return Iterate(centre.a + system.stiffness * slope, centre.w, centre.g, centre.offsets)


def _clipped(point: Iterate, caps: Vector) -> Iterate:
    return Iterate(np.clip(point.a, 0.0, caps), point.w, point.g, point.offsets)


def _sides(u: Vector, caps: Vector) -> Indices:
    """−1 at zero, +1 at the cap, 0 where free."""
    return np.subtract(u >= caps, u <= 0, dtype=np.intp)


def _direction(system: NewtonSystem, point: Iterate, sides: Indices, run: Run) -> _Step:
    program, space, stiffness = system.program, system.space, system.stiffness
    free = np.flatnonzero(sides == 0)
    a = np.where(sides > 0, program.caps, 0.0)
    a[free] = point.a[free]
    mismatch, imbalance = system.gradient(a, point.w)
    # An offset with no free constraint has no curvature: it slides alone until it frees one.
    slide = -imbalance * ~program.groups[:, free].any(axis=1) / system.sigma
    if slide.any():
        d_w, d_offsets, d_a = np.zeros_like(point.w), slide, np.zeros(free.size)
    else:
        d_w, d_offsets, d_a = system.step(free, mismatch, imbalance)
    run.newton_steps += 1

    d_g = space.values(d_w)
    d_u = -stiffness * (program.signs * d_g + d_offsets @ program.equalities)
    d_u[free] = d_a  # The same in theory, without the rounding that σ would magnify.
    square = space.square(d_w, d_g)
    descent = square + d_a @ (d_a / stiffness[free]) + system.sigma * slide @ slide
    return _Step(Iterate(d_u, d_w, d_g, d_offsets), square, float(descent), not slide.any())


def _line_search(system: NewtonSystem, u: Vector, step: _Step) -> float:
    """The exact minimum along the step, where the slope is piecewise linear."""
    caps, d_u = system.program.caps, step.change.a
    a, d_r = np.clip(u, 0.0, caps), d_u / system.stiffness

    def slope(t: float) -> float:
        moved = np.minimum(np.maximum(u + t * d_u, 0.0), caps) - a
        return t * step.square + moved @ d_r - step.descent

    kinks = np.concatenate([[0.0, 1.0], -u / d_u, (caps - u) / d_u])
    return piecewise_linear_root(slope, kinks[kinks >= 0])
