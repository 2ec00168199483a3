"""Rules that see the whole step, and may keep state."""

from copy import deepcopy
from numbers import Real
from typing import Any, Protocol

from .view import Step


class StepRule(Protocol):
    """A rule that sees more than the gap. It is called once for each row, in order.

    To have its state in checkpoints, and undone when a row fails, it also defines
    ``get_state()``, which returns numbers, text, arrays, and lists, tuples or dicts of them, and
    ``set_state(state)``. Then ``load(path, rule=MyRule())`` restores the state. Keep it small: it
    is copied at each row, and journalled with each query. A pickle keeps a rule as it is.

    An audit runs a copy of the rule, and shows it the audited oracle's ``gap`` and ``best_error``.
    """

    def probability_at(self, step: Step) -> float:
        """The probability, from 0 to 1, of asking about the step's row."""
        ...


class Successor:
    """A built-in rule that sees the step. It is immutable, so learners may share one."""

    _reads_all_rows = False  # if so, the stream keeps even those without a label

    def _start(self) -> Any:
        """The `StepRule` for one stream. One that keeps no state is its own."""
        return self


def checked_chance(chance: object, call: str, *arguments: object) -> float:
    """What a caller's rule returned, if it is a probability."""
    if not (isinstance(chance, Real) and 0 <= float(chance) <= 1):
        raise ValueError(
            f"rule.{call}({', '.join(map(repr, arguments))}) returned {chance!r}, "
            "which is not a probability from 0 to 1"
        )
    return float(chance)


class Stepper:
    """Applies a step rule. Its state moves with the stream: a row that fails leaves no trace."""

    def __init__(self, rule: StepRule | Successor, unit: float):
        self.unit = unit
        self._rule: Any = rule._start() if isinstance(rule, Successor) else rule
        methods = [callable(getattr(self._rule, name, None)) for name in ("get_state", "set_state")]
        if any(methods) != all(methods):
            raise TypeError(
                f"{type(rule).__name__} must define both get_state() and set_state(state), "
                "or neither"
            )
        self.stateful = all(methods)
        self._before: tuple[int, Any] = 0, None  # the last row put to the rule, and the state then

    def state(self, n_seen: int) -> Any:
        """A copy of the rule's state after the rows consumed, which leaves out one in hand."""
        k, before = self._before
        return deepcopy(before if k > n_seen else self._rule.get_state())

    def restore(self, state: Any) -> None:
        """Put the rule in a state."""
        self._rule.set_state(deepcopy(state))
        self._before = 0, None

    def chance(self, step: Any, _gap: float, k: int) -> float:
        """P_k."""
        if self.stateful:
            if self._before[0] == k:
                self._rule.set_state(deepcopy(self._before[1]))
            else:
                self._before = k, self.state(k)
        return checked_chance(self._rule.probability_at(step), "probability_at", step)

    def try_out(self, step: Step) -> float:
        """P_k for a row that will not be consumed. The rule is left as it was."""
        if not self.stateful:
            return deepcopy(self).chance(step, 0, step.k)
        now = self.state(step.k)
        before = self._before
        try:
            return self.chance(step, 0, step.k)
        finally:
            self._rule.set_state(now)
            self._before = before
