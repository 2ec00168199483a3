"""Ctrl-C: held back while several things change together, and never lost."""

import functools
import signal
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any, ParamSpec, TypeVar

from numba.core import event

from .notice import CompilingNotice

P = ParamSpec("P")
R = TypeVar("R")
_LOCK = "numba:compiler_lock"

# The public functions try to turn each handler into an enum, which takes longer than an `ask`.
_SIGNALS: Any = sys.modules.get("_signal", signal)


def _on_main_thread() -> bool:
    return threading.get_ident() == threading.main_thread().ident


class HeldInterrupt:
    """A context in which Ctrl-C waits, and is delivered on leaving."""

    def __enter__(self) -> None:
        self._handler: Any = None
        self._arrived: tuple[int, FrameType | None] | None = None
        if _on_main_thread() and callable(_SIGNALS.getsignal(signal.SIGINT)):
            self._handler = _SIGNALS.signal(signal.SIGINT, self._hold)

    def _hold(self, number: int, frame: FrameType | None) -> None:
        self._arrived = number, frame

    def waiting(self) -> bool:
        """Whether a Ctrl-C has come, and is not yet delivered."""
        return self._arrived is not None

    def deliver(self) -> None:
        """Act now on a Ctrl-C that has been waiting."""
        arrived, self._arrived = self._arrived, None
        if arrived is not None:
            self._handler(*arrived)

    def __exit__(self, *_error: object) -> None:
        if self._handler is not None:
            _SIGNALS.signal(signal.SIGINT, self._handler)
            self.deliver()


class _CompilerWatch(event.Listener):  # type: ignore[misc]
    """While our code compiles, lets Ctrl-C through only between the compiler's passes.

    Inside LLVM's callbacks and finalisers Python would drop it, or crash on a half-freed object.
    """

    def __init__(self) -> None:
        self.calls = self._locks = 0
        self._held = HeldInterrupt()

    def on_start(self, happening: Any) -> None:
        if not (self.calls and _on_main_thread()):
            return
        if happening.kind == _LOCK:
            self._locks += 1
            if self._locks == 1:
                self._held.__enter__()
        elif self._locks:
            self._held.deliver()

    def on_end(self, happening: Any) -> None:
        if self._locks and happening.kind == _LOCK and _on_main_thread():
            self._locks -= 1
            if self._locks == 0:
                self._held.__exit__()


_WATCH = _CompilerWatch()
event.register(_LOCK, _WATCH)
event.register("numba:run_pass", _WATCH)
event.register("numba:run_pass", CompilingNotice())


def may_compile(function: Callable[P, R]) -> Callable[P, R]:
    """Make Ctrl-C safe while this function compiles kernels. Others' kernels are left alone."""

    @functools.wraps(function)
    def watched(*args: P.args, **kwargs: P.kwargs) -> R:
        if not _on_main_thread():
            return function(*args, **kwargs)
        _WATCH.calls += 1
        try:
            return function(*args, **kwargs)
        finally:
            _WATCH.calls -= 1

    return watched
