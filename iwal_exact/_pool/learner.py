"""The pool learner."""

import math
import os
import secrets
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hypothesis_classes import HypothesisClass
from hypothesis_classes._driver import Costs
from hypothesis_classes._support import may_compile, real_number, whole_number

from .._intervals.estimate import checked_confidence
from .answers import Answers, Checker, checked_positions
from .files import PoolFiles, ledger_arrays, load_job, restored_ledger, restored_stakes
from .guide import checked_guide
from .job import Job, Milestone, Settings
from .ledger import ABANDONED
from .reports import PoolReports
from .rounds import run_rounds
from .sheets import PoolBatch, read_sheet
from .table import PoolTable

if TYPE_CHECKING:
    pass


class PoolLearner(PoolReports):
    """Chooses, batch by batch, which rows of a whole table are worth labelling.

    It goes beyond the paper, whose theorems do not cover it. Both minimisers are still exact, on
    a tally in which a guide stands in for the labels not yet bought. Once every row is labelled,
    `hypothesis` is the true minimiser. Threads may share a learner.

    Parameters
    ----------
    H : HypothesisClass
        An exact class, fixed before any label is seen.
    X : array of shape (rows, columns), DataFrame, or list of rows
        Every row, in any order. It is kept, not copied, so do not change it.
    seed : int, optional
        Fixes the draws and the guide. By default one is drawn, and kept in `seed`.
    guide : "auto", None, or a classifier with ``fit`` and ``predict_proba``
        What predicts the unlabelled rows. It is trusted as far as it proves right out of fold.
        Lists of models need none.
    ids : sequence of shape (rows,), or the name of a column of `X`, optional
        The caller's own distinct ids; by default the positions.
    costs : mapping from (true, predicted) to a number, optional
        A pair left out costs 1, or 0 if the two are equal.
    tolerance : float, optional
        Aim at a proof that `hypothesis` is within this much error of the best member, on `X`.
        `H` must be a list of models, or have at most 20,000 members. No guide is used.
    confidence : float, default 0.95
        The confidence of that proof.
    progress : bool, default True
        Show a progress bar once a call has taken two seconds.

    Examples
    --------
    >>> from hypothesis_classes import Grid, Stumps
    >>> X = np.arange(1000)[:, None]
    >>> pool = PoolLearner(Stumps(Grid.from_data(X, 10), [False, True]), X, seed=0)
    >>> pool.run(X[:, 0] >= 300, budget=50)
    >>> print(pool.hypothesis)
    if x[0] <= 299 then False else True
    """

    @may_compile
    def __init__(
        self,
        H: HypothesisClass,
        X: Any,
        *,
        seed: int | None = None,
        guide: Any = "auto",
        ids: Any = None,
        costs: Mapping[tuple[Any, Any], Any] | None = None,
        tolerance: float | None = None,
        confidence: float = 0.95,
        progress: bool = True,
    ) -> None:
        if not isinstance(H, HypothesisClass) or not H.exact:
            raise TypeError(f"H must be an exact hypothesis class, such as Trees(...); got {H!r}")
        settings = Settings(
            secrets.randbits(53) if seed is None else whole_number("seed", seed, 0),
            checked_guide(guide),
            Costs(H.labels, costs).given,
            None if tolerance is None else real_number("tolerance", tolerance, zero=True),
            checked_confidence(confidence),
            bool(progress),
        )
        self._job = Job(PoolTable(H, X, ids), settings)
        self._files = PoolFiles(self._job)

    @property
    def seed(self) -> int:
        """The seed of the draws and the guide."""
        return self._job.settings.seed

    @property
    def pending(self) -> tuple[int, ...]:
        """The position of each row that awaits its label, in the order asked."""
        return tuple(self.pending_batch.rows.tolist())

    @property
    def pending_batch(self) -> PoolBatch:
        """The same rows as a batch, to send out again."""
        with self._job.lock:
            return PoolBatch(self._job.table, self._job.ledger.pending)

    @may_compile
    def ask(self, n: int) -> PoolBatch:
        """Draw rows that were never asked about. Earlier ones may still be pending.

        Parameters
        ----------
        n : int

        Returns
        -------
        PoolBatch
            It has fewer than `n` rows only if no more are of any use.
        """
        count = whole_number("n", n, 0)
        with self._job.lock:
            return PoolBatch(self._job.table, self._job.ask(count))

    def tell(self, rows: Any, labels: Any) -> None:
        """Answer rows that were asked about: all of them, or none if one answer is bad.

        Parameters
        ----------
        rows : int or sequence of int
            Positions in X, in any order.
        labels
            One of the class's ``classes`` for each. A missing one leaves its row pending.

        Raises
        ------
        ValueError
            That names every bad answer by its id.
        """
        job = self._job
        with job.lock:
            job.tell(Checker(job.table, job.ledger, "tell").by_position(rows, labels))

    def tell_frame(
        self, sheet: Any, *, id: Hashable | None = None, label: Hashable | None = None
    ) -> None:
        """As `tell`, from a batch's `to_frame` once it is filled in.

        Blank labels stay pending, and the sheet may come back again with more filled in. An id or
        label may have changed case, spaces or type, such as 7 for "007", if only one fits.

        Parameters
        ----------
        sheet : DataFrame, or list of dicts
        id, label : optional
            The names of those two columns, if they are not those of `to_frame`.
        """
        job = self._job
        cells = read_sheet(job.table, sheet, id, label)
        with job.lock:
            job.tell(Checker(job.table, job.ledger, "tell").by_id(*cells))

    def add_labels(self, rows: Any, labels: Any, *, random: bool = False) -> None:
        """Take labels that you already hold, for rows that were not asked about.

        Parameters
        ----------
        rows, labels
            As for `tell`. Rows with a missing label are passed over.
        random : bool, default False
            Whether the rows are a uniformly random sample of those not asked about. If not, each
            stands only for itself in estimates.
        """
        job = self._job
        with job.lock:
            job.tell(Checker(job.table, job.ledger, "add_labels").by_position(rows, labels), random)

    def correct(self, rows: Any, labels: Any) -> None:
        """Replace labels that were wrong.

        Parameters
        ----------
        rows, labels
            As for `tell`.
        """
        job = self._job
        with job.lock:
            job.tell(Checker(job.table, job.ledger, "correct").by_position(rows, labels))

    def discard(self, rows: Any) -> None:
        """Give up on pending rows. They are not asked about again, but may still be told.

        Parameters
        ----------
        rows : int or sequence of int
        """
        job = self._job
        positions = np.unique(checked_positions(rows, len(job.table)))
        with job.lock:
            if len(others := np.setdiff1d(positions, job.ledger.pending)):
                raise ValueError(f"the rows {others.tolist()} are not pending")
            job.tell(Answers(positions, np.full(len(positions), ABANDONED, np.int32)))

    @may_compile
    def run(self, labels: Any, budget: int | None = None) -> None:
        """Ask and answer in growing rounds, starting with any pending rows.

        It stops when `n_labels` reaches `budget`, it is `certified`, or no useful row is left,
        and may be called again. If anything raises, every label given is kept.

        Parameters
        ----------
        labels : sequence of shape (rows,), or ``f(row position) -> label``
            Read only where a row is asked about.
        budget : int, optional
        """
        limit = math.inf if budget is None else whole_number("budget", budget, 0)
        run_rounds(self._job, labels, int(min(limit, len(self._job.table))))

    def save(self, path: str | os.PathLike[str], *, journal: bool | None = None) -> None:
        """Write a checkpoint, with pending rows and ids but without X, atomically.

        Parameters
        ----------
        path : str or path
        journal : bool, optional
            As for `ActiveLearner.save`: each later change is on disk before its call returns.
        """
        with self._job.lock:
            self._files.keeper.save(path, journal)

    @classmethod
    @may_compile
    def load(
        cls,
        path: str | os.PathLike[str],
        X: Any,
        H: HypothesisClass | None = None,
        *,
        guide: Any = None,
        verify: bool = True,
        progress: bool = True,
    ) -> Self:
        """Open a checkpoint, with its journal if it has one. Loading writes nothing.

        Parameters
        ----------
        path : str or path
        X : array of shape (rows, columns), DataFrame, or list of rows
            The same rows in the same order, in any container.
        H, guide : optional
            The same class or guide again, needed if it is the caller's own code.
        verify : bool, default True
            If false, accept other cells, another class with the same labels and columns, another
            guide, or a journal with damaged lines.
        progress : bool, default True

        Returns
        -------
        PoolLearner

        Raises
        ------
        CheckpointError
            If the file is cut off or altered, or `X`, `H` or `guide` does not fit.
        """
        pool = cls.__new__(cls)
        pool._job, pool._files = load_job(path, X, (H, checked_guide(guide)), verify, progress)
        return pool

    def __getstate__(self) -> dict[str, Any]:
        job = self._job
        with job.lock:
            return {
                "arguments": {"H": self.H, "X": job.table.given, "ids": job.table.ids},
                "settings": job.settings._asdict(),
                "ledger": ledger_arrays(job.ledger),
                "stakes": job.ledger.stakes._asdict(),
                "history": list(map(tuple, job.history)),
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        PoolLearner.__init__(self, **state["arguments"], **state["settings"])
        self._job.ledger = restored_ledger(state["ledger"], self._job.table)
        self._job.ledger.stakes = restored_stakes(state["stakes"], self._job.ledger, self.H)
        self._job.history = [Milestone(*each) for each in state["history"]]

    def __repr__(self) -> str:
        return (
            f"PoolLearner({self.H!r}, seed={self.seed}: {len(self._job.table)} rows, "
            f"{self.n_labels} labels, {len(self.pending)} pending)"
        )
