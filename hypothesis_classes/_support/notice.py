"""Tells a person who is waiting that kernels are being compiled."""

import sys
from typing import Any

from numba.core import event

_OUR_PACKAGES = ("hypothesis_classes.", "iwal_exact.")
_NOTEBOOKS = ("ipykernel", "marimo")
_MESSAGE = "iwal-exact: compiling for first use, which takes some seconds; later runs reuse it"


def _watched(stream: Any) -> bool:
    """Whether a stream ends in a terminal or a notebook's cell."""
    in_notebook = any(kind.__module__.startswith(_NOTEBOOKS) for kind in type(stream).__mro__)
    return in_notebook or bool(getattr(stream, "isatty", bool)())


class CompilingNotice(event.Listener):  # type: ignore[misc]
    """Speaks once, at the first compiler pass over our code. Loading from the cache runs none."""

    def __init__(self) -> None:
        self.given = False

    def on_start(self, happening: Any) -> None:
        if self.given or not str(happening.data["module"]).startswith(_OUR_PACKAGES):
            return
        try:
            if _watched(sys.stderr):
                self.given = True
                print(_MESSAGE, file=sys.stderr, flush=True)
        except (OSError, ValueError):  # a closed stream must not fail the compilation
            self.given = True

    def on_end(self, happening: Any) -> None:
        pass
