"""Choosing among members that are few enough to list. It needs no guide."""

from functools import cached_property

import numpy as np

from hypothesis_classes import Hypothesis
from hypothesis_classes._driver import Costs
from hypothesis_classes._support import FloatArray, IntArray

from ..drawing import RESAMPLING, uniforms
from ..ledger import Ledger
from ..stakes import Stakes
from ..table import PoolTable
from . import asking
from .certificate import Aim
from .prices import Prices
from .standings import Contest, Standings
from .votes import listed_members, votes_of

_LEAST_ROUND = 2
# A proof stops at the end of a round, so its rounds are shorter.
_GROWTH, _GROWTH_WHEN_PROVING = 0.15, 0.05
_DRAWS_OF_EXCESS = 200


class ListAssessment:
    """What follows from the labels so far."""

    def __init__(self, chooser: "ListChooser", ledger: Ledger) -> None:
        self.members, self._seed = chooser.members, chooser.seed
        self.standings = Standings(chooser.contest, ledger)

    @property
    def hypothesis(self) -> Hypothesis:
        return self.members[self.standings.leader]

    @property
    def certified(self) -> bool:
        standings = self.standings
        return standings.contest.proving and bool(standings.certificate.beaten.all())

    @cached_property
    def proven_tolerance(self) -> float:
        contest = self.standings.contest
        proven = float(self.standings.certificate.leads.max()) / contest.votes.n_rows
        return min(proven, contest.aim.tolerance) if self.certified else proven

    def scores(self) -> FloatArray:
        if self.certified:
            return np.zeros(self.standings.contest.votes.n_rows)
        return asking.scores(self.standings)

    def stakes(self, scores: FloatArray, rows: IntArray) -> Stakes:
        """The bets on a round that is drawn by those scores. `rows` do not move them."""
        return asking.stakes(self.standings, scores, rows)

    def error(self) -> tuple[float, float]:
        return self.standings.error()

    def excess(self) -> FloatArray:
        standings = self.standings
        (gaps, spreads), shape = standings.gaps, (_DRAWS_OF_EXCESS, len(self.members) + 1)
        evenly = uniforms(self._seed, RESAMPLING, 0, shape[0] * shape[1]).reshape(shape)
        noise = np.log(evenly / (1 - evenly)) / 1.81  # logistic, with variance 1
        # Half of each gap's variance is the leader's own, and so is common to all.
        leads = spreads * (noise[:, :1] + noise[:, 1:]) / np.sqrt(2) - gaps
        most = np.minimum(leads, standings.certificate.leads).max(axis=1)
        return np.asarray(most / standings.contest.votes.n_rows)


class ListChooser:
    """Keeps every member's vote on every row."""

    def __init__(
        self, table: PoolTable, costs: Costs, seed: int, tolerance: float | None, confidence: float
    ) -> None:
        self.members, self.seed = listed_members(table.H, len(table)), seed
        aim = Aim.of(tolerance or 0.0, len(table), confidence, costs.plain)
        votes = votes_of(table, self.members)
        self.contest = Contest(votes, Prices(costs), aim, tolerance is not None)

    def assess(self, ledger: Ledger) -> ListAssessment:
        return ListAssessment(self, ledger)

    def round_size(self, n_labels: int) -> int:
        """How many rows `run` asks about next."""
        growth = _GROWTH_WHEN_PROVING if self.contest.proving else _GROWTH
        return max(int(growth * n_labels), _LEAST_ROUND)
