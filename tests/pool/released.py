"""The pools in ``fixtures/2aa4d25``.

``python -m tests.pool.released FOLDER``, run in a checkout of that release, wrote them.
"""

import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from hypothesis_classes import Candidates, Grid, Stumps, Trees
from iwal_exact import PoolLearner

ROW = np.arange(400)
TABLE = pd.DataFrame({"case": [f"c{row}" for row in ROW], "a": ROW * 7 % 50, "b": ROW * 3 % 11})
LABELS = np.where((TABLE.a > 24) != (ROW % 13 == 0), "yes", "no")
WRONG = {"poor": ROW % 3 == 0, "good": ROW % 10 == 1, "fair": ROW % 6 == 2}
VOTES = pd.DataFrame({m: np.where(w == (LABELS == "no"), "yes", "no") for m, w in WRONG.items()})
ANSWERS = np.array([f"answer {row}" for row in ROW])
TEXT = pd.DataFrame({m: np.where(w, f"{m} guess", ANSWERS) for m, w in WRONG.items()})
JOBS = {
    "guided": (TABLE, LABELS),
    "listed": (TEXT, ANSWERS),
    "half-proven": (VOTES, LABELS),
    "certified": (VOTES, LABELS),
    "stumps": (TABLE, LABELS),
}


def new_pool(name):
    grid, classes = Grid({"a": [12, 24, 36], "b": [3, 7]}), ["no", "yes"]
    models = Candidates(3, classes, names=list(VOTES))
    H, options = {
        "guided": (Trees(grid, classes), {"ids": "case", "costs": {("yes", "no"): 2.5}}),
        "listed": (Candidates.from_predictions(TEXT), {}),
        "half-proven": (models, {"tolerance": 0.01, "costs": {("yes", "no"): 3}}),
        "certified": (models, {"tolerance": 0.02}),
        "stumps": (Stumps(grid, classes), {"tolerance": 0.05}),
    }[name]
    return PoolLearner(H, JOBS[name][0], seed=1, **options)


def outcome(pool):
    sample = pool.sample
    return {
        "rows": (sample.k - 1).tolist(),
        "labels": sample.y.tolist(),
        "pending": list(pool.pending),
        "certified": pool.certified,
        "proven": pool.proven_tolerance,
        "rule": str(pool.hypothesis),
        "history": pool.history[["labels", "rule"]].to_numpy().tolist()[:-1],
    }


def write(folder):
    outcomes, pools = {}, {}
    for name, (_, y) in JOBS.items():
        pool, finished = new_pool(name), name in ("certified", "stumps")
        pool.save(folder / f"pool-{name}.iwal", journal=True)
        pool.add_labels([0, 1, 2], y[:3])
        pool.add_labels(ROW[50::37], y[50::37], random=True)
        pool.run(y, None if finished else 35)
        if not finished:
            rows = pool.ask(6).rows
            pool.tell(rows[:2], ["nobody said this" if name == "listed" else "no", y[rows[1]]])
            pool.correct(1, y[5])
            pool.discard(rows[2])
        outcomes[name], pools[name] = outcome(pool), pool
    (folder / "pool-outcomes.json").write_text(json.dumps(outcomes))
    (folder / "pools.pickle").write_bytes(pickle.dumps(pools, protocol=4))


if __name__ == "__main__":
    write(Path(sys.argv[1]))
