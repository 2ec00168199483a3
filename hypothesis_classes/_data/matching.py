"""The one way to match what people type, and what comes back from text or a spreadsheet.

It serves ids and labels in a sheet, models' answers, column names, and categories that come back as
another type. Text that equals a value means that value. Otherwise a cell means the one value that
it matches, and is refused if two do, as 7 is where both "7" and "007" exist. Matching ignores:

- case, runs of white space and invisible characters: " new  york" is "New York", but not "NewYork";
- Unicode forms: "é" as one character or two, and "Ａ" for "A"; but "é" is not "e", nor "x²" "x2";
- how a number is written: 7, 7.0, "007" and "0.7e1" match, but "7,0" does not;
- whether a Boolean is text: True is "TRUE", but not the id 1;
- how a date is written, year first: a date, its midnight and "2024-03-01T00:00" match, and so does
  one instant in two zones. "3/1/24" does not, nor a time with a zone and one without.

Spreadsheets and floats keep 15 digits, so a longer id is refused if it may be what is left of
another.
"""

import re
import reprlib
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal, InvalidOperation
from functools import cache, cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from .cells import is_missing, plain
from .containers import items_of

SPREADSHEET_DIGITS = 15
# From this size on, a spreadsheet shows and exports a number as 1.23457E+11.
SHOWN_WITH_EXPONENT = 10**11
_BEYOND_FLOATS = 10**309

_NUMBER = re.compile(r"[+-]?(?:\d++(?:\.\d*+)?|\.\d++)(?:e[+-]?\d++)?", re.ASCII)
_CLOCK = r"(\d\d?):(\d\d)(?::(\d\d)(?:\.(\d++))?)?"
_TIME = re.compile(_CLOCK, re.ASCII)
_MOMENT = re.compile(
    rf"(\d{{4}})[-/](\d\d?)[-/](\d\d?)(?:[t ]{_CLOCK} ?(z|utc|[+-]\d\d(?::?\d\d){{0,2}})?)?",
    re.ASCII,
)
# Sorting a run of combining marks takes quadratic time, so long runs are broken up.
MANY_MARKS = re.compile(r"[^\w\x00-\x7f]{30}")
_TYPOGRAPHY = dict(zip("‘’“”−‐‑", "''\"\"---", strict=True))
# Forms that carry meaning: x² is not x2, nor ℝ R.
_MEANINGFUL_FORMS = ("<super>", "<sub>", "<fraction>", "<circle>", "<font>", "<square>")


class Moment(NamedTuple):
    """A date and time, to the second, with the digits of the fraction of a second."""

    time: datetime
    fraction: str


@cache
def _plain_character(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf" and ord(character) <= 0xFFFF:  # invisible, as a zero-width space is
        return ""
    if category == "No" or unicodedata.decomposition(character).startswith(_MEANINGFUL_FORMS):
        return character
    return _TYPOGRAPHY.get(character) or unicodedata.normalize("NFKD", character)


def folded(text: str) -> str:
    """Text without its case, padding, runs of white space and choice of Unicode form."""
    if not text.isascii():
        text = MANY_MARKS.sub("\\g<0>\u034f", "".join(map(_plain_character, text)))
        text = unicodedata.normalize("NFD", text)
    return " ".join(text.casefold().split())


def _text_spelling(text: str) -> Hashable:
    text = folded(text)
    if _NUMBER.fullmatch(text):
        with suppress(InvalidOperation):  # an exponent beyond any number's
            return Decimal(text)
    elif found := _MOMENT.fullmatch(text):
        *parts, fraction, zone = found.groups("")
        with suppress(ValueError):
            iso = "{}-{}-{}T{}:{}:{}".format(*(part.zfill(2) for part in parts))
            time = datetime.fromisoformat(iso + ("Z" if zone.isalpha() else zone))
            return Moment(time, fraction.rstrip("0"))
    elif found := _TIME.fullmatch(text):
        *parts, fraction = found.groups("")
        return ":".join(part.zfill(2) for part in parts) + f".{fraction}".rstrip("0").rstrip(".")
    return text


def spelling(value: Any) -> Hashable:
    """What a value has in common with the forms in which it is typed, or comes back from text.

    Text is `folded`. A number, or its text, gives a Decimal, and a date a `Moment`. True is
    "true", and never 1. A missing value is spelt like empty text.
    """
    if isinstance(value, str):
        return _text_spelling(value)
    if is_missing(value):
        return ""
    if isinstance(value, (timedelta, np.timedelta64)):
        import pandas as pd

        with suppress(ValueError, OverflowError):
            value = pd.Timedelta(value)
    elif isinstance(value, Integral) and not isinstance(value, bool):
        return Decimal(int(value))
    elif isinstance(value, np.datetime64):
        value += np.timedelta64(0, "s")  # a month or an hour prints in full
    return _text_spelling(str(value))


def _long_number(key: Hashable) -> int:
    """The whole part of a spelling that is a number which a spreadsheet may shorten; else 0."""
    if isinstance(key, Decimal) and SHOWN_WITH_EXPONENT <= key.copy_abs() < _BEYOND_FLOATS:
        return int(key)
    return 0


def _lost_unit(cell: Any, key: Hashable) -> int:
    """The power of ten to which a number may have been cut or rounded; 0 if it has lost nothing.

    Text with an exponent, and a float of over 15 digits, may be rounded to the last digit that is
    not 0. Any other number was cut only if all its digits after the 15th are 0.
    """
    if not (number := _long_number(key)):
        return 0
    digits = str(abs(number))
    zeros = len(digits) - len(digits.rstrip("0"))
    dropped = len(digits) - SPREADSHEET_DIGITS
    has_exponent = isinstance(cell, str) and "e" in cell.lower()
    if (has_exponent and zeros) or (isinstance(cell, (float, np.floating)) and dropped > 0):
        return int(10 ** max(zeros, dropped))
    return 10**dropped if 0 < dropped <= zeros else 0


def keeps_long_numbers(cells: Iterable[Any]) -> bool:
    """Whether a column has a number with more digits than a spreadsheet keeps, so none was cut."""
    return any(
        abs(_long_number(key := spelling(cell))) >= 10**SPREADSHEET_DIGITS
        and not _lost_unit(cell, key)
        for cell in cells
    )


class Matcher:
    """Finds values by how they come back: 7 for "007", 1.0 for 1, " Yes" for "yes"."""

    def __init__(self, values: Iterable[Any]):
        typed = isinstance(values, np.ndarray) and values.dtype.kind in "biuU"
        self.values: list[Any] = values.tolist() if typed else items_of(values, "values")  # type: ignore[attr-defined]

    @cached_property
    def _exact(self) -> dict[Any, int] | None:
        """A short cut, for distinct values that are all text or all integers."""
        values = self.values
        if set(map(type, values)) not in ({str}, {int}):
            return None
        places = {value: at for at, value in enumerate(values)}
        return places if len(places) == len(values) else None

    @cached_property
    def _by_spelling(self) -> dict[Hashable, list[int]]:
        places = defaultdict(list)
        for index, value in enumerate(self.values):
            places[spelling(value)].append(index)
        return places

    @cached_property
    def _long_numbers(self) -> list[tuple[bool, int, int]]:
        """The sign, size and index of each, sorted."""
        numbers = enumerate(map(_long_number, map(spelling, self.values)))
        return sorted((number > 0, abs(number), at) for at, number in numbers if number)

    def _spelt_alike(self, cell: Any, key: Hashable) -> list[int]:
        if exact := self._exact:
            if type(self.values[0]) is int:
                return [exact[key]] if key in exact else []  # a Decimal hashes as its integer
            if isinstance(cell, str) and cell in exact:
                return [exact[cell]]
        found = self._by_spelling.get(key, [])
        same_text = [
            at
            for at in found
            if isinstance(cell, str)
            and isinstance(self.values[at], str)
            and self.values[at] == cell
        ]
        return same_text or list(found)

    def _shortened_to(self, cell: Any, key: Hashable) -> list[int]:
        """The values that become the cell when their last digits are cut or rounded."""
        if not (unit := _lost_unit(cell, key)):
            return []
        number = _long_number(key)
        # Those of the same sign, with a size in [size - unit / 2, size + unit).
        start, stop = (
            bisect_left(self._long_numbers, (number > 0, abs(number) + step))
            for step in (-unit // 2, unit)
        )
        return [at for *_, at in self._long_numbers[start:stop]]

    def find(self, cell: Any, intact: bool = False) -> list[int]:
        """The index of each value that the cell may mean: none, one, or several to refuse.

        Text that equals a value means that value. A long number that may have lost its last
        digits means every value that it may have been, unless the caller knows it to be `intact`
        (see `keeps_long_numbers`).
        """
        key = spelling(cell)
        found = self._spelt_alike(cell, key)
        if intact and not isinstance(cell, (float, np.floating)):
            return found
        fitting = sorted({*found, *self._shortened_to(cell, key)})
        return fitting if len(fitting) > 1 else found

    def index(self, cell: Any, what: str, intact: bool = False) -> int:
        """The index of the one value that the cell means; `what` is the noun for a value."""
        found = self.find(cell, intact)
        if len(found) == 1:
            return found[0]
        shown = f"{what} {reprlib.repr(plain(cell))}"
        key = spelling(cell)
        longer = [] if intact else self._shortened_to(cell, key)
        if set(longer) - set(self._spelt_alike(cell, key)):
            raise ValueError(
                f"{shown} may have lost its last digits, and stand for {self.listing(longer)}: "
                f"spreadsheets and floats keep {SPREADSHEET_DIGITS} digits, so keep the column "
                "as text"
            )
        if found:
            raise ValueError(
                f"{shown} is ambiguous: it may mean {self.listing(found)}; give it exactly, and "
                "keep the column as text"
            )
        raise ValueError(f"{shown} is unknown")

    def listing(self, indices: list[int]) -> str:
        """Some of the values, for a message."""
        shown = [reprlib.repr(plain(self.values[at])) for at in indices[:4]]
        return " or ".join(shown + ["others"] * (len(indices) > 4))
