"""The learner is consistent with more than two labels."""

from typing import Any

import pandas as pd

from hypothesis_classes import GridClass, Stumps, Trees
from iwal_exact import IWAL
from iwal_exact.problems import Problem, tree

from . import figures
from .common import DELTA, Finding, Options, Test, follow, log_spaced, stacked
from .guarantees import consistency_in_words, draw_consistency, judge_consistency, with_bound

# No stump has three labels, so h* is not the Bayes classifier.
STAIRS = Problem([[0.125, 0.5]], [0, 1, 2], alpha=0.75)
STAIRS_CLASS = Stumps(STAIRS.grid(4096), STAIRS.classes)
LEAVES = tree(4, noise=0.1)
SETTINGS = {
    "3 labels, stumps": (STAIRS, STAIRS_CLASS),
    "4 labels, trees of depth 2": (LEAVES, Trees(LEAVES.grid(32), LEAVES.classes, depth=2)),
}
MERGED = "label 2 told as 1"


def measure(
    options: Options,
    problem: Problem,
    H: GridClass,
    rows: int,
    seeds: int,
    told: list[int] | None = None,
) -> pd.DataFrame:
    rule = IWAL.certified(H, DELTA)
    runs = options.over_seeds(seeds, follow, problem, H, rule, log_spaced(100, rows, 20), told)
    return with_bound(runs, rule)


def merged(options: Options, rows: int, seeds: int) -> pd.DataFrame:
    """The control: a learner that hears of two labels only."""
    return measure(options, STAIRS, STAIRS_CLASS, rows, seeds, [0, 1, 1]).assign(problem=MERGED)


def _figure(runs: pd.DataFrame) -> Any:
    figure, axes = figures.panels(1, 3, (10, 3.4), sharey=True)
    for ax, (name, found) in zip(axes, runs.groupby("problem", sort=False), strict=True):
        draw_consistency(ax, found)
        figures.title(ax, f"Control: {name}" if name == MERGED else name)
    axes[0].set_ylabel("Error above $h^*$")
    figures.legend(figure, 2)
    return figure


def check(options: Options) -> Finding:
    rows, seeds = (4 * 10**6, 10) if options.full else (600_000, 3)
    measured = {name: measure(options, *setting, rows, seeds) for name, setting in SETTINGS.items()}
    runs = stacked(measured, "problem")
    control = merged(options, rows, seeds)
    figures.save(_figure(pd.concat([runs, control])), options.output / "many-classes")
    final = runs[runs.rows == rows].groupby("problem", sort=False)
    table = pd.DataFrame(
        {
            "Labels": final.labels.mean().round().astype(int),
            "Final bound": final.bound.first(),
            "Greatest final excess": final.excess.max(),
        }
    )
    test = Test(
        consistency_in_words(len(SETTINGS)),
        [judge_consistency(f"IWAL.certified on {rows:,} rows", runs)],
        judge_consistency(MERGED, control),
    )
    return Finding(table.rename_axis("Problem").reset_index(), [test])
