import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from hypothesis_classes import Grid, Intervals, Stumps
from iwal_exact import IWAL, ActiveLearner, Paced, Passive
from iwal_exact.estimators import ActiveClassifier, ExactClassifier

ESTIMATORS = [ExactClassifier(), ActiveClassifier()]


def crossed(rows):
    """Labels that no single test predicts, and that a tree of depth 2 predicts exactly."""
    X = np.random.default_rng(0).integers(0, 6, (rows, 2)).astype(float)
    return X, np.where((X[:, 0] > 2) ^ (X[:, 1] > 2), "odd", "even")


@parametrize_with_checks(ESTIMATORS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_trees_reach_the_accuracy_that_the_poor_score_tag_waives(estimator):
    X, y = make_blobs(n_samples=300, random_state=0)
    assert clone(estimator).fit(X, y).score(X, y) > 0.83


@pytest.mark.filterwarnings("error:X does not have valid feature names")
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_scikit_learn_check_of_column_names(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize("seed", range(5))
def test_the_fit_has_the_least_weighted_loss(seed):
    rng = np.random.default_rng(seed)
    X, y, weights = rng.integers(0, 5, (30, 2)), rng.integers(0, 3, 30), rng.integers(0, 99, 30)
    least = min(
        weights[np.where(X[:, column] <= threshold, left, right) != y].sum()
        for column, threshold, left, right in np.ndindex(2, 5, 3, 3)
    )
    model = ExactClassifier("stumps").fit(X, y, weights)
    assert model.loss_ == weights[model.predict(X) != y].sum() == least


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_grid_search_in_a_pipeline_finds_the_depth(estimator):
    name = f"{type(estimator).__name__.lower()}__depth"
    search = GridSearchCV(make_pipeline(StandardScaler(), estimator), {name: [1, 2]}, cv=2)
    search.fit(*crossed(400))
    assert (search.best_params_, search.best_score_) == ({name: 2}, 1)


@pytest.mark.parametrize("kind", ["stumps", "intervals", "boxes", "rule-lists", "scorecards"])
def test_each_kind_takes_its_own_arguments(kind):
    X, y = [[0], [1], [2]], ["no", "yes", "yes"]
    with pytest.warns(UserWarning, match=f"is ignored: kind='{kind}'") as caught:
        model = ExactClassifier(kind, depth=3, max_tests=1, solver="cp-sat").fit(X, y)
    named = {str(warning.message).partition("=")[0] for warning in caught}
    taken = {name for name in ("max_tests", "solver") if hasattr(model.hypothesis_class_, name)}
    assert named == {"depth", "max_tests", "solver"} - taken
    assert type(model.hypothesis_class_).__name__.lower() == kind.replace("-", "")
    assert getattr(model.hypothesis_class_, "max_tests", 1) == 1
    assert model.predict(X).tolist() == y


def test_a_function_and_a_grid_give_any_class():
    grid = Grid([[0.5, 1.5]])
    model = ExactClassifier(lambda grid, classes: Intervals(grid, classes), grid=grid)
    assert str(model.fit([[0], [1], [2]], [0, 1, 0]).hypothesis_).count(".5") == 2


def test_text_and_missing_cells():
    frame = pd.DataFrame({"n": [1, None, 1, 2], "job": ["cook", "pilot", None, "cook"]})
    y = [True, False, False, True]
    model = ExactClassifier("stumps").fit(frame, y)
    assert (
        str(model.hypothesis_) == "if job == 'cook' then True else False (also if job is missing)"
    )
    rows = [[9, "a"], [10, "a"], [11, "b"]]
    assert str(model.fit(rows, [0, 1, 1]).hypothesis_) == "if x[0] <= 9 then 0 else 1"


@pytest.mark.parametrize(
    ("options", "rule"),
    [({}, IWAL()), ({"budget": 50}, Paced(50, 900)), ({"rule": Passive(0.2)}, Passive(0.2))],
)
def test_the_active_estimator_is_the_learner(options, rule):
    X, _ = crossed(900)
    y = X[:, 0] > 1
    model = ActiveClassifier("stumps", shuffle=False, random_state=4, **options).fit(X, y)
    H = Stumps(Grid.from_data(X), [False, True])
    learner = ActiveLearner(H, rule, 4, options.get("budget"))
    learner.run(X, y)
    assert np.flatnonzero(model.queried_).tolist() == (learner.sample.k - 1).tolist()
    assert (model.hypothesis_, model.n_labels_) == (learner.hypothesis, learner.n_labels)


def test_labels_that_were_not_asked_for_play_no_part():
    X, y = crossed(2000)
    model = ActiveClassifier(random_state=1).fit(X, y)
    assert model.n_labels_ == model.queried_.sum() < 1000
    again = ActiveClassifier(random_state=1).fit(X, np.where(model.queried_, y, "odd"))
    assert again.hypothesis_ == model.hypothesis_
    assert (again.queried_ == model.queried_).all()


def test_partial_fit_continues_one_stream_across_a_pickle_and_a_bad_batch():
    X, y = crossed(1000)
    whole = ActiveClassifier(shuffle=False, random_state=2).fit(X, y)
    model = ActiveClassifier(random_state=2).partial_fit(X[:400], y[:400], ["even", "odd"])
    model = pickle.loads(pickle.dumps(model))
    with pytest.raises(ValueError, match="'other'"):
        model.partial_fit(X[:3], ["odd", "odd", "other"])
    model.partial_fit(X[400:], y[400:])
    assert (model.queried_ == whole.queried_[400:]).all()
    assert (model.hypothesis_, model.n_labels_) == (whole.hypothesis_, whole.n_labels_)


@pytest.mark.parametrize(
    ("options", "y", "weights", "words"),
    [
        ({"kind": "forest"}, [0, 1, 1], None, "kind must be"),
        ({"depth": 0}, [0, 1, 1], None, "depth"),
        ({"kind": "scorecards"}, [0, 1, 2], None, "Only binary"),
        ({}, [1, 1, 1], None, "one class"),
        ({}, [0, 1, 1], [0, 1, -1], "row 2"),
    ],
)
def test_a_failed_fit_names_the_cause_and_leaves_no_old_answer(options, y, weights, words):
    X = [[0], [1], [2]]
    model = ExactClassifier("stumps").fit(X, [0, 0, 1]).set_params(**{"kind": "trees", **options})
    with pytest.raises(ValueError, match=words):
        model.fit(X, y, weights)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_partial_fit_warns_of_a_spent_budget_and_follows_a_raised_one():
    X, y = np.arange(40.0)[:, None], np.arange(40) % 2
    model = ActiveClassifier("stumps", rule=Passive(), budget=5)
    with pytest.warns(UserWarning, match="15 rows were not used"):
        model.partial_fit(X[:20], y[:20], [0, 1])
    assert model.set_params(budget=100).partial_fit(X[20:], y[20:]).n_labels_ == 25


@pytest.mark.parametrize("form", [list, pd.Series])
def test_a_missing_label_is_named_by_its_row(form):
    with pytest.raises(ValueError, match="y has no label at row 2"):
        ExactClassifier().fit(np.eye(4), form(["a", "b", None, "a"]))


@pytest.mark.parametrize("arguments", [(None, [0, 1]), ([[1j], [2j]], [0, 1]), ([[1], [2]], 1)])
def test_input_of_the_wrong_kind_is_a_value_error_as_in_scikit_learn(arguments):
    X, y = arguments
    with pytest.raises(ValueError, match=r"X|y"):
        ExactClassifier().fit(X and np.array(X), y)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 0.1, 2: 1000}, {0: 0, 1: 3, 2: 1, 9: 5}])
def test_class_weights_are_scikit_learns(class_weight):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 5, (60, 2)), rng.choice(3, 60, p=[0.7, 0.2, 0.1])
    weights = rng.integers(1, 9, 60)
    if class_weight == "balanced":
        by_class = weights.sum() / (3 * np.bincount(y, weights))
    else:
        by_class = compute_class_weight(class_weight, classes=np.arange(3), y=y)
    products = weights * by_class[y]
    least = min(
        products[np.where(X[:, column] <= threshold, left, right) != y].sum()
        for column, threshold, left, right in np.ndindex(2, 5, 3, 3)
    )
    model = ExactClassifier("stumps", class_weight=class_weight).fit(X, y, weights)
    assert float(model.loss_) == pytest.approx(least, rel=1e-12)
    assert products[model.predict(X) != y].sum() == pytest.approx(least, rel=1e-12)


def test_class_weights_are_the_streams_costs():
    X, _ = crossed(900)
    y = np.where((X[:, 0] > 3) & (X[:, 1] > 3), "rare", "usual")
    options = {"shuffle": False, "random_state": 4, "class_weight": {"rare": 20}}
    model = ActiveClassifier("stumps", **options).fit(X, y)
    learner = ActiveLearner(model.hypothesis_class_, seed=4, costs={("rare", "usual"): 20})
    assert model.queried_.tolist() == learner.run(X, y).queried.tolist()
    for class_weight, recall in (({"rare": 20}, 1), ("balanced", 1), (None, 0)):
        model.set_params(class_weight=class_weight).fit(X, y)
        assert (model.predict(X[y == "rare"]) == "rare").mean() == recall
    with pytest.raises(ValueError, match="partial_fit takes only a dict"):
        ActiveClassifier(class_weight="balanced").partial_fit(X, y, ["rare", "usual"])


@pytest.mark.parametrize("estimator", [ExactClassifier, ActiveClassifier])
@pytest.mark.parametrize(
    ("class_weight", "words"),
    [
        ("even", "must be a dict"),
        ({"1": 5}, r"names \['1'\], which y lacks"),
        ({1: -1}, r"class_weight\[1\] must be finite"),
        ({1: "5"}, r"class_weight\[1\] must be a number"),
        ({0: 0, 1: 0}, "all zero"),
    ],
)
def test_bad_class_weights_are_named(estimator, class_weight, words):
    with pytest.raises(ValueError, match=words):
        estimator(class_weight=class_weight).fit([[0], [1]], [0, 1])


def test_bins_are_balanced_by_default_but_not_in_a_pickle_without_the_parameter():
    X = np.maximum(np.arange(-180.0, 20), 0)[:, None]
    y = X[:, 0] > 9
    old = ExactClassifier("stumps", bins=8)
    del old.binning, old.class_weight
    old = pickle.loads(pickle.dumps(old))
    assert "binning='quantile'" in repr(old)
    models = {
        "balanced": [ExactClassifier(bins=8), ActiveClassifier(bins=8)],
        "quantile": [ActiveClassifier(bins=8, binning="quantile"), old, clone(old)],
    }
    grids = {binning: Grid.from_data(X, 8, binning=binning) for binning in models}
    assert grids["balanced"] != grids["quantile"]
    for binning, grid in grids.items():
        assert all(model.fit(X, y).hypothesis_class_.grid == grid for model in models[binning])


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_the_tags_admit_the_text_and_categories_that_fit_takes(estimator):
    tags = get_tags(estimator).input_tags
    assert (tags.string, tags.categorical) == (True, True)
    X = pd.DataFrame({"text": list("aabb"), "category": pd.Categorical(list("uvuv"))})
    assert clone(estimator).fit(X, [0, 1, 1, 0]).predict(X).tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_a_refit_on_an_array_forgets_the_names_of_a_frame(estimator):
    X, y = crossed(60)
    model = clone(estimator).fit(pd.DataFrame(X, columns=["a", "b"]), y).fit(X[:, :1], y)
    assert not hasattr(model, "feature_names_in_")
    assert model.n_features_in_ == 1
    assert len(model.predict(X[:, :1])) == len(y)
