"""Any loss on a row's prediction, as ordinary weighted rows."""

from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from itertools import chain
from math import gcd, lcm
from typing import NamedTuple

import numpy as np

from .._data.weights import TOTAL_LIMIT, ScaledWeights, scale_weights
from .._support.checks import require_memory
from .._support.types import AnyArray, Codes, IntArray
from .costs import Costs
from .oracle import Oracle


def add_gains(oracle: Oracle, rows: AnyArray, gains: IntArray) -> None:
    """Add rows on which predicting label c gains ``gains[row, c]``: a soft label, or a cost.

    Up to a constant, that is the 0/1 loss of one copy of the row for each label, so every
    minimiser and gap is exact for it. The least gain of each row is common to all, and is dropped.
    """
    above_least = gains - reduce(np.minimum, gains.T)[:, None]  # quicker along a short axis
    copied, labels = above_least.nonzero()
    oracle.add_many(rows[copied], labels.astype(np.int32), above_least[copied, labels])


def _integers(values: Sequence[int]) -> AnyArray:
    """As int64 where that is safe, and else as Python's integers."""
    small = max(map(abs, values), default=0) < TOTAL_LIMIT
    return np.array(values, np.int64 if small else object)


def exact_products(weights: AnyArray, factors: AnyArray) -> AnyArray:
    """Products of integers, in a type in which their sum cannot wrap."""
    largest = int(abs(weights).max(initial=0)) * int(abs(factors).max(initial=0))
    if largest * len(weights) >= TOTAL_LIMIT:
        weights = weights.astype(object)
    return weights * factors


class Copies:
    """A row's cost as the 0/1 loss of weighted copies of the row, plus a constant.

    The copy labelled c weighs ``max C[y, ·] − C[y, c]``, and is left out if that is 0. So a row
    has one copy if all its mistakes cost the same. Gains and offsets are whole `unit`s.

    Attributes
    ----------
    unit : Fraction
    offsets : ndarray
        For each true label, its cost less its copies' loss.
    heaviest : int
        The most that the copies of one row weigh together.
    divisor : int
        The greatest common divisor of the gains.
    """

    def __init__(self, costs: Costs):
        size = len(costs.labels)
        denominator = lcm(*(cost.denominator for cost in costs.distinct))
        numerator = gcd(*(int(cost * denominator) for cost in costs.distinct))
        self.unit = Fraction(numerator, denominator)
        default = int(1 / self.unit)  # the cost of a mistake that is left out
        copies = []  # for each true label, {a copy's label: its gain}
        offsets = []
        for true in range(size):
            row = {true: 0} | {c: int(v / self.unit) for c, v in costs.exact.get(true, {}).items()}
            worst = max(default if len(row) < size else 0, *row.values())
            # Labels that are left out gain something only if a given cost is above the default.
            labels = range(size) if worst > default else sorted(row)
            copies.append({c: gain for c in labels if (gain := worst - row.get(c, default))})
            offsets.append(worst - sum(copies[true].values()))
        gains = [gain for copy in copies for gain in copy.values()]
        # The copies of all true labels in compressed sparse rows.
        self._starts = np.cumsum([0, *map(len, copies)])
        self._labels = np.fromiter(chain(*copies), np.int32)
        self._gains = _integers(gains)
        self.offsets = _integers(offsets)
        self.heaviest = max(sum(copy.values()) for copy in copies)
        self.divisor = gcd(*gains) or 1

    def of(self, labels: Codes) -> tuple[IntArray, Codes, AnyArray]:
        """For each copy of rows with these true labels: its row's position, its label and gain."""
        first = self._starts[labels]
        counts = self._starts[labels + 1] - first
        require_memory(40 * int(counts.sum()), "copying rows for these costs", "use fewer classes")
        positions = np.arange(len(labels)).repeat(counts)
        at = np.arange(len(positions)) + (first - (counts.cumsum() - counts))[positions]
        return positions, self._labels[at], self._gains[at]


class WeightedRows(NamedTuple):
    """Rows, by position, whose 0/1 loss × `unit` + `offset` is a total cost, to within `slack`."""

    positions: AnyArray
    labels: Codes
    weights: IntArray
    unit: Fraction
    offset: Fraction
    slack: Fraction

    @classmethod
    def of(cls, labels: Codes, weights: ScaledWeights, costs: Costs) -> "WeightedRows":
        """Those for labelled rows with a caller's weights."""
        positions = np.arange(len(labels))
        unit = Fraction(1)
        offset = Fraction(0)
        if not costs.plain:
            copies = Copies(costs)
            numerators = weights.numerators
            unit = copies.unit * weights.common_unit
            offset = unit * int(exact_products(numerators, copies.offsets[labels]).sum())
            positions, labels, gains = copies.of(labels)
            weights = scale_weights(exact_products(numerators[positions], gains), len(gains))
        kept = weights.integers > 0
        rows = positions[kept], labels[kept], weights.integers[kept]
        return cls(*rows, unit * weights.unit, offset, unit * weights.slack)


def total_cost(true: Codes, predicted: AnyArray, weights: ScaledWeights, costs: Costs) -> Fraction:
    """The exact weighted cost of some predictions, in the caller's own weights and costs."""
    total = weights.total(predicted != true)
    for label, row in costs.exact.items():
        here = true == label
        for guess in row.keys() & set(np.unique(predicted[here]).tolist()):
            total += (row[guess] - (guess != label)) * weights.total(here & (predicted == guess))
    return total
