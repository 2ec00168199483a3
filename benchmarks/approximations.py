"""What greedy trees and Vowpal Wabbit cost, beside the exact learner and random labelling.

python -m benchmarks.approximations trees [SEEDS] [FIGURE]
python -m benchmarks.approximations vowpal_wabbit [SEEDS] [FIGURE]

Errors are in per cent of held-out rows. "Random" is the same learner on as many random labels.
For Python 3.11, conda-forge has a build of Vowpal Wabbit 9.9.0.
"""

import sys
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.tree import DecisionTreeClassifier

from benchmarks.measure import print_row
from examples.tables import load_table
from hypothesis_classes import Grid, Halfspaces, Trees
from iwal_exact import IWAL, ActiveLearner, audit
from iwal_exact.approximate import ForcedRefit, RelabelledTree
from iwal_exact.experiments import Learner, Table, run_experiment, summarize
from iwal_exact.vowpal_wabbit import simulate

C0 = 0.01  # also Vowpal Wabbit's mellowness
RULE = IWAL(C0)
TREE_ROWS, AUDITED_STEPS, LINEAR_ROWS = 2000, 200, 500
TREE = DecisionTreeClassifier(max_depth=2)
ASKS_FOR_ALL = 1e12  # as a mellowness


def grid(X: Any) -> Grid:
    return Grid.from_data(X, 16, binning="quantile")


def exact(X: Any, classes: Any) -> Trees:
    return Trees(grid(X), classes, depth=2)


def refit(X: Any, classes: Any) -> ForcedRefit:
    return ForcedRefit(TREE, classes, grid=grid(X))


def relabel(X: Any, classes: Any) -> RelabelledTree:
    return RelabelledTree(TREE, classes, grid=grid(X))


def draw_gaps(table: Table, path: str) -> None:
    """Each stand-in's gap against the exact one, at some steps of one stream."""
    X, y = (part[:TREE_ROWS] for part in table.split(0)[:2])
    figure = Figure((7, 3.2), layout="constrained")
    axes = figure.subplots(1, 2, sharex=True, sharey=True)
    for ax, make in zip(axes, (refit, relabel), strict=True):
        stand_in, H = make(X, table.classes), exact(X, table.classes)
        report = audit(stand_in, H, X, y, RULE, 0, steps=AUDITED_STEPS)
        ax.plot(report.true_gap, report.gap, ".", markersize=4, alpha=0.6, rasterized=True)
        ax.plot([0, 0.1], [0, 0.1], "k:", label="equal gaps")
        ax.set_xscale("symlog", linthresh=0.001)
        ax.set_yscale("symlog", linthresh=0.001)
        ax.set(title=type(stand_in).__name__, xlabel="Exact gap")
    axes[0].set(ylabel="The stand-in's gap")
    axes[1].legend(loc="lower right", frameon=False)
    figure.savefig(path, dpi=150)


def trees(seeds: int, figure: str | None) -> None:
    tables = {name: Table(*load_table(name)) for name in ("occupancy", "htru2", "adult")}
    if figure:
        draw_gaps(tables["htru2"], figure)
    learners = {make.__name__: Learner(make, RULE) for make in (exact, refit, relabel)}
    results = run_experiment(
        learners,
        tables,
        seeds=seeds,
        rows=TREE_ROWS,
        points=[TREE_ROWS],
        progress=sys.stderr.isatty(),
    )
    print_row("Table", "Learner", "Labels", "Error", "Random")
    for names, row in summarize(results).iterrows():
        errors = (
            f"{100 * row[column]:.1f} ± {100 * row[column + '_se']:.1f}"
            for column in ("active", "passive_same")
        )
        print_row(*names, round(row.labels), *errors)


def linear_runs(H: Halfspaces, table: Table, seed: int) -> list[dict[str, Any]]:
    """Vowpal Wabbit's run on one stream, and the exact learner's."""
    X, y, X_test, y_test = table.split(seed)
    X, y = X[:LINEAR_ROWS], y[:LINEAR_ROWS]

    def record(name: str, weights: np.ndarray, model: Any, random: Any) -> dict[str, Any]:
        return {
            "learner": name,
            "weights": weights,
            "labels": np.count_nonzero(weights),
            "weight per row": weights.mean(),
            "error": 100 * np.mean(model.predict(X_test) != y_test),
            "random": 100 * np.mean(random.predict(X_test) != y_test),
        }

    vw = simulate(X, y, H.classes, mellowness=C0, seed=seed)
    vw_random = simulate(X[: vw.n_labels], y[: vw.n_labels], H.classes, mellowness=ASKS_FOR_ALL)

    learner = ActiveLearner(H, RULE, seed)
    learner.run(X, y)
    weights = np.zeros(len(X))
    weights[learner.sample.k - 1] = learner.sample.weight
    random = H.minimize(X[: learner.n_labels], y[: learner.n_labels]).hypothesis
    return [
        record("exact", weights, learner, random),
        record(f"Vowpal Wabbit {vw.version}", vw.weight, vw, vw_random),
    ]


def draw_weights(runs: pd.DataFrame, path: str) -> None:
    """The running sum of importance weights, with a line for each seed."""
    figure = Figure((7, 3), layout="constrained")
    axes = figure.subplots(1, 2, sharey=True)
    rows_seen = np.arange(10, LINEAR_ROWS + 1, 10)
    for ax, (name, own) in zip(axes, runs.groupby("learner", sort=False), strict=True):
        sums = np.cumsum(own.weights.tolist(), axis=1).T
        ax.plot(rows_seen, sums[rows_seen - 1], color="C0", linewidth=0.7)
        ax.plot([0, LINEAR_ROWS], [0, LINEAR_ROWS], "k:", label="rows seen")
        ax.set(title=name, xlabel="Rows seen", ylim=(0, 1.5 * LINEAR_ROWS))
    axes[0].set(ylabel="Sum of importance weights")
    axes[0].legend(frameon=False)
    figure.savefig(path)


def vowpal_wabbit(seeds: int, figure: str | None) -> None:
    print_row("Table", "Learner", "Labels", "Median weight per row", "Error", "Random")
    for name in "banknote", "occupancy", "htru2":
        X, y = load_table(name)
        X = (X - X.mean()) / X.std()
        H = Halfspaces.from_data(X, np.unique(y), max_columns=None)
        table = Table(H.rounded(X), y)  # so that each of Vowpal Wabbit's models is in H
        runs = pd.DataFrame(run for seed in range(seeds) for run in linear_runs(H, table, seed))
        for learner, own in runs.groupby("learner", sort=False):
            errors = (f"{each.mean():.1f} ± {each.sem():.1f}" for each in (own.error, own.random))
            weight = own["weight per row"].median()
            print_row(name, learner, round(own.labels.mean()), f"{weight:.2f}", *errors)
        if figure and name == "banknote":
            draw_weights(runs, figure)


def main(part: str, seeds: str = "10", figure: str | None = None) -> None:
    {"trees": trees, "vowpal_wabbit": vowpal_wabbit}[part](int(seeds), figure)


if __name__ == "__main__":
    main(*sys.argv[1:])
