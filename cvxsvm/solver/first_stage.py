"""The optimisation proper: OSQP, through the CVXPY statements, to a gap of about a hundredth."""

import numpy as np

from cvxsvm._util.arrays import Vector
from cvxsvm._util.limits import require_memory
from cvxsvm.problems.point import fill
from cvxsvm.solver.group_means import by_group_means
from cvxsvm.solver.iterate import GOAL, Iterate, project
from cvxsvm.solver.piece import Engine, Piece, osqp, solve_piece
from cvxsvm.solver.run import Run
from cvxsvm.solver.spaces import FeatureSpace
from cvxsvm.solver.task import Task
from cvxsvm.solver.working_sets import by_working_sets

_MOST_WHOLE = 160  # Constraints that OSQP takes at once.
MOST_FEATURES_FOR_MEANS = 500


def first_stage(task: Task, run: Run, start: Iterate | None) -> Iterate:
    size, space = task.program.size, task.space
    dimension = space.dimension if isinstance(space, FeatureSpace) else np.inf
    if size <= _MOST_WHOLE or size * dimension <= 10_000:
        return _at_once(task, run, start)
    point = task.at(_feasible_start(task)) if start is None else start
    if dimension <= MOST_FEATURES_FOR_MEANS:
        run.method = "group means"
        return by_group_means(task, point, run)
    run.method = "working sets"
    return by_working_sets(task, point, run)


def _at_once(task: Task, run: Run, start: Iterate | None) -> Iterate:
    for accuracy, iterations in ((1e-3, 150), (1e-5, 300), (1e-7, 600)):
        point = whole(task, run.statement, osqp(run, accuracy, iterations), start)
        start = point = task.at(project(task.program, point.a), point.w, point.offsets)
        if task.rough_gap(point) <= GOAL or run.expired:
            break
    return point


def whole(task: Task, side: str, engine: Engine, start: Iterate | None = None) -> Iterate:
    """The solver's own answer to the whole problem, feasible or not."""
    program, space = task.program, task.space
    explicit = isinstance(space, FeatureSpace)
    if not isinstance(space, FeatureSpace) or space.dimension > program.size / 2:
        require_memory(
            150 * program.size**2,
            f"Solving a problem with {program.size:,} constraints whole",
            "Plain solve(problem) works in pieces and needs far less.",
        )
    first = None if start is None else Piece(start.a, start.offsets, start.w if explicit else None)
    if isinstance(space, FeatureSpace):
        piece = solve_piece(side, engine, program, features=space.features, start=first)
    else:
        K = space.block(np.arange(program.size))
        piece = solve_piece(side, engine, program, K=K, start=first)
    if piece is None:
        return task.at(_feasible_start(task))
    w = space.combine(program.signs * piece.a) if piece.w is None else piece.w
    return Iterate(piece.a, w, space.values(w), piece.offsets)


def _feasible_start(task: Task) -> Vector:
    """Zero, or as few multipliers as the equalities allow, taken where the targets are highest."""
    program = task.program
    a = np.zeros(program.size)
    for members, total in zip(program.groups, program.totals, strict=True):
        if total:
            order = np.random.default_rng(0).permutation(np.flatnonzero(members))
            order = order[np.argsort(-program.targets[order], kind="stable")]
            a += fill(program.caps, abs(total), order)
    return a
