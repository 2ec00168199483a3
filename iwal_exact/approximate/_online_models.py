"""One interface to the two kinds of online classifier: scikit-learn's and river's."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import deepcopy
from inspect import signature
from typing import Any

import numpy as np

from hypothesis_classes._data import Labels, is_missing
from hypothesis_classes._support import AnyArray, Fields, FloatArray

from .._support.classifier_input import takes_as_classes
from ._base import Columns
from ._estimators import features


def _weight_keyword(update: Any) -> str | None:
    """The argument by which an update takes a weight. ``**kwargs`` may drop it, so is not one."""
    parameters = signature(update).parameters
    return next((name for name in ("sample_weight", "w") if name in parameters), None)


def untrained_copy(
    given: Any, rng: np.random.Generator, amend: Callable[[Fields], object] = id
) -> Any:
    """A new copy of a model, with each unset seed drawn. `amend` edits each part's attributes."""
    parts: dict[int, Any] = {}  # deepcopy lists here each object that it makes
    copy = deepcopy(given, parts)
    for part in parts.values():
        own = getattr(part, "__dict__", {})
        amend(own)
        for name in ("random_state", "seed"):
            if own.get(name, 0) is None:
                own[name] = int(rng.integers(2**31))
    # Both libraries' `clone` builds the object again from its parameters.
    return getattr(copy, "__sklearn_clone__", getattr(copy, "clone", lambda: copy))()


class PartialFit:
    """Speaks to a model that has ``partial_fit`` and ``predict``, and takes tables.

    `targets` are the labels as the model sees them, in the order of the caller's own.
    """

    def __init__(self, model: Any, labels: Labels):
        self.targets = labels if takes_as_classes(labels) else Labels(range(len(labels)))
        self.keyword = _weight_keyword(model.partial_fit)
        self._classes = np.sort(self.targets.classes)

    def rows(self, columns: Columns, encoded: AnyArray) -> Any:
        """Encoded rows as the model takes them."""
        return features(columns, encoded)

    def learn(self, model: Any, row: Any, label: int, weight: float) -> None:
        """Make one update."""
        options = {self.keyword: np.array([weight])} if self.keyword else {}
        model.partial_fit(
            row, self.targets.decode(np.array([label])), classes=self._classes, **options
        )

    def predict(self, model: Any, rows: Any) -> Any:
        """Each row's target."""
        return model.predict(rows)

    def scores(self, model: Any, rows: Any) -> FloatArray | None:
        """A score for each row and label, if the model has any."""
        # Probabilities come second, since they saturate at 0 and 1.
        for method in ("decision_function", "predict_proba"):
            if hasattr(model, method):
                scores = np.array(getattr(model, method)(rows), float)
                if scores.ndim == 1:  # the score of the second label over the first
                    scores = np.column_stack([np.zeros(len(scores)), scores])
                return scores[:, self._classes.searchsorted(self.targets.classes)]
        return None


class LearnOne(PartialFit):
    """The same for a model that has ``learn_one`` and ``predict_one``, and takes dicts."""

    def __init__(self, model: Any, labels: Labels):
        self.targets = labels
        if not getattr(model, "_multiclass", True):  # river's tag; such a model needs Booleans
            if len(labels) > 2:
                raise ValueError(
                    f"the model is for two labels, but there are {len(labels)}: wrap it in "
                    "river.multiclass.OneVsRestClassifier"
                )
            if set(labels.classes) != {False, True}:
                self.targets = Labels([False, True])
        while hasattr(model, "steps"):  # a pipeline hands the weight to the steps that name it
            *_, model = model.steps.values()
        self.keyword = _weight_keyword(model.learn_one)

    def rows(self, columns: Columns, encoded: AnyArray) -> Any:
        return list(self._dicts(columns, encoded))

    def _dicts(self, columns: Columns, encoded: AnyArray) -> Iterator[dict[Any, Any]]:
        """Each row by its columns' names or positions. river's missing value is an absent key."""
        names = columns.layout.names
        if columns.grid is not None:
            names = None
            encoded = columns.table(encoded)
        for row in encoded.tolist():
            cells = zip(names, row, strict=True) if names else enumerate(row)
            yield {name: cell for name, cell in cells if not is_missing(cell)}

    def learn(self, model: Any, row: Any, label: int, weight: float) -> None:
        options = {self.keyword: weight} if self.keyword else {}
        model.learn_one(row[0], self.targets.classes[label], **options)

    def predict(self, model: Any, rows: Any) -> Any:
        # A model that has no opinion yet answers None.
        answers = map(model.predict_one, rows)
        return [self.targets.classes[0] if answer is None else answer for answer in answers]

    def scores(self, model: Any, rows: Any) -> FloatArray | None:
        with suppress(NotImplementedError):
            if hasattr(model, "predict_proba_one"):
                shares = map(model.predict_proba_one, rows)
                return np.array([[each.get(c, 0) for c in self.targets.classes] for each in shares])
        return None
