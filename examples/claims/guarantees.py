"""With the theorems' constants, P is at least 1/2 where h_n and h* disagree, and h_n is close."""

from typing import Any

import numpy as np
import pandas as pd

from hypothesis_classes import Stumps
from iwal_exact import IWAL, ActiveLearner, plots
from iwal_exact.problems import Problem, threshold
from iwal_exact.theory import consistency_bound

from . import figures
from .common import (
    DELTA,
    Finding,
    Options,
    Test,
    Verdict,
    few_break,
    few_break_in_words,
    follow,
    log_spaced,
    stacked,
)

ROWS = 2_000_000
BINS = 4096
POINTS = 30
H = Stumps(threshold().grid(BINS), [0, 1])
CERTIFIED = IWAL.certified(H, DELTA)
# In both, h_n keeps straying from h*, without which the claim would be empty. In the second the
# best classifier is no stump, and its first cut lies almost midway between two of the grid's.
FADING = threshold(0.5, alpha=0.5)
PROBLEMS = {
    "threshold, α = 0.5": FADING,
    "stripes, 10% noise": Problem([[0.375 + 0.49 / BINS, 0.625, 0.75]], [0, 1, 0, 1], noise=0.1),
}
RECKLESS = "c0 = 0.001"
MISLED = "labels swapped"


def watch(problem: Problem, rule: IWAL, rows: int, seed: int) -> list[dict[str, Any]]:
    """At points of one stream: the least P so far, anywhere and where h_n and h* disagree."""
    learner = ActiveLearner(H, rule, seed, keep_sample=False)
    best = problem.best(H)
    X, y = problem.sample(rows, seed)
    cells = np.arange(BINS, dtype=np.int32)[:, None]
    least = np.full(BINS, np.inf)
    records = []
    for stop in log_spaced(100, rows, POINTS):
        part = slice(learner.n_seen, stop)
        chances = learner.run(X[part], y[part], trace=True).probability
        np.minimum.at(least, H.encode(X[part])[:, 0], chances)
        current = learner.hypothesis
        disputed = least[current.predict_encoded(cells) != best.predict_encoded(cells)]
        records.append(
            {
                "rows": stop,
                "anywhere": least.min(),
                "disputed": disputed.min(initial=np.inf),
                "excess": problem.excess_error(current) - problem.excess_error(best),
            }
        )
    return records


def with_bound(runs: pd.DataFrame, rule: IWAL) -> pd.DataFrame:
    return runs.assign(bound=[consistency_bound(seen + 1, rule.c0) for seen in runs.rows])


def measure(options: Options, problems: dict[str, Problem], seeds: int) -> pd.DataFrame:
    runs = {
        name: options.over_seeds(seeds, watch, problem, CERTIFIED, ROWS)
        for name, problem in problems.items()
    }
    return with_bound(stacked(runs, "problem"), CERTIFIED)


def reckless(options: Options, seeds: int) -> pd.DataFrame:
    """The control of the first guarantee: a c0 far below the theorems'."""
    return options.over_seeds(seeds, watch, FADING, IWAL(0.001), 20_000).assign(problem=RECKLESS)


def misled(options: Options, seeds: int) -> pd.DataFrame:
    """The control of the second: a learner that is told the opposite of every label."""
    points = log_spaced(100, 300_000, POINTS)
    runs = options.over_seeds(seeds, follow, FADING, H, CERTIFIED, points, [1, 0])
    return with_bound(runs.assign(problem=MISLED), CERTIFIED)


def judge_probability(subject: str, runs: pd.DataFrame) -> Verdict:
    return few_break(subject, runs, runs.disputed < 0.5)


def judge_consistency(subject: str, runs: pd.DataFrame) -> Verdict:
    return few_break(subject, runs, runs.excess > runs.bound)


def consistency_in_words(n_problems: int) -> str:
    return (
        "at every point measured, err(h_n) − err(h*) is at most √(2b) + 2b. "
        + few_break_in_words(n_problems)
    )


def tally(runs: pd.DataFrame) -> dict[str, Any]:
    # Only a point at which P has fallen and h_n differs from h* on some row can refute the claim.
    telling = (runs.anywhere < 0.5) & np.isfinite(runs.disputed)
    return {
        "Streams": runs.seed.nunique(),
        "With P < 1/2 somewhere while h_n ≠ h*": runs.seed[telling].nunique(),
        "Least P": runs.anywhere.min(),
        "Least P where they disagree": runs.disputed.min(),
        "Greatest excess / bound": (runs.excess / runs.bound).max(),
    }


def draw_consistency(ax: Any, runs: pd.DataFrame) -> None:
    by_rows = runs.groupby("rows")
    ax.plot(by_rows.bound.first(), label="the guarantee", **figures.BOUND)
    ax.plot(by_rows.excess.max(), label="error above $h^*$, worst stream", **figures.line_style(2))
    ax.set_yscale("symlog", linthresh=1e-6, linscale=0.5)
    ax.set(xscale="log", xlabel="Rows", ylim=(-4e-7, 100), yticks=[0, 1e-6, 1e-4, 1e-2, 1])


def _draw_probability(ax: Any, runs: pd.DataFrame) -> None:
    least = runs.groupby("rows").disputed.min()
    ax.axhline(0.5, label="the guarantee", **figures.BOUND)
    ax.plot(least, label="least P where $h_n$ and $h^*$ disagree", **figures.line_style(0))
    ax.set(xscale="log", xlabel="Rows", ylim=(-0.05, 1.05))


def _figure(runs: pd.DataFrame, low_c0: pd.DataFrame, swapped: pd.DataFrame) -> Any:
    figure, (top, bottom) = figures.panels(2, 3, (10, 6), sharey="row")
    for index, (name, found) in enumerate(runs.groupby("problem", sort=False)):
        _draw_probability(top[index], found)
        style = figures.line_style(1) | {"marker": ""}
        top[index].plot(found.groupby("rows").anywhere.min(), label="least P anywhere", **style)
        draw_consistency(bottom[index], found)
        figures.title(top[index], name)
        figures.title(bottom[index], name)
    _draw_probability(top[2], low_c0)
    draw_consistency(bottom[2], swapped)
    figures.title(top[2], f"Control: {RECKLESS}")
    figures.title(bottom[2], f"Control: {MISLED}")
    top[0].set_ylabel("Query probability P")
    bottom[0].set_ylabel("Error above $h^*$")
    figures.legend(figure, 2)
    return figure


def _region_figure() -> Any:
    learner = ActiveLearner(H, CERTIFIED, seed=0, keep_sample=False)
    ax = None
    for X, y in threshold(noise=0.1).blocks(10**7, block_rows=50_000):
        learner.run(X, y)
        if learner.n_seen in (200_000, 10**6, 10**7):
            figure = plots.query_probability(learner, np.linspace(0, 1, 250), ax=ax)
            ax = figure.axes[0]
    return figure


def check(options: Options) -> Finding:
    seeds = 40 if options.full else 4
    runs = measure(options, PROBLEMS, seeds)
    low_c0 = reckless(options, seeds)
    swapped = misled(options, seeds)
    figures.save(_figure(runs, low_c0, swapped), options.output / "guarantees")
    figures.save(_region_figure(), options.output / "query-probability")
    by_problem = runs.groupby("problem", sort=False)
    table = pd.DataFrame({"Problem": name} | tally(found) for name, found in by_problem)
    subject = f"IWAL.certified on {ROWS:,} rows"
    probability = Test(
        "every earlier row on which h_n and h* disagree had P ≥ 1/2. "
        + few_break_in_words(len(PROBLEMS)),
        [judge_probability(subject, runs)],
        judge_probability(RECKLESS, low_c0),
    )
    consistency = Test(
        consistency_in_words(len(PROBLEMS)),
        [judge_consistency(subject, runs)],
        judge_consistency(MISLED, swapped),
    )
    return Finding(table, [probability, consistency])
