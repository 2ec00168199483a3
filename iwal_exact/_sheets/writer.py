"""Writing tables that a spreadsheet can open safely."""

import csv
import numbers
import os
import re
from typing import TYPE_CHECKING, Any

from hypothesis_classes._data import is_missing, plain

from .text import clean, narrow

if TYPE_CHECKING:
    import pandas as pd

# Where the list separator is a semicolon or tab, a spreadsheet starts a new cell after one.
_CELL_START = re.compile(r"(?<=[;\t\r\n])")


def _defused(text: str) -> str:
    formula = narrow(clean(text)).lstrip('"').startswith(("=", "+", "-", "@"))
    return f"'{text}" if formula else text


def _cell(value: Any) -> Any:
    if is_missing(value):
        return ""
    if isinstance(value, numbers.Real):
        return plain(value)
    return "".join(map(_defused, _CELL_START.split(str(value))))


def write_csv(path: str | os.PathLike[str], frame: "pd.DataFrame") -> None:
    """Write UTF-8 CSV, with an apostrophe before any text that could run as a formula."""
    with open(path, "w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, frame.columns))
        writer.writerows(map(_cell, row) for row in frame.itertuples(index=False, name=None))
