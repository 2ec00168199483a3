"""The memory of a search over tallies, and how threads share one."""

from ctypes import c_int64
from math import comb
from typing import Self

import numpy as np

from ..._core.compiled import _step
from ..._engine.row_log import RowLog
from ..._support.checks import memory_limit
from ..._support.interrupts import HeldInterrupt
from ..._support.lanes import LANES, address_of, aligned, padded
from ..._support.records import field_in
from ..._support.threads import thread_count
from ..._support.types import Codes, Fields, IntArray
from ..workers import (
    INFINITE,
    LEAF,
    NO_LABEL,
    STOPPED,
    LongSearch,
    Query,
    SearchResult,
    Shape,
    Worker,
)
from .depth_two import pair_tally_step
from .search import (
    ANY_TEST,
    BEST_TEST,
    BLOCK_LINES,
    KEPT_TALLY,
    TallyFrame,
    TallyRecord,
    reach_step,
    search_step,
)
from .tally import TallyHead, tally_step

_MOST_POOL_BYTES = 2**28
_MOST_PAIR_BYTES = 2**28
_PAIRS_PER_ROW = 16  # counting pairs pays while groups × tests is at most this many times the rows
_HEAD_BYTES = 8 * LANES


class Sizes:
    """The memory that a search of some shape takes.

    With `counts_pairs`, a tally also holds the leads of `depth_two`, and only the root's is kept.

    Attributes
    ----------
    block, tally : int
        The words of each, with its head.
    n_blocks : int
        The blocks that are always kept: the root's and, from depth 3, its children's.
    n_pair_tallies : int
        From depth 2, a tally for each first test. Together they count every pair of tests.
    least_bytes : int
        All that and every thread's frames, with nothing kept of deeper nodes.
    """

    def __init__(self, shape: Shape, counts_pairs: bool = False):
        self.shape = shape
        self.counts_pairs = counts_pairs
        n_tests, n_classes, depth = shape[:3]
        self.width = width = padded(n_tests)
        self.block = LANES + BLOCK_LINES * width
        n_leads = (n_tests + 1) * (n_classes - 1) * counts_pairs
        self.tally = LANES + (n_classes + n_leads) * width
        self.n_blocks = 1 + 2 * n_tests * (depth > 2)
        self.n_pair_tallies = n_tests * (depth > 1 and not counts_pairs)
        frames = (thread_count() + 1) * depth * (self.block + 2 * self.tally + width)
        kept = self.n_blocks * self.block + self.n_pair_tallies * self.tally
        self.least_bytes = 8 * (kept + frames)

    def _spare_bytes(self) -> int:
        return min(max(memory_limit() - self.least_bytes, 0) // 2, _MOST_POOL_BYTES)

    def n_deeper_tallies(self) -> int:
        """The room, counted in tallies, for deeper nodes. Only a growing sample gains by it."""
        n_tests, _, depth, growing, _ = self.shape
        if depth < 3 or not growing:
            return 0
        return int(min((2 * n_tests) ** (depth - 1), self._spare_bytes() // (8 * self.tally)))

    def new_cache(self) -> Fields:
        """A worker's fields for the cache by sets of literals. Shallow searches get room first."""
        n_tests, _, depth, growing, _ = self.shape
        if depth < 4 or growing:
            return {}
        most = self._spare_bytes() // 16
        starts = np.zeros((depth + 1, depth), np.int64)
        size = 0
        for whole in range(3, depth + 1):  # the depth of the whole tree: a node's level and its own
            for level in range(whole - 2):
                starts[whole - level, level] = size
                size = min(size + comb(2 * n_tests, level + 1), most)
        binomials = [min(comb(x, k + 1), size) for k in range(depth) for x in range(2 * n_tests)]
        return {
            "cache": np.zeros(2 * size, np.int64),  # which takes memory as it is written
            "cache_size": size,
            "cache_starts": starts,
            "binomials": np.array(binomials),
        }


def pairs_pay(log: RowLog, shape: Shape) -> bool:
    """Whether one solve of a reduced log is quicker with the counts of pairs, by rough fits.

    They cost tests² for each label but one, and again for each group of rows with one weight.
    Tallies by runs are cheap, so they take over sooner.
    """
    n_leads = (shape.n_classes - 1) * shape.n_tests**2
    n_groups = np.count_nonzero(np.diff(log["weights"]))
    return bool(
        n_leads <= (2**18 if log.record.n_runs else 2**20)
        and n_groups * shape.n_tests <= _PAIRS_PER_ROW * len(log)
        and Sizes(shape, True).least_bytes <= min(memory_limit(), _MOST_PAIR_BYTES)
    )


class TallyWorker(Worker[TallyRecord]):
    """Searches a `RowLog`, with blocks and tallies that last from one query to the next.

    The helpers of a `main` worker share its blocks and read its tallies, but keep none.
    """

    def __init__(self, log: RowLog, sizes: Sizes, main: Self | None = None):
        self._log = log
        self.sizes = sizes
        n_tests, n_classes, depth, _, split_cost = sizes.shape
        width = sizes.width
        tally_size = sizes.tally
        super().__init__(
            TallyRecord,
            {"outcomes": width, "scores": width, "path": depth, "wanted_path": depth},
            n_tests=n_tests,
            n_classes=n_classes,
            split_cost=split_cost,
            width=width,
            full_depth=depth,
            block_bytes=8 * sizes.block,
            tally_bytes=8 * tally_size,
            log=log.address,
            tally_step=pair_tally_step() if sizes.counts_pairs else tally_step(),
            reach_step=reach_step(),
            search_step=search_step(),
        )
        if sizes.counts_pairs:
            self.set(packed=aligned(width))
        buffers = {
            "near_bounds": width,
            "spare_tally": tally_size,
            "spare_half": tally_size,
            "spare_block": sizes.block,
        }
        self._add_frames(TallyFrame, depth, buffers)
        if main is None:
            main = self
            self._cache = sizes.new_cache()
            self._blocks = aligned(sizes.n_blocks, sizes.block)
            # The pool, and after it the root's tally.
            n_kept = sizes.n_pair_tallies + sizes.n_deeper_tallies()
            self._tallies = aligned(n_kept + 1, tally_size, zeroed=False)
            self._tallies[-1] = 0
            self.record.pool = self._pool_start = address_of(self._tallies) + _HEAD_BYTES
            self.record.pool_end = self._pool_start + 8 * n_kept * tally_size
        self.set(**main._cache)
        root_block = address_of(main._blocks) + _HEAD_BYTES
        self.frames[0].set(tally=main.record.pool_end, kept_block=root_block)
        self.record.first_blocks = root_block + 8 * sizes.block

    def helper(self) -> Self:
        return type(self)(self._log, self.sizes, self)

    def _reach(self, path: tuple[int, ...], row: Codes) -> None:
        self.arrays["wanted_path"][: len(path)] = path
        _step(self.record.reach_step, self.words, row, len(path), 0)

    def search(self, query: Query, only_test: int = ANY_TEST) -> SearchResult:
        self._reach(query.path, query.row)
        frame = self.frames[len(query.path)].record
        frame.avoided = query.avoided
        frame.only_test = only_test
        return self.search_frame(len(query.path), query)

    def long_search(self, query: Query, start: SearchResult) -> LongSearch:
        # The tallies along the path are now up to date, so the threads only read them.
        index = 1 + query.path[0] if query.path else 0  # the root's block, then its children's
        is_kept = len(query.path) < 2 and index < len(self._blocks)
        block = self._blocks[index] if is_kept else np.zeros_like(self._blocks[0])
        return FirstTestSearch(query, start, block, self.sizes.shape)

    def tally(self, path: tuple[int, ...], row: Codes) -> IntArray:
        """A node's tally as `[label, test]`, until the next search. Any row will do."""
        self._reach(path, row)
        kind = c_int64 * self.sizes.width * self.record.n_classes
        words = kind.from_address(self.frames[len(path)].record.tally)
        return np.asarray(words)[:, : self.record.n_tests + 1]

    def last_alike(self, query: Query, test: int) -> int:
        column = self._log.arrays["ranges"][: self.record.n_tests, 0]
        passing = self.tally(query.path, query.row).sum(0)[:-1]
        return int(np.flatnonzero((passing == passing[test]) & (column == column[test]))[-1])

    def recycle_pool(self) -> None:
        """Empty a full pool, so that the nodes now in use can move in."""
        record = self.record
        if record.full_depth > 2 and record.pool + record.tally_bytes > record.pool_end:
            self._blocks[:, LANES + KEPT_TALLY * record.width :] = 0
            record.pool = self._pool_start

    def fold_log(self, row: Codes) -> None:
        """Empty the log into the tallies of the root and of every test: all that depth 2 reads."""
        self._reach((), row)
        for literal in range(2 * self.sizes.n_pair_tallies):  # a tally is kept from its second use
            self._reach((literal,), row)
        with HeldInterrupt():
            self._log.record.n_rows = 0
            self._log.arrays["by_test"][:] = 0
            field_in(self._tallies, TallyHead, "rows_seen")[:] = 0


class FirstTestSearch(LongSearch):
    """A job is a first test, and the ceiling for the trees that start with it."""

    def __init__(self, query: Query, start: SearchResult, block: IntArray, shape: Shape):
        n_tests = shape.n_tests
        super().__init__(query, start)
        self._split_cost = shape.split_cost
        self._block = block
        self._sides = block[LANES:].reshape(BLOCK_LINES, -1)[:2, :n_tests]  # their lower bounds
        self._searched = np.zeros(n_tests, np.int64)  # the values of finished jobs
        self._waiting = np.ones(n_tests, bool)

    def _bounds(self) -> IntArray:
        return np.maximum(self._searched, self._sides.sum(0) + self._split_cost)  # type: ignore[no-any-return]

    def lower_bound(self) -> int:
        return int(self._bounds().min(initial=self.best.loss))

    def share_done(self) -> float:
        return 1 - (int(self._waiting.sum()) + len(self._in_hand)) / len(self._waiting)

    def _take(self) -> tuple[int, int] | None:
        best, query = self.best, self.query
        # Once the best tree is `enough`, a ceiling of 0 ends every job but those for ties.
        ceilings = np.full_like(self._searched, best.loss if best.loss > query.enough else 0)
        if query.first_wins and best.test != LEAF:
            ceilings[: best.test] = best.loss + 1  # an earlier test wins a tie
        bounds = self._bounds()
        self._waiting &= bounds < np.minimum(ceilings, query.ceiling)
        if not self._waiting.any():
            if best.test != LEAF and query.avoided == NO_LABEL:
                self._block[LANES + BEST_TEST] = best.test
            return None
        test = int(np.where(self._waiting, bounds, INFINITE).argmin())
        self._waiting[test] = False
        return test, min(int(ceilings[test]), query.ceiling)

    def _run(self, worker: TallyWorker, job: tuple[int, int]) -> SearchResult:
        test, ceiling = job
        return worker.search(self.query._replace(ceiling=ceiling, first_wins=False), test)

    def _hand_back(self, worker: TallyWorker, job: tuple[int, int], result: SearchResult) -> None:
        self._waiting[job[0]] = result.value == STOPPED
        self._searched[job[0]] = result.value
