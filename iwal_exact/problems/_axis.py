"""One column of a problem: its cuts, and how the label's margin fades towards them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from hypothesis_classes._support import FloatArray


@dataclass(frozen=True)
class Axis:
    """The margin is ``(distance to the nearest cut / greatest such distance) ** power``.

    `power` is 0 if the margin does not fade, as in a column without cuts.
    """

    cuts: Sequence[float]
    power: float

    def _distance(self, x: FloatArray) -> Any:
        return reduce(np.minimum, (abs(x - cut) for cut in self.cuts))

    def margin(self, x: FloatArray) -> Any:
        """The margin at each value, or just 1 if it does not fade."""
        if not self.power:
            return 1
        return (self._distance(x) / self._distance(self.edges()).max()) ** self.power

    def edges(self, thresholds: Any = ()) -> FloatArray:
        """Edges from 0 to 1 between which no threshold or cut falls and the margin is monotone."""
        midpoints = np.add(self.cuts[:-1], self.cuts[1:]) / 2
        return np.unique(np.concatenate([[0, 1], self.cuts, midpoints, np.clip(thresholds, 0, 1)]))

    def masses(self, edges: FloatArray) -> FloatArray:
        """The integral of the margin between each two of its `edges`."""
        if not self.power:
            return np.diff(edges)
        antiderivative: FloatArray = self._distance(edges) * self.margin(edges) / (self.power + 1)
        return abs(np.diff(antiderivative))
