"""An active-set method on the dual, in rationals. From a good float answer it takes one step.

The basis is a largest independent set of the multipliers strictly inside their box. Each step
either solves for the basis, or moves one other multiplier while the basis follows. The objective
rises strictly every time, and no face's optimum is met twice, so the method ends.
"""

import numpy as np

from cvxsvm._util.arrays import Indices, Vector
from cvxsvm.arithmetic.rational import (
    ZERO,
    Budget,
    Rationals,
    independent_columns,
    rationals,
    solve_system,
)
from cvxsvm.exact.program import ExactProgram, Optimum

_NEGLIGIBLE = 1e-11  # A float multiplier this close to a bound starts on it.


class Unbounded(Exception):
    """The dual rises without end along `ray`, so the hard margin has no solution."""

    def __init__(self, ray: Rationals) -> None:
        self.ray = ray


def maximise(program: ExactProgram, multipliers: Vector, budget: Budget) -> Optimum:
    """The exact optimum. `multipliers` may be anything: they affect only the time it takes."""
    size, words = program.form.size, program.gram.words
    budget.spend(size * words * (1 if program.gram.linear else np.count_nonzero(multipliers)))
    z = _feasible(program, multipliers)
    tau = program.gradient(z)
    while True:
        basis = _basis(program, z, tau, budget)
        budget.spend((size + basis.size**2) * (basis.size + 10) * words)
        direction = _direction(program, z, tau, basis)
        if direction is None:
            return Optimum.verified(program, z)
        change = program.values(direction) + program.ridge * direction
        steps = list(program.box.longest_steps(z, direction).values())
        if (curvature := direction @ change) != 0:
            steps.append(direction @ tau / curvature)
        if not steps:
            raise Unbounded(direction)
        step = min(steps)
        z, tau = z + step * direction, tau - step * change


def _feasible(program: ExactProgram, multipliers: Vector) -> Rationals:
    form, box = program.form, program.box
    near = _NEGLIGIBLE * np.minimum(form.U, multipliers.max())
    a = np.where(multipliers < near, 0.0, multipliers)
    capped = a >= form.U - near
    z = program.signs * np.where(capped, program.C, rationals(a))
    free_first = np.argsort(-np.minimum(a, form.U - a), kind="stable")
    for members, total in zip(form.groups, program.rhs, strict=True):
        shortfall = total - z[members].sum()
        for j in free_first[members[free_first]]:
            if shortfall == 0:
                break
            target = z[j] + shortfall
            target = min(target, box.high[j]) if box.finite_high[j] else target
            target = max(target, box.low[j]) if box.finite_low[j] else target
            z[j], shortfall = target, shortfall - (target - z[j])
    return z


def _basis(program: ExactProgram, z: Rationals, tau: Rationals, budget: Budget) -> Indices:
    form = program.form
    rises, falls = program.box.can_rise(z), program.box.can_fall(z)
    basis = np.flatnonzero(rises & falls)
    if basis.size > 1 and not form.loss.smooth:
        budget.spend(basis.size * (10 if program.gram.linear else basis.size))
        basis = basis[independent_columns(program.equations(basis))]
    # A group with no free multiplier is led by the one that most wants to rise.
    for members in form.groups:
        if not members[basis].any():
            leaders = np.flatnonzero(members & rises)
            if leaders.size:
                basis = np.append(basis, leaders[tau[leaders].argmax()])
            else:
                basis = np.append(basis, np.flatnonzero(members)[tau[members].argmin()])
    return basis


def _direction(
    program: ExactProgram, z: Rationals, tau: Rationals, basis: Indices
) -> Rationals | None:
    """A feasible direction of ascent, or None at the optimum."""
    groups = program.form.groups
    slopes = tau - program.spread(tau[[basis[members[basis]][0] for members in groups]])
    rises, falls = program.box.can_rise(z), program.box.can_fall(z)
    violated = np.where(slopes > 0, rises, falls & (slopes < 0))
    if not violated.any():
        return None

    H, A = program.hessian(basis, basis), groups[:, basis].astype(int).astype(object)
    system = np.block([[H, A.T], [A, np.full((len(A), len(A)), ZERO)]])
    direction = np.full(z.size, ZERO)
    if violated[basis].any():
        # Solving for the new point, not for the step, keeps the long fractions of z out of it.
        rhs = np.concatenate([tau[basis] + H @ z[basis], A @ z[basis]])
        direction[basis] = solve_system(system, rhs)[: basis.size] - z[basis]
        return direction

    inside = violated & rises & falls
    candidates = np.flatnonzero(inside if inside.any() else violated)
    entering = candidates[[np.abs(slopes[candidates]).argmax()]]
    direction[entering] += 1
    if basis.size:
        column = program.hessian(basis, entering)[:, 0]
        rhs = np.concatenate([column, groups[:, entering[0]].astype(int).astype(object)])
        direction[basis] = -solve_system(system, rhs)[: basis.size]
    return direction if slopes[entering[0]] > 0 else -direction
