"""What an audit says of a model outside H, and when it knows that a stand-in is inside."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from hypothesis_classes import Boxes, Grid, Stumps, Trees
from iwal_exact import IWAL, ActiveLearner, audit
from iwal_exact.approximate import CustomOracle, ForcedRefit, RelabelledTree
from iwal_exact.experiments import Table

rng = np.random.default_rng(0)
X = rng.random((80, 2))
Y = np.where(X[:, 0] + X[:, 1] > 1, "yes", "no")
GRID = Grid.from_data(X, 4)
STUMPS = Stumps(GRID, ["no", "yes"])
TREES = Trees(GRID, STUMPS.classes)
RULE = IWAL(c0=0.02)
X_SEEN, Y_SEEN, X_TEST, Y_TEST = Table(X, Y).split(3)


def deeper(X, y, weights, forbid):
    return TREES.minimize(X, y, weights, forbid=forbid)


def test_an_oracle_outside_is_run_beside_the_exact_learner():
    report = audit(deeper, STUMPS, X, Y, RULE, seed=3)
    for name, H in ("oracle", TREES), ("exact", STUMPS):
        learner = ActiveLearner(CustomOracle(deeper, H.classes) if H is TREES else H, RULE, seed=3)
        learner.run(X_SEEN, Y_SEEN)
        found = report.outcome[name]
        assert (found["rows"], found["test_rows"], found["labels"]) == (60, 20, learner.n_labels)
        assert found["error"] == np.mean(learner.predict(X_TEST) != Y_TEST)
        assert found["weight_share"] == learner.sample.weight.sum() / 60
        shares = learner.sample.weight / learner.sample.weight.sum()
        assert found["effective_size"] == pytest.approx(1 / sum(shares**2))
        assert found["supports_unbiased_estimates"]
    assert "with as many random labels" in str(report)
    assert json.loads(report.to_json())["summary"]["outcome"] == report.outcome


def test_the_baseline_has_as_many_labels_unweighted_and_no_test_row():
    calls = []

    def recorded(X, y, weights, forbid):
        calls.append((X, weights))
        return deeper(X, y, weights, forbid)

    report = audit(recorded, STUMPS, X, Y, RULE, seed=3, steps=1, outcome=True)
    rows, weights = calls[-1]
    assert weights.tolist() == [1] * report.outcome["oracle"]["labels"]
    assert len(set(rows[:, 0]) & set(X_SEEN[:, 0])) == len(rows) < 60
    labels = np.where(rows.sum(axis=1) > 1, "yes", "no")
    wrong = TREES.minimize(rows, labels).hypothesis.predict(X_TEST) != Y_TEST
    assert report.outcome["oracle"]["random_error"] == wrong.mean()


def test_a_learner_that_stops_asking_cannot_support_estimates():
    greedy = RelabelledTree(DecisionTreeClassifier(max_depth=2), STUMPS.classes)
    report = audit(greedy, STUMPS, X, Y, IWAL(c0=0.001), seed=0, steps=1, outcome=True)
    assert report.outcome["oracle"]["labels"] < 5
    assert not report.outcome["oracle"]["supports_unbiased_estimates"]


def test_it_runs_unasked_only_where_it_is_needed_and_cheap():
    assert audit(STUMPS.minimize, STUMPS, X, Y, RULE, seed=3).outcome is None
    assert audit(deeper, STUMPS, X, Y, RULE, seed=3, outcome=False).outcome is None
    assert audit(deeper, STUMPS, X.tolist(), Y, RULE, seed=3).outcome is None
    assert "pass outcome=True" in str(audit(deeper, STUMPS, X, Y, RULE, seed=3, steps=5))


def test_a_function_may_refuse_a_sample_of_one_label():
    def linear(X, y, weights, forbid):
        return LogisticRegression(C=100).fit(X, y, weights)

    report = audit(linear, STUMPS, X[:12], Y[:12], seed=0, outcome=True)
    assert report.outcome["oracle"]["labels"] == 9


def test_with_costs_it_is_the_mean_cost_of_a_stand_in():
    costs = {("yes", "no"): 5}
    report = audit(
        CustomOracle(deeper, STUMPS.classes), STUMPS, X, Y, RULE, 3, costs=costs, outcome=True
    )
    learner = ActiveLearner(STUMPS, RULE, seed=3, costs=costs)
    learner.run(X_SEEN, Y_SEEN)
    paid = (learner.predict(X_TEST) != Y_TEST) * np.where(Y_TEST == "yes", 5, 1)
    assert report.outcome["exact"]["error"] == paid.mean()
    assert "test cost" in str(report)
    assert audit(deeper, STUMPS, X, Y, RULE, seed=3, costs=costs).outcome is None
    with pytest.raises(ValueError, match="with costs a stand-in"):
        audit(deeper, STUMPS, X, Y, costs=costs, outcome=True)


@pytest.mark.parametrize("kind", [ForcedRefit, RelabelledTree])
@pytest.mark.parametrize(("H", "depth"), [(STUMPS, 1), (TREES, 2)])
def test_a_tree_on_the_grid_is_inside(kind, H, depth):
    greedy = kind(DecisionTreeClassifier(max_depth=depth), H.classes[::-1], grid=H.grid)
    assert set(audit(greedy, H, X, Y, RULE, seed=0, steps=[1, 2, 40, 80]).membership) == {"inside"}
    assert H.minimize(X, greedy(X, Y).predict(X)).loss == 0


@pytest.mark.parametrize(
    ("model", "grid", "H"),
    [
        (DecisionTreeClassifier(max_depth=3), GRID, TREES),
        (DecisionTreeClassifier(max_depth=2), GRID, STUMPS),
        (DecisionTreeClassifier(max_depth=2), GRID, Boxes(GRID, STUMPS.classes, 1)),
        (DecisionTreeClassifier(max_depth=2), None, TREES),
        (DecisionTreeClassifier(max_depth=2), Grid.from_data(X, 5), TREES),
        (AdaBoostClassifier(n_estimators=5), GRID, TREES),
    ],
)
def test_nothing_else_is_taken_for_inside(model, grid, H):
    report = audit(ForcedRefit(model, H.classes, grid=grid), H, X, Y, RULE, seed=0, steps=1)
    assert report.membership[0] != "inside"


def test_a_sorted_table_is_shuffled_for_it():
    order = Y.argsort()
    report = audit(deeper, STUMPS, X[order], Y[order], RULE, seed=3, steps=1, outcome=True)
    assert report.outcome["oracle"]["error"] < 0.4


def test_labels_in_another_order_are_refused_wherever_they_come():
    frame, labels = pd.DataFrame(X), pd.Series(Y)[::-1]
    for use in STUMPS.minimize, Table, partial(audit, STUMPS.minimize, STUMPS):
        with pytest.raises(ValueError, match=r"y.loc\[X.index\]"):
            use(frame, labels)
    with pytest.raises(ValueError, match="index of weights"):
        STUMPS.minimize(frame, Y, pd.Series(X[:, 0])[::-1])
