"""What the classes that list their members share: the oracle, and finding a member by name."""

from abc import abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

from .._core.base import HypothesisClass
from .._core.hypothesis import Hypothesis
from .._core.oracle import Oracle
from .oracle import ListOracle


class Listed(HypothesisClass):
    """A list of models, whose encoded row is each one's prediction."""

    @abstractmethod
    def _member(self, index: int) -> Hypothesis: ...

    @property
    @abstractmethod
    def _names(self) -> Sequence[Hashable]:
        """A name for each member, or its index."""

    @property
    def size(self) -> int:
        """The number of models."""
        return len(self._names)

    def _places_of(self, name: Any) -> list[int]:
        return [index for index, own in enumerate(self._names) if own == name]

    def __iter__(self) -> Iterator[Hypothesis]:
        return map(self._member, range(self.size))

    def oracle(self) -> Oracle:
        """Open an oracle with an empty sample."""
        return ListOracle(self.size, self._member)

    def __getitem__(self, key: Any) -> Hypothesis:
        """The member with that name, or else at that index."""
        if not isinstance(key, Hashable) or isinstance(key, (slice, bool)):
            raise TypeError(f"a model is chosen by its name or index, got {key!r}")
        places = self._places_of(key)
        if len(places) > 1:
            raise KeyError(f"the models at {places} share the name {key!r}; choose by index")
        if places:
            return self._member(places[0])
        if not isinstance(key, Integral):
            near = get_close_matches(str(key), list(map(str, self._names)), cutoff=0)
            raise KeyError(f"no model is named {key!r}; the nearest names are {near}")
        size = self.size
        if not -size <= int(key) < size:
            raise IndexError(f"no model has the index {key}: there are {size}")
        return self._member(int(key) % size)

    def _resolve(self, model: Any) -> Any:
        """The member that a name or index stands for; anything else as it is."""
        is_key = isinstance(model, (str, Real)) or (
            isinstance(model, tuple) and model in self._names
        )
        return self[model] if is_key else model
