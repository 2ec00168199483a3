"""Rows a second on a stream, beside Vowpal Wabbit and scikit-activeml.

python -m benchmarks.stream [ROWS]
"""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from skactiveml.classifier import SklearnClassifier
from skactiveml.stream import VariableUncertainty
from sklearn.tree import DecisionTreeClassifier
from vowpalwabbit import Workspace

from benchmarks.measure import print_row, side_by_side
from hypothesis_classes import Grid, Stumps
from iwal_exact import IWAL, ActiveLearner

TURNS, ASKED_ROWS = 5, 2000


def noisy_rows(n_rows: int, n_relevant: int) -> tuple[Stumps, np.ndarray, np.ndarray]:
    """Ten normal columns. The label follows the sum of the first few, and a tenth are flipped."""
    rng = np.random.default_rng(1)
    X = rng.standard_normal((n_rows, 10))
    y = (X[:, :n_relevant].sum(axis=1) > 0.25) ^ (rng.random(n_rows) < 0.1)
    H = Stumps(Grid.from_data(X[:100_000], bins=256, binning="quantile"), [0, 1])
    return H, X, y.astype(int)


def run(H: Stumps, X: np.ndarray, y: np.ndarray) -> int:
    return ActiveLearner(H, IWAL(), seed=0).run(X, y).queried.sum()


def ask_and_tell(H: Stumps, X: np.ndarray, y: np.ndarray) -> int:
    learner = ActiveLearner(H, IWAL(), seed=0)
    for row, label in zip(X, y, strict=True):
        decision = learner.ask(row)
        if decision.query:
            learner.tell(decision.k, label)
    return learner.n_labels


def vowpal_wabbit(X: np.ndarray, y: np.ndarray, folder: Path) -> Callable[[], None]:
    """One pass of its own loop over its cache file, which is written first."""
    text, cache = folder / "rows.txt", folder / "rows.cache"
    line = "%d | " + " ".join(f"{column}:%.6f" for column in range(X.shape[1]))
    np.savetxt(text, np.column_stack([2 * y - 1, X]), fmt=line)
    common = ["--active", "--simulation", "--no_daemon", "--mellowness", "0.01", "--quiet"]

    def one_pass(*data: str) -> None:
        workspace = Workspace(arg_list=[*common, *data, "--cache_file", str(cache)])
        if not data:
            workspace.run_parser()
        assert workspace.get_weighted_examples() > 0
        workspace.finish()

    one_pass("-d", str(text))
    return one_pass


def scikit_activeml(X: np.ndarray, y: np.ndarray) -> None:
    """A bare loop, which refits the stump only after a new label."""
    stump = SklearnClassifier(DecisionTreeClassifier(max_depth=1), classes=[0, 1])
    strategy = VariableUncertainty(budget=0.1, random_state=0)
    labelled = [0, 1, 2, 3, 4]
    stump.fit(X[labelled], y[labelled])
    for row in range(len(X)):
        queried = strategy.query(X[row : row + 1], clf=stump)
        strategy.update(X[row : row + 1], queried)
        if len(queried):
            labelled.append(row)
            stump.fit(X[labelled], y[labelled])


def report(case: str, n_rows: int, ours: Callable[[], int], name: str, peer: Callable) -> None:
    n_labels = ours()  # this run also loads the kernels
    peer_seconds, our_seconds = side_by_side(peer, ours, TURNS)
    rate = float(f"{n_rows / our_seconds:.2g}")
    ratio = peer_seconds / our_seconds
    print_row(case, f"{n_labels / n_rows:.0%}", f"{rate:,.0f}", name, f"{ratio:.1f}")


def main(n_rows: int = 10**6) -> None:
    print_row("Call", "Queried", "Rows a second", "Peer", "Speed-up")
    for case, n_relevant in ("`run`, one column matters", 1), ("`run`, all matter", 10):
        H, X, y = noisy_rows(n_rows, n_relevant)
        with tempfile.TemporaryDirectory() as folder:
            peer = vowpal_wabbit(X, y, Path(folder))
            report(case, n_rows, partial(run, H, X, y), "Vowpal Wabbit", peer)
    H, X, y = noisy_rows(n_rows, 1)
    X, y = X[:ASKED_ROWS], y[:ASKED_ROWS]
    ours, peer = partial(ask_and_tell, H, X, y), partial(scikit_activeml, X, y)
    report("`ask` and `tell`", len(X), ours, "scikit-activeml", peer)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
