"""OSQP on a few multipliers at a time, with the others held fixed: the decomposition of Osuna,
Freund and Girosi ("An improved training algorithm for support vector machines", 1997).

The working set is drawn at random, since the very worst violators are near-copies of each other.
Up to a third of it is kept from the last one, whose work would otherwise be partly undone.
"""

import numpy as np

from cvxsvm._util.arrays import Indices, Matrix, Vector
from cvxsvm.problems import QP
from cvxsvm.problems.losses import HARD_MARGIN, HINGE
from cvxsvm.solver.iterate import GOAL, Iterate, dual_value, project
from cvxsvm.solver.monitor import Monitor
from cvxsvm.solver.presolve import Presolved
from cvxsvm.solver.spaces import Space
from cvxsvm.solver.subproblem import Engine, refilled_osqp, solve_subproblem

VARIABLES, _KEPT = 96, 32  # OSQP's time grows as the cube of the first, and equals ours near 100.
_RANDOMNESS = 0.7  # A violation is divided by an exponential variate to this power.
_MOST_PASSES, _LEAST_CALLS = 30, 50  # Over all constraints. Only a huge C takes so many.
_TREND_GOAL = GOAL / 2  # The trend is an estimate, where the gap is a bound.
_WINDOWS, _LEAST_WINDOW = 5, 15  # It is read from the last fifth of the calls, or the last fifteen.
_GAP_TESTS = 20  # The gap is measured each time that the calls have grown by a twentieth.
_ROUNDING = 1e-13  # Of K. Such a ridge keeps it semidefinite, and only shortens the step.
_ON_BOUND = 1e-3  # OSQP's iterates lie this share of their move from the bounds they stand for.


def by_working_sets(presolved: Presolved, point: Iterate, monitor: Monitor) -> Iterate:
    """Until the dual objective is within `GOAL` of the optimum, by the gap or by its own trend."""
    qp, engine, space = presolved.qp, refilled_osqp(monitor), presolved.working_space()
    generator = np.random.default_rng(0)
    noise = generator.exponential(size=2 * qp.size) ** -_RANDOMNESS
    duals = [dual_value(qp, point.a, space.square(point.w, point.g))]
    point, kept = point.copy(), np.zeros(0, np.intp)
    for calls in range(1, _LEAST_CALLS + _MOST_PASSES * qp.size // VARIABLES):
        slopes, free = _levelled_slopes(qp, point)
        chosen = _draw(qp, point.a, slopes, kept, noise[generator.integers(qp.size) :][: qp.size])
        K = presolved.space.block(chosen)
        a, gain = _improved(qp, chosen, point.a[chosen], slopes[chosen], K, monitor, engine)
        _move(qp, space, point, chosen, a)
        kept = chosen[(a > 0) & (a < qp.U[chosen])][:_KEPT]

        duals.append(duals[-1] + gain)
        scale = max(abs(duals[-1]), presolved.floor)
        if monitor.expired or _left_by_trend(duals, free) <= _TREND_GOAL * scale:
            break
        if gain <= _TREND_GOAL * scale and calls % (1 + calls // _GAP_TESTS) == 0:
            if presolved.working_space(point) is not space:
                space, point = presolved.working_space(), presolved.at(point.a)
            monitor.reached(gap := presolved.estimated_gap(presolved.with_best_offsets(point)))
            if gap <= GOAL:
                break
    return presolved.with_best_offsets(point)


def _left_by_trend(duals: list[float], free: int) -> float:
    """How far the dual has still to rise, by Aitken's extrapolation over two windows of calls.

    At a large C the gap stays wide long after the dual is close. The estimate is exact if the
    error falls as a power of the number of calls, and high if it falls faster. The later window
    must be long enough to visit each free multiplier.
    """
    last = len(duals) - 1
    window = max(last // _WINDOWS, free // (VARIABLES - _KEPT), _LEAST_WINDOW)
    if 2 * window >= last:
        return np.inf
    middle = last - window
    later, earlier = duals[last] - duals[middle], duals[middle] - duals[middle**2 // last]
    if earlier > later:
        return max(later, later**2 / (earlier - later))
    return np.inf if later else 0.0


def _levelled_slopes(qp: QP, point: Iterate) -> tuple[Vector, int]:
    """The dual's slopes, once the offsets make their mean over the free multipliers 0; and how many
    of those there are."""
    slopes = qp.residuals(point.g, point.offsets)
    if qp.loss.smooth:
        slopes -= qp.ridge * point.a
    free = ((point.a > 0) & (point.a < qp.U)).nonzero()[0]
    A = qp.A[:, free]
    shift = A @ slopes[free] / np.maximum(np.abs(A).sum(axis=1), 1)
    point.offsets[:] += shift
    return slopes - np.dot(shift, qp.A), free.size


def _draw(qp: QP, a: Vector, slopes: Vector, kept: Indices, noise: Vector) -> Indices:
    """The worse the likelier, and in each group as many that push f up as down."""
    rising = (a < qp.U) & ((slopes > 0) | (a <= 0))
    keys = np.where(rising, slopes, -slopes)  # A violation, or minus the distance from one.
    np.multiply(keys, noise, out=keys, where=keys > 0)
    keys[kept] = -np.inf
    upward = rising == (qp.signs > 0)
    sides = [group & side for group in qp.groups for side in (upward, ~upward)]
    drawn = []
    for side in sides or [np.ones(a.size, bool)]:
        members, count = side.nonzero()[0], (VARIABLES - kept.size) // (len(sides) or 1)
        if members.size > count:
            members = members[keys[members].argpartition(-count)[-count:]]
        drawn.append(members[keys[members] > -np.inf])
    return np.concatenate([*drawn, kept])


def _improved(
    qp: QP, chosen: Indices, a: Vector, slopes: Vector, K: Matrix, monitor: Monitor, engine: Engine
) -> tuple[Vector, float]:
    """Better values for the chosen multipliers, and what the dual gains by them."""
    s, U = qp.signs[chosen], qp.U[chosen]
    ridge = qp.ridge[chosen] + _ROUNDING * K.diagonal().mean()
    if qp.rhs.size:  # No move changes Σ sⱼaⱼ, so centring K leaves the curvature that counts.
        means = K.mean(axis=0)
        K -= means + (means - means.mean())[:, None]
    K.flat[:: chosen.size + 1] += ridge
    # The other multipliers' part of f moves into the targets, and their mass out of e.
    loss, rhs = HINGE if qp.loss.bounded else HARD_MARGIN, qp.A[:, chosen] @ a
    part = QP(signs=s, targets=slopes + s * (K @ (s * a)), C=U, rhs=rhs, loss=loss)
    start = Iterate(a, None, None, np.zeros(rhs.size))
    found = solve_subproblem(monitor.statement, engine, part, K=K, start=start, reach=1)
    if found is None:
        return a, 0.0
    near = _ON_BOUND * np.minimum(U, np.abs(found.a - a).max())
    new = project(part, np.where(found.a < near, 0.0, np.where(found.a > U - near, U, found.a)))

    # An inexact answer may overshoot, so go no further than the dual keeps rising.
    move = new - a
    rise, curvature = slopes @ move, (s * move) @ K @ (s * move)
    if not rise > 0:
        return a, 0.0
    t = 1.0 if 2 * rise > curvature else rise / curvature
    return new if t == 1 else a + t * move, t * (rise - t * curvature / 2)


def _move(qp: QP, space: Space, point: Iterate, chosen: Indices, a: Vector) -> None:
    coef = np.zeros(qp.size)
    coef[chosen] = qp.signs[chosen] * (a - point.a[chosen])
    d_w = space.combine(coef)
    d_g = space.values(d_w)
    point.a[chosen] = a
    point.w[:] += d_w
    point.g[:] += d_g
