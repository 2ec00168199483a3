"""Which of the listed members leads, and by how much."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from hypothesis_classes._support import BoolArray, FloatArray, IntArray

from ..ledger import PENDING, Ledger
from .certificate import Aim, Certificate
from .forecast import forecast
from .prices import Prices
from .votes import Votes

# A new leader sets a proof back, so the old one stays while within this share of the tolerance.
_LOYALTY = 0.6
# The votes alone are taken to say as much about a pair as this many of its labels.
_PRIOR_LABELS = 3


class Contest(NamedTuple):
    """What does not change during a job. `proving` says that a tolerance was given."""

    votes: Votes
    prices: Prices
    aim: Aim
    proving: bool


class Gaps(NamedTuple):
    """For each member, an estimate of its total cost above the leader's, and that one's spread."""

    values: FloatArray
    spreads: FloatArray


class Standings:
    """Each member's cost on the labelled rows, plus its forecast cost on the others.

    Attributes
    ----------
    labels : ndarray
        For each row, a label index, `ABANDONED`, or else `PENDING`.
    untold, expected : ndarray
        For each group, whether its row lacks a label, and its known or forecast cost.
    """

    def __init__(self, contest: Contest, ledger: Ledger) -> None:
        self.contest, self.ledger = contest, ledger
        votes, prices = contest.votes, contest.prices
        self.labels = np.full(votes.n_rows, PENDING, np.int32)
        self.labels[ledger.rows] = ledger.labels
        self.untold: BoolArray = (self.labels < 0)[votes.row_of]
        self._chances = forecast(votes, self.labels, prices.possible)
        self.losses = prices.bounds(votes, self.labels)
        self.expected = np.where(
            self.untold, prices.expected(votes, self._chances), self.losses.low
        )
        # Measured from each row's first group, which the sum can then skip.
        self._totals = votes.totals(self.expected - self.expected[votes.starts[votes.row_of]])
        self.certificate = self._choose()
        self.leader = self.certificate.member

    def _judge(self, member: int) -> Certificate:
        return Certificate(self.contest.votes, self.losses, self.ledger, member, self.contest.aim)

    def _choose(self) -> Certificate:
        votes, prices, aim, proving = self.contest
        if (self.labels[votes.counts > 1] >= 0).all():
            best = self._judge(prices.exact_best(votes, self.labels))
            best.reach = best.reach.clip(max=0)  # as it is, but for rounding
            return best
        favourite, backed = self._judge(int(self._totals.argmin())), self.ledger.stakes.leaders
        if (
            not (proving and len(backed))
            or backed[-1] == favourite.member
            or favourite.beaten.all()
        ):
            return favourite
        holder = self._judge(int(backed[-1]))
        behind = self._totals[holder.member] - self._totals[favourite.member]
        return holder if behind <= _LOYALTY * aim.allowance or holder.beaten.all() else favourite

    @cached_property
    def beside(self) -> IntArray:
        """For each group, the leader's on the same row."""
        return self.contest.votes.beside(self.leader)

    @cached_property
    def apart(self) -> BoolArray:
        """For each group, whether the leader is in another."""
        return np.asarray(self.beside != np.arange(len(self.beside)))

    @cached_property
    def squares(self) -> FloatArray:
        """For each group, the forecast square of its cost less the leader's."""
        return self.contest.prices.squares(self.contest.votes, self._chances, self.beside)

    @cached_property
    def noise(self) -> FloatArray:
        """For each member, the sum of `squares` over the rows without a label."""
        return self.contest.votes.totals(self.squares * self.untold)

    @cached_property
    def gaps(self) -> Gaps:
        """The spread allows for each row's own noise, and for an error common to the forecasts."""
        seen = self.contest.votes.totals(self.apart & ~self.untold)
        unseen = self.contest.votes.totals(self.apart & self.untold)
        spreads = np.sqrt(self.noise * (1 + unseen / (seen + _PRIOR_LABELS)))
        return Gaps(self._totals - self._totals[self.leader], spreads)

    def error(self) -> tuple[float, float]:
        """A rough estimate of the leader's mean cost, and its standard error.

        Rows on which all agree are never asked about. They are guessed to cost a quarter as much
        as the others, but could cost anything.
        """
        votes, costs = self.contest.votes, self.contest.prices.costs
        said, told = votes.answers[self.beside], self.labels >= 0
        chances = self._chances.clip(0, 1)
        chances /= votes.by_row(chances).clip(min=1)[votes.row_of]
        each = votes.by_row(chances * costs.of(votes.answers, said))
        own = costs.of(self.labels[told], said[votes.starts[:-1]][told])
        forecast_for, agreed = ~told & (votes.counts > 1), ~told & (votes.counts == 1)
        # The forecast ranks a row's answers; the labels tell how often none of them is right.
        unheard = votes.by_row(votes.answers == self.labels[votes.row_of])[told] == 0
        share = unheard.sum() / (len(own) + 1)
        each = (1 - share) * each + share * costs.largest
        total = own.sum() + each[forecast_for].sum()
        guess = agreed.sum() * total / max((~agreed).sum(), 1) / 4
        unseen = agreed.sum() * costs.largest / 2
        spread = forecast_for.sum() * costs.largest / 2 / np.sqrt(len(own) + 1)
        return float(total + guess) / votes.n_rows, float(np.hypot(spread, unseen)) / votes.n_rows
