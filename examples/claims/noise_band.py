"""In a band of pure noise, the share of rows queried levels off in proportion to err(h*)."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from hypothesis_classes import Stumps
from iwal_exact import IWAL, Rule, disagreement_coefficient
from iwal_exact.problems import Problem, band, threshold

from . import figures
from .common import (
    DELTA,
    Finding,
    Options,
    Test,
    Verdict,
    follow,
    intervals,
    intervals_in_words,
    log_spaced,
    stacked,
)

BINS = 2000  # so that the ends of each band lie on the grid
H = Stumps(band().grid(BINS), [0, 1])
ERRORS = 0.05, 0.1, 0.2
RULES = {"c0 = 0.1": IWAL(), "c0 = 8": IWAL(8), "IWAL.certified": IWAL.certified(H, DELTA)}
CONTROL = "c0 = 8, with the noise spread evenly"
# Of share / err(h*), which is 2 if just the band is queried. The window spans a factor of 2, so it
# holds neither one share for all three errors, nor a share that falls as 1/√n for a decade.
WINDOW = 1.5, 3
POINTS_PER_DECADE = 4
DECADES = 4


def in_a_band(error: float) -> Problem:
    return band(0.5 - error, 0.5 + error)


def spread_evenly(error: float) -> Problem:
    """The control: h* errs as often, but labels soon rule out every other threshold."""
    return threshold(0.5, noise=error)


def measure(
    options: Options, make: Callable[[float], Problem], rule: Rule, rows: int, seeds: int
) -> pd.DataFrame:
    """The share of rows queried in the stretch before each point, and the bound's 2·θ·err(h*)."""
    points = log_spaced(rows / 10**DECADES, rows, DECADES * POINTS_PER_DECADE + 1)
    tables = []
    for problem in map(make, ERRORS):
        best = problem.best(H)
        error = round(problem.error(best), 12)
        theta = disagreement_coefficient(H, (np.arange(BINS) + 0.5) / BINS, best)
        runs = options.over_seeds(seeds, follow, problem, H, rule, points, None)
        stretch = runs.groupby("seed")[["labels", "rows"]].diff()
        share = stretch.labels / stretch.rows
        tables.append(runs.assign(share=share, error=error, theta=theta, bound=2 * theta * error))
    return pd.concat(tables).dropna()


def levels(runs: pd.DataFrame) -> pd.DataFrame:
    """Intervals for the share in the last stretch, and in the one a decade earlier."""
    points = runs.rows.unique()
    late = runs[runs.rows.isin(points[[-1 - POINTS_PER_DECADE, -1]])]
    return intervals(late, ["error", "bound", "rows"], "share").reset_index()


def judge(subject: str, runs: pd.DataFrame) -> Verdict:
    found = levels(runs)
    low = (found.low / found.error).min()
    high = (found.high / found.error).max()
    passes = WINDOW[0] < low and high < WINDOW[1] and (found.high < found.bound).all()
    return Verdict(subject, bool(passes), f"the intervals run from {low:.2f} to {high:.2f}")


def _draw_shares(ax: Any, runs: pd.DataFrame) -> None:
    for index, (error, found) in enumerate(runs.groupby("error")):
        label = f"err($h^*$) = {error:g}"
        ax.plot(found.groupby("rows").share.mean(), label=label, **figures.line_style(index))
    ax.set(xscale="log", xlabel="Rows", ylim=(-0.03, 1.05))


def _draw_levels(ax: Any, runs: pd.DataFrame) -> None:
    found = levels(runs)
    errors = np.array([0, 1.15 * max(ERRORS)])
    theta = runs.theta.max()
    ax.fill_between(errors, *np.outer(WINDOW, errors), color="0.88", label="the test's window")
    label = f"2·θ·err($h^*$), with θ = {theta:g}"
    ax.plot(errors, 2 * theta * errors, label=label, **figures.BOUND)
    # The two should be equal, so one mark fits inside the other.
    stretches = ("at a tenth of the rows", "D", 9), ("last stretch", "o", 4)
    for (label, marker, size), (_, at) in zip(stretches, found.groupby("rows"), strict=True):
        style = {"fmt": f"k{marker}", "markersize": size, "fillstyle": "none"}
        ax.errorbar(at.error, at["mean"], at.high - at["mean"], label=label, **style)
    ax.set(xlabel="err($h^*$)", xticks=[0, *ERRORS], xlim=errors, ylim=(-0.03, 1.05))


def _figure(runs: dict[str, pd.DataFrame]) -> Any:
    figure, (top, bottom) = figures.panels(2, len(runs), (11, 6.2), sharey=True)
    for index, (name, found) in enumerate(runs.items()):
        _draw_shares(top[index], found)
        _draw_levels(bottom[index], found)
        figures.title(top[index], "Control: even noise, c0 = 8" if name == CONTROL else name)
    top[0].set_ylabel("Share of recent rows queried")
    bottom[0].set_ylabel(f"Share queried ({figures.CONFIDENCE} intervals)")
    figures.legend(figure, 4)
    return figure


def check(options: Options) -> Finding:
    rows = 3 * 10**7 if options.full else 2 * 10**6
    seeds = 4
    runs = {name: measure(options, in_a_band, rule, rows, seeds) for name, rule in RULES.items()}
    control = measure(options, spread_evenly, IWAL(8), rows, seeds)
    everything = runs | {CONTROL: control}
    figures.save(_figure(everything), options.output / "noise-band")
    last = stacked(everything, "rule").query("rows == @rows")
    table = last.pivot_table("share", ["error", "theta", "bound"], "rule", sort=False)
    table = table.rename_axis(["err(h*)", "θ", "2·θ·err(h*)"]).reset_index()
    statement = (
        f"the share of rows queried is measured in the stretches that end at {rows // 10:,} and "
        f"{rows:,} rows. It passes if every interval for share / err(h*) lies between {WINDOW[0]} "
        f"and {WINDOW[1]}, and below 2·θ ({intervals_in_words(2 * len(ERRORS))})."
    )
    verdicts = [judge(name, found) for name, found in runs.items()]
    return Finding(table, [Test(statement, verdicts, judge(CONTROL, control))])
