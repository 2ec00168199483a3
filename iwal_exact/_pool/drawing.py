"""Drawing rows without replacement, and the weights that undo it."""

from typing import NamedTuple

import numpy as np

from hypothesis_classes._support import FloatArray, IntArray

from .ledger import Draw, Ledger

DRAWING, GUIDING, RESAMPLING = range(3)


def uniforms(seed: int, purpose: int, step: int, count: int) -> FloatArray:
    """Draws from (0, 1) that depend on nothing else, from the output that NumPy keeps stable."""
    source = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(2**31, purpose, step)))
    return np.asarray(((source.random_raw(count) >> np.uint64(12)) + 0.5) * 2.0**-52)


def draw(ledger: Ledger, scores: FloatArray, count: int, seed: int) -> Draw:
    """Up to `count` unasked rows, each in turn in proportion to its score. 0 is never drawn.

    They are the rows with the least keys Exp(1) / score.
    """
    open_rows = np.flatnonzero(ledger.unasked & (scores > 0))
    keys = -np.log(uniforms(seed, DRAWING, ledger.n_rounds, len(open_rows))) / scores[open_rows]
    if count < len(keys):
        order = np.argpartition(keys, count)
        chosen, passed_over = order[:count], scores[open_rows[order[count:]]].sum()
        exposure = scores * keys[order[count]]
    else:
        chosen, passed_over = np.arange(len(keys)), 0.0
        exposure = np.where(scores > 0, np.inf, 0)
    rows = open_rows[chosen[np.argsort(keys[chosen], kind="stable")]]
    return Draw(rows, scores[rows] / (passed_over + np.cumsum(scores[rows][::-1])[::-1]), exposure)


def held(ledger: Ledger, rows: IntArray, at_random: bool, seed: int) -> Draw:
    """Rows whose labels the caller already has, as a draw."""
    if not at_random:
        return Draw(rows, np.zeros(len(rows)))
    left = int(ledger.unasked.sum())
    order = np.argsort(uniforms(seed, DRAWING, ledger.n_rounds, len(rows)))
    exposure = np.inf if len(rows) == left else -np.log1p(-len(rows) / left)
    return Draw(rows[order], 1 / (left - np.arange(len(rows))), float(exposure))


class Unbiased(NamedTuple):
    """Weights under which a sum over the ledger's entries has the pool's sum as its mean.

    Each random draw gives an unbiased total: the entries before it, plus its own over its chance
    (Des Raj, 1956). The totals are uncorrelated, and are averaged with the `shares` that give
    uniform draws equal weights and a used-up pool weights of 1 (Farquhar, Gal and Rainforth, 2021).
    """

    weights: FloatArray
    shares: FloatArray
    inverse_chances: FloatArray

    def variance(self, values: FloatArray) -> float:
        """An estimate of the variance of ``weights @ values``."""
        totals = np.cumsum(values) - values + values * self.inverse_chances
        return float(((self.shares * (totals - self.weights @ values)) ** 2).sum())


def unbiased(ledger: Ledger) -> Unbiased:
    """The weights of all entries. The last rounds count only once one of their labels is in."""
    last_told = ledger.rounds[ledger.labels >= 0].max(initial=0)
    drawn = (ledger.chances > 0) & (ledger.rounds <= last_told)
    inverse, shares = np.zeros(len(drawn)), np.zeros(len(drawn))
    if not drawn.any() or ledger.n_labels == len(ledger.exposure):
        return Unbiased(np.ones(len(drawn)), shares, inverse)
    inverse[drawn] = 1 / ledger.chances[drawn]
    left = len(ledger.exposure) - np.argmax(drawn) - np.arange(drawn.sum(), dtype=np.float64)
    shares[drawn] = 1 / np.maximum(left * (left - 1), 1e-9)
    shares /= shares.sum()
    later = np.cumsum(shares[::-1])[::-1] - shares
    return Unbiased(shares * inverse + later, shares, inverse)
