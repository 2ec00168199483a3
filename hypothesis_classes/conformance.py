"""Checks that a hypothesis class keeps its promises, for the authors of new classes.

Each check compares the class's minimiser with a search through all its hypotheses, so give
it a small one, and a few dozen rows with every kind of value that the class takes.

Examples
--------
>>> from hypothesis_classes import Grid, Stumps
>>> X = [[row % 5, row % 3] for row in range(15)]
>>> check_class(Stumps(Grid.from_data(X), ["a", "b"]), X)
"""

import pickle
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import islice, product
from typing import Any

import numpy as np

from ._core.base import HypothesisClass, check_class as require_class
from ._core.hypothesis import Hypothesis
from ._core.oracle import NO_CHALLENGER, Oracle
from ._data.rows import Rows
from ._support.checks import ClassTooLargeError, one_of, whole_number
from ._support.types import AnyArray, IntArray

__all__ = ["CHECKS", "ConformanceError", "check_class"]

_MOST_MEMBERS = 200_000
_MOST_PREDICTIONS = 20_000_000
_MEMBERS_INSPECTED = 40
_STREAM_ROWS = 40


class ConformanceError(AssertionError):
    """A class broke the contract; the message names the check and what happened."""


def _expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise ConformanceError(otherwise)


# Labelled, weighted rows. Each is its position in the trial's table, its label and its weight.
_Sample = IntArray
# A row's position, and a label that must not be predicted there.
_Avoided = tuple[int, int] | None


def _loss(predictions: AnyArray, sample: _Sample) -> Any:
    """The loss of one member's predictions for the table, or of each member's."""
    positions, labels, weights = sample.T
    return (predictions[..., positions] != labels) @ weights


class _Trial:
    """A class, some rows, and the truth about them from listing every member."""

    rng: np.random.Generator  # seeded anew for each check

    def __init__(self, H: HypothesisClass, rows: Rows):
        self.H = H
        self.rows = rows
        self.encoded = H._encode(rows)
        self.members = list(islice(H, H.size + 1))
        _expect(self.members, "iteration yields no member")
        # Each distinct way in which a member labels the rows.
        self.table = np.unique([h.predict_encoded(self.encoded) for h in self.members], axis=0)

    def some_members(self) -> list[Hypothesis]:
        chosen = self.rng.permutation(len(self.members))[:_MEMBERS_INSPECTED]
        return [self.members[index] for index in chosen]

    def samples(self, *sizes: int) -> Iterator[_Sample]:
        """Noisy samples of each size. Two in four have weights that floats cannot tell apart."""
        rng = self.rng
        n_classes = len(self.H.classes)
        for size, kind in product(sizes, ["unit", "small", "near ties", "some giants"]):
            positions = rng.integers(len(self.rows), size=size)
            noise = rng.integers(n_classes, size=size)
            labels = np.where(rng.random(size) < 0.6, noise, rng.choice(self.table)[positions])
            weights = 1 + rng.integers(1 if kind == "unit" else 9, size=size)
            if kind == "some giants":
                weights += 2**54 * (rng.random(size) < 0.3)
            if kind == "near ties":
                weights = 2**55 + weights % 4
                # Each row comes with two labels, so only the weights' last bits tell members apart.
                positions[1::2] = positions[:-1:2]
                labels[1::2] = (labels[:-1:2] + 1) % n_classes
            yield np.column_stack([positions, labels, weights])

    def problems(self, *sizes: int) -> Iterator[tuple[_Sample, _Avoided]]:
        """Each sample with no constraint, and then with each label avoided at one row."""
        for sample in self.samples(*sizes):
            yield sample, None
            position = int(self.rng.integers(len(self.rows)))
            yield from ((sample, (position, label)) for label in range(len(self.H.classes)))

    def streams(self) -> Iterator[tuple[Oracle, _Sample, int]]:
        """An oracle before each row is added, the sample that it holds, and that row's position."""
        for sample in self.samples(_STREAM_ROWS):
            oracle = self.H.oracle()
            for size, (position, label, weight) in enumerate(sample.tolist()):
                yield oracle, sample[:size], position
                lent = self.encoded[position].copy()
                oracle.add(lent, label, weight)
                lent[:] = self.encoded[position - 1]  # an oracle that keeps a row must copy it

    def minimize(self, sample: _Sample, avoided: _Avoided) -> tuple[Hypothesis, Fraction] | None:
        H = self.H
        forbid = avoided and (self.rows.values()[avoided[0]], H.classes[avoided[1]])
        positions, labels, weights = sample.T
        X = self.rows.take(positions)
        solution = H.minimize(X, H.labels.decode(labels), weights, forbid=forbid)
        return (solution.hypothesis, solution.loss) if solution else None

    def least(self, sample: _Sample, avoided: _Avoided) -> int | None:
        """The least loss of a member that meets the constraint, if one does."""
        allowed = self.table[self.table[:, avoided[0]] != avoided[1]] if avoided else self.table
        return int(_loss(allowed, sample).min()) if len(allowed) else None

    def judge(self, what: str, found: Any, sample: _Sample, avoided: _Avoided = None) -> None:
        """Hold an answer, which is a member and its loss or else None, to the least loss."""
        problem = (
            f"\n  on (row, label index, weight) {sample.tolist()}"
            f"\n  avoiding (row, label index) {avoided}"
        )
        least = self.least(sample, avoided)
        if found is None:
            _expect(least is None, f"{what} gave None, but a member meets the constraint{problem}")
            return
        h, claimed = found
        predictions = h.predict_encoded(self.encoded)
        loss = _loss(predictions, sample)
        is_member = (self.table == predictions).all(axis=1).any()
        _expect(is_member, f"{what} gave a non-member: {h}{problem}")
        broken = avoided and predictions[avoided[0]] == avoided[1]
        _expect(not broken, f"{what} gave {h}, which predicts the avoided label{problem}")
        _expect(loss == least, f"{what} gave {h}, with loss {loss}; the least is {least}{problem}")
        _expect(claimed == least, f"{what} reports the loss {claimed}, but it is {loss}{problem}")


def _size(trial: _Trial) -> None:
    size = trial.H.size
    listed = len(trial.members)
    count = "more" if listed > size else listed
    _expect(listed == size, f"size is {size}, but iteration yields {count} members")
    _expect(list(islice(trial.H, size)) == trial.members, "two iterations differ")


def _predictions(trial: _Trial) -> None:
    classes = trial.H.classes
    _expect(np.isin(trial.table, range(len(classes))).all(), "a prediction is not a class's index")
    for h in trial.some_members():
        indices = h.predict_encoded(trial.encoded).tolist()
        labels = h.predict(trial.rows.as_table()).tolist()
        _expect(labels == [classes[i] for i in indices], f"predict and predict_encoded differ: {h}")
        singly = [h.predict_row(row) for row in trial.encoded]
        _expect(singly == indices, f"predict_row and predict_encoded differ: {h}")
        nothing = trial.H._predict(h, trial.rows.part(0, 0))
        _expect(nothing.shape == (0,), f"no rows, but labels: {h}")


def _values(trial: _Trial) -> None:
    for h in trial.some_members():
        twin = pickle.loads(pickle.dumps(h))
        _expect(twin == h and hash(twin) == hash(h), f"a pickled copy is not equal: {h}")
        same = np.array_equal(twin.predict_encoded(trial.encoded), h.predict_encoded(trial.encoded))
        _expect(same, f"a pickled copy predicts differently: {h}")
        _expect(" object at 0x" not in str(h), f"str() does not read as a rule: {h}")
        name = next(iter(getattr(h, "__dict__", ())), "attribute")
        with suppress(AttributeError):
            setattr(twin, name, None)
            raise ConformanceError(f"a hypothesis can be changed: {h}")


def _minimize(trial: _Trial) -> None:
    # Sizes on both sides of 64 cross the edge of a word, for classes that use bit sets.
    for problem in trial.problems(0, 1, 2, 9, 30, 64, 65):
        trial.judge("minimize", trial.minimize(*problem), *problem)


def _row_order(trial: _Trial) -> None:
    for sample, avoided in trial.problems(2, 4, 7, 12):
        same = trial.minimize(sample, avoided) == trial.minimize(sample[::-1], avoided)
        _expect(same, f"reversing rows {sample[:, 0]} changes the answer")


def _stream(trial: _Trial) -> None:
    bystander = trial.H.oracle()
    for oracle, sample, position in trial.streams():
        row = trial.encoded[position]
        best = oracle.best()
        trial.judge("best", best, sample)
        label = best.hypothesis.predict_row(row)
        trial.judge("best_avoiding", oracle.best_avoiding(row, label), sample, (position, label))
        first, rival, _ = oracle.compare(row)
        trial.judge("compare", first, sample)
        trial.judge("compare", rival, sample, (position, first.hypothesis.predict_row(row)))
    _expect(bystander.best().loss == 0, "two oracles share one sample")


def _gap(trial: _Trial) -> None:
    for oracle, sample, position in trial.streams():
        row = trial.encoded[position]
        losses = _loss(trial.table, sample)
        rival = trial.least(sample, (position, trial.table[losses.argmin(), position]))
        gap = NO_CHALLENGER if rival is None else rival - int(losses.min())
        # A narrow window near the gap, so that the gap falls below, inside and above it.
        low = max((0 if rival is None else gap) + int(trial.rng.integers(-4, 2)), -1)
        high = low + int(trial.rng.integers(1, 5))
        answer = oracle.gap(row, low, high)
        if rival is None or low < gap < high:
            right = answer == gap
        else:
            right = 0 <= answer <= low if gap <= low else high <= answer < NO_CHALLENGER
        _expect(right, f"gap(row, {low}, {high}) gave {answer}, where the gap is {gap}")
        if len(sample) % 2:  # only now and then: exact answers refresh an oracle's bounds
            answers = oracle.gap(row), oracle.compare(row)[2]
            _expect(answers == (gap, gap), f"gap and compare gave {answers}; the gap is {gap}")


_CHECKS = {
    "size": _size,
    "predictions": _predictions,
    "values": _values,
    "minimize": _minimize,
    "row_order": _row_order,
    "stream": _stream,
    "gap": _gap,
}
CHECKS = tuple(_CHECKS)
"""The names of the checks, in the order that they run."""


def check_class(H: HypothesisClass, X: Any, *, only: str | None = None, seed: int = 0) -> None:
    """Check a class against a search through all its hypotheses.

    ``size``
        Iteration yields `size` hypotheses, the same each time.
    ``predictions``
        A hypothesis's three ways to predict agree.
    ``values``
        Hypotheses are immutable, equal to their pickled copies, and print readably.
    ``minimize``
        It gives a hypothesis with the least loss, with and without ``forbid``, also on weights
        whose sums floats cannot tell apart.
    ``row_order``
        Ties do not depend on the order of the rows.
    ``stream``
        An oracle stays exact as rows are added, copies them, and shares nothing with another.
    ``gap``
        The gap is exact inside the window asked for, and on the right side of it elsewhere.

    Parameters
    ----------
    H : HypothesisClass
        A class with at most 200,000 hypotheses. It must list them, which a `SolverClass` cannot.
    X : array of shape (rows, columns), DataFrame, or list of rows
        The rows to draw samples from. Hypotheses times rows must be at most 20 million.
    only : str, optional
        One of `CHECKS`; by default all run.
    seed : int, default 0
        Fixes the labels and weights that are drawn.

    Raises
    ------
    ConformanceError
        At the first check that fails. An error from the class itself passes through.
    """
    require_class(H)
    names = CHECKS if only is None else [one_of("only", only, CHECKS)]
    seed = whole_number("seed", seed, 0)
    rows = H._layout.read(X)
    if len(rows) < 2:
        raise ValueError(f"X must have at least 2 rows, got {len(rows)}")
    _expect(H.exact, f"{type(H).__name__} says that it is inexact")
    _expect(type(H.size) is int, f"size: it must be a Python int, got {type(H.size).__name__}")
    if H.size > min(_MOST_MEMBERS, _MOST_PREDICTIONS // len(rows)):
        raise ClassTooLargeError(
            f"the checks list every member on every row, up to {_MOST_MEMBERS:,} members and "
            f"{_MOST_PREDICTIONS:,} predictions: use a smaller instance, or fewer rows"
        )
    trial = _Trial(H, rows)
    for name in names:
        trial.rng = np.random.default_rng([seed, CHECKS.index(name)])
        try:
            _CHECKS[name](trial)
        except ConformanceError as error:
            raise ConformanceError(f"{name}: {error}") from None
