"""Any weighted scikit-learn classifier, made to disagree by one heavy extra row."""

from collections.abc import Iterable
from operator import attrgetter
from typing import Any

import numpy as np

from hypothesis_classes import Grid, Hypothesis, Optimum
from hypothesis_classes._support import AnyArray, Codes, FloatArray, real_number

from .._stream.algorithm.batches import stack_cells
from ._base import ApproximateOracle
from ._estimators import EstimatorClass, Fitted

# Enough rows of a label for ten-fold cross-validation inside an estimator.
_ENOUGH_ROWS = 10
_LARGEST_FORCE = 1e15


class _RefitOracle(ApproximateOracle):
    owner: "ForcedRefit"

    def _model(self, rows: AnyArray, labels: Codes, weights: FloatArray) -> Hypothesis:
        if (labels == labels[0]).all():  # many classifiers refuse a single label
            return self.always(int(labels[0]))
        try:
            model = self.owner._fit(self.columns, rows, labels, weights)
        except ValueError:
            # Some need several rows of each label. Splitting a row keeps every loss the same.
            copies = -(-_ENOUGH_ROWS // np.bincount(labels)[labels])
            if copies.max() == 1:
                raise
            split = np.arange(len(labels)).repeat(copies)
            shares = (weights / copies)[split]
            model = self.owner._fit(self.columns, rows[split], labels[split], shares)
        return Fitted(self.owner, self.columns, model)

    def fit(self) -> Hypothesis:
        return self._model(self.sample.rows, self.sample.labels, self.float_weights)

    def challenge(self, row: AnyArray, label: int) -> Optimum | None:
        rows, labels, _ = self.sample
        weights = self.float_weights
        rows = stack_cells([rows, np.asarray(row)[None]])
        weights = np.append(weights, self.owner.force * weights.sum())
        others = set(range(len(self.owner.classes))) - {label}
        # Labels that the sample lacks are all alike, so only the first of those is tried.
        others -= set(sorted(others - set(labels.tolist()))[1:])
        found = []
        for other in sorted(others):
            try:
                model = self._model(rows, np.append(labels, other), weights)
            except ValueError:
                self.best()  # raises if the fault lies in the sample rather than the extra row
                continue
            found.append(self.if_avoids(model, row, label))
        return min(filter(None, found), key=attrgetter("loss"), default=None)


class ForcedRefit(EstimatorClass):
    """A scikit-learn classifier as an inexact stand-in for a hypothesis class.

    h_k is the classifier fitted to the weighted sample. For h'_k it is fitted again with x added
    as a heavy row, once per other label, and the best fit that really disagrees is kept. If none
    does, the gap is 0 and the row is queried.

    Parameters
    ----------
    estimator : classifier or Pipeline
        It must take ``sample_weight``. If ``fit`` takes only ``**kwargs``, trial fits decide
        whether it does, and with metadata routing a pipeline's last step must request it. It is
        cloned, and an unset ``random_state`` becomes 0. If it cannot fit the sample, the stream
        stops with its error.
    classes : sequence
        Two or more distinct labels.
    grid : Grid, optional
        Fit to ``grid.transform(X)`` in place of `X`. A tree then lies inside
        ``Trees(grid, classes, depth)`` of the same depth.
    force : float, default 2
        The extra row's weight, as a multiple of the sample's total.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> greedy = ForcedRefit(DecisionTreeClassifier(max_depth=1), ["no", "yes"])
    >>> rival = greedy([[1], [2], [3]], ["no", "yes", "yes"], forbid=([2], "yes"))
    >>> rival.predict([[1], [2], [3]]).tolist()
    ['no', 'no', 'yes']
    """

    def __init__(
        self, estimator: Any, classes: Iterable[Any], *, grid: Grid | None = None, force: float = 2
    ):
        super().__init__(estimator, classes, grid=grid)
        self.force = real_number("force", force, _LARGEST_FORCE)

    def oracle(self) -> ApproximateOracle:
        """Open an oracle with an empty sample."""
        return _RefitOracle(self)
