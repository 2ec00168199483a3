"""The cells of a grid on which a hypothesis is constant."""

import math
from collections.abc import Sequence

import numpy as np

from hypothesis_classes import ClassTooLargeError
from hypothesis_classes._support import FloatArray

MOST_CELLS = 2**24


def corners(edges: Sequence[FloatArray]) -> FloatArray:
    """The upper corner of every cell, which lies inside it because tests are ``x <= t``."""
    n_cells = math.prod(len(each) - 1 for each in edges)
    if n_cells > MOST_CELLS:
        raise ClassTooLargeError(
            f"the grid cuts the input into {n_cells:,} cells, over the limit of {MOST_CELLS:,} "
            "for a closed form: use fewer bins"
        )
    mesh = np.meshgrid(*(each[1:] for each in edges), indexing="ij", copy=False)
    return np.stack(mesh, axis=-1).reshape(n_cells, len(edges))
