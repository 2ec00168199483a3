"""What `run` hands back."""

from dataclasses import dataclass

from hypothesis_classes._support import BoolArray, FloatArray


@dataclass(frozen=True, eq=False)
class RunResult:
    """What one call of `run` did, with one entry for each row that it consumed, or of the pool.

    Attributes
    ----------
    queried : ndarray of bool
        Which rows' labels it asked for.
    gap, probability : ndarray of float, or None
        The exact G_k and P_k, with ``trace=True``.
    stopped : bool
        Whether the budget ran out first.
    exact : bool
        False if an approximate oracle made the decisions.
    reason : str or None
        Why a pool or a proof stopped, in words.
    """

    queried: BoolArray
    gap: FloatArray | None = None
    probability: FloatArray | None = None
    stopped: bool = False
    exact: bool = True
    reason: str | None = None

    @property
    def n_rows(self) -> int:
        """How many rows were consumed."""
        return len(self.queried)

    def __repr__(self) -> str:
        return f"RunResult({self})"

    def __str__(self) -> str:
        reason = self.reason or "the budget was spent" * self.stopped
        return (
            f"asked for {int(self.queried.sum()):,} labels in {self.n_rows:,} rows"
            + (f", then {reason}" if reason else "")
            + ("" if self.exact else " (inexact oracle)")
        )
