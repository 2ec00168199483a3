"""Writing a job, so that no acknowledged label is ever lost.

1. Every write holds the job's lock, and first looks at what is on the disk.
2. Files that this learner did not write or load are replaced only if it has all their labels.
3. A change is appended to the journal only if both files are just as this learner left them.
4. Otherwise, as after a write that failed at any point, a whole checkpoint is written.
5. A checkpoint is replaced atomically, and then its journal. `reading` knows a job on which a
   crash fell between the two.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from secrets import token_hex
from typing import Any, ClassVar, NamedTuple

from msgspec.structs import asdict

from hypothesis_classes import HypothesisClass
from hypothesis_classes._driver import ANOTHER_ANSWER
from hypothesis_classes._support import Fields, FilePath

from .files import (
    CheckpointError,
    first_line,
    remove_leftovers,
    restrict,
    write_atomically,
)
from .journal import Journal, journal_path, line_of, token_in
from .lock import lock_path, locked
from .parts import codec_for
from .reading import NEWEST_FORMAT, Envelope, Stored, interpreting, read_job, sealed


class _OnDisk(NamedTuple):
    """The checkpoint's seal, the journal's token, and whether this learner knows all they hold."""

    seal: bytes | None
    token: str | None
    is_known: bool


class Keeper(ABC):
    """Keeps one learner's files. Each kind of learner has a subclass, which describes it.

    Attributes
    ----------
    path : Path or None
        The checkpoint whose journal this learner keeps.
    is_behind : bool
        Whether the learner holds a change that is not on the disk.
    """

    kind: ClassVar[str]
    path: Path | None = None
    is_behind = False
    _journal: Journal | None = None
    _has_swept = False  # away the temporary files that a killed writer left
    # Whether the journal has every change since its checkpoint, so that one more may follow.
    _can_append = False

    def __init__(self, H: HypothesisClass):
        self.codec = codec_for(H)
        # The seals of the checkpoints that this learner wrote or loaded. After a failed write,
        # either of two may be on the disk.
        self._own_seals: dict[Path, set[bytes]] = {}
        # The tokens of the journals that those checkpoints have taken in, which a crash may leave.
        self._folded_tokens: set[str | None] = set()

    @abstractmethod
    def describe(self) -> Fields:
        """The learner's own fields of a checkpoint."""

    @abstractmethod
    def labels_beside(self, stored: Stored) -> tuple[Mapping[Any, Any], Mapping[Any, Any]]:
        """A stored job's labels and the learner's own, under keys that are equal for the same row.

        If it raises, the stored job is kept, and the error is given as the reason.
        """

    def resume(self, stored: Stored) -> None:
        """Take over a job that has been read."""
        self.path = stored.path if stored.envelope.journal else None
        self._own_seals = {stored.path: {stored.seal}}
        self._folded_tokens = {stored.envelope.replaces}
        self._journal = stored.journal
        # Today's entries cannot follow an older checkpoint, nor a gap.
        self._can_append = stored.is_whole and stored.envelope.format == NEWEST_FORMAT

    def check(self, *values: object) -> None:
        """Refuse, before anything changes or a label is paid for, what a journal cannot hold."""
        for value in values if self.path else ():
            self.codec.check(value)

    def save(self, where: FilePath, journal: bool | None, overwrite: bool) -> None:
        """Write a checkpoint, and start, continue or end its journal."""
        path = Path(where).resolve()
        if path.is_dir():
            raise IsADirectoryError(f"{path} is a folder; give the checkpoint's own name")
        journal = path == self.path if journal is None else bool(journal)
        document = self.describe()
        with locked(path):
            try:
                found = self._inspect(path)
                if not (found.is_known or overwrite):
                    self._refuse_to_lose_labels(path, found)
                self._write_checkpoint(path, document, found.token, journal)
            finally:
                with suppress(OSError):  # filelock allows its file to be removed while it is held
                    if first_line(journal_path(path)) is None:
                        lock_path(path).unlink()

    def append(self, entry: Callable[[], Fields] | None) -> None:
        """Put a change on disk, if there is a journal: its `entry`, or else a whole checkpoint."""
        if not (path := self.path):
            return
        journal = self._journal if self._can_append else None
        self.outdate()  # until the write has succeeded
        try:
            with locked(path):
                found = self._inspect(path)
                if not found.is_known:
                    raise CheckpointError(
                        f"another learner or program has written to {path} or its journal: "
                        "load the checkpoint again, or save this learner to another path"
                    )
                if entry and journal and found.seal and found.token == journal.token:
                    if not self._has_swept:
                        remove_leftovers(path, journal_path(path))
                        self._has_swept = True
                    restrict(journal_path(path), path)
                    journal.append(journal_path(path), entry())
                    self._can_append = True
                    self.is_behind = False
                else:
                    self._write_checkpoint(path, self.describe(), found.token, True)
        except Exception as error:
            error.add_note("The learner has kept this change, but it is not on disk.")
            raise

    def outdate(self) -> None:
        """Learn of a change that no entry describes. The next write is a whole checkpoint."""
        self._can_append = False
        self.is_behind = True

    def flush(self) -> None:
        """Write a whole checkpoint if the disk is behind the learner."""
        if self.is_behind:
            self.append(None)

    def _inspect(self, path: Path) -> _OnDisk:
        seal = first_line(path)
        token = None
        knows_journal = True
        with suppress(FileNotFoundError), journal_path(path).open("rb") as file:
            header = file.readline(256)
            token = token_in(header)
            if token is None:
                knows_journal = not header
            elif self._journal and token == self._journal.token:
                knows_journal = self._journal.is_unchanged(file)
            else:  # a journal without entries is what a crash in a first save leaves
                knows_journal = token in self._folded_tokens or not file.read(1)
        knows_checkpoint = not seal or seal in self._own_seals.get(path, ())
        return _OnDisk(seal, token, knows_journal and knows_checkpoint)

    def _refuse_to_lose_labels(self, path: Path, found: _OnDisk) -> None:
        """Raise unless the learner has every label in files that someone else wrote."""
        advice = "save to another path, or pass overwrite=True to replace it"
        if not found.seal:
            raise CheckpointError(
                f"{journal_path(path)} may hold another learner's labels, and saving would erase "
                f"it: restore its checkpoint, {advice}"
            )
        try:
            with interpreting(path):
                theirs, ours = self.labels_beside(read_job(path, self.kind, True, quiet=True))
        except OSError:
            raise
        except Exception as error:
            raise CheckpointError(
                f"{path} is left as it is: {error}. To save this learner, {advice}"
            ) from error
        # Older jobs kept of some labels only that no model gave them.
        count = sum(
            row not in ours or (label is not ANOTHER_ANSWER and bool(label != ours[row]))
            for row, label in theirs.items()
        )
        if count:
            raise CheckpointError(
                f"{path} holds {count:,} label{'s' * (count != 1)} from another learner that this "
                f"one lacks, and saving would erase {'it' if count == 1 else 'them'}: "
                f"load that job to go on with it, {advice}"
            )

    def _write_checkpoint(
        self, path: Path, document: Fields, old_token: str | None, journal: bool
    ) -> None:
        """Replace the checkpoint, and then replace its journal with an empty one or remove it."""
        beside = journal_path(path)
        envelope = Envelope(token_hex(16), journal, old_token, NEWEST_FORMAT, self.kind)
        seal, body = sealed(asdict(envelope) | document)
        header = line_of({"token": envelope.token})
        remove_leftovers(path, beside)
        self._own_seals.setdefault(path, set()).add(seal)
        if path == self.path:
            self._can_append = False
        try:
            if journal and old_token is None:  # so that a missing journal always means a lost one
                write_atomically(beside, header, path)
            write_atomically(path, seal + body)
            if journal:
                write_atomically(beside, header, path)
            else:
                beside.unlink(missing_ok=True)
        except OSError:
            with suppress(OSError):
                if first_line(path) == seal:  # the checkpoint is in place, but not its journal
                    self._folded_tokens.add(old_token)
                    if journal and not self.path:
                        self.path = path
                        self.is_behind = True
            raise
        self._own_seals[path] = {seal}
        if journal or path == self.path:
            self.path = path if journal else None
            self.is_behind = False
            self._folded_tokens = set()
            self._journal = Journal(envelope.token, len(header))
            self._can_append = True
