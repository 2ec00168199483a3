"""The caller's labels and their indices."""

from collections.abc import Iterable, Mapping, Set
from functools import cached_property
from typing import Any

import numpy as np

from .._support.types import AnyArray, Codes, Fields
from .cells import (
    as_objects,
    beyond_floats,
    cell_list,
    is_missing,
    is_pandas,
    object_array,
    plain,
    plain_array,
)
from .containers import items_of, typed_column
from .entry import opened
from .matching import Matcher, spelling

UNKNOWN = -1
_TABLE_LIBRARIES = "pandas", "polars", "pyarrow"
_MOST_CLASSES_SHOWN = 20
# Up to this many classes, a pass over the labels for each is quicker than a dictionary.
_FEW_CLASSES = 64
# An array of text gives every row the longest label's width, at four bytes a character.
_LONGEST_FIXED_WIDTH = 64


def in_order(values: Iterable[Any]) -> list[Any]:
    """Sorted, by how they print if they cannot be compared."""
    items = list(values)
    try:
        return sorted(items)
    except TypeError:
        return sorted(items, key=repr)


def name_sequence(names: Any, argument: str, count: int | None = None) -> tuple[Any, ...] | None:
    """Column names or positions as a tuple; None stays None. `count` asks for distinct names."""
    if names is None:
        return None
    items = tuple(map(plain, names if isinstance(names, str) else items_of(names, argument)))
    if count is not None and not len(set(items)) == len(items) == count:
        raise ValueError(f"{argument} must be {count} distinct names, got {list(items)}")
    return items


def is_column(value: Any) -> bool:
    """Whether `label_sequence` reads `value` from memory, running none of the caller's code."""
    if type(value) in (np.ndarray, list, tuple, range) or type(value) is np.ma.MaskedArray:
        return True
    libraries = {kind.__module__.partition(".")[0] for kind in type(value).__mro__}
    return hasattr(value, "__array__") and not libraries.isdisjoint(_TABLE_LIBRARIES)


def label_sequence(labels: Any, name: str = "y", noun: str = "label") -> AnyArray:
    """Return one label, id or weight per row as a 1-D array, each with the type that it has."""
    if (container := opened(labels)) is not None:
        if container.shape[1:] not in ((), (1,)):
            raise ValueError(f"{name} must hold one {noun} per row, got shape {container.shape}")
        return typed_column(container).cells()
    readable = isinstance(labels, Iterable) or hasattr(labels, "__array__")
    if isinstance(labels, (str, bytes, Mapping, Set, np.generic)) or not readable:
        raise TypeError(
            f"{name} must be a sequence with a {noun} per row, got {type(labels).__name__}"
        )
    # NumPy would turn nullable integers into floats, and dates lose their type in tolist().
    dtype = getattr(labels, "dtype", None)
    are_times = getattr(dtype, "kind", "O") in "mM"
    if are_times and isinstance(labels, np.ndarray):
        array = as_objects(plain_array(labels))
    elif (
        are_times
        or is_pandas(dtype, "api.extensions.ExtensionDtype")
        or not hasattr(labels, "__array__")
    ):
        array = object_array(list(labels))
    else:
        array = plain_array(labels)
    if array.shape[1:] == (1,):
        array = array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"{name} must hold one {noun} per row, got shape {array.shape}")
    return array


class Labels:
    """An ordered set of two or more labels; kernels see only their indices."""

    def __init__(self, classes: Iterable[Any]):
        if isinstance(classes, Set):  # a set's order changes between processes
            classes = in_order(classes)
        labels = self.classes = tuple(map(plain, items_of(classes, "classes")))
        if any(map(is_missing, labels)):
            raise ValueError(f"classes holds a missing value: {self}")
        try:
            self._indices = {label: index for index, label in enumerate(labels)}
        except TypeError:
            raise TypeError(f"classes must be hashable, got {self}") from None
        if len(self._indices) < len(labels):
            raise ValueError(f"classes holds a repeated label: {self}")
        if len(labels) < 2:
            raise ValueError(f"classes must hold at least two labels, got {self}")
        self._array = object_array(labels)
        kinds = set(map(type, labels))
        short_text = kinds == {str} and max(map(len, labels)) <= _LONGEST_FIXED_WIDTH
        if short_text or kinds in ({bool}, {int}, {float}):
            typed = np.array(labels)
            if tuple(typed.tolist()) == labels:
                self._array = typed

    def __len__(self) -> int:
        return len(self.classes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Labels) and self.classes == other.classes

    def __hash__(self) -> int:
        return hash(self.classes)

    def __repr__(self) -> str:
        shown = ", ".join(map(repr, self.classes[:_MOST_CLASSES_SHOWN]))
        return f"[{shown}{', ...' if len(self.classes) > _MOST_CLASSES_SHOWN else ''}]"

    def _find(self, label: Any) -> int:
        try:
            return self._indices.get(label, UNKNOWN)
        except TypeError:
            return UNKNOWN

    def unknown(self, label: Any, where: str) -> ValueError:
        """The error for a label that is none of the classes, or may be several."""
        if len(found := self.meanings(label)) > 1:
            return ValueError(
                f"{where}: {plain(label)!r} may mean {self._matcher.listing(found)}; "
                "give it exactly, and keep the column as text"
            )
        return ValueError(f"{where}: {plain(label)!r} is not one of classes {self}")

    def index(self, label: Any, where: str = "unknown label") -> int:
        """The index of one label."""
        if (index := self._find(label)) == UNKNOWN:
            raise self.unknown(label, where)
        return index

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.classes)

    def __getstate__(self) -> Fields:
        return {name: value for name, value in vars(self).items() if name != "_matcher"}

    def meanings(self, cell: Any) -> list[int]:
        """The index of each class that a cell may mean."""
        if (index := Labels._find(self, cell)) != UNKNOWN:
            return [index]
        matcher = self._matcher
        found = matcher.find(cell.strip() if isinstance(cell, str) else cell, intact=True)
        # Beside a blank, a workbook's Booleans are read as 0.0 and 1.0.
        if not found and (key := spelling(cell)) in (0, 1) and matcher.find(not key):
            return matcher.find(bool(key))
        return found

    def match(self, cell: Any, where: str = "unknown label") -> int:
        """The index of a label as someone typed it, or as a sheet gave it back."""
        found = self.meanings(cell)
        return found[0] if len(found) == 1 else self.index(cell, where)

    def check_format(self, indices: AnyArray, name: str) -> None:
        """Refuse many true labels of which none is a known answer, where any label is taken."""

    def surely_holds(self, values: AnyArray) -> bool:
        """A quick proof, where the classes are consecutive integers, that no value is unknown."""
        if not (values.size and values.dtype.kind in "biu" and self._array.dtype.kind in "bi"):
            return False
        least, most = int(self._array.min()), int(self._array.max())
        consecutive = most - least + 1 == len(self)
        return consecutive and least <= int(values.min()) and int(values.max()) <= most

    def find(self, values: AnyArray) -> Codes:
        """The index of each value, of any shape, with `UNKNOWN` for those outside the classes."""
        classes = self._array
        if classes.tolist() == list(range(len(self))) and self.surely_holds(values):
            return values.astype(np.int32)
        kinds = values.dtype.kind + classes.dtype.kind
        # NumPy may compare two integers as floats, which is exact only below 2**53.
        numbers = kinds[0] in "biuf" and kinds[1] in "bi" and not beyond_floats(classes * 1.0)
        if (numbers or kinds == "UU") and len(self) <= _FEW_CLASSES:
            found = np.full(values.shape, UNKNOWN, np.int8)
            for index, label in enumerate(classes):
                found += (values == label) * np.int8(index - UNKNOWN)
            return found.astype(np.int32)
        items = cell_list(values.ravel())
        return np.fromiter(map(self._find, items), np.int32, values.size).reshape(values.shape)

    def encode(self, labels: Any, name: str = "y") -> Codes:
        """The index of each label of a sequence."""
        values = label_sequence(labels, name)
        found = self.find(values)
        if (found == UNKNOWN).any():
            row = found.argmin()
            raise self.unknown(values[row], f"unknown label in {name} at row {row}")
        self.check_format(found, name)
        return found

    def decode(self, indices: AnyArray) -> AnyArray:
        """The caller's own labels for an array of indices."""
        return self._array[indices]
