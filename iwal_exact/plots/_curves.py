"""Learning curves from an experiment's results."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from hypothesis_classes._support import real_number

from ..experiments._summary import check_results
from ..experiments._trial import ACTIVE, ALL_LABELS, SAME_LABELS
from ._canvas import INEXACT, add_legend, color, literal, panels

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_GREY = "0.35"


def _learners(results: "pd.DataFrame", setting: Any) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    """Each learner's name as shown, its rows in a setting, and its style in every panel."""
    for index, learner in enumerate(results["learner"].unique()):
        rows = results[(results["setting"] == setting) & (results["learner"] == learner)]
        if len(rows):
            exact = bool(rows["exact"].all())
            marker, size = ("o", 2.5) if exact else ("x", 5)
            style = {"color": color(index), "marker": marker, "markersize": size}
            yield f"{learner}{'' if exact else INEXACT}", rows, style


def _means(rows: "pd.DataFrame", sampling: str, x: str, y: str) -> Any:
    """At each point of the stream, the means over seeds and the standard error of `y`."""
    groups = rows[rows["sampling"] == sampling].groupby("rows")
    return groups.agg(x=(x, "mean"), y=(y, "mean"), se=(y, "sem")).fillna({"se": 0})


def _banded(ax: "Axes", means: Any, alpha: float, **style: Any) -> Any:
    low, high = means.y - means.se, means.y + means.se
    (line,) = ax.plot(means.x, means.y, **style)
    band: dict[str, Any] = {"color": line.get_color(), "alpha": alpha, "linewidth": 0}
    # A band that reaches 0 would stretch a log axis without end, so only lines set the limits.
    limits = ax.dataLim.frozen()
    ax.fill_between(means.x, low.clip(lower=0), high, **band)
    if ax.get_yscale() != "linear":
        ax.dataLim.set(limits)
    return line


def _title(ax: "Axes", setting: Any) -> None:
    if setting != "setting":  # the name of a setting that was given none
        ax.set_title(literal(setting), fontsize="medium")


def _log_scale(ax: "Axes", means: Any) -> None:
    """A log axis; if some mean error is 0, one that turns linear below the least other."""
    positive = means[means > 0]
    if len(positive) == len(means):
        ax.set_yscale("log")
    elif len(positive):
        ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(positive.min())), linscale=0.5)


def _passive_means(rows: "pd.DataFrame", column: str) -> tuple[Any, Any]:
    """The passive means at the learner's own counts of labels, and at those of all the rows."""
    return _means(rows, SAME_LABELS, "labels", column), _means(rows, ALL_LABELS, "labels", column)


def _labelled(means: Any) -> Any:
    """The points with at least a label; before them a log axis would stretch over nothing."""
    return means[means.x >= 1] if (means.x >= 1).any() else means


def _error_panel(
    ax: "Axes", results: "pd.DataFrame", setting: Any, column: str
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Draw a setting, and give the legend's entries for the learners and for the baselines."""
    names: dict[str, Any] = {}
    keys: dict[str, Any] = {}
    learners = list(_learners(results, setting))
    passive = [_passive_means(rows, column) for _, rows, _ in learners]
    drawn: list[Any] = []
    for (name, rows, style), (same, full) in zip(learners, passive, strict=True):
        active = _labelled(_means(rows, ACTIVE, "labels", column))
        if len(active):
            names[name] = _banded(ax, active, 0.15, zorder=3, linewidth=2, **style)
        # Both baselines lie on one curve, so with several learners only this one's end is drawn.
        whole = len(learners) == 1 or len(full) < 2
        if len(same):
            hollow = {"color": style["color"], "marker": "o", "markerfacecolor": "white"}
            shape = {"linestyle": "--", "markersize": 3} if whole else {"linestyle": ""}
            part = _labelled(same) if whole else same.tail(1)
            line = _banded(ax, part, 0.08, zorder=4, linewidth=1, **hollow, **shape)
            keys["passive, same labels"] = line if len(learners) == 1 else _in_grey(line)
        # Learners of one class share this curve, which is then drawn once.
        if len(full) and not any(map(full.equals, drawn)):
            drawn.append(full)
            shared = all(full.equals(other) for _, other in passive)
            dotted = {"color": _GREY if shared else style["color"], "linestyle": ":"}
            marker = "s" if len(full) == 1 else ""
            line = _banded(ax, full, 0.08 * shared, marker=marker, markersize=3, **dotted)
            inexact = shared and not rows["exact"].all()
            keys["passive, all labels" + INEXACT * inexact] = _in_grey(line)
    return names, keys


def _in_grey(line: Any) -> Any:
    """A grey copy of a line, as one legend entry for all the learners."""
    key = type(line)([], [])
    key.update_from(line)
    key.set(color=_GREY, markeredgecolor=_GREY)
    return key


def _measured(rows: "pd.DataFrame", column: str) -> str:
    """What the vertical axis shows, such as "Test error" or "True excess cost per row"."""
    measures = {measure.partition(" ") for measure in rows["measure"].unique()}
    sources = " or ".join(sorted({source for source, _, _ in measures}))
    noun = "cost per row" if any(cost for _, _, cost in measures) else "error"
    return f"{sources} {'excess ' * (column != 'error')}{noun}".capitalize()


def error_curves(
    results: "pd.DataFrame",
    column: str = "error",
    *,
    log: bool | None = None,
    ax: "Axes | None" = None,
) -> "Figure":
    """Draw error against labels, one panel per setting, beside both passive baselines.

    Lines are means over seeds, and bands are one standard error to each side. A dotted line is a
    class on random labels, drawn once for all the learners that share it; a hollow mark is that
    class on as many labels as a learner used. A learner with an approximate oracle is drawn with
    crosses and named "(inexact)".

    Parameters
    ----------
    results : DataFrame
        From `run_experiment`, or some of its rows.
    column : {"error", "excess_error"}, default "error"
    log : bool, optional
        Whether the error's axis is logarithmic; by default only for the excess error.
    ax : Axes, optional
        Where to draw a single setting.

    Returns
    -------
    Figure
    """
    if column not in ("error", "excess_error"):
        raise ValueError(f"column must be 'error' or 'excess_error', got {column!r}")
    check_results(results, [column, "measure"])
    if results[column].isna().any():
        raise ValueError(
            f"{column} is unknown where it has no closed form, as on a test set: plot 'error'"
        )
    settings = results["setting"].unique()
    figure, axes = panels(len(settings), ax)
    names: dict[str, Any] = {}
    keys: dict[str, Any] = {}
    for setting, panel in zip(settings, axes, strict=True):
        rows = results[results["setting"] == setting]
        panel.set_xscale("log" if rows["labels"].any() else "linear")
        if column == "excess_error" if log is None else log:
            _log_scale(panel, rows.groupby(["learner", "sampling", "rows"])[column].mean())
        learners, baselines = _error_panel(panel, results, setting, column)
        names, keys = names | learners, keys | baselines
        if panel.get_yscale() == "symlog":
            panel.set_ylim(bottom=0)
        panel.set(xlabel="Labels", ylabel=_measured(rows, column))
        _title(panel, setting)
    add_legend(figure, ax, names | keys)
    return figure


def label_growth(
    results: "pd.DataFrame",
    slope: float | Mapping[str, float] | None = 0.5,
    *,
    ax: "Axes | None" = None,
) -> "Figure":
    """Draw labels against rows on log axes, one panel per setting, with the theory's slope.

    Parameters
    ----------
    results : DataFrame
        From `run_experiment`, or some of its rows.
    slope : float, a mapping from a setting's name to one, or None; default 0.5
        The exponent of a guide line through the end of each learner's curve. Up to
        logarithms the theory gives 1/2 without noise, and 1 − α/2 under Tsybakov noise. The line's
        height means nothing, since the theory has no constant. A pool gets no such line.
    ax : Axes, optional
        Where to draw a single setting.

    Returns
    -------
    Figure
    """
    check_results(results)
    results = results[results["sampling"] == ACTIVE]
    if results.empty:
        raise ValueError(f"results has no rows whose sampling is {ACTIVE!r}")
    settings = results["setting"].unique()
    figure, axes = panels(len(settings), ax)
    entries: dict[str, Any] = {}
    for setting, panel in zip(settings, axes, strict=True):
        panel.set(xscale="log", yscale="log", xlabel="Rows", ylabel="Labels")
        curves, streams = [], []
        for name, rows, style in _learners(results, setting):
            curves.append(_means(rows, ACTIVE, "rows", "labels"))
            entries[name] = _banded(panel, curves[-1], 0.2, zorder=3, **style)
            # Only a pool has seen rows beyond the point.
            if not (rows.get("rows_seen", 0) > rows["rows"]).any():
                streams.append(curves[-1])
        ends = np.array([curves[0].x.iloc[0], curves[0].x.iloc[-1]])
        (entries["passive, all labels"],) = panel.plot(ends, ends, ":", color=_GREY)
        exponent = slope.get(setting) if isinstance(slope, Mapping) else slope
        if exponent is not None and streams:
            exponent = real_number("slope", exponent, zero=True)
            later = np.array([np.sqrt(ends[0]) * np.sqrt(ends[1]), ends[1]])
            for curve in streams:
                guide = curve.y.iloc[-1] * (later / curve.x.iloc[-1]) ** exponent
                (entries["theory's slope"],) = panel.plot(later, guide, "k--", linewidth=1)
            panel.text(0.97, 0.05, f"slope {exponent:.3g}", ha="right", transform=panel.transAxes)
        _title(panel, setting)
    add_legend(figure, ax, entries)
    return figure
