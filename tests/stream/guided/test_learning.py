"""`Guided` as a rule: what it asks, what it learns, and where it can be used."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import LogisticRegression

import hypothesis_classes as hc
from iwal_exact import IWAL, ActiveLearner, Guided, Passive, audit
from iwal_exact._stream.guided import fit, steering
from iwal_exact.approximate import ForcedRefit
from iwal_exact.estimators import ActiveClassifier
from iwal_exact.experiments import Learner, Table, run_experiment
from iwal_exact.plots import query_probability
from tests.stream.guided.sources import CLASSES, STUMPS, cut_at, rows, standing
from tests.streams import ask_and_tell


def regrets(rule, budget, seeds=range(12), noise=0.05):
    """Of a stump among 3 × 63 thresholds."""
    H = hc.Stumps(hc.Grid([np.arange(1, 64) / 64] * 3), CLASSES)
    X_test, y_test = rows(5000, 99, 0)
    for seed in seeds:
        learner = ActiveLearner(H, rule, seed, budget)
        learner.run(*rows(60 * budget, seed, noise))
        yield np.mean(learner.predict(X_test) != y_test)


def test_it_needs_fewer_labels_than_random_ones():
    assert np.mean(list(regrets(Guided(), 50))) < np.mean(list(regrets(Passive(0.04), 50))) / 2


class Contrary(BaseEstimator):
    """Sure of a rule that has nothing to do with the labels."""

    def fit(self, X, y):
        return self

    def predict_proba(self, X):
        return np.eye(2)[1 * (X[:, 0] > 0.3)]


def test_a_useless_guide_does_no_harm():
    useless = np.mean(list(regrets(Guided(guide=Contrary()), 80, noise=0.1)))
    assert useless <= 1.2 * np.mean(list(regrets(Passive(0.04), 80, range(60), noise=0.1)))


@pytest.mark.parametrize("rate", [0.01, 0.04, 0.5, 1])
def test_it_asks_about_its_share_of_the_rows(rate):
    n_rows = int(250 / rate)
    result = ActiveLearner(STUMPS, Guided(rate), seed=0).run(*rows(n_rows), trace=True)
    assert result.probability.mean() == pytest.approx(rate, rel=0.15)
    assert result.probability.min() >= rate / 10
    assert rate == 1 or result.probability.max() > 1.5 * rate


@pytest.mark.parametrize("tolerance", [None, 0.05])
def test_the_weights_are_unbiased(tolerance):
    errors = []
    for seed in range(25):
        X, y = rows(500, seed)
        learner = ActiveLearner(STUMPS, Guided(0.3, None), seed, tolerance=tolerance)
        learner.run(X, y)
        seen, sample = learner.n_seen, learner.sample
        errors.append(sample.weight @ (sample.y == "yes") - np.sum(y[:seen] == "yes"))
    assert abs(np.mean(errors)) < 4 * np.std(errors) / np.sqrt(len(errors))


def test_both_minimisers_and_the_gap_are_exact_on_the_tally():
    X, y = rows(900)
    learner = ActiveLearner(STUMPS, Guided(), seed=0)
    learner.run(X[:880], y[:880])
    members = list(STUMPS)
    for x in X[880:]:
        decision = learner.ask(x)
        (plan,) = learner._steering._plans.values()
        tally = plan.fit
        everywhere = np.arange(len(tally.gains))
        gained = {
            h: tally.gains[everywhere, h.predict_encoded(tally.distinct.rows)].sum()
            for h in members
        }
        rivals = [h for h in members if h.predict([x])[0] != decision.prediction]
        assert gained[decision.best] == max(gained.values())
        assert gained[decision.challenger] == max(map(gained.get, rivals))
        lead = (gained[decision.best] - gained[decision.challenger]) / 2**16
        assert decision.gap == pytest.approx(lead / tally.n_seen)


def mixed_table(n_rows):
    rng = np.random.default_rng([0, 1])
    X = pd.DataFrame({"age": rng.integers(90, size=n_rows), "job": rng.choice(list("abc"), n_rows)})
    X["score"] = np.where(rng.random(n_rows) < 0.1, np.nan, rng.random(n_rows))
    y = np.where(X.age > 60, "old", np.where(X.job == "a", "a", "rest"))
    return X, np.where(rng.random(n_rows) < 0.05, "rest", y)


@pytest.mark.parametrize("costs", [None, {("old", "rest"): 3, ("a", "old"): 0.5}])
@pytest.mark.parametrize("tolerance", [None, 0.1])
def test_ask_and_run_decide_alike_in_any_pieces(costs, tolerance):
    X, y = mixed_table(700)
    H = hc.Trees(hc.Grid.from_data(X, 6), ["a", "old", "rest"])
    whole, pieces, asked = (
        ActiveLearner(H, Guided(0.15), 3, costs=costs, tolerance=tolerance) for _ in range(3)
    )
    result = whole.run(X, y, trace=True)
    X, y = X[: result.n_rows], y[: result.n_rows]
    for start in range(0, len(y), 37):
        pieces.run(X[start : start + 37], lambda row, start=start: y[start + row])
        standing(pieces)  # looking changes nothing
    decisions = ask_and_tell(asked, X.to_dict("records"), y)
    assert [decision.probability for decision in decisions] == result.probability.tolist()
    assert [decision.gap for decision in decisions] == pytest.approx(result.gap)
    assert repr(standing(whole)) == repr(standing(pieces)) == repr(standing(asked))
    assert tolerance is None or whole.proven_tolerance < 0.5


GRID = hc.Grid([[0.25, 0.5, 0.75]] * 3)
KINDS = {
    "intervals": lambda: hc.Intervals(GRID, CLASSES),
    "deep trees": lambda: hc.Trees(hc.Grid([np.arange(1, 24) / 24] * 3), CLASSES, depth=3),
    "boxes": lambda: hc.Boxes(GRID, CLASSES),
    "rule lists": lambda: hc.RuleLists(GRID, CLASSES, length=2),
    "scorecards": lambda: hc.Scorecards(GRID, CLASSES, max_tests=2),
    "halfspaces": lambda: hc.Halfspaces.from_data(rows(200)[0][:, :2], CLASSES),
    "enumerated": lambda: hc.Enumerated([cut_at(t) for t in (0.1, 0.3, 0.5, 0.9)], CLASSES),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_class_learns_and_proves(kind):
    X, y = rows(3000, noise=0.02)
    X = X[:, :2] if kind == "halfspaces" else X
    learner = ActiveLearner(KINDS[kind](), Guided(0.1), seed=0, tolerance=0.12)
    learner.run(X, y)
    assert learner.certified
    assert np.mean(learner.predict(X) != y) < 0.14


def test_a_list_may_answer_in_free_text():
    rng = np.random.default_rng(1)
    y = np.char.add("answer ", rng.integers(2000, size=4000).astype(str))
    slips = np.char.add("slip ", rng.integers(50, size=(4000, 3)).astype(str))
    votes = np.where(rng.random((4000, 3)) < [0.4, 0.15, 0.3], slips, y[:, None])
    votes = pd.DataFrame(votes, columns=["a", "b", "c"])
    H = hc.Candidates.from_predictions(votes)
    learner = ActiveLearner(H, seed=0, tolerance=0.03)
    learner.run(votes, y)
    assert learner.certified
    assert learner.hypothesis == H["b"]
    assert learner.n_labels < 300
    learner.prove(0.03, "a")
    learner.run(votes[learner.n_seen :], y[learner.n_seen :])
    assert learner.refuted


def test_costs_move_the_rule():
    rng = np.random.default_rng(1)
    X = rng.random((8000, 3))
    y = np.take(CLASSES, rng.random(8000) < X[:, 1])
    learner = ActiveLearner(STUMPS, Guided(), seed=0, costs={("yes", "no"): 4})
    learner.run(X, y)
    assert np.mean(learner.predict(X) == "yes") == pytest.approx(0.8, abs=0.13)


def test_a_long_stream_keeps_few_of_its_rows(monkeypatch):
    monkeypatch.setattr(steering, "_ROWS_KEPT", 200)
    monkeypatch.setattr(fit, "_MOST_TAUGHT", 60)
    monkeypatch.setattr(fit, "_MOST_TALLIED", 120)
    for tolerance in None, 1e-4:
        learner = ActiveLearner(STUMPS, Guided(0.01), seed=0, tolerance=tolerance)
        learner.run(*rows(40_000))
        assert len(learner._stream.record.rows(0, 40_000).k) < 4000
        assert learner._stream.record.is_whole(40_000)
        assert str(learner.hypothesis) == "if x[1] <= 0.5 then 'no' else 'yes'"


def test_an_estimate_knows_the_floor():
    learner = ActiveLearner(STUMPS, Guided(0.2), seed=0)
    learner.run(*rows(5000))
    estimate = learner.estimate_error(cut_at(0.6))
    assert 0.05 < estimate.low < 0.14 < estimate.high < 0.25


def test_it_works_in_an_estimator_an_experiment_and_a_figure():
    X, y = rows(2000)
    rule = Guided(0.05, LogisticRegression())
    model = clone(ActiveClassifier("stumps", rule=rule, random_state=0)).fit(X, y)
    assert model.score(X, y) > 0.92
    assert 70 < model.n_labels_ < 130
    results = run_experiment({"guided": Learner(STUMPS, Guided())}, Table(X, y), seeds=2, points=2)
    assert results.query("sampling == 'active' and rows == 1500").error.max() < 0.1
    before = standing(model.learner_)
    line = query_probability(model.learner_, X[:300], 1).axes[0].lines[0]
    assert abs(line.get_xdata()[np.argmax(line.get_ydata())] - 0.5) < 0.1
    assert standing(model.learner_) == before


def test_the_default_is_the_papers_unless_there_is_a_tolerance():
    assert ActiveLearner(STUMPS).rule == ActiveLearner(STUMPS, confidence=0.9).rule == IWAL()
    assert ActiveLearner(STUMPS, tolerance=0.01).rule == Guided(0.04, "auto")


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: Guided(0), "rate"),
        (lambda: Guided(4), "rate"),
        (lambda: Guided(guide=LogisticRegression), "guide must be"),
        (lambda: ActiveLearner(STUMPS, Guided), "pass an instance"),
        (lambda: ActiveLearner(ForcedRefit(LogisticRegression(), CLASSES), Guided()), "exact"),
        (lambda: ActiveLearner(hc.Candidates(2, CLASSES), Guided(guide=Contrary())), "votes"),
        (lambda: ActiveLearner(STUMPS, IWAL(), tolerance=0.01), "chooses its own labels"),
        (lambda: ActiveLearner(STUMPS, tolerance=1), "one point is 0.01"),
        (lambda: ActiveLearner(STUMPS, tolerance=0), "above 0"),
        (lambda: ActiveLearner(STUMPS, tolerance=0.01, confidence=95), "confidence"),
        (lambda: ActiveLearner(STUMPS).prove(0.01, ["no", "yes"]), "new rows will come"),
        (lambda: ActiveLearner(STUMPS, keep_sample=False).prove(0.01), "keep_sample"),
        (lambda: audit(lambda *_: None, STUMPS, *rows(20), rule=Guided()), "prove"),
    ],
)
def test_mistakes_are_named(action, message):
    with pytest.raises((TypeError, ValueError), match=message):
        action()
