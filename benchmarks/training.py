"""Another model trained on the labels that a depth-2 tree asked for, with each way of weighting.

Usage: python -m benchmarks.training [seeds] [table ...]
"""

import sys

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from examples.tables import load_table, split
from hypothesis_classes import Grid, Trees
from iwal_exact import ActiveLearner, Paced, PoolLearner

SEEDS, LABELS, MOST_ROWS = 8, 1000, 10_000
TABLES = "adult", "htru2", "occupancy", "eeg"
MODELS = {
    "boosting": lambda: HistGradientBoostingClassifier(random_state=0),
    "logistic": lambda: LogisticRegression(max_iter=1000),
}


def mean_of_one(weights: np.ndarray) -> np.ndarray:
    """At this scale, weights leave the strength of a model's penalty as it was."""
    return weights / weights.mean()


RECIPES = {
    "unweighted": lambda weights: None,
    "root": lambda weights: mean_of_one(np.sqrt(weights)),
    "clipped": lambda weights: mean_of_one(np.minimum(weights, np.quantile(weights, 0.8))),
    "weights": lambda weights: weights,
}


def one_seed(X: pd.DataFrame, y: np.ndarray, numbers: pd.DataFrame, seed: int) -> list[dict]:
    table, labels, test, truth = split(X, y, seed)
    H = Trees(Grid.from_data(table, 16), np.unique(y), depth=2)
    stream = ActiveLearner(H, Paced(LABELS, len(table)), seed, budget=LABELS)
    stream.run(table, labels)
    pool = PoolLearner(H, table[:MOST_ROWS], seed=seed, progress=False)
    pool.run(labels[:MOST_ROWS], budget=LABELS)
    scaler = StandardScaler().fit(numbers.loc[table.index])
    cells, test_cells = (scaler.transform(numbers.loc[part.index]) for part in (table, test))

    def error(model: str, rows: np.ndarray, weights: np.ndarray | None) -> float:
        fitted = MODELS[model]().fit(cells[rows], labels[rows], weights)
        return 100 * float(np.mean(fitted.predict(test_cells) != truth))

    records = []
    for model in MODELS:
        random = error(model, np.arange(LABELS), None)
        for source, sample in (("stream", stream.sample), ("pool", pool.sample)):
            errors = {n: error(model, sample.k - 1, f(sample.weight)) for n, f in RECIPES.items()}
            changes = {name: each - random for name, each in errors.items()}
            records.append({"model": model, "source": source, "random": random, **changes})
    return records


def main() -> None:
    seeds = int(sys.argv[1]) if len(sys.argv) > 1 else SEEDS
    records = []
    for name in sys.argv[2:] or TABLES:
        X, y = load_table(name)
        numbers = pd.get_dummies(X, dtype=float).fillna(0)
        records += [{"table": name, **r} for s in range(seeds) for r in one_seed(X, y, numbers, s)]
    print(f"{seeds} seeds: test error in % with random labels, then the change (standard error)")
    for model, results in pd.DataFrame(records).groupby("model"):
        print(f"\n{model}\n| table | random | source | {' | '.join(RECIPES)} |")
        for (table, source), runs in results.groupby(["table", "source"], sort=False):
            cells = (f"{runs[n].mean():+.2f} ({runs[n].sem():.2f})" for n in RECIPES)
            print(f"| {table} | {runs['random'].mean():.2f} | {source} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
