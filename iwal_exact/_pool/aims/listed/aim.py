"""Labels for telling listed members apart, with or without a tolerance to prove."""

from functools import cached_property
from math import ceil

from hypothesis_classes import Hypothesis
from hypothesis_classes._support import BoolArray

from ...quantize import LEVELS, relative_levels
from ..base import Aim, Plan
from . import asking
from .certificate import Stakes
from .standings import Standings

_EFFICIENCY = 0.1


class CompareMembers(Aim):
    """Every round bets on the leader against each rival, so a tolerance may come at any time."""

    kind = "compare"

    @cached_property
    def standings(self) -> Standings:
        return Standings(self)

    def check(self) -> None:
        Stakes.of(self).check(len(self.table.members))

    def round_size(self) -> int:
        """A proof stops only at the end of a round, so its rounds are shorter."""
        growth = 0.15 if self.tolerance is None else 0.05
        return max(int(growth * self.ledger.n_labels), 2)

    @cached_property
    def _plan(self) -> Plan | None:
        if (scores := asking.scores(self.standings)) is None:
            return None
        levels = relative_levels(scores)
        notes, needed = asking.bets(self.standings, LEVELS[levels] * self.ledger.unasked)
        return Plan(levels, _EFFICIENCY, notes, labels_needed=ceil(needed))

    def plan(self) -> Plan | None:
        return self._plan

    @property
    def labels_needed(self) -> int | None:  # type: ignore[override]
        if self.certified:
            return 0
        can_say = self.tolerance is not None and self.ledger.n_labels
        return self._plan.labels_needed if can_say and self._plan else None

    @property
    def hypothesis(self) -> Hypothesis:
        return self.table.members[self.standings.leader]

    @cached_property
    def certified(self) -> bool:  # type: ignore[override]
        is_proving = self.tolerance is not None and self.fit.labels_are_answers
        return is_proving and bool(self.beaten().all())

    @cached_property
    def proven_tolerance(self) -> float:
        now = self.standings.certificate.regret / len(self.table)
        proven = min(now, self.proven_earlier(self.predictions))
        return min(proven, self.epsilon) if self.certified else proven

    def beaten(self) -> BoolArray:
        return self.standings.certificate.beaten | (
            self.proven_earlier(self.predictions) <= self.epsilon
        )
