"""Labels for models that may give no answer, or all miss the true one."""

import numbers
import warnings
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from .._data.cells import is_blank, object_array, plain
from .._data.labels import UNKNOWN, Labels, in_order
from .._data.matching import Matcher
from .._data.rows import Rows
from .._support.types import AnyArray, Codes

ANOTHER_ANSWER = "(an answer that no model gave)"
# Above this many classes, sorting an array's cells beats comparing them with every class.
_FEW_CLASSES = 32


class _NoAnswer(float):
    """A NaN, so missing to every library, that we can tell from a missing label by identity."""

    def __reduce__(self) -> str:
        return "NO_ANSWER"


NO_ANSWER = _NoAnswer("nan")


def distinct_answers(rows: Rows) -> list[Any]:
    """The answers in a table, in order."""
    found: set[Any] = set()
    for position, column in enumerate(rows.columns()):
        cells = column.dictionary().cells
        try:
            found.update(map(plain, set(cells) if cells.dtype == object else np.unique(cells)))
        except TypeError:
            name = position if rows.names is None else rows.names[position]
            raise TypeError(
                f"column {name!r} holds lists or other answers that cannot be hashed; "
                "turn them into text or tuples"
            ) from None
    answers = [answer for answer in found if not is_blank(answer)]
    # Beside a missing cell, tables hold integers as floats.
    if all(answer.is_integer() for answer in answers if isinstance(answer, float)):
        answers = [int(answer) if isinstance(answer, float) else answer for answer in answers]
    return in_order(answers)


def _spelling(answer: Any) -> str:
    return str(answer).strip().casefold().removesuffix(".0")


def _is_number(answer: Any) -> bool:
    return isinstance(answer, numbers.Number)


class Answers(Labels):
    """The `named` labels, then one for every other true label if `open_ended`, then no answer.

    No prediction has the first extra index and no true label the second, so both count as wrong.
    """

    def __init__(self, classes: Iterable[Any], open_ended: bool) -> None:
        if open_ended and isinstance(classes, list | tuple) and len(classes) == 1:
            self._known = Labels([*classes, ANOTHER_ANSWER])
            self.named = self._known.classes[:1]
        else:
            self._known = Labels(classes)
            self.named = self._known.classes
        self.open_ended = open_ended
        self.classes = (*self.named, *[ANOTHER_ANSWER] * open_ended, NO_ANSWER)
        self._indices = {label: index for index, label in enumerate(self.classes)}
        self._array = object_array(self.classes)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.named, self.open_ended)

    def _listing(self) -> str:
        return self._known._listing()

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.named)

    @cached_property
    def _by_spelling(self) -> dict[str, Any]:
        return {_spelling(answer): answer for answer in self.named}

    @cached_property
    def _kinds(self) -> set[bool]:
        return set(map(_is_number, self.named))

    def _find(self, label: Any) -> int:
        index = super()._find(label)
        if index != UNKNOWN or not self.open_ended or is_blank(label):
            return index
        # Text where the answers are numbers, or the reverse, would make every model always wrong.
        if not isinstance(label, Hashable) or _is_number(plain(label)) not in self._kinds:
            return UNKNOWN
        if (twin := self._by_spelling.get(_spelling(label))) is not None:
            warnings.warn(
                f"the label {plain(label)!r} is not the answer {twin!r}: answers are compared "
                "exactly, so every model counts as wrong there",
                stacklevel=2,
            )
        return len(self.named)

    def match(self, cell: Any, where: str = "unknown label") -> int:
        if self.open_ended and not is_blank(cell) and not self._meanings(cell):
            return len(self.named)
        return super().match(cell, where)

    def _find_answer(self, cell: Any) -> int:
        index = super()._find(cell)
        return len(self) - 1 if index == UNKNOWN and is_blank(cell) else index

    def _each(self, find: Any, values: AnyArray) -> Codes:
        flat = values.reshape(-1)
        found = np.full(len(flat), UNKNOWN, np.int32)
        if flat.dtype.kind in "biuf" and len(self.named) <= _FEW_CLASSES:
            found = self._known.find(flat)
        left = np.flatnonzero(found == UNKNOWN)
        if flat.dtype.kind in "biufU":
            distinct, places = np.unique(flat[left], return_inverse=True)
            found[left] = np.fromiter(map(find, distinct.tolist()), np.int32)[places]
        else:
            found[left] = np.fromiter(map(find, flat), np.int32, len(flat))
        return found.reshape(values.shape)

    def find(self, values: AnyArray) -> Codes:
        return self._each(self._find, values)

    def find_answers(self, cells: AnyArray) -> Codes:
        """The index of each of the models' answers, where a blank is no answer."""
        return self._each(self._find_answer, cells)

    def surely_holds(self, values: AnyArray) -> bool:
        return self._known.surely_holds(values)

    def decode(self, indices: AnyArray) -> AnyArray:
        named = np.max(indices, initial=0) < len(self.named)
        return self._known.decode(indices) if named else super().decode(indices)
