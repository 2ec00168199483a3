"""The bets that were placed before each round's labels were seen."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hypothesis_classes._support import FloatArray, IntArray

from ...ledger import Ledger, Round
from ...quantize import LEVELS


class Stakes(NamedTuple):
    """The notes of all rounds, end to end.

    Attributes
    ----------
    starts, stops, leaders, counts
        For each round: its entries in the ledger, the member backed, and how many bets it has.
    rivals, sizes, masses
        For each bet: the member opposed, the stake, and the total score of the unasked rows on
        which the two differ.
    scores
        For each row drawn in those rounds.
    """

    starts: IntArray
    stops: IntArray
    leaders: IntArray
    counts: IntArray
    rivals: IntArray
    sizes: FloatArray
    masses: FloatArray
    scores: FloatArray

    @classmethod
    def of(cls, ledger: Ledger, rounds: Iterable[tuple[int, Round, slice]]) -> "Stakes":
        """Those of some rounds. Format 4 kept the scores of the drawn rows in the notes."""
        heads, rivals, sizes, masses, scores = [], [np.empty(0, np.int64)], [], [], []
        for _, round, span in rounds:
            notes = round.notes
            heads.append((span.start, span.stop, notes["leader"], len(notes["rivals"])))
            rivals.append(notes["rivals"])
            sizes.append(notes["sizes"])
            masses.append(notes["masses"])
            assert round.scores is not None
            scores.append(notes.get("scores", LEVELS[round.scores[ledger.rows[span]]]))
        starts, stops, leaders, counts = np.array(heads, np.int64).reshape(-1, 4).T.copy()
        floats = (np.concatenate([np.empty(0), *parts]) for parts in (sizes, masses, scores))
        return cls(starts, stops, leaders, counts, np.concatenate(rivals), *floats)

    def check(self, n_members: int) -> None:
        """Refuse stakes that a class of that size cannot have placed."""
        if not (
            self.rivals.dtype == np.int64
            and all(a.ndim == 1 and np.isfinite(a).all() and (a >= 0).all() for a in self)
            and len(self.rivals) == len(self.sizes) == len(self.masses)
            and len(self.scores) == (self.stops - self.starts).sum()
            and (self.scores > 0).all()
            and max(self.leaders.max(initial=0), self.rivals.max(initial=0)) < n_members
        ):
            raise ValueError("the stakes are not those of the ledger")
