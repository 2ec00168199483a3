"""A row's names: its position, the caller's id, and perhaps an entry in X's own index.

An argument is taken as positions or as ids, as the call says. Where its own name or index shows
that it was meant the other way, or its numbers would do as either, it is refused.
"""

from collections.abc import Hashable
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from hypothesis_classes._data import (
    Matcher,
    Rows,
    folded,
    index_of,
    is_blank,
    is_pandas,
    label_sequence,
    plain,
    reorders,
)
from hypothesis_classes._support import AnyArray, BoolArray, IntArray, one_per_row


def _counts_from_zero(index: Any) -> bool:
    return index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))


class Position(np.int64):
    """One of `Positions`."""


class Positions(np.ndarray):
    """Positions that a pool gave out, marked so that they cannot be taken for ids."""

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return Position(found) if isinstance(found, np.integer) else found

    def __array_wrap__(self, array: Any, context: Any = None, scalar: bool = False, /) -> Any:
        """What is computed from them is not marked."""
        return array[()] if scalar else np.asarray(array)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.asarray(self).__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def column_of(rows: Rows, name: Hashable) -> int | None:
    """The place of the one column that a name may mean."""
    names = rows.names or ()
    found = [names.index(name)] if name in names else Matcher(names).find(name)
    if len(found) > 1 or names.count(name) > 1:
        raise ValueError(f"more than one column may be {name!r}: rename or drop the others")
    return found[0] if found else None


class RowIds:
    """The ids of a table's rows.

    Attributes
    ----------
    values : ndarray, or None where rows go by their positions
    column
        The name of the column of X that holds them, if one does.
    index
        X's own pandas index, unless that only counts the rows.
    """

    values: AnyArray | None = None
    column: Hashable | None = None

    def __init__(self, ids: Any, rows: Rows, index: Any):
        """`ids` is what a caller gave: a sequence, the name of a column, or None."""
        self._n_rows = len(rows)
        self.index = None if index is None or _counts_from_zero(index) else index
        if ids is None:
            return
        names = rows.names or ()
        if isinstance(ids, str) or (isinstance(ids, int) and ids in names):
            if (place := column_of(rows, ids)) is None:
                raise ValueError(f"ids names the column {ids!r}, which X does not have")
            self.column = names[place]
            ids = rows.columns()[place].cells()
        values = np.array(label_sequence(ids, "ids"))
        one_per_row(values, rows, "ids", "entries")
        self.check_order(ids, "ids")
        seen: dict[Any, int] = {}
        for row, id in enumerate(values.tolist()):
            if is_blank(id):
                raise ValueError(f"ids has no id for row {row}")
            if seen.setdefault(id, row) != row:
                raise ValueError(f"ids must be distinct, but rows {seen[id]} and {row} have {id!r}")
        self.values = values
        name = getattr(ids, "name", None)
        if name in names and self.are_in(rows.columns()[names.index(name)]):
            self.column = name

    def of_row(self, row: int) -> Any:
        """The id of one row."""
        return plain(row if self.values is None else self.values[row])

    def at(self, rows: IntArray) -> AnyArray:
        """The ids of some rows."""
        return rows.copy() if self.values is None else self.values[rows]

    def are_in(self, column: Any) -> bool:
        """Whether a column holds just the ids, in their order."""
        if self.values is None or str(np.asarray(column.data[:1])[0]) != str(self.values[0]):
            return False
        return bool(column.cells().tolist() == self.values.tolist())

    def marked(self, rows: IntArray) -> IntArray:
        """A copy of some positions, for the caller to hand back."""
        return rows.copy().view(Positions if self.look_like_positions else np.ndarray)

    def refuse_ambiguous(self, given: Any, rows: IntArray, is_allowed: BoolArray | None) -> None:
        """Refuse positions that could as well be the ids of other rows, all of them allowed."""
        if not self.look_like_positions or isinstance(given, (Position, Positions)):
            return
        found = [self.matcher.find(row, intact=True) for row in rows.tolist()]
        others = [places[0] for places in found if places]
        if (
            all(found)
            and others != rows.tolist()
            and (is_allowed is None or is_allowed[others].all())
        ):
            raise ValueError("rows may be ids or positions: pass by_id=True or by_id=False")

    def name(self, row: int) -> str:
        """How a message names a row."""
        if self.values is None:
            return f"position {row}"
        return f"id {self.of_row(row)!r} (position {row})"

    def call(self, method: str, row: int, *others: Any) -> str:
        """The call that a message advises for a row."""
        words = [repr(plain(each)) for each in (self.of_row(row), *others)]
        return f"{method}({', '.join(words + ['by_id=True'] * (self.values is not None))})"

    @cached_property
    def matcher(self) -> Matcher:
        """Finds rows by their ids as typed."""
        return Matcher(np.arange(self._n_rows) if self.values is None else self.values)

    @cached_property
    def look_like_positions(self) -> bool:
        """Whether they are numbers, but not the positions themselves."""
        if self.values is None:
            return False
        kinds = set(map(type, self.values.tolist()))
        has_numbers = any(issubclass(kind, (int, float, np.number)) for kind in kinds - {bool})
        return has_numbers and not np.array_equal(self.values, np.arange(self._n_rows))

    def are_meant(self, keys: AnyArray) -> bool:
        """Whether some keys can only be ids, as text can."""
        if self.values is None or keys.dtype.kind in "biuf" or not len(keys):
            return False
        return not any(isinstance(plain(key), (int, float)) for key in keys)

    def are_keys_ids(self, keys: list[Any], by_id: bool | None) -> bool:
        """Whether the keys of a mapping are ids. Where two meanings fit, the caller must say."""
        numbers = [key for key in map(plain, keys) if type(key) is int and 0 <= key < self._n_rows]
        rows = np.array(numbers, int)
        are_positions = len(numbers) == len(keys)
        if by_id and self.values is not None:
            return True
        if are_positions and by_id is not False and self._elsewhere_in_index(rows):
            advice = "by_id=True or False" if self.values is not None else "by_id=False"
            raise ValueError(
                "the keys may be positions, or entries of X's index that name other rows: pass "
                f"{advice}, or turn index entries into positions with X.index.get_indexer"
            )
        if by_id is not None or self.values is None:
            return bool(by_id)
        found = [self.matcher.find(key, intact=True) for key in keys]
        if all(found) and not are_positions:
            return True
        mixed = any(places and places != [key] for key, places in zip(keys, found, strict=True))
        if self.look_like_positions and mixed:
            raise ValueError("the keys may be ids or positions: pass by_id=True or by_id=False")
        return any(found) and not numbers  # then an error will name the unknown ids

    def positions(self, given: Any, keys: AnyArray) -> IntArray:
        """The `keys` of an argument as positions."""
        name = getattr(given, "name", None)
        word = folded(str(name)).rstrip("_")
        if self.look_like_positions and name is not None and (name == self.column or word == "id"):
            raise ValueError(
                f"rows is named {name!r}, so it holds ids and not positions: pass by_id=True"
            )
        if word == "k":
            raise ValueError("rows is named 'k', which counts from 1: pass sample.id, by_id=True")
        advice = "; for ids pass by_id=True" * (self.values is not None)
        for key in keys.tolist() if keys.dtype.kind not in "iu" else ():
            if type(plain(key)) is not int:
                raise TypeError(
                    f"rows must be positions in X, such as batch.rows; got {key!r}{advice}"
                )
        if len(outside := keys[(keys < 0) | (keys >= self._n_rows)] if len(keys) else keys):
            raise ValueError(
                f"rows holds {outside[0]}, but X has the positions 0 to {self._n_rows - 1}{advice}"
            )
        rows = keys.astype(int)
        from_index = is_pandas(given, "Index") or (
            self.index is not None and name is not None and name == self.index.name
        )
        exported = word == "id" and self.values is None  # our own column, which holds positions
        if from_index and not exported and self._elsewhere_in_index(rows):
            raise ValueError(
                "rows is an index, whose entries name other rows of X than these positions do: "
                f"pass X.index.get_indexer(rows), or rows.to_numpy() if they are positions{advice}"
            )
        return rows

    def _elsewhere_in_index(self, rows: IntArray) -> bool:
        """Whether X's index has all these numbers, but not at these positions."""
        index = self.index
        if index is None or index.dtype.kind not in "iuf":
            return False
        return bool(np.isin(rows, index).all() and (index[rows] != rows).any())

    def check_labels(self, given: Any, labels: Any, rows: IntArray) -> None:
        """Refuse labels whose own index says that they belong to other rows."""
        index = index_of(labels)
        if index is None or is_pandas(index, "MultiIndex"):
            return
        entries = index.tolist()
        # The rows' ids, their entries in X's index, and the index of a column that lists them.
        names = [each[rows].tolist() for each in (self.values, self.index) if each is not None]
        if (beside := index_of(given)) is not None:
            names.append(beside.tolist())
        if entries in names or (is_pandas(index, "RangeIndex") and _counts_from_zero(index)):
            return
        if entries == rows.tolist():
            # As from labels[rows], which looks the positions up in an index of other names.
            is_named = index.name is not None and self.look_like_positions
            if not (
                self._elsewhere_in_index(rows)
                or (is_named and all(map(self.matcher.find, entries)))
            ):
                return
            raise ValueError(
                "labels seems to have been looked up by position in an index that names other "
                "rows: use labels.iloc[rows], or labels.to_numpy() if the order is right"
            )
        if _counts_from_zero(index):
            return
        if any(reorders(entries, order) for order in (rows.tolist(), *names)) or self._names_rows(
            index
        ):
            raise ValueError(
                "the index of labels holds other rows, or these in another order: pass "
                "labels.index as the rows, or labels.to_numpy() to match them as they stand"
            )

    def _names_rows(self, index: Any) -> bool:
        """Whether an index plainly holds ids, or entries of X's index."""
        if index.dtype.kind in "iu" and index.name is None:
            return False
        with suppress(TypeError):
            if self.index is not None and index.isin(self.index).all():
                return True
        return self.values is not None and all(map(self.matcher.find, index))

    def check_order(self, values: Any, name: str) -> None:
        """Refuse something for each row of X, if its index lists those rows in another order."""
        if (index := index_of(values)) is None or len(index) != self._n_rows:
            return
        own = np.arange(self._n_rows) if self.index is None else self.index
        orders = [each.tolist() for each in (own, self.values) if each is not None]
        entries = index.tolist()
        if entries not in orders and any(reorders(entries, order) for order in orders):
            raise ValueError(
                f"the index of {name} holds the rows of X in another order: put it in X's order "
                f"with .loc, or pass {name}.to_numpy() to match it as it stands"
            )
