"""A rule as a stream applies it: compiled constants where possible, else the rule's own method."""

import sys
from typing import Any, NamedTuple

from hypothesis_classes._driver import NO_CHALLENGER

from .cutoffs import EXACT, window
from .guided import Guided
from .pacing import Pace, Paced
from .rules import Formula, Rule
from .step import UNIT, Constants
from .step_rules import Stepper, StepRule, Successor, checked_chance

AnyRule = Rule | Guided | Paced | StepRule | Successor
_NO_GAP = NO_CHALLENGER, NO_CHALLENGER  # the window of a rule that finds the gap for itself


class _OwnRule(NamedTuple):
    """A caller's rule of the gap, whose answers are checked."""

    rule: Rule
    unit: float

    def chance(self, _step: object, gap: float, k: int) -> float:
        """P_k."""
        return checked_chance(self.rule.probability(gap, k), "probability", gap, k)


def sees_step(rule: object) -> bool:
    """Whether a rule needs more than the gap."""
    return isinstance(rule, Successor) or callable(getattr(rule, "probability_at", None))


def is_rule(rule: object) -> bool:
    """Whether this is a rule of any kind."""
    of_gap = isinstance(rule, Guided | Paced) or callable(getattr(rule, "probability", None))
    return not isinstance(rule, type) and (of_gap or sees_step(rule))


def _refusal(rule: object) -> TypeError:
    hint = ""
    if isinstance(rule, type):
        hint = f". That is a class: pass an instance, {rule.__name__}(...)"
    elif callable(rule):
        hint = (
            ". A bare function does not say what it takes: make it a method of a class, or pass "
            "types.SimpleNamespace(probability=f) or types.SimpleNamespace(probability_at=f). "
            "IWAL.certified must be called, with the class"
        )
    return TypeError(
        "rule must be an object with probability(gap, k) or probability_at(step), "
        f"such as IWAL(); got {rule!r}{hint}"
    )


class Schedule:
    """The rule in force. `applied` gives P from the whole step: ``chance(step, gap, k)``.

    `unit` is the integer gap of one row at the largest cost.
    """

    applied: Constants | _OwnRule | Stepper
    pace: Pace | None = None
    stepper: Stepper | None = None

    def __init__(self, rule: Any, unit: float = float(UNIT)):
        self.rule = rule
        self.unit = unit
        self.reads_all_rows = isinstance(rule, Successor) and rule._reads_all_rows
        is_formula = getattr(type(rule), "probability", None) is Formula.probability
        if not is_rule(rule):
            raise _refusal(rule)
        if sees_step(rule):
            self.applied = self.stepper = Stepper(rule, unit)
        elif isinstance(rule, Paced):
            self.restore(rule._start())
        elif is_formula or isinstance(rule, Guided):
            self.applied = rule._constants()._replace(unit=unit)
        else:
            self.applied = _OwnRule(rule, unit)

    @property
    def constants(self) -> Constants | None:
        """The rule as the compiled loop takes it; None for any other."""
        return self.applied if isinstance(self.applied, Constants) else None

    def restore(self, pace: Pace | None) -> None:
        """Put a paced rule at a given point."""
        if pace and isinstance(self.rule, Paced) and not self.stepper:
            self.applied = self.rule._constants_at(pace)._replace(unit=self.unit)
            self.pace = pace

    def prepare(self, seen: int, asked: int) -> int:
        """Set the constants for the next row, and return for how many rows they hold."""
        if self.pace is None:
            return sys.maxsize
        stretch = self.rule._stretch
        if seen >= self.pace.seen + stretch:
            self.restore(self.rule._moved(self.pace, seen, asked))
        return self.pace.seen + stretch - seen  # type: ignore[no-any-return]

    def window(self, k: int, coin: float) -> tuple[int, int]:
        """Between which gaps row k needs the exact one."""
        if constants := self.constants:
            return window(constants, k, coin)
        return _NO_GAP if self.stepper else EXACT
