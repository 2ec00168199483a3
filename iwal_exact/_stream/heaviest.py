"""The most that a row which the sample missed could have weighed, by the stream's rule.

The rows seen are cut into equal stretches, and each has the weight at its end.
"""

from math import inf
from typing import Any

import numpy as np

from hypothesis_classes._support import Codes, FloatArray, IntArray

from .algorithm.batches import Batch
from .algorithm.loop import UNASKABLE
from .algorithm.schedule import Schedule
from .algorithm.step import UNIT, integer_weight
from .algorithm.stream import Stream

_STRETCHES = 32
_UNBOUNDED = np.full(_STRETCHES, inf)


def _ends(stream: Stream) -> IntArray:
    """The k of each stretch's last row."""
    return -(-stream.n_seen * np.arange(1, _STRETCHES + 1) // _STRETCHES)


def heaviest_weights(stream: Stream, gaps: FloatArray = _UNBOUNDED) -> FloatArray:
    """For each stretch, the weight of a row with that G, or by default with any G.

    It is infinite where the rule has no bound on it, or none that can be known.
    """
    if stream.schedule.constants is None:
        return _UNBOUNDED
    # Run the schedule again, for the constants that were in force from each of `starts`.
    schedule = Schedule(stream.schedule.rule)
    queries = stream.queries()
    asked = np.union1d(queries.k, list(stream.discarded))
    starts = []
    rules: list[Any] = []
    seen = 0
    while seen < stream.n_seen:
        starts.append(seen)
        seen += schedule.prepare(seen, int(asked.searchsorted(seen, "right")))
        rules.append(schedule.constants)
    floors = np.array([rule.floor for rule in rules])
    # A checkpoint can be opened with another rule, which says nothing of the rows before it.
    too_heavy = queries.weights * floors[np.searchsorted(starts, queries.k) - 1] > UNIT + 1
    if too_heavy.any() or (stream.counters[UNASKABLE] and floors.all()):
        return _UNBOUNDED
    ends = _ends(stream)
    steps = zip(np.searchsorted(starts, ends) - 1, gaps.tolist(), ends.tolist(), strict=True)
    return np.array(
        [integer_weight(rules[at].chance(None, gap, k)) / UNIT or inf for at, gap, k in steps]
    )


def heaviest_apart(stream: Stream, batch: Batch, predicted: Codes) -> FloatArray:
    """The same for the rows on which two members differ.

    `predicted` has their predictions on the batch, and then those of the present minimiser.
    One of the two differs from h_k on such a row, so its gap is at most the larger of their
    regrets. The best of the three stands in for h_k. That can only understate a regret, so none is
    taken to be less than it is now, nor a weight less than one seen. Late labels count as if they
    came at once.
    """
    ends = _ends(stream)
    weights = batch.weights / UNIT
    paid = weights * stream.costs.of(batch.labels, predicted) / stream.costs.largest
    losses = paid @ (batch.k[:, None] <= ends)  # each model's, by the end of each stretch
    gaps = (losses[:2].max(axis=0) - losses.min(axis=0)) / ends
    heaviest = heaviest_weights(stream, gaps.clip(min=gaps[-1])).copy()
    apart = predicted[0] != predicted[1]
    np.maximum.at(heaviest, ends.searchsorted(batch.k[apart]), weights[apart])
    return heaviest
