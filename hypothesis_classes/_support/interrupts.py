"""Ctrl-C: held back while several things change together, and never lost."""

import signal
import sys
from threading import get_ident, main_thread
from types import FrameType
from typing import Any

# The public functions try to turn each handler into an enum, which takes longer than an `ask`.
_SIGNALS: Any = sys.modules.get("_signal", signal)


class HeldInterrupt:
    """A context in which Ctrl-C waits, and is delivered on leaving."""

    _handler: Any = None
    _arrived: tuple[int, FrameType | None] | None = None

    def __enter__(self) -> None:
        self._thread = get_ident()
        on_main = self._thread == main_thread().ident
        if on_main and callable(_SIGNALS.getsignal(signal.SIGINT)):
            self._handler = _SIGNALS.signal(signal.SIGINT, self._hold)

    def _hold(self, number: int, frame: FrameType | None) -> None:
        self._arrived = number, frame

    def waiting(self) -> bool:
        """Whether a Ctrl-C has come, and is not yet delivered."""
        return self._arrived is not None

    def deliver(self) -> None:
        """Act now on a Ctrl-C that has been waiting. Only the thread that holds it does so."""
        if self._arrived and get_ident() == self._thread:
            arrived = self._arrived
            self._arrived = None
            self._handler(*arrived)

    def __exit__(self, *_error: object) -> None:
        if self._handler is not None:
            _SIGNALS.signal(signal.SIGINT, self._handler)
            self.deliver()
