"""The estimate of a sum over the pool, and the evidence for each end of its interval."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from hypothesis_classes._support import AnyArray, FloatArray

from ..._bounds.quantities import Quantity
from ..._bounds.totals import Evidence
from ..._support.seeds import spread_positions
from .weights import Weights

_MOST_UNASKED = 2**12  # rows, which stand for all the others in a margin
_LEAST_CENTRED = 10  # a round with fewer draws cannot tell its forecast's bias from their noise


class Total(NamedTuple):
    """An estimated sum, the ends of its interval, and what they rest on.

    Attributes
    ----------
    label_weights
        The weights of the labels that bear on the sum.
    is_guess
        Whether no label speaks for over a tenth of the sum's span.
    """

    value: Any
    low: Any
    high: Any
    label_weights: Any
    is_guess: bool


class Sum:
    """The estimate of a quantity's sum, row by row.

    A row adds its weight times its value, plus its forecast for the draws that passed it over.
    Where the value counts but no label has come, each end of the interval takes the worst case.
    The quantity has one value for each of `rows`, which may name a row more than once.

    Attributes
    ----------
    limits : dict
        By the sign of an end, −1 or 1, the extreme of each value, given the labels.
    """

    def __init__(self, weights: Weights, quantity: Quantity, rows: Any = slice(None)):
        self._choices = weights.choices[rows]
        self._ledger = weights.ledger
        self._squares = weights.squares[:, rows]
        self._shares = weights.total[rows]
        self._own = weights.own[:, rows]
        self._values, lows, highs = quantity
        spans = highs - lows
        labels = weights.labels[rows]
        told = labels >= 0
        seen = self._values(labels.clip(0))
        self._row_weights = weights.of_rows(rows)
        self.limits = {-1: np.where(told, seen, lows), 1: np.where(told, seen, highs)}
        self._label_weights = self._row_weights * told * (spans > 0)

        # The blind guess lies as far along a row's span as the sample's values do on average.
        sampled = self._label_weights @ spans
        along = self._label_weights @ (seen - lows) / sampled if sampled else 0.5
        self._blind = lows + along * spans
        self._guesses = np.where(told, seen, self._blind)
        unspoken = self._row_weights * ~told if sampled else ~told
        self._is_guess = unspoken @ spans > 0.1 * spans.sum()
        self._forecasts = self._expected(weights.forecast[:, rows] - self._own)

    def _expected(self, sums: FloatArray, less: Any = 0) -> Any:
        """Σ over the choices of ``sums · (the value at that choice − less)``, per total share.

        The sums have a column for each value. A line past the choices is for the blind guess.
        """
        values = chain(map(self._values, self._choices.T), [self._blind])
        found = sum(line * (value - less) for line, value in zip(sums, values, strict=False))
        return found / self._shares

    def parts(self, values: FloatArray) -> Any:
        """Each row's part of the estimate, were these the values."""
        return self._row_weights * values + self._forecasts

    def total(self, margins: dict[int, Any], step: float, add_up: Any = np.sum) -> Total:
        """The sum and its interval, given the margin of each end by its sign.

        The truth is a whole number of steps, so the ends are rounded outward to one.
        `add_up` may give many sums that share their summands.
        """
        limits = self.limits
        possible = add_up(limits[-1]), add_up(limits[1])
        value = np.clip(add_up(self.parts(self._guesses)), *possible)
        mean = value / len(self._ledger.entry_of)
        n_lost, stood_for = self._ledger.lost_rows()
        extreme = {-1: limits[-1].min(), 1: limits[1].max()}
        ends = {}
        for sign, margin in margins.items():
            end = np.clip(add_up(self.parts(limits[sign])), *possible) + sign * margin
            # Rows may have left the table because of their labels. Their draws count as the worst
            # values, and the rows themselves as the best.
            end += stood_for * (extreme[sign] - mean) + n_lost * (mean - extreme[-sign])
            ends[sign] = np.clip(sign * step * np.ceil(sign * end / step), *possible)
        return Total(value, ends[-1], ends[1], self._label_weights, self._is_guess)

    def evidence(self, sign: int) -> Evidence:
        """For each row, its term if it was drawn, and otherwise its room toward that end."""
        worst = self.limits[sign]
        terms = -sign * self._expected(self._own, worst)
        is_open = ~self._own.any(axis=0) & (self.limits[1] > self.limits[-1])
        rooms = sign * (worst - self.parts(worst)) * is_open
        # A term with the mean `room` that has a small chance p has the mean square room² / p.
        # That gives the exposure of a row whose score and forecast changed from round to round.
        mean_square = self._expected(np.sqrt(self._squares[:-1]), worst) ** 2
        mean_square += self._squares[-1] * ((worst - self._blind) / self._shares) ** 2
        return Evidence(terms, rooms, rooms**2 / (mean_square + 1e-300))


def margins_of(
    weights: Weights,
    quantity: Callable[..., Quantity],
    models: Sequence[AnyArray],
) -> Callable[[int, Any], Any]:
    """For the sum of `quantity(*models)`, what gives an end's margins from its sign and budgets.

    It reads only the rows that were asked about, and an even spread of the others.
    """
    ledger = weights.ledger
    _, lows, highs = quantity(*models)
    in_doubt = np.flatnonzero((highs > lows) & ledger.unasked)
    rows = np.append(ledger.rows, in_doubt[spread_positions(len(in_doubt), _MOST_UNASKED)])
    stands_for = np.where(ledger.unasked[rows], max(len(in_doubt) / _MOST_UNASKED, 1), 1)
    found = Sum(weights, quantity(*(model[rows] for model in models)), rows)
    # The entries whose draws count, each one's round, and how many of them that round has.
    entries = np.flatnonzero(weights.own[:, ledger.rows].any(axis=0))
    rounds = np.searchsorted(ledger.starts, entries, "right")
    counts = np.bincount(rounds)[rounds]

    def margin(sign: int, budgets: Any) -> Any:
        terms, rooms, exposures, _ = found.evidence(sign)
        terms = terms[entries]
        # The draws of a round share the bias of its forecast, which is no part of their noise.
        bias = np.bincount(rounds, terms)[rounds] / counts
        centred = (terms - bias) * np.sqrt(counts / (counts - 1).clip(1))
        terms = np.where(counts < _LEAST_CENTRED, terms, centred)
        worst = found.limits[sign]
        possible = sign * stands_for @ (worst - found.parts(worst))
        evidence = Evidence(terms, stands_for * rooms, stands_for * exposures)
        return np.vectorize(evidence.margin, "d")(budgets).clip(max=max(possible, 0))

    return margin
