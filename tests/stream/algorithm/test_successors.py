import math
import pickle
import random
from fractions import Fraction

import numpy as np
import pytest

from hypothesis_classes import Boxes, Candidates, Grid, Intervals, Stumps, Trees
from iwal_exact import ActiveCover, ActiveLearner, BudgetSpentError, OracularCAL
from iwal_exact._stream.algorithm.active_cover import Epoch
from tests.naive import algorithm, successors
from tests.streams import ask_and_tell, noisy_stream, state

GRID = Grid([[0.25, 0.5, 0.75], [0.5]])
CLASSES = {
    "stumps": lambda classes: Stumps(GRID, classes),
    "intervals": lambda classes: Intervals(GRID, classes),
    "trees": lambda classes: Trees(Grid([[0.25, 0.5], [0.5]]), classes, depth=2),
    "boxes": lambda classes: Boxes(GRID, classes, 2),
    "candidates": lambda classes: Candidates(6, classes),
}
CASES = [(kind, 2, None) for kind in CLASSES] + [
    ("stumps", 3, None),
    ("stumps", 2, {(1, 0): 5}),
    ("candidates", 3, {(0, 1): Fraction(1, 3), (2, 0): 4, (1, 1): Fraction(1, 2)}),
]
RULES = [OracularCAL(0.2), ActiveCover(0.5)]


def problem(kind, n_classes, n_rows=120):
    rng, H = np.random.default_rng(n_classes), CLASSES[kind](range(n_classes))
    X = rng.random((n_rows, 2))
    y = np.where(rng.random(n_rows) < 0.25, rng.integers(n_classes, size=n_rows), X[:, 0] > 0.5)
    if kind == "candidates":
        X = np.where(
            rng.random((n_rows, 6)) < 0.4, rng.integers(n_classes, size=(n_rows, 6)), y[:, None]
        )
    members = list(dict.fromkeys(tuple(h.predict(X).tolist()) for h in H))
    return H, X, y.tolist(), members


def check_steps(H, X, y, rule, costs, steps):
    by_row, whole = (ActiveLearner(H, rule, 5, costs=costs) for _ in "ab")
    for decision, step in zip(ask_and_tell(by_row, X, y), steps, strict=True):
        weight = step.weight / 2**24 or math.inf
        assert (decision.query, decision.imputed) == (step.query, not step.weight)
        assert decision.weight == pytest.approx(weight, rel=1e-6)
    whole.run(X, y)
    assert state(whole) == state(by_row)
    kept = [step for step in steps if step.label is not None]
    assert whole.sample.y.tolist() == [step.label for step in kept]
    assert whole.sample.imputed.tolist() == [not step.query for step in kept]
    assert 3 < whole.n_labels == sum(step.query for step in steps) < len(kept)


@pytest.mark.parametrize(("kind", "n_classes", "costs"), CASES)
def test_oracular_cal_matches_the_reference_at_every_step(kind, n_classes, costs):
    H, X, y, members = problem(kind, n_classes)
    largest = algorithm.largest_cost(costs, H.classes)
    steps = list(successors.oracular_cal(members, y, 0.2, costs, largest))
    check_steps(H, X, y, OracularCAL(0.2), costs, steps)


@pytest.mark.parametrize(("kind", "n_classes", "costs"), CASES)
def test_active_cover_matches_the_reference_at_every_step(kind, n_classes, costs):
    H, X, y, members = problem(kind, n_classes)
    rule = ActiveCover(0.4, xi=0.01 * (n_classes - 2), growth=1.5)
    largest = algorithm.largest_cost(costs, H.classes)
    steps = list(successors.active_cover(members, y, rule, 5, costs, largest))
    assert len({step.weight for step in steps}) > 3
    check_steps(H, X, y, rule, costs, steps)


@pytest.mark.parametrize("kind", CLASSES)
@pytest.mark.parametrize("rule", [ActiveCover(), ActiveCover(3, alpha=1.1, beta=0.02, xi=0.001)])
def test_active_covers_constraints_hold_for_every_member_and_bind(kind, rule):
    H, X, y, members = problem(kind, 2, 400)
    learner, tau = ActiveLearner(H, rule, seed=1), len(y)
    learner.run(X, y)
    epoch = Epoch(rule, learner._stream, tau, np.empty(0, np.int64))
    steps = (learner._stream.next_step(row, None, 0) for row in H.encode(X))
    P = np.array([epoch.probability_at(step) for step in steps])

    sample, table = learner.sample, np.array(members)
    errors = (table[:, sample.k - 1] != sample.y) @ sample.weight / tau
    regrets, delta = (
        errors - errors.min(),
        successors.radius(rule.c0, rule.alpha, errors.min(), tau),
    )
    near = table[regrets <= delta]
    disputed = (near != near[0]).any(axis=0)
    assert disputed.tolist() == (P > 0).tolist()
    assert P[disputed].min() >= min(0.5, 1 / (math.sqrt(tau * errors.min()) + math.log(tau)))

    marks = table[:, disputed] != epoch.best.predict(X)[disputed]
    beta_squared = rule.beta**2 if rule.beta else rule.alpha / (10 * rule.c0)
    bounds = 2 * rule.alpha**2 * marks.sum(axis=1) / tau + rule.xi * tau * delta**2
    bounds += 2 * beta_squared * regrets * tau * delta
    loads = marks @ (1 / P[disputed]) / tau
    assert (loads <= bounds * (1 + 1e-6)).all()
    # P is raised only for members whose constraint binds, which makes it the optimum.
    binding = [members.index(tuple(g.predict(X).tolist())) for g, _ in epoch.cover]
    assert binding
    assert (loads[binding] >= 0.93 * bounds[binding]).all()


@pytest.mark.parametrize("rule", RULES)
def test_imputed_labels_cost_no_budget_and_bias_estimates(rule):
    H, X, y = noisy_stream(1500)
    learner = ActiveLearner(H, rule, seed=0, budget=30)
    learner.run(X, y, ids=np.arange(len(y)) + 1)
    sample = learner.sample
    assert learner.n_labels == (~sample.imputed).sum() == 30 < len(sample)
    assert (sample.y == y[sample.k - 1])[~sample.imputed].all()
    assert (sample.weight[sample.imputed] == 1).all()
    assert sample.id.tolist() == sample.k.tolist()
    assert sample.to_frame()["imputed"].tolist() == sample.imputed.tolist()
    assert H.minimize(sample.X, sample.y, sample.weight).hypothesis == learner.hypothesis
    with pytest.raises(BudgetSpentError):
        learner.ask(X[0])
    estimate = learner.estimate_error(lambda X: (X[:, 0] > 0.5).astype(int))
    assert estimate.high - estimate.low > sample.imputed.sum() / learner.n_seen


def answer_late(learner, X, y, stop):
    """Each tenth row, answer some pending queries and give one up."""
    for position in range(learner.n_seen, stop):
        if position % 10 == 0:
            for k in [k for k in learner.pending if k < position - 5]:
                learner.tell(k, y[k - 1]) if k % 7 else learner.discard(k)
        learner.ask(X[position])
    return state(learner), learner.sample.imputed.tolist()


@pytest.mark.parametrize("rule", RULES)
def test_a_successor_resumes_with_late_and_discarded_labels(rule, tmp_path):
    H, X, y = noisy_stream(260)
    path, costs = tmp_path / "job.iwal", {(1, 0): 1.5}
    expected = answer_late(ActiveLearner(H, rule, 0, costs=costs), X, y, 260)
    learner = ActiveLearner(H, rule, 0, costs=costs)
    learner.save(path, journal=True)
    for stop in sorted(random.Random(0).sample(range(1, 240), 5)):
        answer_late(learner, X, y, stop)
        learner.save(tmp_path / "copy.iwal")
        if stop % 2:
            learner.save(path)
        learner = ActiveLearner.load(path)
    assert any(expected[1])
    copies = pickle.loads(pickle.dumps(learner)), ActiveLearner.load(tmp_path / "copy.iwal")
    for resumed in (*copies, learner):
        assert resumed.rule == rule
        assert answer_late(resumed, X, y, 260) == expected


@pytest.mark.parametrize("rule", RULES)
def test_learners_share_a_successor_and_need_keep_no_sample(rule):
    H, X, y = noisy_stream(300)
    first, second = ActiveLearner(H, rule, 0), ActiveLearner(H, rule, 0, keep_sample=False)
    assert first.run(X, y).queried.tolist() == second.run(X, y, trace=True).queried.tolist()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: OracularCAL(0), "c0 must be above 0"),
        (lambda: ActiveCover(alpha=0.5), "alpha must be at least 1"),
        (lambda: ActiveCover(growth=1), "growth must be above 1"),
        (lambda: ActiveCover(growth=3), "growth must be above 0 and at most 2"),
        (lambda: ActiveCover(beta=math.nan), "beta must be at least 0"),
    ],
)
def test_bad_constants_are_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()
