"""Labelled rows as an oracle's integers, under any costs."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from typing import Any

import numpy as np

from hypothesis_classes import HypothesisClass, UnprovenError
from hypothesis_classes._data import TOTAL_LIMIT
from hypothesis_classes._driver import Copies, Costs, exact_products, losses_in
from hypothesis_classes._support import AnyArray, Codes, IntArray

from .step import UNIT

WEIGHT_UNIT = Fraction(1, UNIT)
# Costs and weights share 62 bits. Costs that need more than 18 of them are rounded to 14 more
# bits than a weight has, which leaves room for a total weight of 2**24.
_MOST_EXACT = 2**18
_ROUNDED = 2**14
_LARGEST_DENOMINATOR = 10**6


class WeightOverflowError(OverflowError, ValueError):
    """The next query would take the total weight past what the tallies hold."""


def _meant(cost: Any) -> Any:
    """The simple fraction or short decimal that rounds to a float: 1/3 for 0.3333333333333333."""
    if not isinstance(cost, float):
        return cost
    simple = Fraction(cost).limit_denominator(_LARGEST_DENOMINATOR)
    return simple if float(simple) == cost else Fraction(repr(cost))


class CostScale:
    """How integer weights and costs become the weights of an oracle's rows.

    Attributes
    ----------
    exact : bool
        Whether nothing is rounded away.
    unit : Fraction
        The weight times cost, in the caller's terms, of an oracle's loss of 1.
    gap_unit : float
        The oracle's loss for a mistake of the largest cost on a row of weight 1.
    heaviest : int
        The most that a row gives the oracle for each unit of its integer weight.
    """

    # Without costs:
    exact = True
    heaviest = 1
    unit = WEIGHT_UNIT
    gap_unit = float(UNIT)
    _copies: Copies | None = None

    def __init__(self, costs: Costs):
        self.costs = costs
        if costs.given is None:
            return
        meant = Costs(costs.labels, {pair: _meant(cost) for pair, cost in costs.given.items()})
        copies = self._copies = Copies(meant)
        self.exact = copies.heaviest <= _MOST_EXACT * copies.divisor
        factor = Fraction(1, copies.divisor) if self.exact else Fraction(_ROUNDED, copies.heaviest)
        self._factor = factor
        self.heaviest = max(int(copies.heaviest * factor), 1)
        self.unit = copies.unit * WEIGHT_UNIT / factor
        self.gap_unit = float(min(meant.exact_largest / self.unit, Fraction(10**100)))

    def copies(self, labels: Codes, weights: IntArray) -> tuple[IntArray, Codes, AnyArray]:
        """The position, label and weight of each row for the oracle. Rounding may leave a 0."""
        if not self._copies:
            return np.arange(len(labels)), labels, weights
        positions, labels, gains = self._copies.of(labels)
        products = exact_products(weights[positions], gains)
        if self._factor != 1:
            products = products.astype(object) * self._factor.numerator // self._factor.denominator
        return positions, labels, products

    def offset(self, labels: Codes, weights: IntArray) -> Fraction:
        """The cost of some rows less the loss of their copies, which all predictions share."""
        if not self._copies:
            return Fraction(0)
        total = int(exact_products(weights, self._copies.offsets[labels]).sum())
        return total * self._copies.unit * WEIGHT_UNIT

    def loss(self, predicted: AnyArray, labels: Codes, weights: IntArray) -> int:
        """The loss that an oracle would give to these predictions."""
        positions, labels, weights = self.copies(labels, weights)
        return int(weights[predicted[positions] != labels].sum())

    def doubt(self, n_rows: int) -> int:
        """How far rounding can have moved the difference of two losses on so many rows."""
        return 0 if self.exact else n_rows * (len(self.costs.labels) - 1)


class Tally:
    """An oracle, and what turns its integers back into costs.

    Without costs the compiled loop adds rows straight to the oracle, so `n_rows` is complete
    only under a rule that runs in Python.
    """

    n_rows = 0
    # With costs: the rows' weight, their copies' weight, and their cost less the copies' loss.
    _weight = 0
    _total = 0
    _offset = Fraction(0)

    def __init__(self, H: HypothesisClass, scale: CostScale):
        self.oracle = H.oracle()
        self.scale = scale
        if not scale.costs.plain:
            self.oracle._count_in(scale.unit)

    def holds(self, weight: int) -> bool:
        """Whether rows of this total weight fit, whatever the labels of those not yet added."""
        reserved = (weight - self._weight) * self.scale.heaviest
        return max(self._total + reserved, weight) < TOTAL_LIMIT

    def add(self, rows: AnyArray, labels: Codes, weights: IntArray) -> None:
        """Give the oracle labelled rows."""
        n_rows = len(labels)
        if not self.scale.costs.plain:
            positions, guesses, gains = self.scale.copies(labels, weights)
            total = self._total + int(gains.sum())
            if total >= TOTAL_LIMIT:
                raise WeightOverflowError(
                    "weight overflow: the weights times the costs pass what the exact tallies hold"
                )
            self._weight += int(weights.sum())
            self._total = total
            self._offset += self.scale.offset(labels, weights)
            kept = gains > 0
            rows = rows[positions[kept]]
            labels = guesses[kept]
            weights = gains[kept].astype(np.int64)
        if len(rows):
            self.oracle.add_many(rows, labels, weights)
        self.n_rows += n_rows

    def mean_cost(self, loss: int, n_seen: int) -> float:
        """An oracle's loss per row seen, in units of the largest cost."""
        if not n_seen:
            return 0.0
        if not self._offset:
            return loss / self.scale.gap_unit / n_seen
        cost = loss * self.scale.unit + self._offset
        return max(float(cost / self.scale.costs.exact_largest) / n_seen, 0.0)

    @property
    def slack(self) -> Fraction:
        """A bound on how far the cost of the oracle's minimiser can be above the least."""
        return self.scale.doubt(self.n_rows) * self.scale.unit

    @contextmanager
    def solving(self) -> Iterator[None]:
        """Restate the oracle's `UnprovenError` in the caller's weights and costs."""
        try:
            yield
        except UnprovenError:
            with losses_in(self.scale.unit, self._offset):
                raise
