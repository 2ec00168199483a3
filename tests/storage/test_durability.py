"""No acknowledged label is lost, whatever fails and whoever else is looking."""

import contextlib
import enum
import hashlib
import itertools
import json
import os
import sys
import threading
import zlib
from fractions import Fraction

import filelock
import numpy as np
import pandas as pd
import pytest

from hypothesis_classes import Grid, Stumps
from iwal_exact import ActiveLearner, CheckpointError, Passive
from iwal_exact._storage import files as _files
from tests.failures import failing_call
from tests.fixtures import FIXTURES
from tests.streams import state

H = Stumps(Grid([[5]]), [0, 1])


class Kind(enum.Enum):
    A = 1
    B = 2


@pytest.fixture
def path(tmp_path):
    return tmp_path / "job"


def label(learner, count=1):
    for _ in range(count):
        k = learner.ask([learner.n_seen]).k
        learner.tell(k, k % 2)


def started(path, labels=2):
    learner = ActiveLearner(H, Passive(), seed=0)
    learner.save(path, journal=True)
    label(learner, labels)
    return learner


def listing(folder):
    return {each.name: (each.read_bytes(), each.stat().st_mtime_ns) for each in folder.iterdir()}


ACTIONS = {
    "save": lambda learner, path: learner.save(path),
    "save a copy": lambda learner, path: learner.save(path.with_name("copy")),
    "move": lambda learner, path: learner.save(path.with_name("moved"), journal=True),
    "end the journal": lambda learner, path: learner.save(path, journal=False),
    "tell": lambda learner, path: learner.tell(3, 1),
    "load": lambda learner, path: ActiveLearner.load(path),
}


@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("action", ACTIONS)
def test_a_failure_of_any_system_call_loses_no_later_label(tmp_path, monkeypatch, action, after):
    monkeypatch.setattr(os, "fsync", os.fstat)  # a system call all the same, and far quicker
    calls = []
    for number in itertools.count():
        (tmp_path / str(number)).mkdir()
        path = tmp_path / str(number) / "job"
        learner, result = started(path), None
        learner.ask([2])
        with contextlib.suppress(OSError), failing_call(number, after) as failed:
            result = ACTIONS[action](learner, path)
        if not failed:
            break
        calls += failed
        learner = result or learner
        assert (learner.n_seen, ActiveLearner.load(path).n_seen) == (3, 3)
        if (kept := learner._files.path) is not None:
            label(learner, 2)
            assert state(ActiveLearner.load(kept)) == state(learner), failed
        else:
            assert action == "end the journal"
    assert {"open", "read"} <= set(calls) if action == "load" else "fstat" in calls


def test_a_first_save_that_fails_late_still_gets_its_journal(path, monkeypatch):
    learner, replace = ActiveLearner(H, Passive(), seed=0), os.replace

    def fail_afterwards(source, target):
        replace(source, target)
        if target == path:
            raise OSError("the folder did not sync")

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", fail_afterwards)
        with pytest.raises(OSError, match="did not sync"):
            learner.save(path, journal=True)
    label(learner, 3)
    assert ActiveLearner.load(path).n_labels == 3


def test_a_writer_waits_for_the_lock_and_a_reader_does_not(path, monkeypatch):
    learner = started(path)
    monkeypatch.setattr("iwal_exact._storage.lock.LOCK_SECONDS", 0)
    with filelock.FileLock(path.with_name(".job.lock")):
        assert ActiveLearner.load(path).n_labels == 2
        with pytest.raises(TimeoutError):
            learner.ask([2])
    learner.tell(3, 1)
    assert ActiveLearner.load(path).n_labels == 3


@pytest.mark.filterwarnings("ignore:.*is missing")
@pytest.mark.parametrize("damage", ["missing", "stale", "ended", "torn"])
def test_loading_writes_nothing_and_the_next_label_repairs(path, damage):
    learner, journal = started(path), path.with_name("job.journal")
    old = journal.read_bytes()
    learner.save(path, journal=damage != "ended")
    if damage == "missing":
        journal.unlink()
        for _ in range(2):
            with pytest.warns(UserWarning, match="journal is missing") as caught:
                ActiveLearner.load(path)
        assert caught[0].filename == __file__
    else:
        journal.write_bytes(journal.read_bytes() + old[-30:-9] if damage == "torn" else old)
    before = listing(path.parent)
    loaded = ActiveLearner.load(path)
    assert listing(path.parent) == before
    label(loaded)
    if damage == "ended":
        loaded.save(path)
    assert ActiveLearner.load(path).n_labels == 3


def test_a_watcher_sees_every_acknowledged_label(path):
    learner, stop, behind = started(path), threading.Event(), []
    acknowledged = [2]

    def watch():
        while not stop.is_set():
            least = acknowledged[0]
            try:
                behind.append(ActiveLearner.load(path).n_labels < least)
            except Exception as error:
                behind.append(error)

    watcher = threading.Thread(target=watch)
    watcher.start()
    for _ in range(60):
        label(learner)
        acknowledged[0] = learner.n_labels
        learner.save(path)
    stop.set()
    watcher.join()
    assert set(behind) == {False}


def test_a_learner_left_behind_by_half_a_save_is_refused(path):
    owner = started(path)
    other, journal = ActiveLearner.load(path), path.with_name("job.journal")
    old = journal.read_bytes()
    owner.save(path)
    journal.write_bytes(old)
    with pytest.raises(CheckpointError, match="another learner"):
        other.ask([0])


def test_a_whole_last_entry_needs_no_newline(path):
    started(path)
    journal = path.with_name("job.journal")
    journal.write_bytes(journal.read_bytes().rstrip())
    loaded = ActiveLearner.load(path)
    assert loaded.n_labels == 2
    label(loaded)
    assert ActiveLearner.load(path).n_labels == 3


def test_the_advice_for_a_damaged_line_keeps_the_other_labels(path):
    started(path, 5)
    journal = path.with_name("job.journal")
    lines = journal.read_bytes().splitlines(keepends=True)
    journal.write_bytes(b"".join([*lines[:4], b"damaged\n", *lines[5:]]))
    with pytest.raises(CheckpointError, match=r"line 5.*verify=False"):
        ActiveLearner.load(path)
    with pytest.warns(UserWarning, match="lacks some entries"):
        loaded = ActiveLearner.load(path, verify=False)
    assert (loaded.sample.k.tolist(), loaded.pending) == ([1, 3, 4, 5], (2,))
    loaded.tell(2, 0)
    assert ActiveLearner.load(path).n_labels == 5


@pytest.mark.parametrize("write", [label, lambda learner: learner.save(learner._files.path)])
def test_what_a_kill_left_is_removed_by_the_next_write(path, write):
    started(path)
    for name in (".job.0123abcd.tmp", ".job.journal.0123abcd.tmp", ".job.notes.tmp"):
        path.with_name(name).touch()
    write(ActiveLearner.load(path))
    assert [each.name for each in path.parent.glob("*.tmp")] == [".job.notes.tmp"]


def test_macos_is_asked_for_a_full_sync(path, monkeypatch):
    fcntl, calls = pytest.importorskip("fcntl"), []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _descriptor, command: calls.append(command))
    monkeypatch.setattr(sys, "platform", "darwin")
    _files.write_atomically(path, b"")
    assert calls == [51, 51]


def nested(depth):
    value = 0
    for _ in range(depth):
        value = (value,)
    return value


@pytest.mark.parametrize(
    "call",
    [
        lambda learner: learner.ask([1], id=10**5000),
        lambda learner: learner.ask([1], id=Fraction(1, 10**5000)),
        lambda learner: learner.ask([1], id=nested(400)),
        lambda learner: learner.ask([1], id=nested(5000)),
        lambda learner: learner.ask([1], id=(Kind.A, [])),
        lambda learner: learner.ask(pd.DataFrame({Kind.A: [1]})),
        lambda learner: learner.run(pd.DataFrame({Kind.A: [1]}), [0]),
        lambda learner: learner.run([[1]], [0], ids=[10**5000]),
        lambda learner: setattr(learner, "budget", 10**5000),
    ],
)
def test_what_cannot_be_stored_changes_nothing(path, call):
    learner = started(path)
    before = state(learner)
    with pytest.raises(TypeError, match="a checkpoint cannot hold"):
        call(learner)
    assert state(learner) == before
    label(learner)
    assert state(ActiveLearner.load(path)) == state(learner)


def test_every_depth_of_id_is_either_refused_or_comes_back(path):
    learner = started(path)
    for depth in range(105, 125):
        with contextlib.suppress(TypeError):
            learner.ask([1], id=nested(depth))
    learner.save(path)
    assert 0 < len(learner.pending) < 20
    assert state(ActiveLearner.load(path)) == state(learner)


def test_an_unused_level_that_cannot_be_stored_does_no_harm(path):
    own = Stumps(Grid([[]], names=["kind"], categories={"kind": [Kind.A]}), [0, 1])
    learner = ActiveLearner(own, Passive(), seed=0)
    learner.save(path, journal=True)
    learner.tell(learner.ask(pd.DataFrame({"kind": pd.Categorical([Kind.A], list(Kind))})).k, 1)
    assert ActiveLearner.load(path, own).sample.to_frame()["kind"].tolist() == [Kind.A]


def mutations(document):
    """The document with each part in turn left out, or of another kind."""
    yield from (None, -1, 7, 2**70, "x", [], {"x": 1})
    if isinstance(document, dict):
        for key, part in document.items():
            yield {other: item for other, item in document.items() if other != key}
            yield from ({**document, key: changed} for changed in mutations(part))
    elif isinstance(document, list):
        for at, part in enumerate(document):
            yield from (
                [*document[:at], changed, *document[at + 1 :]] for changed in mutations(part)
            )


@pytest.mark.filterwarnings("ignore")
def test_a_malformed_file_with_a_right_checksum_is_a_checkpoint_error(path):
    learner, journal = started(path), path.with_name("job.journal")
    learner.save(path)
    label(learner)
    checkpoint, lines = path.read_bytes(), journal.read_bytes().splitlines(keepends=True)
    refused = 0

    def bodies(text):
        yield b"[" * 100_000
        yield from (json.dumps(changed).encode() for changed in mutations(json.loads(text)))

    def load():
        nonlocal refused
        try:
            ActiveLearner.load(path).predict([[1]])
        except CheckpointError:
            refused += 1

    for body in bodies(checkpoint.partition(b"\n")[2]):
        checksum = hashlib.sha256(body).hexdigest().encode()
        path.write_bytes(b"iwal-exact checkpoint 8 %s\n%s" % (checksum, body))
        load()
    path.write_bytes(checkpoint)
    for at, line in enumerate(lines):
        for body in bodies(line[9:]):
            changed = b"%08x %s\n" % (zlib.crc32(body), body)
            journal.write_bytes(b"".join([*lines[:at], changed, *lines[at + 1 :]]))
            load()
    assert refused > 1000


class Shifted(Stumps):
    def __init__(self, grid, classes, shift, tags=frozenset("abc"), time_limit=None):
        super().__init__(grid, classes)
        self.shift, self._tags, self.time_limit = shift, tags, time_limit


def test_a_callers_class_must_come_back_with_its_arguments(path):
    learner = ActiveLearner(Shifted(H.grid, [0, 1], np.arange(2000)), Passive(), seed=0)
    label(learner, 3)
    learner.save(path)
    fixture = path.with_name("format-2")
    fixture.write_bytes((FIXTURES / "format-2.iwal").read_bytes())
    for saved in (path, fixture):
        same = Shifted(H.grid, [0, 1], np.arange(2000), time_limit=5)
        assert state(ActiveLearner.load(saved, same)) == state(learner)
        for other, name in [
            (Shifted(H.grid, [0, 1], np.arange(2000) * (np.arange(2000) != 900)), "shift"),
            (Shifted(H.grid, [0, 1], np.arange(2000), frozenset("ab")), "tags"),
        ]:
            with pytest.raises(CheckpointError, match=f"differ in {name}"):
                ActiveLearner.load(saved, other)
            assert ActiveLearner.load(saved, other, verify=False).n_labels == 3
