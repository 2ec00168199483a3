"""Pools of models' predictions: (votes of shape (rows, models), labels), as small integers."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from examples.tables import data_folder, load_table

Pool = tuple[np.ndarray, np.ndarray]
PUBLISHED = ("adult", "htru2", "pendigits")


def fitted_trees(table: str, n_models: int) -> Pool:
    """Trees, each with its own depth, columns and training rows."""
    X, labels = load_table(table)
    X, y = pd.get_dummies(X).to_numpy(np.float32), np.unique(labels, return_inverse=True)[1]
    rng, votes = np.random.default_rng(0), []
    train, pool = np.split(rng.permutation(len(y))[:11_000], [2000])
    for index in range(n_models):
        rows = rng.choice(train, rng.integers(100, 1000))
        tree = DecisionTreeClassifier(
            max_depth=rng.integers(2, 12), max_features=0.5, random_state=index
        )
        votes.append(tree.fit(X[rows], y[rows]).predict(X[pool]))
    return np.column_stack(votes).astype(np.int8), y[pool]


def published(name: str) -> Pool:
    folder = data_folder()
    if folder is None:
        return fitted_trees(name, 60)
    with np.load(folder / "votes" / f"{name}.npz") as stored:
        return stored["votes"], stored["labels"]


def free_text(n_rows: int = 6000, n_models: int = 30) -> Pool:
    """Generated questions with their own answers. Families of models share their mistakes."""
    rng = np.random.default_rng(0)
    family = rng.integers(0, 5, n_models)
    ease = rng.normal(0.8, 1.5, (n_rows, 1)) + rng.normal(0, 0.8, (n_rows, 5))[:, family]
    right = ease + rng.normal(0, 0.3, n_models) + rng.logistic(0, 0.5, ease.shape) > 0
    y = 4 * (np.arange(n_rows) % 2500)
    return y[:, None] + np.where(right, 0, rng.choice([1, 1, 1, 2, 3], right.shape)), y


POOLS: dict[str, Callable[[], Pool]] = {
    **{name: partial(published, name) for name in PUBLISHED},
    "eeg": partial(fitted_trees, "eeg", 100),
    "2,000 models": partial(fitted_trees, "htru2", 2000),
}


def shuffled(pool: Pool, seed: int, n_rows: int = 3000) -> Pool:
    rows = np.random.default_rng([seed, 2]).permutation(len(pool[1]))[:n_rows]
    return pool[0][rows], pool[1][rows]
