"""Float answers to a compiled problem, one after the other until one is good enough."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cvxsvm._util.arrays import Vector
from cvxsvm._util.deadline import OutOfTime
from cvxsvm.solver import backends
from cvxsvm.solver.backends import DIVERGED
from cvxsvm.solver.modified.cone_program import ConeProgram, QuadraticProgram, Residuals
from cvxsvm.solver.monitor import Monitor

# Accuracy and iterations. The first usually shows the active constraints.
_OSQP = (1e-3, 500), (1e-6, 2000)
_INTERIOR = (1e-12,)  # Clarabel's accuracy on a QP.
_CONIC = 1e-11, 1e-8  # And on other cones: asked for too much, it may end worse than it has been.


@dataclass(frozen=True, eq=False)
class Attempt:
    x: Vector
    y: Vector
    residuals: Residuals
    solver: str
    found: Any = None  # What Clarabel returned.
    seems: str = ""  # "infeasible" or "unbounded", if it is a ray that says so to within rounding.


def best_of(attempts: Iterable[Attempt], tol: float, monitor: Monitor) -> Attempt:
    tried = []
    try:
        for attempt in attempts:
            tried.append(attempt)
            if attempt.residuals.worst <= tol or monitor.expired:
                break
    except OutOfTime:
        if not tried:
            raise
    best = min(tried, key=lambda it: it.residuals.worst)
    return replace(best, seems=max(it.seems for it in tried))


def quadratic(program: QuadraticProgram, monitor: Monitor, *, staged: bool) -> Iterator[Attempt]:
    def attempt(x: Vector, y: Vector, solver: str) -> Attempt:
        y, residuals = program.judge(x, y)
        return Attempt(x, y, residuals, solver)

    def refined(x: Vector, y: Vector, solver: str) -> Iterator[Attempt]:
        with suppress(RuntimeError, ValueError):  # The factorisation met a zero pivot.
            yield from (attempt(*point, f"{solver}; refined") for point in program.finished(x, y))

    equalities, runs = int(program.is_equality.sum()), _OSQP if staged else _OSQP[-1:]
    for found in backends.osqp_runs(
        *program.for_solvers(), equalities, runs, lambda: monitor.remaining
    ):
        if np.abs(np.append(found.x, found.y)).max() < DIVERGED:
            yield attempt(found.x, found.y, "OSQP")
            yield from refined(found.x, found.y, "OSQP")
    for it in conic(program, backends.linear_cones(equalities, program.b.size), monitor, _INTERIOR):
        yield from refined(it.x, it.y, "OSQP, then Clarabel")
        yield replace(attempt(it.x, it.y, "OSQP, then Clarabel"), seems=it.seems)


def conic(
    program: ConeProgram, cones: Any, monitor: Monitor, accuracies: tuple[float, ...] = _CONIC
) -> Iterator[Attempt]:
    """Clarabel can take a far optimum for none, so its last run is in other units."""
    sizes = np.abs(program.b[program.b != 0])
    unit = 2.0 ** np.frexp(np.median(sizes) if sizes.size else 1.0)[1]
    for accuracy, rescale in (*((it, None) for it in accuracies), (accuracies[0], unit)):
        P, q, A, b = program.for_solvers()
        found = backends.run_clarabel(P, q, A, b, cones, accuracy, monitor.remaining, rescale)
        x, s, y = (np.array(part) for part in (found.x, found.s, found.z))
        seems = ""
        if "PrimalInfeasible" in str(found.status) and program.is_refuted_by(y):
            seems = "infeasible"
        if "DualInfeasible" in str(found.status) and program.has_ray(x, s):
            seems = "unbounded"
        yield Attempt(x, y, program.residuals(x, s, y), "Clarabel", found, seems)
