"""Constraint aggregation: OSQP on the means of groups of constraints, for few features (after Park
and Klabjan, "An aggregate and iterative disaggregate algorithm with proven optimality", 2016).

A group stands in as one constraint with the sum of its Cⱼ. Its multiplier, shared out in
proportion to Cⱼ, is feasible for the whole dual. That answer is exact once no group straddles the
margin, so each round splits the groups that straddle it most, and joins those that lie clear of it.
"""

import numpy as np

from cvxsvm._util.arrays import Indices, Vector, squared_norms
from cvxsvm.problems import QP
from cvxsvm.problems.losses import HINGE
from cvxsvm.solver.iterate import GOAL, Iterate, complementarity, primal_value, project
from cvxsvm.solver.monitor import Monitor
from cvxsvm.solver.presolve import Presolved
from cvxsvm.solver.spaces import FeatureSpace, averaging, renumbered
from cvxsvm.solver.subproblem import osqp, solve_subproblem

_MOST_ROUNDS = 45  # Only a solve that has stalled gets this far.
_FAR = 0.5  # Above this relative gap the estimate says nothing, and the later point is the better.
_SETTLED = 0.7 * GOAL  # For the gap without the term in w − wₐ, which is then only an estimate.
_DEAR = 20_000  # From this many constraints a pass over them costs more than a call of OSQP.
_ACCURACY, _ITERATIONS = 1e-3, 100  # Of OSQP. The next round undoes any more.
_REACH = 5  # OSQP's tolerance is relative to the largest C, so that is held to this many α.
_BANDS = 12  # Of groups around a start's margin.
_SPARE = 20  # Rows on that margin that go alone, beyond one a feature.
# A group is joined to others if it is this share of f off the margin, and has this share of its U.
_CLEAR, _FULL = 0.1, 0.99
_LEAST_SPLIT = 30  # Groups a round, and one more for every two features.


def by_aggregation(presolved: Presolved, point: Iterate, monitor: Monitor) -> Iterate:
    qp, space = presolved.qp, presolved.space
    assert isinstance(space, FeatureSpace)
    generator, best, best_gap, last = np.random.default_rng(0), point, np.inf, np.inf
    labels = _first_groups(qp, point, space.dimension)
    for _ in range(_MOST_ROUNDS):
        if (solved := _solve_groups(qp, space, point, labels, monitor)) is None:
            break
        point = solved
        candidate = presolved.with_best_offsets(point)
        gap = presolved.estimated_gap(candidate)
        monitor.reached(gap)
        if gap < best_gap or best_gap > _FAR:
            best, best_gap = candidate, gap
        if gap <= GOAL or monitor.expired:
            break
        r = qp.residuals(point.g, point.offsets)
        if monitor.statement == "primal" and not qp.hard:
            # With columns of unlike sizes, α settles long after the primal's own objective.
            before, last = last, primal_value(qp, point)
            left = max(abs(before - last), complementarity(qp, point.a, r).sum())
            if left <= _SETTLED * abs(last):
                return candidate
        labels = _split(qp, point.a, r, _join(qp, point.a, r, labels), space, generator)
    return best


def _effort(qp: QP) -> float:
    """A pass over very many rows is dear, so each round should then ask more of OSQP."""
    return max(1.0, qp.size / _DEAR) ** 0.5


def _solve_groups(
    qp: QP, space: FeatureSpace, point: Iterate, labels: Indices, monitor: Monitor
) -> Iterate | None:
    mean = averaging(labels, np.ones(qp.size) if qp.hard else qp.C)
    means, a = mean @ space.features, np.bincount(labels, point.a)
    targets = mean @ qp.residuals(0.0, point.offsets)
    C = np.bincount(labels, qp.C)
    reach = _REACH * (a.max() or np.abs(targets).max() / squared_norms(means).mean()) or np.inf
    held = C if qp.loss.smooth else np.fmin(C, reach)
    loss = HINGE if qp.hard and reach < np.inf else qp.loss
    groups = QP(signs=np.sign(mean @ qp.signs), targets=targets, C=held, rhs=qp.rhs, loss=loss)
    start = Iterate(a, point.w, None, np.zeros_like(point.offsets))
    effort = _effort(qp)
    engine = osqp(monitor, _ACCURACY / effort**2, int(_ITERATIONS * effort))
    found = solve_subproblem(monitor.statement, engine, groups, features=means, start=start)
    if found is None:
        return None
    a = project(groups, found.a)
    w = means.T @ (groups.signs * a) if found.w is None else found.w
    shared = np.where((a == C)[labels] & qp.loss.bounded, qp.U, a @ mean)
    return Iterate(shared, w, space.values(w), point.offsets + found.offsets)


def _first_groups(qp: QP, point: Iterate, dimension: int) -> Indices:
    """By sign, and by where the starting point puts each constraint."""
    r = qp.residuals(point.g, point.offsets)
    levels = np.quantile(r, [0.25, 0.5, 0.75])
    if point.w.any():  # Then look closely at the margin, in bands that double in size.
        ranks = np.geomspace(dimension + _SPARE, r.size, _BANDS).astype(int).clip(max=r.size - 1)
        distances = np.sort(np.abs(r))[ranks]
        levels = np.concatenate([-distances[::-1], distances])
    labels = 2 * np.searchsorted(levels, r) + (qp.signs > 0)
    if point.w.any():
        nearest = np.argsort(np.abs(r))[: dimension + _SPARE]
        labels[nearest] = labels.max() + 1 + np.arange(nearest.size)
    return renumbered(labels)


def _join(qp: QP, a: Vector, r: Vector, labels: Indices) -> Indices:
    """One group for each sign and side, of all those well clear of the margin."""
    sizes, inside = np.bincount(labels), np.bincount(labels, r > 0)
    clear = np.abs(np.bincount(labels, r)) > _CLEAR * np.abs(r - qp.targets).mean() * sizes
    full = np.bincount(labels, a) > _FULL * np.bincount(labels, qp.U)
    joined = clear & ((inside == 0) | ((inside == sizes) & full))
    return renumbered(np.where(joined[labels], 2 * (r > 0) + (qp.signs > 0), labels + 4))


def _split(
    qp: QP,
    a: Vector,
    r: Vector,
    labels: Indices,
    space: FeatureSpace,
    generator: np.random.Generator,
) -> Indices:
    """Part the groups with most of the gap at the margin, and let some of their rows go alone."""
    gaps, count = complementarity(qp, a, r), labels.max() + 1
    sides = r > 0
    if qp.loss.smooth:  # Its multipliers follow the slack, so groups inside the margin part too.
        sides = r > np.maximum(np.bincount(labels, r) / np.bincount(labels), 0.0)[labels]
    above = np.bincount(labels, sides)
    excess = np.bincount(labels, gaps) * ((above > 0) & (above < np.bincount(labels)))
    parted = np.zeros(count, bool)
    parted[np.argsort(-excess)[: int(_effort(qp) * (_LEAST_SPLIT + space.dimension // 2))]] = True
    labels = labels + count * ((parted & (excess > 0))[labels] & sides)

    keys = gaps / generator.exponential(size=gaps.size) * (np.bincount(labels)[labels] > 1)
    alone = np.argpartition(-keys, min(space.dimension // 3, keys.size - 1))[: space.dimension // 3]
    alone = alone[keys[alone] > 0]
    labels[alone] = 2 * count + np.arange(alone.size)
    return renumbered(labels)
