"""Visiting sets of tests: all of them in a sweep, or those on a shortlist in a scan.

Cells and gains are as in `cell_kernels`, which is reached only through a `Link`.
"""

from typing import NamedTuple

from .._support.jit import call_step, inner_kernel, kernel, pointer_to
from .._support.types import AnyArray, Codes, IntArray, Pointer
from .marking import COLUMN, SPAN, fill_pairs, filter_rows, read_pairs, tally_marks


class Link(NamedTuple):
    """One question, and the addresses and state of the steps that solve a set of tests for it.

    `below`, `work` and `cells` are views of that state. A visit ends when `below` is at most
    `enough`, and pauses when `work` turns positive. `fails` is 1 at the tests that the forbidden
    row fails, and `tests` is the set at hand.
    """

    try_set: int
    bound_set: int
    state: IntArray
    below: IntArray
    work: IntArray
    cells: IntArray
    tests: Codes
    fails: AnyArray
    avoided: int
    enough: int
    base: int
    others: int
    boxes: bool


class Tables(NamedTuple):
    """A sweep's view of the sample, and its working space.

    Each test marks the rows on its rarer side; see `marking` for the first five. `moments` keeps,
    for each set already visited, the gains of the rows that all its tests mark. Only such rows are
    ever tallied: the other cells follow by inclusion and exclusion. `lists` holds those rows for
    each prefix of the set at hand, after their number.
    """

    bins: Codes
    spans: IntArray
    marks: AnyArray
    marks_passing: AnyArray
    pairs: IntArray
    gains: IntArray
    counts: IntArray
    moments: IntArray
    lists: Codes
    vectors: IntArray


class Entries(NamedTuple):
    """Sets of tests, padded with -1, with their cells and a bound on the loss of their members."""

    tests: Codes
    bounds: IntArray
    cells: IntArray


@inner_kernel
def _cell_of(fails: Pointer, tests: Pointer, size: int) -> int:
    cell = 0
    for position in range(size):
        cell = 2 * cell + fails[tests[position]]
    return cell


@inner_kernel
def _rank(counts: IntArray, tests: Pointer, size: int, chosen: int) -> int:
    """Where the tests at the set bits of `chosen` stand, by size and then in dictionary order.

    ``counts[s, t]`` is the number of sets of s tests after test t, and ``counts[s, -1]`` the
    rank of the last set of s tests.
    """
    taken, later = 0, 0
    for bit in range(size):
        if chosen >> bit & 1:
            taken += 1
            later += counts[taken, tests[size - 1 - bit]]
    return int(counts[taken, counts.shape[1] - 1] - later)


@inner_kernel
def _bound_sets(
    boxes: bool,
    others: int,
    groups: int,
    whole: Pointer,
    marked: Pointer,
    length: int,
    out: Pointer,
) -> None:
    """Bound the gain of a prefix of tests joined by each of `length` last tests.

    `whole` holds the gains in each cell of the prefix, then their totals, and `marked` the parts
    that each last test marks. `out` has room for five vectors, and the first takes the bounds:
    exact for boxes, and otherwise the gain if every cell could choose its own label.
    """
    one, two = pointer_to(out, length), pointer_to(out, 2 * length)
    not_one, not_two = pointer_to(out, 3 * length), pointer_to(out, 4 * length)
    for at in range(length):
        out[at] = 0
    for group in range(groups):
        if others == 1 and not boxes:
            part, both = pointer_to(marked, group * length), whole[group]
            for at in range(length):
                out[at] += max(part[at], 0) + max(both - part[at], 0)
            continue
        for at in range(4 * length):
            one[at] = 0
        for other in range(others):
            part = pointer_to(marked, (group * others + other) * length)
            both, total = whole[group * others + other], whole[groups * others + other]
            for at in range(length):
                one[at], two[at] = max(one[at], part[at]), max(two[at], both - part[at])
            for at in range(length if boxes else 0):
                not_one[at] = max(not_one[at], total - part[at])
                not_two[at] = max(not_two[at], total - both + part[at])
        for at in range(length if boxes else 0):
            out[at] = max(out[at], one[at] + not_one[at], two[at] + not_two[at])
        for at in range(0 if boxes else length):
            out[at] += one[at] + two[at]


@inner_kernel
def _split_cells(values: Pointer, groups: int, length: int) -> None:
    """From sums over rows marked by at least some tests, to those marked by exactly them."""
    bit = 1
    while bit < groups:
        for block in range(0, groups, 2 * bit):
            without = pointer_to(values, block * length)
            within = pointer_to(without, bit * length)
            for at in range(bit * length):
                without[at] -= within[at]
        bit *= 2


@inner_kernel
def _copy(source: Pointer, target: Pointer, length: int) -> None:
    for at in range(length):
        target[at] = source[at]


@inner_kernel
def _next_prefix(tests: Pointer, size: int, n_tests: int) -> int:
    """Move to the first set of the next prefix; return the first changed position, or -1."""
    changed = size - 2
    while changed >= 0 and tests[changed] == n_tests - size + changed:
        changed -= 1
    if changed >= 0:
        tests[changed] += 1
        for position in range(changed + 1, size):
            tests[position] = tests[position - 1] + 1
    return changed


@kernel
def sweep(
    link: Link, tables: Tables, size: int, listed: Entries, count: int, floor: int
) -> tuple[bool, int]:
    """Visit the sets of `size` tests from the one at hand on, in dictionary order.

    Sets with a bound under `floor` are listed after the first `count`, and the sweep pauses if
    the list might overflow. Returns whether every set was visited, and the new count.
    """
    bins, spans, marks, marks_passing, pairs, gains, counts, moments, lists, vectors = tables
    state, tests, cells = pointer_to(link.state, 0), pointer_to(link.tests, 0), link.cells
    n_tests, others, last, groups = marks.shape[1], link.others, size - 1, 1 << (size - 1)
    bounds, whole = pointer_to(vectors, 0), pointer_to(vectors, 5 * n_tests)
    marked, changed = pointer_to(whole, (groups + 1) * others), 0
    by_pairs, more_sizes, paired = pairs.shape[1] > 0, size < len(counts), -1
    filtered = max(last - by_pairs, 0)  # a table of pairs stands for the prefix's last test
    rows, n_columns = pointer_to(lists, filtered * lists.shape[1]), bins.shape[1]
    while link.work[0] <= 0 and (floor <= 0 or count + n_tests <= len(listed.bounds)):
        for level in range(changed, filtered):
            source = pointer_to(lists, level * lists.shape[1])
            target = pointer_to(source, lists.shape[1])
            span = pointer_to(spans, tests[level] * SPAN)
            filter_rows(source, target, pointer_to(bins, span[COLUMN]), n_columns, span)
            link.work[0] += 2 * source[0]
            paired = -1
        # The prefix's last test, or with no prefix the extra one, which marks every row.
        span = pointer_to(spans, (tests[last - 1] if last else n_tests) * SPAN)
        if by_pairs and span[COLUMN] != paired:
            paired = span[COLUMN]
            link.work[0] += fill_pairs(rows, gains, bins, span, pairs)
        start, length = tests[last], n_tests - tests[last]
        for group in range(groups):
            alone, joined = _rank(counts, tests, size, 2 * group), 0
            if group < groups - 1 or more_sizes:
                joined = _rank(counts, tests, size, 2 * group + 1)
            for other in range(others):
                whole[group * others + other] = moments[other, alone]
                whole[groups * others + other] = moments[other, 0]
                known = pointer_to(moments, other * moments.shape[1] + joined)
                part = pointer_to(marked, (group * others + other) * length)
                if group < groups - 1:
                    _copy(known, part, length)
                    continue
                if by_pairs:
                    later = pointer_to(spans, start * SPAN)
                    read_pairs(pairs, other, span, later, length, part)
                else:
                    own = pointer_to(gains, other * gains.shape[1])
                    tally_marks(rows, own, pointer_to(marks, start), n_tests, length, part)
                _copy(part, known, length if more_sizes else 0)
        _split_cells(whole, groups, others)
        _split_cells(marked, groups, others * length)
        _bound_sets(link.boxes, others, groups, whole, marked, length, bounds)
        link.work[0] += others * (length + 16) * ((4 if by_pairs else rows[0] // 4) + groups * size)
        for at in range(length):
            bound = link.base - bounds[at]
            if bound >= max(link.below[0], floor):
                continue
            tests[last] = start + at
            flips = _cell_of(pointer_to(marks_passing, 0), tests, size)
            for group in range(groups):
                for other in range(others):
                    gain = marked[(group * others + other) * length + at]
                    rest = whole[group * others + other] - gain
                    cells[((2 * group + 1) ^ flips) * others + other] = gain
                    cells[((2 * group) ^ flips) * others + other] = rest
            if bound < floor and others > 1 and not link.boxes:
                bound = call_step(link.bound_set, state, tests, size, -1)
            if bound < floor:
                listed.bounds[count] = bound
                for position in range(listed.tests.shape[1]):
                    listed.tests[count, position] = tests[position] if position < size else -1
                entry = pointer_to(listed.cells, count * listed.cells.shape[1])
                _copy(pointer_to(cells, 0), entry, others << size)
                count += 1
            if bound < link.below[0]:
                spot = _cell_of(pointer_to(link.fails, 0), tests, size) if link.avoided >= 0 else -1
                call_step(link.try_set, state, tests, size, spot)
            if link.below[0] <= link.enough or (link.work[0] > 0 and at + 1 < length):
                tests[last] += 1
                return False, count
        changed = _next_prefix(tests, size, n_tests)
        if changed < 0:
            return True, count
    return False, count


@kernel
def scan(
    link: Link,
    sample: tuple[Codes, IntArray, IntArray, IntArray, IntArray],
    listed: Entries,
    ages: IntArray,
    limits: IntArray,
    entries: IntArray,
) -> int:
    """Visit some entries of a shortlist, and return how many.

    An entry catches up on the sample's log only when its old bounds cannot rule it out.
    `limits` keeps one bound for each cell and avoided label, and a last for no constraint.
    """
    rows, log, columns, lows, highs = sample
    state, cells, others = pointer_to(link.state, 0), pointer_to(link.cells, 0), link.others
    for visited in range(len(entries)):
        entry = entries[visited]
        if listed.bounds[entry] >= link.below[0]:
            continue
        size, spot, slot = listed.tests.shape[1], -1, len(limits) - 1
        tests = pointer_to(listed.tests, entry * size)
        while tests[size - 1] < 0:
            size -= 1
        if link.avoided >= 0:
            spot = _cell_of(pointer_to(link.fails, 0), tests, size)
            slot = spot * (others + 1) + link.avoided
        if limits[slot, entry] >= link.below[0]:
            continue
        own, behind = pointer_to(listed.cells, entry * listed.cells.shape[1]), ages[entry]
        for added in range(behind, len(log)):
            row, cell = pointer_to(rows, log[added, 0] * rows.shape[1]), 0
            for position in range(size):
                test = tests[position]
                code = row[columns[test]]
                cell = 2 * cell + ((code < lows[test]) | (code > highs[test]))
            label, weight = log[added, 1], log[added, 2]
            for other in range(others):
                own[cell * others + other] += weight * ((label == other + 1) - (label == 0))
        ages[entry] = len(log)
        link.work[0] += (4 * size + others) * (len(log) - behind)
        _copy(own, cells, others << size)
        if behind < len(log):
            bound = call_step(link.bound_set, state, tests, size, -1)
            listed.bounds[entry] = max(listed.bounds[entry], bound)
        limits[slot, entry] = call_step(link.try_set, state, tests, size, spot)
        if link.work[0] > 0 or link.below[0] <= link.enough:
            return visited + 1
    return len(entries)
