"""A small dual simplex in floats, which proposes cores.

It writes minus one signed vector, the *seed*, as the cheapest combination of the others. No cost
is negative, so it needs no first phase, and one seed's basis starts the next.
"""

from typing import NamedTuple

import numpy as np

from ..._support.jit import inner_kernel
from ..._support.types import FloatArray, IntArray

COMBINED, SEPARATED, FAILED = range(3)
TINY = 1e-9


class Simplex(NamedTuple):
    """The first `count` columns are in use. One whose reduced cost is infinite has left."""

    columns: FloatArray  # (width, points)
    reduced: FloatArray
    products: FloatArray  # of each column with `ray`
    basis: IntArray  # -1 for a unit vector
    inverse: FloatArray
    shares: FloatArray  # of the basis in the combination
    ray: FloatArray
    entering: FloatArray


def new_simplex(n_points: int, width: int) -> Simplex:
    """Room for so many vectors."""
    return Simplex(
        np.zeros((width, n_points)),
        np.zeros(n_points),
        np.zeros(n_points),
        np.zeros(width, np.int64),
        np.zeros((width, width)),
        np.zeros(width),
        np.zeros(width),
        np.zeros(width),
    )


@inner_kernel
def multiply(vector: FloatArray, columns: FloatArray, count: int, products: FloatArray) -> None:
    """The product of a vector with each of the first columns."""
    for j in range(count):
        products[j] = 0.0
    for k in range(len(vector)):
        factor = vector[k]
        for j in range(count):
            products[j] += factor * columns[k, j]


@inner_kernel
def combine(simplex: Simplex, count: int, seed: int) -> tuple[int, int]:
    """Find `shares`, or a `ray` that is right on the seed and wrong on no column.

    Returns which, and the pivots taken.
    """
    columns, reduced, products, basis, inverse, shares, ray, entering = simplex
    width = len(basis)
    for pivots in range(20 * width + 50):
        leaving, worst, length = -1, 0.0, 0.0
        for r in range(width):
            share = norm = 0.0
            for k in range(width):
                share -= inverse[r, k] * columns[k, seed]
                norm += inverse[r, k] * inverse[r, k]
            if share * share <= TINY * TINY * norm:
                share = 0.0
            shares[r] = share
            barred = basis[r] < 0 or reduced[basis[r]] == np.inf
            if (barred or share < 0) and share * share > worst * norm:
                leaving, worst, length = r, share * share / norm, norm
        if leaving < 0:
            return COMBINED, pivots
        scale = (1.0 if shares[leaving] < 0 else -1.0) / np.sqrt(length)
        for k in range(width):
            ray[k] = scale * inverse[leaving, k]
        multiply(ray, columns, count, products)
        chosen, step = -1, 1e200
        for j in range(count):
            if reduced[j] + step * (products[j] + TINY) < 0:
                chosen, step = j, -reduced[j] / (products[j] + TINY)
        if chosen < 0:
            return SEPARATED, pivots + 1
        for j in range(count):
            reduced[j] = max(reduced[j] + step * products[j], 1e-14)
        for r in range(width):
            entry = 0.0
            for k in range(width):
                entry += inverse[r, k] * columns[k, chosen]
            entering[r] = entry
        for k in range(width):
            ray[k] = inverse[leaving, k] / entering[leaving]
        for r in range(width):
            for k in range(width):
                inverse[r, k] -= entering[r] * ray[k]
        for k in range(width):
            inverse[leaving, k] = ray[k]
        basis[leaving] = chosen
    return FAILED, 20 * width + 50
