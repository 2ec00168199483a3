"""Ordered lists of one-test rules."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product, zip_longest
from math import factorial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._core.hypothesis import Chain, ChainHypothesis, GridHypothesis, Hypothesis
from .._data.grid import Grid
from .._support.checks import whole_number
from .._support.types import BoolArray
from ..cpsat._parts import Choice, any_of, if_else, new_choice, where
from .base import SubsetClass, Tests
from .cell_kernels import RULE_LISTS

if TYPE_CHECKING:
    from ortools.sat.python.cp_model import CpModel, LiteralT


@dataclass(frozen=True)
class RuleList(ChainHypothesis):
    """The label index in `results` of the first test with its `wanted` outcome, or `default`."""

    _json_kind = "rule list"

    tests: Tests
    wanted: tuple[bool, ...]
    results: tuple[int, ...]
    default: int

    def _chain(self) -> Chain:
        return list(zip(self.tests, self.wanted, self.results, strict=True)), self.default

    def __str__(self) -> str:
        rules = [
            f"if {self.grid.describe(test, wanted)} then {self.label_text(result)}"
            + (self.grid._missing_note("not", test) if wanted else "")
            for test, wanted, result in self._chain()[0]
        ]
        return "\nelse ".join([*rules, self.label_text(self.default)])


class _RuleVariables(NamedTuple):
    """Condition 2t is test t, 2t + 1 its negation, and the last one never holds."""

    condition: Choice
    result: Choice


class _Variables(NamedTuple):
    n_rules: Any
    unread: list[Any]
    rules: list[_RuleVariables]
    default: Choice


class RuleLists(SubsetClass):
    """Decision lists: up to `length` rules "if condition then label", where the first match wins.

    A condition is a test of the grid, or its negation. A row that matches no rule gets a default
    label. Among equal losses fewer rules win, then earlier tests.

    Parameters
    ----------
    grid : Grid
    classes : sequence
        The possible labels: two or more.
    length : int, default 3
        The most rules in a list, without the default.
    solver : {"auto", "search", "cp-sat"}, default "auto"
        As for `Boxes`, whose notes on speed and memory hold here too.
    time_limit : float, optional
        Seconds for one solve, after which it raises `UnprovenError`. By default, no limit.

    Examples
    --------
    >>> H = RuleLists(Grid({"age": [30, 50]}), ["low", "mid", "high"])
    >>> print(H.minimize([[20], [40], [60]], ["low", "mid", "high"]).hypothesis)
    if age <= 30 then 'low'
    else if age <= 50 then 'mid'
    else 'high'
    """

    def __init__(
        self,
        grid: Grid,
        classes: Iterable[Any],
        length: int = 3,
        *,
        solver: str = "auto",
        time_limit: float | None = None,
    ):
        self.length = whole_number("length", length, 1)
        super().__init__(grid, classes, solver, time_limit, RULE_LISTS, self.length)

    def _allows(self, hypothesis: GridHypothesis) -> bool:
        return isinstance(hypothesis, RuleList) and len(hypothesis.tests) <= self.length

    def _count_on(self, n_tests: int) -> int:
        n_classes = len(self.classes)
        return factorial(n_tests) * int((2 * n_classes) ** n_tests) * (n_classes - 1)

    def _choices_on(self, n_tests: int) -> Iterator[Sequence[int]]:
        labels = range(len(self.classes))

        def completions(rules: tuple[int, ...]) -> Iterator[Sequence[int]]:
            unused = [position for position in range(n_tests) if position not in rules[::3]]
            for rule in product(unused, (0, 1), labels):
                yield from completions(rules + rule)
            if not unused:
                yield from ((*rules, default) for default in labels if default != rules[-1])

        return completions(())

    def _member(self, tests: Tests, choice: Sequence[int]) -> Hypothesis:
        end = 3 * len(tests)
        ordered = tuple(tests[position] for position in choice[:end:3])
        wanted = tuple(not negated for negated in choice[1:end:3])
        results = tuple(choice[2:end:3])
        return RuleList(self.grid, self.labels, ordered, wanted, results, choice[end])

    @property
    def _parts_per_test(self) -> int:  # type: ignore[override]
        return 2 + 6 * self._depth

    def variables(self, model: "CpModel") -> _Variables:
        """Each rule's condition and label, with the unused rules last, and the default."""
        n_rules, unread = self._new_subset(model)
        n_classes = len(self.classes)
        default = new_choice(model, n_classes)
        rules = [
            _RuleVariables(new_choice(model, 2 * len(unread) + 1), new_choice(model, n_classes))
            for _ in range(self._depth)
        ]
        for test, flag in enumerate(unread):
            uses = [use for rule in rules for use in rule.condition.flags[2 * test : 2 * test + 2]]
            model.add_exactly_one([flag, *uses])
        for position, (condition, result) in enumerate(rules):
            unused = condition.flags[-1]
            model.add(n_rules <= position).only_enforce_if(unused)
            model.add(n_rules > position).only_enforce_if(~unused)
            model.add_implication(unused, result.flags[0])
        _break_symmetries(model, rules, default)
        return _Variables(n_rules, unread, rules, default)

    def predicts(
        self, model: "CpModel", variables: _Variables, passed: BoolArray, label: int
    ) -> "LiteralT":
        """Each rule decides a row that it matches, and leaves the others to the rest."""
        holds = np.column_stack([passed, ~passed]).ravel()
        rest = variables.default.flags[label]
        for condition, result in reversed(variables.rules):
            matches = any_of(model, where(condition.flags, holds))
            rest = if_else(model, matches, result.flags[label], rest)
        return rest  # type: ignore[no-any-return]

    def decode(self, values: _Variables) -> Hypothesis:
        """The rule list with these values of the variables."""
        rules = values.rules[: values.n_rules]
        tests = tuple(rule.condition.value // 2 for rule in rules)
        choice: list[int] = []
        for position, (condition, result) in enumerate(rules):
            choice += position, condition.value % 2, result.value
        return self._described(tests, [*choice, values.default.value])


def _break_symmetries(model: "CpModel", rules: list[_RuleVariables], default: Choice) -> None:
    """Rule out lists that predict as an earlier one does."""
    for rule, following in zip_longest(rules, rules[1:]):
        last = [~rule.condition.flags[-1]]
        if following:
            last.append(following.condition.flags[-1])
            # Neighbours with one label can swap places.
            in_order = rule.condition.value <= following.condition.value
            for both in zip(rule.result.flags, following.result.flags, strict=True):
                model.add(in_order).only_enforce_if(both)
        # The last rule's negation can trade labels with the default.
        model.add_bool_and([~flag for flag in rule.condition.flags[1::2]]).only_enforce_if(last)
        model.add(rule.result.value != default.value).only_enforce_if(last)
