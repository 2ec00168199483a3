"""One column's cells, read as numbers, dates or categories."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from hypothesis_classes._data import folded, object_array
from hypothesis_classes._support import AnyArray, BoolArray, FloatArray

from .dates import date_readings, date_shape
from .numbers import CURRENCIES, most_complete, parse_numbers, readings
from .settings import CsvError, CsvSettings, counted, listed, option, shown
from .text import clean, text_of
from .text_table import TextTable, skip_option

# Missing among numbers or dates, but possibly a category among words.
_PERHAPS_BLANKS = {"none", "nil", "missing", "-", "--", "–", "—", "."}


class TextColumn:
    """A column, dictionary-encoded, so that each distinct cell is looked at once.

    Attributes
    ----------
    words : list of str
        The distinct cells that are not missing, as clean text, in the order of their first rows.
    counts : ndarray of int
        How many rows have each word.
    codes : ndarray of int
        Each row's place among the words, or −1 if its cell is missing.
    perhaps_missing : list of str
        The words, such as "None", that are taken as categories but may mean a blank.
    as_written : bool
        Whether the user has said that the cells are categories.
    """

    def __init__(self, table: TextTable, name: str, settings: CsvSettings, remedies: Sequence[str]):
        """`remedies` are the options that an error may advise for a cell that does not fit."""
        import pandas as pd

        self.name = name
        self.as_written = name in settings.categorical
        self._table = table
        self._settings = settings
        self._remedies = remedies
        # Cells that differ only in padding are one. A number stays apart from a text like it.
        codes, cells = pd.factorize(table.stored(name))
        cleaned = [cell if isinstance(cell, float) else clean(cell) for cell in cells]
        merged, cells = pd.factorize(object_array(cleaned))
        codes = merged[codes]
        words = object_array(list(map(text_of, cells)))
        keys = pd.Index(list(map(folded, words)), dtype=object)
        missing = keys.isin({"", *settings.blanks()})
        perhaps = keys.isin(settings.blanks(_PERHAPS_BLANKS)) & ~missing & (not self.as_written)
        # "None" and "-" are missing if the other cells are mostly numbers, or dates.
        if perhaps.any() and len(others := cells[~missing & ~perhaps]):
            numeric = ~np.isnan(next(iter(readings(others).values())))
            if numeric.mean() > 0.5 or date_shape(text_of(others[0])):
                missing |= perhaps
        counts = np.bincount(codes)
        spelt = missing & (words != "")
        self._missing_note = spelt.any() and (
            f"read {listed(words[spelt])} as missing in {counted(counts[spelt].sum(), 'row')} "
            "(see --not-missing)"
        )
        self.perhaps_missing = list(words[perhaps & ~missing])
        self.words = list(words[~missing])
        self.counts = counts[~missing]
        self.codes = np.where(missing, -1, np.cumsum(~missing) - 1)[codes]
        self._cells = cells[~missing]  # the words, but with a workbook's numbers as numbers

    def _first_row(self, word: str) -> int:
        return int(np.argmax(self.codes == self.words.index(word)))

    def note(self, text: str) -> None:
        """Report an assumption about this column."""
        self._table.notes.append(f"column {shown(self.name)}: {text}")

    def error(self, word: str, problem: str) -> CsvError:
        """An error that points to the first cell with this word."""
        line = self._table.lines[self._first_row(word)]
        return CsvError(f"line {line} has {shown(word)} in column {shown(self.name)}, {problem}")

    def per_row(self, values: AnyArray, form: Callable[[AnyArray], Any] = np.asarray) -> AnyArray:
        """Each row's value, from each word's. A missing one is NaN, NaT or None.

        `form` makes the kind of array that is wanted.
        """
        if self._missing_note:
            self.note(self._missing_note)
        # The code of a missing cell is −1, which picks the added value.
        return form(np.append(values, np.array([None], values.dtype)))[self.codes]  # type: ignore[no-any-return]

    def _mostly(self, fits: BoolArray) -> bool:
        """Whether the words that fit are the rule, and the others strays."""
        in_most_rows = 2 * self.counts[fits].sum() >= self.counts.sum()
        return bool(fits.any() and (in_most_rows or fits.mean() >= 0.8))

    def _refuse_strays(self, strays: BoolArray, kind: str) -> None:
        if not strays.any():
            return
        word = self.words[strays.argmax()]
        advice = {
            "--missing": option("--missing", word),
            "--skip-lines": skip_option(self._table.page, self._table.rows[self._first_row(word)]),
        }
        options = (advice.get(flag, option(flag, self.name)) for flag in self._remedies)
        # A control character is printed as an escape, which would not match when typed.
        typeable = " or ".join(filter(str.isprintable, options))
        others = self.counts[strays].sum() - 1
        more = f" ({counted(others, 'more cell')} like it)" if others else ""
        fix = f"correct it, or pass {typeable}" if typeable else "correct it"
        raise self.error(word, f"which holds {kind}{more}: {fix}")

    @cached_property
    def readings(self) -> dict[str, FloatArray]:
        """Each word's value, or NaN, under each decimal mark that the column leaves possible."""
        return readings(self._cells)

    @cached_property
    def holds_numbers(self) -> bool:
        """Whether the column is numeric, strays apart."""
        return not self.as_written and any(
            self._mostly(~np.isnan(values)) for values in self.readings.values()
        )

    def _decimal_mark(self, evident: set[str]) -> str:
        """Settle a column in which both marks can be read, as in 1,234."""
        if len(evident) == 1:
            return min(evident)
        separator = self._table.page.separator
        # If every cell has a point, the other reading would only change the unit.
        uniform = separator != ";" and all("." in word for word in self.words)
        if (separator in (",", "") or uniform) and "," not in "".join(self.words):
            return "."
        point, comma = self.readings.values()
        fix = (
            "use one decimal mark in all columns"
            if evident
            else "pass --decimal point or --decimal comma"
        )
        for i in np.flatnonzero((point < comma) | (point > comma)):
            raise self.error(
                self.words[i], f"which could be {point[i]:.15g} or {comma[i]:.15g}: {fix}"
            )
        return "."

    def numbers(self, evident_marks: Callable[[], set[str]]) -> FloatArray:
        """Each word's number. `evident_marks` gives the decimal marks that other columns show."""
        if self._settings.decimal:
            values = parse_numbers(self._cells, self._settings.decimal)
        elif len(self.readings) > 1:
            values = self.readings[self._decimal_mark(evident_marks())]
        else:
            (values,) = self.readings.values()
        self._refuse_strays(np.isnan(values), "numbers")
        joined = "".join(self.words)
        signs = sorted((sign for sign in CURRENCIES if sign in joined), key=joined.count)
        if len(signs) > 1:
            strays = np.array([signs[0] in word for word in self.words])
            self._refuse_strays(strays, f"amounts in {signs[-1]}")
        return values

    @cached_property
    def holds_dates(self) -> bool:
        """Whether the column is of dates, strays apart."""
        return not (self.as_written or self.holds_numbers) and self._mostly(
            np.fromiter(map(date_shape, self.words), bool)
        )

    def dates(self) -> AnyArray:
        """Each word's moment."""
        shapes = list(map(date_shape, self.words))
        by_order = most_complete(date_readings(shapes, self._settings.dates))
        choices = np.array(list(by_order.values()))
        for i in np.flatnonzero(choices.min(axis=0) < choices.max(axis=0)):
            days = " or ".join(str(choice)[:10] for choice in choices[:, i])
            options = " or ".join(f"--dates {order}" for order in by_order)
            raise self.error(self.words[i], f"which could be {days}: pass {options}")
        self._refuse_strays(np.isnat(choices[0]), "dates")
        if len({not shape["zone"] for shape in shapes if shape}) > 1:
            self.note("took times without a zone as UTC")
        return choices[0]  # type: ignore[no-any-return]

    def categories(self, known: Collection[str] = ()) -> AnyArray:
        """Each word in its `known` or commonest spelling, case and a final full stop apart."""
        words = self.words
        if self.as_written:
            return object_array(words)
        keys = {word: folded(word).removesuffix(".") for word in [*words, *known]}
        if set(keys.values()) <= {"true", "false"}:
            return object_array([keys[word] for word in words])
        # Shorter words often differ by case on purpose, as the genotypes Aa and aa do.
        keys = {w: k if len(w.rstrip(".")) > 2 or k in ("no", "ok") else w for w, k in keys.items()}
        rarest_first = [word for _, word in sorted(zip(self.counts, words, strict=True))]
        usual = {keys[word]: word for word in [*rarest_first, *known]}
        if changed := [word for word in words if usual[keys[word]] != word]:
            more = f", and merged {counted(len(changed) - 1, 'more spelling')}" * (len(changed) > 1)
            both = f"{shown(changed[0])} as {shown(usual[keys[changed[0]]])}"
            self.note(f"read {both}{more} (--categorical keeps them apart)")
        return object_array([usual[keys[word]] for word in words])
