"""Which of the listed members leads, and by how much."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from hypothesis_classes._support import AnyArray, BoolArray, FloatArray, IntArray

from ...fit import Fit
from ...guides.voting import vote_chances
from .certificate import Certificate, Claim
from .losses import AnswerCosts
from .stakes import Stakes

# A new leader sets a proof back, so the old one stays while within this share of the tolerance.
_SWITCHING_MARGIN = 0.6
# The votes alone are taken to say as much about a pair as this many of its labels.
_PRIOR_LABELS = 3


class Gaps(NamedTuple):
    """For each member, a forecast of its total cost above the leader's, and its standard error."""

    values: FloatArray
    errors: FloatArray


class Standings:
    """Each member's cost on the labelled rows, plus its forecast cost on the others.

    Attributes
    ----------
    labels : ndarray
        For each row, a label index, `ABANDONED`, or else `PENDING`.
    untold, expected : ndarray
        For each group, whether its row lacks a label, and its known or forecast cost.
    """

    def __init__(self, fit: Fit, stakes: Stakes, claim: Claim) -> None:
        self._fit, self._stakes, self.claim = fit, stakes, claim
        self.votes, self.ledger, self.labels = fit.table.votes, fit.ledger, fit.ledger.by_row()
        self.costs = AnswerCosts(fit.costs, fit.table.possible)
        self.untold: BoolArray = (self.labels < 0)[self.votes.row_of]
        self.losses = self.costs.bounds(self.votes, self.labels)
        self.expected, self._totals = self._forecast(fit.vote_chances)
        self.certificate = self._choose()
        self.leader = self.certificate.member

    def _forecast(self, chances: FloatArray) -> tuple[FloatArray, FloatArray]:
        votes = self.votes
        expected = np.where(self.untold, self.costs.expected(votes, chances), self.losses.low)
        # Measured from each row's first group, which the sum can then skip.
        return expected, votes.totals(expected - expected[votes.starts[votes.row_of]])

    @cached_property
    def _exact_totals(self) -> AnyArray:
        return self.costs.exact_totals(self.votes, self.labels)

    def _judge(self, member: int) -> Certificate:
        votes, beside = self.votes, self.votes.beside(member)
        reach = votes.totals(behind := self.losses.most_behind(beside))
        if not self.claim.whole:
            # Allow for what summing floats may have lost, or else do without them.
            reach += (slack := votes.totals(np.abs(behind)) * len(behind) * 2.0**-52)
            open_ = votes.totals(self.untold & (beside != np.arange(len(beside))))
            if (settled := (open_ == 0) & (slack > 0)).any():
                reach[settled] = self._exact_totals[member] - self._exact_totals[settled]
        return Certificate(votes, self.losses, self.ledger, self._stakes, member, reach, self.claim)

    def _choose(self) -> Certificate:
        if (self.labels[self.votes.counts > 1] >= 0).all():
            return self._judge(int(self._exact_totals.argmin()))
        favourite = self._judge(int(self._totals.argmin()))
        if not self.claim.proving or favourite.beaten.all():
            return favourite
        backed = self._stakes.leaders[-1:].tolist()
        others = list(backed)
        if len(self._fit.drawn.rows) < len(self._fit.known.rows):
            # Held labels may mislead a forecast, but not a proof of the member that they favour.
            chances = vote_chances(self._fit.table, self._fit.known, self._fit.guide.hints)
            others.append(int(self._forecast(chances)[1].argmin()))
        judged = {member: self._judge(member) for member in others if member != favourite.member}
        for certificate in judged.values():
            if certificate.beaten.all():
                return certificate
        for member in set(backed) & set(judged):
            behind = self._totals[member] - self._totals[favourite.member]
            if behind <= _SWITCHING_MARGIN * self.claim.allowance:
                return judged[member]
        return favourite

    @cached_property
    def beside(self) -> IntArray:
        """For each group, the leader's on the same row."""
        return self.votes.beside(self.leader)

    @cached_property
    def apart(self) -> BoolArray:
        """For each group, whether the leader is in another."""
        return np.asarray(self.beside != np.arange(len(self.beside)))

    @cached_property
    def squares(self) -> FloatArray:
        """For each group, the forecast square of its cost less the leader's."""
        return self.costs.squares(self.votes, self._fit.vote_chances, self.beside)

    @cached_property
    def noise(self) -> FloatArray:
        """For each member, the sum of `squares` over the rows without a label."""
        return self.votes.totals(self.squares * self.untold)

    @cached_property
    def gaps(self) -> Gaps:
        """The standard error allows for each row's noise, and for a bias common to the rows."""
        seen = self.votes.totals(self.apart & ~self.untold)
        unseen = self.votes.totals(self.apart & self.untold)
        errors = np.sqrt(self.noise * (1 + unseen / (seen + _PRIOR_LABELS)))
        return Gaps(self._totals - self._totals[self.leader], errors)
