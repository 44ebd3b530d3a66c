"""Each row's multiplier against its margin."""

from typing import TYPE_CHECKING

import numpy as np

from cvxsvm.checking.conditions import FEASIBLE
from cvxsvm.checking.evaluation import Evaluation
from cvxsvm.plots.style import BLUE, INK, RED, axes, finish
from cvxsvm.problems import HasAnswer, OneClassProblem, Problem, as_answer, as_problem

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@np.errstate(all="ignore")
def margins(
    problem: Problem, answer: HasAnswer, ax: "Axes | None" = None, *, kkt_tol: float = 2e-3
) -> "Axes":
    """At an optimum every row lies on the line. Rows that `check` would object to are crossed."""
    evaluation = Evaluation(as_problem(problem), as_answer(answer), kkt_tol, None)
    form, r = problem.form, evaluation.certificate.residuals
    a = evaluation.multipliers if evaluation.is_dual else evaluation.certificate.multipliers
    outside_box = (a < -FEASIBLE * np.abs(a).max()) | (a > (1 + FEASIBLE) * form.caps)
    wrong = (
        ~(evaluation.violations <= evaluation.tolerance) | outside_box
        if evaluation.is_dual
        else outside_box
    )
    if form.regression:
        edge, x_label = 0.0, "distance inside the tube"
    elif isinstance(problem, OneClassProblem):
        edge, x_label = 0.0, "f(x)"
    else:
        edge, x_label = 1.0, "margin y·f(x)"
    x, y = edge - r / evaluation.margin, a if form.hard else a / form.costs

    ax = axes(ax)
    left, right = np.nanmin([*x, edge]), np.nanmax([*x, edge])
    if form.hard:
        line = [edge, edge, right], [np.nanmax(y), 0, 0]
    elif form.squared:
        line = [left, edge, right], [2 * (edge - left), 0, 0]
    else:
        line = [left, edge, edge, right], [1, 1, 0, 0]
    ax.plot(*line, color=INK, lw=0.8, label="optimality conditions")
    ax.scatter(x[~wrong], y[~wrong], 14, BLUE, lw=0, alpha=0.7, zorder=3)
    if wrong.any():
        label = f"violations ({wrong.sum():,})"
        ax.scatter(x[wrong], y[wrong], 30, RED, marker="x", label=label, zorder=4)
    title = "Multipliers against margins" + ("" if evaluation.is_dual else " (α fitted to w)")
    return finish(ax, title, x_label, "α" if form.hard else "α / C")
