"""The next round of a proof: its bet, and a forecast of the labels still needed.

Nothing here can make a proof wrong. It forecasts each member's bound, were the bet to go on at some
prices, and `pricing` chooses among them.
"""

from math import ceil, sqrt

import numpy as np

from hypothesis_classes._support import AnyArray, FloatArray

from ...._bounds.bet_sizing import Outlook
from ...._guides.tally import sum_at
from ...._steering import pricing
from ...fit import Fit
from ...ledger import ABANDONED, PENDING
from ...quantize import LEVELS, to_level
from ..base import Plan
from ..leads import Leads
from .bounds import LowerBound, UpperBound

_EFFICIENCY = 0.6


def uniform(leads: Leads) -> Plan:
    """A round with no bet, on all the rows that matter."""
    return Plan(to_level(1.0 * leads.doubtful), _EFFICIENCY)


def keeps_rule(held: UpperBound, new: UpperBound, lead: float) -> bool:
    """Whether the bets on a rule are worth more than the lead that a new one seems to have."""
    allowance = held.allowance
    settled = held.bets.settled
    differs = (settled >= 0) & (settled != held.columns)
    # The best member differs from the rule on those rows, which alone may put it too far behind.
    if sum_at(held.leads.worst[differs], settled[differs]) > allowance / 2:
        return False
    needed = max(held.debt - held.staked * (allowance - lead), 0.3 * held.debt)
    forfeited = (new.debt - new.staked * allowance) - (held.debt - held.staked * allowance)
    return pricing.is_worth_keeping(needed, forfeited, lead, allowance)


class _Forecast(Outlook):
    """What is known or expected of some leads, of which only those on `live` rows are bet on.

    Attributes
    ----------
    is_open : ndarray of bool
        The rows that can still be drawn.
    expected : ndarray of shape (rows, columns)
        The lead where it is known, its worst on a discarded row, and else its mean.
    """

    def __init__(self, fit: Fit, leads: Leads, live: AnyArray):
        self.leads = leads
        self.is_open = fit.ledger.unasked & live
        super().__init__(leads.lows, leads.highs, *leads.moments())
        is_final = fit.ledger.by_row() != PENDING
        self.expected = np.where(is_final[:, None], leads.worst, self.means)

    def bounds_at(self, prices: AnyArray | float) -> FloatArray:
        """What each lead should add to a bound, at the scores for those prices."""
        scores = self.scores(prices)[:, None].clip(min=1e-9)
        return np.where(self.is_open[:, None], self.bounds(scores), self.expected)

    def plan(self, scores: FloatArray, stake: float, **row_notes: AnyArray) -> Plan:
        """The round with those scores, where the rest of the proof should take that Σλ."""
        levels = to_level(scores)
        row_notes["baselines"] = self.leads.codes(self.baselines(LEVELS[levels][:, None]))
        # By then a row with the score ρ has been drawn with the chance 1 − exp(−ρ·Σλ).
        labels = ceil(-np.expm1(-stake * scores[self.is_open]).sum())
        return Plan(levels, _EFFICIENCY, row_notes=row_notes, labels_needed=max(labels, 1))


def _is_blocked(fit: Fit, upper: UpperBound, forecast: _Forecast) -> bool:
    """Whether conceding the discarded rows is what puts a rival clearly over the allowance."""
    discarded = fit.ledger.by_row() == ABANDONED
    if not discarded.any():
        return False
    expected = forecast.expected
    rival = upper.bets.maximum(expected, upper.penalty).columns
    lead = sum_at(expected, rival)
    conceded = sum_at((expected - forecast.means)[discarded], rival[discarded])
    # Clearly: by twice the noise of the open rows, and an error of the guide's that falls as 1/√n.
    cells = forecast.is_open, rival[forecast.is_open]
    noise = np.linalg.norm(forecast.deviations[cells])
    bias = abs(expected[cells]).sum() / sqrt(fit.ledger.n_labels + 1)
    return bool(lead - conceded <= upper.allowance < lead - 2 * noise - bias)


def backing(fit: Fit, upper: UpperBound, favourite: AnyArray) -> Plan | None:
    """A round that bets on the rule. Each row gets the lowest score that should beat its rivals.

    `favourite` has the predictions of the member that the guide thinks best.
    """
    table = fit.table
    bets = upper.bets
    staked = upper.staked
    live = upper.leads.doubtful & (bets.settled != upper.columns)
    forecast = _Forecast(fit, upper.leads, live)
    if not forecast.is_open.any():
        # With no label missing, only a solve that ran out of time can have left it unproven.
        return uniform(upper.leads) if fit.ledger.n_labels == len(fit.ledger.rows) else None
    if upper.allowance < 0 or _is_blocked(fit, upper, forecast):
        return None
    allowance = max(upper.allowance, 0.5)

    # A member is beaten once debt + its sum in F ≤ Σλ · allowance.
    lacking = upper.debt - staked * allowance
    rivals = (
        (lacking + sum_at(bets.values, columns), sum_at(forecast.expected, columns))
        for columns in (upper.columns, table.columns_of(favourite), *upper.solved[1])
        if not bets.rules_out(columns)
    )
    stake = pricing.stake_to_come(rivals, allowance, staked)
    total = staked + stake

    def shortfalls(prices: AnyArray | float) -> pricing.Shortfalls:
        found = bets.maximum(
            (bets.values + stake * forecast.bounds_at(prices)) / total, upper.penalty
        )
        most = (found.bound - allowance) * total + upper.debt
        return pricing.Shortfalls(table.H, table.distinct, found, fit.known.rows, most, total)

    is_late = staked * allowance >= bets.debt / 2
    prices = pricing.Ladder(shortfalls, table.distinct, upper.leads.rule, is_late).prices
    return forecast.plan(forecast.scores(prices) * live, stake, settled=bets.settled)


def refuting(fit: Fit, lower: LowerBound, allowance: float) -> Plan | None:
    """A round that bets on one member against the model, at the price that should be best."""
    live = lower.leads.doubtful
    forecast = _Forecast(fit, lower.leads, live)
    if not forecast.is_open.any():
        return None
    lead = -forecast.expected.sum()

    def at_price(price: float) -> tuple[float, float]:
        labels = forecast.scores(price)[forecast.is_open].sum()
        return forecast.bounds_at(price).sum() + lead, labels

    lacking = lower.debt + lower.staked * allowance
    price, stake = pricing.challenge_price(at_price, lead, max(allowance, 0.5), lacking)
    scores = forecast.scores(price) * live
    scores += 0.1 * scores.mean()  # so that a few draws go on teaching the guide
    return forecast.plan(scores, stake, rival=lower.leads.rule)
