"""The sets of tests that came closest in one sweep, which later questions try first."""

import numpy as np

from .._core.oracle import NO_CHALLENGER
from .._support.checks import memory_limit
from .._support.types import IntArray
from .plan import SearchPlan
from .set_kernels import Entries

_FIRST_CAPACITY = 2**14
_MOST_BYTES = 2**27


class Draft:
    """The sets that a sweep has met so far with a bound under `floor`, in the class's order."""

    def __init__(self, plan: SearchPlan, capacity: int):
        self.plan = plan
        self.capacity = capacity
        self.count = 0
        self.floor = NO_CHALLENGER if capacity else 0
        self.entries = Entries(
            np.empty((capacity, plan.depth), np.int32),
            np.empty(capacity, np.int64),
            np.empty((capacity, plan.n_classes - 1 << plan.depth), np.int64),
        )

    def make_room(self) -> None:
        """If one more prefix might not fit, lower the floor to drop at least half of the sets."""
        if self.floor and self.count + self.plan.n_tests > self.capacity:
            bounds = self.entries.bounds[: self.count]
            middle = self.count // 2
            self.floor = int(np.partition(bounds, middle)[middle])
            kept = np.flatnonzero(bounds < self.floor)
            for array in self.entries:
                array[: len(kept)] = array.take(kept, axis=0)
            self.count = len(kept)

    def next_capacity(self) -> int:
        """Each sweep that was needed earns the next a longer list."""
        plan = self.plan
        entry_bytes = 4 * plan.depth + 8 * (6 + (2 * plan.n_classes - 1 << plan.depth))
        affordable = min(_MOST_BYTES, memory_limit() // 4) // entry_bytes
        wanted = min(max(4 * self.capacity, _FIRST_CAPACITY), plan.sets_up_to(plan.depth))
        capacity = min(wanted + 2 * plan.n_tests, affordable)
        return capacity if capacity >= 2 * plan.n_tests else 0


class Shortlist:
    """A finished draft, tallied at some age of the sample, with the most promising sets first.

    No member on a set outside the list has a loss under `floor`. Losses only grow, so that
    stays true.
    """

    def __init__(self, draft: Draft, age: int):
        self.floor = draft.floor
        self._ranks = np.argsort(draft.entries.bounds[: draft.count])
        self.entries = Entries._make(array.take(self._ranks, axis=0) for array in draft.entries)
        self._first_bounds = self.entries.bounds.copy()
        ages = np.full(draft.count, age)
        limits = np.zeros(((draft.plan.n_classes << draft.plan.depth) + 1, draft.count), np.int64)
        self.arrays = self.entries, ages, limits  # as `scan` takes them

    def under(self, loss: int) -> IntArray:
        """The entries that might hold a member with a smaller loss."""
        return np.arange(self._first_bounds.searchsorted(loss))

    def in_class_order(self, loss: int) -> IntArray:
        """The same entries, in the order that breaks ties."""
        entries = np.flatnonzero(self.entries.bounds[: len(self.under(loss))] < loss)
        return entries[self._ranks[entries].argsort()]
