"""What an approximation costs in the end: the oracle drives a stream of its own.

Step by step, a model outside H can be compared with nothing. So it and the exact learner each run
over three quarters of the shuffled rows, on the same coins, and are tested on the rest.
"""

from math import nan
from typing import Any

import numpy as np

from hypothesis_classes import HypothesisClass
from hypothesis_classes._driver import CostMapping, Costs
from hypothesis_classes._support import Fields

from .._bounds.totals import effective_size
from .._stream.algorithm.schedule import AnyRule
from .._stream.algorithm.step import UNIT
from .._stream.algorithm.tally import Tally
from .._support import seeds
from ..approximate import Approximate, CustomOracle
from .bounds import Bounds
from .output import sums_to_rows
from .replay import drive, exact_learner

_PARTS = 4  # of the table, the last of which is for the test


def stand_in_for(
    oracle: Any, H: HypothesisClass, X: Any, costs: CostMapping | None, wanted: bool | None
) -> Approximate | None:
    """The oracle as something that can drive a stream; None if it cannot, or is not to."""
    is_function = not isinstance(oracle, Approximate)
    # A stand-in learns costs from its weights. A function knows them, and would count them twice.
    possible = len(X) >= _PARTS and not (costs and is_function)
    if wanted and not possible:
        raise ValueError(
            f"outcome=True needs at least {_PARTS} rows, and with costs a stand-in, such as "
            "ForcedRefit, in place of a function"
        )
    if wanted is None:  # a stream would give a function these two as another kind of table
        converted = isinstance(X, list) or (isinstance(X, np.ndarray) and X.dtype.names)
        wanted = possible and not (is_function and converted)
    if not wanted:
        return None
    return CustomOracle(oracle, H.classes) if is_function else oracle


def outcome_of(
    H: HypothesisClass, X: Any, y: Any, rule: AnyRule, seed: int, costs: CostMapping | None
) -> Fields:
    """One learner's entry in `AuditReport.outcome`. `H` is the exact class, or a stand-in."""
    order = seeds.generator(seed, seeds.TABLE_SPLIT).permutation(len(y))
    rows = H._layout.read(X).take(order)
    labels = H.labels.encode(y)[order]
    n_rows = len(rows) - len(rows) // _PARTS
    learner = exact_learner(H, rule, seed, costs, rows)
    drive(learner, rows.part(0, n_rows), labels[:n_rows])
    active = learner._stream.tally
    weights = learner.sample.weight

    encoded = H._encode(rows)
    passive = Tally(H, active.scale)
    count = learner.n_labels  # any start of a shuffled stream is a random sample
    passive.add(encoded[:count], labels[:count], np.full(count, UNIT))

    def test_error(tally: Tally) -> float:
        best = Bounds.of(tally.oracle.best).hypothesis  # at a time limit, the best found
        if best is None:
            return nan
        predicted = best.predict_encoded(encoded[n_rows:])
        return float(Costs(H.labels, costs).of(labels[n_rows:], predicted).mean())

    return {
        "rows": n_rows,
        "test_rows": len(rows) - n_rows,
        "labels": learner.n_labels,
        "error": test_error(active),
        "random_error": test_error(passive),
        "weight_share": float(weights.sum() / n_rows),
        "effective_size": effective_size(weights),
        "supports_unbiased_estimates": sums_to_rows(weights, n_rows),
    }


def describe(outcome: dict[str, Fields], noun: str) -> str:
    """The outcomes as a table. `noun` is what was measured: "error" or "cost"."""
    import pandas as pd

    shown = {
        name: {
            "labels": f"{each['labels']:,}",
            f"test {noun}": f"{each['error']:.4f}",
            "with as many random labels": f"{each['random_error']:.4f}",
            "sum of weights / rows": f"{each['weight_share']:.2f}",
            "effective sample size": f"{each['effective_size']:,.0f}",
            "supports unbiased estimates": "yes" if each["supports_unbiased_estimates"] else "no",
        }
        for name, each in outcome.items()
    }
    exact = outcome["exact"]
    return (
        f"Each on its own, over {exact['rows']:,} shuffled rows and tested on the other "
        f"{exact['test_rows']:,} (one seed):\n{pd.DataFrame(shown).to_string()}"
    )
