"""Reading with pandas, for the usual file in which every line is a whole row.

pandas pads short rows silently and keeps no line numbers, so any other file goes row by row.
"""

import csv
import functools
import io
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from hypothesis_classes._support import FloatArray

from .column import MANY_CATEGORIES, MISSING
from .numbers import is_plain, parse_numbers, readings
from .settings import CsvSettings
from .text import clean, folded


class Measured(NamedTuple):
    """A column of many distinct plain numbers. `text` reads it again, as written."""

    values: FloatArray
    decimal_mark: str
    missing: Counter[str]
    text: Callable[[], str]


def _spelling(top: Sequence[str], settings: CsvSettings) -> tuple[str, str] | None:
    """The decimal mark and the word for missing, if a column's first cells settle both."""
    absent = {word for word in top if folded(word) in MISSING}
    words = list(set(top) - absent)
    if len(words) <= MANY_CATEGORIES or len(absent) > 1 or settings.missing or settings.not_missing:
        return None
    mark, *others = [settings.decimal] if settings.decimal else readings(words)
    plain = is_plain([word.replace(mark or ".", ".") for word in words])
    # pandas makes floats of whole numbers with gaps, which would hide a later 1.000.
    settled = not others and (mark or not absent)
    return (mark, min(absent, default="")) if plain and settled else None


def _measured(values: FloatArray, mark: str, word: str, text: Callable[[], str]) -> Measured:
    n_missing = int(np.isnan(values).sum()) if clean(word) else 0
    return Measured(values, mark, +Counter({clean(word): n_missing}), text)


def as_measured(column: str, settings: CsvSettings) -> str | Measured:
    """A column of a file that went row by row, as numbers if it is plainly that."""
    if spelling := _spelling(column.split("\0", 2 * MANY_CATEGORIES)[:-1], settings):
        (mark, word), cells = spelling, np.array(column.split("\0"), object)
        values, present = np.full(len(cells), np.nan), cells != word
        words = "\0".join(cells[present].tolist())
        if not any(other in words for other in {".", ","} - {mark}):
            numbers = words.replace(",", ".").split("\0")
            values[present] = parse_numbers(numbers, ".") if is_plain(numbers) else np.nan
            if not np.isnan(values[present]).any():
                return _measured(values, mark, word, lambda: column)
    return column


def read_regular(
    data: bytes,
    start: int,
    n_lines: int,
    top: list[list[str]],
    separator: str,
    settings: CsvSettings,
) -> list[str | Measured] | None:
    """The columns of the lines from byte `start` on, of which `top` are the first, or None."""
    import pandas as pd

    spellings = [_spelling(cells, settings) for cells in zip(*top, strict=True)]
    decimal = max((found[0] for found in spellings if found), default="") or "."
    measured = {j: s for j, s in enumerate(spellings) if s and s[0] in ("", decimal)}
    options: dict[str, Any] = {"sep": separator, "engine": "c", "skipinitialspace": True}
    options |= {"header": None, "keep_default_na": False, "skip_blank_lines": False}
    if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):  # it could lose the last bit
        options["float_precision"] = "round_trip"

    def body() -> io.BytesIO:
        file = io.BytesIO(data)  # a slice would be a copy
        file.seek(start)
        return file

    def text(j: int) -> str:
        return "\0".join(pd.read_csv(body(), usecols=[j], dtype=object, **options)[j])

    texts = {j: object for j in range(len(spellings)) if j not in measured}
    absent: Any = {j: [word] for j, (_, word) in measured.items()}
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame: Any = pd.read_csv(
                body(), dtype=texts, na_values=absent, decimal=decimal, **options
            )
    except ValueError:
        return None
    if frame.shape != (n_lines, len(spellings)):
        return None
    columns: list[str | Measured] = []
    for j in range(len(spellings)):
        if j not in measured:
            columns.append("\0".join(frame[j].to_numpy().tolist()))
            continue
        mark, word = measured[j]
        if frame[j].dtype.kind not in ("if" if mark else "i"):  # a stray, or a first decimal mark
            return None
        columns.append(_measured(frame[j].to_numpy(float), mark, word, functools.partial(text, j)))
    # A short row ends in an empty cell, and an empty row starts with one too.
    open_ended = _blank(frame.iloc[:, -1])
    if open_ended.any():
        lines = io.TextIOWrapper(body(), "utf-8", newline="")
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        if _blank(frame[0][open_ended]).any() or set(map(len, rows)) != {len(columns)}:
            return None
    return columns


def _blank(cells: Any) -> Any:
    words = cells.unique() if cells.dtype.kind == "O" else []
    return cells.isna() | cells.isin([word for word in words if not clean(word)])
