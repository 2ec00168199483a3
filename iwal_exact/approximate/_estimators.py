"""Fitting a caller's scikit-learn classifier to weighted rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hypothesis_classes import Grid, HypothesisClass, Stumps, Trees
from hypothesis_classes._support import AnyArray, Codes, FloatArray, require

from .._support.classifier_input import as_features, takes_as_classes
from ._base import Approximate, Columns, Guess
from ._weighting import check_weighting, weight_keyword


def one_line(model: Any) -> str:
    """A model's repr without scikit-learn's line breaks."""
    return " ".join(repr(model).split())


def _parameters(model: Any, name: str) -> list[Any]:
    """The path and value of each parameter of that name, in the model or any nested in it."""
    return [item for item in model.get_params().items() if item[0].split("__")[-1] == name]


def features(columns: Columns, rows: AnyArray) -> Any:
    """Encoded rows for scikit-learn."""
    return as_features(columns.table(rows))


class EstimatorClass(Approximate):
    """A stand-in that fits clones of one scikit-learn classifier."""

    def __init__(self, estimator: Any, classes: Iterable[Any], *, grid: Grid | None = None):
        super().__init__(classes, grid=grid)
        base = require("sklearn.base", "sklearn")
        if not (isinstance(estimator, base.BaseEstimator) and base.is_classifier(estimator)):
            raise TypeError(
                "estimator must be a scikit-learn classifier, such as "
                f"DecisionTreeClassifier(max_depth=2); got {estimator!r}"
                + ". Online takes one with learn_one"
                * hasattr(estimator, "learn_one")
            )
        # One seed of the learner must give one run.
        seeds = {name: 0 for name, seed in _parameters(estimator, "random_state") if seed is None}
        self.estimator = base.clone(estimator).set_params(**seeds)
        self._own_labels = takes_as_classes(self.labels)
        check_weighting(self._fresh(), self._targets(np.arange(len(self.labels))))

    def _fresh(self) -> Any:
        """An unfitted clone, whose class weights are keyed by the labels that it will see."""
        from sklearn.base import clone

        model = clone(self.estimator)
        for name, weights in () if self._own_labels else _parameters(model, "class_weight"):
            if isinstance(weights, dict) and set(weights) <= set(self.classes):
                model.set_params(**{name: {self.labels.index(c): w for c, w in weights.items()}})
        return model

    def _fit(self, columns: Columns, rows: AnyArray, labels: Codes, weights: FloatArray) -> Any:
        model = self._fresh()
        options = {weight_keyword(model): weights}
        return model.fit(features(columns, rows), self._targets(labels), **options)

    def _targets(self, labels: AnyArray) -> AnyArray:
        return self.labels.decode(labels) if self._own_labels else labels

    def _indices(self, targets: AnyArray) -> AnyArray:
        return self.labels.encode(targets, "the predictions") if self._own_labels else targets


@dataclass(frozen=True, eq=False)
class Fitted(Guess):
    """A fitted scikit-learn `model`."""

    owner: EstimatorClass
    model: Any

    def predict_encoded(self, rows: AnyArray) -> AnyArray:
        return self.owner._indices(self.model.predict(features(self.columns, rows)))

    def inside(self, H: HypothesisClass) -> bool:
        """A tree on the tests of H's grid is in H, if it is no deeper."""
        from sklearn.tree import DecisionTreeClassifier

        return (
            type(self.model) is DecisionTreeClassifier
            and isinstance(H, Stumps | Trees)
            and self.columns.grid == H.grid
            and set(self.owner.classes) <= set(H.classes)
            and self.model.get_depth() <= getattr(H, "depth", 1)
        )

    def __str__(self) -> str:
        return f"{one_line(self.model)} (inexact)"
