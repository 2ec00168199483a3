"""Hyperplanes from a few lattice points, in Python's own integers."""

import itertools
import math
import operator
from collections.abc import Iterator, Sequence

Vector = Sequence[int]
# Weights and a cut: a point is inside if its weighted sum is more than the cut.
Plane = tuple[list[int], int]


def _dot(first: Vector, second: Vector) -> int:
    return sum(map(operator.mul, first, second))


def _cofactors(matrix: Sequence[Vector], row: int) -> list[int]:
    others = [*matrix[:row], *matrix[row + 1 :]]
    return [
        (-1) ** (row + column) * _determinant([[*r[:column], *r[column + 1 :]] for r in others])
        for column in range(len(matrix))
    ]


def _determinant(matrix: Sequence[Vector]) -> int:
    """By Bareiss's elimination, whose divisions are exact."""
    rows, sign, pivot = list(matrix), 1, 1
    while rows:
        index = _first_nonzero([row[0] for row in rows])
        if index is None:
            return 0
        top = rows.pop(index)
        rows = [
            [(top[0] * x - row[0] * y) // pivot for x, y in zip(row[1:], top[1:], strict=True)]
            for row in rows
        ]
        sign, pivot = sign * (-1) ** index, top[0]
    return sign * pivot


def count_planes(width: int, levels: int) -> int:
    """How many planes `planes` yields."""
    return math.comb(levels**width, width) << (width + 1)


def planes(width: int, levels: int) -> Iterator[Plane]:
    """Planes that between them cut the lattice in every way that a plane can.

    Any plane can be moved, passing no point, until `width` independent points span it. The
    points in it were split by some affine function, which can be moved likewise until it is ±1
    at `width` independent ones. So those points, their signs and a side describe every cut.
    """
    for numbers in _choices(levels**width, width):
        points = [[n // levels**axis % levels for axis in range(width)] + [1] for n in numbers]
        normal = _cofactors([*points, points[0]], width)
        # With this row, each function below is 0 at all points but one. Dependent points give 0.
        across = [int(axis == _first_nonzero(normal)) for axis in range(width + 1)]
        parts = [_cofactors([*points, across], row) for row in range(width)]
        steep = 1 + sum((levels - 1) * sum(map(abs, part[:-1])) + abs(part[-1]) for part in parts)
        terms = list(zip(*parts, [steep * x for x in normal], strict=True))
        for signs in itertools.product((1, -1), repeat=width + 1):
            *weights, constant = (_dot(signs, term) for term in terms)
            yield weights, -constant


def _first_nonzero(vector: Vector) -> int | None:
    return next((axis for axis, x in enumerate(vector) if x), None)


def _choices(count: int, size: int) -> Iterator[tuple[int, ...]]:
    """As `itertools.combinations` of a range, which would first copy all of it."""
    if not size:
        yield ()
        return
    for last in range(size - 1, count):
        yield from ((*others, last) for others in _choices(last, size - 1))
