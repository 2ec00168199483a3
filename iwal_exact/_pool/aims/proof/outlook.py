"""Which scores and baselines make a proof short. Its truth does not depend on them.

A higher score makes a row's lead less noisy, but every draw of it is one not spent elsewhere. A
baseline above the forecast concedes a little, and lets the score fall far below the lead's range.
"""

from typing import Any, NamedTuple

import numpy as np

from hypothesis_classes._support import AnyArray, FloatArray

_LEAST_FACTOR = 0.15  # of the wealth, that any one label leaves
_LEAST_CHANCE = 0.001
_LUCK = 0.5  # the luckiest of many rivals is taken to gain this share of its noise again


class Outlook(NamedTuple):
    """Each lead as if it were either its most, with some chance, or else that less `drops`.

    Of all leads with a given mean and variance, that is the worst for a bet (Bennett, 1962).
    """

    highs: FloatArray
    drops: FloatArray
    chances: FloatArray

    @classmethod
    def of(cls, lows: AnyArray, highs: AnyArray, means: AnyArray, variances: AnyArray) -> "Outlook":
        """However sure the guide is, each lead keeps some chance of being its most."""
        room = (highs - means).clip(min=1e-3 * (highs - lows) + 1e-300)
        chances = variances / (variances + room**2 + 1e-300)
        drops = (room + variances / room).clip(max=highs - lows)
        return cls(highs, drops, _LEAST_CHANCE + (1 - 2 * _LEAST_CHANCE) * chances)

    def take(self, index: Any) -> "Outlook":
        """Some of the leads."""
        return Outlook._make(each[index] for each in self)

    @property
    def means(self) -> FloatArray:
        return np.asarray(self.highs - (1 - self.chances) * self.drops)

    @property
    def deviations(self) -> FloatArray:
        return np.asarray(self.drops * np.sqrt(self.chances * (1 - self.chances)))

    def scores(self, prices: AnyArray | float) -> FloatArray:
        """About those at which a further unit of score would lower a lead's bound by price²."""
        growth = np.exp(np.square(prices))
        room, deviations = (self.highs - self.means).max(axis=1), self.deviations.max(axis=1)
        return np.asarray(
            np.hypot(room / (growth - _LEAST_FACTOR), deviations / (1.41 * prices * growth))
        )

    def _least_factors(self, scores: AnyArray) -> FloatArray:
        """Each factor at the worst label, under the baseline that costs least on average."""
        drops = self.drops / scores
        best = (1 - drops + np.sqrt((1 - drops) ** 2 + 4 * self.chances * drops)) / 2
        return np.asarray(best.clip(_LEAST_FACTOR, 1))

    def baselines(self, scores: AnyArray) -> FloatArray:
        return np.asarray(self.highs - scores * (1 - self._least_factors(scores)))

    def bounds(self, scores: AnyArray) -> FloatArray:
        """What each lead should come to in a bound, where the luckiest of many rivals counts."""
        least = self._least_factors(scores)
        logs = self.chances * np.log(least) + (1 - self.chances) * np.log(
            least + self.drops / scores
        )
        excess = self.highs - scores * (1 - least + logs) - self.means
        noise = np.minimum(excess, self.deviations**2 / (2 * scores))
        return np.asarray((self.means + excess + _LUCK * noise).clip(max=self.highs))
