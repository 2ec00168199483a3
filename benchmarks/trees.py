"""The time to an optimal tree, beside pystreed on binary columns and ConTree on numeric ones.

python -m benchmarks.trees [MOST_DEPTH]

Our time includes building the grid. The script fails if an optimum differs from the peer's.
"""

import statistics
import sys
from collections.abc import Callable

import numpy as np
from pycontree import ConTree
from pystreed import STreeDClassifier
from sklearn.base import clone

from benchmarks.measure import print_row, side_by_side
from examples.tables import binary_table, numeric_table
from hypothesis_classes import Grid, Trees
from hypothesis_classes._support.threads import limited

# Our search was tuned on the first group of each pair, and not on the second.
BINARY = (
    ("tic-tac-toe", "anneal", "kr-vs-kp", "yeast", "hypothyroid", "diabetes"),
    ("australian-credit", "german-credit", "mushroom"),
)
# On most of the other numeric tables, ConTree takes over a minute at depth 3.
NUMERIC = (
    ("banknote", "raisin", "rice", "segment", "occupancy"),
    ("breast_cancer", "wine"),
)


def pystreed(name: str, depth: int) -> float:
    X, y = binary_table(name)
    peer = STreeDClassifier(max_depth=depth, cost_complexity=0)
    return speed_up(peer, lambda: Grid([[0]] * X.shape[1]), X, y)


def contree(name: str, depth: int) -> float:
    X, y = numeric_table(name)
    return speed_up(ConTree(max_depth=depth), lambda: Grid.from_data(X, bins=None), X, y)


def speed_up(peer, make_grid: Callable[[], Grid], X: np.ndarray, y: np.ndarray) -> float:
    """The peer's time over ours. Short solves are repeated, and the medians compared."""
    fitted, losses = [], []

    def theirs() -> None:
        fitted.append(clone(peer).fit(X, y))

    def ours() -> None:
        H = Trees(make_grid(), range(y.max() + 1), peer.max_depth, progress=False)
        losses.append(H.minimize(X, y).loss)

    peer_seconds, our_seconds = side_by_side(theirs, ours, 1)
    if peer_seconds < 0.5:
        peer_seconds, our_seconds = side_by_side(theirs, ours, 5)
    optimum = (fitted[0].predict(X) != y).sum()
    if set(losses) != {optimum}:
        raise SystemExit(f"{losses} mistakes, but {peer} has {optimum}")
    return peer_seconds / our_seconds


def main(most_depth: int = 5) -> None:
    X, y = numeric_table("wine")
    for bins, depth in (2, 5), (None, 3):
        Trees(Grid.from_data(X, bins), range(3), depth).minimize(X, y)  # loads the kernels

    print_row("Peer", "Depth", "Speed-up, tuned", "Speed-up, untuned")
    races = ("pystreed", pystreed, BINARY, 5), ("ConTree", contree, NUMERIC, 3)
    for peer, race, groups, deepest in races:
        for depth in range(2, min(deepest, most_depth) + 1):
            ratios = ([race(name, depth) for name in group] for group in groups)
            print_row(peer, depth, *(f"{statistics.geometric_mean(each):.1f}" for each in ratios))


if __name__ == "__main__":
    with limited(1):
        main(*map(int, sys.argv[1:]))
