"""Options that several commands share, each group with the function that acts on it."""

import re
from argparse import ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable
from contextlib import suppress
from math import inf
from typing import Any

from msgspec.structs import replace

from hypothesis_classes import Grid, HypothesisClass
from hypothesis_classes._data import BINNINGS
from hypothesis_classes._support import Fields

from .._sheets import CsvSettings, TypedTable, read_table
from .._sheets.dates import ORDERS
from .._stream.algorithm.rules import IWAL
from .._support.kinds import KINDS

_NO_SETTINGS = CsvSettings()
_SOLVING_OPTIONS = ("depth", "count", "max_tests", "length", "max_points", "solver", "time_limit")
_RULE_CONSTANTS = ("c0", "c1", "c2", "floor")
_SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}
_DECIMAL_MARKS = {"point": ".", "comma": ","}


class Option:
    """One line of a command's help.

    `usage` is a name and a word for its value, as in "--bins N", and `more` goes to argparse. An
    option that has neither a value nor more is a switch. Unless it is given another type, N is a
    whole number from 1 up. Help that starts with "* " marks an option that may be repeated.
    """

    def __init__(self, usage: str, help: str, **more: Any):
        self.name, _, metavar = usage.partition(" ")
        if metavar:
            more["metavar"] = metavar
        if metavar == "N":
            more.setdefault("type", whole_number(1))
        if help.startswith("* "):
            more["action"] = "append"
        self.arguments = {"help": help} | (more or {"action": "store_true"})


def whole_number(minimum: int) -> Callable[[str], int]:
    """An option's type: a whole number of at least `minimum`."""

    def parse(text: str) -> int:
        if not re.fullmatch(r"[0-9](_?[0-9]){0,30}", text) or int(text) < minimum:
            raise ArgumentTypeError(f"{text!r} is not a whole number from {minimum} up")
        return int(text)

    return parse


def _positive_below(high: float) -> Callable[[str], float]:
    """An option's type: a number strictly between 0 and `high`."""

    def parse(text: str) -> float:
        with suppress(ValueError):
            if 0 < float(text) < high:
                return float(text)
        upper = f" and below {high:g}" * (high < inf)
        raise ArgumentTypeError(f"{text!r} is not a number above 0{upper}")

    return parse


def _tolerance(text: str) -> float:
    """An option's type: a number from 0 up."""
    return 0.0 if re.fullmatch(r"0+\.?0*", text) else _POSITIVE(text)


def _separator(text: str) -> str:
    separator = _SEPARATOR_NAMES.get(text, text)
    if len(separator) != 1 or separator in '"\r\n':
        raise ArgumentTypeError(f"{text!r} is not one character, tab or space")
    return separator


def _line_ranges(text: str) -> list[tuple[int, int]]:
    """An option's type: the first line of each run, and the line after its last."""
    runs = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*([0-9]+)(?:-([0-9]+))?\s*", part)
        if not (match and 0 < int(match[1]) <= (last := int(match[2] or match[1]))):
            raise ArgumentTypeError(f"{text!r} is not a list of lines such as 1-3,250")
        runs.append((int(match[1]), last + 1))
    return runs


SHARE = _positive_below(1)
_POSITIVE = _positive_below(inf)

FILE = Option("file FILE", "a CSV file or workbook; - for stdin")
TOLERANCE = Option(
    "--tolerance ERROR",
    "aim at a proof that no hypothesis is better on this table by more than this, such as 0.01",
    type=_tolerance,
)

# How a file is read: its cells, then their types too, and then also which columns to learn from.
READING_CELLS = [
    "reading the file (* may be repeated; iwal-exact --help has the rules)",
    Option("--worksheet NAME", "that of a workbook, if several could be the table"),
    Option("--separator CHAR", "one character, tab or space", type=_separator),
    Option("--encoding NAME", "such as utf-8, cp1250 or shift-jis"),
    Option(
        "--skip-lines LINES",
        "lines that are no part of the table, such as 1-3,250",
        type=_line_ranges,
        action="extend",
    ),
    Option("--missing WORD", "* one more spelling of a missing value"),
    Option("--not-missing WORD", "* a real value that looks missing, such as NA"),
]
READING_VALUES = [
    *READING_CELLS,
    Option(
        "--decimal {point,comma}",
        "the decimal mark",
        type=lambda text: _DECIMAL_MARKS.get(text, text),
        choices=_DECIMAL_MARKS.values(),
    ),
    Option("--dates", "the order of day, month and year in 01/02/03", choices=ORDERS),
]
READING = [
    *READING_VALUES,
    Option("--ignore COLUMN", "* do not learn from this column"),
    Option("--keep COLUMN", "* learn from it although it looks like an id"),
    Option("--categorical COLUMN", "* take its cells as categories, as written"),
]

CLASS = [
    "the hypothesis class (larger ones cost far more with each test: begin with few --bins)",
    Option("--class", "default stumps, which predict two labels", dest="kind", choices=KINDS),
    Option(
        "--bins N",
        "the most bins per numeric column (default 32)",
        type=whole_number(2),
        default=32,
    ),
    Option(
        "--binning",
        "balanced spends every bin, even on a mostly-zero column (default balanced)",
        choices=BINNINGS,
    ),
    Option("--depth N", "trees: the most tests on a path (default 2); implies trees"),
    Option("--count N", "intervals: the most intervals (default 1)"),
    Option("--max-tests N", "boxes and scorecards: the most tests (default 3 and 4)"),
    Option("--length N", "rule-lists: the most rules (default 3)"),
    Option("--max-points N", "scorecards: the most points for one test (default 2)"),
    Option(
        "--solver",
        "boxes, rule-lists and scorecards: how to find the same optima (default auto)",
        choices=["auto", "search", "cp-sat"],
    ),
    Option(
        "--time-limit SECONDS",
        "trees, boxes, rule-lists and scorecards: fail if one solve takes longer",
        type=_POSITIVE,
    ),
]

RULE = [
    "the query rule (by default IWAL, the paper's)",
    Option("--c0 C", "lower asks for fewer labels (default 0.1)", type=_POSITIVE),
    Option("--c1 C", "the formula's second constant (default 1)", type=_POSITIVE),
    Option("--c2 C", "the formula's third constant (default 1)", type=_POSITIVE),
    Option("--floor P", "the least query probability (default 0)", type=float),
    Option("--certified", "the theorems' constants, at delta = 0.05"),
]


def reading_settings(args: Namespace, old: CsvSettings = _NO_SETTINGS) -> CsvSettings:
    """The options for reading that were given, in place of `old` ones. Words for blanks add up."""
    given = _given(args, vars(args).keys() & CsvSettings.__struct_fields__)
    for name in given.keys() & {"missing", "not_missing"}:
        given[name] += getattr(old, name)
    return replace(old, **given)


def open_table(args: Namespace, every_row: bool = False) -> TypedTable:
    """Read the file. Its notes are complete once its columns have been taken."""
    settings = reading_settings(args)
    return TypedTable(read_table(args.file, [args.label], settings), settings, every_row)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _given(args: Namespace, names: Iterable[str]) -> Fields:
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def class_options(args: Namespace) -> list[str]:
    """The class's options that were given."""
    return [
        *["--class"] * bool(args.kind),
        *map(_flag, _given(args, ["binning", *_SOLVING_OPTIONS])),
    ]


def chosen_kind(args: Namespace) -> str:
    """The class's name. An option that the class does not take is an error."""
    kind = args.kind or ("stumps" if args.depth is None else "trees")
    for name in _given(args, _SOLVING_OPTIONS):
        takers = [other for other in KINDS if name in KINDS[other].arguments]
        if kind not in takers:
            raise ValueError(f"{_flag(name)} needs --class {' or '.join(takers)}, not {kind}")
    return kind


def build_class(
    args: Namespace, X: Any, classes: Iterable[Any], grid: Grid | None = None
) -> HypothesisClass:
    """The chosen class, on that grid or else on one made from the rows of `X`."""
    if grid is None:
        grid = Grid.from_data(X, args.bins, binning=args.binning or "balanced")
    return KINDS[chosen_kind(args)].build(grid, classes, vars(args))


def rule_options(args: Namespace) -> list[str]:
    """The rule's options that were given."""
    return [*map(_flag, _given(args, _RULE_CONSTANTS)), *["--certified"] * args.certified]


def build_rule(args: Namespace, H: HypothesisClass) -> IWAL:
    """The chosen rule."""
    constants = _given(args, _RULE_CONSTANTS)
    if args.certified and constants:
        raise ValueError(f"--certified sets the constants, so {rule_options(args)[0]} cannot")
    return IWAL.certified(H) if args.certified else IWAL(**constants)
