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
    nearest_floats,
    solve_system,
)
from cvxsvm.certificate.guesses import prefers_features
from cvxsvm.errors import InfeasibleError
from cvxsvm.exact.program import ExactProgram, Optimum, feasible_near

# The budget counts operations in Python, of about a microsecond. In that time FLINT multiplies
# this many words, a step deals with a fraction of this many bits, and a solve with one of so many.
_WORD_PRODUCTS, _MICROSECOND_BITS, _SOLVED_BITS = 30, 300, 75


def maximise(program: ExactProgram, multipliers: Vector, budget: Budget) -> Optimum:
    """The exact optimum. `multipliers` may be anything: they affect only the time it takes."""
    size, words = program.form.size, program.words
    columns = 1 if program.linear else program.columns(int(np.count_nonzero(multipliers)))
    budget.spend(size * words * columns)
    z = feasible_near(program.form, multipliers)
    tau = program.gradient(z)
    while True:
        basis = _basis(program, z, tau, budget)
        budget.spend((size + basis.size**2) * (basis.size + 10) * words / _WORD_PRODUCTS)
        budget.spend(2 * basis.size * program.columns(basis.size))  # H and g, from the rows.
        held = max((it.height_bits() for it in np.delete(z, basis) + ZERO), default=0)
        budget.spend(basis.size * (held / _SOLVED_BITS) ** 2)  # They enter the right-hand side.
        direction = _direction(program, z, tau, basis)
        if direction is None:
            return Optimum.verified(program, z)
        change = program.values(direction) + program.ridge * direction
        steps = list(program.box.longest_steps(z, direction).values())
        if (curvature := direction @ change) != 0:
            steps.append(direction @ tau / curvature)
        if not steps:
            raise _inseparable(program, direction)
        step = min(steps)
        # Fractions lengthen with each step, and reducing one takes the square of its length.
        budget.spend(size * ((step + ZERO).height_bits() / _MICROSECOND_BITS) ** 2)
        z, tau = z + step * direction, tau - step * change


def _basis(program: ExactProgram, z: Rationals, tau: Rationals, budget: Budget) -> Indices:
    form = program.form
    rises, falls = program.box.can_rise(z), program.box.can_fall(z)
    basis = np.flatnonzero(rises & falls)
    if basis.size and not form.loss.smooth:
        # Those furthest from their bounds come first, since they are least likely to stop a step.
        a = np.abs(nearest_floats(z[basis]))
        basis = basis[np.argsort(-np.minimum(a, form.U[basis] - a), kind="stable")]
        budget.spend(basis.size * program.columns(basis.size))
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


def _inseparable(program: ExactProgram, ray: Rationals) -> InfeasibleError:
    """The dual rises without end along the ray, and w does not change:
    its two signs weigh the same point."""
    form = program.form
    coef = program.coefficients(ray)
    coef = nearest_floats(2 * coef / np.abs(coef).sum())
    point = form.gram.features().T @ np.maximum(coef, 0.0) if prefers_features(form.gram) else None
    if point is not None and not (form.rhs.size or form.intercept_scaling):
        point = np.zeros_like(point)
    return InfeasibleError(
        "The classes are not separable, so there is no hard margin: exact arithmetic finds a point "
        "common to their convex hulls. Use a finite C.",
        point,
        np.abs(coef),
    )
