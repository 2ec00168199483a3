"""Confidence intervals for a mean of importance weights.

A few large weights skew such a mean, and the largest may not have been drawn yet, so the normal
interval is too short. These are the gamma intervals that Fay and Feuer (1997) gave for weighted
counts: the upper end allows for one more event of the largest weight.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

from hypothesis_classes._support import FloatArray


class Bounds(NamedTuple):
    value: float
    low: float
    high: float
    variance: float


def gamma_quantile(mean: float, variance: float, z: float) -> float:
    """By the Wilson–Hilferty cube-root approximation."""
    if mean == 0:
        return 0.0
    spread = variance / (9 * mean * mean)
    return mean * max(1 - spread + z * math.sqrt(spread), 0) ** 3


def rate_bounds(weights: FloatArray, n_rows: int, largest: float, confidence: float) -> Bounds:
    """The rate of an event per row, from the weights of the rows where it was seen."""
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    total = math.fsum(weights)
    # The centring keeps a term for one more row, so that "every row" still has a spread.
    variance = max(math.fsum(weights * weights) - total * total / (n_rows + 2), 0)
    low = gamma_quantile(total, variance, -z)
    high = gamma_quantile(total + largest, variance + largest * largest, z)
    return Bounds(total / n_rows, low / n_rows, high / n_rows, variance / n_rows**2)


def difference_bounds(first: Bounds, second: Bounds, n_rows: int) -> tuple[float, float, float]:
    """The difference of the rates of two exclusive events, from each one's own interval."""
    spread = math.sqrt(first.variance * second.variance)
    opposition = min(first.value * second.value / n_rows / spread, 1) if spread else 0.0

    def combined(one: float, other: float) -> float:
        return math.sqrt(one * one + other * other + 2 * opposition * one * other)

    value = first.value - second.value
    below = combined(first.value - first.low, second.high - second.value)
    above = combined(first.high - first.value, second.value - second.low)
    return value, value - below, value + above
