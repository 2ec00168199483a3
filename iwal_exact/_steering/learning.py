"""Scores for finding the best rule: high where the guide is unsure, and the paper's gap is small.

A row's score mixes three parts, each scaled to a mean of 1:

- uniform, which bounds the weights;
- *teaching*: margin sampling, of the rows on which the guide is least sure;
- *deciding*: (1 − margin)³ / (1 + (gap / scale)²), for rows that may change the minimiser.
"""

from typing import Any

import numpy as np

from hypothesis_classes._driver import NO_CHALLENGER, Costs
from hypothesis_classes._support import AnyArray, BoolArray, FloatArray, IntArray

FAR = 6  # gaps past this many times their scale count alike, so they need only a bound


def uniform_share(n_labels: int) -> float:
    """It starts low, since the first labels are the dearest to spare."""
    return float(np.interp(n_labels, (80, 160), (0.1, 0.18)))


class _Doubt:
    """Teaching and deciding, under one loss. The rows that it is made from fix their scales.

    `losses` has each prediction's expected loss. The teaching scores fall to exp(−2) over the
    `rank` rows with the least margins.
    """

    def __init__(self, losses: AnyArray, closeness: FloatArray, rank: int):
        least, second = np.sort(losses)[:, :2].T.astype(float)
        self._damping = 0.02 * (least + second).mean() + 1e-300
        margins = self._margins(losses)
        self._least = margins.min()
        self._width = max(np.quantile(margins, min(rank / len(margins), 1)) - self._least, 1e-3)
        self._means = self._parts(margins, closeness).mean(axis=1, keepdims=True)

    def _margins(self, losses: AnyArray) -> FloatArray:
        """From 0, where a row's two cheapest predictions are alike, to 1 where one is sure."""
        least, second = np.sort(losses)[:, :2].T.astype(float)
        return (second - least) / (second + least + self._damping)  # type: ignore[no-any-return]

    def _parts(self, margins: FloatArray, closeness: FloatArray) -> FloatArray:
        teaching = np.exp(-2 * (margins - self._least).clip(min=0) / self._width)
        deciding = (1 - margins) ** 3 * closeness + 1e-12
        return np.array([teaching, deciding])

    def __call__(self, losses: AnyArray, closeness: FloatArray) -> FloatArray:
        teaching, deciding = self._parts(self._margins(losses), closeness) / self._means
        return (teaching + deciding) / 2  # type: ignore[no-any-return]


class LearningScores:
    """Scores from a guide's probabilities and the gaps, scaled on the `wanted` rows of those given.

    Parameters
    ----------
    scale : int
        The size of the small gaps.
    rank : int
        How many of the wanted rows are for teaching.
    aimed : float
        The share of the scores that is not uniform. Without skill, uniform labels are best.
    """

    def __init__(
        self,
        costs: Costs,
        chances: AnyArray,
        gaps: IntArray,
        scale: int,
        wanted: BoolArray,
        rank: int,
        aimed: float,
    ):
        self._costs = costs
        self._scale = scale
        self._aimed = aimed
        closeness = self._closeness(gaps[wanted])
        self._doubts = [_Doubt(each, closeness, rank) for each in self._losses(chances[wanted])]

    def _closeness(self, gaps: IntArray) -> FloatArray:
        return 1 / (1 + (gaps / self._scale).clip(max=FAR) ** 2)  # type: ignore[no-any-return]

    def _losses(self, chances: AnyArray) -> list[Any]:
        """Under costs, the scores for plain mistakes are still what finds the rare labels."""
        if self._costs.plain:
            return [1 - chances]
        return [1 - chances, sum(map(np.outer, chances.T, self._costs.matrix))]

    def __call__(self, chances: AnyArray, gaps: IntArray) -> FloatArray:
        """Those of any rows. A row on which all members agree gets nothing."""
        pairs = zip(self._doubts, self._losses(chances), strict=True)
        doubt = sum(each(losses, self._closeness(gaps)) for each, losses in pairs)
        scores = self._aimed * doubt / len(self._doubts) + 1 - self._aimed
        return scores * (gaps < NO_CHALLENGER)  # type: ignore[return-value]
