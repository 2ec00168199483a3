"""What an expert is, and the two that every mixture has.

An expert gives every row a positive number for each label, in proportion to its probability. A
labelled row's numbers are cross-fitted: they come from a fit that did not see its label.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hypothesis_classes import HypothesisClass
from hypothesis_classes._data import Rows
from hypothesis_classes._driver import Costs, subclass_across
from hypothesis_classes._support import AnyArray, Codes, FloatArray, IntArray

from .logistic import normalised
from .tally import Distinct, best_found, integer_gains, oracle_on

FOLDS = 5
_SMOOTHING = 0.1  # added to every count


class Known(NamedTuple):
    """The positions of the labelled rows, their label indices and their importance weights."""

    rows: IntArray
    labels: Codes
    weights: FloatArray

    @property
    def folds(self) -> IntArray:
        """A fold for each of them. They came in random order, so they need no shuffle."""
        return np.arange(len(self.rows)) % FOLDS


class View(NamedTuple):
    """Some rows in each form that an expert reads: as given, as the class has them, and binned."""

    whole: Rows
    distinct: Distinct
    binned: Any


class Opinion(NamedTuple):
    """An expert's numbers for the rows that it was given, and a function that gives any others'."""

    shares: AnyArray
    predict: Callable[[View], AnyArray]

    @classmethod
    def of(
        cls, predict: Callable[[View], AnyArray], view: View, known: Known, out_of_fold: AnyArray
    ) -> "Opinion":
        """That which has `out_of_fold` on the labelled rows."""
        shares = predict(view)
        shares[known.rows] = out_of_fold
        return cls(shares, predict)


def frequencies(n_classes: int, view: View, known: Known) -> Opinion:
    """How often each label has come: the expert that ignores the row."""
    counts = np.bincount(known.labels, minlength=n_classes) + _SMOOTHING

    def predict(rows: View) -> AnyArray:
        return np.tile(counts.astype(np.float32), (len(rows.whole), 1))

    return Opinion.of(predict, view, known, counts - np.eye(n_classes)[known.labels])


def own_minimisers(H: HypothesisClass, costs: Costs, view: View, known: Known) -> Opinion:
    """The class's minimiser for each fold, made probabilities by the out-of-fold confusion matrix.

    They find what only an exhaustive search does, such as a parity among many idle columns.
    A costly class is searched on some of each column's tests.
    """
    labelled = view.distinct.rows[view.distinct.group[known.rows]]
    if subclass := subclass_across(H, labelled):
        H = subclass.H
        labelled = subclass.encode(labelled)
    n_classes = len(H.classes)
    one_hot = np.eye(n_classes)[known.labels]
    gains = integer_gains(one_hot * np.sqrt(known.weights)[:, None], costs)
    members = []
    out_of_fold = np.empty(len(labelled), np.intp)
    for fold in range(FOLDS):
        out = known.folds == fold
        members.append(best_found(H, oracle_on(H, labelled[~out], gains[~out])))
        out_of_fold[out] = members[-1].predict_encoded(labelled)[out]
    confusion = np.full((n_classes, n_classes), _SMOOTHING)  # at [predicted, true]
    np.add.at(confusion, (out_of_fold, known.labels), 1)
    given_prediction = normalised(confusion).astype(np.float32)

    def predict(some: View) -> AnyArray:
        rows, group = some.distinct
        rows = subclass.encode(rows) if subclass else rows
        predictions = (np.asarray(member.predict_encoded(rows), np.intp) for member in members)
        return sum(given_prediction.take(each, axis=0) for each in predictions)[group]  # type: ignore[index]

    return Opinion.of(predict, view, known, confusion[out_of_fold] - one_hot)
