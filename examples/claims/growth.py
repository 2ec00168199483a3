"""Labels grow more slowly than rows, at a rate that the noise exponent α sets."""

from typing import Any

import numpy as np
import pandas as pd

from hypothesis_classes import Stumps
from iwal_exact import IWAL, Passive, Rule, plots
from iwal_exact.problems import Problem, threshold
from iwal_exact.theory import tsybakov_order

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

H = Stumps(threshold().grid(2**14), [0, 1])
RULES = {"IWAL.certified": IWAL.certified(H, DELTA), "c0 = 8": IWAL(8)}
CONTROL = "random labelling of 1%"
PROBLEMS = {
    "no noise": threshold(),
    "10% noise": threshold(noise=0.1),
    "α = 0.75": threshold(alpha=0.75),
    "α = 0.5": threshold(alpha=0.5),
}
SUBLINEAR = 0.95
MARGIN = 0.03  # by which an exponent may exceed the theory's


def measure(
    options: Options, rule: Rule, problems: dict[str, Problem], rows: int, seeds: int
) -> pd.DataFrame:
    points = log_spaced(rows / 10**4, rows, 17)
    runs = {
        name: options.over_seeds(seeds, follow, problem, H, rule, points, None)
        for name, problem in problems.items()
    }
    return stacked(runs, "problem")


def _slope(rows: Any, values: Any) -> float:
    return float(np.polyfit(np.log(rows), np.log(values), 1)[0])


def exponents(runs: pd.DataFrame) -> pd.DataFrame:
    """Intervals for the slope of log labels on log rows in the last decade, beside the theory's."""
    late = runs[runs.rows >= runs.rows.max() // 10]
    streams = late.groupby(["problem", "seed"], sort=False)
    slopes = streams.apply(lambda stream: _slope(stream.rows, stream.labels))
    found = intervals(slopes.reset_index(name="slope"), ["problem"], "slope")
    rows = late.rows.unique().tolist()
    # Neither c0 nor θ changes the slope of the theory's order.
    orders = ([tsybakov_order(n, 1, 1, PROBLEMS[name].alpha) for n in rows] for name in found.index)
    return found.assign(theory=[_slope(rows, order) for order in orders])


def judge_sublinear(subject: str, found: pd.DataFrame) -> Verdict:
    highest = found.high.max()
    return Verdict(subject, bool(highest < SUBLINEAR), f"the intervals reach {highest:.3f}")


def judge_rate(subject: str, found: pd.DataFrame) -> Verdict:
    most = (found.high - found.theory).max()
    return Verdict(subject, bool(most < MARGIN), f"the intervals reach {most:.3f} above it")


def _growth_figure(runs: dict[str, pd.DataFrame]) -> Any:
    results = stacked(runs, "learner").rename(columns={"problem": "setting"})
    slopes = {name: 1 - problem.alpha / 2 for name, problem in PROBLEMS.items()}
    return plots.label_growth(results.assign(sampling="active", exact=True), slopes)


def _exponent_figure(fits: dict[str, pd.DataFrame]) -> Any:
    figure, axes = figures.panels(1, len(fits), (10, 3), sharex=True, sharey=True)
    for index, (name, found) in enumerate(fits.items()):
        ax = axes[index]
        figures.draw_intervals(ax, found, list(found.index), index)
        places = np.arange(len(found))
        ax.barh(places, MARGIN, 0.6, found.theory, color="0.85", label=f"up to {MARGIN} above it")
        ax.vlines(found.theory, places - 0.3, places + 0.3, label="the theory's", **figures.BOUND)
        ax.axvline(SUBLINEAR, linestyle=":", label=f"sublinear: under {SUBLINEAR}", **figures.BOUND)
        figures.title(ax, f"Control: {name}" if name == CONTROL else name)
    axes[1].set_xlabel(f"Exponent of the labels' growth ({figures.INTERVAL})")
    figures.legend(figure, 3)
    return figure


def check(options: Options) -> Finding:
    rows = 3 * 10**7 if options.full else 2 * 10**6
    seeds = 4
    runs = {name: measure(options, rule, PROBLEMS, rows, seeds) for name, rule in RULES.items()}
    fits = {name: exponents(found) for name, found in runs.items()}
    control = exponents(measure(options, Passive(0.01), PROBLEMS, 2 * 10**6, seeds))
    figures.save(_growth_figure(runs), options.output / "label-growth")
    figures.save(_exponent_figure(fits | {CONTROL: control}), options.output / "exponents")
    table = pd.DataFrame(
        {
            "Query rule": name,
            "Problem": problem,
            "Labels": round(found[(found.problem == problem) & (found.rows == rows)].labels.mean()),
            "Exponent": fits[name]["mean"][problem],
            "At most": fits[name].high[problem],
            "The theory's": fits[name].theory[problem],
        }
        for name, found in runs.items()
        for problem in PROBLEMS
    )
    limits = {
        judge_sublinear: f"{SUBLINEAR}",
        judge_rate: f"the slope of the theory's order, (log n)^(α/2)·n^(1 − α/2), plus {MARGIN}",
    }
    tests = [
        Test(
            f"the exponent is the slope of log labels on log rows, from {rows // 10:,} to {rows:,} "
            f"rows. It passes if every problem's interval lies below {limit} "
            f"({intervals_in_words(len(PROBLEMS))}).",
            [judge(name, found) for name, found in fits.items()],
            judge(CONTROL, control),
        )
        for judge, limit in limits.items()
    ]
    return Finding(table, tests)
