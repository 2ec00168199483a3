"""Any online classifier as a stand-in, at one update for each label.

h_k is the model after it has learned the sample in order. The challenger at x is the same model
with its decision threshold moved just past x, so it needs no update and no copy:

1. A row's *margin* is the score of its predicted label, less the next highest score.
2. Every row that has x's predicted label, and a margin of at most x's, takes its runner-up.
3. The gap is the weight of the labelled rows that this makes wrong, less those that it mends.

Step 3 needs the margins of the whole sample, and every update changes those. They are taken again
only when the sample has grown by about a tenth, so that the time is linear in the rows.
"""

import weakref
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hypothesis_classes import Grid, Hypothesis, Optimum
from hypothesis_classes._support import AnyArray, FloatArray, IntArray

from .._stream.algorithm.step import UNIT
from .._support.oracle_functions import Forbid, OracleFunction
from ._base import Approximate, ApproximateOracle, Guess
from ._estimators import one_line
from ._online_models import LearnOne, PartialFit, untrained_copy

# A score's last digits can depend on the rows beside it, and x must change sides all the same.
_ROUNDING = 1e-5


def is_online(model: Any) -> bool:
    """Whether a model learns a row at a time."""
    return hasattr(model, "learn_one") or hasattr(model, "partial_fit")


@dataclass(frozen=True, eq=False)
class Learned(Guess):
    """An online `model`, which is not updated while this exists."""

    owner: "Online"
    model: Any

    def predict_encoded(self, rows: AnyArray) -> AnyArray:
        api = self.owner._api
        targets = api.predict(self.model, api.rows(self.columns, rows))
        return api.targets.encode(targets, "the model's predictions")

    def margins(self, rows: AnyArray, labels: Any) -> tuple[FloatArray, IntArray] | None:
        """How far each row's label leads the best other one, and that other. None if no scores."""
        api = self.owner._api
        scores = api.scores(self.model, api.rows(self.columns, rows))
        if scores is None:
            return None
        scores = np.nan_to_num(scores.astype(float))
        each = np.arange(len(scores))
        own = scores[each, labels]
        scores[each, labels] = -np.inf
        return own - scores.max(axis=1), scores.argmax(axis=1)

    def __str__(self) -> str:
        unweighted = "" if self.owner._api.keyword else ", and it takes no weights"
        return f"{one_line(self.model)} (inexact{unweighted})"


@dataclass(frozen=True, eq=False)
class Shifted(Guess):
    """The `best` model, which gives up `label` wherever that leads by at most `margin`."""

    best: Learned
    label: int
    margin: float

    def predict_encoded(self, rows: AnyArray) -> AnyArray:
        labels = self.best.predict_encoded(rows)
        margins, others = self.best.margins(rows, labels)  # type: ignore[misc]
        return np.where((labels == self.label) & (margins <= self.margin), others, labels)

    def __str__(self) -> str:
        label = self.owner.classes[self.label]
        return f"{self.best}, giving {label!r} only by a margin over {self.margin:.3g}"


class _Scored(NamedTuple):
    """A model's loss on the sample, and for each predicted label what a shift would add to it.

    `shifts[label]` has the sorted margins of the rows with that prediction, and at index i the
    change in loss if the first i of them take their runner-up.
    """

    loss: int
    shifts: dict[int, tuple[FloatArray, IntArray]]


class _OnlineOracle(ApproximateOracle):
    owner: "Online"
    # The model, and how many rows it has learned. None while an error or Ctrl-C could leave the
    # two out of step, so that the next question starts again.
    _state: tuple[Any, int] | None = None
    _shown: weakref.ref[Learned]  # the last hypothesis made of that model
    _scored: _Scored

    def best(self) -> Optimum:
        if self._best is None:
            self._best = Optimum(self.fit(), self._scored.loss)
        return self._best

    def fit(self) -> Hypothesis:
        model, start = self._state or (self.owner.model, 0)
        self._state = None
        if not start or self._shown() is not None:  # someone else holds this model
            model = deepcopy(model)
        learned = Learned(self.owner, self.columns, model)
        # The sample is scored at the sizes with four significant bits, however its rows arrive.
        size = self.kept.age
        spare_bits = max(size.bit_length() - 4, 0)
        due = size >> spare_bits << spare_bits
        api = self.owner._api
        for n, (row, label, weight) in enumerate(
            zip(*self.kept.since(start), strict=True), start + 1
        ):
            api.learn(model, api.rows(self.columns, row[None]), label, float(weight * self.unit))
            if n == due:
                self._scored = self._score(learned, due)
        self._shown = weakref.ref(learned)
        self._state = model, size
        return learned

    def _score(self, learned: Learned, size: int) -> _Scored:
        rows, labels, weights = (part[:size] for part in self.sample)
        predicted = learned.predict_encoded(rows)
        losses = weights * (predicted != labels)
        shifts = {}
        if found := learned.margins(rows, predicted):
            margins, others = found
            changes = weights * (others != labels) - losses
            by_margin = margins.argsort()
            for label in range(len(self.owner.labels)):
                order = by_margin[predicted[by_margin] == label]
                # A model that scores all these rows alike, as a tree does before its first split,
                # says nothing about x. Its gap would stop the queries before it had learned.
                if len(order) and margins[order[0]] == margins[order[-1]]:
                    order = order[:0]
                shifts[label] = margins[order], np.append(0, changes[order].cumsum())
        return _Scored(int(losses.sum()), shifts)

    def challenge(self, row: AnyArray, label: int) -> Optimum | None:
        best: Any
        best, loss = self.best()
        found = best.margins(row[None], label)
        if found is None:
            return None
        margin = found[0].item()
        margin += _ROUNDING * abs(margin)
        margins, changes = self._scored.shifts[label]
        change = changes.item(margins.searchsorted(margin, "right"))
        return Optimum(Shifted(self.owner, self.columns, best, label, margin), loss + change)


class Online(Approximate):
    """An online classifier, such as river's, as an inexact stand-in for a hypothesis class.

    h_k is the model after one update for each label, in the order that they came. h'_k is that
    model with its decision threshold moved just past x, which takes no further update. A stream
    estimates their gap from the sample's scores, which it takes again each time the sample has
    grown by about a tenth. `audit` judges the two models' true losses, and not that estimate.

    A checkpoint does not record the order in which late labels came. A loaded model learns them in
    the order of their rows, so it may differ from the saved one; the sample and its weights do not.

    Parameters
    ----------
    model : anything with ``learn_one`` and ``predict_one``, or ``partial_fit`` and ``predict``
        It is cloned untrained, with any unset seed fixed. ``learn_one`` gets each row as a
        dict, without its missing cells. If the update has an argument ``w`` or ``sample_weight``,
        it gets the importance weight; otherwise the model learns unweighted, and its hypotheses
        say so. A model with no ``predict_proba_one``, ``decision_function`` or ``predict_proba``
        has no challenger, so every row is queried.
    classes : sequence
        Two or more distinct labels.
    grid : Grid, optional
        Learn from ``grid.transform(X)`` in place of `X`.

    Examples
    --------
    >>> from sklearn.naive_bayes import BernoulliNB
    >>> online = Online(BernoulliNB(), ["no", "yes"])
    >>> online([[0], [1], [0], [1]], ["no", "yes", "no", "yes"]).predict([[1]]).tolist()
    ['yes']
    """

    def __init__(self, model: Any, classes: Iterable[Any], *, grid: Grid | None = None):
        super().__init__(classes, grid=grid)
        takes_dicts = hasattr(model, "learn_one")
        predicts = hasattr(model, "predict_one" if takes_dicts else "predict")
        if isinstance(model, type) or not (is_online(model) and predicts):
            raise TypeError(
                "model must be a classifier with learn_one or partial_fit, such as "
                f"SGDClassifier(); got {model!r}. ForcedRefit takes one that has only fit"
            )
        self.model = untrained_copy(model, np.random.default_rng(0))
        self._api = (LearnOne if takes_dicts else PartialFit)(model, self.labels)

    def oracle(self) -> ApproximateOracle:
        """Open an oracle with an empty sample."""
        return _OnlineOracle(self)

    def _following(self) -> OracleFunction:
        """An oracle function for a sample that only grows, which learns just the new rows."""
        oracle = self.oracle()

        def answer(X: Any, y: AnyArray, weights: FloatArray, forbid: Forbid) -> Hypothesis | None:
            rows = self._layout.read(X)
            start = oracle.kept.age
            oracle.add_many(
                self._encode(rows.part(start, len(rows))),
                self.labels.encode(y[start:]),
                (weights[start:] * UNIT).astype(np.int64),
            )
            return self._answer(oracle, forbid, rows)

        return answer
