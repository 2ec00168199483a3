"""The compiled depth-first branch and bound, which can stop after any core and go on later.

A node fixes the labels of some points, rightly or wrongly. Every rule in it pays for those fixed
wrongly, and for one free point of each core. So the bound is a greedy *packing* of cores, as in
core-guided weighted MaxSAT: each adds the least weight that its free points have left, and takes
that much from them all. Fixed points join cores for free, so the bound rises with the depth.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from ..._core.oracle import NO_CHALLENGER
from ..._support.jit import inner_kernel, kernel
from ..._support.types import FloatArray, IntArray
from .certificates import cancels
from .floats import COMBINED, SEPARATED, Simplex, SmoothFit, combine, fit, set_identity

# The phases, which say what the search does next.
(
    OPEN,  # start a node, with the points that are likely to be in cores
    REOPEN,  # those gave no core, so start it again with every point
    PACK,  # look for one more core
    BRANCH,
    CLOSE,  # the node holds nothing more, so backtrack
    LEAF,  # it has no core that floats can find, so the caller must decide it
    DONE,
) = range(7)
# The counters of a search.
(
    PHASE,
    DEPTH,
    BOUND,  # the node's lower bound
    LIMIT,  # only a loss under this is of interest
    ROOT_BOUND,
    N_PACKED,  # cores in the node's bound
    N_COLUMNS,  # points in the simplex
    REOPENED,
    N_COUNTERS,
) = range(9)
FREE = ENDLESS = NO_CHALLENGER

# These steer the search and change no answer. They were tuned on rice, raisin and htru2.
_FREE_WEIGHT, _FIXED_WEIGHT = 0.3, 10.0  # of a point in the smooth fit
_FAR_MARGIN = 4.0  # free points past it seldom help a core
_BRANCH_MARGIN = -3.0  # a point that is clearly wrong, so that one side soon closes
_MOST_FREE_IN_OLD_CORE = 3  # a larger one wastes points, and is better found again
_SLIVER = 4  # a point with under 2**-4 of its weight left is not worth a core


class Points(NamedTuple):
    """Distinct points, and what a mistake on each costs."""

    vectors: IntArray  # centred levels, and a constant last
    wanted: IntArray  # the label that costs nothing
    weights: IntArray
    fit_weights: FloatArray  # relative to the median, and capped
    base: int  # the loss if every point gets its wanted label
    reach: int  # no entry of `vectors` is larger in size
    primes: IntArray  # for `cancels`


class Cores(NamedTuple):
    """A cache of proven cores, with clock (second-chance) replacement."""

    members: IntArray  # by core and place: ``2 * point + label``
    sizes: IntArray  # 0 for an empty slot
    used: IntArray
    n_free: IntArray  # its free points in this node, or -1 if it does not apply
    hand: IntArray  # one number: the clock's hand


class Node(NamedTuple):
    """The present node: its labels, its packing, and the path that led to it."""

    counters: IntArray
    # By point.
    labels: IntArray
    fixed_at: IntArray  # a depth, or FREE
    left: IntArray  # of its weight; ENDLESS if it is fixed
    in_core: IntArray
    # By depth.
    branched: IntArray  # the point
    both_tried: IntArray
    rules: FloatArray  # the smooth fit, which starts the next depth's
    # By column of the simplex.
    point_of: IntArray
    priority: FloatArray  # the least is the next seed
    # A proposed core: its columns of the simplex, and their signed vectors.
    members: IntArray
    vectors: IntArray
    scratch: IntArray  # for its certificate
    proposal: FloatArray  # the sum of the simplex's rays: at a leaf, likely a rule of the node


@inner_kernel
def _pack(node: Node, cores: Cores, core: int) -> None:
    left = node.left
    amount = ENDLESS  # a core of fixed points alone closes the node
    for place in range(cores.sizes[core]):
        amount = min(amount, left[cores.members[core, place] >> 1])
    if amount:
        node.counters[BOUND] += amount
        node.counters[N_PACKED] += 1
        cores.used[core] = 1
        for place in range(cores.sizes[core]):
            point = cores.members[core, place] >> 1
            if left[point] != ENDLESS:
                left[point] -= amount
                node.in_core[point] = 1


@inner_kernel
def _open(points: Points, node: Node, cores: Cores) -> None:
    """Start a node's bound from its fixed points and the known cores, smallest first."""
    counters, labels, fixed_at, left, in_core = node[:5]
    members, sizes, _, n_free, _ = cores
    counters[BOUND] = points.base
    counters[N_PACKED] = 0
    for point in range(len(labels)):
        left[point] = points.weights[point] if fixed_at[point] == FREE else ENDLESS
        in_core[point] = 0
        if labels[point] != points.wanted[point]:
            counters[BOUND] += points.weights[point]
    for core in range(len(sizes)):
        n_free[core] = 0 if sizes[core] else -1
        for place in range(sizes[core]):
            point, label = members[core, place] >> 1, members[core, place] & 1
            if labels[point] != label:
                n_free[core] = -1
                break
            n_free[core] += fixed_at[point] == FREE
    for size in range(_MOST_FREE_IN_OLD_CORE + 1):
        for core in range(len(sizes)):
            if n_free[core] == size and counters[BOUND] < counters[LIMIT]:
                _pack(node, cores, core)


@inner_kernel
def _fill_simplex(points: Points, node: Node, simplex: Simplex, smooth: SmoothFit) -> None:
    """Fit the node's labels, and price each point for the simplex.

    The likeliest mistakes seed cores first. They cost most as other members, since each is better
    spent on a core of its own.
    """
    counters, labels, _, left = node[:4]
    n_points, width = points.vectors.shape
    for point in range(n_points):
        smooth.weights[point] = (
            _FIXED_WEIGHT if left[point] == ENDLESS else _FREE_WEIGHT * points.fit_weights[point]
        )
        factor = 128 / points.reach * (2 * labels[point] - 1)
        for k in range(width):
            smooth.columns[k, point] = factor * points.vectors[point, k]
    fit(smooth, node.rules[counters[DEPTH]], 3 if counters[DEPTH] else 30)
    count = 0
    for point in range(n_points):
        margin, error = smooth.margins[point], smooth.errors[point]
        priority = margin / error
        if left[point] == ENDLESS:
            cost = 1e-6 * (1 + 0.618 * (point % 89) / 55)  # nearly free, and perturbed against ties
            priority += 1e6
        elif left[point] and (counters[REOPENED] or margin < _FAR_MARGIN):
            cost = 0.51 - 1.5 * margin / np.sqrt(1 + 9 * margin * margin)  # from 1.01 down to 0.01
        else:
            continue
        for k in range(width):
            simplex.columns[k, count] = smooth.columns[k, point]
        simplex.reduced[count] = cost * error
        node.priority[count] = priority
        node.point_of[count] = point
        count += 1
    counters[N_COLUMNS] = count
    set_identity(simplex.inverse)
    for r in range(width):
        simplex.basis[r] = -1
        node.proposal[r] = 0.0


@inner_kernel
def _grow_core(points: Points, node: Node, cores: Cores, simplex: Simplex, seed: int) -> int:
    """Pack a core around a seed, or rule the seed out. Returns the pivots taken."""
    counters, labels = node[:2]
    point_of, priority, members, vectors, scratch, proposal = node[8:]
    width = len(proposal)
    outcome, pivots = combine(simplex, counters[N_COLUMNS], seed)
    if outcome == SEPARATED:  # no core has a point on which the ray is strictly right
        for column in range(counters[N_COLUMNS]):
            if simplex.products[column] > 1e-7:
                priority[column] = inf
        for k in range(width):
            proposal[k] += simplex.ray[k]
    size = 0  # of the proposed core, whose members are the basis in use, and then the seed
    for r in range(width + 1):
        if outcome == COMBINED and (r == width or simplex.shares[r] > 0):
            members[size] = seed if r == width else simplex.basis[r]
            point = point_of[members[size]]
            for k in range(width):
                vectors[size, k] = (2 * labels[point] - 1) * points.vectors[point, k]
            size += 1
    if not (size > 1 and cancels(vectors, size, points.primes, scratch)):
        priority[seed] = inf
        if outcome == SEPARATED and counters[N_PACKED]:  # the rest would add little
            counters[N_COLUMNS] = 0
        return pivots
    core = cores.hand[0]  # replace the next core that was not used since the hand last passed it
    while cores.used[core]:
        cores.used[core] = 0
        core = (core + 1) % len(cores.used)
    cores.hand[0] = (core + 1) % len(cores.used)
    cores.sizes[core] = size
    for place in range(size):
        point = point_of[members[place]]
        cores.members[core, place] = 2 * point + labels[point]
    _pack(node, cores, core)
    for place in range(size):
        point = point_of[members[place]]
        if node.left[point] <= points.weights[point] >> _SLIVER:
            simplex.reduced[members[place]] = priority[members[place]] = inf
    return pivots


@inner_kernel
def _descend(node: Node, depth: int, point: int, label: int, is_second: bool) -> int:
    """Go to a child of the node at `depth`, in which a point has a label."""
    node.branched[depth] = point
    node.both_tried[depth] = is_second
    node.labels[point] = label
    node.counters[DEPTH] = node.fixed_at[point] = depth + 1
    for k in range(len(node.proposal)):
        node.rules[depth + 1, k] = node.rules[depth, k]
    return OPEN


@inner_kernel
def _branch(points: Points, node: Node, smooth: SmoothFit) -> int:
    """Fix the points that no rule under the limit gets wrong, or else try one both ways."""
    counters, labels, fixed_at, left, in_core = node[:5]
    chosen = -1
    best = -inf
    any_fixed = False
    for point in range(len(fixed_at)):
        if fixed_at[point] != FREE:
            continue
        if left[point] >= counters[LIMIT] - counters[BOUND]:  # reduced-cost fixing
            fixed_at[point] = counters[DEPTH]
            any_fixed = True
        elif in_core[point]:  # prefer a heavy point whose margin is uncertain
            promise = np.log(smooth.errors[point] * points.weights[point])
            promise -= abs(smooth.margins[point] - _BRANCH_MARGIN)
            if chosen < 0 or promise > best:
                chosen, best = point, promise
    if any_fixed:
        return OPEN
    if chosen < 0:
        return CLOSE
    fitted_label = labels[chosen] ^ (smooth.margins[chosen] < 0)
    return _descend(node, counters[DEPTH], chosen, fitted_label, False)


@inner_kernel
def _backtrack(points: Points, node: Node) -> int:
    """Go to the other child of the deepest node that has one left."""
    for depth in range(node.counters[DEPTH] - 1, -1, -1):
        if not node.both_tried[depth]:
            chosen = node.branched[depth]
            other_label = 1 - node.labels[chosen]
            for point in range(len(node.labels)):
                if node.fixed_at[point] > depth:
                    node.fixed_at[point] = FREE
                    node.labels[point] = points.wanted[point]
            return _descend(node, depth, chosen, other_label, True)
    return DONE


@kernel
def explore(
    points: Points, node: Node, cores: Cores, simplex: Simplex, smooth: SmoothFit, work: int
) -> int:
    """Search until a leaf, the end, or about `work` multiplications. Returns the work left."""
    counters = node.counters
    n_points, width = points.vectors.shape
    while work > 0 and counters[PHASE] < LEAF:
        phase = counters[PHASE]
        if phase <= REOPEN:
            counters[REOPENED] = phase == REOPEN
            _open(points, node, cores)
            if counters[BOUND] < counters[LIMIT]:
                _fill_simplex(points, node, simplex, smooth)
            work -= 4 * n_points * width * width + 20 * len(cores.used)
            phase = PACK
        elif phase == CLOSE:
            phase = _backtrack(points, node)
        elif counters[BOUND] >= counters[LIMIT]:
            phase = CLOSE
        elif phase == BRANCH:
            phase = _branch(points, node, smooth)
        else:
            seed, least = -1, inf
            for column in range(counters[N_COLUMNS]):
                if node.priority[column] < least:
                    seed, least = column, node.priority[column]
            if seed >= 0:
                per_pivot = (counters[N_COLUMNS] + 8 * width) * width
                work -= per_pivot * (_grow_core(points, node, cores, simplex, seed) + width)
            elif counters[N_PACKED]:
                phase = BRANCH
            else:
                phase = LEAF if counters[REOPENED] else REOPEN
        if not counters[DEPTH] and phase != DONE:
            counters[ROOT_BOUND] = max(counters[ROOT_BOUND], counters[BOUND])
        counters[PHASE] = phase
    return work
