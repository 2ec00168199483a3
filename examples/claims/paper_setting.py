"""The constants of the paper's experiments, with exact trees, on data that are not the paper's."""

from typing import Any

from sklearn.datasets import load_digits

from hypothesis_classes import Grid, Trees
from iwal_exact import IWAL, plots
from iwal_exact.experiments import Learner, Table, summarize

from .common import Finding, Options, comparison, shared_tables, trees


def trees_for(X: Any, classes: tuple[Any, ...]) -> Trees:
    """Ten digits need more than four leaves, which only a coarser grid makes affordable."""
    if len(classes) == 10 and X.shape[1] == 64:
        return Trees(
            Grid.from_data(X, bins=2, binning="quantile"), classes, depth=4, progress=False
        )
    return trees(X, classes)


def check(options: Options) -> Finding:
    X, y = load_digits(return_X_y=True)
    pair = (y == 3) | (y == 5)
    settings = {"digits, 3 against 5": Table(X[pair], y[pair]), "digits, all ten": Table(X, y)}
    settings |= shared_tables()
    seeds = 10 if options.full else 2
    learner = {"c0 = 8": Learner(trees_for, IWAL(c0=8, c1=1, c2=1))}
    results = options.run(learner, settings, seeds=seeds, points=8 if options.full else 3)
    options.save(plots.error_curves(results), "paper-setting")
    summary = summarize(results)
    table, shares = comparison(summary).drop(columns="Learner"), summary.labels / summary.rows
    outcomes = ", ".join(f"{name}: {count}" for name, count in table.Result.value_counts().items())
    return Finding(
        table,
        f"c0 = 8 asked for {shares.min():.0%} to {shares.max():.0%} of the labels. Against passive "
        f"learning with the same labels, over {seeds} seeds: {outcomes}.",
    )
