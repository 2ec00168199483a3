"""Reading a checkpoint and its journal as they stood at one moment.

A checkpoint's first line, its *seal*, has the format and the SHA-256 of the rest, which is one JSON
document. That has a random token, which its journal repeats, and names the token of the journal
whose entries it has taken in. So a crash between the writes of the two files is told apart from
files that do not belong together.

Readers take no lock and write nothing. They read again if a writer got in between.
"""

import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct, convert

from hypothesis_classes import ClassTooLargeError
from hypothesis_classes._support import FilePath, warn

from .files import BYTE_ORDER_MARK, CheckpointError, first_line, to_json
from .journal import Journal, journal_path, parse_journal, token_in

NEWEST_FORMAT = 8

_MAGIC = b"iwal-exact checkpoint"
_SEAL = re.compile(_MAGIC + rb" ([1-9]\d{0,8}) (.*?)\r?\n")
_MALFORMED = (
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
    zlib.error,
)
_LEARNERS = {"stream": "ActiveLearner", "pool": "PoolLearner"}


class Envelope(Struct):
    """The fields of every checkpoint. Those with defaults came with later formats."""

    token: str
    journal: bool  # whether there should be one
    replaces: str | None  # the token of the journal that was folded in
    format: int | None = None  # the seal's, where the checksum covers it
    kind: str = "stream"


class Stored(NamedTuple):
    """A job as read.

    Attributes
    ----------
    journal
        None unless there is one that continues the checkpoint.
    entries
        The changes since the checkpoint.
    is_whole
        False if some of them are damaged or missing.
    """

    path: Path
    seal: bytes
    envelope: Envelope
    document: Any
    journal: Journal | None = None
    entries: Any = ()
    is_whole: bool = True


@contextmanager
def interpreting(path: Path) -> Iterator[None]:
    """Blame the file for whatever goes wrong in making sense of its content."""
    try:
        yield
    except (CheckpointError, ClassTooLargeError):
        raise
    except _MALFORMED as error:
        raise CheckpointError(
            f"{path} or its journal is malformed, although the checksums match "
            f"({type(error).__name__}: {error})"
        ) from error


def require(holds: Any, what: str) -> None:
    """Refuse a stored value that no job can have."""
    if not holds:
        raise ValueError(f"its {what} cannot be those of any job")


def sealed(document: Any) -> tuple[bytes, bytes]:
    """A checkpoint's seal and its body."""
    body = to_json(document) + b"\n"
    seal = f"{_MAGIC.decode()} {NEWEST_FORMAT} {sha256(body).hexdigest()}\n"
    return seal.encode(), body


def _unsealed(path: Path, seal: bytes, body: bytes) -> Stored:
    """A checkpoint without its journal."""
    line = seal.removeprefix(BYTE_ORDER_MARK)
    altered = CheckpointError(f"{path} is cut off or altered in its first line")
    if not (found := _SEAL.fullmatch(line)):
        if line.startswith(_MAGIC) or _MAGIC.startswith(line):
            raise altered
        raise CheckpointError(f"{path} is not an iwal-exact checkpoint")
    if (version := int(found[1])) > NEWEST_FORMAT:
        raise CheckpointError(
            f"{path} has format {version}, newer than format {NEWEST_FORMAT} that this "
            "release reads: upgrade iwal-exact, unless the file is cut off or altered"
        )
    body = body.replace(b"\r\n", b"\n")
    if sha256(body).hexdigest().encode() != found[2]:
        raise CheckpointError(f"{path} is cut off or altered: its checksum does not match")
    document = json.loads(body)
    envelope = convert(document, Envelope)
    envelope.format = envelope.format or min(version, 4)  # up to 4, only the seal had it
    if envelope.format != version:
        raise altered
    return Stored(path, seal, envelope, document)


def _first_gap(stored: Stored, entries: list[Any]) -> int | None:
    """The number of the first line that follows a missing one."""
    numbers = [entry["entry"] for entry in entries]
    if entries and stored.envelope.format == 1:
        # Release 0.1.0 consumed a row that it could not write, and left out that entry's number.
        # Its count of queries shows how many it left out.
        asked = entries[-1]["position"]["asked"] - stored.document["position"]["asked"]
        written = sum(entry["asked"][0]["array"][1][0] for entry in entries if entry["asked"])
        if numbers[-1] - len(numbers) <= asked - written:
            return None
    return next((line for line, number in enumerate(numbers, 2) if number != line - 1), None)


def _with_journal(stored: Stored, content: bytes | None, verify: bool) -> Stored:
    """The checkpoint with the entries that continue it."""
    beside = journal_path(stored.path)
    if content is None or (stored.envelope.replaces or "") == token_in(content):
        return stored
    journal, entries, damaged = parse_journal(beside, content)
    if verify and (line := damaged or _first_gap(stored, entries)):
        raise CheckpointError(
            f"{beside} is altered at line {line}; keep a copy of it, and load with verify=False to "
            "get the labels on all its other lines"
        )
    if journal.token == stored.envelope.token:
        is_whole = not damaged and journal.last_entry == len(entries)
        return stored._replace(journal=journal, entries=entries, is_whole=is_whole)
    if entries:
        raise CheckpointError(
            f"{beside} belongs to another checkpoint than {stored.path.name}; "
            "restore that one, or move the journal away"
        )
    return stored


def _content(path: Path) -> bytes | None:
    with suppress(FileNotFoundError):
        return path.read_bytes()
    return None


def read_job(where: FilePath, kind: str, verify: bool, quiet: bool = False) -> Stored:
    """Read a job of that kind, "stream" or "pool". Without `verify`, pass over damaged entries."""
    path = Path(where).resolve()
    beside = journal_path(path)
    while True:
        with path.open("rb") as file:
            seal = file.readline(256)
            content = _content(beside)
            if first_line(path) != seal:  # it was replaced, so the journal may be the new one's
                continue
            body = file.read() if _MAGIC in seal else b""
        try:
            with interpreting(path):
                stored = _with_journal(_unsealed(path, seal, body), content, verify)
                if (found := stored.envelope.kind) != kind:
                    raise CheckpointError(
                        f"{path} holds a {found}: open it with {_LEARNERS[found]}.load"
                    )
        except CheckpointError:
            if _content(beside) != content:  # its owner was writing over a torn line
                continue
            raise
        if not quiet and content is None and stored.envelope.journal:
            warn(f"{beside} is missing, so any labels given after {path.name} was saved are too")
        return stored
