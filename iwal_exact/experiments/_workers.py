"""Running trials here, in other processes, or on a Dask cluster."""

import functools
from collections.abc import Generator, Mapping
from typing import Any, NamedTuple, TypeAlias

from hypothesis_classes._support import limited, require

from ..problems import Problem
from ._settings import Table
from ._trial import Curves, Report, Trial

Finished: TypeAlias = Generator[tuple[int, Curves], None, None]


class Job(NamedTuple):
    """A trial, with its setting and the names under which it is reported."""

    setting_name: str
    learner_name: str
    setting: Problem | Table
    trial: Trial


def _run(
    index: int, where: str, trial: Trial, setting: Problem | Table, report: Report | None = None
) -> tuple[int, Curves]:
    try:
        return index, trial.run(setting, report)
    except Exception as error:
        error.add_note(f"This happened in the run of {where}.")
        raise


def _task(index: int, job: Job) -> Any:
    where = f"{job.learner_name!r} on {job.setting_name!r} with seed {job.trial.seed}"
    return functools.partial(_run, index, where, job.trial)


def in_this_process(jobs: Mapping[int, Job], report: Report) -> Finished:
    """Each job's number and result, as it finishes."""
    for index, job in jobs.items():
        yield _task(index, job)(job.setting, report)


def with_joblib(jobs: Mapping[int, Job], workers: int) -> Finished:
    """As `in_this_process`, in worker processes."""
    from joblib import Parallel, delayed

    # Each run must reach the disk as it finishes: so no batches, and a backend that can yield.
    parallel = Parallel(workers, "loky", "generator_unordered", batch_size=1, require=None)
    yield from parallel(delayed(_task(index, job))(job.setting) for index, job in jobs.items())


def with_dask(jobs: Mapping[int, Job], client: Any) -> Finished:
    """As `in_this_process`, on a cluster, to which each setting is sent once."""
    distributed, dask = require("distributed", "dask"), require("dask", "dask")
    if not isinstance(client, distributed.Client):
        raise TypeError(f"client must be a dask.distributed.Client, got {type(client).__name__}")
    settings = {job.setting_name: job.setting for job in jobs.values()}
    # As a task, unlike scattered data, a setting survives the loss of the worker that holds it.
    sent = {
        name: client.compute(dask.delayed(_constant(setting), pure=False)())
        for name, setting in settings.items()
    }
    futures = [
        client.submit(_on_one_thread, _task(index, job), sent[job.setting_name], pure=False)
        for index, job in jobs.items()
    ]
    try:
        for future in distributed.as_completed(futures, loop=client.loop):
            yield future.result()
    finally:
        client.cancel(futures)


def _on_one_thread(task: Any, setting: Problem | Table) -> Any:
    """Dask gives each task one core, and unlike joblib does not tell Numba."""
    with limited(1):
        return task(setting)


def _constant(value: Any) -> Any:
    return lambda: value
