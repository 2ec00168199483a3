"""A hypothesis class with continuous variables, stated as a MIP for `scipy.optimize.milp`.

The class is every halfplane ``w·x + b > 0``, on rows of two whole numbers from 0 to `TOP`. Each row
has a binary variable that pays the row's weight to switch its constraint off.

`SolverClass` takes a solver's exactness on trust, and this one works in floating point. Here is
what that can and cannot promise.

- **The gap.** By default `milp` stops within 0.01% of the optimum, which may be a mistake or more
  on a large sample. Set ``mip_rel_gap`` to 0, and accept nothing but a proven optimum.
- **The margin.** A MIP has no strict inequality, so a row is right only if its score is at least 1
  on the right side. With bounded coefficients, that leaves out the lines that pass very close to a
  row. On these rows nothing is lost: every split of the lattice by a line has that margin with
  ``|w| ≤ 2·TOP``. On arbitrary real numbers it is lost, and the MIP counts as wrong some rows that
  `predict` gets right. The answer may then not be the best, so round such columns first.
- **Big-M.** `BIG` must exceed every score, or hypotheses go missing. It must also be small: a
  binary variable may be 1e-6 from 0, which loosens its constraint by ``BIG * 1e-6``. Here that is
  far below the margin.
- **Near ties.** The same tolerances blur the objective. Two losses that agree to six digits or so
  may be ranked wrongly, and a stream's weights have more digits than that. `SolverClass` rescores
  each answer in integers and raises if two contradict each other, but it cannot see a better
  hypothesis that the solver never returns. For a proof in integers, use `Halfspaces`.
- **The theorems.** The paper's bounds are for a finite class. There are infinitely many lines, but
  they split n points in at most n·(n − 1) + 2 ways, which is a valid `size` for the lattice. On
  real numbers there is no such count, and `IWAL.certified` does not apply. The weights are still
  unbiased, and a proof with `tolerance=` needs no count.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from hypothesis_classes import SolverClass
from iwal_exact import IWAL, ActiveLearner

TOP = 7
LIMITS = np.array([2 * TOP, 2 * TOP, 4 * TOP**2 + 1])  # of the two slopes and the intercept
BIG = LIMITS @ [TOP, TOP, 1] + 1


@dataclass(frozen=True)
class Halfplane:
    w0: float
    w1: float
    b: float

    def predict(self, X: Any) -> np.ndarray:
        return np.where(X @ [self.w0, self.w1] + self.b > 0, 1, -1)


def solve(X: np.ndarray, y: np.ndarray, weights: np.ndarray, forbid: Any) -> Halfplane:
    """Minimise weights·z, subject to y·(w·x + b) + BIG·z ≥ 1 for each row."""
    n = len(y)
    switches = BIG * np.eye(n)
    if forbid is not None:  # one more row, with the other label and no switch
        X = np.vstack([X, forbid[0]])
        y = np.append(y, -forbid[1])
        switches = np.vstack([switches, np.zeros(n)])
    result = milp(
        np.r_[0, 0, 0, weights / weights.mean()],  # HiGHS is most accurate on numbers near 1
        constraints=LinearConstraint(np.c_[y[:, None] * X, y, switches], lb=1),
        integrality=np.r_[0, 0, 0, np.ones(n)],
        bounds=Bounds(np.r_[-LIMITS, np.zeros(n)], np.r_[LIMITS, np.ones(n)]),
        options={"mip_rel_gap": 0},
    )
    if not result.success:
        raise RuntimeError(result.message)
    return Halfplane(*result.x[:3].round(3).tolist())


N_POINTS = (TOP + 1) ** 2
H = SolverClass(solve, [-1, 1], size=N_POINTS * (N_POINTS - 1) + 2)


def main() -> None:
    rng = np.random.default_rng([0, 1])
    X = rng.integers(TOP + 1, size=(100, 2))
    y = np.where((X @ [2, 1] > 10) ^ (rng.random(100) < 0.05), 1, -1)
    learner = ActiveLearner(H, IWAL(c0=0.01), seed=0)
    learner.run(X, y)
    print(learner.hypothesis)
    print(f"{learner.n_labels} labels and {learner.solver_counts['solves']} solves for 100 rows")


if __name__ == "__main__":
    main()
