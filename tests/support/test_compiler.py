"""Our Numba target gives the CPU target's answers with less work, and leaves that target alone."""

import gc
import math
import sys

import numba
import numpy as np
import pytest
from numba.core import event
from numba.core.errors import TypingError

from hypothesis_classes._support import inner_kernel
from hypothesis_classes._support.compiler import Kernel

NUMBERS = [
    (-3, 2**62 + 1),
    (np.uint16(65535), -1),
    (np.uint64(2**63 + 1), np.uint64(1)),
    (np.int32(-7), np.uint8(200)),
    (True, False),
    (-2.5, 1),
    (1.5, math.nan),
    (np.float32(-0.0), 0.0),
]


def extremes(a, b):
    return min(a, b), max(a, b), min(b, a), max(b, a, 0), int(a)


def test_min_max_and_int_have_numbas_types_and_values():
    ours, theirs = Kernel(extremes), numba.njit(extremes)
    for pair in NUMBERS:
        assert repr(ours(*pair)) == repr(theirs(*pair))
    assert ours.nopython_signatures == theirs.nopython_signatures


def test_a_callee_is_compiled_once_and_has_no_machine_code_of_its_own():
    @inner_kernel
    def clipped(value, most):
        return int(min(value, most))

    caller = Kernel(lambda value: clipped(value, 1) + clipped(value, 2) + clipped(3, value))
    with event.install_recorder("numba:compile") as recorder:
        assert caller(7) == 6
    assert [e.data["dispatcher"] for _, e in recorder.buffer if e.is_start] == [caller, clipped]
    assert not any(each.library._finalized for each in clipped.overloads.values())
    with pytest.raises(TypeError, match="only a kernel can call"):
        clipped(1, 2)


def test_a_kernel_that_a_kernel_calls_gets_no_wrapper_for_it():
    callee = Kernel(lambda value: value + 1)
    assert Kernel(lambda value: 2 * callee(value))(1) == 4
    assert not callee.signatures
    assert callee(1) == 2


def test_a_type_that_widens_late_reaches_all_that_depends_on_it():
    def chain(count):
        a = b = c = 1
        for _ in range(count):
            c, b, a = b + 0, a + 0, a / 2
        return c

    assert Kernel(chain)(3) == chain(3) == 0.5


@inner_kernel
def last_of_tail(values):
    tail = values[1:]
    return tail[-1]


@inner_kernel
def tail_of(values):
    return values[1:]


def borrows(values):
    return last_of_tail(values) + last_of_tail(values[:2])


def returns_a_view(values):
    return values[1:]


def gets_a_view(values):
    return last_of_tail(tail_of(values))


def assigns_an_overlap(values):
    values[1:] = values[:-1]
    return values[2]


def picks_rows(values):
    return values[values][1]


def allocates(values):
    kept = np.zeros(3, np.int64)
    for value in values:
        made = np.full(3, value)
        kept = made if last_of_tail(made) == 2 else kept
    return kept


@pytest.mark.parametrize(
    "function", [borrows, returns_a_view, gets_a_view, assigns_an_overlap, picks_rows, allocates]
)
def test_arrays_live_just_as_long_as_they_are_used(function):
    expected = {borrows: 4, returns_a_view: [1, 2, 3], gets_a_view: 3, allocates: [2, 2, 2]}
    compiled, values = Kernel(function), np.arange(4)
    compiled(values.copy())
    references = sys.getrefcount(values)
    result = compiled(values)
    assert np.array_equal(result, expected.get(function, 1))
    assert sys.getrefcount(values) == references + (function is returns_a_view)
    del result
    assert sys.getrefcount(values) == references


def test_the_two_targets_take_turns_on_the_same_overloads():
    def total(values):
        return np.zeros(2, values.dtype).sum() + values.sum() + max(values[0], values[1])

    values = np.array([1, 2], np.int16)
    for compiler in Kernel, numba.njit, Kernel, numba.njit:
        compiled = compiler(total)
        assert compiled(values) == 5
    libraries = [compiled.overloads[compiled.signatures[0]].library]
    for library in libraries:
        libraries += library._linking_libraries
    assert len(libraries) > 3
    assert {type(library).__module__ for library in libraries} == {"numba.core.codegen"}


@pytest.mark.parametrize("collecting", [False, True])
def test_a_failed_compilation_leaves_garbage_collection_as_it_was(collecting):
    (gc.enable if collecting else gc.disable)()
    try:
        with pytest.raises(TypingError):
            Kernel(lambda value: value.nothing)(1)
        assert gc.isenabled() == collecting
    finally:
        gc.enable()
