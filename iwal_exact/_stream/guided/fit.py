"""What follows from a stream's rows and labels so far: the guide, the tally and its minimiser."""

from typing import Any

import numpy as np

from hypothesis_classes._data import UNKNOWN, Rows
from hypothesis_classes._support import AnyArray

from ..._guides.experts import Known
from ..._guides.logistic import combined
from ..._guides.mixture import Guidance, Mixture
from ..._guides.tally import Distinct, integer_gains, oracle_on
from ..._guides.votes import votes_of
from ..._guides.voting import Voting
from ..._support.seeds import guide_seed
from ..algorithm.batches import Batch, stack_cells
from ..algorithm.guided import Kept
from ..algorithm.step import UNIT
from ..algorithm.stream import Stream
from .choices import Choices

_TYPICAL_ROWS = 2**14  # or half the labels, if that is more
# The guide learns from so many of the latest labels, and the tally has so many.
_MOST_TAUGHT = 2**13
_MOST_TALLIED = 2**17


def answered(stream: Stream, stop: int, late: tuple[int, ...]) -> Batch:
    """The labelled queries among the first rows, less those that came too late."""
    queries = stream.queries()
    is_told = (queries.labels != UNKNOWN) & ~np.isin(queries.k, late)
    return queries.take(is_told & (queries.k <= stop))


class Fit:
    """The guide's view of a table: some *typical* rows, and then the other labelled ones.

    The typical rows are spread evenly over the rows seen, so they stand for the source.

    Attributes
    ----------
    typical : Kept
    counts : ndarray
        How many of the rows seen each of those stands for.
    codes : ndarray
        Theirs, as `Choices` gives them.
    known : Known
        The labels, as choices.
    gains, oracle
        The tally in integers and under the costs, and an oracle that holds it.
    """

    def __init__(self, stream: Stream, choices: Choices, kept: Kept, told: Batch, given: Any):
        """`given` is the rule's guide, as `prepared_guide` makes it."""
        self.H = H = stream.limited_class
        self.costs = stream.costs
        self.choices = choices
        first = kept.k[0]
        last = kept.k[-1]
        self.n_seen = max(last, told.k[-1]).item()
        passed_over = told.k[:-_MOST_TALLIED].max(initial=0)
        told = told.take(slice(-_MOST_TALLIED, None))
        size = min(max(_TYPICAL_ROWS, len(told.k) // 2), last - first + 1)
        picks = kept.k.searchsorted(np.linspace(first, last, size).round())
        picks, counts = np.unique(picks, return_counts=True)
        self.typical = typical = kept.take(picks)
        self.counts = counts * self.n_seen / size

        is_other = ~np.isin(told.k, typical.k)
        others = stream.rows_of(told.take(is_other))
        encoded = np.concatenate([typical.encoded, *map(H._encode, H._blocks(others))])
        said = np.append(typical.said, np.full(len(others), UNKNOWN))
        rows = typical.k.searchsorted(told.k)
        rows[is_other] = len(picks) + np.arange(len(others))
        labels = choices.of(told.labels, encoded[rows], said[rows]).astype(np.int32)
        self.known = Known(rows, labels, told.weights / UNIT / (1 - passed_over / self.n_seen))
        codes = choices.codes(encoded)
        self.codes = codes[: len(picks)]
        self.distinct = Distinct.of(codes)

        taught = Known._make(part[-_MOST_TAUGHT:] for part in self.known)
        if choices.is_list:
            self.guidance = self._by_votes(codes, taught)
        else:
            table = stream.layout.stored(stack_cells([typical.cells, others.source]))
            guide = Mixture(H, table, table, codes, self.costs, given, [])
            self.guidance = guide(self.distinct, taught, guide_seed(stream.seed, len(rows)))

        # The tally: how much of each label each distinct row stands for
        amounts = np.pad(self.counts, (0, len(others)))
        damped = self.known._replace(weights=self.guidance.damped(self.known.weights))
        tally = self.distinct.merged(self.guidance.tally(amounts, damped))
        self.gains = integer_gains(tally, self.costs)
        self.oracle: Any = oracle_on(H, self.distinct.rows, self.gains)

    def _by_votes(self, codes: AnyArray, known: Known) -> Guidance:
        """The guide of a list of models."""
        width = self.choices.width
        members = list(self.H)

        def voting_on(codes: AnyArray) -> Voting:
            votes = votes_of(self.H, codes, members)
            choices = np.broadcast_to(np.arange(width, dtype=np.int32), (len(codes), width))
            return Voting(votes, choices, votes.answers.astype(int), np.ones(width, bool), [])

        labels = np.full(len(codes), UNKNOWN, np.int32)
        labels[known.rows] = known.labels
        voting = voting_on(codes)
        chances, chances_of = voting.fit(labels)
        calibration = voting.calibration(labels, chances)
        coefficients = calibration.coefficients()

        def predict(_rows: Rows, codes: AnyArray) -> Any:
            new = voting_on(codes)
            return [combined(coefficients, new.terms(chances_of(new)))] * 2

        return Guidance.of(calibration, trust=0.5)._replace(predict=predict)
