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
    """Decides, row by row, which labels of a stream are worth paying for.

    Show it rows with `ask` and answer with `tell`, or let `run` do both over a table. For one seed
    they give the same queries and importance weights, in any mix and any pieces. The rows should
    come in random order, so shuffle a table that is sorted or in time order.

    Parameters
    ----------
    H : HypothesisClass
        The hypothesis class, fixed before any label is seen.
    rule : IWAL, Guided, Passive, Paced, OracularCAL, ActiveCover, or a query rule of your own
        By default ``IWAL()``, the paper's; with a `tolerance`, ``Guided()``. Yours has
        ``probability(gap, k)``, or ``probability_at(step)`` to see the whole step.
    seed : int, optional
        Fixes the coins that decide the queries. By default one is drawn, and kept in `seed`.
    budget : int, optional
        The most labels to ask for, counting pending and discarded queries. Once it is spent, `run`
        stops and `ask` raises `BudgetSpentError`. It is only a cap: to spread the labels over the
        stream, use `Paced`.
    keep_sample : bool, default True
        If false, labelled rows count towards the losses but are not kept. That saves memory in
        long simulations, and rules out `sample`, `estimate_error`, `prove`, `save` and pickling. A
        query rule that reads the sample keeps it all the same.
    costs : mapping, optional
        ``{(true label, predicted label): cost}``. A pair left out costs 1, or 0 if the two are
        equal. The query rule sees the gap in units of the largest cost, and estimates and
        tolerances are mean costs. ``sample.weight`` stays 1/P, without the cost.

        A float is read as the simple fraction that rounds to it, such as 1/10 or 1/3. Costs as far
        apart as 1,000 and 0.1 are exact. Beyond that, each is rounded down by under 2**-38 of the
        heaviest row, and `slack` bounds the effect. With costs, the total importance weight may be
        limited to 2**20, and a query that might pass the limit raises as in `ask`.
    tolerance : float, optional
        Short for calling `prove` with it.
    confidence : float, default 0.95
        The confidence of proofs.

    Notes
    -----
    Threads may share a learner. Each call takes effect whole, rows are decided in the order that
    calls arrive, and one `run` keeps its rows together. While a labelling function runs, it and
    any other thread may read the learner or `tell` it labels. Only `ask`, `run` and `prove` wait,
    and from the function itself they are an error.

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
    ):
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
        return self._stream.schedule.rule  # type: ignore[no-any-return]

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
        """The best hypothesis on the weighted sample, or under `Guided` on the guide's labels too.

        In a proof it is the hypothesis being proven. The proof moves to a better one if that should
        save labels. Once a model is `refuted`, it is the hypothesis that beat the model.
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
        """The solves made and avoided since the learner was made or loaded, if `H` counts them.

        Those of `Guided` and of a proof are included. Where gaps are costly, `Guided` steers by a
        smaller class, whose solves are not.
        """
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
            A key that a dict lacks is a missing value, for a model being judged too.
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
        OverflowError
            If the query would bring the total importance weight to 2**38. Nothing changes.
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

        Answering before the next `ask` is the paper's algorithm. If answers come later, decisions
        rest on the labels that have arrived, and the weights are unbiased once all have.

        If the journal cannot be written, the label is kept, and the call can be repeated.

        Parameters
        ----------
        k : int
            The decision's ``k``.
        label
            One of the class's ``classes``, perhaps as typed: ``" Yes"`` for ``"yes"``. Anything
            else is an error that leaves the query pending. With ``Candidates(open_ended=True)``, a
            label that no model gave makes every model wrong, and ``sample.y`` keeps its text
            (formats 1 to 3 stored "(an answer that no model gave)" in its place).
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
            Whether the keys are the ids given to `ask` instead. They may come back as a sheet saves
            them, such as ``7`` for ``"007"``. One that fits two ids is refused, counting those of
            answered and discarded queries. With ``keep_sample=False`` they must be exact.
        """
        with self._lock:
            self._stream.settle(checked_answers(self._stream, labels, by_id))

    def discard(self, k: int) -> None:
        """Give up on a pending query.

        That may bias the weighted sample. Intervals and proofs allow for any label that the row
        might have had, so many discards make an interval wide, and block a proof.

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

        If anything raises, or on Ctrl-C, the rows before that one stay consumed and their labels
        are kept: go on from row `n_seen`. It is fastest with a numeric array, an array of labels, a
        built-in query rule, no journal and no `trace`.

        Parameters
        ----------
        X : array of shape (rows, columns), DataFrame, or list of rows
        labels : sequence of shape (rows,), or ``f(row position) -> label``
            Read by position, and only where a row is queried. A Series whose index has the rows of
            `X` in another order is refused: pass ``labels.loc[X.index]``.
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

        Raises
        ------
        ValueError
            In a proof, if `X` holds rows that the learner has used already. Nothing changes.
        OverflowError
            As in `ask`.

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
        """Use later labels to prove that, on new rows, no hypothesis beats a model by much.

        `run` then stops at a verdict, `certified` or `refuted`. A learner with another query rule
        keeps its labels, and goes on under ``Guided()``.

        Parameters
        ----------
        tolerance : float
            An excess error, where 0.01 is one point; with costs, an excess in mean cost. It may be
            0 only for a model.
        model : object with ``predict``, or a function of a table, optional
            In a list of models, also a name or an index. It need not be in `H`, may read other
            columns, and must not have been fitted on the rows to come. An object is copied, so it
            is judged as it now predicts. By default it is `hypothesis`, which may still change.

        Notes
        -----
        A proof assumes that the rows are independent and from one source, that the labels are
        true, that `H` and the model were fixed without these rows, and that the seed was not
        picked for its result.

        **Labels.** The first 20 to 450 only teach the guide, so do not hold them all back. After
        that, a pending label counts as the worst one until it comes, and a discarded one for good.
        A solve that reaches its `time_limit` gives its proven bound, which is weaker. A model that
        trails by almost exactly the tolerance may never get a verdict, so set a `budget`. Past
        65,000 rows a proof bets on a falling share of them, so a hard one then takes very many.

        **Calling it again.** With another tolerance and the same model, or none, the proof goes on
        under the same confidence. A tighter one may move it to a better hypothesis, whose bound
        starts higher. Another model starts a new proof, with its own chance of being wrong. A model
        is the same if it predicts the proof's rows as before, or else as `load` explains. A verdict
        stands once it is given, so make a new learner to check a model again on later rows.

        **Rows in order.** The columns that `H` reads are tested after each epoch, and over the
        whole of a table given to `run`, for a stretch that differs from the rest, for neighbours
        that are alike, and for rows that come a second time. If a test fails, the learner warns,
        goes on learning, and gives no verdict, or takes one back. Calling `prove` again then starts
        a new proof from the next row. A slight drift or a few repeated rows may pass, and so may a
        reshuffled table with very few distinct rows. No test sees a drift in the labels alone.

        **Sorted labels.** There is no verdict, and no `proven_tolerance`, until some label has come
        back after a different one, since until then the rows may be sorted by label. So a very rare
        label delays the verdict, and a source with a single label gets none; a pool, which draws
        its own order, has no such limit.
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
        return self._of_proof("certified", False)  # type: ignore[no-any-return]

    @property
    def refuted(self) -> bool:
        """Whether it is proven that `hypothesis` beats the model of `prove` by over the tolerance.

        The chance that this is ever wrongly true is at most 1 − `confidence`.
        """
        return self._of_proof("refuted", False)  # type: ignore[no-any-return]

    @property
    def proven_tolerance(self) -> float:
        """The least tolerance that is `certified` so far; at first the largest cost."""
        return float(self._of_proof("proven_tolerance", self._stream.costs.largest))

    @property
    def labels_needed(self) -> int | None:
        """A rough forecast of the labels still needed for a verdict.

        It is None during the warm-up, when the guide knows too little to make one.
        """
        return self._of_proof("labels_needed", None)  # type: ignore[no-any-return]

    def estimate_error(self, model: Any, *, confidence: float = 0.95) -> Estimate:
        """Estimate a fixed model's error rate, or its mean cost, on new rows from the same source.

        The value is the weight of the sample's mistakes over the rows seen. It is unbiased for a
        model that was fixed beforehand, if every row could be queried, every query is answered and
        no label is imputed. The interval needs none of that, because whatever the labels cannot
        speak for counts as its worst:

        - Under a floor on the query probability, as `Passive`, `Paced` and `Guided` have, it allows
          for mistakes that were missed on rows of the largest weight.
        - Without one, whatever the weights fall short of the rows seen may be all wrong or all
          right. The interval is then too wide to report, so give `IWAL` a ``floor``.
        - A pending, discarded or imputed label may be any label.
        - For a hypothesis of `H`, or a model that predicts the sample as one does, the end that
          choosing it would flatter is moved far enough to hold for all of `H` at once. For a class
          with no size, that end is the worst possible. A model that a `time_limit` leaves in doubt
          counts as a hypothesis. A stand-in's solve may miss, so pass its hypotheses themselves.

        Even with a floor, random labelling gives a narrower interval for one model's error.

        Parameters
        ----------
        model : object with ``predict``, function, or one prediction per row of `sample`
            A hypothesis of `H`, however it was chosen, or a model chosen without the sample: one
            that was fitted on it cannot be detected. It may read only the columns of `H`. A Series
            of predictions is matched by its index if that is named ``k``. With open-ended
            `Candidates`, a model that gives an answer which no listed model gave is refused.
        confidence : float, default 0.95

        Returns
        -------
        Estimate
        """
        with self._lock:
            return estimate(self._stream, [model], confidence)

    def estimate_difference(self, model: Any, other: Any, *, confidence: float = 0.95) -> Estimate:
        """Estimate the error rate of `model` less that of `other`, as in `estimate_error`.

        The interval is narrowest for two hypotheses of `H`, since the learner asks where they
        disagree. Under `IWAL` they need no floor; under `Paced` the weights are large even there.
        Pass the hypotheses themselves, as a function or predictions might differ anywhere. A
        pending or imputed row on which the two agree adds nothing.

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
            Rows that were not queried are not journalled, and imputed labels only with the next
            entry: go on from `n_seen`, and they are decided alike. A proof counts every row, so
            after its warm-up every `ask` is journalled.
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
            The model that `prove` was given, needed to go on if it is the caller's own code. It
            must predict the proof's rows as before. If it reads columns that `H` does not, which
            are not stored, then its code, fitted values and library versions must be the same.

        Returns
        -------
        ActiveLearner

        Raises
        ------
        CheckpointError
            If the file is cut off, altered, or of a newer format, or `H`, `rule` or `model` does
            not fit.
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
