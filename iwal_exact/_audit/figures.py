"""The figures of both reports, drawn from their columns."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from hypothesis_classes._support import AnyArray, BoolArray, FloatArray, IntArray

from ..plots._canvas import add_legend, color, panels

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_GUIDE: dict[str, Any] = {"color": "0.35", "linestyle": ":", "linewidth": 1, "zorder": 3}


def _dots(ax: "Axes", x: Any, y: FloatArray, groups: dict[str, BoolArray]) -> dict[str, Any]:
    """Each group in its own colour; returns the legend's entries."""
    entries = {}
    for index, (name, chosen) in enumerate(groups.items()):
        if chosen.any():
            style: dict[str, Any] = {"color": color(index), "markersize": 3, "rasterized": True}
            (entries[name],) = ax.plot(x[chosen], y[chosen], ".", **style)
    return entries


def _ratios(
    ax: "Axes", k: IntArray, ratio: FloatArray, groups: dict[str, BoolArray]
) -> dict[str, Any]:
    drawn = (ratio > 0) & np.isfinite(ratio)
    low, high = ratio[drawn].min(initial=1), ratio[drawn].max(initial=1)
    ax.set(xlabel="Step k", ylabel="Its P / exact P", yscale="log", ylim=(low / 2, high * 2))
    ax.axhline(1, **_GUIDE)
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_formatter("{x:g}" if high / low < 3 else "")
    hidden = int((~drawn & ~np.isnan(ratio)).sum())
    if hidden:
        ax.set_title(f"Not drawn: {hidden:,} ratios of 0 or infinity", fontsize="small")
    return _dots(ax, k, ratio, {name: chosen & drawn for name, chosen in groups.items()})


def oracle_figure(steps: Mapping[str, AnyArray], failed: BoolArray) -> "Figure":
    """Its gap against the true gap, and the ratio of probabilities over time."""
    figure, (gaps, ratios) = panels(2, None)
    groups = {
        "exact step": ~failed & steps["proven"],
        "inexact step": failed & steps["disagrees"],
        "failed to disagree": ~steps["disagrees"],
    }
    entries = _dots(gaps, steps["true_gap"], steps["gap"], groups)
    gaps.axline((0, 0), slope=1, **_GUIDE)
    gaps.set(xlabel="Exact gap", ylabel="Its gap")
    _ratios(ratios, steps["k"], steps["probability_ratio"], groups)
    add_legend(figure, None, entries)
    return figure


def log_figure(steps: Mapping[str, AnyArray], compared: bool) -> "Figure":
    """The running sum of weights, and the ratio of probabilities if they were compared."""
    figure, (sums, *ratios) = panels(2 if compared else 1, None)
    k, mismatch = steps["k"], steps["mismatch"]
    entries: dict[str, Any] = {}
    (entries["sum of weights"],) = sums.plot(k, steps["weight"].cumsum(), color=color(2))
    (entries["rows seen"],) = sums.plot([0, len(k)], [0, len(k)], **_GUIDE)
    sums.set(xlabel="Step k", ylabel="Rows")
    for ax in ratios:
        groups = {"matches": ~mismatch, "differs": mismatch}
        entries |= _ratios(ax, k, steps["probability_ratio"], groups)
    add_legend(figure, None, entries)
    return figure
