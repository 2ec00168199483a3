"""The lock that lets one learner at a time write a job.

Where the file system has no locks, it is a marker file, such as ``.job.iwal.lock.held``. That does
not exclude a machine on which locks do work, and one that a kill on another machine left must be
removed by hand.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from errno import ENOLCK
from pathlib import Path
from typing import Any

from hypothesis_classes._support import Fields, HeldInterrupt

from .files import if_supported, restrict, shared_mode

LOCK_SECONDS = 60


def lock_path(checkpoint: Path) -> Path:
    """Where a checkpoint's lock lives."""
    return checkpoint.with_name(f".{checkpoint.name}.lock")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold a checkpoint's lock. Ctrl-C ends the wait for it, but not the write under it."""
    from filelock import FileLock, SoftFileLock

    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: the folder {path.parent} does not exist")
    name = lock_path(path)
    mode = shared_mode(path)
    options: Fields = {"mode": mode} if mode else {}
    interrupt = HeldInterrupt()

    def acquired(lock: Any) -> Any:
        # Ctrl-C is held back while a learner changes, so the wait must look for it itself.
        try:
            return lock.acquire(LOCK_SECONDS, poll_interval=0.002, cancel_check=interrupt.waiting)
        except TimeoutError:
            if interrupt.waiting():
                raise InterruptedError(f"the wait to write {path} was interrupted") from None
            raise TimeoutError(
                f"cannot write {path}: another program has held {lock.lock_file} for "
                f"{LOCK_SECONDS} seconds. Stop that program, or remove the file if there is none, "
                "and repeat the call"
            ) from None

    with interrupt:
        held = None
        with if_supported(ENOLCK):
            held = acquired(FileLock(name, fallback_to_soft=False, **options))
        # Without locks in the file system, the writer is whoever creates a marker file.
        with held or acquired(SoftFileLock(f"{name}.held", **options)):
            with suppress(FileNotFoundError):
                restrict(name, path)
            yield
