"""The pool's tally, and its exact answers."""

from fractions import Fraction

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier

from hypothesis_classes import Boxes, Grid, Halfspaces, Intervals, RuleLists, Stumps, Trees
from iwal_exact import PoolLearner
from iwal_exact._steering.learning import FAR
from tests.naive import simple_classes, trees

COLUMNS = [("<=", [0, 1, 2]), ("<=", [1, 2])]
GRID, CLASSES = Grid([cuts for _, cuts in COLUMNS]), [0, 1, 2]
ROWS = np.random.default_rng(0).integers(4, size=(60, 2))
NOISY = np.where(np.arange(60) % 5, (ROWS[:, 0] > 1) + (ROWS[:, 1] > 2) * 1, np.arange(60) % 3)
COSTS = {(0, 1): 0.1, (1, 0): 7, (2, 1): Fraction(1, 3), (2, 2): 0.05}


def listed(H):
    return {tuple(h.predict(ROWS).tolist()) for h in H}


@pytest.mark.parametrize("costs", [None, COSTS])
@pytest.mark.parametrize(
    ("H", "members"),
    [
        (Stumps(GRID, CLASSES), lambda _: simple_classes.stumps(COLUMNS, ROWS, CLASSES)),
        (Intervals(GRID, CLASSES), lambda _: simple_classes.intervals(COLUMNS, ROWS, CLASSES, 1)),
        (Trees(GRID, CLASSES), lambda _: trees.members(COLUMNS, ROWS, CLASSES, 2)),
        (Boxes(GRID, CLASSES, 2), listed),
        (RuleLists(GRID, CLASSES, 2), listed),
    ],
    ids=lambda value: type(value).__name__,
)
def test_each_round_has_the_exact_minimiser_and_gaps_of_its_tally(H, members, costs):
    pool, predictions = PoolLearner(H, ROWS, seed=1, costs=costs), np.array(list(members(H)))
    for _ in range(5):
        rows = pool.ask(9).rows
        pool.tell(rows, NOISY[rows])
        fit, group = pool._job.fit, pool._job.table.distinct[1]
        gains = fit.gains()
        first = np.unique(group, return_index=True)[1]
        gained = gains[group[first], predictions[:, first]].sum(axis=1)
        own = pool.predict(ROWS)
        assert gains[group[first], own[first]].sum() == gained.max()
        true = np.where(predictions != own, gained.max() - gained[:, None], 2**62).min(axis=0)
        gaps, scale = fit.gaps
        high = FAR * scale
        assert gaps.clip(max=high).tolist() == true.clip(max=high).tolist()


@pytest.mark.parametrize("costs", [None, COSTS, {(0, 1): 1 + 2**-40, (1, 0): 1 - 2**-40}])
@pytest.mark.parametrize("guide", ["auto", None])
def test_a_fully_labelled_pool_gives_the_true_minimiser(guide, costs):
    H = Trees(GRID, CLASSES)
    pool = PoolLearner(H, ROWS, seed=0, guide=guide, costs=costs)
    pool.run(NOISY)
    assert (pool.n_labels, len(pool.ask(5)), set(pool.sample.weight)) == (60, 0, {1})
    best = H.minimize(ROWS, NOISY, costs=costs)
    assert pool.hypothesis == best.hypothesis
    assert pool.history["error"].iloc[-1] == pytest.approx(float(best.loss) / 60)
    assert pool.estimate_excess().high == 0


def mean_errors(H, X, y, budget, seeds, **arguments):
    """Those of the pool, and of as many random labels."""
    errors = []
    for seed in range(seeds):
        pool = PoolLearner(H, X, seed=seed, progress=False, **arguments)
        pool.run(y, budget)
        rows = np.random.default_rng(seed).permutation(len(y))[:budget]
        passive = H.minimize(X[rows], y[rows]).hypothesis
        errors.append([np.mean(model.predict(X) != y) for model in (pool, passive)])
    return np.mean(errors, axis=0)


def test_it_beats_random_labels():
    X = np.random.default_rng(1).random((1500, 4))
    y = ((X[:, 0] > 0.3) & (X[:, 2] <= 0.7)).astype(int)
    active, passive = mean_errors(Trees(Grid([np.arange(1, 50) / 50] * 4), [0, 1]), X, y, 60, 4)
    assert active < passive / 3


@pytest.mark.parametrize("guide", ["auto", DummyClassifier(strategy="stratified")])
def test_a_useless_guide_does_no_harm(guide):
    rng = np.random.default_rng(2)
    X = rng.random((1500, 40))
    y = ((X[:, 3] > 0.5) ^ (X[:, 17] > 0.5) ^ (rng.random(1500) < 0.1)).astype(int)
    H = Trees(Grid([[0.25, 0.5, 0.75]] * 40), [0, 1])
    active, passive = mean_errors(H, X, y, 200, 2, guide=guide)
    assert active < passive + 0.01


def test_a_class_without_a_grid():
    X = np.random.default_rng(0).random((200, 2))
    y = X.sum(axis=1) > 1
    active, passive = mean_errors(Halfspaces([(0, 1)] * 2, [False, True], levels=16), X, y, 40, 4)
    assert active < min(passive, 0.06)


@pytest.mark.parametrize("rows", [[[1]], [[1]] * 9, [[None], [1]]])
def test_tiny_and_constant_pools(rows):
    pool = PoolLearner(Stumps(Grid.from_data(rows), [0, 1]), rows, seed=0)
    pool.run([1] * len(rows), 3)
    assert set(pool.predict(rows)) == {1}
