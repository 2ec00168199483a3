"""By how much other predictions beat a rule on each row, and the member that does so most.

A table has a line for each row, and a *column* for each of the row's `PoolTable.choices`: as a
rule, one for each label. So a member is given by its column on each row, and has a sum in a table.
"""

from functools import cached_property
from typing import Any

import numpy as np

from hypothesis_classes import Hypothesis
from hypothesis_classes._support import AnyArray, BoolArray, Codes, FloatArray, IntArray

from ..._bounds.quantities import cost_of
from ..._guides.tally import Distinct, Maximum, largest_sum
from ..fit import Fit

_STEPS = 255  # a baseline is stored as one byte


class Leads:
    """The cost of a `rule` less that of each choice that a member may make, or of one `other`.

    Attributes
    ----------
    lows, highs : ndarray of shape (rows, columns)
        The least and the most that a lead can be, whatever the row's label.
    """

    def __init__(self, fit: Fit, rule: AnyArray, other: AnyArray | None = None):
        self._fit = fit
        self.rule = rule
        self._other = other
        table = fit.table
        self._labels = table.choices if other is None else other[:, None]
        if other is None and table.is_list:
            # A label that no member gives on a row is replaced by the rule's, so it has no lead.
            offered = np.zeros(table.choices.shape, bool)
            offered[table.votes.row_of, table.group_columns] = True
            self._labels = np.where(offered, table.choices, rule[:, None])
        ends = [cost_of(fit.costs, rule, column)[1:] for column in self._labels.T]
        self.lows, self.highs = np.stack(ends, axis=2) / fit.costs.largest

    def at(self, rows: IntArray, labels: Codes) -> FloatArray:
        """Those on some rows. A missing label counts as the worst for the rule."""
        costs = self._fit.costs
        true = labels[:, None]  # a negative index picks some cost, which is then replaced
        leads = costs.of(true, self.rule[rows, None]) - costs.of(true, self._labels[rows])
        return np.where(true >= 0, leads / costs.largest, self.highs[rows])

    @cached_property
    def worst(self) -> FloatArray:
        """The most that each can be, given the labels so far; rounded up, unless they are whole."""
        ledger = self._fit.ledger
        leads = self.highs.copy()
        leads[ledger.rows] = self.at(ledger.rows, ledger.labels)
        return leads if self._fit.costs.plain else leads + 1e-12 * abs(leads)  # type: ignore[no-any-return]

    @cached_property
    def doubtful(self) -> BoolArray:
        """The rows whose label can move a lead."""
        return (self.highs > self.lows).any(axis=1)  # type: ignore[no-any-return]

    def moments(self) -> tuple[FloatArray, FloatArray]:
        """The mean and variance of each, were the labels drawn as the guide predicts."""
        fit = self._fit
        probabilities = fit.guidance.calibrated
        everywhere = np.arange(len(probabilities))
        if fit.costs.plain:  # a lead is 1 if the other is right, and −1 if the rule is
            own = probabilities[everywhere, fit.table.columns_of(self.rule), None]
            theirs = probabilities
            if self._other is not None:
                theirs = probabilities[everywhere, fit.table.columns_of(self._other), None]
            means = theirs - own
            squares = (theirs + own) * (self.highs > self.lows)
        else:
            means, squares = np.zeros((2, *self.lows.shape))
            for labels, chances in zip(fit.table.choices.T, probabilities.T, strict=True):
                leads = self.at(everywhere, labels)
                means += chances[:, None] * leads
                squares += chances[:, None] * leads**2
        means = means.clip(self.lows, self.highs)  # so 0 where the two predict alike
        return means, (squares - means**2).clip(min=0)

    @property
    def expected(self) -> FloatArray:
        """Each where it is known, and else its mean."""
        is_known = self._fit.ledger.by_row()[:, None] >= 0
        return np.where(is_known, self.worst, self.moments()[0])

    def codes(self, baselines: FloatArray) -> AnyArray:
        """Baselines, rounded up to even steps from `lows` to `highs`.

        A conceded lead gets the top code even if it has no range, so that it stays conceded when a
        model's placeholder on that row is filled in.
        """
        below = (self.highs - baselines) / (self.highs - self.lows).clip(min=1e-300)
        return _STEPS - (below.clip(0, 1) * _STEPS).astype(np.uint8)  # type: ignore[no-any-return]

    def baselines(self, codes: AnyArray) -> FloatArray:
        """Those with these codes."""
        return self.highs - (self.highs - self.lows) * ((_STEPS - codes) / _STEPS)  # type: ignore[no-any-return]


def most_behind(fit: Fit, rule: AnyArray, other: AnyArray) -> float:
    """The most by which `rule` can trail `other`, whatever the missing labels are."""
    return 0.0 if np.array_equal(rule, other) else float(Leads(fit, rule, other).worst.sum())


def maximum(fit: Fit, values: FloatArray) -> Maximum:
    """The largest sum of any member in a table."""
    table = fit.table
    if table.has_all_choices:
        return largest_sum(table.H, fit.costs, table.distinct, values)
    apart = Distinct(table.encoded, np.arange(len(table)))
    return largest_sum(table.H, fit.costs, apart, values, table.choices)


def nearest_member(fit: Fit, predictions: AnyArray, ignored: Any = slice(0)) -> Hypothesis:
    """The member that agrees most with some predictions, outside the `ignored` rows."""
    agrees = 1.0 * (fit.table.choices == predictions[:, None])
    agrees[ignored] = 0
    return maximum(fit, agrees).member
