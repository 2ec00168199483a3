import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from river import active, forest, linear_model, naive_bayes, preprocessing, tree
from skactiveml import pool, stream
from skactiveml.classifier import ParzenWindowClassifier, SklearnClassifier
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from examples.race import race
from iwal_exact import IWAL
from iwal_exact.approximate import Online
from iwal_exact.experiments import Learner, Table, run_experiment
from tests.experiments.test_experiments import PROBLEM, H, frame_table, stumps

IRIS = load_iris(as_frame=True)
NAMES = IRIS.target_names.tolist()
FLOWERS = Table(IRIS.data, IRIS.target_names[IRIS.target], held_out=0.4)  # 90 in the stream


def run(learners, table=FLOWERS, **options):
    return run_experiment(learners, table, **{"seeds": [3], "points": 1, **options}, progress=False)


def error_of(model, rows):
    X, y, X_test, y_test = FLOWERS.split(3)
    return np.mean(model.fit(X.iloc[rows], y[rows]).predict(X_test) != y_test)


def check_both_final_models(rows, **arguments):
    """The class, and the strategy's own model, are fitted to `rows`, beside random labels."""
    learners = {"H": Learner(stumps, **arguments), "own": Learner(**arguments)}
    results = run(learners)
    X, y, _, _ = FLOWERS.split(3)
    samples = rows, list(range(len(rows))), list(range(90))
    best = [stumps(X, NAMES).minimize(X.iloc[some], y[some]).hypothesis for some in samples]
    assert results.labels.tolist() == [len(rows), len(rows), 90] * 2
    assert results.hypothesis[:3].tolist() == list(map(str, best))
    assert results.error[3:].tolist() == [error_of(GaussianNB(), some) for some in samples]
    assert results.exact.tolist() == [True] * 3 + [False] * 3


def test_a_pool_strategy_asks_as_in_its_own_library():
    X, y, _, _ = FLOWERS.split(3)
    strategy = pool.UncertaintySampling("margin_sampling", missing_label="?", random_state=0)
    model = SklearnClassifier(GaussianNB(), classes=NAMES, missing_label="?")
    rows = list(range(10))
    for size in 4, 4, 1:
        told = np.where(np.isin(range(90), rows), y, "?")
        rows += strategy.query(X.to_numpy(), told, model, batch_size=size).tolist()
    for given in model, GaussianNB():
        check_both_final_models(rows, strategy=strategy, model=given, budget=19, batch_size=4)


def test_a_stream_strategy_asks_as_in_its_own_library_at_the_budgets_rate():
    X, y = FLOWERS.split(3)[:2]
    X, y = X.to_numpy(), np.searchsorted(NAMES, y)
    strategy, rows = stream.VariableUncertainty(budget=18 / 90), list(range(10))
    for k in range(10, 90):
        model = SklearnClassifier(GaussianNB(), classes=range(3)).fit(X[rows], y[rows])
        asked = strategy.query(X[[k]], model)
        strategy.update(X[[k]], asked)
        rows += [k] * len(asked)
    assert len(rows) > 18
    arguments = {"strategy": stream.VariableUncertainty(), "model": GaussianNB(), "budget": 18}
    check_both_final_models(rows[:18], **arguments)
    results = run(Learner(**arguments), points=[5, 14])[:3]
    assert results.rows_seen.tolist() == [5, 14, rows[17] + 1]
    assert results.labels.tolist() == [5, sum(row < 14 for row in rows), 18]


def test_a_river_sampler_asks_as_in_its_own_library_and_reads_text_and_gaps():
    table = frame_table()
    table = Table(table.X.assign(x=table.X.x.mask(table.X.index % 7 == 0)), table.y)
    model = preprocessing.OneHotEncoder() | linear_model.LogisticRegression()
    given = active.EntropySampler(model, discount_factor=30, seed=1)
    X, y, X_test, y_test = table.split(3)
    sampler, rows = given.clone(), []
    for k, (_, row) in enumerate(X.iterrows()):
        if k < 10 or sampler.query_one(dict(row.dropna()))[1]:
            sampler.learn_one(dict(row.dropna()), y[k] == "yes")
            rows.append(k)
    said = [sampler.predict_one(dict(row.dropna())) for _, row in X_test.iterrows()]
    results = run({"own": Learner(strategy=given), "H": Learner(stumps, strategy=given)}, table)
    assert 10 < len(rows) == results.labels[0] < 300
    assert results.error[0] == np.mean(said != (y_test == "yes"))
    best = stumps(X, table.classes).minimize(X.iloc[rows], y[rows]).hypothesis
    assert results.hypothesis[3] == str(best)


def test_a_function_sees_only_the_labels_that_it_asked_for():
    X, y, _, _ = FLOWERS.split(3)
    truth, calls = np.searchsorted(NAMES, y), []

    def last_rows(X, y, batch_size):
        calls.append((y.copy(), batch_size))
        assert X.index.tolist() == list(range(90))  # the table's own index gives its labels away
        rows = np.flatnonzero(np.isnan(y))[::-1][:3]  # more than the budget allows
        y[:] = 0
        X.iloc[:] = 0
        return rows

    learner = Learner(stumps, strategy=last_rows, budget=7, batch_size=lambda n: n + 2)
    results = run(learner, points=[45])
    for (told, size), n, wanted in zip(calls, (0, 3, 6), (2, 4, 1), strict=True):
        np.testing.assert_array_equal(told, np.where(np.arange(90) >= 90 - n, truth, np.nan))
        assert size == wanted
    assert results.labels[:2].tolist() == [3, 7]
    assert results.hypothesis[1] == str(stumps(X, NAMES).minimize(X[-7:], y[-7:]).hypothesis)

    def first_of_each_batch(X, y, candidates):
        calls.append((X.values.tolist(), y.tolist(), candidates.values.tolist()))
        return np.arange(len(candidates)) == 0

    calls.clear()
    run(Learner(stumps, strategy=first_of_each_batch, batch_size=40))
    assert calls == [
        (X.values[:k:40].tolist(), truth[:k:40].tolist(), X.values[k : k + 40].tolist())
        for k in (0, 40, 80)
    ]


@pytest.mark.parametrize(("budget", "labels"), [(0, 0), (4, 4), (12, 12), (None, 90)])
def test_the_warm_up_counts_towards_the_budget(budget, labels):
    def always(candidates, model):
        return model.predict(candidates) >= 0

    learner = Learner(strategy=always, model=KNeighborsClassifier(), budget=budget, batch_size=30)
    results = run(learner, points=[2])
    assert results.labels[:2].tolist() == [min(labels, 2), labels]


def test_the_warm_up_lasts_until_two_labels_differ():
    table = Table(np.arange(100.0), np.arange(100) % 40 == 0)
    first = table.split(3)[1].argmax()
    learner = Learner(strategy=lambda model: [], model=LogisticRegression(), warm_up=2)
    assert run(learner, table).labels[0] == first + 1 > 2


def test_class_weights_name_the_callers_labels():
    table = Table(np.zeros(60), [1, 1, 2] * 20)
    model = DecisionTreeClassifier(class_weight={1: 1, 2: 50})
    results = run(Learner(strategy=pool.RandomSampling(), model=model, batch_size=50), table)
    assert results.error[0] == np.mean(table.split(3)[3] != 2)


def test_costs_reach_the_class_and_the_measure():
    costs = {(1, 0): 30}
    learner = Learner(H, strategy=lambda X: range(50), budget=50)
    results = run(learner, PROBLEM, rows=200, costs=costs)
    best = H.minimize(*PROBLEM.sample(50, seed=3), costs=costs).hypothesis
    assert results.error[0] == PROBLEM.error(best, costs=costs)


def unseeded():
    trees = {"model": RandomForestClassifier(3), "budget": 16, "batch_size": 3}
    return {
        "committee": Learner(strategy=pool.QueryByCommittee(), **trees),
        "clusters": Learner(stumps, strategy=pool.TypiClust(), budget=12, batch_size=6),
        "split": Learner(strategy=stream.Split(), **trees),
        "probabilistic": Learner(
            strategy=stream.StreamProbabilisticAL(), model=ParzenWindowClassifier(), budget=13
        ),
        "river": Learner(strategy=active.EntropySampler(forest.AMFClassifier(2), 0.3)),
        "rng": Learner(stumps, strategy=lambda candidates, rng: rng.random() < 0.3),
        "global": Learner(stumps, strategy=lambda candidates: np.random.rand() < 0.3),  # noqa: NPY002
    }


def test_a_seed_gives_one_run_and_the_callers_objects_stay_as_they_were(tmp_path):
    def state(learners):
        objects = [(each.strategy, each.model) for each in list(learners.values())[:5]]
        return pickle.dumps((objects, FLOWERS.X.to_numpy(), np.random.get_state()))  # noqa: NPY002

    learners = unseeded()
    before = state(learners)
    first = run(learners, folder=tmp_path)
    assert state(learners) == before
    np.random.rand()  # noqa: NPY002
    for options in {}, {"folder": tmp_path}:
        pd.testing.assert_frame_equal(run(unseeded(), **options), first, check_exact=True)
    assert len(list(tmp_path.iterdir())) == len(learners)
    assert run(learners["rng"], seeds=3).labels[::3].nunique() > 1


def test_a_trained_model_starts_afresh():
    trained = tree.HoeffdingTreeClassifier()
    for row, label in zip(IRIS.data.to_dict("records"), IRIS.target, strict=True):
        trained.learn_one(row, label)
    runs = (run(Learner(strategy=active.EntropySampler(m))) for m in (trained, trained.clone()))
    pd.testing.assert_frame_equal(*runs)


def test_a_folder_tells_strategies_apart(tmp_path):
    usual = {"strategy": pool.UncertaintySampling(), "model": GaussianNB(), "budget": 11}
    changes = [
        {},
        {"H": stumps},
        {"H": stumps, "strategy": pool.UncertaintySampling("entropy")},
        {"H": stumps, "strategy": lambda: []},
        {"H": stumps, "strategy": lambda: ()},
        {"H": stumps, "model": GaussianNB(var_smoothing=0.1)},
        {"H": stumps, "batch_size": 2},
        {"H": stumps, "warm_up": 9},
    ]
    run({str(i): Learner(**usual | each) for i, each in enumerate(changes)}, folder=tmp_path)
    assert len(list(tmp_path.iterdir())) == len(changes)


def test_an_online_model_is_its_own_stand_in():
    model = tree.HoeffdingTreeClassifier()
    pd.testing.assert_frame_equal(run(Learner(model)), run(Learner(Online(model, NAMES))))


MARGIN = pool.UncertaintySampling()
SAMPLER = active.EntropySampler(linear_model.LogisticRegression())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"H": None}, "H must be"),
        ({"H": LogisticRegression(), "strategy": MARGIN}, "classifier is model="),
        ({"rule": MARGIN}, "as strategy="),
        ({"model": GaussianNB()}, "as strategy="),
        ({"strategy": pool.UncertaintySampling}, "strategy must be"),
        ({"strategy": "margin"}, "strategy must be"),
        ({"strategy": MARGIN, "rule": IWAL(2)}, "takes no rule"),
        ({"strategy": MARGIN}, "as model="),
        ({"strategy": MARGIN, "model": GaussianNB}, "model must be"),
        ({"strategy": MARGIN, "model": LogisticRegression(C=-1)}, "'C' parameter"),
        ({"strategy": MARGIN, "model": tree.HoeffdingTreeClassifier()}, "no model of river"),
        ({"H": None, "strategy": pool.RandomSampling()}, "as model="),
        ({"strategy": pool.RandomSampling(), "batch_size": 0}, "batch_size"),
        ({"strategy": pool.RandomSampling(), "warm_up": -1}, "warm_up"),
        ({"strategy": stream.PeriodicSampling(), "pool": True}, "for a stream"),
        ({"strategy": SAMPLER, "model": GaussianNB()}, "its own classifier"),
        ({"strategy": SAMPLER}, "for two labels, but there are 3"),
        ({"strategy": lambda rows: [0]}, "needs the argument 'rows'"),
        ({"strategy": lambda candidates, batch_size: [0]}, "batch_size"),
        ({"strategy": lambda X: None}, "must return True or False"),
        ({"strategy": lambda X: [0.5]}, "positions among"),
        ({"strategy": lambda X: -1}, "positions among"),
        ({"strategy": lambda candidates: [0]}, "must return True or False"),
        ({"strategy": lambda X: [90]}, "each of the 90 rows"),
        ({"strategy": lambda X: [0]}, "already have a label"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        run(Learner(**{"H": stumps} | arguments))


def test_scikit_activeml_is_not_given_text():
    with pytest.raises(ValueError, match=r"only numbers.*get_dummies"):
        run(Learner(stumps, strategy=pool.RandomSampling()), frame_table())


def test_the_example_gives_the_same_numbers_on_two_workers():
    alone, shared = (race(rows=300, budget=20, seeds=1, points=2, workers=n) for n in (1, 2))
    pd.testing.assert_frame_equal(alone, shared, check_exact=True)
    assert alone.groupby("learner").exact.all().sum() == 2 < alone.learner.nunique() == 5
    assert len(Path(race.__code__.co_filename).read_text().splitlines()) < 40


def test_a_folder_tells_a_strategys_own_model_from_a_class(tmp_path):
    model = naive_bayes.GaussianNB()
    for fitted in None, model:  # only a class is given the costs
        learner = Learner(fitted, strategy=lambda candidates: [True], model=model, budget=12)
        run(learner, folder=tmp_path)
    assert len(list(tmp_path.iterdir())) == 2
