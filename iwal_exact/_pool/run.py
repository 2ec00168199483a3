"""Driving a pool from a source of labels, in growing rounds."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from hypothesis_classes._data import is_pandas
from hypothesis_classes._support import BoolArray, ProgressBar, warn

from .._labels.result import RunResult
from .._labels.source import LabelSource
from .job import Job
from .ledger import PENDING
from .people.answers import Checker
from .table import PoolTable


def _source(table: PoolTable, labels: Any, by_id: bool | None) -> LabelSource:
    ids = table.ids
    is_series = is_pandas(labels, "Series")

    def look_up(row: int) -> Any:
        id = ids.of_row(row)
        if callable(labels):
            return labels(id)
        if id not in labels:
            raise ValueError(f"labels has no entry for {ids.name(row)}, which is asked about")
        return labels.loc[id] if is_series else labels[id]

    if isinstance(labels, Mapping):
        by_id = ids.are_keys_ids(list(labels), by_id)
    elif by_id and not (is_series or callable(labels)):
        raise TypeError("with by_id, labels must be a mapping, a Series or a function of the id")
    elif by_id and is_series and labels.index.name != "id":
        ids.are_keys_ids(labels.index.tolist(), by_id)  # which raises if they are ambiguous
    if not by_id:
        ids.check_order(labels, "labels")
    return LabelSource(look_up if by_id else labels, len(table), table.H.labels)


def _keep(job: Job, row: int, _index: int, label: Any) -> None:
    with job.lock:
        checker = Checker(job.table, job.ledger, "tell")
        checker.take(row, label)
        job.tell(checker.finish(may_refuse_format=False))


def _obstacle(job: Job) -> str:
    """Why no row is left that would bring the aim nearer."""
    if abandoned := len(job.ledger.discarded):
        return (
            f"{abandoned:,} discarded row{'s' * (abandoned > 1)} must count as the worst case; "
            "tell their labels, or aim lower"
        )
    if unknown := job.aim.record.n_unknown:
        return (
            f"the model's predictions on {unknown:,} new rows are unknown; call {job.aim.kind} "
            "with it again"
        )
    if not job.ledger.complete:
        return "no row is left whose label would help"
    if job.aim.chooses_rule:
        return "the class's solves run out of time; raise its time_limit"
    return "no row has that label, so the figure is undefined"


def progress_text(job: Job) -> str:
    """Where the aim stands, and any verdict from before it, in a few words."""
    aim = job.aim
    parts = [each.status for each in dict.fromkeys([job.judge, aim]) if each.goal is not None]
    needed = None if aim.goal is None else aim.labels_needed
    return ", ".join([*parts, f"about {needed:,} more labels"] if needed else parts)


def _label(job: Job, source: LabelSource, most: int) -> None:
    ledger = job.ledger
    # With an aim and no budget, the rows of the table say nothing of when it will end.
    total = None if job.aim.goal and most == len(job.table) else most
    with ProgressBar(total, "label", ledger.n_labels) as bar:
        while (wanted := most - ledger.n_labels) > 0:
            with job.lock:
                if job.aim.done:
                    break
                rows = ledger.pending[:wanted]
                if not len(rows):
                    bar.set_status(progress_text(job))
                    rows = job.ask(min(job.aim.round_size(), wanted))
                if not len(rows):
                    break
            for row in rows.tolist():  # the lock is free, so the function may read
                if ledger.labels[ledger.entry_of[row]] == PENDING and ledger.n_labels < most:
                    source.receive(row, partial(_keep, job, row))
            bar.update(ledger.n_labels - bar.n)


def _result(job: Job, queried: BoolArray, spent: bool) -> RunResult:
    aim = job.aim
    if aim.goal is None:
        reason = "the budget was spent" if spent else "no useful row was left"
        if job.table.is_list and job.table.H.size == 1 and aim.chooses_rule and not spent:
            reason += ", since there is one model; call measure to learn how good it is"
    elif aim.done:
        reason = f"it was done: {aim.status}"
        spent = False
    else:
        cause = "the budget was spent" if spent else _obstacle(job)
        reason = f"it stopped short of {aim.goal}, since {cause}"
        if not spent:
            warn(f"run: {reason}")
    return RunResult(queried, stopped=spent, reason=reason)


def run(job: Job, labels: Any, budget: int | None, by_id: bool | None) -> RunResult:
    """Label the pending rows, then new ones, until the budget is spent or the aim is reached."""
    with job.turn:
        with job.lock:
            job.n_running += 1
        try:
            before = job.ledger.by_row() >= 0
            n_rows = len(job.table)
            most = n_rows if budget is None else min(budget, n_rows)
            _label(job, _source(job.table, labels, by_id), most)
            with job.lock:
                job.record(None)
                queried = (job.ledger.by_row() >= 0) & ~before
                return _result(job, queried, most <= job.ledger.n_labels < n_rows)
        finally:
            job.n_running -= 1
