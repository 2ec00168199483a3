"""Numbers as people and spreadsheets write them."""

import contextlib
import re

import numpy as np

from hypothesis_classes._support import FloatArray

from .text import narrow

CURRENCIES = "$€£¥₹"

_PLAIN_CHARACTERS = re.compile(r"[0-9.eE+-]*")
_INFINITY = re.compile(r"[+-]?inf(inity)?", re.IGNORECASE)
_CURRENCY = re.compile(rf" ?[{CURRENCIES}] ?")


def _pattern(mark: str, grouping: str) -> re.Pattern[str]:
    # Groups of two are Indian usage, as in 1,23,456.
    grouped = rf"[1-9]\d{{0,2}}(?P<group>[{grouping} '’])(?:\d{{2,3}}(?P=group))*\d{{3}}"
    if grouping == ".":  # but 192.168.10.100 is an address
        grouped = grouped.replace("{2,3}", "{3}")
    return re.compile(
        rf"(?P<sign>[+-]?)(?=[{mark}]?\d)(?P<whole>{grouped}|\d*)"
        rf"(?:[{mark}](?P<fraction>\d*))?(?:[eE](?P<exponent>[+-]?\d{{1,4}}))?(?P<percent> ?%)?",
        re.ASCII,
    )


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def parse_number(cell: str, mark: str) -> float | None:
    """A cell's value when `mark` is the decimal mark, or None if it is then no number."""
    text = _CURRENCY.sub("", narrow(cell), count=1)
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    elif text.startswith("–"):
        text = "-" + text[1:]
    match = _PATTERNS[mark].fullmatch(text)
    if match is None:
        return float(text) if _INFINITY.fullmatch(text) and text.isascii() else None
    whole = match["whole"].replace(match["group"] or " ", "")
    exponent = int(match["exponent"] or 0) - (2 if match["percent"] else 0)
    return float(f"{match['sign']}0{whole}.{match['fraction'] or 0}e{exponent}")


def parse_numbers(cells: list[str], mark: str) -> FloatArray:
    """`parse_number` of each cell, with NaN for None."""
    joined = "".join(cells)
    if _PLAIN_CHARACTERS.fullmatch(joined) and (mark == "." or "." not in joined):
        with contextlib.suppress(ValueError):
            return np.fromiter(map(float, cells), np.float64, len(cells))
    return np.array([parse_number(cell, mark) for cell in cells], np.float64)


def readings(cells: list[str]) -> dict[str, FloatArray]:
    """The values under each decimal mark that reads most cells; under "" if both agree."""
    point, marked = parse_numbers(cells, "."), (c for c in cells if "." in c or "," in c)
    if not np.isnan(point).any() and any(parse_number(cell, ",") is None for cell in marked):
        return {".": point}
    both = {".": point, ",": parse_numbers(cells, ",")}
    fewest = min(np.isnan(values).sum() for values in both.values())
    best = {mark: values for mark, values in both.items() if np.isnan(values).sum() == fewest}
    return {"": point} if np.array_equal(point, both[","], equal_nan=True) else best
