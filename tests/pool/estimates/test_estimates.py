"""Estimates from a pool's labels."""

import numpy as np
import pytest

from hypothesis_classes import Candidates, Grid, Trees
from iwal_exact import PoolLearner
from iwal_exact._pool.draws import draw, held
from iwal_exact._pool.estimates.weights import Weights
from iwal_exact._pool.ledger import Answers, Change, Ledger, Round
from iwal_exact._pool.quantize import to_level
from tests.pool.jobs import N, X, Y, new_pool

MODEL = np.where(X.age > 50, "yes", "no")
OTHER = np.where(X.job == "cook", "yes", "no")


def test_estimates_are_unbiased_under_scores_that_chase_the_labels_and_working_weights_are_not():
    labels, totals = (np.arange(40) % 4 == 0).astype(np.int32), []
    for seed in range(1000):
        ledger, scores = Ledger(40), np.linspace(1, 2, 40) * (np.arange(40) < 30)
        ledger.apply(held(ledger, Answers(np.array([0, 1]), labels[:2])))
        for count in (3, 4, 5):
            levels = to_level(scores)
            ledger.apply(
                Change(round=Round(0, levels, count), draw=draw(ledger, levels, count, seed))
            )
            ledger.apply(Change(answers=Answers(ledger.rows, labels[ledger.rows])))
            scores = np.ones(40)
            scores[ledger.rows[ledger.labels == 1]] = 9  # as a boundary moves to a surprise
        weights = (
            Weights(ledger, np.tile([0, 1], (40, 1))).through().of_rows()[ledger.rows],
            ledger.known().weights,
        )
        totals.append(np.array(weights) @ ledger.labels)
    z = (np.mean(totals, axis=0) - labels.sum()) / np.std(totals, axis=0) * np.sqrt(1000)
    assert abs(z[0]) < 3
    assert abs(z[1]) > 6


def test_uniform_draws_get_equal_weights():
    pool = new_pool()
    pool.add_labels(range(30), Y[:30], random=True)
    pool.ask(5)  # a batch that is still out does not count
    assert pool.sample.weight == pytest.approx(N / 30)
    assert pool.estimate_error(MODEL).value == pytest.approx(np.mean(MODEL[:30] != Y[:30]))


def estimates(pool):
    return [
        pool.estimate_error(lambda X: np.where(X.age > 50, "yes", "no")),
        pool.estimate_difference(MODEL, OTHER),
        pool.estimate_precision(MODEL, "yes"),
        pool.estimate_recall(MODEL, "yes"),
    ]


def truths(miss=1):
    def cost(model):
        return np.mean((model != Y) * np.where(Y == "yes", miss, 1))

    precision, recall = np.mean(Y[MODEL == "yes"] == "yes"), np.mean(MODEL[Y == "yes"] == "yes")
    return [cost(MODEL), cost(MODEL) - cost(OTHER), precision, recall]


def test_a_fully_labelled_pool_leaves_no_doubt():
    pool = new_pool(guide=None, costs={("yes", "no"): 3})
    pool.run(Y)
    for estimate, truth in zip(estimates(pool), truths(3), strict=True):
        assert [estimate.low, estimate.value, estimate.high] == pytest.approx([truth] * 3)


def test_the_intervals_cover_and_say_something():
    covered, widths = [], []
    for seed in range(40):
        pool = new_pool(seed=seed, guide=None)
        for _ in range(3):
            rows = pool.ask(40).rows
            pool.tell(rows, Y[rows])
        found = estimates(pool)
        covered.append([e.low <= truth <= e.high for e, truth in zip(found, truths(), strict=True)])
        widths.append([e.high - e.low for e in found])
    assert np.mean(covered, axis=0).min() >= 0.85
    assert np.median(widths, axis=0).max() < 0.5


def test_held_labels_alone_speak_only_for_their_own_rows():
    pool = new_pool()
    pool.add_labels(range(30), Y[:30])
    wrong, found = (MODEL != Y)[:30].sum(), pool.estimate_error(MODEL)
    assert [found.low, found.high] == pytest.approx([wrong / N, (wrong + N - 30) / N])
    assert pool.estimate_excess().high == 1
    for each in found, pool.estimate_recall(MODEL, "yes"), pool.estimate_excess():
        assert str(each).startswith("unknown (")
    assert pool.history["error"].isna().all()


def test_a_few_rows_out_of_reach_leave_a_value():
    pool = new_pool()
    pool.add_labels(range(N - 3), Y[:-3])
    assert pool.estimate_error(MODEL).value == pytest.approx(np.mean(MODEL != Y), abs=3 / N)


@pytest.mark.parametrize("miss", [1, 2.5])
def test_on_a_small_pool_the_ends_are_whole_steps_and_leave_room_for_a_row(miss):
    said, held = np.arange(60) < 20, 0
    y = said | (np.arange(60) == 59)
    for seed in range(30):
        costs = None if miss == 1 else {(True, False): miss}
        pool = PoolLearner(Candidates(1, [False, True]), said[:, None], seed=seed, costs=costs)
        pool.measure(said, width=1.01 * miss / 60)
        pool.run(y)
        found = pool.estimate_error(said)
        steps = np.array([found.low, found.high]) * 60 / (1 if miss == 1 else 0.5)
        assert steps == pytest.approx(steps.round())
        held += found.low - 1e-12 <= miss / 60 <= found.high + 1e-12
    assert held >= 28


def test_withheld_mistakes_count_as_mistakes():
    for seed in range(10):
        pool = new_pool(seed=seed, guide=None)
        for _ in range(4):
            rows = pool.ask(30).rows
            pool.tell(right := rows[MODEL[rows] == Y[rows]], Y[right])
        assert pool.estimate_error(MODEL).high > np.mean(MODEL != Y)


def test_the_first_rows_of_a_batch_count_as_the_sample_that_they_are():
    pool = new_pool()
    pool.tell(rows := pool.ask(N).rows[:100], Y[rows])
    found = pool.estimate_error(MODEL)
    assert found.value == pytest.approx(np.mean(MODEL[rows] != Y[rows]))
    assert 0.08 < found.high - found.low < 0.16


def test_a_rule_that_fits_noise_has_one_interval_and_it_holds():
    rng, held = np.random.default_rng(0), 0
    rows, y = rng.random((1000, 20)), rng.integers(2, size=1000)
    for seed in range(20):
        pool = PoolLearner(Trees(Grid.from_data(rows, 8), [0, 1]), rows, seed=seed, guide=None)
        pool.tell(asked := pool.ask(50).rows, y[asked])
        found, last = pool.estimate_error(pool.predict(rows)), pool.history.iloc[-1]
        assert [last.error, last.low, last.high] == [found.value, found.low, found.high]
        held += found.low <= np.mean(pool.predict(rows) != y) <= found.high
    assert held >= 17


def test_rows_on_which_all_models_agree_are_not_counted_as_right():
    y, hard = np.arange(400) % 2, np.arange(400)[:, None] < 100
    votes = y[:, None] ^ (hard | (np.arange(400)[:, None] % [9, 7] == 0))
    pool = PoolLearner(Candidates(2, [0, 1]), votes, seed=0)
    pool.run(y)
    assert pool.estimate_error(1).high > np.mean(votes[:, 1] != y) > pool.estimate_error(1).low
    assert np.isnan(pool.estimate_error(1).value)


def test_a_difference_is_exact_once_every_disputed_row_is_labelled():
    votes, y = np.random.default_rng(0).random((200, 3)) < 0.5, np.arange(200) % 3 == 0
    pool = PoolLearner(Candidates(3, [False, True]), votes, seed=1)
    pool.run(y)
    found, errors = pool.estimate_difference(1, 2), (y == ~votes.T).mean(axis=1)
    assert [found.low, found.value, found.high] == pytest.approx([errors[1] - errors[2]] * 3)
    assert pool.history["high"].iloc[-1] > errors.min()
