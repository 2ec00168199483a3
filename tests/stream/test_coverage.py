"""The coverage benchmark's kinds of use, on a few runs of generated votes."""

import numpy as np
import pytest

from benchmarks.coverage import USES, Source, planted, trials
from hypothesis_classes import Candidates


def source():
    """Thirty models, which all err on some rows and so agree there."""
    rng, H = np.random.default_rng(0), Candidates(30, [0, 1])
    y, hard = rng.integers(2, size=3000), rng.random((3000, 1)) < 0.1
    votes = y[:, None] ^ (hard | (rng.random((3000, 30)) < np.linspace(0.04, 0.1, 30)))
    return Source(H, votes, y, H[3], H[20], lambda X: X[:, 0] & X[:, 1])


@pytest.mark.parametrize("name", USES)
def test_intervals_hold_unless_a_bias_is_planted(name):
    held = np.array(list(trials(USES[name], source(), 15)))[..., 0].mean(axis=0)
    assert held[0] < 0.5 if USES[name].feed is planted else held.min() >= 13 / 15
