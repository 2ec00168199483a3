"""The best rival at each of many rows, from one sweep of the sets of tests.

Each row keeps the least loss yet seen among members that avoid its leader's label. Rows that
share that label and a cell of a set ask the same question of it, so one solve serves them all.
"""

import numpy as np

from .._core.oracle import NO_CHALLENGER
from .._data.grid import Grid
from .._engine.kernel_state import KernelState
from .._support.jit import call_step, inner_kernel, pointer_to, step_function
from .._support.lanes import lowest_bit
from .._support.records import c_record, start_of, viewer
from .._support.types import Codes, IntArray, Pointer
from .cell_kernels import (
    BOXES,
    NO_LABEL,
    NO_SPOT,
    SetQuestion,
    box_on,
    free_gain,
    question_at,
    sum_cells,
    top,
)


@c_record
class _RivalRecord:
    """The rows, by their leader's label and then by falling `ceilings`, 64 to a word."""

    n_words: int
    first_words: Pointer  # of each label, then the number of words
    fails: Pointer  # [test, word]: a bit for each row
    losses: Pointer
    ceilings: Pointer  # the losses when the rows were last sorted


_rivals_at = viewer(_RivalRecord)


@inner_kernel
def _visit_rows(
    question: SetQuestion, tests: Pointer, size: int, cell: int, loss: int, lower: bool
) -> int:
    """The most of `loss` and the losses of a cell's rows that avoid one label; or `lower` them."""
    rivals = _rivals_at(question.rivals)
    losses = rivals.losses
    ceilings = rivals.ceilings
    words = pointer_to(rivals.first_words, question.avoided)
    work = 0
    for word in range(words[0], words[1]):
        if ceilings[word << 6] <= loss:
            break
        members = -1
        for position in range(size):
            failing = rivals.fails[tests[position] * rivals.n_words + word]
            members &= failing if cell >> (size - 1 - position) & 1 else ~failing
        work += 2 * size
        while members:
            row = (word << 6) + lowest_bit(members)
            members &= members - 1
            work += 4
            if ceilings[row] <= loss:
                break
            if lower:
                losses[row] = min(losses[row], loss)
            else:
                loss = max(loss, losses[row])
    question.work += work
    return loss


@inner_kernel
def _solve(question: SetQuestion, tests: Pointer, size: int, spot: int, below: int) -> int:
    """The least loss on a set if it is under `below`, and otherwise a bound of at least that."""
    sweeping, question.below = question.below, below
    loss = call_step(question.try_step, start_of(question), tests, size, spot)
    question.below = sweeping
    return loss


@step_function
def _offer_set(state: Pointer, tests: Pointer, size: int, _spot: int) -> int:
    """Lower the loss of each row at which this set has a better rival."""
    question = question_at(state)
    rivals = _rivals_at(question.rivals)
    n_others = question.n_others
    # `least` bounds the set's members, and is exact once `solved`. Boxes have exact bounds below.
    least = free = question.base_loss - free_gain(question, size, NO_SPOT)
    solved = boxes = question.kind == BOXES
    if boxes:
        sum_cells(question, size)
    question.work += 8 * n_others << size
    for label in range(n_others + 1):
        highest = rivals.ceilings[rivals.first_words[label] << 6]
        if highest <= least:
            continue
        question.avoided = label
        beside = -NO_CHALLENGER  # the best gain of a box that leaves the rows out
        if boxes:
            for cell in range(1 << size):
                beside = max(beside, box_on(question, cell, NO_LABEL, label)[0])
        for cell in range(1 << size):
            if boxes:
                bound = question.base_loss - max(box_on(question, cell, label, NO_LABEL)[0], beside)
            else:  # as if the cells were free, but for this one
                own = pointer_to(question.cells, cell * n_others)
                forgone = top(own, n_others, NO_LABEL)[0] - top(own, n_others, label)[0]
                bound = max(least, free + forgone)
            if bound >= highest:
                continue
            below = _visit_rows(question, tests, size, cell, bound, False)
            if below > bound and not solved:
                least = _solve(question, tests, size, NO_SPOT, highest)
                solved = True
            if below > max(bound, least):
                loss = _solve(question, tests, size, cell, below)
                if loss < below:
                    _visit_rows(question, tests, size, cell, loss, True)
    return 0


class RivalRows(KernelState[_RivalRecord]):
    """Makes a question's sweep lower the `losses` of some rows, given their leader's `labels`."""

    def __init__(
        self, question: SetQuestion, grid: Grid, rows: Codes, labels: IntArray, losses: IntArray
    ):
        counts = np.bincount(labels, minlength=question.n_others + 1)
        # Rows with a loss of 0, which nothing can lower, fill up each label's last word.
        self._labels = np.append(labels, np.repeat(range(len(counts)), 64 - counts % 64))
        self._order = np.arange(len(self._labels))
        self._fails = ~grid.passes(rows).T
        self._question = question
        size = len(self._order)
        super().__init__(
            _RivalRecord,
            {"losses": size, "ceilings": size},
            n_words=size // 64,
            first_words=np.append(0, np.cumsum(counts // 64 + 1)),
        )
        self.arrays["losses"][: len(rows)] = losses
        question.visit_step = _offer_set()
        question.rivals = self.address
        self.sort()

    def losses(self) -> IntArray:
        """The least loss of a rival at each row, so far."""
        return self.arrays["losses"][self._order.argsort()[: self._fails.shape[1]]]

    def sort(self) -> None:
        """Put first the rows that most sets could still help, which shortens every visit."""
        losses, ceilings = self.arrays["losses"], self.arrays["ceilings"]
        if not np.array_equal(losses, ceilings):
            order = np.lexsort((-losses, self._labels[self._order]))
            self._order = self._order[order]
            losses[:] = ceilings[:] = losses[order]
            fails = self._fails.take(self._order, 1, mode="clip")
            self.set(fails=np.packbits(fails, 1, bitorder="little"))
            self._question.below = losses.max()
