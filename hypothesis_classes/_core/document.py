"""A member's JSON. Nothing in a version may change: new content gets a new version."""

import json
import reprlib
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf
from typing import Any, TypeVar

import numpy as np

from .._data.columns import TIME_OF_DAY, UNITS, CategoryColumn, Column, OrderedColumn
from .._data.grid import Grid
from .._data.labels import Labels
from .._data.rows import Names
from .._data.values import ValueCodec
from .._support.types import Fields

T = TypeVar("T")

FORMAT = "iwal-exact hypothesis"
VERSION = 2  # which adds the note "boolean" to a column
_MOST_LEVELS = 100  # the classes' own trees have at most 10
# Of one test in a scorecard. Points enter constraints, where CP-SAT is not safe with large numbers.
MOST_POINTS = 1000
_CODEC = ValueCodec(zones=True)
_MALFORMED = (ArithmeticError, AttributeError, LookupError, OSError, TypeError, ValueError)


def values(items: Any) -> list[Any] | None:
    """The caller's labels, categories or names, each with its type."""
    return None if items is None else [_CODEC.write(item) for item in items]


def grid_content(grid: Grid) -> Fields:
    """A grid's names, and for each column its tests and notes."""
    columns = [
        {
            key: values(part) if isinstance(part, tuple) else part
            for key, part in column.__getstate__().items()
        }
        for column in grid._columns
    ]
    return {"names": values(grid.names), "columns": columns}


def dump(kind: str, content: Fields) -> str:
    """One line of ASCII, in the lowest version that holds it, so that more releases read it."""
    version = 2 if any("boolean" in column for column in content.get("columns", ())) else 1
    document = {"format": FORMAT, "version": version, "kind": kind, **content}
    return json.dumps(document, allow_nan=False, default=np.generic.item)


@dataclass
class Field:
    """A part of a document. Each way to read it checks it, and names it if it is wrong."""

    content: Any
    path: str = ""

    def error(self, problem: str) -> ValueError:
        """The error for a problem with this part."""
        return ValueError(f"not a valid hypothesis: {self.path or 'the document'} {problem}")

    def require(self, holds: object, wanted: str) -> None:
        """Refuse this part unless something holds of it."""
        if not holds:
            raise self.error(f"must be {wanted}, got {reprlib.repr(self.content)}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Name this part in whatever goes wrong in building something from it."""
        try:
            yield
        except _MALFORMED as error:
            raise self.error(f"cannot be read ({type(error).__name__}: {error})") from None

    def __contains__(self, key: str) -> bool:
        self.require(isinstance(self.content, dict), "an object")
        return key in self.content

    def __getitem__(self, key: str) -> "Field":
        if key not in self:
            raise self.error(f"lacks {key!r}")
        return Field(self.content[key], f"{self.path}.{key}".removeprefix("."))

    def each(self, read: Callable[["Field"], T], length: int | None = None) -> tuple[T, ...]:
        """The items of a list."""
        self.require(isinstance(self.content, list), "a list")
        self.require(length in (None, len(self.content)), f"a list of {length}")
        return tuple(
            read(Field(item, f"{self.path}[{at}]")) for at, item in enumerate(self.content)
        )

    def flag(self) -> bool:
        """True or false."""
        self.require(isinstance(self.content, bool), "true or false")
        return bool(self.content)

    def one_of(self, words: list[str]) -> str:
        """One of some words."""
        self.require(self.content in words, f"one of {words}")
        return str(self.content)

    def whole(self, low: float = -inf, high: float = inf) -> int:
        """An integer within both limits."""
        self.require(type(self.content) is int, "a whole number")
        self.require(low <= self.content <= high, f"from {low} to {high}")
        return int(self.content)

    def index(self, items: Any) -> int:
        """A position in something with a length."""
        return self.whole(0, len(items) - 1)

    def value(self) -> Hashable:
        """A label, a category or a name."""
        with self.blamed():
            value: Hashable = _CODEC.read(self.content)
            hash(value)
        return value

    def number(self) -> float:
        """A float."""
        value = self.value()
        self.require(type(value) in (int, float), "a number")
        with self.blamed():
            return float(value)  # type: ignore[arg-type]

    def labels(self, make: Callable[[Any], Labels] = Labels) -> Labels:
        """The classes."""
        classes = self.each(Field.value)
        with self.blamed():
            return make(classes)

    def names(self, width: int) -> Names | None:
        """The names of so many columns, if they have any."""
        if self.content is None:
            return None
        names = self.each(Field.value, width)
        self.require(len(set(names)) == width, "distinct")
        return names

    def grid(self) -> Grid:
        """What `grid_content` wrote."""
        columns = self["columns"].each(Field._column)
        return Grid._from_columns(columns, self["names"].names(len(columns)))

    def _column(self) -> Column:
        def noted(key: str) -> bool:
            return key in self and self[key].flag()

        if "categories" in self:
            categories = self["categories"].each(Field.value)
            with self.blamed():
                present = CategoryColumn.checked(categories, self.path).categories
            self["categories"].require(len(present) == len(categories), "free of missing values")
            splits = self["splits_on_missing"].flag()
            self["splits_on_missing"].require(len(categories) > 1 or not splits, "false")
            return CategoryColumn(categories, splits, noted("lone_with_missing"))
        thresholds = self["thresholds"].each(Field.number)
        with self.blamed():
            OrderedColumn.checked(thresholds, self.path)
        dates = self["dates"].flag()
        self["thresholds"].require(not dates or -inf not in thresholds, "above -inf, for dates")
        clock = self["clock"].one_of([TIME_OF_DAY, *UNITS]) if "clock" in self else None
        return OrderedColumn(thresholds, dates, clock, noted("boolean"))


def rule_field(rule: Field, name: str, grid: Grid, labels: Labels) -> Any:
    """One field of the rule of a hypothesis on a grid. A name means the same in every kind.

    "tests" and "column" come first in a rule, so they are checked before others refer to them.
    """
    field = rule[name]
    match name:
        case "test":
            return field.index(grid)
        case "tests":
            tests = field.each(lambda test: test.index(grid))
            field.require(tests, "one or more tests")
            return tests
        case "wanted":
            return field.each(Field.flag, len(rule["tests"].content))
        case "results":
            return field.each(lambda label: label.index(labels), len(rule["tests"].content))
        case "points":
            n_tests = len(rule["tests"].content)
            return field.each(lambda points: points.whole(-MOST_POINTS, MOST_POINTS), n_tests)
        case "bias":
            most = MOST_POINTS * len(rule["tests"].content)
            return field.whole(-most, most)
        case "column":
            column = field.index(grid._columns)
            is_ordered = isinstance(grid._columns[column], OrderedColumn)
            field.require(is_ordered, "a column with thresholds")
            return column
        case "cuts":
            cuts = field.each(lambda cut: cut.index(grid.thresholds[rule["column"].content]))
            field.require(cuts and list(cuts) == sorted(set(cuts)), "one or more, rising")
            return cuts
        case "first_code":
            return field.whole(0, grid._columns[rule["column"].content].n_codes)
    return field.index(labels)  # every other field is a label


def parse(text: str | bytes) -> Field:
    """A document in a version that we can read."""
    if not isinstance(text, (str, bytes, bytearray)):
        raise TypeError(f"text must be the JSON that to_json gave, got {type(text).__name__}")
    try:
        document = Field(json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not a valid hypothesis: the text is not JSON ({error})") from None
    # Printing or comparing a very deep member would exhaust the stack.
    level: list[Any] = [[document.content]]
    for _ in range(_MOST_LEVELS):
        lists = (part.values() if isinstance(part, dict) else part for part in level)
        level = [item for items in lists for item in items if isinstance(item, (dict, list))]
    if level:
        raise document.error(f"is nested more than {_MOST_LEVELS} levels deep")
    document["format"].one_of([FORMAT])
    if (version := document["version"].whole(1)) > VERSION:
        raise ValueError(
            f"this hypothesis has version {version}, and this release reads up to {VERSION}: "
            "upgrade iwal-exact"
        )
    return document
