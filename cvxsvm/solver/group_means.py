"""OSQP on the means of groups of constraints, for problems with few features.

A group stands in as one constraint with the sum of its costs. Its multiplier, shared out in
proportion to cost, is feasible for the whole dual. That answer is exact once no group straddles the
margin, so each round splits the groups that straddle it most, and joins those that lie clear of it.
"""

import numpy as np

from cvxsvm._util.arrays import Indices, Vector, squared_norms
from cvxsvm.problems import Program
from cvxsvm.solver.iterate import GOAL, Iterate, complementarity, project
from cvxsvm.solver.piece import Piece, osqp, solve_piece
from cvxsvm.solver.run import Run
from cvxsvm.solver.spaces import FeatureSpace, averaging
from cvxsvm.solver.task import Task

_MOST_ROUNDS = 45


def by_group_means(task: Task, point: Iterate, run: Run) -> Iterate:
    program, space = task.program, task.space
    assert isinstance(space, FeatureSpace)
    generator, best, best_gap = np.random.default_rng(0), point, np.inf
    labels = _first_groups(program, point, space.dimension)
    for _ in range(_MOST_ROUNDS):
        if (solved := _solve_groups(program, space, point, labels, run)) is None:
            break
        point = solved
        candidate = task.with_best_offsets(point)
        gap = task.rough_gap(candidate)
        run.reached(gap)
        if gap < best_gap or best_gap > 0.5:
            best, best_gap = candidate, gap
        if gap <= GOAL or run.expired:
            break
        r = program.residuals(point.g, point.offsets)
        labels = _split(program, point.a, r, _join(program, point.a, r, labels), space, generator)
    return best


def _effort(program: Program) -> float:
    """A pass over very many rows is dear, so each round should then ask more of OSQP."""
    return max(1.0, program.size / 20_000) ** 0.5


def _solve_groups(
    program: Program, space: FeatureSpace, point: Iterate, labels: Indices, run: Run
) -> Iterate | None:
    mean = averaging(labels, np.ones(program.size) if program.hard else program.costs)
    means, a = mean @ space.features, np.bincount(labels, point.a)
    targets = mean @ program.residuals(0.0, point.offsets)
    costs = np.bincount(labels, program.costs)
    # OSQP's tolerance is relative to the largest cost, so costs may only grow with the multipliers.
    reach = 5 * (a.max() or np.abs(targets).max() / squared_norms(means).mean()) or np.inf
    groups = Program(
        signs=np.sign(mean @ program.signs),
        targets=targets,
        costs=costs if program.squared else np.fmin(costs, reach),
        totals=program.totals,
        squared=program.squared,
    )
    start = Piece(a, np.zeros_like(point.offsets), point.w)
    effort = _effort(program)
    engine = osqp(run, 1e-3 / effort**2, int(100 * effort))
    piece = solve_piece(run.statement, engine, groups, features=means, start=start)
    if piece is None:
        return None
    a = project(groups, piece.a)
    w = means.T @ (groups.signs * a) if piece.w is None else piece.w
    shared = np.where((a == costs)[labels] & (not program.squared), program.caps, a @ mean)
    return Iterate(shared, w, space.values(w), point.offsets + piece.offsets)


def _first_groups(program: Program, point: Iterate, dimension: int) -> Indices:
    """By sign, and by where the starting point puts each constraint."""
    r = program.residuals(point.g, point.offsets)
    levels = np.quantile(r, [0.25, 0.5, 0.75])
    if point.w.any():  # Then look closely at the margin, in bands that double in size.
        ranks = np.geomspace(dimension + 20, r.size, 12).astype(int).clip(max=r.size - 1)
        distances = np.sort(np.abs(r))[ranks]
        levels = np.concatenate([-distances[::-1], distances])
    labels = 2 * np.searchsorted(levels, r) + (program.signs > 0)
    if point.w.any():
        nearest = np.argsort(np.abs(r))[: dimension + 20]
        labels[nearest] = labels.max() + 1 + np.arange(nearest.size)
    return _renumbered(labels)


def _join(program: Program, a: Vector, r: Vector, labels: Indices) -> Indices:
    """One group for each sign and side, of all those well clear of the margin."""
    sizes, inside = np.bincount(labels), np.bincount(labels, r > 0)
    clear = np.abs(np.bincount(labels, r)) > 0.1 * np.abs(r - program.targets).mean() * sizes
    full = np.bincount(labels, a) > 0.99 * np.bincount(labels, program.caps)
    joined = clear & ((inside == 0) | ((inside == sizes) & full))
    return _renumbered(np.where(joined[labels], 2 * (r > 0) + (program.signs > 0), labels + 4))


def _split(
    program: Program,
    a: Vector,
    r: Vector,
    labels: Indices,
    space: FeatureSpace,
    generator: np.random.Generator,
) -> Indices:
    """Part the groups with most of the gap at the margin, and let some of their rows go alone."""
    gaps, count = complementarity(program, a, r), labels.max() + 1
    sides = r > 0
    if program.squared:  # Its multipliers follow the slack, so groups inside the margin part too.
        sides = r > np.maximum(np.bincount(labels, r) / np.bincount(labels), 0.0)[labels]
    above = np.bincount(labels, sides)
    excess = np.bincount(labels, gaps) * ((above > 0) & (above < np.bincount(labels)))
    parted = np.zeros(count, bool)
    parted[np.argsort(-excess)[: int(_effort(program) * (30 + space.dimension // 2))]] = True
    labels = labels + count * ((parted & (excess > 0))[labels] & sides)

    keys = gaps / generator.exponential(size=gaps.size) * (np.bincount(labels)[labels] > 1)
    alone = np.argpartition(-keys, min(space.dimension // 3, keys.size - 1))[: space.dimension // 3]
    alone = alone[keys[alone] > 0]
    labels[alone] = 2 * count + np.arange(alone.size)
    return _renumbered(labels)


def _renumbered(labels: Indices) -> Indices:
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
