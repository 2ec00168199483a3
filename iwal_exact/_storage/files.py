"""Files that are either whole or known to be damaged."""

import glob
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from errno import EACCES, EBADF, EINVAL, ENODATA, ENOENT, ENOSYS, ENOTSUP, ENOTTY, EOPNOTSUPP, EPERM
from functools import partial
from pathlib import Path
from secrets import token_hex
from typing import Any

# Version control and editors may add this, and change line ends.
BYTE_ORDER_MARK = b"\xef\xbb\xbf"
# How a file system says that it does not offer something.
_UNSUPPORTED = EINVAL, ENOSYS, ENOTSUP, ENOTTY, EOPNOTSUPP
_ACCESS_LIST = "system.posix_acl_access"


class CheckpointError(ValueError):
    """A checkpoint or its journal cannot be used; the message says why.

    ``load`` raises it for a file that is cut off, altered or of a newer format; for a journal with
    a damaged line; and for a table, class or query rule that is not the job's. A class of your own
    is compared by its constructor's arguments, except in files of format 1. An argument that is a
    function or another object is compared only by how it prints.

    ``save`` raises it rather than erase a label, unless given ``overwrite=True``. It refuses to
    replace a job with a label that this learner lacks, has otherwise, or has on another row; a
    stream that has labels, and pending queries that this learner lacks; the other kind of learner;
    a damaged job; a journal without its checkpoint; and any other file that is not empty.

    A learner that keeps a journal raises it if another has written to its files.
    """


@dataclass(eq=False, repr=False)
class ChangedTableError(CheckpointError):
    """X is not the table that a pool last saw. `why` is the cause, without any advice."""

    heading = "X is not the checkpoint's table"

    why: str
    advice: str = ""  # for a caller in Python

    def __str__(self) -> str:
        return f"{self.heading}: {self.why}{self.advice and '; '}{self.advice}"


def to_json(document: Any) -> bytes:
    """One line of ASCII."""
    return json.dumps(document, separators=(",", ":"), allow_nan=False).encode()


@contextmanager
def if_supported(*harmless: int) -> Iterator[None]:
    """Leave the block if the file system does not offer what it does, or on those error numbers."""
    try:
        yield
    except OSError as error:
        if error.errno not in _UNSUPPORTED + harmless:
            raise


def sync(descriptor: int) -> None:
    """Wait until a file is on the disk itself."""
    os.fsync(descriptor)
    if sys.platform == "darwin":  # where fsync stops at the drive's cache
        import fcntl

        with if_supported():  # network volumes offer no more than fsync
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def _mode(path: Path) -> int | None:
    """A file's type and permissions, if it exists."""
    with suppress(FileNotFoundError):
        return path.stat().st_mode
    return None


def shared_mode(checkpoint: Path) -> int | None:
    """The most that a file beside a checkpoint may allow, if the checkpoint exists."""
    mode = _mode(checkpoint)
    return mode and mode & 0o666 | 0o600


def _access_list(path: Path) -> bytes | None:
    """A file's POSIX access list. With one, the group's bits of its mode are only a mask."""
    with if_supported(ENODATA, ENOENT):
        if hasattr(os, "getxattr"):
            return os.getxattr(path, _ACCESS_LIST)
    return None


def _copy_access(model: Path, path: Path, mode: int) -> None:
    """Give a file the group and the access list of another, and a mode."""
    group = model.stat().st_gid
    if sys.platform != "win32" and path.stat().st_gid != group:
        try:
            os.chown(path, -1, group)
        except OSError:  # another group may do only what everyone may
            mode &= ~0o070 | mode << 3
    if access := _access_list(model):
        os.setxattr(path, _ACCESS_LIST, access)
    elif _access_list(path):  # such as the folder's default
        os.removexattr(path, _ACCESS_LIST)
    with suppress(OSError):  # some file systems have no modes
        path.chmod(mode)


def restrict(path: Path, checkpoint: Path) -> None:
    """Take from a file any access that its checkpoint does not give."""
    allowed = shared_mode(checkpoint)
    mode = path.stat().st_mode & 0o777
    if allowed and (mode & ~allowed or _access_list(path) != _access_list(checkpoint)):
        with suppress(OSError):  # only its owner can
            _copy_access(checkpoint, path, allowed)


def write_atomically(path: Path, content: bytes, checkpoint: Path | None = None) -> None:
    """Replace a file so that a crash leaves the old one or the new one, on disk.

    At no moment is it open to more people than the old one, or than its `checkpoint` if it has one.
    """
    temporary = path.with_name(f".{path.name}.{token_hex(4)}.tmp")
    model = checkpoint if checkpoint and _mode(checkpoint) else path
    mode = _mode(model) if model is path else shared_mode(model)
    opener = partial(os.open, mode=0o600 if mode else 0o666)
    try:
        with open(temporary, "xb", opener=opener) as file:
            if mode:
                _copy_access(model, temporary, mode & 0o777)
            file.write(content)
            file.flush()
            sync(file.fileno())
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)
    if os.name == "posix":  # the new name is durable only once its folder is
        with if_supported(EACCES, EBADF, EPERM):
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                sync(folder)
            finally:
                os.close(folder)


def remove_leftovers(*paths: Path) -> None:
    """Remove what killed calls of `write_atomically` left. Nobody may be writing those files."""
    for path in paths:
        with suppress(OSError):
            for leftover in path.parent.glob(f".{glob.escape(path.name)}.{'[0-9a-f]' * 8}.tmp"):
                leftover.unlink()


def first_line(path: Path) -> bytes | None:
    """How a file begins, or None if there is none. Any other failure must not pass for that."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        return file.readline(256)
    return None
