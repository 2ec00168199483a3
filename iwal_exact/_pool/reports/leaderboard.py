"""Every member beside the learner's rule, as a table."""

from typing import TYPE_CHECKING

import numpy as np

from ..estimates.estimator import Model
from ..job import Job

if TYPE_CHECKING:
    import pandas as pd


def leaderboard(job: Job) -> "pd.DataFrame":
    """The rule, and then the other members by their estimated gap."""
    import pandas as pd

    table, judge = job.table, job.judge
    if not table.is_list and judge.tolerance is None:
        raise ValueError("a leaderboard needs Candidates, Enumerated, or a tolerance")
    members, leader = table.members, job.model(judge.predictions)
    estimator, found = job.fit.estimator(job.settings.confidence), dict[bytes, tuple[float, ...]]()
    found[leader.predictions.tobytes()], rows = (0.0, 0.0, 0.0), []
    for member in members:
        predictions = table.predictions(member)
        if (key := predictions.tobytes()) not in found:
            gap = estimator.error(Model(predictions), leader)
            found[key] = gap.value, gap.low, gap.high
        rows.append((getattr(member, "name", str(member)), *found[key]))
    board = pd.DataFrame(rows, columns=["name", "gap", "low", "high"])
    is_rival = np.array([member != judge.hypothesis for member in members])
    if is_rival.all():  # the rule is listed under another description
        alike = (np.array_equal(table.predictions(m), leader.predictions) for m in members)
        is_rival[next((at for at, same in enumerate(alike) if same), [])] = False
    board["beaten"] = judge.beaten() & is_rival
    return board.iloc[np.lexsort((board["gap"], is_rival))].rename_axis("index")
