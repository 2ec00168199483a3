"""A caller's classifier, as one of a guide's experts."""

import warnings
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np

from hypothesis_classes import HypothesisClass
from hypothesis_classes._data import Rows
from hypothesis_classes._support import AnyArray, warn

from .._support.classifier_input import as_features, takes_as_classes
from .experts import FOLDS, Known, Opinion, View

FIRST_BATCH = 4
_ENOUGH_ROWS = 32  # of each label, for classifiers that count neighbours or make folds


def checked_guide(guide: Any) -> Any:
    """Return `guide`, or say what it should have been."""
    built_in = guide is None or (isinstance(guide, str) and guide == "auto")
    usable = hasattr(guide, "fit") and hasattr(guide, "predict_proba")
    if not built_in and (isinstance(guide, type) or not usable):
        raise TypeError(
            f"guide must be 'auto', None, or a classifier with fit and predict_proba; got {guide!r}"
        )
    return guide


def _cells(rows: Rows) -> Any:
    return as_features(rows.as_given())


class CallersClassifier:
    """Fresh copies of a caller's classifier, given the rows as the caller gave them.

    A learner keeps one, so that a classifier which fails again and again is reported once.
    """

    _has_warned = False

    def __init__(self, H: HypothesisClass, classifier: Any):
        self._classifier = deepcopy(classifier)
        self._unseeded = [
            name
            for name, value in getattr(classifier, "get_params", dict)().items()
            if value is None and name.endswith("random_state")
        ]
        # It learns the caller's own labels, for the sake of class_weight, unless scikit-learn
        # would take them for a regression's targets, or not at all.
        indices = np.arange(len(H.classes))
        self._targets = H.labels.decode(indices) if takes_as_classes(H.labels) else indices

    def check(self, rows: Rows) -> None:
        """Refuse a classifier that cannot learn from a first batch, and then predict every row."""
        first = rows.take(np.arange(0, len(rows), max(len(rows) // FIRST_BATCH, 1))[:FIRST_BATCH])
        try:
            with warnings.catch_warnings(action="ignore"):
                self._fit(first, np.arange(len(first)) % 2)(rows.frozen())
        except Exception as error:
            raise ValueError(
                f"guide cannot be fitted to {len(first)} rows of X and then predict all of X, as "
                f"it must after the first batch ({type(error).__name__}: {error})"
            ) from error

    def _fit(self, rows: Rows, labels: AnyArray) -> Callable[[Rows], AnyArray]:
        """A fit to some rows, as a function that gives the probabilities of others."""
        targets = self._targets
        seen = np.unique(labels)

        def fitted(copies: Any) -> Any:
            model = deepcopy(self._classifier)
            chosen = np.arange(len(rows)).repeat(copies)
            model.fit(_cells(rows.take(chosen)), targets[labels[chosen]])
            model.predict_proba(_cells(rows.take([0])))  # some refuse too few rows only here
            return model

        try:
            model = fitted(1) if len(seen) > 1 else None  # many classifiers refuse a single label
        except ValueError:  # a label may be too rare for it
            model = fitted(-(-_ENOUGH_ROWS // np.bincount(labels)[labels]))

        def predict(wanted: Rows) -> AnyArray:
            shares = np.full((len(wanted), len(targets)), 1e-6)
            if model is None or not len(wanted):
                shares[:, seen] += 1
                return shares
            found = np.asarray(model.predict_proba(_cells(wanted)), float)
            classes = getattr(model, "classes_", np.sort(targets[seen]))
            are_chances = (np.isfinite(found) & (found >= 0)).all()
            if found.shape != (len(wanted), len(classes)) or not are_chances:
                raise ValueError(
                    "the guide's predict_proba must give a probability for each row and each of "
                    f"its {len(classes)} classes, but gave shape {found.shape} or a bad number"
                )
            shares[:, list(map(targets.tolist().index, classes))] += found
            return shares

        return predict

    def __call__(self, view: View, known: Known, seed: int) -> Opinion | None:
        """Its opinion, or None if it fails: the labels that were paid for must stay usable."""
        rows, labels, _ = known
        take = view.whole.take
        if self._unseeded:  # one seed of the learner must give one run
            self._classifier.set_params(**dict.fromkeys(self._unseeded, seed % 2**31))
        try:
            model = self._fit(take(rows), labels)
            out_of_fold = np.empty((len(rows), len(self._targets)))
            for fold in range(FOLDS):
                out = known.folds == fold
                out_of_fold[out] = self._fit(take(rows[~out]), labels[~out])(take(rows[out]))
            # It gets a copy, which it may change.
            return Opinion.of(lambda some: model(some.whole.frozen()), view, known, out_of_fold)
        except Exception as error:
            if not self._has_warned:
                self._has_warned = True
                warn(f"guide failed on these labels, and is left out whenever it fails: {error}")
            return None


def prepared_guide(H: HypothesisClass, guide: Any) -> Any:
    """What `checked_guide` allows, as a `Mixture` takes it."""
    return guide if isinstance(guide, str | None) else CallersClassifier(H, guide)
