"""The rows that a stream has kept, which a rule may look at."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from hypothesis_classes import HypothesisClass
from hypothesis_classes._data import UNKNOWN, Rows, plain
from hypothesis_classes._support import AnyArray

from ..._labels.sample import Sample
from ..._support.memo import Memo
from .batches import Batch, join
from .keys import lookup_key
from .step import UNIT
from .tally import Tally


class WeightedSample:
    """The tally, and the rows behind it.

    Attributes
    ----------
    store : list of Batch, or None
        The queries that have their labels.
    unasked : list of Batch
        Rows with an imputed label, and, for a rule that needs them, rows with none and weight 0.
    pending : dict
        By k, in order: each query that awaits its label, as a batch of one row, and encoded.
    unacknowledged : dict
        By k, each query that was answered or discarded by a call that has not returned. If that
        call raised, it may be repeated.
    other_labels : dict
        By k, each label that is outside an open-ended class's `classes`. These share one index.
    """

    n_labels = 0
    n_imputed = 0

    def __init__(self, H: HypothesisClass, tally: Tally, keep_sample: bool):
        self.H = H
        self.tally = tally
        self.oracle = tally.oracle
        self.layout = H._layout
        self.store: list[Batch] | None = [] if keep_sample else None
        self.unasked: list[Batch] = []
        self.pending: dict[int, tuple[Batch, AnyArray]] = {}
        self.unacknowledged: dict[int, Batch] = {}
        self.other_labels: dict[int, Any] = {}
        self._encodings = Memo()
        self._by_id: defaultdict[Hashable, set[int]] = defaultdict(set)

    def await_label(self, batch: Batch, row: AnyArray) -> None:
        """Keep a pending query, with a copy of its encoded row."""
        k = batch.k.item()
        self.pending[k] = batch, row.copy()
        if batch.ids is not None:
            self._by_id[lookup_key(batch.ids[0])].add(k)

    def acknowledge(self, k: int) -> None:
        """Forget a query, as the call that settled it returns."""
        if (ids := self.unacknowledged.pop(k).ids) is not None:
            key = lookup_key(ids[0])
            self._by_id[key].discard(k)
            if not self._by_id[key]:
                del self._by_id[key]

    def with_id(self, id: Any) -> list[int]:
        """The k of each query, pending or unacknowledged, that has this id."""
        ks = self._by_id.get(lookup_key(id), ())
        return sorted(k for k in ks if k in self.pending or k in self.unacknowledged)

    def keep(self, batch: Batch, given: Iterable[Any] = ()) -> None:
        """Keep answered queries that the tally and the counters already include.

        `given` has their labels as the caller gave them.
        """
        self.n_labels += len(batch.k)
        if self.store is None:
            return
        self.store.append(batch)
        if (other := len(self.H.classes)) < len(self.H.labels):
            for k, index, label in zip(batch.k.tolist(), batch.labels, given, strict=False):
                if index == other:
                    self.other_labels[k] = plain(label)

    def keep_unasked(self, batch: Batch) -> None:
        """Keep rows that have no label from the caller; the tally has the imputed ones already."""
        self.n_imputed += int(np.count_nonzero(batch.weights))
        if self.store is not None:
            self.unasked.append(batch)

    def _joined(self, *others: Batch) -> Batch:
        """A copy of the answered queries, and of some other rows."""
        if self.store is None:
            raise ValueError("this needs the sample, but the learner has keep_sample=False")
        self.store[:] = [join(self.store)]  # many small batches take much time and memory
        return join([*self.store, *others], self.layout.width or 0)

    def _imputed(self) -> Batch:
        rows = join(self.unasked)
        return rows.take(rows.labels != UNKNOWN)

    def labelled(self) -> Batch:
        """A copy of the rows that the tally holds, imputed ones included."""
        return self._joined(self._imputed())

    def queries(self, *others: Batch) -> Batch:
        """A copy of the answered and the pending queries, and of any other rows."""
        return self._joined(*(batch for batch, _ in self.pending.values()), *others)

    def encoded(self) -> tuple[AnyArray, Batch]:
        """The tally's rows as the class encodes them, and as they were kept. Needs a row."""

        def encode() -> tuple[AnyArray, Batch]:
            batch = self.labelled()
            return self.H._encode(self.rows_of(batch)), batch

        return self._encodings.latest(self.tally.n_rows, encode)

    def rows_of(self, batch: Batch) -> Rows:
        """A batch's cells as the class reads them."""
        return self.layout.stored(batch.values)

    def sample(self) -> Sample:
        """The labelled rows in the caller's terms."""
        layout = self.layout
        k, weights, labels, values, ids = self.labelled()
        X = values[:, 0] if layout.flat else values
        y = self.H.labels.decode(labels)
        if self.other_labels:
            y = y.astype(object)
            for number, label in self.other_labels.items():
                y[k.searchsorted(number)] = label
        imputed = np.isin(k, self._imputed().k) if self.n_imputed else None
        return Sample(k, weights / UNIT, X, y, ids, layout.names, layout.types, imputed)
