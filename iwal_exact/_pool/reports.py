"""What a pool learner can say, without changing anything."""

import dataclasses
from typing import TYPE_CHECKING, Any

import numpy as np

from hypothesis_classes import Hypothesis, HypothesisClass
from hypothesis_classes._driver import ClassInterface
from hypothesis_classes._support import AnyArray, Codes, may_compile

from .._intervals.estimate import Estimate, checked_confidence
from .._labels.sample import Sample
from . import estimates
from .drawing import unbiased
from .job import Job, Milestone
from .listed.leaderboard import leaderboard

if TYPE_CHECKING:
    import pandas as pd


class PoolReports:
    """The reading half of `PoolLearner`."""

    _job: Job

    @property
    def H(self) -> HypothesisClass:
        """The hypothesis class."""
        return self._job.table.H

    @property
    def n_labels(self) -> int:
        """The labels so far, with any that were already held."""
        return self._job.ledger.n_labels

    @property
    @may_compile
    def hypothesis(self) -> Hypothesis:
        """The exact minimiser of the present tally."""
        with self._job.lock:
            return self._job.assessment.hypothesis

    @property
    @may_compile
    def certified(self) -> bool:
        """Whether it is proven that `hypothesis` is within `tolerance` of the best member, on X.

        The chance that this is ever wrongly true is at most 1 − `confidence`, however often you
        look. A row that is pending or abandoned counts against `hypothesis`.
        """
        with self._job.lock:
            return self._job.certified

    @property
    @may_compile
    def proven_tolerance(self) -> float:
        """The most by which `hypothesis` may be behind the best member, by the same proof.

        It is the largest cost, so says nothing, unless `H` lists models or there is a `tolerance`.
        """
        with self._job.lock:
            contest = self._job.contest
            return self._job.costs.largest if contest is None else contest.proven_tolerance

    @may_compile
    def leaderboard(self) -> "pd.DataFrame":
        """Compare every member with `hypothesis`, which comes first.

        Returns
        -------
        DataFrame, indexed by each member's position in `H`
            ``name``; ``gap``, an estimate of its error on X less the leader's; ``low`` and
            ``high``, an estimated interval; and ``beaten``, which is proven: it is not the best
            member, or else leads by no more than `tolerance`.
        """
        with self._job.lock:
            if (contest := self._job.contest) is None:
                raise ValueError("a leaderboard needs Candidates, Enumerated, or a tolerance")
            return leaderboard(contest)

    @property
    def sample(self) -> Sample:
        """The labelled rows in the order of X, with unbiased weights. ``k`` is the position + 1."""
        table, ledger = self._job.table, self._job.ledger
        with self._job.lock:
            told = np.flatnonzero(ledger.labels >= 0)
            told = told[np.argsort(ledger.rows[told])]
            positions, labels = ledger.rows[told], ledger.labels[told]
            weights = unbiased(ledger).weights[told]
        rows, y = table.rows.take(positions), self.H.labels.decode(labels)
        ids = None if table.ids is None else table.ids[positions]
        return Sample(
            positions + 1, weights, np.array(rows), y, ids, rows.names, table.layout.types
        )

    @property
    @may_compile
    def history(self) -> "pd.DataFrame":
        """The ``rule`` after each batch, its ``labels``, and a rough estimate of its ``error``.

        ``low`` and ``high`` lie two standard errors from it. With costs it is the mean cost.
        """
        import pandas as pd

        with self._job.lock:
            frame = pd.DataFrame(self._job.history_until_now(), columns=Milestone._fields)
        reach = 2 * frame.pop("standard_error")
        frame.insert(2, "low", (frame["error"] - reach).clip(lower=0))
        frame.insert(3, "high", (frame["error"] + reach).clip(upper=self._job.costs.largest))
        return frame

    def predict(self, X: Any) -> AnyArray:
        """Predict with `hypothesis`.

        Parameters
        ----------
        X : array of shape (rows, columns), DataFrame, or list of rows

        Returns
        -------
        ndarray of shape (rows,)
        """
        return ClassInterface(self.H).predict(self.hypothesis, self._job.table.layout.read(X))

    def _predictions(self, model: Any, name: str) -> tuple[Codes, bool]:
        """A model's label indices, and whether they are those of `hypothesis`."""
        predicted = estimates.predictions_of(
            self._job.table, ClassInterface(self.H).resolve(model), name
        )
        own = self.hypothesis.predict_encoded(self._job.table.encoded)
        return predicted, np.array_equal(predicted, own)

    def estimate_error(self, model: Any, *, confidence: float = 0.95) -> Estimate:
        """Estimate a fixed model's error rate on X, without bias; with costs, its mean cost.

        Parameters
        ----------
        model : object with ``predict``, function, or one prediction per row of X
            In a list of models, also a name or an index.
            It must have been chosen without looking at the labels.
        confidence : float, default 0.95

        Returns
        -------
        Estimate

        Warns
        -----
        EstimateWarning
            For the learner's own rule, unanswered rows, or too small an effective sample.
        """
        job, level = self._job, checked_confidence(confidence)
        with job.lock:
            predicted, own = self._predictions(model, "model")
            return estimates.error(job.ledger, job.costs, predicted, level, own)

    def estimate_difference(self, model: Any, other: Any, *, confidence: float = 0.95) -> Estimate:
        """Estimate the error of `model` less that of `other`, as in `estimate_error`.

        In a list of models either may be the leader: the interval then widens to allow for that.

        Parameters
        ----------
        model, other : object with ``predict``, function, or one prediction per row of X
        confidence : float, default 0.95

        Returns
        -------
        Estimate
        """
        job, level = self._job, checked_confidence(confidence)
        with job.lock:
            first, own = self._predictions(model, "model")
            second, own_too = self._predictions(other, "other")
            chosen = own or own_too
            members = (
                ClassInterface(self.H).surely_holds(ClassInterface(self.H).resolve(each))
                for each in (model, other)
            )
            if chosen and job.contest is not None and all(members):
                # Any member might have led, so the interval is one that holds for all at once.
                strict = 1 - (1 - level) / max(self.H.size - 1, 1)
                found = estimates.difference(job.ledger, job.costs, first, second, strict, False)
                return dataclasses.replace(found, confidence=level)
            return estimates.difference(job.ledger, job.costs, first, second, level, chosen)

    def estimate_precision(self, model: Any, label: Any, *, confidence: float = 0.95) -> Estimate:
        """Estimate the share of the rows given `label` by a model that truly have it.

        It is a ratio of two unbiased counts, and NaN until a row of either kind is labelled.

        Parameters
        ----------
        model, confidence
            As for `estimate_error`.
        label
            One of the class's ``classes``.

        Returns
        -------
        Estimate
        """
        index, level = self.H.labels.index(label), checked_confidence(confidence)
        with self._job.lock:
            predicted, own = self._predictions(model, "model")
            flagged = predicted == index
            return estimates.share_of_hits(self._job.ledger, flagged, index, False, level, own)

    def estimate_recall(self, model: Any, label: Any, *, confidence: float = 0.95) -> Estimate:
        """Estimate the share of the rows with `label` that a model gives it.

        Parameters
        ----------
        model, label, confidence
            As for `estimate_precision`.

        Returns
        -------
        Estimate
        """
        index, level = self.H.labels.index(label), checked_confidence(confidence)
        with self._job.lock:
            predicted, own = self._predictions(model, "model")
            flagged = predicted == index
            return estimates.share_of_hits(self._job.ledger, flagged, index, True, level, own)

    @may_compile
    def estimate_excess(self) -> Estimate:
        """Estimate how much more `hypothesis` errs on X than the best member does.

        This is an estimate, not a proof: the tally is solved again under noise like that of the
        draws. ``high`` is meant to hold nine times in ten.

        Returns
        -------
        Estimate
        """
        with self._job.lock:
            if not self._job.ledger.speaks_for_all:
                raise ValueError("there are no labels yet, drawn at random, to estimate from")
            values, weights = self._job.assessment.excess(), self._job.ledger.known().weights
        size = float(weights.sum() ** 2 / (weights @ weights))
        value = float(values.mean())
        return Estimate(value, 0.0, max(float(np.quantile(values, 0.9)), value), 0.9, size)
