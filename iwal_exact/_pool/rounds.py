"""Driving a pool from a source of labels, in growing rounds."""

import functools
from typing import Any

import numpy as np

from .._labels.source import LabelSource
from .answers import Answers
from .job import Job
from .ledger import PENDING
from .progress import progress_bar


def _keep(job: Job, row: int, label: int) -> None:
    with job.lock:
        job.tell(Answers(np.array([row]), np.array([label], np.int32)))


def run_rounds(job: Job, labels: Any, budget: int) -> None:
    """Label the pending rows, then new ones, until there are `budget` labels or no useful row."""
    source, ledger = LabelSource(labels, len(job.table), job.table.H.labels), job.ledger
    with job.turn, progress_bar(job.settings.progress, budget, "label", ledger.n_labels) as bar:
        while (wanted := budget - ledger.n_labels) > 0:
            with job.lock:
                if job.certified:
                    return
                rows = ledger.pending[:wanted]
                if not len(rows):
                    rows = job.ask(min(job.chooser.round_size(ledger.n_labels), wanted))
                if not len(rows):
                    return
                found = source.at_hand(rows, len(rows))
                job.tell(Answers(rows[found >= 0], found[found >= 0]))
            for row in rows[found < 0].tolist():  # the lock is free, so the function may read
                if ledger.labels[ledger.entry_of[row]] == PENDING and ledger.n_labels < budget:
                    source.fetch(row, functools.partial(_keep, job, row))
            bar.update(ledger.n_labels - bar.n)
