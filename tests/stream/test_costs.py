import math
import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from hypothesis_classes import Stumps
from iwal_exact import IWAL, ActiveLearner, Paced, Passive, audit, audit_log
from iwal_exact._stream.algorithm.stream import Stream
from iwal_exact.approximate import CustomOracle
from tests.naive import algorithm
from tests.streams import ask_and_tell, noisy_stream, state

H, X, y = noisy_stream(400)
THREE = Stumps(H.grid, [0, 1, 2])
MISSES = {(1, 0): 20}
AWKWARD = {(1, 0): math.pi, (0, 1): math.e / 1000, (0, 2): math.sqrt(2), (2, 2): 0.1}


def minimiser(H, costs):
    return lambda X, y, weights, forbid: H.minimize(X, y, weights, forbid=forbid, costs=costs)


@pytest.mark.parametrize("rule", [IWAL(0.01), Paced(80, 400), Passive(0.3)])
def test_costs_that_only_change_the_unit_change_no_query(rule):
    expected = ActiveLearner(H, rule, 0)
    expected.run(X, y)
    for unit in (1, 0.1, math.pi, 10**30):
        learner = ActiveLearner(H, rule, 0, costs={(0, 1): unit, (1, 0): unit})
        learner.run(X, y)
        assert (state(learner), learner.slack) == (state(expected), 0)


@pytest.mark.parametrize("rule", [IWAL(0.002), IWAL(0.002, floor=0.1), Paced(80, 400)])
def test_ask_and_run_agree(rule):
    by_row, whole = (ActiveLearner(THREE, rule, 0, costs=AWKWARD) for _ in "ab")
    ask_and_tell(by_row, X, y)
    whole.run(X, y)
    assert state(by_row) == state(whole)


def test_skipped_rows_stay_in_the_compiled_loop(monkeypatch):
    monkeypatch.setattr(Stream, "skip", None)
    assert not ActiveLearner(H, IWAL(0.001), 0, costs=MISSES).run(X, y).queried.all()


def test_costs_of_many_digits_are_rounded_within_the_slack():
    learner = ActiveLearner(THREE, IWAL(0.002), 0, costs=AWKWARD)
    gaps = learner.run(X[:100], y[:100], trace=True).gap
    exact = {pair: Fraction(cost) for pair, cost in AWKWARD.items()}
    members = {tuple(h.predict(X[:100]).tolist()) for h in THREE}
    steps = algorithm.stream(members, y[:100], algorithm.iwal(0.002), 0, exact, exact[1, 0])
    assert gaps == pytest.approx([step.gap for step in steps], abs=1e-8)
    sample = learner.sample
    least = THREE.minimize(sample.X, sample.y, sample.weight, costs=AWKWARD)
    cost = algorithm.loss(learner.predict(sample.X), sample.y, map(Fraction, sample.weight), exact)
    assert cost - least.loss <= learner.slack
    assert 0 < learner.slack < 1e-8


def test_overflow_is_refused_before_a_label_is_paid_for(monkeypatch):
    monkeypatch.setattr("iwal_exact._stream.algorithm.tally.TOTAL_LIMIT", 2500 * 2**24)
    learner = ActiveLearner(H, Passive(), 0, costs={(1, 0): 1000})
    learner.run(X[:10], [0] * 9 + [1])
    pending, before = learner.ask(X[0]), state(learner)
    for attempt in (lambda: learner.ask(X[0]), lambda: learner.run(X, pytest.fail)):
        with pytest.raises(OverflowError, match="row 12 would take the weights times the costs"):
            attempt()
        assert state(learner) == before
    learner.tell(pending.k, 0)  # a cheap label frees the room that was kept for a dear one
    assert learner.ask(X[0]).query
    with pytest.raises(OverflowError, match="the weights times the costs"):
        audit_log(H, X[:4], [1] * 4, weight=[1] * 4, costs={(1, 0): 1000})


def test_checkpoints_and_pickles_keep_the_costs(tmp_path):
    costs = {(1, 0): Decimal("12.5"), (0, 1): Fraction(1, 3), (2, 0): 0.1, (0, 2): np.int64(3)}
    learner, path = ActiveLearner(THREE, IWAL(0.002), 0, costs=costs), tmp_path / "job.iwal"
    learner.run(X[:100], y[:100])
    learner.save(path, journal=True)
    learner.run(X[100:150], y[100:150])
    whole = ActiveLearner(THREE, IWAL(0.002), 0, costs=costs)
    whole.run(X[:200], y[:200])
    for each in (ActiveLearner.load(path), pickle.loads(pickle.dumps(learner))):
        each.run(X[each.n_seen : 200], y[each.n_seen : 200])
        assert (state(each), each.costs) == (state(whole), costs)


def test_estimates_are_mean_costs_and_their_intervals_cover():
    def old(X):
        return (X[:, 1] > 0.7).astype(int)

    def new(X):
        return (X[:, 1] > 0.4).astype(int)

    true_old = 20 * (0.5 * 0.1 + 0.2 * 0.9) + 0.3 * 0.1
    true_new = 20 * 0.4 * 0.1 + 0.1 * 0.9 + 0.5 * 0.1
    found = []
    for seed in range(40):
        learner = ActiveLearner(H, IWAL(0.001, floor=0.2), seed, costs=MISSES)
        learner.run(*noisy_stream(500, seed)[1:])
        found.append((learner.estimate_error(old), learner.estimate_difference(old, new)))
    for estimates, truth in zip(
        zip(*found, strict=True), (true_old, true_old - true_new), strict=True
    ):
        assert np.mean([e.value for e in estimates]) == pytest.approx(truth, rel=0.08)
        assert sum(e.low <= truth <= e.high for e in estimates) >= 35
        assert np.mean([e.high - e.low for e in estimates]) < 1.1 * truth


@pytest.mark.parametrize("costs", [MISSES, {(1, 0): 0.1, (1, 1): 0.3}, AWKWARD])
def test_audits_hold_an_oracle_to_the_costs(costs):
    rule, labels = IWAL(0.002), np.where(X[:, 0] > 0.8, 2, y)
    arguments = THREE, X[:90], labels[:90], rule, 0
    report = audit(minimiser(THREE, costs), *arguments, costs=costs)
    learner = ActiveLearner(THREE, rule, 0, costs=costs)
    result = learner.run(X[:90], labels[:90], trace=True)
    assert report.exact
    assert report.true_gap.tolist() == result.gap.tolist()
    assert report.probability.tolist() == result.probability.tolist()

    blind = audit(THREE.minimize, *arguments, costs=costs)
    case = pickle.loads(pickle.dumps(blind.first_failure()))
    assert not blind.outside_class.any()
    assert (case.passes(minimiser(THREE, costs)), case.passes(THREE.minimize)) == (True, False)
    sample = learner.sample
    before = sample.k < 90
    rows = sample.X[before], sample.y[before], sample.weight[before]
    paid = algorithm.loss(THREE.minimize(*rows).hypothesis.predict(rows[0]), *rows[1:], costs)
    assert blind.excess_loss[-1] == pytest.approx(paid - THREE.minimize(*rows, costs=costs).loss)

    logged = {"probability": result.probability, "queried": result.queried, "rule": rule}
    assert audit_log(THREE, X[:90], labels[:90], **logged, costs=costs).exact
    assert not audit_log(THREE, X[:90], labels[:90], **logged).exact


def test_a_stand_in_gets_the_costs_as_weights():
    costs = {(1, 0): 4, (0, 2): 0.5}
    exact = ActiveLearner(THREE, IWAL(0.002), 0, costs=costs).run(X[:60], y[:60], trace=True)
    stand_in = ActiveLearner(CustomOracle(THREE.minimize, [0, 1, 2]), IWAL(0.002), 0, costs=costs)
    assert stand_in.run(X[:60], y[:60], trace=True).gap.tolist() == exact.gap.tolist()
