"""What every member of a list says about every row, as a sparse matrix.

A *group* is the members that give one answer on one row. The matrix has a line for each group and a
column for each member, and is 1 where the member is in the group. `Votes.support` multiplies it by
a vector of the members, and `Votes.totals` multiplies its transpose by a vector of the groups.
"""

from collections.abc import Sequence

import numpy as np

from hypothesis_classes import ClassTooLargeError, Hypothesis, HypothesisClass
from hypothesis_classes._driver import Listed
from hypothesis_classes._support import (
    AnyArray,
    BoolArray,
    Codes,
    FloatArray,
    IntArray,
    kernel,
    pointer_to,
    require_memory,
)

MOST_MEMBERS = 20_000  # of a class that is not a list already
_CELLS_PER_BLOCK = 2**23
_BYTES_PER_GROUP = 160  # a round works on some twenty arrays of them
# Up to this many answers on a row, a vectorised pass for each beats one pass of look-ups.
_FEW_ANSWERS = 4


@kernel
def _group(
    said: Codes, slot_of: IntArray, codes: AnyArray, counts: IntArray, answers: Codes
) -> int:
    """Number each row's answers as they first appear, and return how many groups there are.

    A group's *slot* is its place on its row. `slot_of` is by label, and −1 between rows.
    """
    n_groups = 0
    for row in range(len(said)):
        first = n_groups
        for member in range(said.shape[1]):
            answer = said[row, member]
            if slot_of[answer] < 0:
                slot_of[answer] = n_groups - first
                answers[n_groups] = answer
                n_groups += 1
            codes[row, member] = slot_of[answer]
        counts[row] = n_groups - first
        for group in range(first, n_groups):
            slot_of[answers[group]] = -1
    return n_groups


@kernel
def _support(codes: AnyArray, starts: IntArray, weights: IntArray, everyone: int) -> IntArray:
    n_members = len(weights)
    out = np.zeros(starts[-1], np.int64)
    lanes = np.zeros((n_members, 4), np.int64)
    for row, slots in enumerate(codes):
        own = pointer_to(out, starts[row])
        count = starts[row + 1] - starts[row]
        if count <= _FEW_ANSWERS:
            own[0] = everyone  # less the other groups
            for slot in range(1, count):
                total = 0
                for each in range(n_members):
                    total += weights[each] * (slots[each] == slot)
                own[slot] = total
                own[0] -= total
            continue
        # A histogram in four lanes, so that one addition to a group need not wait for the last.
        for each in range(n_members):
            lanes[slots[each], each % 4] += weights[each]
        for slot in range(count):
            for lane in range(4):
                own[slot] += lanes[slot, lane]
                lanes[slot, lane] = 0
    return out


@kernel
def _totals(codes: AnyArray, starts: IntArray, values: FloatArray) -> FloatArray:
    out = np.zeros(codes.shape[1])
    for row in range(len(codes)):
        own = pointer_to(values, starts[row])
        count = starts[row + 1] - starts[row]
        n_nonzero = 0
        for slot in range(count):
            n_nonzero += own[slot] != 0
        if n_nonzero >= _FEW_ANSWERS:
            for member in range(len(out)):
                out[member] += own[codes[row, member]]
            continue
        for slot in range(count):
            value = own[slot]
            for member in range(len(out) if value else 0):
                out[member] += value if codes[row, member] == slot else 0.0
    return out


@kernel
def _largest(codes: AnyArray, starts: IntArray, values: FloatArray) -> FloatArray:
    out = np.zeros(codes.shape[1])
    for row in range(len(codes)):
        own = pointer_to(values, starts[row])
        for member in range(len(out)):
            out[member] = max(out[member], own[codes[row, member]])
    return out


class Votes:
    """Groups are numbered row by row.

    Attributes
    ----------
    codes : ndarray of shape (rows, members)
        Each member's group, counted from the row's first.
    counts, starts : ndarray
        Each row's number of groups, and its first.
    answers, row_of : ndarray
        Each group's label index, and its row.
    """

    def __init__(self, codes: AnyArray, counts: IntArray, answers: Codes):
        self.codes = codes
        self.counts = counts
        self.answers = answers
        self.starts: IntArray = np.append(0, counts.cumsum())
        self.row_of = np.arange(len(counts)).repeat(counts)

    def take(self, taken: BoolArray) -> "Votes":
        """The votes on the marked rows."""
        return Votes(self.codes[taken], self.counts[taken], self.answers[taken[self.row_of]])

    def beside(self, member: int) -> IntArray:
        """For each group, the one that a member is in on the same row."""
        return (self.starts[:-1] + self.codes[:, member])[self.row_of]

    def by_row(self, values: AnyArray) -> AnyArray:
        """For each row, the sum of its groups' values."""
        return np.bincount(self.row_of, values, len(self.codes))

    def normalised(self, values: AnyArray) -> FloatArray:
        """Each group's share of its row's values."""
        return values / self.by_row(values).clip(min=1e-9)[self.row_of]  # type: ignore[no-any-return]

    def support(self, weights: FloatArray) -> FloatArray:
        """For each group, the sum of its members' weights."""
        # In fixed point, since sums of integers vectorise and those of floats do not.
        unit = float(abs(weights).sum()) * 2.0**-52 or 1.0
        whole = np.rint(weights / unit).astype(np.int64)
        return _support(self.codes, self.starts, whole, whole.sum()) * unit  # type: ignore[return-value]

    def totals(self, values: AnyArray) -> FloatArray:
        """For each member, the sum of its groups' values."""
        return _totals(self.codes, self.starts, np.ascontiguousarray(values, float))

    def largest(self, values: FloatArray) -> FloatArray:
        """For each member, the largest of its groups' values, or 0."""
        return _largest(self.codes, self.starts, values)


def listed_members(H: HypothesisClass, n_rows: int) -> Sequence[Hypothesis]:
    """The members of a class, unless there are too many to compare one by one."""
    if H.size > MOST_MEMBERS and not isinstance(H, Listed):
        size = f"{H.size:,}" if H.size < 10**15 else "far more"
        raise ClassTooLargeError(
            f"at most {MOST_MEMBERS:,} members can be compared one by one, but this "
            f"{type(H).__name__} has {size}: use fewer bins or columns or a simpler class, or list "
            "the rules that matter in Enumerated"
        )
    what = f"comparing {H.size:,} members on {n_rows:,} rows"
    require_memory(2 * H.size * n_rows, what, "use fewer members or rows")
    return list(H)


def votes_of(H: HypothesisClass, encoded: AnyArray, members: Sequence[Hypothesis]) -> Votes:
    """What those members say about some encoded rows."""
    most_groups = min(len(members), len(H.labels))
    codes = np.empty((len(encoded), len(members)), np.min_scalar_type(most_groups - 1))
    counts = np.empty(len(encoded), np.int64)
    slot_of = np.full(len(H.labels), -1)
    answers = []
    height = max(_CELLS_PER_BLOCK // len(members), 1)
    for start in range(0, len(encoded), height):
        span = slice(start, start + height)
        said = encoded[span]  # a list encodes a row as its members' answers
        if not isinstance(H, Listed):
            said = np.transpose([member.predict_encoded(said) for member in members])
        said = np.ascontiguousarray(said, np.int32)
        room = np.empty(len(said) * most_groups, np.int32)
        answers.append(room[: _group(said, slot_of, codes[span], counts[span], room)].copy())
        needed = codes.nbytes + _BYTES_PER_GROUP * sum(map(len, answers))
        require_memory(needed, "a pool with so many different answers", "use fewer models or rows")
    return Votes(codes, counts, np.concatenate(answers))
