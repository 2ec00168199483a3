"""Auditing an approximate oracle, step by step."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from hypothesis_classes import HypothesisClass
from hypothesis_classes._driver import NO_CHALLENGER, ClassInterface, CostMapping
from hypothesis_classes._support import (
    Codes,
    IntArray,
    progress_bar,
    showing_progress,
    whole_number,
)

from .._stream.algorithm import step as kernels
from .._stream.algorithm.coins import Coins
from .._stream.algorithm.schedule import AnyRule, sees_step
from .._stream.algorithm.step import UNIT
from .._stream.algorithm.tally import CostScale
from .._stream.learner import DEFAULT_RULE, ActiveLearner
from .._support.oracle_functions import OracleFunction, checked_function, model_in, predicted
from . import tables as _tables
from .oracle_report import AuditReport, History, Step
from .replay import (
    Claimed,
    OracleReplay,
    Queries,
    RuleReplay,
    StepReplay,
    exact_class,
    own_copy,
)

# Steps that share a sample share one table of rows, and every model predicts all of it.
_MOST_STEPS_PER_TABLE = 64


class Truth(NamedTuple):
    """The exact oracle's answers at one row, after `size` labels."""

    position: int
    size: int
    loss: int
    prediction: int
    gap: int


class Claim(NamedTuple):
    """The audited oracle's answers at that row. `rival_loss` is None if it failed to disagree."""

    loss: int
    prediction: int
    rival_loss: int | None
    refused: bool = False
    members: bool = True  # every model that it returned is one of H's own
    outside: bool = False  # no member predicts as its h_k does


def _positions(steps: int | Iterable[int] | None, n_rows: int) -> IntArray:
    if steps is None:
        return np.arange(n_rows)
    if not isinstance(steps, Iterable):
        count = min(whole_number("steps", steps, 1), n_rows)
        return np.asarray(np.arange(1, count + 1) * n_rows // count - 1)
    ks = {whole_number("each k in steps", k, 1, n_rows) for k in steps}
    if not ks:
        raise ValueError("steps is empty")
    return np.array([k - 1 for k in sorted(ks)])


def _truths(replay: OracleReplay, positions: IntArray) -> Iterator[Truth]:
    best, best_size = None, -1
    for position, size, row in replay.visit(positions):
        with replay.tally.solving():
            if best is None or size != best_size:
                best, best_size = replay.oracle.best(), size
            gap = replay.oracle.gap(row)
        prediction = best.hypothesis.predict_row(row)
        yield Truth(position, size, best.loss, prediction, gap)
        # A minimiser that gets the next label right is still one.
        best_size += replay.keeps_minimiser(size, position, prediction)


def _same_sample(truths: Iterator[Truth]) -> Iterator[list[Truth]]:
    for _, group in itertools.groupby(truths, lambda truth: truth.size):
        while part := list(itertools.islice(group, _MOST_STEPS_PER_TABLE)):
            yield part


class Questions:
    """Calls the audited oracle for the steps that share one sample."""

    def __init__(
        self, oracle: OracleFunction, history: History, scale: CostScale, truths: list[Truth]
    ) -> None:
        self._oracle, self._H, self._truths = oracle, history.H, truths
        self._classes, self._scale, self._member = history.H.labels, scale, True
        size = self._size = truths[0].size
        self._labels, self._weights = history.labels[:size], history.weights[:size]
        self._copies = scale.copies(self._labels, self._weights)
        self._table = history.table(size, [truth.position for truth in truths])
        self._sample, self._refused = _tables.head(self._table, size), False

    def _ask(self, k: int, forbid: tuple[Any, Any] | None) -> Codes | None:
        """Its predictions on the table. Every argument is a copy, which it is free to change."""
        sample = _tables.fresh(self._sample), self._classes.decode(self._labels)
        try:
            try:
                answer = self._oracle(*sample, self._weights / UNIT, forbid)
            except ValueError:
                # Many classifiers cannot be fitted to one label; the stream soon brings another.
                if (self._labels != self._labels[0]).any():
                    raise
                self._refused = True
                return None
            model = model_in(answer, forbid is not None)
            if model is None:
                return None
            self._member &= ClassInterface(self._H).surely_holds(model)
            return predicted(model, _tables.fresh(self._table), self._classes)
        except Exception as error:
            wanted = "h_k" if forbid is None else "the challenger"
            error.add_note(f"The oracle was asked for {wanted} at k={k}, on {self._size} labels.")
            raise

    def _loss(self, predictions: Codes) -> int:
        positions, labels, weights = self._copies
        return int(weights @ (predictions[positions] != labels))

    def _no_member_predicts(self, predictions: Codes) -> bool:
        closest = self._H.minimize(self._table, self._classes.decode(predictions))
        return closest is not None and closest.loss > 0

    def claims(self, last: int) -> Iterator[tuple[Truth, Claim]]:
        """Its answers at each step. On an empty sample every member is a minimiser."""
        if not self._size:
            yield from ((truth, Claim(0, truth.prediction, truth.gap)) for truth in self._truths)
            return
        best = self._ask(self._truths[0].position + 1, None)
        if best is None:
            yield from ((t, Claim(t.loss, t.prediction, None, True)) for t in self._truths)
            return
        loss, member, final = self._loss(best), self._member, self._truths[-1]
        # This takes a solve from scratch, so it is tried only on the last h_k, if that has failed.
        failed = loss - final.loss > self._scale.doubt(self._size)
        outside = (
            failed and final.position == last and not member and self._no_member_predicts(best)
        )
        for index, truth in enumerate(self._truths, self._size):
            label, self._refused, self._member = int(best[index]), False, member
            rival_loss: int | None = NO_CHALLENGER
            if truth.gap != NO_CHALLENGER or label != truth.prediction:
                forbid = _tables.one_row(self._table, index), self._classes.classes[label]
                rival = self._ask(truth.position + 1, forbid)
                rival_loss = None if rival is None or rival[index] == label else self._loss(rival)
            yield truth, Claim(loss, label, rival_loss, self._refused, self._member, outside)


def _ratio(true_weight: int, weight: int) -> float:
    """One probability over another, from their reciprocals; a weight of 0 stands for P = 0."""
    if weight == true_weight:
        return 1.0
    return 0.0 if not weight else true_weight / weight if true_weight else math.inf


def _ignoring_rounding(claim: Claim, truth: Truth, doubt: int) -> Claim:
    """The claim, with the exact losses in place of any that only rounding tells from them."""
    rival, same_label = claim.rival_loss, claim.prediction == truth.prediction
    if abs(claim.loss - truth.loss) <= doubt:
        # A minimiser of the unrounded costs may take the other side of a near tie.
        label = truth.prediction if truth.gap <= doubt else claim.prediction
        claim = claim._replace(loss=truth.loss, prediction=label)
    if rival is not None and abs(rival - truth.loss - truth.gap * same_label) <= doubt:
        side = truth.gap * (claim.prediction == truth.prediction)
        claim = claim._replace(rival_loss=truth.loss + side)
    return claim


def _judge(
    truth: Truth, claim: Claim, rule: RuleReplay | StepReplay, scale: CostScale, coin: float
) -> Step:
    forbidden, unit, gap_unit = claim.prediction, float(scale.unit), scale.gap_unit
    if not scale.exact:
        claim = _ignoring_rounding(claim, truth, scale.doubt(truth.size))
    k, rival_loss = truth.position + 1, claim.rival_loss
    # Its challenger is held to the optimum under the constraint that it was really given.
    same_label = claim.prediction == truth.prediction
    if rival_loss is None:
        gap, rival_excess = 0, math.nan
    elif rival_loss == NO_CHALLENGER:
        gap, rival_excess = NO_CHALLENGER, 0.0
    else:
        gap = rival_loss - claim.loss
        rival_excess = (rival_loss - truth.loss - (truth.gap if same_label else 0)) * unit
    # No member with another label at the row can have less than the best one's loss plus the gap.
    least_loss = truth.loss + (0 if same_label else truth.gap)
    right = (gap, claim.loss) == (truth.gap, truth.loss)
    claimed = None if right else Claimed(max(gap, 0), claim.loss)
    true_weight, weight = rule.weights(k, truth.gap, claimed)
    unbounded = truth.gap == NO_CHALLENGER != gap
    queried = kernels.coin_asks(coin, true_weight)
    return Step(
        k=k,
        forbidden=forbidden,
        excess_loss=(claim.loss - truth.loss) * unit,
        challenger_excess_loss=rival_excess,
        disagrees=rival_loss is not None,
        gap=kernels.mean_gap(gap, k, gap_unit),
        true_gap=kernels.mean_gap(truth.gap, k, gap_unit),
        gap_error=-math.inf if unbounded else kernels.mean_gap(gap - truth.gap, k, gap_unit),
        probability=UNIT / weight if weight else 0.0,
        true_probability=UNIT / true_weight if true_weight else 0.0,
        probability_ratio=_ratio(true_weight, weight),
        queried=queried,
        coin_differs=kernels.coin_asks(coin, weight) != queried,
        outside_class=claim.outside or claim.loss < least_loss or rival_excess < 0,
        members=claim.members,
        refused=claim.refused,
    )


def audit(
    oracle: OracleFunction,
    H: HypothesisClass,
    X: Any,
    y: Any,
    rule: AnyRule = DEFAULT_RULE,
    seed: int | None = None,
    *,
    steps: int | Iterable[int] | None = None,
    progress: bool = False,
    costs: CostMapping | None = None,
) -> AuditReport:
    """Compare an oracle's two minimisers with the exact ones, at every step of a stream.

    The exact learner drives the stream. The oracle sees its weighted history and is judged on its
    coins, so the two never drift apart. Losses are compared in exact integers.

    Parameters
    ----------
    oracle : ``f(X, y, weights, forbid)``
        Returns something with ``predict(X)``. It gets copies of the labelled rows, in the kind of
        table given here (pandas for any library's frame), and arrays of their labels and weights.
        `forbid` is None for h_k, and for h'_k a pair (row, label) to avoid; it may give up on that
        by returning None. It is not called on an empty sample, or with a constraint that no member
        of `H` can meet.
    H : HypothesisClass
        The exact class that the oracle is meant to minimise over.
    X : array of shape (rows, columns), DataFrame, or list of rows
    y : sequence of shape (rows,)
    rule : any rule that `ActiveLearner` takes
        One that sees the step is copied. For the oracle's P it is shown the oracle's ``gap`` and
        ``best_error``, and the rest of the exact step.
    seed : int, optional
        Fixes the coins. By default one is drawn, and kept in the report.
    steps : int or iterable of int, optional
        For a slow oracle: how many evenly spaced steps to audit, or their k. By default all.
    progress : bool, default False
        Show a progress bar if the audit is slow.
    costs : mapping, optional
        ``{(true label, predicted label): cost}``, which the oracle is meant to minimise. It must
        know them itself: the weights that it gets are the sampling weights alone.

    Returns
    -------
    AuditReport

    Examples
    --------
    >>> from hypothesis_classes import Grid, Stumps
    >>> X, y = [[1], [4], [2], [3], [1]], ["a", "b", "a", "b", "a"]
    >>> H = Stumps(Grid.from_data(X), ["a", "b"])
    >>> audit(lambda X, y, w, forbid: H.minimize(X, y, w, forbid=forbid), H, X, y).exact
    True
    >>> audit(lambda X, y, w, forbid: H.minimize(X, y, w), H, X, y).first_failure().k
    2
    """
    oracle = checked_function("oracle", oracle)
    X = _tables.indexable(X)
    rows, labels = ClassInterface(exact_class(H)).layout.read(X), H.labels.encode(y)
    if len(labels) != len(rows):
        raise ValueError(f"y has {len(labels)} labels, but X has {len(rows)} rows")
    if not len(rows):
        raise ValueError("X has no rows, so there is nothing to audit")
    positions = _positions(steps, len(rows))

    learner, stop = ActiveLearner(H, own_copy(rule), seed, costs=costs), int(positions[-1]) + 1
    with showing_progress(progress):
        learner.run(rows.part(0, stop), H.labels.decode(labels[:stop]))
    sample, scale = learner._stream.labelled(), learner._stream.tally.scale
    queried = sample.k - 1
    kept = np.union1d(queried, positions)
    # Copying also joins a DataFrame's blocks, which makes every later copy quicker.
    table = _tables.fresh(_tables.take(X, kept))
    history = History(H, table, kept, queried, sample.labels, sample.weights, learner.costs)

    replay = OracleReplay(H, rows, Queries(queried, sample.labels, sample.weights), scale)
    rule_replay: RuleReplay | StepReplay
    if sees_step(rule):
        k, weights, answered, *_ = learner._stream.queries()
        rule_replay = StepReplay(H, rule, rows, Queries(k - 1, answered, weights), scale)
    else:
        rule_replay = RuleReplay(rule, queried, scale)
    coins, judged = Coins(learner.seed), []
    with showing_progress(progress), progress_bar(len(positions), "step") as bar:
        for truths in _same_sample(_truths(replay, positions)):
            for truth, claim in Questions(oracle, history, scale, truths).claims(stop - 1):
                coin = coins.at(truth.position + 1)
                judged.append(_judge(truth, claim, rule_replay, scale, coin))
                bar.update()
    *columns, members = map(np.array, zip(*judged, strict=True))
    fields: list[Any] = [*columns, history, stop, learner.n_labels, learner.seed, members]
    return AuditReport(*fields)
