"""Whether a cell that went through a spreadsheet, or through a CSV file, may be what it was."""

import re
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np

from hypothesis_classes._data import SHOWN_WITH_EXPONENT, Moment, folded, spelling

from .cells import FORMULA_STARTS, cell_of, marked
from .numbers import parse_number
from .settings import BLANKS
from .text import clean

# Our own words for a blank, and the further ones that pandas reads as missing.
_READ_AS_MISSING = {*BLANKS, "", "none", "#n/a n/a", "1.#ind", "-1.#ind", "1.#qnan", "-1.#qnan"}
_ERROR = re.compile(r"#+|#[\w/]{1,20}[!?]|err:\d{3}")
_DAY_AND_MONTH = re.compile(r"\d\d?\.(?: ?[^\W\d]{3,9}|\d\d?\.\d{2,4})")  # 1. Mai, 01.05.24
_TRUTHS = ("true", "false")
_FLOATS = (float, np.floating)
_SHORTEST_CUT = 250
_FLOAT32_ERROR = 2e-7
_SHORTENED_FLOATS = 10**6  # printf's %g shows six digits
_SERIAL_ZERO = datetime(1899, 12, 30)
_DAY = timedelta(days=1)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
# Text that a spreadsheet takes for a date or a time: 1-2, 3/4/25, 9:30 pm, SEPT2.
_DATE_LIKE = re.compile(
    rf"(?:{_MONTH}[-/., ]{{0,2}}\d{{1,4}}"
    rf"|\d{{1,4}}(?:[-/.:, ]{{1,2}}\d{{1,4}}|[-/. ]{{0,2}}{_MONTH}))"
    r"(?:[-/.:, t]{1,2}\d{1,9}){0,6}(?: ?[ap]m)?"
)


def _numbers(cell: Any) -> list[Decimal]:
    """Each number that a cell may show, with a decimal point or a decimal comma."""
    readings = [parse_number(clean(cell), mark) for mark in ".," if isinstance(cell, str)]
    return [key for key in map(spelling, [cell, *readings]) if isinstance(key, Decimal)]


def _rounds_to(original: Decimal, shown: Decimal, whole: bool) -> bool:
    """Whether a number may be shown so, with fewer digits. A `whole` one was never a float."""
    if max(abs(original.adjusted()), abs(shown.adjusted())) > 300:
        return float(original) == float(shown)
    if whole and abs(original) < SHOWN_WITH_EXPONENT:
        return original == shown or float(np.float32(original)) == float(shown)
    if not whole:  # a fast parser may be off in a float's last digits
        shown = Decimal(f"{shown:.13e}")
    # The shown number may be off by half a unit of its last digit.
    last = int(shown.normalize().as_tuple().exponent)
    unit = 10.0 ** (last if abs(original) >= _SHORTENED_FLOATS else min(last, 0))
    error = 1e-14 if whole else _FLOAT32_ERROR
    return abs(float(original - shown)) <= unit / 2 + error * abs(float(original))


def _shows_time(original: datetime, shown: datetime) -> bool:
    """Whether two times agree, to the day, minute or second that the second one shows."""
    unit = 1 if shown.second else 60 if shown.time() != time() else 86400
    return -min(unit, 60) / 2 - 0.5 <= (original - shown).total_seconds() < unit


def _shows_date(original: datetime, returned: Any) -> bool:
    key = spelling(returned)
    clocks = [original.replace(tzinfo=None)]
    if original.tzinfo:
        with suppress(OverflowError):
            clocks.append(original.astimezone(UTC).replace(tzinfo=None))
    if isinstance(key, Moment):
        moment = key.time
        if original.tzinfo and moment.tzinfo:
            return abs((original - moment).total_seconds()) < 60
        shown = [moment.replace(tzinfo=None)]
        with suppress(ValueError):  # read in another locale
            shown.append(shown[0].replace(month=moment.day, day=moment.month))
        return any(_shows_time(clock, each) for clock in clocks for each in shown)
    if isinstance(key, Decimal):
        return any(abs((clock - _SERIAL_ZERO) / _DAY - float(key)) < 1 for clock in clocks)
    text = str(key)
    parts = {int(part) for part in re.findall(r"\d{1,4}", text)}
    if not parts or re.fullmatch(r"[\d:.]+:[\d:.]+( [ap]m)?", text):  # the time of day alone
        return bool(parts)
    named_month = re.search(r"[^\W\d]{3}", text)
    # In an unknown format, the day and the month must be there. Beside a month's name, as in
    # Mar-24, a lone number may be the day or the year.
    return any(
        not parts.isdisjoint({clock.day, clock.year, clock.year % 100})
        if named_month and len(parts) == 1
        else clock.day in parts and (named_month or clock.month in parts)
        for clock in clocks
    )


def _shows_text(text: str, returned: Any) -> bool:
    shown = folded(str(returned))
    if text.startswith(FORMULA_STARTS) and not _numbers(text):
        # A formula's result may be anything, but the formula itself comes back whole.
        return not shown.startswith(text[0]) or shown == text
    # Which date such a text became depends on the locale and the year.
    is_date = isinstance(spelling(returned), (Moment, Decimal)) or _DATE_LIKE.fullmatch(shown)
    if is_date and _DATE_LIKE.fullmatch(text):
        return True
    text, shown = (folded(each.replace("_x000d_", " ")).lstrip("'") for each in (text, shown))
    is_cut = _SHORTEST_CUT <= len(shown) < len(text) and text.startswith(shown[:_SHORTEST_CUT])
    if text == shown or is_cut:
        return True
    # Saved in an encoding that lacks its letters, or read in the wrong one.
    return not text.isascii() and re.search("[?\ufffd]|a[\u0302\u0303]", shown) is not None


def same_cell(original: Any, returned: Any) -> bool:
    """Whether a sheet's cell may be the original one. False only if it is clearly another value.

    A cell that was emptied or shows an error, such as ``#NAME?``, is no other value.
    """
    was = spelling(original)
    now = spelling(returned)
    if isinstance(returned, str) and was != now:
        returned = returned.lstrip("'")  # an apostrophe only keeps a text as it is
        now = spelling(returned)
    if was == now or now in _READ_AS_MISSING or _ERROR.fullmatch(str(now)):
        return True
    if was in _TRUTHS:  # other languages have their own words for the two
        return now == (was == "true") or (isinstance(now, str) and now not in _TRUTHS)
    if was in _READ_AS_MISSING:
        return False
    if isinstance(was, Moment):
        return _shows_date(was.time, returned)
    if now in _TRUTHS and was in (0, 1):
        return was == (now == "true")
    for number in _numbers(original):
        whole = number == number.to_integral_value() and not isinstance(original, _FLOATS)
        if any(_rounds_to(number, shown, whole) for shown in _numbers(returned)):
            return True
    if isinstance(original, str):
        if isinstance(was, Decimal) and isinstance(now, Decimal):
            return False
        return _shows_text(folded(original), returned)
    if isinstance(was, Decimal):  # where the comma is the decimal mark, 1.5 is the first of May
        is_date = isinstance(now, Moment) or bool(_DAY_AND_MONTH.fullmatch(str(now)))
        return is_date and was != was.to_integral_value()
    # Lists, durations and other objects print in too many ways to tell.
    return not (isinstance(original, _FLOATS) and isinstance(now, Decimal))


def may_show(original: Any, returned: Any) -> bool:
    """As `same_cell`, where the original may also have been written as a sheet writes it."""
    if same_cell(original, returned):
        return True
    text = cell_of(original)
    return isinstance(text, str) and (
        same_cell(text, returned) or same_cell(marked(text), returned)
    )
