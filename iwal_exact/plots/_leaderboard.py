"""How far each model is behind the leader."""

from typing import TYPE_CHECKING

import numpy as np

from hypothesis_classes._support import whole_number

from .._pool.learner import PoolLearner
from ._canvas import GREY, add_legend, color, line_style, literal, panels

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_LONGEST_NAME = 44
_BEATEN = "beaten: not the best, or best by\nno more than the tolerance"


def _short(name: object) -> str:
    text = " ".join(str(name).split())
    half = _LONGEST_NAME // 2  # names often differ only at the end
    return literal(text if len(text) <= _LONGEST_NAME else f"{text[:half]}…{text[1 - half :]}")


def leaderboard(pool: PoolLearner, top: int = 20, *, ax: "Axes | None" = None) -> "Figure":
    """Draw `PoolLearner.leaderboard`: each model's error above the leader's, with its interval.

    Parameters
    ----------
    pool : PoolLearner
        On a list of models, or with a tolerance.
    top : int, default 20
        How many models to show.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.figure.Figure
    """
    if not isinstance(pool, PoolLearner):
        raise TypeError(f"pool must be a PoolLearner, got {type(pool).__name__}")
    whole = pool.leaderboard()
    board = whole.head(whole_number("top", top, 1))
    figure, (axes,) = panels(1, ax)
    if ax is None:
        figure.set_figheight(1.7 + 0.2 * len(board))
    scale = 1 if pool.costs else 100
    unit = "Mean cost above the leader's" if pool.costs else "Error above the leader's, in points"
    places = np.arange(len(board))
    beaten = board["beaten"].to_numpy()
    gap, low, high = scale * board[["gap", "low", "high"]].to_numpy().T
    kinds = {
        _BEATEN if pool.tolerance else "beaten": beaten,
        "not yet beaten": ~beaten & (places > 0),
        "leader": places == 0,
    }
    entries = {}
    for index, (kind, shown) in enumerate(kinds.items()):
        if shown.any():
            axes.hlines(places[shown], low[shown], high[shown], color(index))
            (entries[kind],) = axes.plot(gap[shown], places[shown], **line_style(index))
            entries[kind].set_linestyle("")
    axes.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    if tolerance := pool.tolerance:
        entries["ahead by the tolerance"] = axes.axvline(
            -scale * tolerance, color=GREY, linestyle=":"
        )
    axes.set_yticks(places, board["name"].map(_short), fontsize="small")
    axes.set(ylim=(len(board) - 0.4, -0.6), xlabel=f"{unit} ({pool.confidence * 100:g}% intervals)")
    score = f"{whole['beaten'].sum():,} of {len(whole) - 1:,} other models beaten"
    axes.set_title(f"{pool.n_labels:,} labels: {score}", fontsize="medium")
    add_legend(figure, ax, entries)
    return figure
