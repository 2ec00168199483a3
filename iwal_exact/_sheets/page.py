"""Every cell of a CSV file or worksheet, before it is known where the table lies among them."""

from collections.abc import Iterable, Sequence
from itertools import islice, zip_longest
from typing import NamedTuple

from hypothesis_classes._support import AnyArray, IntArray

from .text import clean

ROWS_EXAMINED = 200  # for a separator and a header


class Page(NamedTuple):
    """Rows of cells, empty ones included, padded to one width.

    Attributes
    ----------
    columns
        Arrays of objects. A cell is a str, or a float where a workbook holds a number.
    lines
        The line of the file where each row starts, and then the line after the last row.
    lengths
        How many cells each row had before it was padded.
    title, merged
        Of a worksheet: its name, and the top, bottom, left and right of each merged block.
    separator, text
        Of a CSV file: what sets its cells apart, and its lines.
    """

    columns: list[AnyArray]
    lines: IntArray
    lengths: IntArray
    title: str | None = None
    merged: Sequence[tuple[int, int, int, int]] = ()
    separator: str = ""
    text: Sequence[bytes] = ()

    def words(self, row: int) -> list[str]:
        """A row's cells as clean text."""
        return [clean(column[row]) for column in self.columns[: self.lengths[row]]]

    def head(self) -> list[int]:
        """The first rows that hold anything."""
        used = (row for row in range(len(self.lengths)) if any(self.words(row)))
        return list(islice(used, ROWS_EXAMINED))

    def rows_reading(self, words: Iterable[str], rows: IntArray, start: int = 0) -> IntArray:
        """Those of the rows whose cells are these words and then blanks, from column `start` on."""
        for column, word in zip_longest(self.columns[start:], words, fillvalue=""):
            rows = rows[[clean(column[row]) == word for row in rows]]
        return rows
