"""How a pool's rule, its error and its proof stood after each round."""

from typing import TYPE_CHECKING, Any

from ..aims.measure import Measure
from ..estimates.estimator import Estimator, Model
from ..estimates.weights import Weights
from ..job import Job

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ["labels", "error", "low", "high", "rule"]
_TYPES: dict[str, Any] = {"proven_tolerance": float, "width": "Float64", "labels_needed": "Int64"}


def history(job: Job) -> "pd.DataFrame":
    """One row for each count of labels at which a round was drawn, and one for the present."""
    import pandas as pd

    ledger, aims = job.ledger, list(map(job.aim_at, range(len(job.ledger.aims))))
    rows: list[tuple[Any, ...]] = [(*each, None, None, None) for each in ledger.old_history]
    now = job.milestone() if ledger.n_labels else None
    moments = [*((round.milestone, round.aim) for round in ledger.rounds), (now, -1)]
    growing = Weights.growing(ledger, job.table.choices.shape[1])
    for weights, (then, number) in zip(growing, moments, strict=True):
        if then is None or not then.n_labels:
            continue
        estimator = Estimator(job.table, job.costs, weights, job.settings.confidence)
        rule = Model(then.predictions, then.held_out)
        error = estimator.error(job.model(then.predictions) if then is now else rule)
        figure = aim.estimate_by(estimator) if isinstance(aim := aims[number], Measure) else None
        progress = then.proven_tolerance, figure and figure.high - figure.low, then.labels_needed
        while rows and rows[-1][0] >= then.n_labels:
            rows.pop()
        rows.append((then.n_labels, error.value, error.low, error.high, then.rule, *progress))
    frame = pd.DataFrame(rows, columns=[*_COLUMNS, *_TYPES]).astype(_TYPES)
    frame = frame.fillna({"proven_tolerance": job.costs.largest})
    widths = [aim.record.settings["width"] for aim in aims if isinstance(aim, Measure)]
    targets = {"proven_tolerance": job.judge.tolerance} if job.judge.tolerance is not None else {}
    targets |= {"width": widths[-1]} if widths else {}
    frame = frame[[*_COLUMNS, *targets, *["labels_needed"] * bool(targets)]]
    frame.attrs["targets"] = targets
    return frame
