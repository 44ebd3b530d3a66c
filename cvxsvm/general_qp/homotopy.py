"""From a float answer to the exact optimum, by the parametric active-set method (Best, "An
algorithm for the solution of the parametric quadratic programming problem", 1996).

Any point whose slacks and multipliers have the right signs, with one of each pair 0, is optimal
for some q and b. Move those in a straight line to the true ones. The optimum then moves in a
straight line too, until a slack or a multiplier reaches 0 and its constraint joins or leaves the
active set. From a good answer the first line arrives.

The end of each line is found exactly, and the way along it in floats. Only the result is tested.
"""

import flint
import numpy as np
import scipy.sparse as sp

from cvxsvm._util.arrays import Mask, Vector
from cvxsvm.arithmetic.precise import working_precision
from cvxsvm.arithmetic.rational import ZERO, Budget, Rational, Rationals, nearest_floats, rationals
from cvxsvm.general_qp.elimination import Elimination, Entries
from cvxsvm.general_qp.program import Optimum, Program, Unproved

_TIE_BREAK = 1e-14  # Of the largest: each slack or multiplier starts about this far above 0.


class Contradictory(Unproved):
    """No point meets the constraints."""


class Unbounded(Unproved):
    """There is a ray along which the objective falls without end."""


@np.errstate(all="ignore")
def exact_optimum(program: Program, x: Vector, y: Vector, budget: Budget) -> Optimum:
    """x and y may be anything: they affect only the time that it takes."""
    n, A = x.size, program.A
    KKT = Entries.of(sp.block_array([[program.P, A.T], [A, None]]), budget)
    rhs = np.append(rationals(-program.q), program.b)
    slack = nearest_floats(program.b) - A @ x

    # One number for each variable, then for each row its multiplier if active, or else its slack.
    signed = np.append(np.zeros(n, bool), ~program.is_equality)
    active = ~signed | np.append(np.zeros(n, bool), y > slack)
    point = np.append(x, np.where(active[n:], y, slack))
    for kind in (signed & active, signed & ~active):
        least = _TIE_BREAK * (point[kind].max(initial=0.0) or 1.0)
        point[kind] = np.maximum(point[kind], 0.0)
        point[kind] += abs(least) * np.random.default_rng(0).uniform(1, 2, kind.sum())

    while True:
        system = Elimination(KKT.among(active), budget)
        held = active & ~system.solved_columns
        z, denominator = system.solve(rhs, rationals(np.where(held, point, 0.0)))
        residuals = rhs * denominator - KKT.times(z, budget)
        if (unmet := np.flatnonzero(active & residuals.astype(bool))).size:
            # The active set has no solution. So slide where the optimality conditions allow it.
            sign = 1 if (residuals[unmet[0]] > 0) == (unmet[0] < n) else -1
            z, denominator = _null_vector(KKT, system.solved_rows, int(unmet[0]), sign, budget)
            direction = _floats(np.where(active, z, -KKT.times(z, budget)), denominator)
            if not (falling := np.flatnonzero(signed & (direction < 0))).size:
                raise _no_optimum(program, z[:n], z[n:])
            steps = point[falling] / -direction[falling]
            blocking, point = falling[steps.argmin()], point + steps.min() * direction
        else:
            end = np.where(active, z, residuals)
            if not (falling := np.flatnonzero(signed & (end < 0))).size:
                return Optimum.verified(program, z[:n] / denominator, z[n:] / denominator)
            end = _floats(end, denominator)
            left = end[falling] / (end[falling] - point[falling])  # The share of the line, to go.
            blocking, point = falling[left.argmax()], end + left.max() * (point - end)
        if not np.isfinite(point).all():
            raise Unproved("its numbers span too wide a range")
        point[signed] = np.abs(point[signed])
        point[blocking], active[blocking] = 0.0, not active[blocking]


def _null_vector(
    KKT: Entries, independent: Mask, row: int, sign: int, budget: Budget
) -> tuple[Rationals, Rational]:
    """The matrix is symmetric, so its column `row` depends on the columns that are marked."""
    unit = np.where(np.arange(independent.size) == row, ZERO + sign, ZERO)
    system = Elimination(KKT.among(independent), budget)
    z, denominator = system.solve(-KKT.times(unit, budget), 0 * unit)
    return z + unit * denominator, denominator


def _no_optimum(program: Program, dx: Rationals, dy: Rationals) -> Unproved:
    lead = "with its numbers as they were rounded,"
    if program.is_ray(dx):
        return Unbounded(f"{lead} it is unbounded")
    if program.is_refuted_by(dy):
        return Contradictory(f"{lead} its constraints contradict each other")
    return Unproved("the search in fractions went astray")


def _floats(numerators: Rationals, denominator: Rational) -> Vector:
    with working_precision(64):
        divisor = flint.arb(denominator)
        return np.array([float(flint.arb(it) / divisor) for it in numerators])
