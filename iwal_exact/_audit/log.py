"""Replaying the log of another program."""

from collections.abc import Sized
from dataclasses import dataclass
from decimal import Decimal
from math import nan
from numbers import Real
from typing import Any

import numpy as np

from hypothesis_classes import HypothesisClass
from hypothesis_classes._data import (
    TOTAL_LIMIT,
    UNKNOWN,
    Rows,
    is_blank,
    is_missing,
    label_sequence,
    plain,
)
from hypothesis_classes._driver import CostMapping
from hypothesis_classes._support import (
    AnyArray,
    BoolArray,
    Codes,
    FloatArray,
    one_per_row,
    real_number,
)

from .._stream.algorithm.schedule import AnyRule, sees_step
from .._stream.algorithm.step import LEAST_PROBABILITY, UNIT
from .._stream.algorithm.stream import as_used
from .._stream.learner import DEFAULT_RULE
from .._support.oracle_functions import rows_for_exact
from .bounds import best_solution
from .log_report import LogReport
from .replay import Log, Replay, StepTable

DEFAULT_TOLERANCE = 1e-4
# Undoes the rounding of two divisions, so that our own probabilities give back our own weights.
_ROUND_TRIP = 1 + 2.0**-51
# The exact learner rounds P up by at most this.
_LEAST_TOLERANCE = 2.0**-23
# Fewer matching steps with P below 1 could be a coincidence.
_LEAST_EVIDENCE = 3


@dataclass(eq=False)
class LogRowError(ValueError):
    """One row of a log is impossible; a reader of files can name its line instead."""

    row: int
    problem: str

    def __str__(self) -> str:
        return f"row {self.row} (k={self.row + 1}) {self.problem}"


def _column(name: str, values: Any, rows: Sized) -> AnyArray:
    array = label_sequence(values, name, "value")
    one_per_row(array, rows, name, "entries")
    return array


def _numbers(name: str, values: Any, rows: Sized) -> FloatArray:
    """A column as floats, with NaN for the missing, and all NaN if there is no column."""
    floats = np.full(len(rows), nan)
    if values is None:
        return floats
    array = _column(name, values, rows)
    if array.dtype.kind in "biuf":
        return array.astype(float)
    for row, cell in enumerate(array):
        if isinstance(cell, (Real, Decimal, np.bool_)):
            floats[row] = cell
        elif not is_missing(cell):
            raise TypeError(f"{name} must hold numbers, but row {row} has {plain(cell)!r}")
    return floats


def _refuse(bad: BoolArray, problem: str, *shown: FloatArray) -> None:
    if bad.any():
        row = int(bad.argmax())
        raise LogRowError(row, problem.format(*(f"{column[row]:.10g}" for column in shown)))


def _differs(logged: Any, exact: Any, tolerance: float) -> Any:
    """Whether two probabilities differ. NaN differs from nothing."""
    # The exact learner raises any P above 0 to its least.
    lifted = np.where(logged > 0, np.maximum(logged, LEAST_PROBABILITY), logged)
    return abs(lifted - exact) > max(tolerance, _LEAST_TOLERANCE) * exact


def _read(
    labelled: BoolArray, probabilities: Any, weights: Any, queried: Any, tolerance: float
) -> tuple[FloatArray, FloatArray]:
    """Every probability that is known, and every row's weight, which is 0 unless it was queried."""
    chance = _numbers("probability", probabilities, labelled)
    weight = _numbers("weight", weights, labelled)
    _refuse((chance < 0) | (chance > 1), "has the probability {}, outside 0 to 1", chance)
    _refuse(
        (weight != 0) & (weight < 1),
        "has the weight {}; a weight is 1/P, so at least 1, or 0 if not queried",
        weight,
    )
    has_weight = weight > 0
    if queried is not None:
        flags = _numbers("queried", queried, labelled)
        _refuse(~np.isin(flags, [0, 1]), "has {} in queried, which must be true or false", flags)
        asked = flags == 1
    elif weights is None or has_weight.all():
        asked = labelled
    else:
        asked = has_weight
    _refuse(asked & ~labelled, "was queried but has no label")
    with np.errstate(divide="ignore", over="ignore"):
        implied = np.where(has_weight, 1 / weight, nan)
        _refuse(
            asked & _differs(implied, chance, tolerance),
            "has the weight {} and the probability {}, which are not reciprocal: use only one",
            weight,
            chance,
        )
        chance = np.where(np.isnan(chance), implied, chance)
        _refuse(asked & ~(chance > 0), "was queried, but has no weight or probability above 0")
        return chance, np.where(asked, np.where(has_weight, weight, 1 / chance), 0)


def weighted_log(rows: Rows, labels: Codes, weights: FloatArray) -> Log:
    """The log of a program that queried the rows with a weight."""
    _refuse(
        ~(weights.cumsum() < 0.999 * TOTAL_LIMIT / UNIT),
        "has the weight {}, which takes the total to 2**38, past what the exact tallies hold",
        weights,
    )
    queried = weights > 0
    integers = np.maximum(weights * UNIT * _ROUND_TRIP, queried).astype(np.int64)
    return Log(rows, queried, labels.copy(), integers)


def _explanation(
    steps: StepTable, logged: FloatArray, weight: FloatArray, tolerance: float
) -> str | None:
    """The known mistake, if any, that gives every logged probability."""
    compared = np.flatnonzero(~np.isnan(logged + steps.gap))
    if (logged[compared] < 1).sum() < _LEAST_EVIDENCE:
        return None
    k = np.arange(1, len(logged) + 1)
    loss_gap = steps.gap * np.maximum(k - 1, 1)  # before the right divisor
    queried = weight > 0
    divisors = {
        "the number of labels": queried.cumsum() - queried,
        "the total weight": weight.cumsum() - weight,
        "k, which counts the current row": k,
    }
    for name, divisor in divisors.items():
        gap = loss_gap / np.maximum(divisor, 1)
        chances = [
            as_used(steps.rule[i].chance(None, gap.item(i), i + 1)) for i in compared.tolist()
        ]
        if not _differs(logged[compared], np.array(chances), tolerance).any():
            return f"the gap is divided by {name}, not by the rows seen before (k - 1)"
    return None


def compare_log(
    H: HypothesisClass,
    log: Log,
    logged: FloatArray,
    weight: FloatArray,
    rule: AnyRule | None,
    tolerance: float = DEFAULT_TOLERANCE,
    costs: CostMapping | None = None,
    with_losses: bool = False,
) -> tuple[LogReport, StepTable]:
    """Put the exact steps beside a log's own probabilities and unrounded weights."""
    rows, queried, labels, integer_weights = log
    n_rows = len(rows)
    if rule is None:
        H._check(rows)
        steps = StepTable(np.full(n_rows, nan), np.full(n_rows, nan), (), ())
    else:
        steps = Replay(H, rule, costs, log).run(np.arange(n_rows), with_losses)
    exact = steps.probability
    # Past a row that a rule missed, the labels that it would impute are unknown, and so the gaps.
    unknown = np.isnan(exact)
    steps.gap[unknown] = nan

    # A row with P = 1 is always queried, so a skipped one needs no logged P to be wrong.
    skipped_sure_row = np.isnan(logged) & (exact == 1) & ~queried
    mismatch = _differs(logged, exact, tolerance) | skipped_sure_row
    explanation = None
    if mismatch.any() and not sees_step(rule):
        explanation = _explanation(steps, logged, weight, tolerance)

    sample = np.flatnonzero(integer_weights)  # with the imputed rows, whose weight is 1
    solution = best_solution(
        H,
        rows.take(sample),
        H.labels.decode(labels[sample]),
        np.where(queried, weight, 1)[sample],
        costs=costs,
    )
    report = LogReport(
        queried,
        weight,
        logged,
        exact,
        steps.gap,
        mismatch,
        solution,
        explanation,
        n_unproven=0 if rule is None else int(unknown.sum()),
        _class_name=repr(H),
        _rule_name=None if rule is None else repr(rule),
    )
    return report, steps


def audit_log(
    H: HypothesisClass,
    X: Any,
    y: Any,
    *,
    probability: Any = None,
    weight: Any = None,
    queried: Any = None,
    rule: AnyRule | None = DEFAULT_RULE,
    tolerance: float = DEFAULT_TOLERANCE,
    costs: CostMapping | None = None,
) -> LogReport:
    """Replay another program's log, and put the exact probability beside its own at each step.

    The replay follows the log's own queries and weights, so one fault does not spoil later steps.
    A row whose gap is not proven within the class's `time_limit` is not compared, and after
    repeated time limits some rows are passed over without a try, as in `audit`.

    Parameters
    ----------
    H : HypothesisClass
        The exact class that the program was meant to learn.
    X : array of shape (rows, columns), DataFrame, or list of rows
        Every row that it saw, queried or not, in order.
    y : sequence of shape (rows,)
        The label where it queried. Elsewhere None or NaN, or anything if `weight` or `queried`
        tells which rows those are.
    probability : sequence of shape (rows,), optional
        Its P_k; it may be missing where it did not query. One above 1, which Vowpal Wabbit 9.11
        can give, is refused; `audit_simulation` takes such a run.
    weight : sequence of shape (rows,), optional
        Its importance weights, with 0 or a missing value where it did not query. Give this,
        `probability`, or both.
    queried : sequence of bool, of shape (rows,), optional
        By default, the rows with a weight; or with a label, if all or none have a weight.
    rule : any rule that `ActiveLearner` takes, or None
        The rule that it was meant to follow. None compares no probabilities, for a program
        whose class or rule is not ours. A row with an imputed label counts as not queried: the
        replay imputes it again.
    tolerance : float, default 1e-4
        The relative difference up to which probabilities match, since logs round them.
    costs : mapping, optional
        ``{(true label, predicted label): cost}``, which its weights do not include.

    Returns
    -------
    LogReport

    Examples
    --------
    >>> from hypothesis_classes import Grid, Stumps
    >>> H = Stumps(Grid([[2]]), ["a", "b"])
    >>> report = audit_log(H, [[1], [3], [4]], ["a", "b", None], probability=[1, 1, 0.02])
    >>> report.first_mismatch, report.true_probability.round(3).tolist()
    (3, [1.0, 1.0, 0.41])
    """
    rows = rows_for_exact(H, X)
    if probability is None and weight is None:
        raise ValueError("a log needs probability or weight, one entry per row")
    tolerance = real_number("tolerance", tolerance, 1, zero=True)
    y = _column("y", y, rows)
    labels = H.labels.find(y)
    unknown = labels == UNKNOWN
    labelled = ~unknown  # a blank may be one of the classes
    labelled[unknown] = [not is_blank(label) for label in y[unknown]]
    logged, weights = _read(labelled, probability, weight, queried, tolerance)
    unknown &= weights > 0
    if unknown.any():
        row = unknown.argmax()
        raise H.labels.unknown(y[row], f"unknown label in y at row {row}")
    log = weighted_log(rows, labels, weights)
    return compare_log(H, log, logged, weights, rule, tolerance, costs)[0]
