"""What each group's answer costs, or may cost. Without a cost matrix nothing is labels × labels."""

from functools import partial
from typing import NamedTuple

import numpy as np

from hypothesis_classes._driver import Costs
from hypothesis_classes._support import AnyArray, BoolArray, Codes, FloatArray, IntArray, kernel

from ...._guides.votes import Votes

# However sure a forecast is, this much of a row's chance is spread over all of its answers.
_DOUBT = 0.1


class CostRange(NamedTuple):
    """For each group, the least and the most that its answer may cost; equal once it is told."""

    low: FloatArray
    high: FloatArray

    def most_behind(self, beside: IntArray) -> FloatArray:
        """For each group, the most by which the group `beside` it may cost more."""
        return np.where(beside == np.arange(len(beside)), 0, self.high[beside] - self.low)


@kernel
def _moments(
    starts: IntArray, answers: Codes, matrix: FloatArray, chances: FloatArray, beside: IntArray
) -> FloatArray:
    """For each group, the mean of its cost, and of the square of its cost less that `beside` it."""
    out = np.zeros((2, len(answers)))
    for row in range(len(starts) - 1):
        for true in range(starts[row], starts[row + 1]):
            costs = matrix[answers[true]]
            for group in range(starts[row], starts[row + 1]):
                cost = costs[answers[group]]
                out[0, group] += chances[true] * cost
                out[1, group] += chances[true] * (cost - costs[answers[beside[group]]]) ** 2
    return out


class AnswerCosts:
    """Costs above those of each true label's cheapest answer, which moves no difference.

    `possible` says for each label index whether it can be the true one.
    """

    def __init__(self, votes: Votes, costs: Costs, possible: BoolArray):
        self._votes = votes
        self._costs = costs
        if costs.plain:
            self._ends = 1.0 * ~possible, np.ones(len(possible))
        else:
            matrix = self._matrix = costs.matrix - costs.matrix.min(axis=1, keepdims=True)
            self._ends = matrix[possible].min(axis=0), matrix[possible].max(axis=0)
            self._moments = partial(_moments, votes.starts, votes.answers, matrix)

    def given(self, labels: Codes) -> CostRange:
        """Their range, given a label index for each row, or a negative."""
        true = labels[self._votes.row_of]
        said = self._votes.answers
        known = 1.0 * (true != said) if self._costs.plain else self._matrix[true.clip(min=0), said]
        return CostRange(*(np.where(true < 0, end[said], known) for end in self._ends))

    def expected(self, chances: FloatArray) -> FloatArray:
        """Each group's mean cost, were each group right with these chances."""
        if self._costs.plain:
            return 1 - chances
        return self._moments(chances, np.arange(len(chances)))[0]  # type: ignore[no-any-return]

    def squares(self, chances: FloatArray, beside: IntArray) -> FloatArray:
        """Each group's mean square difference in cost from the group `beside` it."""
        votes = self._votes
        chances = votes.normalised(chances.clip(0, 1) + _DOUBT / votes.counts[votes.row_of])
        if self._costs.plain:
            return np.where(beside == np.arange(len(beside)), 0, chances + chances[beside])
        return self._moments(chances, beside)[1]  # type: ignore[no-any-return]

    def exact_totals(self, labels: Codes) -> AnyArray:
        """Each member's cost on the labelled rows, in exact arithmetic."""
        votes = self._votes
        true = labels[votes.row_of]

        def count(groups: BoolArray) -> AnyArray:
            return votes.totals(groups).astype(np.int64).astype(object)

        totals = count((true >= 0) & (true != votes.answers))
        for label, row in self._costs.exact.items():  # the pairs that do not cost 0 or 1
            here = true == label
            for answer in row.keys() & set(votes.answers[here].tolist()):
                totals += count(here & (votes.answers == answer)) * (
                    row[answer] - (answer != label)
                )
        return totals
