"""The first stage of reading: a file's header, and its cells as text with their lines."""

import csv
import io
import itertools
import os
import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from hypothesis_classes._data import Matcher, folded

from .numbers import parse_number
from .settings import CsvError, CsvSettings, counted, listed, require_within, shown
from .text import clean, decoded, read_bytes
from .workbook import read_workbook

MOST_CELLS = 20 * 10**6
MOST_COLUMNS = 10_000
ID_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid|key)|index|idx|row([ _.]?(id|no|nr|num|number|index))?|#|n[or]\.?"
    r"|unnamed: [\d.]+|level_0|\.\.\.1)|.*[a-z]I[dD]"
)

_LONGEST_LINE = 10**6
_ROWS_EXAMINED = 200
_CHARACTERS_EXAMINED = 20_000
_SEPARATOR_LINE = re.compile(r'"?sep=([^\r\n])"?[,;\t]*(?:[\r\n]|$)', re.IGNORECASE)
_CODE_FENCE = re.compile(r"```\w*[ \t]*")
_TOTAL = re.compile(r"(grand |sub)?(totals?|totale|sum|summe|gesamt|average|mean):?")
_UNIT = re.compile(r"[(\[][^\d.$€£¥₹][^,;]*[)\]]|[(\[][$€£¥₹][)\]]")
_END = "\0"

IsId: TypeAlias = Callable[[str], bool]


class _Row(NamedTuple):
    line: int
    last_line: int
    cells: list[str]


def skip_option(line: int, last_line: int) -> str:
    """The option that leaves out a whole row."""
    return f"--skip-lines {line}" + f"-{last_line}" * (last_line > line)


class TextTable:
    """A table's cells, as written.

    Attributes
    ----------
    names : list of str
        The header, with a name made up for each column in `unnamed` and each repeat.
    header : dict
        For each of the `names`, what the file calls the column, and its position from 1.
    lines, last_lines : sequence of int
        The lines of the file where each row starts and ends.
    separator : str
        It is empty for a workbook.
    notes : list of str
        What has been assumed or left out so far, for the user to see.
    """

    def __init__(
        self, header: list[str], rows: Iterator[_Row], separator: str, notes: list[str]
    ) -> None:
        self.separator, self.notes = separator, notes
        self.lines, self.last_lines, blocks = array("q"), array("q"), []
        while block := list(itertools.islice(rows, _ROWS_EXAMINED)):
            lines, last_lines, cells = zip(*block, strict=True)
            self.lines.extend(lines)
            self.last_lines.extend(last_lines)
            # One string for a column takes far less memory than one for each cell.
            blocks.append(list(map("\0".join, zip(*cells, strict=True))))
        self._header = [" ".join(clean(name).split()) for name in header]
        self._columns: dict[str, str] = {}
        self.header: dict[str, tuple[str, int]] = {}
        for position, parts in enumerate(zip(*blocks or [[""] * len(header)], strict=True), 1):
            name, column = self._header[position - 1], "\0".join(parts)
            unique = name or f"column {position}"
            while unique in self._columns or (unique != name and unique in self._header):
                unique += f" ({position})"
            if name and unique != name:
                notes.append(f"column {position} repeats a name, so it is called {shown(unique)}")
            if name or clean(column.replace("\0", "")):
                self._columns[unique], self.header[unique] = column, (name, position)
        self.names = list(self._columns)
        self.unnamed = {name for name in self.names if name.startswith("column ")} - {*self._header}

    def last_row(self) -> list[str]:
        """The cells of the last row, by their position in the file."""
        cells = {at: self.cells(name)[-1] for name, (_, at) in self.header.items()}
        return [cells.get(at, "") for at in range(1, len(self._header) + 1)]

    def drop_totals(self) -> None:
        """Leave out a last row of totals."""
        if len(self.lines) > 2 and self._ends_in_totals():
            self.notes.append(f"left out line {self.lines.pop()}, a row of totals")
            self.last_lines.pop()

    def place(self, row: int, name: str) -> str:
        """Where a cell is, as its reader would look for it."""
        if self.separator:
            return f"line {self.lines[row]}"
        from openpyxl.utils import get_column_letter

        return f"cell {get_column_letter(self.header[name][1])}{self.lines[row]}"

    def _ends_in_totals(self) -> bool:
        """Whether the last row starts with a word like "Total" that is no value of its column."""
        parts = (column.rpartition("\0") for column in self._columns.values())
        above, word = next(((a, folded(last)) for a, _, last in parts if clean(last)), ("", ""))
        return bool(_TOTAL.fullmatch(word)) and word not in map(folded, set(above.split("\0")))

    def cells(self, name: str) -> list[str]:
        """The cells of one of the `names`."""
        return self._columns[name].split("\0")[: len(self.lines)]

    def beside(self, name: str, labels: list[str], ids: list[str]) -> "TextTable":
        """A sheet of ids and labels, whose errors point to the rows and that column of this one."""
        rows = map(_Row, self.lines, self.last_lines, map(list, zip(ids, labels, strict=True)))
        sheet = TextTable(["id", "label"], rows, self.separator, [])
        sheet.header["label"] = "label", self.header[name][1]
        return sheet

    def matching(self, name: str) -> list[str]:
        """The `names` that a typed name may mean."""
        return [self.names[j] for j in Matcher(self.names).find(name)]

    def find(self, name: str, source: str, *, first: bool = False) -> str:
        """The column that `source` names. With `first`, a repeated name means its first column."""
        matches = self.matching(name)
        if len(matches) == 1 and (first or self._header.count(matches[0]) < 2):
            return matches[0]
        if matches:
            raise CsvError(f"{source} {shown(name)} fits more than one column: rename one of them")
        numeric = any(parse_number(known, ".") is not None for known in self.names)
        raise CsvError(
            f"{source} {shown(name)} is not a column; the columns are {listed(self.names)}"
            + ("; does the file lack a header?" if numeric else "")
        )


def _separator(lines: list[str], wanted: set[str]) -> str:
    """CleverCSV's choice, among the separators that set the wanted names apart if any does."""

    def sets_apart(separator: str) -> bool:
        rows = (line.replace('"', "").split(separator) for line in head if separator in line)
        return any(wanted <= set(map(folded, cells)) for cells in rows)

    head = list(itertools.islice(filter(str.strip, lines), _ROWS_EXAMINED))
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
        first, inner = parts[0], parts[1:-1]
        if {*map(len, inner)} == {len(cells)} and len(first) == len(cells) - column:
            return is_id is None or all(any(map(is_id, row)) for row in inner)
    return False


def _rows(lines: list[str], separator: str, is_id: IsId | None) -> Iterator[_Row]:
    """The rows that hold anything."""
    # Strict mode would refuse padding after a closing quote, so open quotes are caught here.
    reader = csv.reader(itertools.chain(lines, [_END]), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if reader.line_num > line:
                if cells[-1].endswith(_END):
                    raise CsvError(f"line {line} opens a quote that is never closed")
                if _swallows_rows(cells, separator, is_id):
                    raise CsvError(
                        f"line {line} opens a quote that runs over the rows down to line "
                        f"{reader.line_num}: close it, or remove it"
                    )
            no_row = len(cells) == 1 and (cells[0] == _END or _CODE_FENCE.fullmatch(cells[0]))
            if any(map(clean, cells)) and not no_row:
                yield _Row(line, reader.line_num, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise CsvError(f"line {line}: {error}: is a quote never closed?") from None


def _header_position(head: list[_Row], wanted: set[str]) -> int:
    """The row of the column names: below any titles, and holding the wanted ones if one does."""
    rows = [list(map(folded, row.cells)) for row in head]
    filled = [sum(map(bool, cells)) for cells in rows]
    # One name may be absent, as above the row numbers that pandas and R write.
    enough = max(sorted(filled)[len(filled) // 2] - 1, 2)
    full = [i for i, count in enumerate(filled) if count >= enough]
    top = full[0] if full else len(rows)
    first = next((i for i in [*full, *range(len(rows))] if wanted <= {*rows[i]}), top % len(rows))
    if top < first:
        named = rows[first]
        j = named.index(min(wanted))
        recurs = any(cells[j : j + 1] == [named[j]] for cells in rows[first:] if cells != named)
        numeric = any(parse_number(cell, ".") is not None for cell in named)
        if len(set(rows[top])) == len(rows[top]) >= len(named) and (recurs or numeric):
            return top  # the name is a value in a row of data
    return first


def _with_row_names(header: _Row, below: list[_Row], lines: list[str]) -> _Row:
    """Name the column that R leaves out of its header. Any other would shift the names."""
    longer = all(len(row.cells) == len(header.cells) + 1 for row in below)
    if not (longer and len(below) > 1 and any(clean(row.cells[-1]) for row in below)):
        return header
    firsts, line = [row.cells[0] for row in below], lines[below[0].line - 1]
    # R quotes row names, or else numbers them from 1. Some programs quote every cell.
    quoted = all(lines[row.line - 1].startswith('"') for row in [header, *below])
    all_quoted = line.count('"') >= 2 * len(below[0].cells)
    named = quoted and not (all_quoted and "." in firsts[0]) and len({*firsts}) == len(firsts)
    numbered = firsts == [str(n + 1) for n in range(len(firsts))]
    if named or (numbered and not ID_NAME.fullmatch(clean(header.cells[0]))):
        return header._replace(cells=["row.names", *header.cells])
    raise CsvError(
        f"line {below[0].line} has {len(below[0].cells)} cells, like the rows below it, but the "
        f"header in line {header.line} has {len(header.cells)}: add the missing name (rownames, "
        "first, if rows start with their names), or quote cells that hold the separator"
    )


def _is_units(rows: list[_Row]) -> bool:
    """Whether the first row holds only dashes, and bracketed words unlike the cells below."""
    return all(
        _UNIT.fullmatch(clean(cell)) and not any(s.startswith(("(", "[")) for s in below)
        for cell, *below in itertools.zip_longest(*(row.cells for row in rows), fillvalue="")
        if clean(cell).strip("-–—=")
    )


def _body(
    rows: Iterator[_Row], header: _Row, settings: CsvSettings, pad: bool, notes: list[str]
) -> Iterator[_Row]:
    """The rows at the header's width, without its repeats. With `pad`, a row may end early."""
    names = list(map(clean, header.cells))
    width, needed = len(names), max(j for j, name in enumerate(names) if name) + 1
    last, filled, repeats = header.cells[-1].strip(), list(filter(None, names)), 0
    for row in rows:
        cells = row.cells
        if last in cells[-1] and list(filter(None, map(clean, cells))) == filled:
            repeats += 1
        elif (len(cells) < needed and not pad) or any(map(clean, cells[width:])):
            fix = "complete it" if len(cells) < width else "quote cells that hold the separator"
            skip = "delete it" if settings.in_python else f"pass {skip_option(*row[:2])}"
            raise CsvError(
                f"line {row.line} has {counted(len(cells), 'cell')}, but the header in line "
                f"{header.line} has {width}: {fix}, or {skip} (it starts {shown(cells[0])})"
            )
        else:
            yield row if len(cells) == width else row._replace(cells=(cells + [""] * width)[:width])
    if repeats:
        notes.append(f"left out {counted(repeats, 'repeat')} of the header")


def _text_rows(
    text: str, wanted: set[str], settings: CsvSettings, is_id: IsId | None
) -> tuple[Iterator[_Row], list[str], str]:
    """The rows of a CSV file, its lines, and its separator."""
    stream = io.TextIOWrapper(io.BytesIO(text.rstrip("\r\n").encode()), "utf-8", newline="")
    lines = list(itertools.islice(stream, MOST_CELLS // 2 + 1))  # a table has two columns or more
    require_within(max(map(len, lines), default=0), _LONGEST_LINE, "characters in a line")
    separator, skipped = settings.separator, settings.skip_lines
    if declared := _SEPARATOR_LINE.match(text):
        separator, skipped = separator or declared[1], (*skipped, range(1, 2))
    for part in skipped:  # emptied, so that the other lines keep their numbers
        lines[part.start - 1 : part.stop - 1] = ["\n"] * len(lines[part.start - 1 : part.stop - 1])
    separator = separator or _separator(lines, wanted)
    return _rows(lines, separator, is_id), lines, separator


def _worksheet_rows(data: bytes, wanted: set[str], settings: CsvSettings) -> Iterator[_Row]:
    """The rows of the one worksheet that has the wanted names, or else the only one in use."""
    sheets = {
        title: [
            _Row(line, line, cells)
            for line, cells in enumerate(rows, 1)
            if any(map(clean, cells)) and not any(line in part for part in settings.skip_lines)
        ]
        for title, rows in read_workbook(data, MOST_CELLS).items()
    }
    used = [title for title, rows in sheets.items() if any(len(row.cells) > 1 for row in rows)]
    fitting = [
        title
        for title in used
        if any(wanted <= {*map(folded, row.cells)} for row in sheets[title][:_ROWS_EXAMINED])
    ]
    if len(titles := fitting or used) > 1:
        raise CsvError(
            f"the worksheets {listed(titles)} could each be the table: hide or delete the others"
        )
    rows = sheets[titles[0]] if titles else []
    width = max((len(row.cells) for row in rows), default=0)
    require_within(len(rows) * width, MOST_CELLS, "cells (lines by columns)")
    return (row._replace(cells=row.cells + [""] * (width - len(row.cells))) for row in rows)


def read_table(
    path: str | os.PathLike[str],
    names: Sequence[str],
    settings: CsvSettings,
    is_id: IsId | None = None,
) -> TextTable:
    """Read a CSV file or workbook, or standard input for "-". Its header holds the `names`.

    With `is_id` it is a sheet that has come back, with ids under the first of the `names`. A row
    with an id is then never taken for a title, units or totals, and may lack its last cells.
    """
    notes: list[str] = []
    data, wanted = read_bytes(path), set(map(folded, names))
    if data.startswith(b"PK\x03\x04"):
        rows, lines, separator = _worksheet_rows(data, wanted, settings), list[str](), ""
    else:
        rows, lines, separator = _text_rows(decoded(data, settings, notes), wanted, settings, is_id)
    del data
    head = list(itertools.islice(rows, _ROWS_EXAMINED))
    if not head:
        raise CsvError("the file is empty")
    if all(len(row.cells) == 1 for row in head):
        raise CsvError(
            f"the file has one column, starting {shown(head[0].cells[0])}: "
            f"if something else separates its cells, name it with {settings.option('separator')}"
        )
    position = _header_position(head, wanted)
    header, *below = head[position:]
    ids_at = [
        j for j, name in enumerate(header.cells) if [folded(name)] == [*map(folded, names[:1])]
    ]

    def has_id(cells: list[str]) -> bool:
        return is_id is not None and any(is_id(cells[j]) for j in ids_at or [0] if j < len(cells))

    # Sorting may have moved the header down among the rows.
    above = [row for row in head[:position] if has_id(row.cells)]
    if position > len(above):
        notes.append(f"took line {header.line} as the header, and left out what is above it")
    if len(below) > 2 and not has_id(below[0].cells) and _is_units(below):
        notes.append(f"left out line {below.pop(0).line}, a row of units or dashes")
    header = _with_row_names(header, below, lines)
    require_within(len(header.cells), MOST_COLUMNS, "columns")
    require_within(len(lines) * max(len(header.cells), 2), MOST_CELLS, "cells (lines by columns)")
    body = _body(itertools.chain(above, below, rows), header, settings, bool(is_id), notes)
    table = TextTable(header.cells, body, separator, notes)
    if not (table.lines or is_id):
        raise CsvError("the file has no rows below its header")
    if not (is_id and table.lines and has_id(table.last_row())):
        table.drop_totals()
    return table
