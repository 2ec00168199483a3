"""What `Halfspaces` offers to a linear learner that is compared with it."""

import math
from collections.abc import Sequence
from fractions import Fraction

from .._core.hypothesis import Hypothesis
from .._support.types import AnyArray, FloatArray
from .halfspaces import Halfspaces


class HalfspacesInterface:
    """Converts between a class's levels and the columns' own units."""

    __slots__ = ("_H",)

    def __init__(self, H: Halfspaces) -> None:
        self._H = H

    @property
    def n_varying(self) -> int:
        """The number of columns that are not constant."""
        return len(self._H._lattice.varying)

    def decode(self, rows: AnyArray) -> FloatArray:
        """Encoded rows in the columns' own units."""
        return self._H._lattice.decode(rows)

    def nearest(self, coefficients: Sequence[float], intercept: float) -> Hypothesis:
        """The member for a positive score in the columns' own units, to 24 bits."""
        H, lattice, slopes = self._H, self._H._lattice, list(map(Fraction, coefficients))
        lows = (slope * Fraction(low) for slope, (low, _) in zip(slopes, H.ranges, strict=True))
        steps = [slopes[column] * lattice.step(column) for column in lattice.varying]
        scale = 2**24 / (max(map(abs, steps), default=0) or Fraction(1))
        cut = math.floor(-scale * sum(lows, Fraction(intercept)))
        return H._member(lattice.varying, [round(scale * step) for step in steps], cut)
