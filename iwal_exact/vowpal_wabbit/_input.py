"""What Vowpal Wabbit is given: options that are safe, and rows as text."""

import datetime
import numbers
import shlex
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from hypothesis_classes._data import Layout, Rows, is_missing, plain
from hypothesis_classes._support import require

# Without --no_daemon, --active listens on every network interface.
SIMULATION = ("--active", "--simulation", "--no_daemon", "--quiet")
# Only options that shape the model pass, so that none can open a socket or a file.
_SWITCHES = {"adaptive", "adax", "invariant", "normalized", "sgd", "noconstant", "direct"}
_VALUED = {
    *("learning_rate", "power_t", "initial_t", "l1", "l2", "loss_function"),
    *("quadratic", "cubic", "interactions", "bit_precision", "min_prediction", "max_prediction"),
}
_SHORT = {"-l": "--learning_rate", "-q": "--quadratic", "-b": "--bit_precision"}
LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


def checked_arguments(arguments: str | Sequence[str]) -> list[str]:
    """The arguments as ``--name=value``, where no value can be taken for another option."""
    words = iter(shlex.split(arguments) if isinstance(arguments, str) else map(str, arguments))
    checked = []
    for word in words:
        option, equals, value = _SHORT.get(word, word).partition("=")
        name = option[2:] if option.startswith("--") else None
        if option in SIMULATION and not equals:
            continue
        if name in _SWITCHES and not equals:
            checked.append(option)
        elif name in _VALUED:
            value = value if equals else next(words, "")
            if len(value.split()) != 1 or value.startswith("--"):
                raise ValueError(f"arguments: {option} needs one value, got {value!r}")
            checked.append(f"{option}={value}")
        else:
            allowed = ", ".join(f"--{known}" for known in sorted(_SWITCHES | _VALUED))
            raise ValueError(
                f"arguments: {word!r} is refused, so that Vowpal Wabbit never listens on a "
                f"socket or opens a file; the options allowed are {allowed}"
            )
    _check_clipping(option_values(checked))
    return checked


def option_values(arguments: Sequence[str]) -> dict[str, str]:
    """Checked arguments by option; a switch has the empty value."""
    return {name: value for name, _, value in (word.partition("=") for word in arguments)}


def _check_clipping(given: dict[str, str]) -> None:
    """Given one bound, Vowpal Wabbit leaves the other at 0, where the label changes."""
    bounds = "--min_prediction", "--max_prediction"
    if given.keys().isdisjoint(bounds):
        return
    low, high = (np.float32(given.get(name, "0")) for name in bounds)
    if not low < 0 < high:
        raise ValueError(
            "arguments: give both --min_prediction, below 0, and --max_prediction, above 0, or "
            f"neither; scores clipped to [{low:g}, {high:g}] cannot learn both labels"
        )


def start(command: Sequence[str]) -> Any:
    """A workspace."""
    vw = require("vowpalwabbit", "vw")
    try:
        return vw.Workspace(arg_list=list(command))
    except RuntimeError as error:
        raise ValueError(f"Vowpal Wabbit refused {shlex.join(command)}: {error}") from None


def degree_of(arguments: Sequence[str]) -> int:
    """How many of our features the longest interaction multiplies."""
    terms = (
        value
        for option, _, value in (argument.partition("=") for argument in arguments)
        if option in ("--quadratic", "--cubic", "--interactions")
    )
    return max((len(term) for term in terms if set(term) <= set("x:")), default=1)


class Features:
    """Rows in Vowpal Wabbit's text format. Categories are numbered, so no text is parsed."""

    def __init__(self, layout: Layout, degree: int) -> None:
        self.layout, self.degree = layout, degree
        self.peak = 0.0  # the largest number in the latest line
        self._categories: dict[tuple[int, Hashable], int] = {}

    def lines(self, rows: Rows, learning: bool) -> Iterator[str]:
        for block in rows.blocks(rows.width):
            for position, row in enumerate(block.values(), block.start):
                yield self.line(position, row, learning)

    def line(self, position: int, row: Iterable[Any], learning: bool) -> str:
        self.peak = 0.0
        words = (self._word(position, j, cell, learning) for j, cell in enumerate(row))
        return "|x " + " ".join(words)

    def _word(self, position: int, column: int, cell: Any, learning: bool) -> str:
        if is_missing(cell):
            return ""
        if isinstance(cell, datetime.date | np.datetime64):
            raise TypeError(f"row {position}, column {column} holds a date; convert it to a number")
        if isinstance(cell, numbers.Number | np.bool_):
            number = plain(cell)
            # Learning squares each feature, and an interaction is a product of several.
            limit = LARGEST_FLOAT32 ** (1 / (self.degree * (2 if learning else 1)))
            if abs(number) > limit:
                raise ValueError(
                    f"row {position}, column {column} holds {number!r}, which overflows Vowpal "
                    f"Wabbit's 32-bit floats; scale the column to well below {limit:.2g}"
                )
            number = float(number)
            self.peak = max(self.peak, abs(number))
            return f"n{column}:{number:.9g}"
        if learning:
            self._categories.setdefault((column, cell), len(self._categories))
        number = self._categories.get((column, cell), -1)
        return "" if number < 0 else f"c{number}"
