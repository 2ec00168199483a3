"""The step that is being decided, as the algorithm and a rule see it."""

from collections.abc import Callable
from math import fsum
from typing import Any, Self

import numpy as np

from hypothesis_classes import Hypothesis, Optimum, Oracle
from hypothesis_classes._data import UNKNOWN
from hypothesis_classes._driver import NO_CHALLENGER, Comparison
from hypothesis_classes._support import AnyArray

from ..._labels.sample import Sample
from .cutoffs import EXACT
from .step import UNIT, mean_gap
from .weighted_sample import WeightedSample


class Step:
    """The k-th row and what is known before it, as ``rule.probability_at(step)`` receives it.

    Each attribute is found when it is first wanted, so read them before the next label arrives.
    Errors and gaps are in units of the largest cost.

    Attributes
    ----------
    k : int
        The row's number, from 1.
    n_labels : int
        The labels received so far.
    """

    _imputed = UNKNOWN
    _compared: Comparison | None = None
    _best: Optimum | None = None
    _gap: int | None = None

    def __init__(
        self, kept: WeightedSample, k: int, row: AnyArray, cells: Callable[[], AnyArray], index: int
    ):
        self._kept = kept
        self.k = k
        self._row = row
        self._cells = cells
        self._index = index
        self.n_labels = kept.n_labels
        self._age = kept.tally.n_rows
        self._unit = kept.tally.scale.gap_unit

    def __deepcopy__(self, _memo: object) -> Self:
        return self

    def __repr__(self) -> str:
        return f"Step(k={self.k}, after {self.n_labels} labels)"

    @property
    def _current(self) -> WeightedSample:
        if self._kept.tally.n_rows != self._age:
            raise RuntimeError(
                f"the sample has changed since step {self.k}: read what you need from a step "
                "inside probability_at, and keep that"
            )
        return self._kept

    def _compare(self) -> Comparison:
        """h_k, h'_k and the exact integer gap."""
        if self._compared is None:
            self._compared = self._current.oracle.compare(self._row)
            self._best, _, self._gap = self._compared
        return self._compared

    def _compare_on(self, oracle: Oracle, codes: AnyArray, scale: float) -> None:
        """Take those from another oracle, for which the row is `codes`, and G is 1 at `scale`."""
        self._best, _, self._gap = self._compared = oracle.compare(codes[0])
        self._unit = scale / max(self.k - 1, 1)

    def _optimum(self) -> Optimum:
        if self._best is None:
            self._best = self._current.oracle.best()
        return self._best

    def _integer_gap(self, low: int, high: int) -> int:
        """The gap, as `Oracle.gap` gives it."""
        if self._gap is not None:
            return self._gap
        gap = self._current.oracle.gap(self._row, low, high)
        if low < gap < high or gap == NO_CHALLENGER:
            self._gap = gap
        return gap

    def _impute(self, label: int) -> float:
        """Have the row join the sample with this label, unasked. Returns its P.

        A model's "no answer" is no label, so such a row is asked about instead.
        """
        if label >= len(self._kept.H.classes):
            return 1.0
        self._imputed = label
        return 0.0

    @property
    def x(self) -> AnyArray:
        """The row's own values in the class's columns, of shape (columns,)."""
        return np.array(self._cells()[self._index])

    @property
    def gap(self) -> float:
        """G_k; infinite if there is no challenger."""
        return mean_gap(self._integer_gap(*EXACT), self.k, self._unit)

    @property
    def best(self) -> Hypothesis:
        """h_k, the minimiser so far."""
        return self._optimum().hypothesis

    @property
    def challenger(self) -> Hypothesis | None:
        """h'_k, the best hypothesis that disagrees with `best` on the row, if there is one."""
        rival = self._compare()[1]
        return rival and rival.hypothesis

    @property
    def prediction(self) -> Any:
        """The label that `best` gives the row."""
        return self._kept.H.labels.classes[self.best.predict_row(self._row)]

    @property
    def best_error(self) -> float:
        """The weighted loss of `best` over the k − 1 rows seen; 0 at the first."""
        return self._current.tally.mean_cost(self._optimum().loss, self.k - 1)

    @property
    def sample(self) -> Sample:
        """A copy of the labelled rows so far."""
        return self._current.sample()

    @property
    def gap_variance(self) -> float:
        """The estimated variance of `gap`, with both minimisers held fixed; 0 with no challenger.

        The gap is the mean, over the rows seen, of the weight times the challenger's extra cost.
        This is the variance of those terms, over their number.
        """
        kept = self._current
        rival = self.challenger
        n_seen = self.k - 1
        if rival is None or not kept.tally.n_rows:
            return 0.0
        rows, (_, weights, labels, _, _) = kept.encoded()
        costs = kept.tally.scale.costs
        ours, theirs = (costs.of(labels, h.predict_encoded(rows)) for h in (self.best, rival))
        terms = weights / UNIT * ((theirs - ours) / costs.largest)
        terms = terms[terms != 0]  # most are 0, and exact sums are slow
        mean = fsum(terms) / n_seen
        return max(fsum(terms * terms) / n_seen - mean * mean, 0.0) / n_seen
