"""Solving a changed formulation: a QP by OSQP, with a proof; anything else by Clarabel."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from cvxsvm._util.arrays import Vector, dense
from cvxsvm.arithmetic.rational import Budget, OverBudget, nearest_floats, rationals
from cvxsvm.certificate.certify import TOL
from cvxsvm.errors import InfeasibleError, InvalidProblemError, NotCertifiedError
from cvxsvm.formulations import Formulation
from cvxsvm.general_qp.certificate import ExactCertificate
from cvxsvm.general_qp.homotopy import exact_optimum
from cvxsvm.general_qp.program import Optimum, Program, Unproved
from cvxsvm.solver import backends
from cvxsvm.solver.backends import DIVERGED
from cvxsvm.solver.modified.cone_program import ConeProgram, QuadraticProgram, Residuals
from cvxsvm.solver.modified.result import Result
from cvxsvm.solver.modified.solution import ModifiedSolution
from cvxsvm.solver.monitor import Monitor

MOST_ENTRIES = 1_000_000  # Of a programme that is proved. Making them fractions takes seconds.
OPERATIONS = 60_000_000  # On rationals, for one proof: about a minute.
CONIC_TOL = 1e-7  # A cone has no finite set of active constraints to finish on.
_ROOM = 100  # Residuals are computed and not proved, so they are held this far below `tol`.
# Accuracy and iterations. The first usually shows the active constraints.
_OSQP = (1e-3, 500), (1e-6, 2000)
_INTERIOR = 1e-12  # Clarabel's accuracy on a QP.
_CONIC = 1e-11, 1e-8  # And on other cones: asked for too much, it may end worse than it has been.


@dataclass(frozen=True, eq=False)
class _Attempt:
    x: Vector
    y: Vector
    residuals: Residuals
    solver: str
    found: Any = None  # What Clarabel returned.


def solve_modified(formulation: Formulation, monitor: Monitor, *, refine: bool) -> ModifiedSolution:
    if formulation.gram.centre is not None:
        raise InvalidProblemError(
            "A conditionally positive definite matrix has no feature space to state a change in. "
            "Centre it, or add a large enough constant to it."
        )
    stated, subject = formulation.cvxpy_problem, f"The changed {formulation.side}"
    try:
        result, tol = _solve(stated.objective, stated.constraints, monitor, refine=refine)
    except InfeasibleError:
        hard = (
            "" if {"xi", "alpha"} & formulation.statement.variables.keys() else " or use a finite C"
        )
        raise InfeasibleError(
            f"{subject} is infeasible: no point meets all of its constraints. Loosen one of the "
            f"{len(formulation.added_constraints)} that were added{hard}."
        ) from None
    solution = ModifiedSolution(formulation, result)
    if refine and not (solution.certified or result.residuals.worst <= tol):
        cure = "Raise time_limit" if monitor.expired else "Scale X and the changes, or raise tol"
        raise NotCertifiedError(
            f"{subject} was solved only to {result.residuals.worst:.1e}, short of {tol:g}. {cure}.",
            solution,
        )
    return solution


def solve_in_floats(objective: Any, constraints: list[Any]) -> tuple[Result, float]:
    """For a side problem, whose answer needs no proof."""
    with Monitor("primal", TOL, None, None, False).running() as monitor:
        return _solve(objective, constraints, monitor, prove=False)


def _solve(
    objective: Any,
    constraints: list[Any],
    monitor: Monitor,
    *,
    refine: bool = True,
    prove: bool = True,
) -> tuple[Result, float]:
    """The best result, and the residuals that it should have reached if it is not proved."""
    # A new problem, since CVXPY would leave caches in the caller's that cannot be pickled.
    stated = cp.Problem(objective, constraints)
    _require_numbers(stated)
    parameters = {item.id: np.array(dense(item.value)) for item in stated.parameters()}
    tol = monitor.tol / _ROOM if stated.is_qp() else max(monitor.tol, CONIC_TOL)
    if stated.is_qp():
        result = _quadratic(stated, monitor, tol if refine else np.inf, prove and refine)
    else:
        result = _conic(stated, monitor, tol if refine else np.inf)
    return replace(result, parameters=parameters), tol


def _require_numbers(problem: cp.Problem) -> None:
    if unset := [item.name() for item in problem.parameters() if item.value is None]:
        raise InvalidProblemError(f"The parameter {unset[0]} has no value. Set its .value.")
    for constant in problem.constants():
        if np.isnan(constant.value.data if sp.issparse(constant.value) else constant.value).any():
            raise InvalidProblemError("An added constraint or penalty holds NaN. Remove it.")


def _best(attempts: Iterable[_Attempt], tol: float, monitor: Monitor) -> _Attempt:
    best = None
    for attempt in attempts:
        if best is None or attempt.residuals.worst < best.residuals.worst:
            best = attempt
        if best.residuals.worst <= tol or monitor.expired:
            break
    if best is None or not best.residuals.worst < np.inf:
        raise NotCertifiedError("No solver found a point of the changed problem. Scale its terms.")
    return best


def _quadratic(stated: cp.Problem, monitor: Monitor, tol: float, prove: bool) -> Result:
    """An infinite `tol` asks for OSQP's own answer."""
    compiled = backends.compile_for_osqp(stated)
    linear = compiled.equalities, compiled.A.shape[0] - compiled.equalities
    program: QuadraticProgram = QuadraticProgram.of(*compiled.matrices(), linear)

    def result(attempt: _Attempt, **proof: Any) -> Result:
        found = compiled.unpack(attempt.x, attempt.y)
        values = found.primal_vars | found.dual_vars
        return Result(values, attempt.residuals, attempt.solver, **proof)

    runs = _OSQP if tol < np.inf else _OSQP[-1:]
    best = _best(_quadratic_attempts(program, runs, monitor), tol, monitor)
    if not prove:
        return result(best, unproved="refine=False asked for OSQP's own answer")
    try:
        optimum = _proved(program, compiled.constant, best, monitor)
    except Unproved as reason:
        return result(best, unproved=str(reason))
    x, y = nearest_floats(optimum.x), nearest_floats(optimum.y)
    sign = 1 if isinstance(stated.objective, cp.Minimize) else -1
    return result(
        _Attempt(x, *program.judge(x, y), f"{best.solver}, in fractions"),
        certificate=ExactCertificate(optimum, sign),
        places=backends.with_places(compiled).places,
    )


def _proved(
    floats: QuadraticProgram, constant: float, start: _Attempt, monitor: Monitor
) -> Optimum:
    P, A = sp.csr_array(floats.P), sp.csr_array(floats.A)
    if (entries := P.nnz + A.nnz) > MOST_ENTRIES:
        raise Unproved(f"it has {entries:,} coefficients, and proofs end at {MOST_ENTRIES:,}")
    program = Program(P, floats.q, A, rationals(floats.b), floats.is_equality, constant)
    try:
        return exact_optimum(program, start.x, start.y, Budget(OPERATIONS, lambda: monitor.expired))
    except OverBudget:
        late = "the time limit ran out" if monitor.expired else "its fractions would take too long"
        raise Unproved(late) from None


def _quadratic_attempts(
    program: QuadraticProgram, runs: Iterable[tuple[float, int]], monitor: Monitor
) -> Iterator[_Attempt]:
    def attempt(x: Vector, y: Vector, solver: str) -> _Attempt:
        return _Attempt(x, *program.judge(x, y), solver)

    def refined(x: Vector, y: Vector, solver: str) -> Iterator[_Attempt]:
        with suppress(RuntimeError, ValueError):  # The factorisation met a zero pivot.
            yield from (attempt(*point, f"{solver}; refined") for point in program.finished(x, y))

    data, equalities = program.for_solvers(), int(program.is_equality.sum())
    for found in backends.osqp_runs(*data, equalities, runs, lambda: monitor.remaining):
        if np.abs(np.append(found.x, found.y)).max() < DIVERGED:
            yield attempt(found.x, found.y, "OSQP")
            yield from refined(found.x, found.y, "OSQP")
    cones = backends.linear_cones(equalities, program.b.size)
    found = backends.run_clarabel(*data, cones, _INTERIOR, monitor.remaining)
    _require_optimum(program, found)
    rescued = np.array(found.x), np.array(found.z), "OSQP, then Clarabel"
    yield from refined(*rescued)
    yield attempt(*rescued)


def _conic(stated: cp.Problem, monitor: Monitor, tol: float) -> Result:
    data, cones, unpack = backends.compile_for_clarabel(stated)
    program: ConeProgram = ConeProgram.of(*data)

    def attempts() -> Iterator[_Attempt]:
        for accuracy in _CONIC:
            seconds = monitor.remaining
            found = backends.run_clarabel(*program.for_solvers(), cones, accuracy, seconds)
            _require_optimum(program, found)
            x, s, y = (np.array(part) for part in (found.x, found.s, found.z))
            yield _Attempt(x, y, program.residuals(x, s, y), "Clarabel", found)

    best = _best(attempts(), tol, monitor)
    found, reason = unpack(best.found), "it is neither a QP nor an LP"
    return Result(found.primal_vars | found.dual_vars, best.residuals, best.solver, unproved=reason)


def _require_optimum(program: ConeProgram, found: Any) -> None:
    status = str(found.status)
    if "PrimalInfeasible" in status and program.is_refuted_by(np.array(found.z)):
        raise InfeasibleError("No point meets all of the constraints.")
    if "DualInfeasible" in status:
        raise InvalidProblemError(
            "The changed problem appears to be unbounded: its objective improves without end. "
            "Bound the added term, or add a constraint."
        )
