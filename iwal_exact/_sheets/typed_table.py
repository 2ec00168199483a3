"""The second stage of reading: columns of text become labels, numbers or features."""

import functools
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

from hypothesis_classes._data import object_array
from hypothesis_classes._support import AnyArray, FloatArray

from .column import TextColumn
from .settings import CsvError, CsvSettings, counted, option, shown
from .text_table import ID_NAME, TextTable

if TYPE_CHECKING:
    import pandas as pd

_MOST_WHOLE_NUMBER_CLASSES = 30
_MOST_FRACTIONAL_CLASSES = 10
_MANY_CATEGORIES = 100
_FEWEST_IDS = 20
# What R, pandas, Arrow and polars call the names of the rows: never a feature, whatever they hold.
_ROW_NAMES = re.compile(r"\.?row[ _.]?names?|__index_level_\d+__", re.IGNORECASE)
_TRUTH = {"false": False, "true": True}
_CODE = re.compile(r"0\d+|\d{16,}")

Form: TypeAlias = Literal["numbers", "dates"] | list[str]  # or the categories


class TypedTable:
    """The columns of `text`, each interpreted on request, so that unused ones cannot fail.

    With `every_row`, as in a log, no error advises to drop a row or its label.
    """

    def __init__(self, text: TextTable, settings: CsvSettings, every_row: bool = False) -> None:
        self.text, self._settings, self._every_row = text, settings, every_row
        self._categorical = {
            text.find(n, "--categorical", first=True) for n in settings.categorical
        }
        self.ignored = {text.find(name, "--ignore", first=True) for name in settings.ignore}
        self.kept = {text.find(name, "--keep", first=True) for name in settings.keep}
        self._marks = functools.cache(self._evident_marks)

    def _column(self, name: str, *remedies: str) -> TextColumn:
        return TextColumn(self.text, name, self._settings, name in self._categorical, remedies)

    def _evident_marks(self) -> set[str]:
        """The decimal marks of the columns that can be read in only one way."""
        columns = map(self._column, set(self.text.names) - self.ignored)
        return {min(c.readings) for c in columns if c.holds_numbers and len(c.readings) == 1} - {""}

    def numbers(self, name: str) -> FloatArray:
        """A column that must be numeric, with NaN where it is missing."""
        column = self._column(name)
        return column.per_row(column.numbers(self._marks), np.nan)

    def values(self, name: str) -> AnyArray:
        """A column of numbers, with NaN where it is missing, or else of words, with None."""
        column = self._column(name)
        return (
            self.numbers(name)
            if column.holds_numbers
            else column.per_row(column.categories(), None)
        )

    def labels(self, name: str) -> AnyArray:
        """A column of classes, as objects: all int, all float or all str, and None if missing."""
        dropping = [] if self._every_row else ["--missing", "--skip-lines"]
        column, most = self._column(name, *dropping, "--categorical"), len(self.text.lines)
        if not column.words:
            raise CsvError(f"the label column {shown(name)} is empty")
        for word in column.perhaps_missing:
            if word != "-" or "+" not in column.counts:
                either = f"{option('--not-missing', word)} or {option('--missing', word)}"
                raise column.error(word, f"which could be a class or mean no label: pass {either}")
        if column.holds_numbers and not any(map(_CODE.fullmatch, column.words)):
            values = column.numbers(self._marks)
            whole = all(value.is_integer() for value in values)
            _report_equal_numbers(column, values, refuse=not whole)
            labels = object_array([int(value) if whole else value for value in values.tolist()])
            most = _MOST_WHOLE_NUMBER_CLASSES if whole else _MOST_FRACTIONAL_CLASSES
        else:
            labels = column.categories()
        n_classes, n_labelled = len(set(labels)), column.counts.total()
        mostly_distinct = n_classes > max(n_labelled / 2, 5) or n_classes == n_labelled > 3
        if not column.as_written and (mostly_distinct or n_classes > most or column.holds_dates):
            kind = (
                "an id or a measurement" if column.holds_numbers else "an id, a date or free text"
            )
            raise CsvError(
                f"the label column {shown(name)} has {counted(n_classes, 'distinct value')} in "
                f"{counted(n_labelled, 'row')}, so it looks like {kind}, not classes: choose "
                f"another column, or pass {option('--categorical', name)}"
            )
        return column.per_row(labels, None)

    def features(self, exclude: Iterable[str]) -> "pd.DataFrame":
        """The other columns as floats, dates or categories, without the ignored and the ids."""
        import pandas as pd

        unwanted, columns, notes = self.ignored | set(exclude), {}, self.text.notes
        dropping = [] if self._every_row else ["--skip-lines"]
        for name in (name for name in self.text.names if name not in unwanted):
            column = self._column(name, "--missing", *dropping, "--categorical", "--ignore")
            if not column.words:
                notes.append(f"left out column {shown(name)}, which is empty")
            elif not column.as_written and name not in self.kept and self._is_id(column):
                reason = "which looks like an id or free text (see --keep)"
                notes.append(f"left out column {shown(name)}, {reason}")
            else:
                values = self._feature(column)
                columns[name] = pd.Series(values, dtype=values.dtype)
        if not columns:
            raise CsvError("; ".join(["no column is left to learn from", *notes]))
        return pd.DataFrame(columns)

    def forms(self, exclude: Iterable[str]) -> dict[str, Form]:
        """How each of the `features` is read."""
        kinds: dict[str, Form] = {"f": "numbers", "M": "dates"}
        return {
            str(name): kinds.get(column.dtype.kind) or sorted(column.dropna().unique())
            for name, column in self.features(exclude).items()
        }

    def recall(self, name: str, form: Form) -> AnyArray:
        """A feature in the form that it had before, even if its cells now suggest another."""
        column = self._column(name, "--missing", "--skip-lines")
        if form == "numbers":
            return column.per_row(column.numbers(self._marks), np.nan)
        if form == "dates":
            return column.per_row(column.dates(), "NaT")
        words = column.categories(form)
        if {*form} <= {*_TRUTH} and not column.as_written:  # as a database would hold them
            words = object_array([_TRUTH.get(word, word) for word in words])
        return column.per_row(words, None)

    def _feature(self, column: TextColumn) -> AnyArray:
        name, n_words, note = shown(column.name), len(column.words), self.text.notes.append
        if column.holds_numbers:
            values = column.numbers(self._marks)
            if n_words <= _MANY_CATEGORIES and any(map(_CODE.fullmatch, column.words)):
                _report_equal_numbers(column, values, refuse=False)
            rows = column.per_row(values, np.nan)
            # In a file sorted by label, row numbers give the label away, even with gaps in them.
            if (
                n_words >= _FEWEST_IDS
                and (rows[1:] > rows[:-1]).all()
                and (rows == np.floor(rows)).all()
            ):
                does = "counts" if rows[-1] - rows[0] < len(rows) else "rises with"
                ignore = option("--ignore", column.name)
                note(f"column {name} {does} the rows; if it is an id, pass {ignore}")
            return rows
        if column.holds_dates:
            return column.per_row(column.dates(), "NaT")
        if not column.as_written and n_words > _FEWEST_IDS:
            digits = sum(word[0].isdigit() for word in column.words) > n_words / 2
            if digits or n_words > _MANY_CATEGORIES:
                example = shown(column.words[0])
                note(
                    f"column {name} was read as {n_words:,} unordered categories, such as {example}"
                )
        return column.per_row(column.categories(), None)

    def _is_id(self, column: TextColumn) -> bool:
        name, n_words, n_present = column.name, len(column.words), column.counts.total()
        if _ROW_NAMES.fullmatch(name):
            return True
        if (name in self.text.unnamed or ID_NAME.fullmatch(name)) and n_words > max(
            0.9 * n_present, 2
        ):
            first = next(iter(column.readings.values()))
            values = column.readings.get(self._settings.decimal or "", first)
            return not (column.holds_dates or (values > np.floor(values)).any())
        if column.holds_numbers or column.holds_dates:
            return False
        return n_words >= _FEWEST_IDS and n_words > n_present / 2


def _report_equal_numbers(column: TextColumn, values: FloatArray, refuse: bool) -> None:
    """1 and 1.0 are surely one value, but 1.1 and 1.10 may be two codes."""
    first: dict[float, str] = {}
    for word, value in zip(column.words, values.tolist(), strict=True):
        if first.setdefault(value, word) != word:
            both = f"{shown(first[value])} and {shown(word)}"
            if refuse:
                raise CsvError(
                    f"column {shown(column.name)} has {both}, which could be one class or two: "
                    f"spell them alike, or pass {option('--categorical', column.name)}"
                )
            return column.note(f"read {both} as one number (--categorical keeps them apart)")
