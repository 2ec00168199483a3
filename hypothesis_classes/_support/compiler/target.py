"""Joins the parts through Numba's interface for new targets, so its overloads use them too."""

import contextlib
import copy
import functools
import gc
from collections.abc import Callable, Iterator
from typing import Any

from numba import types
from numba.core import cpu, dispatcher, target_extension
from numba.core.ccallback import CFunc
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUTarget, cpu_target
from numba.core.runtime.context import NRTContext

from .library import LazyLibrary
from .pipeline import Pipeline
from .typer import Typer


class _Target(target_extension.CPU):  # type: ignore[misc]
    pass


@functools.cache
def _load_numba() -> None:
    """Numba repeats these imports before each function, and at many a subscript."""
    cpu_target.target_context.load_additional_registries()


@contextlib.contextmanager
def _compiling() -> Iterator[None]:
    """Put off garbage collection, which would walk the compiler's live objects many times."""
    with global_compiler_lock:
        collecting = gc.isenabled()
        try:
            gc.disable()
            yield
        finally:
            if collecting:
                gc.enable()


class _Context(cpu.CPUContext):  # type: ignore[misc]
    """Shares the CPU target's tables and engine, so each can call what the other compiled."""

    def __init__(self, typer: Typer) -> None:
        vars(self).update(vars(cpu_target.target_context))
        self.typing_context, self.target, self.target_name = typer, _Target, __name__
        self.cached_internal_func: dict[object, Any] = {}
        self._internal_codegen = copy.copy(self.codegen())
        self._internal_codegen._library_class = LazyLibrary

    @property
    def nrt(self) -> Any:
        """Not cached, since a copy of the context may differ in `enable_nrt`."""
        return NRTContext(self, self.enable_nrt)

    def load_additional_registries(self) -> None:
        _load_numba()
        for registry in list(self._registries):  # an intrinsic adds to one when it is typed
            self.install_registry(registry)

    def get_executable(self, library: Any, fndesc: Any, env: Any) -> Any:
        """What Python calls; with no wrapper, only a key by which callers find the function."""
        defined = {function.name for function in library.get_defined_functions()}
        if library._finalized or fndesc.llvm_cpython_wrapper_name in defined:
            return super().get_executable(library, fndesc, env)

        def refuse(*_arguments: object) -> None:
            raise TypeError(f"only a kernel can call {fndesc.qualname}")

        return refuse


class _Descriptor(CPUTarget):  # type: ignore[misc]
    @functools.cached_property
    def typing_context(self) -> Typer:
        return Typer()

    @functools.cached_property
    def target_context(self) -> _Context:
        return _Context(self.typing_context)


class Kernel(dispatcher.Dispatcher):  # type: ignore[misc]
    """A function that is compiled for each set of argument types that it meets."""

    targetdescr = _Descriptor(__name__)

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        options = {"nopython": True, "no_cfunc_wrapper": True} | options
        super().__init__(function, targetoptions=options, pipeline_class=Pipeline)

    def compile(self, signature: Any) -> Any:
        with _compiling():
            return super().compile(signature)

    def add_overload(self, compiled: Any) -> None:
        if self.targetoptions.get("no_cpython_wrapper"):
            self.overloads[compiled.signature.args] = compiled
        else:
            super().add_overload(compiled)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Take a constant argument as any other of its type, which saves a compilation."""
        if not self.py_func.__module__.startswith("numba."):
            args = [types.unliteral(kind) for kind in args]
        return super().get_call_template(args, kws)


class Step(CFunc):  # type: ignore[misc]
    """A function of one signature that is called at its address."""

    _targetdescr = Kernel.targetdescr

    def __init__(self, function: Callable[..., Any], signature: Any, **options: Any) -> None:
        super().__init__(function, (signature.args, signature.return_type), {}, options, Pipeline)

    def compile(self) -> None:
        with _compiling():
            super().compile()


def _compile_overload(**options: Any) -> Callable[..., Kernel]:
    return functools.partial(Kernel, **options | {"no_cpython_wrapper": True})


target_extension.target_registry[__name__] = _Target
target_extension.dispatcher_registry[_Target] = Kernel
target_extension.jit_registry[_Target] = _compile_overload
