"""The gap of boxes and rule lists on up to three tests, in one compiled step.

Both are *chains* of literals: a row *exits* with a label at the first that it breaks. A rule list
chooses each exit's label freely. A box gives them all one label, its *mode*, so each mode is
searched in turn; a rule list has the one mode `_ANY`. The literal `always` pads shorter chains.

For a chain that starts with the literals a and b,

    loss = exit(not a) + exit(a and not b) + the best stump on the *region* (a and b).

Tallies give the exits exactly. Each region of one or two literals caches the least loss that a
search proved for it. Losses only grow, so that stays a lower bound, and branch and bound searches a
region again only when its bound lets it matter. Witnesses give the upper bounds.

A figure is *free* if it ignores the row in question, and *forced* if that row avoids its label.
"""

from typing import Any

from .._core.compiled import DEFER
from .._core.oracle import NO_CHALLENGER
from .._engine.row_log import log_at, outcome, write_outcomes
from .._engine.tree_witnesses import charge, keep, rank, witnesses_at
from .._support.jit import also_compiled, inner_kernel, pointer_to, step_function
from .._support.lanes import (
    LANES,
    equal,
    larger,
    largest,
    load,
    lowest_bit,
    short_loop,
    smaller,
    smallest,
    splat,
    store,
    where,
)
from .._support.types import Pointer
from .cell_kernels import NO_LABEL
from .chain_tallies import (
    Chains,
    chains_at,
    holds,
    pair_tally,
    single_tally,
    tally_singles,
    test_of,
)

_ANY = -1
_NEVER = -NO_CHALLENGER  # the gain of what is not allowed
_ALL_LANES = (1 << LANES) - 1


@inner_kernel
def _side(chains: Chains, tally: Pointer, plane: int, test: int, passing: int) -> Any:
    """A plane's sums for the vector of tests at `test`: on the `passing` side, or the failing."""
    sums = pointer_to(tally, plane * chains.width)
    return where(passing, load(sums, test), splat(sums[chains.n_tests]) - load(sums, test))


@inner_kernel
def _price_exits(chains: Chains, tally: Pointer, mode: int, avoided: int, out: Pointer) -> None:
    """For each literal, the loss of a tally's rows that break it, or `NO_CHALLENGER`.

    `out` gets the free losses, and then the forced. An exit that gets no row right is left out
    unless the row in question takes it, since padding does as well.
    """
    width = chains.width
    n_others = chains.n_classes - 1
    never = splat(NO_CHALLENGER)
    for side in range(2):
        passing = _ALL_LANES * (1 - side)  # whether the rows that exit pass the test
        for test in range(0, width, LANES):
            free = splat(0 if mode <= 0 else _NEVER)  # the best gains, at first of label 0
            forced = splat(0 if mode <= 0 and avoided != 0 else _NEVER)
            for other in range(n_others):
                if mode == _ANY or mode == other + 1:
                    gain = _side(chains, tally, other, test, passing)
                    free = larger(free, gain)
                    forced = forced if avoided == other + 1 else larger(forced, gain)
            weight = _side(chains, tally, n_others + 1, test, passing)
            base_loss = weight - _side(chains, tally, n_others, test, passing)
            loss = where(equal(base_loss - free, weight), never, base_loss - free)
            store(out, side * width + test, loss)
            if avoided != NO_LABEL:
                stays = chains.outcomes[test >> 3] ^ passing
                loss = where(stays, loss, never if mode == avoided else base_loss - forced)
            store(out, (2 + side) * width + test, loss)
    out[chains.always] = out[2 * width + chains.always] = 0
    chains.work += width * (n_others + 4)


@inner_kernel
def _part(chains: Chains, tally: Pointer, plane: int, literal: int) -> int:
    """A plane's sum over the rows of a tally that meet a literal."""
    width = chains.width
    sums = pointer_to(tally, plane * width)
    return int(sums[literal - width] if literal >= width else sums[chains.n_tests] - sums[literal])


@inner_kernel
def _base_loss(chains: Chains, tally: Pointer, literal: int) -> int:
    """The loss of giving label 0 to the rows of a tally that meet a literal."""
    last = chains.n_classes
    return _part(chains, tally, last, literal) - _part(chains, tally, last - 1, literal)


@inner_kernel
def _enter(chains: Chains, literal: int) -> None:
    """Make `region` the tally of the rows that meet a literal."""
    test = test_of(chains, literal)
    rare, everything = single_tally(chains, test), single_tally(chains, chains.width)
    is_rare = _ALL_LANES * (chains.rare[test] == literal)
    region = chains.region
    for start in range(0, (chains.n_classes + 1) * chains.width, LANES):
        part = load(rare, start)
        store(region, start, where(is_rare, part, load(everything, start) - part))


@also_compiled
def _split_region(chains: Chains, first: int, second: int, extremes: bool) -> int:
    """Fill `sides` for the region of two literals, and return how many entries it has a plane.

    Each test gets the gains on the side of the row in question. With two classes
    every loss is concave in that gain, so each lane's `extremes` suffice.
    """
    width = chains.width
    sides = chains.sides
    outcomes = chains.outcomes
    one, two = test_of(chains, first), test_of(chains, second)
    first_rare = _ALL_LANES * (chains.rare[one] == first)
    second_rare = _ALL_LANES * (chains.rare[two] == second)
    region = chains.region
    single = single_tally(chains, two)
    pair = pair_tally(chains, one, two)
    least, most = splat(NO_CHALLENGER), splat(_NEVER)
    for other in range(chains.n_classes - 1):
        start = other * width
        total = splat(_part(chains, region, other, second))
        for test in range(0, width, LANES):
            part = load(pair, start + test)  # from both rare sides, to the sides wanted
            part = where(first_rare, part, load(single, start + test) - part)
            part = where(second_rare, part, load(region, start + test) - part)
            part = where(outcomes[test >> 3], part, total - part)
            if extremes:
                least, most = smaller(least, part), larger(most, part)
            else:
                store(sides, start + test, part)
    chains.work += width * chains.n_classes // 2 + 64
    if not extremes:
        return width
    store(sides, 0, least)
    store(sides, LANES, most)
    return 2 * LANES


@also_compiled
def _last_gains(
    chains: Chains, second: int, start: int, mode: int, avoided: int
) -> tuple[Any, Any]:
    """The best free and forced gains of a last test, for one vector of `sides`.

    The row in question is on the near side. A box must give its mode to one of the two sides.
    """
    near_top = far_top = near_exit = far_exit = splat(0)
    near_forced = splat(_NEVER if avoided == 0 else 0)
    for other in range(chains.n_classes - 1):
        near = load(chains.sides, other * chains.width + start)
        far = splat(_part(chains, chains.region, other, second)) - near
        near_top, far_top = larger(near_top, near), larger(far_top, far)
        if other + 1 != avoided:
            near_forced = larger(near_forced, near)
        if other + 1 == mode:
            near_exit, far_exit = near, far
    if mode == _ANY:
        return near_top + far_top, near_forced + far_top
    leaving = near_exit + far_top
    forced = near_forced + far_exit
    if mode != avoided:
        forced = larger(leaving, forced)
    return larger(leaving, near_top + far_exit), forced


@inner_kernel
def _draft_exit(
    chains: Chains, node: int, tally: Pointer, literal: int, mode: int, avoided: int
) -> int:
    """Put a literal and its best exit at a node of the draft. Return the node where it holds."""
    draft = witnesses_at(chains.witnesses).draft
    passed = literal >= chains.width
    draft[node] = test = test_of(chains, literal)
    best = _NEVER
    for label in range(chains.n_classes):
        short_loop()
        gain = _part(chains, tally, label - 1, test + chains.width * (1 - passed)) if label else 0
        allowed = mode == _ANY and (label != avoided or holds(chains, literal))
        if gain > best and (label == mode or allowed):
            best = gain
            draft[2 * node + 1 - passed] = ~label
    return 2 * node + passed


@inner_kernel
def _draft(chains: Chains, first: int, second: int, mode: int, avoided: int, last: int) -> None:
    """Draft, as a witness, the best chain that starts with two literals.

    `last` is the label that the row in question must avoid at the third.
    """
    node = _draft_exit(chains, 1, single_tally(chains, chains.width), first, mode, avoided)
    inherited = avoided if holds(chains, first) else NO_LABEL
    node = _draft_exit(chains, node, chains.region, second, mode, inherited)
    best, test = _NEVER, 0
    for start in range(0, _split_region(chains, first, second, False), LANES):
        gains = _last_gains(chains, second, start, mode, last)[1]
        if largest(gains) > best:
            best = largest(gains)
            test = start + lowest_bit(equal(gains, splat(best)))
    draft = witnesses_at(chains.witnesses).draft
    draft[0] = chains.below
    draft[node] = test
    near_leaf = 2 * node + outcome(chains.outcomes, test)
    sides = pointer_to(chains.sides, test - chains.width)  # so that label 1 is the first plane
    for near in range(chains.n_classes):  # find the two labels that have the best gain
        for far in range(chains.n_classes if near != last else 0):
            short_loop()
            gain = sides[near * chains.width] if near else 0
            if far:
                gain += _part(chains, chains.region, far - 1, second) - sides[far * chains.width]
            if gain == best and (mode == _ANY or mode == near or mode == far):  # noqa: SIM109
                draft[near_leaf], draft[near_leaf ^ 1] = ~near, ~far


@inner_kernel
def _search_region(chains: Chains, first: int, mode: int, avoided: int, spent: int) -> int:
    """Try the chains from a first literal, whose exit costs `spent`; return the region's bound."""
    n_literals = 2 * chains.width
    free_exits = pointer_to(chains.exits, 2 * n_literals)
    exits = pointer_to(free_exits, n_literals)
    table = pointer_to(chains.second_bounds, max(mode, 0) * n_literals * n_literals)
    bounds = pointer_to(table, first * n_literals)
    inherited = avoided if holds(chains, first) else NO_LABEL
    _enter(chains, first)
    _price_exits(chains, chains.region, mode, inherited, free_exits)
    if chains.depth < 2:  # then the second literal is padding too
        for literal in range(n_literals):
            if literal != chains.always:
                free_exits[literal] = exits[literal] = NO_CHALLENGER
    # A box's literals can come in any order. So one that leaves the row out can start with a
    # literal that it breaks, and one that holds it with two from the same half of the tests.
    halved = mode != _ANY and inherited != NO_LABEL and chains.depth > 2
    middle = chains.width // (2 * LANES) * LANES
    least = splat(NO_CHALLENGER)
    for start in range(0, n_literals, LANES):
        lower = load(exits, start) + load(bounds, start)
        hopeful = equal(smaller(lower, splat(chains.below - spent - 1)), lower)
        if halved and (test_of(chains, start) < middle) != (test_of(chains, first) < middle):
            hopeful = 0
        while hopeful and chains.below > chains.enough:
            second = start + lowest_bit(hopeful)
            hopeful &= hopeful - 1
            both_exits = spent + exits[second]
            last = inherited if holds(chains, second) else NO_LABEL
            if last != NO_LABEL and mode != _ANY and second > first:  # a box's other order serves
                continue
            free = forced = splat(_NEVER)
            n_entries = _split_region(chains, first, second, chains.n_classes == 2)
            for lane in range(0, n_entries, LANES):
                gains = _last_gains(chains, second, lane, mode, last)
                free, forced = larger(free, gains[0]), larger(forced, gains[1])
            base_loss = _base_loss(chains, chains.region, second)
            bounds[second] = table[second * n_literals + first] = base_loss - largest(free)
            loss = both_exits + base_loss - largest(forced)
            if loss < chains.below:
                chains.below = loss
                _draft(chains, first, second, mode, avoided, last)
        least = smaller(least, load(free_exits, start) + load(bounds, start))
    return int(smallest(least))


@inner_kernel
def _search(chains: Chains, avoided: int, start: int) -> bool:
    """Lower `below` to the least loss, or to `enough`. False if it paused at `paused_at`."""
    n_literals = 2 * chains.width
    position, end = start, chains.n_modes * n_literals  # which count modes and first literals
    chains.searches += start == 0
    while position < end and chains.below > chains.enough and chains.work <= 0:
        mode = position // n_literals if chains.n_modes > 1 else _ANY
        _price_exits(chains, single_tally(chains, chains.width), mode, avoided, chains.exits)
        bounds = pointer_to(chains.first_bounds, max(mode, 0) * n_literals)
        # Of two labels, a box that holds the row would need the avoided one inside.
        only_beside = chains.depth > 2 and chains.n_modes == 2 and avoided == 1 - mode
        for first in range(position % n_literals, n_literals):
            position += 1
            spent = chains.exits[n_literals + first]
            if only_beside and holds(chains, first):
                continue
            if spent + bounds[first] < chains.below and (
                chains.depth > 2 or first == chains.always
            ):
                bound = _search_region(chains, first, mode, avoided, spent)
                bounds[first] = max(bounds[first], bound)
                if chains.below <= chains.enough or chains.work > 0:
                    break
    chains.paused_at = position
    return position == end or chains.below <= chains.enough


@step_function
def gap_step(state: Pointer, row: Pointer, low: int, high: int) -> int:
    """`Oracle.gap`, or `DEFER` if the work ran out. From `resume_at` it goes on where it paused.

    The state is the log's. A first round proves the optimum, unless a witness is at the floor, and
    a second seeks the rival.
    """
    log = log_at(state)
    chains = chains_at(log.reader)
    witnesses = witnesses_at(chains.witnesses)
    start = chains.resume_at
    searches = chains.searches
    chains.resume_at = chains.paused_at = 0
    for index in range(chains.n_charged, log.n_rows):
        if chains.work > 0:
            return DEFER
        codes = pointer_to(log.codes, index * log.n_columns)
        charge(chains.witnesses, codes, log.labels[index], log.weights[index])
        chains.n_charged += 1
        chains.work += 8 * witnesses.count
    write_outcomes(log, row, chains.outcomes)
    low = max(low, 0)
    while True:
        rival = rank(chains.witnesses, row, 0, 0)
        least = witnesses.best_loss
        if rival - chains.floor <= low:
            chains.answered_at_once += chains.searches == searches
            return rival - least
        if not tally_singles(chains):
            return DEFER
        proven = least == chains.floor
        chains.below = known = min(rival, least + high) if proven else least
        chains.enough = chains.floor + (low if proven else 0)
        finished = _search(chains, witnesses.best_label if proven else NO_LABEL, start)
        if chains.below < known:
            keep(chains.witnesses, row, known, 0)
        if not finished:
            return DEFER
        if proven:
            return chains.below - least
        chains.floor = chains.below
        start = 0
