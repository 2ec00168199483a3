import itertools
import pickle
import random
import signal

import numpy as np
import pytest

from hypothesis_classes import ClassTooLargeError, Halfspaces, UnprovenError
from hypothesis_classes._engine import question
from hypothesis_classes._linear import halfspaces as module
from hypothesis_classes._linear.geometry import InseparableError, widest_margin
from hypothesis_classes._linear.wide import certificates, subproblem
from hypothesis_classes._linear.wide.subproblem import Subproblem
from hypothesis_classes._support.jit import kernel
from iwal_exact import IWAL, ActiveLearner, PoolLearner
from tests.contract.cases import WEIGHT_FAMILIES
from tests.naive.halfspaces import dependency, halfspaces, least_loss_by_giving_up


def problem(n_rows, width, levels, noise=0.1, seed=0, **options):
    rng = np.random.default_rng(seed)
    X = rng.integers(levels, size=(n_rows, width))
    y = ((X - (levels - 1) / 2) @ rng.normal(size=width) > 0) ^ (rng.random(n_rows) < noise)
    H = Halfspaces([(0, levels - 1)] * width, [0, 1], None, levels, **options)
    return H, X, y.astype(np.int32)


def filled(H, X, y):
    oracle = H.oracle()
    oracle.add_many(H.encode(X), y, np.ones(len(y), np.int64))
    return oracle


@pytest.mark.parametrize("levels", [3, 6, 1024])
@pytest.mark.parametrize("family", WEIGHT_FAMILIES)
def test_cores_agree_with_pencils_on_three_columns(levels, family, monkeypatch):
    seed = levels + WEIGHT_FAMILIES.index(family)
    H, X, y = problem(70, 3, levels, 0.2, seed)
    weights, forbids = family(random.Random(seed), 70), [None, (X[0], y[0]), (X[1] // 2, 0)]
    expected = [H.minimize(X, y, weights, forbid=forbid).loss for forbid in forbids]
    # Columns that others determine add no rule, and leave no core that spans the space.
    padded = Halfspaces(H.ranges[:1] * 5, [0, 1], None, levels)
    wide = np.column_stack([X, X[:, 0], levels - 1 - X[:, 1]])
    assert padded.minimize(wide, y, weights).loss == expected[0]
    monkeypatch.setattr(module, "_MOST_FOR_PENCILS", 2)
    assert [H.minimize(X, y, weights, forbid=forbid).loss for forbid in forbids] == expected


def test_a_stream_agrees_with_pencils_at_every_gap(monkeypatch):
    H, X, y = problem(70, 3, 8, 0.15)
    expected = ActiveLearner(H, IWAL(0.01), 0).run(X, y, trace=True).gap
    monkeypatch.setattr(module, "_MOST_FOR_PENCILS", 2)
    assert ActiveLearner(H, IWAL(0.01), 0).run(X, y, trace=True).gap.tolist() == expected.tolist()


@pytest.mark.parametrize("levels", [2, 3, 256])
@pytest.mark.parametrize("family", WEIGHT_FAMILIES)
def test_a_plain_search_agrees_on_five_columns(levels, family):
    seed = levels + WEIGHT_FAMILIES.index(family)
    H, X, y = problem(30, 5, levels, 0.15, seed)
    weights = family(random.Random(seed), 30)
    assert H.minimize(X, y, weights).loss == least_loss_by_giving_up(X, y, weights)


@pytest.mark.parametrize("seed", range(4))
def test_the_answer_stands_when_floats_find_nothing(seed, monkeypatch):
    H, X, y = problem(18, 4, (3, 256)[seed % 2], 0.4, seed)
    expected, points = H.minimize(X, y), Subproblem._for_kernels
    useless = {"primes": np.ones(1, np.int64)}  # 1 divides everything, so no core is proven
    monkeypatch.setattr(Subproblem, "_for_kernels", lambda self: points(self)._replace(**useless))
    monkeypatch.setattr(Subproblem, "normal", lambda self, direction: np.zeros(4, np.int64))
    assert H.minimize(X, y) == expected
    assert expected.loss > 0


@kernel
def proof(vectors, primes):
    width = vectors.shape[1]
    scratch = np.zeros((width + len(primes) + 1, width + 1), np.int64)
    return certificates.cancels(vectors, len(vectors), primes, scratch)


def test_the_integer_check_accepts_only_cores():
    rng, accepted = np.random.default_rng(0), 0
    for _ in range(600):
        width, reach = int(rng.integers(2, 8)), int(rng.choice([1, 100, 2**12]))
        size = width if rng.random() < 0.7 else int(rng.integers(1, width))
        basis = rng.integers(-reach, reach + 1, (size, width))
        last = -rng.choice([-1, 0, 1, 1, 1, 1, 2, 2], size) @ basis
        last[0] += rng.random() < 0.3
        vectors = np.vstack([basis, last])
        shares, reach = dependency(vectors.tolist()), max(int(np.abs(vectors).max()), 1)
        cancels = proof(vectors, certificates.primes_for(width, reach))
        assert cancels == (shares is not None and min(shares) >= 0)
        accepted += cancels
    assert accepted > 30


def test_the_widest_margin_is_a_plane_or_names_a_core():
    inside, outside = np.array([[0, 0, 0, 4], [4, 0, 0, 0], [9, 9, 9, 9]]), np.zeros((1, 4), int)
    assert widest_margin(inside, outside) == ([1, 0, 0, 1], 1)
    with pytest.raises(InseparableError) as caught:
        widest_margin(inside, np.array([[0, 7, 0, 0], [2, 0, 0, 2]]))
    assert list(map(set, caught.value.args)) == [{0, 1}, {1}]


def test_the_members_are_the_1882_threshold_functions_of_four_bits():
    H = problem(12, 4, 2)[0]
    points = np.array(list(itertools.product((0, 1), repeat=4)))
    listed = [tuple(h.predict_encoded(points).tolist()) for h in H]
    assert (len(set(listed)), len(listed)) == (1882, H.size)  # OEIS A000609
    reference = halfspaces(H.ranges, 2, None, points[3:12].tolist(), [0, 1])
    assert {h[3:12] for h in listed} == reference


def test_a_wide_class_has_a_size_and_a_first_few_members():
    H, X, y = problem(60, 30, 256, 0)
    assert H.size > 256 ** (30 * 29)
    assert len(list(itertools.islice(H, 5))) == 5
    found = H.minimize(X, y)
    assert found.loss == 0
    assert max(map(abs, found.hypothesis.weights)) < 2**12


def test_no_history_changes_an_answer():
    H, X, y = problem(60, 5, 4, 0.2)
    rows, streamed, fresh = H.encode(X), H.oracle(), filled(H, X, y)
    for row, label in zip(rows[::-1], y[::-1].tolist(), strict=True):
        streamed.gap(row // 2, 1, 4)  # a row that never joins the sample
        streamed.add(row, label, 1)
    assert streamed.best() == fresh.best()
    assert [streamed.compare(row) for row in rows[:9]] == [fresh.compare(row) for row in rows[:9]]
    assert fresh.gaps(rows[:20]).tolist() == [streamed.gap(row) for row in rows[:20]]


@pytest.mark.parametrize("seed", range(6))
def test_a_tie_goes_to_the_rule_that_is_right_on_the_first_point(seed):
    H, X, _ = problem(10, 4, 3, seed=seed)
    X = np.unique(X, axis=0)
    y = X.sum(axis=1) % 2
    ways = [np.not_equal(h, y).tolist() for h in halfspaces(H.ranges, 3, None, X.tolist(), [0, 1])]
    first = min(ways, key=lambda wrong: (sum(wrong), len(set(wrong ^ y)), wrong))
    assert (H.minimize(X[::-1], y[::-1]).hypothesis.predict(X) != y).tolist() == first


def test_ties_that_are_too_many_to_list_are_broken():
    """Each of 16 columns has a zigzag of its own, which a rule gets wrong in one of two ways."""
    X = np.vstack([np.eye(16, dtype=int) * level for level in (1, 2, 3)] + [np.zeros(16, int)])
    y, weights = [0] * 16 + [1] * 16 + [0] * 17, [1] * 48 + [99]
    H = Halfspaces([(0, 3)] * 16, [0, 1], None, 4, time_limit=60)
    # One more point keeps a constant from winning the tie.
    assert H.minimize([*X, [3] * 16], [*y, 1], [*weights, 1]).loss == 16


def test_a_stream_keeps_its_cores():
    H, X, y = problem(60, 5, 256)
    oracle = filled(H, X, y)
    oracle.best()
    (known,) = oracle._solver.subsets
    before = known._cores.sizes.copy()
    oracle.add(np.full(5, 7, np.int32), 1, 1)
    cores = known.valid_for(Subproblem(oracle._sample, known, None).levels)
    assert cores.sizes.tolist() == before.tolist()
    assert before.any()


def test_a_time_limit_gives_true_bounds_that_close(monkeypatch):
    H, X, y = problem(240, 5, 256, 0.2)
    least, ticks, bounds = H.minimize(X, y), itertools.count(), []
    monkeypatch.setattr(question, "running_time", lambda: next(ticks))
    monkeypatch.setattr("hypothesis_classes._linear.wide.subproblem.WORK_PER_CALL", 2**18)
    monkeypatch.setattr("hypothesis_classes._linear.wide.solver.WORK_PER_CALL", 2**18)
    monkeypatch.setattr("hypothesis_classes._linear.wide.solver._MOST_WORK_NEARBY", 2**22)
    for looks in 2, 60, 600:
        oracle = filled(H, X, y)
        oracle.time_limit = looks
        with pytest.raises(UnprovenError, match="time limit") as caught:
            oracle.best()
        error = caught.value
        assert error.lower_bound <= least.loss <= error.loss == (error.best.predict(X) != y).sum()
        bounds.append(error.lower_bound)
    assert bounds[0] < bounds[1] < bounds[2]
    assert error.loss <= least.loss + 2
    oracle.time_limit = 10**9
    assert oracle.best() == (least.hypothesis, least.loss)


def test_ctrl_c_stops_a_solve_and_loses_nothing(monkeypatch):
    H, X, y = problem(100, 5, 256)
    least, oracle, explore = H.minimize(X, y), filled(H, X, y), subproblem.explore

    def interrupted(*arguments):
        explore(*arguments)
        signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch:
        patch.setattr(subproblem, "explore", interrupted)
        with pytest.raises(KeyboardInterrupt):
            oracle.best()
    assert oracle.best() == (least.hypothesis, least.loss)


def test_a_hopeless_size_is_refused_without_a_search(monkeypatch):
    H, X, y = problem(3000, 12, 256, 0.3)
    H.minimize(X[:5], y[:5])
    with monkeypatch.context() as patch:
        patch.setattr(subproblem, "explore", None)
        with pytest.raises(ClassTooLargeError, match=r"mistakes among 3,000 .* time_limit="):
            H.minimize(X, y)
        with pytest.raises(ClassTooLargeError, match="gaps of 3,000"):
            PoolLearner(H, X)
    assert H.minimize(X, X[:, 0] > X[:, 1]).loss == 0  # it is the mistakes that cost
    with pytest.raises(UnprovenError):
        Halfspaces(H.ranges, [0, 1], None, time_limit=0.01).minimize(X, y)
    monkeypatch.setenv("IWAL_EXACT_MEMORY_GB", "0.005")
    with pytest.raises(ClassTooLargeError, match="memory"):
        H.minimize(X, X[:, 0] > X[:, 1])


def test_a_job_continues_from_a_checkpoint_or_a_pickle(tmp_path):
    H, X, y = problem(80, 5, 256, 0.05)
    learner = ActiveLearner(H, IWAL(0.01), seed=0)
    learner.run(X[:50], y[:50])
    learner.save(tmp_path / "job")
    copies = ActiveLearner.load(tmp_path / "job"), pickle.loads(pickle.dumps(learner))
    queried = learner.run(X[50:], y[50:]).queried.tolist()
    for copy in copies:
        assert copy.H.max_columns is None
        assert copy.run(X[50:], y[50:]).queried.tolist() == queried
        assert copy.hypothesis == learner.hypothesis


def test_a_pool_learns_the_plane(tmp_path):
    H, X, y = problem(80, 4, 256, 0)
    pool = PoolLearner(H, X, seed=0)
    pool.run(y, budget=40)
    assert np.mean(pool.predict(X) != y) < 0.1
    pool.save(tmp_path / "pool")
    assert PoolLearner.load(tmp_path / "pool", X).hypothesis == pool.hypothesis
