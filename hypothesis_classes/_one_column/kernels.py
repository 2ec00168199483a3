"""Least losses over rules that look at one column: stumps and unions of intervals.

For a row x, let L(c) be the least loss among the rules that predict label c at x. The gap is the
second least L(c) minus the least. Each column keeps a segment tree over its bins for each pair of
labels, from which its own L(c) is read in O(log bins).

Most columns are far from the best, so the trees are updated lazily. A new label is only tallied
and logged, and a column is *refreshed* when these bounds no longer settle a question:

1. Losses only grow, so a column's least loss at its last refresh, its *floor*, is a lower bound.
   So is each L(c) that was ever read from it.
2. A stale tree is wrong by at most the weight that was added since its refresh, its *drift*.
3. A column's last best stump, its *incumbent*, is kept scored, and gives an upper bound. Where
   many columns tie, two incumbents that disagree prove a small gap with no tree read at all.
"""

from collections.abc import Callable

from .._core.oracle import NO_CHALLENGER
from .._support.jit import call_step, inner_kernel, kernel, pointer_to, step_function
from .._support.types import Codes, IntArray, Pointer

# The state is one int64 array: a header, a record for each column, and then the areas to which
# their offsets point. `ColumnPlan` lays it out.
(
    N_COLUMNS,
    N_CLASSES,
    N_RUNS,  # the most runs in a union of intervals; 0 for stumps
    CLASS_TOTALS,  # offset of each label's weight
    SCRATCH,  # offset of two numbers for each label, and two for each run
    REFRESH,  # address of `refresh_stumps` or `refresh_runs`
    READ,  # address of `read_stumps` or `read_runs`
    TOTAL,  # the sample's weight
    BEST,  # the least loss when it was last found, and so a lower bound
    BEST_IS_STALE,  # whether a label has come since
    LEADER,  # the column that had it
    LAST_GAP_WAS_SMALL,  # if so, upper bounds are tried first on the next row
    INCUMBENTS_IN_USE,  # whether they were consulted since the last label
    HEADER,
) = range(14)
(
    SOURCE,  # the column's position in a row
    KIND,
    N_CODES,
    DEPTH,  # of each tree. Its root is node 1, and node n has the children 2n and 2n + 1
    LEAVES,  # 2**DEPTH, which is also the node of code 0
    TALLY,  # offset of the weights, by code and label
    BOUNDS,  # offset of the lower bounds on L(c), by code and label
    TREES,  # offset
    LOG,  # offset of the (code, label) pairs that the trees lack
    LOG_SIZE,
    LOGGED,  # may pass LOG_SIZE, and the trees are then built again from the tally
    FLOOR,
    TOTAL_AT_REFRESH,
    # The incumbent predicts INSIDE on the codes from LOWEST to HIGHEST, and else OUTSIDE. It gets
    # at least the weight CORRECT right. The first one is the constant 0.
    LOWEST,
    HIGHEST,
    INSIDE,
    OUTSIDE,
    CORRECT,
    RECORD,
) = range(19)
# A column's KIND: its tests are ``code <= t``, or ``code == t`` without or with the missing value.
THRESHOLDS, CATEGORIES, CATEGORIES_AND_MISSING = range(3)


@inner_kernel
def column_at(state: Pointer, index: int) -> Pointer:
    """The record of one of the columns that have tests."""
    return pointer_to(state, HEADER + index * RECORD)


@inner_kernel
def code_row(state: Pointer, area: int, code: int) -> Pointer:
    """One code's row of a column's TALLY or BOUNDS."""
    return pointer_to(state, area + code * state[N_CLASSES])


@inner_kernel
def _constant_loss(state: Pointer, label: int) -> int:
    return int(state[TOTAL] - state[state[CLASS_TOTALS] + label])


# Stumps. For labels a < b, a test's *score* is the weight of a that passes it, less that of b. So
#     loss(b if it passes, else a) = loss(always a) + score,
#     loss(a if it passes, else b) = loss(always b) − score,
# and only the extreme scores matter. A threshold's score is a prefix sum over the codes. A node
# holds the sum of its codes, and the extremes of its prefix sums. With categories SUM is kept at
# 0, so that the same arithmetic gives the extremes of single codes.
SUM, LEAST, GREATEST, STUMP_NODE = range(4)


@inner_kernel
def _stump_tree(state: Pointer, column: Pointer, a: int, b: int) -> Pointer:
    pair = b * (b - 1) // 2 + a
    return pointer_to(state, column[TREES] + pair * 2 * column[LEAVES] * STUMP_NODE)


@inner_kernel
def _repair_stumps(state: Pointer, column: Pointer, a: int, b: int, first: int, last: int) -> None:
    """Work out again the leaves from code `first` to code `last`, and the nodes above them."""
    tree = _stump_tree(state, column, a, b)
    for code in range(first, last + 1):
        tally = code_row(state, column[TALLY], code)
        score = tally[a] - tally[b]
        if column[KIND] == CATEGORIES and code == column[N_CODES] - 1:
            score = 0  # no test isolates this column's missing values
        leaf = pointer_to(tree, (column[LEAVES] + code) * STUMP_NODE)
        leaf[SUM] = score if column[KIND] == THRESHOLDS else 0
        leaf[LEAST] = leaf[GREATEST] = score
    first, last = column[LEAVES] + first, column[LEAVES] + last
    while first > 1:
        first, last = first >> 1, last >> 1
        for node in range(first, last + 1):
            parent = pointer_to(tree, node * STUMP_NODE)
            left = pointer_to(tree, 2 * node * STUMP_NODE)
            right = pointer_to(left, STUMP_NODE)
            carried = left[SUM]
            parent[SUM] = carried + right[SUM]
            parent[LEAST] = min(left[LEAST], carried + right[LEAST])
            parent[GREATEST] = max(left[GREATEST], carried + right[GREATEST])


@inner_kernel
def _offer_incumbent(
    column: Pointer, tree: Pointer, extreme: int, inside: int, outside: int, correct: int
) -> None:
    """Make the test with a tree's LEAST or GREATEST score the incumbent, if it gets more right."""
    score = tree[STUMP_NODE + extreme]
    if score == 0 or correct <= column[CORRECT]:  # a score of 0 may belong to no test
        return
    node = 1
    while node < column[LEAVES]:  # descend to the leaf where that prefix ends
        left = pointer_to(tree, 2 * node * STUMP_NODE)
        goes_right = left[extreme] != score
        node = 2 * node + goes_right
        score -= left[SUM] * goes_right
    column[HIGHEST] = node - column[LEAVES]
    column[LOWEST] = 0 if column[KIND] == THRESHOLDS else column[HIGHEST]
    column[INSIDE], column[OUTSIDE] = inside, outside
    column[CORRECT] = correct


@inner_kernel
def _incumbent_label(column: Pointer, row: Pointer) -> int:
    code = row[column[SOURCE]]
    inside = (column[LOWEST] <= code) & (code <= column[HIGHEST])
    return int(column[OUTSIDE - inside])  # INSIDE is the field before; this saves a branch


@inner_kernel
def _stump_losses(
    state: Pointer, column: Pointer, a: int, b: int, code: int, losses: Pointer
) -> None:
    """Lower L(a) and L(b), with the extreme scores of the tests that `code` passes and fails."""
    tree = _stump_tree(state, column, a, b)
    is_category = column[KIND] != THRESHOLDS
    node = column[LEAVES] + code
    # Climb from the leaf. Scores count from the left edge of the subtree that is climbed so far.
    total = tree[node * STUMP_NODE + SUM]
    passed_low = passed_high = tree[node * STUMP_NODE + LEAST]
    failed_low = failed_high = 0  # a failed test of score 0 is a constant rule, which is a member
    while node > 1:
        sibling = pointer_to(tree, (node ^ 1) * STUMP_NODE)
        # The code fails the thresholds to its left, and the tests of all other categories. This
        # is a mask of all ones or none, since a branch would be mispredicted half of the time.
        fails = -((node & 1) | is_category)
        shift = sibling[SUM] & fails
        failed_low = min(sibling[LEAST] & fails, shift + failed_low)
        failed_high = max(sibling[GREATEST] & fails, shift + failed_high)
        passed_low += shift + (min(total + sibling[LEAST] - passed_low, 0) & ~fails)
        passed_high += shift + (max(total + sibling[GREATEST] - passed_high, 0) & ~fails)
        total += sibling[SUM]
        node >>= 1
    always_a, always_b = _constant_loss(state, a), _constant_loss(state, b)
    losses[a] = min(losses[a], always_a + min(failed_low, 0))
    losses[b] = min(losses[b], always_b - max(failed_high, 0))
    if column[KIND] != CATEGORIES or code < column[N_CODES] - 1:  # or else it passes no test
        losses[a] = min(losses[a], always_b - passed_high)
        losses[b] = min(losses[b], always_a + passed_low)


# Unions of intervals. A rule predicts a, b, a, ... on consecutive *runs* of codes, any of which
# may be empty. A node is a triangular matrix: entry (i, j) is the most weight that runs i to j get
# right on its codes. A parent is the max-plus product of its children:
#     parent[i, j] = max over m of left[i, m] + right[m, j].
@inner_kernel
def _run_tree(state: Pointer, column: Pointer, a: int, b: int) -> Pointer:
    pair = a * (state[N_CLASSES] - 1) + b - (b > a)
    return pointer_to(
        state, column[TREES] + pair * 2 * column[LEAVES] * state[N_RUNS] * state[N_RUNS]
    )


@inner_kernel
def _best_split(left: Pointer, right: Pointer, stride: int, first: int, last: int) -> int:
    """The greatest ``left[m] + right[m * stride]``, for m from `first` to `last`."""
    best = 0
    for middle in range(first, last + 1):
        best = max(best, left[middle] + right[middle * stride])
    return best


@inner_kernel
def _repair_runs(state: Pointer, column: Pointer, a: int, b: int, first: int, last: int) -> None:
    """As `_repair_stumps`, for the rules that start with a and for those that start with b."""
    runs = state[N_RUNS]
    size = runs * runs
    for even, odd in (a, b), (b, a):
        tree = _run_tree(state, column, even, odd)
        for code in range(first, last + 1):
            tally = code_row(state, column[TALLY], code)
            leaf = pointer_to(tree, (column[LEAVES] + code) * size)
            for i in range(runs):
                leaf[i * runs + i] = tally[odd if i & 1 else even]
                for j in range(i + 1, runs):
                    leaf[i * runs + j] = max(tally[a], tally[b])
        low, high = column[LEAVES] + first, column[LEAVES] + last
        while low > 1:
            low, high = low >> 1, high >> 1
            for node in range(low, high + 1):
                for i in range(runs):
                    parent = pointer_to(tree, node * size + i * runs)
                    left = pointer_to(tree, 2 * node * size + i * runs)
                    for j in range(i, runs):
                        right = pointer_to(tree, (2 * node + 1) * size + j)
                        parent[j] = _best_split(left, right, runs, i, j)


@inner_kernel
def _run_losses(
    state: Pointer, column: Pointer, a: int, b: int, code: int, losses: Pointer
) -> None:
    """Lower L(a) and L(b), by trying each run as the one that holds `code`."""
    tree = _run_tree(state, column, a, b)
    runs = state[N_RUNS]
    # The most weight right on the lower codes, ending in each run, and on the higher codes,
    # starting in each. Both grow by one sibling at a time, from the root down to the leaf.
    before = pointer_to(state, state[SCRATCH] + 2 * state[N_CLASSES])
    after = pointer_to(before, runs)
    for run in range(runs):
        before[run] = after[run] = 0
    for level in range(column[DEPTH] - 1, -1, -1):
        node = (column[LEAVES] + code) >> level
        sibling = pointer_to(tree, (node ^ 1) * runs * runs)
        if node & 1:
            for j in range(runs - 1, -1, -1):
                before[j] = _best_split(before, pointer_to(sibling, j), runs, 0, j)
        else:
            for i in range(runs):
                after[i] = _best_split(pointer_to(sibling, i * runs), after, 1, i, runs - 1)
    tally = code_row(state, column[TALLY], code)
    for run in range(runs):
        label = b if run & 1 else a
        losses[label] = min(losses[label], state[TOTAL] - before[run] - tally[label] - after[run])


@inner_kernel
def _apply_log(state: Pointer, column: Pointer, repair: Callable[..., None]) -> None:
    """Bring a column's trees up to date with its tally."""
    if column[LOGGED] > column[LOG_SIZE]:
        for b in range(state[N_CLASSES]):
            for a in range(b):
                repair(state, column, a, b, 0, column[N_CODES] - 1)
    else:
        for entry in range(column[LOGGED]):
            code = state[column[LOG] + 2 * entry]
            label = state[column[LOG] + 2 * entry + 1]
            for other in range(state[N_CLASSES]):
                if other != label:
                    repair(state, column, min(label, other), max(label, other), code, code)
    column[LOGGED] = 0
    column[TOTAL_AT_REFRESH] = state[TOTAL]


# The state holds the addresses of one family's two steps, so the other's are never compiled.
@step_function
def refresh_stumps(state: Pointer, _row: Pointer, index: int, _unused: int) -> int:
    """Apply the logged labels to a column's trees, and return its least loss."""
    column = column_at(state, index)
    _apply_log(state, column, _repair_stumps)
    correct = 0
    for b in range(state[N_CLASSES]):
        for a in range(b):
            tree = _stump_tree(state, column, a, b)
            least, greatest = tree[STUMP_NODE + LEAST], tree[STUMP_NODE + GREATEST]
            weight_a, weight_b = state[state[CLASS_TOTALS] + a], state[state[CLASS_TOTALS] + b]
            _offer_incumbent(column, tree, LEAST, b, a, weight_a - least)
            _offer_incumbent(column, tree, GREATEST, a, b, weight_b + greatest)
            correct = max(correct, weight_a - min(least, 0), weight_b + max(greatest, 0))
    return int(state[TOTAL] - correct)


@step_function
def refresh_runs(state: Pointer, _row: Pointer, index: int, _unused: int) -> int:
    """As `refresh_stumps`."""
    column = column_at(state, index)
    _apply_log(state, column, _repair_runs)
    all_runs = state[N_RUNS] * (state[N_RUNS] + 1) - 1  # the root's entry (first run, last run)
    correct = 0
    for a in range(state[N_CLASSES]):
        for b in range(state[N_CLASSES]):
            if a != b:
                correct = max(correct, _run_tree(state, column, a, b)[all_runs])
    return int(state[TOTAL] - correct)


@step_function
def read_stumps(state: Pointer, row: Pointer, index: int, out: int) -> int:
    """Lower the losses at offset `out` to a column's L(c) for `row`."""
    column = column_at(state, index)
    for b in range(state[N_CLASSES]):
        for a in range(b):
            _stump_losses(state, column, a, b, row[column[SOURCE]], pointer_to(state, out))
    return 0


@step_function
def read_runs(state: Pointer, row: Pointer, index: int, out: int) -> int:
    """As `read_stumps`."""
    column = column_at(state, index)
    for a in range(state[N_CLASSES]):
        for b in range(state[N_CLASSES]):
            if a != b:
                _run_losses(state, column, a, b, row[column[SOURCE]], pointer_to(state, out))
    return 0


@inner_kernel
def _refresh(state: Pointer, row: Pointer, index: int) -> None:
    """Make a column's trees, and so its floor, exact."""
    column = column_at(state, index)
    if column[LOGGED]:
        column[FLOOR] = call_step(state[REFRESH], state, row, index, 0)


@inner_kernel
def _read_losses(state: Pointer, row: Pointer, index: int, out: int) -> Pointer:
    """A column's L(c), give or take its drift, written at offset `out`."""
    for label in range(state[N_CLASSES]):
        state[out + label] = NO_CHALLENGER
    call_step(state[READ], state, row, index, out)
    return pointer_to(state, out)


@inner_kernel
def _exact_losses(state: Pointer, row: Pointer, index: int) -> Pointer:
    """A column's exact L(c). They are written in its BOUNDS, to serve later rows."""
    column = column_at(state, index)
    _refresh(state, row, index)
    return _read_losses(state, row, index, column[BOUNDS] + row[column[SOURCE]] * state[N_CLASSES])


@inner_kernel
def _constant_losses(state: Pointer) -> Pointer:
    """The loss of always predicting each label, in scratch space. Every bound on L(c) starts so."""
    losses = pointer_to(state, state[SCRATCH])
    for label in range(state[N_CLASSES]):
        losses[label] = _constant_loss(state, label)
    return losses


@inner_kernel
def _second_least(state: Pointer, by_label: Pointer) -> int:
    least = second = NO_CHALLENGER
    for label in range(state[N_CLASSES]):
        second = min(second, max(least, by_label[label]))
        least = min(least, by_label[label])
    return second


@inner_kernel
def _least_but(state: Pointer, by_label: Pointer, avoided: int) -> int:
    least = NO_CHALLENGER
    for label in range(state[N_CLASSES]):
        if label != avoided:
            least = min(least, by_label[label])
    return least


@inner_kernel
def _best_loss(state: Pointer, row: Pointer) -> int:
    """The least loss of all, refreshing only the columns whose floors are under it."""
    if state[BEST_IS_STALE]:
        best = _least_but(state, _constant_losses(state), -1)
        leader = state[LEADER]
        # The last leader goes first: its loss usually rules out every other column.
        for turn in range(state[N_COLUMNS]):
            index = leader if turn == 0 else turn - (turn <= leader)  # then the rest in order
            column = column_at(state, index)
            if column[FLOOR] < best:
                _refresh(state, row, index)
                if column[FLOOR] < best:
                    best = column[FLOOR]
                    state[LEADER] = index
        state[BEST] = best
        state[BEST_IS_STALE] = False
    return int(state[BEST])


@inner_kernel
def _two_labels_may_be_under(state: Pointer, row: Pointer, ceiling: int) -> bool:
    """Whether the lower bounds leave two labels with an L(c) under `ceiling`."""
    lower = _constant_losses(state)
    for index in range(state[N_COLUMNS]):
        column = column_at(state, index)
        if column[FLOOR] < ceiling:
            bounds = code_row(state, column[BOUNDS], row[column[SOURCE]])
            for label in range(state[N_CLASSES]):
                lower[label] = min(lower[label], bounds[label])
    return _second_least(state, lower) < ceiling


@inner_kernel
def _incumbents_disagree(state: Pointer, row: Pointer, most: int) -> bool:
    """Whether two incumbents with a loss of at most `most` differ at `row`."""
    state[INCUMBENTS_IN_USE] = True
    labels = 0  # a bit for each label, modulo 32. ``labels & labels - 1`` tests for two bits
    for index in range(state[N_COLUMNS]):
        column = column_at(state, index)
        good = int(state[TOTAL] - column[CORRECT] <= most)
        labels |= good << (_incumbent_label(column, row) & 31)
        if index & 3 == 3 and labels & labels - 1:  # a look after each would be mispredicted
            break
    return bool(labels & labels - 1)


@inner_kernel
def _two_labels_surely_reach(state: Pointer, row: Pointer, most: int) -> bool:
    """Whether constants, incumbents or stale trees prove that two L(c) are at most `most`."""
    upper = _constant_losses(state)
    if _second_least(state, upper) <= most or _incumbents_disagree(state, row, most):
        return True
    for index in range(state[N_COLUMNS]):
        column = column_at(state, index)
        drift = state[TOTAL] - column[TOTAL_AT_REFRESH]
        if column[FLOOR] + drift <= most:
            losses = _read_losses(state, row, index, state[SCRATCH] + state[N_CLASSES])
            for label in range(state[N_CLASSES]):
                upper[label] = min(upper[label], losses[label] + drift)
            if _second_least(state, upper) <= most:
                return True
    return False


@step_function
def add_step(state: Pointer, row: Pointer, label: int, weight: int) -> int:
    """Tally a row, and log it for each column's next refresh."""
    state[TOTAL] += weight
    state[state[CLASS_TOTALS] + label] += weight
    state[BEST_IS_STALE] = True
    # Crediting the incumbents keeps their bounds tight, which pays only while they are in use.
    credit = state[INCUMBENTS_IN_USE]
    state[INCUMBENTS_IN_USE] = False
    for index in range(state[N_COLUMNS]):
        column = column_at(state, index)
        code = row[column[SOURCE]]
        logged = column[LOGGED]
        code_row(state, column[TALLY], code)[label] += weight
        if credit:
            column[CORRECT] += weight * (_incumbent_label(column, row) == label)
        if logged < column[LOG_SIZE]:
            state[column[LOG] + 2 * logged] = code
            state[column[LOG] + 2 * logged + 1] = label
        column[LOGGED] = logged + 1
    return 0


@step_function
def gap_step(state: Pointer, row: Pointer, low: int, high: int) -> int:
    """The gap, which need be exact only between `low` and `high`. Cheap bounds go first."""
    if (
        state[LAST_GAP_WAS_SMALL]
        and state[BEST_IS_STALE]
        and _two_labels_surely_reach(state, row, state[BEST] + low)
    ):
        return 0
    state[LAST_GAP_WAS_SMALL] = False
    best = _best_loss(state, row)
    if not _two_labels_may_be_under(state, row, best + high):
        return high
    upper = _constant_losses(state)
    for index in range(state[N_COLUMNS]):
        column = column_at(state, index)
        label = _incumbent_label(column, row)
        upper[label] = min(upper[label], state[TOTAL] - column[CORRECT])
    second = _second_least(state, upper)
    for index in range(state[N_COLUMNS]):
        if second - best <= low:
            break
        if column_at(state, index)[FLOOR] < min(second, best + high):
            losses = _exact_losses(state, row, index)
            for label in range(state[N_CLASSES]):
                upper[label] = min(upper[label], losses[label])
            second = _second_least(state, upper)
    state[LAST_GAP_WAS_SMALL] = second - best <= low
    return int(second - best)


@kernel
def least_loss(state_array: IntArray, row_array: Codes, avoided: int) -> int:
    """The least loss without label `avoided` at the row, or of all rules if `avoided` is -1.

    Afterwards a column that holds such a rule has a floor of at most that loss.
    """
    state = pointer_to(state_array, 0)
    row = pointer_to(row_array, 0)
    if avoided < 0:
        return _best_loss(state, row)
    loss = _least_but(state, _constant_losses(state), avoided)
    for index in range(state[N_COLUMNS]):
        if column_at(state, index)[FLOOR] < loss:
            loss = min(loss, _least_but(state, _exact_losses(state, row, index), avoided))
    return loss
