"""Good rules without proof, which give a long search a limit and a time limit its best member."""

from collections.abc import Iterator

import numpy as np

from ..._engine.question import Deadline
from .problem import WORK_PER_CALL, Problem, Rule

_SMOOTH_STEPS, _SHARP_STEPS = 8, 24
_FEWEST_FREED = 24
_MOST_WORK_NEARBY = 16 * WORK_PER_CALL


def annealed(problem: Problem) -> Iterator[Rule]:
    """Logistic regression, and then fits that heed their worst mistakes less and less."""
    cloud = problem.cloud
    labels = np.where(problem.required < 0, problem.wanted, problem.required)
    vectors = cloud.points * ((2 * labels - 1) / cloud.reach)[:, None]
    pulls, rule = np.where(problem.required < 0, cloud.pulls, 30), np.zeros(vectors.shape[1])
    ridge = 1e-6 * np.eye(len(rule))
    for step in range(_SMOOTH_STEPS + _SHARP_STEPS):
        wrong = (1 - np.tanh(vectors @ rule / 2)) / 2
        heed = pulls * (1 - wrong) ** (max(step - _SMOOTH_STEPS, 0) / _SHARP_STEPS)
        curvature = (vectors.T * (heed * (wrong * (1 - wrong) + 1e-4))) @ vectors + ridge
        rule = rule + np.linalg.lstsq(curvature, (heed * wrong) @ vectors - ridge @ rule)[0]
        yield problem.best_cut(rule)


def improved(problem: Problem, best: Rule, deadline: Deadline) -> Iterator[Rule | None]:
    """Search exactly among the rules that differ from `best` only on the points nearest to it."""
    freed = _FEWEST_FREED
    while 2 * freed < len(problem.points):
        start = best
        largest = max(map(abs, start.plane[0])) or 1
        *slopes, cut = (term / largest for term in (*start.plane[0], start.plane[1]))
        nearest = np.abs(problem.points @ slopes - cut).argsort()[:freed]
        required = np.where(problem.gains == 0, -1, start.labels)
        required[nearest] = -1
        search = problem.search(np.where(problem.required < 0, required, problem.required))
        for rule in search.rules(lambda: best.loss, deadline):  # noqa: B023
            best = rule or best
            yield rule
            if search.work > _MOST_WORK_NEARBY:
                break
        if best is start:
            if search.work > _MOST_WORK_NEARBY:
                return
            freed += freed // 2
