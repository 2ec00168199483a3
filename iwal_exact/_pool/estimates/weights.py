"""Weights under which a sum over the labelled rows has the pool's sum as its mean.

Each random draw gives an unbiased total (Des Raj, 1956): the entries before it, plus the guide's
forecast on the other rows, plus the drawn row's surprise over its chance. The totals are
uncorrelated, and the estimate is their weighted mean. A draw that leaves L rows to choose from
has the *share* 1 / (L·(L − 1)), times its round's efficiency. That is the LURE estimator of
Farquhar, Gal and Rainforth (2021). Uniform draws get equal weights, which are 1 in a used-up pool.

A round speaks only for the rows that it could draw, so each row divides by its own total share.
"""

from math import sqrt
from typing import Any, Self

import numpy as np

from hypothesis_classes._support import BoolArray, Codes

from ..ledger import HELD, PENDING, Ledger
from ..quantize import LEVELS, unpacked_probabilities


def _counted(told: BoolArray, is_last: bool, n_labels: int) -> int:
    """How many of a round's first draws count.

    A label narrows an interval by about 1/√n of what a missing label widens it, so the count is
    the one with the best balance. Labels may be missing because of what they are. So the draws end
    with a missing one, which counts as the worst, unless no later label has come at all.
    """
    balance = np.cumsum(np.where(told, 1, -1.5 * sqrt(n_labels)))
    last = np.flatnonzero(told)[-1] if is_last else len(told) - 1
    ends = np.append(np.flatnonzero(~told[:last]), last)
    return int(ends[balance[ends].argmax()]) + 1


class Weights:
    """Sums over the draws, for each row, with shares that are not yet divided by `total`.

    Draws that were made before the aim numbered `first_aim` count as held labels.
    `choices` are the table's: the labels that each row may have.

    Attributes
    ----------
    labels : ndarray
        The row's label index, or a negative.
    total : ndarray
        The shares of all draws in the rounds that could reach the row.
    forecast : ndarray of shape (choices + 1, rows)
        The shares of the draws up to its own, times its forecast then. A *blind* round has no
        forecast, and counts in the last line.
    own : ndarray of the same shape
        If its own draw counts: that draw's share over its chance, times the forecast then.
    squares : ndarray of the same shape
        The mean of ``own²``, over the ways in which the draws could have gone.
    """

    def __init__(self, ledger: Ledger, choices: Codes, first_aim: int = HELD):
        self.ledger = ledger
        self.choices = choices
        self._first_aim = first_aim
        self._n_rounds = 0
        n_rows, width = choices.shape
        self.labels = np.full(n_rows, PENDING)
        self.total = np.full(n_rows, 1e-100)  # a row out of reach has the ratios 0, and not NaN
        self.forecast, self.own, self.squares = np.zeros((3, width + 1, n_rows))

    def through(self, n_rounds: int | None = None) -> Self:
        """Take in more rounds: up to that many in all, or every one."""
        ledger = self.ledger
        # Draws after the last answered one are no evidence yet, either way.
        last = np.flatnonzero((ledger.labels >= 0) & (ledger.chances > 0)).max(initial=-1)
        for round, span in list(ledger.spans())[self._n_rounds : n_rounds]:
            labels = self.labels[ledger.rows[span]] = ledger.labels[span]
            if ledger.chances[span].any() and span.start <= last and round.aim >= self._first_aim:
                self._add(
                    round, span.start, _counted(labels >= 0, last < span.stop, ledger.n_labels)
                )
            self._n_rounds += 1
        return self

    def _add(self, round: Any, start: int, count: int) -> None:
        """Take in the next round's first `count` draws, which begin at the entry `start`."""
        ledger = self.ledger
        reached = round.scores > 0  # it was drawn, so it has scores
        counted = slice(start, start + count)
        earlier = ledger.rows[:start]
        drawn = ledger.rows[counted]
        n_reached = reached.sum()
        left = n_reached - reached[earlier].sum() - np.arange(count, dtype=float)
        shares = round.efficiency * n_reached / np.maximum(left * (left - 1), 1e-9)
        # A row waits, as its forecast, through every draw up to its own.
        waiting = shares.sum() * reached
        self.total += waiting
        waiting[earlier] = 0
        waiting[drawn] = np.cumsum(shares)
        # A row's chance of being drawn in the round is about count · its score / the mean mass.
        squared = shares.sum() ** 2 * ledger.masses(self._n_rounds)[:count].mean() / count
        squares = np.append(0, squared / LEVELS[1:])[round.scores]
        if round.forecast is None:
            lines = slice(-1, None)
            probabilities = np.ones((1, len(reached)))
        else:
            lines = slice(-1)
            probabilities = unpacked_probabilities(round.forecast).T
        self.forecast[lines] += probabilities * waiting
        self.squares[lines] += probabilities**2 * squares
        self.own[lines, drawn] = probabilities[:, drawn] * shares / ledger.chances[counted]

    def of_rows(self, rows: Any = slice(None)) -> Any:
        """The weight of each row's own value: 0 if it was left undrawn, and 1 if out of reach."""
        extra = np.sum(self.own[:, rows] - self.forecast[:, rows], axis=0) / self.total[rows]
        is_used_up = self.labels.min() >= 0
        return np.maximum(1 + extra * ~is_used_up, 0)
