"""The jobs and objects in ``fixtures/122389e``.

``python -m tests.released FOLDER``, run in a checkout of that release, wrote them. The tests make
the same objects with today's code, and compare.
"""

import contextlib
import enum
import json
import pickle
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from hypothesis_classes import (
    Boxes,
    Candidates,
    Enumerated,
    Grid,
    Intervals,
    RuleLists,
    Scorecards,
    Stumps,
    Trees,
    UnprovenError,
)
from hypothesis_classes.cpsat import TreeFormulation
from iwal_exact import IWAL, ActiveLearner, Paced, Passive, audit, audit_log, problems
from iwal_exact.approximate import CustomOracle, ForcedRefit, RelabelledTree
from iwal_exact.estimators import ActiveClassifier, ExactClassifier
from iwal_exact.experiments import Learner, Table

ROWS = range(90)
TABLE = pd.DataFrame(
    {
        "age": [np.nan if i % 11 == 0 else i * 7 % 50 for i in ROWS],
        "job": pd.Categorical([("cook", "vet", "nurse")[i % 3] for i in ROWS]),
        "day": pd.to_datetime([f"2024-01-{1 + i * 5 % 28:02}" for i in ROWS]),
    }
)
LABELS = np.array(["old" if (i * 7 % 50 > 24) != (i % 9 == 0) else "young" for i in ROWS])
CLASSES = ["young", "old"]
GRID = Grid.from_data(TABLE, 3, binning="quantile")
VOTES = pd.DataFrame({name: np.roll(LABELS, shift) for shift, name in enumerate("abc")})
NUMBERS = np.array([[i * 7 % 50, i % 4] for i in ROWS], float)


def jobs():
    """By name: a class, a rule and the rows."""
    stumps = list(Stumps(GRID, CLASSES))
    return {
        "stumps": (Stumps(GRID, CLASSES), Paced(40, 90), TABLE),
        "intervals": (Intervals(GRID, CLASSES, 2), IWAL(0.01, floor=0.1), TABLE),
        "trees": (Trees(GRID, CLASSES), IWAL(0.01), TABLE),
        "boxes": (Boxes(GRID, CLASSES, 2), IWAL(0.02), TABLE),
        "rule-lists": (RuleLists(GRID, CLASSES, 2), Passive(0.5), TABLE),
        "scorecards": (Scorecards(GRID, CLASSES, 2), IWAL(0.02), TABLE),
        "candidates": (Candidates(3, CLASSES, names="abc"), IWAL(), VOTES),
        "enumerated": (Enumerated(stumps[::3], CLASSES), IWAL(0.02), TABLE),
    }


def advance(learner, X, stop):
    """Run some rows, then ask row by row, leaving some queries pending and discarding some."""
    middle = max(stop - 12, learner.n_seen)
    learner.run(X[learner.n_seen : middle], LABELS[learner.n_seen : middle])
    for row in range(middle, stop):
        decision = learner.ask(X[row : row + 1], id=("row", row))
        if decision.query and row % 4 == 1:
            learner.discard(decision.k)
        elif decision.query and row % 4:
            learner.tell(decision.k, LABELS[row])
    return learner


def as_released(rule):
    """A rule as releases up to 0.2.0 printed it."""
    return re.sub(r" \((also|not) if [\w ]+ is missing\)", "", str(rule))


def outcome(learner):
    sample = learner.sample
    return [
        sample.k.tolist(),
        sample.weight.tolist(),
        list(learner.pending),
        as_released(learner.hypothesis),
    ]


def hypotheses():
    """By name: a hypothesis and rows for it."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.tree import DecisionTreeClassifier

    found = {name: (H.minimize(X, LABELS).hypothesis, X) for name, (H, _, X) in jobs().items()}
    small = Grid([[24], [1]])
    stand_ins = {
        "refit": ForcedRefit(LogisticRegression(), CLASSES),
        "relabelled": RelabelledTree(DecisionTreeClassifier(max_depth=1), CLASSES, grid=small),
        "custom": CustomOracle(Stumps(small, CLASSES).minimize, CLASSES),
    }
    return found | {
        "constant": (next(iter(Stumps(GRID, CLASSES))), TABLE),
        "cp-sat": (TreeFormulation(small, CLASSES).minimize(NUMBERS, LABELS).hypothesis, NUMBERS),
        "always": (stand_ins["refit"](NUMBERS[:1], LABELS[:1]), NUMBERS),
        **{name: (H(NUMBERS, LABELS), NUMBERS) for name, H in stand_ins.items()},
    }


def estimators(grid=None):
    return {
        "exact": ExactClassifier(bins=3, grid=grid).fit(TABLE, LABELS),
        "boxes": ExactClassifier("boxes", bins=3, max_tests=2, grid=grid).fit(TABLE, LABELS),
        "active": ActiveClassifier("stumps", bins=3, budget=70, random_state=0).partial_fit(
            TABLE[:40], LABELS[:40], CLASSES
        ),
    }


def other_objects():
    H = Stumps(Grid.from_data(NUMBERS, 4, binning="quantile"), CLASSES)
    learner = ActiveLearner(H, Passive(), seed=0)
    result = learner.run(NUMBERS, LABELS, trace=True)
    estimate = learner.estimate_error(list(H)[3])
    return [
        result,
        estimate,
        learner.sample,
        learner.ask(NUMBERS[0]),
        learner.pending_queries[0],
        H.minimize(NUMBERS, LABELS),
        H.oracle().best(),
        TreeFormulation(H.grid, CLASSES),
        UnprovenError("out of time", None, 2, 1),
        audit(H.minimize, H, NUMBERS[:9], LABELS[:9], seed=0),
        audit_log(H, NUMBERS, LABELS, weight=np.ones(len(LABELS)), rule=Passive()),
        problems.threshold(),
        Learner(H),
        Table(NUMBERS, LABELS),
    ]


class Column(enum.Enum):
    SIZE = 1


def write_journal_with_gaps(path):
    """Rows 1 and 6 were consumed although `ask` raised, and row 6 was answered all the same."""
    learner = ActiveLearner(Stumps(Grid([[5]]), [0, 1]), Passive(), seed=0)
    learner.save(path, journal=True)
    with contextlib.suppress(TypeError):
        learner.ask(pd.DataFrame({Column.SIZE: [9]}))
    for k in range(2, 12):
        with contextlib.suppress(ValueError):
            learner.ask([k], id=10**5000 if k == 6 else k)
        learner.tell(k, int(k > 5))


def write(folder):
    outcomes, learners = {}, {}
    for name, (H, rule, X) in jobs().items():
        learner = advance(ActiveLearner(H, rule, seed=3), X, 25)
        learner.save(folder / f"{name}.iwal", journal=True)
        learners[name] = pickle.loads(pickle.dumps(advance(learner, X, 50)))
        learner = pickle.loads(pickle.dumps(learner))
        outcomes[name] = [outcome(learner), outcome(advance(learner, X, 90))]
    write_journal_with_gaps(folder / "gaps.iwal")
    (folder / "outcomes.json").write_text(json.dumps(outcomes))
    for name, value in {
        "learners": learners,
        "hypotheses": {name: h for name, (h, _) in hypotheses().items()},
        "estimators": estimators(),
        "others": other_objects(),
    }.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(value, protocol=4))


if __name__ == "__main__":
    write(Path(sys.argv[1]))
