"""What the figures share. They take the colours, markers and dashes of `iwal_exact.plots`."""

from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from iwal_exact.plots._canvas import line_style

from .common import LEVEL

CONFIDENCE = f"{1 - LEVEL:.0%}"
INTERVAL = f"mean, with simultaneous {CONFIDENCE} intervals"
BOUND = {"color": "black", "linewidth": 1}


def panels(n_rows: int, n_columns: int, size: tuple[float, float], **shared: Any) -> Any:
    figure = Figure(size, layout="constrained")
    axes = figure.subplots(n_rows, n_columns, **shared)
    for ax in figure.axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(alpha=0.2)
    return figure, axes


def title(ax: Any, text: str) -> None:
    ax.set_title(text, fontsize="medium")


def legend(figure: Figure, columns: int) -> None:
    """One legend below the panels, with each label once."""
    entries = {}
    for ax in figure.axes:
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
            entries.setdefault(label, handle)
    place = {"loc": "outside lower center", "ncols": columns}
    figure.legend(entries.values(), entries, frameon=False, handlelength=3.5, **place)


def draw_intervals(ax: Any, found: pd.DataFrame, names: list[str], index: int = 0) -> None:
    """A result of `intervals`, one line for each name."""
    reach = found["mean"] - found.low
    ax.errorbar(found["mean"], names, xerr=reach, linestyle="", capsize=3, **marks(index))
    ax.set_ylim(len(names) - 0.5, -0.5)


def marks(index: int) -> dict[str, Any]:
    """A curve's style without its line."""
    style = line_style(index) | {"markersize": 6}
    del style["dashes"]
    return style


def save(figure: Figure, path: Path) -> None:
    """Write a PDF with TrueType fonts and an SVG with real text, with no date or random id."""
    for ax in figure.axes:
        ax.minorticks_off()  # on log axes they would be most of the file
    settings = {"pdf.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": path.stem}
    with matplotlib.rc_context(settings):
        figure.savefig(path.with_suffix(".pdf"), metadata={"CreationDate": None})
        figure.savefig(path.with_suffix(".svg"), metadata={"Date": None})
