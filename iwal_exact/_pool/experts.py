"""The predictors that a guide is mixed from.

Each gives every row of the pool a positive number for each label, in proportion to its
probability. A labelled row's comes from a fit that did not see it.
"""

import copy
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from hypothesis_classes._driver import Costs
from hypothesis_classes._support import AnyArray, IntArray

from . import forest
from .drawing import GUIDING, uniforms
from .features import Features
from .ledger import Known
from .table import PoolTable
from .tally import integer_gains, oracle_on

Expert: TypeAlias = Callable[[Known], AnyArray]

_FOLDS = 5
_TREES, _TREES_PER_CALL, _BAGGED_PERCENT = 80, 8, 80
_ROWS_IN_CACHE = 2**15  # each block of that many rows gets a forest of its own
_ENOUGH_ROWS = 32  # of each label, for classifiers that count neighbours or make folds


def _folds(known: Known) -> IntArray:
    """A fold for each labelled row. They were drawn in random order."""
    return np.arange(len(known.rows)) % _FOLDS


def frequencies(table: PoolTable, known: Known) -> AnyArray:
    """The same for every row: the expert that has learned nothing."""
    counts = np.bincount(known.labels, minlength=len(table.H.classes)) + 0.1
    shares = np.tile(counts.astype(np.float32), (len(table), 1))
    shares[known.rows, known.labels] -= 1
    return shares


def random_forest(features: Features, n_classes: int, seed: int, known: Known) -> AnyArray:
    """The votes of bagged extra-trees."""
    codes, ordered = features
    votes = np.full((codes.shape[1], n_classes), 1e-3, np.float32)
    labels = np.full(len(votes), -1, np.int32)
    labels[known.rows] = known.labels
    state = (uniforms(seed, GUIDING, len(known.rows), 1) * 2**52).astype(np.uint64)
    settings = _TREES_PER_CALL, max(len(codes) // 2, 2), _BAGGED_PERCENT
    labelled = np.sort(known.rows)
    for start in range(0, len(votes) if len(codes) else 0, _ROWS_IN_CACHE):
        block = start, min(start + _ROWS_IN_CACHE, len(votes))
        for _ in range(_TREES // _TREES_PER_CALL):
            forest.grow(codes, ordered, labels, labelled, block, settings, state, votes)
    return votes


def own_minimisers(table: PoolTable, costs: Costs, known: Known) -> AnyArray:
    """The class's exact minimisers on the labels alone, as sure as they prove out of fold.

    They find what only an exhaustive search does, such as a parity among many idle columns.
    """
    (rows, group), folds = table.distinct, _folds(known)
    one_hot = np.eye(len(table.H.classes))
    gains = integer_gains(one_hot[known.labels] * np.sqrt(known.weights)[:, None], costs)
    predictions = []
    for fold in range(_FOLDS):
        oracle = oracle_on(table, table.encoded[known.rows[folds != fold]], gains[folds != fold])
        predictions.append(np.asarray(oracle.best().hypothesis.predict_encoded(rows), np.intp))
    out_of_fold = np.array([each[group[known.rows]] for each in predictions])
    out_of_fold = out_of_fold[folds, np.arange(len(folds))]
    confusion = np.full(one_hot.shape, 0.1)
    np.add.at(confusion, (out_of_fold, known.labels), 1)
    given_prediction = (confusion / confusion.sum(axis=1, keepdims=True)).astype(np.float32)
    shares = np.asarray(sum(given_prediction.take(each, axis=0) for each in predictions))[group]
    shares[known.rows] = confusion[out_of_fold] - one_hot[known.labels]
    return shares


class CallersClassifier:
    """Fresh copies of a caller's classifier, given X as the caller gave it."""

    def __init__(self, table: PoolTable, classifier: Any, seed: int) -> None:
        self._table, self._classifier, self._labels = (
            table,
            copy.deepcopy(classifier),
            table.H.labels,
        )
        if hasattr(classifier, "get_params"):  # one seed of the learner must give one run
            unset = [name for name, value in classifier.get_params().items() if value is None]
            unseeded = [name for name in unset if name.rpartition("__")[2] == "random_state"]
            self._classifier.set_params(**dict.fromkeys(unseeded, seed % 2**31))
        # It learns the caller's own labels where it can, for the sake of class_weight.
        indices = np.arange(len(table.H.classes))
        own = self._labels.decode(indices)
        self._targets = own if own.dtype.kind in "biU" else indices

    def _rows(self, positions: IntArray) -> Any:
        given = self._table.whole.take(positions).as_given()
        return given[:, None] if given.ndim == 1 and given.dtype.kind in "biuf" else given

    def _fitted(self, rows: IntArray, labels: AnyArray) -> Any:
        model = copy.deepcopy(self._classifier)
        model.fit(self._rows(rows), self._targets[labels])
        return model

    def _predict(self, rows: IntArray, labels: AnyArray, wanted: IntArray) -> AnyArray:
        shares, seen = np.zeros((len(wanted), len(self._targets))), np.unique(labels)
        if len(seen) < 2 or not len(wanted):  # which many classifiers refuse
            shares[:, seen] = 1
            return shares
        try:
            model = self._fitted(rows, labels)
            found = model.predict_proba(self._rows(wanted))
        except ValueError:
            copies = -(-_ENOUGH_ROWS // np.bincount(labels)[labels])
            model = self._fitted(rows.repeat(copies), labels.repeat(copies))
            found = model.predict_proba(self._rows(wanted))
        found = np.asarray(found, np.float64)
        classes = getattr(model, "classes_", np.sort(self._targets[seen]))
        if (
            found.shape != (len(wanted), len(classes))
            or not (np.isfinite(found) & (found >= 0)).all()
        ):
            raise ValueError(
                "the guide's predict_proba must give a probability for each row and each of "
                f"its {len(classes)} classes, but gave shape {found.shape} or a bad number"
            )
        shares[:, list(map(self._targets.tolist().index, classes))] = found
        return shares

    def __call__(self, known: Known) -> AnyArray:
        (rows, labels, _), folds = known, _folds(known)
        shares = self._predict(rows, labels, np.arange(len(self._table)))
        for fold in range(_FOLDS):
            out = folds == fold
            shares[rows[out]] = self._predict(rows[~out], labels[~out], rows[out])
        return shares + 1e-6
