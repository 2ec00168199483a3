"""Estimates for a fixed model on the pool, from the unbiased weights."""

import math
import warnings
from collections.abc import Iterator
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from hypothesis_classes._driver import Costs, predicted_indices
from hypothesis_classes._support import BoolArray, Codes, FloatArray

from .._intervals.estimate import Estimate, EstimateWarning
from .._intervals.gamma import gamma_quantile
from .drawing import unbiased
from .ledger import Ledger
from .table import PoolTable

_LEAST_EFFECTIVE_SIZE = 10


class _Total(NamedTuple):
    """An estimated sum over the pool, and how far its interval reaches each way."""

    value: float
    below: float
    above: float


def predictions_of(table: PoolTable, model: Any, name: str) -> Codes:
    """The label index that a model, or an array of its predictions, gives each row."""
    if callable(model) or hasattr(model, "predict"):
        return predicted_indices(model, table.whole, table.H.labels, name)
    if not hasattr(model, "__len__") or isinstance(model, str):
        raise TypeError(f"{name} must have predict, be a function, or be predictions: {model!r}")
    if len(model) != len(table):
        raise ValueError(f"{name} has {len(model)} predictions, but X has {len(table)} rows")
    return table.H.labels.encode(model, name)


class Estimator:
    """Sums over the `relevant` rows of the pool. `own` says that the labels chose the model."""

    def __init__(self, ledger: Ledger, relevant: BoolArray, confidence: float, own: bool) -> None:
        self._ledger, self._confidence, self._own = ledger, confidence, own
        self._unbiased, self._told = unbiased(ledger), ledger.labels >= 0
        self.rows, self.labels = ledger.rows[self._told], ledger.labels[self._told]
        self._unknown = relevant.copy()
        self._unknown[self.rows] = False
        if self._unknown.any() and not self._unbiased.shares.any():
            raise ValueError("there are no labels yet, drawn at random, to estimate from")
        weights = self._unbiased.weights * relevant[ledger.rows]
        self._n_holes = int((weights[~self._told] > 0).sum())
        self._weights = weights[self._told]
        # Rows without an answer are taken to be like those with one.
        answered = self._weights.sum()
        self._stretch = weights.sum() / answered if self._n_holes and answered else 1.0

    def total(self, values: FloatArray, possible: BoolArray, most: float = 1) -> _Total:
        """The sum of values from 0 to `most`, given at the labelled rows; 0 unless `possible`."""
        spread = np.zeros(len(self._told))
        spread[self._told] = values * self._stretch
        value, variance = float(self._unbiased.weights @ spread), self._unbiased.variance(spread)
        least = float(values.sum())
        greatest = least + most * int((self._unknown & possible).sum())
        if greatest == least:
            return _Total(least, 0.0, 0.0)
        # As for a stream, the upper end allows for one more row of the largest weight: of those
        # drawn, or of those that have had the least chance.
        drawn = self._unbiased.weights[self._told & possible[self._ledger.rows]]
        exposures = self._ledger.exposure[self._unknown & possible]
        rarest = -1 / math.expm1(-float(exposures[exposures > 0].min(initial=np.inf)))
        largest = most * self._stretch * max(float(drawn.max(initial=0)), rarest)
        z = NormalDist().inv_cdf((1 + self._confidence) / 2)
        low = min(max(gamma_quantile(value, variance, -z), least), greatest)
        high = max(min(gamma_quantile(value + largest, variance + largest**2, z), greatest), least)
        return _Total(value, max(value - low, 0), max(high - value, 0))

    def _cautions(self, size: float) -> Iterator[str]:
        if not self._unknown.any():
            return
        if self._own:
            yield "the learner's own rule was chosen on these labels, so it may look too good"
        if self._n_holes:
            yield f"{self._n_holes} rows are pending or abandoned, which may bias it"
        if unreachable := int((self._unknown & (self._ledger.exposure == 0)).sum()):
            yield f"{unreachable} rows could not be drawn, so they are not counted"
        if size < _LEAST_EFFECTIVE_SIZE:
            yield f"the effective sample is only {size:.1f} labels"

    def report(self, value: float, low: float, high: float) -> Estimate:
        """The estimate, with its cautions issued as warnings."""
        squares = float(self._weights @ self._weights)
        size = float(self._weights.sum()) ** 2 / squares if squares else 0.0
        cautions = tuple(self._cautions(size))
        for caution in cautions:
            warnings.warn(caution, EstimateWarning, stacklevel=4)
        return Estimate(value, low, high, self._confidence, size, cautions)


def error(ledger: Ledger, costs: Costs, predicted: Codes, confidence: float, own: bool) -> Estimate:
    """A model's mean cost."""
    everywhere = np.ones(len(predicted), bool)
    sums = Estimator(ledger, everywhere, confidence, own)
    value, below, above = sums.total(
        costs.of(sums.labels, predicted[sums.rows]), everywhere, costs.largest
    )
    n_rows = len(predicted)
    return sums.report(value / n_rows, (value - below) / n_rows, (value + above) / n_rows)


def difference(
    ledger: Ledger, costs: Costs, first: Codes, second: Codes, confidence: float, own: bool
) -> Estimate:
    """One model's mean cost less another's."""
    differing = first != second
    sums = Estimator(ledger, differing, confidence, own)
    extra = costs.of(sums.labels, first[sums.rows]) - costs.of(sums.labels, second[sums.rows])
    worse, better = (sums.total(e.clip(min=0), differing, costs.largest) for e in (extra, -extra))
    value, n_rows = worse.value - better.value, len(first)
    low = value - math.hypot(worse.below, better.above)
    high = value + math.hypot(worse.above, better.below)
    return sums.report(value / n_rows, low / n_rows, high / n_rows)


def _least_share(part: _Total, rest: _Total) -> float:
    """The least p at which ``(1 − p)·part − p·rest`` could be 0."""
    low, high = 0.0, 1.0
    for _ in range(50):
        p = (low + high) / 2
        margin = math.hypot((1 - p) * part.below, p * rest.above)
        low, high = (p, high) if (1 - p) * part.value - p * rest.value > margin else (low, p)
    return low


def share_of_hits(
    ledger: Ledger, flagged: BoolArray, label: int, recall: bool, confidence: float, own: bool
) -> Estimate:
    """The precision of flagging those rows as `label`, or else its recall."""
    sums = Estimator(ledger, flagged | recall, confidence, own)
    is_label, is_flagged = sums.labels == label, flagged[sums.rows]
    hits = sums.total(1.0 * (is_label & is_flagged), flagged)
    if recall:
        others = sums.total(1.0 * (is_label & ~is_flagged), ~flagged)
    else:
        others = sums.total(1.0 * (~is_label & is_flagged), flagged)
    value = hits.value / (hits.value + others.value) if hits.value + others.value else math.nan
    return sums.report(value, _least_share(hits, others), 1 - _least_share(others, hits))
