"""Auditing an approximate oracle, step by step.

1. The exact learner runs over the stream. That fixes the sample at every step.
2. That run is replayed. At each audited step the oracle is asked for its h_k and h'_k.
3. Their losses are compared with the least ones, in integers.

For an oracle outside H that says little, so `outcome` then runs it on its own.
"""

from collections.abc import Iterable
from functools import lru_cache
from math import nan
from typing import Any

import numpy as np

from hypothesis_classes import HypothesisClass
from hypothesis_classes._data import check_same_order, collected
from hypothesis_classes._driver import NO_CHALLENGER, CostMapping
from hypothesis_classes._support import (
    Fields,
    IntArray,
    ProgressBar,
    one_per_row,
    showing_progress,
    whole_number,
)

from .._stream.algorithm.schedule import AnyRule
from .._stream.algorithm.step import mean_gap
from .._stream.learner import DEFAULT_RULE
from .._support.oracle_functions import (
    OracleFunction,
    rows_for_exact,
)
from ..approximate import Online
from .bounds import best_solution
from .case import OracleReply, call, checked_oracle, copy_of
from .oracle_report import AuditReport, History
from .outcome import outcome_of, stand_in_for
from .output import ratio
from .replay import (
    UNPROVEN,
    ExactStep,
    Log,
    Replay,
    StepTable,
    drive,
    exact_learner,
    gap_between,
)

# Scoring an online model means predicting its whole sample again. At every step that would take
# time in the square of the rows, for a learner whose own time is linear.
_ONLINE_STEPS = 200


def _positions(steps: int | Iterable[int] | None, n_rows: int) -> Any:
    """The positions of the rows to audit, in order."""
    if steps is None:
        return np.arange(n_rows)
    if not isinstance(steps, Iterable):
        count = min(whole_number("steps", steps, 1), n_rows)
        return np.arange(1, count + 1) * n_rows // count - 1
    ks = {whole_number("each k in steps", k, 1, n_rows) for k in steps}
    if not ks:
        raise ValueError("steps is empty")
    return np.array(sorted(ks)) - 1


def _mark(
    step: ExactStep,
    label: int,
    best: OracleReply,
    rival: OracleReply,
    replay: Replay,
    open_targets: Any,
) -> Fields:
    """A step's entries in the report, from the oracle's h_k, which predicts `label`, and h'_k.

    Where a time limit left them open, the bounds that the two were held to go in `open_targets`.
    """
    position, n_labels, true_best, prediction, true_rival, true_gap = step
    doubt = replay.scale.doubt(n_labels)
    # Its challenger is held to the optimum under the constraint that it was really given.
    with_label, without_label = true_best, true_rival
    if label != prediction:
        with_label, without_label = without_label, with_label
    # At a time limit, either search may have found the better member.
    found = true_best if true_best.upper <= true_rival.upper else true_rival
    overall = found._replace(lower=true_best.lower)

    # An oracle that refused the sample is charged no excess; it fails by giving no challenger.
    loss = overall.upper if best.loss is None else best.loss
    excess, most = [0, 0] if best.refused else overall.excess(loss, doubt)
    rival_excess = rival_most = nan
    gap = 0
    if rival.loss is not None:
        rival_excess, rival_most = without_label.excess(rival.loss, doubt)
        gap = gap_between(loss, rival.loss)
        if true_gap != UNPROVEN and abs(gap - true_gap) <= 2 * doubt:
            gap = true_gap  # only the rounding of the costs tells them apart
    if true_gap == UNPROVEN:
        open_targets[position + 1] = overall, without_label
    chance = replay.probability_if(position, max(gap, 0), overall.upper + excess)
    unit = float(replay.scale.unit)
    return {
        "excess_loss": excess * unit,
        "challenger_excess_loss": rival_excess * unit,
        "_most": (most * unit, rival_most * unit),
        "disagrees": rival.loss is not None,
        "gap": mean_gap(gap, position + 1, replay.scale.gap_unit),
        "probability": chance,
        "outside_class": loss + doubt < with_label.lower or rival_excess < 0,
        "refused": rival.refused,
        "_forbidden": label,
        "_members": best.is_member and rival.is_member,
    }


def _examine(
    oracle: OracleFunction, history: History, positions: IntArray, replay: Replay
) -> tuple[StepTable, Fields]:
    """Question the oracle at each step of the replay. Returns the exact steps, and its columns."""
    H = history.H
    sizes = history.in_sample.searchsorted(positions)  # of the sample at each step
    marks: list[Fields] = []
    open_targets: dict[int, Any] = {}

    @lru_cache(1)
    def table(size: int) -> Any:
        """The sample of that size, followed by the rows of all the steps on it."""
        return history.table(size, positions[sizes == size])

    def ask(size: int, at: int, forbidden: int | None = None) -> OracleReply:
        sample = history.labels[:size], history.weights[:size]
        try:
            return call(oracle, H, replay.scale, table(size), *sample, forbidden, at)
        except Exception as error:
            wanted = "h_k" if forbidden is None else "the challenger"
            k = positions[len(marks)] + 1
            error.add_note(f"The oracle was asked for {wanted} at k={k}, on {size} labels.")
            raise

    @lru_cache(1)
    def ask_for_best(size: int) -> OracleReply:
        """h_k for all the steps on one sample. It predicts them now, as it may be refitted."""
        return ask(size, size) if size else OracleReply(0)

    def visit(step: ExactStep) -> None:
        size = step.n_labels
        label = step.prediction
        best = rival = ask_for_best(size)
        if not size:  # every member is a minimiser, so there is nothing to ask
            rival = OracleReply(max(step.gap, 0))
        elif not best.refused:
            at = size + len(marks) - sizes.searchsorted(size).item()  # the row's place in `table`
            label = best.predictions.item(at)
            impossible = step.gap == NO_CHALLENGER and label == step.prediction
            rival = OracleReply(NO_CHALLENGER) if impossible else ask(size, at, label)
        marks.append(_mark(step, label, best, rival, replay, open_targets))
        bar.update()

    with ProgressBar(len(positions), "step") as bar:
        exact = replay.run(positions, with_losses=True, visit=visit)
    columns = {name: np.transpose([mark[name] for mark in marks]) for name in marks[0]}

    # An h_k that labels its rows as no member does is outside H. To see that takes a solve from
    # scratch, so it is tried only on the last h_k, if that is above the optimum.
    size = sizes.item(-1)
    last = ask_for_best(size)
    if columns["excess_loss"][-1] > 0 and not last.is_member:
        closest = best_solution(H, table(size), H.labels.decode(last.predictions))
        if closest and closest.loss > closest.slack:
            columns["outside_class"] |= sizes == size
    return exact, columns | {"_bounds": open_targets}


def audit(
    oracle: Any,
    H: HypothesisClass,
    X: Any,
    y: Any,
    rule: AnyRule = DEFAULT_RULE,
    seed: int | None = None,
    *,
    steps: int | Iterable[int] | None = None,
    outcome: bool | None = None,
    progress: bool = False,
    costs: CostMapping | None = None,
) -> AuditReport:
    """Compare an oracle's two minimisers with the exact ones, at every step of a stream.

    The exact learner drives the stream. The oracle sees its weighted history and is judged on its
    coins, so the two never drift apart. Losses are compared in exact integers. Where a solve
    reaches the class's `time_limit`, the learner asks for the label, and the report gives bounds.

    Parameters
    ----------
    oracle : ``f(X, y, weights, forbid)``, a stand-in, or an online model
        A function returns something with ``predict(X)``, or a `Solution`. It gets copies of the
        labelled rows, in the kind of table given here (pandas for any library's frame), and arrays
        of their labels and weights. They go by position, except a keyword-only `forbid`.

        `forbid` is None for h_k, and the steps on one sample share that call. For h'_k it is a pair
        (row, label), with the label that the oracle's own h_k gives the row. The oracle *fails to
        disagree* if it then returns None or still predicts that label, or if it raises ValueError
        on a sample of one label; its gap counts as 0. Any other error stops the audit. It is not
        asked about an empty sample, or a constraint that no hypothesis of `H` can meet.

        A model with ``learn_one`` or ``partial_fit`` is taken as ``Online(model, H.classes)``, and
        learns each label once. For a full refit instead, wrap it in `ForcedRefit`.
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
        For a slow oracle: how many evenly spaced steps to audit, or their k. By default all, or
        200 for an online model, since each step scores it on the whole sample.
    outcome : bool, optional
        Whether the oracle also drives a stream of its own, for `AuditReport.outcome`. That calls
        it for every row, as `CustomOracle` does. By default it is done for an online model; and,
        unless `steps` is given, for an oracle that is proven to be outside `H`. A function is not
        run unasked on a list or a structured array, since it would get another kind of table.
    progress : bool, default False
        Show a progress bar if the audit is slow.
    costs : mapping, optional
        ``{(true label, predicted label): cost}``, which the oracle is meant to minimise. It must
        know them itself: the weights that it gets are the sampling weights alone. So with
        costs only a stand-in can have an `outcome`. Where costs have to be rounded, a difference
        within that rounding counts as none, and the report says so.

    Returns
    -------
    AuditReport

    Notes
    -----
    If `H` has a ``time_limit``, an audited step takes up to three times that. After two rows in
    succession that it could not decide, the learner asks about the next 1 without a try, then 3,
    then 7, so that a long stream does not wait at every row. What is proven then depends on the
    machine's speed.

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
    check_same_order(y, X, "y")
    X = X if isinstance(X, np.ndarray) else collected(X)  # a structured array stays one
    rows = rows_for_exact(H, X)
    oracle = checked_oracle(oracle, H)
    labels = H.labels.encode(y)
    one_per_row(labels, rows)
    y = H.labels.decode(labels)
    online = isinstance(oracle, Online)
    positions = _positions(_ONLINE_STEPS if online and steps is None else steps, len(rows))
    stand_in = stand_in_for(oracle, H, X, costs, outcome)
    n_rows = int(positions[-1]) + 1
    rows = rows.part(0, n_rows)
    labels = labels[:n_rows].copy()

    learner = exact_learner(H, rule, seed, costs, rows)
    with showing_progress(progress):
        forced = drive(learner, rows, labels)
    sample = learner._stream.labelled()  # with any labels that the rule imputed
    in_sample = sample.k - 1
    kept = np.union1d(in_sample, positions)
    history = History(
        H, copy_of(X, kept), kept, in_sample, sample.labels, sample.weights, learner.costs
    )
    queried = np.isin(np.arange(n_rows), learner._stream.queries().k - 1)
    weights = np.zeros(n_rows, np.int64)
    labels[in_sample], weights[in_sample] = sample.labels, sample.weights

    replay = Replay(
        H, rule, costs, Log(rows, queried, labels, weights), min(forced, default=n_rows)
    )
    with showing_progress(progress):
        asked = oracle._following() if online else oracle
        exact, columns = _examine(asked, history, positions, replay)
        if stand_in and (outcome or online or (steps is None and columns["outside_class"].any())):
            columns["outcome"] = {
                name: outcome_of(each, X, y, rule, learner.seed, costs)
                for name, each in (("oracle", stand_in), ("exact", H))
            }

    true_gap, true_chance, *_ = exact
    gap = columns["gap"]
    chance = columns["probability"]
    coins = learner._stream.coins.span(1, n_rows)[positions]
    compared = ~np.isnan(chance + true_chance)
    return AuditReport(
        k=positions + 1,
        true_gap=true_gap,
        # Two infinite gaps are equal, and have no difference.
        gap_error=np.subtract(gap, true_gap, out=np.zeros(len(gap)), where=gap != true_gap),
        true_probability=true_chance,
        probability_ratio=ratio(chance, true_chance),
        queried=queried[positions],
        coin_differs=compared & ((coins < chance) != (coins < true_chance)),
        n_rows=n_rows,
        n_labels=learner.n_labels,
        n_forced=len(forced),
        seed=learner.seed,
        _history=history,
        **columns,
    )
