"""Every plane around one axis, swept in order of angle.

Points have three coordinates. A pencil's axis joins two of them; for rules on fewer columns the
spare coordinates are 0, and the axis stands upright on one point. Seen along the axis, a plane is
a line that turns about the origin, and its loss changes only as it passes a point.

An angle is the fraction ``(s - u) / s``, with ``s = |u| + v``, which grows from 0 to 2 in a half
turn. Since u and v are under 2**20 in size, two such fractions differ by more than 2**-42 unless
they are equal, so their first 42 binary places order them exactly.
"""

from typing import Any, NamedTuple

import numpy as np

from .._core.oracle import NO_CHALLENGER
from .._support.jit import inner_kernel, kernel
from .._support.types import Codes, IntArray

_PLACES = 42
HALF_BITS = _PLACES + 1
HALF_TURN = 1 << HALF_BITS
INDEX_BITS = 20
MOST_POINTS = 1 << INDEX_BITS
ON_AXIS = -1
ANY_LABEL = -1
_SECTOR_BITS = 5
SECTORS = 2 << _SECTOR_BITS  # in a whole turn

# A point on the axis, and the rows of the matrix that takes an offset from it to (u, v).
Frame = tuple[int, int, int, int, int, int, int, int, int]


class Cloud(NamedTuple):
    """Distinct points, what each gains from label 1, and the loss of label 0 everywhere."""

    points: Codes
    gains: IntArray
    base: int


class Pencils(NamedTuple):
    """The two points on each axis, and lower bounds on losses, which hold as the sample grows.

    `floors` bounds a whole pencil. `reach`, which only the first pencils have, bounds each half
    turn that starts in a sector.
    """

    ends: Codes
    floors: IntArray
    reach: IntArray


class Goals(NamedTuple):
    """Points, the label wanted at each, and the loss to beat, which falls as planes are found."""

    points: Codes
    labels: IntArray
    limits: IntArray


class Sweep(NamedTuple):
    """One pencil in order. Arc i of a half turn lies just before its `events[i]`."""

    angles: IntArray  # by point
    events: IntArray  # an angle within the half turn, then a point's index
    starts: IntArray  # the first event in each bucket of angles
    axis: IntArray  # a place along the axis, then a point's index
    losses: IntArray  # by half turn and arc, as are the next two
    before: IntArray
    after: IntArray
    facts: IntArray


# `Sweep.facts`: points off the axis; bits of an angle below its bucket; the run of `axis` that
# gets label 1.
N_EVENTS, SHIFT, RUN_START, RUN_STOP = range(4)


def new_sweep(n_points: int) -> Sweep:
    """Room to sweep up to that many points."""
    line, table = n_points + 1, (2, n_points + 1)
    shapes = line, line, 2 * n_points + SECTORS + 2, line, table, table, table, 4
    return Sweep(*(np.zeros(shape, np.int64) for shape in shapes))


@inner_kernel
def _frame(points: Codes, first: int, second: int) -> Frame:
    """The same for both orders of the two points, so that ties ignore the order of the rows."""
    x, y, z = np.int64(points[first, 0]), np.int64(points[first, 1]), np.int64(points[first, 2])
    a, b, c = points[second, 0] - x, points[second, 1] - y, points[second, 2] - z
    if first == second:
        return x, y, z, 1, 0, 0, 0, 1, 0  # type: ignore[return-value]
    if c < 0 or (c == 0 and (b < 0 or (b == 0 and a < 0))):
        a, b, c = -a, -b, -c
    if c >= max(abs(a), abs(b)):
        return x, y, z, c, 0, -a, 0, c, -b  # type: ignore[return-value]
    if abs(b) >= abs(a):
        return x, y, z, b, -a, 0, 0, -c, b  # type: ignore[return-value]
    return x, y, z, -b, a, 0, -c, 0, a  # type: ignore[return-value]


@inner_kernel
def _angle(frame: Frame, x: int, y: int, z: int) -> int:
    x, y, z = x - frame[0], y - frame[1], z - frame[2]
    u, v = frame[3] * x + frame[4] * y + frame[5] * z, frame[6] * x + frame[7] * y + frame[8] * z
    size = abs(u) + abs(v)
    if size == 0:
        return ON_AXIS
    lower = int((v < 0) | ((v == 0) & (u < 0)))
    top = np.uint64(size - (1 - 2 * lower) * u) << np.uint64(_PLACES)
    return np.int64(top // np.uint64(size)) + (lower << HALF_BITS)  # type: ignore[return-value]


@inner_kernel
def _window(frame: Frame, goals: Goals, goal: int) -> int:
    """The angle after which, for a half turn, planes give a goal its label."""
    angle = _angle(frame, goals.points[goal, 0], goals.points[goal, 1], goals.points[goal, 2])
    return ON_AXIS if angle == ON_AXIS else angle ^ (goals.labels[goal] << HALF_BITS)


@inner_kernel
def _sort(values: IntArray, start: int, stop: int) -> None:
    """Shell's sort, since nearly every run is of a few values."""
    stride = 1
    while 9 * stride < stop - start:
        stride = 3 * stride + 1
    while stride:
        for index in range(start + stride, stop):
            value, place = values[index], index
            while place >= start + stride and values[place - stride] > value:
                values[place] = values[place - stride]
                place -= stride
            values[place] = value
        stride //= 3


@inner_kernel
def _best_run(gains: IntArray, axis: IntArray, count: int) -> tuple[int, int, int]:
    """The gain and the ends of the best run from either end of the axis, which a tilt cuts off."""
    _sort(axis, 0, count)
    total = 0
    for index in range(count):
        total += gains[axis[index] % MOST_POINTS]
    best, head = (0, 0, 0), 0
    for index in range(count):
        head += gains[axis[index] % MOST_POINTS]
        if head > best[0]:
            best = head, 0, index + 1
        if total - head > best[0]:
            best = total - head, index + 1, count
    return best


@kernel
def turn(cloud: Cloud, first: int, second: int, sweep: Sweep) -> int:
    """Fill `sweep` for the axis through two points, and return the pencil's least loss.

    A plane gives label 1 to the points in the half turn ahead of it.
    """
    points, gains, base = cloud
    angles, events, starts, axis, losses, before, after, facts = sweep
    frame, bits = _frame(points, first, second), _SECTOR_BITS
    while 1 << bits < len(points):
        bits += 1
    shift, n_on_axis, ahead, total = HALF_BITS - bits, 0, 0, 0
    for bucket in range((1 << bits) + 2):
        starts[bucket] = 0
    for index in range(len(points)):
        x, y, z = points[index, 0], points[index, 1], points[index, 2]
        angle = angles[index] = _angle(frame, x, y, z)
        if angle == ON_AXIS:
            # Along a line, the order of the coordinates as digits is the order of the points.
            axis[n_on_axis] = ((((x << 10) + y) << 10) + z << INDEX_BITS) + index
            n_on_axis += 1
        else:
            starts[(angle % HALF_TURN >> shift) + 2] += 1
            total += gains[index]
            ahead += gains[index] * (angle < HALF_TURN)
    count = len(points) - n_on_axis
    on_axis, facts[RUN_START], facts[RUN_STOP] = _best_run(gains, axis, n_on_axis)
    facts[N_EVENTS], facts[SHIFT] = count, shift

    for bucket in range(1 << bits):
        starts[bucket + 2] += starts[bucket + 1]
    for index in range(len(points)):
        if angles[index] != ON_AXIS:
            angle = angles[index] % HALF_TURN
            events[starts[(angle >> shift) + 1]] = (angle << INDEX_BITS) + index
            starts[(angle >> shift) + 1] += 1
    for bucket in range(1 << bits):
        if starts[bucket + 1] - starts[bucket] > 1:
            _sort(events, starts[bucket], starts[bucket + 1])

    previous, least_first, least_second = -1, NO_CHALLENGER, NO_CHALLENGER
    for arc in range(count + 1):
        angle = events[arc] >> INDEX_BITS if arc < count else HALF_TURN
        empty = angle == previous  # no plane passes between points at one angle
        losses[0, arc] = NO_CHALLENGER if empty else base - on_axis - ahead
        losses[1, arc] = NO_CHALLENGER if empty else base - on_axis - (total - ahead)
        least_first = before[0, arc] = min(least_first, losses[0, arc])
        least_second = before[1, arc] = min(least_second, losses[1, arc])
        if arc < count:
            index, previous = events[arc] % MOST_POINTS, angle
            ahead += gains[index] * (2 * (angles[index] >> HALF_BITS) - 1)
    least_first = least_second = NO_CHALLENGER
    for arc in range(count, -1, -1):
        least_first = after[0, arc] = min(least_first, losses[0, arc])
        least_second = after[1, arc] = min(least_second, losses[1, arc])
    return min(least_first, least_second)


@inner_kernel
def _first_at(events: IntArray, low: int, high: int, angle: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        if events[middle] >> INDEX_BITS < angle:
            low = middle + 1
        else:
            high = middle
    return low


@inner_kernel
def _arcs(events: IntArray, starts: IntArray, shift: int, window: int) -> tuple[int, int, int]:
    """A window's half turn, its first arc there, and its last arc in the other half."""
    angle = window % HALF_TURN
    stop = starts[(angle >> shift) + 1]
    last = _first_at(events, starts[angle >> shift], stop, angle)
    return window >> HALF_BITS, _first_at(events, last, stop, angle + 1), last


@inner_kernel
def _remember(sweep: Sweep, reach: IntArray, pencil: int) -> None:
    starts, before, after = sweep.starts, sweep.before, sweep.after
    buckets = HALF_TURN >> _SECTOR_BITS >> sweep.facts[SHIFT]
    for sector in range(SECTORS // 2):
        first, last = starts[sector * buckets], starts[(sector + 1) * buckets]
        reach[pencil, sector] = min(after[0, first], before[1, last])
        reach[pencil, sector + SECTORS // 2] = min(after[1, first], before[0, last])


@kernel
def bounds(points: Codes, pencils: Pencils, goals: Goals) -> IntArray:
    """A lower bound for each pencil, which heeds the goal if there is only one."""
    ends, floors, reach = pencils
    lower = floors.copy()
    if len(goals.labels) == 1 and goals.labels[0] != ANY_LABEL:
        for pencil in range(min(len(reach), len(floors))):
            if floors[pencil] < goals.limits[0]:
                window = _window(_frame(points, ends[pencil, 0], ends[pencil, 1]), goals, 0)
                sector = window >> (HALF_BITS - _SECTOR_BITS)
                bound = NO_CHALLENGER if window == ON_AXIS else reach[pencil, sector]
                lower[pencil] = max(lower[pencil], bound)
    return lower


@kernel
def scan(
    cloud: Cloud, pencils: Pencils, order: IntArray, goals: Goals, enough: int, sweep: Sweep
) -> int:
    """Lower the goals' limits with some pencils, and return the last that did, or -1.

    It sweeps only those whose bounds leave hope, and ends when a limit falls to `enough`. A goal
    on an axis is passed over: a plane can be moved away from it onto another axis.
    """
    ends, floors, reach = pencils
    _, events, starts, _, _, before, after, facts = sweep
    labels, limits, winner = goals.labels, goals.limits, -1
    for pencil in order:
        # As int64, which is how `sides` has them: another type would compile `turn` again.
        axis: Any = np.int64(ends[pencil, 0]), np.int64(ends[pencil, 1])
        frame, swept = _frame(cloud.points, axis[0], axis[1]), False
        for goal in range(len(limits)):
            if floors[pencil] >= limits[goal]:
                continue
            window = 0
            if labels[goal] != ANY_LABEL:
                window = _window(frame, goals, goal)
                sector = window >> (HALF_BITS - _SECTOR_BITS)
                if window == ON_AXIS or (
                    pencil < len(reach) and reach[pencil, sector] >= limits[goal]
                ):
                    continue
            if not swept:
                floors[pencil], swept = turn(cloud, axis[0], axis[1], sweep), True
                if pencil < len(reach):
                    _remember(sweep, reach, pencil)
            loss = floors[pencil]
            if labels[goal] != ANY_LABEL:
                half, first, last = _arcs(events, starts, facts[SHIFT], window)
                loss = min(after[half, first], before[1 - half, last])
            if loss < limits[goal]:
                limits[goal], winner = loss, pencil
                if loss <= enough:
                    return int(winner)
    return winner


@kernel
def sides(cloud: Cloud, first: int, second: int, goals: Goals, sweep: Sweep) -> IntArray:
    """The points' labels under a pencil's first plane that meets the one goal at its limit."""
    turn(cloud, first, second, sweep)
    angles, events, starts, axis, losses, _, _, facts = sweep
    count, labels = facts[N_EVENTS], np.zeros(len(cloud.points), np.int64)
    half, arc = 0, 0
    if goals.labels[0] != ANY_LABEL:
        window = _window(_frame(cloud.points, first, second), goals, 0)
        half, arc, _ = _arcs(events, starts, facts[SHIFT], window)
    while losses[half, arc] != goals.limits[0]:
        half, arc = (half, arc + 1) if arc < count else (1 - half, 0)
    for event in range(count):
        index = events[event] % MOST_POINTS
        labels[index] = (event >= arc) ^ (angles[index] >> HALF_BITS) ^ half
    for place in range(facts[RUN_START], facts[RUN_STOP]):
        labels[axis[place] % MOST_POINTS] = 1
    return labels
