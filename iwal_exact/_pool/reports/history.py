"""How a pool's rule, its error and its proof stood after each round."""

from typing import TYPE_CHECKING, Any

from ..estimates.estimator import Estimator, Model
from ..estimates.weights import Weights
from ..job import Job
from ..ledger import Milestone

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("labels", "error", "low", "high", "rule", "proven_tolerance", "labels_needed")


def history(job: Job) -> "pd.DataFrame":
    """One row for each count of labels at which a round was drawn, and one for the present."""
    import pandas as pd

    ledger = job.ledger
    rows: list[tuple[Any, ...]] = [(*each, None, None) for each in ledger.old_history]
    now = job.milestone() if ledger.n_labels else None
    milestones: list[Milestone | None] = [*(round.milestone for round in ledger.rounds), now]
    growing = Weights.growing(ledger, job.table.choices.shape[1])
    for weights, then in zip(growing, milestones, strict=True):
        if then is not None and then.n_labels:
            estimator = Estimator(job.table, job.costs, weights, job.settings.confidence)
            model = Model(then.predictions, then.held_out)
            found = estimator.error(job.model(then.predictions) if then is now else model)
            while rows and rows[-1][0] >= then.n_labels:
                rows.pop()
            progress = then.proven_tolerance, then.labels_needed
            rows.append((then.n_labels, found.value, found.low, found.high, then.rule, *progress))
    frame = pd.DataFrame(rows, columns=list(COLUMNS))
    if all(job.aim_at(number).goal is None for number in range(len(ledger.aims))):
        return frame.iloc[:, :5]
    frame = frame.astype({"proven_tolerance": float, "labels_needed": "Int64"})
    return frame.fillna({"proven_tolerance": job.costs.largest})
