"""Is a greedy tree, or a boosted model, within a point of the best tree of depth 2?

Each verdict is proven from a few hundred labels, and then checked against all of them.

python -m examples.judge_models [table]
"""

import sys

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.tree import DecisionTreeClassifier

from examples.tables import load_table
from hypothesis_classes import Grid, Trees
from iwal_exact import PoolLearner

TRAINING_ROWS, POOL_ROWS, TOLERANCE = 1000, 10_000, 0.01


def main(table: str = "pendigits") -> None:
    X, y = load_table(table)
    X = pd.get_dummies(X, dtype=float)
    order = np.random.default_rng(0).permutation(len(y))
    past, rows = order[:TRAINING_ROWS], order[TRAINING_ROWS:][:POOL_ROWS]
    pool_X, labels = X.iloc[rows], y[rows]
    H = Trees(Grid.from_data(pool_X, bins=16), np.unique(y), depth=2)
    least = float(H.minimize(pool_X, labels).loss) / len(rows)
    models = {
        "greedy tree": DecisionTreeClassifier(max_depth=2, random_state=0),
        "boosting": HistGradientBoostingClassifier(max_iter=30, random_state=0),
    }
    for name, model in models.items():
        model.fit(X.iloc[past], y[past])
        pool = PoolLearner(H, pool_X, seed=0)
        pool.prove(TOLERANCE, model=model)
        pool.run(labels)
        behind = 100 * (np.mean(model.predict(pool_X) != labels) - least)
        verdict = "certified" if pool.certified else "refuted"
        truth = f"{abs(behind):.1f} points {'behind' if behind > 0 else 'ahead of'} the best tree"
        print(f"{name}: {verdict} after {pool.n_labels} labels; it is {truth}")
        if pool.refuted:
            print(f"This member is proven better:\n{pool.hypothesis}")


if __name__ == "__main__":
    main(*sys.argv[1:])
