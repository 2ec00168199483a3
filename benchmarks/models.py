"""Choosing among models: label ratios beside the peers, and labels for a proof.

python -m benchmarks.models ratios|proofs [SEEDS] [POOL ...]

Each seed takes its own 3,000 rows of a pool.
"""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd

from hypothesis_classes import Candidates
from iwal_exact import PoolLearner

from . import model_peers
from .model_pools import POOLS, Pool, shuffled
from .tasks import TOLERANCES, geometric_mean, labels_needed, ladder, ratio

N_ROWS = 3000
BUDGETS = ladder(9, N_ROWS)
RANDOM_SEEDS = 80


def candidates(votes: np.ndarray, y: np.ndarray) -> Candidates:
    return Candidates(votes.shape[1], range(max(votes.max(), y.max()) + 1))


def pool_learner(votes: np.ndarray, y: np.ndarray, seed: int, budgets) -> Iterator[int]:
    pool = PoolLearner(candidates(votes, y), votes, seed=seed, progress=False)
    for budget in budgets:
        pool.run(y, budget)
        yield pool.hypothesis.index


METHODS = {
    "pool": pool_learner,
    "disputed": model_peers.random_disputed_rows,
    "stream": model_peers.stream,
    "Picker": model_peers.model_picker,
    "Selector": model_peers.model_selector,
}


def needed(method, samples: list[Pool]) -> list[float]:
    """Labels for each tolerance. The curve ends after four budgets in a row under both."""
    errors = [(votes != y[:, None]).mean(axis=0) for votes, y in samples]
    runs = [method(*sample, seed, BUDGETS) for seed, sample in enumerate(samples)]
    curve = []
    for chosen in zip(*runs, strict=True):
        curve.append(np.mean([e[index] - e.min() for e, index in zip(errors, chosen, strict=True)]))
        if len(curve) >= 4 and max(curve[-4:]) < min(TOLERANCES):
            break
    return [labels_needed(BUDGETS[: len(curve)], curve, each, N_ROWS) for each in TOLERANCES]


def ratios(name: str, seeds: int) -> dict[str, float]:
    pool = POOLS[name]()
    samples = [shuffled(pool, seed) for seed in range(max(seeds, RANDOM_SEEDS))]
    random = needed(model_peers.random_rows, samples)
    found = {"random labels": geometric_mean(random)}
    for label, method in METHODS.items():
        found[label] = ratio(
            random, needed(method, samples[: None if label == "disputed" else seeds])
        )
    return found


def proofs(name: str, seeds: int) -> dict[str, float]:
    """Labels to prove a model within one point of the best, beside the usual union bound."""
    pool, records = POOLS[name](), []
    for seed in range(seeds):
        votes, y = shuffled(pool, seed)
        learner = PoolLearner(
            candidates(votes, y), votes, seed=seed, tolerance=0.01, progress=False
        )
        learner.run(y)
        usual = model_peers.union_bound_labels(votes, y, seed, 0.01)
        records.append({"labels": learner.n_labels, "union bound": usual})
    return pd.DataFrame(records).mean().to_dict()


def main(what: str = "ratios", seeds: str = "16", *names: str) -> None:
    measure = {"ratios": ratios, "proofs": proofs}[what]
    for name in names or POOLS:
        found = measure(name, int(seeds))
        print(f"{name}:", ", ".join(f"{k} {v:.4g}" for k, v in found.items()), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
