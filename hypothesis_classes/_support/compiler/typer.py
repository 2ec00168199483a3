"""Type inference that answers a question once, and compiles nothing for `min`, `max` or `int`."""

import operator
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import errors, typeinfer, typing
from numba.core.imputils import lower_builtin
from numba.core.target_extension import target_override
from numba.core.typing.context import CallStack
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


class _Variables(typeinfer.TypeVarMap):  # type: ignore[misc]
    """Notes each variable that is looked up, with the type that it had then."""

    met: dict[Any, Any]

    def __getitem__(self, name: str) -> Any:
        variable = super().__getitem__(name)
        self.met.setdefault(variable, variable.type)
        return variable


class _Constraints(typeinfer.ConstraintNetwork):  # type: ignore[misc]
    """Applies a constraint again only if a type that it met has changed."""

    def __init__(self) -> None:
        super().__init__()
        self._settled: dict[int, dict[Any, Any]] = {}

    def propagate(self, inferrer: Any) -> list[Exception]:
        failures: list[Exception] = []
        for constraint in self.constraints:
            met = self._settled.get(id(constraint))
            if met is not None and all(each.type is kind for each, kind in met.items()):
                continue
            met = inferrer.typevars.met = {}
            try:
                constraint(inferrer)
            except (errors.ForceLiteralArg, errors.TypingError) as failure:
                failures.append(failure)  # which a later sweep may know enough to avoid
                continue
            if not any(isinstance(kind, types.RecursiveCall) for kind in met.values()):
                # Setting its own result is no reason to run again.
                result = getattr(constraint, "target", None), getattr(constraint, "dst", None)
                self._settled[id(constraint)] = {
                    each: each.type if each.var in result else kind for each, kind in met.items()
                }
        inferrer.typevars.met = {}
        return failures


class _CallStack(CallStack):  # type: ignore[misc]
    def register(self, target: Any, inferrer: Any, *call: Any) -> Any:
        """The one place where Numba shows a new inferrer before it starts."""
        inferrer.constraints, inferrer.typevars = _Constraints(), _Variables()
        inferrer.typevars.met, inferrer.typevars.context = {}, inferrer.context
        return super().register(target, inferrer, *call)


class Typer(typing.Context):  # type: ignore[misc]
    def __init__(self, target_name: str) -> None:
        super().__init__()
        self.callstack, self._target_name = _CallStack(), target_name

    def refresh(self) -> None:
        with target_override(self._target_name):  # or a template would load all of the CPU's
            super().refresh()

    def _insert_global(self, value: Any, kind: Any) -> None:
        if type(kind) is types.Function:
            first = (_IN_PLACE[value],) if value in _IN_PLACE else ()
            kind = _Function(first + kind.templates)
        super()._insert_global(value, kind)
