"""Raw floats to bin indices, by binary search."""

from collections.abc import Sequence

import numpy as np

from .._support.jit import kernel, pointer_to
from .._support.types import Codes, FloatArray, IntArray
from .cells import read_only

_TILE_ROWS = 256


@kernel
def _bin(values: FloatArray, cuts: FloatArray, starts: IntArray, codes: Codes) -> None:
    """Raise each code from 0 to the number of its column's cuts that the value fails.

    All cells of a column halve their range of codes equally often. So a tile of rows takes each
    step together, with no branch, and no cell waits for the memory that another reads.
    """
    n_rows, width = values.shape
    for tile in range(0, n_rows, _TILE_ROWS):
        for column in range(width):
            own_cuts = pointer_to(cuts, starts[column])
            source = pointer_to(values, column)
            target = pointer_to(codes, column)
            n_codes = starts[column + 1] - starts[column] + 1
            while n_codes > 1:
                half = n_codes >> 1
                for at in range(tile * width, min(tile + _TILE_ROWS, n_rows) * width, width):
                    fails = not source[at] <= own_cuts[target[at] + half - 1]  # as NaN does
                    target[at] += half * fails
                n_codes -= half


class Binner:
    """Counts, for each cell, the thresholds of its column that lie below it; all, if it is NaN."""

    def __init__(self, thresholds: Sequence[Sequence[float]]):
        self._cuts = np.concatenate([(), *thresholds])
        self._starts = np.cumsum([0, *map(len, thresholds)])

    def __call__(self, values: FloatArray) -> Codes:
        codes = np.zeros(values.shape, np.int32)
        _bin(read_only(values), self._cuts, self._starts, codes)
        return codes
