"""One call of an audited oracle: how it is made, and a failing one that can be made again."""

from copy import copy
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hypothesis_classes import HypothesisClass, Solution
from hypothesis_classes._data import take_rows
from hypothesis_classes._driver import CostMapping, Costs
from hypothesis_classes._support import AnyArray, Codes, FloatArray, IntArray

from .._stream.algorithm.step import UNIT
from .._stream.algorithm.tally import CostScale
from .._support.oracle_functions import (
    Forbid,
    OracleFunction,
    checked_function,
    model_in,
    predicted,
    row_at,
)
from ..approximate._base import Guess
from ..approximate._online import Online, is_online


def copy_of(X: Any, positions: Any) -> Any:
    """Some rows of a list, an array or a pandas table, in a copy of the same kind."""
    if isinstance(X, list):
        return [copy(X[position]) for position in positions]
    # NumPy's `take` fails on a masked array with fields, and pandas' is quicker than `iloc`.
    return X[positions] if isinstance(X, np.ndarray) else X.take(positions)


def _whole_copy(table: Any) -> Any:
    return list(map(copy, table)) if isinstance(table, list) else table.copy()


def checked_oracle(oracle: Any, H: HypothesisClass) -> OracleFunction:
    """What was given as an oracle, as a function. An online model gets its stand-in."""
    if is_online(oracle) and not callable(oracle):
        return Online(oracle, H.classes)
    return checked_function("oracle", oracle)


class OracleReply(NamedTuple):
    """What came of one call of an oracle."""

    loss: int | None  # None if it gave no model, or one that predicts the forbidden label
    predictions: Any = None  # its model's label indices for the whole table
    is_member: bool = True  # the model is one of H's own, or there is none
    refused: bool = False  # the oracle raised ValueError on a sample of one label


def call(
    oracle: OracleFunction,
    H: HypothesisClass,
    scale: CostScale,
    table: Any,
    labels: Codes,
    weights: IntArray,
    forbidden: int | None,
    at: int,
) -> OracleReply:
    """Ask an oracle for its best model, and score that in integers.

    The sample is the table's first rows, and the `forbidden` label is for the row `at`. The oracle
    and its model get copies, which they are free to change.
    """
    X = _whole_copy(take_rows(table, slice(len(labels))))
    forbid = None
    if forbidden is not None:
        forbid = copy(row_at(table, at)), H.classes[forbidden]
    try:
        answer = oracle(X, H.labels.decode(labels), weights / UNIT, forbid)
    except ValueError:
        # Many classifiers cannot be fitted to one label; the stream soon brings another.
        if len(set(labels)) > 1:
            raise
        return OracleReply(None, refused=True)
    model = model_in(answer, forbid is not None)
    if model is None:
        return OracleReply(None)
    predictions = predicted(model, _whole_copy(table), H.labels)
    loss = None if predictions[at] == forbidden else scale.loss(predictions, labels, weights)
    inside = model.inside(H) if isinstance(model, Guess) else H._surely_holds(model)
    return OracleReply(loss, predictions, inside)


@dataclass(frozen=True, eq=False)
class AuditCase:
    """One call of an oracle and its right answer. It needs nothing else, and can be pickled.

    Attributes
    ----------
    k : int
        The step.
    reason : str
        What the oracle got wrong there.
    H : HypothesisClass
    X, y, weights, forbid
        The oracle's arguments; `forbid` is None if h_k itself was wrong.
    expected : Solution or None
        The exact answer. At a time limit it is the best member found, with a `slack`.
    costs : dict or None
    """

    k: int
    reason: str
    H: HypothesisClass
    X: Any
    y: AnyArray
    weights: FloatArray
    forbid: Forbid
    expected: Solution | None
    _with_row: Any  # `X`, and then the step's row
    costs: CostMapping | None = None
    _unsolved: bool = False  # the time limit left no member to expect

    def passes(self, oracle: OracleFunction) -> bool:
        """Call an oracle on this case, and say whether it meets `forbid` at the least loss.

        If the optimum is unproven, any loss that it could be will pass.
        """
        labels = self.H.labels
        expected = self.expected
        scale = CostScale(Costs(labels, self.costs))
        sample = labels.encode(self.y), (self.weights * UNIT).astype(np.int64)
        forbidden = labels.index(self.forbid[1]) if self.forbid else None
        oracle = checked_oracle(oracle, self.H)
        reply = call(oracle, self.H, scale, self._with_row, *sample, forbidden, at=-1)
        if reply.loss is None:  # giving up is right only if no member meets the constraint
            return expected is None and reply.predictions is None and not reply.refused
        if expected is None:
            return self._unsolved
        excess = reply.loss - scale.loss(predicted(expected.hypothesis, self.X, labels), *sample)
        doubt = scale.doubt(len(self.y))
        return -doubt - expected.slack / scale.unit <= excess <= doubt

    def __repr__(self) -> str:
        return f"AuditCase(k={self.k}, reason={self.reason!r})"

    def __str__(self) -> str:
        text = f"k={self.k}, on {len(self.y):,} labels: {self.reason}"
        expected = self.expected
        if expected is None:
            return text
        least = "least loss found" if expected.slack else "optimum"
        return (
            f"{text}. The {least} in {self.H!r}, against the labels given, "
            f"is {float(expected.loss):.10g}, reached by:\n{expected.hypothesis}"
        )
