"""A pool on concepts that its guide misses, its estimates, and its speed.

``python -m benchmarks.pool_checks PART [SEEDS]``, where PART is concepts, bias or speed.
"""

import functools
import sys

import numpy as np

from benchmarks.label_ratio import task
from benchmarks.measure import median_seconds, peak_megabytes, seconds
from examples.tables import CREDITS
from hypothesis_classes import Grid, Stumps, Trees
from iwal_exact import PoolLearner

CONCEPTS = {  # the depth, the columns and the truth
    "XOR of 2 in 40": (2, 40, lambda X: (X[:, 3] > 0.5) ^ (X[:, 17] > 0.5)),
    "XOR of 2 in 100": (2, 100, lambda X: (X[:, 3] > 0.5) ^ (X[:, 17] > 0.5)),
    "multiplexer in 60": (2, 60, lambda X: np.where(X[:, 0] > 0.5, X[:, 1] > 0.5, X[:, 2] <= 0.5)),
    "parity of 3 in 12": (3, 12, lambda X: (X[:, :3] > 0.5).sum(axis=1) % 2 == 1),
}


def concepts(seeds=8):
    """Errors in % at 200 labels, with a tenth of the labels flipped."""
    for name, (depth, width, truth) in CONCEPTS.items():
        errors = []
        for seed in range(seeds):
            rng = np.random.default_rng([seed, 1])
            X = rng.random((4000, width))
            y = truth(X) ^ (rng.random(len(X)) < 0.1)
            H = Trees(Grid.from_data(X, 16 if depth == 2 else 8), [False, True], depth)
            pool, batch = (PoolLearner(H, X, seed=seed, progress=False) for _ in range(2))
            pool.run(y, 200)
            rows = batch.ask(200).rows
            batch.tell(rows, y[rows])
            models = pool, batch, H.minimize(X[:200], y[:200]).hypothesis
            errors.append([100 * np.mean(model.predict(X) != y) for model in models])
        print(name, "pool {:.1f}, one batch {:.1f}, random {:.1f}".format(*np.mean(errors, axis=0)))


def bias(seeds=2000):
    """Standard errors between the mean estimate and the truth, for the whole learner."""
    rng = np.random.default_rng(1)
    X = rng.random((120, 2))
    y = (X[:, 0] > 0.5) ^ (rng.random(len(X)) < 0.15)
    H, model, other, found = Stumps(Grid.from_data(X, 8), [False, True]), *(X.T > 0.4), []
    for seed in range(seeds):
        pool = PoolLearner(H, X, seed=seed, progress=False)
        pool.run(y, 18)
        rows, _, working = pool._job.ledger.known()
        estimates = pool.estimate_error(model), pool.estimate_difference(model, other)
        found.append([*(each.value for each in estimates), working @ (model != y)[rows] / len(y)])
    error = np.mean(model != y)
    misses = np.array(found) - [error, error - np.mean(other != y), error]
    z = misses.mean(axis=0) / misses.std(axis=0) * np.sqrt(seeds)
    print("z: error {:.1f}, difference {:.1f}, error by working weights {:.1f}".format(*z))


def speed():
    for name in CREDITS:
        job = task(name)
        PoolLearner(job.H, job.X, seed=0, progress=False).run(job.y, 30)
        took = seconds(
            lambda job=job: PoolLearner(job.H, job.X, seed=0, progress=False).run(job.y, 1600)
        )
        print(f"{name}: 1,600 labels in {took:.2f} s")
    X = np.random.default_rng(1).random((10**6, 20))
    y = (X[:, 0] + X[:, 1] * X[:, 2] > 0.7) ^ (np.random.default_rng(2).random(len(X)) < 0.05)
    H, times = Trees(Grid.from_data(X[:50_000], 16), [False, True]), []

    def first_real_batch(n_rows):
        pool = PoolLearner(H, X[:n_rows], seed=0, progress=False)
        pool.add_labels(range(500), y[:500], random=True)
        pool.ask(100)

    for n_rows in (10**5, 10**6):
        batch = functools.partial(first_real_batch, n_rows)
        memory = peak_megabytes(batch)
        times.append(median_seconds(batch, 3))
        print(f"{n_rows:,} rows × 20, set-up and a batch: {times[-1]:.2f} s, {memory:.0f} MB")
    print(f"ten times the rows: {times[1] / times[0]:.1f}×")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (concepts, bias, speed)}
    parts[sys.argv[1]](*map(int, sys.argv[2:]))
