"""The proof in integers that a set of signed vectors is a core. False only means no proof."""

from functools import cache

import numpy as np

from ..._support.jit import inner_kernel
from ..._support.types import IntArray

_PRIME_BITS = 30


def primes_for(width: int, reach: int) -> IntArray:
    """Primes of 31 bits whose product is over twice any minor of entries up to `reach`."""
    bits = ((width * reach * reach) ** width).bit_length() // 2 + 2  # Hadamard's bound
    return _primes(bits // _PRIME_BITS + 1)


@cache
def _primes(count: int) -> IntArray:
    odd = np.arange(3, 46_341, 2)  # trial divisors, up to the root of 2**31
    primes = (n for n in range(2**31 - 1, 0, -2) if (n % odd).all())
    return np.fromiter(primes, np.int64, count)


@inner_kernel
def _reciprocal(value: int, prime: int) -> int:
    """``value ** (prime - 2)`` modulo a prime, which by Fermat's little theorem is 1 / value."""
    result = 1
    power = prime - 2
    while power:
        if power & 1:
            result = result * value % prime
        value = value * value % prime
        power >>= 1
    return result


@inner_kernel
def cancels(vectors: IntArray, count: int, primes: IntArray, scratch: IntArray) -> bool:
    """Whether the first `count` vectors have one dependency, with no two signs opposed.

    By Cramer's rule the dependency's coefficients are minors. Gauss–Jordan elimination finds them
    modulo each prime, and the Chinese remainder theorem gives their signs. `scratch` has a column
    for each vector, and a row for each coordinate, each prime, and one more.
    """
    width = vectors.shape[1]
    last = count - 1
    matrix = scratch[:width]
    digits = scratch[width:-1]
    pivots = scratch[-1]
    for index in range(len(primes)):
        prime = primes[index]
        minor = 1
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
            minor = minor * matrix[c, c] % prime
            factor = _reciprocal(matrix[c, c], prime)
            for j in range(c + 1, count):
                matrix[c, j] = matrix[c, j] * factor % prime
            for k in range(width):
                if k != c and matrix[k, c]:
                    for j in range(c + 1, count):
                        matrix[k, j] = (matrix[k, j] - matrix[k, c] * matrix[c, j]) % prime
        for k in range(last, width):
            if matrix[k, last]:  # the last vector is outside the others' span
                return False
        for c in range(last):
            digits[index, c] = -minor * matrix[c, last] % prime
        digits[index, last] = minor
        # Garner's algorithm, with digits centred on 0: the highest that is not 0 has the sign.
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
