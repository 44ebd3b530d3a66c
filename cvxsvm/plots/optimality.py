"""The optimality conditions, and the objective, as pictures."""

from typing import TYPE_CHECKING, Any

import cvxpy as cp
import numpy as np
from cvxpy.expressions.leaf import Leaf

from cvxsvm._util.arrays import Vector
from cvxsvm.certificate.diagnostics import AT_BOUND
from cvxsvm.checking import wording
from cvxsvm.checking.claim import Claim, claim_of
from cvxsvm.checking.evaluation import Evaluation
from cvxsvm.checking.marks import KKT_TOL, Marks
from cvxsvm.errors import InvalidProblemError
from cvxsvm.formulations import Formulation, Primal
from cvxsvm.formulations.expressions import rewritten
from cvxsvm.plots.style import BLUE, GREEN, INK, RED, axes, finish
from cvxsvm.problems import (
    Problem,
    RegressionProblem,
    as_answer,
    as_problem,
)
from cvxsvm.solution import Solution
from cvxsvm.solver import solve
from cvxsvm.solver.modified import ModifiedSolution
from cvxsvm.solver.modified.solve import solve_aside
from cvxsvm.uniqueness import analyze_uniqueness
from cvxsvm.uniqueness.burges_crisp import OffsetProfile

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_BROKEN = 1e-8  # A constraint on w alone may be missed by this, for rounding.
_SAMPLES = 31  # Values of b at which a changed problem is solved again.


@np.errstate(all="ignore")
def margins(
    problem: Any, answer: Any, ax: "Axes | None" = None, *, kkt_tol: float = KKT_TOL
) -> "Axes":
    """Each row's multiplier against its margin. At an optimum every row lies on the line.

    For a changed primal, the optimum's multipliers are drawn against the answer's margins.

    Args:
        problem: a problem, or a changed primal.
        answer: an `Answer` to it from any solver, or a solution.
        ax: the Matplotlib axes to draw on. By default a new figure is made.
        kkt_tol: a row that misses the optimality conditions by more than this is crossed.
    """
    if isinstance(problem, Formulation) and problem.changed:
        return _changed_margins(problem, answer, ax)
    problem = as_problem(getattr(problem, "problem", problem), convex=False)
    case = Evaluation(problem, as_answer(answer), Marks.of(kkt_tol))
    form, r, a = problem.form, case.own.residuals, wording.multipliers(case)
    outside_box = (a < -AT_BOUND * np.abs(a).max()) | (a > (1 + AT_BOUND) * form.U)
    wrong = ~(wording.violations(case) <= 1) | outside_box if case.is_dual else outside_box
    edge, x_label = _edge(problem)
    x, y = edge - r / case.divisor, a if form.hard else a / form.C

    ax = axes(ax)
    left, right = np.nanmin([*x, edge]), np.nanmax([*x, edge])
    line: tuple[Any, Any]
    if form.hard:
        line = [edge, edge, right], [np.nanmax([*y, 0]), 0, 0]
    elif form.loss.smooth:
        along = np.append(np.linspace(left, edge, 200), right)
        line = along, form.loss.slope(np.maximum(edge - along, 0.0))
    else:
        line = [left, edge, edge, right], [1, 1, 0, 0]
    ax.plot(*line, color=INK, lw=0.8, label="optimality conditions")
    ax.scatter(x[~wrong], y[~wrong], 14, BLUE, lw=0, alpha=0.7, zorder=3)
    if wrong.any():
        label = f"violations ({wrong.sum():,})"
        ax.scatter(x[wrong], y[wrong], 30, RED, marker="x", label=label, zorder=4)
    title = "Multipliers against margins" + ("" if case.is_dual else " (α fitted to w)")
    return finish(ax, title, x_label, "α" if form.hard else "α / C")


def _edge(problem: Problem) -> tuple[float, str]:
    """The margin of a row whose constraint is tight, and what a margin is called."""
    if problem.form.regression and isinstance(problem, RegressionProblem):
        return 0.0, "distance inside the tube"
    if problem.form.regression:
        return 0.0, "±(y − f(x))"
    return (0.0, "f(x)") if problem.form.rhs.sum() else (1.0, "margin y·f(x)")


def _changed_margins(formulation: Formulation, answer: Any, ax: "Axes | None") -> "Axes":
    if not isinstance(formulation, Primal) or formulation.w.ndim > 1:
        raise InvalidProblemError("plots.margins draws a changed primal that has one function f.")
    try:
        claim = claim_of(formulation, answer, strict=False)
    except Claim.Malformed as error:
        raise InvalidProblemError(str(error)) from None
    best, form = solve(formulation, progress=False), formulation.problem.form
    f = formulation.design(form.gram.X[form.rows]) @ claim.weights[:, 0]
    f += best.b if claim.b is None else claim.b[0]
    (edge, x_label), t = _edge(formulation.problem), best.stated("t") or 0.0
    edge = -t if formulation.problem.divides else edge
    ax = axes(ax)
    ax.axvline(edge, color=INK, lw=0.8, label="at an optimum, α = 0 to the right of this")
    ax.scatter(edge + form.signs * f + t - form.targets, best.alpha, 14, BLUE, lw=0, alpha=0.7)
    return finish(ax, "The optimum's multipliers against the margins", x_label, "α")


def intercept(solution: Solution | ModifiedSolution, ax: "Axes | None" = None) -> "Axes":
    """The objective against b, with w held at its optimum, and the stretch where it is flat.

    Args:
        solution: what `solve` returned, for a problem or a changed formulation.
        ax: the Matplotlib axes to draw on. By default a new figure is made.
    """
    if solution.problem.intercept != "free":
        raise InvalidProblemError("plots.intercept needs a problem with a free intercept.")
    if np.ndim(solution.b) or getattr(solution, "formulation", Primal).side != "primal":
        raise InvalidProblemError("plots.intercept draws a changed primal that has one b.")
    if isinstance(solution, Solution):
        low, high = analyze_uniqueness(solution).b_interval
        size = np.median(np.abs(solution.certificate.residuals)) / solution.divisor
        b = _around(low, high, solution.b, size, 300)
        objective = solution.objective + OffsetProfile(solution).rise(b)
    else:
        proved = solution.certified and analyze_uniqueness(solution).b_interval
        low, high = proved or (solution.b, solution.b)
        size = np.std(solution.decision_function(solution.problem.X))
        b = _around(low, high, solution.b, size, _SAMPLES)
        objective = np.array([_objective_at(solution, it) for it in b])
    ax = axes(ax)
    ax.plot(b, objective, color=BLUE)
    if low < high:
        label = f"optimal b: [{low:.4g}, {high:.4g}]"
        ax.axvspan(max(low, b[0]), min(high, b[-1]), color=GREEN, alpha=0.18, lw=0, label=label)
    ax.plot(solution.b, solution.objective, "o", color=INK, label=f"b = {solution.b + 0.0:.4g}")
    return finish(ax, "The objective at the optimal w", "intercept b", "objective")


def _around(low: float, high: float, b: float, size: float, count: int) -> Vector:
    ends = [end for end in (low, high, b) if np.isfinite(end)]
    pad = 0.6 * max(np.ptp(ends), size) or 1.0
    return np.union1d(np.linspace(min(ends) - pad, max(ends) + pad, count), ends)


def _objective_at(solution: ModifiedSolution, b: float) -> float:
    """The other variables follow. It is NaN, which is not drawn, where none are feasible."""
    stated = solution.formulation.cvxpy_problem
    held = {it.id: cp.Constant(solution.result.value(it)) for it in solution.formulation.weights}
    held |= {it.id: cp.Constant(solution.result.value(it)) for it in stated.parameters()}
    held[solution.item("b").id] = cp.Constant(b)

    def at_b(tree: Any) -> Any:
        return rewritten(
            tree, lambda it: held.get(it.id) if isinstance(it, Leaf) and hasattr(it, "id") else None
        )

    objective, constraints = at_b(stated.objective), [at_b(it) for it in stated.constraints]
    if not all(it.value(_BROKEN) for it in constraints if not it.variables()):
        return np.nan
    if not (constraints := [it for it in constraints if it.variables()]):
        return float(objective.value)
    found = solve_aside(objective, constraints, prove=False)
    return float(found.value(objective)) if found.accurate else np.nan
