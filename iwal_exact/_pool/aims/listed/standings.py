"""Which of the listed members leads, and by how much."""

from functools import cached_property

import numpy as np

from hypothesis_classes._support import AnyArray, BoolArray, FloatArray

from ..base import Aim
from .certificate import Certificate, Stakes
from .losses import AnswerCosts

# A new leader sets a proof back, so the old one stays while within this share of the allowance.
_SWITCHING_MARGIN = 0.6
# The votes alone are taken to say as much about a pair as this many of its labels.
_PRIOR_LABELS = 3


class Standings:
    """Each member's cost on the labelled rows, plus its forecast cost on the others.

    Attributes
    ----------
    labels : ndarray
        For each row, a label index, `ABANDONED`, or else `PENDING`.
    untold, costs, expected
        For each group: whether its row lacks a label, what it may cost, and its known or mean cost.
    leader, certificate
        The learner's rule, and what is proven of it.
    gaps : ndarray
        For each member, a forecast of its total cost above the leader's.
    beside, apart : ndarray
        For each group: the leader's on the same row, and whether that is another.
    """

    def __init__(self, aim: Aim):
        self.fit = aim.fit
        self.is_proving = aim.tolerance is not None
        votes = self.votes = aim.table.votes
        self.labels = aim.ledger.by_row()
        self.untold: BoolArray = (self.labels < 0)[votes.row_of]
        self._stakes = Stakes.of(aim)
        self._answer_costs = AnswerCosts(votes, aim.costs, aim.table.possible)
        self.costs = self._answer_costs.given(self.labels)
        self.expected, self._totals = self._forecast(aim.fit.vote_chances)
        self.certificate = self._choose(aim)
        self.leader = self.certificate.member
        self.gaps: FloatArray = self._totals - self._totals[self.leader]
        self.beside = votes.beside(self.leader)
        self.apart: BoolArray = self.beside != np.arange(len(self.beside))

    def _forecast(self, chances: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Each group's expected cost, and each member's total of those, less a constant."""
        votes = self.votes
        expected = np.where(self.untold, self._answer_costs.expected(chances), self.costs.low)
        # Measured from each row's first group, which the sum can then skip.
        return expected, votes.totals(expected - expected[votes.starts[votes.row_of]])

    @cached_property
    def _exact_totals(self) -> AnyArray:
        return self._answer_costs.exact_totals(self.labels)

    def _judge(self, aim: Aim, member: int) -> Certificate:
        votes = self.votes
        beside = votes.beside(member)
        behind = self.costs.most_behind(beside)
        reach = votes.totals(behind)
        if not aim.costs.plain:
            # Round the sums of floats up. That would hide a tie for good, so where every row on
            # which a pair differs has its label, take the exact difference.
            rounding = votes.totals(abs(behind)) * len(behind) * 2.0**-52
            reach += rounding
            n_open = votes.totals(self.untold & (beside != np.arange(len(beside))))
            if (closed := (n_open == 0) & (rounding > 0)).any():
                reach[closed] = self._exact_totals[member] - self._exact_totals[closed]
        return Certificate(aim, self._stakes, self.costs, member, reach)

    def _choose(self, aim: Aim) -> Certificate:
        """The favourite by the forecast, unless a proof of another member is done or under way."""
        votes = self.votes
        if (self.labels[votes.counts > 1] >= 0).all():
            return self._judge(aim, int(self._exact_totals.argmin()))
        favourite = self._judge(aim, int(self._totals.argmin()))
        if not self.is_proving or favourite.beaten.all():
            return favourite
        last = self._stakes.leaders[-1:].tolist()  # the last leader, if there is one
        if then := aim.milestone:  # which outlasts the bets, if the table changes
            last = [int(votes.totals(votes.answers != then.predictions[votes.row_of]).argmin())]
        members = list(last)
        if (aim.fit.drawn != self.labels).any():
            # Labels that were not drawn may mislead a forecast, but not a proof of their favourite.
            members.append(int(self._forecast(aim.fit.voting.fit(self.labels)[0])[1].argmin()))
        judged = [favourite if m == favourite.member else self._judge(aim, m) for m in members]
        for certificate in judged:
            if certificate.beaten.all():
                return certificate
        margin = self._totals.min() + _SWITCHING_MARGIN * favourite.allowance
        return judged[0] if last and self._totals[last[0]] <= margin else favourite

    @cached_property
    def squares(self) -> FloatArray:
        """For each group, the forecast square of its cost less the leader's."""
        return self._answer_costs.squares(self.fit.vote_chances, self.beside)

    @cached_property
    def noise(self) -> FloatArray:
        """For each member, the sum of `squares` over the rows without a label."""
        return self.votes.totals(self.squares * self.untold)

    @cached_property
    def errors(self) -> FloatArray:
        """The standard errors of `gaps`: from each row's noise, and a bias common to the rows."""
        seen = self.votes.totals(self.apart & ~self.untold)
        unseen = self.votes.totals(self.apart & self.untold)
        return np.sqrt(self.noise * (1 + unseen / (seen + _PRIOR_LABELS)))
