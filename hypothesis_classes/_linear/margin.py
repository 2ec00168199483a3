"""The widest margin between two sets of lattice points, in Python's own integers."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from .._support.types import AnyArray, IntArray
from .geometry import Plane
from .lattice import MOST_LEVELS


class InseparableError(Exception):
    """The hulls meet, as do those of the points at these few positions."""

    def __init__(self, inside: list[int], outside: list[int]) -> None:
        super().__init__()
        self.inside, self.outside = inside, outside


def products(points: AnyArray, weights: Sequence[int]) -> AnyArray:
    """Each point's weighted sum of levels, in 64 bits only if that is sure to fit."""
    fits = sum(map(abs, weights)) * MOST_LEVELS < 2**63
    return np.asarray(points @ np.array(weights, np.int64 if fits else object))


class _Face:
    """Affinely independent corners, and the adjugate and determinant of their Gram matrix + 1."""

    def __init__(self, width: int) -> None:
        self.corners, self.pairs = np.zeros((0, width), object), np.zeros((0, 2), np.int64)
        self._adjugate, self._determinant = np.zeros((0, 0), object), 1

    @property
    def shares(self) -> AnyArray:
        """In proportion, the corners' weights at the point of their span that is nearest to 0."""
        return np.asarray(self._adjugate.sum(axis=1))

    def add(self, corner: AnyArray, pair: tuple[int, int]) -> None:
        border = self.corners @ corner + 1
        image, size = self._adjugate @ border, len(border)
        determinant = (corner @ corner + 1) * self._determinant - border @ image
        grown = np.full((size + 1, size + 1), self._determinant, object)
        grown[:size, :size] = determinant * self._adjugate + np.outer(image, image)
        grown[:size, :size] //= self._determinant
        grown[size, :size] = grown[:size, size] = -image
        self._adjugate, self._determinant = grown, determinant
        self.corners, self.pairs = np.vstack([self.corners, corner]), np.vstack([self.pairs, pair])

    def remove(self, index: int) -> None:
        kept = np.arange(len(self.corners)) != index
        column, determinant = self._adjugate[kept, index], self._adjugate[index, index]
        shrunk = determinant * self._adjugate[kept][:, kept] - np.outer(column, column)
        self._adjugate, self._determinant = shrunk // self._determinant, determinant
        self.corners, self.pairs = self.corners[kept], self.pairs[kept]


def widest_margin(
    inside: IntArray, outside: IntArray, check: Callable[[], None] = lambda: None
) -> Plane:
    """The plane midway between two sets, which is unique. `check` is called at each step.

    Its normal is the shortest difference between their hulls, by the method of Wolfe (1976).
    """
    face, pair, mix = _Face(inside.shape[1]), (0, 0), np.zeros(0, object)
    while True:
        face.add((inside[pair[0]] - outside[pair[1]]).astype(object), pair)
        mix = np.append(mix, 0)
        while min(shares := face.shares) <= 0:  # walk towards that point, as far as the face goes
            check()
            _, edge = max((Fraction(-s, mix[i]), i) for i, s in enumerate(shares) if s <= 0)
            mix = mix[edge] * shares - shares[edge] * mix
            for index in np.flatnonzero(mix == 0)[::-1]:
                face.remove(int(index))
            mix = mix[mix != 0]
        check()
        mix, point = shares, shares @ face.corners
        if not point.any():
            raise InseparableError(*face.pairs.T.tolist())
        normal = (point // math.gcd(*point)).tolist()
        above, below = products(inside, normal), products(outside, normal)
        pair = int(above.argmin()), int(below.argmax())
        lowest, highest = above.item(pair[0]), below.item(pair[1])
        if lowest - highest >= face.corners[0] @ np.array(normal, object):
            return normal, (lowest + highest - 1) // 2


def coarse_margin(inside: IntArray, outside: IntArray, normal: Sequence[int]) -> Plane:
    """A separating normal, rounded to the fewest bits that keep 99% of its margin."""

    def margin(weights: Sequence[int]) -> tuple[Fraction, int]:
        lowest, highest = (
            int(products(inside, weights).min()),
            int(products(outside, weights).max()),
        )
        squared = Fraction(max(lowest - highest, 0) ** 2, sum(w * w for w in weights))
        return squared, (lowest + highest - 1) // 2

    (widest, cut), largest = margin(normal), max(map(abs, normal))
    for bits in range(largest.bit_length() - 1):
        weights = [round(Fraction(weight << bits, largest)) for weight in normal]
        squared, midway = margin(weights)
        if squared >= Fraction(99, 100) ** 2 * widest:
            return weights, midway
    return list(normal), cut
