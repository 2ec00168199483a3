"""Timing and printing, done the same way in every benchmark."""

import statistics
import time
from collections.abc import Callable


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def side_by_side(
    peer: Callable[[], object], ours: Callable[[], object], turns: int
) -> tuple[float, float]:
    """Each one's median seconds. They take turns, so that a change of load slows both."""
    times = [(seconds(peer), seconds(ours)) for _ in range(turns)]
    return statistics.median(t[0] for t in times), statistics.median(t[1] for t in times)


def print_row(*cells: object) -> None:
    """A row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)
