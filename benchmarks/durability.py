"""Labels lost to kills, threads and a watching process: ``python -m benchmarks.durability``."""

import multiprocessing
import os
import random
import signal
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from hypothesis_classes import Grid, Trees
from iwal_exact import IWAL, ActiveLearner, Passive

KILLS, KILLS_PER_JOB, THREADS, CALLS = 300, 50, 8, 2000
RNG = np.random.default_rng(1)
X = RNG.random((THREADS * CALLS, 4))
Y = (((X[:, 0] > 0.5) & (X[:, 1] > 0.3)) ^ (RNG.random(len(X)) < 0.1)).astype(int)
H = Trees(Grid.from_data(X, 8), [0, 1], depth=3)
FORK = multiprocessing.get_context("fork")


def is_optimal(learner):
    sample = learner.sample
    return learner.hypothesis == H.minimize(sample.X, sample.y, sample.weight).hypothesis


def label_until_killed(path, acknowledgements):
    learner = ActiveLearner.load(path)
    while True:
        for k in learner.pending:
            learner.tell(k, Y[k - 1])
            os.write(acknowledgements, b"%d\n" % k)
            if k % 3 == 0:
                learner.save(path)
        learner.ask(X[learner.n_seen])


def watch(path, stop, counts):
    most = 0
    while not stop.is_set():
        try:
            labels = ActiveLearner.load(path).n_labels
        except Exception:
            labels = -1
        counts[0], counts[1], most = counts[0] + 1, counts[1] + (labels < most), max(most, labels)


def kill_once(path, rng):
    reading, writing = os.pipe()
    child = FORK.Process(target=label_until_killed, args=(path, writing))
    child.start()
    os.close(writing)
    with open(reading) as pipe:
        first = int(pipe.readline())
        time.sleep(rng.uniform(0, 0.01))
        os.kill(child.pid, signal.SIGKILL)
        acknowledged = {first, *map(int, pipe)}
    child.join()
    return acknowledged


def kills(folder):
    rng, counts, total, lost, wrong = random.Random(0), FORK.Array("q", 2), 0, 0, 0
    for job in range(KILLS // KILLS_PER_JOB):
        path, learner, stop = folder / str(job), ActiveLearner(H, Passive(), seed=job), FORK.Event()
        learner.save(path, journal=True)
        learner.tell(learner.ask(X[0]).k, Y[0])
        wrong += not is_optimal(ActiveLearner.load(path))  # compiles before the forks
        watcher, acknowledged = FORK.Process(target=watch, args=(path, stop, counts)), set()
        watcher.start()
        for _ in range(KILLS_PER_JOB):
            acknowledged |= kill_once(path, rng)
            learner = ActiveLearner.load(path)
            lost += len(acknowledged - set(learner.sample.k.tolist()))
            wrong += not is_optimal(learner)
        stop.set()
        watcher.join()
        learner.save(path)
        total += len(acknowledged)
    print(f"{KILLS:,} kills: {lost} of {total:,} acknowledged labels lost, {wrong} wrong optima")
    print(f"watching process: {counts[1]} of {counts[0]:,} loads failed or went backwards")
    print(f"temporary files left: {len(list(folder.glob('*.tmp')))}")


def threads(folder):
    learner = ActiveLearner(H, IWAL(0.02), seed=0)
    learner.save(folder / "threads", journal=True)

    def work(first):
        told = []
        for row in range(first, len(X), THREADS):
            decision = learner.ask(X[row], id=row)
            if decision.query:
                learner.tell(decision.k, Y[row])
                told.append(row)
            if row % 11 == 0:
                learner.predict(X[:2])
        return told

    with ThreadPoolExecutor(THREADS) as pool:
        told = sorted(row for rows in pool.map(work, range(THREADS)) for row in rows)
    for name, each in ("in memory", learner), ("on disk", ActiveLearner.load(folder / "threads")):
        rows = each.sample.id.astype(int)
        misplaced = ((X[rows] != each.sample.X).any(axis=1) | (each.sample.y != Y[rows])).sum()
        print(
            f"{THREADS} threads × {CALLS:,} asks, {name}: {len(set(told) - set(rows))} of "
            f"{len(told):,} labels lost, {misplaced} misplaced, optimal: {is_optimal(each)}"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        kills(Path(scratch))
        threads(Path(scratch))
