"""The stored formats, field by field. Nothing here may change: new state gets a new format.

Every job is written in the newest format.

1. A stream.
2. Adds `ClassForm.given`.
3. Adds a stream's `costs`, `unasked` and `rule_state`, and the rules OracularCAL and ActiveCover.
4. A pool; see `_pool/schema.py`.
5. Adds `Envelope.format`. A pool journals its asks as well as its labels.

A `Value` is one of the caller's values, or an array, as `Codec` writes it.
"""

from typing import Annotated, Any, NotRequired, TypeAlias, TypedDict, TypeVar

import msgspec

NEWEST_FORMAT = 5

T = TypeVar("T")
Value: TypeAlias = Any
Count: TypeAlias = Annotated[int, msgspec.Meta(ge=0)]
Counter: TypeAlias = Annotated[int, msgspec.Meta(ge=0, lt=2**62)]


def checked(document: Any, form: type[T]) -> T:
    """The document, or a ValueError that names the field which does not fit."""
    return msgspec.convert(document, form)


class Envelope(TypedDict):
    """What ties any checkpoint to its journal."""

    token: str  # random, and repeated in the journal's first line
    journal: bool
    replaces: str | None  # the token of the journal whose entries this checkpoint has taken in
    format: NotRequired[int]  # from format 5: the first line's, where the checksum covers it


class ClassForm(TypedDict):
    """What identifies a hypothesis class."""

    type: str
    labels: Value  # or how they print, if they cannot be stored
    size: str | None  # hexadecimal; None if the class is inexact
    columns: Value  # [width, names]
    # {"names", "columns": [{"thresholds", "dates"} or {"categories", "splits_on_missing"}]}
    grid: Value
    settings: str | None  # how the arguments of an inexact class print
    arguments: Value  # those of a built-in class's constructor, less the grid; else None
    given: NotRequired[dict[str, str]]  # a digest of each argument of a caller's exact class


class RuleForm(TypedDict):
    """What identifies a rule."""

    type: str
    arguments: dict[str, Any] | None  # None for a caller's own


class Position(TypedDict):
    """Everything about a stream but its queries and columns; small, whatever the sample."""

    seen: Counter
    asked: Counter
    total_weight: Counter  # of all queries and imputed labels, in units of 2**-24
    unaskable: Counter  # the rows that had P = 0
    pace: tuple[float, Counter, Counter] | None  # Paced's level; rows and queries when it moved
    budget: Count | None
    time_limit: Annotated[float, msgspec.Meta(gt=0)] | None
    tallies: str | None  # a digest of the losses of an Enumerated class's members


class Columns(TypedDict):
    """The columns of the stored rows. It is stored as a `Value`."""

    width: Count | None
    names: tuple[Any, ...] | None
    closed: bool  # whether other names are refused
    flat: bool  # whether rows were bare values
    types: tuple[str | tuple[tuple[Any, ...], bool], ...] | None  # dtype, or categories, ordered


# Arrays of each query's k, integer weight, label index (-1 if pending), cells and id (or None).
Queries: TypeAlias = tuple[Value, Value, Value, Value, Value]

StreamCheckpoint = TypedDict(
    "StreamCheckpoint",
    {
        "class": ClassForm,
        "rule": RuleForm,
        "seed": Count,
        "position": Position,
        "columns": Value,
        "discarded": list[Counter],
        "queries": Queries,
        "costs": NotRequired[list[tuple[Counter, Counter, Value]]],  # true and predicted index
        # Rows that were never answered: imputed ones, and those with weight 0 and label -1.
        "unasked": NotRequired[Queries],
        # What `get_state` gave. ActiveCover's is the count of rows before its epoch, and the k of
        # those that were then pending, as little-endian int64.
        "rule_state": NotRequired[Value],
    },
)


class StreamEntry(TypedDict):
    """One line of a stream's journal, after the first."""

    entry: Count  # from 1
    position: Position
    asked: Queries | None
    told: list[tuple[Counter, Counter]]  # k and label index
    discarded: list[Counter]
    columns: NotRequired[Value]  # where they may have changed
    unasked: NotRequired[Queries]  # since the last entry; the checkpoint may have some already
    rule_state: NotRequired[Value]  # where it may have changed
