"""By how much other predictions beat a rule on each row, and the member that does so most."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hypothesis_classes import Hypothesis, Oracle, UnprovenError
from hypothesis_classes._driver import Costs
from hypothesis_classes._support import AnyArray, Codes, FloatArray, IntArray

from ...estimates.estimator import cost_of
from ...table import ELSE, PoolTable
from ...tally import merged, oracle_on, row_weight

_MOST_TOTAL = 2**58


class Leads:
    """The cost of `rule` less that of each column of `others`, in units of the largest cost.

    Attributes
    ----------
    lows, highs : ndarray of shape (rows, columns)
        The least and the most that a lead can be, whatever the row's label.
    """

    def __init__(self, table: PoolTable, costs: Costs, rule: AnyArray, others: AnyArray) -> None:
        self._table, self._costs, self.rule, self.others = table, costs, rule, others
        ends = [cost_of(table, costs, rule, column)[1:] for column in others.T]
        self.lows, self.highs = (
            np.stack(end, axis=1) / costs.largest for end in zip(*ends, strict=True)
        )

    @classmethod
    def of_members(cls, table: PoolTable, costs: Costs, rule: AnyArray) -> "Leads":
        """Those of every choice that a member may make."""
        choices = table.choices
        if table.is_list:
            offered, votes = np.zeros(choices.shape, bool), table.votes
            offered[votes.row_of, table.group_columns] = True
            choices = np.where(offered, choices, rule[:, None])
        return cls(table, costs, rule, choices)

    def at(self, rows: IntArray, labels: Codes) -> FloatArray:
        """Those on some rows. A missing label counts as the worst for the rule."""
        true, of = labels.clip(min=0)[:, None], self._costs.of
        leads = (
            of(true, self.rule[rows, None]) - of(true, self.others[rows])
        ) / self._costs.largest
        return np.asarray(np.where(labels[:, None] >= 0, leads, self.highs[rows]))

    def worst(self, rows: IntArray, labels: Codes) -> FloatArray:
        """The most that each can be, given the labels of some rows."""
        leads = self.highs.copy()
        leads[rows] = self.at(rows, labels)
        return np.asarray(leads)

    @cached_property
    def doubtful(self) -> AnyArray:
        """The rows whose label can move a lead."""
        return np.asarray((self.highs - self.lows) @ np.ones(self.lows.shape[1]) > 0)

    def moments(self, probabilities: AnyArray) -> tuple[FloatArray, FloatArray]:
        """The mean and variance of each, were labels drawn from the rows' choices."""
        table, everywhere = self._table, np.arange(len(self.rule))
        if self._costs.plain:
            own = probabilities[everywhere, table.columns_of(everywhere, self.rule)][:, None]
            columns = np.stack([table.columns_of(everywhere, each) for each in self.others.T], 1)
            theirs, apart = np.take_along_axis(probabilities, columns, 1), self.highs > self.lows
            means, squares = (theirs - own) * apart, (theirs + own) * apart
        else:
            means, squares = np.zeros((2, *self.lows.shape))
            for labels, chances in zip(table.choices.T, probabilities.T, strict=True):
                leads = self.at(everywhere, labels)
                means += chances[:, None] * leads
                squares += chances[:, None] * leads**2
        means = means.clip(self.lows, self.highs)
        return means, (squares - means**2).clip(min=0)


class Maximum(NamedTuple):
    """A proven bound on every member's sum, and the best member found, with its columns.

    The `oracle` holds `gains`, in which a value of 1 is `unit`. After a time limit, `member` may
    not be the best.
    """

    bound: float
    member: Hypothesis
    columns: IntArray
    oracle: Oracle
    gains: IntArray
    unit: float
    is_exact: bool


def maximum(table: PoolTable, costs: Costs, values: FloatArray) -> Maximum:
    """The largest sum over rows of ``values[row, a member's choice]``, by one exact solve.

    Values are rounded up to integers. At a time limit the bound is the solver's own.
    """
    rows, choices = table.encoded, None if table.has_all_choices else table.choices
    if not table.is_list:
        rows, values = table.distinct[0], merged(table, values)
    room = _MOST_TOTAL / (float(np.abs(values).sum()) * values.shape[1] + 1)
    unit = min(float(row_weight(costs)), 2.0 ** math.floor(math.log2(room)))
    gains = np.ceil(values * unit).astype(np.int64)
    oracle, least = oracle_on(table, rows, gains, choices), gains.min(axis=1)
    copies = (gains - least[:, None]) * (True if choices is None else choices != ELSE)
    try:
        (member, loss), is_exact = oracle.best(), True
    except UnprovenError as error:
        member, loss = error.best or next(iter(table.H)), math.floor(error.lower_bound)
        is_exact = False
    total = int(least.sum()) + int(copies.sum()) - loss
    columns = table.columns_of(slice(None), table.predictions(member))
    bound = total / unit if abs(total) <= 2**53 else math.nextafter(total / unit, math.inf)
    return Maximum(bound, member, columns, oracle, gains, unit, is_exact)


def sum_at(values: FloatArray, columns: IntArray) -> float:
    """The sum of one value from each row."""
    return float(np.take_along_axis(values, columns[:, None], 1).sum())
