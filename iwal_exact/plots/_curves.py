"""Learning curves from an experiment's results."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from hypothesis_classes._support import Fields, one_of, real_number

from ..experiments._summary import check_results
from ..experiments._trial import ACTIVE, ALL_LABELS, SAME_LABELS
from ._canvas import GREY, INEXACT, Legend, add_legend, line_style, literal, panels

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


_DOTTED: Fields = {"linestyle": ":", "linewidth": 1, "marker": ".", "markersize": 3}


def _setting_panels(results: "pd.DataFrame", ax: "Axes | None") -> tuple["Figure", Iterator[Any]]:
    """A figure, and for each setting ``((name, rows), panel)``.

    The rows gain the number of their learner, which keeps its style in every panel.
    """
    numbered = results.assign(number=results["learner"].factorize()[0])
    settings = numbered.groupby("setting", sort=False)
    figure, axes = panels(len(settings), ax)
    for name, panel in zip(results["setting"].unique(), axes, strict=True):
        if name != "setting":  # the name of a setting that was given none
            panel.set_title(literal(name), fontsize="medium")
    return figure, zip(settings, axes, strict=True)


def _learners(setting: Any) -> Iterator[tuple[str, Any, Fields]]:
    """Each learner's name as shown, its rows, and its style."""
    for (number, name), rows in setting.groupby(["number", "learner"]):
        yield f"{name}{'' if rows.exact.all() else INEXACT}", rows, line_style(number)


def _means(rows: Any, sampling: str, y: str, x: str = "labels") -> Any:
    """At each point of the stream, the means over seeds and the standard error of `y`.

    Points before the first label are left out, unless there are no others: a log axis would
    stretch over nothing.
    """
    groups = rows[rows["sampling"] == sampling].groupby("rows")
    means = groups.agg(x=(x, "mean"), y=(y, "mean"), se=(y, "sem")).fillna(0)
    return means[means.x >= min(means.x.max(), 1)]


def _banded(ax: "Axes", means: Any, **style: Any) -> Any:
    """Draw a line with a band of one standard error, and return the line."""
    (line,) = ax.plot(means.x, means.y, **style)
    # A band that reaches 0 would stretch a log axis without end, so only lines set the limits.
    limits = ax.dataLim.frozen()
    low = (means.y - means.se).clip(0)
    ax.fill_between(means.x, low, means.y + means.se, facecolor=style["color"], alpha=0.12)
    if ax.get_yscale() != "linear":
        ax.dataLim.set(limits)
    return line


def _log_scale(ax: "Axes", means: Any) -> None:
    """A log axis; if some mean error is 0, one that turns linear below the least other."""
    positive = means[means > 0]
    if len(positive) == len(means):
        ax.set_yscale("log")
    elif len(positive):
        ax.set_yscale("symlog", linthresh=10 ** np.floor(np.log10(positive.min())), linscale=0.5)


def _draw_baselines(ax: "Axes", setting: Any, column: str) -> Legend:
    """Draw a setting's curves of random labelling, and give their entries in the legend.

    An entry stands for all the learners, so it is an empty line in grey.
    """
    entries = {}
    curves = {}
    for _, rows, style in _learners(setting):
        as_many = _means(rows, SAME_LABELS, column)
        curve = _means(rows, ALL_LABELS, column)
        if len(curve):
            # Learners of one class share this curve, which is then drawn once.
            curves[curve.to_csv()] = curve, style["color"]
            # The other baseline lies along it too, so only its end is marked.
            as_many = as_many.tail(1)
        if len(as_many):
            ax.plot(as_many.x, as_many.y, "*", color=style["color"])
            (entries["random labelling, as many labels"],) = ax.plot([], "*", color=GREY)
    for curve, shade in curves.values():
        if len(curves) == 1:
            _banded(ax, curve, color=GREY, **_DOTTED)
        else:  # more bands would bury the learners
            ax.plot(curve.x, curve.y, color=shade, **_DOTTED)
        (entries["random labelling"],) = ax.plot([], color=GREY, **_DOTTED)
    return entries


def _measured(rows: Any, column: str) -> str:
    """What the vertical axis shows, such as "Test error" or "True excess cost per row"."""
    words = set(" ".join(rows["measure"].unique()).split())  # among "true", "test" and "cost"
    sources = " or ".join(sorted(words - {"cost"}))
    noun = "cost per row" if "cost" in words else "error"
    return f"{sources} {'excess ' * (column != 'error')}{noun}".capitalize()


def error_curves(
    results: "pd.DataFrame",
    column: str = "error",
    *,
    log: bool | None = None,
    ax: "Axes | None" = None,
) -> "Figure":
    """Draw error against labels, one panel per setting, beside random labelling.

    Lines are means over seeds, and bands are one standard error to each side. Each learner has its
    own colour, marker and dashes, and one with an approximate oracle is named "(inexact)".

    A dotted line is a class trained on random labels, up to every row: grey if all the learners
    share it, and otherwise in a learner's colour. A star is that class on as many random labels as
    the learner used in all. To leave both out, pass ``results[results.sampling == "active"]``.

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
    one_of("column", column, ("error", "excess_error"))
    check_results(results, column, "measure")
    if results[column].isna().any():
        raise ValueError(
            f"{column} is unknown where it has no closed form, as on a test set: plot 'error'"
        )
    figure, settings = _setting_panels(results, ax)
    learners = {}
    baselines: Legend = {}
    for (_, setting), panel in settings:
        panel.set_xscale("log" if setting["labels"].any() else "linear")
        if column == "excess_error" if log is None else log:
            _log_scale(panel, setting.groupby(["learner", "sampling", "rows"])[column].mean())
        baselines |= _draw_baselines(panel, setting, column)
        for name, rows, style in _learners(setting[setting["sampling"] == ACTIVE]):
            learners[name] = _banded(panel, _means(rows, ACTIVE, column), **style)
        if panel.get_yscale() == "symlog":
            panel.set_ylim(bottom=0)
        panel.set(xlabel="Labels", ylabel=_measured(setting, column))
    add_legend(figure, ax, learners | baselines)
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
        The exponent of a straight line drawn below the curves. Up to logarithms the theory gives
        1/2 without noise, and 1 − α/2 under Tsybakov noise. The line's height means nothing, since
        the theory has no constant. Pools alone get no such line.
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
    figure, settings = _setting_panels(results, ax)
    entries = {}
    for (setting_name, setting), panel in settings:
        panel.set(xscale="log", yscale="log", xlabel="Rows", ylabel="Labels")
        for name, rows, style in _learners(setting):
            entries[name] = _banded(panel, _means(rows, ACTIVE, "labels", "rows"), **style)
        ends = setting["rows"].min(), setting["rows"].max()
        (entries["every row labelled"],) = panel.plot(ends, ends, ":", color=GREY)
        exponent = slope.get(setting_name) if isinstance(slope, Mapping) else slope
        # Only a pool has seen rows beyond the point.
        in_stream = setting.get("rows_seen", 0) <= setting["rows"]
        if exponent is not None and in_stream.groupby(setting["learner"]).all().any():
            exponent = real_number("slope", exponent, zero=True)
            later_half = np.geomspace(*ends, 3)[1:]
            # It ends well below every curve, so as to hide none.
            height = setting.groupby("learner")["labels"].max().min() / 3
            line = height * (later_half / ends[1]) ** exponent
            (entries["theory's slope"],) = panel.plot(later_half, line, "k", linewidth=1)
            panel.text(0.97, 0.05, f"slope {exponent:.3g}", ha="right", transform=panel.transAxes)
    add_legend(figure, ax, entries)
    return figure
