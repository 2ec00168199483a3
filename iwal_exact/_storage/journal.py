"""The lines of a journal: each is a CRC-32, a space and JSON. The first holds a token."""

import json
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .files import BYTE_ORDER_MARK, CheckpointError, to_json


def journal_path(checkpoint: Path) -> Path:
    """Where a checkpoint's journal lives."""
    return checkpoint.with_name(checkpoint.name + ".journal")


def line_of(document: Any) -> bytes:
    """A document as a line."""
    body = to_json(document)
    return b"%08x %s\n" % (zlib.crc32(body), body)


def _parsed(line: bytes) -> Any:
    checksum, _, body = line.rstrip(b"\r\n").partition(b" ")
    return json.loads(body) if body and checksum == b"%08x" % zlib.crc32(body) else None


def token_in(content: bytes) -> str | None:
    """The token at the start of a journal, if it is readable."""
    with suppress(LookupError, TypeError, ValueError):
        header = _parsed(content[:256].removeprefix(BYTE_ORDER_MARK).partition(b"\n")[0])
        return str(header["token"])
    return None


def _torn_part(last: bytes) -> bytes:
    """What a crash can have left of the bytes after the last newline.

    A write that was cut short has no whole JSON. So where there is some, the line counts, whether
    it is sound or damaged, and at most the byte in the place of its newline is dropped.
    """
    if _parsed(last) is not None:
        return b""
    if _parsed(last[:-1]) is not None:
        return last[-1:]
    try:
        json.JSONDecoder().raw_decode(last.decode("latin-1"), last.index(b"{"))
    except ValueError:
        return last
    return b""


def altered(path: Path, line: int) -> CheckpointError:
    """The error for a line that is damaged, or follows a missing one."""
    return CheckpointError(
        f"{path} is altered at line {line}; keep a copy of it, and load with verify=False to get "
        "the labels on all its other lines"
    )


@dataclass(frozen=True)
class JournalFile:
    """A journal as read. Its entries end at byte `length`.

    `torn` follows them, and holds no entry that was acknowledged. The next write replaces it.
    """

    token: str
    entries: list[Any]
    length: int
    torn: bytes = b""
    lacks_newline: bool = False
    n_damaged: int = 0

    @classmethod
    def parse(cls, path: Path, content: bytes, verify: bool) -> "JournalFile":
        """Read every line. Without `verify`, pass over the damaged ones."""
        token = token_in(content)
        if token is None:
            raise CheckpointError(f"{path} is altered at line 1, which ties it to its checkpoint")
        lines = content.split(b"\n")
        torn = _torn_part(lines[-1])
        last = lines.pop().removesuffix(torn)
        lines += [last] if last else []
        entries: list[Any] = []
        for number, entry in enumerate(map(_parsed, lines[1:]), 2):
            if entry is not None and entry["entry"] > (entries[-1]["entry"] if entries else 0):
                entries.append(entry)
            elif verify:
                raise altered(path, number)
        n_damaged = len(lines) - 1 - len(entries)
        return cls(token, entries, len(content) - len(torn), torn, bool(last), n_damaged)
