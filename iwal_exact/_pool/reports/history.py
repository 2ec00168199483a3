"""How a pool's rule, its error and its proof stood after each round."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from hypothesis_classes._support import Fields

from ..aims.base import Aim
from ..aims.measure import Measure
from ..estimates.estimator import Estimator
from ..estimates.weights import Weights
from ..job import Job
from ..ledger import Milestone
from ..quantize import unpacked_probabilities

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ["labels", "error", "low", "high", "rule"]
_TYPES: Fields = {"proven_tolerance": float, "width": "Float64", "labels_needed": "Int64"}


def _moments(job: Job) -> Iterator[tuple[Milestone, Aim, Estimator]]:
    """Before each round, and now: how things stood, what labels went to, and the estimator then.

    The weights grow in place, so each estimator must be used before the next is asked for.
    """
    growing = cache(partial(Weights, job.ledger, job.table.choices))
    now = job.fit.estimator()
    packed: Any = None

    def weights(first_aim: int) -> Weights:
        return growing(first_aim).through(number)

    def forecast() -> Any:
        return None if packed is None else unpacked_probabilities(packed)

    for number, round in enumerate(job.ledger.rounds):  # noqa: B007
        if round.milestone and round.milestone.n_labels:
            aim = job.aim_at(round.aim)
            # A measurement's forecast leans on its model, so it is no reference for one.
            packed = packed if isinstance(aim, Measure) else round.forecast
            yield round.milestone, aim, replace(now, weights=weights, forecast=forecast)
    if job.ledger.n_labels:
        yield job.milestone(), job.aim, now


def history(job: Job) -> "pd.DataFrame":
    """One row for each count of labels at which a round was drawn, and one for the present."""
    import pandas as pd

    rows: list[tuple[Any, ...]] = [(*each, None, None, None) for each in job.ledger.old_history]
    for then, aim, estimator in _moments(job):
        error = estimator.error(then.predictions, are_members=True)
        width = aim.width_by(estimator) if isinstance(aim, Measure) else None
        while rows and rows[-1][0] >= then.n_labels:  # labels were taken back, or none came
            rows.pop()
        progress = then.proven_tolerance, width, then.labels_needed
        rows.append((then.n_labels, error.value, error.low, error.high, then.rule, *progress))
    frame = pd.DataFrame(rows, columns=[*_COLUMNS, *_TYPES]).astype(_TYPES)
    frame = frame.fillna({"proven_tolerance": job.costs.largest})

    # A column of progress is shown only if the job has had its aim. The plot draws the targets.
    targets = {} if job.judge.tolerance is None else {"proven_tolerance": job.judge.tolerance}
    for record in job.ledger.aims:
        if record.kind == Measure.kind:
            targets["width"] = record.settings["width"]
    frame = frame[[*_COLUMNS, *targets, "labels_needed"] if targets else _COLUMNS]
    frame.attrs["targets"] = targets
    return frame
