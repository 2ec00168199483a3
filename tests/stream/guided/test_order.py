"""Rows that are not independent, or not from one source, get no verdict."""

import numpy as np
import pandas as pd
import pytest

from hypothesis_classes import Grid, Stumps
from iwal_exact import IWAL, ActiveLearner, Guided
from iwal_exact._stream.guided.order import disorder, in_runs
from tests.stream.guided.sources import CLASSES, STUMPS, cut_at, rows
from tests.streams import ask_and_tell

X, Y = rows(6000)
LATE = np.argsort(X[:, 2] * (np.arange(6000) > 4500) > 0.5, kind="stable")
FAULTS = {
    "sorted by a column": (np.argsort(X[:, 0]), "column 0 is"),
    "sorted by the label": (np.argsort(Y, kind="stable"), "column 1 is"),
    "drifting": (np.argsort(X[:, 2] + 3 * np.random.default_rng(0).random(6000)), "2 is sorted"),
    "changed after the proof would have ended": (LATE, "column 2 is"),
    "each row thrice": (np.arange(2000).repeat(3), "alike in adjacent rows"),
    "the table twice": (np.tile(np.arange(3000), 2), "comes twice"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_run_tests_the_whole_table_first(fault):
    order, message = FAULTS[fault]
    learner = ActiveLearner(STUMPS, seed=0, tolerance=0.1)
    with pytest.warns(UserWarning, match=f"not in random order.*{message}") as caught:
        result = learner.run(X[order], Y[order])
    assert len(caught) == 1
    assert (learner.certified, learner.proven_tolerance, learner.labels_needed) == (False, 1, None)
    assert message in result.reason
    assert message in repr(learner)
    assert np.mean(learner.predict(X) != Y) < 0.07  # it has learned all the same


def test_ask_takes_a_verdict_back_when_the_source_changes_and_prove_starts_afresh():
    H = Stumps(Grid({"a": [0.25, 0.5], "b": [0.5]}), CLASSES)
    table = pd.DataFrame(X[:, :2], columns=["a", "b"])
    learner = ActiveLearner(H, seed=0)
    learner.prove(0.1, cut_at(0.5))
    learner.run(table[:3000], Y[:3000])
    assert learner.certified
    moved = table[3000:].assign(a=table.a / 4)

    def go_on():
        for row, record in enumerate(moved[:500].to_dict("records"), 3000):
            if (decision := learner.ask(record)).query:
                learner.tell(decision.k, Y[row])

    with pytest.warns(UserWarning, match="column 'a' is sorted or drifts"):
        go_on()
    assert not learner.certified
    learner.prove(0.1, cut_at(0.5))
    learner.run(moved[500:], Y[3500:])
    assert learner.certified


def test_a_table_that_is_passed_again_is_refused_and_nothing_is_lost():
    learner = ActiveLearner(STUMPS, seed=0, tolerance=0.02, budget=40)
    learner.run(X, Y)
    seen = learner.n_seen
    learner.budget = None
    with pytest.raises(ValueError, match=f"has seen {seen:,} rows"):
        learner.run(X, Y)
    learner.run(X[seen:], Y[seen:])
    assert learner.certified


def test_a_table_that_is_shuffled_for_another_pass_is_refused():
    learner = ActiveLearner(STUMPS, seed=0, tolerance=0.01)
    learner.run(X[:150], Y[:150])
    again = np.random.default_rng(0).permutation(150)
    with pytest.raises(ValueError, match="streamed already"):
        learner.run(X[again], Y[again])


@pytest.mark.parametrize("model", [None, cut_at(0.5)], ids=["own", "model"])
@pytest.mark.parametrize("feed", [ActiveLearner.run, ask_and_tell])
def test_rows_sorted_by_a_label_that_no_column_shows_get_no_verdict(feed, model):
    y = np.repeat(CLASSES, 700)  # "no" is perfect on the first half, and no better than chance
    learner = ActiveLearner(STUMPS, Guided(0.15), seed=0)
    learner.prove(0.15, model)
    feed(learner, X[:700], y[:700])
    assert learner._steering.proof.is_won
    assert (learner.certified, learner.refuted, learner.proven_tolerance) == (False, False, 1)
    assert "may be sorted by label" in repr(learner)
    with pytest.warns(UserWarning, match="they are sorted by label"):
        feed(learner, X[700:1400], y[700:])
    learner.run(X[1400:1800], Y[1400:1800])
    assert (learner.certified, learner.refuted) == (False, False)


def test_a_very_rare_label_only_delays_the_verdict():
    y = np.take(CLASSES, np.arange(6000) % 100 == 0)
    y[:500] = "no"
    learner = ActiveLearner(STUMPS, Guided(0.15), seed=0, tolerance=0.15)
    assert "no verdict while" in learner.run(X[:500], y[:500]).reason
    learner.run(X[500:], y[500:])
    assert learner.certified


@pytest.mark.parametrize(
    ("labels", "looks_sorted"),
    [("0", True), ("0001", True), ("220011", True), ("0010", False), ("0123", False), ("", False)],
)
def test_labels_look_sorted_until_one_comes_back(labels, looks_sorted):
    assert in_runs(np.array(list(labels), int)) == looks_sorted


@pytest.mark.parametrize("rule", [Guided(), IWAL()], ids=["guided", "iwal"])
@pytest.mark.parametrize("model", [None, cut_at(0.5)], ids=["own", "model"])
def test_a_table_is_refused_in_a_new_order_after_a_partial_pass(rule, model):
    learner = ActiveLearner(STUMPS, rule, seed=0)
    learner.run(X[:800], Y[:800])
    learner.prove(0.1, model)
    again = np.random.default_rng(0).permutation(6000)
    with pytest.raises(ValueError, match="streamed already"):
        learner.run(X[again], Y[again])
    learner.run(X[800:], Y[800:])
    assert learner.certified


def test_ask_finds_a_second_pass_in_a_new_order_and_prove_starts_afresh():
    learner = ActiveLearner(STUMPS, seed=0, tolerance=0.1)
    learner.run(X[:200], Y[:200])
    again = np.random.default_rng(0).permutation(200)
    with pytest.warns(UserWarning, match="streamed already"):
        ask_and_tell(learner, X[again], Y[again])
    learner.prove(0.1)
    learner.run(X[200:], Y[200:])
    assert learner.certified


@pytest.mark.parametrize("n_distinct", [50, 500, 6000])
def test_draws_with_replacement_are_no_second_pass(n_distinct):
    drawn = np.random.default_rng(n_distinct).integers(n_distinct, size=6000)
    learner = ActiveLearner(STUMPS, IWAL(), seed=0)
    learner.run(X[drawn[:1000]], Y[drawn[:1000]])
    learner.prove(0.05)
    for piece in np.split(drawn[1000:], 10):
        learner.run(X[piece], Y[piece])
    assert learner.certified


def test_the_rows_that_taught_a_rule_cannot_prove_it():
    learner = ActiveLearner(STUMPS, Guided(), seed=0)
    learner.run(X[:1000], Y[:1000])
    learner.prove(0.05)
    with pytest.raises(ValueError, match="streamed already"):
        learner.run(X, Y)


def test_a_fault_is_remembered_however_many_good_rows_follow():
    table, y = rows(30_000)
    order = np.r_[np.argsort(table[:140, 0]), 140:30_000]
    assert disorder(STUMPS, STUMPS.encode(table[order[:14_000]])) is None
    learner = ActiveLearner(STUMPS, seed=0, tolerance=0.1)
    with pytest.warns(UserWarning, match="column 0"):
        ask_and_tell(learner, table[order[:250]], y[order[:250]])
    learner.run(table[250:14_000], y[250:14_000])
    assert not learner.certified


def test_a_large_table_is_tested_all_over():
    large, y = rows(150_000)
    large[-8000:, 0] /= 2
    learner = ActiveLearner(STUMPS, seed=0, tolerance=0.1, budget=5)
    with pytest.warns(UserWarning, match="column 0"):
        learner.run(large, y)


def test_shuffled_rows_pass_however_skewed_or_few():
    rng = np.random.default_rng(0)
    for _ in range(300):
        n_rows, skew = int(2 ** rng.uniform(0, 12)), 10 ** rng.uniform(-3, 0)
        codes = (rng.random((n_rows, 3)) < skew) * rng.integers(8, size=(n_rows, 3))
        assert disorder(STUMPS, codes.astype(np.int32)) is None
