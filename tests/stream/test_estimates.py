import warnings

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from hypothesis_classes import Candidates
from iwal_exact import IWAL, ActiveLearner, EstimateWarning, Passive
from tests.streams import noisy_stream

pytestmark = pytest.mark.filterwarnings("error::iwal_exact.EstimateWarning")
SAFE = IWAL(floor=0.02)


def above(threshold):
    """Its true error on the noisy stream is 0.1 + 0.8 × |threshold - 0.5|."""
    return lambda X: X[:, 1] > threshold


def learned(rule=SAFE, seed=0, n_rows=5000):
    H, X, y = noisy_stream(n_rows, seed)
    learner = ActiveLearner(H, rule, seed)
    learner.run(X, y)
    return learner


def test_the_value_is_the_weighted_count_over_the_rows_seen():
    learner = learned()
    sample = learner.sample
    predictions = above(0.7)(sample.X)
    tree = DecisionTreeClassifier().fit([[0, 0.6, 0], [0, 0.8, 0]], [0, 1])
    for model in (above(0.7), lambda x: int(x[1] > 0.7), tree, predictions):
        estimate = learner.estimate_error(model)
        assert estimate.value == sample.weight[predictions != sample.y].sum() / 5000
    assert estimate.low < estimate.value < estimate.high
    assert learner.estimate_error(tree, confidence=0.5).high < estimate.high


def test_intervals_cover_the_truth_and_are_not_idle():
    errors, differences = [], []
    for seed in range(200):
        learner = learned(seed=seed)
        errors.append(learner.estimate_error(above(0.7)))
        with warnings.catch_warnings(action="ignore"):
            differences.append(learner.estimate_difference(above(0.6), above(0.45)))
    for estimates, truth in ((errors, 0.26), (differences, 0.04)):
        assert np.mean([e.low <= truth <= e.high for e in estimates]) >= 0.92
        spread = np.std([e.value for e in estimates])
        assert np.mean([e.high - e.low for e in estimates]) < 6 * spread


def test_a_difference_allows_for_disagreement_that_the_sample_missed():
    def outsider(X):
        return (X[:, 1] > 0.5) & (X[:, 1] < 0.95)

    with warnings.catch_warnings(action="ignore"):
        runs = [learned(IWAL(0.01), seed) for seed in range(100)]
        estimates = [run.estimate_difference(outsider, above(0.48)) for run in runs]
    assert np.mean([e.low <= 0.024 <= e.high for e in estimates]) >= 0.92


def test_members_are_compared_more_sharply_than_equal_functions():
    learner = learned(IWAL())
    members = [h for h in learner.H if str(h).startswith(("if x[1] <= 0.5625", "if x[1] <= 0.375"))]
    first, second = members[::2]
    sharp = learner.estimate_difference(first, second)
    with warnings.catch_warnings(action="ignore"):
        blunt = learner.estimate_difference(above(0.375), above(0.5625))
    assert sharp.value == blunt.value
    assert blunt.low < sharp.low < 0.05 < sharp.high < blunt.high


def test_unit_weights_come_close_to_the_exact_binomial_interval():
    H, X, _ = noisy_stream(100)
    learner = ActiveLearner(H, Passive())
    learner.run(X, [0] * 100)
    for mistakes, clopper_pearson in {0: (0, 0.036), 10: (0.049, 0.176), 100: (0.964, 1)}.items():
        estimate = learner.estimate_error(lambda X, m=mistakes: np.arange(len(X)) < m)
        assert (estimate.low, estimate.high) == pytest.approx(clopper_pearson, abs=0.011)


def test_a_difference_changes_sign_with_the_order():
    learner = learned(Passive(0.5))
    one = learner.estimate_difference(above(0.8), above(0.5))
    other = learner.estimate_difference(above(0.5), above(0.8))
    assert (one.value, one.low, one.high) == (-other.value, -other.high, -other.low)
    assert one.low > 0


def test_the_learners_own_minimiser_draws_a_warning():
    learner = learned()
    for model in (learner.hypothesis, learner, learner.predict, learner.hypothesis.predict):
        with pytest.warns(EstimateWarning, match="own minimiser"):
            assert learner.estimate_error(model).cautions


def test_pending_and_discarded_labels_draw_a_warning():
    learner = learned(Passive())
    k = learner.ask([0, 0, 0]).k
    with pytest.warns(EstimateWarning, match="1 pending"):
        learner.estimate_error(above(0.7))
    learner.discard(k)
    with pytest.warns(EstimateWarning, match="1 discarded"):
        learner.estimate_error(above(0.7))


def test_rows_with_no_chance_spoil_errors_but_not_differences_between_members():
    _, X, y = noisy_stream(500)
    votes, H = (X > 0.5).astype(int), Candidates(3, [0, 1])
    learner = ActiveLearner(H, IWAL(8), seed=0)
    learner.run(votes, y)
    first, _, third = H
    unanimous = (votes.min(axis=1) == votes.max(axis=1)).sum()
    with pytest.warns(EstimateWarning, match=f"{unanimous} rows had P = 0"):
        learner.estimate_error(first)
    with pytest.warns(EstimateWarning, match="had P = 0"):
        learner.estimate_difference(first, lambda row: 0)
    assert learner.estimate_difference(first, third).cautions == ()


def test_a_tiny_or_empty_sample():
    with pytest.warns(EstimateWarning, match="effective sample is only 12.0"):
        learned(Passive(), n_rows=12).estimate_error(above(0.7))
    with pytest.raises(ValueError, match="no labels yet"):
        learned(n_rows=0).estimate_error(above(0.7))
    with pytest.raises(ValueError, match="has 2 predictions"):
        learned().estimate_error([0, 1])


def test_the_minimisers_bare_predictions_draw_the_warning_too():
    learner = learned()
    with pytest.warns(EstimateWarning, match="own minimiser"):
        learner.estimate_error(learner.predict(learner.sample.X))
