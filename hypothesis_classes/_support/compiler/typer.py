"""Type inference that answers a question once, and compiles nothing for `min`, `max` or `int`."""

import operator
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import typing
from numba.core.imputils import lower_builtin
from numba.core.typing.templates import AbstractTemplate
from numba.extending import models, register_model


class _Function(types.Function):  # type: ignore[misc]
    """Remembers its signatures. Numba tries every template again at each use, in each sweep."""

    def __init__(self, templates: Any) -> None:
        super().__init__(templates)
        self._known: dict[object, Any] = {}

    def augment(self, other: Any) -> Any:
        return _Function(self.templates + other.templates)

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        key = tuple(args), tuple(dict(kws).items())
        if key not in self._known:
            signature = super().get_call_type(context, args, kws)
            self._known[key] = signature, self._impl_keys[signature.args]
        signature, self._impl_keys[signature.args] = self._known[key]
        return signature


register_model(_Function)(models.OpaqueModel)


def _in_place(builtin: Any, result: Callable[..., Any], emit: Callable[..., Any]) -> type:
    """A template for a builtin on real numbers, whose code is emitted where it is called."""
    lower_builtin(emit, types.VarArg(types.Any))(emit)

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = builtin
        # This ranks it above Numba's own, which are for any target.
        metadata = {"target": "cpu"}  # noqa: RUF012

        def generic(self, args: Any, kws: Any) -> Any:
            real = all(
                isinstance(kind, types.Integer | types.Float | types.Boolean) for kind in args
            )
            kind = result(self.context, args) if real and not kws else None
            return kind and kind(*args)

        def get_impl_key(self, _signature: Any) -> Any:
            return emit

    return Template


def _extreme(builtin: Any, beats: Any) -> type:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        from numba.cpython.builtins import do_minmax

        return do_minmax(context, builder, signature.args, values, beats)

    return _in_place(
        builtin, lambda typer, args: typer.unify_types(*args) if args[1:] else None, emit
    )


def _integer_type(_typer: Any, args: Any) -> Any:
    if len(args) != 1:
        return None
    return args[0] if isinstance(args[0], types.Integer) else types.intp


def _cast(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return context.cast(builder, values[0], signature.args[0], signature.return_type)


# Numba compiles a function for each of these and each set of types. The results are the same.
_IN_PLACE = {
    min: _extreme(min, operator.lt),
    max: _extreme(max, operator.gt),
    int: _in_place(int, _integer_type, _cast),
}


class Typer(typing.Context):  # type: ignore[misc]
    def _insert_global(self, value: Any, kind: Any) -> None:
        if type(kind) is types.Function:
            first = (_IN_PLACE[value],) if value in _IN_PLACE else ()
            kind = _Function(first + kind.templates)
        super()._insert_global(value, kind)
