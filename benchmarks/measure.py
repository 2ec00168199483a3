"""Timing, memory and printing, done the same way in every benchmark."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path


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


def _status_megabytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def peak_megabytes(action: Callable[[], object]) -> float:
    """How far an action raises resident memory above its start; NaN except on Linux."""
    import ctypes

    try:
        ctypes.CDLL("libc.so.6").malloc_trim(0)  # else freed pages hide the growth
        Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    except OSError:
        action()
        return float("nan")
    before = _status_megabytes("VmRSS")
    action()
    return _status_megabytes("VmHWM") - before
