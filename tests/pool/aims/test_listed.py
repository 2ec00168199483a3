"""Choosing among listed models in a pool, and the leaderboard."""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest

from benchmarks.model_pools import free_text as numbered_answers
from hypothesis_classes import Candidates, Enumerated, Grid, Stumps
from iwal_exact import PoolLearner
from iwal_exact._pool.table import PoolTable
from iwal_exact.plots._leaderboard import leaderboard
from tests.listed.test_predictions import free_text
from tests.pool.aims.test_certificate import models


@pytest.mark.parametrize(("n_members", "n_classes"), [(7, 2), (9, 12), (300, 400)])
def test_sums_over_groups_are_the_plain_sums(n_members, n_classes):
    rng = np.random.default_rng(0)
    said = rng.integers(0, n_classes, (30, n_members))
    said[0], said[1] = 1, np.arange(n_members) % n_classes
    H = Candidates(n_members, range(n_classes))
    votes = PoolTable(H, said, None).votes
    within = said[votes.row_of] == votes.answers[:, None]
    weights, values = rng.normal(size=n_members), rng.normal(size=len(within))
    assert within.sum() == said.size
    assert votes.support(weights) == pytest.approx(within @ weights)
    assert votes.totals(values) == pytest.approx(values @ within)
    assert votes.largest(values).tolist() == (values[:, None] * within).max(axis=0).tolist()


def test_only_disputed_rows_are_asked_and_all_of_them_give_the_minimiser():
    H, votes, y = models(2, 150, (0.2,) * 5)
    pool = PoolLearner(H, votes, seed=0)
    pool.run(y)
    assert (pool.sample.k - 1).tolist() == np.flatnonzero(np.ptp(votes, axis=1)).tolist()
    assert pool.hypothesis == H.minimize(votes, y).hypothesis
    assert (pool.proven_tolerance, pool.certified) == (0, False)


def test_it_beats_random_labels_among_the_disputed_rows():
    votes, y = numbered_answers(1500, 20)
    H, errors = Candidates.from_predictions(votes), (votes != y[:, None]).mean(axis=0)
    disputed, ours, random = np.flatnonzero(np.ptp(votes, axis=1)), [], []
    for seed in range(10):
        pool = PoolLearner(H, votes, seed=seed)
        pool.run(y, budget=100)
        ours.append(errors[pool.hypothesis.index] - errors.min())
    for seed in range(100):
        rows = np.random.default_rng(seed).choice(disputed, 100, replace=False)
        random.append(errors[(votes[rows] != y[rows, None]).sum(axis=0).argmin()] - errors.min())
    assert np.mean(ours) < np.mean(random) / 1.5


def test_a_bloc_of_copies_does_not_outvote_the_labels():
    H, votes, y = models(errors=(0.2, 0.1))
    votes = votes[:, [0] * 50 + [1]]
    pool = PoolLearner(Candidates(51, H.classes), votes, seed=0)
    pool.run(y, budget=40)
    assert pool.hypothesis.index == 50


def test_held_failures_of_the_best_model_do_not_dethrone_it():
    H, votes, y = models(errors=(0.08, 0.16, 0.2), n_classes=2)
    complaints = np.flatnonzero(votes[:, 0] != y)[:80]
    for seed in range(5):
        pool = PoolLearner(H, votes, seed=seed)
        pool.add_labels(complaints, y[complaints])
        pool.run(y, 140)
        assert pool.hypothesis == H[0]


def test_labels_in_another_format_are_refused_and_certify_nothing():
    table, truth, _ = free_text(300)
    pool = PoolLearner(Candidates.from_predictions(table), table, seed=0, tolerance=0.05)
    with pytest.raises(ValueError, match="write them like the answers"):
        pool.run(lambda row: f"The answer is {truth[row]}")
    assert (pool.certified, pool.n_labels) == (False, 20)


def test_free_text_with_blanks_through_a_checkpoint(tmp_path):
    table, truth, _ = free_text(5000)
    PoolLearner(Candidates.from_predictions(table[:50]), table[:50]).run(truth[:50])  # compiles
    tracemalloc.start()
    H = Candidates.from_predictions(table)
    pool = PoolLearner(H, table, seed=0, tolerance=0.01)
    rows = pool.ask(30).rows
    pool.tell(rows, truth[rows])
    pool.save(tmp_path / "job", journal=True)
    rows = pool.ask(2).rows
    pool.tell(rows, ["nobody said this", truth[rows[1]]])
    pool = PoolLearner.load(tmp_path / "job", table)
    pool.run(truth)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (pool.certified, pool.hypothesis.name) == (True, "large")
    assert peak < len(H.classes) * len(table)  # not even a byte for each label and row


def test_a_sheet_may_respell_an_answer():
    table = pd.DataFrame({"a": ["cat"], "b": ["dog"]})
    pool = PoolLearner(Candidates.from_predictions(table), table)
    pool.tell_frame(pool.ask(1).to_frame().assign(label="dog "))
    assert pool.hypothesis.name == "b"


def test_silence_is_not_the_cheap_mistake():
    table = pd.DataFrame({"silent": [None] * 30, "bold": ["no"] * 10 + ["yes"] * 20})
    pool = PoolLearner(Candidates.from_predictions(table), table, costs={("yes", "no"): 20})
    pool.run(["yes"] * 30)
    assert pool.hypothesis.name == "bold"


@pytest.mark.parametrize("n_models", [1, 3])
def test_models_that_always_agree_need_no_label(n_models):
    pool = PoolLearner(Candidates(n_models, [0, 1]), np.ones((5, n_models), int), tolerance=0)
    assert (pool.certified, len(pool.ask(3)), len(pool.leaderboard())) == (True, 0, n_models)


@pytest.fixture(scope="module")
def named():
    X = np.random.default_rng(0).random((2000, 1))
    cuts = {"low": 0.3, "right": 0.5, "$near$": 0.52, "high": 0.9}
    H = Enumerated({name: lambda X, t=t: X[:, 0] > t for name, t in cuts.items()}, [False, True])
    y = (X[:, 0] > 0.5) ^ (np.random.default_rng(1).random(2000) < 0.1)
    pool = PoolLearner(H, X, seed=0, tolerance=0.002)
    pool.run(y)
    errors = np.array([(h.predict(X) != y).mean() for h in H])
    return pool, errors - errors.min()


def test_the_leaderboard(named):
    pool, gaps = named
    board = pool.leaderboard()
    assert board["name"].tolist() == ["right", "$near$", "low", "high"]
    assert board["beaten"].tolist() == [False, True, True, True]
    assert ((board.low <= gaps[board.index]) & (gaps[board.index] <= board.high)).all()
    assert board["gap"].to_numpy() == pytest.approx(gaps[board.index], abs=0.05)


def test_its_plot_shows_names_as_text(named):
    (axes,) = leaderboard(named[0], top=2).axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["right", r"\$near\$"]
    assert "3 of 3 other models beaten" in axes.get_title()


def test_comparing_with_the_winner_by_name_does_not_warn():
    H, votes, y = models()
    pool = PoolLearner(Candidates(4, H.classes, names="abcd"), votes, seed=0, tolerance=0.01)
    pool.run(y)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        found = pool.estimate_difference("a", pool.hypothesis)
        assert found == pool.estimate_difference(0, "b")
    assert found.low < (votes[:, 0] != y).mean() - (votes[:, 1] != y).mean() < found.high


def test_other_pools_prove_nothing_and_say_so():
    X = np.arange(20)[:, None]
    pool = PoolLearner(Stumps(Grid.from_data(X, 4), [0, 1]), X, guide=None)
    assert (pool.certified, pool.proven_tolerance) == (False, 1)
    with pytest.raises(ValueError, match="needs Candidates, Enumerated, or a tolerance"):
        pool.leaderboard()
