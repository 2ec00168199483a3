"""Proofs in integers that a set of signed vectors is a core. False only means no proof."""

import functools

import numpy as np

from ..._support.jit import inner_kernel
from ..._support.types import FloatArray, IntArray

_PRIME_BITS = 30


def primes_for(width: int, reach: int) -> IntArray:
    """Primes of 31 bits whose product is over twice any minor of entries up to `reach`."""
    bits = ((width * reach * reach) ** width).bit_length() // 2 + 2  # Hadamard's bound
    return _primes(bits // _PRIME_BITS + 1)


@functools.cache
def _primes(count: int) -> IntArray:
    odd = np.arange(3, 46_341, 2)
    primes: list[int] = []
    candidate = 2**31 - 1
    while len(primes) < count:
        if (candidate % odd).all():
            primes.append(candidate)
        candidate -= 2
    return np.array(primes)


@inner_kernel
def encloses(vectors: IntArray, inverse: FloatArray, reach: int, row: IntArray) -> bool:
    """Whether the last vector is minus a strictly positive combination of the others, a basis.

    Any integer matrix R turns ``B x = b`` into ``R B x = R b``. For R near a multiple of B's
    `inverse`, R B is so nearly diagonal that x must have the signs of R b.
    """
    width, largest = len(inverse), 0.0
    for r in range(width):
        for k in range(width):
            largest = max(largest, abs(inverse[r, k]))
    most = (1 << 61) // (reach * width * width)  # so that no sum below overflows
    scale = most / largest / 2
    least_diagonal, most_off, least_side, most_side = 1 << 62, 0, 1 << 62, 0
    for r in range(width):
        for k in range(width):
            scaled = scale * inverse[r, k]
            row[k] = int(scaled) if abs(scaled) < most else 0  # as for a NaN
        off = 0
        for c in range(width + 1):
            entry = 0
            for k in range(width):
                entry += row[k] * vectors[c, k]
            if c == width:
                least_side, most_side = min(least_side, -entry), max(most_side, -entry)
            elif c == r:
                least_diagonal = min(least_diagonal, entry)
            else:
                off += abs(entry)
        most_off = max(most_off, off)
    if least_diagonal <= most_off or least_side <= 0:
        return False
    longest = most_side // (least_diagonal - most_off) + 1  # no entry of x is larger
    return (least_side - 1) // longest >= most_off


@inner_kernel
def _reciprocal(value: int, prime: int) -> int:
    result, power = 1, prime - 2
    while power:
        if power & 1:
            result = result * value % prime
        value, power = value * value % prime, power >> 1
    return result


@inner_kernel
def cancels(vectors: IntArray, count: int, primes: IntArray) -> bool:
    """Whether the first `count` vectors have one dependency, with no two signs opposed.

    Its coefficients are minors, which are found modulo each prime. This serves the cores that
    span less than the whole space.
    """
    width, last = vectors.shape[1], count - 1
    matrix = np.empty((width, count), np.int64)
    digits = np.empty((len(primes), count), np.int64)
    pivots = np.empty(count, np.int64)
    for index in range(len(primes)):
        prime, minor = primes[index], 1
        for k in range(width):
            for c in range(count):
                matrix[k, c] = vectors[c, k] % prime
        for c in range(last):
            if index == 0:  # every prime must take the same minor
                pivots[c] = c
                while pivots[c] < width - 1 and matrix[pivots[c], c] == 0:
                    pivots[c] += 1
            for j in range(c, count):
                matrix[c, j], matrix[pivots[c], j] = matrix[pivots[c], j], matrix[c, j]
            if matrix[c, c] == 0:
                return False
            minor, factor = minor * matrix[c, c] % prime, _reciprocal(matrix[c, c], prime)
            for j in range(c + 1, count):
                matrix[c, j] = matrix[c, j] * factor % prime
            for k in range(width):
                if k != c and matrix[k, c]:
                    for j in range(c + 1, count):
                        matrix[k, j] = (matrix[k, j] - matrix[k, c] * matrix[c, j]) % prime
        for k in range(last, width):
            if matrix[k, last]:
                return False
        for c in range(last):
            digits[index, c] = -minor * matrix[c, last] % prime
        digits[index, last] = minor
        # Garner's mixed radix, with digits about 0: the highest that is not 0 has the sign.
        for earlier in range(index):
            factor = _reciprocal(primes[earlier] % prime, prime)
            for c in range(count):
                digits[index, c] = (digits[index, c] - digits[earlier, c]) * factor % prime
        for c in range(count):
            if digits[index, c] > prime // 2:
                digits[index, c] -= prime
    positive = negative = False
    for c in range(count):
        index = len(primes) - 1
        while index and digits[index, c] == 0:
            index -= 1
        positive |= digits[index, c] > 0
        negative |= digits[index, c] < 0
    return positive != negative
