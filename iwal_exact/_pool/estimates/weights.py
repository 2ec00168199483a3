"""Weights under which a sum over the labelled rows has the pool's sum as its mean.

Each random draw gives an unbiased total (Des Raj, 1956): the entries before it, plus the guide's
forecast on the other rows, plus the drawn row's surprise over its chance. The totals are
uncorrelated. They are averaged with shares that give uniform draws equal weights and a used-up pool
weights of 1 (Farquhar, Gal and Rainforth, 2021). A round speaks only for the rows that it could
draw, so each row's shares sum to 1 over the rounds that could draw it.
"""

import math
from collections.abc import Iterator

import numpy as np

from hypothesis_classes._support import BoolArray, FloatArray, IntArray

from ..ledger import Ledger
from ..quantize import LEVELS, unpacked_probabilities


def _counted(told: BoolArray, is_last: bool, n_labels: int) -> int:
    """How many of a round's draws count, since each one without a label widens an interval.

    Labels may be missing because of what they are. So the draws end with a missing one, which
    counts as the worst, unless no later label has come at all.
    """
    gains = np.cumsum(np.where(told, 1, -1.5 * math.sqrt(n_labels)))
    ends = np.flatnonzero(~told)
    last = np.flatnonzero(told)[-1] if is_last else len(told) - 1
    ends = np.append(ends[ends < last], last)
    return int(ends[gains[ends].argmax()]) + 1


class Weights:
    """Sums over the rounds so far, with shares that are not yet divided by `total`.

    Attributes
    ----------
    n_entries : int
    total, forecast, squares, blind, spread : ndarray
        For each row: the shares of all draws that could reach it; those of the draws up to its
        own, times their probabilities, and times the squares of those; those of such draws that
        had no forecast; and what gives the mean weight that it would have, once drawn.
    shares, own, round_of, at_draw : ndarray
        For each entry: its draw's share, or 0 if that does not count; the share over its chance;
        its round; and its probabilities then, or zeros.
    before : ndarray
        For each entry, the shares of the draws up to its own that could reach it.
    """

    def __init__(self, ledger: Ledger, width: int) -> None:
        self.ledger, self.n_entries = ledger, 0
        n_rows, size = len(ledger.entry_of), len(ledger.rows)
        self.total, self.blind, self.spread = np.zeros((3, n_rows))
        self.forecast, self.at_draw = np.zeros((n_rows, width)), np.zeros((size, width))
        self.squares = np.zeros((n_rows, width))
        self.shares, self.own, self.before = np.zeros((3, size))
        self.round_of: IntArray = np.zeros(size, np.int64)

    @classmethod
    def of(cls, ledger: Ledger, width: int) -> "Weights":
        """Those of all rounds."""
        *_, weights = cls.growing(ledger, width)
        return weights

    @classmethod
    def growing(cls, ledger: Ledger, width: int) -> Iterator["Weights"]:
        """One object: before each round, and then at the end."""
        weights = cls(ledger, width)
        last = np.flatnonzero((ledger.labels >= 0) & (ledger.chances > 0)).max(initial=-1)
        for number, (round, span) in enumerate(ledger.spans()):
            yield weights
            weights.n_entries, weights.round_of[span] = span.stop, number
            if round.scores is not None and span.start <= last and span.stop > span.start:
                told = ledger.labels[span] >= 0
                weights._add(number, _counted(told, last < span.stop, ledger.n_labels))
        yield weights

    def _add(self, number: int, count: int) -> None:
        ledger, round, start = self.ledger, self.ledger.rounds[number], self.ledger.starts[number]
        assert round.scores is not None
        reached, span = round.scores > 0, slice(start, start + count)
        left = reached.sum() - reached[ledger.rows[:start]].sum() - np.arange(count, dtype=float)
        shares = round.efficiency * reached.sum() / np.maximum(left * (left - 1), 1e-9)
        self.shares[span], self.own[span] = shares, shares / ledger.chances[span]
        waiting = shares.sum() * reached
        self.total += waiting
        spread = shares.sum() ** 2 * ledger.masses(number)[:count].mean() / count
        self.spread += np.append(0, spread / LEVELS[1:])[round.scores]
        waiting[ledger.rows[:start]], waiting[ledger.rows[span]] = 0, np.cumsum(shares)
        self.before += waiting[ledger.rows]
        if round.forecast is None:
            self.blind += waiting
        else:
            probabilities = unpacked_probabilities(round.forecast)
            self.at_draw[span] = probabilities[ledger.rows[span]]
            weighted = probabilities * waiting[:, None]
            self.forecast += weighted
            self.squares += weighted * probabilities

    def of_entries(self) -> FloatArray:
        """The weight of each entry's own value."""
        entries = slice(self.n_entries)
        total = self.total[self.ledger.rows[entries]]
        extra = self.own[entries] - self.before[entries]
        weights = 1 + np.divide(extra, total, np.zeros(len(total)), where=total > 0)
        return np.ones(len(total)) if self.ledger.complete else np.asarray(weights.clip(min=0))
