"""The `Guided` rule, and what a stream records under it. `_stream.guided` does the work."""

from bisect import bisect
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from hypothesis_classes import HypothesisClass
from hypothesis_classes._data import Rows
from hypothesis_classes._support import AnyArray, Codes, IntArray

from ..._guides.classifier import checked_guide
from .batches import stack_cells
from .rules import keep_checked, rule_constants
from .step import Constants

MODEL = -1  # among the numbers of rules: the caller's model
_FLOOR_SHARE = 0.1


@dataclass(frozen=True)
class Guided:
    """The query rule that asks where a guide is unsure and the paper's gap is small.

    The guide is a model fitted to the labels so far, whose predictions stand in for the labels that
    were not bought. Every row keeps a query probability of at least a tenth of `rate`, so the
    importance weights are unbiased. It works for every exact class, with any number of labels and
    with costs. The paper's theorems do not cover it.

    Parameters
    ----------
    rate : float, default 0.04
        About the share of the rows to ask about. A proof chooses its own share, of up to twelve
        times this, so a higher rate ends it in fewer rows, for some more labels.
    guide : "auto", None, or a classifier with ``fit`` and ``predict_proba``
        What predicts the unlabelled rows, from the class's columns. The default is a pool's. It is
        trusted only as far as it predicts labels that it was not fitted on, so a useless one does
        no harm. A list of models is guided by its own votes, and takes no other guide.

    Notes
    -----
    The stream goes in epochs, each a fifth as long as all before it. At the start of each, the
    guide is fitted again, and gives every row seen a probability for each label. Each real label
    then corrects its row, with a weight between 1/P, if the guide is useless, and the fourth root
    of that. This table takes the place of the paper's weighted sample. A decision's ``best``,
    ``challenger`` and ``gap`` are exact on its epoch's table, and the learner's ``hypothesis`` on a
    fresh one, which has the latest 131,072 labels at most.

    Every row takes several gaps, so a class that needs a solve for each, as CP-SAT's do, is slow.

    The learner keeps the cells of its first 65,000 rows, labelled or not, and a falling share of
    the later ones. They are in its checkpoint.

    Examples
    --------
    >>> import numpy as np
    >>> from hypothesis_classes import Grid, Stumps
    >>> from iwal_exact import ActiveLearner
    >>> X = np.random.default_rng(0).random((3000, 2))
    >>> learner = ActiveLearner(Stumps(Grid([[0.3, 0.6], [0.5]]), [False, True]), Guided(), seed=0)
    >>> result = learner.run(X, X[:, 0] > 0.6)
    >>> print(learner.hypothesis)
    if x[0] <= 0.6 then False else True
    """

    rate: float = 0.04
    guide: Any = "auto"

    def __post_init__(self) -> None:
        keep_checked(self, "rate", 1)
        checked_guide(self.guide)

    @property
    def _floor(self) -> float:
        return _FLOOR_SHARE * self.rate

    def _constants(self) -> Constants:
        """The least that it asks, which is what an interval needs to know of it."""
        return rule_constants(1, 1, 1, self._floor, self._floor)


class Aim(Struct, frozen=True):
    """What is to be proven, from the rows after the first `start`.

    Attributes
    ----------
    has_model, model
        Whether it is about a caller's model; and its index in a list, or JSON, if it has either.
    disorder
        Why a table that `run` was given cannot be a random sample, if so.
    fingerprint
        A digest of a model that is the caller's own code, if one can be made.
    """

    start: int
    tolerance: float
    has_model: bool = False
    model: int | str | None = None
    disorder: str | None = None
    fingerprint: str | None = None


class Epoch(Struct, frozen=True):
    """What was fixed before the rows with ``start < k <= stop`` came.

    Attributes
    ----------
    stride
        The rows whose k is a multiple of this are kept, and only those are bet on.
    late
        The queries that were still pending. With those, the epoch's guide can be fitted again.
    stake
        λ on each such row; 0 in an epoch that only learns.
    rule
        The number of the rule that is backed: `MODEL`, or the `start` of its first epoch.
    is_challenge
        Whether the bet is on one member against the model.
    bet
        How many bets of that kind came before this one, in the same proof.
    settled_at
        The tolerance at which rows are settled.
    predictions
        Those of the backed rule on the rows kept so far, if it is new, as little-endian uint16.
    forecast
        How many labels there should be in all by the verdict. Only an epoch that bets has one.
    disorder
        Why the proof's rows before it cannot be a random sample, once a test of them has failed.
    """

    start: int
    stop: int
    stride: int
    late: tuple[int, ...]
    stake: float = 0.0
    rule: int = MODEL
    is_challenge: bool = False
    bet: int = 0
    settled_at: float = 0.0
    predictions: bytes = b""
    forecast: int | None = None
    disorder: str | None = None

    @property
    def staked(self) -> float:
        """Σλ over its rows."""
        return self.stake * (self.stop // self.stride - self.start // self.stride)


class Kept(NamedTuple):
    """Rows that the guide learns the source from, with all that a bet needs to know of them.

    Attributes
    ----------
    weights
        The integer weight of a row that was asked about, and else 0.
    said
        The label index that the model gave, or −1.
    backed, settled
        The choice of the rule that is backed; and that of the best member, or −1 if not known.
    baselines : ndarray of float32, of shape (rows, choices)
    cells, encoded
        The caller's values, and the class's. The last is not stored.
    """

    k: IntArray
    weights: IntArray
    said: Codes
    backed: Codes
    settled: Codes
    baselines: AnyArray
    cells: AnyArray
    encoded: AnyArray

    def take(self, rows: Any) -> "Kept":
        """The rows at an index array or slice."""
        return Kept._make(part[rows] for part in self)

    def between(self, start: int, stop: int) -> "Kept":
        """The rows with ``start < k <= stop``."""
        return self.take(slice(*self.k.searchsorted([start, stop], "right")))


def encoded_rows(H: HypothesisClass, rows: Rows) -> AnyArray:
    """One or more rows as the class encodes them."""
    return np.concatenate(list(map(H._encode, H._blocks(rows))))


def joined(parts: list[Kept]) -> Kept:
    """All the rows of one or more parts."""
    return Kept._make(map(stack_cells, zip(*parts, strict=True))) if parts[1:] else parts[0]


@dataclass
class Record:
    """A guided stream's state. No proof depends on fitting a guide again.

    A block of rows is decided at once, and then consumed row by row. So the last epoch and the last
    rows may lie beyond those seen. Every reader leaves these out, and the next block replaces them.
    """

    aim: Aim | None = None
    epochs: list[Epoch] = field(default_factory=list)
    parts: list[Kept] = field(default_factory=list)
    model: Any = None  # as it was when the proof began

    def rows(self, start: int, stop: int) -> Kept | None:
        """The kept rows with ``start < k <= stop``, if there are any."""
        first = bisect(self.parts, start, key=lambda part: part.k[-1])
        if first == len(self.parts):
            return None
        self.parts[first:] = [joined(self.parts[first:])]
        found = self.parts[first].between(start, stop)
        return found if len(found.k) else None

    def between(self, start: int, stop: int) -> "Record":
        """The record of the rows with ``start < k <= stop``."""
        epochs = [epoch for epoch in self.epochs if start <= epoch.start < stop]
        rows = self.rows(start, stop)
        return Record(self.aim, epochs, [rows] if rows else [], self.model)

    def is_whole(self, n_seen: int) -> bool:
        """Whether it has just the rows that its epochs keep, without which a bet is wrong."""
        wanted: list[int] = []
        for start, stop, stride in map(attrgetter("start", "stop", "stride"), self.epochs):
            wanted += range(start - start % stride + stride, min(stop, n_seen) + 1, stride)
        rows = self.rows(0, n_seen)
        return np.array_equal(wanted, rows.k if rows else [])

    def forget_after(self, n_seen: int) -> None:
        """Drop whatever was decided beyond the rows seen."""
        if self.epochs and self.epochs[-1].start == n_seen:
            self.epochs.pop()
        if self.parts and self.parts[-1].k[-1] > n_seen:
            last = self.parts.pop().between(0, n_seen)
            self.parts += [last] * bool(len(last.k))
