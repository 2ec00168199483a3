"""Share the time among many trees, by successive halving.

Which tests are best at the top of a tree shows only once the rest is well fitted, and by then a
random change at the top seldom wins. So many trees start, each round shakes them all, and the
better half goes on. On a large sample the first rounds see only some of the rows.
"""

from dataclasses import dataclass
from heapq import nsmallest
from itertools import count
from operator import itemgetter
from typing import Any

import numpy as np

from ..._core.compiled import _step
from ..._engine.kernel_state import KernelState
from ..._engine.question import Deadline
from ..._support.checks import require_memory
from ..._support.lanes import address_of
from ..lists import ROW_BITS, SortedSample
from ..tree import Node, ScoredTree, Split
from ..workers import INFINITE, NO_LABEL, Query, Shape
from .moves import (
    BRANCH_BYTES,
    ENTROPY,
    GINI,
    GROW,
    PART_WORDS,
    SCORE,
    LocalRecord,
    polish_step,
    shake_step,
)

ROUNDS = 6
MOST_TREES = 500
# The first round sees this many cells for each second of the race, or this many rows if more.
CELLS_A_SECOND = 30_000
FEWEST_ROWS = 1000
# Half of this room is for a search to finish its tree in, once the other half is full.
MOST_BRANCHES = 2**21


@dataclass
class Race:
    """The local search for one question about a sample.

    Attributes
    ----------
    best : ScoredTree
        The best tree so far, of any search.
    floor : int
        A proven lower bound on the loss.
    longest_search : float
        The most seconds that an exact search has taken so far.
    record : LocalRecord
        Once `load` has been called.
    """

    _shape: Shape
    _query: Query

    best = ScoredTree(INFINITE, 0)
    floor = 0
    longest_search = 0.0
    loaded = False

    def load(self, sample: SortedSample) -> None:
        """Take the rows, and make room. Most questions are answered without this."""
        shape = self._shape
        query = self._query
        n_words = (shape.depth + 1) * ((len(sample) + 1) * len(sample.used) + 2 * PART_WORDS)
        require_memory(8 * n_words, "a search for trees in limited time", "use fewer rows")
        self._parts = np.empty(n_words, np.int64)
        self._branches = np.empty((MOST_BRANCHES, BRANCH_BYTES // 8), np.int64)
        self._lists = sample.lists()
        if query.avoided != NO_LABEL:
            self._lists = sample.asking(self._lists, query.row, query.avoided)
        rows = np.vstack([sample.rows()[0], query.row[: sample.grid.width]])
        self._rng = np.random.default_rng(0)
        self._state = KernelState(
            LocalRecord,
            {
                "leads": len(rows),
                "sides": len(rows),
                "totals": shape.n_classes,
                "sums": shape.n_classes,
            },
            effort=GROW,
            n_rows=len(rows),
            n_columns=len(sample.used),
            n_classes=shape.n_classes,
            n_tests=shape.n_tests,
            polish_step=polish_step(),
            shake_step=shake_step(),
            full=self._branches[MOST_BRANCHES // 2],
            columns=sample.columns,
            codes=rows.T.copy(),
            labels=sample.by_row["labels"],
            weights=sample.by_row["weights"],
            **sample.grid._tests._asdict(),
        )
        self.record = self._state.record
        self.loaded = True

    def stop(self) -> None:
        """From any thread: have `grow` or `run` return as soon as it has scored its trees."""
        self.record.effort = SCORE

    def _use(self, share: float) -> None:
        """Work on a random share of the rows from now on; on all of them, from 1 up."""
        n_columns, n_rows = self._lists.shape
        entries = self._lists.ravel()
        # On all rows the factor is the integer 1, so the cost stays exact.
        self.record.split_cost = int(self._shape.split_cost * min(1, share))
        self._sees_all = share >= 1  # only then is a loss the true one
        if share < 1:
            kept = self._rng.random((n_rows,)) < share
            kept[-1] = True  # it may be the row in question
            entries = entries[kept[entries & ROW_BITS]]
        end = PART_WORDS + len(entries)
        free = address_of(self._parts[end:])
        self._parts[:PART_WORDS] = len(entries) // n_columns, self._shape.depth, free  # a `Part`
        self._parts[PART_WORDS:end] = entries

    def _improved(self, root: Node) -> ScoredTree:
        """Polish a tree, and shake it twice. Writing it out anew frees all older branches."""
        branches = self._branches
        start = address_of(branches)
        written: list[tuple[int, ...]] = []

        def write(node: Any) -> int:
            """List a tree's `Branch` records, children first, and give the address of its root."""
            written.append(
                (node[0], *map(write, node[1:]), 0) if isinstance(node, tuple) else (~node, 0, 0, 0)
            )
            return start + BRANCH_BYTES * (len(written) - 1)

        def read(tree: int) -> ScoredTree:
            test, passed, failed, loss = branches[(tree - start) // BRANCH_BYTES].tolist()
            return ScoredTree(
                loss, ~test if test < 0 else Split(test, read(passed).root, read(failed).root)
            )

        tree = write(root)
        branches[: len(written)] = written
        self.record.free = tree + BRANCH_BYTES
        for step in polish_step, shake_step, shake_step:
            tree = _step(step(), self._state.words, self._query.row, tree, address_of(self._parts))
        found = read(tree)
        if self._sees_all and found.loss < self.best.loss:
            self.best = found
        return found

    def grow(self) -> None:
        """Try the greedy tree of each criterion, pruned."""
        self._use(1)
        for self.record.criterion in GINI, ENTROPY:
            self._improved(0)  # a leaf, which at the effort `GROW` is grown and never shaken

    def run(self, deadline: Deadline) -> None:
        """Race towards a deadline, until a `stop` or until the best loss is down to the `floor`."""
        n_columns, n_rows = self._lists.shape
        share = max(CELLS_A_SECOND * deadline.remaining / n_columns, FEWEST_ROWS) / n_rows
        field = [self.best]
        # `left` counts the rounds to go. The first fills the field with new trees while it has
        # time; 16, 8, 4, 2 and 1 go on; and the last, after this loop, improves the winner alone.
        for left in range(ROUNDS, 1, -1):
            self._use(share)
            share *= 2
            end = deadline.within(deadline.remaining / (left + 1))  # the last round counts double
            for turn in count():
                if left == ROUNDS and turn == len(field) < MOST_TREES:
                    # A new tree, from a random test of a random column.
                    first, n_tests, _, _ = self._rng.choice(self._state.arrays["columns"])
                    stump = Split(first + self._rng.integers(n_tests), 0, 0)
                    field.append(ScoredTree(INFINITE, stump))
                place = turn % len(field)
                field[place] = self._improved(field[place].root)
                if not (end.remaining and self._goes_on()):
                    break
            # A tree that had no turn drops out.
            field = nsmallest(2**left // 4, field[: turn + 1], itemgetter(0))
            if not self._goes_on():
                break
        self._use(1)
        tree = self._improved(field[0].root)
        while self._goes_on():
            tree = self._improved(tree.root)

    def _goes_on(self) -> bool:
        return self.record.effort != SCORE and self.best.loss > self.floor
