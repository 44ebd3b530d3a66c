"""The classifier in the plane."""

from typing import TYPE_CHECKING

import numpy as np

from cvxsvm._util.arrays import Matrix, dense
from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels import Precomputed
from cvxsvm.plots.style import BLUE, GREEN, INK, ORANGE, axes, finish
from cvxsvm.problems import OneClassProblem, Problem, TwoClassProblem
from cvxsvm.solution import Solution
from cvxsvm.solver.modified import ModifiedSolution
from cvxsvm.uniqueness import analyze_uniqueness

if TYPE_CHECKING:
    from matplotlib.axes import Axes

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
