import pickle
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from river import forest, linear_model, multiclass, naive_bayes, preprocessing, tree
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.naive_bayes import GaussianNB

from hypothesis_classes import Grid, Stumps
from iwal_exact import IWAL, ActiveLearner, audit
from iwal_exact.approximate import ForcedRefit, Online
from tests.fixtures import FIXTURES

CLASSES = ["spam", "ham"]  # not in sorted order, as a model's scores are
RULE = IWAL(c0=0.02)


def table(n, seed=0, n_classes=2):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 2)), columns=["a", "b"])
    score = X.a + 0.5 * X.b + 0.3 * rng.normal(size=n)
    return X, np.array([*CLASSES, "junk"])[np.digitize(score, [-0.3, 0.7][: n_classes - 1])]


def logistic():
    return preprocessing.StandardScaler() | linear_model.LogisticRegression()


class Centroids:
    """The least that a model can be, and a record of all that any copy of it was asked."""

    updates = []  # noqa: RUF012
    n_predictions = 0

    def __init__(self):
        self.sums, self.weights = {}, {}

    def learn_one(self, x, y, w=1.0):
        Centroids.updates.append((x, y, w))
        self.sums[y] = self.sums.get(y, 0) + w * x["a"]
        self.weights[y] = self.weights.get(y, 0) + w

    def predict_proba_one(self, x):
        Centroids.n_predictions += 1
        near = {y: np.exp(-((x["a"] - s / self.weights[y]) ** 2)) for y, s in self.sums.items()}
        return {y: each / sum(near.values()) for y, each in near.items()}

    def predict_one(self, x):
        shares = self.predict_proba_one(x)
        return max(shares, key=shares.get)


@pytest.fixture(autouse=True)
def _fresh_record():
    Centroids.updates, Centroids.n_predictions = [], 0


def test_a_stream_updates_once_for_each_label_with_its_weight():
    X, y = table(600)
    learner = ActiveLearner(Online(Centroids(), CLASSES), RULE, seed=0)
    assert not learner.run(X, y).exact
    assert np.mean(learner.predict(X) != y) < 0.2
    sample = learner.sample
    rows = X.iloc[sample.k - 1].to_dict("records")
    assert Centroids.updates == list(zip(rows, sample.y, sample.weight, strict=True))
    assert sample.weight.max() > 2
    assert learner.n_labels < 300


def test_an_audit_updates_once_for_each_label_and_its_work_is_linear():
    work = []
    for n in 300, 1200:
        X, y = table(n)
        Centroids.updates, Centroids.n_predictions = [], 0
        H = Stumps(Grid.from_data(X), CLASSES)
        report = audit(Centroids(), H, X, y, IWAL(c0=1e9), seed=0, steps=5, outcome=False)
        assert len(Centroids.updates) == n - 1 == report.n_labels - 1
        work.append(Centroids.n_predictions)
    assert work[1] < 4.5 * work[0]


def test_a_streams_work_is_linear_in_its_labels():
    X, y = table(1500)
    ActiveLearner(Online(Centroids(), CLASSES), IWAL(c0=1e9), seed=0).run(X, y, trace=True)
    assert 1500 < Centroids.n_predictions < 30 * 1500


def refitted(model, X, y, weights):
    model = deepcopy(model)
    for x, label, weight in zip(X.to_dict("records"), y, weights, strict=True):
        model.learn_one(x, label, w=weight)
    return model


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("seed", range(3))
def test_the_gap_is_the_true_loss_of_the_shifted_model(n_classes, seed):
    X, y = table(72, seed, n_classes)  # a size at which the sample is scored
    weights = np.random.default_rng(seed).integers(1, 9, len(y))
    H = Online(Centroids(), [*CLASSES, "junk"][:n_classes])
    oracle = H.oracle()
    oracle.add_many(H.encode(X), H.labels.encode(y), weights * 2**24)
    model = refitted(Centroids(), X, y, weights)

    def ranked(x):
        (top, first), (second, other), *_ = sorted(
            ((p, label) for label, p in model.predict_proba_one(x).items()), reverse=True
        )
        return first, other, top - second

    for x in table(8, 99)[0].to_dict("records"):
        label, _, margin = ranked(x)
        gap = 0
        shifted = []
        for row, truth, weight in zip(X.to_dict("records"), y, weights, strict=True):
            first, other, lead = ranked(row)
            shifted.append(other if first == label and lead <= margin * 1.00001 else first)
            gap += weight * (int(shifted[-1] != truth) - int(first != truth))
        best, challenger, found = oracle.compare(H.encode([x])[0])
        assert found == max(gap, 0) * 2**24
        assert challenger.hypothesis.predict(X).tolist() == shifted
        assert best.hypothesis.predict([x])[0] == label != challenger.hypothesis.predict([x])[0]


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (logistic(), 2),
        (tree.HoeffdingTreeClassifier(grace_period=20), 3),
        (multiclass.OneVsRestClassifier(linear_model.LogisticRegression()), 3),
        (naive_bayes.GaussianNB(), 2),
        (SGDClassifier(alpha=0.05), 2),
        (SGDClassifier("log_loss", alpha=0.05), 3),
    ],
    ids=lambda each: type(each).__name__,
)
def test_real_models_learn_and_are_left_as_they_were(model, n_classes):
    X, y = table(150, n_classes=n_classes)
    X = X if hasattr(model, "learn_one") else X.to_numpy()
    before = pickle.dumps(model)
    H = Stumps(Grid.from_data(X), [*CLASSES, "junk"][:n_classes])
    report = audit(model, H, X, y, RULE, seed=0, steps=6)
    assert pickle.dumps(model) == before
    assert report.disagrees.all()
    assert report.outcome["oracle"]["random_error"] < 0.45
    assert not report.first_failure().passes(model)


def test_an_audit_judges_the_model_that_a_refit_would_give():
    X, y = table(120)
    H = Stumps(Grid.from_data(X), CLASSES)

    class Refit:
        def __init__(self, X, y, weights, forbid):
            self.model = refitted(logistic(), X, y == CLASSES[1], weights)

        def predict(self, X):
            return [CLASSES[self.model.predict_one(x)] for x in X.to_dict("records")]

    online, refit = (audit(o, H, X, y, RULE, seed=0, steps=8) for o in (logistic(), Refit))
    assert online.excess_loss.any()
    assert online.excess_loss.tolist() == refit.excess_loss.tolist()


def test_partial_fit_gets_the_weights():
    X, y = table(40)
    weights = np.arange(1.0, 41)
    expected = SGDClassifier(random_state=0)
    for i in range(40):
        expected.partial_fit(X[i : i + 1], y[i : i + 1], CLASSES, weights[i : i + 1])
    found = Online(SGDClassifier(), CLASSES)(X, y, weights).model
    assert found.coef_.tolist() == expected.coef_.tolist()


def test_a_model_with_no_seed_gives_one_run():
    X, y = table(40)
    first, second = (Online(forest.ARFClassifier(2), CLASSES)(X, y).model for _ in range(2))
    rows = X.to_dict("records")
    assert list(map(first.predict_proba_one, rows)) == list(map(second.predict_proba_one, rows))


def test_a_hypothesis_stays_as_it_was_handed_out():
    X, y = table(300)
    learner = ActiveLearner(Online(logistic(), CLASSES), RULE, seed=0)
    learner.run(X[:5], y[:5])
    early = learner.hypothesis
    predicted = early.predict(X)
    learner.run(X[5:], y[5:])
    assert (early.predict(X) == predicted).all()
    assert (learner.predict(X) != predicted).any()


def test_asking_row_by_row_and_resuming_change_nothing(tmp_path):
    X, y = table(300)
    H = Online(logistic(), CLASSES)
    whole = ActiveLearner(H, RULE, seed=1)
    whole.run(X, y)
    learner = ActiveLearner(H, RULE, seed=1)
    for x, label in zip(X[:150].to_dict("records"), y, strict=False):
        if (decision := learner.ask(x)).query:
            learner.tell(decision.k, label)
    learner.save(tmp_path / "job")
    for resumed in ActiveLearner.load(tmp_path / "job", H=H), pickle.loads(pickle.dumps(learner)):
        resumed.run(X[150:], y[150:])
        assert resumed.sample.weight.tolist() == whole.sample.weight.tolist()


def test_an_update_that_fails_is_not_half_kept(monkeypatch):
    X, y = table(60)
    H = Online(Centroids(), CLASSES)
    whole = ActiveLearner(H, RULE, seed=1)
    whole.run(X, y)
    learner = ActiveLearner(H, RULE, seed=1)
    learner.run(X[:3], y[:3])

    def interrupted(self, x, y, w):
        self.sums[y] = 1e9
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Centroids, "learn_one", interrupted)
        with pytest.raises(KeyboardInterrupt):
            learner.run(X[3:], y[3:])
    learner.run(X[learner.n_seen :], y[learner.n_seen :])
    assert learner.sample.weight.tolist() == whole.sample.weight.tolist()


def test_a_model_that_cannot_yet_tell_rows_apart_keeps_asking():
    X, _ = table(200)
    learner = ActiveLearner(Online(tree.HoeffdingTreeClassifier(), CLASSES), seed=0)
    learner.run(X, ["ham"] * 200)
    assert learner.n_labels == 200


def test_a_model_with_no_scores_and_no_weights_queries_every_row_and_says_so():
    class Last:
        def learn_one(self, x, y):
            self.label = y

        def predict_one(self, x):
            return self.label

    learner = ActiveLearner(Online(Last(), CLASSES), RULE, seed=0)
    learner.run(*table(50))
    assert learner.n_labels == 50
    assert "takes no weights" in str(learner.hypothesis)


def test_rows_reach_river_by_name_and_without_missing_cells():
    X = pd.DataFrame({"a": [1.5, 2.5], "town": ["Oslo", None], "n": [np.nan, 3]})
    Online(Centroids(), CLASSES)(X, CLASSES)
    assert [x for x, _, _ in Centroids.updates] == [{"a": 1.5, "town": "Oslo"}, {"a": 2.5, "n": 3}]


def test_a_grids_tests_can_be_the_features():
    X, y = table(80)
    grid = Grid.from_data(X, 4)
    for model in logistic(), GaussianNB():
        assert Online(model, CLASSES, grid=grid)(X, y).predict(X).shape == (80,)
    assert len(Online(logistic(), CLASSES, grid=grid)(X, y).model[-1].weights) == len(grid)


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: Online(LogisticRegression(), CLASSES), TypeError, "ForcedRefit"),
        (lambda: Online(SGDClassifier, CLASSES), TypeError, "such as"),
        (lambda: Online(preprocessing.StandardScaler(), CLASSES), TypeError, "classifier"),
        (lambda: Online(logistic(), "abc"), (TypeError, ValueError), "classes"),
        (lambda: Online(logistic(), [*"abc"]), ValueError, "OneVsRest"),
        (lambda: ForcedRefit(logistic(), CLASSES), TypeError, "Online"),
    ],
)
def test_mistakes_are_named(make, error, words):
    with pytest.raises(error, match=words):
        make()


def stored_objects():
    """What `online-1.pickle` holds."""
    X, y = table(60)
    learner = ActiveLearner(Online(Centroids(), CLASSES), RULE, seed=0)
    learner.run(X[:30], y[:30])
    H = Stumps(Grid([[0], [0]], names=["a", "b"]), CLASSES)
    decision = learner.ask(X[30:31])
    return learner, decision.challenger, audit(Centroids(), H, X, y, RULE, seed=0, steps=3)


def test_a_stored_learner_challenger_and_report_open():
    stored = pickle.loads((FIXTURES / "online-1.pickle").read_bytes())
    X, y = table(60)
    views = []
    for learner, challenger, report in stored, stored_objects():
        learner.run(X[31:], y[31:])
        views.append([learner.sample.k.tolist(), challenger.predict(X).tolist(), str(report)])
    assert views[0] == views[1]
