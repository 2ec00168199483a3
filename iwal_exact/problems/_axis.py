"""One column of a problem: its cuts, and how the label's margin fades towards them."""

from dataclasses import dataclass

import numpy as np

from hypothesis_classes._support import FloatArray, IntArray


@dataclass(frozen=True)
class Axis:
    """The margin is ``(distance to the nearest cut / greatest such distance) ** power``."""

    cuts: tuple[float, ...]
    power: float

    @property
    def _midpoints(self) -> FloatArray:
        cuts = np.array(self.cuts)
        return np.asarray((cuts[:-1] + cuts[1:]) / 2)

    @property
    def _reach(self) -> float:
        return float(self._distance(np.concatenate([[0, 1], self._midpoints])).max())

    @property
    def fades(self) -> bool:
        """Whether the margin is anywhere below 1."""
        return bool(self.cuts and self.power)

    def _distance(self, x: FloatArray) -> FloatArray:
        distance = np.abs(x - self.cuts[0])
        for cut in self.cuts[1:]:
            np.minimum(distance, np.abs(x - cut), out=distance)
        return distance

    def piece(self, x: FloatArray) -> IntArray:
        """The number of cuts below each value."""
        count = np.zeros(len(x), np.int64)
        for cut in self.cuts:  # for a few cuts, far quicker than a binary search
            count += x > cut
        return count

    def margin(self, x: FloatArray) -> FloatArray:
        """The margin at each value."""
        return (self._distance(x) / self._reach) ** self.power if self.fades else np.ones(len(x))

    def edges(self, thresholds: FloatArray) -> FloatArray:
        """Edges from 0 to 1 between which no threshold or cut falls and the margin is monotone."""
        inner = np.concatenate([self.cuts, self._midpoints, np.clip(thresholds, 0, 1)])
        return np.unique(np.concatenate([[0.0, 1.0], inner]))

    def masses(self, edges: FloatArray) -> FloatArray:
        """The integral of the margin between each two of its `edges`."""
        if not self.fades:
            return np.diff(edges)
        primitive = self._distance(edges) * self.margin(edges) / (self.power + 1)
        return np.abs(np.diff(primitive))
