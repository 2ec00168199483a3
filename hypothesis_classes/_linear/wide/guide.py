"""A smooth fit in floats, which says where a node's good rules lie. It only steers."""

from typing import NamedTuple

import numpy as np

from ..._support.jit import inner_kernel
from ..._support.types import FloatArray
from .simplex import multiply

_RIDGE = 0.01


class Guide(NamedTuple):
    """Each point's signed vector and pull, and what the fit makes of them."""

    columns: FloatArray  # (width, points)
    pulls: FloatArray
    margins: FloatArray
    spreads: FloatArray  # the standard error of each margin
    curvature: FloatArray
    step: FloatArray
    scratch: FloatArray  # (width + 1, points)


def new_guide(n_points: int, width: int) -> Guide:
    """Room for so many vectors."""
    return Guide(
        np.zeros((width, n_points)),
        np.zeros(n_points),
        np.zeros(n_points),
        np.zeros(n_points),
        np.zeros((width, width)),
        np.zeros(width),
        np.zeros((width + 1, n_points)),
    )


@inner_kernel
def _dot(first: FloatArray, row: int, second: FloatArray, other: int) -> float:
    a = b = c = d = 0.0  # four sums, which do not wait for each other
    count = first.shape[1]
    for quarter in range(count // 4):
        i = 4 * quarter
        a += first[row, i] * second[other, i]
        b += first[row, i + 1] * second[other, i + 1]
        c += first[row, i + 2] * second[other, i + 2]
        d += first[row, i + 3] * second[other, i + 3]
    for i in range(count - count % 4, count):
        a += first[row, i] * second[other, i]
    return a + b + c + d


@inner_kernel
def fit(guide: Guide, rule: FloatArray, steps: int) -> None:
    """Move `rule` by Newton's steps on the loss ``sqrt(1 + margin**2) - margin``."""
    columns, pulls, margins, spreads, curvature, step, scratch = guide
    width, count = columns.shape
    spare = width - 1  # a row of scratch; a literal 0 would compile `_dot` twice
    multiply(rule, columns, count, margins)
    for _ in range(steps):
        for i in range(count):
            soft = 1 / np.sqrt(1 + margins[i] * margins[i])
            spreads[i] = pulls[i] * soft * soft * soft
            scratch[width, i] = pulls[i] * (1 - margins[i] * soft)
        for r in range(width):  # Cholesky's factor, and the forward substitution
            for i in range(count):
                scratch[spare, i] = spreads[i] * columns[r, i]
            slope = _dot(scratch, width, columns, r) - _RIDGE * rule[r]
            for c in range(r + 1):
                entry = _dot(scratch, spare, columns, c)
                for k in range(c):
                    entry -= curvature[r, k] * curvature[c, k]
                if c < r:
                    curvature[r, c] = entry / curvature[c, c]
                    slope -= curvature[r, c] * step[c]
                else:
                    curvature[r, r] = np.sqrt(max(entry, 0.0) + _RIDGE)
            step[r] = slope / curvature[r, r]
        gain = 0.0
        for r in range(width - 1, -1, -1):
            gain += step[r] * step[r]
            for c in range(r + 1, width):
                step[r] -= curvature[c, r] * step[c]
            step[r] /= curvature[r, r]
        multiply(step, columns, count, spreads)
        length = 1.0
        for _ in range(20):
            for i in range(count):
                moved = margins[i] + length * spreads[i]
                rise = np.sqrt(1 + moved * moved) - np.sqrt(1 + margins[i] * margins[i])
                scratch[spare, i] = pulls[i] * (rise - length * spreads[i])
            change = 0.0
            for i in range(count):
                change += scratch[spare, i]
            if change <= 0:
                for r in range(width):
                    rule[r] += length * step[r]
                for i in range(count):
                    margins[i] += length * spreads[i]
                break
            length /= 3
        if gain < 1:
            break
    for i in range(count):
        spreads[i] = 0.0
    for r in range(width):
        for i in range(count):
            scratch[r, i] = columns[r, i]
        for c in range(r):
            factor = curvature[r, c]
            for i in range(count):
                scratch[width, i] = factor * scratch[c, i]
            for i in range(count):
                scratch[r, i] -= scratch[width, i]
        factor = 1 / curvature[r, r]
        for i in range(count):
            scratch[r, i] *= factor
            spreads[i] += scratch[r, i] * scratch[r, i]
    for i in range(count):
        spreads[i] = np.sqrt(spreads[i])
