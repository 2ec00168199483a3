"""The tables and the class on which labels are counted, and how a curve becomes a count."""

import functools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from examples.tables import load_table
from hypothesis_classes import Grid, Trees

TOLERANCES = 0.005, 0.002
MOST_ROWS = 10_000


def ladder(first: float, last: int) -> list[int]:
    """Budgets from `first` that grow by √2 and end at `last`."""
    steps = [round(first * 2 ** (step / 2)) for step in range(60)]
    return [budget for budget in steps if budget < last] + [last]


def geometric_mean(values) -> float:
    return float(np.exp(np.mean(np.log(list(values)))))


def labels_needed(budgets, excess, tolerance: float, charged: float) -> float:
    """The labels from which the mean `excess` stays under the tolerance.

    It is interpolated on log axes. A curve that never gets there is `charged` so many.
    """
    budgets, excess = np.asarray(budgets, float), np.maximum(excess, 1e-6)
    above = np.flatnonzero(excess >= tolerance)
    if not len(above):
        return float(budgets[0])
    last = above[-1]
    if last == len(budgets) - 1:
        return float(charged)
    share = np.log(excess[last] / tolerance) / np.log(excess[last] / excess[last + 1])
    return float(budgets[last] * (budgets[last + 1] / budgets[last]) ** share)


def ratio(random_needed, needed) -> float:
    return geometric_mean(np.divide(random_needed, needed))


@dataclass
class Task:
    """A shuffled table, and a class on it."""

    H: Trees
    X: pd.DataFrame
    y: np.ndarray

    @functools.cached_property
    def encoded(self) -> tuple[np.ndarray, np.ndarray]:
        return self.H.encode(self.X), self.H.labels.encode(self.y)

    @functools.cached_property
    def best_error(self) -> float:
        return float(self.H.minimize(self.X, self.y).loss) / len(self.y)

    def excess(self, hypothesis) -> float:
        rows, labels = self.encoded
        return float(np.mean(hypothesis.predict_encoded(rows) != labels)) - self.best_error

    def order(self, seed: int) -> np.ndarray:
        """A seed's order of the rows, independent of the coins of a learner with that seed."""
        return np.random.default_rng([seed, 1]).permutation(len(self.y))

    def draws(self, seed: int, count: int) -> np.ndarray:
        """The same for a stream, whose rows are drawn from the table with replacement."""
        return np.random.default_rng([seed, 8]).integers(len(self.y), size=count)


def task(name: str) -> Task:
    """At most 10,000 shuffled rows of a public table, with trees of depth 2 on 16 bins."""
    X, y = load_table(name)
    rows = np.random.default_rng(0).permutation(len(y))[:MOST_ROWS]
    X = X.iloc[rows].reset_index(drop=True)
    return Task(Trees(Grid.from_data(X, 16), np.unique(y)), X, y[rows])
