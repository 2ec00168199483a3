"""A pool through checkpoints, journals and pickles."""

import contextlib
import hashlib
import itertools
import json
import os
import pickle
import shutil
import zlib

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.dummy import DummyClassifier

from hypothesis_classes import Grid, Stumps
from iwal_exact import ActiveLearner, CheckpointError, PoolLearner
from tests.failures import failing_call
from tests.fixtures import FIXTURES
from tests.pool import released
from tests.pool.jobs import IDS, H, N, X, Y, new_pool, state
from tests.storage.test_durability import mutations


@pytest.fixture
def path(tmp_path):
    return tmp_path / "job"


def eventful(path):
    """The job that wrote the format-4 fixture."""
    pool = new_pool(ids=IDS, costs={("yes", "no"): 2.5})
    pool.save(path, journal=True)
    pool.add_labels([0, 1, 2], Y[:3])
    pool.run(Y, 20)
    rows = pool.ask(6).rows
    pool.tell(rows[:2], Y[rows[:2]])
    pool.correct(0, "yes" if Y[0] == "no" else "no")
    pool.discard(rows[2])
    return pool


def test_every_copy_continues_identically(path):
    pool = eventful(path)
    journalled = PoolLearner.load(path, X)
    pool.save(path.with_name("copy"))
    pool = pickle.loads(pickle.dumps(pool))
    copies = [journalled, PoolLearner.load(path.with_name("copy"), pl.from_pandas(X))]
    assert all(state(each) == state(pool) for each in copies)
    for each in (pool, *copies):
        each.run(Y, 45)
    assert all(state(each) == state(pool) for each in (*copies, PoolLearner.load(path, X)))


def test_format_4_still_opens(path):
    for suffix in ("", ".journal"):
        shutil.copy(FIXTURES / f"format-4.iwal{suffix}", path.with_name(f"job{suffix}"))
    pools = [PoolLearner.load(path, X), pickle.loads((FIXTURES / "format-4.pickle").read_bytes())]
    for pool in pools:
        assert (pool.n_labels, pool.pending) == (22, (187, 228, 162))
        assert (pool.sample.y != Y[pool.sample.k - 1]).tolist() == [True] + [False] * 21
        pool.run(Y, 40)
    assert state(pools[0]) == state(pools[1]) == state(PoolLearner.load(path, X))


@pytest.mark.parametrize("name", released.JOBS)
def test_pools_of_release_0_2_open_whole_and_go_on(name, tmp_path):
    folder, (rows, y) = FIXTURES / "2aa4d25", released.JOBS[name]
    for file in folder.glob(f"pool-{name}.iwal*"):
        shutil.copy(file, tmp_path)
    path, stored = tmp_path / f"pool-{name}.iwal", (folder / "pool-outcomes.json").read_text()
    expected = json.loads(stored)[name]
    pickled = pickle.loads((folder / "pools.pickle").read_bytes())[name]
    for pool in PoolLearner.load(path, rows), pickled:
        found = released.outcome(pool)
        assert found.pop("proven") == pytest.approx(expected["proven"], rel=1e-4)
        assert {**found, "proven": 0, "rule": 0} == {**expected, "proven": 0, "rule": 0}
        assert name == "guided" or found["rule"] == expected["rule"]
        pool.run(y, 300)
        assert pool.certified == (name not in ("guided", "listed"))
    assert state(PoolLearner.load(path, rows)) == state(pickled)


def format_5_job(path):
    """The job that wrote the format-5 fixture: each kind of aim and round, hints and a lost row."""
    table, model = X.assign(case=IDS), np.where(X.age > 65, "yes", "no")
    pool = PoolLearner(H, table, ids="case", seed=0, hints=Y[::-1], costs={("yes", "no"): 2})
    pool.add_labels([0, 1, N - 1], Y[[0, 1, -1]])
    with pytest.warns(UserWarning, match="carried over"):
        pool.update(table[:-1], hints=Y[:0:-1])
    pool.run(Y[:-1], 30)
    pool.prove(0.05, model[:-1])
    pool.run(Y[:-1])
    pool.save(path, journal=True)
    pool.prove(0.2)
    pool.run(Y[:-1])
    pool.measure(model[:-1], "recall", label="yes", width=0.05)
    pool.run(Y[:-1], pool.n_labels + 20)
    pool.discard(pool.ask(3).rows[0])
    return pool


def facts(pool):
    recall = pool.estimate_recall(np.where(X.age > 65, "yes", "no")[:-1], "yes")
    figures = [pool.proven_tolerance, recall.value]
    return [
        pool.labels.to_dict(),
        list(pool.pending),
        pool.certified,
        np.round(figures, 6).tolist(),
    ]


def test_format_5_opens(path):
    for suffix in ("", ".journal"):
        shutil.copy(FIXTURES / f"format-5-pool.iwal{suffix}", path.with_name(f"job{suffix}"))
    loaded = PoolLearner.load(path, X.assign(case=IDS)[:-1], hints=Y[:0:-1])
    for pool in loaded, pickle.loads((FIXTURES / "format-5-pool.pickle").read_bytes()):
        assert facts(pool) == json.loads((FIXTURES / "format-5-pool.json").read_text())
        pool.prove(0.05, np.where(X.age > 65, "yes", "no")[:-1])
        assert pool.refuted


def test_running_the_set_up_again_erases_nothing(path):
    new_pool().save(path)
    pool = new_pool(seed=1)
    pool.run(Y, 10)
    pool.save(path)
    with pytest.raises(CheckpointError, match="holds 10 labels"):
        new_pool().save(path)
    other = PoolLearner.load(path, X)
    other.correct(other.sample.id[0], {"yes": "no", "no": "yes"}[other.sample.y[0]])
    other.save(path)
    with pytest.raises(CheckpointError, match="holds 1 label "):
        pool.save(path)
    elsewhere = PoolLearner(H, X[::-1], seed=0)
    elsewhere.add_labels(other.labels)
    with pytest.raises(CheckpointError, match="holds 10 labels"):
        elsewhere.save(path)
    new_pool().save(path, overwrite=True)
    assert PoolLearner.load(path, X).n_labels == 0


def test_single_asks_write_in_proportion(path):
    rows = np.random.default_rng(0).random((5000, 1))
    pool = PoolLearner(Stumps(Grid.from_data(rows), [False, True]), rows, seed=0, guide=None)
    pool.save(path, journal=True)
    first, journal, sizes = path.read_bytes(), path.with_name("job.journal"), []
    for _ in range(120):
        (row,) = pool.ask(1).rows
        pool.tell(row, rows[row, 0] > 0.5)
        sizes.append(journal.stat().st_size)
    assert path.read_bytes() == first
    assert np.median(np.diff(sizes)) < 300
    assert state(PoolLearner.load(path, rows)) == state(pool)


def test_a_released_pool_whose_cells_are_now_read_otherwise_keeps_its_labels():
    """That release took the number 10 for an unseen category, and certified a rule on that."""
    table = pd.DataFrame({"zip": ["10", 10, "20", "30"] * 50})
    truth = np.array([1, 1, 0, 0] * 50)
    pool = PoolLearner.load(FIXTURES / "8ff3b70" / "pool-retyped.iwal", table)
    assert pool.n_labels > 10
    assert pool.labels.tolist() == truth[pool.labels.index].tolist()
    assert not any(round.has_bets for round in pool._job.ledger.rounds)
    pool.run(truth)
    assert pool.certified
    assert pool.predict(table).tolist() == truth.tolist()


def test_a_lost_line_of_the_journal_loses_only_its_own_labels(path):
    pool = new_pool()
    pool.save(path, journal=True)
    pool.run(Y, 18)
    journal = path.with_name("job.journal")
    lines = journal.read_bytes().splitlines(keepends=True)
    lines.remove([line for line in lines if b'"draw"' in line][1])  # the second ask
    journal.write_bytes(b"".join(lines))
    with pytest.raises(CheckpointError, match="altered"):
        PoolLearner.load(path, X)
    assert PoolLearner.load(path, X, verify=False).labels.equals(pool.labels)


@pytest.mark.parametrize("named", [True, False])
def test_ids_on_other_rows_are_refused_although_the_cells_agree(path, named):
    table = pd.DataFrame({"case": list("abcd"), "score": [0, 0, 1, 1]})
    H, ids = Stumps(Grid({"score": [0]}), [0, 1]), "case" if named else list("abcd")
    PoolLearner(H, table, ids=ids).save(path)
    with pytest.raises(CheckpointError, match=r"\bids?\b"):
        PoolLearner.load(path, table.assign(case=list("bacd")))
    assert len(PoolLearner.load(path, table[["score"]]).ask(4)) == 4


def test_another_table_is_refused(path):
    eventful(path)
    nudged = X.assign(age=X.age + 1e-9 * (X.index == 5))
    renamed = X.assign(job=X.job.where(X.index != X.job.isna().idxmax(), "unseen"))
    for other in (X[:-1], X[::-1], nudged, renamed):
        with pytest.raises(CheckpointError, match="X is not the checkpoint's"):
            PoolLearner.load(path, other)
    assert PoolLearner.load(path, nudged, verify=False).n_labels == 22
    for same in (X.assign(note=1)[["note", "day", "job", "age"]], X.to_dict("records")):
        assert PoolLearner.load(path, same).n_labels == 22


def test_numbers_that_may_be_ids_or_positions_are_refused_but_a_batch_is_not():
    pool = new_pool(ids=range(1, N + 1))
    with pytest.raises(ValueError, match="may be ids or positions"):
        pool.add_labels([1, 2, 3], Y[:3])
    rows = pool.ask(4).rows.tolist()
    pool.tell(rows, Y[rows])  # as ids they were never asked about
    rows = pool.ask(N).rows
    with pytest.raises(ValueError, match="may be ids or positions"):
        pool.tell(rows[rows > 0][:9].tolist(), Y[:9])
    pool.tell(rows[:100], Y[rows[:100]])
    for row in rows[100:]:
        pool.tell(row, Y[row])
    assert pool.labels.tolist() == Y.tolist()


@pytest.mark.parametrize("depth", [110, 300, 900, 100_000])
@pytest.mark.parametrize("field", ["costs", "source", "entry"])
def test_very_deep_json_is_refused_or_usable(path, field, depth):
    small_pool(path).save(path)
    deep, journal = b'{"dict":' + b"[" * depth + b"]" * depth + b"}", path.with_name("job.journal")
    if field == "entry":
        body = b'{"entry":1,"aim":{"kind":"learn","settings":%s}}' % deep
        journal.write_bytes(journal.read_bytes() + b"%08x %s" % (zlib.crc32(body), body))
    else:
        name = b'"%s":' % field.encode()
        body = path.read_bytes().partition(b"\n")[2].replace(name + b"null", name + deep)
        checksum = hashlib.sha256(body).hexdigest().encode()
        path.write_bytes(b"iwal-exact checkpoint 8 %s\n%s" % (checksum, body))
    with contextlib.suppress(CheckpointError):
        PoolLearner.load(path, np.arange(9)).save(path)


def test_each_learner_names_the_others_file(path):
    new_pool().save(path)
    with pytest.raises(CheckpointError, match=r"PoolLearner\.load"):
        ActiveLearner.load(path)
    ActiveLearner(H).save(path, overwrite=True)
    with pytest.raises(CheckpointError, match=r"ActiveLearner\.load"):
        PoolLearner.load(path, X)


def test_a_callers_guide_is_handed_back(path):
    new_pool(guide=DummyClassifier()).save(path)
    for guide, words in ((None, "pass it again"), ("auto", "not the checkpoint's")):
        with pytest.raises(CheckpointError, match=words):
            PoolLearner.load(path, X, guide=guide)
    assert len(PoolLearner.load(path, X, guide=DummyClassifier()).ask(3)) == 3


def small_pool(path):
    pool = PoolLearner(Stumps(Grid([[4]]), [0, 1]), np.arange(9), seed=0, guide=None)
    pool.save(path, journal=True)
    pool.tell(pool.ask(3).rows[0], 1)
    return pool


@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.parametrize("action", [lambda p: p.ask(1), lambda p: p.tell(p.pending[0], 0)])
def test_a_failure_of_any_system_call_loses_no_later_label(tmp_path, monkeypatch, action):
    monkeypatch.setattr(os, "fsync", os.fstat)
    for number in itertools.count():
        pool = small_pool(tmp_path / str(number))
        with contextlib.suppress(OSError), failing_call(number, after=True) as failed:
            action(pool)
        if not failed:
            break
        pool.tell(pool.pending[0], 1)
        loaded = PoolLearner.load(tmp_path / str(number), np.arange(9))
        assert (loaded.pending, loaded.n_labels) == (pool.pending, pool.n_labels), failed
    assert number > 10


def test_a_malformed_file_with_a_right_checksum_is_a_checkpoint_error(path):
    small_pool(path).save(path, journal=False)
    refused = 0
    for changed in mutations(json.loads(path.read_bytes().partition(b"\n")[2])):
        body = json.dumps(changed).encode()
        checksum = hashlib.sha256(body).hexdigest().encode()
        path.write_bytes(b"iwal-exact checkpoint 8 %s\n%s" % (checksum, body))
        try:
            PoolLearner.load(path, np.arange(9)).ask(1)
        except CheckpointError:
            refused += 1
    assert refused > 500
