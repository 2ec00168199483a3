"""The CPU time of a small job in a new process, with an empty kernel cache and then a filled one.

python -m benchmarks.first_use [CLASS ...]
"""

import os
import subprocess
import sys
import tempfile

from benchmarks.measure import print_row

CLASSES = {
    "stumps": "Stumps(coarse, [0, 1])",
    "intervals": "Intervals(coarse, [0, 1])",
    "thresholds": "Thresholds(Grid.from_data(X := X[:, :1], bins=64), [0, 1])",
    "coarse-trees": "Trees(coarse, [0, 1], depth=2)",
    "fine-trees": "Trees(Grid.from_data(X, bins=None), [0, 1], depth=2)",
    "boxes": "Boxes(coarse, [0, 1])",
    "rule-lists": "RuleLists(coarse, [0, 1])",
    "scorecards": "Scorecards(coarse, [0, 1])",
    "halfspaces": "Halfspaces.from_data(X, [0, 1])",
    "models": "Candidates((X := (X > 0.5).astype(int)).shape[1], [0, 1])",
}
JOB = """
import time
import numpy as np
from hypothesis_classes import *
from iwal_exact import ActiveLearner, PoolLearner

rng = np.random.default_rng(0)
X = rng.random((1000, 3))
y = (X[:, 0] + X[:, 1] / 2 + rng.normal(0, 0.1, len(X)) > 0.75).astype(int)
coarse = Grid.from_data(X, bins=8)
H = {}
H.minimize(X, y)
ActiveLearner(H, seed=0).run(X[:200], y[:200])
PoolLearner(H, X, seed=0, progress=False).run(y, budget=40)
print(time.process_time())
"""


def cpu_seconds(name: str, cache: str) -> float:
    settings = {"NUMBA_CACHE_DIR": cache, "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-c", JOB.format(CLASSES[name])]
    return float(subprocess.check_output(command, env=os.environ | settings))


def main(*names: str) -> None:
    print_row("Class", "First use, s", "Later, s")
    for name in names or CLASSES:
        with tempfile.TemporaryDirectory() as cache:
            first = cpu_seconds(name, cache)
            later = cpu_seconds(name, cache)
        print_row(name, f"{first:.1f}", f"{later:.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
