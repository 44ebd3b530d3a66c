"""--plot FILE: chooses the panels and saves them. `cvxsvm.plots` draws."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cvxsvm._util.limits import require_extra
from cvxsvm.errors import InvalidProblemError
from cvxsvm.io.text import FileError
from cvxsvm.kernels import Precomputed
from cvxsvm.problems import HasAnswer, Problem

if TYPE_CHECKING:
    from cvxsvm.solution import Solution

Panel = Callable[..., Any]  # Draws on the Axes given as `ax`.

_SUFFIXES = (".png", ".svg", ".pdf")


def require_drawable(path: str | None, problems: int = 1) -> None:
    """Refuse before the work starts, not after it."""
    if path is None:
        return
    if problems > 1:
        raise InvalidProblemError(
            f"--plot draws one problem, and these classes make {problems}. Keep two classes."
        )
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise FileError(path, f"a picture's name must end in one of {', '.join(_SUFFIXES)}.")
    if not Path(path).parent.is_dir():
        raise FileError(path, "cannot be written: its folder does not exist.")
    require_extra("matplotlib", "plot", "--plot")


def solution_panels(solution: Solution) -> list[Panel]:
    from cvxsvm import plots

    problem, panels = solution.problem, []
    has_points = problem.X.shape[1] <= 2 and not isinstance(problem.kernel, Precomputed)
    if has_points and not solution.degenerate:
        panels.append(partial(plots.boundary, solution))
    if problem.intercept == "free":
        panels.append(partial(plots.intercept, solution))
    return [*panels, *answer_panels(problem, solution)]


def answer_panels(problem: Problem, answer: HasAnswer) -> list[Panel]:
    from cvxsvm import plots

    return [partial(plots.margins, problem, answer)]


def save(path: str, panels: Sequence[Panel]) -> None:
    from matplotlib.figure import Figure  # Not pyplot, which would look for a display.

    figure = Figure(figsize=(5 * len(panels), 4.2), layout="constrained")
    for panel, ax in zip(panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True):
        panel(ax=ax)
    try:
        figure.savefig(path, dpi=150)
    except OSError as error:
        raise FileError(path, f"cannot be written: {error.strerror}.") from None
