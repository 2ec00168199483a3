"""Format 5, a pool, field by field. Nothing here may change: new state gets a new format.

The fields of a change are those of the records in `ledger.py`. An `Array` is its dtype, its shape,
and its bytes, deflated and in base64.
"""

from typing import Annotated, Any, Literal, NotRequired, TypeAlias, TypedDict

import msgspec

from ..._storage.schema import ClassForm, Count, Value

Array: TypeAlias = tuple[str, list[Count], str]
Note: TypeAlias = Array | int | float | None


class TableForm(TypedDict):
    """What identifies the pool's X, which is not stored."""

    rows: Count
    names: Value  # of the columns that the class reads; None if there are none to store
    cells: str  # a digest of those columns
    encoded: str  # a digest of the rows as the class encodes them


class AimForm(TypedDict):
    """What labels go to from here on."""

    kind: str
    settings: dict[str, str | int | float | None]
    model: Array | None  # a label index for each row
    held_out: Array | None


class MilestoneForm(TypedDict):
    """How things stood before a round."""

    n_labels: Count
    judge: Count
    rule: str
    predictions: Array
    held_out: Array
    proven_tolerance: float | None
    labels_needed: Count | None


class RoundForm(TypedDict):
    """What was fixed before a round's draws."""

    aim: Annotated[int, msgspec.Meta(ge=-1)]
    scores: Array | None  # uint8: a level for each row; see quantize.py
    efficiency: Annotated[float, msgspec.Meta(ge=0)]
    forecast: Array | None  # uint8: packed probabilities for each row and choice
    milestone: MilestoneForm | None
    notes: dict[str, Note]
    row_notes: dict[str, Array]


class ChangeForm(TypedDict):
    """One step of a job. As a line of the journal it has an `entry`, from 1."""

    entry: NotRequired[Count]
    aim: NotRequired[AimForm]
    round: NotRequired[RoundForm]
    draw: NotRequired[tuple[Array, Array]]  # int64 positions, and float64 chances
    # int64 positions; int32 label indices, or -1 if pending and -2 if abandoned; {position: text}
    answers: NotRequired[tuple[Array, Array, Value]]


Checkpoint = TypedDict(
    "Checkpoint",
    {
        "kind": Literal["pool"],
        "class": ClassForm,
        "table": TableForm,
        "ids": Value,  # an array, or None
        "id_column": Value,  # the name of the column of X that holds them, or None
        "row_digests": Array | None,  # uint32, if there are ids
        "source": dict[str, Any] | None,  # where the command found X, and how it read it
        "seed": Count,
        "guide": str | None,  # "auto", or how a caller's classifier prints
        "hints": str | None,  # a digest, since they are not stored
        "costs": Value,  # {(true, predicted): cost}, or None
        "confidence": Annotated[float, msgspec.Meta(gt=0, lt=1)],
        "changes": list[ChangeForm],
        "revised": Count,
        "absent": Value,  # {id: label}
        "old_history": list[tuple[Count, float, float, float, str]],
    },
)
