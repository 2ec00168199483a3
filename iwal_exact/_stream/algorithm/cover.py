"""Active Cover's optimisation problem, solved in its dual with an exact oracle.

On the disputed rows P = q / (1 + q), where q² is a floor plus the λ of each member of the cover
that differs from the minimiser there. A member's *load* is the sum of 1/P over those rows, and it
must not pass the member's *bound*. The dual's slope in a λ is the load less the bound.

Each λ is a whole number of units and each load a sum of the coins' own integer weights, so the
result is the same on every machine.
"""

import math

import numpy as np

from hypothesis_classes._support import AnyArray, BoolArray, FloatArray, IntArray

from .step import LEAST_PROBABILITY, UNIT

LAMBDA_UNIT = 2.0**-48
# A member with λ > 0 ends with a load from `_SLACKEST` to 1 times its bound, aimed at `_AIM`.
_SLACKEST = 0.96
_AIM = 0.98
_NEAR = 0.005


def chances(floor: float, lambdas: AnyArray) -> tuple[FloatArray, FloatArray]:
    """Q and P, for sums of λ in units."""
    q = np.sqrt(floor + lambdas * LAMBDA_UNIT)
    return q, q / (1 + q)


class Cover:
    """The members met so far, with their λ. Rows on which they all behave alike form one cell."""

    def __init__(self, n_rows: int, floor: float):
        self.lambdas: list[int] = []
        self._floor = floor
        self._bounds = np.empty(0)
        self._cell_of = np.zeros(n_rows, np.int64)
        self._counts = np.array([n_rows])
        self._sums = np.zeros(1, np.int64)
        self._marks = np.zeros((0, 1), bool)

    def _weights(self, sums: IntArray) -> IntArray:
        chance = np.maximum(chances(self._floor, sums)[1], LEAST_PROBABILITY)
        return (UNIT / chance).astype(np.int64)

    def row_weights(self) -> IntArray:
        """1/P on each row, in units."""
        return self._weights(self._sums)[self._cell_of]

    def add(self, differs: BoolArray, bound: float) -> None:
        """Take in a member, by the rows on which it differs, and meet every bound again."""
        cells, self._cell_of, self._counts = np.unique(
            2 * self._cell_of + differs, return_inverse=True, return_counts=True
        )
        self._sums = self._sums[cells // 2]
        self._marks = np.vstack([self._marks[:, cells // 2], cells % 2 == 1])
        self._bounds = np.append(self._bounds, bound)
        self.lambdas.append(0)
        self._settle(len(self.lambdas) - 1)
        while (member := self._furthest()) is not None:
            self._settle(member)

    def _furthest(self) -> int | None:
        """The member furthest from its aim, of those that are too far."""
        shares = self._marks @ (self._counts * self._weights(self._sums)) / self._bounds
        too_far = (shares > 1) | ((shares < _SLACKEST) & (np.array(self.lambdas) > 0))
        return int(np.argmax(abs(shares - _AIM) * too_far)) if too_far.any() else None

    def _settle(self, member: int) -> None:
        """Newton's method on one λ. The load is convex in it, so only a first step overshoots."""
        cells = np.flatnonzero(self._marks[member])
        bound = self._bounds.item(member)
        counts = self._counts[cells]
        while True:
            excess = int(counts @ self._weights(self._sums[cells])) - _AIM * bound
            if abs(excess) <= _NEAR * bound or (excess < 0 and not self.lambdas[member]):
                return
            q = chances(self._floor, self._sums[cells])[0]
            slope = math.fsum(counts / (q * q * q)) / 2 * UNIT * LAMBDA_UNIT
            move = max(math.ceil(excess / slope), 1) if excess > 0 else math.floor(excess / slope)
            move = max(move, -self.lambdas[member])
            self.lambdas[member] += move
            self._sums[cells] += move
