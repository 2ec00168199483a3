"""How many threads a search may use."""

import functools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numba

_MOST_THREADS = 8
_cap = ContextVar("most search threads", default=_MOST_THREADS)


@functools.cache
def _cpu_quota() -> int:
    """The cores that any enclosing cgroup or Windows job allows, rounded up."""
    import proclimits

    return math.ceil(proclimits.get_cpu_limit() or _MOST_THREADS)


def thread_count() -> int:
    """The usable cores, or NUMBA_NUM_THREADS, which joblib lowers in its workers; see `limited`."""
    count = int(numba.config.NUMBA_NUM_THREADS)
    if count == numba.config.NUMBA_DEFAULT_NUM_THREADS:  # which ignores a quota
        count = min(count, _cpu_quota())
    return max(min(count, _cap.get()), 1)


@contextmanager
def limited(n_threads: int) -> Iterator[None]:
    """Cap `thread_count` for the calling thread alone. An outer, lower cap still holds."""
    token = _cap.set(min(n_threads, _cap.get()))
    try:
        yield
    finally:
        _cap.reset(token)
