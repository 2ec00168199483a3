"""The test martingale behind a proof. docs/proofs.md has the argument.

Before a round, each row gets a score ρ, and each lead d on it a baseline b > (its most) − ρ. A row
is drawn with the chance ρ/T, where T is the total score left. For any fixed member, with R its
total lead, and B the sum of d on the rows drawn before and of b on the rest,

    (1 − (d − b)/ρ) · exp((R − B)/T)

is positive and has mean at most 1. By Ville's inequality the product of these factors ever reaches
1/δ with probability at most δ. Its logarithm is R·Σ(1/T), less a sum over rows of a value that
depends only on what the member predicts there. `Wealth.values` is that table.
"""

from typing import Any

import numpy as np

from hypothesis_classes._support import AnyArray, FloatArray

from ...ledger import Ledger
from ...quantize import LEVELS
from .leads import Leads

_STEPS = 255
# Far more than rounding can take from a sum of a million terms, as a share of their size.
_ROUNDING = 1e-9


def baseline_codes(leads: Leads, baselines: FloatArray) -> AnyArray:
    """Baselines, rounded up to steps between the least and the most of each lead."""
    shares = (baselines - leads.lows) / (leads.highs - leads.lows).clip(min=1e-300)
    return np.asarray(np.ceil(shares.clip(0, 1) * _STEPS), np.uint8)


def baselines_of(leads: Leads, codes: AnyArray, rows: Any = slice(None)) -> FloatArray:
    """The baselines with those codes."""
    highs = leads.highs[rows]
    return np.asarray(highs - (highs - leads.lows[rows]) * ((_STEPS - codes[rows]) / _STEPS))


def is_safe(leads: Leads, scores: AnyArray, codes: AnyArray) -> bool:
    """Whether no label can make a factor 0 or less. A row that is never drawn is conceded."""
    if codes.shape != leads.highs.shape or codes.dtype != np.uint8:
        return False
    surprises = leads.highs - baselines_of(leads, codes)
    return bool((surprises <= (1 - 1e-6) * LEVELS[scores][:, None]).all())


class Wealth:
    """Some rounds' bets, up to a given entry of the ledger.

    Attributes
    ----------
    values : ndarray of shape (rows, columns)
        Rounded up, with the worst case for each missing label.
    """

    def __init__(self, ledger: Ledger, shape: tuple[int, ...], stop: int) -> None:
        self._ledger, self._stop = ledger, stop
        self.values = np.zeros(shape)

    def add(self, number: int, leads: Leads) -> float:
        """Take in a round that bet on those leads, and return its Σ(1/T)."""
        ledger, round, start = (
            self._ledger,
            self._ledger.rounds[number],
            self._ledger.starts[number],
        )
        rates = 1 / ledger.masses(number)[: max(self._stop - start, 0)]
        if not len(rates):
            return 0.0
        assert round.scores is not None
        entered, total = slice(start + len(rates)), float(rates.sum())
        rows, found = ledger.rows[entered], leads.at(ledger.rows[entered], ledger.labels[entered])
        values = baselines_of(leads, round.row_notes["baselines"])
        drawn, surprises = rows[start:], found[start:] - values[rows[start:]]
        values[rows[:start]] = found[:start]
        values *= total
        logs = np.log1p(-surprises / LEVELS[round.scores[drawn]][:, None])
        values[drawn] += (total - np.cumsum(rates))[:, None] * surprises - logs
        values[drawn] += _ROUNDING * np.abs(logs)
        self.values += values + _ROUNDING * total * (leads.highs - leads.lows)
        return total
