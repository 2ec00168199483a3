"""What the user has settled about a file, and the error for what they have not."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

_LONGEST_SHOWN = 60
_MOST_LISTED = 20


class CsvError(ValueError):
    """A file is unreadable or ambiguous; the message says where, and what to do."""


@dataclass(frozen=True)
class CsvSettings:
    """One field per option. None and () leave the matter to the reader.

    `in_python` says that they were the arguments of a call, and not a command's options.
    """

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    dates: str | None = None
    skip_lines: tuple[range, ...] = ()
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    in_python: bool = False

    def option(self, name: str, value: str = "") -> str:
        """How the caller gives an option; `value` is what a call would set it to."""
        return f"{name}={value}" if self.in_python else "--" + name.replace("_", "-")


def shown(text: str) -> str:
    """A cell or name for a message: quoted, escaped and short."""
    return repr(text if len(text) <= _LONGEST_SHOWN else text[:_LONGEST_SHOWN] + "...")


def option(flag: str, value: str) -> str:
    """An option with a word or name, as it is typed in a shell."""
    quoted = " ".join(value.split()).replace("'", r"'\''")
    return f"{flag}{'=' if quoted.startswith('-') else ' '}'{quoted}'"


def listed(texts: Iterable[str]) -> str:
    """Several cells or names for a message."""
    items = list(texts)
    more = f" and {len(items) - _MOST_LISTED:,} more" if len(items) > _MOST_LISTED else ""
    return ", ".join(map(shown, items[:_MOST_LISTED])) + more


def counted(count: int, noun: str) -> str:
    """A count with its noun, as in "1 row" and "2 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def require_within(count: int, limit: int, things: str) -> None:
    """Refuse a file that is too large."""
    if count > limit:
        raise CsvError(
            f"the file holds more than the limit of {limit:,} {things}: "
            "split it, or load it yourself in Python"
        )


@contextmanager
def blaming(path: object) -> Iterator[None]:
    """Start any complaint with the name of the file that it is about."""
    try:
        yield
    except ValueError as error:
        raise CsvError(f"{path}: {error}") from None
