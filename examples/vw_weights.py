"""Whether Vowpal Wabbit's importance weights sum to the rows seen, and what its labels buy.

python examples/vw_weights.py [SEEDS] [FIGURE]
"""

import sys

import numpy as np
import pandas as pd
from tables import CREDITS, load_table

from hypothesis_classes import Grid, Trees
from iwal_exact import IWAL, ActiveLearner, LogReport, Passive, audit_log
from iwal_exact.experiments import Table
from iwal_exact.vowpal_wabbit import simulate

TABLES = ("occupancy", "htru2", "adult")
ROWS, MELLOWNESS = 4000, 0.01
ASKS_FOR_ALL = 1e12

Outcome = tuple[LogReport, np.ndarray, np.ndarray]


def outcomes(table: Table, seed: int) -> tuple[dict[str, Outcome], np.ndarray]:
    """Each learner's log, its test predictions, and those after as many random labels."""
    X, y, X_test, y_test = table.split(seed)
    X, y, X_test, y_test = X[:ROWS], y[:ROWS], X_test[:ROWS], y_test[:ROWS]
    H = Trees(Grid.from_data(X, bins=16, binning="quantile"), table.classes)

    vw = simulate(X, y, table.classes, mellowness=MELLOWNESS, seed=seed)
    count = vw.n_labels
    passive_vw = simulate(X[:count], y[:count], table.classes, mellowness=ASKS_FOR_ALL)
    if passive_vw.n_labels < count:
        raise RuntimeError("the passive baseline skipped a label")

    exact, passive = ActiveLearner(H, IWAL(), seed), ActiveLearner(H, Passive(), seed)
    run = exact.run(X, y, trace=True)
    passive.run(X[: exact.n_labels], y[: exact.n_labels])
    found = {
        f"Vowpal Wabbit {vw.version} (inexact)": (
            audit_log(H, X, vw.y, weight=vw.weight, rule=None),
            vw.predict(X_test),
            passive_vw.predict(X_test),
        ),
        "exact depth-2 trees": (
            audit_log(H, X, y, probability=run.probability, queried=run.queried, rule=None),
            exact.predict(X_test),
            passive.predict(X_test),
        ),
    }
    return found, y_test


def draw(sums: dict[str, dict[str, list[np.ndarray]]], path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure((10, 3.4), layout="constrained")
    for ax, (name, learners) in zip(figure.subplots(1, 3, sharey=True), sums.items(), strict=True):
        entries = {}
        for shade, (learner, curves) in zip(("C1", "C0"), learners.items(), strict=True):
            entries[learner] = ax.plot(np.transpose(curves), color=shade, linewidth=0.7)[0]
        (entries["rows seen"],) = ax.plot([0, ROWS], [0, ROWS], "k:")
        ax.set(title=name, xlabel="Rows seen", ylabel="Sum of weights", ylim=(0, 1.5 * ROWS))
        ax.label_outer()
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=90)


def main(seeds: str = "10", figure: str = "vw-weights.png") -> None:
    records = []
    sums: dict[str, dict[str, list[np.ndarray]]] = {}
    for name in TABLES:
        table = Table(*load_table(name))
        for seed in range(int(seeds)):
            found, truth = outcomes(table, seed)
            for learner, (log, active, passive) in found.items():
                sums.setdefault(name, {}).setdefault(learner, []).append(log.weight.cumsum())
                errors = 100 * np.mean(active != truth), 100 * np.mean(passive != truth)
                weights = log.weight_sum / ROWS, log.supports_unbiased_estimates, log.weight.max()
                records.append((name, learner, log.n_labels, *weights, *errors))
    columns = ["table", "learner", "labels", "share", "usable", "largest", "active", "passive"]
    summary = (
        pd.DataFrame(records, columns=columns)
        .groupby(["table", "learner"], sort=False)
        .agg(
            labels=("labels", "mean"),
            median_weight_per_row=("share", "median"),
            runs_that_support_estimates=("usable", "sum"),
            runs_with_all_weights_1=("largest", lambda largest: (largest == 1).sum()),
            error=("active", "mean"),
            error_se=("active", "sem"),
            passive_error=("passive", "mean"),
            passive_error_se=("passive", "sem"),
        )
    )
    print("; ".join(f"{name}: {CREDITS[name]}" for name in TABLES))
    print(f"{ROWS:,} rows, {seeds} seeds, test errors in percent\n{summary.round(2).to_string()}")
    draw(sums, figure)


if __name__ == "__main__":
    main(*sys.argv[1:])
