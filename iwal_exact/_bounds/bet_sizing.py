"""The scores and baselines that make a bet of `bets` short. Its truth does not depend on them.

For each unit staked, a row adds b − ρ·log(1 − (d − b)/ρ) to the bound, on average over its label.
That is its mean lead and an *excess*, which is about variance / 2ρ at a high score ρ. So a higher
score tightens the bound, but each draw of the row costs a label. A baseline above the mean concedes
a little, and lets the score fall far below the lead's range.
"""

from functools import reduce

import numpy as np

from hypothesis_classes._support import AnyArray, FloatArray

from .bets import LEAST_FACTOR

_LEAST_CHANCE = 0.001
_LUCK = 0.5  # the luckiest of many rivals is taken to gain this share of variance / 2ρ again


class Outlook:
    """Each lead as two points: its `highs` with some `chances`, and else that less its `drops`.

    Of all leads with a given mean and variance, that is the worst for a bet (Bennett, 1962). The
    arrays have the shape (rows, predictions).
    """

    def __init__(self, lows: AnyArray, highs: AnyArray, means: AnyArray, variances: AnyArray):
        """Match the two moments. However sure the guide is, each point keeps some chance."""
        above_mean = (highs - means).clip(min=1e-3 * (highs - lows) + 1e-300)
        matched = variances / (variances + above_mean**2 + 1e-300)
        chances = _LEAST_CHANCE + (1 - 2 * _LEAST_CHANCE) * matched
        drops = (above_mean + variances / above_mean).clip(max=highs - lows)
        self.highs = highs
        self.chances = chances
        self.drops = drops
        self.means = highs - (1 - chances) * drops
        self.deviations = drops * np.sqrt(chances * (1 - chances))

    def scores(self, prices: AnyArray | float) -> FloatArray:
        """For each row, about the ρ that minimises ``excess + price²·ρ``.

        So price² is the Lagrange multiplier of the labels, and a higher price gives lower scores.
        A noisy lead wants Neyman's allocation, ρ = deviation / (√2·price). A sure one wants
        ρ = (high − mean) / (exp(price²) − `LEAST_FACTOR`). The two are added in quadrature.
        """
        growth = np.exp(np.square(prices))
        if_sure = reduce(np.maximum, (self.highs - self.means).T) / (growth - LEAST_FACTOR)
        if_noisy = reduce(np.maximum, self.deviations.T) / (1.41 * prices * growth)
        return np.hypot(if_sure, if_noisy)  # type: ignore[no-any-return]

    def _least_factors(self, scores: AnyArray) -> FloatArray:
        """The factor f = 1 − (high − b)/ρ, for the baseline b with the least excess.

        With p the chance and r = drop/ρ, it solves p/f + (1 − p)/(f + r) = 1.
        """
        r = self.drops / scores.clip(min=1e-9)
        f = (1 - r + np.sqrt((1 - r) ** 2 + 4 * self.chances * r)) / 2
        return f.clip(LEAST_FACTOR, 1)  # type: ignore[no-any-return]

    def baselines(self, scores: AnyArray) -> FloatArray:
        """The best safe ones for a column of scores. With no score, they are the highest leads."""
        return self.highs - scores * (1 - self._least_factors(scores))

    def bounds(self, scores: AnyArray) -> FloatArray:
        """What each lead should add to a bound: its mean, its excess, and a rival's luck."""
        p = self.chances
        f = self._least_factors(scores)
        mean_log = p * np.log(f) + (1 - p) * np.log(f + self.drops / scores)
        excess = self.highs - scores * (1 - f + mean_log) - self.means
        luck = _LUCK * np.minimum(excess, self.deviations**2 / (2 * scores))
        return (self.means + excess + luck).clip(max=self.highs)  # type: ignore[no-any-return]
