"""What all the figures share."""

from math import ceil
from typing import TYPE_CHECKING, Any

from hypothesis_classes._support import Fields, require

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7F3C8D", "#8C6D31")
# Markers and dashes tell the curves apart in grey too. Plain dots are kept for baselines.
_MARKERS = "os^DvP<X"
_DASHES = ((), (5, 2), (6, 1.5, 1, 1.5), (2.5, 1.5), (10, 2), (4, 1.5, 1, 1.5, 1, 1.5))
_PANELS_PER_ROW = 3
GREY = "0.35"
INEXACT = " (inexact)"
# What to show in a legend, by its label.
Legend = dict[str, Any]


def color(index: int) -> str:
    """The colour of a learner."""
    return _COLORS[index % len(_COLORS)]


def line_style(index: int) -> Fields:
    """How to draw a learner's curve. Its markers are hollow, so that none hides another."""
    return {
        "color": color(index),
        "dashes": _DASHES[index % len(_DASHES)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "markersize": 4.5,
        "fillstyle": "none",
    }


def literal(text: object) -> str:
    """Text that Matplotlib shows as it is, not as mathematics."""
    return str(text).replace("$", r"\$")


def panels(count: int, ax: "Axes | None") -> tuple["Figure", list["Axes"]]:
    """The caller's axes and their figure, or a new figure with `count` of them."""
    axes_type = require("matplotlib.axes", "plot").Axes
    from . import _figure

    if ax is not None:
        if not isinstance(ax, axes_type):
            raise TypeError(f"ax must be Matplotlib axes, got {type(ax).__name__}")
        if count > 1:
            raise ValueError(f"results holds {count} settings, but ax has room for one")
        return ax.figure.figure, [ax]
    n_columns = 2 if count == 4 else min(count, _PANELS_PER_ROW)
    n_rows = ceil(count / n_columns)
    size = (6.4, 4.2) if count == 1 else (4.2 * n_columns, 3.2 * n_rows + 0.8)
    figure = _figure.Figure(size, dpi=150, layout="constrained")
    for index in range(count):
        panel = figure.add_subplot(n_rows, n_columns, index + 1)
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.2)
    return figure, figure.axes


def add_legend(figure: "Figure", ax: "Axes | None", entries: Legend) -> None:
    """A legend in the caller's axes, or else below the panels, where it hides nothing."""
    labels = list(map(literal, entries))
    place: Fields = {}
    if ax is None:
        inches_per_entry = 0.9 + 0.065 * max(map(len, "\n".join(labels).split("\n")))
        n_columns = max(int(figure.get_figwidth() / inches_per_entry), 1)
        # The figure grows with the legend, which would otherwise squeeze the panels.
        figure.set_figheight(figure.get_figheight() + 0.2 * (len(labels) // n_columns))
        place = {"loc": "outside lower center", "ncols": n_columns}
    (ax or figure).legend(
        entries.values(), labels, frameon=False, fontsize="small", handlelength=3.5, **place
    )
