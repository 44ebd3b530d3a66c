"""Solving a changed formulation: a QP by OSQP, with a proof; anything else by Clarabel."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.expressions.leaf import Leaf

from cvxsvm._util.arrays import dense
from cvxsvm._util.deadline import OutOfTime
from cvxsvm._util.limits import fits, require_memory
from cvxsvm.arithmetic.rational import Budget, OverBudget, nearest_floats, rationals
from cvxsvm.certificate.certify import TOL
from cvxsvm.errors import InfeasibleError, InvalidProblemError, NotCertifiedError
from cvxsvm.formulations import Formulation
from cvxsvm.formulations.expressions import nodes, with_symmetric_forms
from cvxsvm.general_qp.certificate import ExactCertificate
from cvxsvm.general_qp.homotopy import Contradictory, Unbounded, exact_optimum
from cvxsvm.general_qp.program import Optimum, Program, Unproved
from cvxsvm.solver import backends
from cvxsvm.solver.modified import attempts
from cvxsvm.solver.modified.attempts import Attempt, best_of
from cvxsvm.solver.modified.cone_program import ConeProgram, QuadraticProgram
from cvxsvm.solver.modified.result import Result
from cvxsvm.solver.modified.solution import ModifiedSolution
from cvxsvm.solver.monitor import Monitor

MOST_ENTRIES = 1_000_000  # Of a programme that is proved. Making them fractions takes seconds.
OPERATIONS = 60_000_000  # On rationals, for one proof: about a minute.
_TO_REFUTE = 3_000_000  # Where floats already show that there is no optimum.
CONIC_TOL = 1e-7  # A cone has no finite set of active constraints to finish on.
_BYTES_AN_ENTRY = 160  # Measured: CVXPY's copies of a coefficient, and the solvers' factors.
_PROOF_BYTES_AN_ENTRY = 8000  # Measured on a kernel's factor, whose fractions are the longest.
_ROOM = 100  # Residuals are computed and not proved, so they are held this far below `tol`.


def solve_modified(formulation: Formulation, monitor: Monitor, *, refine: bool) -> ModifiedSolution:
    if formulation.gram.centre is not None:
        raise InvalidProblemError(
            "A conditionally positive definite matrix has no feature space to state a change in. "
            "Centre it, or add a large enough constant to it."
        )
    stated, subject = formulation.cvxpy_problem, f"The changed {formulation.side}"
    result = _solve(stated.objective, stated.constraints, monitor, refine=refine, prove=refine)
    solution = ModifiedSolution(formulation, result)
    if result.accurate or not refine:
        return solution
    verb = "is" if result.lack_is_proved else "appears to be"
    if result.lack == "infeasible":
        soft = {"xi", "alpha"} & formulation.statement.variables.keys()
        error = InfeasibleError(
            f"{subject} {verb} infeasible: no point meets all of its constraints. Loosen "
            f"one that was added{'' if soft else ', or use a finite C'}."
        )
        error.proved = result.lack_is_proved
        raise error
    if result.lack == "unbounded":
        raise InvalidProblemError(
            f"{subject} {verb} unbounded: its objective improves without end along some direction. "
            "Bound the added term, or add a constraint."
        )
    cure = "Raise time_limit" if monitor.expired else "Scale X and the changes, or raise tol"
    raise NotCertifiedError(
        f"{subject} was solved only to {result.residuals.worst:.1e}, short of "
        f"{result.tol:g}. {cure}.",
        solution,
    )


def solve_aside(objective: Any, constraints: list[Any], *, prove: bool) -> Result:
    """Any convex problem that a tool needs solved. It is for the caller to judge the result."""
    with Monitor("primal", TOL, None, None, False).running() as monitor:
        return _solve(objective, constraints, monitor, refine=True, prove=prove)


def _solve(
    objective: Any, constraints: list[Any], monitor: Monitor, *, refine: bool, prove: bool
) -> Result:
    # A new problem, since CVXPY would leave caches in the caller's that cannot be pickled.
    stated = cp.Problem(with_symmetric_forms(objective), [*map(with_symmetric_forms, constraints)])
    _require_solvable(stated)
    entries = sum(it.value.size for it in stated.constants())
    job = f"A changed problem with {entries:,} coefficients"
    require_memory(_BYTES_AN_ENTRY * entries, job, "Use fewer rows, or a linear kernel.")
    parameters = {item.id: np.array(dense(item.value)) for item in stated.parameters()}
    with suppress(cp.SolverError):  # CVXPY takes a few problems for QPs that it compiles to cones.
        if stated.is_qp():
            return replace(_quadratic(stated, monitor, refine, prove), parameters=parameters)
    return replace(_conic(stated, monitor, refine), parameters=parameters)


def _require_solvable(problem: cp.Problem) -> None:
    if unset := [item.name() for item in problem.parameters() if item.value is None]:
        raise InvalidProblemError(f"The parameter {unset[0]} has no value. Set its .value.")
    numbered: dict[int, Any] = {}
    for node in (it for tree in (problem.objective, *problem.constraints) for it in nodes(tree)):
        if isinstance(node, cp.Constant):
            if np.isnan(node.value.data if sp.issparse(node.value) else node.value).any():
                raise InvalidProblemError("An added constraint or penalty holds NaN. Remove it.")
        elif isinstance(node, cp.Problem):
            raise InvalidProblemError("A change cannot hold a problem. Add its variables instead.")
        elif isinstance(node, Leaf | cp.Constraint):
            first = numbered.setdefault(node.id, node)
            copies = hasattr(first, "is_stated") and hasattr(node, "is_stated")
            if first is not node and not (copies and first.name() == node.name()):
                raise InvalidProblemError(
                    f"CVXPY would take {first} for {node}: they were made in different processes, "
                    "and got the same number. Load the formulation before you make the change."
                )


def _quadratic(stated: cp.Problem, monitor: Monitor, refine: bool, prove: bool) -> Result:
    compiled, tol = backends.compile_for_osqp(stated), monitor.tol / _ROOM
    linear = compiled.equalities, compiled.A.shape[0] - compiled.equalities
    program: QuadraticProgram = QuadraticProgram.of(*compiled.matrices(), linear)
    best = best_of(
        attempts.quadratic(program, monitor, staged=refine), tol if refine else np.inf, monitor
    )

    def result(attempt: Attempt, **more: Any) -> Result:
        found = compiled.unpack(attempt.x, attempt.y)
        values = found.primal_vars | found.dual_vars
        return replace(
            Result(values, attempt.residuals, tol, attempt.solver, lack=best.seems), **more
        )

    if not prove:
        return result(best, unproved="refine=False asked for OSQP's own answer")
    try:
        optimum = _proved(program, compiled.constant, best, monitor)
    except (Contradictory, Unbounded) as reason:
        lack = "unbounded" if isinstance(reason, Unbounded) else "infeasible"
        return result(best, unproved=str(reason), lack=lack, lack_is_proved=True)
    except Unproved as reason:
        return result(best, unproved=str(reason))
    x, y = nearest_floats(optimum.x), nearest_floats(optimum.y)
    sign = 1 if isinstance(stated.objective, cp.Minimize) else -1
    return result(
        Attempt(x, y, program.judge(x, y)[1], f"{best.solver}, in fractions"),
        lack="",
        certificate=ExactCertificate(optimum, sign),
        places=backends.with_places(compiled).places,
    )


def _proved(floats: QuadraticProgram, constant: float, start: Attempt, monitor: Monitor) -> Optimum:
    P, A = sp.csr_array(floats.P), sp.csr_array(floats.A)
    if (entries := P.nnz + A.nnz) > MOST_ENTRIES:
        raise Unproved(f"it has {entries:,} coefficients, and proofs end at {MOST_ENTRIES:,}")
    if not fits(_PROOF_BYTES_AN_ENTRY * entries):
        raise Unproved("its fractions might not fit in memory")
    program = Program(P, floats.q, A, rationals(floats.b), floats.is_equality, constant)
    x, y = (np.where(np.isfinite(it), it, 0.0) for it in (start.x, start.y))
    try:
        operations = _TO_REFUTE if start.seems else OPERATIONS
        return exact_optimum(program, x, y, Budget(operations, lambda: monitor.expired))
    except OverBudget, OutOfTime:
        late = "the time limit ran out" if monitor.expired else "its fractions would take too long"
        raise Unproved(late) from None


def _conic(stated: cp.Problem, monitor: Monitor, refine: bool) -> Result:
    (data, cones, unpack), tol = backends.compile_for_clarabel(stated), max(monitor.tol, CONIC_TOL)
    tried = attempts.conic(ConeProgram.of(*data), cones, monitor)
    best = best_of(tried, tol if refine else np.inf, monitor)
    found, reason = unpack(best.found), "it is neither a QP nor an LP"
    values = found.primal_vars | found.dual_vars
    return Result(values, best.residuals, tol, best.solver, unproved=reason, lack=best.seems)
