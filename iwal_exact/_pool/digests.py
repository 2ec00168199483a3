"""What tells one table's cells from another's, whichever library holds them."""

import hashlib
import re
from typing import Any

import numpy as np

from hypothesis_classes._data import Rows, ordered_cells, plain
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


def cells_digest(rows: Rows) -> str:
    """A digest of these cells, in this order."""
    digest = hashlib.sha256(b"%d rows" % len(rows))
    for column in rows.columns():
        digest.update(_column_bits(column).astype("<i8", copy=False).tobytes())
    return digest.hexdigest()


def row_digests(rows: Rows) -> AnyArray:
    """A short digest of each row, which shows whether an id has moved to other cells."""
    mixed = np.zeros(len(rows), np.uint64)
    for column in rows.columns():
        mixed = (mixed ^ _column_bits(column).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(32)
    return mixed.astype("<u4")


def codes_digest(codes: AnyArray) -> str:
    """A digest of whole numbers, such as a class's view of the rows; of nothing for others."""
    content = np.ascontiguousarray(codes).data if codes.dtype.kind in "biu" else b""
    return hashlib.sha256(content).hexdigest()
