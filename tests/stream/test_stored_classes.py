"""Every kind of class through a checkpoint and a pickle."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from hypothesis_classes import Boxes, Grid, RuleLists, Scorecards, Trees
from hypothesis_classes.cpsat import TreeFormulation
from iwal_exact import ActiveLearner, CheckpointError
from iwal_exact.approximate import CustomOracle, ForcedRefit, RelabelledTree
from tests.streams import noisy_stream, state

_, X, y = noisy_stream(24)
GRID = Grid([[0.5]] * 3)


def saved(H, path):
    learner = ActiveLearner(H, seed=0)
    learner.run(X, y)
    learner.save(path)
    return learner


@pytest.mark.parametrize("kind", [Trees, Boxes, RuleLists, Scorecards, TreeFormulation])
def test_our_own_classes_load_by_themselves(kind, tmp_path):
    learner = saved(kind(GRID, [0, 1]), tmp_path / "job")
    assert state(ActiveLearner.load(tmp_path / "job")) == state(learner)


@pytest.mark.parametrize("kind", [ForcedRefit, RelabelledTree])
def test_a_stand_in_must_come_back_with_its_settings(kind, tmp_path):
    def greedy(depth, grid=None):
        return kind(DecisionTreeClassifier(max_depth=depth), [0, 1], grid=grid)

    learner = saved(greedy(2), tmp_path / "job")
    assert state(ActiveLearner.load(tmp_path / "job", greedy(2))) == state(learner)
    for other, part in ((greedy(9), "settings"), (greedy(2, GRID), "columns")):
        with pytest.raises(CheckpointError, match=f"differ in {part}"):
            ActiveLearner.load(tmp_path / "job", other)


@pytest.mark.parametrize(
    "H",
    [
        ForcedRefit(LogisticRegression(), [0, 1]),
        RelabelledTree(DecisionTreeClassifier(max_depth=2), [0, 1], grid=GRID),
        CustomOracle(Trees(GRID, [0, 1]).minimize, [0, 1]),
    ],
)
def test_inexact_hypotheses_are_values(H):
    best, rival = H(X, y), H(X, 1 - y)
    copy = pickle.loads(pickle.dumps(best))
    assert (copy, hash(copy)) == (best, hash(best))
    assert best != rival


def test_a_stand_in_sees_the_column_types():
    table = pd.DataFrame({"n": np.arange(24), "x": X[:, 1], "c": pd.Categorical(["a", "b"] * 12)})
    H, seen = Trees(Grid.from_data(table, 2), [0, 1]), []

    def oracle(X, y, weights, forbid):
        seen.append(X.dtypes.equals(table.dtypes))
        return H.minimize(X, y, weights, forbid=forbid)

    ActiveLearner(CustomOracle(oracle, [0, 1])).run(table, y)
    assert set(seen) == {True}
