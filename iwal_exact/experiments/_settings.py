"""Where a run's rows come from, and how its hypotheses are scored."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from math import nan
from time import monotonic
from typing import Any

import numpy as np

from hypothesis_classes import GridClass, Hypothesis, HypothesisClass
from hypothesis_classes._data import (
    Labels,
    Layout,
    check_same_order,
    is_missing,
    label_sequence,
    plain,
    take_rows,
)
from hypothesis_classes._driver import CostMapping, Costs
from hypothesis_classes._support import AnyArray, one_per_row, real_number

from .._support import seeds
from ..approximate import Approximate
from ..problems import Problem

_ROWS_FOR_A_GRID = 100_000
_TEST_ROWS = 100_000
_FIRST_PIECE_ROWS = 256
_MOST_PIECE_ROWS = 2**15
_PIECE_SECONDS = 0.25


class Table:
    """Labelled rows, which each seed shuffles and splits into a stream and a held-out part.

    Parameters
    ----------
    X : array of shape (rows, columns), DataFrame, or list of rows
    y : sequence of shape (rows,)
    held_out : float, default 0.25
        The share of the rows on which to measure the error.
    classes : sequence, optional
        By default the distinct labels, sorted.

    Attributes
    ----------
    stream_rows : int
        The rows that are not held out.
    """

    def __init__(
        self, X: Any, y: Any, held_out: float = 0.25, *, classes: Iterable[Any] | None = None
    ):
        check_same_order(y, X, "y")
        rows = Layout().read(X)
        self.y = y = label_sequence(y)
        one_per_row(y, rows)
        self.X = rows.as_table()
        self.held_out = real_number("held_out", held_out, 1)
        self.stream_rows = len(rows) - int(self.held_out * len(rows))
        if not 0 < self.stream_rows < len(rows):
            raise ValueError(
                f"held_out={held_out} of {len(rows)} rows leaves "
                f"{'none to test on' if self.stream_rows else 'none to learn from'}"
            )
        if classes is None:
            classes = {plain(label) for label in y if not is_missing(label)}
        labels = Labels(classes)
        labels.encode(y)
        self.classes = labels.classes

    def split(self, seed: int) -> tuple[Any, AnyArray, Any, AnyArray]:
        """The rows as an experiment's run with that seed has them.

        Parameters
        ----------
        seed : int

        Returns
        -------
        X, y, X_test, y_test
            The stream in its order, then the held-out part.
        """
        order = seeds.generator(seed, seeds.TABLE_SPLIT).permutation(len(self.y))
        stream, test = np.split(order, [self.stream_rows])
        return take_rows(self.X, stream), self.y[stream], take_rows(self.X, test), self.y[test]

    def __repr__(self) -> str:
        return f"Table({len(self.y)} rows, {len(self.classes)} classes, held_out={self.held_out})"


Setting = Problem | Table
# Gives a hypothesis's error, excess error, measure, exactness and text, as `run_experiment` does.
Scorer = Callable[[Hypothesis], list[Any]]


@dataclass
class SeededSetting:
    """One seed's stream of `n_rows` rows from a setting, and its test rows."""

    setting: Setting
    seed: int
    n_rows: int

    @cached_property
    def _split(self) -> tuple[Any, ...]:
        """As `Table.split`. Of a problem's stream it has only the start."""
        setting = self.setting
        if isinstance(setting, Table):
            return setting.split(self.seed)
        test = setting._draw(seeds.generator(self.seed, seeds.TEST_ROWS), _TEST_ROWS)
        return *setting.sample(min(self.n_rows, _ROWS_FOR_A_GRID), self.seed), *test

    def unlabelled(self) -> Any:
        """The rows from which a class may be made."""
        return take_rows(self._split[0], slice(self.n_rows))

    def whole(self) -> tuple[Any, AnyArray]:
        """All the stream's rows and labels at once."""
        if isinstance(self.setting, Table):
            return self.unlabelled(), self._split[1][: self.n_rows]
        return self.setting.sample(self.n_rows, self.seed)

    def pieces(self, stops: Iterable[int]) -> Iterator[tuple[Any, AnyArray, int]]:
        """The stream in pieces, one of which ends at each stop, with the number of rows so far.

        Their size follows the caller's pace, so that progress shows; it changes no result.
        """
        generator = seeds.generator(self.seed, seeds.PROBLEM_ROWS)
        done = 0
        size = _FIRST_PIECE_ROWS
        for stop in stops:
            while done < stop:
                count = min(size, stop - done, _MOST_PIECE_ROWS)
                if isinstance(self.setting, Table):
                    X, y = (take_rows(each, slice(done, done + count)) for each in self._split[:2])
                else:
                    X, y = self.setting._draw(generator, count)
                done += count
                began = monotonic()
                yield X, y, done
                rows_per_second = count / max(monotonic() - began, 1e-6)
                size = min(int(rows_per_second * _PIECE_SECONDS) + 1, 8 * size)

    def scorer(self, H: HypothesisClass, costs: CostMapping | None) -> Scorer:
        """What scores members of `H`: in closed form if there is one, and else on the test rows."""
        setting = self.setting
        suffix = " cost" if costs else ""
        grid = H.grid if isinstance(H, (GridClass, Approximate)) else None
        if isinstance(setting, Problem) and grid is not None:
            return lambda h: [*setting._true_cost(h, grid, costs), f"true{suffix}", H.exact, str(h)]
        X, y = self._split[2:]
        rows = H.encode(X)
        labels = H.labels.encode(y)

        def test_score(h: Hypothesis) -> list[Any]:
            paid = Costs(H.labels, costs).of(labels, h.predict_encoded(rows))
            return [float(paid.mean()), nan, f"test{suffix}", H.exact, str(h)]

        return test_score
