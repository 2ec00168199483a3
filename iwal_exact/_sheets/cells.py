"""Writing cells and CSV files, so that a spreadsheet neither runs nor alters a value."""

import csv
import re
from collections.abc import Collection, Iterable, Sequence
from datetime import date, datetime
from functools import cached_property
from io import StringIO
from math import isfinite
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from hypothesis_classes._data import Matcher, is_missing, plain
from hypothesis_classes._support import FilePath

from .text import clean, narrow, without_midnight

Cell = str | int | float | date | None

_LONGEST_TEXT = 32_000  # Excel's cells hold 32,767 UTF-16 units
FORMULA_STARTS = "=", "+", "-", "@"
# From twelve digits on, Excel shows a number as 1.23457E+11, and saves it so in a CSV file.
SAFE_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,10}")
# A workbook cannot hold these, and in a CSV file they pass for binary data.
_STAND_INS = (
    {code: 0x2400 + code for code in range(0x20) if chr(code) not in "\t\n\r"}
    | {0x7F: 0x2421}
    | dict.fromkeys([*range(0xD800, 0xE000), 0xFFFE, 0xFFFF], 0xFFFD)
)
# Where the list separator is a semicolon or tab, a spreadsheet starts a new cell after one.
_CELL_START = re.compile(r"(?<=[;\t\r\n])")
# The words that may be part of a number, a date or a time, in English and its neighbours.
_VALUE_WORDS = re.compile(
    r"(?<![^\W\d])(?:jan(?:uary?)?|feb(?:ruary?)?|mar(?:ch)?|märz?|mrz|apr(?:il)?|ma[iy]|ju[nl][eiy]?"
    r"|aug(?:ust)?|sep(?:t|tember)?|o[ck]t(?:ober)?|nov(?:ember)?|de[cz](?:ember)?)(?![^\W\d])"
    r"|(?<=[\d.])[et](?=[\d+-])|(?<=\d)(?: [ap]| ?[ap]m|z)$"
)
_CONSTANT = re.compile(r"true|false|wahr|falsch|vrai|faux|verdadero|falso|#n/a|#[\w/]+[!?]")


def _is_formula(text: str) -> bool:
    start = narrow(clean(text)).lstrip('"')
    return start.startswith(FORMULA_STARTS) and not SAFE_INTEGER.fullmatch(text)


def _defused(text: str) -> str:
    """Text for a CSV file, with an apostrophe wherever a formula could start."""
    return "".join("'" * _is_formula(part) + part for part in _CELL_START.split(text))


def _passes_for_a_value(text: str) -> bool:
    """Whether a spreadsheet may read it as a number, date or truth value, and save another text."""
    if len(text) > 400 or SAFE_INTEGER.fullmatch(text):
        return False
    text = narrow(clean(text)).lower()
    has_other_words = any(map(str.isalpha, _VALUE_WORDS.sub("", text)))
    return (any(map(str.isdigit, text)) and not has_other_words) or bool(_CONSTANT.fullmatch(text))


def marked(text: str) -> str:
    """Text for a CSV file that a spreadsheet will save again, with the apostrophes it needs."""
    safe = _defused(text)
    altered = text[:1].isspace() or _passes_for_a_value(text)
    return "'" + safe if altered and not safe.startswith("'") else safe


def _text(value: Any) -> str:
    units = str(value).translate(_STAND_INS).encode("utf-16-le")
    return units[: 2 * _LONGEST_TEXT].decode("utf-16-le", "ignore")


def cell_of(value: Any) -> Any:
    """A number or date, if a spreadsheet can hold the value as one, and otherwise its text."""
    if is_missing(value):
        return None
    if isinstance(value, (bool, np.bool_)):
        return bool(value)
    if isinstance(value, (float, np.floating)) and isfinite(value):
        number = float(str(value))  # as it prints, which is shorter for a float32
        return int(number) if number.is_integer() and abs(number) < 1e15 else number
    if isinstance(value, Integral) and SAFE_INTEGER.fullmatch(str(value)):
        return int(value)
    if isinstance(value, np.datetime64):
        value = value.astype("M8[us]").item() if "1901" < str(value) < "9999" else value
    if isinstance(value, date) and value.year > 1900 and not getattr(value, "tzinfo", None):
        if isinstance(value, datetime):  # perhaps of pandas, whose nanoseconds no cell holds
            value = without_midnight(datetime.combine(value.date(), value.time()))
        return value
    return _text(value)


class Keys:
    """Values that must come back exactly, such as ids: how each is written, and read again.

    No value is written as the text of another, so a cell that equals a value always means it.
    """

    def __init__(self, values: Collection[Any]):
        self._values = values
        self._texts = {str(value): value for value in values}

    def check(self, what: str) -> None:
        """Refuse values that would be written alike, as 1 and "1" would."""
        for value in self._values if len(self._texts) < len(self._values) else ():
            if (other := self._texts[str(value)]) is not value:
                raise ValueError(f"a sheet could not tell the {what} {value!r} and {other!r} apart")

    def cell(self, value: Any, in_csv: bool) -> str | int:
        """How one of the values is written."""
        if type(plain(value)) is int and SAFE_INTEGER.fullmatch(str(value)):
            return int(value)
        text = _text(value).replace("\r", "␍")  # which a spreadsheet would drop
        if in_csv or text[:1].isspace():  # a workbook may be saved as CSV, where padding is lost
            text = marked(text)
        while text != str(value) and text in self._texts:
            text = "'" + text
        return text

    @cached_property
    def _altered(self) -> tuple[list[Any], Matcher]:
        """The values that are written otherwise than they print, and a matcher of those texts."""
        written = {
            (text, at): value
            for at, value in enumerate(self._values)
            for in_csv in (True, False)
            if isinstance(text := self.cell(value, in_csv), str) and text != str(value)
        }
        return list(written.values()), Matcher(text for text, _ in written)

    def value(self, cell: Any) -> Any:
        """The value that was written as this cell; or else the cell itself."""
        texts = self._texts
        if not isinstance(cell, str) or cell in texts:
            return cell
        if not re.search("['’␀-␡\ufffd]", cell) and len(cell) < _LONGEST_TEXT // 2:
            return cell
        values, matcher = self._altered
        if len(found := matcher.find(cell)) == 1:
            return values[found[0]]
        bare = cell.strip().removeprefix("'")  # people type one too, to keep a text as it is
        return bare if bare in texts else cell


def _joined(rows: Iterable[Iterable[Any]]) -> str:
    csv.writer(text := StringIO()).writerows(rows)
    return text.getvalue()


def csv_text(frame: Any) -> str:
    """A DataFrame as CSV, with an apostrophe before any text that could run as a formula."""

    def written(value: Any) -> Any:
        if is_missing(value):
            return ""
        return plain(value) if isinstance(value, Real) else _defused(str(value))

    rows = [frame.columns, *frame.itertuples(index=False)]
    return _joined(map(written, row) for row in rows)


def write_csv(path: FilePath, frame: Any) -> None:
    """Write `csv_text` as UTF-8."""
    Path(path).write_bytes(csv_text(frame).encode())


def csv_sheet(rows: Sequence[Sequence[Cell]], counter: str) -> bytes:
    """A header and rows as a CSV file that people will open in a spreadsheet, and save again.

    Excel takes a file for UTF-8 only if it has a byte-order mark, which plain readers take for part
    of the first name. So where the mark is needed, a column called `counter` comes first.
    """
    cells = [[marked(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
    if (text := _joined(cells)).isascii():
        return text.encode()
    return _joined([n or counter, *row] for n, row in enumerate(cells)).encode("utf-8-sig")
