"""OSQP on a few multipliers at a time, with the others held fixed: the decomposition of Osuna,
Freund and Girosi ("An improved training algorithm for support vector machines", 1997).

Two things are added. The working set is drawn at random, since the very worst violators are
near-copies of each other. And neighbours that want to move the same way are aggregated into one
variable, so that a subproblem of fixed size can move many more multipliers.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy.sparse as sp

from cvxsvm._util.arrays import Indices, Mask, Matrix, Vector
from cvxsvm.problems import QP
from cvxsvm.problems.losses import HARD_MARGIN, HINGE
from cvxsvm.solver.iterate import GOAL, Iterate, gap_and_scale, project, violations
from cvxsvm.solver.monitor import Monitor
from cvxsvm.solver.presolve import Presolved
from cvxsvm.solver.shrinking import active_candidates, on_part
from cvxsvm.solver.spaces import MOST_CACHED, KernelSpace, Space, averaging
from cvxsvm.solver.subproblem import Engine, osqp, solve_subproblem

VARIABLES = 96  # OSQP's time grows as the cube of this, and equals its fixed cost at about 100.
_FIRST_MEMBERS, _MOST_MEMBERS = 4 * VARIABLES, 800  # Grouping more costs more than it gains.
# The count of members is multiplied by 16^(0.3 − the share of variables that end up free).
_GROWTH, _FREE_SHARE = 16, 0.3
_OSQP = 1e-3, 100  # Accuracy and iterations. The next subproblem undoes any more.
_PASSES, _CALLS = 4, 10  # Passes over the constraints, and further calls, for the gap to halve.
# Cached candidates cut the gap by this factor, or to this share of GOAL.
_CUT, _PAST_GOAL = 10, 0.6
_ON_BOUND = 1e-3  # OSQP's iterates lie this close to the bounds that they stand for.
_NEGLIGIBLE = 1e-12  # What rounding leaves of a move that ends on a bound.
_FLOAT32_RIDGE = 2e-5  # Keeps float32 kernel values semidefinite, and only shortens the step.


def by_working_sets(presolved: Presolved, point: Iterate, monitor: Monitor) -> Iterate:
    point = _in_space(presolved, single := presolved.float32_space(), point, monitor)
    if single is presolved.space or monitor.expired or presolved.estimated_gap(point) <= GOAL:
        return point
    return _in_space(presolved, presolved.space, presolved.at(point.a), monitor)


def _in_space(presolved: Presolved, space: Space, point: Iterate, monitor: Monitor) -> Iterate:
    qp, rounds = presolved.qp, _Rounds(monitor, presolved.qp.size)
    uncached = 0
    while True:
        gap, scale = gap_and_scale(qp, space, point, presolved.floor)
        monitor.reached(gap / scale)
        # Even a warm start that is close enough goes to OSQP once: refinement starts from OSQP.
        if (gap <= GOAL * scale and rounds.moved) or rounds.is_stuck(gap / scale):
            return point
        chosen = np.flatnonzero(active_candidates(qp, point))
        if chosen.size > MOST_CACHED or not isinstance(space, KernelSpace):
            uncached = rounds.moved
        # Once as many kernel values have been made as the active candidates need, cache theirs.
        if rounds.moved - uncached > chosen.size * (1 + chosen.size / qp.size):
            goal = max(gap / _CUT, _PAST_GOAL * GOAL * scale)
            point = on_part(qp, space, space, point, chosen, partial(rounds.until, goal, scale))
            point = presolved.with_best_offsets(point)
        else:
            point = rounds.step(qp, space, point)


class _Rounds:
    def __init__(self, monitor: Monitor, size: int) -> None:
        self.moved = 0  # Constraints that have been in a working set, counted each time.
        self._monitor, self._generator = monitor, np.random.default_rng(0)
        self._count = float(_FIRST_MEMBERS)
        self._patience = _CALLS + _PASSES * size // VARIABLES
        self._best, self._deadline = np.inf, 0

    def step(self, qp: QP, space: Space, point: Iterate) -> Iterate:
        chosen = draw(qp, space, point, int(self._count), self._generator)
        engine = osqp(self._monitor, *_OSQP)
        point, free_share = step_on(qp, space, point, chosen, self._monitor.statement, engine)
        self.moved += chosen.members.size
        # Aggregates grow while most of them end on a bound, as they do where the kernel is smooth.
        self._count *= _GROWTH ** (_FREE_SHARE - free_share)
        self._count = min(max(self._count, VARIABLES), _MOST_MEMBERS)
        return point

    def until(
        self, goal: float, scale: float, qp: QP, space: Space, point: Iterate, _: object
    ) -> Iterate:
        while True:
            point = self.step(qp, space, point)
            gap, _ = gap_and_scale(qp, space, point, 0.0)
            self._monitor.reached(gap / scale)
            if gap <= goal or self.is_stuck(gap / scale):
                return point

    def is_stuck(self, gap: float) -> bool:
        """Whether time is up, or the gap has not halved for too long."""
        if gap < self._best / 2:
            self._best, self._deadline = gap, self._monitor.osqp_calls + self._patience
        return self._monitor.expired or self._monitor.osqp_calls >= self._deadline


@dataclass(frozen=True, eq=False)
class WorkingSet:
    """Members with one label have one sign, and share one variable in proportion to weight."""

    members: Indices
    labels: Indices
    weights: Vector

    @staticmethod
    def singles(members: Indices) -> WorkingSet:
        return WorkingSet(members, np.arange(members.size), np.ones(members.size))


def draw(
    qp: QP, space: Space, point: Iterate, count: int, generator: np.random.Generator
) -> WorkingSet:
    """Constraints drawn at random, the worse the likelier, as many pushing f up as down."""
    a, r = point.a, qp.residuals(point.g, point.offsets)
    # The primal's best offset may rest on one heavy row and hide its violation. Spread that evenly.
    live = qp.A * ((violations(qp, a, r) > 0) | ((a > 0) & (a < qp.U)))
    r -= live @ (r - qp.ridge * a) / np.abs(live).sum(axis=1).clip(1) @ qp.A
    violation = violations(qp, a, r)
    chances = np.sqrt(np.abs(violation)) / generator.exponential(size=a.size)
    keys = np.where(violation > 0, chances, violation)
    rising = np.where(violation > 0, r > qp.ridge * a, a == 0)
    upward = rising == (qp.signs > 0)
    sides = [group & side for group in qp.groups for side in (upward, ~upward)]
    sides = sides or [np.ones(a.size, bool)]
    drawn = [_highest(keys, side, count // len(sides)) for side in sides]
    leaders = np.concatenate([part[: VARIABLES // len(sides)] for part in drawn])
    others = np.concatenate([part[VARIABLES // len(sides) :] for part in drawn])
    others = others[violation[others] > 0]
    if others.size == 0:
        return WorkingSet.singles(leaders)

    # Each of the others follows the nearest leader with its sign and its direction.
    kinds = 2 * rising + upward
    products = space.block(np.concatenate([leaders, others]), leaders)
    closeness = products[leaders.size :] - products.diagonal() / 2
    nearest = np.where(kinds[others, None] == kinds[leaders], closeness, -np.inf).argmax(axis=1)
    led = kinds[others] == kinds[leaders[nearest]]
    members = np.concatenate([leaders, others[led]])
    room = np.where(np.isinf(qp.U), np.abs(violation), qp.U - a)
    weights = np.where(rising, room, a)[members]
    labels = np.concatenate([np.arange(leaders.size), nearest[led]])
    return WorkingSet(members, labels, np.where(weights > 0, weights, 1.0))


def _highest(keys: Vector, among: Mask, count: int) -> Indices:
    members = np.flatnonzero(among)
    if members.size > count:
        members = members[np.argpartition(-keys[members], count)[:count]]
    return members[np.argsort(-keys[members])]


def _among_variables(K: Matrix, mean: sp.csc_array) -> Matrix:
    single = K.dtype == np.float32
    if mean.shape[0] < len(K):
        mean = mean.astype(K.dtype)
        K = mean @ (mean @ K).T
    if single:
        K = (K + K.T).astype(np.float64) / 2
        K.flat[:: len(K) + 1] *= 1 + _FLOAT32_RIDGE
    return K


def step_on(
    qp: QP, space: Space, point: Iterate, chosen: WorkingSet, side: str, engine: Engine
) -> tuple[Iterate, float]:
    """Solve for the variables. Also returns the share of them that end between their bounds."""
    members, labels = chosen.members, chosen.labels
    a, U, diagonal = point.a[members], qp.U[members], qp.ridge[members]
    mean = averaging(labels, chosen.weights)
    shares, count = mean.data, mean.shape[0]

    # A variable is 0 where its first member reaches 0, and stands at `now`.
    now, room = np.full((2, count), np.inf)
    np.minimum.at(now, labels, a / shares)
    np.minimum.at(room, labels, (U - a) / shares)
    s = np.sign(mean @ qp.signs[members])
    K = _among_variables(space.block(members), mean)
    K.flat[:: count + 1] += np.bincount(labels, diagonal * shares**2)
    slope = mean @ (qp.residuals(point.g, point.offsets)[members] - diagonal * a)
    # The other multipliers' part of f moves into the targets, and their mass out of e.
    loss, rhs = HINGE if qp.loss.bounded else HARD_MARGIN, np.zeros(qp.rhs.size)
    part = QP(signs=s, targets=slope + s * (K @ (s * now)), C=now + room, rhs=rhs, loss=loss)
    rhs[:] = part.A @ now
    found = solve_subproblem(
        side, engine, part, K=K, start=Iterate(now, None, None, 0 * point.offsets)
    )
    if found is None:
        return point, 1.0

    near = _ON_BOUND * np.minimum(part.U, np.abs(found.a).max())
    new = np.where(found.a < near, 0.0, np.where(found.a > part.U - near, part.U, found.a))
    new = project(part, new)
    free_share = float(np.mean((new > 0) & (new < part.U)))

    # An inexact answer may overshoot, so go no further than the dual keeps rising.
    move = new - now
    rise, curvature = slope @ move, (s * move) @ K @ (s * move)
    if not rise > 0:
        return point, 1.0
    change = shares * (move if 2 * rise > curvature else move * rise / curvature)[labels]
    moved, near = a + change, _NEGLIGIBLE * np.abs(change)
    multipliers = point.a.copy()
    multipliers[members] = np.where(moved <= near, 0.0, np.where(moved > U - near, U, moved))
    d_w = space.combine(qp.signs * (multipliers - point.a))
    g = point.g + space.values(d_w)
    return Iterate(multipliers, point.w + d_w, g, qp.best_offsets(g)), free_share
