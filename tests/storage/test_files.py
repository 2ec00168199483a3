"""Damaged files, private files, and file systems that offer less."""

import contextlib
import errno
import os
import pickle
import signal
import stat
import struct
import threading
import time

import filelock
import pytest

from hypothesis_classes import Grid, Stumps
from iwal_exact import ActiveLearner, CheckpointError
from iwal_exact._storage.lock import LOCK_SECONDS
from tests.storage.test_durability import label, started
from tests.streams import state


@pytest.fixture
def path(tmp_path):
    return tmp_path / "job.iwal"


def small_checkpoint(path):
    learner = ActiveLearner(Stumps(Grid([[1]]), [0, 1]), seed=0)
    learner.run([[0], [2]], [0, 1])
    learner.save(path)
    return learner, path.read_bytes()


def test_every_cut_and_every_altered_byte_is_noticed(path):
    _, content = small_checkpoint(path)
    for at in range(len(content)):
        for damaged in (content[:at], content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(CheckpointError, match=r"cut off or altered|not an iwal-exact"):
                ActiveLearner.load(path)


def test_a_newer_format_and_a_pickle_are_refused(path):
    learner, content = small_checkpoint(path)
    path.write_bytes(content.replace(b"checkpoint 8 ", b"checkpoint 99 ", 1))
    with pytest.raises(CheckpointError, match="format 99, newer than format"):
        ActiveLearner.load(path)
    path.write_bytes(pickle.dumps(learner))
    with pytest.raises(CheckpointError, match="not an iwal-exact checkpoint"):
        ActiveLearner.load(path)


def test_windows_line_ends_do_no_harm(path):
    learner, content = small_checkpoint(path)
    path.write_bytes(b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n"))
    assert state(ActiveLearner.load(path)) == state(learner)


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    learner, content = small_checkpoint(path)
    learner.ask([0], id=object())
    with pytest.raises(TypeError, match="cannot hold <object"):
        learner.save(path)
    learner.discard(3)

    def disk_full(_descriptor):
        raise OSError("no space left")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="no space"):
        learner.save(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (content, [path])


@pytest.mark.parametrize("digit", b"1234")
def test_an_altered_format_number_is_noticed(path, digit):
    _, content = small_checkpoint(path)
    path.write_bytes(content.replace(b"checkpoint 8", b"checkpoint %c" % digit))
    with pytest.raises(CheckpointError, match="altered in its first line"):
        ActiveLearner.load(path)


@pytest.mark.parametrize("final_newline", [True, False])
def test_no_damaged_byte_of_a_journal_drops_a_label_silently(path, final_newline):
    started(path, 1)
    journal = path.with_name(path.name + ".journal")
    content = journal.read_bytes()[: None if final_newline else -1]
    # Without its newline, a last line whose JSON is broken cannot be told from a torn one.
    for at in range(len(content) if final_newline else content.rindex(b"\n") + 9):
        at_an_edge = b"\n" in content[max(at - 10, 0) : at + 3]
        for byte in {content[at] ^ 1, *(b"\0\n\r \xff" if at_an_edge else b"")} - {content[at]}:
            journal.write_bytes(content[:at] + bytes([byte]) + content[at + 1 :])
            with contextlib.suppress(CheckpointError):
                assert ActiveLearner.load(path).sample.y.tolist() == [1], (at, byte)


def test_a_job_goes_on_after_a_damaged_last_byte(path):
    started(path)
    journal = path.with_name(path.name + ".journal")
    journal.write_bytes(journal.read_bytes()[:-1] + b"\0")
    label(ActiveLearner.load(path))
    assert ActiveLearner.load(path).n_labels == 3


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOSYS])
def test_one_learner_writes_where_the_file_system_has_no_locks(path, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, "no locks here")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    monkeypatch.setattr("iwal_exact._storage.lock.LOCK_SECONDS", 0)
    learner = started(path)
    other = filelock.SoftFileLock(path.with_name(f".{path.name}.lock.held"))
    with other, pytest.raises(TimeoutError, match=r"another program has held .*lock\.held"):
        learner.ask([0])
    learner.tell(3, 1)
    assert ActiveLearner.load(path).n_labels == 3


@pytest.mark.skipif(os.name != "posix", reason="only there are folders synced")
@pytest.mark.parametrize("code", [errno.EINVAL, errno.EACCES, errno.EIO])
def test_a_folder_that_cannot_be_synced_matters_only_if_it_is_faulty(path, monkeypatch, code):
    def files_only(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(code, "no sync")

    monkeypatch.setattr(os, "fsync", files_only)
    if code == errno.EIO:
        with pytest.raises(OSError, match="no sync"):
            started(path)
    else:
        started(path)
        assert ActiveLearner.load(path).n_labels == 2


@pytest.mark.skipif(os.name != "posix", reason="file modes")
@pytest.mark.parametrize("journalled", [False, True])
def test_every_file_is_as_private_as_the_checkpoint(path, monkeypatch, journalled):
    learner, modes = started(path), []
    learner.save(path, journal=journalled)
    path.chmod(0o600)

    def note_modes(_descriptor):
        modes.extend(each.stat().st_mode & 0o777 for each in path.parent.iterdir())

    monkeypatch.setattr(os, "fsync", note_modes)
    label(learner)
    learner.save(path, journal=True)
    label(learner)
    assert set(modes) == {0o600}


@pytest.mark.skipif(not hasattr(os, "setxattr"), reason="access lists")
@pytest.mark.parametrize("write", [label, lambda learner: learner.save(learner._files.path)])
def test_an_access_list_stays_with_the_checkpoint_and_reaches_its_journal(path, write):
    learner, name = started(path), "system.posix_acl_access"
    # The tag, rights and id of: the owner, one more user, the group, the mask, and the others.
    entries = (1, 6, -1), (2, 6, 4321), (4, 0, -1), (16, 6, -1), (32, 0, -1)
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *each) for each in entries)
    try:
        os.setxattr(path, name, access)
    except OSError:
        pytest.skip("this file system has no access lists")
    write(learner)
    assert [os.getxattr(each, name) for each in path.parent.glob("job*")] == [access] * 2


@pytest.mark.skipif(os.name != "posix", reason="signals")
def test_ctrl_c_ends_the_wait_for_the_lock_and_the_call_can_be_repeated(path):
    learner = started(path)
    k, start = learner.ask([0]).k, time.monotonic()
    with filelock.FileLock(path.with_name(f".{path.name}.lock")):
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            learner.tell(k, 1)
    assert time.monotonic() - start < LOCK_SECONDS / 2
    learner.tell(k, 1)
    assert ActiveLearner.load(path).n_labels == 3
