"""A checkpoint and its journal as one job, for any kind of learner.

Each checkpoint has a random token, which its journal repeats, and names the token of the journal
that it replaces. So a crash between the two files is told apart from files that do not belong
together. Writers hold a lock. Readers write nothing, not even a lock: they read again if the
checkpoint changed meanwhile.
"""

import os
import secrets
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import files
from .files import CheckpointError, first_line, write_atomically
from .journal import JournalFile, journal_path, line_of, token_in
from .lock import lock_path, locked
from .schema import NEWEST_FORMAT, Envelope, checked

_FIRST_FORMAT_IN_ENVELOPE = 5


@dataclass(frozen=True)
class Stored:
    """A job as read. `journal` is None unless there is one that continues the checkpoint."""

    path: Path
    format: int
    seal: bytes
    document: Any
    journal: JournalFile | None
    lost_journal: bool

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


def _read(path: Path, verify: bool) -> Stored:
    beside = journal_path(path)
    while True:
        with path.open("rb") as file:
            seal = file.readline(256)
            (version, checksum), content = files.read_seal(path, seal), _content(beside)
            if first_line(path) != seal:
                continue
            body = file.read()
        with files.interpreting(path):
            document = files.unsealed(path, checksum, body)
            envelope = checked(document, Envelope)
            if envelope.get("format", min(version, _FIRST_FORMAT_IN_ENVELOPE - 1)) != version:
                raise CheckpointError(f"{path} is cut off or altered in its first line")
            try:
                journal = _own_journal(path, envelope, content, verify)
            except CheckpointError:
                if _content(beside) != content:  # its owner was writing over a torn line
                    continue
                raise
        lost = content is None and envelope["journal"]
        return Stored(path, version, seal, document, journal, lost)


def read_job(where: str | os.PathLike[str], verify: bool) -> Stored:
    """Read a checkpoint and its journal as they stood at one moment."""
    stored = _read(Path(where).resolve(), verify)
    if stored.lost_journal:
        warnings.warn(
            f"{journal_path(stored.path)} is missing, so any labels given after "
            f"{stored.path.name} was saved are too",
            stacklevel=5,
        )
    return stored


class Keeper:
    """Writes one learner's files.

    After a write that failed at any point, the next change writes a whole checkpoint. So no
    change is ever appended to files in an unknown state.

    Parameters
    ----------
    describe : callable
        Gives the format and content of the learner's checkpoint.
    lacking : callable
        Counts the labels of a stored job that the learner lacks, or holds otherwise. It is asked
        only about files that the learner did not write or load. If it raises, the file is kept,
        and the message of a `CheckpointError` is given as the reason.

    Attributes
    ----------
    path : Path or None
        The checkpoint whose journal this learner keeps.
    behind : bool
        Whether the last write there failed, so that the learner holds more than the disk.
    """

    def __init__(
        self,
        describe: Callable[[], tuple[int, dict[str, Any]]],
        lacking: Callable[[Stored], int],
    ) -> None:
        self._describe, self._lacking = describe, lacking
        self.behind = False
        self.path: Path | None = None
        self._seals: dict[Path, set[bytes]] = {}  # of the checkpoints that we wrote or loaded
        self._replaced: set[str | None] = set()  # the tokens of the journals that they took in
        self._continued: bytes | None = None  # the seal under which the journal can be appended to
        self._token: str | None = None
        self._length = self._last_entry = 0
        self._tails: tuple[bytes, ...] = (b"",)  # what may follow `_length`, whole or in part
        self._separator = b""
        self._swept = False

    def resume(self, stored: Stored) -> None:
        """Take over a job that has been read."""
        self.path = stored.path if stored.document["journal"] else None
        self._seals = {stored.path: {stored.seal}}
        self._replaced = {stored.document["replaces"]} - {None}
        if stored.journal is not None:
            self._follow(stored.seal, stored.journal)
        if stored.format < NEWEST_FORMAT:  # today's entries cannot follow an older checkpoint
            self._continued = None

    def _follow(self, seal: bytes, journal: JournalFile) -> None:
        self._continued = None if journal.n_damaged else seal
        self._token, self._length, self._tails = journal.token, journal.length, (journal.torn,)
        self._last_entry = journal.entries[-1]["entry"] if journal.entries else 0
        self._separator = b"\n" * journal.lacks_newline

    def save(
        self, where: str | os.PathLike[str], journal: bool | None, overwrite: bool = False
    ) -> None:
        """Write a checkpoint, and start, continue or end its journal."""
        path = Path(where).resolve()
        if path.is_dir():
            raise IsADirectoryError(f"{path} is a folder; give the checkpoint's own name")
        journal = path == self.path if journal is None else bool(journal)
        description = self._describe()
        with locked(path):
            try:
                seal, token, known = self._inspect(path)
                if not (known or overwrite):
                    self._refuse_loss(path, seal)
                self._replace(path, token, description, journal)
            finally:
                with suppress(OSError):  # the lock library allows for this
                    if first_line(journal_path(path)) is None:
                        lock_path(path).unlink()

    def append(self, entry: Callable[[], dict[str, Any]] | None) -> None:
        """Put a change on disk, if there is a journal: its `entry`, or else a whole checkpoint."""
        path = self.path
        if path is None:
            return
        continued, self._continued, self.behind = self._continued, None, True
        try:
            with locked(path):
                seal, token, known = self._inspect(path)
                if not known:
                    raise CheckpointError(
                        f"another learner or program has written to {path} or its journal: "
                        "load the checkpoint again, or save this learner to another path"
                    )
                if entry and continued is not None and (seal, token) == (continued, self._token):
                    self._write_line(path, line_of({"entry": self._last_entry + 1, **entry()}))
                    self._continued, self.behind = continued, False
                else:
                    self._replace(path, token, self._describe(), True)
        except Exception as error:
            error.add_note("The learner has kept this change, but it is not on disk.")
            raise

    def outdate(self) -> None:
        """Learn of a change that no entry describes. The next write is a whole checkpoint."""
        self._continued, self.behind = None, True

    def flush(self) -> None:
        """Write a whole checkpoint if the last write failed."""
        if self.behind:
            self.append(None)

    def _inspect(self, path: Path) -> tuple[bytes | None, str | None, bool]:
        """The seal and the journal's token on disk, and whether we know all that the files hold."""
        seal, token, known = first_line(path), None, True
        with suppress(FileNotFoundError), journal_path(path).open("rb") as file:
            header = file.readline(256)
            token = token_in(header)
            if token is None:
                known = not header
            elif token == self._token:
                size = file.seek(0, os.SEEK_END)
                file.seek(self._length)
                tail = file.read()
                known = size >= self._length and any(t.startswith(tail) for t in self._tails)
            else:  # a journal without entries is what a crash in a first save leaves
                known = token in self._replaced or not file.read(1)
        return seal, token, known and (not seal or seal in self._seals.get(path, ()))

    def _refuse_loss(self, path: Path, seal: bytes | None) -> None:
        """Raise unless the learner has every label in files that someone else wrote."""
        advice = "save to another path, or pass overwrite=True to replace it"
        if not seal:
            raise CheckpointError(
                f"{journal_path(path)} may hold another learner's labels, and saving would erase "
                f"it: restore its checkpoint, {advice}"
            )
        try:
            with files.interpreting(path):
                count = self._lacking(_read(path, verify=True))
        except OSError:
            raise
        except Exception as error:
            raise CheckpointError(
                f"{path} is left as it is: {error}. To save this learner, {advice}"
            ) from error
        if count:
            raise CheckpointError(
                f"{path} holds {count:,} label{'s' * (count != 1)} from another learner that this "
                f"one lacks, and saving would erase {'it' if count == 1 else 'them'}: "
                f"load that job to go on with it, {advice}"
            )

    def _write_line(self, path: Path, line: bytes) -> None:
        line = self._separator + line
        self._tails += (line,)
        files.restrict(journal_path(path), path)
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
        replaces: str | None,
        description: tuple[int, dict[str, Any]],
        journal: bool,
    ) -> None:
        version, document = description
        beside, token, ours = journal_path(path), secrets.token_hex(16), path == self.path
        envelope = Envelope(token=token, journal=journal, replaces=replaces, format=version)
        seal, body = files.sealed(version, {**envelope, **document})
        header = line_of({"token": token})
        self._sweep(path)
        self._seals.setdefault(path, set()).add(seal)
        if ours:
            self._continued = None
        try:
            if journal and replaces is None:  # so that a missing journal always means a lost one
                write_atomically(beside, header, path)
            write_atomically(path, seal + body)
            if journal:
                write_atomically(beside, header, path)
            else:
                beside.unlink(missing_ok=True)
        except OSError:
            with suppress(OSError):
                if first_line(path) == seal:
                    self._replaced |= {replaces} - {None}
                    if journal and self.path is None:  # it promises a journal, and must get one
                        self.path, self.behind = path, True
            raise
        self._seals[path] = {seal}
        if journal or ours:
            self.path, self._replaced, self.behind = path if journal else None, set(), False
        if journal:
            self._follow(seal, JournalFile(token, [], len(header)))
