"""What each prediction costs, given the true label."""

import sys
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from math import inf, ulp
from numbers import Integral, Real
from typing import Any

import numpy as np

from .._data.cells import is_missing, plain, read_only
from .._data.labels import Labels
from .._support.checks import require_memory
from .._support.types import FloatArray

CostMapping = Mapping[tuple[Any, Any], Any]
_NUMBERS: Any = Real | Decimal


def checked_cost(name: str, cost: Any) -> Any:
    """The cost as an int, a float, a Fraction or a Decimal, with its value unchanged."""
    if not isinstance(cost, _NUMBERS):
        raise TypeError(f"{name} must be a number, got {cost!r}")
    if is_missing(cost) or not 0 <= cost < inf:
        raise ValueError(f"{name} must be finite and not negative, got {cost!r}")
    if cost and not ulp(0) <= cost <= sys.float_info.max:
        raise ValueError(f"{name} is outside the range of a float; rescale the costs")
    if type(cost) in (int, float, Fraction, Decimal):
        return cost
    if isinstance(cost, Integral):
        return int(cost)
    exact = Fraction(*cost.as_integer_ratio())
    return float(exact) if float(exact) == exact else exact


class Costs:
    """A checked ``{(true, predicted): cost}``. A pair left out costs 1, or 0 if the two are equal.

    Attributes
    ----------
    given : dict or None
        The caller's pairs.
    plain : bool
        Whether there are none, so that the cost is the 0/1 loss.
    exact : dict
        ``exact[true][predicted]``, by index, for the pairs given.
    distinct : set of Fraction
        The costs that are given, and 1 if a mistake is left out.
    exact_largest : Fraction
    largest : float
    """

    def __init__(self, labels: Labels, costs: CostMapping | None):
        if not isinstance(costs, Mapping | None):
            raise TypeError(
                "costs must be a mapping {(true label, predicted label): cost}, "
                f"got {type(costs).__name__}"
            )
        self.labels = labels
        self.exact: dict[int, dict[int, Fraction]] = {}
        given = {}
        for pair, cost in (costs or {}).items():
            if not (isinstance(pair, tuple) and len(pair) == 2):
                raise TypeError(
                    f"each key of costs must be a pair (true label, predicted label), got {pair!r}"
                )
            true, predicted = (labels.index(label, "unknown label in costs") for label in pair)
            key = labels.classes[true], labels.classes[predicted]
            for label, known in zip(pair, key, strict=True):
                if label != known and not labels.meanings(label):  # it stood for "any other"
                    raise labels.unknown(label, "unknown label in costs")
            if key in given:
                raise ValueError(f"costs holds the pair {key!r} twice, once as {pair!r}")
            given[key] = checked_cost(f"costs[{key!r}]", plain(cost))
            self.exact.setdefault(true, {})[predicted] = Fraction(given[key])
        if is_missing(labels.classes[-1]):  # giving no answer must never be the cheap mistake
            for row in self.exact.values():
                row[len(labels) - 1] = max(Fraction(1), *row.values())
        self.given = given or None
        self.plain = not given
        self.distinct = {cost for row in self.exact.values() for cost in row.values()}
        mistakes = sum(len(row) - (true in row) for true, row in self.exact.items())
        if mistakes < len(labels) * (len(labels) - 1):  # some are left out
            self.distinct.add(Fraction(1))
        self.exact_largest = max(self.distinct)
        if not self.exact_largest:
            raise ValueError("costs are all 0, so no prediction is better than another")
        self.largest = float(self.exact_largest)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.labels, self.given)

    def exact_of(self, true: int, predicted: int) -> Fraction:
        """The cost of one pair of label indices."""
        return self.exact.get(true, {}).get(predicted, Fraction(true != predicted))

    @cached_property
    def matrix(self) -> FloatArray:
        """Every cost as a float, at ``[true, predicted]``."""
        size = len(self.labels)
        require_memory(8 * size * size, f"a cost matrix for {size} classes", "use fewer classes")
        matrix = 1 - np.eye(size)
        for true, row in self.exact.items():
            matrix[true, list(row)] = list(map(float, row.values()))
        return read_only(matrix)

    def of(self, true: Any, predicted: Any) -> FloatArray:
        """The costs of label indices, which broadcast, in the caller's units."""
        if self.plain:
            return np.asarray(np.not_equal(true, predicted), float)
        return np.asarray(self.matrix[true, predicted])
