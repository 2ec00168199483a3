"""The best box, rule list or scorecard on one set of tests.

A set of s tests cuts the rows into 2**s *cells*; bit s - 1 - i of a cell is set where test i
fails. A cell's *gain* for a label is that label's weight there minus the weight of label 0. So

    loss(member) = loss(always label 0) − Σ over cells of gain(cell, the member's label there).

`spot` is the cell of the row in question, or `NO_SPOT` if no label is avoided.

Each of the three solvers returns the highest gain, and describes in `choice` the first member that
has it, in the order of its class.
"""

from .._core.oracle import NO_CHALLENGER, NO_LABEL as NO_LABEL
from .._support.jit import call_step, inner_kernel, pointer_to, step_function
from .._support.lanes import short_loop
from .._support.records import c_record, start_of, viewer
from .._support.types import Pointer

BOXES, RULE_LISTS, SCORECARDS = range(3)
MOST_TESTS = 16
NO_SPOT = -1
_NEVER = -NO_CHALLENGER  # the gain of what is not allowed


@c_record
class SetQuestion:
    """One question about a class, and the best answer so far."""

    kind: int
    n_others: int  # the labels but label 0
    most_points: int
    base_loss: int  # of always predicting label 0
    avoided: int
    below: int  # only a loss under this counts
    enough: int  # a visit ends when `below` is at most this
    work: int  # a visit pauses when this turns positive
    found_size: int  # the number of tests of a new best member, or 0
    solve_step: int  # the address of the solver for this kind
    try_step: int  # that of `try_set`
    visit_step: int  # what a sweep does with a set whose bound is under `below`
    rivals: Pointer  # the rows of a sweep for rivals
    ranges: Pointer  # as in a `RowLog`
    fails: Pointer  # [test]: whether the row in question fails it
    cells: Pointer  # [cell, label - 1]: the gains on the set at hand
    scratch: Pointer
    choice: Pointer
    found: Pointer  # the new best member's tests, and then its `choice`


question_at = viewer(SetQuestion)


@inner_kernel
def top(gains: Pointer, n_others: int, avoided: int) -> tuple[int, int]:
    """The highest gain of a label that is not avoided, and the first such label."""
    best, label = _NEVER if avoided == 0 else 0, 0
    for other in range(n_others):
        short_loop()
        if gains[other] > best and other + 1 != avoided:
            best, label = gains[other], other + 1
    return best, label


@inner_kernel
def free_gain(question: SetQuestion, size: int, spot: int) -> int:
    """The gain if every cell could choose its own label, which no member exceeds."""
    n_others = question.n_others
    gain = 0
    for cell in range(1 << size):
        short_loop()
        avoided = question.avoided if cell == spot else NO_LABEL
        gain += top(pointer_to(question.cells, cell * n_others), n_others, avoided)[0]
    return gain


@inner_kernel
def sum_cells(question: SetQuestion, size: int) -> None:
    """Total each label's gains, at the start of the scratch."""
    for other in range(question.n_others):
        total = 0
        for cell in range(1 << size):
            short_loop()
            total += question.cells[cell * question.n_others + other]
        question.scratch[other] = total


@inner_kernel
def box_on(question: SetQuestion, cell: int, not_inside: int, not_outside: int) -> tuple[int, ...]:
    """After `sum_cells`: the gain and the two labels of the best box that is one cell."""
    n_others = question.n_others
    own = pointer_to(question.cells, cell * n_others)
    rest = pointer_to(question.scratch, n_others)
    for other in range(n_others):
        short_loop()
        rest[other] = question.scratch[other] - own[other]
    gain_in, inside = top(own, n_others, not_inside)
    gain_out, outside = top(rest, n_others, not_outside)
    return gain_in + gain_out, inside, outside


@step_function
def _best_box(state: Pointer, _tests: Pointer, size: int, spot: int) -> int:
    """Try every cell. `choice` is whether each test is negated, and then the two labels."""
    question = question_at(state)
    choice = question.choice
    avoided = NO_LABEL if spot == NO_SPOT else question.avoided
    best = _NEVER
    sum_cells(question, size)
    for cell in range(1 << size):
        short_loop()
        not_inside, not_outside = (avoided, NO_LABEL) if cell == spot else (NO_LABEL, avoided)
        gain, inside, outside = box_on(question, cell, not_inside, not_outside)
        if gain > best:
            best = gain
            for position in range(size):
                short_loop()
                choice[position] = cell >> (size - 1 - position) & 1
            choice[size], choice[size + 1] = inside, outside
    question.work += 4 * question.n_others << size
    return best


@step_function
def _best_rule_list(state: Pointer, _tests: Pointer, size: int, spot: int) -> int:
    """Dynamic programming over *regions*, where each test passes, fails or is still open.

    A region's number has the digit 0, 1 or 2 for those. A rule decides one half of it, so

        value(region) = max over open tests and halves of top(that half) + value(the other half).

    `choice` is each rule's test, whether it is negated and its label, and then the default.
    """
    question = question_at(state)
    n_others = question.n_others
    digits = question.scratch
    strides = pointer_to(digits, size)
    n_regions = 1
    for position in range(size - 1, -1, -1):
        digits[position] = 0
        strides[position] = n_regions
        n_regions *= 3
    # For each region: its best label's gain, that label, its value, its first rule, and its gains.
    tops = pointer_to(strides, size)
    labels = pointer_to(tops, n_regions)
    values = pointer_to(labels, n_regions)
    rules = pointer_to(values, n_regions)
    gains = pointer_to(rules, n_regions)
    for region in range(n_regions):
        cell = opened = stride = 0  # the first two have a bit for each failed, and open, test
        best = _NEVER
        for position in range(size):
            short_loop()
            cell = 2 * cell + (digits[position] & 1)
            opened = 2 * opened + (digits[position] >> 1)
            if digits[position] == 2:
                stride = strides[position]
                passing, failing = region - 2 * stride, region - stride
                if tops[passing] + values[failing] > best:
                    best, rules[region] = tops[passing] + values[failing], 2 * position
                if tops[failing] + values[passing] > best:
                    best, rules[region] = tops[failing] + values[passing], 2 * position + 1
        own = pointer_to(gains, region * n_others)
        for other in range(n_others):
            short_loop()
            if opened:
                own[other] = own[other - stride * n_others] + own[other - 2 * stride * n_others]
            else:
                own[other] = question.cells[cell * n_others + other]
        avoided = question.avoided if spot & ~opened == cell else NO_LABEL
        tops[region], labels[region] = top(own, n_others, avoided)
        values[region] = best if opened else tops[region]
        position = size - 1  # count on, in base 3
        while position > 0 and digits[position] == 2:
            digits[position] = 0
            position -= 1
        digits[position] += 1
    choice = question.choice
    region = n_regions - 1
    for start in range(0, 3 * size, 3):
        choice[start] = position = rules[region] >> 1
        choice[start + 1] = negated = rules[region] & 1
        choice[start + 2] = labels[region - (2 - negated) * strides[position]]
        region -= (1 + negated) * strides[position]
    choice[3 * size] = labels[region]
    question.work += n_regions * (4 * size + 2 * n_others)
    return int(values[n_regions - 1])


@step_function
def _best_scorecard(state: Pointer, _tests: Pointer, size: int, spot: int) -> int:
    """Branch and bound on each test's points. A gain that does not beat `below` is only a bound.

    With the points of the first tests fixed, the rows fall into groups by the outcomes of the
    other tests. A group's table holds the gain of predicting 1 from each score up, counted from
    the lowest score. Letting every group choose its own cut bounds all completions.

    `choice` is each test's points, and then the bias.
    """
    question = question_at(state)
    needed = question.base_loss - question.below
    width = size * question.most_points + 2
    # For each level: the options tried (+1, -1, +2...), the range of scores, and the spot's score.
    options = question.scratch
    spans = pointer_to(options, size + 1)
    scores = pointer_to(spans, size + 1)
    tables = pointer_to(scores, size + 1)  # a level with g groups has tables g to 2g - 1
    for cell in range(1 << size):
        short_loop()
        start = ((1 << size) + cell) * width
        tables[start], tables[start + 1] = question.cells[cell], 0
    level = options[0] = spans[0] = scores[0] = 0
    best = _NEVER
    while level >= 0:
        if options[level] == 2 * question.most_points:
            level -= 1
            continue
        step = options[level] // 2 + 1
        negative = options[level] & 1
        options[level] += 1
        groups = 1 << (size - 1 - level)
        end = spans[level] + 1
        span = spans[level] + step
        score = scores[level] + (step if (spot & groups != 0) == (negative != 0) else 0)
        bound = cut = 0
        for group in range(groups):
            # The half whose scores the points raise, above the other's, and the two together.
            raised = pointer_to(tables, ((2 + negative) * groups + group) * width)
            kept = pointer_to(tables, ((3 - negative) * groups + group) * width)
            merged = pointer_to(tables, (groups + group) * width)
            first, last = 0, span + 1  # the cuts allowed
            if spot != NO_SPOT and spot & (groups - 1) == group:
                first, last = (0, score) if question.avoided == 0 else (score + 1, last)
            most = _NEVER
            for each in range(span + 2):
                merged[each] = raised[max(each - step, 0)] + kept[min(each, end)]
                if first <= each <= last and merged[each] >= most:
                    most, cut = merged[each], each
            bound += most
        question.work += 3 * groups * (span + 4)
        if bound <= max(best, needed):
            best = max(best, bound)
        elif groups > 1:
            level += 1
            options[level] = 0
            spans[level] = span
            scores[level] = score
        else:
            best = bound
            bias = -cut
            for position in range(size):
                short_loop()
                points = (options[position] + 1) // 2
                if options[position] & 1 == 0:
                    bias += points
                    points = -points
                question.choice[position] = points
            question.choice[size] = bias
    return best


SOLVERS = _best_box, _best_rule_list, _best_scorecard


@step_function
def try_set(state: Pointer, tests: Pointer, size: int, spot: int) -> int:
    """Keep the set's best member if it is the best so far, and return a bound on its loss."""
    question = question_at(state)
    loss = 0 if question.kind == BOXES else question.base_loss - free_gain(question, size, spot)
    if loss < question.below:
        loss = question.base_loss - call_step(question.solve_step, state, tests, size, spot)
    question.work += 4 * question.n_others << size
    if loss < question.below:
        question.below = loss
        question.found_size = size
        for index in range(4 * size + 1):
            question.found[index] = tests[index] if index < size else question.choice[index - size]
    return loss


@inner_kernel
def bound_set(question: SetQuestion, tests: Pointer, size: int) -> int:
    """A quick bound on the loss of the set's members. Free cells bound two labels well enough."""
    if question.kind == BOXES or question.n_others > 1:
        gain = call_step(question.solve_step, start_of(question), tests, size, NO_SPOT)
    else:
        gain = free_gain(question, size, NO_SPOT)
    return question.base_loss - gain
