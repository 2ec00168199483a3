"""`SolverClass` against plain enumeration, in every place that takes a class, and with liars."""

import pickle
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from itertools import product
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from hypothesis_classes import Grid, Solution, SolverClass, Stumps, UnprovenError
from iwal_exact import (
    IWAL,
    ActiveLearner,
    CheckpointError,
    Guided,
    PoolLearner,
    audit,
    audit_log,
)
from iwal_exact.experiments import Learner, Table, run_experiment
from tests import oracles
from tests.naive import algorithm as naive

NO_CHALLENGER = 2**62


@dataclass(frozen=True)
class Lookup:
    """A hypothesis on rows that hold one whole number."""

    labels: tuple[int, ...]

    def predict(self, X):
        return [self.labels[x] for x in X[:, 0]]


def enumerating(members, rng):
    """An exact solver in Python's integers, which breaks ties at random."""

    def solve(X, y, weights, forbid):
        assert len(set(y)) > 1
        allowed = [h for h in members if forbid is None or h[forbid[0][0]] != forbid[1]]
        rng.shuffle(allowed)
        whole = list(map(int, weights))
        best = min(allowed, key=lambda h: naive.loss(Lookup(h).predict(X), y, whole), default=None)
        return best and Lookup(best)

    return solve


class Counted:
    """A solver that keeps its arguments."""

    def __init__(self, H):
        self.H = H
        self.calls = []

    def __call__(self, X, y, weights, forbid):
        self.calls.append((X, y, weights, forbid))
        return self.H.minimize(X, y, weights, forbid=forbid)


def counted(H):
    return SolverClass(Counted(H), H.classes)


def mixed_table(n):
    X, y = oracles.problem(n)
    columns = {"size": X[:, 0], "kind": pd.Categorical(np.where(X[:, 1] > 0.5, "big", "small"))}
    return pd.DataFrame(columns), np.array(["no", "yes"])[y]


@pytest.mark.parametrize("seed", range(24))
def test_every_answer_and_gap_is_that_of_enumeration(seed):
    """The classes are arbitrary, so most have no constants, and all members agree on row 0."""
    rng = np.random.default_rng(seed)
    n_labels = 2 + seed % 2
    table = rng.integers(n_labels, size=(rng.integers(1, 12), 40))
    table[:, 0] = 1
    members = list(map(tuple, table.tolist()))
    H = SolverClass(enumerating(members, rng), range(n_labels))
    xs = rng.integers(40, size=70)
    ys = np.where(rng.random(70) < 0.25, rng.integers(n_labels, size=70), table[0, xs]).tolist()
    unit = 2**53 if seed % 3 == 0 else 10
    weights = (unit + rng.integers(4, size=70)).tolist()
    highs = (rng.integers(1, 4, size=70) * unit).tolist()
    rows = H.encode(xs[:, None])
    oracle = H.oracle()
    for k, (row, x, high) in enumerate(zip(rows, xs, highs, strict=True)):
        losses = {h: naive.loss([h[i] for i in xs], ys[:k], weights) for h in members}
        best = min(losses, key=losses.get)
        rival = min((losses[h] for h in members if h[x] != best[x]), default=None)
        oracle._foresee(rows[k:], iter(highs[k:]))
        gap = oracle.gap(row, -1, high)
        if rival is None:
            assert gap == NO_CHALLENGER
        else:
            assert gap < NO_CHALLENGER
            assert min(gap, high) == min(rival - losses[best], high)
        if k % 9 == 1:
            found = oracle.best()
            assert found.loss == losses[found.hypothesis.model.labels] == losses[best]
            avoiding = oracle.best_avoiding(row, best[x])
            assert (avoiding and avoiding.loss) == rival
        oracle.add(row, ys[k], weights[k])


@pytest.mark.parametrize(
    ("rule", "costs", "most_solves"),
    [
        (IWAL(), None, 0.6),
        (IWAL(c0=0.01, floor=0.05), None, 0.45),
        (IWAL(), {(0, 1): 3}, 0.8),
    ],
)
def test_it_asks_as_the_class_behind_it_does_at_well_under_a_solve_a_row(rule, costs, most_solves):
    X, y = oracles.problem(600)
    H = counted(oracles.H)
    ours, theirs = (ActiveLearner(each, rule, seed=1, costs=costs) for each in (H, oracles.H))
    assert np.array_equal(ours.run(X, y).queried, theirs.run(X, y).queried)
    assert np.array_equal(ours.sample.weight, theirs.sample.weight)
    assert ours.hypothesis.model == theirs.hypothesis
    assert ours.solver_counts["solves"] == len(H.solve.calls) < most_solves * len(X)


def test_rows_that_come_one_by_one_may_change_their_type():
    rows = [[0, 1], [0.5, 0], [1, 1], [0.3, 0.25], [0, 0], [0.7, 1]] * 4
    ours, theirs = (
        ActiveLearner(H, IWAL(c0=0.01), seed=0) for H in (counted(oracles.H), oracles.H)
    )
    for learner, row in product((ours, theirs), rows):
        if (decision := learner.ask(row)).query:
            learner.tell(decision.k, int(row[0] > 0.4))
    assert np.array_equal(ours.sample.weight, theirs.sample.weight)
    assert ours.hypothesis.model == theirs.hypothesis


@pytest.mark.parametrize("seed", range(6))
def test_minimize_takes_weights_costs_and_forbid(seed):
    rng = np.random.default_rng(seed)
    X, y = oracles.problem(20, seed, noise=0.4)
    weights = [rng.random(20), 2**55 + rng.integers(4, size=20), rng.integers(3, size=20)][seed % 3]
    H = counted(oracles.H)
    for forbid, costs in product([None, (X[0], 0), (X[0], 1)], [None, {(1, 0): 3}]):
        ours = H.minimize(X, y, weights, forbid=forbid, costs=costs)
        theirs = oracles.H.minimize(X, y, weights, forbid=forbid, costs=costs)
        assert (ours.hypothesis.model, ours.loss) == (theirs.hypothesis, theirs.loss)
    assert len(H.solve.calls) == 6


@pytest.mark.parametrize(
    ("weights", "passed", "kind"),
    [
        ([0.5, 1.5], [1, 3], float),
        ([2**52, 2**52 - 1], [2**52, 2**52 - 1], float),
        ([2**52, 2**52 + 1], [2**52, 2**52 + 1], np.int64),
        ([2**60 + 1, 2**60], [2**60 + 1, 2**60], np.int64),
    ],
)
def test_weights_are_small_whole_numbers_and_floats_only_if_no_sum_rounds(weights, passed, kind):
    H = counted(oracles.H)
    solution = H.minimize([[0, 0], [0, 0]], [0, 1], weights)
    given = H.solve.calls[0][2]
    assert (given.tolist(), given.dtype) == (passed, kind)
    assert solution.loss == min(weights)


def test_an_empty_sample_and_one_label_give_members_of_a_class_with_no_constants():
    members = [(0, 1, 1), (1, 0, 1)]
    H = SolverClass(enumerating(members[:], np.random.default_rng(0)), [0, 1])
    X = np.arange(3)[:, None]
    anything = H.minimize(X[:0], []).hypothesis
    assert str(anything) == "any hypothesis"
    assert anything.predict(X[:0]).shape == (0,)
    assert tuple(anything.predict(X)) in members
    assert pickle.loads(pickle.dumps(anything)).model == anything.model
    assert tuple(ActiveLearner(H).predict(X)) in members
    assert H.minimize(X[:0], [], forbid=([0], 0)).hypothesis.model == Lookup(members[1])
    assert H.minimize(X[:0], [], forbid=([2], 1)) is None
    solution = H.minimize(X, [1, 1, 1], [1, 2, 4])
    assert (solution.hypothesis.model, solution.loss) == (Lookup(members[0]), 1)


def test_the_solver_gets_the_callers_table_and_labels_from_every_learner():
    X, y = mixed_table(300)
    stumps = Stumps(Grid.from_data(X, bins=4), ["no", "yes"])
    H = counted(stumps)
    ActiveLearner(H, seed=0).run(X[:8], y[:8])
    ActiveLearner(H, Guided(0.5), seed=0).run(X[:40], y[:40])
    pool = PoolLearner(H, X, seed=0)
    pool.run(y, budget=12)
    assert np.array_equal(pool.predict(X[["kind", "size"]]), pool.hypothesis.model.predict(X))
    for table, labels, _, forbid in H.solve.calls:
        assert table.dtypes.equals(X.dtypes)
        assert set(labels) == {"no", "yes"}
        assert forbid is None or list(forbid[0].index) == ["size", "kind"]


def regret(hypothesis, X, y):
    least = oracles.H.minimize(X, y).loss
    return ((hypothesis.predict(X) != y).sum() - least) / len(X)


def test_a_pool_proves_and_refutes_with_far_fewer_solves_than_rows(tmp_path):
    X, y = oracles.problem(3000)
    H = counted(oracles.H)
    pool = PoolLearner(H, X, seed=0, tolerance=0.03)
    pool.run(y)
    assert pool.certified
    assert regret(pool.hypothesis, X, y) <= 0.03
    assert pool.n_labels < 600 > len(H.solve.calls)
    pool.save(tmp_path / "pool")
    loaded = PoolLearner.load(tmp_path / "pool", X, H=H)
    assert (loaded.certified, loaded.hypothesis) == (True, pool.hypothesis)
    pool.prove(0.03, lambda rows: 1 * (rows[:, 1] > 0.5))
    pool.run(y)
    assert pool.refuted


@pytest.mark.parametrize("aim", [{"rule": Guided()}, {"tolerance": 0.05}], ids=["learn", "prove"])
def test_a_guided_stream_needs_few_solves_whatever_its_length(aim):
    X, y = oracles.problem(3000)

    def solve(*problem):
        calls.append(1)
        assert len(calls) < 700
        return oracles.exact(*problem)

    calls = []
    learner = ActiveLearner(SolverClass(solve, [0, 1]), seed=0, **aim)
    learner.run(X, y)
    assert regret(learner.hypothesis, X, y) <= 0.05


def test_a_streams_proof_goes_on_after_a_checkpoint_and_a_pickle(tmp_path):
    X, y = oracles.problem(6000)
    H = SolverClass(oracles.H.minimize, [0, 1])
    learner = ActiveLearner(H, seed=0, tolerance=0.1)
    learner.run(X[:100], y[:100])
    path = tmp_path / "stream"
    learner.save(path)
    with pytest.raises(CheckpointError, match="pass it again"):
        ActiveLearner.load(path)
    with pytest.raises(CheckpointError, match="differ in settings"):
        ActiveLearner.load(path, H=SolverClass(oracles.exact, [0, 1]))
    twin = pickle.loads(pickle.dumps(ActiveLearner.load(path, H=H)))
    assert np.array_equal(twin.run(X[100:], y[100:]).queried, learner.run(X[100:], y[100:]).queried)
    assert twin.certified
    assert regret(twin.hypothesis, X, y) <= 0.1


def test_it_is_the_exact_side_of_audits_and_experiments():
    X, y = oracles.problem(60)
    H = SolverClass(oracles.searching(sum), [0, 1])
    rule = IWAL(c0=0.01)
    assert audit(oracles.H.minimize, H, X, y, rule, seed=0).exact
    assert not audit(oracles.ignores_the_constraint, H, X, y, rule, seed=0).exact
    log = ActiveLearner(oracles.H, rule, seed=0).run(X, y, trace=True)
    assert audit_log(H, X, y, probability=log.probability, queried=log.queried, rule=rule).exact
    learners = {"ours": Learner(H, rule), "theirs": Learner(oracles.H, rule)}
    table = run_experiment(learners, Table(X, y), seeds=1, points=3, progress=False)
    ours, theirs = (table[table.learner == name].labels.tolist() for name in learners)
    assert ours == theirs


def test_a_hypothesis_is_a_value_and_needs_no_solver_to_be_pickled():
    X, y = oracles.problem(30)
    H = SolverClass(lambda *problem: oracles.exact(*problem), [0, 1])
    best = H.minimize(X, y).hypothesis
    twin = pickle.loads(pickle.dumps(best))
    assert len({best, twin, H.minimize(X, y).hypothesis}) == 1
    assert best != H.minimize(X, 1 - y).hypothesis
    assert np.array_equal(twin.predict(X.tolist()), best.model.predict(X))


def test_size_is_the_callers_to_give():
    H = SolverClass(oracles.exact, [0, 1])
    with pytest.raises(TypeError, match="size="):
        IWAL.certified(H)
    with pytest.raises(TypeError, match="cannot list"):
        iter(H)
    with pytest.raises(ValueError, match="size"):
        SolverClass(oracles.exact, [0, 1], size=0)
    with pytest.raises(TypeError, match="solve must be a function"):
        SolverClass(oracles.H, [0, 1])
    sized = SolverClass(oracles.exact, [0, 1], size=oracles.H.size)
    assert IWAL.certified(sized) == IWAL.certified(oracles.H)
    X, y = oracles.problem(400)
    widths = []
    for each in H, sized:
        pool = PoolLearner(each, X, seed=0)
        pool.run(y, budget=30)
        estimate = pool.estimate_error(pool.hypothesis)
        widths.append(estimate.high - estimate.low)
    assert widths[0] >= widths[1]


class Refitted:
    """One model, which every call changes."""

    def __call__(self, *problem):
        self.cut = oracles.exact(*problem)
        return self

    def predict(self, X):
        return self.cut.predict(X)


def test_a_model_may_be_refitted_in_place_unless_it_cannot_be_copied():
    X, y = oracles.problem(120)
    model = Refitted()
    ours = ActiveLearner(SolverClass(model, [0, 1]), seed=0).run(X, y)
    assert np.array_equal(ours.queried, ActiveLearner(oracles.H, seed=0).run(X, y).queried)

    def hidden(*problem):
        model(*problem)
        return SimpleNamespace(predict=lambda X: model.predict(X))

    with pytest.raises(RuntimeError, match="changed an earlier answer"):
        ActiveLearner(SolverClass(hidden, [0, 1]), seed=0).run(X, y)


def gives_up_later(X, y, weights, forbid):
    return None if forbid and len(y) > 10 else oracles.exact(X, y, weights, forbid)


def searches_less_when_free(X, y, weights, forbid):
    members = oracles.MEMBERS if forbid else oracles.MEMBERS[10:]
    return oracles.searching(sum, members)(X, y, weights, forbid)


def forgets_members_later(X, y, weights, forbid):
    members = oracles.MEMBERS if len(y) < 20 else oracles.MEMBERS[10:]
    return oracles.searching(sum, members)(X, y, weights, forbid)


def learns_members_later(X, y, weights, forbid):
    members = oracles.MEMBERS if len(y) > 40 else oracles.MEMBERS[10:]
    return oracles.searching(sum, members)(X, y, weights, forbid)


def runs_out_of_time(X, y, weights, forbid):
    raise UnprovenError("no time", None, None, 5)


def has_slack(X, y, weights, forbid):
    return Solution(oracles.exact(X, y, weights, forbid), Fraction(0), Fraction(1))


@pytest.mark.parametrize(
    ("liar", "message"),
    [
        (oracles.ignores_the_constraint, "not exact.*had to avoid"),
        (oracles.ignores_weights, "not exact"),
        (oracles.searching(lambda weights: -weights.sum()), "not exact"),
        (gives_up_later, "returned None, but its earlier answer"),
        (searches_less_when_free, "beats what it gave earlier"),
        (forgets_members_later, "but its earlier answer"),
        (learns_members_later, "beats what it gave earlier"),
        (runs_out_of_time, "no proven minimiser"),
        (has_slack, "no proven minimiser"),
    ],
)
def test_a_solver_that_lies_is_caught(liar, message):
    X, y = oracles.problem(400)
    with pytest.raises(RuntimeError, match=message) as raised:
        ActiveLearner(SolverClass(liar, [0, 1]), IWAL(c0=0.01), seed=0).run(X, y)
    assert type(raised.value) is RuntimeError


def test_a_solver_that_denies_every_challenger_is_caught():
    X, y = oracles.problem(50)
    H = SolverClass(
        lambda X, y, w, forbid: None if forbid else oracles.exact(X, y, w, None), [0, 1]
    )
    with pytest.raises(RuntimeError, match="not exact"):
        ActiveLearner(H, seed=0).run(X, y)


def test_an_answer_must_predict_the_classs_labels():
    with pytest.raises(TypeError, match="something with predict"):
        SolverClass(lambda *_: None, [0, 1]).minimize([[0]], [0])
    with pytest.raises(ValueError, match="solve's predictions"):
        SolverClass(lambda *_: Lookup((7,)), [0, 1]).minimize([[0]], [0])


@pytest.mark.parametrize(
    "lie",
    [
        lambda H, X, y, w, forbid: H.minimize(X, ~y, w, forbid=forbid),
        lambda H, X, y, w, forbid: H.minimize(X, y, forbid=forbid),
    ],
    ids=["maximises", "ignores the weights"],
)
def test_a_pool_holds_each_solve_to_the_earlier_ones(lie):
    X = np.random.default_rng(0).random((1000, 1))
    stumps = Stumps(Grid([[0.25, 0.5, 0.75]]), [False, True])
    H = SolverClass(partial(lie, stumps), stumps.classes)
    with pytest.raises(RuntimeError, match="not exact"):
        PoolLearner(H, X, seed=0, tolerance=0.03).run(X[:, 0] > 0.5)


def test_minimize_holds_an_answer_to_those_of_earlier_calls():
    stumps = Stumps(Grid([[1.5]]), [0, 1])
    labels = iter([[0, 1], [1, 0]])
    H = SolverClass(lambda *_: stumps.minimize([[1], [2]], next(labels)), stumps.classes)
    assert H.minimize([[1], [2]], [0, 1]).loss == 0
    with pytest.raises(RuntimeError, match="earlier answer"):
        H.minimize([[1], [2]], [0, 1])


class Above:
    def __init__(self, cut):
        self.cut = cut

    def predict(self, X):
        return (X[:, 0] >= self.cut).astype(int)


def test_a_loaded_proof_is_about_the_same_hypothesis_however_ties_break(tmp_path):
    ties = np.random.default_rng(0)
    cuts = np.arange(201)

    def solve(X, y, weights, forbid):
        losses = np.append(0, np.bincount(X[:, 0], weights * (2 * y - 1), 200).cumsum())
        if forbid is not None:
            losses[(forbid[0][0] >= cuts) == forbid[1]] = np.inf
        return Above(ties.choice(cuts[losses == losses.min()]))

    H = SolverClass(solve, [0, 1])
    X = np.random.default_rng(17).integers(200, size=(5000, 1))
    learner = ActiveLearner(H, Guided(rate=0.5), seed=17, tolerance=0.04)
    learner.run(X, X[:, 0] >= 100)
    assert learner.certified
    learner.save(tmp_path / "job")
    seen = X[: learner.n_seen]
    for _ in range(8):
        loaded = ActiveLearner.load(tmp_path / "job", H=H)
        assert (loaded.predict(seen) == learner.predict(seen)).all()
