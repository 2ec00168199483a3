"""The members in ``fixtures/hypotheses-1.jsonl``, which is never edited."""

import datetime as dt
import math

from hypothesis_classes import Candidates, Grid
from hypothesis_classes._data import Labels
from hypothesis_classes._linear.lattice import Lattice
from hypothesis_classes._linear.member import Halfspace
from tests.export import members as kinds


def members():
    day, wait = dt.date(2024, 2, 29), dt.timedelta(seconds=90)
    grid = Grid(
        {"âge": [0.1, 30, math.inf], "job": [], "day": [day], "wait": [wait], ("a", 1): []},
        categories={"job": ["cook", 7, day, None], ("a", 1): [True, None]},
    )
    labels = Labels(["no", "yes"])
    lattice = Lattice(((0.0, 1.5), (-1.0, 1.0)), 4, None)
    return [
        kinds.Constant(grid, labels, 1),
        kinds.Stump(grid, labels, 4, 1, 0),
        kinds.IntervalUnion(grid, labels, 0, 0, 1, (0, 1)),
        kinds.Threshold(grid, labels, 0, 2),
        kinds.Tree(grid, labels, kinds.Split(1, kinds.Split(7, 0, 1), 1)),
        kinds.ShallowTree(grid, labels, (3, 0, (8, 1, 0))),
        kinds.Box(grid, labels, (0, 9), (True, False), 1, 0),
        kinds.RuleList(grid, labels, (6, 2), (False, True), (1, 0), 1),
        kinds.Scorecard(grid, labels, (1, 7), (2, -1), -1),
        Halfspace(lattice, labels, (0, 1), (2**70, -3), 5),
        Candidates(2, [0, 1])[0],
        Candidates(2, ["a", "b"], names=["small", "large"], open_ended=True, strays=["?"])[1],
    ]
