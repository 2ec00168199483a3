"""The lock that lets one learner at a time write a job."""

import errno
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from hypothesis_classes._support import HeldInterrupt

from .files import UNSUPPORTED, restrict, shared_mode

LOCK_SECONDS = 60


def lock_path(checkpoint: Path) -> Path:
    """Where a checkpoint's lock lives."""
    return checkpoint.with_name(f".{checkpoint.name}.lock")


@contextmanager
def _watching_interrupts() -> Iterator[Callable[[], bool]]:
    """Yield a test for whether Ctrl-C has come. It is passed on at the end."""
    arrived: list[Any] = []
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield lambda: False
        return
    signal.signal(signal.SIGINT, lambda *arguments: arrived.append(arguments))
    try:
        yield lambda: bool(arrived)
    finally:
        signal.signal(signal.SIGINT, handler)
        if arrived:
            handler(*arrived[0])


def _acquired(lock: Any, path: Path) -> Any:
    try:
        return lock.acquire(blocking=False)
    except TimeoutError:
        pass
    # Callers hold Ctrl-C back while they change a learner, so the wait must look for it itself.
    with _watching_interrupts() as interrupted:
        try:
            return lock.acquire(LOCK_SECONDS, poll_interval=0.002, cancel_check=interrupted)
        except TimeoutError:
            if interrupted():
                raise InterruptedError(f"the wait to write {path} was interrupted") from None
            raise TimeoutError(
                f"cannot write {path}: another program has held {lock.lock_file} for "
                f"{LOCK_SECONDS} seconds. Stop that program, or remove the file if there is none, "
                "and repeat the call"
            ) from None


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold a checkpoint's lock. Ctrl-C ends the wait for it, but not the write under it."""
    import filelock

    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: the folder {path.parent} does not exist")
    name, mode = lock_path(path), shared_mode(path)
    options: dict[str, Any] = {} if mode is None else {"mode": mode}
    with HeldInterrupt(), ExitStack() as held:
        try:
            lock = _acquired(filelock.FileLock(name, fallback_to_soft=False, **options), path)
        except OSError as error:
            if error.errno not in (*UNSUPPORTED, errno.ENOLCK):
                raise
            # Without locks in the file system, the writer is whoever creates a marker file.
            lock = _acquired(filelock.SoftFileLock(f"{name}.held", **options), path)
        held.enter_context(lock)
        with suppress(FileNotFoundError):
            restrict(name, path)
        yield
