"""Format 4, a pool, field by field. Nothing here may change: new state gets a new format."""

from typing import Annotated, Literal, TypedDict

import msgspec

from .._storage.schema import ClassForm, Count, Counter, Value

POOL_FORMAT = 4


class TableForm(TypedDict):
    """What identifies the pool's X, which is not stored."""

    rows: Count
    names: Value  # of the columns that the class reads; None if there are none to store
    cells: str  # a digest of those columns
    encoded: str  # a digest of the rows as the class encodes them


class LedgerForm(TypedDict):
    """Arrays with an entry for each row asked about or held, in order; then one for all rows."""

    rows: Value  # int64: the position in X
    labels: Value  # int32: the label index; -1 if pending, -2 if abandoned
    chances: Value  # float64: the probability of that draw; 0 if it was not random
    rounds: Value  # int64: the number of its batch, from 1
    weights: Value  # float64: the working weight
    exposure: Value  # float32


class StakesForm(TypedDict):
    """The bets of a proof, end to end; all empty unless members are compared one by one."""

    rounds: Value  # int64: for each round with bets, its number
    leaders: Value  # int64: the member backed in it
    counts: Value  # int64: its number of bets
    rivals: Value  # int64: for each bet, the member opposed
    sizes: Value  # float64: the stake
    masses: Value  # float64: the total score of the unasked rows on which the two differ
    scores: Value  # float64: for each row drawn in those rounds


PoolCheckpoint = TypedDict(
    "PoolCheckpoint",
    {
        "kind": Literal["pool"],
        "class": ClassForm,
        "table": TableForm,
        "ids": Value,  # an array, or None
        "seed": Count,
        "guide": str | None,  # "auto", or how a caller's classifier prints
        "costs": Value,  # {(true, predicted): cost}, or None
        "tolerance": float | None,
        "confidence": Annotated[float, msgspec.Meta(gt=0, lt=1)],
        "ledger": LedgerForm,
        "stakes": StakesForm,
        "history": list[tuple[Count, float, float, str]],  # labels, error, its spread, rule
    },
)


class PoolEntry(TypedDict):
    """One line of a pool's journal, after the first: labels told, corrected or given up on."""

    entry: Count  # from 1
    rows: list[Counter]
    labels: list[Annotated[int, msgspec.Meta(ge=-2)]]
