"""Records of named 64-bit fields, which kernels and Python both use as attributes.

A field is declared as an `int` or as a pointer. Python sees a pointer as its address.
"""

from collections.abc import Callable
from ctypes import Structure, c_int64, sizeof
from inspect import get_annotations
from typing import Annotated, Any, TypeVar

import numpy as np
from numba.extending import intrinsic, models, register_model
from numba.types import CPointer, Integer, Record, int32, int64, uint8

from .types import IntArray, Pointer

R = TypeVar("R")
_WORDS = CPointer(int64)
# A field that is a plain `Pointer` points to int64.
BytePointer = Annotated[Pointer, "uint8"]
Int32Pointer = Annotated[Pointer, "int32"]
_FIELD_TYPES = {
    int: int64,
    Pointer: _WORDS,
    BytePointer: CPointer(uint8),
    Int32Pointer: CPointer(int32),
}


class _RecordType(Record):  # type: ignore[misc]
    dtype = np.dtype("V")  # Numba would ask NumPy for one, and NumPy has no pointers


register_model(_RecordType)(models.RecordModel)


def c_record(declared: type[R]) -> type[R]:
    """Make a C structure of a class's fields, after those of its base. It refuses any other."""
    hints = getattr(declared, "_hints", {}) | get_annotations(declared)
    fields = [(name, c_int64) for name in hints]
    members = {"__module__": __name__, "__slots__": (), "_fields_": fields, "_hints": hints}
    return type(declared.__name__, (Structure,), members)


def pointer_cast(target: Any, offset: int = 0) -> Callable[[Any], Any]:
    """An intrinsic for C's ``(target) (start + offset)``, where a record is its own pointer.

    `start` is an address or a pointer to int64, and the offset then counts words; or it is a
    record, and the offset counts records.
    """

    def define(_typing_context: Any, start: Any) -> Any:
        is_address = isinstance(start, Integer)

        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            (pointer,) = arguments
            if is_address:
                pointer = builder.inttoptr(pointer, context.get_value_type(_WORDS))
            pointer = builder.gep(pointer, [context.get_constant(int64, offset)])
            return builder.bitcast(pointer, context.get_value_type(target))

        return target(int64 if is_address else start), generate

    return intrinsic(define)  # type: ignore[no-any-return]


def viewer(kind: type[R], offset: int = 0) -> Callable[[Pointer | int], R]:
    """An intrinsic that gives the record `offset` words past an address or a pointer."""
    fields = [
        (name, {"type": _FIELD_TYPES[hint], "offset": 8 * index})
        for index, (name, hint) in enumerate(kind._hints.items())  # type: ignore[attr-defined]
    ]
    return pointer_cast(_RecordType(fields, 8 * len(fields), True), offset)


# In kernels only: a pointer to a record, as a step takes its state, or to what follows it.
start_of = pointer_cast(_WORDS)
end_of = pointer_cast(_WORDS, 1)


def words_in(kind: Any) -> int:
    """The size of a record."""
    return sizeof(kind) // 8


def record_in(words: IntArray, kind: type[R]) -> R:
    """In Python: the record at the start of an array, which it keeps alive."""
    return kind.from_buffer(words)  # type: ignore[attr-defined,no-any-return]


def field_in(rows: IntArray, kind: type, name: str) -> IntArray:
    """In Python: a view of one field of the records at the start of each row of an array."""
    return rows[:, getattr(kind, name).offset // 8]
