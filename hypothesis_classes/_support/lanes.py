"""Vectors of eight int64, and raw addresses, for use inside kernels.

The search runs millions of loops of a dozen vectors each, too short for the auto-vectoriser.
LLVM maps these operations to whatever the processor has. A mask is an integer, one bit a lane.
"""

import operator
from collections.abc import Callable
from ctypes import addressof, c_char
from math import prod
from typing import Any

import numpy as np
from llvmlite.ir import FunctionType, IntType, IRBuilder, VectorType, VoidType
from numba.extending import intrinsic, models, overload, register_model
from numba.types import CPointer, Type, int64

from .records import pointer_cast
from .types import IntArray

LANES = 8
_NO_BYTES = c_char * 0
_WORD = IntType(64)
_VECTOR = VectorType(_WORD, LANES)
_MASK = VectorType(IntType(1), LANES)


class _LanesType(Type):  # type: ignore[misc]
    """Numba's type for a vector."""


register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
_lanes = _LanesType("int64x8")
_int = int64
_pointer = CPointer(int64)


def lane_operation(signature: Any, emit: Callable[..., Any]) -> Any:
    """An intrinsic whose code is ``emit(builder, *arguments)``."""
    typed = signature, lambda _context, builder, _signature, values: emit(builder, *values)
    # Numba reads the number of arguments from the function that it is given.
    by_arity = (
        lambda _: typed,
        lambda _, a: typed,
        lambda _, a, b: typed,
        lambda _, a, b, c: typed,
    )
    return intrinsic(by_arity[len(signature.args)])


def _vector_at(builder: Any, pointer: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [index]), _VECTOR.as_pointer())


def _short_loop(builder: Any) -> Any:
    """Emit nothing, as assembly: LLVM neither unrolls nor vectorises a loop that holds any."""
    builder.asm(FunctionType(VoidType(), []), "", "", [], side_effect=True)
    return _WORD(0)


def _load(builder: Any, pointer: Any, index: Any) -> Any:
    _short_loop(builder)
    return builder.load(_vector_at(builder, pointer, index), align=8)


def _store(builder: Any, pointer: Any, index: Any, vector: Any) -> Any:
    builder.store(vector, _vector_at(builder, pointer, index), align=8)
    return vector


def _splat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), value, _WORD(0))
    return builder.shuffle_vector(first, first, VectorType(IntType(32), LANES)(None))


def _where(builder: Any, mask: Any, yes: Any, no: Any) -> Any:
    return builder.select(builder.bitcast(builder.trunc(mask, IntType(LANES)), _MASK), yes, no)


def _equal(builder: Any, left: Any, right: Any) -> Any:
    mask = builder.bitcast(builder.icmp_signed("==", left, right), IntType(LANES))
    return builder.zext(mask, _WORD)


def _from_llvm(name: str, signature: Any) -> Any:
    """One of LLVM's own operations on vectors."""
    result = _VECTOR if signature.return_type == _lanes else _WORD
    kind = FunctionType(result, [_VECTOR] * len(signature.args))
    return lane_operation(
        signature, lambda b, *values: b.call(b.module.declare_intrinsic(name, fnty=kind), values)
    )


def _overload_operator(name: str) -> None:
    """Let an operator work lane by lane. Python and LLVM's builder know it by the same name."""
    operation = lane_operation(_lanes(_lanes, _lanes), getattr(IRBuilder, name))

    def choose(left, right):  # type: ignore[no-untyped-def]  # Numba compares the annotations
        return (lambda left, right: operation(left, right)) if left == right == _lanes else None

    overload(getattr(operator, name))(choose)


for _name in "add", "sub", "mul", "and_":
    _overload_operator(_name)

# In kernels only. `load` and `store` take a pointer and an offset in words. `splat` repeats a
# number, and `where` picks lanes by a mask, such as `equal` gives. `larger` and `smaller` work lane
# by lane, and `largest` and `smallest` across the lanes.
load = lane_operation(_lanes(_pointer, _int), _load)
store = lane_operation(_lanes(_pointer, _int, _lanes), _store)
splat = lane_operation(_lanes(_int), _splat)
where = lane_operation(_lanes(_int, _lanes, _lanes), _where)
equal = lane_operation(_int(_lanes, _lanes), _equal)
larger = _from_llvm("llvm.smax.v8i64", _lanes(_lanes, _lanes))
smaller = _from_llvm("llvm.smin.v8i64", _lanes(_lanes, _lanes))
largest = _from_llvm("llvm.vector.reduce.smax.v8i64", _int(_lanes))
smallest = _from_llvm("llvm.vector.reduce.smin.v8i64", _int(_lanes))
summed = _from_llvm("llvm.vector.reduce.add.v8i64", _int(_lanes))
bit_counts = _from_llvm("llvm.ctpop.v8i64", _lanes(_lanes))
lowest_bit = lane_operation(_int(_int), lambda b, word: b.cttz(word, IntType(1)(0)))
# In the body of a loop of a few turns, whose set-up would cost more than unrolling saves.
short_loop = lane_operation(_int(), _short_loop)
# The int64s at an address.
at = pointer_cast(_pointer)


def padded(n_tests: int) -> int:
    """The lanes for that many tests and one more, which every row passes."""
    return (n_tests // LANES + 1) * LANES


def aligned(*shape: int, zeroed: bool = True) -> IntArray:
    """An array that starts on a vector's boundary. A large one takes memory as it is written."""
    size = prod(shape)
    spare = (np.zeros if zeroed else np.empty)(size + LANES, np.int64)
    start = -address_of(spare) // 8 % LANES
    return spare[start : start + size].reshape(shape)


def address_of(array: Any) -> int:
    """Where a writable array starts. The caller keeps it alive while a kernel may look there."""
    return addressof(_NO_BYTES.from_buffer(array))  # a third of the time of `array.ctypes`
