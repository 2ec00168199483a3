"""Where a learner would ask next."""

from collections.abc import Hashable
from functools import partial
from math import nan
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hypothesis_classes._data import Layout, Rows, column_position
from hypothesis_classes._support import BoolArray, Fields, FloatArray

from .._pool.learner import PoolLearner
from .._pool.quantize import LEVELS
from .._stream.algorithm.pacing import Paced
from .._stream.algorithm.rules import IWAL
from .._stream.algorithm.step import mean_gap
from .._stream.learner import ActiveLearner
from ._canvas import INEXACT, color, line_style, literal, panels

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_REGION = "disagreement region"


class _Picture(NamedTuple):
    """A value for each row, NaN if it has none; the rows that stand out; and the words for both."""

    values: FloatArray
    marked: BoolArray
    quantity: str
    mark: str
    moment: str


def _of_stream(learner: ActiveLearner, rows: Rows) -> _Picture:
    """P_k for each row, were it the next one. No coin is used."""
    stream = learner._stream
    quantity = "Query probability $P_k$"
    with stream.lock:
        chances = (learner._steering or stream).next_probabilities(rows)
        k = stream.n_seen + 1
        rule = stream.schedule.constants
        moment = f"k = {k:,}{'' if learner.H.exact else INEXACT}"
        if not isinstance(learner.rule, Paced) or rule is None:
            return _Picture(chances, chances == 1, quantity, f"{_REGION} (P = 1)", moment)
        with stream.tally.solving():
            gaps = stream.oracle.gaps(learner.H._encode(rows)).tolist()
    formula = IWAL(rule.c0).probability
    unpaced = np.array([formula(mean_gap(gap, k, rule.unit), k) for gap in gaps])
    if rule.floor >= rule.scale:
        # For its last few labels pacing asks at one rate, which would show nothing.
        moment += f"; paced to {chances.max():.2g} everywhere"
        chances = unpaced
        quantity += " before pacing"
    return _Picture(chances, unpaced == 1, quantity, _REGION, moment)


def _of_pool(pool: PoolLearner, rows: Rows) -> _Picture:
    """Each row's chance of being drawn next, as a multiple of its chance at random."""
    job = pool._job
    if len(rows) != len(job.table):
        raise ValueError(f"X has {len(rows)} rows, but the pool has {len(job.table)}")
    with job.lock:
        unasked = job.ledger.unasked
        moment = f"after {pool.n_labels:,} labels"
        plan = None if job.aim.done else job.aim.plan()
        scores = np.where(unasked, 0 if plan is None else LEVELS[plan.scores], nan)
    mean = scores[unasked].mean() if unasked.any() else 0
    quantity = "Chance of the next draw ÷ chance at random"
    return _Picture(scores / (mean or 1), ~unasked, quantity, "already queried", moment)


def _coordinates(rows: Rows, key: Hashable) -> tuple[FloatArray, str]:
    index = column_position(key, rows.names, rows.width, "columns")
    name = f"x[{index}]" if rows.names is None else rows.names[index]
    try:
        return rows.values()[:, index].astype(float), literal(name)
    except (TypeError, ValueError):
        raise ValueError(f"column {name!r} must hold numbers to be an axis") from None


def _draw_line(ax: "Axes", picture: _Picture, x: FloatArray, joined: bool) -> None:
    """The values over one column, with the marked rows shaded. `ax` may hold earlier lines."""
    values, marked, quantity, mark, moment = picture
    order = x.argsort()
    shown = order[~np.isnan(values[order])]
    style = line_style(len(ax.lines))
    style |= {"marker": ""} if joined else {"markersize": 2, "dashes": (), "linewidth": 0}
    shading: Fields = {
        "label": mark if marked.any() and not ax.lines else "",
        "transform": ax.get_xaxis_transform(),  # heights from 0 to 1 span the panel
    }
    if len(shown) < len(x):  # rows without a value go in a rug
        ax.vlines(x[marked], 0, 0.04, color(1), linewidth=0.5, **shading)
    else:
        ax.fill_between(
            x[order], marked[order], step="mid", facecolor=style["color"], alpha=0.15, **shading
        )
        ax.relim()  # Matplotlib 3.10 takes the shading's heights for data
    ax.plot(x[shown], values[shown], label=moment, **style)
    ax.autoscale(axis="y")  # a paced rule may never come near 1
    ax.set(ylabel=quantity, ylim=(0, None))


def _draw_map(ax: "Axes", picture: _Picture, x: FloatArray, y: FloatArray) -> None:
    """The values over two columns, as colours, with the marked rows in one of their own."""
    values, marked, quantity, mark, moment = picture
    dots = partial(ax.scatter, marker="s", linewidths=0)
    area = min(115_000 / len(x), 30)
    order = values.argsort(kind="stable")  # so that likely rows lie on top
    rest = order[~marked[order]]
    top = np.nanmax(values, initial=0) or 1
    shaded = dots(x[rest], y[rest], area, values[rest], cmap="YlGnBu", vmin=0, vmax=top)
    shade, label = (color(1), f"{mark}, {moment}") if marked.any() else ("none", moment)
    area /= 4 if np.isnan(values).any() else 1  # a pool's asked rows must not hide the others
    dots(x[marked], y[marked], area, color=shade, label=label)
    ax.figure.colorbar(shaded, label=quantity)
    ax.grid(False)


def query_probability(
    learner: ActiveLearner | PoolLearner,
    X: Any = None,
    columns: Any = None,
    *,
    ax: "Axes | None" = None,
) -> "Figure":
    """Draw the query probability P_k of the learner's next row, with the disagreement region.

    The region is where P_k = 1; under `Paced`, where it is so before pacing scales it down. These
    are the rows on which the hypotheses within ``√b + b`` of the least weighted error disagree.
    Over its last few labels `Paced` gives every row one P, so the unpaced formula is drawn.
    The learner is left as it was, so drawing on one `ax` as a stream goes on shows the region
    shrink. For a pool, it draws each row's chance of being drawn next, and marks those queried.

    Parameters
    ----------
    learner : ActiveLearner or PoolLearner
    X : array of shape (rows, columns), DataFrame, or list of rows
        The rows at which to find P_k. For a pool, its own rows by default, or any coordinates
        with one row for each of them.
    columns : a column's name or position, or a list of one or two, optional
        The axes: one gives a curve and two a map. By default all the columns of `X`.
    ax : Axes, optional

    Returns
    -------
    Figure
    """
    if isinstance(learner, PoolLearner):
        rows = learner._job.table.rows if X is None else Layout().read(X)
        picture_of = partial(_of_pool, learner)
    elif isinstance(learner, ActiveLearner):
        rows = learner._stream.layout.read(X)
        picture_of = partial(_of_stream, learner)
    else:
        raise TypeError(
            f"learner must be an ActiveLearner or a PoolLearner, got {type(learner).__name__}"
        )
    if not len(rows):
        raise ValueError("X has no rows")
    if columns is None:
        columns = list(rows.names or range(rows.width))
    keys = columns if isinstance(columns, (list, tuple)) else [columns]
    if len(keys) not in (1, 2):
        raise ValueError(f"columns must choose one or two columns to draw, got {len(keys)}")
    coordinates, names = zip(*(_coordinates(rows, key) for key in keys), strict=True)
    figure, (panel,) = panels(1, ax)
    if len(keys) == 2:
        _draw_map(panel, picture_of(rows), *coordinates)
        panel.set_ylabel(names[1])
    else:
        _draw_line(panel, picture_of(rows), coordinates[0], joined=rows.width == 1)
    panel.set_xlabel(names[0])
    panel.legend(frameon=False, fontsize="small", loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    return figure
