"""The memory that a compiled search works in."""

from collections.abc import Mapping
from typing import Generic, TypeVar

import numpy as np

from .._support.jit import inner_kernel
from .._support.lanes import LANES, address_of, aligned, padded, short_loop, splat, store
from .._support.records import record_in, words_in
from .._support.types import AnyArray, Pointer

R = TypeVar("R")


class KernelState(Generic[R]):
    """A record of int64 fields, and the arrays whose addresses it holds.

    `buffers` gives some address fields zeroed memory of so many words. Each buffer starts on a
    vector's boundary, and has one spare vector, its *head*, just before it.

    Attributes
    ----------
    record
        The fields, as attributes.
    words : ndarray
        The record as a step function takes it. It starts at `address`.
    arrays : dict
        The array behind each address field.
    """

    def __init__(self, kind: type[R], buffers: Mapping[str, int], /, **fields: int | AnyArray):
        starts = [padded(words_in(kind)) + LANES]
        for size in buffers.values():
            starts.append(starts[-1] + padded(size) + LANES)
        self.words = aligned(starts.pop())
        self.address = address_of(self.words)
        self.record = record_in(self.words, kind)
        self.arrays: dict[str, AnyArray] = {}
        for name, start in zip(buffers, starts, strict=True):
            self.arrays[name] = self.words[start : start + buffers[name]]
            setattr(self.record, name, self.address + 8 * start)
        self.set(**fields)

    def set(self, **fields: int | AnyArray) -> None:
        """Set fields. An array is kept alive, and its field gets its address."""
        for name, value in fields.items():
            if isinstance(value, np.ndarray):
                self.arrays[name] = value
                value = address_of(value)
            setattr(self.record, name, value)


def with_room(array: AnyArray, length: int) -> AnyArray:
    """The array if it has that many rows, or else a copy that zeros make at least twice as long."""
    if length <= len(array):
        return array
    larger = np.zeros((max(length, 2 * len(array)), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


@inner_kernel
def clear(words: Pointer, count: int) -> None:
    """Zero that many words, and the rest of their last vector."""
    for start in range(0, count, LANES):
        short_loop()
        store(words, start, splat(0))


@inner_kernel
def copy(source: Pointer, target: Pointer, count: int) -> None:
    """Copy that many words."""
    for index in range(count):
        target[index] = source[index]
