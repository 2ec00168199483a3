"""Excel workbooks: a sheet to fill in, and any worksheet's cells as text."""

import datetime as dt
import io
import math
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any

from .cells import Cell
from .settings import CsvError, require_within
from .text import MOST_BYTES

_TEXT_FORMAT = "@"
_NARROWEST, _WIDEST, _TALLEST = 8, 60, 27  # in characters, and lines
_LINE_HEIGHT = 15
_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")  # Excel reads _x0041_ as the letter A
_ESCAPED = re.compile("_x(000D|005F)_")  # a carriage return, or an underscore


def _put(sheet: Any, row: int, column: int, value: Cell) -> Any:
    if not isinstance(value, str):
        return sheet.cell(row, column, value)
    cell = sheet.cell(row, column, _ESCAPE.sub("_x005F_", re.sub("\r\n?", "\n", value)))
    cell.data_type = "s"  # openpyxl takes "=1+1" for a formula, and "#N/A" for an error
    cell.number_format = _TEXT_FORMAT  # so that it stays text when it is edited
    return cell


def _lengths(value: Cell) -> list[int]:
    return [len(line) for line in str(value).split("\n")]


def _add_list(book: Any, cells: str, choices: Sequence[Cell]) -> None:
    from openpyxl.worksheet.datavalidation import DataValidation

    # A list written into the rule itself could hold no comma, and only 255 characters.
    listed = book.create_sheet("classes")
    listed.sheet_state = "hidden"
    for row, choice in enumerate(choices, 1):
        _put(listed, row, 1, str(choice))
    rule = DataValidation("list", f"classes!$A$1:$A${len(choices)}", allow_blank=True)
    rule.showErrorMessage, rule.error = True, "Choose a label from the list, or leave it blank."
    rule.add(cells)
    book.active.add_data_validation(rule)


def workbook_sheet(rows: Sequence[Sequence[Cell]], choices: Sequence[Cell]) -> bytes:
    """A header and rows as a workbook. The last column is to be filled in, from any `choices`."""
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Border, Font, PatternFill, Side

    book = Workbook()
    sheet = book.active
    sheet.title, sheet.freeze_panes = "batch", "B2"
    wrapped, line = Alignment("left", "top", wrap_text=True), Border(bottom=Side("thin", "D9D9D9"))
    for n, row in enumerate(rows, 1):
        for column, value in enumerate(row, 1):
            cell = _put(sheet, n, column, value)
            cell.alignment, cell.border = wrapped, line
        lines = max(sum(math.ceil(k / _WIDEST) or 1 for k in _lengths(value)) for value in row)
        sheet.row_dimensions[n].height = min(lines, _TALLEST) * _LINE_HEIGHT
    columns = [list(column) for column in zip(*rows, strict=True)]
    columns[-1] += choices or [" " * (_WIDEST // 2)]
    bold, grey = Font(name="Calibri", size=11, bold=True), PatternFill("solid", fgColor="E7E6E6")
    for head, values in zip(sheet[1], columns, strict=True):
        head.font, head.fill = bold, grey
        longest = max(max(_lengths(value)) for value in values if value is not None)
        width = min(max(longest, _NARROWEST), _WIDEST) + 4  # with room for the filter's button
        sheet.column_dimensions[head.column_letter].width = width
    last = sheet.cell(1, len(columns)).column_letter
    yellow = PatternFill("solid", fgColor="FFF9E5")
    for cell in sheet[last][1:]:
        cell.number_format, cell.fill = _TEXT_FORMAT, yellow
    sheet.auto_filter.ref = sheet.dimensions  # so that sorting moves whole rows
    sheet.print_title_rows, sheet.page_setup.orientation = "1:1", "landscape"
    sheet.sheet_properties.pageSetUpPr.fitToPage, sheet.page_setup.fitToHeight = True, 0
    if choices and len(rows) > 1:
        _add_list(book, f"{last}2:{last}{len(rows)}", choices)
    book.save(content := io.BytesIO())
    return content.getvalue()


def _text(value: Any) -> str:
    if isinstance(value, dt.datetime) and value.time() == dt.time():
        value = value.date()
    text = "" if value is None else str(value)
    return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), text).replace("\0", "")


def _cells(data: bytes, results: bool, most_cells: int) -> Iterator[tuple[str, list[Any]]]:
    """The title and rows of each visible worksheet, with formulas or with their stored results."""
    from openpyxl import load_workbook

    count = 0
    for sheet in load_workbook(io.BytesIO(data), read_only=True, data_only=results).worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # some programs state them wrongly
            rows = []
            for row in sheet.iter_rows():
                require_within(count := count + len(row) + 1, most_cells, "cells")
                rows.append([(cell.value, cell.data_type) for cell in row])
            yield sheet.title, rows


def read_workbook(data: bytes, most_cells: int) -> dict[str, list[list[str]]]:
    """The rows of each visible worksheet. A formula gives its stored result, or else itself."""
    try:
        size = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
        require_within(size, MOST_BYTES, "bytes of text")
        with warnings.catch_warnings(action="ignore"):  # about features that we do not read
            sheets = dict(_cells(data, False, most_cells))
            if any(kind == "f" for rows in sheets.values() for row in rows for _, kind in row):
                for title, rows in _cells(data, True, most_cells):
                    for row, results in zip(sheets[title], rows, strict=True):
                        pairs = zip(row, results, strict=True)
                        row[:] = [own if new == (None, "n") else new for own, new in pairs]
    except (CsvError, MemoryError, ImportError):
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise CsvError(
            f"the file is a damaged workbook, or another kind of archive ({error}): "
            "save it as .xlsx or as CSV"
        ) from error
    return {
        title: [[_text(value) for value, _ in row] for row in rows]
        for title, rows in sheets.items()
    }
