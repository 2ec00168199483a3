"""How often a stream's verdict is wrong, on sources built to fool it.

python -m benchmarks.fooling_streams [RUNS]

Before the proof, the guide learns from labels that flatter the wrong side. Then queries go out in
batches, the flattering answers come first, and there is a look after each part.
"""

import contextlib
import copy
import functools
import sys

import numpy as np

from benchmarks.fooling import TRICKS, planted_threshold
from benchmarks.measure import print_row
from hypothesis_classes import Grid, Stumps
from iwal_exact import ActiveLearner, Guided
from iwal_exact._stream.algorithm.coins import Coins

TOLERANCE = 0.1
BATCH = 25
MOST_ROWS = 200
H = Stumps(Grid([[0]] * 2), [0, 1])


def source(trick, rng, n_rows):
    """Two columns that are stumps, and the labels. The second is the best.

    To be certified, the first errs on one group of rows, a hair larger than the tolerance.
    To be refuted, it differs from the second on 30% of the rows, and trails by just the tolerance.
    """
    y, place = rng.integers(2, size=n_rows), rng.random(n_rows)
    wrong = np.c_[place < 1.001 * TOLERANCE, place < 0]
    if trick == "refute a model":
        wrong = np.c_[place < 0.1 + TOLERANCE, place > 0.9]
    return y[:, None] ^ wrong, y


@functools.cache
def flattered(trick, delta):
    """A learner whose labels so far have all agreed with the wrong side."""
    X, _ = source(trick, np.random.default_rng(0), 200)
    learner = ActiveLearner(H, Guided(0.5, None), 0, confidence=1 - delta)
    learner.run(X, X[:, int(trick == "refute a model")])
    return learner


def is_fooled(trick, delta, seed):
    """Whether any look shows a wrong verdict."""
    learner = copy.deepcopy(flattered(trick, delta))
    learner._stream.coins = Coins(seed + 1)
    refuting = trick == "refute a model"
    learner.prove(TOLERANCE, None if trick == "certify its own rule" else lambda X: X[:, 0])
    rng = np.random.default_rng([seed, 1])
    for _ in range(MOST_ROWS // BATCH):
        X, y = source(trick, rng, BATCH)
        decisions = [(learner.ask(x), y, y == x[int(refuting)]) for x, y in zip(X, y, strict=True)]
        for part in True, False:
            learner.tell_many(
                {d.k: y for d, y, is_kind in decisions if d.query and is_kind == part}
            )
            if learner.certified or learner.refuted:
                if trick == "certify its own rule":
                    return learner.predict([[0, 1], [1, 0]]).tolist() != [1, 0]
                return learner.refuted == refuting
    return False


def share_fooled(trick, delta, runs, fault=contextlib.nullcontext):
    with fault():
        return np.mean([is_fooled(trick, delta, seed) for seed in range(runs)])


def main(runs=400):
    print_row("Verdict", "Wrong", "With a planted fault")
    for trick in TRICKS:
        wrong = share_fooled(trick, 0.05, runs)
        planted = share_fooled(trick, 0.05, runs // 10, planted_threshold)
        print_row(trick, f"{wrong:.1%}", f"{planted:.0%}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
