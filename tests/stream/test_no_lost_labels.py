"""Neither a default save nor a failed write loses a label."""

import contextlib
import os
from unittest import mock

import numpy as np
import pandas as pd
import pytest

from hypothesis_classes import Grid, Stumps
from iwal_exact import ActiveLearner, CheckpointError, Passive, PoolLearner
from tests.streams import state

H = Stumps(Grid([[5]]), ["no", "yes"])
X = np.arange(10.0)[:, None]
Y = np.where(X[:, 0] > 5, "yes", "no")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "job"


def after(rows, X=X, y=Y, H=H, ids=None):
    learner = ActiveLearner(H, Passive(), seed=0)
    learner.run(X[:rows], y[:rows], ids=ids)
    return learner


@pytest.mark.parametrize("journal", [False, True])
@pytest.mark.parametrize(
    ("other", "lacking"),
    [
        (lambda: after(0), "8 labels"),
        (lambda: after(7), "1 label "),
        (lambda: after(10, y=np.roll(Y, 1)), "2 labels"),
        (lambda: after(10, X=X + 0.25), "8 labels"),
        (lambda: after(10, ids=range(10)), "8 labels"),
        (lambda: after(8, y=Y == "yes", H=Stumps(H.grid, [False, True])), "8 labels"),
    ],
)
def test_a_save_does_not_replace_labels_that_the_learner_lacks(path, journal, other, lacking):
    owner, other = after(3), other()
    owner.save(path, journal=journal)
    owner.run(X[3:8], Y[3:8])
    if not journal:
        owner.save(path)
    with pytest.raises(CheckpointError, match=f"holds {lacking}.*overwrite=True"):
        other.save(path)
    assert state(ActiveLearner.load(path)) == state(owner)
    other.save(path, overwrite=True)
    assert state(ActiveLearner.load(path)) == state(other)


@pytest.mark.parametrize("journal", [False, True])
def test_a_script_that_loses_nothing_can_be_run_again(path, journal):
    cells = pd.DataFrame({"x": [None, *range(9)], "job": ["cook", None] * 5})
    grid = Grid.from_data(cells)
    waiting = after(0)
    waiting.ask([0])
    waiting.save(path, journal=journal)
    for rows, classes in [(0, [0, 1]), (5, H.classes), (5, H.classes), (9, H.classes[::-1])]:
        after(rows, cells, H=Stumps(grid, classes)).save(path, journal=journal)
        assert ActiveLearner.load(path).n_labels == rows


def test_queries_that_are_out_in_a_job_under_way_are_kept(path):
    after(3).save(path)
    first, second = ActiveLearner.load(path), ActiveLearner.load(path)
    first.ask([9])
    first.save(path)
    with pytest.raises(CheckpointError, match=r"awaits the labels of queries.*1 in all"):
        second.save(path)
    assert ActiveLearner.load(path).pending == (4,)


@pytest.mark.parametrize("kind", ["sheet", "pool", "checkpoint", "journal", "orphan"])
def test_a_save_leaves_what_it_cannot_read(path, kind):
    journal = path.with_name("job.journal")
    if kind == "sheet":
        path.write_text("id,label\n1,yes\n")
    elif kind == "pool":
        PoolLearner(H, X, progress=False).save(path)
    else:
        owner = after(0)
        owner.save(path, journal=True)
        owner.run(X, Y)
        damaged = journal if kind == "journal" else path
        damaged.write_bytes(damaged.read_bytes().replace(b"seen", b"seem"))
        if kind == "orphan":
            path.unlink()
    before = {each: each.read_bytes() for each in path.parent.glob("job*")}
    with pytest.raises(CheckpointError, match="overwrite=True"):
        after(10).save(path)
    assert {each: each.read_bytes() for each in path.parent.glob("job*")} == before
    after(10).save(path, overwrite=True)
    assert ActiveLearner.load(path).n_labels == 10


def test_an_empty_file_is_replaced(path):
    path.touch()
    after(2).save(path)
    assert ActiveLearner.load(path).n_labels == 2


@contextlib.contextmanager
def full_disk():
    def refuse(descriptor):
        os.ftruncate(descriptor, os.fstat(descriptor).st_size - 9)
        raise OSError("no space")

    with mock.patch("os.fsync", refuse), pytest.raises(OSError, match="no space"):
        yield


@pytest.mark.parametrize("meanwhile", [False, True])
@pytest.mark.parametrize(
    "call",
    [
        lambda learner: learner.tell(1, "yes"),
        lambda learner: learner.tell_many({1: "yes", 2: "no"}),
        lambda learner: learner.tell_many({"a": "yes", "b": "no"}, by_id=True),
        lambda learner: learner.discard(1),
    ],
)
def test_a_call_that_is_repeated_after_a_failed_write_reaches_the_disk(path, call, meanwhile):
    learner, twin = after(0), after(0)
    learner.save(path, journal=True)
    for each in (learner, twin):
        for id in "abc":
            each.ask([1], id=id)
    for _ in range(2):
        with full_disk():
            call(learner)
    with pytest.raises(ValueError, match="not pending"):
        learner.tell(1, "no")
    for each in (learner, twin):
        if meanwhile:
            each.tell(3, "no")
        call(each)
    assert state(ActiveLearner.load(path)) == state(twin)
    with pytest.raises(ValueError, match="pending"):
        call(learner)


def test_a_run_buys_nothing_until_the_last_label_is_on_disk(path):
    learner = after(0)
    learner.save(path, journal=True)
    with full_disk():
        learner.run(X, Y.__getitem__)
    with full_disk():
        learner.run(X[1:], lambda row: pytest.fail("a label was bought"))
    learner.run(X[:0], Y[:0])
    assert ActiveLearner.load(path).n_labels == 1
