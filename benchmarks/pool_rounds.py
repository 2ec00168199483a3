"""A pool's batch at 300 labels on the larger classes, beside another checkout of this project.

``python -m benchmarks.pool_rounds CHECKOUT [--kinds ...] [--tables ...] [--bins 16] [--cap 20]``

Both get the labels that a depth-2 pool asked for, and are timed in CPU seconds on one thread. A
batch that passes the cap counts as the cap, so a ratio marked ">" is a lower bound.
"""

import argparse
import os
import pickle
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

from hypothesis_classes import Boxes, Grid, RuleLists, Scorecards, Trees
from iwal_exact import PoolLearner

KINDS = {
    "depth-3": partial(Trees, depth=3, progress=False),
    "depth-4": partial(Trees, depth=4, progress=False),
    "every-threshold": partial(Trees, progress=False),
    "scorecards": Scorecards,
    "boxes": Boxes,
    "rule-lists": RuleLists,
}
TABLES = "htru2", "adult", "occupancy", "segment"  # the last two were never tuned on
LABELS, BATCH = 300, 60


def first_labels(name):
    """At most 10,000 rows of a table, their labels, and the rows that a depth-2 pool asks for."""
    from benchmarks.label_ratio import task

    job = task(name)
    pool = PoolLearner(job.H, job.X, seed=0, progress=False)
    return job.X, job.y, np.flatnonzero(pool.run(job.y, LABELS).queried)


def batch_seconds(kind, bins, X, y, rows, cap):
    grid = Grid.from_data(X, None if kind == "every-threshold" else bins)
    pool = PoolLearner(KINDS[kind](grid, np.unique(y)), X, seed=0, progress=False)
    pool.add_labels(rows, y[rows], random=True)
    start = time.process_time()
    signal.setitimer(signal.ITIMER_PROF, cap)
    try:
        pool.ask(BATCH)
        signal.setitimer(signal.ITIMER_PROF, 0)
    except KeyboardInterrupt:
        return cap
    return time.process_time() - start


def serve():
    """Answer each pickled case with its seconds, once a small one has loaded the kernels."""
    signal.signal(signal.SIGPROF, signal.default_int_handler)
    while sys.stdin.buffer.peek(1):
        kind, bins, X, y, rows, cap = pickle.load(sys.stdin.buffer)
        few = X.iloc[:1500, :4], y[:1500], np.arange(40)
        batch_seconds(kind, 3, *few, 0)
        print(batch_seconds(kind, bins, X, y, rows, cap), flush=True)


def server(checkout):
    settings = {"PYTHONPATH": str(checkout), "NUMBA_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    command = sys.executable, "-P", __file__, "--serve"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(command, env=os.environ | settings, **pipes)


def timed(process, case):
    pickle.dump(case, process.stdin)
    process.stdin.flush()
    return float(process.stdout.readline())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--kinds", nargs="*", choices=KINDS, default=list(KINDS))
    parser.add_argument("--tables", nargs="*", default=TABLES)
    parser.add_argument("--bins", type=int, default=16)
    parser.add_argument("--cap", type=float, default=20)
    args = parser.parse_args()
    if not (args.checkout / "iwal_exact").is_dir():
        parser.error(f"{args.checkout} is not a checkout of this project")
    tables, means = {name: first_labels(name) for name in args.tables}, []
    print("class            table       theirs s   ours s    ratio")
    with server(args.checkout.resolve()) as theirs, server(Path(__file__).parents[1]) as ours:
        for kind in args.kinds:
            ratios = []
            for name, (X, y, rows) in tables.items():
                if kind == "scorecards" and len(set(y)) > 2:
                    continue
                case = kind, args.bins, X, y, rows, args.cap
                before, after = timed(theirs, case), timed(ours, case)
                ratios.append(before / after)
                mark = " ><?"[(before >= args.cap) + 2 * (after >= args.cap)]
                figures = f"{before:9.2f} {after:8.2f} {mark:>3}{ratios[-1]:5.1f}"
                print(f"{kind:16} {name:10} {figures}", flush=True)
            means += [np.log(ratios).mean()] if ratios else []
    print(f"geometric mean over the classes: {np.exp(np.mean(means)):.1f}")


if __name__ == "__main__":
    serve() if sys.argv[1:] == ["--serve"] else main()
