"""Whether a pool learns as fast when subclasses steer it: ``python -m benchmarks.pool_subclasses``.

Prints the excess error in points, averaged over the budgets, beside a pool that the whole class
steers and beside random labels.
"""

import argparse
from unittest import mock

import numpy as np
import pandas as pd

from benchmarks import label_ratio
from benchmarks.pool import pool
from benchmarks.pool_rounds import KINDS
from hypothesis_classes import _narrowing

BUDGETS, ROWS, BINS = (50, 71, 100, 141, 200), 2000, 16


def excesses(job, seed):
    def mean(hypotheses):
        return 100 * np.mean([job.excess(each) for each in hypotheses])

    with mock.patch.object(_narrowing, "_LEAST_CUT", np.inf):
        whole = mean(pool(job, seed, BUDGETS))
    return mean(pool(job, seed, BUDGETS)), whole, mean(job.random_hypotheses(seed, BUDGETS))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["htru2", "adult", "mushroom", "rice"])
    parser.add_argument("--kinds", nargs="*", choices=KINDS, default=["boxes", "depth-3"])
    parser.add_argument("--seeds", type=int, default=4)
    args = parser.parse_args()
    for kind in args.kinds:
        runs = []
        for name in args.tables:
            with mock.patch.object(label_ratio, "MOST_ROWS", ROWS):
                job = label_ratio.task(name, KINDS[kind], None if "threshold" in kind else BINS)
            runs += [excesses(job, seed) for seed in range(args.seeds)]
            print(kind, name, np.mean(runs[-args.seeds :], axis=0).round(2), flush=True)
        table = pd.DataFrame(runs, columns=["subclasses", "whole", "random"])
        table["difference"] = table.subclasses - table.whole
        print(table.agg(["mean", "sem"]).round(2).to_string(), flush=True)


if __name__ == "__main__":
    main()
