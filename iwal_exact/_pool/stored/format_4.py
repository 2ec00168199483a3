"""Format 4, field by field, and how such a pool becomes a ledger. Nothing here may change."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, TypedDict

import msgspec
import numpy as np

from hypothesis_classes._support import AnyArray

from ..._storage.schema import ClassForm, Count, Counter, Value
from ..ledger import HELD, AimRecord, Answers, Change, Draw, Round
from ..quantize import ONE, relative_levels
from ..table import PoolTable
from .schema import TableForm

_EFFICIENCY = 0.1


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


Checkpoint = TypedDict(
    "Checkpoint",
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


class Entry(TypedDict):
    """One line of a pool's journal, after the first: labels told, corrected or given up on."""

    entry: Count  # from 1
    rows: list[Counter]
    labels: list[Annotated[int, msgspec.Meta(ge=-2)]]


def _notes(stakes: Mapping[str, AnyArray], rounds: AnyArray) -> dict[int, dict[str, Any]]:
    """The bets of each round that has any."""
    ends = np.cumsum(stakes["counts"])[:-1]
    bets = {name: np.split(stakes[name], ends) for name in ("rivals", "sizes", "masses")}
    staked = rounds[np.isin(rounds, stakes["rounds"])]
    pairs = zip(stakes["rounds"].tolist(), stakes["leaders"].tolist(), strict=True)
    return {
        number: {"leader": leader, "scores": stakes["scores"][staked == number]}
        | {name: parts[at] for name, parts in bets.items()}
        for at, (number, leader) in enumerate(pairs)
    }


def changes(
    table: PoolTable,
    tolerance: float | None,
    arrays: Mapping[str, AnyArray],
    stakes: Mapping[str, AnyArray],
) -> Iterable[Change]:
    """Those that make the ledger. Each row's exposure stands in for the scores of every round."""
    compares = table.is_list or tolerance is not None
    yield Change(AimRecord("compare" if compares else "learn", {"tolerance": tolerance}))
    rows, chances, rounds = arrays["rows"], arrays["chances"], arrays["rounds"]
    exposure, notes = arrays["exposure"].astype(float), _notes(stakes, rounds)
    exposure = exposure.clip(max=exposure[np.isfinite(exposure)].max(initial=0) or 1)
    scores = relative_levels(exposure * (table.votes.counts > 1 if compares else 1))
    uniform = np.full(len(table), ONE, np.uint8)
    for entries in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(rounds)) + 1):
        if not len(entries):
            continue
        number = int(rounds[entries[0]])
        if not chances[entries].any():
            round = Round(HELD)
        elif number in notes:
            round = Round(0, scores, _EFFICIENCY, notes=notes[number])
        elif np.allclose(chances[entries] * (len(table) - entries), 1):
            round = Round(HELD, uniform, 1.0)
        else:
            round = Round(0, scores, _EFFICIENCY)
        yield Change(round=round, draw=Draw(rows[entries], chances[entries]))
    yield Change(answers=Answers(rows, arrays["labels"]))


def old_history(rows: Iterable[Any], largest: float) -> list[tuple[int, float, float, float, str]]:
    """The history, whose intervals were two standard errors wide on each side."""
    return [(n, e, max(e - 2 * s, 0), min(e + 2 * s, largest), rule) for n, e, s, rule in rows]
