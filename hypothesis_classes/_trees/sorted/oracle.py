"""The oracle of a class of trees on a fine grid."""

from functools import cached_property

import numpy as np

from ..._core.compiled import _step, add_rows
from ..._core.oracle import NO_CHALLENGER
from ..._data.cells import read_only
from ..._engine.kernel_state import KernelState
from ..._engine.tree_witnesses import (
    WitnessRecord,
    charge_step,
    keep_step,
    new_witnesses,
    rank_step,
)
from ..._support.interrupts import HeldInterrupt
from ..._support.types import AnyArray, Codes, IntArray
from ..lists import SortedSample
from ..oracle import TreeOracle, TreeSettings
from ..tree import Node, ScoredTree
from ..workers import NO_LABEL
from .worker import SortedWorker, require_sorted_room

# After more new rows than this, earlier trees are not worth catching up.
_MOST_CHARGED = 1000
# A rival differs from the best tree on few rows, so it takes many to cover them all.
_MOST_LEAVES = 2**13


def _write(tree: IntArray, place: int, node: Node) -> None:
    """Write a node as `tree_witnesses` holds it."""
    if isinstance(node, tuple):
        tree[place] = node.test
        _write(tree, 2 * place, node.failed)
        _write(tree, 2 * place + 1, node.passed)
    else:
        tree[place] = ~node


class SortedOracle(TreeOracle):
    """Searches the labelled rows, at a cost that ignores the grid."""

    sample: SortedSample
    _n_charged = 0  # the rows that the witnesses' losses count

    def __init__(self, settings: TreeSettings):
        sample = SortedSample(settings.grid)
        worker = SortedWorker(sample, settings.shape)
        super().__init__(settings, settings.grid._tests, sample, worker)

    def add_many(self, rows: AnyArray, labels: Codes, weights: IntArray) -> None:
        n_rows = len(self.sample) + len(rows)
        require_sorted_room(n_rows, len(self.sample.used), self.shape.depth)
        self.sample.extend(rows, labels, weights)

    @cached_property
    def _witnesses(self) -> KernelState[WitnessRecord]:
        depth = self.shape.depth
        return new_witnesses(np.column_stack(self.tests), depth, _MOST_LEAVES >> depth)

    def _keep(self, found: ScoredTree, useless_above: int) -> None:
        draft = self._witnesses.arrays["draft"]
        draft[0] = found.loss
        _write(draft, 1, found.root)
        _step(keep_step(), self._witnesses.words, self.no_row, useless_above, 0)

    def _charge_witnesses(self) -> None:
        new = self.sample.rows(self._n_charged)
        with HeldInterrupt():
            if len(new[0]) > _MOST_CHARGED:
                self._witnesses.record.count = 0
            add_rows(charge_step(), self._witnesses.words, *new, len(self.sample) + 1)
            self._n_charged = len(self.sample)

    def _raise_floor(self, loss: int) -> None:
        """Make the floor the optimum, and some witness optimal. The best one has this loss."""
        record = self.worker.record
        query, result = self.search_between(self.no_row, NO_LABEL, record.floor, loss)
        if result.loss < loss:
            self._keep(self.assemble(query, result), loss)
        record.floor = min(result.loss, loss)

    def gap(self, row: AnyArray, low: int = -1, high: int = NO_CHALLENGER) -> int:
        """The best witness is the leader, which settles rows as in the tallies' `gap_step`."""
        if high <= 0:
            return 0
        low = max(min(low, high - 1), 0)
        self._charge_witnesses()
        witnesses, record = self._witnesses, self.worker.record
        while True:
            known_rival = _step(rank_step(), witnesses.words, read_only(row), 0, 0)
            loss, label = witnesses.record.best_loss, witnesses.record.best_label
            enough = record.floor + low
            if known_rival <= enough:
                return 0
            if loss > record.floor + low // 8:
                self._raise_floor(loss)
                continue
            query, rival = self.search_between(row, label, enough, loss + high)
            if rival.loss <= enough:
                if low:
                    self._keep(self.assemble(query, rival), enough)
                return 0
            if rival.loss >= loss + high or loss == record.floor:
                return rival.loss - loss
            self._raise_floor(loss)
            if record.floor < rival.loss:  # so the label that the rival avoided is the best tree's
                return int(rival.loss - record.floor)
