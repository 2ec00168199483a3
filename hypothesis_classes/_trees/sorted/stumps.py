"""The best stumps on both sides of eight tests at once, in one pass over each sorted column.

This is ConTree's depth-two subroutine, with a first test in each lane. A stump's *gain* is the
weight that it gets right. If sum(y, cut) is the weight of label y before a cut, the best stump
whose second leaf has label y gains

    total(y) + bonus(y),  where  bonus(y) = max over cuts of (max_z sum(z, cut) − sum(y, cut)).

A scan keeps a `PAIR` of bonuses for each label at the start of `scratch`, and after those a `PAIR`
of sums for each label.
"""

from typing import Any

from ..._engine.kernel_state import clear
from ..._support.jit import also_compiled, inner_kernel, pointer_to, step_function
from ..._support.lanes import (
    LANES,
    larger,
    load,
    lowest_bit,
    short_loop,
    smaller,
    splat,
    store,
    summed,
    where,
)
from ..._support.types import Pointer
from ..lists import BARRED, CODE_SHIFT, ROW_BITS, ColumnTests, heaviest, tests_of
from ..workers import LEAF
from .records import PAIR, SortedFrame, SortedRecord, frame_at, worker_at

# A label's slots in `_by_codes`: a vector of zeros, the weight by first lane passed, then by none.
_SLOTS = 3 * LANES


@inner_kernel
def _add_to_sides(pair: Pointer, mask: int, weight: int) -> None:
    """Add a weight to each lane's passing side where the mask is set, or else to the failing."""
    store(pair, 0, load(pair, 0) + where(mask, splat(0), splat(weight)))
    store(pair, LANES, load(pair, LANES) + where(mask, splat(weight), splat(0)))


@inner_kernel
def mark(worker: SortedRecord, frame: SortedFrame, column: int) -> None:
    """Give each row its slot and its mask of passed lanes, and total each side of each lane."""
    entries = pointer_to(frame.lists, column * frame.n_rows)
    labels = worker.labels
    weights = worker.weights
    masks = worker.masks
    slots = worker.slots
    totals = worker.totals
    sums = worker.scratch
    n_classes = worker.n_classes
    clear(totals, (n_classes + 1) * PAIR)
    start = 0
    while start < frame.n_rows:  # a stretch of the list that passes the same lanes
        mask = 0
        stop = frame.n_rows
        for lane in range(LANES):
            first, last = frame.starts[lane], frame.stops[lane]
            if start < last:
                mask |= (first <= start) << lane
                stop = min(stop, first if start < first else last)
        clear(sums, n_classes * LANES)
        slot = LANES + lowest_bit(mask | 1 << LANES)
        for index in range(start, stop):
            row = entries[index] & ROW_BITS
            masks[row] = mask
            slots[row] = labels[row] * _SLOTS + slot
            # Eight sums for each label, so that a row need not wait for the one before it.
            sums[labels[row] * LANES + (index & 7)] += weights[row]
        total = 0
        for label in range(n_classes):
            weight = summed(load(sums, label * LANES))
            _add_to_sides(pointer_to(totals, label * PAIR), mask, weight)
            total += weight & (BARRED - 1)  # without the row in question
        _add_to_sides(pointer_to(totals, n_classes * PAIR), mask, total)
        start = stop


@also_compiled
def _scan_two_labels(worker: SortedRecord, entries: Pointer, count: int) -> None:
    """The bonuses are the highest and the lowest of label 1's lead."""
    weights = worker.signed_weights
    masks = worker.masks
    failed = passed = both = zero = splat(0)
    failed_high = passed_high = failed_low = passed_low = zero
    previous = -1
    for index in range(count):
        code = entries[index] >> CODE_SHIFT
        row = entries[index] & ROW_BITS
        cut = -(code != previous)  # a mask of all lanes at a new code, with no branch
        previous = code
        passed_high = where(cut, larger(passed_high, passed), passed_high)
        passed_low = where(cut, smaller(passed_low, passed), passed_low)
        failed_high = where(cut, larger(failed_high, failed), failed_high)
        failed_low = where(cut, smaller(failed_low, failed), failed_low)
        weight = splat(weights[row])
        passed = where(masks[row], passed + weight, passed)
        both = both + weight
        failed = both - passed
    bonuses = worker.scratch
    store(bonuses, 0, larger(failed_high, failed))
    store(bonuses, LANES, larger(passed_high, passed))
    store(bonuses, PAIR, zero - smaller(failed_low, failed))
    store(bonuses, PAIR + LANES, zero - smaller(passed_low, passed))


@inner_kernel
def _best_leaves(worker: SortedRecord, sums: Pointer) -> tuple[Any, Any]:
    """The greatest of the labels' sums, on the failing side and on the passing side."""
    failed = passed = splat(0)
    for label in range(worker.n_classes):
        failed = larger(failed, load(sums, label * PAIR))
        passed = larger(passed, load(sums, label * PAIR + LANES))
    return failed, passed


@inner_kernel
def _raise_bonuses(worker: SortedRecord, leaves: tuple[Any, Any]) -> None:
    """Let every label's bonus take in a cut whose first leaves gain this much."""
    bonuses = worker.scratch
    size = worker.n_classes * PAIR
    for start in range(0, size, LANES):
        bonus = (leaves[1] if start & LANES else leaves[0]) - load(bonuses, size + start)
        store(bonuses, start, larger(load(bonuses, start), bonus))


@also_compiled
def _scan_many_labels(worker: SortedRecord, entries: Pointer, count: int) -> None:
    """The best first leaf only improves, so a bonus can peak only just before its label's rows."""
    labels = worker.labels
    weights = worker.weights
    masks = worker.masks
    bonuses = worker.scratch
    sums = pointer_to(bonuses, worker.n_classes * PAIR)
    failed = passed = failed_at_cut = passed_at_cut = splat(0)
    previous = -1
    for index in range(count):
        code = entries[index] >> CODE_SHIFT
        row = entries[index] & ROW_BITS
        cut = -(code != previous)
        previous = code
        failed_at_cut = where(cut, failed, failed_at_cut)
        passed_at_cut = where(cut, passed, passed_at_cut)
        weight = weights[row]
        pair = labels[row] * PAIR
        if weight < 0:  # the row in question, which alone can make the first leaf worse
            _raise_bonuses(worker, (failed_at_cut, passed_at_cut))
            _add_to_sides(pointer_to(sums, pair), masks[row], weight)
            failed, passed = _best_leaves(worker, sums)
            continue
        passing = where(masks[row], splat(weight), splat(0))
        own = load(sums, pair)
        store(bonuses, pair, larger(load(bonuses, pair), failed_at_cut - own))
        failed = larger(failed, store(sums, pair, own + splat(weight) - passing))
        pair += LANES
        own = load(sums, pair)
        store(bonuses, pair, larger(load(bonuses, pair), passed_at_cut - own))
        passed = larger(passed, store(sums, pair, own + passing))
    _raise_bonuses(worker, (failed, passed))


@inner_kernel
def _best_gain(worker: SortedRecord, side: int) -> Any:
    """The most of total + bonus over the labels. `side` is 0 or `LANES`."""
    gain = splat(0)
    for label in range(worker.n_classes):
        start = label * PAIR + side
        gain = larger(gain, load(worker.totals, start) + load(worker.scratch, start))
    return gain


@inner_kernel
def _by_codes(frame: SortedFrame, entries: Pointer, tests: ColumnTests) -> tuple[Any, Any]:
    """The best gains for categories, or for few thresholds: compare labels only once a code.

    Lanes are nested or disjoint, so a row is added in one slot, for the first lane that it passes.
    """
    worker = worker_at(frame.worker)
    slots = worker.slots
    weights = worker.weights
    totals = worker.totals
    sums = worker.scratch
    n_rows = frame.n_rows
    n_classes = worker.n_classes
    nested = frame.starts[1] == 0
    clear(sums, n_classes * _SLOTS)
    failed = passed = zero = splat(0)
    index = 0
    while True:  # at first with no code, which is a leaf
        # On each side of each lane, the best leaf on the rows summed, and on the others.
        failed_in = failed_out = passed_in = passed_out = zero
        for label in range(n_classes):
            own = pointer_to(sums, label * _SLOTS + LANES)
            passing = load(own, 0)
            total = own[LANES] + summed(passing)
            if nested:
                for lane in range(1, LANES):
                    passing = passing + load(own, -lane)
            failing = splat(total) - passing
            failed_in, passed_in = larger(failed_in, failing), larger(passed_in, passing)
            failed_out = larger(failed_out, load(totals, label * PAIR) - failing)
            passed_out = larger(passed_out, load(totals, label * PAIR + LANES) - passing)
            if tests.categorical:
                clear(own, PAIR)
        failed = larger(failed, failed_in + failed_out)
        passed = larger(passed, passed_in + passed_out)
        if index == n_rows or entries[index] >> CODE_SHIFT >= tests.n_tests:
            return failed, passed
        last = entries[index] | ROW_BITS
        while index < n_rows and entries[index] <= last:
            row = entries[index] & ROW_BITS
            sums[slots[row]] += weights[row]
            index += 1


@step_function
def stumps_step(state: Pointer, _row: Pointer, column: int, _unused: int) -> int:
    """Write to `sides` the loss of a column's best stump on each side of each marked lane."""
    frame = frame_at(state)
    worker = worker_at(frame.worker)
    tests = tests_of(worker, column)
    n_rows = frame.n_rows
    size = worker.n_classes * PAIR
    entries = pointer_to(frame.lists, column * n_rows)
    rows_per_code = 200 if worker.n_classes == 2 else 2 * worker.n_classes + 4  # to break even
    if tests.categorical or tests.n_tests * rows_per_code < n_rows:
        failed, passed = _by_codes(frame, entries, tests)
    else:
        clear(worker.scratch, 2 * size)
        if worker.n_classes == 2:
            _scan_two_labels(worker, entries, n_rows)
        else:
            _scan_many_labels(worker, entries, n_rows)
        failed = _best_gain(worker, 0)
        passed = _best_gain(worker, LANES)
    cost = splat(worker.split_cost)
    leaves = _best_leaves(worker, worker.totals)  # which may beat every stump, if splits cost
    failed = larger(failed - cost, leaves[0])
    passed = larger(passed - cost, leaves[1])
    store(frame.sides, column * PAIR, load(worker.totals, size) - failed + cost)
    store(frame.sides, column * PAIR + LANES, load(worker.totals, size + LANES) - passed)
    worker.scans += 1
    worker.work += 2 * n_rows + size
    return 0


@inner_kernel
def first_stump(worker: SortedRecord, frame: SortedFrame, n_columns: int) -> None:
    """Make the frame's best tree the first best leaf, or stump on that many columns."""
    labels = worker.labels
    weights = worker.weights
    n_rows = frame.n_rows
    n_classes = worker.n_classes
    totals = worker.totals
    passed = worker.scratch
    failed = pointer_to(passed, n_classes)
    clear(totals, n_classes)
    total = 0
    for index in range(n_rows):
        row = frame.lists[index] & ROW_BITS
        totals[labels[row]] += weights[row]
        total += max(weights[row], 0)
    frame.test = LEAF
    frame.failed_label = frame.passed_label = heaviest(totals, n_classes)
    frame.loss = frame.leaf_loss = total - totals[frame.passed_label]
    for column in range(n_columns):
        tests = tests_of(worker, column)
        entries = pointer_to(frame.lists, column * n_rows)
        index = 0
        behind = 0  # a bound on how far the threshold's loss is above the best
        while index < n_rows and entries[index] >> CODE_SHIFT < tests.n_tests:
            if index == 0 or tests.categorical:
                clear(passed, n_classes)
            code = entries[index] >> CODE_SHIFT
            while index < n_rows and entries[index] >> CODE_SHIFT == code:
                row = entries[index] & ROW_BITS
                passed[labels[row]] += weights[row]
                behind -= abs(weights[row])  # the most that a row can save by changing sides
                index += 1
            if behind > 0 and not tests.categorical:
                continue
            for label in range(n_classes):
                short_loop()
                failed[label] = totals[label] - passed[label]
            passed_label = heaviest(passed, n_classes)
            failed_label = heaviest(failed, n_classes)
            loss = total - passed[passed_label] - failed[failed_label] + worker.split_cost
            behind = max(loss - frame.loss, 0)
            if loss < frame.loss:
                frame.loss = loss
                frame.test = tests.first_test + code
                frame.passed_label = passed_label
                frame.failed_label = failed_label
                if frame.test == tests.inverted:
                    frame.passed_label = failed_label
                    frame.failed_label = passed_label
    worker.work += n_rows * (1 + n_columns * n_classes)
