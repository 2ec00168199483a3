"""Estimates for a model on new rows. What no label can speak for counts as its worst."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hypothesis_classes import ClassTooLargeError, Hypothesis, UnprovenError
from hypothesis_classes._data import index_of
from hypothesis_classes._driver import is_model
from hypothesis_classes._support import Codes, FloatArray, IntArray

from .._bounds.estimate import Estimate, checked_confidence
from .._bounds.means import upper_end
from .._bounds.quantities import cost_of
from .._bounds.selection import log_size, may_be_member
from .._bounds.totals import effective_size, likelihood_budget
from .._labels.marking import marked
from .algorithm.batches import Batch, join
from .algorithm.loop import WEIGHT
from .algorithm.step import UNIT
from .algorithm.stream import Stream
from .heaviest import heaviest_apart, heaviest_weights

_NAMES = "model", "other"


def _in_sample_order(predictions: Any, k: IntArray, name: str) -> Any:
    """Predictions that are indexed by k, as `Sample.to_frame` is, follow their index."""
    index = index_of(predictions)
    if index is None:
        return predictions
    same_rows = set(index) == set(k.tolist())
    if index.name == "k":
        if not same_rows:
            raise ValueError(f"{name} is indexed by k, but not by the k of the sample's rows")
        return predictions.loc[k]
    if same_rows and index.tolist() != k.tolist():
        raise ValueError(
            f"the index of {name} holds the sample's k in another order: name the index 'k' to "
            "match by it, or pass .to_numpy() to match by position"
        )
    return predictions


def _predictions(stream: Stream, batch: Batch, model: Any, name: str) -> Codes:
    model = _in_sample_order(model, batch.k, name)
    try:
        return marked(
            stream.H, model, stream.rows_of(batch), name, lambda at: f"row k={batch.k[at]}"
        )
    except (LookupError, ValueError) as error:
        kept = list(stream.layout.names or ()) or stream.layout.width
        error.add_note(f"The sample keeps only its labelled rows, and the class's columns: {kept}")
        raise


def _own_predictions(stream: Stream, batch: Batch) -> Codes | None:
    """Those of the learner's minimiser, if it can be proven and can read the rows as kept."""
    try:
        return _predictions(stream, batch, stream.oracle.best().hypothesis, "the hypothesis")
    except (UnprovenError, ClassTooLargeError, LookupError):
        return None


def _may_be_chosen(stream: Stream, batch: Batch, model: Any, predicted: Codes) -> bool:
    """Whether a model is a member, or predicts the sample as one does."""
    H = stream.H
    # A stand-in's solver may not find one of its own rules again.
    if H._surely_holds(model) or (isinstance(model, Hypothesis) and not H.exact):
        return True
    return may_be_member(H, H._encode(stream.rows_of(batch)), predicted)


def estimate(stream: Stream, models: Sequence[Any], confidence: float) -> Estimate:
    """The error of one model, or the difference between the errors of two."""
    confidence = checked_confidence(confidence)
    H = stream.H
    costs = stream.costs
    models = list(map(H._resolve, models))
    paired = len(models) == 2
    batch = stream.labelled()
    if not len(batch.k):
        raise ValueError("there are no labels yet to estimate from")

    def predictions(rows: Batch) -> list[Codes]:
        return [_predictions(stream, rows, *pair) for pair in zip(models, _NAMES, strict=False)]

    predicted = predictions(batch)
    cost = cost_of(costs, *predicted)
    values = cost.values(batch.labels)
    weights = batch.weights / UNIT
    value = float(weights @ values) / stream.n_seen
    told = ~np.isin(batch.k, join(stream.unasked).k)
    size = effective_size(weights[told & (cost.highs > cost.lows)])

    # An imputed label is no evidence. Such a row, like a pending one, may have any label.
    limits = np.where(told, values, cost[1:])  # the lows, and the highs
    if stream.pending and all(map(is_model, models)):
        waiting = join([rows for rows, _ in stream.pending.values()])
        weights = np.append(weights, waiting.weights / UNIT)
        limits = np.hstack([limits, cost_of(costs, *predictions(waiting))[1:]])
    # Of the other rows that were asked about, only the number and the total weight are known.
    n_lost = stream.n_asked + stream.n_imputed - len(weights)
    lost = n_lost, max(stream.counters.item(WEIGHT) / UNIT - weights.sum(), 0) if n_lost else 0

    own = _own_predictions(stream, batch)
    if paired and own is not None and H.exact and all(map(H._surely_holds, models)):
        heaviest = heaviest_apart(stream, batch, np.array([*predicted, own]))
    else:
        heaviest = heaviest_weights(stream)

    # Choosing the first model on the labels would flatter the upper end, and the second the lower.
    budgets = dict.fromkeys((1, -1), likelihood_budget(confidence))
    for sign, model, said in zip(budgets, models, predicted, strict=False):
        if np.all(said == own) or _may_be_chosen(stream, batch, model, said):
            budgets[sign] += log_size(H, stream.n_seen)

    def reach(sign: int, worst: FloatArray) -> float:
        """The upper end of the figure times `sign`."""
        most = costs.largest * (paired or sign > 0)
        return float(
            upper_end(
                weights, sign * worst, stream.n_seen, most, lost, heaviest, paired, budgets[sign]
            )
        )

    low = min(-reach(-1, limits[0]), value) + 0.0  # never -0.0
    return Estimate(value, low, max(reach(1, limits[1]), value), confidence, size)
