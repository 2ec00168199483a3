"""Every member beside the learner's rule, as a table."""

from math import inf
from typing import TYPE_CHECKING

import numpy as np

from ..._guides.tally import row_weight
from ..aims.listed.aim import CompareMembers
from ..job import Job

if TYPE_CHECKING:
    import pandas as pd


def leaderboard(job: Job) -> "pd.DataFrame":
    """The rule, and then the other members by their estimated gap."""
    import pandas as pd

    table = job.table
    judge = job.judge
    if not table.is_list and judge.tolerance is None:
        raise ValueError("a leaderboard needs Candidates, Enumerated, or a tolerance")
    members = table.members
    votes = table.votes
    # The rule may be listed more than once, or only under another description.
    alike = np.flatnonzero(votes.totals(votes.answers != judge.predictions[votes.row_of]) == 0)
    leader = max(alike.tolist(), key=lambda at: members[at] == judge.hypothesis)
    is_rival = np.arange(len(members)) != leader

    # Each member's total cost, less a constant, by the estimate that picks the leader.
    if isinstance(first := job.aim_at(0), CompareMembers):
        costs = first.standings.gaps
    else:
        distinct_row = table.distinct.group
        gains = job.fit.gains() / np.bincount(distinct_row)[:, None]
        totals = votes.totals(gains[distinct_row[votes.row_of], votes.answers])
        # A gain is a cost with its sign turned, in the tally's integer units.
        costs = totals * -job.costs.largest / row_weight(job.costs)
    gaps = (costs - costs[leader]) / len(table)
    interval = job.fit.estimator().gaps(judge.predictions)
    # A proof stops drawing rows for the members that it has beaten, but bounds their leads itself.
    most_ahead = judge.proven_tolerance if judge.model is None else inf
    board = pd.DataFrame(
        {
            "name": [getattr(member, "name", str(member)) for member in members],
            "gap": gaps,
            "low": np.clip(interval.low / len(table), -most_ahead, gaps),
            "high": np.maximum(interval.high / len(table), gaps),
            "beaten": judge.beaten() & is_rival,
        }
    )
    return board.iloc[np.lexsort((gaps, is_rival))].rename_axis("index")
