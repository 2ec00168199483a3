"""One failing call of an audited oracle."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hypothesis_classes import HypothesisClass, Solution
from hypothesis_classes._driver import Costs
from hypothesis_classes._support import AnyArray, FloatArray

from .._stream.algorithm.step import UNIT
from .._stream.algorithm.tally import CostScale
from .._support.oracle_functions import OracleFunction, checked_function, model_in, predicted
from . import tables as _tables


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
    H: HypothesisClass = field(repr=False)
    X: Any = field(repr=False)
    y: AnyArray = field(repr=False)
    weights: FloatArray = field(repr=False)
    forbid: tuple[Any, Any] | None = field(repr=False)
    expected: Solution | None = field(repr=False)
    _with_row: Any = field(repr=False)
    costs: dict[tuple[Any, Any], Any] | None = field(default=None, repr=False)
    _unsolved: bool = field(default=False, repr=False)  # the time limit left no member to expect

    def passes(self, oracle: OracleFunction) -> bool:
        """Call an oracle on this case, and say whether it meets `forbid` at the least loss.

        If the optimum is unproven, any loss that it could be will pass.
        """
        size, labels = len(self.y), self.H.labels
        forbid = self.forbid and (_tables.one_row(self._with_row, size), self.forbid[1])
        oracle = checked_function("oracle", oracle)
        try:
            answer = oracle(_tables.fresh(self.X), self.y.copy(), self.weights.copy(), forbid)
        except ValueError:
            if len(set(labels.encode(self.y))) > 1:
                raise
            return False  # as in `audit`, refusing a sample of one label is a failure
        model = model_in(answer, forbid is not None)
        if model is None:
            return self.expected is None
        indices = predicted(model, _tables.fresh(self._with_row), labels)
        if forbid is not None and indices[size] == labels.index(forbid[1]):
            return False
        if self.expected is None:
            return self._unsolved
        scale = CostScale(Costs(labels, self.costs))
        weights = (self.weights * UNIT).astype(np.int64)
        best = predicted(self.expected.hypothesis, _tables.fresh(self._with_row), labels)
        loss, least = (scale.loss(h, labels.encode(self.y), weights) for h in (indices, best))
        doubt = scale.doubt(size)
        return bool(-doubt - self.expected.slack / scale.unit <= loss - least <= doubt)

    def __str__(self) -> str:
        text = f"k={self.k}, on {len(self.y):,} labels: {self.reason}"
        if self.expected is None:
            return text
        least, loss = "least loss found" if self.expected.slack else "optimum", self.expected.loss
        return (
            f"{text}. The {least}, {float(loss):.10g}, is reached by:\n{self.expected.hypothesis}"
        )
