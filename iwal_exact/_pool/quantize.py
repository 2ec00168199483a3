"""Scores and probabilities as one byte each, so that every round's can be kept and replayed."""

import numpy as np

from hypothesis_classes._support import AnyArray, FloatArray

# Eight steps to each power of two. Each is an exact float, and code 0 is 0.
_STEPS = np.arange(256)
LEVELS: FloatArray = np.ldexp(1 + _STEPS % 8 / 8, _STEPS // 8 - 16) * (_STEPS > 0)
ONE = 128  # the code of 1

_ROOT_STEPS = 63


def to_level(values: AnyArray) -> AnyArray:
    """The code of the least level at or above each value; the top one for larger values."""
    fractions, exponents = np.frexp(values)
    codes = np.ceil(16 * fractions) + 8 * (exponents + 14)
    return np.where(values > 0, codes.clip(1, 255), 0).astype(np.uint8)


def relative_levels(scores: AnyArray) -> AnyArray:
    """Codes for scores of which only the ratios matter."""
    return to_level(scores * (2**12 / (scores.max() or 1)))


def packed_probabilities(probabilities: AnyArray) -> AnyArray:
    """Codes that are finest near 0."""
    return np.rint(np.sqrt(probabilities) * _ROOT_STEPS).astype(np.uint8)  # type: ignore[no-any-return]


def unpacked_probabilities(codes: AnyArray) -> FloatArray:
    """Rows that sum to 1."""
    squares = np.square(codes, dtype=float) + 1e-6
    return squares / (squares @ np.ones(codes.shape[1]))[:, None]
