"""The pool learner."""

from collections.abc import Callable, Hashable
from copy import copy
from functools import wraps
from secrets import randbits
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

import numpy as np

from hypothesis_classes import Hypothesis, HypothesisClass
from hypothesis_classes._data import object_array
from hypothesis_classes._driver import CostMapping, Costs, check_class
from hypothesis_classes._support import (
    AnyArray,
    Fields,
    FilePath,
    showing_progress,
    whole_number,
)

from .._bounds.estimate import Estimate, checked_amount, checked_confidence
from .._guides.classifier import checked_guide
from .._guides.tally import check_costs
from .._labels.result import RunResult
from .._labels.sample import Sample
from .._sheets import CsvSettings
from .estimates.estimator import METRICS, Estimator
from .hints import checked_hints
from .job import Job, Settings
from .ledger import HELD, AimRecord, Answers, Change, Ledger
from .people.answers import UNSET, Checker, Purpose
from .people.batch import PoolBatch
from .people.desk import Desk
from .people.sheet import Terms, tell_file, tell_frame
from .reports.excess import excess
from .reports.history import history
from .reports.leaderboard import leaderboard
from .run import progress_text, run
from .stored.checkpoint import PoolFiles
from .stored.loading import load_job, pickled_state, unpickled_job
from .stored.update import update
from .table import PoolTable

if TYPE_CHECKING:
    import pandas as pd

Method = TypeVar("Method", bound=Callable[..., Any])


def _whole(method: Method) -> Method:
    """Let a call take effect whole, with the learner's choice of progress bars."""

    @wraps(method)
    def guarded(self: "PoolLearner", /, *args: Any, **kwargs: Any) -> Any:
        with self._job.lock, showing_progress(self._job.settings.progress):
            return method(self, *args, **kwargs)

    return cast(Method, guarded)


class PoolLearner:
    """Chooses, batch by batch, which rows of a whole table are worth labelling.

    Call `ask` for a batch and `tell` its labels, or let `run` look them up. `hypothesis` is the
    result so far. `prove` aims the labels at a proof that it is nearly the best, and `measure` at
    a narrow interval for one figure of a model. Threads may share a learner.

    A guide, which is a model fitted to the labels so far, stands in for the labels not yet bought,
    and the class is minimised exactly on that mixture. Once every row is labelled, `hypothesis` is
    the true minimiser. A pool goes beyond the paper, whose theorems do not cover it.

    Parameters
    ----------
    H : HypothesisClass
        An exact hypothesis class, fixed before any label is seen.
    X : array of shape (rows, columns), DataFrame, or list of rows
        Every row, in any order. It is read once, and copied. It may have columns that `H` does
        not read, which appear on sheets.
    seed : int, optional
        Fixes the draws and the guide. By default one is drawn, and kept in `seed`. The guide uses
        floating point, so another processor may, rarely, draw other rows from the same seed.
    guide : "auto", None, or a classifier with ``fit`` and ``predict_proba``
        What predicts the unlabelled rows. "auto" is a forest and a logistic regression, which
        take numbers, text, dates and missing values. None uses the labels alone. A classifier
        gets X as you gave it, and is refused unless it can learn from four rows and then predict
        all of X. If it fails later it is left out of that round, with one warning. A guide that
        predicts badly out of fold gets a weight near 0. A list of models is guided by its own
        votes, and takes no other guide.
    hints : sequence of shape (rows,), or array of shape (rows, classes), optional
        A cheap guess for every row: a label, or a probability for each of ``H.classes``. A blank
        is no guess. A small logistic regression on the labels weighs them against the guide. Bad
        hints cost labels, but never make a proof or an interval wrong.
    ids : sequence of shape (rows,), or the name of a column of `X`, optional
        Your own distinct ids for the rows; by default their positions.
    costs : mapping from (true, predicted) to a number, optional
        A pair left out costs 1, or 0 if the two are equal. The largest cost may be at most 10⁷
        times the least, or the cheap mistakes would not count.
    tolerance : float, optional
        Short for calling `prove` with it.
    confidence : float, default 0.95
        The confidence of proofs, and of the intervals in `history` and at which `measure` stops.
    progress : bool, default True
        Show a progress bar once a call has taken two seconds.

    Raises
    ------
    ClassTooLargeError
        Before any label is paid for, if the pool would not fit in memory, or the class is too
        large for so many rows.

    Notes
    -----
    Each round solves the class on all rows and on five folds, and finds a gap at every distinct
    row. So a class that needs a general solver, such as CP-SAT, suits only small pools. A round
    works in about 100 bytes for each row and label, and 200 for each pair of labels. It leaves a
    few bytes for each row and label, in memory and in the checkpoint; batches of a few rows share
    a round. A list of models takes about a byte for each model and row, and 160 for each
    different answer on a row.

    With fewer labels than random labelling needs to find a concept reliably, such as a parity
    among many idle columns, a pool can do worse than random labelling.

    Examples
    --------
    >>> from hypothesis_classes import Grid, Stumps
    >>> X = np.arange(1000)[:, None]
    >>> pool = PoolLearner(Stumps(Grid.from_data(X, 10), [False, True]), X, seed=0)
    >>> print(pool.run(X[:, 0] >= 300, budget=50))
    asked for 50 labels in 1,000 rows, then the budget was spent
    >>> print(pool.hypothesis)
    if x[0] <= 299 then False else True
    """

    def __init__(
        self,
        H: HypothesisClass,
        X: Any,
        *,
        seed: int | None = None,
        guide: Any = "auto",
        hints: Any = None,
        ids: Any = None,
        costs: CostMapping | None = None,
        tolerance: float | None = None,
        confidence: float = 0.95,
        progress: bool = True,
    ):
        check_class(H, exact=True)
        checked_costs = Costs(H.labels, costs)
        check_costs(checked_costs)
        settings = Settings(
            randbits(53) if seed is None else whole_number("seed", seed, 0),
            checked_guide(guide),
            checked_costs.given,
            checked_confidence(confidence),
            bool(progress),
        )
        if tolerance is not None:
            tolerance = checked_amount("tolerance", tolerance, checked_costs.largest)
        table = PoolTable(H, X, ids)
        if table.is_list and not isinstance(guide, str | None):
            raise ValueError(
                "guide would not be used, since a list of models is guided by its own votes: "
                "pass another model's predictions as hints"
            )
        table.check_size()
        job = Job(table, settings, Ledger(len(table)), checked_hints(table, hints))
        self._job = job
        self._files = PoolFiles(job)
        # A proof about the learner's rule; without a tolerance, finding the best member.
        kind = "compare" if table.is_list else "learn" if tolerance is None else "prove"
        job.apply(Change(aim=AimRecord(kind, {"tolerance": tolerance})))
        job.guide.check()

    @property
    def H(self) -> HypothesisClass:
        """The hypothesis class."""
        return self._job.table.H

    @property
    def seed(self) -> int:
        """The seed of the draws and the guide."""
        return self._job.settings.seed

    @property
    def costs(self) -> CostMapping | None:
        """A copy of the costs, if any were given."""
        return copy(self._job.costs.given)

    @property
    @_whole
    def tolerance(self) -> float | None:
        """The tolerance that `certified` is about, if there is one."""
        return self._job.judge.tolerance

    @property
    def confidence(self) -> float:
        """The confidence of proofs."""
        return self._job.settings.confidence

    @property
    def n_labels(self) -> int:
        """How many labels the pool has, existing labels included."""
        return self._job.ledger.n_labels

    @property
    def pending(self) -> tuple[int, ...]:
        """The position of each row that awaits its label, in the order asked."""
        return tuple(self.pending_batch.rows.tolist())

    @property
    @_whole
    def pending_batch(self) -> PoolBatch:
        """The pending rows as a batch, to send out again."""
        return PoolBatch(self._desk, self._job.ledger.pending)

    @_whole
    def prove(self, tolerance: float, model: Any = None) -> None:
        """Aim later labels at a proof that no hypothesis is better by more than a tolerance.

        `run` then stops at a verdict, `certified` or `refuted`. A proof may start late. Calling
        this again for the same model with another tolerance keeps what has been proven.

        The claim is about the rows of X, and about `H`: a larger class may hold a better
        hypothesis. It assumes that the labels are true, and that the seed was not picked for its
        result. The chance that one proof is ever wrong is then at most δ = 1 − `confidence`,
        however often you look.

        Parameters
        ----------
        tolerance : float
            In error, where 0.01 is one point, or with costs in mean cost.
        model : optional
            A model to judge in place of `hypothesis`, as `estimate_error` takes it. It need not
            be in `H`, and its predictions are frozen. Each of the two verdicts has its own δ. A
            model that is almost exactly the tolerance behind takes every label on which it could
            be beaten.

        Notes
        -----
        - A pending or discarded row counts as its worst label. If discarded rows block the proof,
          `run` stops and says so.
        - Existing labels, and those bought before the proof, count for their own rows and teach
          the guide.
        - A correction is followed at once, and may take a verdict back.
        - A useless guide or misleading hints cost labels, and leave the guarantee as it is.
        - A solve that reaches its ``time_limit`` gives its proven bound, which is weaker. Even
          with every row labelled, `hypothesis` is then not claimed to be the best.
        - If a better hypothesis turns up, the proof moves to it where that should save labels.
          Until then `hypothesis` is the one being proven. In a list of models, the leader stays
          while its forecast is within 0.6 of the tolerance of the best.
        - Each row that `update` gains, loses or changes is charged its worst case.

        One δ covers every change of tolerance or of hypothesis, every correction, and small
        changes of the table. A new proof begins, with a δ of its own, for each model or class
        that is judged. So does one when a changed table restarts the bets: once the changed rows
        use up a third of the tolerance, or a list of models gains answers for which the old bets
        had no place. The earlier bound stays on show until the new bets beat it, and rests on the
        earlier δ. If the hypothesis changes meanwhile, that bound grows by the most that the new
        one can trail the old. So after k restarts, the chance that the job was ever wrong is at
        most (k + 1)·δ. To hold it to δ, give the job the confidence 1 − δ/(k + 1).
        """
        job = self._job
        tolerance = checked_amount("tolerance", tolerance, job.costs.largest)
        said = None if model is None else self._model(model)
        # Bets on the learner's rule go on in the way that they began, since they share one δ.
        compares = model is None and job.ledger.aims[0].kind == "compare"
        job.set_aim("compare" if compares else "prove", said, tolerance=tolerance)

    @_whole
    def measure(
        self, model: Any, metric: str = "error", *, label: Any = None, width: float | None = None
    ) -> None:
        """Aim later labels at one figure of a model. Its ``estimate_`` method then gives it.

        Earlier labels still count, and a verdict stands. If the model is in `H`, the labels drawn
        from here on cannot have chosen it, so they need no allowance for that. They stand alone
        once they give the narrower interval. Keep the model that you passed, since `hypothesis`
        may move on.

        Parameters
        ----------
        model
            Whatever `estimate_error` takes. Its predictions are frozen.
        metric : {"error", "precision", "recall", "f1"}
            With costs, "error" is the mean cost.
        label : optional
            The label whose precision, recall or F1 is wanted.
        width : float, optional
            `run` stops once ``high - low`` is at most this.
        """
        if metric not in list(METRICS):
            advice = "; accuracy is 1 less the error" * (metric == "accuracy")
            raise ValueError(f"metric must be one of {list(METRICS)}, got {metric!r}{advice}")
        if (label is None) != (metric == "error"):
            raise ValueError(f"the {metric} {'needs a' if label is None else 'takes no'} label=")
        most = self._job.costs.largest if metric == "error" else 1
        width = None if width is None else checked_amount("width", width, most)
        said = self._model(model)
        index = None
        if label is not None and (index := self._job.table.class_index(label)) not in said:
            raise ValueError(
                f"model gives no row the label {label!r}, so there is nothing to measure"
            )
        self._job.set_aim("measure", said, metric=metric, label=index, width=width)

    @_whole
    def ask(self, n: int) -> PoolBatch:
        """Draw rows that were never asked about. Earlier ones may still be pending.

        Parameters
        ----------
        n : int
            How many. Small batches save most, since each is chosen with the labels before it.

        Returns
        -------
        PoolBatch
            It has fewer than `n` rows only if no more are of any use.
        """
        return PoolBatch(self._desk, self._job.ask(whole_number("n", n, 0)))

    def _take(self, answers: Answers, at_random: bool) -> None:
        self._files.check(*answers.texts.values())
        self._job.tell(answers, at_random)

    @property
    def _desk(self) -> Desk:
        """What sheets need of the pool. The command sends and takes its sheets here too."""
        job = self._job
        return Desk(job.table, job.ledger, job.hints, self._take)

    @_whole
    def _answer(
        self, purpose: Purpose, rows: Any, labels: Any, by_id: bool | None, at_random: bool = False
    ) -> None:
        if isinstance(rows, PoolBatch):
            raise TypeError("rows is a whole batch: pass batch.rows")
        checker = Checker(self._job.table, self._job.ledger, purpose)
        self._take(checker.arguments(rows, labels, by_id), at_random)

    def tell(self, rows: Any, labels: Any = UNSET, *, by_id: bool | None = None) -> None:
        """Give the labels of rows that were asked about, in any order and in any pieces.

        It takes all of its answers, or none if one is bad.

        Parameters
        ----------
        rows : one row, a sequence of them, or a mapping or Series from each to its label
            Positions in X, or ids with `by_id`. Text can only be ids, and is taken as those.
            ``batch.rows``, its parts and its items are always positions.
        labels
            One of ``H.classes`` for each, in which case and spaces do not matter if only one
            fits. A missing one leaves its row pending.
        by_id : bool, optional
            Whether `rows` holds ids. It is needed where both readings fit: for a mapping's keys,
            and for plain numbers that could be the ids of other rows that the call would accept.

        Raises
        ------
        ValueError
            That names every bad answer, and the call that would mend it. An argument that shows
            that it was meant otherwise is refused too, such as the column of ids given as
            positions, or a Series whose index names other rows.
        """
        self._answer("tell", rows, labels, by_id)

    @_whole
    def tell_frame(
        self, sheet: Any, *, id: Hashable | None = None, label: Hashable | None = None
    ) -> None:
        """As `tell`, from a batch's `to_frame` once it is filled in.

        The sheet may be half done, and may come again with more filled in. A label that is not in
        ``H.classes`` leaves its row pending if it is blank, a word for missing such as "NA", or a
        spreadsheet's error. It discards its row if it is "cannot tell", "can't tell", "unsure" or
        "skip". An id or label may have changed case, spaces or type, such as 7 for "007", if only
        one fits.

        Any cells of X beside a label must be those of the row with that id, up to what
        spreadsheets do to numbers and dates. That catches a sheet whose columns were sorted
        apart, but nothing can show that the label column alone was moved.

        A sheet outlives an `update`. An edited row may show its old cells, and the label of a
        lost row is passed over with a warning. Where rows were numbered anew, the cells show
        which row an id means. If they cannot, the line is refused, unless `id` is given, which
        says that the ids are the new ones.

        Parameters
        ----------
        sheet : DataFrame, or list of dicts
        id, label : optional
            The names of those two columns, if they are not those of `to_frame`.
        """
        tell_frame(self._desk, sheet, Terms(id, label))

    @_whole
    def tell_file(
        self,
        path: FilePath,
        *,
        id: str | None = None,
        label: str | None = None,
        correct: bool = False,
        held: bool = False,
        random: bool = False,
        encoding: str | None = None,
        separator: str | None = None,
        worksheet: str | None = None,
    ) -> None:
        """As `tell_frame`, from a CSV file or workbook, such as one that a batch's `write` made.

        It may come back sorted or filtered, with a title, notes or other worksheets, and in the
        other format or with another separator or encoding. ``iwal-exact --help`` lists the forms.
        A formula without a stored result is a blank.

        A sheet is refused as another job's if its ids are unknown, its rows were not asked about,
        or its columns or cells are another table's. Two jobs with the same table, labels and seed
        draw the same first rows, so their sheets cannot be told apart: give each its own seed, or
        none.

        Parameters
        ----------
        path : str or path
        id, label : str, optional
            The names of those two columns, if they have others.
        correct : bool, default False
            Let the sheet replace labels that the pool has. A blank takes none back; `retract` does.
        held, random : bool, default False
            With `held`, take existing labels from any file with ids and labels, as `add_labels`
            does. `random` is as there.
        encoding, separator : str, optional
            Those of a CSV file, if they are not found rightly. In a file that is not Unicode,
            free text beyond ASCII that no model gave is refused until `encoding` is given.
        worksheet : str, optional
            That of a workbook, if several could be the sheet.

        Raises
        ------
        ValueError
            That names the line or cell of each bad answer. No answer is then taken.
        """
        settings = CsvSettings(encoding, separator, worksheet, in_python=True)
        tell_file(self._desk, path, Terms(id, label, correct, held, random, settings))

    def add_labels(
        self, rows: Any, labels: Any = UNSET, *, random: bool = False, by_id: bool | None = None
    ) -> None:
        """Take existing labels, for rows that were not asked about.

        Parameters
        ----------
        rows, labels, by_id
            As for `tell`. Rows with a missing label are passed over.
        random : bool, default False
            Whether the rows are a uniformly random sample of those not asked about. If not, each
            stands only for itself in estimates.
        """
        self._answer("add_labels", rows, labels, by_id, random)

    def correct(self, rows: Any, labels: Any = UNSET, *, by_id: bool | None = None) -> None:
        """Replace labels that were wrong.

        Parameters
        ----------
        rows, labels, by_id
            As for `tell`.
        """
        self._answer("correct", rows, labels, by_id)

    def retract(self, rows: Any, *, by_id: bool | None = None) -> None:
        """Take labels back. Their rows are pending again.

        Parameters
        ----------
        rows, by_id
            As for `tell`.
        """
        self._answer("retract", rows, None, by_id)

    def discard(self, rows: Any, *, by_id: bool | None = None) -> None:
        """Give up on pending rows. They are not asked about again, but may still be told.

        Until then, proofs and intervals count each as its worst label.

        Parameters
        ----------
        rows, by_id
            As for `tell`.
        """
        self._answer("discard", rows, None, by_id)

    def run(
        self,
        labels: Any,
        budget: int | None = None,
        *,
        by_id: bool | None = None,
        progress: bool | None = None,
    ) -> RunResult:
        """Ask and answer in growing rounds, starting with any pending rows.

        A round adds about a fifth to the labels. It stops when `n_labels` reaches `budget`, a
        proof or a measurement is done, or no useful row is left, and may be called again. If
        anything raises, every label given is kept.

        Parameters
        ----------
        labels : sequence of shape (rows,), mapping, or ``f(row position) -> label``
            Read only where a row is asked about.
        budget : int, optional
            The most labels that the pool may have, earlier ones included.
        by_id : bool, optional
            Whether the function, mapping or Series takes ids.
        progress : bool, optional
            By default the learner's own.

        Returns
        -------
        RunResult
            Its ``reason`` says why it stopped.

        Warns
        -----
        UserWarning
            If it stops short of a proof or a width with budget to spare.
        """
        limit = None if budget is None else whole_number("budget", budget, 0)
        with showing_progress(self._job.settings.progress if progress is None else progress):
            return run(self._job, labels, limit, by_id)

    @property
    @_whole
    def hypothesis(self) -> Hypothesis:
        """The best hypothesis by the labels and the guide so far, or the one being proven."""
        return self._job.judge.hypothesis

    def predict(self, X: Any) -> AnyArray:
        """Predict with `hypothesis`.

        Parameters
        ----------
        X : array of shape (rows, columns), DataFrame, or list of rows

        Returns
        -------
        ndarray of shape (rows,)
        """
        return self.H._predict(self.hypothesis, self._job.table.layout.read(X))

    @property
    @_whole
    def certified(self) -> bool:
        """Whether it is proven that nothing in `H` beats `hypothesis` by over the tolerance, on X.

        If `prove` was given a model, this is about that model. For one proof, the chance that it
        is ever wrongly true is at most 1 − `confidence`, however often you look. `prove` says
        what one proof covers.
        """
        return self._job.judge.certified

    @property
    @_whole
    def refuted(self) -> bool:
        """Whether it is proven that `hypothesis` beats the model of `prove` by over the tolerance.

        The chance that this is ever wrongly true is at most 1 − `confidence`.
        """
        return self._job.judge.refuted

    @property
    @_whole
    def proven_tolerance(self) -> float:
        """The least tolerance that is `certified` so far.

        It is the largest cost, and so says nothing, unless there is a tolerance or `H` is a list
        of models, where every round adds to a proof.
        """
        return self._job.judge.proven_tolerance

    @property
    @_whole
    def labels_needed(self) -> int | None:
        """A rough forecast of the labels still needed for a verdict or a width, or None."""
        return self._job.aim.labels_needed

    @_whole
    def leaderboard(self) -> "pd.DataFrame":
        """Compare every hypothesis in `H` with `hypothesis`, the leader, which comes first.

        It is for a list of models, or for any class of at most 20,000 hypotheses once the pool
        has a tolerance.

        Returns
        -------
        DataFrame, indexed by position in `H`
            ``name``
                What the model or hypothesis is called.
            ``gap``
                Its error on X less the leader's, by the estimate that picks the leader. That
                leans on the guide, so it is steadier than `estimate_difference`, but biased.
            ``low``, ``high``
                About the interval of `estimate_difference`, cut off at any lead that a proof has
                ruled out, and widened to take in ``gap``. It is wide for a model that few labels
                were needed to beat.
            ``beaten``
                Whether it is proven not to be the best, or else to lead by at most `tolerance`.
        """
        return leaderboard(self._job)

    @property
    @_whole
    def labels(self) -> "pd.Series[Any]":
        """Every label so far, indexed by id, in the order of X."""
        import pandas as pd

        found = self._job.labels_by_id()
        index = pd.Index(list(found), name=self._job.table.ids.column or "id", tupleize_cols=False)
        return pd.Series(object_array(list(found.values())), index, name="label").infer_objects()

    @property
    @_whole
    def sample(self) -> Sample:
        """The labelled sample in the order of X, with its ids and importance weights.

        ``k`` is the position + 1. The weights are those of the estimates: see `estimate_error`.
        """
        job = self._job
        table = job.table
        labels = job.ledger.by_row()
        positions = np.flatnonzero(labels >= 0)
        rows = table.rows.take(positions)
        y = self.H.labels.decode(labels[positions])
        for row, text in job.ledger.texts.items():
            y[np.searchsorted(positions, row)] = text
        return Sample(
            positions + 1,
            job.fit.weights(HELD).of_rows()[positions],
            np.array(rows),
            y,
            table.ids.at(positions),
            rows.names,
            table.layout.types,
        )

    @property
    @_whole
    def history(self) -> "pd.DataFrame":
        """A line for each round: ``labels``, the hypothesis as ``rule``, and its ``error``.

        ``low`` and ``high`` are the error's interval, and with costs it is the mean cost. A proof
        adds ``proven_tolerance``, a measurement the ``width`` of its figure, and either of them
        ``labels_needed``. Batches of a few rows share a line.
        """
        return history(self._job)

    def _estimator(self, confidence: float) -> Estimator:
        return self._job.fit.estimator(checked_confidence(confidence))

    def _model(self, model: Any, name: str = "model") -> AnyArray:
        return self._job.table.predictions_of(model, name)

    @_whole
    def estimate_error(self, model: Any, *, confidence: float = 0.95) -> Estimate:
        """Estimate a model's error on the rows of X; with costs, its mean cost.

        It works after any labels. Labels that were drawn for learning go where the hypothesis is
        in doubt, and give a wider interval than random labelling would. `measure` narrows it.

        Parameters
        ----------
        model : object with ``predict``, function, or one prediction per row of X
            In a list of models, also a name or an index. A model outside `H` must have been
            chosen without looking at the labels.
        confidence : float, default 0.95

        Returns
        -------
        Estimate
            Its interval ends on whole rows, or whole steps of cost. Its value is NaN if no label
            speaks for over a tenth of the rows that matter, and the interval is over a tenth of
            the whole range.

        Notes
        -----
        Each random draw gives an unbiased total (Des Raj, 1956), and the totals are averaged as
        by Farquhar, Gal and Rainforth (2021). The average is unbiased if neither the number of
        labels nor the rows that can be drawn depend on the answers, as they do in a proof. The
        value is that average, kept within what is possible. The interval allows for more:

        - Rows that are seldom drawn may hold mistakes that no draw has met. Rows that could not
          be drawn, as where all models agree, may have any label.
        - A pending or discarded row may have any label, so why it is missing does not matter. A
          batch that is answered only from its top counts as a smaller batch.
        - Existing labels speak only for their own rows, unless they came with ``random=True``.
        - A hypothesis of `H`, or a model that predicts as one does, may have been chosen for
          looking good on the labels. So the end that this flatters holds for all of `H` at once,
          unless `measure` or `prove` froze the model first. Recognising such a model takes solves
          on the labelled rows, and one that a time limit leaves open counts as in `H`.
        """
        return self._estimator(confidence).error(self._model(model))

    @_whole
    def estimate_difference(self, model: Any, other: Any, *, confidence: float = 0.95) -> Estimate:
        """Estimate the error of `model` less that of `other`.

        Parameters
        ----------
        model, other, confidence
            As for `estimate_error`.

        Returns
        -------
        Estimate
        """
        return self._estimator(confidence).error(self._model(model), self._model(other, "other"))

    @_whole
    def _metric(self, model: Any, metric: str, label: Any, confidence: float) -> Estimate:
        index = self._job.table.class_index(label)
        return self._estimator(confidence).metric(self._model(model), metric, index)

    def estimate_precision(self, model: Any, label: Any, *, confidence: float = 0.95) -> Estimate:
        """Estimate the share of the rows given `label` by a model that truly have it.

        It is NaN if the model gives that label to no row.

        Parameters
        ----------
        model, confidence
            As for `estimate_error`.
        label
            One of ``H.classes``.

        Returns
        -------
        Estimate
        """
        return self._metric(model, "precision", label, confidence)

    def estimate_recall(self, model: Any, label: Any, *, confidence: float = 0.95) -> Estimate:
        """Estimate the share of the rows with `label` that a model gives it.

        Parameters
        ----------
        model, label, confidence
            As for `estimate_precision`.

        Returns
        -------
        Estimate
        """
        return self._metric(model, "recall", label, confidence)

    def estimate_f1(self, model: Any, label: Any, *, confidence: float = 0.95) -> Estimate:
        """Estimate the harmonic mean of a model's precision and recall for `label`.

        Parameters
        ----------
        model, label, confidence
            As for `estimate_precision`.

        Returns
        -------
        Estimate
        """
        return self._metric(model, "f1", label, confidence)

    @_whole
    def estimate_excess(self) -> Estimate:
        """Estimate how much more `hypothesis` errs on X than the best in `H` does.

        This is no proof. The class is minimised again under noise like that of the draws, and
        ``high`` is the most that any winner's `estimate_difference` allows, at 90%. While
        `hypothesis` is being proven, it is `proven_tolerance`.

        Returns
        -------
        Estimate
        """
        return excess(self._job)

    @_whole
    def update(
        self,
        X: Any,
        *,
        ids: Any = None,
        hints: Any = None,
        same_ids: bool = False,
        verify: bool = True,
    ) -> None:
        """Carry the job over to a table that has gained, lost, changed or reordered rows.

        Each label follows its row. What is proven and estimated still holds, with the worst case
        for each row that was gained or lost. A row whose cells for the class have changed is
        both. A judged or measured model's predictions on new rows are unknown, and are charged
        too until you call `prove` or `measure` with it again.

        Labels of lost rows are kept aside, and count again if the same content returns. They stay
        in `labels` unless another row has taken the id. Columns that were added after the pool
        was made change no row.

        Parameters
        ----------
        X : array of shape (rows, columns), DataFrame, or list of rows
        ids : optional
            As for the constructor; by default the column that held them before.
        hints : optional
            Those of the new table, needed if the job has any.
        same_ids : bool, default False
            Skip the checks under Notes, and trust that every id stayed with its row.
        verify : bool, default True
            If false, the same as `same_ids`.

        Raises
        ------
        ValueError
            If labels might land on other rows. Nothing is then changed.

        Warns
        -----
        UserWarning
            That says what has changed.

        Notes
        -----
        If the ids are names or keys, a row is found by its id, and keeps its label when its cells
        are edited. A table whose rows seem to have been given each other's ids is refused.

        If there are no ids, or they only count the rows, a row is found by its content. An edited
        row is then a new one, unless the class's cells are the same and single it out. Rows may
        be numbered anew, unless one that was asked about is just like another.

        A table in which most of the rows asked about have other cells for the class is refused
        too. Serial ids, such as r0, r1, ... or 10, 20, ..., may have been dealt out anew, so with
        them that goes for more than 2 rows and 5%. Below that, a new row under an old id passes
        for an edit.
        """
        self._files.outdate()  # first, lest an interrupt leave the old table's journal in use
        move = update(self._job, X, ids, hints, same_ids or not verify)
        self._files.flush()
        move.report()

    @_whole
    def save(self, path: FilePath, *, journal: bool | None = None, overwrite: bool = False) -> None:
        """Write a checkpoint, atomically.

        It holds the class, the ids, the labels and the pending rows, but only digests of X and of
        the hints. The class holds its thresholds and categories, or its models' distinct answers.
        Ids may be text, numbers, dates, UUIDs, paths, or tuples of those.

        Parameters
        ----------
        path : str or path
        journal : bool, optional
            Keep a journal beside the file, so that each later change is on disk before its call
            returns. By default a journal goes on if this learner keeps one at that path.
        overwrite : bool, default False
            Replace a file even if it holds labels that this learner lacks.

        Raises
        ------
        CheckpointError
            If writing would erase a label, or a file that is no pool.
        TimeoutError
            If another program holds the job's lock for 60 seconds.
        """
        self._files.save(path, journal, overwrite)

    @classmethod
    def load(
        cls,
        path: FilePath,
        X: Any,
        H: HypothesisClass | None = None,
        *,
        guide: Any = None,
        hints: Any = None,
        update: bool = False,
        ids: Any = None,
        same_ids: bool = False,
        verify: bool = True,
        progress: bool = True,
    ) -> Self:
        """Open a checkpoint, with its journal if it has one. Loading writes nothing.

        If this release reads some cell otherwise than the one that wrote the job, the labels are
        kept and a proof starts again.

        Parameters
        ----------
        path : str or path
        X : array of shape (rows, columns), DataFrame, or list of rows
            The same rows in the same order, in any container. It is refused if it differs in its
            ids or in any cell that the class reads, or if its other columns show other rows.
        H, guide : optional
            The same class or guide again, needed if it is your own code.
        hints : optional
            The same hints again, if there were any. Like X, they are not stored.
        update : bool, default False
            Take a table that has changed, as `update` does. The files follow at the next change.
            The old table is not at hand, so a lost row on which the hypothesis was wrong costs a
            proof more than it would in `update`. A few more labels make up for that.
        ids, same_ids : optional
            As for `update`.
        verify : bool, default True
            If false, accept other cells or ids, another class with the same labels and columns,
            another guide, or a journal with damaged lines. With other cells or another class,
            a proof starts again.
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
        pool._files = load_job(path, X, H, guide, hints, update, ids, same_ids, verify, progress)
        pool._job = pool._files.job
        return pool

    @_whole
    def __getstate__(self) -> Fields:
        return pickled_state(self._job)

    def __setstate__(self, state: Fields) -> None:
        self._job = unpickled_job(state)
        self._files = PoolFiles(self._job)

    @_whole
    def __repr__(self) -> str:
        counts = f"{len(self._job.table)} rows, {self.n_labels} labels, {len(self.pending)} pending"
        status = progress_text(self._job)
        return f"PoolLearner({self.H!r}, seed={self.seed}: {counts}{status and '; '}{status})"
