"""The compiled branch and bound, which can stop after any core and go on later.

A node fixes the labels of some points, rightly or wrongly. Every rule in it pays for those fixed
wrongly, and for one free point of each core. So cores are *packed*: each adds to the bound the
least weight that its free points have left, and takes that much from them all.
"""

from typing import NamedTuple

import numpy as np

from ..._core.oracle import NO_CHALLENGER
from ..._support.jit import inner_kernel, kernel
from ..._support.types import FloatArray, IntArray
from .checks import cancels, encloses
from .guide import Guide, fit
from .simplex import COMBINED, SEPARATED, Simplex, combine

# What the search does next. At LEAF it has found no core, and the caller must decide the node.
OPEN, REOPEN, PACK, BRANCH, CLOSE, LEAF, DONE = range(7)
# A tree's counters. FLOOR is the root's bound, and COLUMNS the points in the simplex.
PHASE, DEPTH, BOUND, LIMIT, FLOOR, PACKED, COLUMNS, WHOLE, N_COUNTERS = range(9)
FREE = ENDLESS = NO_CHALLENGER

# These steer the search and change no answer. They were tuned on rice, raisin and htru2.
_FREE_PULL, _FIXED_PULL = 0.3, 10.0
_FAR_MARGIN = 4.0  # free points past it seldom help a core
_BRANCH_MARGIN = -3.0  # a point that is clearly wrong, so that one side soon closes
_MOST_FREE_IN_OLD_CORE = 3  # a larger one wastes points, and is better found again
_SLIVER = 4  # a point with under 2**-4 of its weight left is not worth a core


class Cloud(NamedTuple):
    """Distinct points, centred and with a constant last, and what a mistake on each costs."""

    points: IntArray
    wanted: IntArray  # the label that costs nothing
    weights: IntArray
    pulls: FloatArray  # the weights, tamed for the guide
    base: int  # the loss if every point gets its wanted label
    reach: int  # no entry of `points` is larger
    primes: IntArray


class Cores(NamedTuple):
    """Proven cores, each as ``2 * point + label``. One that goes unused for long is replaced."""

    members: IntArray
    sizes: IntArray
    used: IntArray
    n_free: IntArray
    hand: IntArray  # one number: where to look for room


class Tree(NamedTuple):
    """The path to the present node, and that node's packing."""

    counters: IntArray
    # By point.
    labels: IntArray
    fixed_at: IntArray  # a depth, or FREE
    left: IntArray  # of its weight; ENDLESS if it is fixed
    in_core: IntArray
    # By depth.
    branched: IntArray
    both_tried: IntArray
    rules: FloatArray
    # By column of the simplex.
    point_of: IntArray
    urgency: FloatArray  # the least is the next seed
    # One core, and the sum of the rays.
    members: IntArray
    vectors: IntArray
    row: IntArray
    proposal: FloatArray


@inner_kernel
def _pack(tree: Tree, cores: Cores, core: int) -> None:
    left, members, amount = tree.left, cores.members, ENDLESS
    for place in range(cores.sizes[core]):
        amount = min(amount, left[members[core, place] >> 1])
    if amount:
        tree.counters[BOUND] += amount
        tree.counters[PACKED] += 1
        cores.used[core] = 1
        for place in range(cores.sizes[core]):
            point = members[core, place] >> 1
            if left[point] != ENDLESS:
                left[point] -= amount
                tree.in_core[point] = 1


@inner_kernel
def _open(cloud: Cloud, tree: Tree, cores: Cores) -> None:
    """Start a node's bound from its fixed points and the known cores, smallest first."""
    counters, labels, fixed_at, n_free = tree.counters, tree.labels, tree.fixed_at, cores.n_free
    counters[BOUND], counters[PACKED] = cloud.base, 0
    for point in range(len(labels)):
        tree.left[point] = cloud.weights[point] if fixed_at[point] == FREE else ENDLESS
        tree.in_core[point] = 0
        if labels[point] != cloud.wanted[point]:
            counters[BOUND] += cloud.weights[point]
    for core in range(len(n_free)):
        n_free[core] = 0 if cores.sizes[core] else -1
        for place in range(cores.sizes[core]):
            member = cores.members[core, place]
            if labels[member >> 1] != member & 1:
                n_free[core] = -1
                break
            n_free[core] += fixed_at[member >> 1] == FREE
    for size in range(_MOST_FREE_IN_OLD_CORE + 1):
        for core in range(len(n_free)):
            if n_free[core] == size and counters[BOUND] < counters[LIMIT]:
                _pack(tree, cores, core)


@inner_kernel
def _price(cloud: Cloud, tree: Tree, simplex: Simplex, guide: Guide) -> None:
    """Fill the simplex. A point costs more the likelier it is wrong, and so to seed a core."""
    (n_points, width), counters, left = cloud.points.shape, tree.counters, tree.left
    depth, scale, count = counters[DEPTH], 128 / cloud.reach, 0
    for point in range(n_points):
        guide.pulls[point] = (
            _FIXED_PULL if left[point] == ENDLESS else _FREE_PULL * cloud.pulls[point]
        )
        factor = scale * (2 * tree.labels[point] - 1)
        for k in range(width):
            guide.columns[k, point] = factor * cloud.points[point, k]
    fit(guide, tree.rules[depth], 3 if depth else 30)
    for point in range(n_points):
        margin, spread = guide.margins[point], guide.spreads[point]
        if left[point] == ENDLESS:
            cost, urgency = 1e-6 * (1 + 0.618 * (point % 89) / 55), 1e6  # nearly free, and no ties
        elif left[point] and (counters[WHOLE] or margin < _FAR_MARGIN):
            cost, urgency = 0.51 - 1.5 * margin / np.sqrt(1 + 9 * margin * margin), 0.0
        else:
            continue
        for k in range(width):
            simplex.columns[k, count] = guide.columns[k, point]
        simplex.reduced[count], tree.urgency[count] = cost * spread, urgency + margin / spread
        tree.point_of[count] = point
        count += 1
    counters[COLUMNS] = count
    for r in range(width):
        simplex.basis[r], tree.proposal[r] = -1, 0.0
        for k in range(width):
            simplex.inverse[r, k] = r == k


@inner_kernel
def _grow_core(cloud: Cloud, tree: Tree, cores: Cores, simplex: Simplex, seed: int) -> int:
    """Pack a core around a seed, or rule the seed out. Returns the pivots taken."""
    count, width, urgency, members = (
        tree.counters[COLUMNS],
        len(tree.row),
        tree.urgency,
        tree.members,
    )
    outcome, pivots = combine(simplex, count, seed)
    if outcome == SEPARATED:  # no core has a point on which the ray is strictly right
        for column in range(count):
            if simplex.products[column] > 1e-7:
                urgency[column] = np.inf
        for k in range(width):
            tree.proposal[k] += simplex.ray[k]
    size = 0
    for r in range(width + 1):
        if outcome == COMBINED and (r == width or simplex.shares[r] > 0):
            members[size] = seed if r == width else simplex.basis[r]
            point = tree.point_of[members[size]]
            for k in range(width):
                tree.vectors[size, k] = (2 * tree.labels[point] - 1) * cloud.points[point, k]
            size += 1
    proven = size > width and encloses(tree.vectors, simplex.inverse, cloud.reach, tree.row)
    if not (proven or (size > 1 and cancels(tree.vectors, size, cloud.primes))):
        urgency[seed] = np.inf
        if outcome == SEPARATED and tree.counters[PACKED]:  # the rest would add little
            tree.counters[COLUMNS] = 0
        return pivots
    core = cores.hand[0]
    while cores.used[core]:
        cores.used[core], core = 0, (core + 1) % len(cores.used)
    cores.hand[0], cores.sizes[core] = (core + 1) % len(cores.used), size
    for place in range(size):
        point = tree.point_of[members[place]]
        cores.members[core, place] = 2 * point + tree.labels[point]
    _pack(tree, cores, core)
    for place in range(size):
        point = tree.point_of[members[place]]
        if tree.left[point] <= cloud.weights[point] >> _SLIVER:
            simplex.reduced[members[place]] = urgency[members[place]] = np.inf
    return pivots


@inner_kernel
def _branch(cloud: Cloud, tree: Tree, guide: Guide) -> int:
    """Fix the points that no rule under the limit gets wrong, or else try one both ways."""
    counters, fixed_at = tree.counters, tree.fixed_at
    depth, chosen, best, settled = counters[DEPTH], -1, -np.inf, False
    for point in range(len(fixed_at)):
        if fixed_at[point] != FREE:
            continue
        if tree.left[point] >= counters[LIMIT] - counters[BOUND]:
            fixed_at[point], settled = depth, True
        elif tree.in_core[point]:
            promise = np.log(guide.spreads[point] * cloud.weights[point])
            promise -= abs(guide.margins[point] - _BRANCH_MARGIN)
            if chosen < 0 or promise > best:
                chosen, best = point, promise
    if settled:
        return OPEN
    if chosen < 0:
        return CLOSE
    tree.branched[depth], tree.both_tried[depth] = chosen, 0
    counters[DEPTH] = fixed_at[chosen] = depth + 1
    if guide.margins[chosen] < 0:
        tree.labels[chosen] ^= 1
    for k in range(len(tree.row)):
        tree.rules[depth + 1, k] = tree.rules[depth, k]
    return OPEN


@inner_kernel
def _backtrack(cloud: Cloud, tree: Tree) -> int:
    depth = tree.counters[DEPTH]
    while depth and tree.both_tried[depth - 1]:
        depth -= 1
    if not depth:
        return DONE
    chosen = tree.branched[depth - 1]
    other = tree.labels[chosen] ^ 1
    for point in range(len(tree.labels)):
        if tree.fixed_at[point] >= depth:
            tree.fixed_at[point], tree.labels[point] = FREE, cloud.wanted[point]
    tree.counters[DEPTH] = tree.fixed_at[chosen] = depth
    tree.labels[chosen], tree.both_tried[depth - 1] = other, 1
    for k in range(len(tree.row)):
        tree.rules[depth, k] = tree.rules[depth - 1, k]
    return OPEN


@kernel
def explore(
    cloud: Cloud, tree: Tree, cores: Cores, simplex: Simplex, guide: Guide, work: int
) -> int:
    """Search until a leaf, the end, or about `work` multiplications. Returns the work left."""
    counters, (n_points, width) = tree.counters, cloud.points.shape
    while work > 0 and counters[PHASE] < LEAF:
        phase = counters[PHASE]
        if phase <= REOPEN:
            counters[WHOLE], phase = phase == REOPEN, PACK
            _open(cloud, tree, cores)
            if counters[BOUND] < counters[LIMIT]:
                _price(cloud, tree, simplex, guide)
            work -= 4 * n_points * width * width + 20 * len(cores.used)
        elif phase == CLOSE:
            phase = _backtrack(cloud, tree)
        elif counters[BOUND] >= counters[LIMIT]:
            phase = CLOSE
        elif phase == BRANCH:
            phase = _branch(cloud, tree, guide)
        else:
            seed, least = -1, np.inf
            for column in range(counters[COLUMNS]):
                if tree.urgency[column] < least:
                    seed, least = column, tree.urgency[column]
            if seed >= 0:
                step = (counters[COLUMNS] + 8 * width) * width
                work -= step * (_grow_core(cloud, tree, cores, simplex, seed) + width)
            elif counters[PACKED]:
                phase = BRANCH
            else:
                phase = LEAF if counters[WHOLE] else REOPEN
        if not counters[DEPTH] and phase != DONE:
            counters[FLOOR] = max(counters[FLOOR], counters[BOUND])
        counters[PHASE] = phase
    return work
