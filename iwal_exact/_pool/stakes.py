"""The bets that a proof places before each round's labels are seen."""

from typing import NamedTuple

import numpy as np

from hypothesis_classes._support import FloatArray, IntArray

_NO_INTEGERS, _NO_FLOATS = np.empty(0, np.int64), np.empty(0)


class Stakes(NamedTuple):
    """Rounds of bets, end to end. They are stored, so no later label or release can move them.

    Attributes
    ----------
    rounds, leaders, counts
        For each round: its number in the ledger, the member backed, and how many bets it has.
    rivals, sizes, masses
        For each bet: the member opposed, the stake, and the total score of the unasked rows on
        which the two differ.
    scores
        For each row drawn in those rounds.
    """

    rounds: IntArray = _NO_INTEGERS
    leaders: IntArray = _NO_INTEGERS
    counts: IntArray = _NO_INTEGERS
    rivals: IntArray = _NO_INTEGERS
    sizes: FloatArray = _NO_FLOATS
    masses: FloatArray = _NO_FLOATS
    scores: FloatArray = _NO_FLOATS

    def then(self, later: "Stakes") -> "Stakes":
        """These followed by those."""
        return Stakes._make(map(np.concatenate, zip(self, later, strict=True)))

    def fit(self, rounds: IntArray, n_members: int) -> bool:
        """Whether a class of that size can have placed them, on entries with those rounds."""
        members = np.concatenate([self.leaders, self.rivals])
        return bool(
            all(a.dtype == b.dtype and a.ndim == 1 for a, b in zip(self, Stakes(), strict=True))
            and all(np.isfinite(array).all() and (array >= 0).all() for array in self)
            and len(self.rounds) == len(self.leaders) == len(self.counts)
            and sum(self.counts.tolist()) == len(self.rivals) == len(self.sizes) == len(self.masses)
            and (np.diff(rounds) >= 0).all()
            and np.array_equal(np.intersect1d(self.rounds, rounds), self.rounds)
            and len(self.scores) == np.isin(rounds, self.rounds).sum()
            and int(members.max(initial=0)) < n_members
        )
