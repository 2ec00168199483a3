"""The class of all trees up to a depth."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import product
from typing import Any, cast

import numpy as np

from .._core.base import GridClass, Solution
from .._core.costs import CostMapping, checked_cost
from .._core.hypothesis import GridHypothesis, Hypothesis
from .._core.oracle import Oracle, UnprovenError
from .._data.cells import plain
from .._data.grid import Grid
from .._engine.row_log import RowLog
from .._one_column.stumps import Stump
from .._support.checks import one_of, optional_seconds, require_memory, whole_number
from .._support.types import AnyArray
from .choice import can_sort, n_tested_columns, open_oracle, starts_sorted
from .oracle import TreeSettings, refuse_if_hopeless
from .penalty import with_split_cost
from .sorted.worker import require_sorted_room
from .tallies.worker import Sizes
from .tree import Node, Split, Tree, depth_of
from .workers import Shape

MOST_DEPTH = 10


class Trees(GridClass):
    """Every decision tree on the grid's tests with at most `depth` tests on a path.

    `minimize` finds the tree with the least loss, where a greedy program such as CART finds only
    a good one. Among equal losses the shallowest tree wins, then the one whose first test comes
    first in the grid, and the same holds in each subtree. A leaf takes the first of its best
    labels. So no split can be dropped without raising the loss.

    Parameters
    ----------
    grid : Grid
        It may offer every threshold: ``Grid.from_data(X, bins=None)``. The time then follows the
        labelled rows, not the grid. At depth 3 such a solve on thousands of rows takes seconds,
        so give a stream or a pool a coarse grid there.
    classes : sequence
        The possible labels: two or more.
    depth : int, default 2
        From 1 to 10. Each level multiplies the time by up to the number of tests, so above 4
        only a small grid can do without a `time_limit`. At depth 1, `Stumps` suits much wider
        grids.
    time_limit : float, optional
        Seconds for one solve, including applying the tests to the rows. After that it raises
        `UnprovenError`, which carries the best tree so far and a proven lower bound.
    progress : bool, default True
        Show a progress bar once a search has taken two seconds. Under a time limit, the bar shows
        the share of it that has passed.
    threshold : {"lowest", "middle"}, default "lowest"
        Which to take of the thresholds that split a node's labelled rows alike. The loss and a
        learner's queries are the same; ``"middle"`` tends to predict better from few labels.

    Raises
    ------
    ClassTooLargeError
        If the columns have few tests each, and their tallies would not fit in memory. Without a
        `time_limit`, a solve also raises it if it is expected to take over ten hours and outlasts
        a trial of some seconds. On 10,000 rows of ten numeric columns, that allows depth 4 and
        refuses depth 5.

    Notes
    -----
    **The tree at a time limit.** Counting any cost of its leaves, it is never worse than:

    - the greedy trees by Gini and by entropy on the same grid, each pruned as well as it can be.
      They are finished however short the limit, which can take a second or two on a large table.
      Where two splits are equally pure, another program's greedy tree may differ;
    - the optimum of each lower depth that the solve had time to prove.

    Nothing more is promised. The tree depends on the machine's speed, so two runs may differ, and
    a higher depth can end a little worse than a lower one. The lower bound is weak beyond depth
    3, and may be only the weight of rows that contradict each other. If it equals the loss, and
    there is no `leaf_cost`, the tree is optimal, and only its place among ties is unproven. The
    exact search gets at most about 70% of a limit, so for a proof give a generous one, or none.

    **Speed.** A single solve is quickest when many rows share a weight, and on a processor with
    wide vector units. A search that outlasts a few milliseconds moves to threads: one for each
    core that the process may use, and at most eight. ``NUMBA_NUM_THREADS`` sets another number,
    up to eight. ``learner.solver_counts`` gives ``nodes_searched``, ``stump_scans``, and the
    ``long_searches`` that moved to threads.

    **In a pool**, the learner's hypothesis is the exact minimiser over the whole class. On a
    large class, the gaps and fits that only guide the choice of rows use some of the tests.

    **Memory**, in bytes, for m tests, K labels and d columns. A coarse grid takes:

    - from depth 2, 8·K·m² for the tallies of pairs of tests;
    - from depth 3, 112·m² for bounds, and up to 256 MB for deeper nodes;
    - in a single solve, up to 256 MB for counts of pairs, and from depth 4 as much for bounds;
    - m/4 + 16 for each labelled row, and about 4·d more if columns average four tests.

    A fine grid takes none of that, but about 32·d for each labelled row, and in each thread 8·d
    more for each level past 2. Fewer threads run if those copies would number over eight and pass
    256 MB. The local search at a time limit takes up to 8·d a row for each level; if that does not
    fit, the solve raises `ClassTooLargeError` at its limit. A pool counts as K − 1 labelled rows
    for each distinct row. Up to depth 2 and about 1,000 tests, a long stream folds its rows into
    the tallies and stops growing. Its searches are then short, and ignore a time limit.

    Examples
    --------
    >>> H = Trees(Grid({"age": [30], "debt": [5]}), ["no", "yes"])
    >>> X = [[20, 0], [20, 9], [40, 0], [40, 9]]
    >>> print(H.minimize(X, ["no", "no", "yes", "no"]).hypothesis)
    if age <= 30:
        'no'
    else:
        if debt <= 5:
            'yes'
        else:
            'no'
    """

    threshold = "lowest"  # for pickles that lack it

    def __init__(
        self,
        grid: Grid,
        classes: Iterable[Any],
        depth: int = 2,
        *,
        time_limit: float | None = None,
        progress: bool = True,
        threshold: str = "lowest",
    ):
        super().__init__(grid, classes)
        self.depth = whole_number("depth", depth, 1, MOST_DEPTH)
        self.time_limit = optional_seconds(time_limit)
        if not isinstance(progress, bool):
            raise TypeError(f"progress must be True or False, got {progress!r}")
        self.progress = progress
        self.threshold = one_of("threshold", threshold, ("lowest", "middle"))
        n_classes = len(self.classes)
        # No path needs a test twice.
        self._shape = Shape(len(grid), n_classes, max(min(self.depth, len(grid)), 1))
        require_memory(
            0 if can_sort(grid) else Sizes(self._shape).least_bytes,
            f"Trees of depth {self.depth} on {len(grid)} tests and {n_classes} classes",
            "use fewer bins, columns or classes, or a lower depth",
        )

    def _check_size(self, n_rows: int, rows: AnyArray | None) -> None:
        n_copies = n_rows * (len(self.classes) - 1)
        grid = self.grid
        tests = grid._tests
        if starts_sorted(grid, self._shape):
            require_sorted_room(n_copies, n_tested_columns(grid), self._shape.depth)
        else:
            RowLog(tests, tests).require_room(n_copies)
        if self.time_limit is None:
            refuse_if_hopeless(tests, self._shape.depth, n_copies)

    @property
    def size(self) -> int:
        """The trees that repeat no test on a path and have no two equal siblings."""
        count = n_classes = len(self.classes)
        for level in reversed(range(min(self.depth, len(self.grid)))):
            count = n_classes + (len(self.grid) - level) * count * (count - 1)
        return count

    def __iter__(self) -> Iterator[Hypothesis]:
        roots = self._nodes(self.depth, range(len(self.grid)))
        return (Tree(self.grid, self.labels, root) for root in roots)

    def _nodes(self, depth: int, tests: Sequence[int]) -> Iterator[Node]:
        """The nodes of at most some depth on these tests, in the order that breaks ties."""
        yield from range(len(self.classes))
        for below, test in product(range(min(depth, len(tests))), tests):
            others = [other for other in tests if other != test]
            for passed in self._nodes(below, others):
                for failed in self._nodes(below, others):
                    if passed != failed and below in (depth_of(passed), depth_of(failed)):
                        yield Split(test, passed, failed)

    def _allows(self, hypothesis: GridHypothesis) -> bool:
        if isinstance(hypothesis, Tree):
            return hypothesis.depth <= self.depth
        return isinstance(hypothesis, Stump)

    def oracle(self) -> Oracle:
        """Open an oracle with an empty sample."""
        return self._open(self._shape)

    def _open(self, shape: Shape) -> Oracle:
        middle = self.threshold == "middle"
        oracle = open_oracle(TreeSettings(self.grid, self.labels, shape, self.progress, middle))
        oracle.time_limit = self.time_limit
        return oracle

    def minimize(
        self,
        X: Any,
        y: Any,
        weights: Any = None,
        *,
        forbid: tuple[Any, Any] | None = None,
        costs: CostMapping | None = None,
        leaf_cost: float | Fraction = 0,
    ) -> Solution | None:
        """Find the tree with the least loss + `leaf_cost` × total weight × leaves.

        Parameters
        ----------
        X, y, weights, forbid, costs
            As in `HypothesisClass.minimize`.
        leaf_cost : float or Fraction, default 0
            The share of the total weight that one more leaf must save, as scikit-learn's
            ``ccp_alpha`` counts it. The total is that of `weights`, whatever the `costs`. It is
            taken exactly, so the float 0.03 is just under ``Fraction(3, 100)``. That needs
            depth + 1 spare bits in the 62-bit weights; without them it is rounded up, and the
            solution's `slack` covers that. It shortens a solve most when the best tree makes few
            mistakes.

        Returns
        -------
        Solution
            Its `loss` is the tree's weighted mistakes, without the cost of the leaves.

        Raises
        ------
        UnprovenError
            If the time limit passes before there is a proof. No tree with at most as many leaves
            as its `best` has a loss under its `lower_bound`, but a larger tree may.

        Examples
        --------
        >>> H = Trees(Grid({"age": [30, 50]}), ["no", "yes"])
        >>> X = [[20], [25], [40], [45], [60]]
        >>> y = ["no", "no", "yes", "yes", "no"]
        >>> [H.minimize(X, y, leaf_cost=cost).hypothesis.n_leaves for cost in (0.1, 0.3)]
        [3, 1]
        """
        if isinstance(leaf_cost, bool):
            raise TypeError(f"leaf_cost must be a number, got {leaf_cost!r}")
        share = Fraction(checked_cost("leaf_cost", plain(leaf_cost)))
        problem = self._problem(X, y, weights, forbid, costs)
        if not share:
            return problem.solve(self.oracle())
        cost = share * problem.weights.total(np.ones(len(problem.rows), bool))
        counted, split_cost = with_split_cost(problem.counted, cost, self._shape.depth)
        oracle = self._open(self._shape._replace(split_cost=split_cost))
        try:
            return problem._replace(counted=counted).solve(oracle)
        except UnprovenError as error:
            penalty = (cast(Tree, error.best).n_leaves - 1) * split_cost * counted.unit
            error.lower_bound = max(error.lower_bound - penalty, Fraction(0))
            raise
