"""A caller's own oracle function as a learner's class."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from hypothesis_classes import Hypothesis, HypothesisClass, Optimum
from hypothesis_classes._driver import snapshot
from hypothesis_classes._support import AnyArray

from .._support.oracle_functions import (
    Forbid,
    OracleFunction,
    checked_function,
    model_in,
    predicted,
    row_at,
)
from ._base import Approximate, ApproximateOracle, Guess


@dataclass(frozen=True, eq=False)
class Answer(Guess):
    """The `model` that the function returned."""

    model: Any

    def predict_encoded(self, rows: AnyArray) -> AnyArray:
        return predicted(self.model, self.columns.table(rows), self.owner.labels)

    def inside(self, H: HypothesisClass) -> bool:
        return H._surely_holds(self.model)

    def __str__(self) -> str:
        return f"{self.model} (inexact)"


class _FunctionOracle(ApproximateOracle):
    owner: "CustomOracle"

    def _call(self, forbid: Forbid) -> Any:
        X = self.columns.table(self.sample.rows)
        y = self.owner.labels.decode(self.sample.labels)
        try:
            answer = self.owner.function(X, y, self.float_weights, forbid)
        except ValueError:
            # Many classifiers cannot be fitted to one label; the stream soon brings another.
            if len(set(self.sample.labels)) > 1:
                raise
            return self.always(self.sample.labels.item(0))
        model = model_in(answer, forbid is not None)
        if model is None:
            return None
        return Answer(self.owner, self.columns, snapshot(model))

    def fit(self) -> Hypothesis:
        best: Hypothesis = self._call(None)
        return best

    def challenge(self, row: AnyArray, label: int) -> Optimum | None:
        answer = self._call((row_at(self.columns.table(row[None]), 0), self.owner.classes[label]))
        return None if answer is None else self.if_avoids(answer, row, label)


class CustomOracle(Approximate):
    """A function of the kind that `audit` takes, as an inexact stand-in for a hypothesis class.

    Parameters
    ----------
    function : ``f(X, y, weights, forbid)``
        Returns something with ``predict(X)``. `forbid` is None or a pair (row, label); if the
        answer is then None, or still predicts that label, the row is queried. The sample is never
        empty. A ValueError on a sample of one label counts as the answer "always that label". Each
        answer is copied if it can be, so the function may refit one model in place.
    classes : sequence
        Two or more distinct labels.
    """

    def __init__(self, function: OracleFunction, classes: Iterable[Any]):
        super().__init__(classes)
        self.function = checked_function("function", function)

    def oracle(self) -> ApproximateOracle:
        """Open an oracle with an empty sample."""
        return _FunctionOracle(self)
