"""Labels for telling listed members apart, with or without a tolerance to prove."""

import math
from functools import cached_property

import numpy as np

from hypothesis_classes import Hypothesis
from hypothesis_classes._support import BoolArray

from ...quantize import LEVELS, relative_levels
from ..base import Aim, Plan
from . import asking
from .certificate import Claim
from .stakes import Stakes
from .standings import Standings

# A proof stops at the end of a round, so its rounds are shorter.
_GROWTH, _GROWTH_WHEN_PROVING = 0.15, 0.05
_LEAST_ROUND = 2
_EFFICIENCY = 0.1


class CompareMembers(Aim):
    """Every round bets on the leader against each rival, so a tolerance may come at any time."""

    kind = "compare"

    @cached_property
    def standings(self) -> Standings:
        claim = Claim.of(self.tolerance, len(self.table), self.confidence, self.costs.plain)
        return Standings(self.fit, Stakes.of(self.ledger, self.rounds()), claim)

    def check(self) -> None:
        Stakes.of(self.ledger, self.rounds()).check(len(self.table.members))

    def round_size(self) -> int:
        growth = _GROWTH if self.tolerance is None else _GROWTH_WHEN_PROVING
        return max(int(growth * self.ledger.n_labels), _LEAST_ROUND)

    @cached_property
    def _next(self) -> tuple[Plan | None, float]:
        """The next round, and about how many labels the proof still needs."""
        if (scores := asking.scores(self.standings)) is None:
            return None, math.inf
        levels = relative_levels(scores)
        notes, needed = asking.bets(self.standings, LEVELS[levels] * self.ledger.unasked)
        return Plan(levels, _EFFICIENCY, notes), needed

    def plan(self) -> Plan | None:
        return self._next[0]

    @property
    def labels_needed(self) -> int | None:
        if self.tolerance is None or self.certified:
            return None if self.tolerance is None else 0
        needed = self._next[1]
        return math.ceil(needed) if self.ledger.n_labels and needed < math.inf else None

    @property
    def hypothesis(self) -> Hypothesis:
        return self.table.members[self.standings.leader]

    @property
    def certified(self) -> bool:
        return (
            self.tolerance is not None and self.fit.labels_are_answers and bool(self.beaten().all())
        )

    @cached_property
    def proven_tolerance(self) -> float:
        proven = float(self.standings.certificate.largest_lead) / len(self.table)
        return min(proven, self.tolerance or 0) if self.certified else proven

    def beaten(self) -> BoolArray:
        return np.asarray(self.standings.certificate.beaten)
