"""The finite set of tests that makes a class finite."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from itertools import repeat
from typing import Any, NamedTuple, cast

import numpy as np

from .._support.checks import one_of, require_memory, warn, whole_number
from .._support.types import BoolArray, Codes, Fields, FloatArray, IntArray
from .binning import Binner
from .cells import is_missing, plain
from .columns import (
    CategoryColumn,
    Column,
    OrderedColumn,
    clock_of,
    distinct_cells,
    exact_floats,
    fit_column,
    ordered_cells,
)
from .containers import TypedColumn, items_of, typed_columns
from .cuts import BINNINGS, choose_thresholds
from .labels import name_sequence
from .names import printed, quoted, respelt
from .rows import Layout, Names, Rows

_FEWEST_IDS = 50
_DISTINCT_SHARE_OF_IDS = 0.9


class TestRanges(NamedTuple):
    """Test ``t`` passes where ``low[t] <= codes[column[t]] <= high[t]``."""

    column: IntArray
    low: IntArray
    high: IntArray

    def passes(self, row: Codes, test: int) -> bool:
        """Whether one encoded row passes one test. It is several times as quick as NumPy."""
        column, low, high = self
        return low.item(test) <= row.item(column.item(test)) <= high.item(test)


def column_position(key: Hashable, names: Names | None, width: int, argument: str) -> int:
    """The position of a column that is given by name or by position."""
    if names and key in names:
        return names.index(key)
    if isinstance(key, (int, np.integer)) and 0 <= key < width:
        return int(key)
    if names and isinstance(key, str) and key in (alike := respelt(names, (key,))):
        return alike.index(key)
    raise ValueError(f"{argument} names the column {key!r}, which does not exist")


def _chosen_columns(choice: Any, rows: Rows) -> set[int]:
    """Positions from names, positions or a mask."""
    keys = name_sequence([choice] if isinstance(choice, str) else choice, "categorical") or ()
    if keys and all(isinstance(key, bool) for key in keys):
        if len(keys) != rows.width:
            raise ValueError(f"categorical is a mask of {len(keys)} columns; X has {rows.width}")
        return {index for index, chosen in enumerate(keys) if chosen}
    return {column_position(key, rows.names, rows.width, "categorical") for key in keys}


def _names_rows(column: Column, given: TypedColumn) -> bool:
    """Whether a column's categories are so many that a test would pick out a single row."""
    if not isinstance(column, CategoryColumn) or len(column.categories) < _FEWEST_IDS:
        return False
    listed = given.dictionary()
    present = listed.spread(np.array([not is_missing(cell) for cell in listed.cells])).sum()
    return bool(len(column.categories) >= _DISTINCT_SHARE_OF_IDS * present)


class Grid:
    """A finite set of yes/no tests on a table: ``x[j] <= t``, or ``x[j] == v`` for a category.

    Most hypothesis classes are built from a grid's tests, which is what makes them finite. Use
    `from_data` to choose the tests from a table, or this constructor to list them yourself. Tests
    are numbered column by column, and ``len(grid)`` counts them.

    A missing value fails every test, and so does a category that the grid does not list.

    Parameters
    ----------
    thresholds : sequence of sequences, or a mapping from column name to one
        One strictly increasing sequence per column, possibly empty. It holds numbers, dates,
        durations or times of day, as the column does. A last threshold of ``inf`` adds a test
        that tells present values from missing ones.
    names : sequence, optional
        Column names. With names, DataFrames, Series and dicts are matched by name.
    categories : mapping, optional
        The categories of a column, by its name or position; its thresholds must be empty.
        ``None`` among them adds a test that every listed category passes.

    Notes
    -----
    Thresholds are float64, and cells are compared with them exactly, float32 and ±inf included.
    So no threshold can separate two integers, beyond 2**53, that lie between the same two floats.
    Dates count to the microsecond, in UTC if they have a time zone. Durations and times of day
    count as seconds. They are refused where the thresholds are plain numbers, whose unit is
    unknown, except by a grid that was stored and loaded, which takes that unit to be seconds.

    A cell is compared with the categories exactly, so "Cook" is not "cook". But a cell of another
    type than the categories means the one that is spelt like it, as 10 does "10", since readers of
    files guess types. It is refused if two are, as "7" and "007" are like 7. If none is, it counts
    as unseen, with a warning.

    A printed hypothesis says where missing values go if the grid expects any in that column: if its
    data had some, its thresholds end in ``inf``, or its categories include ``None``.

    Examples
    --------
    >>> grid = Grid([[30, 50], []], names=["age", "job"], categories={"job": ["cook"]})
    >>> [grid.describe(test) for test in range(len(grid))]
    ['age <= 30', 'age <= 50', "job == 'cook'"]
    >>> grid.transform([{"age": 41, "job": "cook"}]).tolist()
    [[False, True, True]]
    """

    # Whether durations are refused where the thresholds are plain numbers, whose unit is unknown.
    # It is not stored, since a stored grid may be from before columns had a `clock`.
    _typed = False

    def __init__(
        self,
        thresholds: Iterable[Iterable[Any]] | Mapping[Any, Iterable[Any]],
        *,
        names: Sequence[Hashable] | None = None,
        categories: Mapping[Any, Iterable[Any]] | None = None,
    ):
        if isinstance(thresholds, Mapping):
            names = list(thresholds) if names is None else names
            thresholds = list(thresholds.values())
        sequences = items_of(thresholds, "thresholds")
        known = self._names = name_sequence(names, "names", len(sequences))
        columns: list[Column] = [
            OrderedColumn.checked(sequence, quoted(known, index))
            for index, sequence in enumerate(sequences)
        ]
        if not isinstance(categories, Mapping | None):
            raise TypeError(f"categories must map a column to its categories, got {categories!r}")
        for key, values in (categories or {}).items():
            index = column_position(key, known, len(columns), "categories")
            if columns[index].n_codes > 1:
                raise ValueError(f"column {key!r} has both thresholds and categories")
            columns[index] = CategoryColumn.checked(values, quoted(known, index))
        self._columns = tuple(columns)
        self._typed = True

    @classmethod
    def _from_columns(cls, columns: Iterable[Column], names: Names | None) -> "Grid":
        grid = cls.__new__(cls)
        grid._columns = tuple(columns)
        grid._names = names
        return grid

    @classmethod
    def from_data(
        cls,
        X: Any,
        bins: int | None = 32,
        *,
        categorical: Iterable[Hashable] = (),
        binning: str = "balanced",
    ) -> "Grid":
        """Choose tests from a table. No labels are read.

        - A column of numbers, Booleans, dates, durations or times of day is cut into bins, with a
          threshold between each bin and the next.
        - A column of text, and a pandas categorical, gets one test for each category.
        - A column with missing values gets one more test, which only they (and unseen categories)
          fail.
        - A constant column gets no test.
        - A column that looks like ids gets no test either, with a warning. That is one with 50 or
          more categories, which are distinct on 90% of its rows.

        Parameters
        ----------
        X : array of shape (rows, columns), DataFrame, or list of rows
            Any table that `HypothesisClass` describes.
        bins : int or None, default 32
            The most bins in a column, which then has at most ``bins - 1`` thresholds. With
            ``None``, every distinct value but the largest is a threshold.
        categorical : iterable, optional
            Names, positions or a mask of columns to treat as categories, whatever they hold, and
            even if they look like ids.
        binning : {"balanced", "quantile"}, default "balanced"
            The two agree on a column without repeated values. ``"balanced"`` gives a value that
            would fill a bin its own, and shares the other bins evenly among the other rows, so
            every bin is used. ``"quantile"`` cuts at quantiles, and merges those that fall on one
            value, so a column that is mostly zero gets few thresholds.

        Returns
        -------
        Grid

        Raises
        ------
        ValueError
            If a column mixes numbers or dates with text. The message names the stray value.
        """
        bins = None if bins is None else whole_number("bins", bins, 1)
        cut = partial(choose_thresholds, bins=bins, binning=one_of("binning", binning, BINNINGS))
        rows = Layout().read(X)
        forced = _chosen_columns(categorical, rows)
        columns = []
        for index, given in enumerate(rows.columns()):
            unordered = index in forced or given.kind in ("text", "categories")
            as_given = unordered or given.data.dtype.kind == "b"
            cells = given.dictionary().cells if as_given else given.quantities()
            column = fit_column(cells, cut, unordered, name := quoted(rows.names, index))
            if index not in forced and _names_rows(column, given):
                warn(
                    f"column {name} differs on nearly every row, as ids do, so it gets no tests; "
                    "leave it out, or list it in `categorical` for a test of each value"
                )
                column = CategoryColumn(())
            columns.append(column)
        grid = cls._from_columns(columns, rows.names and tuple(map(plain, rows.names)))
        grid._typed = True
        return grid

    @property
    def names(self) -> Names | None:
        """The column names, if the columns have any."""
        return self._names

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self._columns)

    @cached_property
    def thresholds(self) -> tuple[tuple[float, ...], ...]:
        """The thresholds of each column; empty for a column of categories."""
        return tuple(tuple(getattr(c, "thresholds", ())) for c in self._columns)

    def __len__(self) -> int:
        return int(self._first_test[-1])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Grid) and (self._columns, self._names) == (
            other._columns,
            other._names,
        )

    def __hash__(self) -> int:
        return self._hash

    def __repr__(self) -> str:
        return f"Grid({self.width} columns, {len(self)} tests)"

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_columns, (self._columns, self._names)

    def transform(self, X: Any) -> BoolArray:
        """Apply every test to every row.

        Parameters
        ----------
        X : array of shape (rows, columns), DataFrame, or list of rows

        Returns
        -------
        ndarray of bool, of shape (rows, tests)
        """
        rows = self._layout.read(X)
        require_memory(len(rows) * len(self), "the rows × tests matrix", "pass fewer rows")
        passed = np.empty((len(rows), len(self)), bool)
        for block in rows.blocks(len(self)):
            passed[block.start - rows.start :][: len(block)] = self.passes(self._encode(block))
        return passed

    def passes(self, codes: Codes, tests: Any = slice(None)) -> BoolArray:
        """Apply tests to encoded rows, as an oracle or a hypothesis receives them.

        Parameters
        ----------
        codes : ndarray of int32, of shape (rows, columns) or (columns,)
        tests : int or array of int, optional
            Which tests; all by default.

        Returns
        -------
        ndarray of bool
            One value per row, and per test unless `tests` is an int.
        """
        column, low, high = self._tests
        cells = codes[..., column[tests]]
        return (cells >= low[tests]) & (cells <= high[tests])  # type: ignore[no-any-return]

    def describe(self, test: int, passed: bool = True) -> str:
        """Put a test into words.

        Parameters
        ----------
        test : int
            The test's number.
        passed : bool, default True
            If false, describe failing the test.

        Returns
        -------
        str
        """
        column, within = self._place(whole_number("test", test, 0, len(self) - 1))
        return self._columns[column].describe(self._column_name(column), within, passed)

    def _place(self, test: int) -> tuple[int, int]:
        """A test's column, and its number among that column's tests."""
        column = int(self._tests.column[test])
        return column, test - int(self._first_test[column])

    def _missing_note(self, word: str, *tests: int) -> str:
        """A printed rule's note on the missing cells that fail these tests, if the data had any.

        `word` is "also" after what failing leads to, and "not" after what passing does.
        """
        hiding = (c for c, test in map(self._place, tests) if self._columns[c].hides_missing(test))
        names = " or ".join(map(self._column_name, dict.fromkeys(hiding)))
        return f" ({word} if {names} is missing)" if names else ""

    def _column_name(self, column: int) -> str:
        return printed(self._names, column)

    @cached_property
    def _hash(self) -> int:
        return hash((self._columns, self._names))

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self.width, self._names)

    @cached_property
    def _tests(self) -> TestRanges:
        # A threshold passes the codes up to its own, and a category its own alone. The test that
        # follows a column's categories passes them all.
        counts = np.diff(self._first_test)
        low = np.zeros(len(self), np.int64)
        high = np.arange(len(self))
        high -= self._first_test[:-1].repeat(counts)
        for first, column in zip(self._first_test, self._columns, strict=False):
            if isinstance(column, CategoryColumn):
                end = first + len(column.categories)
                low[first:end] = high[first:end]
                if column.splits_on_missing:
                    high[end] -= 1
        return TestRanges(np.arange(self.width).repeat(counts), low, high)

    @cached_property
    def _first_test(self) -> IntArray:
        """The first test of each column, then the number of tests."""
        # A test for each code but the last, and perhaps one that passes every category.
        counts = (
            c.n_codes - 1 + (isinstance(c, CategoryColumn) and c.splits_on_missing)
            for c in self._columns
        )
        return np.cumsum([0, *counts])

    @cached_property
    def _binner(self) -> Binner:
        return Binner([getattr(c, "thresholds", ()) for c in self._columns])

    @cached_property
    def _all_numbers(self) -> bool:
        return all(isinstance(c, OrderedColumn) and not c.dates for c in self._columns)

    def _floats(self, given: TypedColumn, index: int, first_row: int) -> FloatArray:
        """The cells of a column with thresholds."""
        column = cast(OrderedColumn, self._columns[index])
        cells = given.quantities()
        name = quoted(self._names, index)
        # SQL would compare plain numbers with a database's ticks, and not with seconds.
        if self._typed and not column.clock and cells.dtype.kind in "mO" and clock_of(cells):
            raise ValueError(
                f"column {name} holds durations or times of day, but its thresholds do not: give "
                "them as timedelta or time, or convert the column to seconds"
            )
        return ordered_cells(cells, column.dates, name, first_row)

    def _check(self, rows: Rows) -> None:
        """Raise what `_encode` would, reading only columns whose types leave that open."""
        if self._all_numbers and rows.numeric:
            return
        for index, (column, given) in enumerate(zip(self._columns, rows.columns(), strict=True)):
            if isinstance(column, CategoryColumn):
                if given.kind == "anything":  # a cell may be unhashable
                    distinct_cells(given.cells(), quoted(self._names, index))
            elif column.thresholds and given.kind != ("dates" if column.dates else "numbers"):
                self._floats(given, index, rows.start)

    def _encode(self, rows: Rows) -> Codes:
        """The code of every cell, as a contiguous (rows, columns) array."""
        if self._all_numbers and rows.numeric:
            return self._binner(exact_floats(rows.values()))
        if len(rows) == 1:  # NumPy's calls on each column would take most of an `ask`
            pairs = zip(self._columns, rows.values()[0], strict=True)
            if None not in (found := [column.plain_code(cell) for column, cell in pairs]):
                return np.array([found], np.int32)
        given = rows.columns() if rows.columnar else typed_columns(rows.values())
        floats = np.zeros((len(rows), len(given)))
        for index, column in enumerate(self._columns):
            if isinstance(column, OrderedColumn) and column.thresholds:
                floats[:, index] = self._floats(given[index], index, rows.start)
        codes = self._binner(floats)
        for index, column in enumerate(self._columns):
            if isinstance(column, CategoryColumn):
                listed = given[index].dictionary()
                codes[:, index] = listed.spread(
                    column.encode(listed.cells, quoted(self._names, index))
                )
        return codes


def grid_form(grid: Grid) -> Fields:
    """All that two equal grids share, as plain values for a checkpoint or a member's JSON."""
    columns = [
        {"thresholds": np.array(column.thresholds, "<f8"), "dates": column.dates}
        if isinstance(column, OrderedColumn)
        else {"categories": column.categories, "splits_on_missing": column.splits_on_missing}
        for column in grid._columns
    ]
    return {"names": grid.names, "columns": columns}


def grid_from_form(form: Fields, notes: list[Fields] | None) -> Grid:
    """The grid that `grid_form` was given, with each column's `notes`."""

    def column(tests: Fields, noted: Fields) -> Column:
        kind = OrderedColumn if "thresholds" in tests else CategoryColumn
        return kind(**tests, **noted)

    return Grid._from_columns(map(column, form["columns"], notes or repeat({})), form["names"])
