"""A search too long for one call: threads share it, and the caller keeps the clock."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Any

from .._support.progress import progress_bar, showing_progress
from .search import INFINITE
from .workspace import SearchResult

_POLL_SECONDS = 0.05


class LongSearch(ABC):
    """Finishes a search that stopped at `start`, to the same answer at any thread count."""

    unit: str  # what the progress bar counts

    def __init__(self, start: SearchResult, depth: int, n_units: int) -> None:
        self.best, self._depth, self._n_units = start, depth, n_units
        self._lock, self._stopping = threading.Condition(), False

    @property
    @abstractmethod
    def lower_bound(self) -> int:
        """A proven bound on the node's optimum."""

    @abstractmethod
    def _n_done(self) -> int:
        """The units that are settled."""

    @abstractmethod
    def _work(self, worker: Any) -> None:
        """One thread's part, until nothing is left or it is told to stop."""

    def offer(self, result: SearchResult) -> None:
        """Keep the first of the best trees."""
        if (result.loss, result.test) < (self.best.loss, self.best.test):
            self.best = result

    def run(
        self, workers: Sequence[Any], deadline: float, progress: bool, watch: Callable[[], None]
    ) -> bool:
        """Search on, and say whether a proof came before the deadline. `watch` may raise."""
        self._stopping = False
        with (
            showing_progress(progress),
            progress_bar(self._n_units, self.unit, 0, f"trees of depth {self._depth}") as bar,
            ThreadPoolExecutor(len(workers), "iwal-exact-trees") as threads,
        ):
            try:
                for worker in workers:
                    worker.allow(INFINITE)
                jobs = [threads.submit(self._work, worker) for worker in workers]
                while (left := deadline - time.monotonic()) > 0:
                    done, running = wait(jobs, min(left, _POLL_SECONDS), FIRST_EXCEPTION)
                    for job in done:
                        job.result()
                    if not running:
                        return True
                    watch()
                    with self._lock:
                        n_done = self._n_done()
                    bar.update(n_done - bar.n)
                return False
            finally:
                self._stopping = True
                for worker in workers:
                    worker.allow(0)
                with self._lock:
                    self._lock.notify_all()
