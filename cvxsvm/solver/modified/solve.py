"""Solving a changed formulation: by OSQP if it is a QP, and otherwise by Clarabel."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from cvxsvm.errors import InfeasibleError, InvalidProblemError, NotCertifiedError
from cvxsvm.formulations import Formulation
from cvxsvm.solver import backends
from cvxsvm.solver.backends import DIVERGED
from cvxsvm.solver.modified.cone_program import ConeProgram, QuadraticProgram, Residuals, symmetric
from cvxsvm.solver.modified.solution import ModifiedSolution
from cvxsvm.solver.monitor import Monitor

_ROOM = 100  # Residuals are computed and not proved, so they are held this far below `tol`.
CONIC_TOL = 1e-7  # A cone has no finite set of active constraints to finish on.
_OSQP = 1e-6, 2000  # Accuracy and iterations: enough to show the active constraints.
_INTERIOR = 1e-12  # Clarabel's accuracy on a QP.
_CONIC = 1e-11, 1e-8  # And on other cones: asked for too much, it may end worse than it has been.


@dataclass(frozen=True, eq=False)
class _Attempt:
    residuals: Residuals
    solver: str
    unpack: Callable[[], Any]  # CVXPY's values and multipliers, by id.


def solve_modified(formulation: Formulation, monitor: Monitor, *, refine: bool) -> ModifiedSolution:
    # A copy, since CVXPY would leave caches in the caller's problem that cannot be pickled.
    stated = cp.Problem(formulation.cvxpy_problem.objective, formulation.cvxpy_problem.constraints)
    _require_solvable(stated)
    if formulation.problem.form.gram.centre is not None:
        raise InvalidProblemError(
            "A conditionally positive definite matrix has no feature space to state a change in. "
            "Centre it, or add a large enough constant to it."
        )
    if stated.is_qp():
        attempts, tol = _as_quadratic(formulation, stated, monitor), monitor.tol / _ROOM
    else:
        attempts, tol = _as_conic(formulation, stated, monitor), max(monitor.tol, CONIC_TOL)
    best = None
    for attempt in attempts:
        if best is None or attempt.residuals.worst < best.residuals.worst:
            best = attempt
        if best.residuals.worst <= tol or not refine or monitor.expired:
            break
    if best is None or not best.residuals.worst < np.inf:
        raise NotCertifiedError("No solver found a point of the changed problem. Scale its terms.")
    solution = ModifiedSolution.of(formulation, best.unpack(), best.residuals, best.solver)
    if refine and not best.residuals.worst <= tol:
        cure = (
            "Raise time_limit." if monitor.expired else "Scale X and the added terms, or raise tol."
        )
        raise NotCertifiedError(
            f"The changed problem was solved only to {best.residuals.worst:.1e}, short of "
            f"{tol:g}. {cure}",
            solution,
        )
    return solution


def _require_solvable(problem: cp.Problem) -> None:
    if problem.is_mixed_integer():
        raise InvalidProblemError("Integer variables make the problem non-convex. Relax them.")
    if unset := [item.name() for item in problem.parameters() if item.value is None]:
        raise InvalidProblemError(f"The parameter {unset[0]} has no value. Set its .value.")
    for constant in problem.constants():
        if np.isnan(constant.value.data if sp.issparse(constant.value) else constant.value).any():
            raise InvalidProblemError("An added constraint or penalty holds NaN. Remove it.")


def _as_quadratic(
    formulation: Formulation, stated: cp.Problem, monitor: Monitor
) -> Iterator[_Attempt]:
    compiled = backends.compile_for_osqp(stated)
    program = QuadraticProgram.of(compiled)

    def attempt(x: Any, y: Any, solver: str) -> _Attempt:
        y, residuals = program.judge(x, y)
        return _Attempt(residuals, solver, partial(compiled.unpack, x, y))

    def refined(x: Any, y: Any, solver: str) -> Iterator[_Attempt]:
        with suppress(RuntimeError, ValueError):  # The factorisation met a zero pivot.
            yield from (attempt(*point, f"{solver}; refined") for point in program.finished(x, y))

    found = backends.run_osqp(compiled, *_OSQP, monitor.remaining)
    if found is not None and np.abs(np.append(found.x, found.y)).max() < DIVERGED:
        yield attempt(found.x, found.y, "OSQP")
        yield from refined(found.x, found.y, "OSQP")
    found = backends.run_clarabel(
        *compiled.matrices(), compiled.cones(), _INTERIOR, monitor.remaining
    )
    _require_optimum(formulation, program, found)
    rescued = np.array(found.x), np.array(found.z), "OSQP, then Clarabel"
    yield from refined(*rescued)
    yield attempt(*rescued)


def _as_conic(formulation: Formulation, stated: cp.Problem, monitor: Monitor) -> Iterator[_Attempt]:
    data, unpack = backends.compile_for_clarabel(stated)
    program = ConeProgram(symmetric(data[0]), *data[1:4])
    for accuracy in _CONIC:
        found = backends.run_clarabel(*data, accuracy=accuracy, seconds=monitor.remaining)  # type: ignore[misc]
        _require_optimum(formulation, program, found)
        x, s, y = (np.array(part) for part in (found.x, found.s, found.z))
        residuals = program.residuals(x, s, y)
        yield _Attempt(residuals, "Clarabel", partial(unpack, found))


def _require_optimum(formulation: Formulation, program: ConeProgram, found: Any) -> None:
    status = str(found.status)
    if "PrimalInfeasible" in status and program.is_refuted_by(np.array(found.z)):
        hard = " or use a finite C" if formulation.problem.form.hard else ""
        raise InfeasibleError(
            f"The changed {formulation.side} is infeasible: no point meets all of its constraints. "
            f"Loosen one of the {len(formulation.added_constraints)} that were added{hard}."
        )
    if "DualInfeasible" in status:
        raise InvalidProblemError(
            f"The changed {formulation.side} appears to be unbounded: its objective improves "
            "without end. Bound the added term, or add a constraint."
        )
