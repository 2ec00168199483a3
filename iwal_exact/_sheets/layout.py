"""Finding the table in a file's text: its separator, its header and its rows."""

import csv
import io
import itertools
import re
from array import array
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hypothesis_classes._support import IntArray

from .numbers import parse_number
from .regular import Measured, as_measured, read_regular
from .settings import CsvError, CsvSettings, counted, require_within, shown
from .text import clean, folded

MOST_CELLS = 20 * 10**6
MOST_COLUMNS = 10_000

_SEPARATORS = "\t;,|"  # in order of preference: cells often hold commas, and seldom tabs
_ROWS_EXAMINED = 200
_CHARACTERS_EXAMINED = 20_000
_LONGEST_LINE = 10**6
# Few enough that a block's lists are gone before the garbage collector looks at them.
_ROWS_PER_BLOCK = 128
_SEPARATOR_LINE = re.compile(r'"?sep=([^\r\n])"?[,;\t]*(?:[\r\n]|$)', re.IGNORECASE)
_CODE_FENCE = re.compile(r"^```\w*[ \t]*(?=\r?$)", re.MULTILINE)
_TOTAL = re.compile(r"(grand |sub)?(totals?|totale|sum|summe|gesamt|average|mean):?")
_UNIT = re.compile(r"[(\[][^\d.$€£¥₹][^,;]*[)\]]|[(\[][$€£¥₹][)\]]")
_END = "\0"

Row = tuple[int, list[str]]  # the line where it starts, and its cells


class Cells(NamedTuple):
    """A table. A column of text is its cells joined by NUL, which takes little memory."""

    header: list[str]
    columns: Sequence[str | Measured]
    lines: IntArray
    separator: str


def _lines(data: bytes, skipped: tuple[range, ...] = ()) -> Iterator[str]:
    """The lines, with the skipped ones left empty to keep the numbering."""
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="")
    if not skipped:
        return lines
    return ("\n" if any(n in part for part in skipped) else s for n, s in enumerate(lines, 1))


def _separator(lines: Iterator[str], known_name: str) -> str:
    """CleverCSV's choice, among the separators that set the known name apart if any does."""
    head = list(itertools.islice(filter(str.strip, lines), _ROWS_EXAMINED))
    naming = [folded(line.replace("\t", "\0")) for line in head]  # folding would lose tabs

    def shows_name(separator: str) -> bool:
        edge = re.escape(separator.replace("\t", "\0"))
        cell = f' ?"?{re.escape(known_name)}"? ?'
        return any(map(re.compile(f"{edge}{cell}({edge}|$)|^{cell}{edge}").search, naming))

    options = list(filter(shows_name, _SEPARATORS)) or [*_SEPARATORS, *filter(shows_name, " ")]
    if len(options) == 1 or not head:
        return options[0]
    from clevercsv import Detector

    dialect = Detector().detect("".join(head)[:_CHARACTERS_EXAMINED], options)
    return (dialect and dialect.delimiter) or options[0]


def _rows(lines: Iterator[str], separator: str) -> Iterator[Row]:
    """The rows that hold anything."""
    # Strict mode would refuse padding after a closing quote, so open quotes are caught here.
    reader = csv.reader(itertools.chain(lines, [_END]), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line:
                _check_quotes(cells, separator, line, reader.line_num)
            if cells and (cells[0][:1].isalnum() or (any(map(clean, cells)) and cells != [_END])):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise CsvError(f"line {line}: {error}: is a quote never closed?") from None


def _check_quotes(cells: list[str], separator: str, first: int, last: int) -> None:
    """Refuse a row of several lines if the whole lines inside a cell all look like rows."""
    if cells[-1].endswith(_END):
        raise CsvError(f"line {first} opens a quote that is never closed")
    inner = ({line.count(separator) for line in cell.splitlines()[1:-1]} for cell in cells)
    if len(cells) > 1 and {len(cells) - 1} in inner:
        raise CsvError(
            f"line {first} opens a quote that runs over the rows down to line {last}: "
            "close it, or remove it"
        )


def _header_position(head: list[Row], known_name: str) -> int:
    """The row of the column names: below any titles, and holding the known name if one does."""
    rows = [[folded(cell) for cell in cells] for _, cells in head]
    filled = [sum(map(bool, cells)) for cells in rows]
    # One name may be absent, as above the row numbers that pandas and R write.
    enough = max(sorted(filled)[len(filled) // 2] - 1, 2)
    full = [i for i, count in enumerate(filled) if count >= enough]
    top = full[0] if full else len(rows)
    first = next((i for i in [*full, *range(len(rows))] if known_name in rows[i]), top % len(rows))
    if top < first:
        named, j = rows[first], rows[first].index(known_name)
        recurs = any(cells[j : j + 1] == [known_name] for cells in rows[first:] if cells != named)
        numeric = any(parse_number(cell, ".") is not None for cell in named)
        if len(set(rows[top])) == len(rows[top]) >= len(named) and (recurs or numeric):
            return top  # the name is a value in a row of data
    return first


def _has_row_names(names: list[str], below: list[Row]) -> bool:
    """Whether each row starts with a name of its own that the header lacks, as R writes them."""
    rows = [cells for _, cells in below]
    longer = all(len(cells) == len(names) + 1 for cells in rows)
    distinct = len({cells[0] for cells in rows}) == len(rows) > 1
    return longer and distinct and any(clean(cells[-1]) for cells in rows)


def _body(
    rows: Iterator[Row], header: Row, lines: "array[int]", notes: list[str]
) -> Iterator[list[str]]:
    """Each row's cells at the header's width. Its line goes into `lines`."""
    names = list(map(clean, header[1]))
    width, needed = len(names), max(j for j, name in enumerate(names) if name) + 1
    last, filled, repeats = header[1][-1].strip(), list(filter(None, names)), 0
    for line, cells in rows:
        if last in cells[-1] and list(filter(None, map(clean, cells))) == filled:
            repeats += 1
            continue
        if len(cells) != width:
            if len(cells) < needed or any(map(clean, cells[width:])):
                fix = "complete it" if len(cells) < width else "quote cells that hold the separator"
                raise CsvError(
                    f"line {line} has {counted(len(cells), 'cell')}, but the header in line "
                    f"{header[0]} has {width}: {fix}, or pass --skip-lines {line} "
                    f"(it starts {shown(cells[0])})"
                )
            cells = (cells + [""] * width)[:width]
        lines.append(line)
        yield cells
    if repeats:
        notes.append(f"left out {counted(repeats, 'repeat')} of the header")


def _is_units(columns: list[str]) -> bool:
    """Whether the first row holds only dashes, and bracketed words unlike the cells below."""
    tops = (list(map(clean, column.split("\0", _ROWS_EXAMINED)[:-1])) for column in columns)
    return all(
        _UNIT.fullmatch(cell) and not any(other.startswith(("(", "[")) for other in below)
        for cell, *below in tops
        if cell.strip("-–—=")
    )


def _is_totals(columns: list[str]) -> bool:
    """Whether the last row starts with a word like "Total" that is no value of its column."""
    parts = (column.rpartition("\0") for column in columns)
    above, word = next(((a, folded(last)) for a, _, last in parts if clean(last)), ("", ""))
    return bool(_TOTAL.fullmatch(word)) and word not in map(folded, set(above.split("\0")))


def _may_hold_extra_rows(columns: list[str | Measured], names: list[str]) -> bool:
    """Whether units, totals or a repeat of the header could be among the rows."""
    texts = {j: column for j, column in enumerate(columns) if isinstance(column, str)}
    repeats = all(j in texts and clean(name) in texts[j] for j, name in enumerate(names) if name)
    return (
        repeats
        or _is_totals([*texts.values()])
        or (len(texts) == len(names) and _is_units([*texts.values()]))
    )


def find_cells(text: str, settings: CsvSettings, known_column: str, notes: list[str]) -> Cells:
    """Split text into a table. `known_column` is a name that its header should hold."""
    data = (_CODE_FENCE.sub("", text) if "`" in text else text).encode()
    data = data.rstrip(b"\r\n") if data.endswith((b"\n\n", b"\n\r\n")) else data
    lengths = np.fromiter(map(len, itertools.islice(_lines(data), MOST_CELLS + 1)), np.int32)
    require_within(lengths.max(initial=0), _LONGEST_LINE, "characters in a line")
    known_name, separator, skipped = folded(known_column), settings.separator, settings.skip_lines
    if declared := _SEPARATOR_LINE.match(text):
        separator, skipped = separator or declared[1], (*skipped, range(1, 2))
    separator = separator or _separator(_lines(data, skipped), known_name)
    rows = _rows(_lines(data, skipped), separator)
    head = list(itertools.islice(rows, _ROWS_EXAMINED))
    if not head:
        raise CsvError("the file is empty")
    if all(len(cells) == 1 for _, cells in head):
        raise CsvError(
            f"the file has one column, starting {shown(head[0][1][0])}: "
            "if something else separates its cells, name it with --separator"
        )
    position = _header_position(head, known_name)
    (header_line, names), below = head[position], head[position + 1 :]
    if position:
        notes.append(f"took line {header_line} as the header, and left out what is above it")
    if _has_row_names(names, below):
        names = ["row.names", *names]
    require_within(len(names), MOST_COLUMNS, "columns")
    require_within(len(lengths) * len(names), MOST_CELLS, "cells (lines times columns)")

    top = [cells for _, cells in below]
    even = len(top) > 2 and {len(cells) for cells in top} == {len(names)}
    if even and all(part.stop <= below[0][0] for part in skipped):
        first = below[0][0]
        start = sum(len(line.encode()) for line in itertools.islice(_lines(data), first - 1))
        lines = np.arange(first, len(lengths) + 1)
        quick = read_regular(data, start, len(lines), top, separator, settings)
        if quick and not _may_hold_extra_rows(quick, names):
            return Cells(names, quick, lines, separator)

    numbers, blocks = array("q"), []
    body = _body(itertools.chain(below, rows), (header_line, names), numbers, notes)
    while block := list(itertools.islice(body, _ROWS_PER_BLOCK)):
        blocks.append(list(map("\0".join, zip(*block, strict=True))))
    if not blocks:
        raise CsvError(f"the file has no rows below its header in line {header_line}")
    columns, lines = list(map("\0".join, zip(*blocks, strict=True))), np.array(numbers)
    if len(numbers) > 2 and _is_units(columns):
        notes.append(f"left out line {lines[0]}, a row of units or dashes")
        columns, lines = [column.partition("\0")[2] for column in columns], lines[1:]
    if len(numbers) > 2 and _is_totals(columns):
        notes.append(f"left out line {lines[-1]}, a row of totals")
        columns, lines = [column.rpartition("\0")[0] for column in columns], lines[:-1]
    return Cells(names, [as_measured(column, settings) for column in columns], lines, separator)
