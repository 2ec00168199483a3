"""The subclasses that stand in for a costly class where only draws depend on the answer."""

import pickle
import random

import numpy as np
import pytest

from hypothesis_classes import Boxes, Grid, RuleLists, Scorecards, Stumps, Trees, _narrowing
from hypothesis_classes._driver import Subclass, subclass_across
from iwal_exact import PoolLearner
from iwal_exact._steering.gaps import QuickGaps, row_gaps
from tests.contract.cases import make_grid, random_columns, random_row
from tests.naive import grids
from tests.pool import jobs

GRID, CLASSES = Grid.from_data(jobs.X, 12), ["no", "yes"]
COSTLY = [
    Trees(Grid.from_data(jobs.X, None), CLASSES, threshold="middle"),
    Trees(GRID, CLASSES, 3),
    Boxes(GRID, CLASSES),
    RuleLists(GRID, CLASSES),
    Scorecards(GRID, CLASSES),
]


@pytest.fixture(autouse=True)
def _small_subclasses(monkeypatch):
    monkeypatch.setattr(_narrowing, "_TESTS_FOR_GAPS", {2: 10, 3: 10, 4: 10})
    monkeypatch.setattr(_narrowing, "_TESTS_FOR_A_FIT", {3: 10, 4: 10})
    monkeypatch.setattr(_narrowing, "starts_sorted", lambda grid, _: len(grid) > 100)


@pytest.mark.parametrize("seed", range(30))
def test_a_subclass_has_the_outcomes_of_the_chosen_tests(seed):
    rng = random.Random(seed)
    columns = random_columns(rng, 8) + random_columns(rng, 8)
    rows, H = [random_row(rng, columns) for _ in range(60)], Boxes(make_grid(columns), [0, 1])
    chosen = sorted(rng.sample(range(len(H.grid)), rng.randint(1, len(H.grid))))
    subclass, outcomes = Subclass(H, np.array(chosen)), grids.outcomes(columns, rows)
    found = subclass.H.grid.passes(subclass.encode(H.encode(rows)))
    assert list(map(tuple, found.T.tolist())) == [outcomes[test] for test in chosen]


@pytest.mark.parametrize("H", COSTLY, ids=lambda H: type(H).__name__)
def test_a_subclass_keeps_the_optimum_and_bounds_the_gaps_from_above(H):
    pool = PoolLearner(H, jobs.X, seed=0, progress=False)
    pool.run(jobs.Y, 40)
    fit = pool._job.fit
    gains, distinct = fit.gains(), fit.table.distinct
    quick = QuickGaps(H, distinct, fit.oracle, gains, fit.known.rows)
    narrow = quick._oracle.best().hypothesis
    assert len(narrow.grid) == 10
    assert pool.hypothesis == fit.oracle.best().hypothesis
    own = pool.hypothesis.predict_encoded(distinct.rows)
    theirs = narrow.predict_encoded(quick._subclass.encode(distinct.rows))
    everywhere = np.arange(len(gains))
    assert gains[everywhere, own].sum() == gains[everywhere, theirs].sum()
    bounds = quick(distinct, 2**62)
    exact = row_gaps(fit.table.distinct, fit.oracle, 2**62)
    assert (bounds >= exact).all()
    assert (bounds == exact).any()


@pytest.mark.parametrize("H", COSTLY[:3], ids=lambda H: type(H).__name__)
def test_a_stored_pool_draws_the_same_rows(H):
    pool = PoolLearner(H, jobs.X, seed=0, progress=False)
    pool.run(jobs.Y, 30)
    other = pickle.loads(pickle.dumps(pool))
    for each in pool, other:
        each.run(jobs.Y, 50)
    assert jobs.state(pool) == jobs.state(other)


def test_a_fit_keeps_a_test_of_every_column():
    X = np.random.default_rng(0).random((50, 30))
    X[1:, 7] = 0  # a column whose one test parts a single row
    H = Trees(Grid.from_data(X, 4), [0, 1], 3)
    subclass = subclass_across(H, H.encode(X))
    assert subclass.H.grid.width == 30 <= len(subclass.H.grid) < len(H.grid) / 2


class Own(Boxes):
    def __init__(self):
        super().__init__(GRID, CLASSES)


@pytest.mark.parametrize("H", [Own(), Stumps(GRID, CLASSES), Trees(GRID, CLASSES)], ids=repr)
def test_other_classes_stay_whole(H):
    pool = PoolLearner(H, jobs.X, seed=0, progress=False)
    pool.run(jobs.Y, 20)
    fit = pool._job.fit
    gains = fit.gains()
    assert QuickGaps(H, fit.table.distinct, fit.oracle, gains, fit.known.rows)._oracle is fit.oracle
    assert subclass_across(H, fit.table.encoded) is None
