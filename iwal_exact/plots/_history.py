"""How far along a pool is."""

from typing import TYPE_CHECKING, Any

from hypothesis_classes._data import is_pandas

from .._pool.learner import PoolLearner
from ._canvas import GREY, Legend, add_legend, color, panels

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_COLUMNS = ("labels", "error", "low", "high", "rule")
_DECIDING = {"proven_tolerance": "Proven tolerance", "width": "Width of the measured interval"}


def _draw_error(panel: "Axes", history: Any, quantity: str) -> Legend:
    """The estimate of the hypothesis's error after each batch. Returns the legend's entries."""
    labels, error, low, high, rule = (history[name] for name in _COLUMNS)
    changed = rule != rule.shift()
    # The first few labels give intervals so wide that they would flatten all the later ones.
    top = high[labels >= labels.max() / 10].max()
    panel.set(ylabel=f"Estimated {quantity}", ylim=(0, 1.1 * top or None))
    return {
        "estimate": panel.plot(labels, error, ".", color=color(0), markersize=4)[0],
        "a new hypothesis": panel.plot(labels[changed], error[changed], "o", color=color(1))[0],
        "at most": panel.plot(labels, high, color=color(0))[0],
        "interval": panel.fill_between(labels, low, high, color=color(0), alpha=0.15, linewidth=0),
    }


def _draw_progress(panel: "Axes", history: Any, column: str) -> Legend:
    """The figure that must fall to its target, and the forecast of when it will."""
    from matplotlib.ticker import LogLocator

    labels, values = history[["labels", column]].dropna().to_numpy(float).T
    entries = {"so far": panel.plot(labels, values, ".-", color=color(0))[0]}
    if target := history.attrs.get("targets", {}).get(column):
        entries["target"] = panel.axhline(target, color=GREY, linestyle=":")
        # The forecast is for the present aim, which is to measure if the last batch has a width.
        last = history.iloc[-1].dropna()
        if last.get("labels_needed") and (column == "width") == ("width" in last):
            ahead = [labels[-1], labels[-1] + last["labels_needed"]], [values[-1], target]
            (entries["forecast"],) = panel.plot(*ahead, "o--", color=color(1), markevery=[1])
    if values.any():
        panel.set_yscale("log")
        panel.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        panel.yaxis.set_major_formatter("{x:g}")
        panel.yaxis.set_minor_formatter("")
    panel.set_ylabel(_DECIDING[column])
    return entries


def pool_history(pool: "PoolLearner | pd.DataFrame", *, ax: "Axes | None" = None) -> "Figure":
    """Draw what decides when a pool stops, after each batch.

    That is the proven tolerance, the width of a measured figure, or both, each with its target and
    a forecast. A pool with neither shows the interval for its hypothesis's error.

    Parameters
    ----------
    pool : PoolLearner, or its ``history``
    ax : Axes, optional
        It gets the last of those.

    Returns
    -------
    Figure
    """
    history = pool.history if isinstance(pool, PoolLearner) else pool
    if not is_pandas(history, "DataFrame"):
        raise TypeError(f"pool must be a PoolLearner or its history, got {type(pool).__name__}")
    if absent := [name for name in _COLUMNS if name not in history]:
        raise ValueError(f"the history lacks the columns {absent}")
    if history.empty:
        raise ValueError("the pool has no labels yet, so it has no history")

    columns = [name for name in _DECIDING if name in history and history[name].notna().any()]
    columns = columns if ax is None else columns[-1:]
    figure, axes = panels(len(columns) or 1, ax)
    entries: Legend = {}
    for panel, column in zip(axes, columns, strict=False):
        entries |= _draw_progress(panel, history, column)
    if not columns:
        with_costs = isinstance(pool, PoolLearner) and pool.costs
        entries = _draw_error(axes[0], history, "cost per row" if with_costs else "error")
    for panel in axes:
        panel.set(xlabel="Labels", xlim=(0, None))
    add_legend(figure, ax, entries)
    return figure
