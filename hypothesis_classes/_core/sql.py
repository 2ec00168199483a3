"""A member as one SQL expression that SQLite, DuckDB and PostgreSQL all run.

The expression is a CASE. Its first branches are guards, which give NULL for a cell that is not of
its column's type. The other branches are the rule.

All three databases check every branch before they run any, so only what they share may appear:
casts, comparisons, and a few functions of text. There are no subqueries, which are barred from
generated columns.
"""

import re
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from decimal import Decimal
from fractions import Fraction
from math import floor, frexp, inf, isfinite, ulp
from numbers import Real
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np

from .._data.columns import (
    EARLIEST,
    EPOCH,
    LATEST,
    TIME_OF_DAY,
    OrderedColumn,
    whole_microseconds,
)
from .._data.containers import items_of
from .._data.grid import Grid, column_position
from .._data.rows import Layout

ColumnNames = Iterable[str] | Mapping[Any, str] | None

# The words that DuckDB's read_csv or PostgreSQL's COPY loads as Booleans.
TRUTH_WORDS = {"true": True, "t": True, "yes": True, "false": False, "f": False, "no": False}
_FALSE = "1 = 0"  # SQLite would take FALSE for a column of that name
_TIMES = date | time | timedelta | np.datetime64 | np.timedelta64
_MILLION = 10**6
_MINUTES_IN_DAY = 1440
_MOST_TERMS_IN_GROUP = 32


class Case(NamedTuple):
    """The result of the first condition that holds; else `default`."""

    branches: Sequence[tuple[str, "Case | str"]]
    default: "Case | str" = "NULL"


Sql = Case | str  # an expression


def written(case: Sql, indent: str = "") -> str:
    """An expression's text, with a line for each branch."""
    if isinstance(case, str):
        return case
    branches, default = case
    # SQLite's parser has a small stack, so a CASE in an ELSE joins its parent.
    while isinstance(default, Case):
        branches = [*branches, *default.branches]
        default = default.default
    if not branches:
        return default
    inner = f"{indent}  "
    lines = [f"{inner}WHEN {when} THEN {written(then, inner)}" for when, then in branches]
    return "\n".join(["CASE", *lines, f"{inner}ELSE {default}", f"{indent}END"])


def joined(operator: str, terms: Sequence[str]) -> str:
    """Terms under one associative operator, grouped to stay within limits on depth."""
    while len(terms) > 1:
        starts = range(0, len(terms), _MOST_TERMS_IN_GROUP)
        terms = [f"({operator.join(terms[at : at + _MOST_TERMS_IN_GROUP])})" for at in starts]
    return terms[0]


def quoted(value: str, mark: str = "'") -> str:
    """A string literal, or with the mark ``"``, a column's name."""
    value = str.__str__(value)  # an enum of strings prints its name
    if re.search("[\0\ud800-\udfff]", value):
        raise ValueError(f"SQL cannot hold {value!r}, which has a NUL or is not valid Unicode")
    return f"{mark}{value.replace(mark, 2 * mark)}{mark}"


def is_among(subject: str, texts: Iterable[str]) -> str:
    """The test that some text is one of these."""
    first, *others = map(quoted, texts)
    return f"{subject} IN ({', '.join([first, *others])})" if others else f"{subject} = {first}"


def _as_double(expression: object) -> str:
    return f"CAST({expression} AS DOUBLE PRECISION)"


def double(value: float) -> str:
    """An expression whose value is exactly this finite float.

    SQLite misreads the last bit of some decimals, such as 12.106433. But every database reads whole
    numbers exactly, and rounds a division correctly.
    """
    if value.is_integer() and abs(value) <= 2**53:
        return str(int(value))
    shortest = Decimal(repr(value))
    places = -int(shortest.as_tuple().exponent)
    if 0 < places <= 18 and abs(digits := int(Fraction(shortest) * 10**places)) <= 2**53:
        return f"({digits} / 1e{places})"
    # Otherwise value = mantissa * 2**exponent, with the power in factors that fit a BIGINT.
    fraction, exponent = frexp(value)
    whole, rest = divmod(abs(exponent - 53), 62)
    factors = [_as_double(int(fraction * 2**53)), *[str(2**62)] * whole, str(2**rest)]
    return f"({(' * ' if exponent > 53 else ' / ').join(factors)})"


def label_literals(classes: Sequence[Any]) -> list[str]:
    """Labels as the results of one CASE. Those have one type, which is text if no other fits."""

    def all_are(kind: Any) -> bool:
        return all(isinstance(label, kind) for label in classes)

    if all_are(bool):
        return [f"CAST({int(label)} AS BOOLEAN)" for label in classes]
    if all_are(int) and all(abs(label) < 2**63 for label in classes):
        return [f"({int(label)})" if label < 0 else str(int(label)) for label in classes]
    if all_are(int | float) and all(
        abs(label) < 1e308 and float(label) == label for label in classes
    ):
        return [_as_double(double(float(label))) for label in classes]
    if all_are(bytes):
        return [f"x'{label.hex()}'" for label in classes]
    literals = [quoted(_texts_of(label, "the label")[0]) for label in classes]
    if len(set(literals)) < len(literals):
        raise ValueError(f"two of the labels {list(classes)} would be the same text in SQL")
    return literals


def _texts_of(value: Any, noun: str = "the category") -> list[str]:
    """A value's own text, then the other ways in which databases print it."""
    if isinstance(value, str):
        return [value]
    if isinstance(value, bool):
        return [str(value), str(value).lower(), str(value).upper(), *_texts_of(int(value))]
    if isinstance(value, (int, float, Decimal)) and -1e19 < value < 1e19 and value % 1 == 0:
        return [str(value), str(int(value)), f"{int(value)}.0"]
    if isinstance(value, (Real, Decimal, date, time, np.datetime64, UUID)):
        return [str(value)]
    if isinstance(value, bytes) and re.fullmatch(rb"[ -\[\]-~]*", value):  # ASCII with no escape
        return [value.decode()]
    raise TypeError(
        f"{noun} {value!r}, of type {type(value).__name__}, has no form in SQL: convert it to text"
    )


def _retyped(meanings: Mapping[str, Any]) -> dict[str, Any]:
    """What a column's texts become where it is loaded as numbers or Booleans: "007" is "7"."""
    for read in (lambda text: TRUTH_WORDS[text.strip().lower()]), int, float:
        with suppress(KeyError, ValueError):
            return {
                retyped: meaning
                for text, meaning in meanings.items()
                if meaning is not None
                for retyped in _texts_of(read(text))
            }
    return {}


class Cell:
    """Conditions on one column's cell. Each is true where it holds, and else false or NULL.

    Writing a condition adds to `guards`, which are true where the cell cannot be read for it.

    Parameters
    ----------
    name : str
        The column's name in the database.
    spellings : mapping, optional
        For a column that comes from a file, the value that each text there was read as: None for a
        missing cell, and the category for one that is padded or spelt in another way.
    """

    def __init__(self, name: str, spellings: dict[str, Any] | None = None):
        if not name:
            raise ValueError("SQL has no empty column name: give another, as to_sql(columns=...)")
        self._name = name
        self._spellings = spellings or {}
        self.guards: list[str] = []
        self.value = quoted(name, '"')
        # This converts any type to text, as a CAST would, and also drops SQLite's NOCASE.
        self.text = f"{self.value} || ''"
        # For numbers and times, a file's words for a missing cell become NULL.
        self._present = self.value
        if blanks := [text for text, value in self._spellings.items() if value is None]:
            is_blank = is_among(self.text, blanks)
            self._present = f"CASE WHEN {is_blank} THEN NULL ELSE {self.value} END"

    def number(self, size: float) -> str:
        """The cell as a float. `size` is the largest magnitude in its column's tests."""
        cell = self._present
        number = _as_double(cell)
        # SQLite casts any text to some number, but compares it as a number only if it is one.
        # The other databases raise an error in the cast.
        guard = f"{cell} <> {number}"
        if size >= 2**53:  # a long integer also differs from its float, but text sorts above both
            guard += f" AND {cell} > {_as_double('1e20')}"
        self.guards.append(guard)
        if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", self._name):
            # SQLite reads an absent column "3" as the text '3', which unlike a cell is not 3.
            self.guards.append(f"{self.text} = '{self._name}' AND {self.value} <> {self._name}")
        return number

    def compare(self, operator: str, bound: Any, size: float) -> str:
        """The cell ``<=`` or ``=`` a number, in a column whose tests reach that size."""
        number = self.number(size)
        # The databases share no literal for infinity. Those that have NaN sort it above all else.
        if bound == inf:
            return f"-abs({number}) <= 0"
        if bound == -inf:
            return f"{number} < {double(-sys.float_info.max)}"
        if 2**53 <= abs(bound) <= 2**64:  # the cast to a float would round a 64-bit integer
            return f"{self._present} {operator} CAST({int(bound)} AS DECIMAL(38))"
        return f"{number} {operator} {double(float(bound))}"

    def at_most(self, column: OrderedColumn, threshold: float) -> str:
        """A test of a column of numbers, Booleans, dates, times of day or durations."""
        if column.boolean:
            return self.is_one_of([False, True] if threshold >= 1 else [False], [False, True])
        if not (column.dates or column.clock):
            size = max(map(abs, filter(isfinite, column.thresholds)), default=0)
            return self.compare("<=", threshold, size)
        return self._not_after(column, _last_microsecond(column, threshold))

    def _not_after(self, column: OrderedColumn, microseconds: int) -> str:
        """The databases share no function of time, but all print times in ISO 8601."""
        text = f"{self._present} || ''"
        read = _date if column.dates else _time if column.clock == TIME_OF_DAY else _duration
        readable, condition = read(text, microseconds)
        self.guards.append(f"NOT ({readable})")
        return condition

    def meanings(self, categories: Collection[Any]) -> dict[str, Any]:
        """The category, or None, that each text of the cell is known to mean."""
        are_flags = all(isinstance(category, bool) for category in categories)
        if are_flags:
            categories = False, True
        words = {category: category for category in categories if isinstance(category, str)}
        typed = [category for category in categories if category not in words]
        others = {text: category for category in typed for text in _texts_of(category)}
        known = others | _retyped(self._spellings) | words | self._spellings
        # A column of text that was loaded as another type has lost its spelling. And SQLite reads
        # the name of an absent column as text.
        doubtful = [text for text in _retyped(words) | {self._name: None} if text not in known]
        # Nor can text tell the category 1 from the category "1".
        doubtful += sorted(words.keys() & others.keys() - self._spellings.keys())
        if are_flags:
            self.guards.append(f"NOT {is_among(self.text, known)}")
        elif doubtful:
            self.guards.append(is_among(self.text, doubtful))
        return known

    def is_one_of(self, chosen: Collection[Any], categories: Collection[Any]) -> str:
        """Whether the cell is one of some of its column's categories."""
        if all(map(_is_number, categories)):
            size = max(map(abs, categories))
            return joined(" OR ", [self.compare("=", value, size) for value in chosen])
        if all(isinstance(category, _TIMES) for category in categories):
            return joined(" OR ", list(map(self._is_at, chosen)))
        wanted = set(chosen)
        texts = [text for text, category in self.meanings(categories).items() if category in wanted]
        return is_among(self.text, texts) if texts else _FALSE

    def _is_at(self, when: Any) -> str:
        column = OrderedColumn.checked([when], self._name)
        exact = whole_microseconds(when) if column.dates else round(column.thresholds[0] * _MILLION)
        return f"{self._not_after(column, exact)} AND NOT {self._not_after(column, exact - 1)}"


def _is_number(value: Any) -> bool:
    """Whether every database holds a value as a finite number."""
    return type(value) in (int, float, Decimal) and abs(value) <= 2**64


def _last_microsecond(column: OrderedColumn, threshold: float) -> int:
    """The latest time that `predict`, which counts in floats, finds to be at most a threshold."""
    if column.dates:
        threshold = min(max(threshold, EARLIEST), LATEST)
        last = floor(Fraction(threshold) + Fraction(ulp(threshold)) / 2)
        return min(last - (float(last) > float(threshold)), LATEST)  # a tie may round up
    seconds = min(max(threshold, -9e12), 9e12)  # as many as 64 bits hold, in microseconds
    # Python, NumPy and pandas differ in the last bit of a duration's seconds.
    return floor((Fraction(seconds) + Fraction(ulp(max(abs(seconds), 1)))) * _MILLION)


# Each reader below gives two conditions on a cell's text: that it is of that kind, and that it is
# at most so many microseconds.


def _time(text: str, microseconds: int) -> tuple[str, str]:
    """A time of day, HH:MM[:SS[.ffffff]], which sorts as its text does."""
    readable = f"{text} LIKE '__:__%' AND ltrim({text}, '0123456789:.') = '' AND {text} < '24'"
    if microseconds < 0:
        return readable, _FALSE
    last = EPOCH + timedelta(microseconds=min(microseconds, 86400 * _MILLION - 1))
    return readable, f"substr({text}, 1, 15) <= '{last:%H:%M:%S.%f}'"


def _date(text: str, microseconds: int) -> tuple[str, str]:
    """A date, YYYY-MM-DD, perhaps followed by a time of day, and that by Z or an offset from UTC.

    A database prints a timestamp with a zone in its session's zone, so the offset has to be read.
    """
    day = f"substr({text}, 1, 10)"
    rest = f"substr(rtrim({text}, 'Z'), 12)"
    offset = f"ltrim({rest}, '0123456789:.')"
    readable = (
        f"{day} LIKE '____-__-__' AND ltrim({day}, '0123456789-') = '' "
        f"AND substr({text}, 6, 5) BETWEEN '01-01' AND '12-31' "
        f"AND (length({text}) = 10 OR replace(substr({text}, 11), 'T', ' ') LIKE ' __:__%') "
        f"AND ltrim({offset}, '0123456789+-:') = '' AND length({offset}) IN (0, 3, 5, 6)"
    )
    if microseconds < EARLIEST:
        return readable, _FALSE
    last = EPOCH + timedelta(microseconds=microseconds)
    # The day, as minutes after the last one's midnight. An offset is under a day, so of the days
    # beyond its neighbours only the side matters.
    neighbours = [
        f"WHEN {day} = '{date.fromordinal(ordinal)}' THEN {step * _MINUTES_IN_DAY}"
        for step in (-1, 0, 1)
        if 1 <= (ordinal := last.toordinal() + step) <= date.max.toordinal()
    ]
    days = f"CASE {' '.join(neighbours)} WHEN {day} < '{last.date()}' THEN -9999 ELSE 9999 END"
    sign = f"CASE WHEN {offset} LIKE '-%' THEN -1 ELSE 1 END"
    minutes = f"{days} + {_minutes(rest)} - {sign} * {_minutes(f'substr({offset}, 2)')}"
    seconds = f"substr(replace({rest}, {offset}, ''), 7, 9)"
    bound = f"({last.hour * 60 + last.minute}, '{last:%S.%f}')"
    return readable, f"({minutes}, {seconds}) <= {bound}"


def _minutes(clock: str) -> str:
    """The minutes in text that is empty, or starts with HH, HHMM or HH:MM."""
    digits = f"replace({clock}, ':', '') || '0000'"
    return f"(CAST(substr({digits}, 1, 2) AS INT) * 60 + CAST(substr({digits}, 3, 2) AS INT))"


def _duration(text: str, microseconds: int) -> tuple[str, str]:
    """An INTERVAL, or a real number of seconds. An integer is neither: its unit is unknown."""

    def by_type(of_interval: str, of_seconds: str) -> str:
        is_interval = f"{text} LIKE '%:%' OR {text} LIKE '% %'"  # as in 00:00:30 or 1 day
        return f"CASE WHEN {is_interval} THEN {of_interval} ELSE {of_seconds} END"

    interval = f"CAST({text} AS INTERVAL)"
    seconds = _as_double(text)
    # SQLite casts any text to some number, so the cast must give the same text back.
    readable = by_type(
        f"{interval} || '' = {text}", f"{seconds} || '' = {text} AND {text} LIKE '%.%'"
    )
    return readable, by_type(
        f"{interval} <= CAST('{microseconds} microseconds' AS INTERVAL)",
        f"round({seconds} * 1e6) <= {microseconds}",
    )


@dataclass
class SqlTable:
    """The cells that one expression reads. `_cell_at` makes the one at a position."""

    _cell_at: Callable[[int], Cell]
    _cells: dict[int, Cell] = field(default_factory=dict)

    @classmethod
    def named(cls, layout: Layout, given: ColumnNames) -> "SqlTable":
        """A table with a layout's own names, but for those that a caller has given."""
        width = layout.width or 0
        names = [
            name if isinstance(name, str) else str(name) for name in layout.names or range(width)
        ]
        if isinstance(given, Mapping):
            for key, name in given.items():
                names[column_position(key, layout.names, width, "columns")] = name
        elif given is not None:
            names = items_of(given, "columns")
            if len(names) != width:
                raise ValueError(f"columns must hold {width} names, got {len(names)}")
        for name in names:
            if not isinstance(name, str):
                raise TypeError(f"columns must hold names as text, got {name!r}")

        def cell_at(position: int) -> Cell:
            if len(alike := namesakes(names[position], names)) > 1:
                raise ValueError(
                    f"SQL cannot tell the columns {alike} apart: give their names in the database, "
                    "as to_sql(columns=...)"
                )
            return Cell(names[position])

        return cls(cell_at)

    def cell(self, position: int) -> Cell:
        """The cell of the column at a position."""
        if position not in self._cells:
            self._cells[position] = self._cell_at(position)
        return self._cells[position]

    def test(self, grid: Grid, test: int, passed: bool = True) -> str:
        """True where a row passes a test of the grid, or fails it; else false or NULL."""
        position, within = grid._place(test)
        column = grid._columns[position]
        if isinstance(column, OrderedColumn):
            condition = self.cell(position).at_most(column, column.thresholds[within])
        else:  # the test after the last category's passes them all
            chosen = column.categories[within : within + 1] or column.categories
            condition = self.cell(position).is_one_of(chosen, column.categories)
        return condition if passed else f"NOT coalesce({condition}, {_FALSE})"

    def expression(self, rule: Sql) -> str:
        """A rule's text, with NULL for the rows that cannot be read."""
        guards = {guard: "NULL" for cell in self._cells.values() for guard in cell.guards}
        return written(Case(list(guards.items()), rule))


def namesakes(name: str, names: Iterable[str]) -> list[str]:
    """The names that SQLite and DuckDB take for this one: they ignore the case of ASCII."""
    return [other for other in names if re.fullmatch(re.escape(name), other, re.I | re.ASCII)]
