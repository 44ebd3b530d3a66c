"""A model over its data, where those have one column or two."""

from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from cvxsvm._util.arrays import Matrix, Vector, dense
from cvxsvm.errors import InvalidProblemError
from cvxsvm.kernels import Precomputed
from cvxsvm.plots.style import BLUE, GREEN, INK, ORANGE, SERIES, axes, finish, short_title
from cvxsvm.problems import (
    Problem,
    RegressionProblem,
    TwoClassProblem,
)
from cvxsvm.solution import Solution
from cvxsvm.solver.modified import ModifiedSolution
from cvxsvm.uniqueness import analyze_uniqueness
from cvxsvm.variants.ranking import RankingProblem

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_GRID = 160
_MARKERS = "so^Dv<>"


def boundary(solution: Solution | ModifiedSolution, ax: "Axes | None" = None) -> "Axes":
    """The model over its data: f against one column, or its levels over two.

    A classifier has its margins, the support vectors by kind and the band of equal optima; a
    regression on one column has its tube. The axes take the column names of a DataFrame.

    Args:
        solution: what `solve` returned, for a problem or a changed formulation.
        ax: the Matplotlib axes to draw on. By default a new figure is made.
    """
    problem = solution.problem
    d, plain = problem.X.shape[1], isinstance(solution, Solution)
    if d > 2 or isinstance(problem.kernel, Precomputed) or isinstance(problem, RankingProblem):
        raise InvalidProblemError(
            "plots.boundary draws points with one or two columns, and no pairs. Try plots.margins."
        )
    X, ax = dense(problem.X), axes(ax)
    *grid, f = _on_grid(solution, X)
    size = float(np.clip(3000 / len(X), 6, 36))
    places = (
        _curve(ax, solution, grid[0], f, size) if d == 1 else _plane(ax, problem, grid, f, size)
    )
    if isinstance(solution, Solution) and not (isinstance(problem, RegressionProblem) and d == 2):
        _mark_optima(ax, solution, grid, f, places, size)
    ax.set_xlim(grid[0].min(), grid[0].max())
    subject = problem if plain else solution.formulation  # type: ignore[union-attr]
    names = (problem.form.gram if plain else subject.gram).names or (("x",), ("x₁", "x₂"))[d - 1]  # type: ignore[union-attr]
    height = "y" if isinstance(problem, RegressionProblem) else "f(x)"
    return finish(ax, short_title(subject.title()), *(*names, height)[:2])


def _on_grid(solution: Solution | ModifiedSolution, X: Matrix) -> list[Any]:
    """Each coordinate, and then f, which has a last axis for the classes if they have scores."""
    pad = 0.15 * np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1.0)
    grid = np.meshgrid(*np.linspace(X.min(axis=0) - pad, X.max(axis=0) + pad, _GRID).T)
    points, scores = np.column_stack([it.ravel() for it in grid]), np.shape(solution.b)
    f, inside = np.ma.masked_all((len(points), *scores)), _in_domain(solution.problem, points)
    f[inside] = solution.decision_function(points[inside])
    return [*grid, f.reshape(*grid[0].shape, *scores)]


def _in_domain(problem: Problem, points: Matrix) -> np.ndarray:
    """Some kernels live on a ball or a box, which the grid may leave. Both are convex."""
    try:
        problem.kernel.check_domain(points)
    except InvalidProblemError:
        if len(points) == 1:
            return np.zeros(1, bool)
        return np.concatenate([_in_domain(problem, half) for half in np.array_split(points, 2)])
    return np.ones(len(points), bool)


def _levels(problem: Problem) -> dict[float, str]:
    return {-1.0: "--", 0.0: "-", 1.0: "--"} if isinstance(problem, TwoClassProblem) else {0.0: "-"}


def _colours(problem: Any) -> Any:
    return cycle((ORANGE, BLUE, *SERIES[2:]) if hasattr(problem, "classes") else [BLUE])


def _rows(ax: "Axes", problem: Any, places: Matrix, size: float) -> None:
    labelled = hasattr(problem, "classes")
    groups = (
        {f"class {it}": problem.y == it for it in problem.classes} if labelled else {"rows": ...}
    )
    markers = cycle(_MARKERS if labelled else "o")
    for (label, members), colour, marker in zip(
        groups.items(), _colours(problem), markers, strict=False
    ):
        x, z = places[members].T
        ax.scatter(x, z, size, colour, marker=marker, lw=0, label=label, zorder=3)


def _curve(ax: "Axes", solution: Any, x: Vector, f: Any, size: float) -> Matrix:
    """It returns where it drew each row: at its target, or else on the curve."""
    problem = solution.problem
    if isinstance(problem, RegressionProblem):
        heights, plain = problem.y, isinstance(solution, Solution)
        tube = solution.epsilon if plain else solution.stated("t", "mass") or problem.form.epsilon
        if tube:
            ax.fill_between(x, f - tube, f + tube, color=INK, alpha=0.1, lw=0, label="tube")
    elif f.ndim == 1:
        heights = solution.decision_function(problem.X)
        for level, style in _levels(problem).items():
            ax.axhline(level, color=INK, ls=style, lw=0.6)
    else:
        own = problem.y[:, None] == problem.classes
        heights = solution.decision_function(problem.X)[own]
    for curve, colour in zip(np.ma.atleast_2d(f.T), _colours(problem), strict=False):
        ax.plot(x, curve, color=INK if f.ndim == 1 else colour, lw=1.6)
    _rows(ax, problem, places := np.column_stack([dense(problem.X), heights]), size)
    return places


def _plane(ax: "Axes", problem: Problem, grid: list[Matrix], f: Any, size: float) -> Matrix:
    X = dense(problem.X)
    ax.set_ylim(grid[1].min(), grid[1].max())
    if isinstance(problem, RegressionProblem):
        ends = {"vmin": min(f.min(), problem.y.min()), "vmax": max(f.max(), problem.y.max())}
        ax.pcolormesh(*grid, f, alpha=0.7, rasterized=True, **ends)
        rows = ax.scatter(X[:, 0], X[:, 1], size, problem.y, edgecolors=INK, lw=0.4, **ends)
        ax.figure.colorbar(rows, ax=ax, label="f, and y at the rows")
        return X
    if f.ndim == 2:
        for level, style in _levels(problem).items():
            if f.min() < level < f.max():
                width = 0.8 if level else 1.6
                ax.contour(*grid, f, [level], colors=INK, linestyles=style, linewidths=width)
    else:
        for k, colour in zip(range(f.shape[2]), _colours(problem), strict=False):
            if (lead := f[..., k] - np.delete(f, k, axis=2).max(axis=2)).max() > 0:
                ax.contourf(*grid, lead, [0, lead.max()], colors=colour, alpha=0.15)
    _rows(ax, problem, X, size)
    return X


def _mark_optima(
    ax: "Axes", solution: Solution, grid: list[Matrix], f: Any, places: Matrix, size: float
) -> None:
    found = analyze_uniqueness(solution)
    if found.b_unique is False:
        reach = 2 * np.abs(f).max() + 1
        low, high = np.clip(solution.b - np.array(found.b_interval)[::-1], -reach, reach)
        band: Any = {"color": GREEN, "alpha": 0.18, "lw": 0}
        if low < high and len(grid) == 1:
            ax.fill_between(grid[0], f - high, f - low, label="equally optimal f", **band)
        elif low < high:
            ax.contourf(*grid, f, [low, high], colors=GREEN, alpha=0.18)
            ax.fill([], [], label="equally optimal boundaries", **band)
    free = (solution.alpha > 0) & (solution.slack <= 1e-8 * (1 + solution.slack.max()))
    kinds = found.support_kinds
    for members, label, colour, style in (
        ((kinds == "essential") & free, "support vector on the margin", INK, "-"),
        ((kinds == "essential") & ~free, "support vector with slack", "#999999", "-"),
        (kinds == "optional", "support vector of some optima", INK, ":"),
        (kinds == "undecided", "too near the margin to tell", "#999999", ":"),
    ):
        if members.any():
            x, z = places[members].T
            ax.scatter(x, z, 4 * size, "none", edgecolors=colour, ls=style, label=label, zorder=4)
