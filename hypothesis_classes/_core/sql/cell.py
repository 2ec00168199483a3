"""Conditions on one column's cell. Each is true where it holds, and else false or NULL."""

import datetime as dt
import math
import numbers
import re
import uuid
from collections.abc import Collection
from decimal import Decimal
from typing import Any

import numpy as np

from ..._data.columns import TIME_OF_DAY, OrderedColumn, whole_microseconds
from . import times
from .syntax import NEVER, among, double, identifier, joined, text

_DIGITS = "0123456789"
# Text that a cell of another type may turn into.
_LIKE_A_VALUE = re.compile(r"[-\d]|(true|false|inf|infinity|nan)$", re.IGNORECASE)


class Cell:
    """The cell of a column, of whichever type the database has given it."""

    def __init__(self, name: str) -> None:
        self.name, self.raw = name, identifier(name)
        self.type, self.text = f"typeof({self.raw})", f"CAST({self.raw} AS TEXT)"
        self.exact_text = f'{self.text} COLLATE "binary"'  # the column may ignore case
        self._in_duckdb_text = f"({self.type} = 'VARCHAR' OR {self.type} GLOB 'ENUM*')"
        self.is_text = f"({self.type} IN ('text', 'VARCHAR') OR {self.type} GLOB 'ENUM*')"

    def absent(self) -> str | None:
        """True if there is no such column, so that SQLite reads its quoted name as a string."""
        other = self.name.encode().swapcase().decode()
        return None if other == self.name else f"{self.raw} <> {identifier(other)}"

    def not_a_number(self) -> str:
        """True for text that SQLite would silently read as some number."""
        no_digit = f"NOT ({self.text} GLOB '*[0-9]*')"
        wrong = f"trim({self.text}, '{_DIGITS}.eE+-') <> '' OR {no_digit}"
        wrong += f" OR {self.text} GLOB '*[^eE][+-]*' OR {self.text} GLOB '*.*.*'"  # 1-5, 1.2.3
        # An absent column is read as its name, which unlike a text column's cell equals no number.
        if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", self.name):
            wrong += f" OR {self.text} = {text(self.name)} AND {self.raw} <> {self.name}"
        return f"{self.type} IN ('text', 'blob') AND ({wrong})"

    def unreadable(self, column: OrderedColumn) -> str:
        """True for a cell that is present, and not of the column's kind."""
        if column.dates:
            return f"NOT ({times.is_date(self.text)} OR {self.text} LIKE '%infinity')"
        if column.clock == TIME_OF_DAY:
            return f"{self.not_a_number()} AND NOT ({times.is_time(self.text)})"
        return self.not_a_number()

    def number(self, size: float) -> str:
        """The cell as a float, for comparing with floats of up to that size."""
        nearest = f"CAST({self.raw} AS DOUBLE)"
        if size < 2**53:
            return nearest
        # As in `predict`, an integer between two floats counts as the upper one.
        whole = f"{self.type} {among(['integer', 'BIGINT', 'UBIGINT', 'HUGEINT'])}"
        above = f"CAST({self.raw} AS HUGEINT) > CAST({nearest} AS HUGEINT)"
        step = f"CASE WHEN {above} THEN abs({nearest}) * 14e-17 ELSE 0 END"  # 0.63 to 1.26 floats
        return f"({nearest} + CASE WHEN {whole} THEN {step} ELSE 0 END)"

    def at_most(self, column: OrderedColumn, threshold: float) -> str:
        """A test of a column of numbers, dates, times or durations."""
        if column.dates:
            if threshold == math.inf:
                return f"{self.raw} IS NOT NULL"
            return times.compare_date(self.text, "<=", times.last_microsecond(threshold))
        size = abs(threshold) if math.isfinite(threshold) else 0
        plain = f"{self.number(size)} <= {double(threshold)}"
        return plain if column.clock is None else self._timed("<=", threshold, column.clock, plain)

    def _timed(self, operator: str, seconds: float, clock: str, otherwise: str) -> str:
        if clock == TIME_OF_DAY:
            compared = times.compare_time(self.text, operator, seconds)
            branches = f"WHEN {times.is_time(self.text)} THEN {compared}"
        else:
            branches = times.duration_branches(self.raw, operator, seconds, clock)
        return f"CASE {branches} ELSE {otherwise} END"

    def equals_any(self, values: Collection[Any], categories: Collection[Any]) -> str:
        """Whether the cell is one of some of its column's categories."""
        words = [value for value in values if isinstance(value, str) and "\0" not in value]
        listed, parts = set(words), []
        if words:
            test = f"= {text(words[0])}" if len(words) == 1 else among(words)
            typed = f" AND {self.is_text}" if any(map(_LIKE_A_VALUE.match, words)) else ""
            parts.append(f"{self.exact_text} {test}{typed}")
        parts += [self._equals(value, categories) for value in values if value not in listed]
        return joined(" OR ", parts)

    def _equals(self, value: Any, categories: Collection[Any]) -> str:
        if isinstance(value, str):  # with a NUL, which no literal can hold
            return f"hex({self.text}) = '{value.encode().hex().upper()}'"
        if isinstance(value, bytes):
            return f"lower({self.type}) = 'blob' AND hex({self.raw}) = '{value.hex().upper()}'"
        if isinstance(value, uuid.UUID):
            return f"lower({self.text}) = '{value}'"
        if isinstance(value, dt.date | dt.time | dt.timedelta | np.datetime64 | np.timedelta64):
            return self._equals_time(value)
        if isinstance(value, numbers.Real | Decimal):
            return self._equals_number(value, categories)
        raise TypeError(
            f"column {self.name!r} has the category {value!r}, of type {type(value).__name__}, "
            "which has no form in SQL: convert the column to text"
        )

    def _equals_time(self, value: Any) -> str:
        column = OrderedColumn.checked([value], self.name)
        if column.clock is not None:
            return self._timed("=", column.thresholds[0], column.clock, NEVER)
        same = times.compare_date(self.text, "=", whole_microseconds(value))
        return f"CASE WHEN {times.is_date(self.text)} THEN {same} ELSE {NEVER} END"

    def _equals_number(self, value: Any, categories: Collection[Any]) -> str:
        """A column of mixed types is loaded as text, where a number is found by how it prints."""
        whole = abs(value) < 2**127 and value == int(value)
        nearest = float(value) if abs(value) < 2**1023 or isinstance(value, float) else math.inf
        forms, literals = [str(value)], [double(nearest)]
        native = f"CAST({self.raw} AS DOUBLE) = {literals[0]}"
        if whole:
            forms += [str(int(value)), f"{int(value)}.0"]
            forms += [str(bool(value))] if value in (0, 1) else []
            literals = [str(int(value)), *literals] if nearest == value else [str(int(value))]
            if abs(value) >= 2**53:
                floats = f"{self.type} IN ('DOUBLE', 'FLOAT')"
                native = f"{native if nearest == value else NEVER}"
                native = f"CASE WHEN {floats} THEN {native} ELSE {self.text} = '{int(value)}' END"
        forms = list(dict.fromkeys(forms))
        free = [form for form in forms if form not in categories]
        taken = [form for form in forms if form in categories]
        # SQLite turns the literals into text only if the column did that to its cells.
        stored = f"{self.raw} IN ({', '.join(literals)})"
        if taken:
            stored += f" AND NOT ({self.type} = 'text' AND {self.text} {among(taken)})"
        return (
            f"CASE WHEN {self.type} = lower({self.type}) THEN {stored} "
            f"WHEN {self._in_duckdb_text} THEN {f'{self.text} {among(free)}' if free else NEVER} "
            f"ELSE {native} END"
        )
