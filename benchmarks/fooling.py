"""How often the certificate is wrong, on pools built to fool it.

python -m benchmarks.fooling [RUNS]
"""

import contextlib
import sys
from unittest import mock

import numpy as np

from hypothesis_classes import Candidates
from iwal_exact import PoolLearner
from iwal_exact._pool.aims.listed.certificate import Claim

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
    honest = Claim.least_above
    return mock.patch.object(Claim, "least_above", lambda aim, amounts: 2 * honest(aim, amounts))


def main(runs: str = "2000") -> None:
    for name, pool in POOLS.items():
        for batch in None, 50:
            share = share_wrong(*pool, batch, int(runs))
            print(f"{name}, batches of {batch or 'its own size'}: wrong in {share:.2%}", flush=True)
        with planted_fault():
            print(f"  with a planted fault: {share_wrong(*pool, 50, int(runs) // 4):.2%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
