"""How `Halfspaces` grows, beside a plain sweep for every row and beside CP-SAT.

python -m benchmarks.halfspaces [streams | solves | pools | beside_cp_sat]
python -m benchmarks.halfspaces [wide | wide_stream | beside_e01loss]

Those of the second line have max_columns=None, and report CPU time.
"""

import sys
import time
from functools import partial

import numpy as np

from benchmarks.measure import peak_megabytes, seconds
from examples.tables import load_table
from hypothesis_classes import Halfspaces, Oracle
from iwal_exact import ActiveLearner
from tests.naive.halfspaces import least_loss_by_cp_sat


def noisy_plane(n_rows: int, width: int, noise: float = 0.1) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.random((n_rows, width))
    side = X[:, :3] @ [1, -0.7, 0.5][:width] > 0.2
    return X, (side ^ (rng.random(n_rows) < noise)).astype(np.int32)


def streams() -> None:
    for n_rows, width in (1250, 2), (5000, 2), (20_000, 2), (5000, 8):
        X, y = noisy_plane(n_rows, width)
        H = Halfspaces.from_data(X, [0, 1])
        learner = ActiveLearner(H, seed=0)
        taken = seconds(partial(learner.run, X, y))
        sample, row = learner.sample, (X[0], 0)
        fresh = seconds(partial(H.minimize, X[sample.k - 1], sample.y, sample.weight, forbid=row))
        print(
            f"{n_rows:,} rows, {width} columns: {learner.n_labels:,} labels in {taken:.2f} s; a "
            f"row takes 1/{fresh * n_rows / taken:.0f} of a fresh solve on the last sample"
        )


def solves() -> None:
    for width, sizes in (2, (1000, 4000, 16_000)), (3, (200, 400, 800)):
        for n_rows in sizes:
            times = []
            for noise in 0.1, 0.5:
                X, y = noisy_plane(n_rows, width, noise)
                solve = partial(Halfspaces.from_data(X, [0, 1], width).minimize, X, y)
                times.append(seconds(solve))
            print(f"{n_rows:,} × {width}: {times[0]:.3f} s; random labels {times[1]:.3f} s")
    X, y = noisy_plane(400, 3)
    memory = peak_megabytes(partial(Halfspaces.from_data(X, [0, 1], 3).minimize, X, y))
    print(f"3 columns, 400 rows: {memory:.0f} MB")


def pools(n_rows: int = 3000, n_single: int = 30) -> None:
    """What a pool asks each round: a fresh oracle's minimiser, and gaps exact under 1% of rows."""
    for name in "occupancy", "htru2":
        X, y = load_table(name)
        chosen = np.random.default_rng(0).permutation(len(X))[:n_rows]
        H, high = Halfspaces.from_data(X, sorted(set(y.tolist()))), n_rows // 100
        rows, together, singly = H.encode(X.iloc[chosen]), H.oracle(), H.oracle()
        for oracle in together, singly:
            oracle.add_many(rows, H.labels.encode(y[chosen]), np.ones(n_rows, np.int64))
            best = seconds(oracle.best)
        gaps = seconds(partial(together.gaps, rows, high))
        Oracle.gaps(singly, rows[:n_single], high)  # the first rows pay for bounds that last
        one = seconds(partial(Oracle.gaps, singly, rows[n_single : 11 * n_single], high))
        print(
            f"{name}, {X.shape[1]} columns: best {best:.3f} s, all gaps {gaps:.3f} s; "
            f"row by row about {one * n_rows / (10 * n_single):.1f} s"
        )


def beside_cp_sat() -> None:
    for n_rows, width, levels in (100, 2, 256), (200, 2, 16), (60, 3, 16):
        X, y = noisy_plane(n_rows, width)
        H, losses = Halfspaces.from_data(X, [0, 1], width, levels), []
        theirs = partial(least_loss_by_cp_sat, H.encode(X), y, [1] * n_rows, levels, seconds=15)
        ours = seconds(lambda: losses.append(H.minimize(X, y).loss))  # noqa: B023
        peer = seconds(lambda: losses.append(theirs()))  # noqa: B023
        print(f"{n_rows} rows, {width} columns, {levels} levels: {ours:.4f} s, CP-SAT {peer:.1f} s")
        print(f"  losses {losses[0]} and {losses[1]}")


def cpu_seconds(action):
    start = time.process_time()
    result = action()
    return time.process_time() - start, result


def first_rows(
    name: str, n_rows: int, shuffle: int = 0
) -> tuple[Halfspaces, np.ndarray, np.ndarray]:
    X, y = load_table(name)
    X = X.sample(frac=1, random_state=shuffle)[:n_rows]
    H = Halfspaces.from_data(X, sorted(set(y.tolist())), max_columns=None)
    H.minimize(X[:20], y[X.index[:20]], forbid=(X.iloc[0], y[X.index[0]]))  # compiles
    return H, X.to_numpy(), y[X.index]


def wide() -> None:
    tuned = [("banknote", 1372), ("rice", 200), ("raisin", 200), ("htru2", 800), ("rice", 400)]
    tuned += [("htru2", 1500), ("rice", 1000)]
    unseen = [("occupancy", 5000), ("raisin", 400), ("htru2", 1500), ("rice", 400), ("rice", 1000)]
    for shuffle, cases in (0, tuned), (7, unseen):
        for name, n_rows in cases:
            H, X, y = first_rows(name, n_rows, shuffle)
            taken, found = cpu_seconds(partial(H.minimize, X, y))
            print(f"{name}, shuffle {shuffle}, {X.shape}: {found.loss} mistakes in {taken:.2f} s")


def wide_stream() -> None:
    H, X, y = first_rows("rice", 500)
    learner, start = ActiveLearner(H, seed=0), time.process_time()
    memory = peak_megabytes(partial(learner.run, X, y))
    taken = time.process_time() - start
    print(f"500 rows of rice: {learner.n_labels} labels in {taken:.1f} s and {memory:.0f} MB more")


def beside_e01loss() -> None:
    """It is under the GPL, so install it yourself: no extra of this project does."""
    try:
        from e01loss.exact_classify01loss import exact_classify01loss_cell
    except ImportError:
        print("e01loss is not installed")
        return
    for n_rows, width in (30, 4), (45, 4), (25, 5):
        _, X, y = first_rows("raisin", n_rows)
        X, H = X[:, :width], Halfspaces.from_data(X[:, :width], [-1, 1], None, levels=2**16)
        y = np.where(y == y[0], 1, -1)
        H.encode(X)  # builds the levels. The peer gets rows unrounded, since ties make it fail
        ours, found = cpu_seconds(partial(H.minimize, X, y))
        peer, answer = cpu_seconds(partial(exact_classify01loss_cell, X, y))
        print(f"{X.shape}: {found.loss} in {ours:.4f} s; e01loss {answer[1]} in {peer:.1f} s")


if __name__ == "__main__":
    ActiveLearner(Halfspaces([(0, 1)] * 2, [0, 1])).run(*noisy_plane(50, 2))
    for part in streams, solves, pools, beside_cp_sat, wide, wide_stream, beside_e01loss:
        if len(sys.argv) == 1 or part.__name__ in sys.argv:
            part()
