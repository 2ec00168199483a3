"""What `audit` hands back."""

from dataclasses import dataclass
from math import inf, nan
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsIndex

import numpy as np

from hypothesis_classes import HypothesisClass, Solution
from hypothesis_classes._driver import CostMapping, Costs
from hypothesis_classes._support import (
    AnyArray,
    BoolArray,
    Codes,
    Fields,
    FloatArray,
    IntArray,
    real_number,
    whole_number,
)

from .._sheets.settings import counted
from .._stream.algorithm.step import UNIT
from .._stream.algorithm.tally import CostScale
from .._support.oracle_functions import row_at
from .bounds import Bounds, above_optimum, best_solution
from .case import (
    AuditCase,  # stored pickles look for it in this module
    copy_of,
)
from .outcome import describe
from .output import Report, factor_from_one, standard, worst_steps

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class History(NamedTuple):
    """The exact learner's sample, and a copy `X` of the rows at the positions `kept`.

    `in_sample` has the positions of its rows, imputed ones too. `labels` and `weights` go with it.
    """

    H: HypothesisClass
    X: Any
    kept: IntArray
    in_sample: IntArray
    labels: Codes
    weights: IntArray
    costs: CostMapping | None = None

    def table(self, size: int, positions: Any) -> Any:
        """The first `size` rows of the sample, then the rows at `positions`."""
        return copy_of(self.X, self.kept.searchsorted(np.append(self.in_sample[:size], positions)))


@dataclass(frozen=True, eq=False)
class AuditReport(Report):
    """How an oracle compared with the exact one. Each array has an entry per audited step.

    Where a time limit stopped a proof, the excess losses are the least that they can be, the exact
    gap and what follows from it are NaN, and a step has `failed` only if that is proven. Under a
    query rule that sees the step, both probabilities are NaN from there on.

    Attributes
    ----------
    k : ndarray of int
        The step, from 1.
    excess_loss : ndarray of float
        The weighted loss, or cost, of its h_k above the optimum, not divided by the rows.
    challenger_excess_loss : ndarray of float
        The same for its h'_k, under the constraint that it was given; NaN unless it `disagrees`.
    disagrees : ndarray of bool
        False where it was asked for a challenger and gave none that disagrees with its h_k.
    gap, true_gap, gap_error : ndarray of float
        Its G_k, which may be negative and is 0 unless it `disagrees`; the exact one; and the
        first minus the second.
    probability, true_probability, probability_ratio : ndarray of float
        The P_k for its gap, the exact one, and the first over the second.
    queried, coin_differs : ndarray of bool
        The exact learner's decision, and whether the same coin would have decided otherwise.
    outside_class : ndarray of bool
        Where an answer is proven to be outside H. False proves nothing: see `membership`.
    refused : ndarray of bool
        Where it raised ValueError on a sample of one label, which counts as failing to disagree.
    n_rows, n_labels : int
        The rows up to the last audited step, and the exact learner's labels among them.
    n_forced : int
        The rows that the exact learner asked about, with P = 1, because of a time limit.
    seed : int
    outcome : dict or None
        What the approximation cost in the end, if `audit` ran the oracle on its own. Under
        ``"oracle"`` and ``"exact"`` it has the ``labels`` asked for in three quarters of the
        shuffled table (``rows``), the ``error`` or mean cost on the rest (``test_rows``), the
        ``random_error`` of the same learner on as many random labels, the sum of its weights over
        the rows (``weight_share``), their ``effective_size`` (Σw)² / Σw², and
        ``supports_unbiased_estimates`` as in a `LogReport`. It is one seed's run, so a small
        difference may be chance.
    """

    _COLUMNS = (
        "k",
        "excess_loss",
        "challenger_excess_loss",
        "disagrees",
        "gap",
        "true_gap",
        "gap_error",
        "probability",
        "true_probability",
        "probability_ratio",
        "queried",
        "coin_differs",
        "outside_class",
        "refused",
        "membership",
        "proven",
        "most_excess_loss",
        "most_challenger_excess_loss",
    )

    k: IntArray
    excess_loss: FloatArray
    challenger_excess_loss: FloatArray
    disagrees: BoolArray
    gap: FloatArray
    true_gap: FloatArray
    gap_error: FloatArray
    probability: FloatArray
    true_probability: FloatArray
    probability_ratio: FloatArray
    queried: BoolArray
    coin_differs: BoolArray
    outside_class: BoolArray
    refused: BoolArray
    _forbidden: IntArray  # the label that the challenger had to avoid
    _history: History
    n_rows: int
    n_labels: int
    seed: int
    # A stored report may lack these.
    _members: BoolArray | bool = False
    n_forced: int = 0
    _most: FloatArray | None = None  # the most excess of h_k, and of the challenger
    _bounds: dict[int, tuple[Bounds, Bounds]] | None = None  # by k, for h_k and the challenger
    outcome: dict[str, Fields] | None = None

    @property
    def proven(self) -> BoolArray:
        """Where both exact answers were proven within the time limit."""
        return ~np.isnan(self.true_gap)

    @property
    def most_excess_loss(self) -> FloatArray:
        """The most that `excess_loss` can be, which is the same where `proven`."""
        return self.excess_loss if self._most is None else self._most[0]

    @property
    def most_challenger_excess_loss(self) -> FloatArray:
        """The same for `challenger_excess_loss`."""
        return self.challenger_excess_loss if self._most is None else self._most[1]

    @property
    def membership(self) -> AnyArray:
        """What is proven of each step's answers: "inside" H, "outside" it, or "unknown".

        They are inside if there are none, or each is one of H's own hypotheses or a stand-in's tree
        on ``H.grid`` that is no deeper than H allows. One is outside if it beat the optimum, if it
        gave the row a label that no hypothesis with its loss gives, or, as is checked for the last
        h_k, if it labels its rows as no hypothesis does. Any other model is seen only through its
        predictions, so it cannot be proven inside.
        """
        return np.where(self.outside_class, "outside", np.where(self._members, "inside", "unknown"))

    @property
    def failed(self) -> BoolArray:
        """Where either answer was not a minimiser over H."""
        # The challenger's excess is NaN, and so not 0, where it failed to disagree.
        off_optimum: BoolArray = (self.excess_loss != 0) | (self.challenger_excess_loss != 0)
        return off_optimum | self.outside_class

    @property
    def exact(self) -> bool | None:
        """Whether at every audited step both answers had the least loss over H.

        None if no step failed, but a time limit leaves one open. Whether they are members of H
        may still be unknown: see `membership`.
        """
        if self.failed.any():
            return False
        return None if self._furthest.any() else True

    def first_failure(self) -> AuditCase | None:
        """The earliest failing step as a self-contained case, or None if there is none."""
        if not self.failed.any():
            return None
        index = self.failed.argmax()
        history = self._history
        H, _, _, in_sample, labels, weights, costs = history
        k = int(self.k[index])
        size = int(in_sample.searchsorted(k - 1))
        labels = labels[:size]
        integer_weights = weights[:size]
        reason, constrained = self._reason(index)
        sample = history.table(size, []), H.labels.decode(labels), integer_weights / UNIT
        with_row = history.table(size, [k - 1])
        forbid = None
        if constrained:
            forbid = row_at(history.table(0, [k - 1]), 0), H.classes[self._forbidden[index]]
        if self._bounds and k in self._bounds:  # a new solve might not find as good a member
            member, lower, upper = self._bounds[k][constrained]
            scale = CostScale(Costs(H.labels, costs))
            loss = upper * scale.unit + scale.offset(labels, integer_weights)
            slack = (upper - lower) * scale.unit
            expected = None if member is None else Solution(member, loss, slack)
        else:
            expected = best_solution(H, *sample, forbid=forbid, costs=costs)
        # Only a challenger that disagreed where no member can has truly nothing to expect.
        unsolved = expected is None and self.true_gap[index] != inf
        return AuditCase(k, reason, H, *sample, forbid, expected, with_row, costs, unsolved)

    def _reason(self, index: SupportsIndex) -> tuple[str, bool]:
        """What went wrong at a step, and whether in the call with a constraint."""
        if self.refused[index]:
            return "it raised ValueError on a sample of one label", True
        at_least = "" if self.proven[index] else "at least "
        outside = "so the oracle is outside H"
        for answer, least, most, constrained in (
            ("h_k", self.excess_loss, self.most_excess_loss, False),
            ("challenger", self.challenger_excess_loss, self.most_challenger_excess_loss, True),
        ):
            if least[index] < 0:
                below = f"{at_least}{-least[index]:.6g} below the optimum"
                return f"the loss of its {answer} is {below}, {outside}", constrained
            if least[index] > 0:
                above = above_optimum(least[index], most[index])
                return f"the loss of its {answer} is {above}", constrained
        if not self.disagrees[index]:
            return "it gave no challenger that disagrees with its h_k", True
        if not self.failed[index]:
            return "the time limit leaves that open", False
        return f"no member with the loss of its h_k gives the row that label, {outside}", False

    def assert_close(
        self,
        *,
        excess_loss: float | None = None,
        gap_error: float | None = None,
        probability_factor: float | None = None,
        failed_challengers: int = 0,
    ) -> None:
        """Raise AssertionError, naming the first step at fault, unless the oracle is close enough.

        Only the measures given a tolerance are checked. With none given, every loss must be exact.
        A measure that a time limit leaves open passes only if its bounds do.

        Parameters
        ----------
        excess_loss : float, optional
            How far the loss of h_k or h'_k may be from the optimum.
        gap_error : float, optional
            How far its G_k may be from the exact one.
        probability_factor : float, optional
            By what factor, 1 or more, its P_k may be above or below the exact one.
        failed_challengers : int, default 0
            At how many steps it may fail to disagree.
        """
        __tracebackhide__ = True
        allowed = whole_number("failed_challengers", failed_challengers, 0)
        faults = {f"failed_challengers={allowed}": np.cumsum(~self.disagrees) > allowed}
        if excess_loss is None and gap_error is None and probability_factor is None:
            faults["exactness"] = self.outside_class
            excess_loss = 0
        measures = {
            "excess_loss": (excess_loss, self._furthest),
            "gap_error": (gap_error, abs(self.gap_error)),
            "probability_factor": (probability_factor, factor_from_one(self.probability_ratio)),
        }
        for name, (tolerance, values) in measures.items():
            if tolerance is not None:
                limit = real_number(name, tolerance, zero=True)
                if name == "probability_factor" and limit < 1:
                    raise ValueError(f"probability_factor must be at least 1, got {limit!r}")
                faults[f"{name}={limit:g}"] = ~(values <= limit)
        broken = np.any(list(faults.values()), axis=0)
        if broken.any():
            index = broken.argmax()
            names = " and ".join(name for name, steps in faults.items() if steps[index])
            raise AssertionError(
                f"the oracle first breaks {names} at k={self.k[index]}: "
                f"{self._reason(index)[0]}\n{self}"
            )

    @property
    def _furthest(self) -> Any:
        """How far from the optimum either answer can be."""
        least = self.excess_loss, self.challenger_excess_loss
        most = self.most_excess_loss, self.most_challenger_excess_loss
        return np.nanmax(np.abs([*least, *most]), axis=0)

    def summary(self) -> Fields:
        """The totals over the audited steps, by name.

        ``expected_labels`` and ``true_expected_labels`` are the sums of the two probabilities,
        and like the ratios cover the steps at which both are proven.
        """
        counted_steps = {
            "failed_steps": self.failed,
            "unproven_steps": ~self.proven,
            "suboptimal_best": self.excess_loss > 0,
            "suboptimal_challengers": self.challenger_excess_loss > 0,
            "failed_challengers": ~self.disagrees,
            "refused": self.refused,
            "negative_gaps": self.gap < 0,
            "outside_class": self.outside_class,
            "unknown_membership": self.membership == "unknown",
            "coins_differing": self.coin_differs,
        }
        both = ~np.isnan(self.probability_ratio)
        ratios = self.probability_ratio[both].tolist()
        return {
            "exact": self.exact,
            "class": repr(self._history.H),
            "seed": self.seed,
            "rows": self.n_rows,
            "labels": self.n_labels,
            "forced_labels": self.n_forced,
            "steps": len(self.k),
            "first_failure": min(self.k[self.failed].tolist(), default=None),
            **{name: int(steps.sum()) for name, steps in counted_steps.items()},
            "least_probability_ratio": min(ratios, default=nan),
            "greatest_probability_ratio": max(ratios, default=nan),
            "expected_labels": float(self.probability[both].sum()),
            "true_expected_labels": float(self.true_probability[both].sum()),
            "outcome": self.outcome,
        }

    def plot(self) -> "Figure":
        """Draw its gap against the true gap, and the ratio of probabilities over time."""
        from ..plots._canvas import GREY, add_legend, panels
        from .figures import draw_dots, draw_ratios

        figure, (gaps, ratios) = panels(2, None)
        groups = {
            "exact step": ~self.failed & self.proven,
            "inexact step": self.failed & self.disagrees,
            "failed to disagree": ~self.disagrees,
        }
        draw_dots(gaps, self.true_gap, self.gap, groups)
        gaps.axline((0, 0), slope=1, color=GREY, linestyle=":", zorder=3)
        gaps.set(xlabel="Exact gap", ylabel="Its gap")
        add_legend(figure, None, draw_ratios(ratios, self, groups))
        return figure

    def __repr__(self) -> str:
        return f"AuditReport({len(self.k):,} steps, {self.failed.sum():,} failed)"

    def __str__(self) -> str:
        total = self.summary()
        failed = self.failed
        H, *_, costs = self._history
        unproven = np.flatnonzero(~self.proven)
        verdict = "Exact at all" if self.exact else "No failure is proven in"
        if failed.any():
            verdict = f"Inexact at {total['failed_steps']:,}{' or more' * bool(len(unproven))} of"
        lines = [
            f"{verdict} {len(self.k):,} audited steps "
            f"({counted(self.n_rows, 'row')}, {counted(self.n_labels, 'label')}, "
            f"seed {self.seed}).",
            standard(total["class"]),
        ]
        if not CostScale(Costs(H.labels, costs)).exact:
            lines.append("The costs were rounded, and a difference within that counts as none.")
        if len(unproven):
            last = unproven[-1]
            noun = "" if costs else " mistakes"
            excess = above_optimum(self.excess_loss[last], self.most_excess_loss[last], noun)
            lines.append(
                f"The time limit left {counted(len(unproven), 'step')} unproven. At the last, "
                f"k={self.k[last]}, its h_k is {excess}, by weight."
            )
        if self.n_forced:
            lines.append(f"For lack of a proof, P was 1 on {counted(self.n_forced, 'row')}.")
        counts = {
            "h_k above the optimum": "suboptimal_best",
            "challenger above the optimum": "suboptimal_challengers",
            "challenger failed to disagree": "failed_challengers",
            "raised on a sample of one label": "refused",
            "negative gap": "negative_gaps",
            "did what no member can: the oracle is outside H": "outside_class",
            "not known to be inside H or outside it": "unknown_membership",
            "coin would have fallen differently": "coins_differing",
        }
        lines += (f"{total[key]:>9,}  {text}" for text, key in counts.items() if total[key])
        ending = []
        if self.outcome:
            ending.append(describe(self.outcome, "cost" if costs else "error"))
        elif self.outside_class.any():
            ending.append("To see what that costs in labels and error, pass outcome=True.")
        if not failed.any():
            return "\n".join(lines + ending)

        reason, _ = self._reason(failed.argmax())
        lines.insert(1, f"First at k={total['first_failure']}: {reason}.")
        if not np.isnan(self.probability_ratio).all():
            lines.append(
                f"P is {total['least_probability_ratio']:.3g} to "
                f"{total['greatest_probability_ratio']:.3g} times the true P, and sums to "
                f"{total['expected_labels']:,.1f} against {total['true_expected_labels']:,.1f}."
            )
        shown = {
            "k": self.k,
            "h_k excess": self.excess_loss,
            "h'_k excess": self.challenger_excess_loss,
            "gap": self.gap,
            "true gap": self.true_gap,
            "P / true P": self.probability_ratio,
        }
        # The worst steps move P the most; among equals, the gap, and then the losses.
        badness = self._furthest, abs(self.gap_error), factor_from_one(self.probability_ratio)
        return "\n".join([*lines, worst_steps(shown, failed, *badness), *ending])
