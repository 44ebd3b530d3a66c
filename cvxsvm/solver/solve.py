"""`solve`: OSQP optimises, Newton's method polishes, and the certificate decides."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import Any, overload

import numpy as np
import scipy.sparse as sp

from cvxsvm.arithmetic.ball import UNIT_ROUNDOFF
from cvxsvm.certificate.floor import floor_of
from cvxsvm.errors import NotCertifiedError
from cvxsvm.formulations import Formulation
from cvxsvm.formulations.audit import audit
from cvxsvm.problems import Answer, HasAnswer, NuSVCProblem, Problem, as_problem
from cvxsvm.solution import Solution
from cvxsvm.solver.decomposition import natural_side, optimise, whole
from cvxsvm.solver.iterate import Iterate, project
from cvxsvm.solver.modified import solve_modified
from cvxsvm.solver.monitor import Monitor
from cvxsvm.solver.newton import refine
from cvxsvm.solver.presolve import Presolved
from cvxsvm.solver.separability import require_separable
from cvxsvm.solver.shrinking import active_candidates
from cvxsvm.solver.spaces import FeatureSpace
from cvxsvm.solver.subproblem import clarabel, osqp
from cvxsvm.solver.working_sets import WorkingSet, step_on

# Left to itself, OSQP seldom gets past this accuracy, or gains from more iterations.
_UNREFINED = 1e-7, 20_000
_MOST_RESCUED = 1500  # Kernel rows that Clarabel is given at once.


@overload
def solve(problem: Problem, **options: Any) -> Solution: ...


@overload
def solve(problem: Formulation, **options: Any) -> Any: ...


def solve(  # type: ignore[misc]
    problem: Problem | Formulation,
    *,
    tol: float = 1e-10,
    refine: bool = True,
    warm_start: HasAnswer | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> Any:
    """Solve to a certified relative gap of `tol`, or raise `NotCertifiedError`.

    problem: a problem, or its `primal` or `dual` to choose the statement that OSQP is given.
        A changed formulation gives a `ModifiedSolution`; anything else a `Solution`.
    refine: if False, return OSQP's own answer to the whole problem, with its true certificate,
        and do not raise for missing `tol`.
    warm_start: an answer or solution with the same rows, to start from.
    time_limit: seconds after which to stop.
    progress: whether to show a bar. By default, on a terminal once a solve has taken two seconds.
    """
    formulation = problem if isinstance(problem, Formulation) else None
    problem = problem.problem if isinstance(problem, Formulation) else as_problem(problem)
    side = natural_side(problem) if formulation is None else formulation.side
    with Monitor(side, tol, time_limit, progress).running() as monitor:
        if formulation is not None and formulation.changed:
            return solve_modified(formulation, monitor, refine=refine)
        presolved = presolve(problem, monitor, merge=refine)
        if not refine:
            with monitor.stage("OSQP"):
                point = whole(
                    presolved, side, osqp(monitor, max(tol, _UNREFINED[0]), _UNREFINED[1])
                )
            return Solution(problem, presolved.answer(point), monitor.tol, monitor.stats())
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
    problem = presolved.problem
    with monitor.stage("OSQP"):
        start = optimise(presolved, monitor, warm)
        raw = Solution(problem, presolved.answer(start), monitor.tol, monitor.stats())

    best = raw
    for point in _candidates(presolved, start, monitor):
        with monitor.stage("certificate"):
            point = presolved.with_optimal_offsets(point, start.offsets if own_offsets else None)
            solution = Solution(problem, presolved.answer(point), monitor.tol, monitor.stats(), raw)
            solution = _undivided(solution)
            # Once the optimum is proved not to be 0, no answer may lean on the floor.
            if presolved.floor and solution.certificate.upper >= 0 > best.certificate.upper:
                continue
            if solution.certified:
                return solution
            best = min(best, solution, key=_rank)
        if monitor.expired:
            break
    raise NotCertifiedError(explain_failure(best, monitor), best)


def _rank(solution: Solution) -> tuple[bool, float]:
    return solution.certificate.upper >= 0, solution.certificate.relative_gap


def _candidates(presolved: Presolved, start: Iterate, monitor: Monitor) -> Iterator[Iterate]:
    """Refined points, the cheapest first. Nearly every solve ends with the first."""
    point = yield from _refinements(presolved, start, monitor)
    qp, space, monitor.rescued = presolved.qp, presolved.space, True
    with monitor.stage("Clarabel"):
        if isinstance(space, FeatureSpace) and space.dimension <= qp.size:
            point = whole(presolved, "primal", clarabel(monitor))
        elif (chosen := np.flatnonzero(active_candidates(qp, point))).size <= _MOST_RESCUED:
            point, singles = presolved.at(project(qp, point.a)), WorkingSet.singles(chosen)
            point, _ = step_on(qp, space, point, singles, "dual", clarabel(monitor))
        else:
            monitor.rescued = False
    yield from _refinements(presolved, point, monitor)
    yield point


def _refinements(
    presolved: Presolved, point: Iterate, monitor: Monitor
) -> Generator[Iterate, None, Iterate]:
    qp, space, floor = presolved.qp, presolved.space, presolved.floor

    def refined(start: Iterate, lift: float = 0.0) -> Iterate:
        with monitor.stage("refinement"):
            lifted = replace(qp, targets=qp.targets + lift)
            return refine(lifted, space, presolved.float32_space(), start, floor, monitor)

    point = refined(point)
    if floor and not qp.rhs.any():  # A constant fits, so α is negligible.
        yield presolved.at(np.zeros_like(point.a))
    # Put multipliers that are at a bound but for rounding on it.
    near = 1e-12 * np.minimum(qp.U, point.a.max())
    clean = np.where(point.a < near, 0.0, np.where(point.a > qp.U - near, qp.U, point.a))
    if not np.array_equal(clean, point.a):
        yield replace(point, a=clean)
    yield point
    if isinstance(space, FeatureSpace) and floor:  # The optimum may be 0, at w = 0.
        yield presolved.at(point.a, np.zeros_like(point.w))
    point = refined(presolved.at(point.a, point.w))  # Afresh: g has gathered rounding on the way.
    yield point
    # A margin missed by rounding costs C, and one cleared costs only α. So aim a little past it.
    size = abs(qp.targets @ point.a) / (point.a.sum() or 1.0)
    for share in (1e-3, 0.1):
        yield refined(point, float(share * monitor.tol * size))
    return point


def _undivided(solution: Solution) -> Solution:
    """A ν-SVC whose optimum cannot be told from 0 has ρ = 0, and is not divided by it."""
    if isinstance(solution.problem, NuSVCProblem) and solution.certificate.upper >= 0:
        point = solution.problem.to_point(solution.answer)
        return replace(solution, answer=Answer(coef=point.coef, w=point.w, b=point.b, rho=0.0))
    return solution


def explain_failure(best: Solution, monitor: Monitor) -> str:
    certificate = best.certificate
    proved = certificate.worst_case / certificate.scale
    reached = (
        f"The best answer has a relative gap of {certificate.relative_gap:.1e} (proved at most "
        f"{proved:.1e}), short of tol = {monitor.tol:g}."
    )
    if monitor.expired:
        return f"The time limit of {monitor.time_limit:g} s ran out. {reached} Raise time_limit."
    cures = " ".join(_cures(best)) or "Raise tol."
    # Rounding alone explains the gap if it is no larger than its own error bound.
    if certificate.gap <= 0.9 * certificate.worst_case or _rounding_cost(best) > monitor.tol:
        return f"float64 cannot carry this problem to the gap asked for. {reached} {cures}"
    return f"The solve did not converge. {reached} {cures}"


def _rounding_cost(best: Solution) -> float:
    """What one rounding of f costs on the rows at the margin, relative to the dual objective."""
    form, certificate = best.problem.form, best.certificate
    a = certificate.multipliers
    on_margin = (a > 0) & (a < form.U) & (not (form.hard or form.loss.smooth))
    size = max(abs(certificate.dual), floor_of(best.problem), 1e-300)
    return float(UNIT_ROUNDOFF * form.C[on_margin] @ np.abs(form.targets[on_margin]) / size)


def _cures(best: Solution) -> list[str]:
    problem, form = best.problem, best.problem.form
    cures = []
    if _rounding_cost(best) > best.tol:
        cures.append("The costs are so large that rounding f outweighs the gap: lower C.")
    if form.gram.feature_count is not None and not sp.issparse(problem.X):
        spread, level = problem.X.std(axis=0), np.abs(problem.X.mean(axis=0))
        varying = spread[spread > 0]
        if varying.size and (varying.max() > 1e3 or varying.max() > 1e4 * varying.min()):
            cures.append(
                f"The columns of X are badly scaled (spreads from {varying.min():.1e} to "
                f"{varying.max():.1e}): standardise them, if that is the problem you mean."
            )
        if level.max() > 1e3 * spread[level.argmax()] and level.max() > 1e2:
            cures.append(f"Column {level.argmax()} lies far from zero for its spread: centre it.")
    terms = np.abs(best.coef).sum() * form.gram.diagonal.max()
    if terms > 1e5 * np.abs(best.certificate.residuals).max(initial=1e-300):
        parameter = "raise nu" if hasattr(problem, "nu") and not form.regression else "lower C"
        cures.append(
            f"f is a sum of terms as large as {terms:.0e} that cancel: {parameter}, use smaller "
            "kernel values, or raise tol."
        )
    return cures
