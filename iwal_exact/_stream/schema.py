"""A stream's checkpoint and journal, field by field. New state gets a new format.

A field that an older format lacks has a default, which upgrades such a file as it is read:

3. adds `costs`, `unasked` and `rule_state`;
5. adds `other_labels` and `discarded_ids`;
6. adds `keyed_coins`;
7. adds `confidence`, and under `Guided` the `aim`, `epochs` and `kept`;
8. adds the aim's `fingerprint`.
"""

from typing import Annotated, Any, TypedDict

import msgspec

from hypothesis_classes._support import Fields

from .._storage.parts import ClassForm, Count, Value
from .algorithm.guided import Aim, Epoch

Counter = Annotated[int, msgspec.Meta(ge=0, lt=2**62)]
# Arrays of each query's k, integer weight, label index (-1 if pending), cells and id (or None).
Queries = list[Value]


class RuleForm(TypedDict):
    """What identifies a rule."""

    type: str
    arguments: Fields | None  # None for a caller's own


class Position(TypedDict):
    """A stream's counters and limits, which every journal entry repeats."""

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


class StreamEntry(msgspec.Struct, kw_only=True):
    """One line of a stream's journal."""

    position: Position
    asked: Queries | None = None
    told: list[tuple[Counter, Counter]] = []  # k and label index
    discarded: list[Counter]
    columns: Value = None  # only where they have changed
    # Rows that were never answered: imputed ones, and those with weight 0 and label -1.
    unasked: Queries | None = None
    # What the rule's `get_state` gave; an older entry may omit it. ActiveCover's is the count of
    # rows before its epoch, and the k of those that were then pending, as little-endian int64.
    rule_state: Value = msgspec.UNSET
    # The k and the value of each label that is outside an open-ended class's `classes`.
    other_labels: list[tuple[Counter, Value]] = []
    # The epochs begun and the rows kept since the last entry. The rows are the arrays of `Kept`.
    epochs: list[Epoch] = []
    kept: list[Value] | None = None


class StreamCheckpoint(StreamEntry):
    """It has what an entry has, for the whole stream so far, with `queries` for `asked`."""

    H: ClassForm = msgspec.field(name="class")
    rule: RuleForm
    seed: Count
    queries: Queries
    keyed_coins: bool = False  # it stays false in a job that began without the key
    costs: list[tuple[Counter, Counter, Value]] = []  # by the true and the predicted label index
    discarded_ids: list[Value] = []
    confidence: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.95
    aim: Aim | None = None
