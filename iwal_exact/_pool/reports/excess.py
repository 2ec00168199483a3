"""How far the learner's rule may be from the best member, short of a proof."""

from collections.abc import Iterator
from functools import partial
from math import nan
from statistics import NormalDist, fmean

import numpy as np

from hypothesis_classes._support import AnyArray

from ..._bounds.estimate import Estimate
from ..._bounds.totals import effective_size
from ..._guides.tally import best_found, oracle_on, row_weight
from ..._support.seeds import RESAMPLING, uniforms
from ..aims.listed.aim import CompareMembers
from ..job import Job

_RESAMPLES = 20
_CONFIDENCE = 0.9


def _noise(job: Job, size: int) -> AnyArray:
    """Standard normal numbers: that many for each resample."""
    draws = uniforms(job.fit.seed, RESAMPLING, 0, _RESAMPLES * size)
    return np.array(list(map(NormalDist().inv_cdf, draws))).reshape(_RESAMPLES, size)


def _rivals(job: Job) -> Iterator[tuple[float, AnyArray]]:
    """For each resample of a multiplier bootstrap: its winner's total lead, and predictions."""
    fit = job.fit
    table = job.table
    if isinstance(first := job.aim_at(0), CompareMembers):
        standings = first.standings
        for leads in standings.errors * _noise(job, len(table.members)) - standings.gaps:
            yield leads.max(), table.predictions(table.members[leads.argmax()])
        return
    rows, group = table.distinct
    own = job.judge.hypothesis.predict_encoded(rows)
    everywhere = np.arange(len(rows))
    weights = fit.known.weights
    for noise in _noise(job, len(weights)) * np.sqrt(weights * (weights - 1)):
        gains = fit.gains(noise)
        best = best_found(table.H, oracle_on(table.H, rows, gains)).predict_encoded(rows)
        lead = np.sum(gains[everywhere, best] - gains[everywhere, own])
        yield lead * job.costs.largest / row_weight(job.costs), best[group]


def excess(job: Job) -> Estimate:
    """The mean lead of those members, and the most that any of their intervals allows."""
    judge = job.judge
    size = effective_size(job.fit.known.weights)
    is_about_rule = judge.model is None  # else the proof is of a model from outside
    is_proving = is_about_rule and judge.tolerance is not None
    high = judge.proven_tolerance if is_about_rule else job.costs.largest
    confidence = judge.confidence if is_proving else _CONFIDENCE
    if job.ledger.complete:  # only a proof goes on with a rule that a time limit left unproven
        return Estimate(0.0, 0.0, high * is_proving, confidence, size)
    leads, rivals = zip(*_rivals(job), strict=True)
    value = max(fmean(leads) / len(job.table), 0)
    if job.ledger.chances.any() and not is_proving:
        # Only the upper end is used, and a two-sided 80% interval's holds 90% of the time.
        error = partial(job.fit.estimator(2 * _CONFIDENCE - 1).error, judge.predictions)
        high = min(high, max(value, *(error(each, are_members=True).high for each in rivals)))
    says_something = high < job.costs.largest
    return Estimate(min(value, high) if says_something else nan, 0.0, high, confidence, size)
