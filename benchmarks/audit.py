"""What an audit costs, as a multiple of the audited oracle's own time in the same run.

python -m benchmarks.audit [ROWS]

The oracle is a scikit-learn tree of depth 2, made to disagree by a heavy row, and the class is
`Trees` of depth 2. The oracle's own time is that of its calls and of its models' predictions.
Last come online models, each audited on 1,000 rows and on 10,000.
"""

import sys
import time
from functools import partial
from typing import Any

import numpy as np
from river import linear_model, preprocessing, tree
from sklearn.linear_model import SGDClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks.measure import seconds
from examples.tables import CREDITS, load_table, split
from hypothesis_classes import Grid, Trees
from iwal_exact import IWAL, audit


class TimedTree:
    """A plain oracle for two labels, which keeps the time that it takes."""

    def __init__(self, grid: Grid | None) -> None:
        self.grid, self.fitting, self.predicting = grid, 0.0, 0.0
        self.tree = DecisionTreeClassifier(max_depth=2, random_state=0)

    def features(self, X: Any) -> Any:
        return np.asarray(X) if self.grid is None else self.grid.transform(X)

    def __call__(self, X: Any, y: Any, weights: Any, forbid: Any) -> "TimedTree":
        start = time.perf_counter()
        X = self.features(X)
        if forbid is not None:
            X, y = np.vstack([X, self.features([forbid[0]])]), np.append(y, 1 - forbid[1])
            weights = np.append(weights, 2 * weights.sum())
        self.tree.fit(X, y, sample_weight=weights)
        self.fitting += time.perf_counter() - start
        return self

    def predict(self, X: Any) -> Any:
        start = time.perf_counter()
        labels = self.tree.predict(self.features(X))
        self.predicting += time.perf_counter() - start
        return labels


def measure(name: str, rows: int, on_grid: bool, as_frame: bool) -> None:
    table, labels = load_table(name)
    frame, y = (part[:rows] for part in split(table, np.unique_inverse(labels)[1], seed=0)[:2])
    X = frame if as_frame else frame.to_numpy()
    H = Trees(Grid.from_data(X, bins=32, binning="quantile"), [0, 1], depth=2)
    grid = H.grid if on_grid else None
    audit(TimedTree(grid), H, X[:300], y[:300], IWAL(), 0, steps=30)
    oracle = TimedTree(grid)
    total = seconds(lambda: audit(oracle, H, X, y, IWAL(), 0, outcome=False))
    own = oracle.fitting + oracle.predicting
    print(
        f"{name:10} {len(H.grid):4} tests  {'DataFrame' if as_frame else 'array':9}  "
        f"{'tests' if on_grid else 'raw columns':11}  {total:6.2f} s  {total / own:5.2f}x its own "
        f"time, {total / oracle.fitting:5.2f}x its calls alone"
    )


def measure_online(name: str) -> None:
    X, y = split(*load_table(name), seed=0)[:2]
    H = Trees(Grid.from_data(X, bins=16), np.unique(y), depth=2)
    for model in (
        preprocessing.StandardScaler() | linear_model.LogisticRegression(),
        tree.HoeffdingTreeClassifier(),
        SGDClassifier(),
    ):
        _, short, long = (
            seconds(partial(audit, model, H, X[:n], y[:n], seed=0)) for n in (50, 1000, 10_000)
        )
        print(f"{name:10} {model!s:38} {short:5.2f} s and {long:5.2f} s: {long / short:.1f}x")


def main(rows: str = "2000") -> None:
    for on_grid, as_frame in [(True, False), (False, False), (True, True), (False, True)]:
        measure("htru2", int(rows), on_grid, as_frame)
    measure("adult", int(rows), on_grid=True, as_frame=True)
    measure_online("htru2")
    print("; ".join(f"{name}: {CREDITS[name]}" for name in ("htru2", "adult")))


if __name__ == "__main__":
    main(*sys.argv[1:])
