"""The optimisation proper: OSQP, through the CVXPY statements, to within 1% of the optimum.

A small problem goes whole. A large one goes as subproblems, each the same statement with other
data.
"""

import numpy as np

from cvxsvm._util.arrays import Vector, fill, used_columns
from cvxsvm._util.limits import require_memory
from cvxsvm.certificate.guesses import prefers_features
from cvxsvm.problems import QP, Problem
from cvxsvm.problems.losses import HINGE
from cvxsvm.solution import Solution
from cvxsvm.solver.aggregation import by_aggregation
from cvxsvm.solver.bundle import by_bundle
from cvxsvm.solver.iterate import GOAL, Iterate, project
from cvxsvm.solver.monitor import Monitor
from cvxsvm.solver.presolve import Presolved
from cvxsvm.solver.spaces import FeatureSpace
from cvxsvm.solver.subproblem import Engine, osqp, solve_subproblem
from cvxsvm.solver.working_sets import by_working_sets

# OSQP takes a few milliseconds for this many constraints, or for this many values of features. In
# that count, a row has at least the last number: its slack costs as much.
_MOST_WHOLE, _MOST_WHOLE_VALUES, _LEAST_WIDTH = 160, 10_000, 10
_MOST_AGGREGATED = 500  # Features. The aggregated primal needs more constraints than that.
_ATTEMPTS = (1e-3, 150), (1e-5, 300), (1e-7, 600)  # Accuracy and iterations. Most need the first.


def natural_side(problem: Problem) -> str:
    gram = problem.form.gram
    if not prefers_features(gram):
        return "dual"
    wide = (gram.feature_count or 0) > _MOST_AGGREGATED
    return (
        "dual"
        if wide and used_columns(gram.features())[1].shape[1] > _MOST_AGGREGATED
        else "primal"
    )


def optimise(presolved: Presolved, monitor: Monitor, start: Iterate | None) -> Iterate:
    qp, space = presolved.qp, presolved.space
    dimension = space.dimension if isinstance(space, FeatureSpace) else np.inf
    if qp.size <= _MOST_WHOLE or qp.size * max(dimension, _LEAST_WIDTH) <= _MOST_WHOLE_VALUES:
        for accuracy, iterations in _ATTEMPTS:
            point = whole(presolved, monitor.statement, osqp(monitor, accuracy, iterations), start)
            start = point = presolved.at(project(qp, point.a), point.w, point.offsets)
            if presolved.estimated_gap(point) <= GOAL or monitor.expired:
                break
        return point
    point = start or _start(presolved, monitor)
    if dimension <= _MOST_AGGREGATED:
        monitor.method = "constraint aggregation"
        if start is None and qp.loss == HINGE:
            point, is_close = by_bundle(presolved, point, monitor)
            if is_close and monitor.statement == "primal":
                return point
        return by_aggregation(presolved, point, monitor)
    monitor.method = "working sets"
    return by_working_sets(presolved, point, monitor)


def whole(presolved: Presolved, side: str, engine: Engine, start: Iterate | None = None) -> Iterate:
    """The solver's own answer to the whole problem, feasible or not."""
    qp, space = presolved.qp, presolved.space
    if not isinstance(space, FeatureSpace) or space.dimension > qp.size / 2:
        require_memory(
            150 * qp.size**2,
            f"Solving a problem with {qp.size:,} constraints whole",
            "Plain solve(problem) works in pieces and needs far less.",
        )
    if isinstance(space, FeatureSpace):
        found = solve_subproblem(side, engine, qp, features=space.features, start=start)
    else:
        found = solve_subproblem(side, engine, qp, K=space.block(np.arange(qp.size)), start=start)
    if found is None:
        return presolved.at(_feasible_start(qp))
    return presolved.at(found.a, found.w, found.offsets)


def _start(presolved: Presolved, monitor: Monitor) -> Iterate:
    """Its kernel values can outlast the time limit, so the monitor gets the multipliers first."""
    qp, a = presolved.qp, _feasible_start(presolved.qp)
    if a.any():
        answer = presolved.answer(
            Iterate(a, presolved.space.combine(qp.signs * a), None, 0 * qp.rhs)
        )
        monitor.best = Solution(
            presolved.problem, answer, monitor.tol, monitor.f_tol, monitor.stats()
        )
    return presolved.at(a)


def _feasible_start(qp: QP) -> Vector:
    """Zero, or as few multipliers as the equalities allow, taken where the targets are highest."""
    a = np.zeros(qp.size)
    for members, total in zip(qp.groups, qp.rhs, strict=True):
        if total:
            order = np.random.default_rng(0).permutation(np.flatnonzero(members))
            a += fill(qp.U, abs(total), order[np.argsort(-qp.targets[order], kind="stable")])
    return a
