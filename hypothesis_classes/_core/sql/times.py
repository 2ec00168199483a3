"""Dates, times of day and durations, compared to the microsecond.

The two databases share no function of time, and DuckDB's casts follow its session's zone. Both
give a date or a time as ISO text, though, so the sums are done on that.
"""

import datetime as dt
import math
from fractions import Fraction

from ..._data.columns import EARLIEST, EPOCH, LATEST, TICKS
from .syntax import NEVER, text

_SECOND = 10**6
_DAY = 86400 * _SECOND
_CLOCK_LETTERS = "'0123456789:. '"


def is_date(written: str) -> str:
    """Whether text begins as an ISO date does."""
    return f"{written} GLOB '[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]*'"


def is_time(written: str) -> str:
    """Whether text begins as a time of day does."""
    return f"{written} GLOB '[0-9][0-9]:[0-9][0-9]*'"


def _digits(source: str, start: int, count: int) -> str:
    return f"CAST(substr({source} || '000000000000', {start}, {count}) AS BIGINT)"


def _clock(written: str) -> str:
    """The microseconds in ``HH[:MM[:SS[.f]]]``, whatever zone follows."""
    clock = f"substr({written}, 1, length({written}) - length(ltrim({written}, {_CLOCK_LETTERS})))"
    bare = f"replace(replace(rtrim({clock}), ':', ''), '.', '')"
    hours, minutes = _digits(written, 1, 2), _digits(bare, 3, 2)
    return f"{hours} * 3600000000 + {minutes} * 60000000 + {_digits(bare, 5, 8)}"


def _offset(written: str) -> str:
    """The microseconds by which the zone after a clock is ahead of UTC."""
    zone = f"ltrim({written}, '0123456789:. ZzUTC')"
    bare = f"replace({zone}, ':', '')"
    seconds = f"{_digits(bare, 2, 2)} * 3600 + {_digits(bare, 4, 2)} * 60 + {_digits(bare, 6, 2)}"
    return f"({seconds}) * CASE WHEN {zone} LIKE '-%' THEN -1000000 ELSE 1000000 END"


def last_microsecond(threshold: float) -> int:
    """The latest time whose count of microseconds, as a float, is at most a threshold."""
    threshold = min(max(threshold, 2.0 * EARLIEST), 2.0 * LATEST)
    last = math.floor((Fraction(threshold) + Fraction(math.nextafter(threshold, math.inf))) / 2)
    return last - (float(last) > threshold)


def compare_date(written: str, operator: str, microseconds: int) -> str:
    """Compare a date's text with an instant. A date with no zone is in UTC."""
    if microseconds < EARLIEST:
        return NEVER
    days, rest = divmod(min(microseconds, LATEST), _DAY)
    ordinal, day, clock = (
        EPOCH.toordinal() + days,
        f"substr({written}, 1, 10)",
        f"substr({written}, 12)",
    )
    # A zone moves a time by less than a day, so on any other day the day alone decides.
    near = " ".join(
        f"WHEN {day} = {text(str(dt.date.fromordinal(ordinal + step)))} THEN {rest - step * _DAY}"
        for step in (-1, 0, 1)
        if 1 <= ordinal + step <= dt.date.max.toordinal()
    )
    earlier = f"{day} < {text(str(dt.date.fromordinal(ordinal)))}"
    bound = f"CASE {near} WHEN {earlier} THEN {3 * _DAY} ELSE {-3 * _DAY} END"
    return f"{_clock(clock)} - {_offset(clock)} {operator} {bound}"


def _ticks(seconds: float, unit: str) -> int:
    """The longest duration that counts as at most so many seconds."""
    most = (2**63 - 1) // max(TICKS[unit], _SECOND)
    seconds = min(max(seconds, -most), most)
    # Python, NumPy and pandas differ in the last bit of a duration's seconds.
    return math.floor((Fraction(seconds) + Fraction(math.ulp(max(abs(seconds), 1)))) * TICKS[unit])


def compare_time(written: str, operator: str, seconds: float) -> str:
    """Compare a time of day's text with seconds since midnight. Its zone is ignored."""
    return f"{_clock(written)} {operator} {_ticks(seconds, 'us')}"


def duration_branches(cell: str, operator: str, seconds: float, unit: str) -> str:
    """The WHENs for DuckDB's intervals, and for the ticks that pandas writes to SQLite."""
    last = _ticks(seconds, unit)
    first = -(2**63) + 1 if operator == "<=" else last  # the least integer is NaT
    interval = f"CAST('{_ticks(seconds, 'us')} microseconds' AS INTERVAL)"
    return (
        f"WHEN typeof({cell}) = 'INTERVAL' THEN CAST({cell} AS INTERVAL) {operator} {interval} "
        f"WHEN typeof({cell}) = 'integer' "
        f"THEN CAST({cell} AS BIGINT) BETWEEN {first} AND {last}"
    )
