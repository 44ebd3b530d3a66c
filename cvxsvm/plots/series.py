"""Results against a parameter."""

from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from cvxsvm.plots.style import BLUE, GREEN, SERIES, axes, finish

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from cvxsvm.path import SolutionPath
    from cvxsvm.theory import Experiment


def path(solutions: "SolutionPath", ax: "Axes | None" = None) -> "Axes":
    """b, with its interval, and the weights if there are few of them, against C.

    Args:
        solutions: what `solve_path` returned.
        ax: the Matplotlib axes to draw on. By default a new figure is made.
    """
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
    """Excess risk against n, with one standard error either way.

    Args:
        experiment: what `theory.consistency_experiment` returned.
        ax: the Matplotlib axes to draw on. By default a new figure is made.
    """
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
