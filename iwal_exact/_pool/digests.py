"""Digests of cells, which do not depend on the container or the type that holds a value.

Checkpoints store them, so none may ever change.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache
from hashlib import blake2b, sha256
from math import nan
from typing import Any
from zlib import crc32

import numpy as np

from hypothesis_classes._data import Rows, is_missing, ordered_cells, plain
from hypothesis_classes._support import AnyArray, IntArray

_NAN_BITS = 0x7FF8 << 48


def _number_words(cells: AnyArray) -> IntArray | None:
    """The bits of numbers or dates as floats, with one zero and one NaN. None for other cells."""
    for dates in (False, True):
        try:
            values = ordered_cells(cells, dates, "")
        except ValueError:
            continue
        return np.where(np.isnan(values), nan, values + 0.0).view(np.int64)
    return None


def _word(cell: Any) -> int:
    """64 bits for any cell."""
    if is_missing(cell):  # which is common, and so must be quick
        return _NAN_BITS
    words = None if isinstance(cell, str) else _number_words(np.fromiter([cell], object))
    if words is not None:
        return int(words[0])
    text = re.sub(r" at 0x\w+", "", repr(plain(cell))).encode()
    return int.from_bytes(blake2b(text, digest_size=8).digest(), "little", signed=True)


def _strong_words(cells: AnyArray) -> list[int]:
    """For a column that the class reads, which as a rule has few distinct texts."""
    word_of_text = cache(_word)
    return [word_of_text(cell) if isinstance(cell, str) else _word(cell) for cell in cells]


def _quick_words(cells: AnyArray) -> list[int]:
    """For any column, which may have a long text or an array in every row."""
    return [
        crc32(cell.encode("utf-8", "surrogatepass")) | len(cell) << 32
        if isinstance(cell, str)
        else crc32(cell.tobytes())
        if isinstance(cell, np.ndarray) and not cell.dtype.hasobject
        else _word(cell)
        for cell in cells
    ]


def _column_words(column: Any, words_of: Callable[[AnyArray], list[int]]) -> IntArray:
    words = None if column.kind in ("text", "categories") else _number_words(column.quantities())
    if words is not None:
        return words
    distinct = column.dictionary()
    return distinct.spread(np.array(words_of(distinct.cells), np.int64))  # type: ignore[no-any-return]


def _mixed(columns: Iterable[IntArray], n_rows: int) -> AnyArray:
    """One word for each row, by a multiply-xorshift hash of its cells' words."""
    mixed = np.zeros(n_rows, np.uint64)
    for words in columns:
        mixed ^= words.view(np.uint64)
        mixed *= 0x9E3779B97F4A7C15
        mixed ^= mixed >> 32
    return mixed


def cell_digests(rows: Rows, answers: Iterable[AnyArray]) -> tuple[str, AnyArray]:
    """The SHA-256 of all these cells, and 32 bits for each row's cells and further `answers`."""
    columns = [_column_words(column, _strong_words) for column in rows.columns()]
    digest = sha256(b"%d rows" % len(rows))
    for words in columns:
        digest.update(np.ascontiguousarray(words, "<i8").data)
    columns += [each.astype(np.int64) for each in answers]
    return digest.hexdigest(), _mixed(columns, len(rows)).astype("<u4")


def fingerprints(columns: Iterable[Any], n_rows: int) -> AnyArray:
    """64 bits for each row's cells in those columns."""
    return _mixed((_column_words(column, _quick_words) for column in columns), n_rows)


def codes_digest(codes: AnyArray) -> str:
    """A digest of whole numbers, such as a class's view of the rows; of nothing for others."""
    content = np.ascontiguousarray(codes).data if codes.dtype.kind in "biu" else b""
    return sha256(content).hexdigest()
