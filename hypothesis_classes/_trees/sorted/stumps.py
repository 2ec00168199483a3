"""The best stumps on both sides of eight tests at once, in one pass over each sorted column.

Each lane is one test. The scans find *gains*: the weight that a stump gets right.
"""

from ..._support.jit import inner_kernel, pointer_to, step_function
from ..._support.lanes import (
    LANES,
    at,
    bytes_at,
    halves_at,
    larger,
    load,
    lowest_bit,
    smaller,
    splat,
    store,
    where,
)
from ..._support.types import Pointer
from .records import (
    BARRED,
    CODE_SHIFT,
    COLUMN_BYTES,
    ROW_BITS,
    ColumnRecord,
    Frame,
    WorkerRecord,
    column_at,
    frame_at,
    worker_at,
)

# A vector for the failing side is followed by one for the passing side.
PAIR = 2 * LANES
# A label's sums: a vector of zeros, then the weight by the first lane passed, then by none.
_SLOTS = 3 * LANES


@inner_kernel
def mark(worker: WorkerRecord, frame: Frame, column: int) -> None:
    """Give each row its slot and its mask of passed lanes, and total each side of each lane."""
    entries, n_classes = pointer_to(at(frame.lists), column * frame.n_rows), worker.n_classes
    labels, weights, masks = at(worker.labels), at(worker.weights), bytes_at(worker.masks)
    totals, sums, zero = at(worker.totals), at(worker.scratch), splat(0)
    for vector in range(2 * n_classes + 2):
        store(totals, vector * LANES, zero)
    start = 0
    while start < frame.n_rows:
        mask, stop = 0, frame.n_rows
        for lane in range(LANES):
            first, last = at(frame.starts)[lane], at(frame.stops)[lane]
            mask |= ((first <= start) & (start < last)) << lane
            if start < last:
                stop = min(stop, first if start < first else last)
        for label in range(n_classes + 1):
            sums[label] = 0
        slots, slot = halves_at(worker.slots), LANES + lowest_bit(mask | 1 << LANES)
        for index in range(start, stop):
            row = entries[index] & ROW_BITS
            masks[row], slots[row] = mask, labels[row] * _SLOTS + slot
            sums[labels[row]] += weights[row]
        for label in range(n_classes):
            sums[n_classes] += sums[label] & (BARRED - 1)  # without the row in question
        for label in range(n_classes + 1):
            weight, pair = splat(sums[label]), label * PAIR
            store(totals, pair, load(totals, pair) + where(mask, zero, weight))
            store(totals, pair + LANES, load(totals, pair + LANES) + where(mask, weight, zero))
        start = stop


@inner_kernel
def _two_labels(worker: WorkerRecord, entries: Pointer, n_rows: int, gains: Pointer) -> None:
    """The best cuts are where the running sum of signed weights is highest and lowest."""
    weights, masks, totals = at(worker.signed_weights), bytes_at(worker.masks), at(worker.totals)
    both = passed = passed_high = passed_low = failed_high = failed_low = splat(0)
    previous = 0
    for index in range(n_rows):
        entry = entries[index]
        cut, previous = (previous - entry) >> 63, entry | ROW_BITS
        failed = both - passed
        passed_high = where(cut, larger(passed_high, passed), passed_high)
        passed_low = where(cut, smaller(passed_low, passed), passed_low)
        failed_high = where(cut, larger(failed_high, failed), failed_high)
        failed_low = where(cut, smaller(failed_low, failed), failed_low)
        weight = splat(weights[entry & ROW_BITS])
        passed, both = where(masks[entry & ROW_BITS], passed + weight, passed), both + weight
    store(gains, 0, larger(load(totals, 0) + failed_high, load(totals, PAIR) - failed_low))
    ones = load(totals, PAIR + LANES)
    store(gains, LANES, larger(load(totals, LANES) + passed_high, ones - passed_low))


@inner_kernel
def _many_labels(worker: WorkerRecord, entries: Pointer, n_rows: int, gains: Pointer) -> None:
    """Each label keeps its gain as the first leaf's, and as the second's after the best cut.

    The best first leaf only improves, so a label catches up with it on its own rows alone.
    """
    labels, weights, masks = at(worker.labels), at(worker.weights), bytes_at(worker.masks)
    n_classes, zero, previous = worker.n_classes, splat(0), 0
    firsts = at(worker.scratch)
    seconds = pointer_to(firsts, n_classes * PAIR)
    for vector in range(4 * n_classes):
        store(firsts, vector * LANES, zero)
    failed = passed = failed_at_cut = passed_at_cut = zero
    for index in range(n_rows):
        entry = entries[index]
        cut, previous, row = (previous - entry) >> 63, entry | ROW_BITS, entry & ROW_BITS
        failed_at_cut = where(cut, failed, failed_at_cut)
        passed_at_cut = where(cut, passed, passed_at_cut)
        weight, pair = splat(weights[row]), labels[row] * PAIR
        passing = where(masks[row], weight, zero)
        failing = weight - passing
        failed = larger(failed, store(firsts, pair, load(firsts, pair) + failing))
        store(seconds, pair, larger(load(seconds, pair), failed_at_cut) + failing)
        pair += LANES
        passed = larger(passed, store(firsts, pair, load(firsts, pair) + passing))
        store(seconds, pair, larger(load(seconds, pair), passed_at_cut) + passing)
        if weights[row] < 0:  # the one row that can make the best first leaf worse
            failed = passed = zero
            for label in range(n_classes):
                pair = label * PAIR
                failed = larger(failed, load(firsts, pair))
                passed = larger(passed, load(firsts, pair + LANES))
                if label != labels[row]:
                    store(seconds, pair, larger(load(seconds, pair), failed_at_cut))
                    pair += LANES
                    store(seconds, pair, larger(load(seconds, pair), passed_at_cut))
    for label in range(n_classes):
        failed = larger(failed, load(seconds, label * PAIR))
        passed = larger(passed, load(seconds, label * PAIR + LANES))
    store(gains, 0, failed)
    store(gains, LANES, passed)


@inner_kernel
def _by_codes(frame: Frame, entries: Pointer, tests: ColumnRecord, gains: Pointer) -> None:
    """Sum the rows of one code, and only then compare labels: for categories, or few thresholds.

    Lanes are nested or disjoint, so the first that a row passes tells the rest.
    """
    worker, n_rows, zero = worker_at(frame.worker), frame.n_rows, splat(0)
    slots, weights, totals = halves_at(worker.slots), at(worker.weights), at(worker.totals)
    sums, n_classes, nested = at(worker.scratch), worker.n_classes, at(frame.starts)[1] == 0
    for start in range(0, n_classes * _SLOTS, LANES):
        store(sums, start, zero)
    failed, passed, index = zero, zero, 0
    while True:  # at first with no code, which is a leaf
        failed_in = failed_out = passed_in = passed_out = zero
        for label in range(n_classes):
            own = pointer_to(sums, label * _SLOTS + LANES)
            passing, total = load(own, 0), own[LANES]
            for lane in range(LANES):
                total += own[lane]
            if nested:
                for lane in range(1, LANES):
                    passing = passing + load(own, -lane)
            failing = splat(total) - passing
            failed_in, passed_in = larger(failed_in, failing), larger(passed_in, passing)
            failed_out = larger(failed_out, load(totals, label * PAIR) - failing)
            passed_out = larger(passed_out, load(totals, label * PAIR + LANES) - passing)
            if tests.categorical:
                store(own, 0, zero)
                own[LANES] = 0
        failed = larger(failed, failed_in + failed_out)
        passed = larger(passed, passed_in + passed_out)
        if index == n_rows or entries[index] >> CODE_SHIFT >= tests.n_tests:
            break
        last = entries[index] | ROW_BITS
        while index < n_rows and entries[index] <= last:
            row = entries[index] & ROW_BITS
            sums[slots[row]] += weights[row]
            index += 1
    store(gains, 0, failed)
    store(gains, LANES, passed)


@step_function
def stumps_step(state: Pointer, _row: Pointer, column: int, _unused: int) -> int:
    """Write to `sides` the loss of a column's best stump on each side of each marked lane."""
    frame = frame_at(state)
    worker, n_rows = worker_at(frame.worker), frame.n_rows
    tests = column_at(worker.columns + column * COLUMN_BYTES)
    entries = pointer_to(at(frame.lists), column * n_rows)
    sides = pointer_to(at(frame.sides), column * PAIR)
    if tests.categorical or tests.n_tests * (2 * worker.n_classes + 4) < n_rows:
        _by_codes(frame, entries, tests, sides)
    elif worker.n_classes == 2:
        _two_labels(worker, entries, n_rows, sides)
    else:
        _many_labels(worker, entries, n_rows, sides)
    for side in range(0, PAIR, LANES):
        whole = load(at(worker.totals), worker.n_classes * PAIR + side)
        store(sides, side, whole - load(sides, side))
    worker.scans += 1
    worker.work += 2 * n_rows + PAIR * worker.n_classes
    return 0


@inner_kernel
def _best_leaf(sums: Pointer, n_classes: int) -> int:
    best = 0
    for label in range(1, n_classes):
        if sums[label] > sums[best]:
            best = label
    return best


@inner_kernel
def first_stump(worker: WorkerRecord, frame: Frame, n_columns: int) -> None:
    """Make the frame's best tree the first best leaf, or stump on that many columns."""
    labels, weights, n_classes = at(worker.labels), at(worker.weights), worker.n_classes
    totals, n_rows, total = at(worker.totals), frame.n_rows, 0
    passed, failed = at(worker.scratch), pointer_to(at(worker.scratch), n_classes)
    for label in range(n_classes):
        totals[label] = 0
    for index in range(n_rows):
        row = at(frame.lists)[index] & ROW_BITS
        totals[labels[row]] += weights[row]
        total += max(weights[row], 0)
    frame.failed_label = frame.passed_label = _best_leaf(totals, n_classes)
    frame.test, frame.loss = -1, total - totals[frame.passed_label]
    for column in range(n_columns):
        tests = column_at(worker.columns + column * COLUMN_BYTES)
        entries, index = pointer_to(at(frame.lists), column * n_rows), 0
        while index < n_rows and entries[index] >> CODE_SHIFT < tests.n_tests:
            if index == 0 or tests.categorical:
                for label in range(n_classes):
                    passed[label] = 0
            code = entries[index] >> CODE_SHIFT
            while index < n_rows and entries[index] >> CODE_SHIFT == code:
                row = entries[index] & ROW_BITS
                passed[labels[row]] += weights[row]
                index += 1
            inside = outside = 0
            for label in range(n_classes):
                failed[label] = totals[label] - passed[label]
                inside, outside = max(inside, passed[label]), max(outside, failed[label])
            if total - inside - outside < frame.loss:
                frame.test, frame.loss = tests.first_test + code, total - inside - outside
                frame.passed_label = _best_leaf(passed, n_classes)
                frame.failed_label = _best_leaf(failed, n_classes)
                if frame.test == tests.inverted:
                    frame.passed_label, frame.failed_label = frame.failed_label, frame.passed_label
    worker.work += n_rows * (1 + n_columns * n_classes)
