"""A file's columns by name, as labels, numbers or features."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from hypothesis_classes._data import object_array
from hypothesis_classes._support import AnyArray, FloatArray

from .column import MANY_CATEGORIES, Column, Context
from .layout import Cells, find_cells
from .numbers import parse_number
from .regular import Measured
from .settings import CsvError, CsvSettings, counted, listed, shown
from .text import clean, folded, read_text

if TYPE_CHECKING:
    import pandas as pd

_MOST_WHOLE_NUMBER_CLASSES = 30
_MOST_FRACTIONAL_CLASSES = 10
_FEWEST_IDS = 20
# What R, pandas, Arrow and polars call the names of the rows: never a feature, whatever they hold.
_ROW_NAMES = re.compile(r"\.?row[ _.]?names?|__index_level_\d+__", re.IGNORECASE)
_ID_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid|key)|index|idx|row([ _.]?(id|no|nr|num|number|index))?|#|n[or]\.?"
    r"|unnamed: [\d.]+|level_0|\.\.\.1)|.*[a-z]I[dD]"
)
_CODE = re.compile(r"0\d+|\d{16,}")


class Table:
    """The table in a file. Columns are interpreted on request, so unused ones cannot fail.

    Attributes
    ----------
    names : list of str
    lines : ndarray of int
        The line of the file where each row starts.
    notes : list of str
        What has been assumed or left out so far, for the user to see.
    """

    def __init__(self, cells: Cells, settings: CsvSettings, notes: list[str]) -> None:
        self.lines, self.notes = cells.lines, notes
        self._context = Context(settings, cells.lines, cells.separator, self._marks, self._note)
        self._cells: dict[str, str | Measured] = {}
        self._unnamed: set[str] = set()
        given = [" ".join(clean(name).split()) for name in cells.header]
        self._repeated = {name for name, count in Counter(given).items() if count > 1}
        for position, (name, column) in enumerate(zip(given, cells.columns, strict=True), 1):
            if not name and isinstance(column, str) and not clean(column.replace("\0", "")):
                continue
            unique = name or f"column {position}"
            while unique in self._cells or (unique != name and unique in given):
                unique += f" ({position})"
            if not name:
                self._unnamed.add(unique)
            elif unique != name:
                self._note(f"column {position} repeats a name, so it is called {shown(unique)}")
            self._cells[unique] = column
        self.names = list(self._cells)
        self._categorical = {self.find(name, "--categorical") for name in settings.categorical}
        self._ignored = {self.find(name, "--ignore") for name in settings.ignore}
        self._kept = {self.find(name, "--keep") for name in settings.keep}
        self._evident_marks: set[str] | None = None

    def __len__(self) -> int:
        return len(self.lines)

    def _note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def _column(self, name: str) -> Column:
        cells = self._cells[name]
        text = cells if isinstance(cells, str) else cells.text()
        return Column(name, text, self._context, name in self._categorical)

    def _marks(self) -> set[str]:
        """The decimal marks of the columns that can be read in only one way."""
        if self._evident_marks is None:
            marks = map(self._possible_marks, set(self.names) - self._ignored)
            self._evident_marks = {found[0] for found in marks if found in (["."], [","])}
        return self._evident_marks

    def _possible_marks(self, name: str) -> list[str]:
        if isinstance(cells := self._cells[name], Measured) and name not in self._categorical:
            return [cells.decimal_mark]
        column = self._column(name)
        return list(column.number_readings) if column.holds_numbers else []

    def matching(self, name: str) -> list[str]:
        """The column of exactly that name, or else those that differ in case or padding."""
        return (
            [name] if name in self.names else [n for n in self.names if folded(n) == folded(name)]
        )

    def find(self, name: str, option: str) -> str:
        """The file's own spelling of the column that an option names."""
        matches = self.matching(name)
        if len(matches) == 1 and (matches[0] not in self._repeated or option == "--ignore"):
            return matches[0]
        if matches:
            raise CsvError(f"{option} {shown(name)} fits more than one column: rename one of them")
        numeric = any(parse_number(known, ".") is not None for known in self.names)
        raise CsvError(
            f"{option} {shown(name)} is not a column; the columns are {listed(self.names)}"
            + ("; does the file lack a header?" if numeric else "")
        )

    def numbers(self, name: str) -> FloatArray:
        """A column that must be numeric, with NaN where it is missing."""
        return self._column(name).numbers()

    def labels(self, name: str) -> AnyArray:
        """A column of classes, as objects: all int, all float or all str, and None if missing."""
        column = self._column(name)
        if not column.words:
            raise CsvError(f"the label column {shown(name)} is empty")
        for word in column.perhaps_missing():
            text = shown(column.words[word])
            raise CsvError(
                f"{column.where(word)}, which could be a class or mean no label: "
                f"pass --not-missing {text} or --missing {text}"
            )
        if column.holds_numbers and not any(map(_CODE.fullmatch, column.words)):
            labels, most = _numeric_labels(column.numbers())
            self._report_equal_numbers(column, refuse=most == _MOST_FRACTIONAL_CLASSES)
        else:
            labels, most = column.categories(), len(self)
        n_classes, n_labelled = len(set(labels) - {None}), int(column.counts.sum())
        mostly_distinct = n_classes > max(n_labelled / 2, 5) or n_classes == n_labelled > 3
        if not column.as_written and (mostly_distinct or n_classes > most or column.holds_dates):
            kind = (
                "an id or a measurement" if column.holds_numbers else "an id, a date or free text"
            )
            raise CsvError(
                f"the label column {shown(name)} has {counted(n_classes, 'distinct value')} in "
                f"{counted(n_labelled, 'row')}, so it looks like {kind}, not classes: choose "
                f"another column, or pass --categorical {shown(name)}"
            )
        return labels

    def features(self, exclude: Iterable[str]) -> "pd.DataFrame":
        """The other columns as floats, dates or categories, without the ignored and the ids."""
        import pandas as pd

        unwanted = self._ignored | set(exclude)
        columns = {}
        for name in self.names:
            values = None if name in unwanted else self._feature(name)
            if values is not None:
                self._report_row_numbers(name, values)
                columns[name] = pd.Series(values, dtype=values.dtype)
        if not columns:
            raise CsvError(
                "no column is left to learn from" + "".join(f"; {note}" for note in self.notes)
            )
        return pd.DataFrame(columns)

    def _feature(self, found: str) -> AnyArray | None:
        cells = self._cells[found]
        if isinstance(cells, Measured) and not (
            found in self._categorical or self._has_id_name(found)
        ):
            self._context.note_missing(found, cells.missing)
            return cells.values
        column = self._column(found)
        name, n_words = shown(found), len(column.words)
        if not n_words:
            self._note(f"left out column {name}, which is empty")
            return None
        if not column.as_written and column.name not in self._kept and self._is_id(column):
            self._note(f"left out column {name}, which looks like an id or free text (see --keep)")
            return None
        if column.holds_numbers:
            values = column.numbers()
            if len(column.words) <= MANY_CATEGORIES and any(map(_CODE.fullmatch, column.words)):
                self._report_equal_numbers(column, refuse=False)
            return values
        if column.holds_dates:
            return column.dates()
        if not column.as_written and n_words > _FEWEST_IDS:
            digits = sum(word[0].isdigit() for word in column.words) > n_words / 2
            if digits or n_words > MANY_CATEGORIES:
                self._note(
                    f"column {name} was read as {n_words:,} unordered categories, "
                    f"such as {shown(column.words[0])}"
                )
        return column.categories()

    def _report_row_numbers(self, name: str, values: AnyArray) -> None:
        """In a file sorted by label, row numbers give the label away, even with gaps in them."""
        if values.dtype.kind != "f" or len(values) < _FEWEST_IDS:
            return
        if (values[1:] > values[:-1]).all() and (values == np.floor(values)).all():
            does = "counts" if values[-1] - values[0] < len(values) else "rises with"
            name = shown(name)
            self._note(f"column {name} {does} the rows; if it is an id, pass --ignore {name}")

    def _report_equal_numbers(self, column: Column, refuse: bool) -> None:
        """1 and 1.0 are surely one value, but 1.1 and 1.10 may be two codes."""
        if (pair := column.equal_numbers()) is None:
            return
        name, both = shown(column.name), " and ".join(map(shown, pair))
        if refuse:
            raise CsvError(
                f"column {name} has {both}, which could be one class or two: "
                f"spell them alike, or pass --categorical {name}"
            )
        self._note(f"column {name}: read {both} as one number (--categorical keeps them apart)")

    def _has_id_name(self, name: str) -> bool:
        return name in self._unnamed or bool(_ID_NAME.fullmatch(name) or _ROW_NAMES.fullmatch(name))

    def _is_id(self, column: Column) -> bool:
        n_words, n_present = len(column.words), int(column.counts.sum())
        if _ROW_NAMES.fullmatch(column.name):
            return True
        if self._has_id_name(column.name) and n_words > max(0.9 * n_present, 2):
            values = next(iter(column.number_readings.values()))
            return not (column.holds_dates or (values > np.floor(values)).any())
        if column.holds_numbers or column.holds_dates:
            return False
        return n_words >= _FEWEST_IDS and n_words > n_present / 2


def _numeric_labels(values: FloatArray) -> tuple[AnyArray, int]:
    """The labels, and how many distinct ones can still be taken for classes."""
    whole = all(value.is_integer() for value in np.unique(values[~np.isnan(values)]))
    kind: Any = int if whole else float
    labels = object_array([None if value != value else kind(value) for value in values.tolist()])
    return labels, _MOST_WHOLE_NUMBER_CLASSES if whole else _MOST_FRACTIONAL_CLASSES


def read_table(
    path: str | os.PathLike[str], known_column: str, settings: CsvSettings | None = None
) -> Table:
    """Read a file, or standard input for "-". `known_column` helps to find the header."""
    settings = settings or CsvSettings()
    notes: list[str] = []
    text = read_text(path, settings.encoding, notes)
    return Table(find_cells(text, settings, known_column, notes), settings, notes)
