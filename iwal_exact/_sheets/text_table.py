"""Finding the table on a page: its header, and its rows without titles, units and footers."""

import operator
import re
from collections.abc import Callable, Sequence
from itertools import dropwhile, zip_longest
from statistics import median_high
from typing import Any

import numpy as np

from hypothesis_classes._data import Matcher, folded, object_array
from hypothesis_classes._support import AnyArray, FilePath, IntArray

from .csv_file import IsId, csv_page
from .numbers import parse_number
from .page import ROWS_EXAMINED, Page
from .settings import CsvError, CsvSettings, counted, listed, shown
from .text import as_utf8, clean, read_bytes, text_of
from .workbook import worksheets

ID_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid|key)|index|idx|row([ _.]?(id|no|nr|num|number|index))?|#|n[or]\.?"
    r"|unnamed: [\d.]+|level_0|\.\.\.1)|.*[a-z]I[dD]"
)

_LONGEST_FOOTER = 10  # rows
_TOTAL = re.compile(r"(grand |sub)?(totals?|totale|sum|summe|gesamt|average|mean):?")
# The backticks close a block of Markdown.
_FOOTNOTE = re.compile(r"(data )?(sources?|notes?|filters?|quelle) ?:|\*+ ?\w+ |```")
_UNIT = re.compile(r"[(\[][^\d.$€£¥₹][^,;]*[)\]]|[(\[][$€£¥₹][)\]]")


def skip_option(page: Page, row: int) -> str:
    """The option that leaves out a whole row."""
    first, after = page.lines[row : row + 2]
    return f"--skip-lines {first}" + f"-{after - 1}" * int(after - 1 > first)


def _has_number(words: list[str]) -> bool:
    return any(parse_number(word, ".") is not None for word in words)


class TextTable:
    """A table's cells, as written.

    Attributes
    ----------
    page : Page
    rows : ndarray of int
        Which rows of the page are the table's.
    lines : ndarray of int
        The line of the file where each of them starts.
    names : list of str
        The header, with a name made up for each column that has none, and for each repeat.
    header : dict
        For each of the `names`, what the file calls the column, and its position from 1.
    notes : list of str
        What has been assumed or left out so far, for the user to see.
    is_whole : bool
        Whether the page holds nothing but the header and the rows.
    guessed_code_page : bool
        If so, letters beyond ASCII may be wrong.
    """

    def __init__(
        self, page: Page, header: list[str], rows: IntArray, notes: list[str], guessed: bool
    ):
        self.page = page
        self.rows = rows
        self.lines = page.lines[rows]
        self.notes = notes
        self.is_whole = not notes
        self.guessed_code_page = guessed
        if guessed:
            notes.append("the file is not UTF-8, so it was read as Windows-1252 (see --encoding)")
        self._given = [" ".join(clean(name).split()) for name in header]
        self.header: dict[str, tuple[str, int]] = {}
        for position, name in enumerate(self._given, 1):
            unique = name or f"column {position}"
            while unique in self.header or (unique != name and unique in self._given):
                unique += f" ({position})"
            if name and unique != name:
                notes.append(f"column {position} repeats a name, so it is called {shown(unique)}")
            if name or any(map(clean, page.columns[position - 1][rows])):
                self.header[unique] = header[position - 1], position
        self.names = list(self.header)

    def stored(self, name: str) -> AnyArray:
        """The cells of one of the `names`: text, and floats where a workbook holds numbers."""
        return self.page.columns[self.header[name][1] - 1][self.rows]

    def cells(self, name: str, read: Callable[[Any], Any] = text_of) -> AnyArray:
        """A column's cells, after `read` has been called once on each distinct one."""
        import pandas as pd

        codes, distinct = pd.factorize(self.stored(name))
        return object_array(list(map(read, distinct)))[codes]

    def place(self, row: int, name: str) -> str:
        """Where a cell is, as its reader would look for it."""
        if self.page.separator:
            return f"line {self.lines[row]}"
        from openpyxl.utils import get_column_letter

        return f"cell {get_column_letter(self.header[name][1])}{self.lines[row]}"

    def matching(self, name: str) -> list[str]:
        """The `names` that a typed name may mean."""
        return [self.names[j] for j in Matcher(self.names).find(name)]

    def find(self, name: str, source: str, *, first: bool = False) -> str:
        """The column that `source` names. With `first`, a repeated name means its first column."""
        matches = self.matching(name)
        if len(matches) == 1 and (first or self._given.count(matches[0]) < 2):
            return matches[0]
        if matches:
            raise CsvError(f"{source} {shown(name)} fits more than one column: rename one of them")
        raise CsvError(
            f"{source} {shown(name)} is not a column; the columns are {listed(self.names)}"
            + "; does the file lack a header?" * _has_number(self.names)
        )


def _header_row(page: Page, wanted: set[str]) -> int:
    """The row of the column names: below any titles, and holding the wanted ones if one does."""
    head = {row: list(map(folded, page.words(row))) for row in page.head()}
    filled = {row: sum(map(bool, words)) for row, words in head.items()}
    usual = median_high(filled.values())

    def is_full(row: int) -> bool:
        # Pandas leaves the names above an index blank, however many levels it has.
        names = list(dropwhile(operator.not_, head[row]))
        is_over_index = all(names) and len(head[row]) >= usual > len(names)
        if is_over_index and (len(names) > 1 or _has_number(head.get(row + 1, []))):
            return True
        return filled[row] >= max(usual - 1, 2)  # one other name may be absent

    # The header is the first full row. A later row with the wanted names is taken instead, unless
    # the first looks like a header and the later one like data.
    candidates = [*filter(is_full, head), *head]
    top = candidates[0]
    found = next((row for row in candidates if wanted <= {*head[row]}), top)
    if top < found:
        words = head[found]
        j = words.index(min(wanted))
        below = (cells for row, cells in head.items() if row > found and cells != words)
        recurs = any(cells[j : j + 1] == [words[j]] for cells in below)
        if len({*head[top]}) == len(head[top]) >= len(words) and (recurs or _has_number(words)):
            found = top  # the name is a value in a row of data
    # A name that is merged downwards shows that the other names are in its last row.
    return max([found, *(last for first, last, _, _ in page.merged if first == found)])


def _chosen_page(pages: list[Page], wanted: set[str], settings: CsvSettings) -> Page:
    """The one worksheet whose header fits the wanted names best."""

    def misfit(page: Page) -> tuple[bool, bool]:
        # A codebook has the names too, but below a header of its own.
        row = _header_row(page, wanted)
        return not wanted <= {*map(folded, page.words(row))}, row != _header_row(page, set())

    used = [page for page in pages if len(page.columns) > 1 and page.head()]
    best = [page for page in used if misfit(page) == min(map(misfit, used))]
    if len(best) > 1:
        raise CsvError(
            f"the worksheets {listed(str(page.title) for page in best)} could each be the table: "
            f"name one with {settings.option('worksheet')}"
        )
    return (best or pages)[0]


def _lacks_row_names(page: Page, header: int, below: list[int]) -> bool:
    """Whether the header lacks the name of its first column, as R writes it.

    If any other name is lacking, that reading would shift the names, so doubt is an error.
    """
    width = page.lengths[header]
    rows = list(map(page.words, below))
    if len(rows) < 2 or {*map(len, rows)} != {width + 1} or not any(row[-1] for row in rows):
        return False
    firsts = [row[0] for row in rows]
    lines = [page.text[page.lines[row] - 1] for row in (header, *below)]
    # R quotes row names, or else numbers them from 1. Some programs quote every cell.
    quoted = all(line.startswith(b'"') for line in lines)
    is_quoted_number = lines[1].count(b'"') > 2 * width + 1 and "." in firsts[0]
    named = quoted and not is_quoted_number and len({*firsts}) == len(rows)
    numbered = firsts == [str(n + 1) for n in range(len(rows))]
    if named or (numbered and not ID_NAME.fullmatch(page.words(header)[0])):
        return True
    raise CsvError(
        f"line {page.lines[below[0]]} has {width + 1} cells, like the rows below it, but the "
        f"header in line {page.lines[header]} has {width}: add the missing name (rownames, "
        "first, if rows start with their names), or quote cells that hold the separator"
    )


def _is_units(page: Page, rows: list[int]) -> bool:
    """Whether the first row holds only dashes, and bracketed words unlike the cells below."""
    return all(
        _UNIT.fullmatch(word) and not any(other.startswith(("(", "[")) for other in below)
        for word, *below in zip_longest(*map(page.words, rows), fillvalue="")
        if word.strip("-–—=")
    )


def _footer_length(page: Page, rows: IntArray, has_id: Callable[[int], bool]) -> int:
    """How many of the last rows are totals and footnotes.

    A row of totals starts with a word like "Total" that is no value of its column. A footnote is
    a lone text, where rows have more cells as a rule. It starts like "Source:", or else an empty
    row or the totals set it apart.
    """

    def is_lone(row: int) -> bool:
        return sum(map(bool, page.words(row))) == 1

    length = 0
    for depth in range(1, min(_LONGEST_FOOTER, len(rows) - 2) + 1):
        above = rows[:-depth]
        row = rows[-depth]
        j, word = next((j, folded(word)) for j, word in enumerate(page.words(row)) if word)
        is_total = _TOTAL.fullmatch(word) and word not in map(
            folded, map(text_of, {*page.columns[j][above]})
        )
        is_text = is_lone(row) and np.mean([*map(is_lone, above[:ROWS_EXAMINED])]) < 0.5
        if has_id(row) or not (is_total or is_text):
            break
        after_only_gap = row > above[-1] + 1 and above[-1] - above[0] < len(above)
        if is_total or _FOOTNOTE.match(word) or (after_only_gap and " " in word):
            length = depth
    return length


def _refuse_other_widths(
    page: Page, names: list[str], rows: IntArray, settings: CsvSettings, may_be_short: bool
) -> None:
    """Refuse a row with cells beyond the header's, or that ends before the last name."""
    needed = 0 if may_be_short else max(j for j, name in enumerate(names) if name) + 1
    too_long = ~np.isin(rows, page.rows_reading([], rows, len(names)), kind="table")
    for row in rows[too_long | (page.lengths[rows] < needed)]:
        words = page.words(row)
        fix = "complete it" if len(words) < needed else "quote cells that hold the separator"
        skip = "delete it" if settings.in_python else f"pass {skip_option(page, row)}"
        raise CsvError(
            f"line {page.lines[row]} has {counted(len(words), 'cell')}, but the header has "
            f"{len(names)}: {fix}, or {skip} (it starts {shown(words[0])})"
        )


def read_table(
    path: FilePath,
    names: Sequence[str],
    settings: CsvSettings,
    is_id: IsId | None = None,
) -> TextTable:
    """Read a CSV file or workbook, or standard input for "-". Its header holds the `names`.

    With `is_id` it is a sheet that has come back, with ids under the first of the `names`. A row
    with an id is then never taken for a title, units or a footer, and may lack its last cells.
    """
    data = read_bytes(path)
    wanted = set(map(folded, names))
    guessed = False
    if data.startswith(b"PK\x03\x04"):  # a zip archive
        page = _chosen_page(worksheets(data, settings), wanted, settings)
    else:
        data, guessed = as_utf8(data, settings)
        page = csv_page(data, wanted, settings, is_id)
    if not (head := page.head()):
        raise CsvError("the file is empty")
    if page.lengths[head].max() == 1:
        raise CsvError(
            f"the file has one column, starting {shown(page.words(head[0])[0])}: "
            f"if something else separates its cells, name it with {settings.option('separator')}"
        )
    top = _header_row(page, wanted)
    header = [text_of(column[top]) for column in page.columns[: page.lengths[top]]]
    ids_at = [j for j, name in enumerate(header) if is_id and folded(name) == folded(names[0])]

    def has_id(row: int) -> bool:
        cells = (text_of(page.columns[j][row]) for j in ids_at or [0])
        return is_id is not None and any(map(is_id, cells))

    notes = []
    rows = np.arange(len(page.lengths))
    kept = rows > top
    # Sorting a sheet may have moved its header down among the rows.
    above = [row for row in head if row < top]
    kept[above] = list(map(has_id, above))
    if not kept[above].all():
        notes.append(f"took line {page.lines[top]} as the header, and left out what is above it")
    below = [row for row in head if row > top]
    if len(below) > 2 and not has_id(below[0]) and _is_units(page, below):
        kept[units := below.pop(0)] = False
        notes.append(f"left out line {page.lines[units]}, a row of units or dashes")
    kept[page.rows_reading([], rows)] = False
    if len(repeats := page.rows_reading(map(clean, header), rows[kept])):
        kept[repeats] = False
        notes.append(f"left out {counted(len(repeats), 'repeat')} of the header")
    rows = rows[kept]
    if length := _footer_length(page, rows, has_id):
        rows, footer = np.split(rows, [-length])
        notes.append(f"left out the totals or footnotes from line {page.lines[footer[0]]} on")
    if not (len(rows) or is_id):
        raise CsvError("the file has no rows below its header")

    if _lacks_row_names(page, top, below):
        header.insert(0, "row.names")
    _refuse_other_widths(page, list(map(clean, header)), rows, settings, bool(is_id))
    for first, last, left, right in page.merged:  # a merged value holds under each name above it
        for name, column in list(zip(header, page.columns, strict=True))[left : right + 1]:
            if name:
                column[first : last + 1] = page.columns[left][first : last + 1]
    return TextTable(page, header, rows, notes, guessed)
