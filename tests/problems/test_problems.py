import itertools
from types import SimpleNamespace

import numpy as np
import pytest

from hypothesis_classes import (
    Boxes,
    ClassTooLargeError,
    Grid,
    Intervals,
    RuleLists,
    Scorecards,
    Stumps,
    Trees,
)
from iwal_exact.problems import Problem, band, interval, stripes, threshold, tree

NOISES = [{}, {"noise": 0.2}, {"alpha": 0.5}, {"noise": 0.1, "alpha": 0.7}]
SHAPES = [
    (lambda **noise: threshold(0.3, **noise), Stumps),
    (interval, Intervals),
    (stripes, Stumps),
    (lambda **noise: Problem([[0.3, 0.6]], [2, None, 1], **noise), Stumps),
    (tree, Trees),
    (lambda **noise: tree(3, **noise), Stumps),
    (lambda **noise: tree(4, **noise), Intervals),
]


@pytest.mark.parametrize("noise", NOISES, ids=str)
@pytest.mark.parametrize(("make", "kind"), SHAPES)
def test_closed_forms_agree_with_the_stream_and_best_is_least(make, kind, noise):
    problem = make(**noise)
    grid = Grid([[0.45]] * 2 if kind is Trees else [[-1, 0.2, 0.45, 0.8]] * len(problem.cuts))
    H = kind(grid, problem.classes)
    members = list(H)
    members = members[:: len(members) // 40 + 1]
    errors = [problem.error(member) for member in members]
    assert problem.error(problem.best(H)) <= min(errors) + 1e-15
    X, y = problem.sample(100_000, seed=1)
    for member, error in list(zip(members, errors, strict=True))[::5]:
        assert np.mean(member.predict(X) != y) == pytest.approx(error, abs=0.007)


@pytest.mark.parametrize(
    ("problem", "kind", "excess"),
    [
        (threshold(noise=0.1), Stumps, 0),
        (interval(alpha=0.5), Intervals, 0),
        (tree(noise=0.2), Trees, 0),
        (tree(4, alpha=0.5), Trees, 0),
        (stripes(noise=0.1), Stumps, 0.8 / 8),
        (stripes(), Intervals, 1 / 8),
    ],
)
def test_the_true_rule_is_in_the_class_except_for_stripes(problem, kind, excess):
    best = problem.best(kind(problem.grid(16), problem.classes))
    assert problem.excess_error(best) == pytest.approx(excess, abs=1e-15)


@pytest.mark.parametrize("alpha", [1, 0.75, 0.5, 0.25])
def test_moving_the_cut_costs_the_tsybakov_power(alpha):
    problem = threshold(0.5, alpha=alpha)
    assert problem.bayes_error == pytest.approx((1 - alpha) / 2)
    for shift in (2**-20, 0.01, 0.3):
        moved = list(Stumps(Grid([[0.5 + shift]]), [0, 1]))[2]
        expected = alpha / 2 * (2 * shift) ** (1 / alpha)
        assert problem.excess_error(moved) == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize(("low", "high"), [(0.45, 0.55), (0.1, 0.5)])
def test_in_a_band_labels_are_coin_flips_and_every_threshold_is_best(low, high):
    problem = band(low, high)
    X, y = problem.sample(50_000)
    x = X[:, 0]
    assert (y[x <= low].max(), y[x > high].min()) == (0, 1)
    assert y[(low < x) & (x <= high)].mean() == pytest.approx(0.5, abs=0.025)
    assert problem.bayes_error == pytest.approx((high - low) / 2)
    for cut, excess in (low, 0), ((low + high) / 2, 0), (high, 0), (high + 0.2, 0.2):
        stump = list(Stumps(Grid([[cut]]), [0, 1]))[2]
        assert problem.excess_error(stump) == pytest.approx(excess)
        priced = problem.error(stump, costs={(0, 1): 2, (1, 0): 2})
        assert priced == pytest.approx(2 * (problem.bayes_error + excess))


def test_a_problem_may_be_all_noise():
    problem = Problem([[]], [None], alpha=0.5)
    assert problem.error(problem.best(Stumps(problem.grid(4), problem.classes))) == 0.5


@pytest.mark.parametrize("noise", [0, 1e-20, 0.1, 1 / 3])
def test_even_noise_is_the_bayes_error_to_the_last_bit(noise):
    assert Problem([[0.3, 0.6], [0.7]], [[0, 1]] * 3, noise=noise).bayes_error == noise


def test_any_model_that_is_constant_on_a_grid_has_a_true_error():
    model = SimpleNamespace(predict=lambda X: (X[:, 0] > 0.5).astype(int))
    problem = threshold(noise=0.1)
    assert problem.error(model, problem.grid(2)) == pytest.approx(0.1 + 0.8 / 8)
    with pytest.raises(TypeError, match="grid on whose cells"):
        problem.error(model)


@pytest.mark.parametrize("kind", [Trees, Boxes, RuleLists, Scorecards, Intervals])
def test_a_rule_is_scored_on_its_own_tests_as_on_the_whole_grid(kind):
    problem = tree(alpha=0.6)
    grid = Grid([[0.2, 0.7], [0.1, 0.5]])
    for member in itertools.islice(kind(grid, problem.classes), 0, 600, 23):
        opaque = SimpleNamespace(predict=member.predict)
        assert problem.error(member) == pytest.approx(problem.error(opaque, grid), rel=1e-12)


def test_blocks_of_any_size_are_one_stream_apart_from_the_coins():
    problem = tree(3, noise=0.1, alpha=0.5)
    X, y = problem.sample(40_000, seed=5)
    blocks, labels = zip(*problem.blocks(1000, seed=5, block_rows=77), strict=True)
    assert np.array_equal(np.concatenate(blocks), X[:1000])
    assert np.array_equal(np.concatenate(labels), y[:1000])
    assert not np.isin(X, np.random.default_rng(5).random(1000)).any()
    assert not np.isin(X, problem.sample(1000, seed=6)[0]).any()
    assert [part.shape for part in problem.sample(0)] == [(0, 2), (0,)]
    assert len(list(itertools.islice(problem.blocks(10**15), 2))) == 2


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: threshold(noise=0.5), "noise must be below 0.5"),
        (lambda: threshold(alpha=0), "alpha"),
        (lambda: threshold(1), "between 0 and 1"),
        (lambda: interval(0.6, 0.4), "increasing"),
        (lambda: band(0.6, 0.4), "increasing"),
        (lambda: tree(5), "n_classes"),
        (lambda: Problem([[0.5]], [0, 1, 0]), "shape"),
        (lambda: Problem([[0.5]], [0, -1]), "labels"),
        (lambda: threshold().best(Stumps(tree().grid(4), [0, 1])), "2 columns"),
        (lambda: threshold().best(Stumps(threshold().grid(4), ["a", "b"])), "classes"),
    ],
)
def test_bad_values_are_named(action, message):
    with pytest.raises(ValueError, match=message):
        action()


def test_too_many_cells_or_rows_are_refused():
    problem = tree()
    with pytest.raises(ClassTooLargeError, match="cells"):
        problem.best(Stumps(problem.grid(5000), problem.classes))
    with pytest.raises(ValueError, match="blocks"):
        problem.sample(10**13)


@pytest.mark.parametrize("alpha", [1, 0.5])
def test_costs_have_a_closed_form(alpha):
    problem = Problem([[0.3, 0.6]], [0, 2, 1], noise=0.2, alpha=alpha)
    costs, matrix = {(0, 2): 9, (2, 2): 0.5}, np.array([[0, 1, 9], [1, 0, 1], [1, 1, 0.5]])
    H, (X, y) = Stumps(problem.grid(5), problem.classes), problem.sample(200_000)
    expected = {h: problem.error(h, costs=costs) for h in H}
    for h, cost in expected.items():
        assert cost == pytest.approx(matrix[y, h.predict(X)].mean(), abs=0.03)
    best = problem.best(H, costs=costs)
    assert expected[best] == pytest.approx(min(expected.values()))
    assert best != problem.best(H) or alpha < 1
    chances = np.where(np.eye(3), 0.8, 0.1)[[0, 2, 1]]
    least = (chances @ matrix).min(axis=1) @ [0.3, 0.3, 0.4] if alpha == 1 else np.nan
    excess = problem.excess_error(best, costs=costs)
    assert excess == pytest.approx(expected[best] - least, nan_ok=True)
