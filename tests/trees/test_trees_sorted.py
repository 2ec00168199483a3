"""Fine grids: the search over sorted columns against plain recursion and against the tallies."""

import gc
import pickle
import random
import weakref

import numpy as np
import pytest

from hypothesis_classes import Grid, Trees, UnprovenError
from hypothesis_classes._engine.question import Deadline
from hypothesis_classes._trees import choice, oracle as solver
from hypothesis_classes._trees.sorted import worker as sorted_worker
from hypothesis_classes._trees.sorted.oracle import SortedOracle
from hypothesis_classes._trees.tallies import oracle as tally_oracle
from hypothesis_classes._trees.tallies.oracle import TallyOracle
from iwal_exact import IWAL, ActiveLearner
from tests.contract import cases
from tests.naive import grids, trees
from tests.trees.test_trees_search import problem


def mixed(seed, n_rows, n_tests, n_classes, n_parts=3):
    """Columns of every kind, rows, and noisy labels that depend on three tests."""
    rng = random.Random(seed)
    columns = [c for _ in range(n_parts) for c in cases.random_columns(rng, n_tests // n_parts)]
    rows = [cases.random_row(rng, columns) for _ in range(n_rows)]
    grid = cases.make_grid(columns)
    cells = grid.transform(rows)[:, rng.sample(range(len(grid)), 3)] @ [1, 2, 4]
    table, noise = [rng.randrange(n_classes) for _ in range(8)], rng.choice([0, 0.1, 0.5])
    labels = [rng.randrange(n_classes) if rng.random() < noise else table[c] for c in cells]
    return rng, grid, rows, labels


def smooth(n_rows, n_columns, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, n_columns))
    return X, ((X[:, 0] + X[:, 1] > 1) ^ (rng.random(n_rows) < 0.15)).astype(int)


def filled(H, rows, labels, weights):
    oracle, weights = H.oracle(), np.array(weights, np.int64)
    counted = np.flatnonzero(weights)
    oracle.add_many(H.encode(rows)[counted], np.array(labels, np.int32)[counted], weights[counted])
    return oracle


WHOLE_WEIGHTS = [family for family in cases.WEIGHT_FAMILIES if family is not cases.all_tiny]


@pytest.mark.parametrize("family", cases.WEIGHT_FAMILIES)
@pytest.mark.parametrize(("depth", "n_tests"), [(1, 300), (2, 300), (3, 60), (4, 15)])
def test_both_methods_find_the_same_tree(depth, n_tests, family, use):
    for seed, n_rows in enumerate([4, 25, 120, 300]):
        seed += 10 * cases.WEIGHT_FAMILIES.index(family)
        n_classes = 2 + seed % 3 * 2
        rng, grid, (row, *rows), (_, *labels) = mixed(seed, n_rows, n_tests, n_classes)
        rows[1], labels[:2] = rows[0], [0, 1]
        weights, found = family(rng, len(rows)), []
        H = Trees(grid, range(n_classes), depth, threshold=rng.choice(["lowest", "middle"]))
        for name in "tallies", "sorted":
            use(name)
            best = H.minimize(rows, labels, weights)
            forbid = row, best.hypothesis.predict([row])[0]
            found.append((best, H.minimize(rows, labels, weights, forbid=forbid)))
        assert found[0] == found[1]


def test_more_columns_than_a_node_keeps_open_change_nothing(use):
    X = np.random.default_rng(0).integers(12, size=(60, 100))
    H, found = Trees(Grid.from_data(X), [0, 1], 2), []
    for name in "tallies", "sorted":
        use(name)
        found.append(H.minimize(X, X.sum(1) % 2))
    assert found[0] == found[1]


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_gaps_of_many_rows_are_those_of_plain_recursion(method, depth, monkeypatch):
    monkeypatch.setattr(tally_oracle, "FEWEST_BY_TABLE", 0)
    for seed in range(3):
        case = problem(seed, depth, 2 + seed, 50)
        weights = [case.rng.randint(1, 5) for _ in range(25)]
        loss, root = case.optimum(weights)
        forbids = [(row, trees.predict(root, case.tests, row)) for row in range(20, 45)]
        expected = [case.optimum(weights, forbid)[0] - loss for forbid in forbids]
        oracle = filled(case.H, case.rows, case.labels, weights)
        assert oracle.gaps(case.H.encode(case.rows[20:45])).tolist() == expected


@pytest.mark.parametrize(("depth", "n_threads"), [(3, 8), (4, 4), (6, 2), (10, 1)])
def test_threads_on_a_large_sample_share_eight_copies_of_it(depth, n_threads, monkeypatch, use):
    use("sorted")
    monkeypatch.setattr(solver, "thread_count", lambda: 8)
    monkeypatch.setattr(solver, "QUICK_WORK", 0)
    monkeypatch.setattr(solver, "ALONE_WORK", 0)
    X, y = smooth(12, 3)
    H = Trees(Grid.from_data(X, None), [0, 1], depth)
    found = []
    for most, expected in (sorted_worker.MOST_COPIED_ENTRIES, 8), (0, n_threads):
        monkeypatch.setattr(sorted_worker, "MOST_COPIED_ENTRIES", most)
        oracle = filled(H, X, y, [1] * 12)
        found.append(oracle.best())
        assert len(oracle._helpers) == expected
    assert found[0] == found[1]


def test_a_solve_frees_its_grid_without_the_garbage_collector():
    X, y = smooth(200, 3)
    H = Trees(Grid.from_data(X, None), [0, 1])
    H.minimize(X, y)  # compiling leaves cycles of its own
    gc.disable()
    try:
        H = Trees(Grid.from_data(X, None), [0, 1])
        H.minimize(X, y)
        grid = weakref.ref(H.grid)
        del H
        assert grid() is None
    finally:
        gc.enable()


def test_gaps_obey_the_time_limit(monkeypatch):
    X, y = smooth(300, 3)
    H = Trees(Grid.from_data(X, None), [0, 1])
    oracle = filled(H, X, y, [1] * 200)
    loss, oracle.time_limit = oracle.best().loss, 1e-9
    monkeypatch.setattr(solver, "QUICK_WORK", 0)  # a short search never looks at the clock
    with pytest.raises(UnprovenError, match="time limit") as caught:
        oracle.gaps(H.encode(X))
    assert caught.value.lower_bound == loss <= caught.value.loss


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_a_stream_is_the_same_by_either_method_or_a_change_between(depth, use, monkeypatch):
    X, y = smooth(700 if depth < 3 else 250, 3)
    H, rule = Trees(Grid.from_data(X, 90), [0, 1], depth), IWAL(0.01)
    monkeypatch.setattr(choice, "rows_worth_tallies", lambda *_: 40)
    learners = [ActiveLearner(H, rule, seed=0)]
    for name in "tallies", "sorted":
        use(name)
        learners.append(ActiveLearner(H, rule, seed=0))
    for learner in learners:
        learner.run(X, y)
        assert 40 < learner.n_labels < len(X)
        assert learner.sample.weight.tolist() == learners[0].sample.weight.tolist()
        assert learner.hypothesis == learners[0].hypothesis
    assert isinstance(learners[0]._stream.oracle._inner, TallyOracle)


def test_earlier_rivals_settle_rows_only_while_they_are_near_the_best(use):
    X, y = smooth(500, 3)
    H = Trees(Grid.from_data(X, 60), [0, 1])
    exact = H.oracle()
    use("sorted")
    oracle, unsearched = H.oracle(), 0
    for row, label in zip(H.encode(X), y.tolist(), strict=True):
        before = oracle.counts()["nodes_searched"]
        assert max(oracle.gap(row, 9, 50), 9) == max(exact.gap(row), 9) or exact.gap(row) >= 50
        unsearched += oracle.counts()["nodes_searched"] == before
        for each in oracle, exact:
            each.add(row, label, 1)
    assert 50 < unsearched < 450


def test_the_method_follows_the_grid():
    X, _ = smooth(5000, 10)
    oracles = [Trees(Grid.from_data(X, bins), [0, 1]).oracle() for bins in (32, 100, None)]
    assert list(map(type, oracles)) == [TallyOracle, choice.SwitchingOracle, SortedOracle]


def test_bounds_skip_most_thresholds():
    X, y = smooth(4000, 6)
    H = Trees(Grid.from_data(X, None), [0, 1])
    oracle = filled(H, X, y, [1] * len(X))
    oracle.best()
    every_scan = len(H.grid) * 6 / 8
    assert oracle.counts()["stump_scans"] < 0.05 * every_scan


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_the_middle_threshold_is_that_of_plain_recursion(method, depth):
    moved = 0
    for seed in range(12):
        rng = random.Random(seed)
        columns = [("<=", list(range(14))), *cases.random_columns(rng, 8)]
        rows = [cases.random_row(rng, columns) for _ in range(9)]
        tests, labels = grids.outcomes(columns, rows), [rng.randrange(3) for _ in range(8)]
        ordered = [
            index if column[0] == "<=" else None
            for index, column in enumerate(columns)
            for _ in grids.column_tests(column, [])
        ]
        forbid = (8, rng.randrange(3)) if seed % 2 else None
        root = trees.optimum(tests, labels, [1] * 8, 3, depth, forbid)[1]
        expected = trees.centred(root, tests, ordered, range(8 + seed % 2))
        H = Trees(cases.make_grid(columns), range(3), depth, threshold="middle")
        found = H.minimize(rows[:8], labels, forbid=forbid and (rows[8], forbid[1]))
        assert found.hypothesis.root == expected
        moved += expected != root
    assert moved


def test_the_middle_threshold_is_stored_and_leaves_the_queries_alone(tmp_path):
    X, y = smooth(400, 2)
    grid = Grid([np.arange(2000) / 2000] * 2)
    lowest, middle = Trees(grid, [0, 1]), Trees(grid, [0, 1], threshold="middle")
    del vars(lowest)["threshold"]  # as a release without it pickled the class
    lowest = pickle.loads(pickle.dumps(lowest))
    plain, centred = (ActiveLearner(H, IWAL(0.01), seed=0) for H in (lowest, middle))
    for learner in plain, centred:
        learner.run(X, y)
    assert plain.sample.weight.tolist() == centred.sample.weight.tolist()
    centred.save(tmp_path / "job")
    assert ActiveLearner.load(tmp_path / "job").hypothesis == centred.hypothesis != plain.hypothesis


@pytest.mark.parametrize("forbidden", [None, 1])
def test_the_end_of_a_time_limit_raises_the_bound(method, forbidden, monkeypatch):
    raise_bound = solver.TreeOracle._raise_bound

    def then_run_out(searcher, *arguments):
        raise_bound(searcher, *arguments)
        searcher.deadline = Deadline(0)

    monkeypatch.setattr(solver.TreeOracle, "_raise_bound", then_run_out)
    monkeypatch.setattr(solver, "_PROOF_SHARE", 0)
    monkeypatch.setattr(solver, "_TRIAL_SHARE", 0)
    monkeypatch.setattr(solver, "QUICK_WORK", 10**5)
    X, y = smooth(800, 4)
    grid, forbid = Grid.from_data(X, 32), forbidden and (X[0], forbidden)
    with pytest.raises(UnprovenError) as caught:
        Trees(grid, [0, 1], 3, time_limit=1000).minimize(X, y, forbid=forbid)
    optimum = Trees(grid, [0, 1], 3).minimize(X, y, forbid=forbid).loss
    assert optimum * 2 / 3 <= caught.value.lower_bound <= optimum <= caught.value.loss


@pytest.mark.parametrize("family", WHOLE_WEIGHTS)
@pytest.mark.parametrize("n_classes", [2, 3, 11])
def test_tables_by_pairs_of_columns_answer_as_the_rows_do(n_classes, family):
    rng, grid, rows, labels = mixed(n_classes + WHOLE_WEIGHTS.index(family), 200, 45, n_classes)
    H, weights = Trees(grid, range(n_classes)), family(rng, 150)
    oracle, asked = filled(H, rows, labels, weights[:-1]), H.encode(rows)
    for _ in range(2):
        assert oracle.gaps(asked).tolist() == [oracle.gap(row) for row in asked]
        oracle.add_many(asked[-1:], np.array([1], np.int32), np.array([weights[-1] // 2 + 1]))
