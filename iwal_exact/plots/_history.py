"""How far along a pool is."""

from typing import TYPE_CHECKING, Any

from hypothesis_classes._data import is_pandas

from .._pool.learner import PoolLearner
from ._canvas import add_legend, color, panels

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_COLUMNS = ("labels", "error", "low", "high", "rule")
_DECIDING = {"proven_tolerance": "Proven tolerance", "width": "Width of the measured interval"}


def _history_of(pool: Any) -> "pd.DataFrame":
    history = pool.history if isinstance(pool, PoolLearner) else pool
    if not is_pandas(history, "DataFrame"):
        raise TypeError(f"pool must be a PoolLearner or its history, got {type(pool).__name__}")
    if absent := [name for name in _COLUMNS if name not in history.columns]:
        raise ValueError(f"the history lacks the columns {absent}")
    if history.empty:
        raise ValueError("the pool has no labels yet, so it has no history")
    return history


def _draw_error(panel: "Axes", history: "pd.DataFrame", quantity: str) -> dict[str, Any]:
    labels, error, shade = history["labels"], history["error"], color(0)
    changed = history["rule"] != history["rule"].shift()
    entries: dict[str, Any] = {}
    (entries["estimate"],) = panel.plot(labels, error, ".", color=shade, markersize=4)
    (entries["a new rule"],) = panel.plot(labels[changed], error[changed], "o", color=color(1))
    (entries["at most"],) = panel.plot(labels, history["high"], color=shade)
    entries["interval"] = panel.fill_between(
        labels, history["low"], history["high"], color=shade, alpha=0.15, linewidth=0
    )
    # The first few labels give intervals so wide that they would flatten all the later ones.
    later = history[labels >= labels.max() / 10]
    panel.set(ylabel=f"Estimated {quantity}", ylim=(0, 1.1 * later["high"].max() or None))
    return entries


def _draw_progress(panel: "Axes", history: "pd.DataFrame", column: str) -> dict[str, Any]:
    """The figure that must fall to its target, and the forecast of when it will."""
    from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

    known, target = history.dropna(subset=column), history.attrs.get("targets", {}).get(column)
    labels, values = known["labels"].to_numpy(), known[column].to_numpy(float)
    entries: dict[str, Any] = {}
    (entries["so far"],) = panel.plot(labels, values, ".-", color=color(0))
    if target:
        entries["target"] = panel.axhline(target, color="0.4", linestyle=":")
        needed = history["labels_needed"].fillna(0).iloc[-1]
        is_aim = (column == "width") == ("width" in history and history["width"].notna().iloc[-1])
        if needed and is_aim:
            ahead = [labels[-1], labels[-1] + needed], [values[-1], target]
            (entries["forecast"],) = panel.plot(*ahead, "o--", color=color(1), markevery=[1])
    if (values > 0).any():
        panel.set_yscale("log")
        panel.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        panel.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        panel.yaxis.set_minor_formatter(NullFormatter())
    panel.set_ylabel(_DECIDING[column])
    return entries


def pool_history(pool: "PoolLearner | pd.DataFrame", *, ax: "Axes | None" = None) -> "Figure":
    """Draw what decides when a pool stops, after each batch.

    That is the proven tolerance, the width of a measured figure, or both, each with its target and
    a forecast. A pool with neither shows the interval for its rule's error.

    Parameters
    ----------
    pool : PoolLearner, or its ``history``
    ax : Axes, optional
        It gets the last of those.

    Returns
    -------
    Figure
    """
    history = _history_of(pool)
    columns = [name for name in _DECIDING if name in history and history[name].notna().any()]
    columns = columns if ax is None else columns[-1:]
    figure, axes = panels(len(columns) or 1, ax)
    entries: dict[str, Any] = {}
    for panel, column in zip(axes, columns, strict=False):
        entries |= _draw_progress(panel, history, column)
    if not columns:
        with_costs = isinstance(pool, PoolLearner) and pool.costs
        entries = _draw_error(axes[0], history, "cost per row" if with_costs else "error")
    for panel in axes:
        panel.set_xlabel("Labels")
        panel.set_xlim(left=0)
    add_legend(figure, ax, entries)
    return figure
