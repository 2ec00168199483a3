"""The label ratio: how many times more random labels reach the same excess error.

A learner's *excess* is its error on the table's rows less the best member's. The mean over seeds
is taken at budgets that grow by √2, and interpolated on log axes to the labels from which it stays
under 0.5 points, and under 0.2. The ratio is random labelling's count over the learner's, as a
geometric mean over both tolerances.
"""

import functools
from dataclasses import dataclass

import numpy as np
import pandas as pd

from examples.tables import load_table
from hypothesis_classes import Grid, HypothesisClass, Trees

TOLERANCES = 0.005, 0.002
MOST_ROWS = 10_000


def ladder(first: float, last: int) -> list[int]:
    """Budgets from `first` that grow by √2 and end at `last`."""
    steps = [round(first * 2 ** (step / 2)) for step in range(60)]
    return [budget for budget in steps if budget < last] + [last]


BUDGETS = ladder(25, 1600)


def geometric_mean(values) -> float:
    return float(np.exp(np.mean(np.log(list(values)))))


def labels_needed(budgets, excess, tolerance: float, n_rows: int) -> float:
    """The labels from which the mean `excess` stays under the tolerance.

    A curve that never gets there is charged the whole table, at which any excess is 0.
    """
    budgets, excess = np.asarray(budgets, float), np.maximum(excess, 1e-6)
    above = np.flatnonzero(excess >= tolerance)
    if not len(above):
        return float(budgets[0])
    last = above[-1]
    if last == len(budgets) - 1:
        return float(n_rows)
    share = np.log(excess[last] / tolerance) / np.log(excess[last] / excess[last + 1])
    return float(budgets[last] * (budgets[last + 1] / budgets[last]) ** share)


@dataclass
class Task:
    """A shuffled table, a class on it, and the rows of the table that were left over."""

    name: str
    H: HypothesisClass
    X: pd.DataFrame
    y: np.ndarray
    X_test: pd.DataFrame
    y_test: np.ndarray

    @functools.cached_property
    def encoded(self) -> tuple[np.ndarray, np.ndarray]:
        return self.H.encode(self.X), self.H.labels.encode(self.y)

    @functools.cached_property
    def best_error(self) -> float:
        return float(self.H.minimize(self.X, self.y).loss) / len(self.y)

    @property
    def budgets(self) -> list[int]:
        return [budget for budget in BUDGETS if budget <= len(self.y)]

    def excess(self, hypothesis) -> float:
        rows, labels = self.encoded
        return float(np.mean(hypothesis.predict_encoded(rows) != labels)) - self.best_error

    def order(self, seed: int) -> np.ndarray:
        """A seed's order of the rows, independent of the coins of a learner with that seed."""
        return np.random.default_rng([seed, 1]).permutation(len(self.y))

    def random_hypotheses(self, seed: int, budgets):
        """The minimiser on that many random labels, for each budget."""
        rows, labels = self.encoded
        for budget in budgets:
            part, oracle = self.order(seed)[:budget], self.H.oracle()
            oracle.add_many(rows[part], labels[part], np.ones(len(part), np.int64))
            yield oracle.best().hypothesis

    def needed(self, budgets, excess) -> list[float]:
        """The labels needed for each tolerance, from the mean excess at each budget."""
        return [labels_needed(budgets, excess, each, len(self.y)) for each in TOLERANCES]

    def random_needed(self, seeds: int = 80) -> list[float]:
        budgets = ladder(25, len(self.y))
        curves = [list(map(self.excess, self.random_hypotheses(s, budgets))) for s in range(seeds)]
        return self.needed(budgets, np.mean(curves, axis=0))


def ratio(random_needed, needed) -> float:
    return geometric_mean(np.divide(random_needed, needed))


def task(name: str, kind=Trees, bins: int = 16, binning: str = "balanced", **arguments) -> Task:
    """At most 10,000 shuffled rows of a public table; by default with depth-2 trees."""
    X, y = load_table(name)
    pool, rest = np.split(np.random.default_rng(0).permutation(len(y)), [MOST_ROWS])
    rows = X.iloc[pool].reset_index(drop=True)
    H = kind(Grid.from_data(rows, bins, binning=binning), np.unique(y), **arguments)
    return Task(name, H, rows, y[pool], X.iloc[rest], y[rest])
