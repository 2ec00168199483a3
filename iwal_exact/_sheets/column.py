"""One column's text, read as numbers, dates or categories."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from hypothesis_classes._data import folded, object_array
from hypothesis_classes._support import AnyArray, BoolArray, FloatArray

from .dates import date_readings, date_shape
from .numbers import CURRENCIES, parse_numbers, readings
from .settings import CsvError, CsvSettings, counted, listed, option, shown
from .text import clean
from .text_table import TextTable, skip_option

_MISSING = frozenset(
    {"?", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat", "null", "(null)", "\\n"}
    | {"#n/a", "#na", "#nv", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
# Missing among numbers or dates, but possibly a category among words.
_PERHAPS_MISSING = frozenset({"none", "nil", "missing", "-", "--", "–", "—", "."})


class TextColumn:
    """A column's cells, and the count of each distinct word that is not missing.

    `remedies` are the options that an error may advise for a cell that does not fit.
    """

    def __init__(
        self,
        table: TextTable,
        name: str,
        settings: CsvSettings,
        as_written: bool,
        remedies: Sequence[str],
    ) -> None:
        import pandas as pd

        self.name, self.as_written, self._remedies = name, as_written, remedies
        self._table, self._settings = table, settings
        self._codes, cells = pd.factorize(np.array(table.cells(name), object))
        self._distinct = list(map(clean, cells))  # in the order of their first rows
        self.counts, self._missing = Counter[str](), Counter[str]()
        for word, count in zip(self._distinct, np.bincount(self._codes).tolist(), strict=True):
            self.counts[word] = self.counts.get(word, 0) + count
        del self.counts[""]
        given, kept = set(map(folded, settings.missing)), set(map(folded, settings.not_missing))
        # No usual word for missing ends in a digit, so most numbers need not be folded.
        keys = {word: folded(word) for word in self.counts if given or not word[-1].isdigit()}
        missing, perhaps = (_MISSING - kept) | given, _PERHAPS_MISSING - kept - given
        self._drop([word for word in keys if keys[word] in missing])
        self.perhaps_missing = [word for word in keys if keys[word] in perhaps and not as_written]
        if self.perhaps_missing:
            others = [word for word in self.counts if word not in self.perhaps_missing]
            numeric = ~np.isnan(next(iter(readings(others).values())))
            if others and (numeric.mean() > 0.5 or date_shape(others[0])):
                self._drop(self.perhaps_missing)
                self.perhaps_missing = []
        self.words = list(self.counts)

    def _drop(self, words: list[str]) -> None:
        self._missing.update({word: self.counts.pop(word) for word in words})

    def _first_row(self, word: str) -> int:
        return int(np.argmax(self._codes == self._distinct.index(word)))

    def note(self, text: str) -> None:
        """Report an assumption about this column."""
        self._table.notes.append(f"column {shown(self.name)}: {text}")

    def error(self, word: str, problem: str) -> CsvError:
        """An error that points to the first cell with this word."""
        line = self._table.lines[self._first_row(word)]
        return CsvError(f"line {line} has {shown(word)} in column {shown(self.name)}, {problem}")

    def per_row(self, values: AnyArray, missing: Any) -> AnyArray:
        """Each row's value, from each word's."""
        import pandas as pd

        if self._missing:
            rows = counted(self._missing.total(), "row")
            self.note(f"read {listed(self._missing)} as missing in {rows} (see --not-missing)")
        codes = pd.Index(self.words, dtype="O").get_indexer(pd.Index(self._distinct, dtype="O"))
        return np.asarray(np.append(values, np.array([missing], values.dtype))[codes][self._codes])

    def _mostly(self, fits: BoolArray) -> bool:
        """Whether the words that fit are the rule, and the others strays."""
        counts = np.fromiter(self.counts.values(), np.int64)
        return bool(fits.any() and (2 * counts[fits].sum() >= counts.sum() or fits.mean() >= 0.8))

    def _refuse_strays(self, strays: BoolArray, kind: str) -> None:
        if words := [self.words[i] for i in np.flatnonzero(strays)]:
            row, others = self._first_row(words[0]), sum(self.counts[w] for w in words) - 1
            advice = {flag: option(flag, self.name) for flag in self._remedies}
            advice["--missing"] = option("--missing", words[0])
            advice["--skip-lines"] = skip_option(
                self._table.lines[row], self._table.last_lines[row]
            )
            # A control character is printed as an escape, which would not match when typed.
            typeable = filter(str.isprintable, map(advice.__getitem__, self._remedies))
            fix = ", or pass ".join(filter(None, ["correct it", " or ".join(typeable)]))
            more = f" ({counted(others, 'more cell')} like it)" if others else ""
            raise self.error(words[0], f"which holds {kind}{more}: {fix}")

    @cached_property
    def readings(self) -> dict[str, FloatArray]:
        """Each word's value, or NaN, under each decimal mark that the column leaves possible."""
        return readings(self.words)

    @cached_property
    def holds_numbers(self) -> bool:
        """Whether the column is numeric, strays apart."""
        return not self.as_written and any(
            self._mostly(~np.isnan(v)) for v in self.readings.values()
        )

    def _decimal_mark(self, evident: set[str]) -> str:
        """Settle a column in which both marks can be read, as in 1,234."""
        point, comma, separator = self.readings["."], self.readings[","], self._table.separator
        if len(evident) == 1:
            return min(evident)
        # If every cell has a point, the other reading would only change the unit.
        uniform = separator != ";" and all("." in word for word in self.words)
        if (separator in (",", "") or uniform) and not any("," in word for word in self.words):
            return "."
        for i in np.flatnonzero(~np.isnan(point + comma) & (point != comma)):
            fix = (
                "use one decimal mark in all columns"
                if evident
                else "pass --decimal point or --decimal comma"
            )
            raise self.error(
                self.words[i], f"which could be {point[i]:.15g} or {comma[i]:.15g}: {fix}"
            )
        return "."

    def numbers(self, evident_marks: Callable[[], set[str]]) -> FloatArray:
        """Each word's number. `evident_marks` gives the decimal marks that other columns show."""
        if self._settings.decimal:
            values = parse_numbers(self.words, self._settings.decimal)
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
        shaped = (bool(date_shape(word)) for word in self.words)
        return not (self.as_written or self.holds_numbers) and self._mostly(
            np.fromiter(shaped, bool)
        )

    def dates(self) -> AnyArray:
        """Each word's moment."""
        shapes = list(map(date_shape, self.words))
        by_order = date_readings(shapes, self._settings.dates)
        fewest = min(np.isnat(moments).sum() for moments in by_order.values())
        orders = [order for order in by_order if np.isnat(by_order[order]).sum() == fewest]
        choices = np.stack([by_order[order] for order in orders])
        for i in np.flatnonzero(choices.min(axis=0) < choices.max(axis=0)):
            days = " or ".join(str(choice)[:10] for choice in choices[:, i])
            options = " or ".join(f"--dates {order}" for order in orders)
            raise self.error(self.words[i], f"which could be {days}: pass {options}")
        self._refuse_strays(np.isnat(choices[0]), "dates")
        if len({not shape["zone"] for shape in shapes if shape}) > 1:
            self.note("took times without a zone as UTC")
        return by_order[orders[0]]

    def categories(self, known: Collection[str] = ()) -> AnyArray:
        """Each word in its `known` or commonest spelling, case and a final full stop apart."""
        if self.as_written:
            return object_array(self.words)
        keys = {word: folded(word).removesuffix(".") for word in [*self.words, *known]}
        if set(keys.values()) <= {"true", "false"}:
            return object_array([keys[word] for word in self.words])
        # Shorter words often differ by case on purpose, as the genotypes Aa and aa do.
        keys = {w: k if len(w.rstrip(".")) > 2 or k in ("no", "ok") else w for w, k in keys.items()}
        commonest = {keys[w]: w for w in sorted(self.words, key=lambda w: (self.counts[w], w))}
        commonest |= {keys[word]: word for word in known}
        if changed := [word for word in self.words if commonest[keys[word]] != word]:
            more = f", and merged {counted(len(changed) - 1, 'more spelling')}" * (len(changed) > 1)
            both = f"{shown(changed[0])} as {shown(commonest[keys[changed[0]]])}"
            self.note(f"read {both}{more} (--categorical keeps them apart)")
        return object_array([commonest[keys[word]] for word in self.words])
