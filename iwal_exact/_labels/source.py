"""Where the labels of a run come from, and how one that has been paid for is never dropped."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from hypothesis_classes._data import (
    UNKNOWN,
    Labels,
    check_same_order,
    is_column,
    label_sequence,
)
from hypothesis_classes._support import AnyArray, Codes, HeldInterrupt, IntArray, one_per_row

# Looking these up runs none of the caller's code, so nobody can tell that it happened early.
_INERT_TYPES = {bool, bytes, float, int, str, type(None)}


class LabelSource:
    """The labels of a run. A wrong or missing one matters only where its row is queried.

    `X` is the caller's table, whose index, if it has one, the labels' must not contradict.
    """

    _fetch: Callable[[int], Any]
    _array: AnyArray | None = None

    def __init__(self, source: Any, n_rows: int, labels: Labels, X: Any = None):
        check_same_order(source, X, "labels")
        self._labels = labels
        self._mapping = source if type(source) is dict else None
        if callable(source):
            self._fetch = source
            return
        if is_column(source):
            source = self._array = label_sequence(source, "labels")
        elif isinstance(source, (str, bytes)) or not hasattr(source, "__getitem__"):
            raise TypeError(
                "labels must be a sequence, or a function of the row's position; "
                f"got {type(source).__name__}"
            )
        if hasattr(source, "__len__") and not isinstance(source, Mapping):
            one_per_row(source, range(n_rows), "labels", "entries")
        self._fetch = source.__getitem__
        if getattr(labels, "open_ended", False):  # where no single label can be refused
            labels.check_format(self.at_hand(slice(None), n_rows), "labels")

    def at_hand(self, positions: Any, count: int) -> Codes:
        """The label indices at `count` positions, or a slice; `UNKNOWN` where not in memory."""
        if self._array is not None:
            part = self._array[positions]
            if part.dtype != object or set(map(type, part)) <= _INERT_TYPES:
                return self._labels.find(part)
        return np.full(count, UNKNOWN, np.int32)

    def given(self, positions: IntArray) -> Iterator[Any]:
        """The labels as the caller gave them, at positions that `at_hand` knew."""
        return map(self._fetch, positions)

    def receive(self, position: int, keep: Callable[[int, Any], None]) -> None:
        """Pass one row's label index and label to `keep`, even if Ctrl-C comes just as they do."""
        if self._mapping is not None and position not in self._mapping:
            raise ValueError(f"labels has no entry for row {position}, which is queried")
        arrived: list[Any] = []

        def deliver() -> None:
            with HeldInterrupt():
                label = arrived.pop()
                keep(self._labels.match(label, f"unknown label at row {position}"), label)

        try:
            # No Python runs between the function's return and the append, so no signal can.
            next(map(arrived.append, map(self._fetch, (position,))))
            deliver()
        finally:
            if arrived:
                deliver()
