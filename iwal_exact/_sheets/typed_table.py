"""Columns of cells as labels, numbers or features, and which columns are only ids."""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any, Literal

import numpy as np
from msgspec.structs import replace

from hypothesis_classes._data import object_array
from hypothesis_classes._support import AnyArray, FloatArray

from .column import TextColumn
from .settings import CsvError, CsvSettings, counted, option, shown
from .text_table import ID_NAME, TextTable

_MOST_WHOLE_NUMBER_CLASSES = 30
_MOST_FRACTIONAL_CLASSES = 10
_MANY_CATEGORIES = 100
_FEWEST_IDS = 20
# What R, pandas, Arrow and polars call the names of the rows: never a feature, whatever they hold.
_ROW_NAMES = re.compile(r"\.?row[ _.]?names?|__index_level_\d+__", re.IGNORECASE)
_TRUTH = {"false": False, "true": True}
_CODE = re.compile(r"0\d+|\d{16,}")

Form = Literal["numbers", "dates"] | list[str]  # or the categories


class TypedTable:
    """The columns of `text`, each interpreted on request, so that unused ones cannot fail.

    With `every_row`, as in a log, no error advises to drop a row or its label.
    """

    def __init__(self, text: TextTable, settings: CsvSettings, every_row: bool = False):
        def found(flag: str, names: Iterable[str]) -> set[str]:
            return {text.find(name, flag, first=True) for name in names}

        self.text = text
        self.ignored = found("--ignore", settings.ignore)
        self.kept = found("--keep", settings.keep)
        self._settings = replace(settings, categorical=found("--categorical", settings.categorical))
        self._every_row = every_row
        self._marks = cache(self._evident_marks)

    def _column(self, name: str, *remedies: str) -> TextColumn:
        return TextColumn(self.text, name, self._settings, remedies)

    def _evident_marks(self) -> set[str]:
        """The decimal marks of the columns that can be read in only one way."""
        columns = map(self._column, set(self.text.names) - self.ignored)
        return {min(c.readings) for c in columns if c.holds_numbers and len(c.readings) == 1} - {""}

    def numbers(self, name: str) -> FloatArray:
        """A column that must be numeric, with NaN where it is missing."""
        column = self._column(name)
        return column.per_row(column.numbers(self._marks))

    def values(self, name: str) -> AnyArray:
        """A column of numbers, with NaN where it is missing, or else of words, with None."""
        return self._feature(self._column(name))

    def labels(self, name: str) -> AnyArray:
        """A column of classes, as objects: all int, all float or all str, and None if missing."""
        dropping = [] if self._every_row else ["--missing", "--skip-lines"]
        column = self._column(name, *dropping, "--categorical")
        words = column.words
        most = len(words)  # classes
        if not words:
            raise CsvError(f"the label column {shown(name)} is empty")
        for word in column.perhaps_missing:
            if word != "-" or "+" not in words:
                either = f"{option('--not-missing', word)} or {option('--missing', word)}"
                raise column.error(word, f"which could be a class or mean no label: pass {either}")
        if column.holds_numbers and not any(map(_CODE.fullmatch, words)):
            values = column.numbers(self._marks)
            whole = all(value.is_integer() for value in values)
            _report_equal_numbers(column, values, refuse=not whole)
            labels = object_array([int(value) if whole else value for value in values.tolist()])
            most = _MOST_WHOLE_NUMBER_CLASSES if whole else _MOST_FRACTIONAL_CLASSES
        else:
            labels = column.categories()
        n_classes = len(set(labels))
        n_labelled = column.counts.sum()
        mostly_distinct = n_classes > max(n_labelled / 2, 5) or n_classes == n_labelled > 3
        if not column.as_written and (mostly_distinct or n_classes > most or column.holds_dates):
            raise CsvError(
                f"the label column {shown(name)} has {counted(n_classes, 'distinct value')} in "
                f"{counted(n_labelled, 'row')}, so it looks like an id, a measurement or text, "
                f"not classes: choose another column, or pass {option('--categorical', name)}"
            )
        return column.per_row(labels)

    def features(self, exclude: Iterable[str]) -> Any:
        """A DataFrame of the other columns, without the ignored ones and the ids."""
        import pandas as pd

        unwanted = self.ignored.union(exclude)
        notes = self.text.notes
        columns = {}
        dropping = [] if self._every_row else ["--skip-lines"]
        for name in self.text.names:
            if name in unwanted:
                continue
            column = self._column(name, "--missing", *dropping, "--categorical", "--ignore")
            if not column.words:
                notes.append(f"left out column {shown(name)}, which is empty")
            elif not column.as_written and name not in self.kept and self._is_id(column):
                notes.append(
                    f"left out column {shown(name)}, which looks like an id or free text "
                    "(see --keep)"
                )
            else:
                values = self._feature(column)
                columns[name] = pd.Series(values, dtype=values.dtype, copy=False)
            del column  # whose words would otherwise be held beside the next one's
        if not columns:
            raise CsvError("; ".join(["no column is left to learn from", *notes]))
        return pd.DataFrame(columns, copy=False)

    def forms(self, exclude: Iterable[str]) -> dict[str, Form]:
        """How each of the `features` is read."""
        kinds: dict[str, Form] = {"f": "numbers", "M": "dates"}
        return {
            str(name): kinds.get(column.dtype.kind) or sorted(column.dropna().unique())
            for name, column in self.features(exclude).items()
        }

    def recall(self, name: str, form: Form) -> Any:
        """A feature in the form that it had before, even if its cells now suggest another."""
        import pandas as pd

        column = self._column(name, "--missing", "--skip-lines")
        if form == "numbers":
            return column.per_row(column.numbers(self._marks))
        if form == "dates":
            return column.per_row(column.dates())
        words = column.categories(form)
        if {*form} <= {*_TRUTH} and not column.as_written:  # as a database would hold them
            words = object_array([_TRUTH.get(word, word) for word in words])
        return column.per_row(words, pd.Categorical)

    def _feature(self, column: TextColumn) -> AnyArray:
        words = column.words
        n_words = len(words)
        if column.holds_numbers:
            values = column.numbers(self._marks)
            if n_words <= _MANY_CATEGORIES and any(map(_CODE.fullmatch, words)):
                _report_equal_numbers(column, values, refuse=False)
            rows = column.per_row(values)
            # In a file sorted by label, row numbers give the label away, even with gaps in them.
            if n_words >= _FEWEST_IDS and all(rows[1:] > rows[:-1]) and all(rows == rows.round()):
                self.text.notes.append(
                    f"column {shown(column.name)} rises with the rows; if it is an id, pass "
                    f"{option('--ignore', column.name)}"
                )
            return rows
        if column.holds_dates:
            return column.per_row(column.dates())
        like_numbers = sum(word[0].isdigit() for word in words) > n_words / 2
        if not column.as_written and n_words > (_FEWEST_IDS if like_numbers else _MANY_CATEGORIES):
            column.note(f"read {n_words:,} unordered categories, such as {shown(words[0])}")
        return column.per_row(column.categories())

    def _is_id(self, column: TextColumn) -> bool:
        """Whether a column names its rows, or is free text."""
        if _ROW_NAMES.fullmatch(column.name):
            return True
        n_words = len(column.words)
        n_present = column.counts.sum()
        named_so = ID_NAME.fullmatch(column.name) or not self.text.header[column.name][0].strip()
        if named_so and n_words > max(0.9 * n_present, 2):
            first = next(iter(column.readings.values()))
            values = column.readings.get(self._settings.decimal or "", first)
            return not (column.holds_dates or any(values > np.floor(values)))
        is_text = not (column.holds_numbers or column.holds_dates)
        return is_text and n_words >= _FEWEST_IDS and n_words > n_present / 2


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
