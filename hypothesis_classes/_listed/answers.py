"""Labels for models that may give no answer, or all miss the true one."""

import re
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from .._data.cells import is_blank, object_array, plain
from .._data.labels import UNKNOWN, Labels
from .._data.matching import Matcher, folded
from .._support.types import AnyArray, Codes
from .styles import differences

ANOTHER_ANSWER = "(an answer that no model gave)"
# Above this many classes, sorting an array's cells beats comparing them with every class.
_FEW_CLASSES = 32
# With this many rows, sharing no answer at all is a difference of format, and not bad luck.
ENOUGH_ROWS = 20
# Marks on one side stay, as in A* and f', and so do brackets around a comma: (0, 1) is not [0, 1].
_WRAPPED = re.compile(r"""[(\["'*`]{1,4}+([^()\[\]"'*`,]++)[)\]"'*`]{1,4}+\.?|(\w)\)""")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(?:,\d{3})++(?:\.\d++)?")


class _NoAnswer(float):
    """A NaN, so missing to every library, that we can tell from a missing label by identity."""

    def __reduce__(self) -> str:
        return "NO_ANSWER"


NO_ANSWER = _NoAnswer("nan")


def bare(answer: Any) -> Any:
    """An answer without the brackets, quotes, emphasis or full stop around it: "a" for "(A)."."""
    if not isinstance(answer, str):
        return answer
    text = folded(answer)
    if _THOUSANDS.fullmatch(number := text.removesuffix(".")):
        return number.replace(",", "")
    if found := _WRAPPED.fullmatch(text):
        text = found[1] or found[2]
    return text.removesuffix(".").strip() or answer


class AnswerLabels(Labels):
    """The `named` labels, then one for every other true label if `open_ended`, then no answer.

    No prediction has the first extra index and no true label the second, so both count as wrong.
    A model's answer that is among `strays` counts as no answer.
    """

    def __init__(self, classes: Iterable[Any], open_ended: bool, strays: Iterable[Any] = ()):
        # `Labels` needs two classes, but an open question may have had only one answer so far.
        lone = open_ended and isinstance(classes, (list, tuple)) and len(classes) == 1
        self._known = Labels([*classes, ANOTHER_ANSWER] if lone else classes)
        self.named = self._known.classes[: 1 if lone else None]
        self.open_ended = open_ended
        self.strays = tuple(map(plain, strays))
        self.classes = (*self.named, *[ANOTHER_ANSWER] * open_ended, NO_ANSWER)
        self._indices = {label: index for index, label in enumerate(self.classes)}
        self._array = object_array(self.classes)
        self._matcher = Matcher(self.named)
        self._stray_matcher = Matcher(map(bare, self.strays))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.named, self.open_ended, self.strays)

    def __repr__(self) -> str:
        return repr(self._known)

    @cached_property
    def _bare_matcher(self) -> Matcher:
        return Matcher(map(bare, self.named))

    def meanings(self, cell: Any) -> list[int]:
        return super().meanings(cell) or self._bare_matcher.find(bare(cell), intact=True)

    def unknown(self, label: Any, where: str) -> ValueError:
        error = super().unknown(label, where)
        if self.open_ended or is_blank(label) or self.meanings(label):
            return error
        return ValueError(f"{error}; if it is right, pass every possible label as classes=")

    def _find(self, label: Any) -> int:
        """The index of a true label."""
        index = super()._find(label)
        if index != UNKNOWN or is_blank(label) or not isinstance(label, Hashable):
            return index
        if found := self.meanings(label):
            return found[0] if len(found) == 1 else UNKNOWN
        return len(self.named) if self.open_ended else UNKNOWN

    def _find_answer(self, cell: Any) -> int:
        """The index of a model's answer."""
        if (index := super()._find(cell)) != UNKNOWN:
            return index
        if is_blank(cell):
            return len(self) - 1
        if found := self.meanings(cell):
            return found[0] if len(found) == 1 else UNKNOWN
        return len(self) - 1 if self._stray_matcher.find(bare(cell), intact=True) else UNKNOWN

    def _each(self, find: Callable[[Any], int], values: AnyArray) -> Codes:
        """Apply `find` to every value, but only once to equal ones where an array shows them."""
        flat = values.reshape(-1)
        found = np.full(len(flat), UNKNOWN, np.int32)
        if flat.dtype.kind in "biuf" and len(self.named) <= _FEW_CLASSES:
            found = self._known.find(flat)
        left = np.flatnonzero(found == UNKNOWN)
        if flat.dtype.kind in "biufU":
            distinct, places = np.unique(flat[left], return_inverse=True)
            found[left] = np.fromiter(map(find, distinct.tolist()), np.int32)[places]
        else:
            found[left] = np.fromiter(map(find, flat), np.int32)
        return found.reshape(values.shape)

    def find(self, values: AnyArray) -> Codes:
        return self._each(self._find, values)

    def find_answers(self, cells: AnyArray) -> Codes:
        """The index of each of the models' answers, where a blank or a stray is no answer."""
        return self._each(self._find_answer, cells)

    def check_format(self, indices: AnyArray, name: str) -> None:
        if self.open_ended and len(indices) >= ENOUGH_ROWS and (indices == len(self.named)).all():
            raise ValueError(
                f"none of the {len(indices)} labels in {name} is an answer that a model gave, so "
                f"they cannot tell the models apart: write them like the answers {self}"
            )

    def refuse_restyled(self, label: Any, answers: Codes) -> None:
        """Refuse a label that no model gave, if one gave it in another style: "$106" for 106."""
        for index in np.unique(answers[answers < len(self.named)]):
            if differences(label, self.named[index]):
                raise ValueError(
                    f"the label {plain(label)!r} may be the answer {self.named[index]!r} written "
                    "in another way, which would then count as wrong: write it as that answer is, "
                    f"or if they really differ, give {ANOTHER_ANSWER!r}"
                )

    def surely_holds(self, values: AnyArray) -> bool:
        return self._known.surely_holds(values)

    def decode(self, indices: AnyArray) -> AnyArray:
        named = np.max(indices, initial=0) < len(self.named)
        return self._known.decode(indices) if named else super().decode(indices)


Answers = AnswerLabels  # the name in stored pickles
