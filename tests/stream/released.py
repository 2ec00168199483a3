"""The streams and objects in ``fixtures/2aa4d25``.

This file, run with a folder in a checkout of that release, wrote them, and with them
``outcomes.json``: what that release saw in each.
"""

import dataclasses
import json
import pickle
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np

from hypothesis_classes import Candidates, Halfspaces, Stumps, Thresholds
from iwal_exact import IWAL, ActiveCover, ActiveLearner, OracularCAL, Paced, Passive
from tests import released
from tests.released import CLASSES, NUMBERS, TABLE, VOTES, advance

# No model says "young", and two answers differ only in case.
ANSWERS = VOTES.replace("young", "child").assign(c=["Old", None, "old"] * 30)
ROWS = {
    "paced": TABLE,
    "oracular": TABLE,
    "cover": TABLE,
    "costs": TABLE,
    "open-ended": ANSWERS,
    "thresholds": NUMBERS,
    "halfspaces": NUMBERS,
}


def learners():
    stumps = Stumps(released.GRID, CLASSES)
    costs = {("old", "young"): 2.5, ("young", "old"): Fraction(4, 3)}
    return {
        "paced": ActiveLearner(stumps, Paced(40, 90), 3, budget=80),
        "oracular": ActiveLearner(stumps, OracularCAL(0.1), 3),
        "cover": ActiveLearner(stumps, ActiveCover(0.1), 3),
        "costs": ActiveLearner(stumps, IWAL(0.01, floor=0.1), 3, costs=costs),
        "open-ended": ActiveLearner(Candidates.from_predictions(ANSWERS), Passive(0.5), 3),
        "thresholds": ActiveLearner(
            Thresholds.from_data(NUMBERS, CLASSES, column=0), IWAL(0.02), 3
        ),
        "halfspaces": ActiveLearner(Halfspaces.from_data(NUMBERS, CLASSES), IWAL(0.02), 3),
    }


def outcome(learner, n_texts=None):
    """All but the labels after the first `n_texts`, of which that release kept less."""
    sample = learner.sample
    ids = None if sample.id is None else [id and list(id) for id in sample.id]
    return [*released.outcome(learner), sample.imputed.tolist(), ids, sample.y[:n_texts].tolist()]


def facts(value):
    """The public fields of a result that are numbers, text or arrays, as text."""
    fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
    found = {field.name: getattr(value, field.name) for field in fields if field.name[0] != "_"}
    return {name: text for name, item in found.items() if (text := as_text(item)) is not None}


def as_text(item):
    if isinstance(item, np.ndarray | np.generic):
        return str(item.tolist()) if item.dtype != object else None
    return str(item) if isinstance(item, int | float | str | Fraction) else None


def write(folder):
    outcomes, halfway, hypotheses = {"jobs": {}}, {}, released.hypotheses()
    for name, learner in learners().items():
        advance(learner, ROWS[name], 25).save(folder / f"{name}.iwal", journal=True)
        advance(learner, ROWS[name], 50)
        learner.budget = learner.budget  # an entry, so that the journal has all 50 rows
        halfway[name] = pickle.dumps(learner, protocol=4)
        twin = pickle.loads(halfway[name])
        outcomes["jobs"][name] = [outcome(twin), outcome(advance(twin, ROWS[name], 90), 0)]
        if name in ("open-ended", "thresholds", "halfspaces"):
            hypotheses[name] = learner.hypothesis, ROWS[name]
    for name in ("refit", "relabelled"):  # their fitted models are scikit-learn's to read
        del hypotheses[name]
    estimators, results = released.estimators(), released.other_objects()
    outcomes["hypotheses"] = {n: str(h.predict(X).tolist()) for n, (h, X) in hypotheses.items()}
    outcomes["estimators"] = {n: each.predict(TABLE).tolist() for n, each in estimators.items()}
    outcomes["results"] = [[type(each).__name__, facts(each)] for each in results]
    (folder / "outcomes.json").write_text(json.dumps(outcomes))
    for name, value in {
        "learners": halfway,
        "hypotheses": {name: h for name, (h, _) in hypotheses.items()},
        "estimators": estimators,
        "results": results,
    }.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(value, protocol=4))
    for lock in folder.glob(".*.lock"):
        lock.unlink()


if __name__ == "__main__":
    write(Path(sys.argv[1]))
