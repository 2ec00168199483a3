"""The oracle for an explicit list of members, whose encoded row is each member's prediction."""

from collections.abc import Callable

import numpy as np

from .._core.compiled import CompiledOracle, CompiledSteps
from .._core.hypothesis import Hypothesis
from .._core.oracle import NO_CHALLENGER, Optimum
from .._support.jit import pointer_to, step_function
from .._support.types import AnyArray, Pointer

_SIZE, _LEADER, _LOSSES = range(3)


@step_function
def _add_step(state: Pointer, row: Pointer, label: int, weight: int) -> int:
    size = state[_SIZE]
    losses = pointer_to(state, _LOSSES)
    least = NO_CHALLENGER
    for member in range(size):
        losses[member] += weight if row[member] != label else 0
        least = min(least, losses[member])
    if row[state[_LEADER]] != label:
        leader = 0
        while losses[leader] != least:
            leader += 1
        state[_LEADER] = leader
    return 0


@step_function
def _gap_step(state: Pointer, row: Pointer, _low: int, _high: int) -> int:
    losses = pointer_to(state, _LOSSES)
    leader = state[_LEADER]
    predicted = row[leader]
    rival = NO_CHALLENGER
    for member in range(state[_SIZE]):
        rival = min(rival, losses[member] | (NO_CHALLENGER if row[member] == predicted else 0))
    return NO_CHALLENGER if rival >= NO_CHALLENGER else int(rival - losses[leader])


class ListOracle(CompiledOracle):
    """One running loss per member; the first among equals wins."""

    def __init__(self, size: int, member: Callable[[int], Hypothesis]):
        state = np.zeros(_LOSSES + size, np.int64)
        state[_SIZE] = size
        self.steps = CompiledSteps(_add_step(), _gap_step(), state, 2 * size)
        self.losses = state[_LOSSES:]
        self._member = member

    def _optimum(self, index: int) -> Optimum:
        return Optimum(self._member(index), int(self.losses[index]))

    def best(self) -> Optimum:
        return self._optimum(int(self.steps.state[_LEADER]))

    def best_avoiding(self, row: AnyArray, label: int) -> Optimum | None:
        index = int(np.where(row == label, NO_CHALLENGER, self.losses).argmin())
        return None if row[index] == label else self._optimum(index)
