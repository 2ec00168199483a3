"""Excel workbooks: openpyxl writes a sheet to fill in, and calamine reads worksheets."""

import re
from collections.abc import Sequence
from io import BytesIO
from math import ceil
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from python_calamine import CalamineError, CellError, SheetVisibleEnum, load_workbook

from hypothesis_classes._data import Matcher

from .cells import Cell
from .page import Page
from .settings import (
    BLANKS,
    MOST_BYTES,
    MOST_CELLS,
    CsvError,
    CsvSettings,
    listed,
    require_within,
    shown,
)
from .text import without_midnight

_TEXT_FORMAT = "@"
_NARROWEST, _WIDEST = 8, 60  # in characters
_MOST_LINES = 27  # which fill the tallest row that Excel allows
_LINE_HEIGHT = 15
_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")  # Excel reads _x0041_ as the letter A
_FORMULA = re.compile(rb"<(\w+:)?f[ />]")  # its element, which calamine does not report


def _put(sheet: Any, row: int, column: int, value: Cell) -> Any:
    if not isinstance(value, str):
        return sheet.cell(row, column, value)
    cell = sheet.cell(row, column, _ESCAPE.sub("_x005F_", re.sub("\r\n?", "\n", value)))
    cell.data_type = "s"  # openpyxl takes "=1+1" for a formula, and "#N/A" for an error
    cell.number_format = _TEXT_FORMAT  # so that it stays text when it is edited
    return cell


def _lengths(value: Cell) -> list[int]:
    return [len(line) for line in str(value).split("\n")]


def workbook_sheet(rows: Sequence[Sequence[Cell]], choices: Sequence[Cell]) -> bytes:
    """A header and rows as a workbook. The last column is to be filled in, from any `choices`."""
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font, PatternFill
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook()
    sheet = book.active
    sheet.title = "batch"
    wrapped = Alignment("left", "top", wrap_text=True)
    for n, row in enumerate(rows, 1):
        for column, value in enumerate(row, 1):
            cell = _put(sheet, n, column, value)
            cell.alignment = wrapped
        lines = max(sum(ceil(k / _WIDEST) or 1 for k in _lengths(value)) for value in row)
        sheet.row_dimensions[n].height = min(lines, _MOST_LINES) * _LINE_HEIGHT
        cell.number_format = _TEXT_FORMAT  # so that a label stays as it is typed
        cell.fill = PatternFill("solid", fgColor="FFF9E5")
    columns = [list(column) for column in zip(*rows, strict=True)]
    columns[-1] += choices or [" " * (_WIDEST // 2)]
    for head, values in zip(sheet[1], columns, strict=True):
        head.font = Font("Calibri", 11, bold=True)
        longest = max(max(_lengths(value)) for value in values)
        width = min(max(longest, _NARROWEST), _WIDEST) + 4  # with room for the filter's button
        sheet.column_dimensions[head.column_letter].width = width
    sheet.freeze_panes = "B2"
    sheet.auto_filter.ref = sheet.dimensions  # so that sorting moves whole rows
    if choices and len(rows) > 1:
        # A drop-down list written into its rule could hold no comma, and only 255 characters.
        hidden = book.create_sheet("classes")
        hidden.sheet_state = "hidden"
        for n, choice in enumerate(choices, 1):
            _put(hidden, n, 1, str(choice))
        sheet.add_data_validation(
            DataValidation(
                "list",
                f"classes!$A$1:$A${len(choices)}",
                sqref=f"{cell.column_letter}2:{cell.coordinate}",
                allow_blank=True,
                showErrorMessage=True,
                error="Choose a label from the list, or leave it blank.",
            )
        )
    book.save(content := BytesIO())
    return content.getvalue()


def _as_text(cell: Any) -> str:
    """A date, truth value or error, as a text that has only one reading."""
    if isinstance(cell, CellError):
        return cell.value if cell.value.lower() in BLANKS else "#N/A"
    return str(without_midnight(cell))


def _page(sheet: Any, settings: CsvSettings) -> Page:
    require_within(sheet.total_height * sheet.total_width, MOST_CELLS, "cells (lines by columns)")
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True) or [[""]]
    cells = np.array(
        [[cell if type(cell) in (str, float) else _as_text(cell) for cell in row] for row in rows],
        object,
    )
    merged = []
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        # A merged value holds for each of its rows. Whether it also holds for each of its columns
        # is known once the header is, since titles are merged too.
        block = cells[top : bottom + 1, left : right + 1]
        block[:, :1] = block[:1, :1]
        merged.append((top, bottom, left, right))
    for start, stop in settings.skip_lines:
        cells[start - 1 : stop - 1] = ""
    lengths = np.full(len(cells), cells.shape[1])
    return Page(list(cells.T), np.arange(len(cells) + 1) + 1, lengths, sheet.name, merged)


def worksheets(data: bytes, settings: CsvSettings) -> list[Page]:
    """The worksheet that the settings name, or else each visible one.

    A formula gives its stored result. Without one, it is blank.
    """
    try:
        size = sum(part.file_size for part in ZipFile(BytesIO(data)).infolist())
        require_within(size, MOST_BYTES, "bytes of text")
        book = load_workbook(BytesIO(data))
        places = Matcher(book.sheet_names).find(settings.worksheet or settings.last_worksheet)
        if settings.worksheet and not places:
            raise CsvError(
                f"there is no worksheet {shown(settings.worksheet)}; the workbook has "
                f"{listed(book.sheet_names)}"
            )
        visible = [
            place
            for place, sheet in enumerate(book.sheets_metadata)
            if sheet.visible == SheetVisibleEnum.Visible
        ]
        return [
            _page(book.get_sheet_by_index(place, load_merged_cells=True), settings)
            for place in places or visible
        ]
    except (CalamineError, BadZipFile, NotImplementedError) as error:  # an unknown zip version
        raise CsvError(
            f"the file is a damaged workbook, or another kind of archive ({error}): "
            "save it as .xlsx or as CSV"
        ) from error


def has_additions(data: bytes) -> bool:
    """Whether a workbook has more than one table's values: other pages, comments or formulas."""
    archive = ZipFile(BytesIO(data))
    return sum(bool(page.head()) for page in worksheets(data, CsvSettings())) > 1 or any(
        "comment" in part.lower() or ("sheet" in part and _FORMULA.search(archive.read(part)))
        for part in archive.namelist()
    )
