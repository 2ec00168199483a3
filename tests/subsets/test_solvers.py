"""The two solvers against each other, on problems too large for the naive reference."""

import random
from functools import partial

import numpy as np
import pytest

from hypothesis_classes import Boxes, Grid, RuleLists, Scorecards, Trees
from hypothesis_classes._engine import portfolio
from hypothesis_classes._subsets import base, marking, search, shortlist
from hypothesis_classes.cpsat import TreeFormulation
from iwal_exact import IWAL, ActiveLearner
from tests.contract.cases import WEIGHT_FAMILIES, make_grid, random_columns, random_row
from tests.naive import algorithm, cpsat_classes

KINDS = {
    "boxes": partial(Boxes, classes=[0, 1, 2], max_tests=4),
    "rule lists": partial(RuleLists, classes=[0, 1, 2], length=3),
    "long rule lists": partial(RuleLists, classes=[0, 1], length=4),
    "scorecards": partial(Scorecards, classes=[0, 1], max_tests=3, max_points=3),
    "long scorecards": partial(Scorecards, classes=[0, 1], max_tests=5, max_points=1),
}


def problem(seed, n_tests, n_rows):
    rng = random.Random(seed)
    columns = []
    while sum(len(values) for _, values in columns) < n_tests:
        columns += random_columns(rng, 3)
    return rng, columns, [random_row(rng, columns) for _ in range(n_rows)]


def noisy_bits(seed, n_rows, n_columns):
    rng = np.random.default_rng([seed, 1])
    X = rng.integers(0, 2, (n_rows, n_columns))
    y = (X[:, -3:] @ [2, 1, -1] >= 2) ^ (rng.random(n_rows) < 0.07)
    return Grid([[0]] * n_columns), X, y.astype(int)


@pytest.mark.parametrize("kind", KINDS)
def test_both_solvers_give_the_same_hypothesis(kind):
    for seed, family in enumerate(WEIGHT_FAMILIES):
        rng, columns, rows = problem(seed, 9, 24)
        swept, sat = (KINDS[kind](make_grid(columns), solver=s) for s in ("search", "cp-sat"))
        labels, weights = rng.choices(swept.classes, k=len(rows)), family(rng, len(rows))
        forbid = (random_row(rng, columns), labels[0]) if seed % 2 else None
        expected = sat.minimize(rows, labels, weights, forbid=forbid)
        assert swept.minimize(rows, labels, weights, forbid=forbid) == expected


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("work", [300, 10**7])
def test_both_ways_to_tally_give_the_same_hypothesis(kind, work, monkeypatch):
    monkeypatch.setattr(search, "_WORK_PER_CALL", work)
    monkeypatch.setattr(marking, "_TESTS_PER_COLUMN", 0)
    for seed, family in enumerate(WEIGHT_FAMILIES):
        rng, columns, rows = problem(seed, 10, 80)
        H, found = KINDS[kind](make_grid(columns), solver="search"), []
        labels, weights = rng.choices(H.classes, k=len(rows)), family(rng, len(rows))
        for thinning in 0, 100:
            monkeypatch.setattr(marking, "_THINNING", thinning)
            found.append(H.minimize(rows, labels, weights))
        assert found[0] == found[1]


@pytest.mark.parametrize("family", WEIGHT_FAMILIES)
def test_the_two_tree_solvers_agree(family):
    rng, columns, rows = problem(WEIGHT_FAMILIES.index(family), 18, 50)
    classes = [0, 1, 2][: rng.randint(2, 3)]
    labels, weights = rng.choices(classes, k=len(rows)), family(rng, len(rows))
    compiled, sat = (kind(make_grid(columns), classes) for kind in (Trees, TreeFormulation))
    best = compiled.minimize(rows, labels, weights)
    assert sat.minimize(rows, labels, weights).loss == best.loss
    forbid = rows[0], best.hypothesis.predict(rows[:1])[0]
    rivals = [H.minimize(rows, labels, weights, forbid=forbid) for H in (compiled, sat)]
    assert rivals[0].loss == rivals[1].loss


@pytest.mark.parametrize("solver", ["search", "cp-sat"])
@pytest.mark.parametrize("kind", [Boxes, RuleLists, Scorecards])
def test_the_largest_total_weight_is_exact(kind, solver):
    H = kind(Grid([[0], [0]]), [0, 1], solver=solver)
    X, quarter = [[0, 0], [0, 1], [1, 0], [1, 1]], 2**60
    weights = [quarter + 1, quarter, quarter - 2, quarter]
    solution = H.minimize(X, [0, 1, 1, 0], weights)
    assert (solution.loss, solution.slack) == (quarter - 2, 0)
    assert H.minimize(X, [0, 1, 1, 0], weights, forbid=(X[0], 0)).loss == quarter + 1


@pytest.mark.parametrize("kind", ["boxes", "rule lists", "scorecards"])
@pytest.mark.parametrize("shortlist_bytes", [0, 30_000, 2**20])
def test_a_shortlist_and_pauses_change_no_answer(kind, shortlist_bytes, monkeypatch):
    grid, X, y = noisy_bits(shortlist_bytes, 70, 11)
    H, weights = KINDS[kind](grid), np.zeros(len(X), np.int64)
    monkeypatch.setattr(shortlist, "_MOST_BYTES", shortlist_bytes)
    learner, runner = (ActiveLearner(H, IWAL(0.02), seed=1) for _ in range(2))
    for position, row in enumerate(X):
        with monkeypatch.context() as patch:
            patch.setattr(search, "_WORK_PER_CALL", 3000)
            decision = learner.ask(row)
        assert decision.best == H.minimize(X, y, weights).hypothesis
        forbid = row, decision.prediction
        assert decision.challenger == H.minimize(X, y, weights, forbid=forbid).hypothesis
        if decision.query:
            learner.tell(decision.k, y[position])
            weights[position] = decision.weight * 2**24
    assert runner.run(X, y).queried.tolist() == (weights > 0).tolist()
    assert (runner.sample.weight * 2**24).tolist() == weights[weights > 0].tolist()


def test_a_stream_on_cp_sat_solves_rarely_and_matches_the_reference():
    grid, X, y = noisy_bits(0, 400, 5)
    members = cpsat_classes.scorecards([("<=", [0])] * 5, X.tolist(), [0, 1], 3, 2)
    steps = list(algorithm.stream(members, y.tolist(), algorithm.iwal(0.01), 3))
    learner, traced = (
        ActiveLearner(Scorecards(grid, [0, 1], 3, solver="cp-sat"), IWAL(0.01), 3) for _ in range(2)
    )
    assert learner.run(X, y).queried.tolist() == [step.query for step in steps]
    assert (learner.sample.weight * 2**24).tolist() == [s.weight for s in steps if s.query]
    assert 0 < learner.solver_counts["solves"] < 80 < learner.solver_counts["solves_avoided"]
    assert traced.run(X[:120], y[:120], trace=True).gap.tolist() == [s.gap for s in steps[:120]]


@pytest.mark.parametrize(("other", "allowance"), [("cp-sat", 0), ("auto", 1000), ("auto", 0.1)])
def test_ties_in_a_stream_do_not_depend_on_the_solver(other, allowance, monkeypatch):
    """With "auto", every sweep looks long, so CP-SAT takes over until its allowance is spent."""
    monkeypatch.setattr(base.SearchPlan, "sweep_seconds", 2 * allowance)
    monkeypatch.setattr(base, "_LONG_SWEEP_SECONDS", 0)
    monkeypatch.setattr(portfolio, "_FIRST_TRY_SECONDS", 0)
    grid, X, y = noisy_bits(1, 30, 5)
    learners = [ActiveLearner(Boxes(grid, [0, 1], solver=s), seed=0) for s in ("search", other)]
    for row, label in zip(X, y, strict=True):
        first, second = (learner.ask(row) for learner in learners)
        assert first == second
        for learner in learners if first.query else ():
            learner.tell(first.k, label)


def test_a_minimiser_that_gets_the_new_label_right_is_kept():
    H = Boxes(Grid([[0], [0]]), [0, 1], solver="cp-sat")
    oracle, rows = H.oracle(), H.encode([[0, 0], [1, 0], [1, 1]])
    oracle.add_many(rows[:2], np.array([1, 0]), np.array([5, 3]))
    best, solves = oracle.best(), oracle.counts()["solves"]
    oracle.add(rows[2], best.hypothesis.predict_row(rows[2]), 9)
    assert oracle.best() == best
    assert oracle.counts() == {"solves": solves, "solves_avoided": 1}
