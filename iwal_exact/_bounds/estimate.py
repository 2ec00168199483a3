"""A figure with its confidence interval."""

from dataclasses import dataclass
from math import isnan

from hypothesis_classes._support import real_number


@dataclass(frozen=True)
class Estimate:
    """An estimated figure, such as a model's error, with a confidence interval.

    The interval is by empirical likelihood (Owen, 1988). Each end is the furthest value that the
    draws leave plausible, if mistakes like those seen are more common than they seemed, or hide in
    rows that were seldom drawn. Its level is measured, not proven, and it dips a few points under
    `confidence` for a count of which about three are expected. It holds for one look, or where
    ``run`` stops by itself; stopping when the figure pleases you lowers its coverage.

    Attributes
    ----------
    value : float
        For a stream, the weighted count over the rows seen, which is not clipped at 1. For a pool
        it is NaN where it would be mostly a guess about rows that no label speaks for.
    low, high : float
        The interval: for a stream, on new rows from the same source; for a pool, on its rows.
    confidence : float
    effective_size : float
        How many equally weighted labels the sample is worth: ``(Σw)² / Σw²``.
    """

    value: float
    low: float
    high: float
    confidence: float
    effective_size: float

    def __str__(self) -> str:
        value = "unknown" if isnan(self.value) else f"{self.value:.4f}"
        return f"{value} ({self.confidence * 100:g}% interval {self.low:.4f} to {self.high:.4f})"


def checked_confidence(confidence: object) -> float:
    """A confidence level, strictly between 0 and 1."""
    if (level := real_number("confidence", confidence, 1)) == 1:
        raise ValueError("confidence must be below 1")
    return level


def checked_amount(name: str, value: object, most: float) -> float:
    """A tolerance or a width. One that any result meets was typed in other units."""
    if (amount := real_number(name, value, zero=name == "tolerance")) >= most:
        raise ValueError(f"{name} must be under {most:g}, got {amount:g}: one point is 0.01")
    return amount
