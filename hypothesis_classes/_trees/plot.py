"""Drawing a tree."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol, TypeAlias

from .._data.grid import Grid
from .._support.optional import require

_FONT_POINTS = 9
_INCHES_PER_CHARACTER = 0.085
_INCHES_PER_LEVEL, _INCHES_PER_NOTE = 0.9, 0.2
_MOST_INCHES = 200
_MARGIN_CHARACTERS = 4

# A leaf's label, or a test and the nodes for the rows that pass it and fail it.
Node: TypeAlias = "int | tuple[int, Node, Node]"


class Drawable(Protocol):
    """What a drawing needs of a tree."""

    @property
    def grid(self) -> Grid:
        """The tests."""

    @property
    def root(self) -> Node:
        """The top node."""

    @property
    def depth(self) -> int:
        """The most tests on a path."""

    def label_text(self, index: int) -> str:
        """A leaf's caption."""


class _Box(NamedTuple):
    """A node's caption, a leaf's label, the nodes below, their characters, and the word for no."""

    caption: str
    label: int | None
    below: tuple["_Box", ...]
    room: int
    failing: str


def _boxes(tree: Drawable, node: Node, notes: Iterator[str]) -> _Box:
    if isinstance(node, tuple):
        caption, label = tree.grid.describe(node[0]), None
        below = tuple(_boxes(tree, child, notes) for child in node[1:])
    else:
        caption, label, below = tree.label_text(node) + next(notes, ""), node, ()
    own = max(map(len, caption.split("\n"))) + _MARGIN_CHARACTERS
    hides = isinstance(node, tuple) and tree.grid._missing_note("also", node[0])
    failing = "no or\nmissing" if hides else "no"
    return _Box(caption, label, below, max(own, sum(box.room for box in below)), failing)


def draw(tree: Drawable, ax: Any, notes: list[str] | None) -> Any:
    """Draw a tree with its root on top, passing rows to the left, and a note in each leaf."""
    colours = require("matplotlib", "plot").colormaps["Set3"]
    top = _boxes(tree, tree.root, ("\n" + note.replace(", ", "\n") for note in notes or ()))
    width, levels = top.room, tree.depth + 1
    if ax is None:
        inches = min(max(width * _INCHES_PER_CHARACTER, 2), _MOST_INCHES)
        size = inches, levels * (_INCHES_PER_LEVEL + _INCHES_PER_NOTE * bool(notes))
        ax = require("matplotlib.pyplot", "plot").figure(figsize=size).add_axes((0, 0, 1, 1))
    ax.set(xlim=(0, width), ylim=(levels - 0.5, -0.5))
    ax.set_axis_off()
    points = _FONT_POINTS * min(ax.bbox.width / ax.figure.dpi / width / _INCHES_PER_CHARACTER, 1)

    def write(x: float, y: float, text: str, **box: Any) -> None:
        plain = {"parse_math": False, "usetex": False}
        ax.text(x, y, text, ha="center", va="center", size=points, bbox=box, **plain)

    def place(node: _Box, left: float, right: float, level: int) -> None:
        middle, fill = (left + right) / 2, "white"
        if node.label is None:
            first, second = (child.room for child in node.below)
            cut = left + (right - left) * first / (first + second)
            for child, start, stop, word in (
                (node.below[0], left, cut, "yes"),
                (node.below[1], cut, right, node.failing),
            ):
                below = (start + stop) / 2
                ax.plot([middle, below], [level, level + 1], color="0.5", linewidth=1)
                write((middle + below) / 2, level + 0.5, word, fc="white", ec="none", pad=1)
                place(child, start, stop, level + 1)
        else:
            fill = colours(node.label % colours.N)
        write(middle, level, node.caption, boxstyle="round,pad=0.4", fc=fill, ec="0.3")

    place(top, 0, width, 0)
    return ax
