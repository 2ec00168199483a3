"""Estimates for a model on the pool's rows. What no label can speak for counts as its worst."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from hypothesis_classes._driver import Costs
from hypothesis_classes._support import AnyArray, Codes, FloatArray, IntArray

from ..._intervals.estimate import Estimate
from ..._intervals.totals import Total, Unseen, effective_size, margin, share, unseen_variance
from ..draws import spread_positions
from ..table import PoolTable
from .weights import Weights

METRICS = ("error", "precision", "recall", "f1")
_MOST_UNSEEN = 4096


class Quantity(NamedTuple):
    """A value for each row that depends on its label, from `lows` to `highs`.

    `values(rows, labels)` takes arrays that broadcast.
    """

    values: Callable[[Any, Any], FloatArray]
    lows: AnyArray
    highs: AnyArray


class Model(NamedTuple):
    """A label index for each row. If labels chose it, `held_out` is as in a `Milestone`."""

    predictions: AnyArray
    held_out: Codes | None = None


def cost_of(table: PoolTable, costs: Costs, first: AnyArray, second: AnyArray | None) -> Quantity:
    """The cost of some predictions, less that of any others."""

    def values(rows: Any, labels: Any) -> FloatArray:
        own = costs.of(labels, first[rows])
        return own if second is None else own - costs.of(labels, second[rows])

    if costs.plain and second is None:
        return Quantity(values, 1.0 * ~table.possible[first], np.ones(len(first)))
    if costs.plain:
        assert second is not None
        apart, possible = first != second, table.possible
        return Quantity(values, -1.0 * (apart & possible[first]), 1.0 * (apart & possible[second]))
    keys = first.astype(np.int64) * len(table.possible) + (0 if second is None else second)
    _, some, places = np.unique(keys, return_index=True, return_inverse=True)
    each = values(some[:, None], np.flatnonzero(table.possible))
    return Quantity(values, each.min(axis=1)[places], each.max(axis=1)[places])


def count_of(label: int, among: AnyArray) -> Quantity:
    """1 for each of some rows that has a label."""
    return Quantity(
        lambda rows, labels: 1.0 * (among[rows] & (labels == label)), 0.0 * among, 1.0 * among
    )


class Estimator:
    """Sums over the pool, from the labels of the rounds in some weights."""

    def __init__(self, table: PoolTable, costs: Costs, weights: Weights, confidence: float) -> None:
        self._table, self._costs, self._weights = table, costs, weights
        self._confidence, self._entries = confidence, slice(weights.n_entries)
        ledger = weights.ledger
        self._rows, self._labels = ledger.rows[self._entries], ledger.labels[self._entries]
        self._told = self._labels >= 0
        self._unknown = np.ones(len(table), bool)
        self._unknown[self._rows[self._told]] = False
        self._unasked = (ledger.entry_of < 0) | (ledger.entry_of >= weights.n_entries)
        total = weights.total
        self._per_share = np.divide(1, total, np.zeros(len(total)), where=total > 0)
        self._own = weights.own[self._entries] * self._per_share[self._rows]
        self._entry_weights = weights.of_entries()

    def _variance(self, surprises: FloatArray) -> float:
        """That of the draws' totals. Those of one round share a mean, which is estimated."""
        rounds, shares = self._weights.round_of[self._entries], self._weights.shares[self._entries]
        terms, counts = self._own * surprises, np.bincount(rounds, shares > 0)[rounds]
        means = np.bincount(rounds, terms) / np.bincount(rounds, shares).clip(min=1e-300)
        terms -= (counts > 1) * shares * means[rounds]
        return float(terms**2 @ (counts / (counts - 1).clip(min=1)))

    def _sum(self, quantity: Quantity) -> Total:
        """What the rows without a label add, with no regard to what is possible."""
        weights, rows, told, (values, lows, highs) = self._weights, self._rows, self._told, quantity
        doubtful = np.flatnonzero(highs > lows)
        by_choice = values(doubtful[:, None], self._table.choices[doubtful])
        seen = np.where(told, values(rows, self._labels.clip(min=0)), lows[rows])
        # Where no forecast was made, the mean of those very draws stands in for one.
        in_doubt = (highs > lows)[rows]
        is_blind = in_doubt & ~weights.at_draw[self._entries].any(axis=1)
        portions = (seen - lows[rows]) / np.where(in_doubt, highs[rows] - lows[rows], 1)
        counted = self._own * (is_blind & told)
        mean, square = (
            counted @ portions**p / counted.sum() if counted.any() else 0.5 for p in (1, 2)
        )
        blind_means = lows + mean * (highs - lows)
        sums, means = weights.blind * blind_means, blind_means.copy()
        sums[doubtful] += np.einsum("ij,ij->i", weights.forecast[doubtful], by_choice)
        np.multiply(sums, self._per_share, means, where=(self._per_share > 0) & (highs > lows))
        at_choices = values(rows[:, None], self._table.choices[rows])
        guessed = np.einsum("ij,ij->i", weights.at_draw[self._entries], at_choices)
        guessed = np.where(is_blind | ~in_doubt, blind_means[rows], guessed)
        before = np.where(self._per_share[rows] > 0, means[rows], 0)
        base = means[self._unasked].sum() + (before - self._own * guessed)[in_doubt].sum()
        factors = np.where(in_doubt, self._entry_weights, 1) - told
        unreached = self._unasked & (self._per_share == 0)
        undrawn = self._unknown & (self._per_share > 0)
        undrawn[rows[self._own > 0]] = False
        open_ = np.flatnonzero(undrawn[doubtful])
        some = open_[spread_positions(len(open_), _MOST_UNSEEN)]
        at, deviations = doubtful[some], by_choice[some] - means[doubtful[some], None]
        blind = (blind_means - means)[at] ** 2 + (square - mean**2) * (highs - lows)[at] ** 2
        variances = np.einsum("ij,ij->i", weights.forecast[at], deviations**2)
        unseen = Unseen(
            (weights.spread[at] * self._per_share[at] ** 2 - 1).clip(min=0),
            means[at],
            (variances + weights.blind[at] * blind) * self._per_share[at],
            lows[at],
            highs[at],
            len(open_) / max(len(some), 1),
        )

        phantom = unseen_variance(unseen)

        def end(extremes: FloatArray, sign: int) -> float:
            filled = np.where(told, seen, extremes[rows])
            reach = margin(
                self._variance(filled - guessed) + phantom, unseen, sign > 0, self._confidence
            )
            worst = (extremes - means)[unreached].sum()
            return float(base + factors @ filled + worst + sign * reach)

        filled = np.where(told, seen, np.where(self._own > 0, guessed, blind_means[rows]))
        return Total(float(base + factors @ filled), end(lows, -1), end(highs, 1))

    def _total(self, quantity: Quantity, unknown: Total) -> Total:
        """Add the labelled rows, and keep to what the other rows allow."""
        known = quantity.values(self._rows[self._told], self._labels[self._told]).sum()
        least, most = (each[self._unknown].sum() for each in quantity[1:])
        value, low, high = np.clip(unknown, least, most)
        # An estimate that is impossible by some amount is off by at least that.
        low = max(min(low, value - (unknown.value - unknown.low) / 2), least)
        high = min(max(high, value + (unknown.high - unknown.value) / 2), most)
        return Total(float(known + value), float(known + low), float(known + high))

    def _held_out(self, model: Model) -> AnyArray:
        """The predictions, but on each labelled row those of a rule that did not see it."""
        predictions = model.predictions.copy()
        if model.held_out is not None:
            entries = np.flatnonzero(model.held_out[: len(self._rows)] >= 0)
            predictions[self._rows[entries]] = model.held_out[entries]
        return predictions

    def _estimate(
        self,
        models: Sequence[Model],
        quantities: Callable[..., Sequence[Quantity]],
        figure: Callable[..., Total],
    ) -> Estimate:
        """A figure from some totals. A rule that the labels chose may look too good on them.

        So its interval also takes in that of rules which were fitted without each label.
        """
        wanted = quantities(*(model.predictions for model in models))
        value, low, high = figure(*(self._total(each, self._sum(each)) for each in wanted))
        if any(model.held_out is not None for model in models):
            others = map(self._sum, quantities(*map(self._held_out, models)))
            other = figure(*map(self._total, wanted, others))
            low, high = min(low, other.low), max(high, other.high)
        relevant = np.any([(each.highs > each.lows)[self._rows] for each in wanted], axis=0)
        size = effective_size(self._entry_weights[self._told & relevant])
        return Estimate(value, low, high, self._confidence, size)

    def error(self, model: Model, other: Model | None = None) -> Estimate:
        """A model's mean cost, less that of any other."""
        return self._estimate(
            [model] if other is None else [model, other],
            lambda first, second=None: [cost_of(self._table, self._costs, first, second)],
            lambda total: Total(*(each / len(self._table) for each in total)),
        )

    def metric(self, model: Model, metric: str, label: int | None) -> Estimate:
        """One of `METRICS`."""
        if label is None:
            return self.error(model)
        flagged = int((model.predictions == label).sum())

        def counts(predictions: IntArray) -> list[Quantity]:
            groups = predictions == label, predictions != label
            return [count_of(label, each) for each in groups[: 1 if metric == "precision" else 2]]

        def figure(hits: Total, missed: Total | None = None) -> Total:
            if missed is None:
                return Total(*(each / flagged for each in hits)) if flagged else Total(np.nan, 0, 1)
            if metric == "recall":
                return share(hits, missed)
            halves = share(hits, Total(*(flagged + each for each in missed)))
            return Total(*(min(2 * each, 1.0) for each in halves))

        return self._estimate([model], counts, figure)
