"""A checkpoint and its journal as one job, for any kind of learner.

Each checkpoint has a random token, which its journal repeats, and names the token of the journal
that it replaces. So a crash between the two files is told apart from files that do not belong
together. Writers hold a lock. Readers write nothing, not even a lock: they read again if the
checkpoint changed meanwhile.
"""

import os
import secrets
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hypothesis_classes._support import HeldInterrupt

from . import files
from .files import CheckpointError, first_line, write_atomically
from .journal import JournalFile, journal_path, line_of, token_in
from .schema import Envelope, checked

_LOCK_SECONDS = 60


@dataclass(frozen=True)
class Stored:
    """A job as read. `journal` is None unless there is one that continues the checkpoint."""

    path: Path
    seal: bytes
    document: Any
    journal: JournalFile | None

    @property
    def entries(self) -> list[Any]:
        """The changes since the checkpoint."""
        return [] if self.journal is None else self.journal.entries


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _own_journal(
    path: Path, envelope: Envelope, content: bytes | None, verify: bool
) -> JournalFile | None:
    beside = journal_path(path)
    if content is None or (envelope["replaces"] or "") == token_in(content):
        return None
    found = JournalFile.parse(beside, content, verify)
    if found.token != envelope["token"] and found.entries:
        raise CheckpointError(
            f"{beside} belongs to another checkpoint than {path.name}; "
            "restore that one, or move the journal away"
        )
    return found if found.token == envelope["token"] else None


def read_job(where: str | os.PathLike[str], verify: bool) -> Stored:
    """Read a checkpoint and its journal as they stood at one moment."""
    path = Path(where).resolve()
    beside = journal_path(path)
    while True:
        with path.open("rb") as file:
            seal = file.readline(256)
            checksum, content = files.checksum_in(path, seal), _content(beside)
            if first_line(path) != seal:
                continue
            body = file.read()
        with files.interpreting(path):
            document = files.unsealed(path, checksum, body)
            envelope = checked(document, Envelope)
            try:
                journal = _own_journal(path, envelope, content, verify)
            except CheckpointError:
                if _content(beside) != content:  # its owner was writing over a torn line
                    continue
                raise
        if content is None and envelope["journal"]:
            warnings.warn(
                f"{beside} is missing, so any labels given after {path.name} was saved are too",
                stacklevel=5,
            )
        return Stored(path, seal, document, journal)


@contextmanager
def _locked(path: Path) -> Iterator[Path]:
    import filelock

    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: the folder {path.parent} does not exist")
    lock = path.with_name(f".{path.name}.lock")
    with HeldInterrupt(), filelock.FileLock(lock).acquire(_LOCK_SECONDS, poll_interval=0.002):
        yield lock


class Keeper:
    """Writes one learner's files. `describe` gives the format and content of its checkpoint.

    After a write that failed at any point, the next change writes a whole checkpoint. So no
    change is ever appended to files in an unknown state.

    Attributes
    ----------
    path : Path or None
        The checkpoint whose journal this learner keeps.
    """

    def __init__(self, describe: Callable[[], tuple[int, dict[str, Any]]]) -> None:
        self._describe = describe
        self.path: Path | None = None
        self._seals: set[bytes] = set()  # of the checkpoints that hold nothing unknown to us
        self._replaced: set[str | None] = set()  # the tokens of such journals
        self._continued: bytes | None = None  # the seal under which the journal can be appended to
        self._token: str | None = None
        self._length = self._last_entry = 0
        self._tails: tuple[bytes, ...] = (b"",)  # what may follow `_length`, whole or in part
        self._separator = b""
        self._swept = False

    def resume(self, stored: Stored) -> None:
        """Take over a job that has been read."""
        self.path = stored.path if stored.document["journal"] else None
        self._seals, self._replaced = {stored.seal}, {stored.document["replaces"]} - {None}
        if stored.journal is not None:
            self._follow(stored.seal, stored.journal)

    def _follow(self, seal: bytes, journal: JournalFile) -> None:
        self._continued = None if journal.n_damaged else seal
        self._token, self._length, self._tails = journal.token, journal.length, (journal.torn,)
        self._last_entry = journal.entries[-1]["entry"] if journal.entries else 0
        self._separator = b"\n" * journal.lacks_newline

    def save(self, where: str | os.PathLike[str], journal: bool | None) -> None:
        """Write a checkpoint, and start, continue or end its journal."""
        path = Path(where).resolve()
        if path.is_dir():
            raise IsADirectoryError(f"{path} is a folder; give the checkpoint's own name")
        journal = path == self.path if journal is None else bool(journal)
        description = self._describe()
        with _locked(path) as lock:
            try:
                self._replace(path, self._inspect(path), description, journal)
            finally:
                with suppress(OSError):  # the lock library allows for this
                    if first_line(journal_path(path)) is None:
                        lock.unlink()

    def append(self, entry: Callable[[], dict[str, Any]] | None) -> None:
        """Put a change on disk, if there is a journal: its `entry`, or else a whole checkpoint."""
        path = self.path
        if path is None:
            return
        continued, self._continued = self._continued, None
        try:
            with _locked(path):
                seal, token = found = self._inspect(path)
                if entry and continued is not None and (seal, token) == (continued, self._token):
                    self._write_line(path, line_of({"entry": self._last_entry + 1, **entry()}))
                    self._continued = continued
                else:
                    self._replace(path, found, self._describe(), True)
        except Exception as error:
            error.add_note("The learner has kept this change, but it is not on disk.")
            raise

    def _inspect(self, path: Path) -> tuple[bytes | None, str | None]:
        """The seal and the journal's token on disk. Refuses files that hold another's labels."""
        seal, token, exists, known = first_line(path), None, False, True
        with suppress(FileNotFoundError), journal_path(path).open("rb") as file:
            with files.interpreting(path):
                token, exists = token_in(file.readline(256)), True
            if token is not None and token == self._token:
                size = file.seek(0, os.SEEK_END)
                file.seek(self._length)
                tail = file.read()
                known = size >= self._length and any(t.startswith(tail) for t in self._tails)
            else:  # an empty journal is what a crash in a first save leaves
                known = token in self._replaced or not file.read(1)
        foreign = seal is not None and seal not in self._seals and (exists or path == self.path)
        if known and not foreign:
            return seal, token if exists else None
        if path == self.path:
            raise CheckpointError(
                f"another learner or program has written to {path} or its journal: "
                "load the checkpoint again, or save this learner to another path"
            )
        raise CheckpointError(
            f"{path} is another learner's journalled job, and saving would erase its labels: "
            f"load it, save elsewhere, or remove it and {journal_path(path).name}"
        )

    def _write_line(self, path: Path, line: bytes) -> None:
        line = self._separator + line
        self._tails += (line,)
        with journal_path(path).open("r+b") as file:
            file.truncate(self._length)
            file.seek(self._length)
            file.write(line)
            file.flush()
            files.sync(file.fileno())
        self._length, self._last_entry = self._length + len(line), self._last_entry + 1
        self._tails, self._separator = (b"",), b""
        if not self._swept:
            self._sweep(path)

    def _sweep(self, path: Path) -> None:
        files.remove_leftovers(path)
        files.remove_leftovers(journal_path(path))
        self._swept = True

    def _replace(
        self,
        path: Path,
        found: tuple[bytes | None, str | None],
        description: tuple[int, dict[str, Any]],
        journal: bool,
    ) -> None:
        (version, document), replaces = description, found[1]
        beside, token, ours = journal_path(path), secrets.token_hex(16), path == self.path
        envelope = Envelope(token=token, journal=journal, replaces=replaces)
        seal, body = files.sealed(version, {**envelope, **document})
        header = line_of({"token": token})
        self._sweep(path)
        self._seals.add(seal)
        if ours:
            self._continued = None
        try:
            if journal and replaces is None:  # so that a missing journal always means a lost one
                write_atomically(beside, header)
            write_atomically(path, seal + body)
            if journal:
                write_atomically(beside, header)
            else:
                beside.unlink(missing_ok=True)
        except OSError:
            with suppress(OSError):  # a checkpoint that promises a journal must get one
                if journal and self.path is None and first_line(path) == seal:
                    self.path = path
            raise
        if journal:
            self.path, self._seals, self._replaced = path, {seal}, set()
            self._follow(seal, JournalFile(token, [], len(header)))
        else:
            self.path = None if ours else self.path
            self._seals.discard(seal)
