"""The next round of a proof: its bet, and a forecast of the labels still needed."""

import contextlib
import math
from typing import NamedTuple

import numpy as np

from hypothesis_classes import UnprovenError
from hypothesis_classes._support import AnyArray, FloatArray, IntArray

from ...fit import Fit
from ...gaps import narrowed, row_gaps
from ...ledger import ABANDONED
from ...quantize import LEVELS, to_level
from ..base import Plan
from .bounds import LowerBound, UpperBound
from .leads import Leads, sum_at
from .outlook import Outlook
from .wealth import baseline_codes

_EFFICIENCY = 0.6
# Prices, from the highest scores to the lowest. Low scores settle no rows, so they wait until the
# bet is half won.
_PRICES, _LATE_PRICES, _LATE = (0.12, 0.35, 0.87), (0.12, 0.35, 0.8, 1.15), 0.5
_LEAST_PRICE = 0.02
# In log wealth: the surplus that is aimed for, and the range in which gaps are worth finding.
_SURPLUS, _CLEAR, _HOPELESS = 1.5, 3.0, 20.0
_SPARE_RATE = 1.15
_LEAST_ROOM = 0.3  # of the allowance: a rival that seems to leave less may be misjudged
_TEACHING_SHARE = 0.1


class Step(NamedTuple):
    """A round's plan, or None if no label would help, and the labels that the rest should take."""

    plan: Plan | None = None
    labels: int | None = None


def uniform(leads: Leads) -> Plan:
    """A round with no bet, on all the rows that matter."""
    return Plan(to_level(1.0 * leads.doubtful), _EFFICIENCY)


def keeps_rule(held: UpperBound, new: UpperBound, lead: float, allowance: float) -> bool:
    """Whether the bets on a rule are worth more than the lead that another seems to have."""
    if lead >= allowance or held.trails_where_settled:
        return False
    needed = max(held.debt - held.rate * (allowance - lead), 0.3 * held.debt)
    lost = (new.debt - new.rate * allowance) - (held.debt - held.rate * allowance)
    return bool(needed + lost >= needed * (allowance / (allowance - lead)) ** 1.5)


class _Position:
    """What is known or expected of some leads. Only the `is_open` rows can still be drawn."""

    def __init__(self, fit: Fit, leads: Leads, live: AnyArray) -> None:
        self.leads, self.is_open = leads, fit.ledger.unasked & live
        self.outlook = Outlook.of(leads.lows, leads.highs, *leads.moments(fit.guidance.calibrated))
        rows, labels = fit.ledger.rows, fit.ledger.labels
        self.expected = self.outlook.means
        settled = (labels >= 0) | (labels == ABANDONED)
        self.expected[rows[settled]] = leads.at(rows[settled], labels[settled])

    def bounds(self, prices: AnyArray | float) -> FloatArray:
        """What each lead should come to in a bound, at the scores for those prices."""
        scores = self.outlook.scores(prices)[:, None].clip(min=1e-9)
        return np.where(self.is_open[:, None], self.outlook.bounds(scores), self.expected)

    def step(self, scores: FloatArray, rate: float, **row_notes: AnyArray) -> Step:
        """The round with those scores, where the proof should take that Σ(1/T)."""
        levels, leads = to_level(scores), self.leads
        exact = LEVELS[levels][:, None]
        baselines = self.outlook.baselines(exact.clip(min=LEVELS[1]))
        row_notes["baselines"] = baseline_codes(leads, np.where(exact > 0, baselines, leads.highs))
        labels = -np.expm1(-rate * scores[self.is_open]).sum()
        return Step(Plan(levels, _EFFICIENCY, row_notes=row_notes), max(math.ceil(labels), 1))


def _is_blocked(fit: Fit, upper: UpperBound, position: _Position, allowance: float) -> bool:
    """Whether discarded rows put a rival out of reach that the guide holds to be within it."""
    lost = fit.ledger.rows[fit.ledger.labels == ABANDONED]
    if not len(lost):
        return False
    rival = upper.bets.maximum(position.expected, upper.penalty).columns
    lead = sum_at(position.expected, rival)
    conceded = sum_at(position.expected[lost] - position.outlook.means[lost], rival[lost])
    rows = np.flatnonzero(position.is_open)
    doubt = 2 * np.linalg.norm(position.outlook.take((rows, rival[rows])).deviations)
    guessed = np.abs(position.expected[rows, rival[rows]]).sum() / math.sqrt(
        fit.ledger.n_labels + 1
    )
    return bool(lead - conceded <= allowance < lead - doubt - guessed)


def _shortfalls(
    fit: Fit, upper: UpperBound, leads: FloatArray, rate: float, allowance: float
) -> FloatArray:
    """For each row, the log wealth that would be lacking against the hardest rival to differ there.

    That is the paper's gap, on the bets' values as they would be after a further `rate` on `leads`.
    """
    table, total = fit.table, upper.rate + rate
    found = upper.bets.maximum((upper.bets.values + rate * leads) / total, upper.penalty)
    most, gaps = (found.bound - allowance) * total + upper.debt + _SURPLUS, np.zeros(len(table))
    if 0 < most < _HOPELESS and table.is_list:
        gaps = found.oracle.gaps(table.encoded) * total / found.unit
    elif 0 < most < _HOPELESS:
        with contextlib.suppress(UnprovenError):
            per_nat = found.unit / total
            near = narrowed(table, found.oracle, found.gains, fit.known.rows)
            gaps = row_gaps(*near, int((most + _CLEAR) * per_nat) + 1) / per_nat
    agrees = found.columns == table.columns_of(slice(None), upper.leads.rule)
    return np.asarray((most - gaps * agrees).clip(min=-_CLEAR))


def backing(fit: Fit, upper: UpperBound, allowance: float, favourite: IntArray) -> Step:
    """A round that bets on the rule. Each row gets the lowest score that should beat its rivals."""
    leads, own = upper.leads, fit.table.columns_of(slice(None), upper.leads.rule)
    settled = upper.bets.settled
    live = leads.doubtful & (settled != own)
    position = _Position(fit, leads, live)
    if not position.is_open.any():  # a solve ran out of time, or else labels are missing
        return Step(uniform(leads) if fit.ledger.n_labels == len(fit.ledger.rows) else None)
    if _is_blocked(fit, upper, position, allowance):
        return Step()
    aimed, rate = max(allowance, 0.5), 0.05 * upper.rate
    for columns in (own, favourite, *upper.rivals):
        if upper.bets.rules_out(columns):
            continue
        deficit = _SURPLUS + upper.debt + sum_at(upper.bets.values, columns) - upper.rate * aimed
        room = max(aimed - sum_at(position.expected, columns), _LEAST_ROOM * aimed)
        rate = max(rate, _SPARE_RATE * deficit / room)
    ladder = list(_PRICES if upper.rate * aimed < _LATE * upper.bets.threshold else _LATE_PRICES)
    while True:  # where rivals differ on many noisy rows, the usual highest score is too low
        lacking = _shortfalls(fit, upper, position.bounds(ladder[0]), rate, aimed)
        if lacking.max() <= _CLEAR or ladder[0] < _LEAST_PRICE:
            break
        ladder.insert(0, ladder[0] / 2.5)
    prices, free, earlier = np.full(len(fit.table), ladder[0]), live.copy(), None
    for price in ladder:
        if earlier is not None:
            trial = np.where(free, price, prices)
            lacking = _shortfalls(fit, upper, position.bounds(trial), rate, aimed)
        fails = free & (lacking > 0)
        if earlier is not None:  # between the two prices, where the shortfall would be 0
            prices[fails] += (price - prices[fails]) * earlier[fails] / (earlier - lacking)[fails]
        free, earlier = free & ~fails, lacking
        prices[free] = price
        if not free.any():
            break
    return position.step(position.outlook.scores(prices) * live, rate, settled=settled)


def refuting(fit: Fit, lower: LowerBound, allowance: float) -> Step:
    """A round that bets on one member against the model. A few draws go on teaching the guide."""
    position, leads = _Position(fit, lower.leads, lower.leads.doubtful), lower.leads
    if not position.is_open.any():
        return Step()
    deficit, expected = max(lower.debt + lower.rate * allowance, 0.3), position.expected.sum()
    # The guide chose this member, so it flatters it.
    room, options = max(0.7 * (-allowance - expected), _LEAST_ROOM * allowance, 0.5), []
    for price in np.geomspace(0.02, 1, 9):
        left = room - (position.bounds(price).sum() - expected)
        scores = position.outlook.scores(price) * leads.doubtful
        options.append((left / scores[position.is_open].sum() if left > 0 else left, price, left))
    _, price, left = max(options)
    scores = position.outlook.scores(price) * leads.doubtful
    scores += _TEACHING_SHARE * scores.mean()
    return position.step(scores, deficit / max(left, 0.1 * room), rival=lower.rival)
