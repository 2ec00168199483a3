"""What Vowpal Wabbit is given: options that are safe, and rows as text."""

import re
import shlex
from collections.abc import Hashable, Iterator, Sequence
from datetime import date
from numbers import Number
from typing import Any

import numpy as np

from hypothesis_classes._data import Layout, Rows, is_missing, plain
from hypothesis_classes._support import require

# Without --no_daemon, --active listens on every network interface.
SIMULATION = ("--active", "--simulation", "--no_daemon", "--quiet")
# Only options that shape the model pass, so that none can open a socket or a file.
_SWITCHES = {
    "--adaptive",
    "--adax",
    "--invariant",
    "--normalized",
    "--sgd",
    "--noconstant",
    "--direct",
}
_VALUED = {
    "--learning_rate",
    "--power_t",
    "--initial_t",
    "--l1",
    "--l2",
    "--loss_function",
    "--quadratic",
    "--cubic",
    "--interactions",
    "--bit_precision",
    "--min_prediction",
    "--max_prediction",
}
_SHORT = {"-l": "--learning_rate", "-q": "--quadratic", "-b": "--bit_precision"}
LARGEST_FLOAT32 = float(np.finfo(np.float32).max)
Arguments = str | Sequence[str]


def checked_arguments(arguments: Arguments) -> list[str]:
    """The arguments as ``--name=value``, where no value can be taken for another option."""
    words = iter(shlex.split(arguments) if isinstance(arguments, str) else map(str, arguments))
    checked = []
    for word in words:
        option, equals, value = _SHORT.get(word, word).partition("=")
        if option in SIMULATION and not equals:
            continue
        if option in _SWITCHES and not equals:
            checked.append(option)
        elif option in _VALUED:
            value = value if equals else next(words, "")
            if len(value.split()) != 1 or value.startswith("--"):
                raise ValueError(f"arguments: {option} needs one value, got {value!r}")
            checked.append(f"{option}={value}")
        else:
            allowed = ", ".join(sorted(_SWITCHES | _VALUED))
            raise ValueError(
                f"arguments: {word!r} is refused, so that Vowpal Wabbit never listens on a "
                f"socket or opens a file; the options allowed are {allowed}"
            )
    given = option_values(checked)
    bounds = "--min_prediction", "--max_prediction"
    if given.keys() & bounds:
        # Given one bound, Vowpal Wabbit leaves the other at 0, where the label changes.
        low, high = (np.float32(given.get(name, 0)) for name in bounds)
        if not low < 0 < high:
            raise ValueError(
                "arguments: give both --min_prediction, below 0, and --max_prediction, above 0, or "
                f"neither; scores clipped to [{low:g}, {high:g}] cannot learn both labels"
            )
    return checked


def option_values(arguments: Sequence[str]) -> dict[str, str]:
    """Checked arguments by option; a switch has the empty value."""
    return dict(word.partition("=")[::2] for word in arguments)


def start(command: Sequence[str]) -> Any:
    """A workspace."""
    vw = require("vowpalwabbit", "vw")
    try:
        return vw.Workspace(arg_list=list(command))
    except RuntimeError as error:
        raise ValueError(f"Vowpal Wabbit refused {shlex.join(command)}: {error}") from None


def degree_of(arguments: Sequence[str]) -> int:
    """How many of our features the longest interaction multiplies."""
    terms = re.findall(r"--(?:quadratic|cubic|interactions)=([x:]+)(?!\S)", " ".join(arguments))
    return max(map(len, terms), default=1)


def check_magnitude(number: float, power: int, where: str) -> None:
    """Refuse a number that Vowpal Wabbit cannot raise to that power."""
    limit = LARGEST_FLOAT32 ** (1 / power)
    if abs(number) > limit:
        raise ValueError(
            f"{where} holds {number!r}, which overflows Vowpal Wabbit's 32-bit floats; scale the "
            f"column to well below {limit:.2g}"
        )


class Features:
    """Rows in Vowpal Wabbit's text format. Categories are numbered, so no text is parsed."""

    def __init__(self, layout: Layout, degree: int):
        self.layout = layout
        self.degree = degree
        self._categories: dict[tuple[int, Hashable], int] = {}

    def lines(self, rows: Rows, learning: bool) -> Iterator[tuple[str, float]]:
        """Each row as text, with its largest number."""
        for block in rows.blocks(rows.width):
            for position, row in enumerate(block.values(), block.start):
                yield self._line(row, f"row {position}", learning)

    def _line(self, row: Any, where: str, learning: bool) -> tuple[str, float]:
        # Learning squares each feature, and an interaction is a product of several.
        power = self.degree * (2 if learning else 1)
        line = "|x"
        peak = 0.0
        for column, cell in enumerate(row):
            if is_missing(cell):
                continue
            if isinstance(cell, (date, np.datetime64)):
                raise TypeError(f"{where}, column {column} holds a date; convert it to a number")
            if isinstance(cell, (Number, np.bool_)):
                number = plain(cell)
                check_magnitude(number, power, f"{where}, column {column}")
                peak = max(peak, abs(float(number)))
                line += f" n{column}:{float(number):.9g}"
            elif learning or (column, cell) in self._categories:
                line += f" c{self._categories.setdefault((column, cell), len(self._categories))}"
        return line, peak
