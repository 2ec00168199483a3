"""Keys by which to look up a caller's ids and cells, which may be any values."""

from collections.abc import Hashable
from typing import Any


def _frozen(value: Any) -> Hashable:
    if isinstance(value, dict):
        return dict, frozenset((key, _frozen(item)) for key, item in value.items())
    if isinstance(value, (list, tuple)):
        return tuple(map(_frozen, value))
    return value if isinstance(value, Hashable) else repr(value)


def lookup_key(value: Any) -> Hashable:
    """A hashable stand-in for a value. One that cannot be compared stands only for itself."""
    try:
        key = _frozen(value)
        hash(key)
    except (RecursionError, TypeError, ValueError):
        return object, id(value)
    return key
