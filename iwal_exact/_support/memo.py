"""Results that are worked out when they are first wanted, and then kept."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

_T = TypeVar("_T")


class Memo(dict[Hashable, Any]):
    """A cache whose caller chooses the keys."""

    def once(self, key: Hashable, make: Callable[..., _T], *arguments: Any) -> _T:
        """The result kept under `key`. If there is none yet, it is ``make(*arguments)``."""
        if key not in self:
            self[key] = make(*arguments)
        return self[key]  # type: ignore[no-any-return]

    def latest(self, key: Hashable, make: Callable[..., _T], *arguments: Any) -> _T:
        """The same, but a new key first drops every other result, which may be large."""
        if key not in self:
            self.clear()
        return self.once(key, make, *arguments)
