"""The proof for any exact class, and the verdicts on a caller's model."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

from benchmarks.fooling import TRICKS, is_fooled, planted_threshold
from hypothesis_classes import (
    Boxes,
    Candidates,
    Grid,
    Halfspaces,
    Intervals,
    Oracle,
    RuleLists,
    Scorecards,
    Stumps,
    Thresholds,
    Trees,
    UnprovenError,
)
from iwal_exact import CheckpointError, PoolLearner
from iwal_exact._guides import tally
from iwal_exact._pool.aims.proof.bounds import BetsOnRules, UpperBound
from iwal_exact._pool.quantize import LEVELS
from tests.naive import proof as naive

_rng = np.random.default_rng(0)
X = _rng.random((1200, 3))
Y = (((X[:, 0] > 0.4) & (X[:, 1] > 0.2)) ^ (_rng.random(len(X)) < 0.03)).astype(int)
GRID = Grid([[0.2, 0.4, 0.6, 0.8]] * 3)
TREES = Trees(GRID, [0, 1])


def regret(H, predictions, y=Y, rows=X, costs=None):
    matrix = np.array([[(costs or {}).get((a, b), a != b) for b in H.classes] for a in H.classes])
    return (matrix[y, predictions].sum() - float(H.minimize(rows, y, costs=costs).loss)) / len(y)


def eventful(seed, costs, model):
    """A small proof with held, late, abandoned and corrected labels, and a change of rule."""
    rng = np.random.default_rng(seed)
    rows = rng.integers(3, size=(70, 2))
    y = np.where(rng.random(70) < 0.15, rng.integers(3, size=70), rows[:, 0] > 0)
    H = Stumps(Grid([[0, 1]] * 2), [0, 1, 2])
    pool = PoolLearner(H, rows, seed=seed, guide=None, costs=costs, confidence=0.5)
    pool.add_labels(range(8), rng.integers(3, size=8))
    pool.prove(0.02, H.minimize(rows, y, costs=costs).hypothesis if model else None)
    for turn in range(6):
        asked = pool.ask(7).rows
        pool.tell(asked[turn % 2 :], y[asked[turn % 2 :]])
        if turn == 1:
            pool.correct(range(8), y[:8])
            pool.discard(pool.pending)
        if turn == 4 and seed % 2:
            pool.correct(0, (y[0] + 1) % 3)
        yield pool, rows


def naive_rounds(aim, cost):
    ledger, rounds = aim.ledger, []
    spans = [span for _, span in ledger.spans()]
    backing = [(number, rule) for rule, numbers in aim._backings for number in numbers]
    told = [e for n, _ in backing for e in range(99)[spans[n]] if ledger.labels[e] >= 0]
    for number, rule in backing:
        round, span = ledger.rounds[number], spans[number]

        def baseline(row, label, rule=rule, codes=round.row_notes["baselines"]):
            each = cost[:, rule[row]] - cost[:, label]
            return each.min() + np.ptp(each) * codes[row, label] / 255

        drawn = ledger.rows[span.start : min(span.stop, told[-1] + 1)]
        rounds.append((rule, LEVELS[round.scores], baseline, ledger.rows[: span.start], drawn))
    return rounds


@pytest.mark.parametrize("model", [False, True])
@pytest.mark.parametrize("costs", [None, {(1, 0): 4, (0, 1): 0.5, (2, 2): 0.25}])
@pytest.mark.parametrize("seed", range(2))
def test_each_rounds_bound_is_that_of_a_reference_which_lists_the_members(seed, costs, model):
    checked = 0
    for pool, rows in eventful(seed, costs, model):
        aim, cost = pool._job.aim, pool._job.costs.matrix / pool._job.costs.largest
        if not aim._backings:
            continue
        rule, rounds = aim._judged, naive_rounds(aim, cost)
        labels = dict(zip((pool.sample.k - 1).tolist(), pool.sample.y.tolist(), strict=True))
        members = np.unique([h.predict(rows) for h in pool.H], axis=0)
        totals, (rates, *_) = zip(
            *(naive.bet(g, rounds, labels, cost) for g in members), strict=True
        )
        reach = np.array([naive.reach(cost, rule, g, labels) for g in members])
        behind = np.array([naive.reach(cost, rule, each[0], labels) for each in rounds])
        same = [np.array_equal(rule, each[0]) for each in rounds]
        kept = np.array(rates) * (same | (behind < aim._allowance))
        bets = BetsOnRules(aim.fit, aim._backings, 0.5)
        left = ~np.array([bets.rules_out(g) for g in members])
        upper = UpperBound(aim.fit, bets, rule, aim._allowance)
        upper.penalty = 1e4
        for share in (0, 0.4, 1) if kept.any() else (1,):
            by_bets = (math.log(2) + np.array(totals) + kept @ behind) / (kept.sum() or 1)
            expected = ((1 - share) * by_bets + share * reach)[left].max()
            assert 0 <= upper._solve(share).bound - expected + 1e-9 < 1e-3 * (1 + abs(expected))
            checked += 1
        # A row is settled just when every member that is left to differ there has lost.
        noted = aim.ledger.rounds[aim._backings[-1].rounds[-1]].row_notes["settled"]
        alive = ((members == noted) | (noted < 0)).all(axis=1)
        alive = members[alive & (np.array(totals) + math.log(2) >= 0)]
        if len(alive) and aim._backings[-1].rounds[-1] >= aim.ledger.revised:
            assert np.array_equal(bets.settled >= 0, (alive == alive[0]).all(axis=0))
    assert checked


@pytest.mark.parametrize("costs", [None, {(1, 0): 7}])
def test_each_bet_is_fair_at_the_true_lead(costs):
    pool = PoolLearner(Stumps(GRID, [0, 1]), X, seed=0, tolerance=0.002, costs=costs)
    pool.run(Y, 75)
    aim, cost = pool._job.aim, pool._job.costs.matrix / pool._job.costs.largest
    plan, rule, left = aim.plan(), aim.predictions, pool._job.ledger.unasked
    scores, rows = LEVELS[plan.scores][left], np.flatnonzero(left)
    for member in (h.predict(X) for h in pool.H):
        every = cost[:, rule[rows]] - cost[:, member[rows]]
        share = plan.row_notes["baselines"][rows, member[rows]] / 255
        surprises = every - (every.min(axis=0) + np.ptp(every, axis=0) * share)
        assert (surprises < np.maximum(scores, 1e-12)).all()
        surprise = surprises[Y[rows], np.arange(len(rows))]
        mean = 1 - surprise[scores > 0].sum() / scores.sum()
        assert mean * math.exp(surprise.sum() / scores.sum()) <= 1 + 1e-12


def test_it_is_seldom_fooled_and_a_planted_fault_is():
    for trick in TRICKS:
        assert np.mean([is_fooled(trick, 0.8, seed) for seed in range(30)]) <= 0.2
    with planted_threshold():
        assert np.mean([is_fooled(TRICKS[0], 0.95, seed) for seed in range(40)]) > 0.1


@pytest.mark.parametrize(
    "H",
    [
        Stumps(GRID, [0, 1]),
        Intervals(GRID, [0, 1]),
        TREES,
        Trees(GRID, [0, 1], depth=3),
        Boxes(GRID, [0, 1], 2),
        RuleLists(GRID, [0, 1], 2),
        Scorecards(GRID, [0, 1], 2),
        Halfspaces([(0, 1)] * 3, [0, 1], levels=6),
    ],
    ids=lambda H: type(H).__name__,
)
def test_every_class_is_certified_early_and_rightly(H):
    pool = PoolLearner(H, X, seed=0, tolerance=0.04)
    assert "certified" in pool.run(Y).reason
    assert regret(H, pool.predict(X)) <= pool.proven_tolerance <= 0.04
    assert pool.n_labels < 500
    assert (len(pool.ask(5)), pool.labels_needed, pool.refuted) == (0, 0, False)


@pytest.mark.parametrize("tolerance", [0, 0.01])
def test_a_proof_ends_once_every_row_is_settled(tolerance):
    y = (X[:600, 0] > 0.4) ^ (np.arange(600) % 10 == 0)
    for seed in range(4):
        pool = PoolLearner(Stumps(GRID, [0, 1]), X[:600], seed=seed, tolerance=tolerance)
        pool.run(y)
        assert (pool.certified, pool.n_labels < 400) == (True, True)


def test_a_percentage_is_not_taken_for_a_tolerance():
    with pytest.raises(ValueError, match=r"one point is 0\.01"):
        PoolLearner(TREES, X, tolerance=1)


def test_costs_and_many_classes():
    y, costs = Y + (X[:, 2] > 0.8), {(2, 0): 5, (2, 1): 3}
    H = Trees(GRID, [0, 1, 2])
    pool = PoolLearner(H, X, seed=0, tolerance=0.1, costs=costs)
    pool.run(y)
    assert regret(H, pool.predict(X), y, costs=costs) <= pool.proven_tolerance <= 0.1
    assert pool.n_labels < 700


@pytest.mark.parametrize("costs", [None, {(0, 1): 0.1, (1, 0): 0.3}])
def test_no_tolerance_at_all_ends_at_the_minimiser(costs):
    H = Thresholds.from_data(X[:80, 0], [0, 1])
    pool = PoolLearner(H, X[:80, 0], seed=0, tolerance=0, costs=costs)
    pool.run(Y[:80])
    assert (pool.certified, pool.proven_tolerance) == (True, 0)
    assert regret(H, pool.predict(X[:80, 0]), Y[:80], X[:80, 0], costs) < 1e-12


def test_a_model_is_certified_or_refuted_by_a_member():
    pool = PoolLearner(TREES, X, seed=0)
    pool.prove(0.03, poor := 1 * (X[:, 0] > 0.4))
    pool.run(Y)
    assert (pool.refuted, pool.certified, pool.n_labels < 200) == (True, False, True)
    assert np.mean(poor != Y) - np.mean(pool.predict(X) != Y) > 0.03
    pool.prove(0.03, lambda rows: 1 * ((rows[:, 0] > 0.41) & (rows[:, 1] > 0.19)))  # no member
    assert not pool.refuted
    pool.run(Y)
    assert (pool.refuted, pool.certified, pool.n_labels < 600) == (False, True, True)


def test_a_listed_model_is_judged_on_free_text():
    truth = np.array([f"answer {row}" for row in range(600)])
    errors = {"poor": 0.4, "good": 0.1}
    table = pd.DataFrame({m: np.where(X[:600, 0] < e, "pass", truth) for m, e in errors.items()})
    for name in errors:
        pool = PoolLearner(Candidates.from_predictions(table), table, seed=0)
        pool.prove(0.02, name)
        pool.run(truth)
        assert (pool.certified, pool.refuted) == (name == "good", name == "poor")
        assert (pool.hypothesis.name, pool.n_labels < 150) == ("good", True)
        assert pool.estimate_excess().value < 0.02


def test_a_proof_starts_late_tightens_and_outlasts_a_measurement():
    pool = PoolLearner(TREES, X, seed=0)
    pool.run(Y, 100)
    pool.prove(0.08)
    assert pool.labels_needed > 0
    assert f"about {pool.labels_needed} more labels" in repr(pool)
    pool.run(Y)
    first = pool.n_labels, pool.proven_tolerance
    pool.prove(0.02)
    assert (pool.certified, pool.proven_tolerance <= first[1]) == (False, True)
    pool.run(Y)
    rule, history = pool.hypothesis, pool.history
    assert history[["proven_tolerance", "labels_needed"]].iloc[-1].tolist() == [
        pool.proven_tolerance,
        0,
    ]
    pool.measure(rule)
    pool.run(Y, pool.n_labels + 60)
    assert (pool.certified, pool.hypothesis) == (True, rule)
    assert pool.estimate_excess().high == pool.proven_tolerance


def test_a_restart_at_every_round_changes_nothing(tmp_path):
    pool, twin = (PoolLearner(TREES, X, seed=1, tolerance=0.03) for _ in range(2))
    pool.save(tmp_path / "job", journal=True)
    while len(rows := twin.ask(30).rows):
        twin.tell(rows, Y[rows])
        assert PoolLearner.load(tmp_path / "job", X).ask(30).rows.tolist() == rows.tolist()
        PoolLearner.load(tmp_path / "job", X).tell(rows, Y[rows])
    for each in PoolLearner.load(tmp_path / "job", X), pickle.loads(pickle.dumps(twin)):
        assert (each.certified, each.hypothesis) == (True, twin.hypothesis)
        assert each.proven_tolerance == twin.proven_tolerance


def test_a_certificate_does_not_pass_to_another_class(tmp_path):
    pool = PoolLearner(Stumps(GRID, [0, 1]), X, seed=0, tolerance=0.03)
    pool.run(Y)
    pool.measure(pool.hypothesis)
    pool.ask(1)
    pool.save(tmp_path / "job")
    assert PoolLearner.load(tmp_path / "job", X, verify=False).certified
    other = PoolLearner.load(tmp_path / "job", X, TREES, verify=False)
    assert (other.certified, other.n_labels) == (False, pool.n_labels)


def test_unsafe_stakes_are_refused(tmp_path):
    pool = PoolLearner(TREES, X, seed=1, tolerance=0.05)
    pool.run(Y)
    pool._job.ledger.rounds[-1].row_notes["baselines"][:] = 0
    pool.save(tmp_path / "job")
    with pytest.raises(CheckpointError, match="not safe"):
        PoolLearner.load(tmp_path / "job", X)


def test_corrections_take_a_certificate_back():
    pool = PoolLearner(TREES, X, seed=0, tolerance=0.04)
    pool.run(1 * (X[:, 0] > 0.4))
    assert pool.certified
    pool.correct(rows := pool.sample.k - 1, Y[rows])
    assert regret(TREES, pool.predict(X)) <= pool.proven_tolerance
    pool.run(Y)
    assert (pool.certified, regret(TREES, pool.predict(X)) <= 0.04) == (True, True)


def test_withholding_a_models_mistakes_proves_nothing():
    model, pool = 1 * (X[:, 0] > 0.4), PoolLearner(TREES, X, seed=0, guide=DummyClassifier())
    pool.prove(0.03, model)
    while len(rows := pool.ask(150).rows):
        pool.tell(right := rows[model[rows] == Y[rows]], Y[right])
        pool.discard(pool.pending)
        assert pool.proven_tolerance >= regret(TREES, model)
    with pytest.warns(UserWarning, match="discarded rows"):
        pool.run(Y)


def test_a_solve_that_runs_out_of_time_gives_its_proven_bound():
    class Hurried(Oracle):
        def __init__(self):
            self.inner = Stumps(GRID, [0, 1]).oracle()
            self.add_many = self.inner.add_many

        def add(self, *row):
            self.inner.add(*row)

        def best(self):
            member, loss = self.inner.best()
            raise UnprovenError("out of time", member, loss, max(loss - 10 * 2**16, 0))

        best_avoiding = None

    class Slow(Stumps):
        def oracle(self):
            return Hurried()

    bounds = []
    for kind in Stumps, Slow:
        pool = PoolLearner(kind(GRID, [0, 1]), X, seed=0, guide=None)
        pool.add_labels(range(1100), Y[:1100])
        pool.prove(0.05, X[:, 0] > 0.4)
        bounds.append(pool.proven_tolerance * len(X))
    assert bounds[1] == pytest.approx(bounds[0] + 10)
    pool.run(Y)
    assert pool.certified


def test_a_solve_that_times_out_once_settles_no_row_on_its_incumbent(monkeypatch):
    H, real = Stumps(GRID, [0, 1]), tally.oracle_on

    def first_fails(*arguments):
        oracle = real(*arguments)

        def best():
            del oracle.best
            raise UnprovenError("out of time", list(H)[3], 2**60, oracle.best().loss)

        oracle.best = best
        return oracle

    pool = PoolLearner(H, X, seed=0)
    pool.prove(0.02, H.minimize(X, Y).hypothesis)
    monkeypatch.setattr(tally, "oracle_on", first_fails)
    pool.run(Y, 200)
    settled = [r.row_notes["settled"] for r in pool._job.ledger.rounds if "settled" in r.row_notes]
    assert np.max(settled) == -1


@pytest.mark.parametrize("model", [None, 1 * (X[:200, 2] > 0.5)], ids=["own", "model"])
@pytest.mark.parametrize("first", ["hypothesis", "certified"])
def test_a_fully_labelled_pool_rests_no_verdict_on_an_incumbent(first, model):
    """The first solve runs out of time at a poor member, and a second one would finish."""

    class Slow(Stumps):
        def oracle(self):
            oracle = super().oracle()

            def best():
                del oracle.best
                raise UnprovenError("out of time", next(iter(self)), 2**60, 0)

            oracle.best = best
            return oracle

    rows, y = X[:200], Y[:200]
    pool = PoolLearner(Slow(GRID, [0, 1]), rows, seed=0, guide=None)
    pool.add_labels(range(200), y)
    pool.prove(0.01, model)
    getattr(pool, first)
    behind = regret(Stumps(GRID, [0, 1]), pool.predict(rows) if model is None else model, y, rows)
    assert behind <= pool.proven_tolerance
    assert not pool.certified or behind <= 0.01
    assert not pool.refuted or np.mean(model != y) - np.mean(pool.predict(rows) != y) > 0.01


def test_every_verdict_and_status_names_the_class_and_the_labels():
    scope = "of Trees(depth=2), against the labels given"
    pool = PoolLearner(TREES, X, seed=0, tolerance=0.1)
    assert f"of the best {scope}" in repr(pool)
    assert f"of the best {scope}" in pool.run(Y).reason
    pool.prove(0.1, 1 - Y)
    assert f"refuted at tolerance 0.1 by a member {scope}" in pool.run(Y).reason
