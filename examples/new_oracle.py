"""A new hypothesis class, "enough of the tests pass", with an oracle that keeps running losses.

Without a grid, subclass `HypothesisClass` and override ``encode(X)``, which makes the 2-D array
whose rows the oracle and `predict_encoded` receive.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from hypothesis_classes import Grid, GridClass, GridHypothesis, Hypothesis, Optimum, Oracle
from hypothesis_classes.conformance import check_class


@dataclass(frozen=True)
class Vote(GridHypothesis):
    needed: int

    def predict_encoded(self, rows: np.ndarray) -> np.ndarray:
        return np.where(self.grid.passes(rows).sum(axis=1) >= self.needed, 1, 0)

    def __str__(self) -> str:
        return f"{self.label_text(1)} if {self.needed} tests pass, else {self.label_text(0)}"


class VoteOracle(Oracle):
    """It gets rows as the grid encodes them, labels as indices, and weights as integers."""

    def __init__(self, hypotheses: Iterable[Hypothesis]) -> None:
        self.losses = dict.fromkeys(hypotheses, 0)

    def add(self, row: np.ndarray, label: int, weight: int) -> None:
        for h in self.losses:
            self.losses[h] += weight * (h.predict_row(row) != label)

    def ranked(self) -> list[Optimum]:
        return sorted((Optimum(*item) for item in self.losses.items()), key=lambda each: each.loss)

    def best(self) -> Optimum:
        return self.ranked()[0]

    def best_avoiding(self, row: np.ndarray, label: int) -> Optimum | None:
        return next((o for o in self.ranked() if o.hypothesis.predict_row(row) != label), None)


class Votes(GridClass):
    @property
    def size(self) -> int:
        return len(self.grid) + 2

    def __iter__(self) -> Iterator[Hypothesis]:
        return (Vote(self.grid, self.labels, needed) for needed in range(self.size))

    def oracle(self) -> Oracle:
        return VoteOracle(self)


def main() -> None:
    X = np.array([[0, 0], [0, 1], [1, 1]])
    H = Votes(Grid([[0], [0]]), ["no", "yes"])
    check_class(H, X)
    print(H.minimize(X, ["yes", "no", "no"]))


if __name__ == "__main__":
    main()
