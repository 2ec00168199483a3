"""The stream's bound of docs/reference/proofs.md, member by member and row by row."""

import math
from typing import NamedTuple


class Row(NamedTuple):
    """What was fixed for a row of a bet, and what became of it. Labels are the caller's own."""

    stake: float
    backed: object
    baseline: dict
    weight: float  # 1/P if it was asked about, and else 0
    label: object  # None if it is missing
    settled: object  # the best member's prediction, or None


def term(row, predicted, cost, labels):
    """Minus the log of the wealth's factor, for a member that predicts so."""
    possible = labels if row.label is None else [row.label]
    lead = max(cost(y, row.backed) - cost(y, predicted) for y in possible)
    baseline = row.baseline[predicted]
    return -math.log(1 - row.stake * (baseline + row.weight * (lead - baseline)))


def total(rows, predictions, cost, labels):
    """A member's sum, or minus infinity if it differs on a settled row."""
    if any(row.settled not in (None, said) for row, said in zip(rows, predictions, strict=True)):
        return -math.inf
    return math.fsum(term(*pair, cost, labels) for pair in zip(rows, predictions, strict=True))
