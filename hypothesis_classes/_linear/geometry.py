"""Exact geometry of lattice points, in Python's own integers: margins, and every possible cut."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import product
from math import comb, gcd

import numpy as np

from .._support.types import AnyArray, IntArray
from .lattice import MOST_LEVELS

# Weights and a cut: a point is inside, and gets label 1, if its weighted sum is more than the cut.
Plane = tuple[list[int], int]


class InseparableError(Exception):
    """Two sets' hulls meet. Its `args` are a few positions in each set whose hulls meet too."""


def products(points: AnyArray, weights: Sequence[int]) -> AnyArray:
    """Each point's weighted sum of levels, in 64 bits only if that is sure to fit."""
    fits = sum(map(abs, weights)) * MOST_LEVELS < 2**63
    return points @ np.array(weights, np.int64 if fits else object)  # type: ignore[no-any-return]


class _Face:
    """Some corners, and the inverse of their Gram matrix G[i, j] = corner_i · corner_j + 1.

    The inverse is kept as ``adjugate / determinant``, and updated through Schur complements. As in
    Bareiss's elimination, each division is exact while the corners are affinely independent.
    """

    def __init__(self, width: int):
        self.corners = np.zeros((0, width), object)
        self.adjugate = np.zeros((0, 0), object)
        self.determinant = 1

    def add(self, corner: AnyArray) -> None:
        border = self.corners @ corner + 1
        image = self.adjugate @ border
        determinant = (corner @ corner + 1) * self.determinant - border @ image
        grown = np.full((len(image) + 1,) * 2, self.determinant, object)
        grown[:-1, :-1] = determinant * self.adjugate + np.outer(image, image)
        grown[:-1, :-1] //= self.determinant or 1
        grown[-1, :-1] = grown[:-1, -1] = -image
        self.adjugate, self.determinant = grown, determinant
        self.corners = np.vstack([self.corners, corner])

    def remove(self, index: int) -> None:
        kept = np.arange(len(self.corners)) != index
        column = self.adjugate[kept, index]
        determinant = self.adjugate[index, index]
        shrunk = determinant * self.adjugate[kept][:, kept] - np.outer(column, column)
        self.adjugate, self.determinant = shrunk // self.determinant, determinant
        self.corners = self.corners[kept]


def widest_margin(
    inside: IntArray, outside: IntArray, check: Callable[[], None] = lambda: None
) -> Plane:
    """The plane midway between two sets, which is unique. `check` is called at each step.

    Its normal is the point nearest to 0 in the hull of the differences ``inside[i] - outside[j]``,
    found by the method of Wolfe (1976). The present point is a `mix` of a few such corners. Mixes
    are known only up to a positive factor, which keeps them whole numbers.
    """
    face = _Face(inside.shape[1])
    pairs = [(0, 0)]  # each corner's (i, j)
    mix = np.zeros(0, object)
    while True:
        i, j = pairs[-1]
        face.add((inside[i] - outside[j]).astype(object))
        mix = np.append(mix, 0)
        # The target is the mix nearest to 0 in the corners' affine hull. While that lies outside
        # their convex hull, walk towards it until a corner's share is 0, and drop that corner.
        while min(target := face.adjugate.sum(axis=1)) <= 0:
            check()
            _, first = max((Fraction(-t, mix[k]), k) for k, t in enumerate(target) if t <= 0)
            mix = mix[first] * target - target[first] * mix
            for index in np.flatnonzero(mix == 0).tolist()[::-1]:
                face.remove(index)
                del pairs[index]
            mix = mix[mix != 0]
        check()
        mix = target
        point = mix @ face.corners
        if not point.any():
            raise InseparableError(*np.transpose(pairs))
        normal = (point // gcd(*point)).tolist()
        above, below = products(inside, normal), products(outside, normal)
        i, j = int(above.argmin()), int(below.argmax())
        lowest, highest = above.item(i), below.item(j)
        if lowest - highest >= np.dot(face.corners[0], np.array(normal, object)):  # none is nearer
            return normal, (lowest + highest - 1) // 2
        pairs.append((i, j))


def coarse_margin(inside: IntArray, outside: IntArray, normal: Sequence[int]) -> Plane:
    """A separating normal, rounded to the fewest bits that keep 99% of its margin."""

    def squared_margin(weights: Sequence[int]) -> tuple[Fraction, Plane]:
        lowest = int(products(inside, weights).min())
        highest = int(products(outside, weights).max())
        squared = Fraction(max(lowest - highest, 0) ** 2, sum(w * w for w in weights))
        return squared, (list(weights), (lowest + highest - 1) // 2)

    widest, exact = squared_margin(normal)
    largest = max(map(abs, normal))
    for bits in range(largest.bit_length() - 1):
        squared, plane = squared_margin([round(Fraction(w << bits, largest)) for w in normal])
        if squared >= Fraction(99, 100) ** 2 * widest:
            return plane
    return exact


def count_planes(width: int, levels: int) -> int:
    """How many planes `planes` yields."""
    return comb(levels**width, width) << (width + 1)


def planes(width: int, levels: int) -> Iterator[Plane]:
    """Planes that between them cut the lattice in every way that a plane can.

    Any plane can be moved, passing no point, until `width` independent points span it. The
    points in it were split by some affine function, which can be moved likewise until it is ±1
    at `width` independent ones. So those points, their signs and a side describe every cut.
    Dependent points give arbitrary planes, which only repeat some cuts.
    """
    for numbers in _choices(levels**width, width):
        face = _Face(width)
        for number in numbers:
            face.add(np.array([number // levels**axis % levels for axis in range(width)], object))
        points = np.insert(face.corners, width, 1, axis=1)
        # The dual basis: affine function i is positive at point i, and 0 at the other points.
        duals = face.adjugate @ points
        # Each row of this projection is 0 at every point, so it is a multiple of their plane.
        projection = face.determinant * np.eye(width + 1, dtype=object) - points.T @ duals
        normal = projection[projection.diagonal().argmax()]
        steep = levels * abs(duals).sum() + 1  # off the plane, it outweighs all the duals
        functions = np.vstack([duals, normal // (gcd(*normal) or 1) * steep])
        for signs in product((1, -1), repeat=width + 1):
            *weights, constant = signs @ functions
            yield weights, -constant


def _choices(count: int, size: int) -> Iterator[tuple[int, ...]]:
    """As `itertools.combinations` of a range, which would first copy all of it."""
    if not size:
        yield ()
        return
    for last in range(size - 1, count):
        yield from ((*others, last) for others in _choices(last, size - 1))
