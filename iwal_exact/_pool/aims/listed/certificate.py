"""The proof that a member is nearly the best: one test martingale against each rival.

Suppose that rival g is the best member. Before each round a leader h and a stake k are fixed.

1. When a row on which h and g differ is drawn, let s be its score and x the cost of h above g's.
   Let T be the total score of such rows that were left, and X the sum of x over them.
2. Multiply the wealth by (1 − k·x/s) / (1 − k·X/T). The row had the chance s/T, so that has mean 1.
   By Ville's inequality the wealth ever reaches 1/δ with probability at most δ.
3. X is unknown: it is the regret of h, less the sum of x on the rows drawn before. But a lower
   bound on that regret, and the worst x for each missing label, give a lower bound on the wealth.
4. So if that reaches 1/δ, then g is not the best member by that much.

Only the bet against the truly best member can make the proof wrong, so there is no union bound.
docs/reference/proofs.md has the details.
"""

from bisect import bisect_left
from functools import cached_property
from math import inf
from typing import NamedTuple

import numpy as np

from hypothesis_classes._support import AnyArray, BoolArray, FloatArray, IntArray, kernel

from ..base import Aim
from .losses import CostRange

MOST_AT_RISK = 0.9  # of the wealth against a rival, on one label
# Backing the wrong leader may lose all the wealth, so this share of the unit of capital is held
# back. Each change of leader releases the same share of what is left.
RESERVE = 0.25
# Far more than rounding can add to a product of a million factors.
_ROUNDING = 1e-6


class Stakes(NamedTuple):
    """The bets that were placed before each round's labels were seen, end to end.

    Attributes
    ----------
    leaders, n_bets, starts, n_draws
        For each round. `starts` has its first entry in the ledger.
    rivals, sizes, masses
        For each bet: g, k, and T at the start of its round.
    kept, scores, lost_costs
        For each draw, as in `Lost`.
    """

    leaders: IntArray
    n_bets: IntArray
    starts: IntArray
    n_draws: IntArray
    rivals: IntArray
    sizes: FloatArray
    masses: FloatArray
    kept: BoolArray
    scores: FloatArray
    lost_costs: FloatArray

    @classmethod
    def of(cls, aim: Aim) -> "Stakes":
        """Those of an aim's rounds. Format 4 kept the scores of the drawn rows in the notes."""
        kinds = int, int, int, int, int, float, float, bool, float, float  # of the fields
        parts = [[np.empty(0, kind) for kind in kinds]]
        for number, round in aim.rounds():
            notes = round.notes
            draws = aim.ledger.as_drawn(number)
            head = notes["leader"], len(notes["rivals"]), aim.ledger.starts[number], len(draws.kept)
            bets = notes["rivals"], notes["sizes"], notes["masses"]
            drawn = draws.kept, notes.get("scores", draws.scores), draws.costs
            parts.append([*np.array(head, int)[:, None], *bets, *drawn])
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def check(self, n_members: int) -> None:
        """Refuse stakes that a class of that size cannot have placed."""
        if not (
            self.rivals.dtype == np.int64
            and all((np.isfinite(part) & (part >= 0)).all() for part in self)
            and len(self.rivals) == len(self.sizes) == len(self.masses)
            and len(self.scores) == len(self.kept)
            and self.scores.all()
            and np.append(self.leaders, self.rivals).max(initial=0) < n_members
        ):
            raise ValueError("the stakes are not those of the ledger")


@kernel
def _peak_wealth(
    codes: AnyArray,
    starts: IntArray,
    costs: CostRange,
    rows: IntArray,
    stakes: Stakes,
    regrets: FloatArray,
) -> FloatArray:
    """The highest wealth against each rival, were it the best and each h `regrets[h]` behind it.

    `codes` and `starts` are those of the `Votes`. `rows` are the ledger's entries.
    """
    n_members = len(regrets)
    wealth = np.full(n_members, 1 - RESERVE)
    peak = np.zeros(n_members)
    reserve = RESERVE
    masses = stakes.masses.copy()
    so_far = np.zeros(n_members)  # the most that x sums to, on the first `n_summed` entries
    n_summed = first_bet = first_draw = 0
    for turn, leader in enumerate(stakes.leaders):
        if turn and leader != stakes.leaders[turn - 1]:
            wealth += RESERVE * reserve
            reserve *= 1 - RESERVE
            so_far[:] = n_summed = 0
        entry = stakes.starts[turn]
        # A lost row's score left T only if the pair differed there, so T is taken with or without
        # those scores, whichever pays less.
        lost_scores = 0.0
        for draw in range(first_draw, first_draw + stakes.n_draws[turn]):
            for row in rows[n_summed:entry]:
                said = codes[row]
                low = costs.low[starts[row] :]
                high = costs.high[starts[row] + said[leader]]
                for g in range(n_members):
                    so_far[g] += (high - low[said[g]]) * (said[g] != said[leader])
            n_summed = entry

            s = stakes.scores[draw]
            is_kept = stakes.kept[draw]
            row = rows[entry] if is_kept else 0
            said = codes[row]
            first = starts[row]
            for bet in range(first_bet, first_bet + stakes.n_bets[turn]):
                g = stakes.rivals[bet]
                if is_kept and said[g] == said[leader]:
                    continue
                k = stakes.sizes[bet]
                X = regrets[leader] - so_far[g]
                T = max(masses[bet] - lost_scores * (X < 0), s)
                # This is the mean of 1 − k·x/s, so a regret that takes it to 0 is impossible.
                mean = 1 - k * X / T
                odds = 1 / mean if mean > 0 else inf
                if is_kept:
                    x = costs.high[first + said[leader]] - costs.low[first + said[g]]
                    wealth[g] *= (1 - k * x / s) * odds
                    masses[bet] -= s
                    peak[g] = max(peak[g], wealth[g])
                else:  # the two may have agreed on the lost row, or else h cost all that it could
                    risked = min(k * stakes.lost_costs[draw] / s, MOST_AT_RISK)
                    wealth[g] *= min((1 - risked) * odds, 1)
            entry += is_kept
            lost_scores += s * (not is_kept)
        first_bet += stakes.n_bets[turn]
        first_draw += stakes.n_draws[turn]
    return peak


class Certificate:
    """How far one `member` may be behind the best.

    If the table has changed, the bets stay on the best member of the table on which they began,
    and a present regret may be up to `charge` more than they show.

    Attributes
    ----------
    reach : ndarray
        The most that it can be behind each member, whatever the missing labels are.
    beaten : ndarray
        Which rivals are refuted at the allowance.
    """

    def __init__(self, aim: Aim, stakes: Stakes, costs: CostRange, member: int, reach: FloatArray):
        self.member = member
        self.reach = reach
        self.allowance = aim.allowance_in(1)
        self.charge = aim.ledger.charge * aim.costs.largest
        self.delta = 1 - aim.confidence
        self._is_whole = aim.costs.plain
        votes = aim.table.votes
        self._evidence = votes.codes, votes.starts, costs, aim.ledger.rows, stakes
        self.beaten = self.refutes(self.allowance)

    def least_above(self, regret: float) -> float:
        """The least regret that is over a given one. Without costs, regrets are whole numbers."""
        return regret + self._is_whole

    def peaks(self, regret: float) -> FloatArray:
        """The highest wealth against each rival, were it the best by more than that."""
        # Another leader's regret is at least the member's, less what the member can trail it by.
        regrets = (self.least_above(regret) - self.reach).clip(min=0) - self.charge
        return _peak_wealth(*self._evidence, regrets)

    def refutes(self, regret: float) -> BoolArray:
        """For each rival, whether it is shown not to be the best by more than that."""
        cannot_be = np.minimum(self.reach + self.charge, self.reach.max()) <= regret
        return cannot_be | (self.peaks(regret) * self.delta >= 1 + _ROUNDING)  # type: ignore[no-any-return]

    @cached_property
    def regret(self) -> float:
        """The least that is refuted for all rivals, by bisection: refuting one refutes any more."""
        most = float(self.reach.max())  # which is always refuted
        n_steps = int(most) if self._is_whole else 2**20
        step = most / max(n_steps, 1)
        return step * bisect_left(range(n_steps), True, key=lambda n: all(self.refutes(n * step)))
