"""The caller's labels and their indices."""

from collections.abc import Iterable, Mapping, Set
from functools import cached_property
from typing import Any

import numpy as np

from .._support.jit import kernel
from .._support.types import AnyArray, Codes
from .cells import as_objects, is_missing, is_pandas, object_array, plain_array, read_only
from .cells import plain as plain
from .containers import is_frame, items_of, opened, typed_column
from .matching import Matcher, spelling

UNKNOWN = -1
_MOST_CLASSES_SHOWN = 20
# An array of text gives every row the longest label's width, at four bytes a character.
_LONGEST_FIXED_WIDTH = 64


def in_order(values: Iterable[Any]) -> list[Any]:
    """Sorted, by how they print if they cannot be compared."""
    items = list(values)
    try:
        return sorted(items)
    except TypeError:
        return sorted(items, key=repr)


def name_sequence(names: Any, argument: str) -> tuple[Any, ...] | None:
    """Column names or positions as a tuple; None stays None."""
    if names is not None and not isinstance(names, Iterable):
        raise TypeError(f"{argument} must be a sequence of column names, got {names!r}")
    return None if names is None else tuple(map(plain, items_of(names)))


def is_column(value: Any) -> bool:
    """Whether `label_sequence` reads `value` from memory, running none of the caller's code."""
    if type(value) in (np.ndarray, list, tuple, range) or type(value) is np.ma.MaskedArray:
        return True
    library = type(value).__module__.partition(".")[0]
    return (
        is_pandas(value, "Series")
        or is_pandas(value, "DataFrame")
        or (library in ("pandas", "polars", "pyarrow") and hasattr(value, "__array__"))
    )


def label_sequence(labels: Any, name: str = "y", noun: str = "label") -> AnyArray:
    """Return one label, id or weight per row as a 1-D array, each with the type that it has."""
    container = opened(labels)
    if container is not None:
        if is_frame(container) and container.shape[1] != 1:
            raise ValueError(f"{name} must hold one {noun} per row, got shape {container.shape}")
        column = typed_column(container)
        if column.kind == "text" or not is_pandas(column.data, "Series"):
            return column.cells()
        labels = column.data
    readable = isinstance(labels, Iterable) or hasattr(labels, "__array__")
    if isinstance(labels, str | bytes | Mapping | Set | np.generic) or not readable:
        kind = type(labels).__name__
        raise TypeError(f"{name} must be a sequence with a {noun} per row, got {kind}")
    # NumPy would turn nullable integers into floats, and dates lose their type in tolist().
    dtype = getattr(labels, "dtype", np.dtype(object))
    if getattr(labels, "ndim", 0) == 1 and is_pandas(dtype, "api.extensions.ExtensionDtype"):
        return object_array(list(labels))
    if getattr(dtype, "kind", "O") in "mM":
        plain_numpy = isinstance(labels, np.ndarray)
        array = as_objects(plain_array(labels)) if plain_numpy else object_array(list(labels))
    elif hasattr(labels, "__array__"):
        array = plain_array(labels)
    else:
        array = object_array(list(labels))
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"{name} must hold one {noun} per row, got shape {array.shape}")
    return array


@kernel
def _match(values: AnyArray, candidates: AnyArray, indices: Codes, out: Codes) -> None:
    for start in range(0, len(values), 2048):
        tile, found = values[start : start + 2048], out[start : start + 2048]
        found[:] = UNKNOWN
        for position in range(len(candidates)):
            candidate, index = candidates[position], indices[position]
            for i in range(len(tile)):
                found[i] = index if tile[i] == candidate else found[i]


class Labels:
    """An ordered set of two or more labels; kernels see only their indices."""

    def __init__(self, classes: Iterable[Any]) -> None:
        if isinstance(classes, str | bytes) or not isinstance(classes, Iterable):
            raise TypeError(f"classes must be a sequence of labels, got {classes!r}")
        if isinstance(classes, Set):  # a set's order changes between processes
            classes = in_order(classes)
        self.classes = tuple(plain(label) for label in items_of(classes))
        if any(is_missing(label) for label in self.classes):
            raise ValueError(f"classes holds a missing value: {self._listing()}")
        try:
            self._indices = {label: index for index, label in enumerate(self.classes)}
        except TypeError:
            raise TypeError(f"classes must be hashable, got {self._listing()}") from None
        if len(self._indices) < len(self.classes):
            raise ValueError(f"classes holds a repeated label: {self._listing()}")
        if len(self.classes) < 2:
            raise ValueError(f"classes must hold at least two labels, got {self._listing()}")
        self._array = object_array(self.classes)
        kinds = set(map(type, self.classes))
        short_text = kinds == {str} and max(map(len, self.classes)) <= _LONGEST_FIXED_WIDTH
        if short_text or kinds in ({bool}, {int}, {float}):
            typed = np.array(self.classes)
            if tuple(typed.tolist()) == self.classes:
                self._array = typed

    def __len__(self) -> int:
        return len(self.classes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Labels) and self.classes == other.classes

    def __hash__(self) -> int:
        return hash(self.classes)

    def __repr__(self) -> str:
        return self._listing()

    def _listing(self) -> str:
        shown = ", ".join(map(repr, self.classes[:_MOST_CLASSES_SHOWN]))
        return f"[{shown}{', ...' if len(self.classes) > _MOST_CLASSES_SHOWN else ''}]"

    def _find(self, label: Any) -> int:
        try:
            return self._indices.get(label, UNKNOWN)
        except TypeError:
            return UNKNOWN

    def unknown(self, label: Any, where: str) -> ValueError:
        """The error for a label that is not one of the classes."""
        return ValueError(f"{where}: {plain(label)!r} is not one of classes {self._listing()}")

    def index(self, label: Any, where: str = "unknown label") -> int:
        """The index of one label."""
        index = self._find(label)
        if index == UNKNOWN:
            raise self.unknown(label, where)
        return index

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.classes)

    def __getstate__(self) -> dict[str, Any]:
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
        if len(found) > 1:
            raise self._ambiguous(cell, found, where)
        return found[0] if found else self.index(cell, where)

    def _ambiguous(self, cell: Any, found: list[int], where: str) -> ValueError:
        return ValueError(
            f"{where}: {plain(cell)!r} may mean {self._matcher.listing(found)}; "
            "give it exactly, and keep the column as text"
        )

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
        flat = np.ascontiguousarray(values).reshape(-1)
        found = np.empty(len(flat), np.int32)
        kinds = flat.dtype.kind + self._array.dtype.kind
        small_integers = kinds[1] in "bi" and np.abs(self._array.astype(float)).max() < 2**53
        if self._array.tolist() == list(range(len(self))) and self.surely_holds(flat):
            found = flat.astype(np.int32)
        elif kinds[0] in "bi" and small_integers:
            self._match(flat.astype(np.int64, copy=False), found)
        elif kinds[0] in "uf" and flat.itemsize <= 8 and small_integers:
            self._match(flat.astype(np.float64, copy=False), found)
        elif kinds == "UU":
            found[:] = UNKNOWN
            for index, label in enumerate(self.classes):
                found[flat == label] = index
        else:
            items = flat if kinds[0] in "mM" else flat.tolist()
            found = np.fromiter(map(self._find, items), np.int32, len(flat))
        return found.reshape(values.shape)

    def _match(self, values: AnyArray, found: Codes) -> None:
        indices = np.arange(len(self), dtype=np.int32)
        _match(read_only(values), self._array.astype(values.dtype), indices, found)

    def encode(self, labels: Any, name: str = "y") -> Codes:
        """The index of each label of a sequence."""
        values = label_sequence(labels, name)
        found = self.find(values)
        if (found == UNKNOWN).any():
            row = int(np.argmin(found))
            raise self.unknown(values[row], f"unknown label in {name} at row {row}")
        self.check_format(found, name)
        return found

    def decode(self, indices: AnyArray) -> AnyArray:
        """The caller's own labels for an array of indices."""
        return np.asarray(self._array[indices])
