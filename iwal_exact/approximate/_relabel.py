"""The heuristic of the paper's experiments: a greedy tree, with the leaf at x relabelled."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hypothesis_classes import Grid, Hypothesis, Optimum
from hypothesis_classes._support import AnyArray, IntArray, require

from ._base import ApproximateOracle
from ._estimators import EstimatorClass, Fitted, features, one_line


@dataclass(frozen=True, eq=False)
class LabelledTree(Fitted):
    """A fitted tree's splits, a label index per node, and the leaf that was changed, if any."""

    node_labels: AnyArray
    changed: int | None = None

    def leaves(self, rows: AnyArray) -> Any:
        return self.model.apply(features(self.columns, rows))

    def predict_encoded(self, rows: AnyArray) -> AnyArray:
        return self.node_labels[self.leaves(rows)]  # type: ignore[no-any-return]

    def __str__(self) -> str:
        if self.changed is None:
            return super().__str__()
        label = self.owner.classes[self.node_labels[self.changed]]
        return f"{one_line(self.model)} with leaf {self.changed} relabelled {label!r} (inexact)"


class _RelabellingOracle(ApproximateOracle):
    owner: "RelabelledTree"
    _tree: LabelledTree
    _node_weights: IntArray

    def fit(self) -> Hypothesis:
        rows, labels, weights = self.sample
        owner = self.owner
        model = owner._fit(self.columns, rows, labels, self.float_weights)
        node_labels = owner._indices(model.classes_)[model.tree_.value[:, 0].argmax(axis=1)]
        self._tree = tree = LabelledTree(owner, self.columns, model, node_labels)
        self._node_weights = np.zeros((len(node_labels), len(owner.classes)), np.int64)
        np.add.at(self._node_weights, (tree.leaves(rows), labels), weights)
        return tree

    def challenge(self, row: AnyArray, label: int) -> Optimum:
        best = self.best()
        tree = self._tree
        leaf = int(tree.leaves(row[None])[0])
        if tree.node_labels[leaf] != label:
            return best
        weights = self._node_weights[leaf].tolist()  # of the leaf's rows, by their label
        now_right = weights[label]
        weights[label] = -1  # so that the heaviest is another label
        other = weights.index(max(weights))
        node_labels = tree.node_labels.copy()
        node_labels[leaf] = other
        rival = replace(tree, node_labels=node_labels, changed=leaf)
        return Optimum(rival, best.loss + now_right - weights[other])


class RelabelledTree(EstimatorClass):
    """A greedy decision tree as an inexact stand-in for a hypothesis class.

    h_k is the tree fitted to the weighted sample. h'_k is the same tree with the leaf at x given
    its next heaviest label, so it always disagrees and needs no second fit.

    Parameters
    ----------
    estimator : DecisionTreeClassifier
        It is cloned, and an unset ``random_state`` becomes 0.
    classes : sequence
        Two or more distinct labels.
    grid : Grid, optional
        Fit to ``grid.transform(X)`` in place of `X`. Both trees then lie inside
        ``Trees(grid, classes, depth)`` of the same depth.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> greedy = RelabelledTree(DecisionTreeClassifier(max_depth=1), ["no", "yes"])
    >>> rival = greedy([[1], [2], [3]], ["no", "yes", "yes"], forbid=([2], "yes"))
    >>> rival.predict([[1], [2], [3]]).tolist()
    ['no', 'no', 'no']
    """

    def __init__(self, estimator: Any, classes: Iterable[Any], *, grid: Grid | None = None):
        if not isinstance(estimator, require("sklearn.tree", "sklearn").DecisionTreeClassifier):
            raise TypeError(
                f"estimator must be a DecisionTreeClassifier, got {estimator!r}; "
                "ForcedRefit takes any classifier"
            )
        super().__init__(estimator, classes, grid=grid)

    def oracle(self) -> ApproximateOracle:
        """Open an oracle with an empty sample."""
        return _RelabellingOracle(self)
