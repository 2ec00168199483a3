"""Where the labels of a run come from, and how one that has been paid for is never dropped."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from hypothesis_classes._data import UNKNOWN, Labels, is_column, label_sequence
from hypothesis_classes._support import AnyArray, Codes, HeldInterrupt

# Looking these up runs none of the caller's code, so nobody can tell that it happened early.
_INERT_TYPES = {bool, bytes, float, int, str, type(None)}


class LabelSource:
    """The labels of a run. A wrong or missing one matters only where its row is queried."""

    def __init__(self, source: Any, n_rows: int, labels: Labels) -> None:
        self._labels = labels
        self._array: AnyArray | None = None
        self._mapping = source if type(source) is dict else None
        self._fetch: Callable[[int], Any]
        if callable(source):
            self._fetch = source
            return
        if is_column(source):
            source = self._array = label_sequence(source, "labels")
        elif isinstance(source, str | bytes) or not hasattr(source, "__getitem__"):
            raise TypeError(
                "labels must be a sequence, or a function of the row's position; "
                f"got {type(source).__name__}"
            )
        if hasattr(source, "__len__") and not isinstance(source, Mapping) and len(source) != n_rows:
            raise ValueError(f"labels has {len(source)} entries, but X has {n_rows} rows")
        self._fetch = source.__getitem__

    def at_hand(self, positions: Any, count: int) -> Codes:
        """The label indices at `count` positions, or a slice; `UNKNOWN` where one must `fetch`."""
        if self._array is not None:
            part = self._array[positions]
            if part.dtype != object or set(map(type, part)) <= _INERT_TYPES:
                return self._labels.find(part)
        return np.full(count, UNKNOWN, np.int32)

    def fetch(self, position: int, keep: Callable[[int], None]) -> None:
        """Pass one row's label index to `keep`, even if Ctrl-C comes just as the label does."""
        if self._mapping is not None and position not in self._mapping:
            raise ValueError(f"labels has no entry for row {position}, which is queried")
        arrived: list[Any] = []

        def deliver() -> None:
            with HeldInterrupt():
                keep(self._labels.index(arrived.pop(), f"unknown label at row {position}"))

        try:
            # No Python runs between the function's return and the append, so no signal can.
            next(map(arrived.append, map(self._fetch, (position,))))
            deliver()
        finally:
            if arrived:
                deliver()
