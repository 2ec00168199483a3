"""The weighted samples that an engine keeps: of a grid's codes, or of raw cells."""

import pickle
from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from .._core.hypothesis import Hypothesis
from .._data.raw import stack_cells
from .._support.checks import require_memory
from .._support.types import AnyArray, Codes, IntArray
from .kernel_state import with_room


def require_sample_room(n_distinct: int, n_added: int, width: int, n_classes: int) -> None:
    """Refuse a `MergedSample` that would not fit, with the copies that a solve makes of it."""
    needed = n_distinct * (24 * n_classes + 12 * width + 150) + 72 * n_added
    what = f"a sample of {n_distinct:,} distinct rows and {n_classes} classes"
    require_memory(needed, what, "use fewer rows, bins or classes")


class MergedSample:
    """Distinct encoded rows, the weight of each label on them, and a log of the additions.

    The log's length, `age`, dates a loss or a tally, which can then catch up on the rest.
    """

    def __init__(self, width: int, n_classes: int):
        self._positions: dict[bytes, int] = {}
        self._rows = np.zeros((0, width), np.int32)
        self._weights = np.zeros((0, n_classes), np.int64)
        self._log = np.zeros((0, 3), np.int64)
        self.label_totals = np.zeros(n_classes, np.int64)
        self.age = self.total = 0
        self.unavoidable_loss = 0  # what contradictory labels cost any hypothesis

    @property
    def rows(self) -> Codes:
        """The distinct rows."""
        return self._rows[: len(self._positions)]

    @property
    def weights(self) -> IntArray:
        """The weight of each label, of shape (distinct rows, classes)."""
        return self._weights[: len(self._positions)]

    @property
    def log(self) -> IntArray:
        """The position in `rows`, the label and the weight of each addition."""
        return self._log[: self.age]

    def add(self, rows: Codes, labels: AnyArray, weights: IntArray) -> None:
        """Add labelled rows."""
        known = self._positions
        n_known = len(known)
        new_age = self.age + len(rows)
        try:
            positions = [known.setdefault(row.tobytes(), len(known)) for row in rows]
            if len(rows) > 1:  # adding one row never fails
                require_sample_room(len(known), new_age, rows.shape[1], len(self.label_totals))
        except BaseException:
            while len(known) > n_known:
                known.popitem()
            raise
        self._rows = with_room(self._rows, len(known))
        self._weights = with_room(self._weights, len(known))
        self._log = with_room(self._log, new_age)
        added = self._log[self.age : new_age].T
        added[:] = positions, labels, weights
        self._rows[added[0]] = rows
        touched = list(set(positions))
        attainable = int(self._weights[touched].max(axis=1).sum())
        np.add.at(self._weights, (added[0], added[1]), added[2])
        gained = int(self._weights[touched].max(axis=1).sum()) - attainable
        np.add.at(self.label_totals, added[1], added[2])
        self.age = new_age
        weight = int(weights.sum())
        self.total += weight
        self.unavoidable_loss += weight - gained

    key = staticmethod(np.ndarray.tobytes)  # what tells one row from another

    def weight_of(self, row: bytes, label: int) -> int:
        """The weight of one label on the row with these bytes."""
        position = self._positions.get(row)
        return 0 if position is None else int(self._weights[position, label])

    def loss(self, hypothesis: Hypothesis, earlier: int = 0, age: int = 0) -> int:
        """The exact loss of a hypothesis, given that it was `earlier` at that age."""
        if age == self.age:
            return earlier
        if age and self.age - age < len(self._positions):
            positions, labels, weights = self.log[age:].T
            wrong = hypothesis.predict_encoded(self._rows[positions]) != labels
            return earlier + int(weights[wrong].sum())
        predicted = np.asarray(hypothesis.predict_encoded(self.rows), np.intp)
        return self.total - int(self.weights[np.arange(len(predicted)), predicted].sum())


class Weighted(NamedTuple):
    """Encoded rows, label indices and integer weights."""

    rows: AnyArray
    labels: AnyArray
    weights: IntArray


def joined(parts: Sequence[Weighted]) -> Weighted:
    """The rows of one or more parts, in order."""
    rows, *others = zip(*parts, strict=True)
    return Weighted(stack_cells(rows), *map(np.concatenate, others))


class RawSample:
    """Rows of any cells, in the order they came. Its `age` is their number."""

    age = unavoidable_loss = 0

    def __init__(self) -> None:
        self.parts: list[Weighted] = []  # joined only when they are read

    def add(self, rows: AnyArray, labels: AnyArray, weights: IntArray) -> None:
        """Add labelled rows."""
        if len(rows):
            self.parts.append(Weighted(*map(copy, (rows, labels, weights))))
            self.age += len(rows)

    def since(self, start: int) -> Weighted:
        """The sample from that row on. The parts before it are not touched."""
        parts = self.parts
        first = len(parts) - 1
        offset = self.age - len(parts[first].rows)
        while offset > start:
            first -= 1
            offset -= len(parts[first].rows)
        if parts[first + 1 :]:
            parts[first:] = [joined(parts[first:])]
        return Weighted(*(part[start - offset :] for part in parts[first]))

    def key(self, row: AnyArray) -> bytes:
        """What tells one row from another. The bytes of an array of objects are only addresses."""
        return pickle.dumps(row.tolist())

    def weight_of(self, _row: bytes, _label: int) -> int:
        """A bound from below on the weight of one label on a row, which is all an engine needs."""
        return 0

    def loss(self, hypothesis: Hypothesis, earlier: int = 0, age: int = 0) -> int:
        """The exact loss of a hypothesis, given that it was `earlier` at that age."""
        if age == self.age:
            return earlier
        rows, labels, weights = self.since(age)
        return earlier + int(weights[hypothesis.predict_encoded(rows) != labels].sum())


Sample = MergedSample | RawSample
