"""What a search through cores is expected to take, and the refusal of hopeless ones."""

import math

from ..._support.checks import HOPELESS_SECONDS, require_memory, too_slow
from .problem import KEPT_CORES

_BEYOND_DOUBT = 5  # times hopeless, which no trial is worth: the estimate errs low
_POOL_MISTAKES = 0.03  # the share that is assumed before any label is known


def require_core_room(n_points: int, n_columns: int, most: int) -> None:
    """Refuse searches of every `most` of some columns that would not fit."""
    kept = 8 * (most + 5) * (KEPT_CORES + n_points) * math.comb(n_columns, most)
    require_memory(
        kept + 160 * (most + 5) * n_points + most**3 * 8,
        f"a search of {most} of {n_columns:,} columns on {n_points:,} distinct rows",
        "use fewer columns or rows, or max_columns=None",
    )


def _log_seconds(n_points: int, mistakes: float, n_columns: int, most: int) -> float:
    """The logarithm of a solve's time, fitted to ones of up to ten seconds on 4 to 30 columns."""
    depth = mistakes / 6
    nodes = math.lgamma(depth + most + 1) - math.lgamma(depth + 1) - math.lgamma(most + 1)
    return nodes + math.log(2e-8 * (n_points + 1) * most**2) + math.log(math.comb(n_columns, most))


def obstacle(n_points: int, mistakes: int, n_columns: int, most: int) -> str | None:
    """Why a solve looks hopeless, or None. One that is far past that is refused here."""
    excess = _log_seconds(n_points, mistakes, n_columns, most) - math.log(HOPELESS_SECONDS)
    reason = (
        f"Halfspaces on {most} columns, with about {mistakes:,} mistakes among {n_points:,} "
        "distinct rows, would take many hours to prove: use fewer rows or columns"
    )
    if excess > math.log(_BEYOND_DOUBT):
        raise too_slow(reason)
    return reason if excess > 0 else None


def is_modest(n_points: int, n_columns: int, most: int) -> bool:
    """Whether no labels could make a solve look hopeless."""
    return _log_seconds(n_points, n_points / 2, n_columns, most) < math.log(HOPELESS_SECONDS)


def pool_obstacle(n_points: int, n_columns: int, most: int) -> str | None:
    """Why a solve for each of so many points looks hopeless, or None."""
    one = _log_seconds(n_points, _POOL_MISTAKES * n_points, n_columns, most)
    if one + math.log(max(n_points, 1)) < math.log(HOPELESS_SECONDS):
        return None
    return (
        f"Halfspaces on {most} columns would take many hours to find the gaps of {n_points:,} "
        "distinct rows: use max_columns=2, or fewer rows or columns"
    )
