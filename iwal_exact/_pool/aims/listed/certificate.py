"""The proof that a member is nearly the best: one test martingale against each rival.

Suppose that rival g is the best member. Each round bets on the leader of the day against g, at
odds that would be fair if that leader's true regret were known. So the wealth is a martingale, and
ever reaches 1/δ with probability at most δ. `_peak_wealth` is a lower bound on it whenever the
member being judged has at least a given regret. Only the bet against the truly best member can
make the proof wrong, so there is no union bound. docs/proofs.md has the steps.
"""

import math
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hypothesis_classes._support import AnyArray, BoolArray, FloatArray, IntArray, kernel

from ...ledger import Ledger
from ...votes import Votes
from .stakes import Stakes

_HALVINGS = 20
# Backing the wrong leader may lose all the wealth, so some of the unit of capital is held back.
# Each change of leader releases a share of what is left.
_RESERVE, _RELEASED = 0.25, 0.25
# Far more than rounding can add to a product of a million factors.
_ROUNDING = 1e-6


class Losses(NamedTuple):
    """For each group, the least and the most that its answer may cost; equal once it is told."""

    low: FloatArray
    high: FloatArray

    def most_behind(self, beside: IntArray) -> FloatArray:
        """For each group, the most by which the group `beside` it may cost more."""
        return np.where(beside == np.arange(len(beside)), 0, self.high[beside] - self.low)


class _Entries(NamedTuple):
    rows: IntArray
    told: BoolArray


@kernel
def _peak_wealth(
    codes: AnyArray,
    starts: IntArray,
    losses: Losses,
    entries: _Entries,
    stakes: Stakes,
    regrets: FloatArray,
    reach: FloatArray,
) -> FloatArray:
    """The highest wealth against each rival g, were the judged member `regrets[g]` behind it.

    The judged member is at most `reach[h]` behind h, which bounds the regret of another leader.
    A row without a label counts as badly for the leader as it could.
    """
    n_members = codes.shape[1]
    wealth, peak, reserve = np.full(n_members, 1 - _RESERVE), np.zeros(n_members), _RESERVE
    # On the entries so far, the leader is at most told[leader] − told[g] + untold[g] behind g.
    told, untold = np.zeros(n_members), np.zeros(n_members)
    masses, leader, turn, drawn, first_bet, last_bet = stakes.masses.copy(), 0, -1, 0, 0, 0
    counted = 0  # entries in `untold`
    for entry in range(len(entries.rows)):
        if turn + 1 < len(stakes.starts) and stakes.starts[turn + 1] == entry:
            turn += 1
            first_bet, last_bet = last_bet, last_bet + stakes.counts[turn]
            if stakes.leaders[turn] != leader:
                leader, counted = stakes.leaders[turn], 0
                untold[:] = 0
                if turn:
                    wealth += _RELEASED * reserve
                    reserve *= 1 - _RELEASED
        for earlier in range(counted, entry):
            if not entries.told[earlier]:
                said, first = codes[entries.rows[earlier]], starts[entries.rows[earlier]]
                for g in range(n_members):
                    if said[g] != said[leader]:
                        untold[g] += losses.high[first + said[leader]] - losses.low[first + said[g]]
        counted = entry
        said, first = codes[entries.rows[entry]], starts[entries.rows[entry]]
        if turn >= 0 and entry < stakes.stops[turn]:
            score = stakes.scores[drawn]
            drawn += 1
            for bet in range(first_bet, last_bet):
                g, size = stakes.rivals[bet], stakes.sizes[bet]
                if said[g] != said[leader]:
                    behind = losses.high[first + said[leader]] - losses.low[first + said[g]]
                    regret = max(regrets[g] - reach[leader], 0.0)
                    to_come = regret - (told[leader] - told[g] + untold[g])
                    price = 1 - size * to_come / max(masses[bet], score)
                    wealth[g] *= (1 - size * behind / score) / price if price > 0 else np.inf
                    peak[g] = max(peak[g], wealth[g])
                    masses[bet] -= score
        if entries.told[entry]:
            for g in range(n_members):
                told[g] += losses.low[first + said[g]]
    return peak


class Claim(NamedTuple):
    """What is to be proved. `allowance` is the tolerance as a total, in `whole` numbers or not."""

    proving: bool
    allowance: float
    confidence: float
    whole: bool

    @classmethod
    def of(cls, tolerance: float | None, n_rows: int, confidence: float, whole: bool) -> "Claim":
        """The claim for a tolerance per row, read as the decimal that was typed."""
        total = Fraction(repr(min(tolerance or 0.0, 1e100))) * n_rows
        allowance = float(math.floor(total) if whole else total)
        return cls(tolerance is not None, allowance, confidence, whole)

    def least_above(self, amounts: AnyArray | float) -> AnyArray:
        """A lower bound on any total cost that is above each amount."""
        return np.asarray(np.add(amounts, self.whole), np.float64)


class Certificate:
    """How far one member may be behind the best. Amounts are total costs over the pool.

    `reach` is the most that it can be behind each member, whatever the missing labels are.
    """

    def __init__(
        self,
        votes: Votes,
        losses: Losses,
        ledger: Ledger,
        stakes: Stakes,
        member: int,
        reach: FloatArray,
        claim: Claim,
    ) -> None:
        self._votes, self._losses, self._stakes, self.claim = votes, losses, stakes, claim
        self._entries = _Entries(ledger.rows, ledger.labels >= 0)
        self.member, self.reach = member, reach

    def peaks(self, leads: FloatArray) -> FloatArray:
        """The highest wealth against each rival, were it the best by more than its `leads`."""
        votes, regrets = self._votes, self.claim.least_above(leads)
        held = self._losses, self._entries, self._stakes
        return _peak_wealth(votes.codes, votes.starts, *held, regrets, self.reach)

    def refutes(self, leads: FloatArray, peaks: FloatArray | None = None) -> BoolArray:
        """For each rival, whether it is disproved to be the best by more than its `leads`."""
        peaks = self.peaks(leads) if peaks is None else peaks
        return (self.reach <= leads) | (peaks * (1 - self.claim.confidence) >= 1 + _ROUNDING)

    @cached_property
    def peaks_at_tolerance(self) -> FloatArray:
        return self.peaks(np.full(len(self.reach), self.claim.allowance))

    @cached_property
    def beaten(self) -> BoolArray:
        """Which rivals are refuted at the tolerance."""
        return self.refutes(np.full(len(self.reach), self.claim.allowance), self.peaks_at_tolerance)

    @cached_property
    def largest_lead(self) -> float:
        """The least lead that is refuted for all rivals. Refuting one refutes all larger ones."""

        def refuted(lead: float) -> bool:
            return bool(self.refutes(np.full(len(self.reach), lead)).all())

        low, high, whole = self.claim.allowance, float(self.reach.max()), self.claim.whole
        if self.beaten.all():
            low, high = 0.0, 0.0 if refuted(0.0) else min(low, high)
        for _ in range(_HALVINGS):
            if high - low <= whole:
                break
            middle = (low + high) // 2 if whole else (low + high) / 2
            low, high = (low, middle) if refuted(middle) else (middle, high)
        return high
