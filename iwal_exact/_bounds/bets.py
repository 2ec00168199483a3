"""Testing by betting (Waudby-Smith and Ramdas, 2024), against a whole class at once.

The claim is that no member beats a rule h by much. On a row, the *lead* d(c) is the cost of h less
that of predicting c. Let R be the total lead of the best member g: the regret of h.

1. Before a draw, each row has a *score* ρ, and each lead a *baseline* b, its control variate. A
   row is drawn with the chance λρ, where the *stake* λ is 1 over the total score left.
2. Let B be g's sum of d on the rows drawn before, and of b on the rest. Then λ·(R − B) is the mean
   of the drawn row's (d − b)/ρ, whatever the baselines are.
3. Multiply a *wealth* by (1 − (d − b)/ρ)·exp(λ·(R − B)). The baselines are high enough to keep that
   factor positive. With x = λ·(R − B), its mean is (1 − x)·exp(x) ≤ 1.
4. So the wealth is a test supermartingale. By Ville's inequality, with probability 1 − δ it never
   reaches 1/δ. In logarithms, with sums over the draws so far,

       R·Σλ ≤ log(1/δ) + Σ [λ·B − log(1 − (d − b)/ρ)].

5. The last sum is Σ F(row, g's prediction there), for a table F of rows × predictions. Nobody knows
   g, but one exact solve finds the member with the largest sum, and so bounds R.

Only the bet on g can make the bound wrong, so there is no union bound over the class. A row that is
never drawn is *conceded*: its baselines are its highest leads, and the mean in step 3 only falls.
A missing label counts as the highest lead too. `bet_sizing` chooses ρ and b, and
docs/reference/proofs.md has the rest of the argument.

That is a pool's bet. In a stream the rows are independent, and R is g's mean lead on their source.
The stake λ is fixed before a row comes, and a coin asks about the row with the chance P = λρ. Then
``Z = b + [asked]·(d − b)/P`` has the mean R, and the wealth's factor is (1 − λZ)·exp(λR). Steps 4
and 5 follow as before, with F = −log(1 − λZ) on every row, asked or not.
"""

from math import log

import numpy as np

from hypothesis_classes._support import AnyArray, FloatArray, IntArray

LEAST_FACTOR = 0.15  # no label may take 1 − (d − b)/ρ under this
# Far more than rounding can take from a sum of a million terms, as a share of their size.
_ROUNDING = 1e-9


def log_threshold(delta: float) -> float:
    """log(1/δ), rounded up: the log wealth that luck alone reaches with probability at most δ."""
    return 1e-6 - log(delta)


def share_of(delta: float, earlier_bets: int, first: float = 0.7) -> float:
    """Of bets that follow one another, each gets the `first` share of what is left of δ."""
    return delta * first * (1 - first) ** min(earlier_bets, 300)


def is_safe(highs: FloatArray, baselines: FloatArray, scores: FloatArray) -> np.bool_:
    """Whether the highest leads leave `LEAST_FACTOR`, and rows with no score are conceded."""
    return (highs - baselines <= (1 - LEAST_FACTOR + 1e-6) * scores[:, None]).all()


def loss_table(
    baselines: FloatArray,
    ranges: FloatArray,
    drawn: IntArray,
    leads: FloatArray,
    scores: FloatArray,
    stakes_after: AnyArray,
    staked: float,
) -> FloatArray:
    """F of step 5, rounded up, for a run of draws with the same scores and baselines.

    Parameters
    ----------
    baselines, ranges : ndarray of shape (rows, predictions)
        b, or d on the rows drawn before this run; and the highest lead less the lowest.
    drawn, leads, scores
        The rows drawn, with their d and ρ.
    stakes_after, staked
        Σλ over the run's draws after each of those, and over all of them.
    """
    table = staked * (baselines + _ROUNDING * ranges)
    surprises = leads - baselines[drawn]
    logs = np.log1p(-surprises / scores[:, None])
    # Once a row is drawn, B has its lead in place of its baseline.
    table[drawn] += stakes_after[:, None] * surprises - logs + _ROUNDING * abs(logs)
    return table


def stream_loss_table(
    stakes: AnyArray, baselines: AnyArray, leads: FloatArray, weights: FloatArray
) -> FloatArray:
    """F for rows of a stream, rounded up. `weights` has 1/P if a row was asked about, or else 0."""
    estimates = baselines + weights[:, None] * (leads - baselines)
    logs = np.log1p(-stakes[:, None] * estimates)
    return _ROUNDING * abs(logs) - logs
