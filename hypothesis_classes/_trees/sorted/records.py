"""The records of the search over sorted columns.

A node's rows are one *list* for each column. A list's *entry* is ``code << 32 | row``, so a list
in rising order is sorted by code. A *cut* is a position in a list between two different codes.

The row in question is the last row, labelled with the avoided label and weighing `-BARRED`. No
leaf that holds it can then gain by that label, so a constraint costs the search nothing.
"""

from ..._data.weights import TOTAL_LIMIT
from ..._support.records import c_record, viewer, words_in

BARRED = TOTAL_LIMIT
CODE_SHIFT = 32
ROW_BITS = 2**CODE_SHIFT - 1


@c_record
class ColumnRecord:
    """A column's tests. Its test k passes the codes up to k, or for categories k alone."""

    first_test: int
    n_tests: int
    categorical: int
    inverted: int  # the test for a known category, which the last code alone fails; or -1


@c_record
class WorkerRecord:
    """One thread's search. Its frames follow it in memory, from the top node's down."""

    n_columns: int
    n_classes: int
    span_bytes: int
    # Addresses.
    columns: int
    labels: int
    weights: int
    signed_weights: int  # negated for label 0
    masks: int  # for each row, a byte with the lanes that it passes
    slots: int  # for each row, a uint32 with its place among the sums of a code's rows
    totals: int  # a vector for each side and label, then for each side's whole weight
    scratch: int  # four vectors a label
    search_step: int
    stumps_step: int
    # Counters.
    work: int
    work_limit: int
    searches: int
    scans: int


@c_record
class Frame:
    """The search of one node."""

    # Constant: addresses.
    worker: int
    spans: int  # those still open
    in_hand: int  # the span being split
    starts: int  # a vector: each lane passes the rows of a list from its start
    stops: int  # to just before its stop
    sides: int  # a vector for each column and side: a bound on subtrees that start there
    found: int  # a vector: the loss of some tree that starts with the lane's test
    floors: int  # for each column, a bound on the trees that start there, as given
    proven: int  # and as proven
    # Its node.
    lists: int
    n_rows: int
    # What is asked.
    depth: int
    slack: int  # by how much the bound may fall short of the best tree
    first_wins: int
    pause_at: int  # the work after which no other span is begun
    # How far it has come.
    begun: int
    shallower: int  # a bound on the trees with one level less, or -1
    next_column: int
    n_spans: int
    # The best tree so far.
    test: int
    loss: int
    failed_label: int
    passed_label: int


@c_record
class Span:
    """The cuts of a column strictly between `low` and `high`, or the categories of those rows.

    For each column there follow a bound on the failing side at `high` and one on the passing
    side at `low`. Both sides only gain rows further in, so these hold for every cut.
    """

    bound: int
    column: int
    low: int
    high: int
    # Bounds on each side where it is largest.
    failed_at_low: int
    passed_at_high: int


COLUMN_BYTES, SPAN_WORDS = 8 * words_in(ColumnRecord), words_in(Span)
column_at, worker_at = viewer(ColumnRecord), viewer(WorkerRecord)
frame_at, span_at = viewer(Frame), viewer(Span)
