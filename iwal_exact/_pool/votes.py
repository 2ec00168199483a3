"""What every member says about every row, stored by the row's own distinct answers."""

from collections.abc import Iterator, Sequence

import numpy as np

from hypothesis_classes import ClassTooLargeError, Hypothesis, HypothesisClass
from hypothesis_classes._driver import Listed
from hypothesis_classes._support import (
    AnyArray,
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
def _group(said: Codes, slot_of: IntArray, codes: AnyArray, counts: IntArray, out: Codes) -> int:
    used = 0
    for row in range(len(said)):
        first = used
        for member in range(said.shape[1]):
            answer = said[row, member]
            if slot_of[answer] < 0:
                slot_of[answer], out[used] = used - first, answer
                used += 1
            codes[row, member] = slot_of[answer]
        counts[row] = used - first
        for group in range(first, used):
            slot_of[out[group]] = -1
    return used


@kernel
def _support(
    codes: AnyArray,
    starts: IntArray,
    weights: IntArray,
    everyone: int,
    lanes: IntArray,
    out: IntArray,
) -> None:
    n_members = codes.shape[1]
    for row in range(len(codes)):
        said, first, count = codes[row], starts[row], starts[row + 1] - starts[row]
        if count > _FEW_ANSWERS:
            for four in range(n_members // 4):
                for lane in range(4):
                    member = np.uint64(4 * four + lane)
                    lanes[said[member], lane] += weights[member]
            for last in range(n_members // 4 * 4, n_members):
                lanes[said[last], 0] += weights[last]
            for slot in range(count):
                for lane in range(4):
                    out[first + slot] += lanes[slot, lane]
                    lanes[slot, lane] = 0
            continue
        out[first] = everyone
        for slot in range(1, count):
            total = 0
            for each in range(n_members):
                total += weights[each] * (said[each] == slot)
            out[first + slot] = total
            out[first] -= total


@kernel
def _totals(codes: AnyArray, starts: IntArray, values: FloatArray, out: FloatArray) -> None:
    waiting = -1  # two rows share a pass
    for row in range(len(codes)):
        said, own = codes[row], pointer_to(values, starts[row])
        count, n_nonzero = starts[row + 1] - starts[row], 0
        for slot in range(count):
            n_nonzero += own[slot] != 0
        if n_nonzero < _FEW_ANSWERS:
            for slot in range(count):
                value = own[slot]
                if value != 0:
                    for member in range(len(said)):
                        out[member] += value if said[member] == slot else 0.0
        elif waiting < 0:
            waiting = row
        else:
            said_too, other = codes[waiting], pointer_to(values, starts[waiting])
            for member in range(len(said)):
                out[member] += own[said[member]] + other[said_too[member]]
            waiting = -1
    if waiting >= 0:
        for member in range(len(out)):
            out[member] += values[starts[waiting] + codes[waiting, member]]


@kernel
def _largest(codes: AnyArray, starts: IntArray, values: FloatArray, out: FloatArray) -> None:
    for row in range(len(codes)):
        said, own = codes[row], pointer_to(values, starts[row])
        for member in range(len(said)):
            value = own[said[member]]
            out[member] = value if value > out[member] else out[member]


class Votes:
    """A *group* is the members that give one answer on one row. Groups are numbered row by row.

    Attributes
    ----------
    codes : ndarray of shape (rows, members)
        Each member's group, counted from the row's first.
    counts, starts : ndarray
        Each row's number of groups, and its first.
    answers, row_of : ndarray
        Each group's label index, and its row.
    """

    def __init__(self, codes: AnyArray, counts: IntArray, answers: Codes) -> None:
        self.codes, self.counts, self.answers = codes, counts, answers
        self.starts: IntArray = np.concatenate([[0], np.cumsum(counts)])
        self.row_of: IntArray = np.repeat(np.arange(len(counts)), counts)
        self.n_rows, self.n_members = codes.shape

    def take(self, rows: IntArray) -> "Votes":
        """The votes on some rows, which are in order."""
        taken = np.zeros(self.n_rows, bool)
        taken[rows] = True
        return Votes(self.codes[rows], self.counts[rows], self.answers[taken[self.row_of]])

    def beside(self, member: int) -> IntArray:
        """For each group, the one that a member is in on the same row."""
        return np.asarray((self.starts[:-1] + self.codes[:, member])[self.row_of])

    def by_row(self, values: AnyArray) -> FloatArray:
        """For each row, the sum of its groups' values."""
        return np.asarray(np.bincount(self.row_of, values, self.n_rows), np.float64)

    def support(self, weights: FloatArray) -> FloatArray:
        """For each group, the sum of its members' weights."""
        # Sums of integers vectorise, and those of floats do not.
        unit = float(np.abs(weights).sum()) * 2.0**-52 or 1.0
        whole = np.rint(weights / unit).astype(np.int64)
        lanes = np.zeros((self.n_members, 4), np.int64)  # so that adding to one group need not wait
        out = np.zeros(self.starts[-1], np.int64)
        _support(self.codes, self.starts, whole, int(whole.sum()), lanes, out)
        return np.asarray(out * unit, np.float64)

    def totals(self, values: AnyArray) -> FloatArray:
        """For each member, the sum of its groups' values."""
        out = np.zeros(self.n_members)
        _totals(self.codes, self.starts, np.ascontiguousarray(values, np.float64), out)
        return out

    def largest(self, values: FloatArray) -> FloatArray:
        """For each member, the largest of its groups' values, or 0."""
        out = np.zeros(self.n_members)
        _largest(self.codes, self.starts, np.ascontiguousarray(values, np.float64), out)
        return out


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


def _blocks(
    H: HypothesisClass, encoded: AnyArray, members: Sequence[Hypothesis]
) -> Iterator[tuple[slice, Codes]]:
    height = max(_CELLS_PER_BLOCK // len(members), 1)
    for start in range(0, len(encoded), height):
        span = slice(start, start + height)
        said = encoded[span]
        if not isinstance(H, Listed):
            said = np.array([member.predict_encoded(said) for member in members], np.int32).T
        yield span, np.ascontiguousarray(said, np.int32)


def votes_of(H: HypothesisClass, encoded: AnyArray, members: Sequence[Hypothesis]) -> Votes:
    """What those members say about a pool."""
    n_labels = len(H.labels)
    most = min(len(members), n_labels)
    codes = np.empty((len(encoded), len(members)), np.min_scalar_type(most - 1))
    counts, slot_of, answers = np.empty(len(encoded), np.int64), np.full(n_labels, -1), []
    for span, said in _blocks(H, encoded, members):
        out = np.empty(len(said) * most, np.int32)
        answers.append(out[: _group(said, slot_of, codes[span], counts[span], out)].copy())
        needed = codes.nbytes + _BYTES_PER_GROUP * sum(map(len, answers))
        require_memory(needed, "a pool with so many different answers", "use fewer models or rows")
    return Votes(codes, counts, np.concatenate(answers))
