"""Files that are either whole or known to be damaged."""

import errno
import functools
import glob
import hashlib
import json
import os
import re
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from hypothesis_classes import ClassTooLargeError

from .schema import NEWEST_FORMAT

_MAGIC = b"iwal-exact checkpoint"
_HEADER = re.compile(_MAGIC + rb" (\d{1,9}) (.*?)\r?\n")
# Version control and editors may add this, and change line ends.
BYTE_ORDER_MARK = b"\xef\xbb\xbf"
# How a file system says that it does not offer something.
UNSUPPORTED = errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.ENOTTY, errno.EOPNOTSUPP
_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


class CheckpointError(ValueError):
    """A checkpoint or its journal cannot be used; the message says why."""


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


def to_json(document: Any) -> bytes:
    """One line of ASCII."""
    return json.dumps(document, separators=(",", ":"), allow_nan=False).encode()


def sync(descriptor: int) -> None:
    """Wait until a file is on the disk itself."""
    os.fsync(descriptor)
    if sys.platform == "darwin":  # where fsync stops at the drive's cache
        import fcntl

        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        except OSError as error:  # network volumes offer no more than fsync
            if error.errno not in UNSUPPORTED:
                raise


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except FileNotFoundError:
        return None


def shared_mode(checkpoint: Path) -> int | None:
    """The most that a file beside a checkpoint may allow, if the checkpoint exists."""
    status = _status(checkpoint)
    return None if status is None else status.st_mode & 0o666 | 0o600


def _copy_access(model: os.stat_result, mode: int, path: Path) -> None:
    if sys.platform != "win32" and path.stat().st_gid != model.st_gid:
        try:
            os.chown(path, -1, model.st_gid)
        except OSError:  # another group may do only what everyone may
            mode &= ~0o070 | mode << 3
    with suppress(OSError):  # some file systems have no modes
        path.chmod(mode)


def restrict(path: Path, checkpoint: Path) -> None:
    """Take from a file any access that its checkpoint does not give."""
    allowed, mode = shared_mode(checkpoint), path.stat().st_mode & 0o777
    if allowed is not None and mode & ~allowed:
        with suppress(OSError):  # only its owner can
            path.chmod(mode & allowed)


def _sync_folder(path: Path) -> None:
    try:
        folder = os.open(path, os.O_RDONLY)
        try:
            sync(folder)
        finally:
            os.close(folder)
    except OSError as error:
        if error.errno not in (*UNSUPPORTED, errno.EACCES, errno.EBADF, errno.EPERM):
            raise


def write_atomically(path: Path, content: bytes, checkpoint: Path | None = None) -> None:
    """Replace a file so that a crash leaves the old one or the new one, on disk.

    At no moment is it open to more people than the old one, or than its `checkpoint`.
    """
    temporary = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    model = _status(path) or (checkpoint and _status(checkpoint))
    opener = functools.partial(os.open, mode=0o600 if model else 0o666)
    try:
        with open(temporary, "xb", opener=opener) as file:
            if model:
                mode = model.st_mode & 0o777
                if checkpoint:
                    mode = (mode | 0o600) & (shared_mode(checkpoint) or mode)
                _copy_access(model, mode, temporary)
            file.write(content)
            file.flush()
            sync(file.fileno())
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)
    if os.name == "posix":  # the new name is durable only once its folder is
        _sync_folder(path.parent)


def remove_leftovers(path: Path) -> None:
    """Remove what killed calls of `write_atomically` left. Nobody may be writing that file."""
    with suppress(OSError):
        for leftover in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 8}.tmp"):
            leftover.unlink()


def first_line(path: Path) -> bytes | None:
    """How a file begins, or None if there is none. Any other failure must not pass for that."""
    try:
        with path.open("rb") as file:
            return file.readline(256)
    except FileNotFoundError:
        return None


def sealed(version: int, document: Any) -> tuple[bytes, bytes]:
    """A checkpoint's *seal*, a first line with the format and a checksum, and its body."""
    body = to_json(document) + b"\n"
    return b"%s %d %s\n" % (_MAGIC, version, hashlib.sha256(body).hexdigest().encode()), body


def read_seal(path: Path, seal: bytes) -> tuple[int, bytes]:
    """The format and checksum in a first line, if that is a checkpoint's of a known format."""
    line = seal.removeprefix(BYTE_ORDER_MARK)
    header = _HEADER.fullmatch(line)
    if header is None or int(header[1]) < 1:
        if line.startswith(_MAGIC) or _MAGIC.startswith(line):
            raise CheckpointError(f"{path} is cut off or altered in its first line")
        raise CheckpointError(f"{path} is not an iwal-exact checkpoint")
    if int(header[1]) > NEWEST_FORMAT:
        raise CheckpointError(
            f"{path} has format {int(header[1])}, newer than format {NEWEST_FORMAT} that this "
            "release reads: upgrade iwal-exact, unless the file is cut off or altered"
        )
    return int(header[1]), header[2]


def unsealed(path: Path, checksum: bytes, body: bytes) -> Any:
    """The document in a checkpoint's body, if the checksum matches."""
    body = body.replace(b"\r\n", b"\n")
    if hashlib.sha256(body).hexdigest().encode() != checksum:
        raise CheckpointError(f"{path} is cut off or altered: its checksum does not match")
    return json.loads(body)
