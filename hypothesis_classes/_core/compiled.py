"""Oracles that a compiled loop can drive without returning to Python."""

from dataclasses import dataclass

import numpy as np

from .._data.cells import read_only
from .._data.containers import slices
from .._support.jit import call_step, kernel, pointer_to
from .._support.types import AnyArray, Codes, IntArray
from .oracle import NO_CHALLENGER, Oracle

# A compiled step's answer when it needs Python: to grow a buffer, say, or for a long solve.
DEFER = -1


@dataclass(frozen=True)
class CompiledSteps:
    """The addresses of two `step_function`s, and the state that they share.

    ``add(state, row, label, weight)`` returns 0, and ``gap(state, row, low, high)`` answers as
    `Oracle.gap` does. Either may return `DEFER` instead, and the Python method is then called;
    an ``add`` that defers must have changed nothing. `cost` bounds the simple operations of one
    step, which tells a loop how often to come up for Ctrl-C.
    """

    add: int
    gap: int
    state: IntArray
    cost: int


@kernel
def _step(address: int, state: IntArray, row: Codes, first: int, second: int) -> int:
    """Call a `step_function` from Python."""
    return call_step(address, pointer_to(state, 0), pointer_to(row, 0), first, second)


@kernel
def _add_all(address: int, state: IntArray, rows: Codes, labels: Codes, weights: IntArray) -> None:
    for index in range(len(rows)):
        row = pointer_to(rows, index * rows.shape[1])
        call_step(address, pointer_to(state, 0), row, labels[index], weights[index])


def add_rows(
    address: int, state: IntArray, rows: Codes, labels: AnyArray, weights: IntArray, block: int
) -> None:
    """Give rows to an ``add`` step that will not defer. Ctrl-C gets through after each `block`."""
    batch = rows, np.asarray(labels, np.int32), np.asarray(weights, np.int64)
    for part in slices(len(rows), block):
        _add_all(address, state, *(read_only(each[part]) for each in batch))


@kernel
def _gaps_until_deferred(
    address: int, state: IntArray, rows: Codes, high: int, out: IntArray
) -> int:
    """Write rows' gaps to `out` in order, and return how many were found."""
    for index in range(len(rows)):
        row = pointer_to(rows, index * rows.shape[1])
        out[index] = call_step(address, pointer_to(state, 0), row, -1, high)
        if out[index] == DEFER:
            return index
    return len(rows)


class CompiledOracle(Oracle):
    """An oracle whose `add` and `gap` are compiled steps; `steps` may be replaced at any time."""

    steps: CompiledSteps

    def add(self, row: AnyArray, label: int, weight: int) -> None:
        if _step(self.steps.add, self.steps.state, read_only(row), label, weight) == DEFER:
            self.add_deferred(row, label, weight)

    def add_many(self, rows: AnyArray, labels: Codes, weights: IntArray) -> None:
        """Add several labelled rows. An oracle whose ``add`` step can defer overrides this."""
        steps = self.steps
        add_rows(steps.add, steps.state, rows, labels, weights, steps_per_call(steps))

    def _gap_step(self, row: AnyArray, low: int, high: int) -> int:
        """One call of the compiled step, which may answer `DEFER`."""
        return _step(self.steps.gap, self.steps.state, read_only(row), low, high)

    def gap(self, row: AnyArray, low: int = -1, high: int = NO_CHALLENGER) -> int:
        gap = self._gap_step(row, low, high)
        return self.gap_deferred(row, low, high) if gap == DEFER else gap

    def gaps(self, rows: AnyArray, high: int = NO_CHALLENGER) -> IntArray:
        rows = read_only(rows)
        gaps = np.empty(len(rows), np.int64)
        start = 0
        while start < len(rows):
            part = slice(start, min(start + steps_per_call(self.steps), len(rows)))
            start += _gaps_until_deferred(
                self.steps.gap, self.steps.state, rows[part], high, gaps[part]
            )
            if start < part.stop:
                gaps[start] = self.gap_deferred(rows[start], -1, high)
                start += 1
        return gaps

    def add_deferred(self, row: AnyArray, label: int, weight: int) -> None:
        """Add a row that the compiled step could not."""
        raise NotImplementedError(f"{type(self).__name__} deferred an add but cannot finish it")

    def gap_deferred(self, row: AnyArray, low: int, high: int) -> int:
        """Find a gap that the compiled step could not."""
        return Oracle.gap(self, row, low, high)


def steps_per_call(steps: CompiledSteps) -> int:
    """How many steps take at most a fraction of a second."""
    return max(2 * 10**8 // max(steps.cost, 1), 1)
