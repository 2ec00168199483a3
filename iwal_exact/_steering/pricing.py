"""Scores for a proof: for each row, the lowest at which its rivals should still be beaten.

Scores are set by a *price*, as `Outlook` explains. The higher that is, the fewer labels are asked
for, and the looser the bound is. A learner forecasts the table F with which its bet would end at
some prices. One solve on that table finds the hardest rival, and the paper's gap says how much
easier the hardest one to differ at each row is.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np

from hypothesis_classes import HypothesisClass, UnprovenError
from hypothesis_classes._support import AnyArray, FloatArray, IntArray

from .._guides.tally import Distinct, Maximum
from .gaps import QuickGaps

# The prices that are tried, in order. Scores that are very low settle no rows, so the highest
# price waits until the bet is half won.
_EARLY_PRICES = 0.12, 0.35, 0.87
_LATE_PRICES = 0.12, 0.35, 0.87, 1.4
_LEAST_PRICE = 0.02
# Amounts of log wealth:
_SURPLUS = 1.5  # aimed for beyond what a proof needs, against bad luck
CLEAR = 5.5  # a shortfall that is beyond doubt
_FAR = 25.0  # a surplus past which gaps need not be exact
_HOPELESS = 20.0  # a shortfall at which gaps are not worth finding
_LEAST_ROOM = 0.3  # of the tolerance: a rival that seems to leave less may be misjudged
_SPARE = 0.8
TRUSTED_LEAD = 0.7  # the share of its favourite's lead that is believed, since a guide flatters it


def stake_to_come(rivals: Iterable[tuple[float, float]], tolerance: float, staked: float) -> float:
    """The Σλ that a bet still needs, from the log wealth that it lacks, and the lead, of rivals.

    Each further unit of Σλ wins the *room*: the tolerance less the rival's lead.
    """
    needs = (
        _SPARE * (lacking + _SURPLUS) / max(tolerance - lead, _LEAST_ROOM * tolerance)
        for lacking, lead in rivals
    )
    return max(0.05 * staked, *needs, 1e-9)


def is_worth_keeping(needed: float, forfeited: float, lead: float, tolerance: float) -> bool:
    """Whether the bets on a rule are worth more than the lead that a new one seems to have.

    A proof takes labels about in proportion to ``log wealth still needed / room^1.5``. The room is
    the tolerance, less the lead if the rule is kept. A change forfeits some of the wealth instead.
    """
    room = tolerance - lead
    return bool(room > 0 and needed + forfeited >= needed * (tolerance / room) ** 1.5)


class Shortfalls:
    """The log wealth that would lack in the end, against the hardest rival to differ at each row.

    Parameters
    ----------
    distinct, found, labelled
        The rows of the forecast table, its maximum, and which of those rows have labels.
    lacking : float
        The log wealth that would lack against that maximum.
    worth : float
        The log wealth that a value of 1 in the table stands for.
    """

    def __init__(
        self,
        H: HypothesisClass,
        distinct: Distinct,
        found: Maximum,
        labelled: IntArray,
        lacking: float,
        worth: float,
    ):
        self.most = lacking + _SURPLUS
        self._hardest = found.member
        self._unit = found.unit / worth
        self._gaps = None
        with suppress(UnprovenError):
            if 0 < self.most < _HOPELESS:
                self._gaps = QuickGaps(H, distinct, found.oracle, found.gains, labelled)

    def __call__(self, distinct: Distinct, rule: AnyArray) -> FloatArray:
        """Those at some rows, on which the rule has these predictions."""
        gaps = np.zeros(len(rule))
        with suppress(UnprovenError):
            if self._gaps:
                gaps = self._gaps(distinct, int((self.most + _FAR) * self._unit) + 1) / self._unit
                # Where the hardest rival itself differs from the rule, there is no gap to take off.
                gaps *= self._hardest.predict_encoded(distinct.rows)[distinct.group] == rule
        return (self.most - gaps).clip(min=-_FAR)


class Ladder:
    """The prices of a round. It is made from some rows, and then prices any.

    Parameters
    ----------
    forecast : callable
        From a price for each of those rows, the `Shortfalls` with which the bet would end.
    distinct, rule
        The rows, and the predictions that are backed on them.
    is_late : bool
        Whether the bet is half won.
    accepted : float
        The largest shortfall that the lowest step may leave.

    Attributes
    ----------
    prices, shortfalls : ndarray
        Those of the rows that it was made from.
    """

    def __init__(
        self,
        forecast: Callable[[AnyArray | float], Shortfalls],
        distinct: Distinct,
        rule: AnyArray,
        is_late: bool,
        accepted: float = CLEAR,
    ):
        # At the lowest step every rival should be beaten. Where rivals differ on many noisy rows
        # the usual one is too high, so the ladder gets lower steps.
        steps = self._steps = list(_LATE_PRICES if is_late else _EARLY_PRICES)
        while (lowest := forecast(steps[0])).most > accepted and steps[0] >= _LEAST_PRICE:
            steps.insert(0, steps[0] / 2.5)
        self._shortfalls = [lowest]
        self.prices, self.shortfalls = self.climb(distinct, rule, forecast)

    def climb(
        self,
        distinct: Distinct,
        rule: AnyArray,
        forecast: Callable[[AnyArray], Shortfalls] | None = None,
    ) -> tuple[FloatArray, FloatArray]:
        """Each row's price, which climbs until it would fall short; and its last shortfall.

        It stops between two steps, where a straight line puts the shortfall at 0.
        """
        prices = np.full(len(rule), self._steps[0])
        lacking = self._shortfalls[0](distinct, rule)
        climbing = lacking <= 0
        for step, price in enumerate(self._steps[1:], 1):
            if forecast and climbing.any():
                self._shortfalls.append(forecast(np.where(climbing, price, prices)))
            if step == len(self._shortfalls) or not climbing.any():
                break
            before = lacking
            lacking = self._shortfalls[step](distinct, rule)
            stops = climbing & (lacking > 0)
            prices[stops] += (price - prices[stops]) * before[stops] / (before - lacking)[stops]
            climbing &= ~stops
            prices[climbing] = price
        return prices, lacking


def challenge_price(
    forecast: Callable[[float], tuple[float, float]], lead: float, tolerance: float, lacking: float
) -> tuple[float, float]:
    """The price at which one member should beat a model for the fewest labels, and the Σλ to come.

    `forecast` gives a price's excess in the bound, and its labels, both for Σλ = 1. The member
    seems to have that `lead`, and its bet is `lacking` so much log wealth.
    """
    room = max(TRUSTED_LEAD * (lead - tolerance), _LEAST_ROOM * tolerance, 1e-9)
    options = []
    for price in np.geomspace(0.02, 1, 9):
        excess, labels = forecast(price)
        growth = room - excess  # of log wealth
        options.append((growth / labels if growth > 0 else growth, price, growth))
    _, price, growth = max(options)
    return price, max(lacking, 0.3) / max(growth, 0.1 * room)
