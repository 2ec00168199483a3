"""The records that the search's kernels and Python share. Both use their fields as attributes.

Every field is an int64, and many are addresses. A *tally* (see `log`) or a *block* (see
`search`) is addressed at its first row, and has a *head*, one vector long, just before that.
"""

from .._support.lanes import LANES
from .._support.records import c_record, viewer

HEAD_BYTES = 8 * LANES


@c_record
class LogRecord:
    """The labelled rows."""

    n_rows: int
    capacity: int
    n_tests: int
    width: int  # the lanes of a row of tests
    n_labels: int  # one more than the highest so far
    n_runs: int  # or 0, if rows are not tallied by runs
    # The addresses of `RowLog`'s arrays.
    ranges: int
    runs: int
    carries: int
    firsts: int
    by_row: int
    by_test: int
    labels: int
    weights: int


@c_record
class RangeRecord:
    """A test, which passes the rows whose code in a column is from `low` to `high`."""

    column: int
    low: int
    high: int


@c_record
class WorkerRecord:
    """One thread's search. Its frames follow it in memory, from the root's down."""

    n_tests: int
    width: int
    n_classes: int
    full_depth: int
    block_bytes: int
    tally_bytes: int
    # Addresses.
    log: int
    tally_step: int
    search_step: int
    path: int  # the literals that lead to the node in hand
    outcomes: int  # of the row in question, one bit a test
    sums: int  # scratch, one figure a test
    branch_blocks: int  # of each side of each first test; 0 below depth 3
    pool: int  # the next free memory for kept tallies and blocks
    pool_end: int
    # Counters.
    floor: int  # a proven lower bound on the optimal loss
    work: int
    work_limit: int
    searches: int
    scans: int


@c_record
class Frame:
    """The search of one level of the tree."""

    # Constant: its place, and the addresses of its buffers.
    worker: int
    level: int
    spare_block: int
    spare_half: int
    spare_tally: int
    forced: int  # for each test, a bound on the side where the row in question falls
    # Its node.
    tally: int
    kept_block: int  # or 0, if the node has none
    block: int  # the one in use: kept or spare
    tallied_test: int
    half: int  # the tally of one side of that test
    # What is asked.
    depth: int
    avoided: int
    only_test: int
    first_wins: int
    # The best tree so far.
    test: int
    loss: int
    failed_label: int
    passed_label: int


@c_record
class TallyHead:
    """Which rows a tally counts."""

    rows_seen: int
    begun: int
    side: int  # of its test, once begun


@c_record
class BlockHead:
    """What a block remembers beside its bounds."""

    best_test: int


# In kernels only: the record at an address or a pointer, or the head before it.
log_at, range_at = viewer(LogRecord), viewer(RangeRecord)
worker_at, frame_at = viewer(WorkerRecord), viewer(Frame)
tally_head, block_head = viewer(TallyHead, -LANES), viewer(BlockHead, -LANES)
