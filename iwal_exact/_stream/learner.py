"""The active learner."""

from collections import Counter
from collections.abc import Iterable, Mapping
from fractions import Fraction
from math import inf
from secrets import randbits
from typing import Any, Self

from hypothesis_classes import Hypothesis, HypothesisClass
from hypothesis_classes._data import UNKNOWN, Layout
from hypothesis_classes._driver import CostMapping, check_class
from hypothesis_classes._support import (
    AnyArray,
    FilePath,
    HeldInterrupt,
    optional_seconds,
    showing_progress,
    warn,
    whole_number,
)

from .._bounds.estimate import Estimate, checked_amount, checked_confidence
from .._labels.result import RunResult
from .._labels.sample import Sample
from .algorithm.guided import Guided, Record
from .algorithm.rules import IWAL
from .algorithm.schedule import AnyRule
from .algorithm.step import UNIT
from .algorithm.stream import Reply, Stream, chance_of
from .answers import checked_answers, checked_reply
from .checkpoint import StreamFiles
from .estimates import estimate
from .guided.steering import Steering
from .loading import load_stream
from .results import BudgetSpentError, Decision, Query
from .run import run
from .snapshot import Snapshot, tallies

DEFAULT_RULE = IWAL()


class ActiveLearner:
    """Decides, row by row, which labels are worth paying for.

    For one seed, `ask` and `run`, in any mix and any pieces, give the same queries and weights.
    Threads may share a learner: each call takes effect whole, and rows are decided one at a time.

    Parameters
    ----------
    H : HypothesisClass
        The class to learn, fixed before any label is seen.
    rule : IWAL, Guided, Passive, Paced, OracularCAL, ActiveCover, or a rule of your own
        By default ``IWAL()``, the paper's; with a `tolerance`, ``Guided()``. Yours has
        ``probability(gap, k)``, or ``probability_at(step)`` to see the whole step.
    seed : int, optional
        Fixes the coins. By default one is drawn, and kept in `seed`.
    budget : int, optional
        The most labels to ask for, counting pending and discarded queries.
    keep_sample : bool, default True
        If false, labelled rows are tallied but not kept. That saves memory in long simulations,
        and rules out `sample`, `estimate_error`, `save` and pickling. A rule that reads the sample
        keeps it all the same.
    costs : mapping, optional
        ``{(true label, predicted label): cost}``. A pair left out costs 1, or 0 if the two are
        equal. The rule sees the gap in units of the largest cost, and estimates are mean costs.
    tolerance : float, optional
        Short for calling `prove` with it.
    confidence : float, default 0.95
        The confidence of proofs.

    Examples
    --------
    >>> import numpy as np
    >>> from hypothesis_classes import Grid, Stumps
    >>> X = np.random.default_rng(0).random((10_000, 2))
    >>> H = Stumps(Grid([[0.3, 0.6], [0.5]]), [False, True])
    >>> learner = ActiveLearner(H, seed=0, tolerance=0.05)
    >>> result = learner.run(X, X[:, 0] > 0.6)
    >>> learner.certified, str(learner.hypothesis)
    (True, 'if x[0] <= 0.6 then False else True')
    """

    def __init__(
        self,
        H: HypothesisClass,
        rule: AnyRule | None = None,
        seed: int | None = None,
        budget: int | None = None,
        *,
        keep_sample: bool = True,
        costs: CostMapping | None = None,
        tolerance: float | None = None,
        confidence: float = 0.95,
    ) -> None:
        check_class(H)
        if rule is None:
            rule = DEFAULT_RULE if tolerance is None else Guided()
        seed = randbits(53) if seed is None else whole_number("seed", seed, 0)
        self._start(Stream(H, rule, seed, keep_sample, costs))
        self._stream.confidence = checked_confidence(confidence)
        self.budget = budget
        if tolerance is not None:
            if not self._steering:
                raise ValueError(
                    f"a proof chooses its own labels, so tolerance cannot go with {rule!r}: leave "
                    "the rule out, or pass Guided(...)"
                )
            self.prove(tolerance)

    def _start(self, stream: Stream) -> None:
        self._steering = Steering(stream, stream.record) if stream.record else None
        self._stream = stream
        self._lock = stream.lock
        self._files = StreamFiles(stream)

    @property
    def H(self) -> HypothesisClass:
        """The hypothesis class."""
        return self._stream.H

    @property
    def rule(self) -> AnyRule:
        """The query rule."""
        rule: AnyRule = self._stream.schedule.rule
        return rule

    @property
    def costs(self) -> CostMapping | None:
        """A copy of the costs, if any were given."""
        return self._stream.costs.given and dict(self._stream.costs.given)

    @property
    def slack(self) -> Fraction:
        """How far the weighted cost of `hypothesis` can be above the least; 0 for simple costs."""
        return self._stream.tally.slack

    @property
    def seed(self) -> int:
        """The seed of the coins."""
        return self._stream.seed

    @property
    def budget(self) -> int | None:
        """The most labels to ask for. Raise it to go on."""
        return self._stream.budget

    @budget.setter
    def budget(self, labels: int | None) -> None:
        budget = None if labels is None else whole_number("budget", labels, 0)
        with self._lock:
            self._stream.set_limits(budget, self.time_limit)

    @property
    def time_limit(self) -> float | None:
        """Seconds for one solve, at first the class's. Raise it to retry an unproven row."""
        return self._stream.oracle.time_limit

    @time_limit.setter
    def time_limit(self, seconds: float | None) -> None:
        with self._lock:
            self._stream.set_limits(self.budget, optional_seconds(seconds))

    @property
    def n_seen(self) -> int:
        """The rows decided so far."""
        return self._stream.n_seen

    @property
    def n_labels(self) -> int:
        """The labels received so far. Imputed ones are not counted."""
        return self._stream.n_labels

    @property
    def pending(self) -> tuple[int, ...]:
        """The k of each query that awaits its label, in order."""
        with self._lock:
            return tuple(self._stream.pending)

    @property
    def pending_queries(self) -> tuple[Query, ...]:
        """The same queries, each with its row, id and weight."""
        with self._lock:
            waiting = list(self._stream.pending.items())
        return tuple(
            Query(k, None if b.ids is None else b.ids[0], b.values[0].copy(), b.weights[0] / UNIT)
            for k, (b, _) in waiting
        )

    @property
    def hypothesis(self) -> Hypothesis:
        """The learner's rule: the minimiser of the weighted sample, or of `Guided`'s tally.

        In a proof it is the rule being proven, or the member by which a model is `refuted`.
        """
        with self._lock, self._stream.tally.solving():
            if self._steering:
                return self._steering.hypothesis
            return self._stream.oracle.best().hypothesis

    @property
    def sample(self) -> Sample:
        """A copy of the labelled rows and their weights."""
        with self._lock:
            return self._stream.sample()

    @property
    def solver_counts(self) -> dict[str, int]:
        """The solves made and avoided, for classes that count them."""
        with self._lock:
            counts = Counter(self._stream.oracle.counts())
            counts.update(self._stream.other_counts)
            return dict(counts)

    def predict(self, X: Any) -> AnyArray:
        """Predict with `hypothesis`.

        Parameters
        ----------
        X : array of shape (rows, columns), DataFrame, or list of rows

        Returns
        -------
        ndarray of shape (rows,)
        """
        return self.H._predict(self.hypothesis, self._stream.layout.read(X))

    def ask(self, x: Any, *, id: Any = None) -> Decision:
        """Decide whether to ask for one row's label.

        Parameters
        ----------
        x : 1-D array, list, dict, Series or one-row DataFrame
        id : optional
            The caller's own id for the row, kept with the query.

        Returns
        -------
        Decision
            If its ``query`` is true, answer with `tell`, now or later.

        Raises
        ------
        BudgetSpentError
            If `budget` labels have been asked for.
        """
        stream = self._stream
        with stream.turn, stream.lock:
            stream.refuse_nesting()
            if stream.budget_spent:
                raise BudgetSpentError(
                    f"the budget of {stream.budget} labels was spent after {self.n_seen} rows; "
                    "raise learner.budget to go on"
                )
            rows = stream.layout.read_one(x)
            row = stream.H._encode(rows)[0]
            step = stream.next_step(row, rows.values, 0)
            with stream.taking(rows), stream.tally.solving():
                if steering := self._steering:
                    plan = steering.plan()
                    whole = steering.whole(Layout().read_one, x)
                    weight, asked = (
                        a.item() for a in steering.decide(plan, rows, row[None], whole)
                    )
                    step._compare_on(*steering.tally(plan, row[None]))
                else:
                    step._compare()
                    _, weight, asked = stream.decide(step, exact=True)
                decision = Decision(
                    k=step.k,
                    query=bool(asked),
                    probability=chance_of(weight),
                    weight=weight / UNIT if weight else inf,
                    gap=step.gap,
                    prediction=step.prediction,
                    best=step.best,
                    challenger=step.challenger,
                    id=id,
                    exact=stream.H.exact,
                    imputed=step._imputed != UNKNOWN,
                )
                if asked:
                    stream.admit(weight)
                    stream.query(weight, rows.values()[0], row, id, UNKNOWN)
                else:
                    stream.skip(step, weight, id)
                    stream.record_unasked()
        return decision

    def tell(self, k: int, label: Any) -> None:
        """Answer a pending query. It keeps the weight that it was issued with.

        If the journal cannot be written, the label is kept, and the call can be repeated.

        Parameters
        ----------
        k : int
            The decision's ``k``.
        label
            One of the class's ``classes``, perhaps as typed: ``" Yes"`` for ``"yes"``. Anything
            else leaves the query pending.
        """
        self.tell_many([(k, label)])

    def tell_many(
        self, labels: Mapping[Any, Any] | Iterable[tuple[Any, Any]], *, by_id: bool = False
    ) -> None:
        """Answer several pending queries: all of them, or none if one answer is bad.

        Parameters
        ----------
        labels : mapping, Series, or iterable of pairs
            From each query's k to its label.
        by_id : bool, default False
            Whether the keys are the ids given to `ask` instead, perhaps as a sheet gave them back.
        """
        with self._lock:
            self._stream.settle(checked_answers(self._stream, labels, by_id))

    def discard(self, k: int) -> None:
        """Give up on a pending query. Intervals then allow for any label that it might have had.

        Parameters
        ----------
        k : int
        """
        with self._lock:
            self._stream.settle([checked_reply(self._stream, Reply(whole_number("k", k, 1)))])

    def run(
        self, X: Any, labels: Any, *, trace: bool = False, progress: bool = False, ids: Any = None
    ) -> RunResult:
        """Continue the stream over a table, answering each query at once.

        If anything raises, the rows before that one stay consumed and their labels are kept.

        Parameters
        ----------
        X : array of shape (rows, columns), DataFrame, or list of rows
        labels : sequence of shape (rows,), or ``f(row position) -> label``
            Read by position, and only where a row is queried.
        trace : bool, default False
            Also return every exact gap and probability, which takes longer.
        progress : bool, default False
            Show progress bars, the class's own included, once there is something to wait for.
        ids : sequence of shape (rows,), optional
            The caller's own ids, kept in the sample.

        Returns
        -------
        RunResult
            It covers fewer rows than `X` if the budget ran out, or a proof reached its verdict.

        Warns
        -----
        UserWarning
            In a proof, if the rows are sorted, drift or repeat. There is then no verdict.
        """
        stream = self._stream
        with stream.turn, stream.tally.solving(), showing_progress(progress):
            stream.refuse_nesting()
            return run(stream, self._steering, X, labels, ids, trace)

    def prove(self, tolerance: float, model: Any = None) -> None:
        """Send later labels to a proof that, on new rows, no member beats a model by much.

        `run` then stops at a verdict. The rows must be independent and from one source, and the
        labels true. Calling this again for the same model keeps what has been proven, unless the
        rows were found not to be in random order: then a new proof starts, from the next row.
        A learner with another rule goes on under ``Guided()``, and keeps its labels.

        Parameters
        ----------
        tolerance : float
            In error, where 0.01 is one point, or with costs in mean cost.
        model : object with ``predict``, or a function of a table, optional
            In a list of models, also a name or an index. It need not be a member, and must not
            have been fitted on the rows to come. An object is copied, so it is judged as it now
            predicts. By default it is `hypothesis`, which may still change.
        """
        stream = self._stream
        tolerance = checked_amount("tolerance", tolerance, stream.costs.largest)
        if not tolerance and model is None:
            raise ValueError("tolerance must be above 0, since new rows can always hold a surprise")
        with stream.turn, stream.lock:
            stream.refuse_nesting()
            if stream.store is None:
                raise ValueError("a proof needs the sample, but the learner has keep_sample=False")
            steering = self._steering or Steering(stream, Record())
            steering.prove(tolerance, model)
            if not self._steering:
                with HeldInterrupt():
                    stream.guide(steering.record)
                    self._steering = steering
            stream.recorder.flush()

    def _of_proof(self, name: str, default: Any) -> Any:
        with self._lock:
            proof = self._steering and self._steering.proof
            return getattr(proof, name) if proof else default

    @property
    def tolerance(self) -> float | None:
        """The tolerance that `certified` is about, if there is one."""
        aim = self._of_proof("aim", None)
        return aim.tolerance if aim else None

    @property
    def confidence(self) -> float:
        """The confidence of proofs."""
        return self._stream.confidence

    @property
    def certified(self) -> bool:
        """Whether it is proven that `hypothesis` is within the tolerance of the best, on new rows.

        If `prove` was given a model, this is about that model. The chance that it is ever wrongly
        true is at most 1 − `confidence`, however often you look. A missing label counts as the
        worst one. It is false if the rows are found to be sorted, drifting or repeated.
        """
        return bool(self._of_proof("certified", False))

    @property
    def refuted(self) -> bool:
        """Whether it is proven that `hypothesis` beats the model of `prove` by over the tolerance.

        The chance that this is ever wrongly true is at most 1 − `confidence`.
        """
        return bool(self._of_proof("refuted", False))

    @property
    def proven_tolerance(self) -> float:
        """The least tolerance that is `certified` so far; at first the largest cost."""
        return float(self._of_proof("proven_tolerance", self._stream.costs.largest))

    @property
    def labels_needed(self) -> int | None:
        """A rough forecast of the labels still needed for a verdict, once there is one."""
        needed: int | None = self._of_proof("labels_needed", None)
        return needed

    def estimate_error(self, model: Any, *, confidence: float = 0.95) -> Estimate:
        """Estimate a fixed model's error rate, or its mean cost, on new rows from the same source.

        Rows that no label speaks for count as their worst, so a rule with a floor gives a much
        narrower interval than one without.

        Parameters
        ----------
        model : object with ``predict``, function, or one prediction per row of `sample`
            A member of `H`, however it was chosen, or a model chosen without the sample.
        confidence : float, default 0.95

        Returns
        -------
        Estimate
        """
        with self._lock:
            return estimate(self._stream, [model], confidence)

    def estimate_difference(self, model: Any, other: Any, *, confidence: float = 0.95) -> Estimate:
        """Estimate the error rate of `model` less that of `other`, as in `estimate_error`.

        The interval is narrowest for two members of the class, since the learner asks where
        they disagree.

        Parameters
        ----------
        model, other : object with ``predict``, function, or one prediction per row of `sample`
        confidence : float, default 0.95

        Returns
        -------
        Estimate
        """
        with self._lock:
            return estimate(self._stream, [model, other], confidence)

    def save(self, path: FilePath, *, journal: bool | None = None, overwrite: bool = False) -> None:
        """Write a checkpoint, pending queries included. The file is replaced atomically.

        Parameters
        ----------
        path : str or path
        journal : bool, optional
            If true, each later query, label and discard is on disk, in ``PATH.journal``, before
            its call returns. By default a journal that this learner keeps at `path` goes on.
        overwrite : bool, default False
            Replace whatever is at `path`, even if labels are lost.

        Raises
        ------
        CheckpointError
            If `path` holds labels that this learner lacks, or is not a readable checkpoint.
        """
        with self._lock:
            self._files.save(path, journal, overwrite)

    @classmethod
    def load(
        cls,
        path: FilePath,
        H: HypothesisClass | None = None,
        rule: AnyRule | None = None,
        *,
        verify: bool = True,
        model: Any = None,
    ) -> Self:
        """Open a checkpoint, with its journal if it has one, and continue from row `n_seen`.

        Loading writes nothing, so it is safe while another process labels.

        Parameters
        ----------
        path : str or path
        H, rule : optional
            The same class or rule again, needed if it holds the caller's own code. A rule with
            ``set_state`` is put in the state that was saved.
        verify : bool, default True
            If false, accept another class with the same labels, another rule, or a journal with
            damaged lines. The sample and its weights are kept, but the run no longer continues as
            it would have, and a proof starts again.
        model : optional
            The model that `prove` was given, needed to go on if it is the caller's own code.

        Returns
        -------
        ActiveLearner

        Raises
        ------
        CheckpointError
            If the file is cut off, altered, or of a newer format, or `H` or `rule` does not fit.
        """
        learner = cls.__new__(cls)
        stream, stored = load_stream(path, H, rule, verify)
        learner._start(stream)
        learner._files.resume(stored)
        if not verify and stream.record:
            learner._files.outdate()  # the files have the old bets
        if model is not None and learner._steering:
            learner._steering.resume(model)
        return learner

    def __getstate__(self) -> tuple[HypothesisClass, AnyRule, Snapshot]:
        with self._lock:
            return self.H, self.rule, Snapshot.of(self._stream)

    def __setstate__(self, state: tuple[HypothesisClass, AnyRule, Snapshot]) -> None:
        H, rule, snapshot = state
        self._start(snapshot.restore(H, rule))
        if tallies(self._stream) != snapshot.position["tallies"]:
            warn("the class's members now predict otherwise on the sample")

    def __repr__(self) -> str:
        status = self._of_proof("status", "")
        return (
            f"ActiveLearner({self.H!r}, {self.rule!r}, seed={self.seed}: {self.n_seen} rows, "
            f"{self.n_labels} labels, {len(self._stream.pending)} pending"
            f"{'' if self.H.exact else ', inexact'}{status and '; '}{status})"
        )
