"""A sequence of proximal-point steps, with σ raised as fast as Newton's method can follow."""

from contextlib import suppress

import numpy as np

from cvxsvm._util.arrays import Vector
from cvxsvm.arithmetic.ball import UNIT_ROUNDOFF
from cvxsvm.problems import Program
from cvxsvm.solver.iterate import Iterate, complementarity, violations
from cvxsvm.solver.newton import active_set_step, proximal_step
from cvxsvm.solver.newton_system import NewtonSystem
from cvxsvm.solver.run import Run
from cvxsvm.solver.spaces import Space

_MOST_CENTRES = 60


def polish(
    program: Program, space: Space, point: Iterate, fixed: Vector, goal: float, run: Run
) -> Iterate:
    """The best point found on the way to a gap of `goal`. wₐ is `fixed` + Σ sⱼaⱼφⱼ."""
    first_sigma = _first_sigma(program, point)
    best, best_gap, waited = point, np.inf, 0
    with suppress(np.linalg.LinAlgError):
        system = NewtonSystem(program, space, fixed, 1e5 * first_sigma)
        leap = active_set_step(system, point, run)
        point = leap or point
        # So large a σ would magnify whatever an inexact solve has left of the violations.
        if leap is None or system.sigma * _worst_violation(program, leap) > 100 * leap.a.max():
            system, leap = NewtonSystem(program, space, fixed, first_sigma), None
        for _ in range(_MOST_CENTRES):
            before = run.newton_steps
            point, settled = proximal_step(system, point, run)
            gap, at_rounding = _measure(system, point)
            is_fast = gap < 1e-2 * best_gap < np.inf or leap is not None
            waited, leap = 0 if gap < best_gap / 2 else waited + 1, None
            if gap <= max(best_gap, goal):
                best, best_gap = point, gap
            patience = (0, 2, 12)[(gap > goal) + (not at_rounding)]
            if waited >= patience or run.expired or not np.isfinite(gap):
                break
            if not is_fast:  # Otherwise keep σ, and with it the factorisation.
                steps = run.newton_steps - before
                growth = 100 if steps <= 1 else 10 if steps <= 3 else 4 if settled else 0.3
                sigma = min(system.sigma * growth, 1e12 * first_sigma)
                system = NewtonSystem(program, space, fixed, sigma)
    return best


def _worst_violation(program: Program, point: Iterate) -> float:
    return float(violations(program, point.a, program.residuals(point.g, point.offsets)).max())


def _first_sigma(program: Program, point: Iterate) -> float:
    """A step at which a typical violation moves a multiplier by a typical multiplier."""
    a, r = point.a, program.residuals(point.g, point.offsets)
    violation = np.maximum(violations(program, a, r), 0.0)
    size = np.abs(program.targets).mean() + np.abs(point.g).mean() or 1.0
    typical = (violation @ violation) / (violation.sum() or 1.0)
    multiplier = (a @ a) / a.sum() if a.any() else min(program.costs.mean(), 1.0)
    return float(multiplier / max(typical, 1e-6 * size))


def _measure(system: NewtonSystem, point: Iterate) -> tuple[float, bool]:
    """The gap, and whether rounding may be all that is left of the optimality conditions.

    The gap alone is not enough to stop on: it holds only the square of some errors in w.
    """
    program, space = system.program, system.space
    mismatch, imbalance = system.gradient(point.a, point.w)
    r, d_g = program.residuals(point.g, point.offsets), space.values(mismatch)
    gap = complementarity(program, point.a, r).sum() + space.square(mismatch, d_g) / 2
    gap += np.abs(imbalance).sum() * np.abs(r).max()
    size = np.abs(program.targets).max() + np.abs(point.g).max()
    worst = max(violations(program, point.a, r).max(), np.abs(d_g).max())
    return float(gap), bool(worst <= 1e-12 * np.abs(point.g).max() + 4 * UNIT_ROUNDOFF * size)
