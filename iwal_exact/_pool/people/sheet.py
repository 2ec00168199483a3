"""A sheet on its way back: its ids and labels, and a check of its other cells."""

import io
import itertools
import reprlib
import warnings
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from hypothesis_classes._data import (
    Layout,
    Matcher,
    Rows,
    is_blank,
    is_missing,
    is_pandas,
    plain,
    same_cell,
)
from hypothesis_classes._support import AnyArray, IntArray

from ..ids import column_of
from ..ledger import Answers, Ledger
from ..table import PoolTable
from .answers import Checker
from .batch import own_column


def _place(table: PoolTable, sheet: Rows, given: Hashable | None, argument: str) -> int:
    """Where the id or the label is: as `to_frame` named it, even if X has since lost columns."""
    name = given
    if name is None:
        name = own_column(table, argument)
        while own_column(table, f"{name}_") == f"{name}_" and column_of(sheet, f"{name}_"):
            name = f"{name}_"
    place = column_of(sheet, name)
    if place is None and given is None and argument == "id" and table.ids.column is not None:
        place = column_of(sheet, table.ids.column)
    if place is None:
        raise ValueError(
            f"the sheet has no column {name!r}: pass {argument}= one of {list(sheet.names or ())}"
        )
    return place


def _read_as_missing(values: Iterable[Any]) -> list[str]:
    import pandas as pd

    words = [each for each in values if isinstance(each, str) and 0 < len(each.strip()) < 10]
    text = pd.Series(words, name="word").to_csv()
    lost = pd.read_csv(io.StringIO(text, newline=""), dtype=str)["word"].isna()
    return list(itertools.compress(words, lost))


def _refuse_lost_classes(table: PoolTable, cells: AnyArray) -> None:
    """Pandas reads words such as "None" and "NA" as NaN, which cannot be told from a blank."""
    if not any(cell is not None and is_missing(cell) for cell in cells):
        return
    words = _read_as_missing(table.H.classes)
    if words and not _read_as_missing(cells):
        raise ValueError(
            f"pandas reads the label {words[0]!r} as missing, so the sheet's missing labels may be "
            "that: read the file with keep_default_na=False, or fill true blanks with ''"
        )


def _check_cells(
    table: PoolTable, sheet: Rows, own: set[int], lines: IntArray, rows: IntArray, checker: Checker
) -> None:
    """Note each row whose cells in the sheet are not those of the row with its id."""
    whole, returned = table.whole.take(rows), sheet.take(lines).columns()
    names, originals = whole.names or tuple(range(whole.width)), whole.columns()
    matcher, faulty = Matcher(names), set[int]()
    for place, name in enumerate(sheet.names or ()):
        if place in own or len(found := matcher.find(name)) != 1:
            continue
        pairs = zip(originals[found[0]].cells(), returned[place].cells(), strict=True)
        for row, (was, now) in zip(rows.tolist(), pairs, strict=True):
            if row not in faulty and not same_cell(was, now):
                faulty.add(row)
                checker.fault(
                    row,
                    f"its {name!r} is {reprlib.repr(plain(was))}, but the sheet has "
                    f"{reprlib.repr(plain(now))}: the sheet is another table's, or was sorted in "
                    "part; if the cell was edited on purpose, drop that column",
                )


def sheet_answers(
    table: PoolTable, ledger: Ledger, given: Any, id: Hashable | None, label: Hashable | None
) -> Answers:
    """The answers in a filled-in sheet. The ids may be a pandas frame's index."""
    if is_pandas(given, "DataFrame") and given.index.name not in (None, *given.columns):
        given = given.reset_index()
    sheet, checker = Layout().read(given), Checker(table, ledger, "tell")
    if not len(sheet):
        return checker.finish()
    places = _place(table, sheet, id, "id"), _place(table, sheet, label, "label")
    ids, cells = (sheet.columns()[place].cells() for place in places)
    _refuse_lost_classes(table, cells)
    filled = np.array([not is_blank(cell) for cell in cells])
    if not filled.any():
        name = (sheet.names or ())[places[1]]
        warnings.warn(f"the sheet's column {name!r} is blank, so nothing was told", stacklevel=5)
    rows = np.array(list(checker.rows_with(ids, cells, intact=False)), np.int64)
    lines = np.flatnonzero(filled & (rows >= 0))
    _check_cells(table, sheet, set(places), lines, rows[lines], checker)
    for line in lines:
        checker.take(int(rows[line]), cells[line])
    return checker.finish()
