"""Vowpal Wabbit as an approximate oracle."""

from dataclasses import dataclass

from hypothesis_classes import Halfspaces, Hypothesis, HypothesisClass, Optimum
from hypothesis_classes._data import Layout, Rows
from hypothesis_classes._driver import NO_CHALLENGER, Comparison
from hypothesis_classes._support import AnyArray

from ..approximate._base import Approximate, ApproximateOracle, Guess
from ._input import Arguments
from ._model import OnlineModel, linear_arguments

_MOST_DOUBLINGS = 40


@dataclass(frozen=True, eq=False)
class Linear(Guess):
    """Vowpal Wabbit's model, as a `member` of the exact class."""

    member: Hypothesis

    def predict_encoded(self, rows: AnyArray) -> AnyArray:
        return self.member.predict_encoded(rows)

    def inside(self, H: HypothesisClass) -> bool:
        return H._surely_holds(self.member)

    def __str__(self) -> str:
        return f"{self.member} (inexact)"


class _OnlineOracle(ApproximateOracle):
    owner: "VowpalWabbit"
    # The model and the rows that it has learned; None while Ctrl-C could leave them out of step.
    _online: tuple[OnlineModel, int] | None = None

    def _model(self) -> OnlineModel:
        model, learned = self._online or (OnlineModel(self.owner.H, self.owner.arguments), 0)
        self._online = None
        for row, label, weight in zip(*self.kept.since(learned), strict=True):
            model.learn(row, label, weight * self.unit)
        self._online = model, self.kept.age
        return model

    def fit(self) -> Hypothesis:
        return Linear(self.owner, self.columns, self._model().member())

    def challenge(self, row: AnyArray, label: int) -> Optimum | None:
        model = self._model()
        self._online = None  # a workspace cannot be copied, so this one is spent
        weight = max(model.reverting_weight(row), 2.0**-10)
        for doublings in range(_MOST_DOUBLINGS):
            member = model.member()
            if member.predict_row(row) != label:
                return self.scored(Linear(self.owner, self.columns, member))
            model.learn(row, 1 - label, weight * 2**doublings)
        return None

    def gap(self, row: AnyArray, low: int = -1, high: int = NO_CHALLENGER) -> int:
        if not self.kept.age:
            return 0
        weight = self._model().reverting_weight(row)
        return int(min(weight / self.unit, NO_CHALLENGER - 1))

    def compare(self, row: AnyArray) -> Comparison:
        best = self.best()
        gap = self.gap(row)  # before the challenge spends the model
        return best, self.best_avoiding(row, best.hypothesis.predict_row(row)), gap


class VowpalWabbit(Approximate):
    """Vowpal Wabbit's online linear model as an inexact stand-in for `Halfspaces`.

    h_k is its model after one pass over the weighted sample, on ``H.rounded(X)``. The gap is its
    own estimate: the weight on the other label that would flip its prediction. The rule and the
    coins are ours; for its own, see `simulate`. That computes the estimate from the row's true
    label, before it asks, and this stand-in does not.

    h'_k is the model after learning the other label with that weight, and twice as much again
    until it flips. `audit` judges that model's loss, and not the estimate.

    Parameters
    ----------
    H : Halfspaces
        With ``max_columns=None``, or no less than its columns, so that every model is a member.
    arguments : str or sequence of str, optional
        As for `simulate`, without interactions.
    """

    def __init__(self, H: Halfspaces, arguments: Arguments = ()):
        self.arguments = linear_arguments(H, arguments)
        super().__init__(H.classes)
        self.H = H
        OnlineModel(H, self.arguments)  # refuses a bad value now

    def oracle(self) -> ApproximateOracle:
        """Open an oracle with an empty sample."""
        return _OnlineOracle(self)

    @property
    def _layout(self) -> Layout:
        return self.H._layout

    def _encode(self, rows: Rows) -> AnyArray:
        return self.H._encode(rows)
