"""Which rows of a pool were asked about, how they were drawn, and what came back."""

from typing import NamedTuple

import numpy as np

from hypothesis_classes._support import BoolArray, Codes, FloatArray, IntArray

from .stakes import Stakes

PENDING, ABANDONED = -1, -2  # in place of a label index


class Draw(NamedTuple):
    """Rows in the order drawn.

    `chances` holds each one's probability among the rows then left, or 0 if it was not drawn at
    random. `exposure` is what the draw adds to that of every row of the pool.
    """

    rows: IntArray
    chances: FloatArray
    exposure: FloatArray | float = 0.0


class Known(NamedTuple):
    """The labelled rows, their label indices and their working weights."""

    rows: IntArray
    labels: Codes
    weights: FloatArray


class Ledger:
    """One entry for each row that was asked about or whose label was already held, in order.

    A row with `exposure` E has had about the chance 1 − exp(−E) of being drawn. The reciprocal is
    its *working weight*: steady, but biased, since a row's label moves its own later scores.
    """

    def __init__(self, n_rows: int) -> None:
        self.rows: IntArray = np.empty(0, np.int64)
        self.labels: Codes = np.empty(0, np.int32)
        self.chances: FloatArray = np.empty(0)
        self.rounds: IntArray = np.empty(0, np.int64)  # from 1; held labels are a round too
        self.weights: FloatArray = np.empty(0)  # as they stood when a label last came
        self.exposure = np.zeros(n_rows, np.float32)
        self.entry_of: IntArray = np.full(n_rows, -1)
        self.stakes = Stakes()
        self.n_labels = 0
        self.stale = False  # whether `weights` is behind a label

    @property
    def n_rounds(self) -> int:
        return int(self.rounds[-1]) if len(self.rounds) else 0

    @property
    def unasked(self) -> BoolArray:
        return self.entry_of < 0

    @property
    def pending(self) -> IntArray:
        return np.asarray(self.rows[self.labels == PENDING])

    @property
    def speaks_for_all(self) -> bool:
        """Whether some label was drawn at random, or else every row has one."""
        drawn = bool(((self.chances > 0) & (self.labels >= 0)).any())
        return drawn or self.n_labels == len(self.exposure)

    def known(self) -> Known:
        """The labelled rows, in the order asked."""
        self.settle()
        told = self.labels >= 0
        return Known(self.rows[told], self.labels[told], self.weights[told])

    def settle(self) -> None:
        """Bring the weights up to date, if a label has come. Asking alone does not move them."""
        if self.stale:
            reached = -np.expm1(-self.exposure[self.rows].astype(np.float64))
            drawn = (self.chances > 0) & (self.n_labels < len(self.exposure))
            self.weights = 1 / np.where(drawn, reached.clip(1 / len(self.exposure)), 1)
            self.stale = False

    def enter(self, draw: Draw) -> None:
        """Add a round of rows, all pending."""
        self.settle()
        count, first = len(draw.rows), len(self.rows)
        self.rounds = np.append(self.rounds, np.full(count, self.n_rounds + 1))
        self.rows = np.append(self.rows, draw.rows)
        self.labels = np.append(self.labels, np.full(count, PENDING, np.int32))
        self.chances = np.append(self.chances, draw.chances)
        self.weights = np.append(self.weights, np.ones(count))
        self.exposure += draw.exposure
        self.entry_of[draw.rows] = np.arange(first, first + count)

    def label(self, rows: IntArray, labels: Codes) -> None:
        """Give entered rows, each once, a label index or `ABANDONED`."""
        entries = self.entry_of[rows]
        self.n_labels += int((labels >= 0).sum() - (self.labels[entries] >= 0).sum())
        self.labels[entries] = labels
        self.stale = True
