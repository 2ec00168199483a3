"""Linear threshold rules, by sorting the points along enough directions or by Radon partitions."""

import functools
import heapq
import itertools
import math
from fractions import Fraction

import numpy as np


def level(value, low, high, levels):
    if low == high:
        return 0
    value, low, high = Fraction(min(max(value, low), high)), Fraction(low), Fraction(high)
    return round((value - low) / (high - low) * (levels - 1))


def _directions(points):
    """A direction inside every cell that the points' differences cut the sphere into.

    A cell in the plane lies between two normals of differences, and holds their sum. In space it
    has a corner, an edge from there and a side of that edge: three steps, each far shorter.
    """
    width = len(points[0])
    units = [tuple(row) for row in np.eye(width, dtype=int).tolist()]
    if width == 1:
        return [(1,), (-1,)]
    steps = {tuple(np.subtract(p, q).tolist()) for p, q in itertools.combinations(points, 2)}
    steps = {tuple((np.array(step) // np.gcd.reduce(step)).tolist()) for step in steps} | {*units}
    if width == 2:
        normals = [(s * b, -s * a) for a, b in steps for s in (1, -1)]
        return {(a + c, b + d) for (a, b), (c, d) in itertools.combinations(normals, 2)}
    big, found = 10 * (3 * max(abs(x) for step in steps for x in step)) ** 4, set()
    for first, second in itertools.permutations(steps, 2):
        corner = _cross(first, second)
        edge = _cross(corner, first)
        for i, j, k in itertools.product((big * big, -big * big), (big, -big), (1, -1)):
            found.add(
                tuple(i * c + j * e + k * f for c, e, f in zip(corner, edge, first, strict=True))
            )
    return found


def _cross(p, q):
    return [p[(i + 1) % 3] * q[(i + 2) % 3] - p[(i + 2) % 3] * q[(i + 1) % 3] for i in range(3)]


def dependency(vectors):
    """The coefficients, the last of them 1, that cancel vectors of which the rest are a basis."""
    rows, last = [list(map(Fraction, row)) for row in zip(*vectors, strict=True)], len(vectors) - 1
    for column in range(last):
        found = next((r for r in range(column, len(rows)) if rows[r][column]), None)
        if found is None:
            return None
        top = [x / rows[found][column] for x in rows[found]]
        rows[found] = rows[column]
        rows = [[x - row[column] * t for x, t in zip(row, top, strict=True)] for row in rows]
        rows[column] = top
    return None if any(row[last] for row in rows[last:]) else [-r[last] for r in rows[:last]] + [1]


def _cuts_by_radon(points):
    """The sets that split no affine dependency into its positive and its negative part."""
    allowed = np.arange(2 ** len(points))
    for size in range(3, len(points[0]) + 3):
        for chosen in itertools.combinations(range(len(points)), size):
            shares = dependency([(*points[i], 1) for i in chosen])
            if shares and all(shares):
                whole = sum(1 << i for i in chosen)
                part = sum(1 << i for i, share in zip(chosen, shares, strict=True) if share > 0)
                allowed = allowed[~np.isin(allowed & whole, [part, whole - part])]
    return {frozenset(p for i, p in enumerate(points) if bits >> i & 1) for bits in allowed}


@functools.cache
def _cuts(points):
    """Every set of the distinct points that lies on one side of a plane."""
    if len(points[0]) > 3:
        return _cuts_by_radon(points)
    scores = np.array(list(_directions(points)), object) @ np.array(points, object).T
    orders = {
        tuple(sorted(range(len(points)), key=row.__getitem__))
        for row in scores.tolist()
        if len(set(row)) == len(row)
    }
    return {frozenset(points[i] for i in o[:size]) for o in orders for size in range(len(o) + 1)}


def halfspaces(ranges, levels, max_columns, rows, classes):
    """The set of the members' predictions on the rows."""
    rounded = [[level(x, *ends, levels) for x, ends in zip(r, ranges, strict=True)] for r in rows]
    members = {(label,) * len(rows) for label in classes}
    for columns in itertools.combinations(
        range(len(ranges)), min(max_columns or math.inf, len(ranges))
    ):
        points = [tuple(row[column] for column in columns) for row in rounded]
        for inside in _cuts(tuple(sorted(set(points)))) if points else ():
            members.add(tuple(classes[point in inside] for point in points))
    return members


def least_loss_by_cp_sat(points, labels, weights, levels, forbid=None, seconds=60):
    """The least loss of a plane with whole coefficients on all columns; None if out of time."""
    from ortools.sat.python import cp_model

    model, width = cp_model.CpModel(), len(points[0])
    # Some solution is ±1 at width + 1 points, and Cramer's rule bounds its coefficients.
    most = 2 * math.factorial(width) * levels ** (width - 1)
    slopes = [model.new_int_var(-most, most, "") for _ in range(width)]
    cut = model.new_int_var(-most * width * levels, most * width * levels, "")

    def predicts(point, label):
        score = sum(slope * int(x) for slope, x in zip(slopes, point, strict=True))
        return model.add(score > cut if label else score <= cut)

    wrong = [model.new_bool_var("") for _ in points]
    for point, label, flag in zip(points, labels, wrong, strict=True):
        predicts(point, label).only_enforce_if(~flag)
    if forbid is not None:
        predicts(forbid[0], 1 - forbid[1])
    model.minimize(sum(int(weight) * flag for weight, flag in zip(weights, wrong, strict=True)))
    solver = cp_model.CpSolver()
    solver.parameters.num_workers, solver.parameters.max_time_in_seconds = 1, seconds
    solver.parameters.absolute_gap_limit, solver.parameters.cp_model_presolve = 0, False
    solver.parameters.catch_sigint_signal = False  # or Ctrl-C would kill Python afterwards
    if solver.solve(model) != cp_model.OPTIMAL:
        return None
    return sum(int(w) for w, flag in zip(weights, wrong, strict=True) if solver.value(flag))


def least_loss_by_giving_up(points, labels, weights):
    """The lightest set of rows without which a linear program separates the rest."""
    from scipy.optimize import linprog

    signed = np.column_stack([points, np.ones(len(points), int)]) * (2 * labels - 1)[:, None]
    system, side = np.vstack([signed.T, np.ones(len(points))]), [0] * signed.shape[1] + [1]
    queue, seen, conflicts = [(0, ())], set(), []
    while True:
        loss, gone = heapq.heappop(queue)
        conflict = min((c for c in conflicts if c.isdisjoint(gone)), key=len, default=None)
        if conflict is None:
            bounds = [(0, 0 if row in gone else None) for row in range(len(points))]
            mix = linprog(np.zeros(len(points)), A_eq=system, b_eq=side, bounds=bounds).x
            if mix is None:
                return loss
            conflict = set(np.flatnonzero(mix > 1e-9).tolist())
            assert min(dependency(signed[list(conflict)].tolist())) > 0
            conflicts.append(conflict)
        for row in conflict:
            if (more := tuple(sorted([*gone, row]))) not in seen:
                seen.add(more)
                heapq.heappush(queue, (loss + weights[row], more))
