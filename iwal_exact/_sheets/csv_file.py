"""Splitting a CSV file into cells.

The `csv` module does it, since pandas pads short rows silently and keeps no line numbers.
"""

import csv
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice, zip_longest

import numpy as np

from hypothesis_classes._data import folded, object_array

from .page import ROWS_EXAMINED, Page
from .settings import MOST_CELLS, MOST_COLUMNS, CsvError, CsvSettings, require_within

IsId = Callable[[str], bool]

_LONGEST_LINE = 10**6
_CHARACTERS_EXAMINED = 20_000
_SEPARATOR_LINE = re.compile(r'"?sep=([^\r\n])"?[,;\t]*\s*', re.IGNORECASE)  # as Excel reads it
_END = "\0"


def _separator(lines: list[bytes], wanted: set[str]) -> str:
    """CleverCSV's choice, among the separators that set the wanted names apart if any does."""

    def sets_apart(separator: str) -> bool:
        rows = (line.replace('"', "").split(separator) for line in head if separator in line)
        return any(wanted <= set(map(folded, cells)) for cells in rows)

    head = list(islice(filter(str.strip, map(bytes.decode, lines)), ROWS_EXAMINED))
    # A space is a candidate only if nothing else sets the names apart, and it does.
    options = list(filter(sets_apart, "\t;,|")) or [*"\t;,|", *filter(sets_apart, " ")]
    if len(options) == 1:  # which saves a slow import
        return options[0]
    from clevercsv import Detector

    dialect = Detector().detect("".join(head)[:_CHARACTERS_EXAMINED], options)
    return (dialect and dialect.delimiter) or options[0]


def _swallows_rows(cells: list[str], separator: str, is_id: IsId | None) -> bool:
    """Whether a cell of several lines is just what two stray quotes would make of whole rows."""
    for column, cell in enumerate(cells if len(cells) > 1 else ()):
        parts = [line.split(separator) for line in cell.splitlines()] or [[]]
        inner = parts[1:-1]
        if {*map(len, inner)} == {len(cells)} and len(parts[0]) == len(cells) - column:
            return is_id is None or all(any(map(is_id, row)) for row in inner)
    return False


def _rows(
    lines: list[bytes], separator: str, trim: bool, is_id: IsId | None
) -> Iterator[tuple[int, list[str]]]:
    """Each row's cells, after the line where it ends."""
    # Strict mode would refuse padding after a closing quote. So a line is added, which only a
    # quote that is still open can join to a row.
    text = chain(map(bytes.decode, lines), _END)
    reader = csv.reader(text, delimiter=separator, skipinitialspace=trim)
    usual_limit = csv.field_size_limit(_LONGEST_LINE)
    try:
        while (line := reader.line_num + 1) <= len(lines):
            cells = next(reader)
            end = reader.line_num
            if end > len(lines):
                raise CsvError(f"line {line} opens a quote that is never closed")
            if end > line and _swallows_rows(cells, separator, is_id):
                raise CsvError(
                    f"line {line} opens a quote that runs over the rows down to line "
                    f"{end}: close it, or remove it"
                )
            yield end, cells
    except csv.Error as error:
        raise CsvError(f"line {line}: {error}: is a quote never closed?") from None
    finally:
        csv.field_size_limit(usual_limit)


def csv_page(data: bytes, wanted: set[str], settings: CsvSettings, is_id: IsId | None) -> Page:
    """The cells of a text in UTF-8, whose header holds the `wanted` names."""
    lines = data.splitlines(keepends=True) or [b""]
    require_within(max(map(len, lines)), _LONGEST_LINE, "characters in a line")
    separator = settings.separator
    skipped = list(settings.skip_lines)
    if declared := _SEPARATOR_LINE.fullmatch(lines[0].decode()):
        separator = separator or declared[1]
        skipped.append((1, 2))
    for start, stop in skipped:  # emptied, so that the other lines keep their numbers
        lines[start - 1 : stop - 1] = [b"\r\n" for _ in lines[start - 1 : stop - 1]]
    separator = separator or _separator(lines, wanted)

    rows = []
    starts = [1]
    width = 1
    for end, cells in _rows(lines, separator, not settings.padded, is_id):
        rows.append(cells)
        starts.append(end + 1)
        width = max(width, len(cells))
        require_within(width, MOST_COLUMNS, "columns")
        require_within(len(rows) * width, MOST_CELLS, "cells (lines by columns)")
    columns = list(map(object_array, zip_longest(*(row or [""] for row in rows), fillvalue="")))
    lengths = np.fromiter(map(len, rows), int)
    return Page(columns, np.array(starts), lengths, separator=separator, text=lines)
