"""The one progress bar, which appears only when there is something to wait for."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from threading import Lock, RLock
from time import monotonic
from typing import Any

QUIET_SECONDS = 2.0
_IMPORTED_BY = os.getpid()
_shown = ContextVar("progress is shown", default=True)


@contextmanager
def showing_progress(shown: bool) -> Iterator[None]:
    """With False, silence every bar that the calling thread opens. An outer False still holds.

    A thread that works for the caller inherits this through `contextvars.copy_context`.
    """
    token = _shown.set(bool(shown) and _shown.get())
    try:
        yield
    finally:
        _shown.reset(token)


@cache
def _bar_class(process: int) -> Any:
    """A tqdm without its lock between processes, which a killed worker would never release."""
    from tqdm import auto, std

    # A fork may have copied the lock between threads while it was held.
    shared = getattr(std, "TqdmDefaultWriteLock").th_lock  # noqa: B009
    lock = shared if process == _IMPORTED_BY else RLock()
    return type("tqdm", (auto.tqdm,), {"_lock": lock, "monitor_interval": 0})


class ProgressBar(AbstractContextManager["ProgressBar"]):
    """Counts work in `n`, and draws it on stderr at any update after `QUIET_SECONDS`.

    Use it as a context. `done` of the `total` units are counted already.
    """

    def __init__(
        self, total: float | None, unit: str, done: float = 0, description: str | None = None
    ):
        self.n: Any = done
        self._options = {"total": total, "unit": unit, "desc": description}
        self._due = monotonic() + QUIET_SECONDS if _shown.get() else None
        self._bar: Any = None
        self._status = ""
        self._lock = Lock()

    def update(self, n: float = 1) -> None:
        """Count `n` more units. Any thread may call this."""
        with self._lock:
            self.n += n
            if self._bar is not None:
                self._bar.set_postfix_str(self._status, refresh=False)
                self._bar.update(self.n - self._bar.n)
            elif self._due is not None and monotonic() >= self._due:
                self._bar = _bar_class(os.getpid())(
                    initial=self.n, postfix=self._status, leave=False, miniters=0, **self._options
                )

    def set_status(self, text: str) -> None:
        """Show a few words after the count."""
        self._status = text
        self.update(0)

    def __exit__(self, *_error: object) -> None:
        with self._lock:
            if self._bar is not None:
                self._bar.close()
            self._bar = self._due = None  # a worker's late update draws nothing
