"""The oracle of a class of trees on a fine grid."""

from typing import NoReturn

import numpy as np

from ..._core.oracle import NO_CHALLENGER, DeadlinePassedError, Optimum, Oracle
from ..._support.checks import require_memory
from ..._support.interrupts import HeldInterrupt
from ..._support.threads import thread_count
from ..._support.types import AnyArray, Codes, IntArray
from ..factory import TreeFactory, unproven
from ..search import INFINITE, NO_LABEL
from ..solver import TreeBuilder
from ..workspace import SearchResult, Shape
from .rivals import rival_losses
from .searcher import SortedSearcher, least_bytes
from .witnesses import Witnesses

# After more new rows than this, earlier trees are not worth catching up.
_MOST_CHARGED = 1000


def require_sorted_room(n_rows: int, n_columns: int, depth: int) -> None:
    """Refuse a sample whose sorted columns would not fit."""
    needed = least_bytes(n_rows, n_columns, depth, thread_count() + 1)
    what = f"a sample of {n_rows} rows and {n_columns} columns"
    require_memory(needed, what, "use fewer rows or columns")


class SortedOracle(Oracle):
    """Searches the labelled rows, at a cost that ignores the grid."""

    def __init__(self, factory: TreeFactory, shape: Shape) -> None:
        self._factory, grid = factory, factory.grid
        self._searcher = SortedSearcher(grid._tests, grid.width, shape, factory.progress)
        self.sample = self._searcher.sample
        self._no_row = np.zeros(grid.width, np.int32)
        self._best: tuple[int, Optimum] | None = None
        self._leader: Optimum | None = None
        self._witnesses, self._n_charged = Witnesses(grid._tests, shape.depth), 0

    def __reduce__(self) -> NoReturn:
        raise TypeError("a tree oracle holds memory addresses, so it cannot be copied or pickled")

    def add(self, row: AnyArray, label: int, weight: int) -> None:
        self.sample.extend(row[None], np.array([label], np.int32), np.array([weight], np.int64))

    def add_many(self, rows: AnyArray, labels: Codes, weights: IntArray) -> None:
        n_rows, n_columns = len(self.sample) + len(rows), len(self.sample.used)
        require_sorted_room(n_rows, n_columns, self._searcher.shape.depth)
        self.sample.extend(rows, labels, weights)

    def best(self) -> Optimum:
        if self._best is None or self._best[0] != len(self.sample):
            optimum = self.best_avoiding(self._no_row, NO_LABEL)
            self._best = len(self.sample), optimum
        return self._best[1]

    def best_avoiding(self, row: AnyArray, label: int) -> Optimum:
        self._searcher.start_clock(self.time_limit)
        return self._factory.optimum(self._searcher, row, label)

    def _leading(self) -> Optimum:
        """The tree that was last known to be optimal. Its loss, and the witnesses', catch up."""
        rows, labels, weights = self.sample.rows(self._n_charged)
        with HeldInterrupt():
            if len(rows) > _MOST_CHARGED:
                self._witnesses.forget()
                self._leader = None
            elif self._leader is not None:
                tree, loss = self._leader
                for row, label, weight in zip(rows, labels.tolist(), weights.tolist(), strict=True):
                    self._witnesses.charge(row, label, weight)
                    loss += weight * (tree.predict_row(row) != label)
                self._leader = Optimum(tree, loss)
            self._n_charged = len(self.sample)
        if self._leader is None:
            self._leader = self.best()
        return self._leader

    def _search(self, row: AnyArray, label: int, ceiling: int, enough: int) -> SearchResult:
        searcher, ceiling = self._searcher, min(ceiling, INFINITE)
        searcher.start_clock(self.time_limit)
        question = searcher.question(row, label)
        try:
            return searcher.search(question, ceiling, min(enough, ceiling - 1), False)
        except DeadlinePassedError as error:
            found = TreeBuilder(searcher, row, label, error.best).found
            bound = max(error.lower_bound, searcher.floor)
            raise unproven(searcher, self._factory.tree(found.root), found.loss, bound) from None

    def _optimal(self) -> Optimum:
        """Some optimal tree. The leader often is one still."""
        leader, searcher = self._leading(), self._searcher
        if leader.loss > searcher.floor:
            least = self._search(self._no_row, NO_LABEL, leader.loss, searcher.floor).loss
            searcher.floor = min(least, leader.loss)
        if leader.loss > searcher.floor:
            self._leader = leader = self.best()
        return leader

    def gap(self, row: AnyArray, low: int = -1, high: int = NO_CHALLENGER) -> int:
        """The leader often settles a row without being proved optimal, as with tallies."""
        if high <= 0:
            return 0
        low, searcher, leader = max(min(low, high - 1), 0), self._searcher, self._leading()
        if leader.loss > searcher.floor + low // 8:
            leader = self._optimal()
        while True:
            (tree, loss), enough = leader, searcher.floor + low
            label = tree.predict_row(row)
            if self._witnesses.any_avoids(row, label, enough):
                return 0
            rival = self._search(row, label, loss + high, enough)
            if rival.loss <= enough:
                if low:
                    found = TreeBuilder(searcher, row, label, rival).found
                    self._witnesses.keep(found.root, found.loss, enough)
                return 0
            if rival.loss >= loss + high or loss == searcher.floor:
                return rival.loss - loss
            leader = self._optimal()
            if leader.loss < rival.loss:  # so the label that the rival avoided is the best tree's
                return rival.loss - leader.loss

    def gaps(self, rows: AnyArray, high: int = NO_CHALLENGER) -> IntArray:
        if not len(rows) or high <= 0:
            return super().gaps(rows, high)
        tree, loss = self._optimal()
        self._searcher.start_clock(self.time_limit)
        avoided, ceiling = tree.predict_encoded(rows), min(loss + high, INFINITE)
        try:
            return rival_losses(self._searcher, rows, avoided, ceiling) - loss
        except DeadlinePassedError:
            raise unproven(self._searcher, tree, loss, loss) from None

    def counts(self) -> dict[str, int]:
        return self._searcher.counts()
