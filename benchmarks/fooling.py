"""How often a verdict is wrong, on pools built to fool it.

python -m benchmarks.fooling [RUNS]

Each verdict is also tried with a fault planted in the proof, on a tenth of the runs, to show that
the check can fail.
"""

import contextlib
import sys
from unittest import mock

import numpy as np

from benchmarks.measure import print_row
from hypothesis_classes import Candidates, Grid, Stumps
from iwal_exact import PoolLearner
from iwal_exact._bounds import bets
from iwal_exact._pool.aims.listed.certificate import Certificate

N_ROWS, TOLERANCE = 400, 0.05
BEHIND = round(TOLERANCE * N_ROWS) + 1  # mistakes: just outside the tolerance


def fooling_pool(n_rivals: int, copies: int) -> tuple[np.ndarray, np.ndarray]:
    """Rivals, each in several copies that outvote the best model, which is last.

    Every rival is `BEHIND` it, and differs from it on its own random 45% of the rows.
    """
    rng, wins = np.random.default_rng(0), 80
    best = np.arange(N_ROWS) < N_ROWS // 2  # where it is wrong
    rivals = np.repeat(best[:, None], n_rivals, axis=1)
    for wrong in rivals.T:
        wrong[rng.choice(np.flatnonzero(best), wins, replace=False)] = False
        wrong[rng.choice(np.flatnonzero(~best), wins + BEHIND, replace=False)] = True
    y = rng.integers(0, 2, N_ROWS)
    return y[:, None] ^ np.column_stack([np.repeat(rivals, copies, axis=1), best]), y


POOLS = {"one rival, in 3 copies": fooling_pool(1, 3), "20 rivals": fooling_pool(20, 1)}


def share_wrong(votes: np.ndarray, y: np.ndarray, batch: int | None, runs: int) -> float:
    """The share of runs that certify a rival. Without a `batch`, `run` chooses the rounds."""
    H, wrong = Candidates(votes.shape[1], [0, 1]), 0
    for seed in range(runs):
        pool = PoolLearner(H, votes, seed=seed, tolerance=TOLERANCE, progress=False)
        if batch is None:
            pool.run(y)
        while not pool.certified:
            rows = pool.ask(batch).rows
            pool.tell(rows, y[rows])
        wrong += pool.hypothesis != H[-1]
    return wrong / runs


def planted_fault() -> contextlib.AbstractContextManager:
    """Pay the bets as if the regret to refute were twice what it is."""
    honest = Certificate.least_above
    return mock.patch.object(Certificate, "least_above", lambda *given: 2 * honest(*given))


TRICKS = ("certify a model", "refute a model", "certify its own rule")
WIDE_TOLERANCE = 0.1


def tricky_pool(trick: str) -> tuple[np.ndarray, np.ndarray]:
    """Columns that are stumps. The first trails the last by just so much that a verdict errs.

    To be certified, it errs on one small group of rows, which looks like the other columns' groups.
    To be refuted, it is right on a few rows where the last errs, which the hints conceal.
    """
    y, size = np.random.default_rng(0).integers(0, 2, N_ROWS), round(WIDE_TOLERANCE * N_ROWS)
    if trick == "refute a model":
        wrong = np.zeros((N_ROWS, 2), bool)
        wrong[:8, 1] = wrong[8 : 16 + size, 0] = True
        return y[:, None] ^ wrong, y
    groups = np.arange(N_ROWS)[:, None] // (size + 1) == np.arange(-1, 7)[::-1]
    return y[:, None] ^ groups[:, -2:-1] ^ np.c_[groups[:, -1], groups[:, :-1]], y


def is_fooled(trick: str, confidence: float, seed: int) -> bool:
    """Whether any look shows a wrong verdict.

    The hints and the existing labels flatter the wrong side, and so do the answers that come first.
    """
    X, y = tricky_pool(trick)
    refuting = trick == "refute a model"
    flattered, H = X[:, -refuting], Stumps(Grid([[0]] * X.shape[1]), [0, 1])
    pool = PoolLearner(H, X, seed=seed, guide=None, hints=flattered, confidence=confidence)
    pool.add_labels(held := np.flatnonzero(flattered == y)[::7][:40], y[held])
    pool.prove(WIDE_TOLERANCE, None if trick == "certify its own rule" else X[:, 0])
    for _ in range(4):
        rows = pool.ask(10).rows
        for part in rows[flattered[rows] == y[rows]], rows[flattered[rows] != y[rows]]:
            pool.tell(part, y[part])
            if pool.refuted if refuting else pool.certified:
                return trick != TRICKS[-1] or np.mean(pool.predict(X) != y) > WIDE_TOLERANCE
    return False


def planted_threshold() -> contextlib.AbstractContextManager:
    """Ask for a quarter of the log wealth."""
    return mock.patch.object(bets, "log_threshold", lambda delta: -np.log(delta) / 4)


def main(runs: int = 2000) -> None:
    print_row("Verdict", "Wrong", "With a planted fault")
    for trick in TRICKS:
        wrong = np.mean([is_fooled(trick, 0.95, seed) for seed in range(runs)])
        with planted_threshold():
            planted = np.mean([is_fooled(trick, 0.95, seed) for seed in range(runs // 10)])
        print_row(trick, f"{wrong:.1%}", f"{planted:.0%}")
    for name, pool in POOLS.items():
        wrong = share_wrong(*pool, 50, runs)
        with planted_fault():
            planted = share_wrong(*pool, 50, runs // 10)
        print_row(f"certify a listed model ({name})", f"{wrong:.1%}", f"{planted:.0%}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
