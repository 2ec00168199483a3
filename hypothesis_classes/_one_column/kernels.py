"""Least losses over rules that look at one column: stumps and unions of intervals.

Each column keeps a segment tree per pair of labels, so a label or a question costs a logarithm
of the bins. Losses only grow, so a column's last known optimum stays a lower bound, and its trees
are brought up to date only when that bound is close enough to matter. Where many columns tie,
each one's last best stump, its *incumbent*, usually proves a small gap with no tree read at all.
"""

from collections.abc import Callable

from .._core.oracle import NO_CHALLENGER
from .._support.jit import call_step, inner_kernel, kernel, pointer_to, step_function
from .._support.types import Codes, IntArray, Pointer

# The state: these fields, a record per column, then the areas that the fields point to.
N_COLUMNS, N_CLASSES, N_RUNS, CLASS_TOTALS, SCRATCH, REFRESH, READ = range(7)
TOTAL, BEST, LEADER, OTHERS_FLOOR, WAS_CLOSE, LAST_BEST, CONSULTED, HEADER = range(7, 15)
SOURCE, KIND, N_CODES, LEAVES, TALLY, BOUNDS, TREES, LOG, LOG_SIZE = range(9)
LOGGED, FLOOR, TOTAL_AT_REFRESH = range(9, 12)
# An incumbent says INSIDE on the codes from LOWEST to HIGHEST, and gets at least the weight
# RIGHT right. The first is the constant 0.
LOWEST, HIGHEST, INSIDE, OUTSIDE, RIGHT, RECORD = range(12, 18)
THRESHOLDS, CATEGORIES, CATEGORIES_AND_MISSING, RUNS = range(4)
STUMP_NODE = 3
UNKNOWN = -1


@inner_kernel
def _column(state: Pointer, index: int) -> Pointer:
    return pointer_to(state, HEADER + index * RECORD)


@inner_kernel
def _constant_loss(state: Pointer, label: int) -> int:
    return int(state[TOTAL] - state[state[CLASS_TOTALS] + label])


# A stump tree covers labels a < b. A test's score is the weight of a that passes it less that of
# b. A node holds the score of its bins, and the least and greatest score of its tests.
@inner_kernel
def _stump_tree(state: Pointer, column: Pointer, a: int, b: int) -> Pointer:
    pair = b * (b - 1) // 2 + a
    return pointer_to(state, column[TREES] + pair * 2 * column[LEAVES] * STUMP_NODE)


@inner_kernel
def _set_stump_leaf(state: Pointer, column: Pointer, a: int, b: int, code: int) -> None:
    tally = pointer_to(state, column[TALLY] + code * state[N_CLASSES])
    score = tally[a] - tally[b]
    if column[KIND] == CATEGORIES and code == column[N_CODES] - 1:
        score = 0  # no test isolates this column's missing values
    leaf = pointer_to(_stump_tree(state, column, a, b), (column[LEAVES] + code) * STUMP_NODE)
    leaf[0] = score if column[KIND] == THRESHOLDS else 0
    leaf[1] = leaf[2] = score


@inner_kernel
def _join_stumps(tree: Pointer, node: int) -> None:
    parent, left = pointer_to(tree, node * STUMP_NODE), pointer_to(tree, 2 * node * STUMP_NODE)
    right, carried = pointer_to(left, STUMP_NODE), left[0]
    parent[0] = carried + right[0]
    parent[1] = min(left[1], carried + right[1])
    parent[2] = max(left[2], carried + right[2])


@inner_kernel
def _repair_stumps(state: Pointer, column: Pointer, a: int, b: int, first: int, last: int) -> None:
    """Repair the path to one code, or the whole tree."""
    tree, node = _stump_tree(state, column, a, b), column[LEAVES] + first
    if first == last:
        _set_stump_leaf(state, column, a, b, first)
        while node > 1:
            node >>= 1
            _join_stumps(tree, node)
        return
    tally, n_classes = pointer_to(state, column[TALLY]), state[N_CLASSES]
    leaves, carries = pointer_to(tree, column[LEAVES] * STUMP_NODE), column[KIND] == THRESHOLDS
    for code in range(last):
        leaf = pointer_to(leaves, code * STUMP_NODE)
        score = tally[code * n_classes + a] - tally[code * n_classes + b]
        leaf[0], leaf[1], leaf[2] = score * carries, score, score
    _set_stump_leaf(state, column, a, b, last)
    for node in range(column[LEAVES] - 1, 0, -1):
        _join_stumps(tree, node)


@inner_kernel
def _offer_incumbent(
    state: Pointer, column: Pointer, a: int, b: int, extreme: int, loss: int
) -> None:
    """The test with a tree's least (1) or greatest (2) score becomes the incumbent, if better."""
    tree, node = _stump_tree(state, column, a, b), 1
    score = tree[STUMP_NODE + extreme]
    if score == 0 or state[TOTAL] - loss <= column[RIGHT]:  # a score of 0 may belong to no test
        return
    while node < column[LEAVES]:
        left = pointer_to(tree, 2 * node * STUMP_NODE)
        is_right = left[extreme] != score
        node, score = 2 * node + is_right, score - left[0] * is_right
    column[HIGHEST], column[RIGHT] = node - column[LEAVES], state[TOTAL] - loss
    column[LOWEST] = 0 if column[KIND] == THRESHOLDS else column[HIGHEST]
    column[INSIDE], column[OUTSIDE] = (b, a) if extreme == 1 else (a, b)


@inner_kernel
def _incumbent_label(column: Pointer, code: int) -> int:
    inside = (column[LOWEST] <= code) & (code <= column[HIGHEST])
    return int(column[INSIDE + 1 - inside])


@inner_kernel
def _stump_losses(
    state: Pointer, column: Pointer, a: int, b: int, code: int, losses: Pointer
) -> None:
    tree = _stump_tree(state, column, a, b)
    ordered = column[KIND] == THRESHOLDS
    node = column[LEAVES] + code
    # Scores count from the left edge of the subtree climbed so far. A failed test of score 0 is
    # a constant rule, so starting from it is harmless.
    score = tree[node * STUMP_NODE]
    passed_low = passed_high = tree[node * STUMP_NODE + 1]
    failed_low = failed_high = 0
    while node > 1:
        sibling = pointer_to(tree, (node ^ 1) * STUMP_NODE)
        # Masks, not branches: the side of each sibling is as good as random.
        fails = -((node & 1) | (not ordered))
        shift = sibling[0] & fails
        failed_low = min(sibling[1] & fails, shift + failed_low)
        failed_high = max(sibling[2] & fails, shift + failed_high)
        passed_low += shift + (min(score + sibling[1] - passed_low, 0) & ~fails)
        passed_high += shift + (max(score + sibling[2] - passed_high, 0) & ~fails)
        score += sibling[0]
        node >>= 1
    always_a, always_b = _constant_loss(state, a), _constant_loss(state, b)
    losses[a] = min(losses[a], always_a + min(failed_low, 0))
    losses[b] = min(losses[b], always_b - max(failed_high, 0))
    if column[KIND] != CATEGORIES or code < column[N_CODES] - 1:
        losses[a] = min(losses[a], always_b - passed_high)
        losses[b] = min(losses[b], always_a + passed_low)


# A run tree covers rules that say a, b, a, ... on consecutive, possibly empty, runs of bins. Entry
# (i, j) of a node is the most weight that runs i to j can get right on its bins.
@inner_kernel
def _run_tree(state: Pointer, column: Pointer, a: int, b: int) -> Pointer:
    pair = a * (state[N_CLASSES] - 1) + b - (b > a)
    size = state[N_RUNS] * state[N_RUNS]
    return pointer_to(state, column[TREES] + pair * 2 * column[LEAVES] * size)


@inner_kernel
def _repair_runs(state: Pointer, column: Pointer, a: int, b: int, first: int, last: int) -> None:
    tree, runs = _run_tree(state, column, a, b), state[N_RUNS]
    size = runs * runs
    for code in range(first, last + 1):
        tally = pointer_to(state, column[TALLY] + code * state[N_CLASSES])
        leaf = pointer_to(tree, (column[LEAVES] + code) * size)
        for i in range(runs):
            leaf[i * runs + i] = tally[b] if i & 1 else tally[a]
            for j in range(i + 1, runs):
                leaf[i * runs + j] = max(tally[a], tally[b])
    first, last = (column[LEAVES] + first) >> 1, (column[LEAVES] + last) >> 1
    while first:
        for node in range(first, last + 1):
            parent, left = pointer_to(tree, node * size), pointer_to(tree, 2 * node * size)
            right = pointer_to(left, size)
            for i in range(runs):
                for j in range(i, runs):
                    gain = 0
                    for middle in range(i, j + 1):
                        gain = max(gain, left[i * runs + middle] + right[middle * runs + j])
                    parent[i * runs + j] = gain
        first, last = first >> 1, last >> 1


@inner_kernel
def _run_losses(
    state: Pointer, column: Pointer, a: int, b: int, code: int, losses: Pointer
) -> None:
    tree, runs = _run_tree(state, column, a, b), state[N_RUNS]
    before = pointer_to(state, state[SCRATCH] + 2 * state[N_CLASSES])
    after = pointer_to(before, runs)
    for run in range(runs):
        before[run] = after[run] = 0
    target, span = column[LEAVES] + code, column[LEAVES] >> 1
    while span:
        node = target // span
        sibling = pointer_to(tree, (node ^ 1) * runs * runs)
        if node & 1:
            for j in range(runs - 1, -1, -1):
                gain = 0
                for i in range(j + 1):
                    gain = max(gain, before[i] + sibling[i * runs + j])
                before[j] = gain
        else:
            for i in range(runs):
                gain = 0
                for j in range(i, runs):
                    gain = max(gain, sibling[i * runs + j] + after[j])
                after[i] = gain
        span >>= 1
    tally = pointer_to(state, column[TALLY] + code * state[N_CLASSES])
    for run in range(runs):
        label = b if run & 1 else a
        losses[label] = min(losses[label], state[TOTAL] - before[run] - tally[label] - after[run])


@inner_kernel
def _repair_both_runs(
    state: Pointer, column: Pointer, a: int, b: int, first: int, last: int
) -> None:
    _repair_runs(state, column, a, b, first, last)
    _repair_runs(state, column, b, a, first, last)


@inner_kernel
def _apply_log(state: Pointer, column: Pointer, repair: Callable[..., None]) -> None:
    n_classes = state[N_CLASSES]
    if column[LOGGED] > column[LOG_SIZE]:
        for b in range(n_classes):
            for a in range(b):
                repair(state, column, a, b, 0, column[N_CODES] - 1)
    else:
        for entry in range(column[LOGGED]):
            code, label = state[column[LOG] + 2 * entry], state[column[LOG] + 2 * entry + 1]
            for other in range(n_classes):
                if other != label:
                    repair(state, column, min(label, other), max(label, other), code, code)
    column[LOGGED], column[TOTAL_AT_REFRESH] = 0, state[TOTAL]


# The state holds the addresses of one family's two steps, so the other's are never compiled.
@step_function
def refresh_stumps(state: Pointer, _row: Pointer, index: int, _unused: int) -> int:
    """Apply the logged labels to a column's trees, and return its least loss."""
    column, floor = _column(state, index), NO_CHALLENGER
    _apply_log(state, column, _repair_stumps)
    for b in range(state[N_CLASSES]):
        for a in range(b):
            root = pointer_to(_stump_tree(state, column, a, b), STUMP_NODE)
            always_a, always_b = _constant_loss(state, a), _constant_loss(state, b)
            _offer_incumbent(state, column, a, b, 1, always_a + root[1])
            _offer_incumbent(state, column, a, b, 2, always_b - root[2])
            floor = min(floor, always_a + min(root[1], 0), always_b - max(root[2], 0))
    return floor


@step_function
def refresh_runs(state: Pointer, _row: Pointer, index: int, _unused: int) -> int:
    """As `refresh_stumps`."""
    column, floor = _column(state, index), NO_CHALLENGER
    _apply_log(state, column, _repair_both_runs)
    whole = state[N_RUNS] * (state[N_RUNS] + 1) - 1
    for b in range(state[N_CLASSES]):
        for a in range(b):
            gains = _run_tree(state, column, a, b), _run_tree(state, column, b, a)
            floor = min(floor, state[TOTAL] - max(gains[0][whole], gains[1][whole]))
    return floor


@step_function
def read_stumps(state: Pointer, row: Pointer, index: int, out: int) -> int:
    """Lower the losses at offset `out` to a column's least for each label predicted at `row`."""
    column = _column(state, index)
    for b in range(state[N_CLASSES]):
        for a in range(b):
            _stump_losses(state, column, a, b, row[column[SOURCE]], pointer_to(state, out))
    return 0


@step_function
def read_runs(state: Pointer, row: Pointer, index: int, out: int) -> int:
    """As `read_stumps`."""
    column = _column(state, index)
    for b in range(state[N_CLASSES]):
        for a in range(state[N_CLASSES]):
            if a != b:
                _run_losses(state, column, a, b, row[column[SOURCE]], pointer_to(state, out))
    return 0


@inner_kernel
def _refresh(state: Pointer, row: Pointer, index: int) -> None:
    """Make a column's trees, and so its floor, exact."""
    column = _column(state, index)
    if column[LOGGED]:
        column[FLOOR] = call_step(state[REFRESH], state, row, index, 0)


@inner_kernel
def _read_losses(state: Pointer, row: Pointer, index: int, out: int) -> Pointer:
    """A column's least loss for each label predicted at `row`, give or take the logged weight."""
    for label in range(state[N_CLASSES]):
        state[out + label] = NO_CHALLENGER
    call_step(state[READ], state, row, index, out)
    return pointer_to(state, out)


@inner_kernel
def _losses_by_prediction(state: Pointer, row: Pointer, index: int) -> Pointer:
    """A column's exact losses at `row`, which are kept as lower bounds."""
    column = _column(state, index)
    _refresh(state, row, index)
    return _read_losses(state, row, index, column[BOUNDS] + row[column[SOURCE]] * state[N_CLASSES])


@inner_kernel
def _best_loss(state: Pointer, row: Pointer) -> int:
    best = NO_CHALLENGER
    for label in range(state[N_CLASSES]):
        best = min(best, _constant_loss(state, label))
    leader = state[LEADER]
    # The last leader goes first: its loss usually rules out every other column.
    for turn in range(state[N_COLUMNS]):
        index = leader if turn == 0 else turn - (turn <= leader)
        column = _column(state, index)
        if column[FLOOR] < best:
            _refresh(state, row, index)
            if column[FLOOR] < best:
                best, state[LEADER] = column[FLOOR], index
    others = NO_CHALLENGER
    for index in range(state[N_COLUMNS]):
        others = min(
            others, NO_CHALLENGER if index == state[LEADER] else _column(state, index)[FLOOR]
        )
    state[BEST], state[LAST_BEST], state[OTHERS_FLOOR] = best, best, others
    return best


@inner_kernel
def _two_labels_may_lose_less(state: Pointer, row: Pointer, ceiling: int) -> bool:
    n_classes = state[N_CLASSES]
    lowest, highest = n_classes, -1
    for label in range(n_classes):
        if _constant_loss(state, label) < ceiling:
            lowest, highest = min(lowest, label), label
    first, stop = 0, state[N_COLUMNS]
    if state[OTHERS_FLOOR] >= ceiling:
        first, stop = state[LEADER], min(state[LEADER] + 1, stop)
    for index in range(first, stop):
        column = _column(state, index)
        if column[FLOOR] < ceiling:
            bounds = pointer_to(state, column[BOUNDS] + row[column[SOURCE]] * n_classes)
            for label in range(n_classes):
                near = bounds[label] < ceiling
                lowest = min(lowest, label if near else n_classes)
                highest = max(highest, label if near else -1)
    return bool(lowest < highest)


@inner_kernel
def _second_least(values: Pointer, count: int) -> int:
    least = second = NO_CHALLENGER
    for index in range(count):
        second = min(second, max(least, values[index]))
        least = min(least, values[index])
    return second


@inner_kernel
def _incumbents_disagree(state: Pointer, row: Pointer, ceiling: int) -> bool:
    """Whether two incumbents with a loss of at most `ceiling` differ at `row`."""
    labels = 0
    for index in range(state[N_COLUMNS]):
        column = _column(state, index)
        near = int(state[TOTAL] - column[RIGHT] <= ceiling)
        labels |= near << (_incumbent_label(column, row[column[SOURCE]]) & 31)
        if index & 3 == 3 and labels & labels - 1:  # looking after each would often be mispredicted
            break
    return bool(labels & labels - 1)


@inner_kernel
def _close_without_refreshing(state: Pointer, row: Pointer, low: int) -> bool:
    """Whether the constants, the incumbents or stale trees already prove a gap of at most `low`."""
    n_classes, reached = state[N_CLASSES], pointer_to(state, state[SCRATCH])
    floor = state[LAST_BEST]
    for label in range(n_classes):
        reached[label] = _constant_loss(state, label)
    if _second_least(reached, n_classes) - floor <= low:
        return True
    state[CONSULTED] = True
    if _incumbents_disagree(state, row, floor + low):
        return True
    for index in range(state[N_COLUMNS]):
        column = _column(state, index)
        drift = state[TOTAL] - column[TOTAL_AT_REFRESH]
        if _second_least(reached, n_classes) - floor <= low:
            return True
        if column[FLOOR] - floor + drift <= low:
            losses = _read_losses(state, row, index, state[SCRATCH] + n_classes)
            for label in range(n_classes):
                reached[label] = min(reached[label], losses[label] + drift)
    return bool(_second_least(reached, n_classes) - floor <= low)


@inner_kernel
def _may_hold_a_rival(
    state: Pointer, row: Pointer, index: int, reached: Pointer, ceiling: int
) -> bool:
    """Whether stale trees allow a loss under `ceiling` to a label that has not reached the best."""
    n_classes, column = state[N_CLASSES], _column(state, index)
    bounds = pointer_to(state, column[BOUNDS] + row[column[SOURCE]] * n_classes)
    drift, possible = state[TOTAL] - column[TOTAL_AT_REFRESH], False
    losses = _read_losses(state, row, index, state[SCRATCH] + n_classes)
    for label in range(n_classes):
        bounds[label] = max(bounds[label], losses[label] - drift)
        possible |= (bounds[label] < ceiling) & (reached[label] > state[BEST])
    return possible


@step_function
def add_step(state: Pointer, row: Pointer, label: int, weight: int) -> int:
    """Tally a row, and log it for each column's next refresh."""
    state[TOTAL] += weight
    state[state[CLASS_TOTALS] + label] += weight
    # Crediting the incumbents keeps them useful for longer, which pays only while they are in use.
    credit, state[CONSULTED], state[BEST] = state[CONSULTED], False, UNKNOWN
    for index in range(state[N_COLUMNS]):
        column = _column(state, index)
        code, logged = row[column[SOURCE]], column[LOGGED]
        state[column[TALLY] + code * state[N_CLASSES] + label] += weight
        if credit:
            column[RIGHT] += weight & -(_incumbent_label(column, code) == label)
        if logged < column[LOG_SIZE]:
            state[column[LOG] + 2 * logged] = code
            state[column[LOG] + 2 * logged + 1] = label
        column[LOGGED] = logged + 1
    return 0


@step_function
def gap_step(state: Pointer, row: Pointer, low: int, high: int) -> int:
    """The gap: the second least, over labels, of the best loss with that prediction at `row`."""
    if state[WAS_CLOSE] and state[BEST] == UNKNOWN and _close_without_refreshing(state, row, low):
        return 0
    state[WAS_CLOSE] = False
    best = _best_loss(state, row) if state[BEST] == UNKNOWN else state[BEST]
    if not _two_labels_may_lose_less(state, row, best + high):
        return high
    n_classes, reached = state[N_CLASSES], pointer_to(state, state[SCRATCH])
    for label in range(n_classes):
        reached[label] = _constant_loss(state, label)
    for index in range(state[N_COLUMNS]):
        column = _column(state, index)
        label = _incumbent_label(column, row[column[SOURCE]])
        reached[label] = min(reached[label], state[TOTAL] - column[RIGHT])
    second = _second_least(reached, n_classes)
    for index in range(state[N_COLUMNS]):
        if second - best <= low:
            break
        column, ceiling = _column(state, index), min(second, best + high)
        if column[FLOOR] < ceiling and (
            column[LOGGED] == 0 or _may_hold_a_rival(state, row, index, reached, ceiling)
        ):
            losses = _losses_by_prediction(state, row, index)
            for label in range(n_classes):
                reached[label] = min(reached[label], losses[label])
            second = _second_least(reached, n_classes)
    state[WAS_CLOSE] = second - best <= low
    return int(second - best)


@kernel
def least_loss(state_array: IntArray, row_array: Codes, avoided: int) -> int:
    """The least loss without label `avoided` at the row, or of all rules if `avoided` is -1.

    Afterwards a column that holds such a rule has a floor of at most that loss.
    """
    state, row = pointer_to(state_array, 0), pointer_to(row_array, 0)
    if avoided < 0:
        return _best_loss(state, row)
    loss = NO_CHALLENGER
    for label in range(state[N_CLASSES]):
        if label != avoided:
            loss = min(loss, _constant_loss(state, label))
    for index in range(state[N_COLUMNS]):
        column = _column(state, index)
        if column[FLOOR] < loss:
            losses = _losses_by_prediction(state, row, index)
            for label in range(state[N_CLASSES]):
                if label != avoided:
                    loss = min(loss, losses[label])
    return loss
