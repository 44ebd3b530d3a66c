"""What the pictures share. The colours stay apart for colour-blind readers."""

from typing import TYPE_CHECKING

from cvxsvm._util.limits import require_extra

if TYPE_CHECKING:
    from matplotlib.axes import Axes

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
