"""The queried rows that a stream keeps."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hypothesis_classes._data import stack_cells as stack_cells
from hypothesis_classes._support import AnyArray, Codes, IntArray


class Batch(NamedTuple):
    """Some queried rows: integer weights, label indices (-1 if pending), and the caller's cells."""

    k: IntArray
    weights: IntArray
    labels: Codes
    values: AnyArray
    ids: AnyArray | None

    def take(self, rows: Any) -> "Batch":
        """The rows at an index array or slice."""
        return Batch._make(None if part is None else part[rows] for part in self)


def join(batches: Sequence[Batch], width: int = 0) -> Batch:
    """One batch that holds all the rows, in the order of k. If none, it has that `width`."""
    batches = [batch for batch in batches if len(batch.k)]
    if not batches:
        nothing = np.empty(0, np.int64)
        return Batch(nothing, nothing, np.empty(0, np.int32), np.empty((0, width)), None)
    ids = None
    if any(id is not None for batch in batches if batch.ids is not None for id in batch.ids):
        ids = np.concatenate([np.full(len(b.k), None) if b.ids is None else b.ids for b in batches])
    k, weights, labels, values, _ = zip(*batches, strict=True)
    joined = Batch._make([*map(np.concatenate, (k, weights, labels)), stack_cells(values), ids])
    return joined.take(joined.k.argsort(kind="stable"))
