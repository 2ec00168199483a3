"""Greedy against optimal depth-2 trees on three tables: an audit, then a race on shared coins.

python examples/greedy_trees.py [SEEDS] [FIGURE]
"""

import sys
from typing import Any

import pandas as pd
from sklearn.tree import DecisionTreeClassifier
from tables import CREDITS, load_table

from hypothesis_classes import Grid, Trees
from iwal_exact import IWAL, audit
from iwal_exact.approximate import ForcedRefit, RelabelledTree
from iwal_exact.experiments import Learner, Table, run_experiment, summarize
from iwal_exact.plots import error_curves

TABLES = ("occupancy", "htru2", "adult")
ROWS, BINS, DEPTH, AUDITED_STEPS = 2000, 16, 2, 200
RULE = IWAL(c0=0.01)
TREE = DecisionTreeClassifier(max_depth=DEPTH)


def optimal(X: Any, classes: Any) -> Trees:
    return Trees(Grid.from_data(X, BINS, binning="quantile"), classes, DEPTH)


def refitted(X: Any, classes: Any) -> ForcedRefit:
    return ForcedRefit(TREE, classes, grid=Grid.from_data(X, BINS, binning="quantile"))


def relabelled(X: Any, classes: Any) -> RelabelledTree:
    return RelabelledTree(TREE, classes, grid=Grid.from_data(X, BINS, binning="quantile"))


def audited(table: Table, seed: int) -> dict[str, float]:
    """The shares of steps, in percent, at which the greedy tree went wrong in each way."""
    X, y = (part[:ROWS] for part in table.split(seed)[:2])
    greedy, H = refitted(X, table.classes), optimal(X, table.classes)
    report = audit(greedy, H, X, y, RULE, seed, steps=AUDITED_STEPS)
    faults = {
        "h_k not optimal": report.excess_loss > 0,
        "h'_k not optimal": report.challenger_excess_loss > 0,
        "fails to disagree": ~report.disagrees,
        "negative gap": report.gap < 0,
        "coin differs": report.coin_differs,
        "outside H": report.outside_class,
    }
    return {name: 100 * steps.mean() for name, steps in faults.items()}


def main(seeds: str = "10", figure: str = "greedy-trees.png") -> None:
    tables = {name: Table(*load_table(name)) for name in TABLES}
    print("; ".join(f"{name}: {CREDITS[name]}" for name in TABLES))
    audits = {
        name: pd.DataFrame(audited(table, seed) for seed in range(int(seeds))).mean()
        for name, table in tables.items()
    }
    print("\nThe refitted greedy tree, in percent of audited steps")
    print(pd.DataFrame(audits).T.round(1).to_string())

    learners = {make.__name__: Learner(make, RULE) for make in (optimal, refitted, relabelled)}
    results = run_experiment(
        learners,
        tables,
        seeds=int(seeds),
        rows=ROWS,
        points=[60, 125, 250, 500, 1000],
        progress=sys.stderr.isatty(),
    )
    summary = summarize(results).drop(columns=["seeds", "rows"])
    summary.loc[:, "active":] *= 100
    print(f"\nLabels, and test error in percent, after {ROWS:,} rows")
    print(summary.round(2).to_string())
    error_curves(results).savefig(figure, dpi=80)


if __name__ == "__main__":
    main(*sys.argv[1:])
