"""The one way in for tables: rows as callers have them, in one column order."""

import operator
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, is_dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from .._support.checks import require_memory
from .._support.types import AnyArray
from .cells import (
    beyond_floats,
    cell_array,
    is_pandas,
    object_array,
    plain_array,
)
from .containers import (
    TypedColumn,
    common_dtype,
    frame_values,
    private_copy,
    take_rows,
    typed_column,
    typed_columns,
)
from .entry import collected, opened
from .frames import FIELD, ColumnTypes, column_type, typed_frame
from .labels import in_order
from .names import Names as Names, dataclass_row, field_names, respelt

_CELLS_PER_BLOCK = 2**18
_MOST_ROWS_PER_BLOCK = 2**15
# Up to this many rows, taking a frame's cells all at once is quicker than column by column.
_FEW_ROWS = 16


@dataclass(slots=True)  # never changed, but a frozen one is slow to build for each `ask`
class Rows:
    """A table whose columns are already in a class's order.

    Attributes
    ----------
    source
        A 2-D array or a pandas DataFrame.
    flat
        Whether the rows were given as bare values.
    start
        The position of the first row in the caller's input.
    types
        The column types of the DataFrame that an array's cells came from.
    dtype
        That of a DataFrame's `values`, settled on the whole so that all parts agree. None for an
        array.
    """

    source: Any
    names: Names | None = None
    flat: bool = False
    start: int = 0
    types: ColumnTypes = None
    dtype: np.dtype[Any] | None = None

    def __len__(self) -> int:
        return len(self.source)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> AnyArray:
        return np.array(self.source[:, 0] if self.flat else self.values(), dtype, copy=copy)

    @property
    def width(self) -> int:
        """The number of columns."""
        return int(self.source.shape[1])

    def values(self) -> AnyArray:
        """The cells as one 2-D array: numeric if that loses nothing, else of objects."""
        return self.source if self.dtype is None else frame_values(self.source, self.dtype)

    @property
    def is_array(self) -> bool:
        """Whether `source` is an array."""
        return isinstance(self.source, np.ndarray)

    @property
    def numeric(self) -> bool:
        """Whether `values` is known to be numeric, and so cheap."""
        return (self.source.dtype if self.dtype is None else self.dtype).kind in "biuf"

    @property
    def columnar(self) -> bool:
        """Whether `columns` is a quicker way to the cells than `values`."""
        return not (self.is_array or self.numeric or len(self) <= _FEW_ROWS)

    def columns(self) -> list[TypedColumn]:
        """The columns, each with the type that it came with."""
        return typed_columns(self.source)

    def column_types(self) -> ColumnTypes:
        """The columns' types as plain data, if the rows came with any."""
        return self.types if self.is_array else tuple(map(column_type, self.source.dtypes))

    def part(self, start: int, stop: int) -> "Rows":
        """A run of consecutive rows."""
        source = take_rows(self.source, slice(start, stop))
        return replace(self, source=source, start=self.start + start)

    def take(self, positions: Any) -> "Rows":
        """The rows at some positions, as a table of their own."""
        return replace(self, source=self.source.take(positions, axis=0), start=0)

    def frozen(self) -> "Rows":
        """A private copy, which later changes to the caller's container cannot reach."""
        what = f"a copy of {len(self):,} rows of {self.width:,} columns"
        size = self.source.nbytes if self.is_array else self.source.memory_usage().sum()
        require_memory(size, what, "pass fewer rows or columns")
        return replace(self, source=(np.array if self.is_array else private_copy)(self.source))

    @property
    def index(self) -> Any:
        """The index of a DataFrame; None for an array."""
        return getattr(self.source, "index", None)

    def blocks(self, cells_per_row: int) -> Iterator["Rows"]:
        """The rows in pieces small enough to encode at a fixed cost in memory."""
        size = min(max(_CELLS_PER_BLOCK // max(cells_per_row, 1), 256), _MOST_ROWS_PER_BLOCK)
        for start in range(0, len(self), size):
            yield self.part(start, start + size)

    @property
    def from_tuples(self) -> bool:
        """Whether the names are only those of named tuples, which models index by position."""
        return _are_fields(self.types)

    def as_given(self) -> Any:
        """The rows in the form that a caller's own model expects."""
        return self.source if self.from_tuples else self.as_table()

    def as_table(self) -> Any:
        """The rows as a pandas DataFrame if their columns have names, and else as an array."""
        if self.flat:
            return self.source[:, 0]
        if self.names is None or not self.is_array:
            return self.source
        return typed_frame(self.source, self.names, self.types)


@dataclass(frozen=True)
class Layout:
    """The columns that rows must have: by name if there are names, else by position.

    A `closed` layout was taken from earlier rows, so a name outside it is an error, where
    otherwise it is a column that the class does not use. `flat` and `types` remember the form of
    those rows, as in `Rows`.
    """

    width: int | None = None
    names: Names | None = None
    closed: bool = False
    flat: bool = False
    types: ColumnTypes = None

    def following(self, rows: Rows) -> "Layout":
        """The layout for later rows: whatever this one leaves open, `rows` settle."""
        layout = self
        if not len(rows):
            return layout
        if self.width is None or (self.names is None and rows.names is not None):
            layout = Layout(rows.width, rows.names, closed=True, flat=rows.flat, types=rows.types)
        if layout.types is None and not rows.is_array:
            layout = replace(layout, types=rows.column_types())
        return layout

    def stored(self, cells: AnyArray) -> Rows:
        """Cells that were kept from rows of this layout."""
        return Rows(cells, self.names, self.flat, types=self.types)

    def read(self, X: Any) -> Rows:
        """Read a table."""
        if isinstance(X, Rows):
            return self._matched(X)
        X = collected(X, None if self.closed else self.names)
        if isinstance(X, list):
            return self._from_list(X)
        if isinstance(X, np.ndarray):
            return self._from_array(X)
        return self._from_frame(X) if X.ndim == 2 else self._from_series(X)

    def read_one(self, x: Any) -> Rows:
        """Read a single row."""
        if type(x) is np.ndarray and x.ndim == 1 and x.dtype.kind not in "Vc":
            return self._in_order(x[None])
        if isinstance(x, list) and len(x) == 1 and isinstance(x[0], (list, Mapping, np.ndarray)):
            return self._from_list(x)
        if isinstance(x, (list, tuple, dict)) or is_pandas(x, "Series"):
            return self._from_list([x])
        container = opened(x)
        if container is not None and container.ndim == 1:
            return self.read_one(container.tolist())
        if container is not None or getattr(x, "ndim", 1) == 2 or hasattr(x, "toarray"):
            rows = self.read(x if container is None else container)
            if len(rows) != 1:
                raise ValueError(f"x must be one row, got {len(rows)} rows")
            return rows
        return self._from_array(x[None]) if isinstance(x, np.ndarray) else self._from_list([x])

    def _sized(self, rows: Rows) -> Rows:
        if self.width is not None and rows.width != self.width:
            hint = "; pass one row as [row]" if rows.flat and len(rows) == self.width else ""
            raise ValueError(f"rows have {rows.width} columns, expected {self.width}{hint}")
        return rows

    def _in_order(self, cells: AnyArray, flat: bool = False) -> Rows:
        """Cells that are taken to be in this layout's order."""
        types = self.types if _are_fields(self.types) else None
        return self._sized(Rows(cells, self.names, flat, 0, types))

    def _refuse_repeats(self, given: Iterable[Hashable]) -> None:
        wanted = set(given if self.names is None else self.names)
        for name, count in Counter(given).items():
            if count > 1 and name in wanted:
                raise ValueError(f"X has more than one column named {name!r}")

    def _respelt(self, given: Names) -> Names:
        """The given names, with this layout's own for those that differ only in spelling."""
        return respelt(given, self.names) if self.names else given

    def _positions(self, given: Names, advice: str = "") -> list[int] | None:
        """Where this layout's columns are among the given ones; None if they are in place."""
        names = self.names
        if given == names:
            return None
        given = self._respelt(given)
        self._refuse_repeats(given)
        if names is None:
            return None
        places = {name: position for position, name in enumerate(given)}
        if absent := [name for name in names if name not in places]:
            raise ValueError(f"X lacks the columns {absent}; it has {list(given)}{advice}")
        self._check_closed(given)
        return [places[name] for name in names]

    def _matched(self, rows: Rows) -> Rows:
        """Rows that were read before, perhaps for other columns."""
        if rows.names is None or self.names is None or rows.names == self.names:
            return self._sized(rows)
        if not rows.is_array:
            return replace(self._from_frame(rows.source), start=rows.start)
        positions = self._positions(rows.names) or []
        types = rows.types and tuple(rows.types[position] for position in positions)
        return replace(rows, source=rows.source[:, positions], names=self.names, types=types)

    def _from_frame(self, frame: Any) -> Rows:
        if (positions := self._positions(tuple(frame.columns))) is not None:
            frame = frame.iloc[:, positions]
            if tuple(frame.columns) != self.names:  # they were spelt in another way
                frame = frame.set_axis(list(self.names or ()), axis=1)
        return self._sized(
            Rows(frame, self.names or tuple(frame.columns), dtype=common_dtype(frame))
        )

    def _from_series(self, series: Any) -> Rows:
        """One column, whose name must not be another's; or a column of rows."""
        name = series.name
        cells = typed_column(series).cells
        names = self.names
        if names and self.width == 1:
            if self._respelt((name,)) == names:
                return self._from_frame(series.to_frame())
            a_row = tuple(series.index[:2]) == names
            if isinstance(name, str) and name and not (a_row or any(map(_is_row, cells()[:1]))):
                raise ValueError(f"X lacks the columns {list(names)}; it has {[name]}")
        values = series.to_numpy()
        # Beside a missing cell, pandas gives integers as floats.
        rounded = values.dtype.kind == "f" and beyond_floats(values)
        return self._from_array(cells() if rounded else values)

    def _from_array(self, X: Any) -> Rows:
        array = plain_array(X)
        if array.dtype.names is not None:
            return self.read(array)
        if array.dtype.kind == "c":
            raise TypeError("X holds complex numbers, which have no order")
        if array.shape == (0,):
            array = array.reshape(0, self.width or 0)
        if array.ndim == 1 and array.dtype == object and _is_row(array[0]):
            return self._from_list(list(array))
        if array.ndim not in (1, 2):
            raise ValueError(f"X must have shape (rows, columns), got {array.shape}")
        flat = array.ndim == 1
        return self._in_order(array[:, None] if flat else array, flat)

    def _check_closed(self, given: Iterable[Hashable]) -> None:
        if self.closed and self.names is not None and (extra := set(given) - set(self.names)):
            raise ValueError(
                f"the columns {in_order(extra)} were not in the first rows, which had "
                f"{list(self.names)}"
            )

    def _from_list(self, items: list[Any]) -> Rows:
        if not items:
            return self._from_array(np.empty(0))
        kinds = set(map(type, items))
        if kinds == {dict}:
            return self._from_records(items)
        if not kinds <= {list, tuple, np.ndarray}:
            if all(is_pandas(item, "Series") for item in items) and self.names is None:
                import pandas as pd

                return self._from_frame(pd.DataFrame(items))
            named = [isinstance(item, Mapping) or is_pandas(item, "Series") for item in items]
            if all(named):
                return self._from_records(list(map(self._record, items)))
            if any(named):
                raise TypeError(f"row {named.index(not named[0])} is not of the same kind as row 0")
            if self.names is not None and all(map(is_dataclass, kinds)):
                items = list(map(dataclass_row, items))
            if any(map(field_names, items)):
                return self._from_tuples(items)
        return self._from_sequences(items)

    def _record(self, item: Any) -> dict[Any, Any]:
        record = dict(item.items())
        if len(record) < len(item):
            self._refuse_repeats(item.keys())
        return record

    def _from_sequences(self, items: list[Any]) -> Rows:
        rows = [item if _is_row(item) else [item] for item in items]
        flat = not any(map(operator.is_, rows, items))
        width = len(rows[0])
        cells: list[Any] = []
        for position, row in enumerate(rows):
            if len(row) != width:
                raise ValueError(f"row {position} has {len(row)} columns, row 0 has {width}")
            cells.extend(row)
        return self._in_order(cell_array(cells).reshape(len(rows), width), flat)

    def _from_tuples(self, items: list[Any]) -> Rows:
        """Named tuples or other records with names, perhaps among rows without names."""
        fields = list(map(field_names, items))
        if self.names is None:
            first = next(filter(None, fields))
            # itertuples puts _1 for a name that is no identifier, so the names are not known.
            if any(name == f"_{position}" for position, name in enumerate(first)):
                return self._from_sequences(list(map(tuple, items)))
            self._refuse_repeats(first)
            layout = Layout(len(first), first, closed=True, types=(FIELD,) * len(first))
            return self._sized(layout._from_tuples(items))
        advice = ". A named tuple drops any name that is no identifier: pass dicts instead"
        places = {given: self._positions(given, advice) for given in dict.fromkeys(fields) if given}
        return self._from_sequences(
            [
                tuple(item) if pick is None else [item[position] for position in pick]
                for item, pick in zip(items, map(places.get, fields), strict=True)
            ]
        )

    def _from_records(self, records: list[dict[Any, Any]]) -> Rows:
        if self.width is None:
            names = tuple(dict.fromkeys(chain(*records)))
            return Layout(len(names), names, closed=True)._from_records(records)
        keys = self.names or range(self.width)
        known = set(keys)
        cells: list[Any] = []
        for position, record in enumerate(records):
            if not (record.keys() >= known or record.keys() <= known):
                record = dict(zip(self._respelt(tuple(record)), record.values(), strict=True))
            if record and known.isdisjoint(record):
                wanted = list(keys) if self.names else "positions, since the columns have no names"
                raise ValueError(f"row {position} has the keys {list(record)}; expected {wanted}")
            self._check_closed(record)
            cells += map(record.get, keys)
        # Models get their own cells back from a class without columns, so ints stay ints there.
        array = object_array(cells) if self.closed else cell_array(cells)
        return self._in_order(array.reshape(len(records), self.width))


def _are_fields(types: ColumnTypes) -> bool:
    return types is not None and types[:1] == (FIELD,)


def _is_row(item: object) -> bool:
    if type(item) in (list, tuple):
        return True
    if isinstance(item, (str, bytes)):
        return False
    return isinstance(item, (Sequence, Mapping)) or getattr(item, "ndim", 0) > 0
