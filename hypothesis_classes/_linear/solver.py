"""What the two searches for a plane share: the constant rules, merged points, and the oracle.

A *point* is a distinct row on some columns. Its *gain* is its weight of label 1 less its weight of
label 0, so a rule's loss is the total weight of label 1, less the gains of the points inside it.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import ClassVar

import numpy as np

from .._core.hypothesis import Hypothesis
from .._engine.engine import Engine
from .._engine.question import Answer, Deadline, Forbidden, Found, Question, Solver
from .._engine.sample import MergedSample
from .._support.types import AnyArray, IntArray
from .geometry import Plane

# Makes a member from its columns, weights and cut.
Builder = Callable[[Sequence[int], Sequence[int], int], Hypothesis]


def merge_points(keys: AnyArray, gains: IntArray) -> tuple[IntArray, IntArray, IntArray]:
    """Merge the rows that have equal keys into points, which are numbered as they first appear.

    Returns each point's first row, each point's gain, and the points in order of their keys.
    """
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    by_key = firsts.argsort().argsort()
    totals = np.zeros_like(firsts, np.int64)
    np.add.at(totals, by_key[groups], gains)
    return np.sort(firsts), totals, by_key


@dataclass(eq=False)
class PlaneSolver(Solver):
    """Searches the rules that read at most `most` of `columns`."""

    most_witnesses: ClassVar[int]

    sample: MergedSample
    columns: Sequence[int]
    most: int
    build: Builder

    @cached_property
    def constants(self) -> list[Hypothesis]:
        """The rule that always gives each label."""
        return [self.build((), (), -label) for label in (0, 1)]

    @abstractmethod
    def obstacle(self) -> str | None:
        """Why the present sample looks hopeless, or None."""

    @abstractmethod
    def search(
        self, question: Question, known: Found, constant_loss: int, deadline: Deadline
    ) -> Answer:
        """The best member from `known` on, a lower bound, and why a proof is missing.

        On a tie a constant wins, so a plane must lose less than `constant_loss`.
        """

    def solve(self, question: Question, deadline: Deadline) -> Answer:
        self.solves += 1
        totals = self.sample.label_totals
        label = 1 - question.forbidden.label if question.forbidden else totals.argmax()
        constant = Found(self.constants[label], totals.item(1 - label))
        known = min(constant, question.known or constant, key=attrgetter("loss"))
        found, lower, failure = self.search(question, known, constant.loss, deadline)
        return Answer(found if found and found.loss < question.below else None, lower, failure)

    def found(self, columns: Sequence[int], plane: Plane, loss: int) -> Found:
        """A plane as a member. Widening its margin may have lowered an unproven `loss`."""
        member = self.build(columns, *plane)
        return Found(member, min(self.sample.loss(member), loss))


class HalfspaceOracle(Engine):
    """The engine, for solvers whose first minimiser has the widest margin."""

    def _first(self, forbidden: Forbidden | None) -> Found | None:
        # A row that the first minimiser gets right may still move the widest margin.
        first = self._fact(forbidden).first
        if first and first.age < self._sample.age:
            self._note(forbidden, first=None)
        return super()._first(forbidden)
