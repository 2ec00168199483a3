"""Checks on arguments and on the memory a class would need."""

import os
import re
import sys
import warnings
from collections.abc import Collection, Sized
from contextlib import suppress
from functools import cache
from math import inf, isfinite
from numbers import Integral, Real
from pathlib import Path

MEMORY_VARIABLE = "IWAL_EXACT_MEMORY_GB"
# A solve that is expected to take longer needs a time limit.
HOPELESS_SECONDS = 10 * 3600
_OUR_FRAMES = "hypothesis_classes.", "iwal_exact.", "contextlib"  # whose decorators we use
_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")


class ClassTooLargeError(ValueError):
    """A class needs too much memory or time for what was asked. The message says what to lower.

    The limit on memory is ``IWAL_EXACT_MEMORY_GB``, if that variable is set. Otherwise it is half
    of the least that the machine, a cgroup, ``ulimit -v`` or ``ulimit -d`` allows. A class is
    checked when it is made, and again when it is given rows.

    A solve is refused for its time only if the class has no `time_limit`. The estimate of that
    time is rough and assumes noisy labels, so the solve first gets a trial of some seconds, which
    is enough for an easy sample. A pool is refused before its first label is asked for.
    """


def too_slow(obstacle: str) -> ClassTooLargeError:
    """The refusal of a hopeless solve. `obstacle` names it, and says what to lower."""
    return ClassTooLargeError(f"{obstacle}; or pass time_limit= to search anyway")


def whole_number(name: str, value: object, minimum: int, maximum: float = inf) -> int:
    """Return `value` as an int, or raise an error that names the argument."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, got {value!r}")
    number = int(value)
    if number < minimum:
        raise ValueError(f"{name} must be at least {minimum}, got {number}")
    if number > maximum:
        raise ValueError(f"{name} must be at most {maximum}, got {number}")
    return number


def real_number(name: str, value: object, maximum: float = inf, zero: bool = False) -> float:
    """Return `value` as a finite float above 0 (or at 0, with `zero`) and at most `maximum`."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, got {value!r}")
    number = float(value)
    if not (isfinite(number) and 0 <= number <= maximum and (zero or number > 0)):
        lower = "at least 0" if zero else "above 0"
        upper = "finite" if maximum == inf else f"at most {maximum:g}"
        raise ValueError(f"{name} must be {lower} and {upper}, got {number!r}")
    return number


def one_of(name: str, value: object, options: Collection[str]) -> str:
    """Return `value` if it is one of the options, or raise an error that lists them."""
    if not isinstance(value, str) or value not in options:
        *others, last = map(repr, options)
        raise ValueError(f"{name} must be {', '.join(others)} or {last}, got {value!r}")
    return value


def one_per_row(values: Sized, rows: Sized, name: str = "y", nouns: str = "labels") -> None:
    """Refuse an argument that is not as long as X."""
    if len(values) != len(rows):
        raise ValueError(f"{name} has {len(values)} {nouns}, but X has {len(rows)} rows")


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the caller's own line, however deep in our packages the warning arises."""
    level = 1
    while sys._getframe(level).f_globals.get("__name__", "").startswith(_OUR_FRAMES):
        level += 1
    warnings.warn(message, category, level + 1)


def optional_seconds(value: object) -> float | None:
    """Check a time limit."""
    return None if value is None else real_number("time_limit", value)


@cache
def _physical_memory() -> int:
    """The machine's bytes, or the fewer that the process's cgroup, or one around it, allows."""
    import psutil

    limits = [psutil.virtual_memory().total]
    with suppress(OSError):  # only Linux has cgroups
        for controller, name in re.findall(r":(memory|):/(.*)", _OWN_CGROUPS.read_text()):
            file = "memory.limit_in_bytes" if controller else "memory.max"  # version 1, or 2
            for group in Path(name, file).parents:
                with suppress(OSError, ValueError):  # no file, or "max"
                    limits.append(int((_CGROUPS / controller / group / file).read_text()))
    return int(min(limits))


@cache
def _left_of(ulimit: int, counted: str) -> int:
    """What the interpreter and its libraries leave of a ulimit, when that is first met.

    A later look would count a class's own tables against it.
    """
    import psutil

    return max(ulimit - getattr(psutil.Process().memory_info(), counted, 0), 0)


def _usable_memory() -> int:
    usable = _physical_memory()
    if sys.platform != "win32":
        import resource

        # `ulimit -v` and `ulimit -d`, and the part of the process that counts against each.
        for kind, counted in (resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data"):
            ulimit = resource.getrlimit(kind)[0]
            if ulimit != resource.RLIM_INFINITY:
                usable = min(usable, _left_of(ulimit, counted))
    return usable


def memory_limit() -> int:
    """Bytes that one oracle may take: half of the process's, unless the environment says."""
    setting = os.environ.get(MEMORY_VARIABLE)
    if setting:
        try:
            return int(real_number(MEMORY_VARIABLE, float(setting)) * 2**30)
        except ValueError:
            raise ValueError(
                f"{MEMORY_VARIABLE} must be a positive number, got {setting!r}"
            ) from None
    return _usable_memory() // 2


def require_memory(needed: int, what: str, advice: str) -> None:
    """Refuse `what` if its `needed` bytes pass the limit; `advice` says what to lower."""
    limit = memory_limit()
    if needed > limit:
        raise ClassTooLargeError(
            f"{what} needs about {min(needed, 10**300) / 2**30:.3g} GB of memory, over the limit "
            f"of {limit / 2**30:.3g} GB: {advice}, or raise {MEMORY_VARIABLE}"
        )
