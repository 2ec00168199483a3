"""The training error of deep trees under a time limit, on one thread, beside three peers.

python -m benchmarks.deep_trees [SECONDS]

CART has the better of Gini and entropy. LicketySPLIT takes binary columns, so it gets 32 quantile
bins, and it runs to its end.
"""

import sys

import numpy as np
from licketysplit import LicketySPLIT
from pytrees import ConTreeClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks.measure import print_row
from examples.tables import numeric_table
from hypothesis_classes import Grid, Trees, UnprovenError
from hypothesis_classes._support.threads import limited

DEPTHS = 4, 6
GROUPS = {
    "tuned": ("raisin", "rice", "segment", "steel-faults", "htru2", "pendigits", "eeg"),
    "untuned": ("occupancy", "shuttle", "banknote", "digits", "breast_cancer"),
}


def error_of(model, X: np.ndarray, y: np.ndarray) -> float:
    model.fit(X, y)
    return np.mean(model.predict(X) != y)


def ours(X: np.ndarray, y: np.ndarray, depth: int, limit: float, bins: int | None) -> float:
    H = Trees(Grid.from_data(X, bins), range(y.max() + 1), depth, time_limit=limit, progress=False)
    try:
        loss = H.minimize(X, y).loss
    except UnprovenError as unproven:
        loss = unproven.loss
    return float(loss) / len(y)


def errors(X: np.ndarray, y: np.ndarray, depth: int, limit: float) -> list[float]:
    greedy = (
        DecisionTreeClassifier(max_depth=depth, criterion=criterion, random_state=0)
        for criterion in ("gini", "entropy")
    )
    contree = ConTreeClassifier(depth, max_time=limit, use_lds=True, sort_by_heuristic=True)
    binary = Grid.from_data(X, 32, binning="quantile").transform(X)
    return [
        min(error_of(tree, X, y) for tree in greedy),
        error_of(contree, X, y),
        error_of(LicketySPLIT(depth_budget=depth, lambda_leaf=0.0), binary, y),
        ours(X, y, depth, limit, bins=32),
        ours(X, y, depth, limit, bins=None),
    ]


def main(limit: float = 3) -> None:
    for bins in None, 8, 32:
        ours(*numeric_table("raisin"), 6, 0.5, bins)  # loads the kernels
    print_row(
        "Tables",
        "Depth",
        "CART",
        "ConTree",
        "LicketySPLIT",
        "Ours, 32 bins",
        "Ours, every threshold",
    )
    for group, names in GROUPS.items():
        for depth in DEPTHS:
            means = np.mean([errors(*numeric_table(name), depth, limit) for name in names], axis=0)
            print_row(group, depth, *(f"{100 * mean:.2f}" for mean in means))


if __name__ == "__main__":
    with limited(1):
        main(*map(float, sys.argv[1:]))
