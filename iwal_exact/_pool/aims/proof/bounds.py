"""What the bets so far prove. Amounts are totals over the pool, in units of the largest cost."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from hypothesis_classes import UnprovenError
from hypothesis_classes._support import AnyArray, FloatArray, IntArray

from ...fit import Fit
from ...gaps import is_costly, row_gaps
from .leads import Leads, Maximum, maximum, sum_at
from .wealth import Wealth

_ROUNDING = 1e-6  # of the log wealth that a proof needs
_MOST_MIXTURES = 2


def log_threshold(delta: float) -> float:
    """The log wealth that is reached by chance with probability at most δ."""
    return _ROUNDING - math.log(delta)


def last_told(fit: Fit, rounds: Sequence[int]) -> int:
    """The entry after the last label of some rounds. A bet may be judged at any time."""
    ledger = fit.ledger
    for number in reversed(rounds):
        start = ledger.starts[number]
        told = np.flatnonzero(ledger.labels[start : start + len(ledger.masses(number))] >= 0)
        if len(told):
            return start + int(told[-1]) + 1
    return 0


def most_behind(fit: Fit, rule: AnyArray, other: AnyArray) -> float:
    """The most by which `rule` can trail `other`, whatever the missing labels are."""
    leads = Leads(fit.table, fit.costs, rule, other[:, None])
    worst = leads.worst(fit.ledger.rows, fit.ledger.labels)
    return float(worst.sum() + (not fit.costs.plain) * 1e-12 * np.abs(worst).sum())


class Bets:
    """The rounds that backed some rules against every member.

    A member whose sum of `values` is under −log(1/δ) would have a negative regret if it were the
    best. So it is not, or else there is nothing to prove. A row is *settled* once all the members
    left agree on it.

    Attributes
    ----------
    values : ndarray of shape (rows, choices)
        As in `Wealth`.
    backed : list of (predictions, Σ(1/T))
    settled : ndarray of int
        For each row, the column that the best member has there, or −1.
    """

    def __init__(self, fit: Fit, rounds: Sequence[tuple[int, AnyArray]], delta: float) -> None:
        self._fit, self.threshold, ledger = fit, log_threshold(delta), fit.ledger
        stop = last_told(fit, [number for number, _ in rounds])
        wealth, leads = Wealth(ledger, fit.table.choices.shape, stop), None
        self.values, self.settled = wealth.values, np.full(len(fit.table), -1, np.int32)
        self.backed: list[tuple[AnyArray, float]] = []
        # What a round noted as settled rests on the labels of its day.
        is_outdated = bool(rounds) and rounds[-1][0] < ledger.revised
        for number, rule in rounds:
            noted = ledger.rounds[number].row_notes["settled"]
            if not is_outdated:
                self.settled = noted
            elif ((noted >= 0) & (self.settled < 0)).any():
                self._settle()
            if leads is None or not np.array_equal(rule, leads.rule):
                leads = Leads.of_members(fit.table, fit.costs, rule)
                self.backed.append((rule, 0.0))
            self.backed[-1] = rule, self.backed[-1][1] + wealth.add(number, leads)
        self._settle()

    def maximum(self, values: FloatArray, penalty: float) -> Maximum:
        """The largest sum of a member that may be the best. Any penalty for the others is safe."""
        rows = np.flatnonzero(self.settled >= 0)
        if len(rows):
            kept, values = values[rows, self.settled[rows]], values.copy()
            values[rows] = (kept - penalty)[:, None]
            values[rows, self.settled[rows]] = kept
        return maximum(self._fit.table, self._fit.costs, values)

    def rules_out(self, columns: IntArray) -> bool:
        """Whether a member differs from the best one on a settled row."""
        return bool(((self.settled >= 0) & (self.settled != columns)).any())

    def _settle(self) -> None:
        """Settle each row whose gap shows that no member left differs there."""
        rate = sum(rate for _, rate in self.backed)
        if not rate:
            return
        found = self.maximum(self.values / rate, 2 * self.threshold / rate)
        high = math.floor((found.bound + self.threshold / rate) * found.unit) + 2
        try:
            gaps = exact_gaps(self._fit, found, high) if high > 0 and found.is_exact else None
        except UnprovenError:
            gaps = None
        if gaps is not None:
            is_new = (gaps >= high) & (self.settled < 0)
            self.settled = np.where(is_new, found.columns, self.settled).astype(np.int32)


def exact_gaps(fit: Fit, found: Maximum, high: int) -> IntArray | None:
    """Each row's gap, exact under `high`, unless the class is too costly for that."""
    table = fit.table
    if table.is_list:
        return found.oracle.gaps(table.encoded, high)
    return None if is_costly(table, found.oracle) else row_gaps(table, found.oracle, high)


class UpperBound:
    """The most by which any member beats a rule, unless the bet on the best member was unlucky.

    The bets bound a weighted sum of the regrets of the rules backed. Each of those is at least
    this rule's regret less the most that it can trail them, and a member's is at least 0.

    Attributes
    ----------
    rate, debt : float
        ``rate · regret ≤ debt + the best member's sum of the bets' values``.
    """

    def __init__(self, fit: Fit, bets: Bets, rule: AnyArray, allowance: float) -> None:
        self._fit, self.bets, self.penalty = fit, bets, 3 * allowance + 10
        self.leads, self._allowance = Leads.of_members(fit.table, fit.costs, rule), allowance
        self.rate, self.debt = 0.0, bets.threshold
        for earlier, rate in bets.backed:
            same = np.array_equal(earlier, rule)
            behind = 0 if same else most_behind(fit, rule, earlier)
            if same or behind < allowance:
                self.rate, self.debt = self.rate + rate, self.debt + rate * behind
        self._rivals: list[IntArray] = []

    @cached_property
    def worst(self) -> FloatArray:
        """The leads if every missing label is the worst, which bound the regret too."""
        worst = self.leads.worst(self._fit.ledger.rows, self._fit.ledger.labels)
        return worst if self._fit.costs.plain else worst + 1e-12 * np.abs(worst)

    def _solve(self, share: float) -> Maximum:
        """The bound that gives that share to the worst case, and the rest to the bets."""
        factor = (1 - share) / self.rate if share < 1 else 0.0
        found = self.bets.maximum(share * self.worst + factor * self.bets.values, self.penalty)
        self._rivals.append(found.columns)
        return found._replace(bound=found.bound + factor * self.debt)

    def _ends(self, columns: IntArray) -> tuple[float, float]:
        """A member's value by the bets alone, and by the worst case alone."""
        return (self.debt + sum_at(self.bets.values, columns)) / self.rate, sum_at(
            self.worst, columns
        )

    @cached_property
    def value(self) -> float:
        """The least of a few mixtures. It is convex in the share, and each rival is a tangent."""
        best = self._solve(0 if self.rate else 1).bound
        shares = np.linspace(0, 1, 21)
        for _ in range(_MOST_MIXTURES + 1 if self.rate else 0):
            by_bets, by_worst = np.array(list(map(self._ends, self._rivals))).T
            lowest = (by_bets + shares[:, None] * (by_worst - by_bets)).max(axis=1)
            if lowest.min() >= best - 0.02 * abs(best):
                break
            best = min(best, self._solve(float(shares[lowest.argmin()])).bound)
        return best

    @property
    def rivals(self) -> list[IntArray]:
        """The columns of the members that hold `value` up."""
        return self._rivals if math.isfinite(self.value) else []

    @property
    def trails_where_settled(self) -> bool:
        """Whether the settled rows alone may put the rule half of the allowance behind."""
        columns = self._fit.table.columns_of(slice(None), self.leads.rule)
        differs = (self.bets.settled >= 0) & (self.bets.settled != columns)
        return bool(sum_at(self.worst[differs], self.bets.settled[differs]) > self._allowance / 2)

    def of_member(self, columns: IntArray) -> float:
        """The most by which a member beats the rule, if it is the best."""
        if self.bets.rules_out(columns):
            return 0.0
        return min(self._ends(columns)) if self.rate else sum_at(self.worst, columns)


class LowerBound:
    """The least by which one member beats a model: the same bet, with the two swapped."""

    def __init__(
        self, fit: Fit, rounds: Sequence[int], model: AnyArray, rival: AnyArray, delta: float
    ) -> None:
        self.rival, self.leads = rival, Leads(fit.table, fit.costs, rival, model[:, None])
        wealth = Wealth(fit.ledger, self.leads.highs.shape, last_told(fit, rounds))
        self.rate = sum(wealth.add(number, self.leads) for number in rounds)
        self.debt = log_threshold(delta) + float(wealth.values.sum())
        by_bets = self.debt / self.rate if self.rate else math.inf
        self.value = -min(by_bets, most_behind(fit, rival, model))
