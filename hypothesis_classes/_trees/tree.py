"""One decision tree: its predictions, and its forms as text, SQL, JSON and a picture."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from .._core.document import Field
from .._core.hypothesis import GridHypothesis
from .._core.sql import Case, Sql, SqlTable, label_literals
from .._data.grid import Grid
from .._data.labels import Labels
from .._data.weights import read_sample
from .._support.optional import require
from .._support.types import AnyArray, BoolArray

_INDENT = "    "
_FONT_POINTS = 9
_INCHES_PER_CHARACTER = 0.085
_INCHES_PER_LEVEL = 0.9
_INCHES_PER_NOTE = 0.2
_MOST_INCHES = 200
_MARGIN_CHARACTERS = 4


class Split(NamedTuple):
    """A test's number in the grid, and the nodes for the rows that pass it and fail it."""

    test: int
    passed: "Node"
    failed: "Node"


# A leaf is an index into the classes.
Node = int | Split


class ScoredTree(NamedTuple):
    """A tree and its loss."""

    loss: int
    root: Node


def depth_of(node: Node) -> int:
    """The most tests on a path from a node."""
    return 1 + max(depth_of(node[1]), depth_of(node[2])) if isinstance(node, tuple) else 0


def _tests_under(node: Node) -> list[int]:
    """The test of every split under a node."""
    if not isinstance(node, tuple):
        return []
    return [node[0], *_tests_under(node[1]), *_tests_under(node[2])]


def _percent(share: Fraction) -> str:
    """To one decimal, but 0% and 100% only if they are exact."""
    if share in (0, 1):
        return f"{float(share):.0%}"
    text = f"{float(share):.1%}"
    return {"0.0%": "<0.1%", "100.0%": ">99.9%"}.get(text, text)


@dataclass(frozen=True)
class Tree(GridHypothesis):
    """A decision tree. ``str()`` gives it as nested ifs.

    To make a tree of your own on the same grid, use ``dataclasses.replace(tree, root=...)``.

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
        return len(_tests_under(self.root)) + 1

    def predict_encoded(self, rows: AnyArray) -> AnyArray:
        return np.full(len(rows), self._at_leaves(rows, self.root, 0))

    def _regions(self, rows: AnyArray) -> AnyArray:
        return np.full(len(rows), self._at_leaves(rows, self.root, 1))

    def _at_leaves(self, rows: AnyArray, node: Node, place: int) -> AnyArray | int:
        """Each row's leaf under a node, by its place as in a heap; or its label, if `place` is 0.

        A recursive closure would be a reference cycle, and keep the rows and the grid alive.
        """
        if not isinstance(node, tuple):
            return place or node
        passed = self._at_leaves(rows, node[1], 2 * place)
        failed = self._at_leaves(rows, node[2], place and 2 * place + 1)
        return failed + self.grid.passes(rows, node[0]) * (passed - failed)  # with no branch

    def predict_row(self, row: AnyArray) -> int:
        node = self.root
        while isinstance(node, tuple):
            test, passed, failed = node
            node = passed if self.grid._tests.passes(row, test) else failed
        return node

    def _tests_read(self) -> Sequence[int]:
        return _tests_under(self.root)

    def describe(self, X: Any, y: Any, weights: Any = None) -> str:
        """The tree as text, with the rows that reach each leaf and its error on them.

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
        return self._rules(self.root, (f"  ({note})" for note in self._leaf_notes(X, y, weights)))

    def _leaf_notes(self, X: Any, y: Any, weights: Any) -> list[str]:
        """Each leaf's rows and error, passing leaves first."""
        rows, labels, scaled = read_sample(self.grid._layout, self.labels, X, y, weights)
        codes = self.grid._encode(rows)

        def notes(node: Node, reached: BoolArray) -> list[str]:
            if isinstance(node, tuple):
                passed = self.grid.passes(codes, node[0])
                return notes(node[1], reached & passed) + notes(node[2], reached & ~passed)
            count = int(reached.sum())
            total = scaled.total(reached)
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
        if (X is None) != (y is None) or (X is None and weights is not None):
            raise TypeError("to show the leaves' rows and errors, give both X and y")
        return _draw(self, ax, None if X is None else self._leaf_notes(X, y, weights))

    def _sql(self, table: SqlTable) -> Sql:
        labels = label_literals(self.labels.classes)

        def sql(node: Node) -> Sql:
            if not isinstance(node, tuple):
                return labels[node]
            test, passed, failed = node
            # SQLite's parser allows little nesting, so the larger side goes in the flat ELSE.
            if len(_tests_under(passed)) <= len(_tests_under(failed)):
                return Case([(table.test(self.grid, test), sql(passed))], sql(failed))
            return Case([(table.test(self.grid, test, False), sql(failed))], sql(passed))

        return sql(self.root)

    @staticmethod
    def _read_field(rule: Field, name: str, grid: Grid, labels: Labels) -> Node:
        def node(field: Field) -> Node:
            """From a label's index, or a list of a test and two nodes."""
            if not isinstance(field.content, list):
                return field.index(labels)
            test, passed, failed = field.each(lambda part: part, 3)
            return Split(test.index(grid), node(passed), node(failed))

        return node(rule[name])

    def __str__(self) -> str:
        return self._rules(self.root, repeat(""))

    def _rules(self, node: Node, notes: Iterator[str], indent: str = "") -> str:
        """The text of a node, with the next of the `notes` after each leaf."""
        if not isinstance(node, tuple):
            return (indent or "always ") + self.label_text(node) + next(notes)
        test, passed, failed = node
        return (
            f"{indent}if {self.grid.describe(test)}:\n"
            f"{self._rules(passed, notes, indent + _INDENT)}\n"
            f"{indent}else:{self.grid._missing_note('also', test)}\n"
            f"{self._rules(failed, notes, indent + _INDENT)}"
        )


class _Box(NamedTuple):
    """A node in a picture."""

    node: Any
    caption: str
    below: list["_Box"]
    room: int  # its width with all that is below it, in characters


def _boxes(tree: Tree, node: Node, notes: Iterator[str]) -> _Box:
    if isinstance(node, tuple):
        caption = tree.grid.describe(node[0])
        below = [_boxes(tree, child, notes) for child in node[1:]]
    else:
        caption = tree.label_text(node) + next(notes, "")
        below = []
    own = max(map(len, caption.split("\n"))) + _MARGIN_CHARACTERS
    return _Box(node, caption, below, max(own, sum(box.room for box in below)))


def _draw(tree: Tree, ax: Any, notes: list[str] | None) -> Any:
    """Draw a tree with its root on top, passing rows to the left, and a note in each leaf."""
    colours = require("matplotlib", "plot").colormaps["Set3"]
    top = _boxes(tree, tree.root, ("\n" + note.replace(", ", "\n") for note in notes or ()))
    width = top.room
    levels = tree.depth + 1
    if ax is None:
        inches = min(max(width * _INCHES_PER_CHARACTER, 2), _MOST_INCHES)
        size = inches, levels * (_INCHES_PER_LEVEL + _INCHES_PER_NOTE * bool(notes))
        ax = require("matplotlib.pyplot", "plot").figure(figsize=size).add_axes((0, 0, 1, 1))
    ax.set(xlim=(0, width), ylim=(levels - 0.5, -0.5))
    ax.set_axis_off()
    points = _FONT_POINTS * min(ax.bbox.width / ax.figure.dpi / width / _INCHES_PER_CHARACTER, 1)

    def write(x: float, y: float, text: str, **box: Any) -> None:
        ax.text(
            x,
            y,
            text,
            ha="center",
            va="center",
            size=points,
            bbox=box,
            parse_math=False,
            usetex=False,
        )

    def place(box: _Box, left: float, right: float, level: int) -> None:
        middle = (left + right) / 2
        if box.below:
            passed, failed = box.below
            cut = left + (right - left) * passed.room / (passed.room + failed.room)
            no = "no or\nmissing" if tree.grid._missing_note("also", box.node[0]) else "no"
            for child, start, stop, word in (passed, left, cut, "yes"), (failed, cut, right, no):
                below = (start + stop) / 2
                ax.plot([middle, below], [level, level + 1], color="0.5", linewidth=1)
                write((middle + below) / 2, level + 0.5, word, fc="white", ec="none", pad=1)
                place(child, start, stop, level + 1)
        fill = "white" if box.below else colours(box.node % colours.N)
        write(middle, level, box.caption, boxstyle="round,pad=0.4", fc=fill, ec="0.3")

    place(top, 0, width, 0)
    return ax
