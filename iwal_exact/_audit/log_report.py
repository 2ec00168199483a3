"""What `audit_log` hands back."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from hypothesis_classes import Solution
from hypothesis_classes._support import BoolArray, Fields, FloatArray, IntArray

from .._sheets.settings import counted
from .output import Report, factor_from_one, ratio, standard, sums_to_rows, worst_steps

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class LogReport(Report):
    """Another program's log beside the exact algorithm. Each array has an entry per row.

    Attributes
    ----------
    queried : ndarray of bool
    weight : ndarray of float
        The log's weight; 0 where it did not query.
    probability : ndarray of float
        The log's P_k; NaN where it gives none.
    true_probability, true_gap : ndarray of float
        The exact P_k and G_k after the log's own history; NaN with ``rule=None``, and where a
        time limit left the gap unproven.
    mismatch : ndarray of bool
        Where the probabilities differ, or the log gives none but skipped a row whose P_k is 1.
    solution : Solution or None
        The minimiser of the log's weighted sample. At a time limit it is the best member found, if
        any. Its `slack` says how far that, or the rounding of the weights, leaves it from optimal.
    explanation : str or None
        A known mistake that reproduces every logged probability, if there is one: a gap divided
        by the labels, by the total weight or by k, instead of by k − 1.
    n_unproven : int
        The rows that were not compared because of a time limit.
    """

    _COLUMNS: ClassVar[tuple[str, ...]] = (
        "k",
        "queried",
        "weight",
        "probability",
        "true_probability",
        "probability_ratio",
        "true_gap",
        "mismatch",
    )

    queried: BoolArray
    weight: FloatArray
    probability: FloatArray
    true_probability: FloatArray
    true_gap: FloatArray
    mismatch: BoolArray
    solution: Solution | None
    explanation: str | None
    _: KW_ONLY  # a stored report may lack the rest
    n_unproven: int = 0
    _class_name: str = "not recorded"
    _rule_name: str | None = None

    @property
    def n_rows(self) -> int:
        """The rows seen."""
        return len(self.queried)

    @property
    def n_labels(self) -> int:
        """The rows queried."""
        return int(self.queried.sum())

    @property
    def k(self) -> IntArray:
        """Each row's number, from 1."""
        return np.arange(1, self.n_rows + 1)

    @property
    def probability_ratio(self) -> FloatArray:
        """The log's probability over the exact one."""
        return ratio(self.probability, self.true_probability)

    @property
    def exact(self) -> bool | None:
        """Whether every probability matches; None with ``rule=None``, or if that is unproven."""
        if self.mismatch.any():
            return False
        return None if np.isnan(self.true_probability).any() else True

    @property
    def first_mismatch(self) -> int | None:
        """The k of the earliest mismatch."""
        return min(self.k[self.mismatch].tolist(), default=None)

    @property
    def weight_sum(self) -> float:
        """The sum of the weights. With valid probabilities its expectation is `n_rows`."""
        return float(self.weight.sum())

    @property
    def supports_unbiased_estimates(self) -> bool:
        """Whether no row had P = 0 and the sum of the weights is near the rows seen.

        It is not near if it is off by a factor of 2, or by both 10% and four standard errors.
        That is no proof of a bug: tiny valid probabilities give the same.
        """
        return sums_to_rows(self.weight, self.n_rows) and not (self.probability == 0).any()

    def summary(self) -> Fields:
        """The totals, by name."""
        compared = ~np.isnan(self.probability + self.true_probability) | self.mismatch
        found = self.solution
        return {
            "exact": self.exact,
            "class": self._class_name,
            "rule": self._rule_name,
            "rows": self.n_rows,
            "labels": self.n_labels,
            "compared": int(compared.sum()),
            "unproven": self.n_unproven,
            "mismatches": int(self.mismatch.sum()),
            "first_mismatch": self.first_mismatch,
            "explanation": self.explanation,
            "weight_sum": self.weight_sum,
            "largest_weight": float(self.weight.max()),
            "rows_with_zero_probability": int((self.probability == 0).sum()),
            "supports_unbiased_estimates": self.supports_unbiased_estimates,
            "minimiser": found and str(found.hypothesis),
            "minimiser_loss": found and float(found.loss),
            "minimiser_slack": found and float(found.slack),
        }

    def plot(self) -> "Figure":
        """Draw the sum of weights against the rows seen, and the ratio of probabilities."""
        from ..plots._canvas import GREY, add_legend, color, panels
        from .figures import draw_ratios

        compared = ~np.isnan(self.true_probability)
        figure, (sums, *ratios) = panels(2 if compared.any() else 1, None)
        entries = {
            "sum of weights": sums.plot(self.k, self.weight.cumsum(), color=color(2))[0],
            "rows seen": sums.plot(self.k, self.k, ":", color=GREY)[0],
        }
        sums.set(xlabel="Step k", ylabel="Rows")
        for ax in ratios:
            groups = {"matches": compared & ~self.mismatch, "differs": self.mismatch}
            entries |= draw_ratios(ax, self, groups)
        add_legend(figure, None, entries)
        return figure

    def __repr__(self) -> str:
        return f"LogReport({self.n_rows:,} rows, {self.n_labels:,} labels, exact={self.exact})"

    def _probability_verdict(self, n_compared: int) -> str:
        if not n_compared:
            return "Probabilities were not compared."
        if self.exact:
            return f"All {n_compared:,} logged probabilities match the exact ones."
        if self.exact is None:
            return f"The {n_compared:,} probabilities that were compared match."
        shown = {
            "k": self.k,
            "logged P": self.probability,
            "exact P": self.true_probability,
            "exact gap": self.true_gap,
            "queried": self.queried,
        }
        return (
            f"{self.mismatch.sum():,} of {n_compared:,} probabilities differ from the exact ones, "
            f"first at k={self.first_mismatch}.\n"
            + (f"All of them match if {self.explanation}.\n" if self.explanation else "")
            + worst_steps(shown, self.mismatch, factor_from_one(self.probability_ratio))
        )

    def __str__(self) -> str:
        total = self.summary()
        lines = [
            f"A log of {counted(self.n_rows, 'row')} and {counted(self.n_labels, 'label')}.",
            standard(self._class_name),
        ]
        if self._rule_name:
            lines.append(f"Rule: {self._rule_name}")
        if self.n_unproven:
            lines.append(f"The time limit left the gaps of {self.n_unproven:,} rows unproven.")
        lines += (
            self._probability_verdict(total["compared"]),
            f"The weights sum to {self.weight_sum:,.1f}, {self.weight_sum / self.n_rows:.1%} of "
            f"the rows seen; the largest is {self.weight.max():,.1f}.",
        )
        if n_never := total["rows_with_zero_probability"]:
            lines.append(f"{counted(n_never, 'row')} had P = 0.")
        if not self.supports_unbiased_estimates:
            lines.append(
                "So this sample cannot support unbiased estimates. That is not proof of a bug: "
                "tiny valid probabilities give the same."
            )
        found = self.solution
        if found is None:
            outcome = "No member was found for its sample within the time limit."
        elif found.slack:
            outcome = (
                f"The best member found, with loss {float(found.loss):,.6g}, "
                f"at most {float(found.slack):,.6g} above the optimum:\n{found.hypothesis}"
            )
        else:
            outcome = (
                f"The exact minimiser of its sample, with loss {float(found.loss):,.6g}:\n"
                f"{found.hypothesis}"
            )
        return "\n".join([*lines, outcome])
