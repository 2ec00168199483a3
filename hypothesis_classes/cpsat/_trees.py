"""Trees of depth 2 as a CP-SAT model, whose search shares no code with the compiled tree solver."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

from .._core.hypothesis import GridHypothesis, Hypothesis
from .._data.grid import Grid
from .._support.types import BoolArray
from .._trees.tree import Node, Split, Tree
from ._formulation import Formulation
from ._parts import Choice, any_of, if_else, new_choice, where

if TYPE_CHECKING:
    from ortools.sat.python.cp_model import CpModel, LiteralT


class ShallowTree(Tree):
    """A hypothesis of `TreeFormulation`. Pickles and JSON know it by this name."""

    _json_kind = "shallow tree"


class _Variables(NamedTuple):
    """The root and its children each choose a test, or last, none: then every row fails."""

    n_splits: Any
    splits: list[Choice]
    leaves: list[Choice]


class TreeFormulation(Formulation):
    """Every tree of depth at most 2, solved by CP-SAT.

    It holds the same functions as ``Trees(grid, classes, depth=2)`` and is far slower: its use
    is to check that class independently. Among equal losses, fewer splits win.

    Parameters
    ----------
    grid : Grid
    classes : sequence
        Two or more distinct labels.
    time_limit : float, optional
        Seconds for one solve, after which it raises `UnprovenError`. By default, no limit.
    """

    _has_constants = True
    _parts_per_test = 11

    def __init__(self, grid: Grid, classes: Iterable[Any], *, time_limit: float | None = None):
        super().__init__(grid, classes, time_limit=time_limit)
        self._require_model_fits(0)

    @property
    def size(self) -> int:
        """The leaves, and each test with each pair of trees of depth at most 1."""
        n_classes = len(self.classes)
        n_tests = len(self.grid)
        return n_classes + n_tests * (n_classes + n_tests * n_classes**2) ** 2

    def _allows(self, hypothesis: GridHypothesis) -> bool:
        return isinstance(hypothesis, ShallowTree)

    def _nodes(self, depth: int) -> Iterator[Node]:
        yield from range(len(self.classes))
        for test in range(len(self.grid) if depth else 0):
            for children in product(self._nodes(depth - 1), repeat=2):
                yield Split(test, *children)

    def __iter__(self) -> Iterator[Hypothesis]:
        return (ShallowTree(self.grid, self.labels, root) for root in self._nodes(2))

    def variables(self, model: "CpModel") -> _Variables:
        """Three tests and four labels."""
        root, *children = splits = [new_choice(model, len(self.grid) + 1) for _ in range(3)]
        leaves = [new_choice(model, len(self.classes)) for _ in range(4)]
        n_splits = model.new_int_var(0, 3, "")
        model.add(n_splits + sum(split.flags[-1] for split in splits) == 3)
        for child, passed, failed in zip(children, leaves[::2], leaves[1::2], strict=True):
            is_leaf = child.flags[-1]
            model.add_implication(root.flags[-1], is_leaf)
            model.add(passed.value == failed.value).only_enforce_if(is_leaf)
            model.add(passed.value != failed.value).only_enforce_if(~is_leaf)
        for child, test in product(children, range(len(self.grid))):
            model.add_at_most_one(root.flags[test], child.flags[test])
        return _Variables(n_splits, splits, leaves)

    def predicts(
        self, model: "CpModel", variables: _Variables, passed: BoolArray, label: int
    ) -> "LiteralT":
        """The label of the leaf that the row reaches."""
        root, left, right = (any_of(model, where(s.flags, passed)) for s in variables.splits)
        leaves = [leaf.flags[label] for leaf in variables.leaves]
        return if_else(
            model, root, if_else(model, left, *leaves[:2]), if_else(model, right, *leaves[2:])
        )

    def decode(self, values: _Variables) -> Hypothesis:
        """The tree with these values of the variables."""

        def node(split: Choice, passed: Node, failed: Node) -> Node:
            return failed if split.flags[-1] else Split(split.value, passed, failed)

        root, left, right = values.splits
        labels = [leaf.value for leaf in values.leaves]
        tree = node(root, node(left, *labels[:2]), node(right, *labels[2:]))
        return ShallowTree(self.grid, self.labels, tree)
