"""The caller's values as JSON, keeping their types, without pickle."""

import reprlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from math import isfinite
from pathlib import Path, PurePath
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from .._support.types import AnyArray
from .cells import is_missing, is_pandas, object_array, plain

_PLAIN_KINDS = "biufUSmM"
# Well within what Python's recursion limit, and its limit on digits, let any process read back.
_MOST_DEPTH = 120
_MOST_DIGITS = 4300
_TOO_LARGE = 10**_MOST_DIGITS

# Each is stored under its type's name, in lower case.
_WRITERS: dict[type, Callable[[Any], Any]] = {
    float: repr,
    bytes: bytes.hex,
    Decimal: str,
    Fraction: str,
    UUID: str,
    date: date.isoformat,
    time: time.isoformat,
    datetime: datetime.isoformat,
    timedelta: lambda span: span // timedelta(microseconds=1),
}


class UnstorableError(TypeError):
    """A value has no form in JSON."""


def _pandas_form(value: Any) -> list[Any] | None:
    for name in "Timestamp", "Timedelta":
        if is_pandas(value, name):
            return [name, value.isoformat()]
    if is_pandas(value, "Period"):
        return ["Period", str(value), value.freqstr]
    if is_pandas(value, "Interval"):
        return ["Interval", value.left, value.right, value.closed]
    if is_missing(value):
        return ["NaT" if isinstance(value, datetime) else "NA"]
    return None


def _pandas_value(form: list[Any]) -> Any:
    import pandas as pd

    name, *arguments = form
    allowed = ("Timestamp", "Timedelta", "Period", "Interval") if arguments else ("NaT", "NA")
    if name not in allowed:  # a document must not reach the rest of pandas
        raise KeyError(name)
    found = getattr(pd, name)
    return found(*arguments) if arguments else found


def _in_zone(form: list[Any]) -> Any:
    moment, name = form
    try:
        return moment.astimezone(ZoneInfo(name))
    except (OverflowError, ZoneInfoNotFoundError):  # the offset gives the same instant
        return moment


def _array(form: list[Any]) -> AnyArray:
    dtype, shape, cells = form
    if dtype == "object":
        return object_array(cells).reshape(shape)
    return np.frombuffer(b64decode(cells), dtype).reshape(shape).copy()


# By tag. Each takes the tag's content, whose own parts have been read already.
_READERS: dict[str, Callable[[Any], Any]] = {
    "float": float,
    "bytes": bytes.fromhex,
    "decimal": Decimal,
    "fraction": Fraction,
    "uuid": UUID,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "datetime": datetime.fromisoformat,
    "timedelta": lambda count: timedelta(microseconds=count),
    "path": Path,
    "tuple": tuple,
    "dict": dict,
    "array": _array,
    "scalar": lambda form: _array(form)[0],
    "pandas": _pandas_value,
    "zoned": _in_zone,
}


class ValueCodec:
    """Writes and reads values.

    Those of the caller's own types, such as enums, can be stored only if they are among `known`,
    the class's labels and categories, and then by position. With `zones`, a time keeps the name of
    its zone as well as its offset; forms that are compared with stored ones must do without.
    """

    refusal = "JSON cannot hold {}; use text, numbers or dates as labels, categories and names"

    def __init__(self, known: Iterable[Any] = (), zones: bool = False):
        self.known = list(known)
        self._zones = zones
        self._positions = {(type(value), value): at for at, value in enumerate(self.known)}

    def _refused(self, what: str) -> UnstorableError:
        return UnstorableError(self.refusal.format(what))

    def check(self, value: Any) -> None:
        """Raise what `write` would."""
        if not (isinstance(value, np.ndarray) and value.dtype.kind in _PLAIN_KINDS):
            self.write([[[value]]])  # no checkpoint puts it deeper than this

    def write(self, value: Any, depth: int = 0) -> Any:
        """A value as JSON: itself if JSON has it, else a one-key object that names its type."""
        value = plain(value)
        kind = type(value)
        if depth > _MOST_DEPTH:
            raise self._refused(f"a value nested more than {_MOST_DEPTH} levels deep")
        if kind in (int, Fraction) and max(map(abs, value.as_integer_ratio())) >= _TOO_LARGE:
            raise self._refused(f"a number of more than {_MOST_DIGITS:,} digits")
        if value is None or kind in (bool, int, str) or (kind is float and isfinite(value)):
            return value
        zone = value.tzinfo if self._zones and issubclass(kind, datetime) else None
        if isinstance(zone, ZoneInfo) and zone.key:
            fixed = value.replace(tzinfo=timezone(value.utcoffset()))
            return {"zoned": [self.write(fixed, depth), zone.key]}
        if kind in _WRITERS:
            return {kind.__name__.lower(): _WRITERS[kind](value)}
        if kind is list:
            return [item if type(item) is str else self.write(item, depth + 1) for item in value]
        if kind is tuple:
            return {"tuple": self.write(list(value), depth)}
        if kind is dict:
            return {"dict": self.write([list(item) for item in value.items()], depth)}
        if isinstance(value, PurePath):
            return {"path": str(value)}
        if isinstance(value, np.ndarray):
            return {"array": self._write_array(value, depth)}
        if isinstance(value, np.generic):
            return {"scalar": self._write_array(np.array([value]), depth)}
        if form := _pandas_form(value):
            return {"pandas": self.write(form, depth)}
        with suppress(KeyError, TypeError):
            return {"known": self._positions[kind, value]}
        raise self._refused(f"{reprlib.repr(value)}, of type {kind.__name__}")

    def _write_array(self, array: AnyArray, depth: int) -> Sequence[Any]:
        if array.dtype.kind in _PLAIN_KINDS:
            return [array.dtype.str, list(array.shape), b64encode(array.tobytes()).decode()]
        return ["object", list(array.shape), self.write(array.ravel().tolist(), depth)]

    def read(self, form: Any) -> Any:
        """The value that `write` was given."""
        if isinstance(form, list):
            return [item if type(item) is str else self.read(item) for item in form]
        if not isinstance(form, dict):
            return form
        ((tag, content),) = form.items()
        return self.known[content] if tag == "known" else _READERS[tag](self.read(content))
