"""Writing CSV files that a spreadsheet can open safely."""

import csv
import io
import numbers
import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from hypothesis_classes._data import is_missing, plain

from .cells import Cell, defused, marked

if TYPE_CHECKING:
    import pandas as pd


def _cell(value: Any) -> Any:
    if is_missing(value):
        return ""
    return plain(value) if isinstance(value, numbers.Real) else defused(str(value))


def _joined(rows: Iterable[Iterable[Any]]) -> str:
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def csv_text(frame: "pd.DataFrame") -> str:
    """A table as CSV, with an apostrophe before any text that could run as a formula."""
    rows = [tuple(frame.columns), *frame.itertuples(index=False, name=None)]
    return _joined(map(_cell, row) for row in rows)


def write_csv(path: str | os.PathLike[str], frame: "pd.DataFrame") -> None:
    """Write `csv_text` as UTF-8."""
    with open(path, "w", encoding="utf-8", newline="") as file:
        file.write(csv_text(frame))


def csv_sheet(rows: Sequence[Sequence[Cell]], counter: str) -> bytes:
    """A header and rows as a CSV file that people will open in a spreadsheet, and save again.

    Excel takes a file for UTF-8 only if it has a byte-order mark, which plain readers take for part
    of the first name. So where the mark is needed, a column called `counter` comes first.
    """
    cells = [[marked(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
    if (text := _joined(cells)).isascii():
        return text.encode()
    return _joined([n or counter, *row] for n, row in enumerate(cells)).encode("utf-8-sig")
