"""What the bets so far prove.

If the table has changed, the bets stay on g, the best member of the table on which they began.
They then bound a rule's present regret less `Ledger.charge`, and `Prove` adds that back.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hypothesis_classes import UnprovenError
from hypothesis_classes._driver import subclass_around
from hypothesis_classes._support import AnyArray, FloatArray, IntArray

from ...._bounds import bets
from ...._guides.tally import Maximum, sum_at
from ...._steering.gaps import row_gaps
from ...fit import Fit
from ..leads import Leads, maximum, most_behind

_MOST_MIXTURES = 3


class Backed(NamedTuple):
    """A rule's predictions, and the numbers of a run of rounds that bet on it."""

    rule: AnyArray
    rounds: list[int]


class Wealth:
    """Step 4 of the bet, for some rounds: ``staked · R ≤ debt + g's sum in values``.

    A bet may be judged at any time, so the draws after its last label are left out.

    Attributes
    ----------
    staked : float
        Σλ.
    debt : float
        The log wealth to be won: log(1/δ), and what the draws of lost rows may have cost.
    values : ndarray of shape (rows, columns)
        F.
    """

    def __init__(self, fit: Fit, rounds: Sequence[int], delta: float, n_columns: int):
        self._fit = fit
        self.staked = 0.0
        self.debt = bets.log_threshold(delta)
        self.values = np.zeros((len(fit.table), n_columns))
        # The entries that count end with the last label in these rounds.
        told = np.flatnonzero(fit.ledger.labels >= 0)
        round_of = np.searchsorted(fit.ledger.starts, told, "right") - 1
        self._stop = told[np.isin(round_of, rounds)].max(initial=-1) + 1

    def add(self, number: int, leads: Leads) -> None:
        """Take in a round that bet on those leads."""
        ledger = self._fit.ledger
        start = ledger.starts[number]
        draws = ledger.as_drawn(number)
        is_kept = draws.kept
        entries_before = start + is_kept.cumsum() - is_kept  # a lost draw has no entry
        counted = entries_before < self._stop
        stakes = counted / draws.masses
        staked = float(stakes.sum())
        kept = counted & is_kept

        # The entries before this round, whose leads replace their baselines, and then its own.
        entered = slice(start + kept.sum())
        rows = ledger.rows[entered]
        found = leads.at(rows, ledger.labels[entered])
        baselines = leads.baselines(ledger.rounds[number].row_notes["baselines"])
        baselines[rows[:start]] = found[:start]
        self.staked += staked
        self.values += bets.loss_table(
            baselines,
            leads.highs - leads.lows,
            rows[start:],
            found[start:],
            draws.scores[kept],
            (staked - stakes.cumsum())[kept],
            staked,
        )

        # Nobody knows what g predicts on a row that the table has lost, so that draw's factor is
        # the least that it can be: 1 − (d − b)/ρ ≥ LEAST_FACTOR + (highest lead − d)/ρ. That *drop*
        # is known only under the 0/1 loss, where the rule was right. Then either g agreed, and the
        # factor was 1; or d was −1, and its highest +1, or 0 if g may have given no answer.
        drop = self._fit.costs.plain * (draws.costs == 0) * (1 + self._fit.table.possible.all())
        factors = (bets.LEAST_FACTOR - 1e-6 + drop / draws.scores).clip(max=1)
        self.debt -= np.log(factors[counted & ~is_kept]).sum()


class BetsOnRules(Wealth):
    """The rounds that backed some rules against every member.

    The regret of a member is never negative. So a member whose sum in `values` would make it
    negative is not g; or else the rule is a model that beats the whole class, and the claim is
    true. A row is *settled* once all the members left agree on it. If the rule agrees too, its
    lead is 0, and it is not drawn again.

    Attributes
    ----------
    backed : list of (predictions, float)
        Each rule, with its Σλ.
    settled : ndarray of int
        For each row, the column that g has there, or −1.
    """

    def __init__(self, fit: Fit, runs: Sequence[Backed], delta: float):
        numbers = [number for run in runs for number in run.rounds]
        super().__init__(fit, numbers, delta, fit.table.choices.shape[1])
        self.backed = []
        self.settled = np.full(len(fit.table), -1, np.int32)
        # A round's note of the settled rows rests on the labels of its day. After a correction,
        # each step that settled some is taken again.
        is_outdated = max(numbers, default=-1) < fit.ledger.revised
        for rule, rounds in runs:
            leads = Leads(fit, rule)
            before = self.staked
            for number in rounds:
                noted = fit.ledger.rounds[number].row_notes["settled"]
                if not is_outdated:
                    self.settled = noted
                elif ((noted >= 0) & (self.settled < 0)).any():
                    self._settle()
                self.add(number, leads)
            self.backed.append((rule, self.staked - before))
        self._settle()

    def maximum(self, values: FloatArray, penalty: float) -> Maximum:
        """The largest sum of a member that may be g.

        The others pay a `penalty` for each settled row on which they differ. Any penalty is safe,
        since g pays none.
        """
        rows = np.flatnonzero(self.settled >= 0)
        cells = rows, self.settled[rows]
        penalised = values.copy()
        penalised[rows] = (values[cells] - penalty)[:, None]
        penalised[cells] = values[cells]
        return maximum(self._fit, penalised)

    def rules_out(self, columns: IntArray) -> bool:
        """Whether a member differs from g on a settled row."""
        return bool(((self.settled >= 0) & (self.settled != columns)).any())

    def _settle(self) -> None:
        """Settle each row whose gap on `values` shows that no member left differs there."""
        if not self.staked:
            return
        table = self._fit.table
        # By step 4, g's sum in values / staked is at least R − debt / staked, and R ≥ −charge.
        depth = self.debt / self.staked + self._fit.ledger.charge
        found = self.maximum(self.values / self.staked, 2 * depth)
        # A member that trails the maximiser by this gap, in the oracle's units, has a sum under
        # −depth, with 2 to spare for rounding.
        high = math.floor((found.bound + depth) * found.unit) + 2
        first = table.encoded[:1]
        with suppress(UnprovenError):
            # A class has such a subclass if its exact gaps are costly.
            if high > 0 and found.is_exact and not subclass_around(table.H, found.oracle, first):
                is_new = (row_gaps(table.distinct, found.oracle, high) >= high) & (self.settled < 0)
                self.settled = np.where(is_new, found.columns, self.settled).astype(np.int32)


class UpperBound:
    """The most by which any member beats a rule, unless the bet on g was unlucky.

    The bets bound a weighted sum of the regrets of the rules that were backed. Each of those is at
    least this rule's regret less the most that this rule can trail it. It is also at least 0, which
    is used instead where this rule may trail it by the whole allowance.

    Attributes
    ----------
    staked, debt : float
        ``staked · this rule's regret ≤ debt + g's sum in bets.values``.
    penalty : float
        For `BetsOnRules.maximum`: enough to put a member that is ruled out far under the allowance.
    columns : ndarray
        The rule's own.
    """

    def __init__(self, fit: Fit, bets: BetsOnRules, rule: AnyArray, allowance: float):
        self.bets = bets
        self.allowance = allowance
        self.penalty = 3 * abs(allowance) + 10
        self.leads = Leads(fit, rule)
        self.columns = fit.table.columns_of(rule)
        self.staked = 0.0
        self.debt = bets.debt
        for earlier, staked in bets.backed:
            behind = most_behind(fit, rule, earlier)
            if behind < allowance or not behind:  # its regret ≥ this rule's − behind
                self.staked += staked
                self.debt += staked * behind
            else:  # its regret ≥ 0, or ≥ −charge if the table has changed
                self.debt += staked * fit.ledger.charge

    def _solve(self, share: float) -> Maximum:
        """Maximise a mixture of the bets' bound and, with that `share`, the worst case.

        Each of the two bounds g's lead, so every mixture does.
        """
        weight = (1 - share) / self.staked if share < 1 else 0.0
        found = self.bets.maximum(
            share * self.leads.worst + weight * self.bets.values, self.penalty
        )
        return found._replace(bound=found.bound + weight * self.debt)

    def _bounds_of(self, columns: IntArray) -> tuple[float, float]:
        """A member's lead if it is g: by the bets alone, and by the worst case alone."""
        by_bets = self.debt + sum_at(self.bets.values, columns)
        return by_bets / self.staked if self.staked else math.inf, sum_at(self.leads.worst, columns)

    @cached_property
    def solved(self) -> tuple[float, list[IntArray]]:
        """The bound, and the columns of the *rivals*: the members that hold it up.

        The bound of a mixture is convex in its share, and each rival gives a line under it. So the
        best share is sought by Kelley's cutting planes, while they promise to gain 2%.
        """
        bound = math.inf
        rivals = []
        shares = np.linspace(0, 1, 21)
        share = 0.0 if self.staked else 1.0
        for _ in range(1 + _MOST_MIXTURES):
            found = self._solve(share)
            bound = min(bound, found.bound)
            rivals.append(found.columns)
            if not self.staked:
                break
            by_bets, by_worst = np.transpose(list(map(self._bounds_of, rivals)))
            floor = (by_bets + shares[:, None] * (by_worst - by_bets)).max(axis=1)
            if floor.min() >= bound - 0.02 * abs(bound):
                break
            share = shares[floor.argmin()]
        return bound, rivals

    def has_beaten(self, columns: IntArray) -> bool:
        """Whether a member is shown not to be the best by more than the allowance."""
        return self.bets.rules_out(columns) or min(self._bounds_of(columns)) <= self.allowance


class LowerBound(Wealth):
    """The least by which one member beats a model: the same bet, with that member as the rule.

    The model takes the place of g, so no solve is needed. Step 4 bounds the model's lead from
    above, and `value` is minus that. Here `debt` includes the model's sum in `values`.
    """

    def __init__(self, fit: Fit, run: Backed, model: AnyArray, delta: float):
        super().__init__(fit, run.rounds, delta, 1)
        self.leads = Leads(fit, run.rule, model)
        for number in run.rounds:
            self.add(number, self.leads)
        self.debt += self.values.sum()
        by_bets = self.debt / self.staked if self.staked else math.inf
        self.value = -min(by_bets, self.leads.worst.sum())
