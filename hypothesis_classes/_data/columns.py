"""One column of a grid: its tests, and how its cells become bin indices."""

from array import array
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, fields
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from itertools import repeat
from math import inf, nan, nextafter
from numbers import Number, Real
from typing import Any

import numpy as np

from .._support.checks import warn
from .._support.types import AnyArray, Codes, Fields, FloatArray
from .cells import beyond_floats, cell_list, is_missing, object_array, plain
from .containers import items_of
from .labels import in_order
from .matching import Matcher

EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)
EARLIEST = (datetime.min - EPOCH) // _MICROSECOND
LATEST = (datetime.max - EPOCH) // _MICROSECOND
# A duration, or a time of day, counts as its number of seconds.
_NUMBERS = (Real, Decimal, np.bool_, timedelta, time)
_DATES = (date, np.datetime64)
_PLAIN_NUMBERS = {float, np.float64, int, bool, type(None)}

# A column's `clock`: times of day, or the unit of durations.
TIME_OF_DAY = "time"
UNITS = "s", "ms", "us", "ns"


def _as_float(value: Any) -> float:
    """The nearest float; for integers the next one up, so that ``<=`` keeps its meaning."""
    if isinstance(value, float):
        return float(value)
    if isinstance(value, np.timedelta64):
        return float(value / np.timedelta64(1, "s"))
    if isinstance(value, time):
        value = datetime.combine(EPOCH, value.replace(tzinfo=None)) - EPOCH
    if isinstance(value, timedelta):
        return value.total_seconds()
    value = plain(value)
    try:
        nearest = float(value)
    except OverflowError:
        return inf if value > 0 else nextafter(-inf, 0)
    # A decimal 19.99 must pass the test "<= 19.99", whichever way that float was rounded.
    binary = isinstance(value, (int, np.floating))
    return nextafter(nearest, inf) if binary and nearest < value else nearest


def whole_microseconds(value: Any) -> int:
    """A date as a count since 1970, in UTC if it carries a time zone."""
    if isinstance(value, np.datetime64):
        return int(value.astype("datetime64[us]").astype(np.int64))
    if not isinstance(value, datetime):
        value = datetime.combine(value, time())
    if value.tzinfo:
        value = value.astimezone(UTC).replace(tzinfo=None)
    return int((value - EPOCH) // _MICROSECOND)


def exact_floats(values: AnyArray) -> FloatArray:
    """A numeric array as float64, rounding up the few values that do not fit."""
    floats = values.astype(float, copy=False)
    wide = values.itemsize > 8 or (values.dtype.kind in "iu" and values.itemsize == 8)
    if wide and values.size:
        suspect = abs(floats) >= 2**53 if values.itemsize == 8 else floats < values
        floats[suspect] = [_as_float(value) for value in values[suspect]]
    return floats


def ordered_cells(cells: AnyArray, dates: bool, name: str, first_row: int = 0) -> FloatArray:
    """The cells of a numeric or date column as floats, with NaN for the missing."""
    if cells.dtype.kind in "biuf" and not dates:
        return exact_floats(cells)
    if cells.dtype.kind == "M" and dates:
        return np.where(np.isnat(cells), nan, cells.astype("datetime64[us]").astype(np.int64))
    items = cell_list(cells)
    kinds = set(map(type, items))
    if dates and kinds <= {date, type(None)}:
        return ordered_cells(np.array(items, "datetime64[D]"), dates, name)
    if not dates and kinds <= _PLAIN_NUMBERS:
        with suppress(OverflowError):
            floats = np.array(items, float)
            if int not in kinds or not beyond_floats(floats):
                return floats
    floats = np.full(len(items), nan)
    for row, cell in enumerate(items):
        if is_missing(cell):
            continue
        if not isinstance(cell, _DATES if dates else _NUMBERS):
            raise ValueError(
                f"column {name} holds {'dates' if dates else 'numbers'}, "
                f"but row {first_row + row} has {plain(cell)!r}"
            )
        floats[row] = whole_microseconds(cell) if dates else _as_float(cell)
    return floats


def clock_of(cells: Iterable[Any]) -> str | None:
    """What cells that count as seconds were: times of day, or durations in some unit."""
    first = next((cell for cell in cells if not is_missing(cell)), None)
    if isinstance(first, np.timedelta64):
        unit = np.datetime_data(first.dtype)[0]
        return unit if unit in UNITS else "s"
    if isinstance(first, timedelta):
        return getattr(first, "unit", "us")
    return TIME_OF_DAY if isinstance(first, time) else None


@dataclass(frozen=True)
class _Noted:
    """Fields that are not compared are notes on the data. They change no test."""

    def notes(self) -> Fields:
        """The notes that say something."""
        names = (each.name for each in fields(self) if not each.compare)
        return {name: value for name in names if (value := getattr(self, name))}

    def __getstate__(self) -> Fields:
        # Without empty notes, so that a fingerprint is that of the same column in an older pickle.
        tests = {each.name: getattr(self, each.name) for each in fields(self) if each.compare}
        return tests | self.notes()


@dataclass(frozen=True)
class OrderedColumn(_Noted):
    """Tests ``x <= t``. A cell's code is the number of tests it fails; a missing cell fails all.

    Dates are counted in microseconds since 1970, in UTC if they carry a time zone.

    The thresholds are kept as an array of doubles, since making a Python float of each would take
    longer than sorting the column. A pickle has them as a tuple.
    """

    thresholds: Any  # given as any sequence of numbers
    dates: bool = False
    clock: str | None = field(default=None, compare=False)
    boolean: bool = field(default=False, compare=False)  # PostgreSQL casts no Boolean to a float

    def __post_init__(self) -> None:
        doubles = array("d", np.asarray(self.thresholds, float).tobytes())
        vars(self)["thresholds"] = doubles  # past the frozen dataclass's guard

    def __getstate__(self) -> Fields:
        return super().__getstate__() | {"thresholds": tuple(self.thresholds)}

    def __setstate__(self, state: Fields) -> None:
        vars(self).update(state)
        self.__post_init__()

    def __hash__(self) -> int:
        return hash(tuple(self.thresholds))

    @classmethod
    def checked(cls, thresholds: Iterable[Any], name: str) -> "OrderedColumn":
        """Build from a caller's thresholds."""
        items = items_of(thresholds, f"thresholds of column {name}")
        kinds = set(map(type, items))
        dates = bool(kinds) and all(issubclass(kind, _DATES) for kind in kinds)
        if not (dates or all(issubclass(kind, _NUMBERS) for kind in kinds)):
            raise TypeError(f"thresholds of column {name} must be numbers or dates")
        values = ordered_cells(object_array(items), dates, name)
        if np.isnan(values).any():
            raise ValueError(f"thresholds of column {name} hold NaN")
        for index in np.flatnonzero(values[1:] <= values[:-1]):
            raise ValueError(
                f"thresholds of column {name} must be strictly increasing, "
                f"but {plain(items[index + 1])!r} follows {plain(items[index])!r}"
            )
        return cls(values, dates, clock_of(items))

    @property
    def n_codes(self) -> int:
        """How many codes a cell can have."""
        return len(self.thresholds) + 1

    def plain_code(self, cell: Any) -> int | None:
        """The code of a missing cell, an int or a float. None leaves it to the general path."""
        if type(cell) in (int, float, bool) and cell == cell and not self.dates:
            return bisect_left(self.thresholds, cell)
        return len(self.thresholds) if is_missing(cell) else None

    def describe(self, name: str, test: int, passed: bool) -> str:
        """A test, or its negation, in words."""
        threshold = self.thresholds[test]
        if threshold == inf:
            return f"{name} is {'present' if passed else 'missing'}"
        if passed:
            return f"{name} <= {self.show(test)}"
        return f"{name} > {self.show(test)}" + (" or missing" if self.splits_on_missing else "")

    @property
    def splits_on_missing(self) -> bool:
        """Whether the last test tells present cells from missing ones."""
        return inf in self.thresholds[-1:]

    def hides_missing(self, test: int) -> bool:
        """Whether there were missing cells, and the words for passing a test leave them out."""
        return self.splits_on_missing and self.thresholds[test] < inf

    def show(self, test: int) -> str:
        """A threshold with every digit that it needs, so that a printed rule is the rule."""
        threshold = self.thresholds[test]
        if self.dates:
            moment = EPOCH + min(max(int(threshold), EARLIEST), LATEST) * _MICROSECOND
            return moment.isoformat(" ").removesuffix(" 00:00:00")
        return repr(threshold).removesuffix(".0")


def distinct_cells(cells: Iterable[Any], name: str) -> set[Any]:
    """The cells as a set, or an error that names the column."""
    try:
        return set(cells)
    except TypeError as error:
        raise TypeError(
            f"column {name} holds a value that is no category ({error}): the X argument must be "
            "made of strings, numbers and dates"
        ) from None


def _family(kind: type) -> type:
    """A type that stands for all those whose values can equal this one's."""
    if issubclass(kind, (np.datetime64, datetime)):
        return datetime
    if issubclass(kind, (np.timedelta64, timedelta)):
        return timedelta
    if issubclass(kind, (Number, np.bool_)):
        return Number
    return next((base for base in (str, bytes, tuple) if issubclass(kind, base)), kind)


@dataclass(frozen=True)
class CategoryColumn(_Noted):
    """Tests ``x == v``. A cell's code is its category's index; missing and unseen come last.

    With `splits_on_missing`, one more test passes every listed category.
    """

    categories: tuple[Hashable, ...]
    splits_on_missing: bool = False
    # Beside a lone category, missing cells need no test of their own, so only this tells of them.
    lone_with_missing: bool = field(default=False, compare=False)

    @classmethod
    def checked(cls, categories: Iterable[Any], name: str) -> "CategoryColumn":
        """Build from a caller's categories; a missing value among them asks for that split."""
        items = items_of(categories, f"categories of column {name}")
        present = tuple(plain(item) for item in items if not is_missing(item))
        if len(set(present)) < len(present):
            raise ValueError(f"categories of column {name} hold a repeated value")
        return cls(present, 1 < len(present) < len(items), 1 == len(present) < len(items))

    @cached_property
    def _codes(self) -> dict[Hashable, int]:
        return {category: code for code, category in enumerate(self.categories)}

    @cached_property
    def _families(self) -> set[type]:
        return set(map(_family, set(map(type, self.categories))))

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.categories)

    @property
    def n_codes(self) -> int:
        """How many codes a cell can have."""
        return len(self.categories) + 1

    def plain_code(self, cell: Any) -> int | None:
        """The code of a missing cell or a known category. None leaves it to the general path."""
        if isinstance(cell, (str, int)):
            return self._codes.get(cell)
        return len(self.categories) if is_missing(cell) else None

    def describe(self, name: str, test: int, passed: bool) -> str:
        """A test, or its negation, in words."""
        if test == len(self.categories):
            return f"{name} is {'a known category' if passed else 'missing or unseen'}"
        if passed:
            return f"{name} == {self.categories[test]!r}"
        return f"{name} != {self.categories[test]!r}" + (" or missing" if self.had_missing else "")

    @property
    def had_missing(self) -> bool:
        """Whether the grid's data had missing cells here."""
        return self.splits_on_missing or self.lone_with_missing

    def hides_missing(self, test: int) -> bool:
        """Whether there were missing cells, and the words for passing a test leave them out."""
        return self.had_missing and test < len(self.categories)

    def encode(self, cells: AnyArray, name: str) -> Codes:
        """The code of each cell."""
        items = cell_list(cells)
        unseen = len(self.categories)
        try:
            codes = np.fromiter(map(self._codes.get, items, repeat(unseen)), np.int32)
        except TypeError:
            distinct_cells(items, name)  # names the column if a cell cannot be hashed
            raise
        if unseen and codes.max(initial=0) == unseen:
            others = codes == unseen
            left = cell_list(cells[others])
            meant = {cell: self._meaning(plain(cell), name) for cell in set(left)}
            codes[others] = [meant[cell] for cell in left]
        return codes

    def _meaning(self, cell: Any, name: str) -> int:
        """The code of a cell that equals no category.

        Readers of files guess types, so the code "10" may come back as 10, or 10 as "10". A cell
        of another type than the categories therefore means the one that is spelt like it.
        One that fits two, as 7 does "7" and "007", is not refused, since a stored job may hold it.
        """
        if is_missing(cell) or _family(type(cell)) in self._families:
            return len(self.categories)
        if len(found := self._matcher.find(cell)) == 1:
            return found[0]
        warn(
            f"column {name} has categories such as {self.categories[0]!r}, and some cells of type "
            f"{type(cell).__name__} that match none, or several, and count as unseen"
        )
        return len(self.categories)


Column = OrderedColumn | CategoryColumn


def fit_column(
    cells: AnyArray, cut: Callable[[FloatArray], FloatArray], categorical: bool, name: str
) -> Column:
    """Choose a column's tests from its cells; `cut` chooses thresholds."""
    code = cells.dtype.kind
    if code in "biuf" and not categorical:
        return OrderedColumn(cut(exact_floats(cells)), boolean=code == "b")
    if code == "M" and not categorical and not np.isnat(cells).all():
        return OrderedColumn(cut(ordered_cells(cells, True, name)), True)
    present = [plain(cell) for cell in cells if not is_missing(cell)]
    distinct = distinct_cells(present, name)
    kinds = set(map(type, present))
    if not categorical:
        for ordered, dates in ((_NUMBERS, False), (_DATES, True)):
            matching = [issubclass(kind, ordered) for kind in kinds]
            if all(matching):
                thresholds = cut(ordered_cells(cells, dates, name))
                return OrderedColumn(thresholds, dates, clock_of(present), kinds == {bool})
            if any(matching):
                stray = next(cell for cell in present if not isinstance(cell, ordered))
                raise ValueError(
                    f"column {name} mixes {'dates' if dates else 'numbers'} with {stray!r}: "
                    "correct that cell, or list the column in `categorical`"
                )
    categories = tuple(in_order(distinct))
    if len(present) < len(cells):
        return CategoryColumn(categories, len(categories) > 1, len(categories) == 1)
    return CategoryColumn(categories if len(categories) > 1 else ())
