"""What all the pictures share."""

import re
from typing import TYPE_CHECKING

from cvxsvm._util.limits import require_extra

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)
    ax.set_title(title, loc="left", fontsize="medium", parse_math=False, wrap=True)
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


def short_title(title: str) -> str:
    """A problem's title without its size, and with three digits to a number."""
    title = re.sub(r"^Changed \w+ of ", "Changed ", title)
    title = re.sub(r" on [\d,]+ × [\d,]*\d", "", title).replace("Linear()", "linear")
    title = re.sub(r"\d+\.\d+(e[-+]\d+)?", lambda number: f"{float(number[0]):.3g}", title)
    for name, letter in {
        "gamma=": "γ = ",
        "nu =": "ν =",
        "epsilon =": "ε =",
        "tau =": "τ =",
        "delta =": "δ =",
    }.items():
        title = title.replace(name, letter)
    return title[0].upper() + title[1:] if title[0].isascii() else title
