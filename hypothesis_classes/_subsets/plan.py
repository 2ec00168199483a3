"""What a search of every set of tests would cost."""

from dataclasses import dataclass
from functools import cached_property
from math import comb

from .._support.checks import ClassTooLargeError, memory_limit, require_memory
from .cell_kernels import BOXES, MOST_TESTS, RULE_LISTS

# One set of tests is solved without a pause, so its work bounds the wait for Ctrl-C.
_MOST_STEPS_PER_SET = 3 * 10**8
_CELLS_PER_SECOND = 10**9
# Past this only CP-SAT has a chance, on few rows or with little noise.
MOST_SECONDS = 3600


@dataclass(frozen=True)
class SearchPlan:
    """The kind of member, and the sizes that the search's cost depends on."""

    kind: int
    n_tests: int
    n_classes: int
    depth: int
    most_points: int

    def sets_up_to(self, size: int) -> int:
        """The sets of at most that many tests, with the empty one."""
        return sum(comb(self.n_tests, each) for each in range(size + 1))

    @cached_property
    def scratch_size(self) -> int:
        """The integers that solving one set of tests needs."""
        if self.kind == BOXES:
            return 2 * self.n_classes
        depth = self.depth
        if self.kind == RULE_LISTS:
            return int(3**depth) * (self.n_classes + 4) + 2 * depth
        return (depth * self.most_points + 2 << depth + 1) + 3 * (depth + 1)

    def _sets_are_quick(self) -> bool:
        depth = self.depth
        if depth > MOST_TESTS:
            return False
        steps = self.scratch_size * depth + (self.n_classes << depth)
        points = (2 * self.most_points) ** depth * depth * self.most_points
        return bool(steps + points <= _MOST_STEPS_PER_SET)

    def _bytes(self) -> int:
        tallies = self.sets_up_to(self.depth - 1) + (self.n_tests << self.depth)
        return 8 * ((self.n_classes - 1) * tallies + self.scratch_size)

    @property
    def sweep_seconds(self) -> float:
        """A rough time for one sweep."""
        depth = self.depth
        cells = (self.n_classes - 1) << depth  # of one set
        # Bounds prune less as cells empty, which leaves more of each set to solve.
        solving = self.scratch_size if depth > 4 else 0
        return self.sets_up_to(depth) * (cells + solving) / _CELLS_PER_SECOND

    def is_practical(self) -> bool:
        """Whether the search fits in memory and would end."""
        return (
            self._sets_are_quick()
            and self._bytes() <= memory_limit()
            and self.sweep_seconds <= MOST_SECONDS
        )

    def require_fit(self, name: str) -> None:
        """Refuse a search that cannot run."""
        advice = "allow fewer tests or points, use fewer bins, or pass solver='cp-sat'"
        if not self._sets_are_quick():
            raise ClassTooLargeError(f"{name} has too many members on one set of tests: {advice}")
        require_memory(self._bytes(), f"the search of {name}", advice)
