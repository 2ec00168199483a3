import copy
import math
import pickle
from types import SimpleNamespace

import numpy as np
import pytest

from examples.variance_rule import VarianceAware
from hypothesis_classes import Candidates
from iwal_exact import (
    IWAL,
    ActiveCover,
    ActiveLearner,
    CheckpointError,
    OracularCAL,
    audit,
    audit_log,
)
from iwal_exact.experiments import Learner, Table, run_experiment
from tests.naive import algorithm
from tests.streams import ask_and_tell, noisy_stream, state

H, X, y = noisy_stream(150)


class Smoothed:
    """Its P depends on every row that it has been shown."""

    def __init__(self):
        self.ks, self.level = [], 0.0

    def probability_at(self, step):
        self.ks.append(step.k)
        self.level = 0.8 * self.level + step.gap + step.best_error + step.x[0] / 10
        return 1 / (1 + self.level)


class Saved(Smoothed):
    def get_state(self):
        return {"ks": self.ks, "level": self.level}

    def set_state(self, state):
        self.ks, self.level = state["ks"], state["level"]


def finished(learner):
    learner.run(X[learner.n_seen :], y[learner.n_seen :])
    return state(learner)


@pytest.mark.parametrize("costs", [None, {(1, 0): 4, (0, 0): 0.5}])
def test_a_step_shows_what_the_reference_computes(costs):
    members, largest = [h.predict(X).tolist() for h in H], algorithm.largest_cost(costs, [0, 1])
    checked = []

    def probability_at(step):
        sample, t, at = step.sample, max(step.k - 1, 1), step.k - 1

        def terms(h):
            rows = zip(sample.k, sample.y, sample.weight, strict=True)
            return np.array([w * algorithm.cost(costs, c, h[k - 1]) for k, c, w in rows]) / largest

        best, rival = step.best.predict(X), step.challenger.predict(X)
        extra = np.append(terms(rival) - terms(best), np.zeros(t - len(sample)))
        assert (step.x.tolist(), step.n_labels) == (X[at].tolist(), len(sample))
        assert step.prediction == best[at] != rival[at]
        assert step.best_error == pytest.approx(min(terms(h).sum() for h in members) / t)
        assert step.best_error == pytest.approx(terms(best).sum() / t)
        assert step.gap == pytest.approx(extra.mean())
        assert step.gap_variance == pytest.approx(extra.var() / t)
        checked.append(step.k)
        return IWAL(0.01).probability(step.gap, step.k)

    learner = ActiveLearner(H, SimpleNamespace(probability_at=probability_at), 0, costs=costs)
    twin = ActiveLearner(H, IWAL(0.01), 0, costs=costs)
    assert learner.run(X[:50], y[:50]).queried.tolist() == twin.run(X, y).queried[:50].tolist()
    assert checked == list(range(1, 51))


def test_a_rule_pays_only_for_what_it_reads(monkeypatch):
    learner = ActiveLearner(H, SimpleNamespace(probability_at=lambda step: step.x[0]), 0)
    for question in ("gap", "best", "best_avoiding"):
        monkeypatch.setattr(learner._stream.oracle, question, None)
    learner.run(X, y)
    assert learner.sample.weight == pytest.approx(1 / learner.sample.X[:, 0])


def test_a_step_without_a_challenger_and_one_kept_too_long():
    steps = []
    rule = SimpleNamespace(probability_at=lambda step: steps.append(step) or step.gap_variance + 1)
    ActiveLearner(Candidates(2, [0, 1]), rule, 0).run([[1, 1]], [0])
    assert (steps[0].gap, steps[0].challenger, steps[0].x.tolist()) == (math.inf, None, [1, 1])
    with pytest.raises(RuntimeError, match="the sample has changed since step 1"):
        steps[0].sample  # noqa: B018


@pytest.mark.parametrize("kind", [Smoothed, Saved, VarianceAware])
def test_ask_run_and_pickles_agree(kind):
    by_row, traced, halved = (ActiveLearner(H, kind(), 0) for _ in range(3))
    decisions = ask_and_tell(by_row, X, y)
    assert traced.run(X, y, trace=True).probability.tolist() == [d.probability for d in decisions]
    halved.run(X[:70], y[:70])
    for learner in (pickle.loads(pickle.dumps(halved)), halved):
        assert finished(learner) == state(by_row)
    assert by_row.n_labels < 120


@pytest.mark.parametrize("rule", [Smoothed(), Saved(), OracularCAL(0.2), ActiveCover(0.5)])
def test_looking_at_probabilities_changes_nothing(rule):
    learner, twin = (ActiveLearner(H, copy.deepcopy(rule), 0) for _ in "ab")
    for position in range(40):
        chances = learner._stream.next_probabilities(H._layout.read(X[[99, position]]))
        result = learner.run(X[[position]], y[[position]], trace=True)
        assert chances[1] == result.probability[0]
    assert finished(learner) == finished(twin)


def test_a_row_that_fails_leaves_no_trace_in_the_state(tmp_path):
    learner, path = ActiveLearner(H, Saved(), 0), tmp_path / "job.iwal"

    def label(position):
        if position > 30:
            learner.save(path)
            raise ConnectionError
        return y[position]

    with pytest.raises(ConnectionError):
        learner.run(X, label)
    expected = finished(ActiveLearner(H, Saved(), 0))
    copies = ActiveLearner.load(path, rule=Saved()), pickle.loads(pickle.dumps(learner))
    for resumed in (*copies, learner):
        assert finished(resumed) == expected
        assert resumed.rule.ks == list(range(1, 151))


def test_a_journal_restores_the_state(tmp_path):
    learner, path = ActiveLearner(H, Saved(), 0), tmp_path / "job.iwal"
    learner.save(path, journal=True)
    for stop in (1, 20, 21, 64, 100):
        learner.run(X[learner.n_seen : stop], y[learner.n_seen : stop])
        learner = ActiveLearner.load(path, rule=Saved())
        assert learner.rule.ks == list(range(1, learner.n_seen + 1))
    assert finished(learner) == finished(ActiveLearner(H, Saved(), 0))
    forgetful = type("Saved", (Smoothed,), {})()
    with pytest.raises(CheckpointError, match="rule has no get_state"):
        ActiveLearner.load(path, rule=forgetful)
    assert ActiveLearner.load(path, rule=ActiveCover(), verify=False).run(X, y).n_rows == 150


def test_a_state_that_cannot_be_journalled_is_refused_before_a_label_is_paid_for(tmp_path):
    class Hoarder(Saved):
        def probability_at(self, step):
            self.ks.append(step.best)
            return 1

    learner = ActiveLearner(H, Hoarder(), 0)
    learner.save(tmp_path / "job.iwal", journal=True)
    with pytest.raises(TypeError, match="a checkpoint cannot hold"):
        learner.run(X, pytest.fail)
    assert learner.n_seen == 0


@pytest.mark.parametrize("rule", [Smoothed(), Saved(), OracularCAL(0.2), ActiveCover(0.5)])
def test_audits_replay_the_rule(rule):
    learner = ActiveLearner(H, copy.deepcopy(rule), 0)
    result = learner.run(X, y, trace=True)
    report = audit(H.minimize, H, X, y, rule, 0, steps=30)
    assert (report.exact, report.n_labels) == (True, learner.n_labels)
    assert report.probability.tolist() == result.probability[report.k - 1].tolist()

    def recent(X, y, weights, forbid):
        return H.minimize(X[-4:], y[-4:], forbid=forbid)

    report = audit(recent, H, X, y, rule, 0, steps=30)
    assert report.true_probability.tolist() == result.probability[report.k - 1].tolist()
    assert (report.probability_ratio != 1).any() or isinstance(rule, ActiveCover)

    logged = {"probability": result.probability, "queried": result.queried}
    log = audit_log(H, X, y, rule=rule, **logged)
    assert (log.exact, log.solution.hypothesis) == (True, learner.hypothesis)
    assert log.true_gap.tolist() == result.gap.tolist()
    assert not audit_log(H, X, y, rule=VarianceAware(), **logged).exact
    assert not getattr(rule, "ks", None)


def test_experiments_start_each_run_afresh():
    rules = {"own": Smoothed(), "variance": VarianceAware(), "cal": OracularCAL(0.2)}
    learners = {name: Learner(H, rule) for name, rule in (rules | {"ac": ActiveCover(1)}).items()}
    frame = run_experiment(learners, Table(X, y), seeds=2)
    last = frame[(frame.sampling == "active") & (frame.rows == frame.rows.max())]
    assert len(last) == 8
    assert (last.labels < last.rows).all()
    assert not rules["own"].ks


@pytest.mark.parametrize(
    ("rule", "error", "message"),
    [
        (lambda step: 1, TypeError, r"bare function.*SimpleNamespace\(probability_at=f\)"),
        (Saved, TypeError, r"pass an instance, Saved\(\.\.\.\)"),
        (SimpleNamespace(probability_at=len, get_state=dict), TypeError, "both get_state"),
        (SimpleNamespace(probability_at=lambda step: 2), ValueError, r"k=1.* returned 2"),
        (SimpleNamespace(probability_at=lambda step: None), ValueError, "returned None"),
    ],
)
def test_a_bad_rule_gets_a_helpful_error(rule, error, message):
    with pytest.raises(error, match=message):
        ActiveLearner(H, rule).run(X, y)
