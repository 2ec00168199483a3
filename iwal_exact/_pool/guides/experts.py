"""The predictors that a guide is mixed from.

Each gives every row of the pool a positive number for each label, in proportion to its
probability. A labelled row's comes from a fit that did not see it.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from hypothesis_classes import Hypothesis
from hypothesis_classes._driver import Costs, subclass_across
from hypothesis_classes._support import AnyArray, Codes, IntArray

from ..draws import GUIDING, uniforms
from ..gaps import NarrowTable
from ..ledger import Known
from ..table import PoolTable
from ..tally import best_found, integer_gains, oracle_on
from . import forest
from .features import Features

Expert: TypeAlias = Callable[[Known], AnyArray]

FOLDS = 5
_TREES, _TREES_PER_CALL, _BAGGED_PERCENT = 80, 8, 80
_ROWS_IN_CACHE = 2**15  # each block of that many rows gets a forest of its own


def folds_of(known: Known) -> IntArray:
    """A fold for each labelled row. They were drawn in random order."""
    return np.arange(len(known.rows)) % FOLDS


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


def fold_minimisers(table: PoolTable, costs: Costs, known: Known) -> list[Hypothesis]:
    """For each fold, the class's minimiser on the labels of the others alone."""
    folds, one_hot = folds_of(known), np.eye(len(table.H.classes))
    gains = integer_gains(one_hot[known.labels] * np.sqrt(known.weights)[:, None], costs)
    oracles = (
        oracle_on(table, table.encoded[known.rows[folds != fold]], gains[folds != fold])
        for fold in range(FOLDS)
    )
    return [best_found(table, oracle) for oracle in oracles]


def own_minimisers(table: PoolTable, costs: Costs, known: Known) -> tuple[AnyArray, Codes]:
    """The class's minimisers, as sure as they prove out of fold, and their predictions there.

    They find what only an exhaustive search does, such as a parity among many idle columns.
    A costly class is searched on some of each column's tests.
    """
    if subclass := subclass_across(table.H, table.encoded[known.rows]):
        table = NarrowTable(table, subclass)
    (rows, group), folds = table.distinct, folds_of(known)
    one_hot = np.eye(len(table.H.classes))
    members = fold_minimisers(table, costs, known)
    predictions = [np.asarray(member.predict_encoded(rows), np.intp) for member in members]
    out_of_fold = np.array([each[group[known.rows]] for each in predictions])
    out_of_fold = out_of_fold[folds, np.arange(len(folds))]
    confusion = np.full(one_hot.shape, 0.1)
    np.add.at(confusion, (out_of_fold, known.labels), 1)
    given_prediction = (confusion / confusion.sum(axis=1, keepdims=True)).astype(np.float32)
    shares = np.asarray(sum(given_prediction.take(each, axis=0) for each in predictions))[group]
    shares[known.rows] = confusion[out_of_fold] - one_hot[known.labels]
    return shares, out_of_fold.astype(np.int32)
