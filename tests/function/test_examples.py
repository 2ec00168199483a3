"""The examples of a class of one's own."""

from itertools import product

import numpy as np
import pytest

from examples import mip_solver, new_oracle
from tests.naive import algorithm as naive


def test_the_class_with_its_own_oracle_conforms(capsys):
    new_oracle.main()
    assert capsys.readouterr().out.startswith("'yes' if 2 tests pass, else 'no'")


@pytest.mark.parametrize("seed", range(3))
def test_the_mip_of_the_example_finds_the_best_halfplane(seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(mip_solver.TOP + 1, size=(11, 2))
    y = rng.choice([-1, 1], 10).tolist()
    weights = rng.random(10)
    members = {
        tuple(np.where(scores > cut, 1, -1).tolist())
        for slopes in product(range(-14, 15), repeat=2)
        for scores in [X @ slopes]
        for cut in {*scores, scores.min() - 1}
    }
    solution = mip_solver.H.minimize(X[:10], y, weights, forbid=(X[10], 1))
    assert solution.loss == naive.least_loss(members, y, weights, forbid=(10, 1))
