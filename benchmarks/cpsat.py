"""Our searches for boxes, rule lists, scorecards and halfspaces, beside CP-SAT on one thread.

python -m benchmarks.cpsat [SEEDS]

The problems are as small as CP-SAT needs. The script fails if the two losses differ.
"""

import statistics
import sys
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.measure import print_row, side_by_side
from hypothesis_classes import Boxes, Grid, Halfspaces, RuleLists, Scorecards
from hypothesis_classes._support.threads import limited
from tests.naive.halfspaces import least_loss_by_cp_sat

ROWS, TESTS, NOISE = 100, 12, 0.1
Solvers = tuple[Callable[[], object], Callable[[], object]]  # CP-SAT's least loss, and ours


def subsets(kind: type, rng: np.random.Generator) -> Solvers:
    """Random bits, with labels that follow three of them."""
    X = rng.integers(2, size=(ROWS, TESTS))
    y = ((X[:, :3] @ [2, 1, -1] >= 2) ^ (rng.random(ROWS) < NOISE)).astype(int)

    def least_loss(solver: str) -> object:
        return kind(Grid([[0]] * TESTS), [0, 1], solver=solver).minimize(X, y).loss

    return partial(least_loss, "cp-sat"), partial(least_loss, "search")


def halfspaces(rng: np.random.Generator) -> Solvers:
    """Two uniform columns on 256 levels, with labels that follow a line."""
    X = rng.random((ROWS, 2))
    y = ((X @ [1, -0.7] > 0.2) ^ (rng.random(ROWS) < NOISE)).astype(int)
    H = Halfspaces.from_data(X, [0, 1], levels=256)
    peer = partial(least_loss_by_cp_sat, H.encode(X), y, [1] * ROWS, 256)
    return peer, lambda: H.minimize(X, y).loss


def timed(peer: Callable[[], object], ours: Callable[[], object]) -> tuple[float, float]:
    losses = {ours()}  # this run also loads the kernels
    times = side_by_side(lambda: losses.add(peer()), lambda: losses.add(ours()), 1)
    if len(losses) > 1:
        raise SystemExit(f"the losses differ: {losses}")
    return times


def main(seeds: int = 3) -> None:
    import ortools.sat.python.cp_model  # noqa: F401  (so that no timed solve pays for the import)

    problems = {kind.__name__: partial(subsets, kind) for kind in (Boxes, RuleLists, Scorecards)}
    print_row("Class", "CP-SAT, ms", "Ours, ms", "Speed-up")
    for name, problem in {**problems, "Halfspaces": halfspaces}.items():
        times = [timed(*problem(np.random.default_rng(seed))) for seed in range(seeds)]
        peer, ours = map(statistics.geometric_mean, zip(*times, strict=True))
        print_row(f"`{name}`", f"{1000 * peer:,.0f}", f"{1000 * ours:.2f}", f"{peer / ours:,.0f}")


if __name__ == "__main__":
    with limited(1):
        main(*map(int, sys.argv[1:]))
