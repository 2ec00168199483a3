"""One-directional thresholds on a score.

Rule ``m`` predicts the second label at codes from ``m`` up. Its loss is the weight of the first
label, plus a prefix sum over the codes below ``m``: their weight of the second label less that of
the first. A segment tree keeps the least prefix, so a label or a question costs a logarithm.
"""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from math import inf
from typing import Any, Self

import numpy as np

from .._core.base import GridClass
from .._core.compiled import CompiledOracle, CompiledSteps
from .._core.hypothesis import Chain, ChainHypothesis, GridHypothesis, Hypothesis
from .._core.oracle import Optimum, Oracle
from .._data.cells import plain
from .._data.columns import OrderedColumn
from .._data.grid import Grid, column_position
from .._data.rows import Layout, Names, Rows
from .._support.jit import inner_kernel, kernel, pointer_to, step_function
from .._support.types import AnyArray, IntArray, Pointer

# The state is one int64 array: these fields, then the tree. The root is node 1, node n has the
# children 2n and 2n + 1, and code c is node LEAVES + c.
COLUMN, LEAVES, FIRST_LABEL_WEIGHT, TREE = range(4)
# A node holds the sum over its codes, the least of their prefix sums, and how far from its first
# code the earliest such prefix ends.
SUM, LEAST, END, NODE = range(4)


@step_function
def _add_step(state: Pointer, row: Pointer, label: int, weight: int) -> int:
    state[FIRST_LABEL_WEIGHT] += 0 if label else weight
    node = state[LEAVES] + row[state[COLUMN]]
    leaf = pointer_to(state, TREE + node * NODE)
    leaf[SUM] = leaf[LEAST] = leaf[SUM] + (weight if label else -weight)
    span = 1  # the codes under one child
    while node > 1:
        node >>= 1
        parent = pointer_to(state, TREE + node * NODE)
        left = pointer_to(state, TREE + 2 * node * NODE)
        right = pointer_to(left, NODE)
        ending_right = left[SUM] + right[LEAST]
        parent[SUM] = left[SUM] + right[SUM]
        parent[END] = left[END] if left[LEAST] <= ending_right else span + right[END]
        parent[LEAST] = min(left[LEAST], ending_right)
        span *= 2
    return 0


@inner_kernel
def _sides(state: Pointer, code: int) -> tuple[int, int, int, int]:
    """The least prefix sum and its earliest rule m: first among m > `code`, then among the rest."""
    node = state[LEAVES] + code
    # Climb from the leaf. Sums count from the left edge of the subtree that is climbed so far.
    total = above = state[TREE + node * NODE + SUM]
    below = 0
    above_rule, below_rule = code + 1, code
    span = 1
    while node > 1:
        sibling = pointer_to(state, TREE + (node ^ 1) * NODE)
        rule = (node ^ 1) * span - state[LEAVES] + sibling[END] + 1  # the sibling's best
        if node & 1:  # the sibling is on the left
            above += sibling[SUM]
            below += sibling[SUM]
            if sibling[LEAST] <= below:
                below = sibling[LEAST]
                below_rule = rule
        elif total + sibling[LEAST] < above:
            above = total + sibling[LEAST]
            above_rule = rule
        total += sibling[SUM]
        node >>= 1
        span *= 2
    if below >= 0:  # rule 0 has the empty prefix
        below = below_rule = 0
    return above, above_rule, below, below_rule


@step_function
def _gap_step(state: Pointer, row: Pointer, _low: int, _high: int) -> int:
    above, _, below, _ = _sides(state, row[state[COLUMN]])
    return abs(above - below)


@kernel
def _sides_at(state: IntArray, code: int) -> tuple[int, int, int, int]:
    return _sides(pointer_to(state, 0), code)


@dataclass(frozen=True)
class Threshold(ChainHypothesis):
    """The second label at the codes of `column` from `first_code` up, and else the first."""

    _json_kind = "threshold"
    _two_labels = True

    column: int
    first_code: int

    @property
    def threshold(self) -> float:
        """The t in ``score > t``; -inf or inf for the rules that always or never alert."""
        if self._tests_read():
            return self.grid.thresholds[self.column][self.first_code - 1]
        return inf if self.first_code else -inf

    def _chain(self) -> Chain:
        if 0 < self.first_code < self.grid._columns[self.column].n_codes:
            return [(self.grid._first_test.item(self.column) + self.first_code - 1, True, 0)], 1
        return [], int(self.first_code == 0)

    def __str__(self) -> str:
        if not self._tests_read():
            return f"always {self.label_text(self.first_code == 0)}"
        grid = self.grid
        bare = grid.width == 1 and grid.names is None
        name = "score" if bare else grid._column_name(self.column)
        test = grid._columns[self.column].describe(name, self.first_code - 1, passed=False)
        return f"if {test} then {self.label_text(1)} else {self.label_text(0)}"


class _ThresholdOracle(CompiledOracle):
    def __init__(self, owner: "Thresholds"):
        self._owner = owner
        depth = (owner._n_codes - 1).bit_length()
        state = np.zeros(TREE + 2 * 2**depth * NODE, np.int64)
        state[COLUMN] = owner._position
        state[LEAVES] = 2**depth
        self.steps = CompiledSteps(_add_step(), _gap_step(), state, 100 + 20 * depth)

    def _by_prediction(self, code: int) -> tuple[Optimum, Optimum]:
        """The best rule that predicts each label at a code."""
        # A rule that starts above the code gives it the first label.
        above, above_rule, below, below_rule = _sides_at(self.steps.state, code)
        # Never alerting has the root's sum, and wins its ties.
        if above == self.steps.state.item(TREE + NODE + SUM):
            above_rule = self._owner._n_codes
        base = self.steps.state.item(FIRST_LABEL_WEIGHT)
        member = self._owner._member
        return Optimum(member(above_rule), base + above), Optimum(member(below_rule), base + below)

    def best(self) -> Optimum:
        other, always = self._by_prediction(0)  # only "always" alerts at code 0
        never = other.hypothesis == self._owner._member(self._owner._n_codes)
        return other if other.loss - never < always.loss else always  # only "never" wins a tie

    def best_avoiding(self, row: AnyArray, label: int) -> Optimum:
        return self._by_prediction(row.item(self._owner._position))[1 - label]


def _score_position(column: Hashable | None, names: Names | None, width: int) -> int:
    if column is None and width != 1:
        raise ValueError(f"there are {width} columns: say which holds the score, as column=...")
    return 0 if column is None else column_position(column, names, width, "column")


class Thresholds(GridClass):
    """The hypotheses "alert when the score is above t", with always and never alerting.

    Use it to choose the threshold of a model's score, which need not be a probability. Unlike
    `Stumps`, it has no hypothesis that alerts on low scores. A hypothesis's ``threshold`` is its t.

    A missing score fails every test, so it lies above every threshold and alerts. To keep such
    rows quiet, fill them with ``-inf``.

    Among equal losses never alerting wins, then always, then the lowest t.

    Parameters
    ----------
    grid : Grid
        Its thresholds on the score's column are the values of t. `from_data` makes it for you.
    classes : pair
        The label for low scores, then the label for high ones.
    column : name or position, optional
        The score's column, if the grid has several.

    Examples
    --------
    >>> scores = [0.1, 0.4, 0.7, 0.9]
    >>> H = Thresholds.from_data(scores, ["fine", "alert"])
    >>> print(H.minimize(scores, ["fine", "fine", "alert", "alert"]).hypothesis)
    if score > 0.4 then 'alert' else 'fine'
    """

    def __init__(self, grid: Grid, classes: Iterable[Any], column: Hashable | None = None):
        super().__init__(grid, classes)
        if len(self.classes) != 2:
            raise ValueError(f"classes must be two labels, low then high, got {self.labels}")
        self.column = plain(column)
        self._position = _score_position(column, grid.names, grid.width)
        if not isinstance(grid._columns[self._position], OrderedColumn):
            name = grid._column_name(self._position)
            raise ValueError(f"a score must be a number, but {name} holds categories")
        self._n_codes = grid._columns[self._position].n_codes

    @classmethod
    def from_data(
        cls,
        X: Any,
        classes: Iterable[Any],
        column: Hashable | None = None,
        *,
        bins: int | None = None,
        binning: str = "balanced",
    ) -> Self:
        """Take the values of t from unlabelled scores.

        Parameters
        ----------
        X : array or Series of scores, or a table that holds them
        classes, column
            As for the class. Other columns get no tests.
        bins, binning : optional
            As in `Grid.from_data`. By default every distinct score is a threshold.

        Returns
        -------
        Thresholds
        """
        rows = Layout().read(X)
        given = rows.names
        position = _score_position(column, given, rows.width)
        name = position if given is None else given[position]
        scores = Rows(rows.columns()[position].quantities()[:, None], (name,))
        columns = list(Grid([()] * rows.width)._columns)
        columns[position] = Grid.from_data(scores, bins, binning=binning)._columns[0]
        names = given and tuple(map(plain, given))
        return cls(Grid._from_columns(columns, names), classes, column)

    @property
    def size(self) -> int:
        """The two constants, and each threshold."""
        return self._n_codes + 1

    def _member(self, first_code: int) -> Threshold:
        return Threshold(self.grid, self.labels, self._position, first_code)

    def __iter__(self) -> Iterator[Hypothesis]:
        yield self._member(self._n_codes)
        yield from map(self._member, range(self._n_codes))

    def oracle(self) -> Oracle:
        """Open an oracle with an empty sample."""
        return _ThresholdOracle(self)

    def _allows(self, hypothesis: GridHypothesis) -> bool:
        return isinstance(hypothesis, Threshold) and hypothesis.column == self._position
