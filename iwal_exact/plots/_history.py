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


def _history_of(pool: Any) -> "pd.DataFrame":
    history = pool.history if isinstance(pool, PoolLearner) else pool
    if not is_pandas(history, "DataFrame"):
        raise TypeError(f"pool must be a PoolLearner or its history, got {type(pool).__name__}")
    if absent := [name for name in _COLUMNS if name not in history.columns]:
        raise ValueError(f"the history lacks the columns {absent}")
    if history.empty:
        raise ValueError("the pool has no labels yet, so it has no history")
    return history


def pool_history(pool: "PoolLearner | pd.DataFrame", *, ax: "Axes | None" = None) -> "Figure":
    """Draw the estimated error of a pool's rule after each batch, and where the rule changed.

    Parameters
    ----------
    pool : PoolLearner, or its ``history``
    ax : Axes, optional

    Returns
    -------
    Figure
    """
    history = _history_of(pool)
    figure, (panel,) = panels(1, ax)
    labels, error, shade = history["labels"], history["error"], color(0)
    changed = history["rule"] != history["rule"].shift()
    entries: dict[str, Any] = {}
    (entries["estimate"],) = panel.plot(labels, error, ".-", color=shade, markersize=4)
    entries["its rough interval"] = panel.fill_between(
        labels, history["low"], history["high"], color=shade, alpha=0.15, linewidth=0
    )
    (entries["a new rule"],) = panel.plot(labels[changed], error[changed], "o", color=color(1))
    with_costs = isinstance(pool, PoolLearner) and not pool._job.costs.plain
    panel.set(xlabel="Labels", ylabel=f"Estimated {'cost per row' if with_costs else 'error'}")
    # The first few labels give estimates so wide that they would flatten all the later ones.
    later = history[labels >= labels.max() / 10]
    panel.set_ylim(0, 1.1 * later["high"].max() or None)
    panel.set_xlim(left=0)
    add_legend(figure, ax, entries)
    return figure
