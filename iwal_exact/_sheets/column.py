"""One column's text, read as numbers, dates or categories."""

import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hypothesis_classes._data import object_array
from hypothesis_classes._support import AnyArray, BoolArray, FloatArray, IntArray

from .dates import date_readings, date_shape
from .numbers import CURRENCIES, is_plain, parse_numbers, readings
from .settings import CsvError, CsvSettings, counted, listed, shown
from .text import clean, folded

MISSING = frozenset(
    {"", "?", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat", "null", "(null)", "\\n"}
    | {"#n/a", "#na", "#nv", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
# Missing among numbers or dates, but possibly a category among words.
_PERHAPS_MISSING = frozenset({"none", "nil", "missing", "-", "--", "–", "—", "."})
# Shorter words often differ by case on purpose, as the genotypes Aa and aa do.
_SHORTEST_MERGED = 3
_COMMON_SHORT_WORDS = frozenset({"no", "ok"})
MANY_CATEGORIES = 100


@dataclass(frozen=True)
class Context:
    """What a column needs to know of its file."""

    settings: CsvSettings
    lines: IntArray
    separator: str
    decimal_marks: Callable[[], set[str]]
    note: Callable[[str], None]

    def note_missing(self, name: str, words: Counter[str]) -> None:
        """Report the words that were read as missing."""
        if words:
            self.note(
                f"column {shown(name)}: read {listed(words)} as missing in "
                f"{counted(words.total(), 'row')} (see --not-missing)"
            )


class Column:
    """The distinct `words` of a column, and for each row the index of its word, or -1."""

    def __init__(self, name: str, cells: str, context: Context, as_written: bool) -> None:
        self.name, self.as_written, self._context = name, as_written, context
        import pandas as pd

        self.codes, written = pd.factorize(np.array(cells.split("\0"), object))
        self.words: list[str] = list(map(str.strip if cells.isascii() else clean, written))
        if self.words != written.tolist():
            merged, words = pd.factorize(np.array(self.words, object))
            self.codes, self.words = merged[self.codes], words.tolist()
        self._missing_words: Counter[str] = Counter()
        self._kept = {folded(word) for word in context.settings.not_missing}
        given = {folded(word) for word in context.settings.missing}
        self._drop((MISSING | given) - (self._kept - {""}))
        perhaps = self._matching(_PERHAPS_MISSING - self._kept)
        if perhaps.any() and not as_written:
            others = [word for word, drop in zip(self.words, perhaps, strict=True) if not drop]
            numeric = ~np.isnan(next(iter(readings(others).values())))
            if others and (numeric.mean() > 0.5 or date_shape(others[0])):
                self._drop(_PERHAPS_MISSING - self._kept)

    def _matching(self, spellings: frozenset[str]) -> BoolArray:
        if len(self.words) > len(spellings) and is_plain(self.words):  # only an E can fold
            spellings |= {spelling.upper() for spelling in spellings}
            return np.fromiter(map(spellings.__contains__, self.words), bool, len(self.words))
        longest = max(map(len, spellings), default=0)
        return np.array([len(w) <= longest and folded(w) in spellings for w in self.words], bool)

    def _drop(self, spellings: frozenset[str]) -> None:
        """Make the cells with these spellings missing."""
        dropped, counts = self._matching(spellings), self.counts
        if not dropped.any():
            return
        for index in np.flatnonzero(dropped):
            if self.words[index]:
                self._missing_words[self.words[index]] = int(counts[index])
        self.codes = np.append(np.where(dropped, -1, np.cumsum(~dropped) - 1), -1)[self.codes]
        self.words = [word for word, drop in zip(self.words, dropped, strict=True) if not drop]

    @property
    def counts(self) -> IntArray:
        """How many rows hold each word."""
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.words))

    def where(self, word: int) -> str:
        """The first cell that holds a word, for a message."""
        line = self._line(word)
        return f"line {line} has {shown(self.words[word])} in column {shown(self.name)}"

    def _line(self, word: int) -> int:
        return int(self._context.lines[np.argmax(self.codes == word)])

    def _per_row(self, values: AnyArray, missing: Any) -> AnyArray:
        self._context.note_missing(self.name, self._missing_words)
        return np.asarray(np.append(values, np.array([missing], values.dtype))[self.codes])

    def _mostly(self, fits: BoolArray) -> bool:
        """Whether the words that fit are the rule, and the others strays."""
        counts = self.counts
        return bool(fits.any() and (2 * counts[fits].sum() >= counts.sum() or fits.mean() >= 0.8))

    def _refuse_strays(self, strays: BoolArray, kind: str) -> None:
        if strays.any():
            word, others = int(np.argmax(strays)), int(self.counts[strays].sum()) - 1
            raise CsvError(
                f"{self.where(word)}, which holds {kind}"
                + (f" ({counted(others, 'more cell')} like it)" if others else "")
                + f": correct it, or pass --missing {shown(self.words[word])}, "
                f"--skip-lines {self._line(word)}, or --categorical or --ignore {shown(self.name)}"
            )

    @cached_property
    def number_readings(self) -> dict[str, FloatArray]:
        """Each word's value, or NaN, under each decimal mark that the column leaves possible."""
        mark = self._context.settings.decimal
        if mark is None:
            return readings(self.words)
        return {mark: parse_numbers(self.words, mark)}

    @cached_property
    def holds_numbers(self) -> bool:
        """Whether the column is numeric, strays apart."""
        if self.as_written:
            return False
        # Numbers with the other decimal mark than --decimal are strays, not categories.
        by_mark = readings(self.words) if self._context.settings.decimal else self.number_readings
        return any(self._mostly(~np.isnan(values)) for values in by_mark.values())

    def _decimal_mark(self) -> str:
        """Settle a column in which both marks can be read, as in 1,234."""
        point, comma = self.number_readings["."], self.number_readings[","]
        evident, separator = self._context.decimal_marks(), self._context.separator
        if len(evident) == 1:
            return next(iter(evident))
        if not any("," in word for word in self.words):
            # If every cell has a point, the other reading would only change the unit.
            uniform = separator != ";" and all("." in word for word in self.words)
            if separator == "," or uniform:
                return "."
        unsure = np.flatnonzero(~np.isnan(point + comma) & (point != comma))
        if not len(unsure):
            return "."
        word = int(unsure[0])
        raise CsvError(
            f"{self.where(word)}, which could be {point[word]:.15g} or {comma[word]:.15g}: "
            "pass --decimal point or --decimal comma"
        )

    @cached_property
    def _word_values(self) -> FloatArray:
        by_mark = self.number_readings
        return by_mark[self._decimal_mark()] if len(by_mark) > 1 else next(iter(by_mark.values()))

    def equal_numbers(self) -> tuple[str, str] | None:
        """Two spellings of one number, such as 1.1 and 1.10, if the column has any."""
        first: dict[float, str] = {}
        for word, value in zip(self.words, self._word_values.tolist(), strict=True):
            if first.setdefault(value, word) != word:
                return first[value], word
        return None

    def numbers(self) -> FloatArray:
        """Each row's number, or NaN."""
        values = self._word_values
        self._refuse_strays(np.isnan(values), "numbers")
        joined = "".join(self.words)
        signs = sorted((sign for sign in CURRENCIES if sign in joined), key=joined.count)
        if len(signs) > 1:
            strays = np.array([signs[0] in word for word in self.words])
            self._refuse_strays(strays, f"amounts in {signs[-1]}")
        return self._per_row(values, math.nan)

    @cached_property
    def _date_shapes(self) -> list[re.Match[str] | None]:
        return list(map(date_shape, self.words))

    @property
    def holds_dates(self) -> bool:
        """Whether the column is of dates, strays apart."""
        if self.as_written or self.holds_numbers:
            return False
        return self._mostly(np.fromiter(map(bool, self._date_shapes), bool))

    def dates(self) -> AnyArray:
        """Each row's moment, or NaT."""
        by_order = date_readings(self._date_shapes, self._context.settings.dates)
        fewest = min(np.isnat(moments).sum() for moments in by_order.values())
        orders = [order for order in by_order if np.isnat(by_order[order]).sum() == fewest]
        choices = np.stack([by_order[order] for order in orders])
        for word in np.flatnonzero(choices.min(axis=0) < choices.max(axis=0))[:1]:
            days = " or ".join(str(choice)[:10] for choice in choices[:, word])
            options = " or ".join(f"--dates {order}" for order in orders)
            raise CsvError(f"{self.where(word)}, which could be {days}: pass {options}")
        self._refuse_strays(np.isnat(choices[0]), "dates")
        if len({not shape["zone"] for shape in self._date_shapes if shape}) > 1:
            self._context.note(f"column {shown(self.name)}: took times without a zone as UTC")
        return self._per_row(choices[0], "NaT")

    def _merged_words(self) -> list[str]:
        """Each word in its commonest spelling, case and a final full stop apart."""
        keys = [folded(word).removesuffix(".") for word in self.words]
        if set(keys) <= {"true", "false"}:
            return keys
        keys = [
            key if len(key) >= _SHORTEST_MERGED or key in _COMMON_SHORT_WORDS else word
            for key, word in zip(keys, self.words, strict=True)
        ]
        by_count = sorted(zip(self.counts.tolist(), self.words, keys, strict=True))
        commonest = {key: word for _, word, key in by_count}
        merged = [commonest[key] for key in keys]
        changed = [pair for pair in zip(self.words, merged, strict=True) if pair[0] != pair[1]]
        if changed:
            more = f", and merged {counted(len(changed) - 1, 'more spelling')}" * (len(changed) > 1)
            self._context.note(
                f"column {shown(self.name)}: read {shown(changed[0][0])} as "
                f"{shown(changed[0][1])}{more} (--categorical keeps them apart)"
            )
        return merged

    def categories(self) -> AnyArray:
        """Each row's category, or None."""
        words = self.words if self.as_written else self._merged_words()
        return self._per_row(object_array(words), None)

    def perhaps_missing(self) -> list[int]:
        """The words that may be categories or may mean "missing"."""
        signs = {"-"} if "+" in self.words else set()
        matching = self._matching(_PERHAPS_MISSING - self._kept - signs)
        return [] if self.as_written else [int(word) for word in np.flatnonzero(matching)]
