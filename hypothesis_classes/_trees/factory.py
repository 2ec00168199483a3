"""Turns a search's result into a `Tree`, an `Optimum` or an `UnprovenError`."""

from dataclasses import dataclass

from .._core.hypothesis import Hypothesis
from .._core.oracle import Optimum, UnprovenError
from .._data.grid import Grid
from .._data.labels import Labels
from .._support.types import Codes
from .search import NO_LABEL
from .solver import Searcher, TreeBuilder
from .tree import Node, Split, Tree
from .workspace import Subproblem


@dataclass(frozen=True)
class TreeFactory:
    """Makes the trees of one class, from its grid, labels and options."""

    grid: Grid
    labels: Labels
    progress: bool
    middle: bool

    def tree(self, root: Node) -> Tree:
        """The tree with this root."""
        return Tree(self.grid, self.labels, root)

    def optimum(
        self, searcher: Searcher, row: Codes, avoided: int, builder: TreeBuilder | None = None
    ) -> Optimum:
        """The best tree that avoids a label at a row, from a new builder unless one is given."""
        builder = builder or TreeBuilder(searcher, row, avoided)
        loss, root = builder.found
        if not builder.proven:
            raise unproven(searcher, self.tree(root), loss, builder.lower_bound)
        if self.middle:
            root = _centred(searcher, searcher.question(row, avoided), root)
        return Optimum(self.tree(root), loss)


def unproven(searcher: Searcher, tree: Hypothesis, loss: int, lower_bound: int) -> UnprovenError:
    """The error of a search that ran out of time."""
    reason = f"the tree search passed its time limit of {searcher.time_limit:g} s"
    return UnprovenError(reason, tree, loss, lower_bound)


def _centred(searcher: Searcher, question: Subproblem, node: Node) -> Node:
    """Move each threshold to the middle of those that split its node's rows alike."""
    if not isinstance(node, tuple):
        return node
    path, _, row, avoided = question
    (column, low, high), (test, passed, failed) = searcher.tests, node
    code = int(row[column[test]])
    near, middle = bool(low[test] <= code <= high[test]), test
    if not low[column == column[test]].any():  # categories have no middle
        last = searcher.last_alike(path, test)
        if avoided != NO_LABEL and not near:
            last = min(last, test + code - 1 - int(high[test]))
        middle = (test + last) // 2

    def branch(side: bool, child: Node) -> Node:
        barred = avoided if side == near else NO_LABEL
        return _centred(searcher, Subproblem((*path, 2 * test + side), 0, row, barred), child)

    return Split(middle, branch(True, passed), branch(False, failed))
