"""A large pool in miniature, for a forecast.

The labels that a proof takes depend on the tolerance, and hardly on the size of the pool. So a
sample of the rows, in which the very same rows happen to have been drawn, needs about as many. It
needs somewhat fewer, since it runs short of its most wanted rows sooner.
"""

from typing import Any

import numpy as np
from msgspec.structs import replace

from ...._guides.mixture import Guidance
from ...._support.seeds import spread_positions
from ...fit import Fit
from ...ledger import Answers, Change, Draw, Ledger
from ...table import PoolTable


def miniature(fit: Fit, size: int) -> Fit:
    """The rows that were asked about, and about `size` others. Nothing may be proven on it."""
    ledger = fit.ledger
    rows = np.union1d(ledger.rows, spread_positions(len(fit.table), size))
    places = rows.searchsorted(ledger.rows)

    def part(array: Any) -> Any:
        return None if array is None else array[rows]

    small = Ledger(len(rows))
    small.aims = [replace(aim, model=part(aim.model)) for aim in ledger.aims]
    for round, span in ledger.spans():
        then = round.milestone
        thinned = replace(
            round,
            scores=part(round.scores),
            milestone=then and replace(then, predictions=then.predictions[rows]),
            row_notes={name: note[rows] for name, note in round.row_notes.items()},
        )
        small.apply(Change(round=thinned, draw=Draw(places[span], ledger.chances[span])))
    small.apply(Change(answers=Answers(places, ledger.labels)))
    table = PoolTable(fit.table.H, fit.table.rows.take(rows).as_table(), None)
    found = Fit(table, fit.costs, fit.guide, small, fit.seed, fit.confidence, {})
    # The guide is not fitted again. Its first three fields have a line for each row.
    found.guidance = Guidance._make([*map(part, fit.guidance[:3]), *fit.guidance[3:]])
    return found
