"""Labels for a proof that a hypothesis is within one point of the best, at 95% confidence.

python -m benchmarks.proofs pool|stream [--seeds 8] [TABLE ...]

A stream's rows are drawn from the table with replacement. "uniform" is the same bet on random
labels with no guide. It is given the best hypothesis, and the best of six stakes chosen afresh at
each look, both of which flatter it.
"""

import argparse
import math

import numpy as np
import pandas as pd

from benchmarks.tasks import geometric_mean, task
from examples.tables import CONTINUOUS
from iwal_exact import ActiveLearner, PoolLearner
from iwal_exact._guides.tally import oracle_on

TOLERANCE = 0.01
THRESHOLD = -math.log(0.05)  # the log wealth that a proof needs
MOST_LABELS = 100_000


def leads(job):
    """For each row and label: how many fewer mistakes that label makes than the best hypothesis."""
    rows, labels = job.encoded
    best = job.H.minimize(job.X, job.y).hypothesis.predict_encoded(rows)
    return np.eye(len(job.H.classes))[labels] - (labels == best)[:, None]


def largest_sum(job, rows, values, unit):
    """The largest sum of any hypothesis in a table of values by row and label, rounded up."""
    gains = np.ceil(values * unit).astype(np.int64)
    challenger = oracle_on(job.H, rows, gains).best().hypothesis.predict_encoded(rows)
    return gains[np.arange(len(rows)), challenger].sum() / unit


def uniform_in_pool(job, seed):
    order = job.order(seed)
    rows, lead = job.encoded[0][order], leads(job)[order]
    count = math.ceil(THRESHOLD / TOLERANCE)
    while count < len(rows):
        for stake in 0.1, 0.2, 0.35, 0.5, 0.7, 0.9:
            rates = np.cumsum(stake / (len(rows) - np.arange(count)))
            values = (rates[-1] - rates)[:, None] * lead[:count] - np.log1p(-stake * lead[:count])
            spare = rates[-1] * TOLERANCE * len(rows) - THRESHOLD
            if largest_sum(job, rows[:count], values, 2**16) <= spare:
                return count
        count = math.ceil(1.12 * count)
    return len(rows)


def uniform_in_stream(job, seed):
    draws, lead = job.draws(seed, MOST_LABELS), leads(job)
    count = math.ceil(THRESHOLD / TOLERANCE)
    while count < MOST_LABELS:
        counts = np.bincount(draws[:count], minlength=len(lead))[:, None]
        for stake in 0.02, 0.05, 0.1, 0.2, 0.4, 0.7:
            spare = stake * count * TOLERANCE - THRESHOLD
            values = -counts * np.log1p(-stake * lead)
            if spare >= 0 and largest_sum(job, job.encoded[0], values, 2**20) <= spare:
                return count
        count = math.ceil(1.08 * count)
    return MOST_LABELS


def pool(job, seed):
    learner = PoolLearner(job.H, job.X, seed=seed, tolerance=TOLERANCE, progress=False)
    learner.run(job.y)
    return learner, uniform_in_pool(job, seed), len(job.y)


def stream(job, seed):
    learner = ActiveLearner(job.H, seed=seed, tolerance=TOLERANCE, budget=MOST_LABELS)
    rows = job.draws(seed, 500_000)
    learner.run(job.X.iloc[rows], job.y[rows])
    return learner, uniform_in_stream(job, seed), learner.n_seen


def measure(part, job, seed):
    learner, uniform, rows = part(job, seed)
    return {
        "labels": learner.n_labels,
        "uniform": uniform,
        "rows": rows,
        "unproven": not learner.certified,
        "wrong": learner.certified and job.excess(learner.hypothesis) > TOLERANCE + 1e-12,
    }


def main():
    parts = {"pool": pool, "stream": stream}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("tables", nargs="*", default=list(CONTINUOUS))
    parser.add_argument("--seeds", type=int, default=8)
    args = parser.parse_intermixed_args()
    found = {}
    for name in args.tables:
        job = task(name)
        runs = (measure(parts[args.part], job, seed) for seed in range(args.seeds))
        found[name] = pd.DataFrame(runs).mean()
    table = pd.DataFrame(found).T
    table.loc["geometric mean"] = table[["labels", "uniform", "rows"]].apply(geometric_mean)
    print(table.round(2).to_string())


if __name__ == "__main__":
    main()
