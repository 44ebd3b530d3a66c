"""Pictures, on matplotlib. Each function draws on `ax`, or a new figure, and returns the Axes."""

from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from cvxsvm._util.arrays import Matrix, dense
from cvxsvm._util.limits import require_extra
from cvxsvm.certificate.diagnostics import AT_BOUND
from cvxsvm.checking import wording
from cvxsvm.checking.evaluation import Evaluation
from cvxsvm.checking.marks import KKT_TOL, Marks
from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels import Precomputed
from cvxsvm.problems import (
    HasAnswer,
    OneClassProblem,
    Problem,
    TwoClassProblem,
    as_answer,
    as_problem,
)
from cvxsvm.solution import Solution
from cvxsvm.solver.modified import ModifiedSolution
from cvxsvm.uniqueness import analyze_uniqueness
from cvxsvm.uniqueness.burges_crisp import OffsetProfile

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from cvxsvm.path import SolutionPath
    from cvxsvm.theory import Experiment

__all__ = ["boundary", "consistency", "intercept", "margins", "path"]

# These stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, RED, INK = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#222222"
SERIES = (BLUE, ORANGE, GREEN, "#cc79a7", "#56b4e9", RED, INK)


def axes(ax: "Axes | None") -> "Axes":
    require_extra("matplotlib", "plot", "cvxsvm.plots")
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def finish(ax: "Axes", title: str, x: str, y: str) -> "Axes":
    """Label the picture. Names from the user stay text: a $ in them starts no formula."""
    ax.set(xlabel=x, ylabel=y)
    ax.set_title(title, loc="left", fontsize="medium", parse_math=False)
    if ax.get_legend_handles_labels()[0]:
        legend = ax.legend(
            loc="upper center",
            bbox_to_anchor=(0.5, -0.16),
            ncols=2,
            fontsize="small",
            frameon=False,
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
    return ax


_GRID = 160


def boundary(solution: Solution | ModifiedSolution, ax: "Axes | None" = None) -> "Axes":
    """The boundary, its margins, the support vectors by kind and the band of equal optima."""
    plain = isinstance(solution, Solution)
    problem = solution.problem if isinstance(solution, Solution) else solution.formulation.problem
    if (
        problem.X.shape[1] != 2
        or problem.form.regression
        or isinstance(problem.kernel, Precomputed)
    ):
        raise InvalidProblemError(
            "plots.boundary draws classifiers of points with two columns. Try plots.margins."
        )
    X = dense(problem.X)
    x1, x2, f = _on_grid(solution, problem, X)
    ax = axes(ax)
    levels = (
        {0.0: "-"} if isinstance(problem, OneClassProblem) else {-1.0: "--", 0.0: "-", 1.0: "--"}
    )
    for level, style in levels.items():
        if f.min() < level < f.max():
            width = 0.8 if level else 1.6
            ax.contour(x1, x2, f, [level], colors=INK, linestyles=style, linewidths=width)
    size = float(np.clip(3000 / len(X), 6, 36))
    for sign, colour, marker in ((-1, ORANGE, "s"), (1, BLUE, "o")):
        if (members := problem.signs == sign).any():
            two = isinstance(problem, TwoClassProblem)
            label = f"class {problem.y[members.argmax()]}" if two else "rows"
            x, z = X[members].T
            ax.scatter(x, z, size, colour, marker=marker, lw=0, label=label, zorder=3)
    if isinstance(solution, Solution):
        _mark_optima(ax, solution, (x1, x2, f), size)
    ax.set(xlim=(x1.min(), x1.max()), ylim=(x2.min(), x2.max()))
    return finish(
        ax, f"{'' if plain else 'Changed '}{problem.name}, {problem.kernel!r}", "x₁", "x₂"
    )


def _on_grid(
    solution: Solution | ModifiedSolution, problem: Problem, X: Matrix
) -> tuple[Matrix, Matrix, Matrix]:
    pad = 0.15 * np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1.0)
    x1, x2 = np.meshgrid(*np.linspace(X.min(axis=0) - pad, X.max(axis=0) + pad, _GRID).T)
    points = np.column_stack([x1.ravel(), x2.ravel()])
    f, inside = np.ma.masked_all(len(points)), _in_domain(problem, points)
    f[inside] = solution.decision_function(points[inside])
    return x1, x2, f.reshape(x1.shape)


def _in_domain(problem: Problem, points: Matrix) -> np.ndarray:
    """Some kernels live on a ball or a box, which the grid may leave. Both are convex."""
    try:
        problem.kernel.check_domain(points)
    except InvalidProblemError:
        if len(points) == 1:
            return np.zeros(1, bool)
        return np.concatenate([_in_domain(problem, half) for half in np.array_split(points, 2)])
    return np.ones(len(points), bool)


def _mark_optima(
    ax: "Axes", solution: Solution, grid: tuple[Matrix, Matrix, Matrix], size: float
) -> None:
    found, X, (x1, x2, f) = analyze_uniqueness(solution), dense(solution.problem.X), grid
    if found.b_unique is False:
        reach = 2 * np.abs(f).max() + 1
        low, high = np.clip(solution.b - np.array(found.b_interval)[::-1], -reach, reach)
        if low < high:
            ax.contourf(x1, x2, f, [low, high], colors=GREEN, alpha=0.18)
            ax.fill([], [], color=GREEN, alpha=0.18, lw=0, label="equally optimal boundaries")
    free = (solution.alpha > 0) & (solution.slack <= 1e-8 * (1 + solution.slack.max()))
    kinds = found.support_kinds
    for members, label, colour, style in (
        ((kinds == "essential") & free, "support vector on the margin", INK, "-"),
        ((kinds == "essential") & ~free, "support vector with slack", "#999999", "-"),
        (kinds == "optional", "support vector of some optima", INK, ":"),
        (kinds == "undecided", "too near the margin to tell", "#999999", ":"),
    ):
        if members.any():
            x, z = X[members].T
            ax.scatter(x, z, 4 * size, "none", edgecolors=colour, ls=style, label=label, zorder=4)


@np.errstate(all="ignore")
def margins(
    problem: Problem, answer: HasAnswer, ax: "Axes | None" = None, *, kkt_tol: float = KKT_TOL
) -> "Axes":
    """At an optimum every row lies on the line. Those that miss it by `kkt_tol` are crossed."""
    case = Evaluation(as_problem(problem, convex=False), as_answer(answer), Marks.of(kkt_tol))
    form, r, a = problem.form, case.own.residuals, wording.multipliers(case)
    outside_box = (a < -AT_BOUND * np.abs(a).max()) | (a > (1 + AT_BOUND) * form.U)
    wrong = ~(wording.violations(case) <= 1) | outside_box if case.is_dual else outside_box
    if form.regression:
        edge, x_label = 0.0, "distance inside the tube"
    elif isinstance(problem, OneClassProblem):
        edge, x_label = 0.0, "f(x)"
    else:
        edge, x_label = 1.0, "margin y·f(x)"
    x, y = edge - r / case.divisor, a if form.hard else a / form.C

    ax = axes(ax)
    left, right = np.nanmin([*x, edge]), np.nanmax([*x, edge])
    if form.hard:
        line = [edge, edge, right], [np.nanmax([*y, 0]), 0, 0]
    elif form.loss.smooth:
        line = [left, edge, right], [2 * (edge - left), 0, 0]
    else:
        line = [left, edge, edge, right], [1, 1, 0, 0]
    ax.plot(*line, color=INK, lw=0.8, label="optimality conditions")
    ax.scatter(x[~wrong], y[~wrong], 14, BLUE, lw=0, alpha=0.7, zorder=3)
    if wrong.any():
        label = f"violations ({wrong.sum():,})"
        ax.scatter(x[wrong], y[wrong], 30, RED, marker="x", label=label, zorder=4)
    title = "Multipliers against margins" + ("" if case.is_dual else " (α fitted to w)")
    return finish(ax, title, x_label, "α" if form.hard else "α / C")


def intercept(solution: Solution, ax: "Axes | None" = None) -> "Axes":
    """The objective against b, with w held at its optimum, and the stretch where it is flat."""
    if solution.problem.intercept != "free":
        raise InvalidProblemError("plots.intercept needs a problem with a free intercept.")
    low, high = analyze_uniqueness(solution).b_interval
    ends = [end for end in (low, high, solution.b) if np.isfinite(end)]
    size = np.median(np.abs(solution.certificate.residuals)) / solution.divisor
    pad = 0.6 * max(np.ptp(ends), size) or 1.0
    b = np.union1d(np.linspace(min(ends) - pad, max(ends) + pad, 300), ends)
    ax = axes(ax)
    ax.plot(b, solution.objective + OffsetProfile(solution).rise(b), color=BLUE)
    if low < high:
        label = f"optimal b: [{low:.4g}, {high:.4g}]"
        ax.axvspan(max(low, b[0]), min(high, b[-1]), color=GREEN, alpha=0.18, lw=0, label=label)
    ax.plot(solution.b, solution.objective, "o", color=INK, label=f"b = {solution.b + 0.0:.4g}")
    return finish(ax, "The objective at the optimal w", "intercept b", "objective")


def path(solutions: "SolutionPath", ax: "Axes | None" = None) -> "Axes":
    """b, with its interval, and the weights if there are few of them, against C."""
    order = [k for k in np.argsort(solutions.Cs) if np.isfinite(solutions.Cs[k])]
    Cs, (low, high) = solutions.Cs[order], solutions.b_intervals[order].T
    ax = axes(ax)
    if order and (first := solutions[0].answer.w) is not None and first.size <= 30:
        weights = np.array([solutions[k].answer.w for k in order])
        ax.plot(Cs, weights, color="#aaaaaa", lw=0.8)[0].set_label("weights w")
    if (low < high).any():
        ax.vlines(Cs, low, high, color=GREEN, alpha=0.45, lw=4, label="equally optimal b")
    ax.plot(Cs, [solutions[k].b for k in order], "o-", color=BLUE, ms=3, label="intercept b")
    ax.set_xscale("log")
    return finish(ax, "The path over C", "C", "value")


def consistency(experiment: "Experiment", ax: "Axes | None" = None) -> "Axes":
    """Excess risk against n, with one standard error either way."""
    ax = axes(ax)
    for (name, machine), colour in zip(experiment.machines.items(), cycle(SERIES)):
        mean, error = experiment.mean(name), experiment.standard_error(name)
        style = "o-" if experiment.is_covered(machine) else "s--"
        label = f" {name}"  # A label that starts with an underscore would be left out.
        ax.errorbar(experiment.sizes, mean, error, fmt=style, color=colour, ms=3, label=label)
    ax.set_xscale("log")
    ax.set_xticks(experiment.sizes, [f"{n:,}" for n in experiment.sizes])
    ax.minorticks_off()
    ax.set_ylim(bottom=0)
    title = f"Excess risk on {experiment.distribution.name}"
    return finish(ax, title, "training rows n", "risk − Bayes risk")
