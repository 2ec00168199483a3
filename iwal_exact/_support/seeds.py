"""The random numbers that a seed gives to data: children of ``SeedSequence(seed)``.

People use one seed for everything, so none of these is ``default_rng(seed)``, and the stream's
coins and the pool's draws have keys of their own.

Key 0 must never change, since users load a saved pool by making its rows again. A table's split
shares it with a problem's rows, which does no harm: a row's values rest on the high bits of its
numbers, and a shuffle reads lower ones.
"""

import numpy as np

from hypothesis_classes._support import FloatArray, IntArray, whole_number

PROBLEM_ROWS = TABLE_SPLIT = 0
TEST_ROWS = 1
ESTIMATOR_SHUFFLE = 2
STRATEGY = 3

DRAWING, GUIDING, RESAMPLING = range(3)  # the purposes of a learner's `uniforms`


def generator(seed: int, purpose: int) -> np.random.Generator:
    """The seed's generator for one of the purposes above."""
    entropy = whole_number("seed", seed, 0)
    return np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=(purpose,)))


def uniforms(seed: int, purpose: int, step: int, count: int) -> FloatArray:
    """Draws from (0, 1) that depend on nothing else, from the output that NumPy keeps stable."""
    source = np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(2**31, purpose, step)))
    return ((source.random_raw(count) >> 12) + 0.5) * 2.0**-52


def guide_seed(seed: int, n_labels: int) -> int:
    """The seed of a learner's guide."""
    return int(uniforms(seed, GUIDING, n_labels, 1)[0] * 2**52)


def spread_positions(n_rows: int, most: int) -> IntArray:
    """Some positions all over a table, at no regular step that its order could share."""
    return np.arange(n_rows) if n_rows <= most else (uniforms(0, 0, 0, most) * n_rows).astype(int)
