"""CPU time of a first use with an empty kernel cache, beside another checkout's.

``python -m benchmarks.first_use OTHER_CHECKOUT [class ...]``
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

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
PoolLearner(H, X, seed=0).run(y, budget=40)
print(time.process_time())
"""


def cpu_seconds(checkout: Path, name: str, cache: str) -> float:
    """The whole CPU time of a new process that does the job on one class."""
    settings = {"NUMBA_CACHE_DIR": cache, "PYTHONPATH": str(checkout), "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-c", JOB.format(CLASSES[name])]
    return float(subprocess.check_output(command, cwd=checkout, env=os.environ | settings))


def empty_then_filled(checkout: Path, name: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as cache:
        return cpu_seconds(checkout, name, cache), cpu_seconds(checkout, name, cache)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="a checkout of the release to compare with")
    parser.add_argument("classes", nargs="*", default=CLASSES, help=", ".join(CLASSES))
    options = parser.parse_args()
    print("| Class | Other, s | This, s | Ratio | Other, cached | This, cached |")
    print("|---|---|---|---|---|---|")
    ratios = []
    for name in options.classes:
        other, other_cached = empty_then_filled(options.other.resolve(), name)
        this, this_cached = empty_then_filled(Path(__file__).parents[1], name)
        ratios.append(other / this)
        figures = other, this, ratios[-1], other_cached, this_cached
        print(f"| {name} |", " | ".join(f"{figure:.1f}" for figure in figures), "|", flush=True)
    print(f"Geometric mean of the ratios: {statistics.geometric_mean(ratios):.1f}")


if __name__ == "__main__":
    main()
