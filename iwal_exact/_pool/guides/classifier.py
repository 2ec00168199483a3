"""A caller's classifier, as one of a guide's experts."""

import copy
import warnings
from typing import Any

import numpy as np

from hypothesis_classes._support import AnyArray, IntArray

from ..draws import spread_positions
from ..ledger import Known
from ..table import PoolTable
from .experts import FOLDS, folds_of

_FIRST_BATCH = 4
_ENOUGH_ROWS = 32  # of each label, for classifiers that count neighbours or make folds


class CallersClassifier:
    """Fresh copies of a caller's classifier, given X as the caller gave it."""

    def __init__(self, table: PoolTable, classifier: Any, seed: int) -> None:
        self._table, self._classifier = table, copy.deepcopy(classifier)
        if hasattr(classifier, "get_params"):  # one seed of the learner must give one run
            unset = [name for name, value in classifier.get_params().items() if value is None]
            unseeded = [name for name in unset if name.rpartition("__")[2] == "random_state"]
            self._classifier.set_params(**dict.fromkeys(unseeded, seed % 2**31))
        # It learns the caller's own labels where it can, for the sake of class_weight.
        indices = np.arange(len(table.H.classes))
        own = table.H.labels.decode(indices)
        self._targets = own if own.dtype.kind in "biU" or self._whole_floats(own) else indices

    @staticmethod
    def _whole_floats(labels: AnyArray) -> bool:
        """Other floats pass for a regression's targets."""
        return bool(labels.dtype.kind == "f" and (labels == labels.round()).all())

    def check(self) -> None:
        """Refuse a classifier that cannot learn from a first batch, and then predict every row."""
        rows = spread_positions(len(self._table), _FIRST_BATCH)
        try:
            with warnings.catch_warnings(action="ignore"):
                self._predict(rows, np.arange(len(rows)) % 2, np.arange(len(self._table)))
        except Exception as error:
            raise ValueError(
                f"guide cannot be fitted to {len(rows)} rows of X and then predict all of X, as it "
                f"must after the first batch ({type(error).__name__}: {error})"
            ) from error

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
        (rows, labels, _), folds = known, folds_of(known)
        shares = self._predict(rows, labels, np.arange(len(self._table)))
        for fold in range(FOLDS):
            out = folds == fold
            shares[rows[out]] = self._predict(rows[~out], labels[~out], rows[out])
        return shares + 1e-6
