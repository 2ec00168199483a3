"""Error estimates from the weighted sample, and the cases in which they would mislead."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from hypothesis_classes import Enumerated, Hypothesis, UnprovenError
from hypothesis_classes._data import is_pandas
from hypothesis_classes._driver import ClassInterface, predicted_indices
from hypothesis_classes._support import Codes, FloatArray, IntArray

from .._intervals.estimate import Estimate, EstimateWarning, checked_confidence
from .._intervals.gamma import Bounds, difference_bounds, rate_bounds
from .algorithm.batches import Batch
from .algorithm.step import UNIT
from .algorithm.stream import Stream

_LEAST_EFFECTIVE_SIZE = 30
_LEAST_SHARE_OF_ROWS = 0.5
# With fewer disagreements than this, their own weights say too little about unseen ones.
_LEAST_DISAGREEMENTS = 10


class _Learner(Protocol):
    @property
    def _stream(self) -> Stream: ...

    @property
    def hypothesis(self) -> Hypothesis: ...


def _in_sample_order(predictions: Any, k: IntArray, name: str) -> Any:
    """Predictions that are indexed by k, as `Sample.to_frame` is, follow their index."""
    if not (is_pandas(predictions, "Series") or is_pandas(predictions, "DataFrame")):
        return predictions
    index = predictions.index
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
    if callable(model) or hasattr(model, "predict"):
        try:
            return predicted_indices(model, stream.rows_of(batch), stream.H.labels, name)
        except (LookupError, ValueError) as error:
            kept = stream.layout.names and list(stream.layout.names)
            error.add_note(
                f"The sample keeps only the class's columns: {kept or stream.layout.width}"
            )
            raise
    if not hasattr(model, "__len__") or isinstance(model, str):
        raise TypeError(f"{name} must have predict, be a function, or be predictions: {model!r}")
    if len(model) != len(batch.k):
        raise ValueError(f"{name} has {len(model)} predictions; the sample has {len(batch.k)} rows")
    return stream.H.labels.encode(_in_sample_order(model, batch.k, name), name)


def _is_own_minimiser(learner: _Learner, model: Any, predicted: Codes, batch: Batch) -> bool:
    stream = learner._stream
    owner = getattr(model, "__self__", model)  # a bound predict method stands for its object
    bare = not (callable(model) or hasattr(model, "predict"))
    if not (bare or isinstance(owner, Hypothesis) or isinstance(stream.H, Enumerated)):
        return owner is learner
    try:
        best = learner.hypothesis
    except UnprovenError:  # then the caller cannot have it either
        return False
    if bare:
        encoded = ClassInterface(stream.H).encode(stream.rows_of(batch))
        return np.array_equal(best.predict_encoded(encoded), predicted)
    return owner is learner or owner is getattr(best, "model", None) or bool(best == owner)


def _compares_members(stream: Stream, models: Sequence[Any]) -> bool:
    """Whether a built-in rule keeps P high, and above 0, wherever the two models disagree."""
    built_in = stream.schedule.constants is not None
    return len(models) == 2 and built_in and all(map(ClassInterface(stream.H).surely_holds, models))


def _effective_size(weights: FloatArray) -> float:
    return float(weights.sum() ** 2 / (weights * weights).sum())


def _bias_cautions(stream: Stream, models: Sequence[Any], own: bool) -> Iterator[str]:
    if own:
        yield "the learner's own minimiser was chosen on this sample, so its error looks too low"
    if stream.pending:
        yield f"{len(stream.pending)} pending labels are not counted until they arrive"
    if stream.discarded:
        yield f"{len(stream.discarded)} discarded queries are not counted, which may bias it"
    if stream.n_imputed:
        yield (
            f"{stream.n_imputed} labels were imputed from the learner's own predictions, which "
            "biases it in favour of models that agree with them"
        )
    if stream.n_unaskable and not _compares_members(stream, models):
        yield (
            f"{stream.n_unaskable} rows had P = 0, so mistakes on them are not counted; "
            "give the rule a floor"
        )


def _size_cautions(stream: Stream, weights: FloatArray, whole: bool) -> Iterator[str]:
    size = _effective_size(weights)
    if size < _LEAST_EFFECTIVE_SIZE:
        yield f"the effective sample is only {size:.1f} labels; a floor in the rule raises it"
    askable = stream.n_seen - stream.n_unaskable
    if whole and weights.sum() < _LEAST_SHARE_OF_ROWS * askable:
        yield f"the weights total {weights.sum():.0f}, far fewer than the {askable} rows seen"


def estimate(learner: _Learner, models: Sequence[Any], confidence: float) -> Estimate:
    """The error of one model, or the difference between the errors of two."""
    checked_confidence(confidence)
    stream = learner._stream
    models = [ClassInterface(stream.H).resolve(model) for model in models]
    batch, n_rows = stream.labelled(), stream.n_seen
    if not len(batch.k):
        raise ValueError("there are no labels yet to estimate from")
    weights = batch.weights / UNIT
    names = ("model", "other")
    predicted = [_predictions(stream, batch, *pair) for pair in zip(models, names, strict=False)]
    # In units of the largest cost, which is also what an event that was not drawn may cost.
    dearest = stream.costs.largest
    paid = [stream.costs.of(batch.labels, predictions) / dearest for predictions in predicted]

    def bounds(costs: FloatArray, heaviest: float) -> Bounds:
        return rate_bounds((weights * costs)[costs > 0], n_rows, heaviest, confidence)

    if len(models) == 1:
        relevant, least = weights, 0.0
        value, low, high, _ = bounds(paid[0], weights.max())
    else:
        differing = predicted[0] != predicted[1]
        # Other models may also differ where the learner hardly asks, and no row shows it.
        local = _compares_members(stream, models) and differing.sum() >= _LEAST_DISAGREEMENTS
        relevant = weights[differing] if local else weights
        first, second = (bounds(one - other, relevant.max()) for one, other in (paid, paid[::-1]))
        (value, low, high), least = difference_bounds(first, second, n_rows), -1.0
    own = any(
        _is_own_minimiser(learner, *pair, batch) for pair in zip(models, predicted, strict=True)
    )
    cautions = (
        *_bias_cautions(stream, models, own),
        *_size_cautions(stream, relevant, whole=len(models) == 1),
    )
    for caution in cautions:
        warnings.warn(caution, EstimateWarning, stacklevel=3)
    low, high = (np.clip([low, high], least, 1) * dearest).tolist()
    value, size = value * dearest, _effective_size(relevant)
    return Estimate(value, min(low, value), max(high, value), confidence, size, cautions)
