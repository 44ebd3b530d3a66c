"""`solve`: OSQP optimises, Newton's method polishes, and the certificate decides."""

import math
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any, overload

import numpy as np

from cvxsvm._util.deadline import deadline
from cvxsvm.certificate.certify import F_TOL, TOL
from cvxsvm.errors import InvalidProblemError, NotCertifiedError
from cvxsvm.formulations import Formulation
from cvxsvm.formulations.audit import audit
from cvxsvm.problems import HasAnswer, Problem, SVCProblem, as_problem
from cvxsvm.solution import Solution
from cvxsvm.solver.decomposition import natural_side, optimise, whole
from cvxsvm.solver.high_precision import HighPrecision
from cvxsvm.solver.iterate import Iterate
from cvxsvm.solver.modified import solve_modified
from cvxsvm.solver.monitor import Monitor
from cvxsvm.solver.newton import refine
from cvxsvm.solver.presolve import Presolved
from cvxsvm.solver.separability import require_separable
from cvxsvm.solver.subproblem import osqp

# Left to itself, OSQP seldom gets past this accuracy, or gains from more iterations.
_UNREFINED = 1e-7, 20_000
_ON_BOUND = 1e-12  # A multiplier this near a bound is off it only by rounding.
_ROOM = 100  # The computed gap is taken this far below `tol`, so that it is not what limits a test.
_BEYOND_SHIFT = 100  # A ν-SVC's margin must be this many times what the shift of K could give it.
_THIN_MARGIN = 1e-3  # Of k(x, x). Floats resolve a margin this wide with ease.


@overload
def solve(problem: Problem, **options: Any) -> Solution: ...


@overload
def solve(problem: Formulation, **options: Any) -> Any: ...


def solve(  # type: ignore[misc]
    problem: Problem | Formulation,
    *,
    tol: float = TOL,
    f_tol: float | None = F_TOL,
    refine: bool = True,
    warm_start: HasAnswer | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> Any:
    """Solve, and prove both the optimal value and the model; or raise `NotCertifiedError`.

    problem: a problem, or its `primal` or `dual` to choose the statement that OSQP is given.
        A changed formulation gives a `ModifiedSolution`; anything else a `Solution`.
    tol: upper − lower is proved to be at most this times |optimum|. From 1e-15.
    f_tol: f at the training rows is proved to be within this share of its spread of an optimal
        model, and an explicit w within this share of ‖w‖. None asks for the value alone.
    refine: if False, return OSQP's own answer to the whole problem, with its true certificate,
        and do not raise for missing the tolerances.
    warm_start: an answer or solution with the same rows, to start from.
    time_limit: seconds after which to stop.
    progress: whether to show a bar. By default, on a terminal once a solve has taken two seconds.
    """
    formulation = problem if isinstance(problem, Formulation) else None
    problem = problem.problem if isinstance(problem, Formulation) else as_problem(problem)
    side = natural_side(problem) if formulation is None else formulation.side
    with Monitor(side, tol, f_tol, time_limit, progress).running() as monitor:
        if formulation is not None and formulation.changed:
            return solve_modified(formulation, monitor, refine=refine)
        presolved = presolve(problem, monitor, merge=refine)
        if not refine:
            with monitor.stage("OSQP"), deadline(math.inf):  # OSQP itself heeds the limit.
                point = whole(
                    presolved, side, osqp(monitor, max(tol, _UNREFINED[0]), _UNREFINED[1])
                )
            return Solution(
                problem, presolved.answer(point), monitor.tol, monitor.f_tol, monitor.stats()
            )
        solution = certified(presolved, monitor, presolved.start_from(warm_start))
        if formulation is not None and (fault := audit(formulation, solution).fault):
            raise NotCertifiedError(fault, solution)
        return solution


def presolve(problem: Problem, monitor: Monitor, *, merge: bool = True) -> Presolved:
    require_separable(problem, monitor)
    with monitor.stage("OSQP"):
        return Presolved(problem, merge=merge)


def certified(
    presolved: Presolved, monitor: Monitor, warm: Iterate | None, *, own_offsets: bool = False
) -> Solution:
    """With `own_offsets`, b is the optimal value nearest to OSQP's, not the middle one."""
    problem, qp, tolerances = presolved.problem, presolved.qp, (monitor.tol, monitor.f_tol)
    with monitor.stage("OSQP"):
        start = optimise(presolved, monitor, warm)
        monitor.best = raw = Solution(
            problem, presolved.answer(start), *tolerances, monitor.stats()
        )
    with monitor.stage("refinement"):
        point = refine(qp, presolved.space, presolved.working_space(), start, monitor)
        near = _ON_BOUND * np.minimum(qp.U, point.a.max())
        point = replace(
            point, a=np.where(point.a < near, 0.0, np.where(point.a > qp.U - near, qp.U, point.a))
        )
        point = presolved.with_optimal_offsets(point, start.offsets if own_offsets else None)
        best = Solution(problem, presolved.answer(point), *tolerances, monitor.stats(), raw)

    monitor.best, more_bits = best, HighPrecision(best, presolved, monitor)
    for solution in chain([best], more_bits):
        with monitor.stage("certificate"):
            monitor.best = best = min(solution, best, key=_rank) if solution is not best else best
            if best.certified and _ROOM * best.certificate.relative_gap <= monitor.tol:
                break
        if monitor.expired:
            break
    if not best.certified:
        raise NotCertifiedError(_explanation(best, monitor, more_bits.limit), best)
    shift = problem.divides * best.certificate.shift
    if shift and not best.rho > _BEYOND_SHIFT * shift * best.certificate.multipliers.max():
        raise NotCertifiedError(
            f"This ν-SVC's margin, {best.rho:.1e}, may be all due to the {shift:.1e}·I that makes "
            "the given matrix semidefinite, so there may be no classifier. Raise nu.",
            best,
        )
    return best if own_offsets or not best.certificate.bits else more_bits.centred(best)


def _rank(solution: Solution) -> tuple[bool, float]:
    return not solution.certified, solution.certificate.gap_bound


def _explanation(best: Solution, monitor: Monitor, limit: str) -> str:
    """What was not proved, why the solve ended, and what to change."""
    misses = best.certificate.misses(monitor.tol, monitor.f_tol)
    asked = dict.fromkeys(("f", "w"), f"f_tol = {monitor.f_tol}") | {
        "the optimum": f"tol = {monitor.tol:g}"
    }
    short = "; ".join(
        f"{name} is proved to a relative {error:.1e}, short of {asked[name]}"
        if error < np.inf
        else f"no relative bound on {name} is proved"
        for name, error in misses.items()
    )
    if monitor.expired:
        return f"The time limit of {monitor.time_limit:g} s ran out: {short}. Raise time_limit."
    cause = limit or "The highest precision did not mend that."
    return f"The answer is not certified: {short}. {cause} {_cure(best, monitor, misses)}"


def _cure(best: Solution, monitor: Monitor, misses: dict[str, float]) -> str:
    problem = best.problem
    if "the optimum" not in misses:
        return "Raise f_tol, or pass f_tol=None for the optimal value alone."
    if problem.divides:  # A C-SVC's solution is that of a ν-SVC with ν = Σα/ΣCᵢ, and ρ = 1/C.
        C = 1 / (_THIN_MARGIN * float(np.median(problem.form.gram.diagonal) or 1.0))
        with suppress(NotCertifiedError, InvalidProblemError):
            same = SVCProblem(
                problem.form.gram, problem.y, C=C, sample_weight=problem.sample_weight
            )
            found = solve(same, f_tol=None, time_limit=monitor.remaining, progress=False)
            nu = min(math.ceil(100 * found.alpha.sum() / same.caps.sum()) / 100, 1.0)
            if nu > problem.arguments()["nu"] and not found.certificate.w_is_zero:
                return (
                    f"At this nu the margin is all but zero. There is a clear one from nu = {nu:g}."
                )
        return "Raise nu."
    return "Standardise the columns of X or lower C, if that is the problem you mean."
