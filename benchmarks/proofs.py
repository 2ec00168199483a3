"""Labels and time for a proof that a pool's rule is within a tolerance of the best member.

python -m benchmarks.proofs labels [--kind trees] [--tolerance 0.01] [--uniform] [table ...]
python -m benchmarks.proofs lists | large
"""

import argparse
import math
import time

import numpy as np
import pandas as pd

from benchmarks.label_ratio import geometric_mean, task
from benchmarks.measure import peak_megabytes, seconds
from benchmarks.model_pools import POOLS, PUBLISHED, shuffled
from benchmarks.models import candidates
from benchmarks.pool import KINDS
from examples.tables import CREDITS
from hypothesis_classes import Grid, Trees
from hypothesis_classes._driver import add_gains
from iwal_exact import PoolLearner

STAKES = (0.1, 0.2, 0.35, 0.5, 0.7, 0.9)
UNIT = 2**16


def uniform_labels(job, tolerance, seed, delta=0.05):
    """The same bet on uniform draws, with no guide: given the best member, and the best stake."""
    (rows, labels), order = job.encoded, job.order(seed)
    rule = job.H.minimize(job.X, job.y).hypothesis.predict_encoded(rows)
    leads = (np.eye(len(job.H.classes))[labels] - (labels == rule)[:, None])[order]
    count = min(math.ceil(-math.log(delta) / tolerance), len(rows))
    while count < len(rows):
        for stake in STAKES:
            rates = np.cumsum(stake / (len(rows) - np.arange(count)))
            values = (rates[-1] - rates)[:, None] * leads[:count] - np.log1p(-stake * leads[:count])
            gains, oracle = np.ceil(values * UNIT).astype(np.int64), job.H.oracle()
            add_gains(oracle, rows[order[:count]], gains)
            rival = oracle.best().hypothesis.predict_encoded(rows[order[:count]])
            total = gains[np.arange(count), rival].sum() / UNIT - math.log(delta)
            if total <= rates[-1] * tolerance * len(rows):
                return count
        count = math.ceil(1.12 * count)
    return len(rows)


def labels(args):
    found = {}
    for name in args.tables:
        job, runs = task(name, KINDS[args.kind]), []
        PoolLearner(job.H, job.X, seed=0, tolerance=0.3, progress=False).run(job.y, 10)  # compiles
        for seed in range(args.seeds):
            start = time.process_time()
            pool = PoolLearner(job.H, job.X, seed=seed, tolerance=args.tolerance, progress=False)
            pool.run(job.y)
            run = {"labels": pool.n_labels, "seconds": time.process_time() - start}
            run["wrong"] = (
                not pool.certified or job.excess(pool.hypothesis) > args.tolerance + 1e-12
            )
            if args.uniform:
                run["uniform"] = uniform_labels(job, args.tolerance, seed)
            runs.append(run)
        found[name] = {"rows": len(job.y), **pd.DataFrame(runs).mean()}
    table = pd.DataFrame(found).T
    table.loc["geometric mean"] = table.drop(columns="wrong").apply(geometric_mean)
    print(f"{args.kind}, tolerance {args.tolerance}, {args.seeds} seeds", table.round(2), sep="\n")


def lists(args):
    """A list's own proof, beside the one for any class."""
    for name in PUBLISHED:
        pool, counts = POOLS[name](), []
        for seed in range(args.seeds):
            votes, y = shuffled(pool, seed)
            own, general = (PoolLearner(candidates(votes, y), votes, seed=seed) for _ in range(2))
            own.prove(args.tolerance)
            general._job.set_aim("prove", None, tolerance=args.tolerance)
            counts.append([each.run(y, progress=False).queried.sum() for each in (own, general)])
        print(name, "pair by pair {:.0f}, by one solve {:.0f}".format(*np.mean(counts, axis=0)))


def large(_):
    """One round on a million rows: of a proof, and of a measurement with hints."""
    rng = np.random.default_rng(1)
    X = rng.random((10**6, 20))
    chances = 1 / (1 + np.exp(-20 * (X[:, 0] + X[:, 1] * X[:, 2] - 0.7)))
    y, H = rng.random(len(X)) < chances, Trees(Grid.from_data(X[:50_000], 16), [False, True])
    for rows in 5000, 10**6:  # the first compiles
        hints = np.c_[1 - chances, chances][:rows]
        for aim in "prove", "measure":
            pool = PoolLearner(H, X[:rows], seed=0, hints=hints if aim == "measure" else None)
            pool.add_labels(range(400), y[:400], random=True)
            pool.prove(0.01) if aim == "prove" else pool.measure(X[:rows, 0] > 0.45)
            pool.run(y[:rows], 480, progress=False)
            times = []

            def one_round(pool=pool, rows=rows, times=times):
                size = pool.n_labels + 50
                times.append(seconds(lambda: pool.run(y[:rows], size, progress=False)))

            memory = peak_megabytes(one_round)
            print(f"{rows:,} rows, a round to {aim}: {times[0]:.1f} s, {memory:.0f} MB more")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parts = {part.__name__: part for part in (labels, lists, large)}
    parser.add_argument("part", choices=parts)
    parser.add_argument("tables", nargs="*", default=list(CREDITS))
    parser.add_argument("--kind", choices=KINDS, default="trees")
    parser.add_argument("--tolerance", type=float, default=0.01)
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--uniform", action="store_true")
    args = parser.parse_intermixed_args()
    parts[args.part](args)


if __name__ == "__main__":
    main()
