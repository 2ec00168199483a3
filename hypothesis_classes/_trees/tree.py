"""One decision tree."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._core.document import Field
from .._core.hypothesis import GridHypothesis
from .._core.sql import Case, SqlTable
from .._data.grid import Grid
from .._data.labels import Labels
from .._data.weights import scale_weights
from .._support.types import AnyArray, BoolArray

_INDENT = "    "


class Split(NamedTuple):
    """A test's number in the grid, and the nodes for the rows that pass it and fail it."""

    test: int
    passed: "Node"
    failed: "Node"


# A leaf is an index into the classes.
Node: TypeAlias = int | Split


def depth_of(node: Node) -> int:
    """The most tests on a path from a node."""
    return 1 + max(depth_of(node[1]), depth_of(node[2])) if isinstance(node, tuple) else 0


def leaves_of(node: Node) -> int:
    """The number of leaves under a node."""
    return leaves_of(node[1]) + leaves_of(node[2]) if isinstance(node, tuple) else 1


def tests_under(node: Node) -> list[int]:
    """The test of every split under a node."""
    if not isinstance(node, tuple):
        return []
    return [node[0], *tests_under(node[1]), *tests_under(node[2])]


def sql_of(node: Node, grid: Grid, table: SqlTable, labels: list[str]) -> Case | str:
    """The tree under a node in SQL."""
    if not isinstance(node, tuple):
        return labels[node]
    # SQLite's parser allows little nesting, so the larger side goes in the ELSE, which is flat.
    passed = leaves_of(node[1]) <= leaves_of(node[2])
    test, sides = table.test(grid, node[0], passed), node[1:] if passed else node[:0:-1]
    smaller, larger = (sql_of(child, grid, table, labels) for child in sides)
    return Case([(test, smaller)], larger)


def read_node(field: Field, grid: Grid, labels: Labels) -> Node:
    """A node from JSON: a label's index, or a list of a test and two nodes."""
    if not isinstance(field.content, list):
        return field.index(labels)
    test, passed, failed = field.each(lambda part: part, 3)
    return Split(test.index(grid), read_node(passed, grid, labels), read_node(failed, grid, labels))


def _percent(share: Fraction) -> str:
    """To one decimal, but 0% and 100% only if they are exact."""
    if share in (0, 1):
        return f"{float(share):.0%}"
    text = f"{float(share):.1%}"
    return {"0.0%": "<0.1%", "100.0%": ">99.9%"}.get(text, text)


@dataclass(frozen=True)
class Tree(GridHypothesis):
    """A decision tree. ``str()`` gives indented rules.

    Attributes
    ----------
    root : int or tuple
        A node. A leaf is an index into ``classes``. A split is the named tuple
        ``(test, passed, failed)``: a test's number in the grid, then two nodes.
    """

    _json_kind = "tree"

    root: Node

    @property
    def depth(self) -> int:
        """The most tests on a path; 0 for a single leaf."""
        return depth_of(self.root)

    @property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return leaves_of(self.root)

    def predict_encoded(self, rows: AnyArray) -> AnyArray:
        if not isinstance(self.root, tuple):
            return np.full(len(rows), self.root)
        return np.asarray(self._predictions(self.root, rows))

    def _predictions(self, node: Node, rows: AnyArray) -> AnyArray | int:
        if not isinstance(node, tuple):
            return node
        test, passed, failed = node
        branches = self._predictions(passed, rows), self._predictions(failed, rows)
        return np.where(self.grid.passes(rows, test), *branches)

    def predict_row(self, row: AnyArray) -> int:
        node, (column, low, high) = self.root, self.grid._tests
        while isinstance(node, tuple):
            test, passed, failed = node
            node = passed if low[test] <= row[column[test]] <= high[test] else failed
        return node

    def _tests_read(self) -> Sequence[int]:
        return tests_under(self.root)

    def describe(self, X: Any, y: Any, weights: Any = None) -> str:
        """The rules, with the rows that reach each leaf and the share of them that it gets wrong.

        Parameters
        ----------
        X : array of shape (rows, columns), DataFrame, or list of rows
        y : sequence of shape (rows,)
        weights : sequence of shape (rows,), optional
            Errors are then shares of the weight. Give a learner's sample with its weights.

        Returns
        -------
        str
        """
        notes = (f"  ({note})" for note in self._leaf_notes(X, y, weights))
        return self._rules(notes)

    def _leaf_notes(self, X: Any, y: Any, weights: Any) -> list[str]:
        """Each leaf's rows and error, passing leaves first."""
        rows, labels = self.grid._layout.read(X), self.labels.encode(y)
        if len(labels) != len(rows):
            raise ValueError(f"y has {len(labels)} labels, but X has {len(rows)} rows")
        scaled, codes = scale_weights(weights, len(rows)), self.grid._encode(rows)

        def notes(node: Node, reached: BoolArray) -> list[str]:
            if isinstance(node, tuple):
                passed = self.grid.passes(codes, node[0])
                return notes(node[1], reached & passed) + notes(node[2], reached & ~passed)
            count, total = int(reached.sum()), scaled.total(reached)
            note = f"{count:,} row{'s' * (count != 1)}"
            if total:
                note += f", {_percent(scaled.total(reached & (labels != node)) / total)} wrong"
            return [note]

        return notes(self.root, np.ones(len(rows), np.bool_))

    def plot(self, ax: Any = None, *, X: Any = None, y: Any = None, weights: Any = None) -> Any:
        """Draw the tree. This needs the ``plot`` extra.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            By default, those of a new figure sized to fit.
        X, y, weights : optional
            Data, as `describe` takes it, to show each leaf's rows and error on.

        Returns
        -------
        matplotlib.axes.Axes
        """
        from .plot import draw

        if (X is None) != (y is None) or (X is None and weights is not None):
            raise TypeError("to show the leaves' rows and errors, give both X and y")
        return draw(self, ax, None if X is None else self._leaf_notes(X, y, weights))

    def _sql_rule(self, table: SqlTable, labels: list[str]) -> Case | str:
        return sql_of(self.root, self.grid, table, labels)

    @staticmethod
    def _read_rule(rule: Field, grid: Grid, labels: Labels) -> tuple[Any, ...]:
        return (read_node(rule["root"], grid, labels),)

    def __str__(self) -> str:
        return self._rules(itertools.repeat(""))

    def _rules(self, notes: Iterator[str]) -> str:
        if not isinstance(self.root, tuple):
            return f"always {self.label_text(self.root)}{next(notes)}"
        return "\n".join(self._lines(self.root, "", notes))

    def _lines(self, node: Node, indent: str, notes: Iterator[str]) -> Iterator[str]:
        if not isinstance(node, tuple):
            yield indent + self.label_text(node) + next(notes)
            return
        test, passed, failed = node
        yield f"{indent}if {self.grid.describe(test)}:"
        yield from self._lines(passed, indent + _INDENT, notes)
        yield f"{indent}else:{self.grid._missing_note('also', test)}"
        yield from self._lines(failed, indent + _INDENT, notes)
