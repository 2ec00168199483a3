"""The queries that await their labels."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any, NamedTuple

from hypothesis_classes._support import AnyArray

from .batches import Batch


class Waiting(NamedTuple):
    """One query as a batch of one row, and that row encoded."""

    batch: Batch
    row: AnyArray


def _frozen(value: Any) -> Hashable:
    if isinstance(value, dict):
        return dict, frozenset((key, _frozen(item)) for key, item in value.items())
    if isinstance(value, list | tuple):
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


class Pending(Mapping[int, Waiting]):
    """Queries by k, in order. They are indexed by id from the first time that one is sought."""

    def __init__(self) -> None:
        self._waiting: dict[int, Waiting] = {}
        self._by_id: dict[Hashable, dict[int, None]] | None = None
        self._keys: dict[int, Hashable] = {}

    def __getitem__(self, k: int) -> Waiting:
        return self._waiting[k]

    def __iter__(self) -> Iterator[int]:
        return iter(self._waiting)

    def __len__(self) -> int:
        return len(self._waiting)

    def __contains__(self, k: object) -> bool:
        return k in self._waiting

    def add(self, k: int, batch: Batch, row: AnyArray) -> None:
        """Keep a query, with a copy of its encoded row."""
        self._waiting[k] = Waiting(batch, row.copy())
        if self._by_id is not None:
            self._index(k, self._by_id)

    def pop(self, k: int) -> Waiting:
        """Take a query out."""
        if self._by_id is not None and k in self._keys:
            key = self._keys.pop(k)
            del self._by_id[key][k]
            if not self._by_id[key]:
                del self._by_id[key]
        return self._waiting.pop(k)

    def with_id(self, id: Any) -> list[int]:
        """The k of each query that has this id."""
        if self._by_id is None:
            by_id: dict[Hashable, dict[int, None]] = {}
            for k in self._waiting:
                self._index(k, by_id)
            self._by_id = by_id
        return list(self._by_id.get(lookup_key(id), ()))

    def _index(self, k: int, by_id: dict[Hashable, dict[int, None]]) -> None:
        ids = self._waiting[k].batch.ids
        if ids is not None:
            self._keys[k] = lookup_key(ids[0])
            by_id.setdefault(self._keys[k], {})[k] = None
