"""The proof about new rows."""

import math

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from benchmarks.fooling import planted_threshold
from benchmarks.fooling_streams import TRICKS, share_fooled
from hypothesis_classes import Grid, Stumps, Trees, UnprovenError
from iwal_exact import ActiveLearner, Guided, Paced
from iwal_exact._stream.guided import steering
from iwal_exact.plots import query_probability
from iwal_exact.problems import band
from tests.naive import stream_proof as naive
from tests.stream.guided.sources import CLASSES, STUMPS, cut_at, rows, standing
from tests.streams import ask_and_tell


def test_it_stops_at_a_proof_within_a_small_table():
    X, y = rows(5000, noise=0.02)
    learner = ActiveLearner(STUMPS, seed=0, tolerance=0.01)
    assert (learner.proven_tolerance, learner.labels_needed) == (1, None)
    learner.budget = 80
    assert learner.run(X, y).stopped
    assert not learner.certified
    assert "more labels" in repr(learner)
    forecast = learner.labels_needed
    learner.budget = None
    result = learner.run(X[learner.n_seen :], y[learner.n_seen :])
    assert (learner.certified, learner.refuted, result.stopped) == (True, False, False)
    assert "certified within" in str(result)
    assert (learner.proven_tolerance <= 0.01, learner.labels_needed) == (True, 0)
    assert str(learner.hypothesis) == "if x[1] <= 0.5 then 'no' else 'yes'"
    assert forecast / 5 < learner.n_labels - 80 < 4 * forecast
    assert learner.run(X, y).n_rows == 0


def test_a_proof_does_not_hover_above_its_tolerance():
    """Thresholds in the band tie, and this seed's guide takes them for worse than they are."""
    problem = band(0.4, 0.6)
    learner = ActiveLearner(Stumps(problem.grid(1000), [0, 1]), seed=2, tolerance=0.01)
    for X, y in problem.blocks(120_000, 2):
        learner.run(X, y)
    assert learner.certified


def test_a_verdict_stands_while_the_stream_goes_on():
    X, y = rows(6000)
    learner = ActiveLearner(STUMPS, seed=0, tolerance=0.05)
    learner.run(X, y)
    rule, proven = learner.hypothesis, learner.proven_tolerance
    for row in range(learner.n_seen, learner.n_seen + 600):
        if (decision := learner.ask(X[row])).query:
            learner.tell(decision.k, y[row])
    assert (learner.certified, learner.hypothesis, learner.proven_tolerance) == (True, rule, proven)


def test_another_tolerance_keeps_what_is_proven():
    X, y = rows(20_000)
    learner = ActiveLearner(STUMPS, seed=0, tolerance=0.05)
    learner.run(X, y)
    before = standing(learner)
    learner.prove(0.05)
    assert standing(learner) == before
    learner.prove(0.1)
    assert learner.certified
    learner.prove(0.01)
    assert (learner.certified, learner.proven_tolerance) == (False, before["verdict"][2])
    learner.run(X[learner.n_seen :], y[learner.n_seen :])
    assert learner.certified
    assert learner.proven_tolerance <= 0.01


@pytest.mark.parametrize(("threshold", "verdict"), [(0.51, "certified"), (0.65, "refuted")])
def test_a_model_is_judged(threshold, verdict):
    X, y = rows(20_000)
    learner = ActiveLearner(STUMPS, Paced(30, 300), seed=0)
    learner.run(X[:300], y[:300])
    learner.prove(0.04, cut_at(threshold))
    assert verdict in str(learner.run(X[300:], y[300:]))
    assert (learner.certified, learner.refuted) == (verdict == "certified", verdict == "refuted")
    assert learner.n_labels < 250
    assert learner.rule == Guided()
    assert np.mean(learner.predict(X) != y) < 0.08


def test_a_model_may_read_other_columns_and_is_judged_as_it_was():
    X, y = rows(8000)
    X = pd.DataFrame(X, columns=["a", "b", "c"])
    H = Stumps(Grid({"a": [0.5], "c": [0.5]}), CLASSES)
    model = DecisionTreeClassifier(max_depth=1).fit(X[:200], y[:200])
    learner = ActiveLearner(H, seed=0)
    learner.prove(0, model)
    model.fit(X[:200], np.where(y[:200] == "no", "yes", "no"))
    for row, record in enumerate(X[200:260].to_dict("records"), 200):
        if (decision := learner.ask(record)).query:
            learner.tell(decision.k, y[row])
    learner.run(X[260:], y[260:])
    assert (learner.certified, learner.proven_tolerance) == (True, 0)


def test_an_absent_key_is_a_missing_cell_for_the_model_too():
    X, y = rows(300)
    table = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "c": np.where(X[:, 2] > 0.5, "up", "down")})
    table = table.mask(np.random.default_rng(0).random((300, 3)) < [0.1, 0, 0.1])
    text = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder())
    columns = make_column_transformer((SimpleImputer(), ["a", "b"]), (text, ["c"]))
    model = make_pipeline(columns, DecisionTreeClassifier(random_state=0)).fit(table, y)
    learner = ActiveLearner(Stumps(Grid({"a": [0.5], "b": [0.5]}), CLASSES), seed=0)
    learner.prove(0.05, model)
    for _, row in table[:25].iterrows():
        learner.ask(row.dropna().to_dict())
    learner.run([{"b": 0.25}, {"b": 0.75}], ["no", "yes"])
    expected = model.predict(pd.concat([table[:25], pd.DataFrame({"b": [0.25, 0.75]})]))
    assert table[:25].isna().any().tolist() == [True, False, True]
    assert np.take(CLASSES, learner._stream.record.rows(0, 27).said).tolist() == expected.tolist()


def test_there_is_no_forecast_until_the_bets_begin():
    X, y = rows(4000, noise=0.3)
    learner = ActiveLearner(STUMPS, seed=0, tolerance=0.01, budget=100)
    learner.run(X, y)
    assert not any(epoch.stake for epoch in learner._stream.record.epochs)
    assert learner.labels_needed is None


def test_the_guided_solves_are_counted():
    X, y = rows(600)
    learner = ActiveLearner(Trees(STUMPS.grid, CLASSES), Guided(), seed=0)
    learner.run(X[:300], y[:300])
    before = learner.solver_counts["stump_scans"]
    learner.run(X[300:], y[300:])
    assert learner.solver_counts["stump_scans"] > before > 0


def test_another_model_inherits_nothing():
    X, y = rows(20_000)
    learner = ActiveLearner(STUMPS, seed=0)
    learner.prove(0.05, cut_at(0.5))
    learner.run(X, y)
    learner.prove(0.05, cut_at(0.5))
    assert learner.certified
    for model in cut_at(0.6), None:
        learner.prove(0.05, model)
        assert (learner.certified, learner.proven_tolerance) == (False, 1)


def test_a_model_that_is_fitted_again_inherits_nothing():
    X, y = rows(4000)
    X = pd.DataFrame(X, columns=["a", "b", "c"])
    learner = ActiveLearner(Stumps(Grid({"a": [0.5]}), CLASSES), seed=0)
    model = DecisionTreeClassifier(max_depth=1).fit(X[:200], y[:200])
    learner.prove(0.05, model)
    learner.run(X[200:], y[200:])
    assert learner.certified
    learner.prove(0.05, model.fit(X[:200], np.where(y[:200] == "no", "yes", "no")))
    assert not learner.certified


def test_a_verdict_on_an_earlier_rule_is_not_lost():
    X, y = rows(9000, noise=0.1)
    H = Stumps(Grid([np.arange(1, 64) / 64] * 3), CLASSES)
    n_moved = 0
    for seed in range(4):
        learner = ActiveLearner(H, seed=seed, tolerance=0.08)
        learner.run(X, y)
        first = learner.hypothesis
        learner.prove(0.004)
        learner.run(X[learner.n_seen :][:2500], y[learner.n_seen :][:2500])
        n_moved += learner.hypothesis != first
        learner.prove(0.08)
        assert learner.certified
    assert n_moved


def test_a_labelling_function_may_draw_its_learner():
    X, y = rows(1500)
    plain, watched = (ActiveLearner(STUMPS, Guided(0.1), 0, tolerance=0.03) for _ in range(2))

    def label(row):
        if watched.n_labels % 20 == 0:
            query_probability(watched, X[:20], 1)
        return y[row]

    plain.run(X, y)
    watched.run(X, label)
    assert standing(watched) == standing(plain)
    assert watched._stream.record.is_whole(watched.n_seen)


def test_an_epoch_may_end_before_it_has_kept_a_row(monkeypatch):
    monkeypatch.setattr(steering, "_ROWS_KEPT", 100)
    X, y = rows(2000)
    learner = ActiveLearner(STUMPS, Guided(0.2), seed=0, tolerance=0.3)
    learner.run(X, y)
    ask_and_tell(learner, X[learner.n_seen : 1001], y[learner.n_seen : 1001])
    learner.prove(0.002)
    ask_and_tell(learner, X[1001:1002], y[1001:1002])
    learner.prove(0.001)
    last = learner._stream.record.epochs[-1]
    assert last.stake > last.staked == 0
    assert learner.run(X[1002:], y[1002:]).n_rows


class Slow(Stumps):
    """Every solve with a time limit reaches it, with a bound a little under the optimum."""

    def __init__(self, grid, classes, time_limit=1):
        super().__init__(grid, classes)
        self.time_limit = time_limit

    def oracle(self):
        oracle = super().oracle()
        oracle.time_limit, solve = self.time_limit, oracle.best

        def best():
            member, loss = found = solve()
            if oracle.time_limit and loss:
                raise UnprovenError("out of time", member, loss, 0.999 * loss)
            return found

        oracle.best = best
        return oracle


def test_a_time_limit_weakens_the_bound_until_the_learners_own_is_lifted():
    X, y = rows(3000)
    limited, lifted, exact = (
        ActiveLearner(H, Guided(0.1), seed=0) for H in (*[Slow(STUMPS.grid, CLASSES)] * 2, STUMPS)
    )
    lifted.time_limit = None
    for learner in limited, lifted, exact:
        learner.prove(0.05, cut_at(0.5))
        learner.run(X, y)
    assert standing(lifted) == standing(exact)
    assert limited.n_labels > exact.n_labels
    assert limited._stream.record.rows(0, 3000).settled.max() == -1


def test_no_decision_depends_on_a_later_row():
    X, y = rows(4000)
    later = np.r_[0:2300, 3999:2299:-1]
    learners = [ActiveLearner(STUMPS, seed=0, tolerance=0.01) for _ in range(3)]
    tables = (X, y), (X[later], y[later]), (X[:2300], y[:2300])
    chances = [
        each.run(*table, trace=True).probability[:2300]
        for each, table in zip(learners, tables, strict=True)
    ]
    assert np.array_equal(chances[0], chances[1])
    assert np.array_equal(chances[0], chances[2])
    epochs = [[e for e in each._stream.record.epochs if e.start < 2300] for each in learners]
    assert epochs[0] == epochs[1] == epochs[2]
    assert epochs[0][-1].stake


def test_late_labels_delay_a_verdict_and_missing_ones_block_it():
    X, y = rows(4000, noise=0.02)
    for is_lost in False, True:
        learner = ActiveLearner(STUMPS, Guided(0.1), seed=0, tolerance=0.05)
        for x in X[:1500]:
            learner.ask(x)
            for k in learner.pending[:-10]:  # each label comes ten queries late
                learner.discard(k) if is_lost and learner.n_labels > 25 else learner.tell(
                    k, y[k - 1]
                )
            if learner.certified:
                break
        assert learner.certified != is_lost
        assert learner.pending


def untidy_stream(seed, model, costs):
    """Three classes; and labels that come late, out of order, or never."""
    rng = np.random.default_rng([seed, 2])
    X = rng.integers(4, size=(900, 2))
    y = np.where(
        rng.random(900) < 0.12, rng.integers(3, size=900), (X[:, 0] > 1) * (1 + X[:, 1] // 2)
    )
    H = Trees(Grid([[0, 1], [1, 2]]), [0, 1, 2])
    learner = ActiveLearner(H, Guided(0.15), seed, costs=costs, confidence=0.9)
    learner.prove(0.06, model)
    weights = []
    for k, x in enumerate(X, 1):
        decision = learner.ask(x)
        weights.append(decision.weight * decision.query)
        for waiting in learner.pending:
            if (chance := rng.random()) < 0.002:
                learner.discard(waiting)
            elif chance < 0.2:
                learner.tell(waiting, y[waiting - 1])
        if k == 400:
            learner.prove(0.03, model)
        standing(learner) if k % 50 == 0 else None
    return learner, X, weights


MODELS = {
    "own": None,
    "good": lambda X: (X[:, 0] > 1) * (1 + X[:, 1] // 2),
    "bad": lambda X: 1 * (X[:, 0] > 1),
}


@pytest.mark.parametrize("costs", [None, {(0, 1): 2, (2, 1): 0.5}])
@pytest.mark.parametrize("model", MODELS)
def test_each_epochs_bound_is_the_naive_one(model, costs):
    learner, X, weights = untidy_stream(len(model), MODELS[model], costs)
    told = dict(zip(learner.sample.k.tolist(), learner.sample.y.tolist(), strict=True))
    largest = max([1, *(costs or {}).values()])

    def cost(true, predicted):
        return (costs or {}).get((true, predicted), true != predicted) / largest

    members = np.unique([h.predict(X) for h in learner.H], axis=0)
    proof, kept = learner._steering.proof, learner._stream.record.rows(0, len(X))
    bets = proof.bets(model == "bad")
    n_settled = 0
    for number, bet in enumerate(bets):
        debt = -math.log(0.1 * 0.9 * 0.1**number)
        counted, at, staked = [], [], {}
        out = np.zeros(len(members), bool)
        rivals = [MODELS[model](X)] if model == "bad" else members
        for count, epoch in enumerate(bet, 1):
            rule = MODELS[model](X) if model == "good" else proof.member(epoch.rule).predict(X)
            for row in range(epoch.start, epoch.stop):
                baseline, settled = dict(enumerate(kept.baselines[row].tolist())), kept.settled[row]
                label = told.get(row + 1)
                each = naive.Row(epoch.stake, rule[row], baseline, weights[row], label, None)
                if settled >= 0:  # only members that were out by then differ there
                    assert out[members[:, row] != settled].all()
                    each = each._replace(settled=settled)
                    n_settled += 1
                counted.append(each)
                at.append(row)
                staked[epoch.rule] = staked.get(epoch.rule, 0) + epoch.stake
            sums = np.array([naive.total(counted, each[at], cost, range(3)) for each in rivals])
            bounds = (debt + sums) / staked[epoch.rule]
            expected = bounds.max() if model == "bad" else max(bounds.max(), epoch.settled_at)
            assert expected <= proof.bound_after(bet[:count]) <= expected + 1e-4
            if model != "bad" and count < len(bet):
                out |= bounds <= bet[count].settled_at
    assert sum(map(len, bets)) >= 2
    assert n_settled or model == "bad"


@pytest.mark.parametrize("trick", TRICKS)
def test_it_is_seldom_fooled_and_a_planted_fault_is(trick):
    most = 6 / 40  # which a true rate of 0.05 exceeds once in 300
    assert share_fooled(trick, 0.05, 40) <= most
    assert share_fooled(trick, 0.05, 40, planted_threshold) > most
