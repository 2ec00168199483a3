"""The pool's rows: as given, as the class encodes them, and as a digest."""

import hashlib
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from hypothesis_classes import HypothesisClass
from hypothesis_classes._data import Layout, Rows, is_missing, label_sequence, ordered_cells, plain
from hypothesis_classes._driver import ClassInterface
from hypothesis_classes._support import AnyArray, FloatArray, IntArray


def _cell_bits(cell: Any) -> int:
    if not isinstance(cell, str):
        for dates in (False, True):
            try:
                return int(_bits(ordered_cells(np.fromiter([cell], object), dates, ""))[0])
            except ValueError:
                continue
    text = re.sub(r" at 0x\w+", "", repr(plain(cell))).encode()
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), "little", signed=True)


def _bits(values: FloatArray) -> IntArray:
    return np.where(np.isnan(values), np.nan, values + 0.0).view(np.int64)


def _column_bits(column: Any) -> IntArray:
    """A word for each cell, which does not depend on the library that holds it."""
    if column.kind not in ("text", "categories"):
        for dates in (False, True):
            try:
                return _bits(ordered_cells(column.quantities(), dates, ""))
            except ValueError:
                continue
    listed, known = column.dictionary(), dict[Any, int]()
    words = [
        (known.get(cell) or known.setdefault(cell, _cell_bits(cell)))
        if isinstance(cell, str)
        else _cell_bits(cell)
        for cell in listed.cells
    ]
    return np.asarray(listed.spread(np.array(words, np.int64)))


def _distinct(encoded: AnyArray) -> tuple[IntArray, IntArray]:
    """One position for each distinct row, and which of those each row equals."""
    everything = np.arange(len(encoded))
    if encoded.dtype.kind not in "biu":
        return everything, everything
    multipliers = np.asarray(np.random.PCG64(0).random_raw(encoded.shape[1])).view(np.int64)
    spans = [slice(start, start + 4096) for start in range(0, len(encoded), 4096)]
    hashes = np.concatenate([encoded[span].astype(np.int64) @ multipliers for span in spans])
    _, first, group = np.unique(hashes, return_index=True, return_inverse=True)
    merged = all(np.array_equal(encoded[span], encoded[first[group[span]]]) for span in spans)
    return (first, group) if merged and len(first) < len(encoded) else (everything, everything)


class PoolTable:
    """Every row of a pool.

    Attributes
    ----------
    given
        The caller's table.
    rows : Rows
        Its columns that the class reads.
    encoded : ndarray
    ids : ndarray, or None where rows go by their positions
    """

    def __init__(self, H: HypothesisClass, X: Any, ids: Any) -> None:
        self.H, self.given = H, list(X) if isinstance(X, Iterator) else X
        self.rows = ClassInterface(H).layout.read(self.given)
        if not len(self.rows):
            raise ValueError("X has no rows")
        self.layout = ClassInterface(H).layout.following(self.rows)
        self.ids = None if ids is None else self._checked_ids(ids)
        self.encoded = self._encode()

    def __len__(self) -> int:
        return len(self.rows)

    def _encode(self) -> AnyArray:
        encoded = None
        for block in ClassInterface(self.H).blocks(self.rows):
            part = ClassInterface(self.H).encode(block)
            if encoded is None:
                encoded = np.empty((len(self), *part.shape[1:]), part.dtype)
            encoded = encoded.astype(np.result_type(encoded, part), copy=False)
            encoded[block.start - self.rows.start :][: len(part)] = part
        assert encoded is not None
        return encoded

    def _checked_ids(self, ids: Any) -> AnyArray:
        if isinstance(ids, str):
            if ids not in (self.whole.names or ()):
                raise ValueError(f"ids names the column {ids!r}, which X does not have")
            ids = self.whole.columns()[(self.whole.names or ()).index(ids)].cells()
        values = np.array(label_sequence(ids, "ids"))
        if len(values) != len(self):
            raise ValueError(f"ids has {len(values)} entries, but X has {len(self)} rows")
        seen: dict[Any, int] = {}
        for row, id in enumerate(values.tolist()):
            if is_missing(id):
                raise ValueError(f"ids has no id for row {row}")
            if seen.setdefault(id, row) != row:
                raise ValueError(f"ids must be distinct, but rows {seen[id]} and {row} have {id!r}")
        return values

    def ids_at(self, rows: IntArray) -> AnyArray:
        """The ids of some rows."""
        return rows.copy() if self.ids is None else self.ids[rows]

    @cached_property
    def whole(self) -> Rows:
        """The rows with the columns that the class does not read as well."""
        whole = Layout().read(self.given)
        return self.rows if whole.names is None else whole

    @cached_property
    def distinct(self) -> tuple[AnyArray, IntArray]:
        """The distinct encoded rows, and which of them each row is."""
        first, group = _distinct(self.encoded)
        return self.encoded if len(first) == len(self) else self.encoded[first], group

    @cached_property
    def digest(self) -> str:
        """What tells these cells, in this order, from others."""
        digest = hashlib.sha256(b"%d rows" % len(self))
        for column in self.rows.columns():
            digest.update(_column_bits(column).astype("<i8", copy=False).tobytes())
        return digest.hexdigest()

    @cached_property
    def encoding_digest(self) -> str:
        """What tells the class's view of the rows from another class's."""
        encoded = self.encoded
        content = np.ascontiguousarray(encoded).data if encoded.dtype.kind in "biu" else b""
        return hashlib.sha256(content).hexdigest()
