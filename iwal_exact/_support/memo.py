"""Results that are worked out when they are first wanted, and then kept."""

from collections.abc import Callable, Hashable
from typing import Any


class Memo(dict[Hashable, Any]):
    """A cache whose caller chooses the keys."""

    def once(self, key: Hashable, make: Callable[..., Any], *arguments: Any) -> Any:
        """The result kept under `key`. If there is none yet, it is ``make(*arguments)``."""
        if key not in self:
            self[key] = make(*arguments)
        return self[key]
