"""Known members, whose losses catch up with the sample only when they might matter."""

from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from .._core.hypothesis import Hypothesis
from .question import Forbidden, Found
from .sample import Sample


class Witness(NamedTuple):
    """A member, with its loss at some age of the sample."""

    found: Found
    age: int

    def caught_up(self, sample: Sample) -> Found:
        """The member with its present loss."""
        found, age = self
        return found._replace(loss=sample.loss(found.hypothesis, found.loss, age))


def allowed(found: Found, forbidden: Forbidden | None) -> bool:
    """Whether a member respects a constraint."""
    return forbidden is None or found.hypothesis.predict_row(forbidden.row) != forbidden.label


@dataclass
class Witnesses:
    """At most `capacity` members; the one that has been of no use for longest leaves first."""

    _sample: Sample
    _capacity: int
    # An OrderedDict would hash each member to list them.
    _members: dict[Hypothesis, Witness] = field(default_factory=dict)

    def add(self, found: Found) -> None:
        """Keep a member whose loss is up to date."""
        members = self._members
        members[found.hypothesis] = Witness(found, self._sample.age)
        if len(members) > self._capacity:
            del members[next(iter(members))]

    def present(self) -> list[Found]:
        """All the members, with their present losses."""
        present = [witness.caught_up(self._sample) for witness in self._members.values()]
        for found in present:
            self.add(found)
        return present

    def best(self, forbidden: Forbidden | None, enough: int, below: int) -> Found | None:
        """The allowed member with the least loss under `below`, and then the least values.

        The first one met with a loss of at most `enough` will do.
        """
        best = None
        hopeful = [each for each in self._members.values() if each.found.loss < below]
        for witness in sorted(hopeful, key=attrgetter("found.loss")):  # an old loss is a bound
            if best and (best.loss <= enough or witness.found.loss > best.loss):
                break
            if not allowed(witness.found, forbidden):
                continue
            found = witness.caught_up(self._sample)
            if witness.age < self._sample.age:
                self.add(found)
            if found.loss < below and (best is None or found[1:] < best[1:]):
                best = found
        if best:
            self._members[best.hypothesis] = self._members.pop(best.hypothesis)  # now the newest
        return best
