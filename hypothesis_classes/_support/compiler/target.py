"""Joins the parts through Numba's interface for new targets, so its overloads use them too."""

import copy
import functools
import gc
import importlib
from collections.abc import Callable
from typing import Any

import numba
from numba import types
from numba.core import cpu, dispatcher, errors, target_extension
from numba.core.ccallback import CFunc
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUTarget, cpu_target
from numba.core.runtime import rtsys
from numba.core.runtime.context import NRTContext

from .library import LazyLibrary
from .pipeline import Pipeline
from .typer import Typer

_BASICS = (
    "core.optional",
    "cpython.builtins",
    "cpython.hashing",  # defines symbols that a kernel from the cache may need
    "cpython.iterators",
    "cpython.mathimpl",
    "cpython.numbers",
    "cpython.rangeobj",
    "cpython.slicing",
    "cpython.tupleobj",
    "np.arrayobj",
    "np.npyimpl",
)


class _Target(target_extension.CPU):  # type: ignore[misc]
    pass


@functools.cache
def _load_basics() -> tuple[Any, ...]:
    """Import the parts of Numba for loops, numbers and arrays. The rest is slow to load."""
    for name in _BASICS:
        importlib.import_module(f"numba.{name}")
    rtsys.initialize(cpu_target.target_context)
    return numba.cpython.mathimpl.registry, numba.np.npyimpl.registry


@functools.cache
def _load_the_rest() -> None:
    cpu_target.target_context.load_additional_registries()


def _compile(compiler: Any, attempt: Callable[[], Any]) -> Any:
    """Compile with the basics or, failing that, with all of Numba.

    Garbage collection waits, since it would walk the compiler's live objects many times.
    """
    with global_compiler_lock:
        collecting, complete = gc.isenabled(), _load_the_rest.cache_info().currsize
        try:
            gc.disable()
            try:
                return attempt()
            except (errors.NumbaError, NotImplementedError):
                if complete:
                    raise
            _load_the_rest()
            compiler._failed_cache.clear()
            Kernel.targetdescr.typing_context.callstack._fail_cache.clear()
            return attempt()
        finally:
            if collecting:
                gc.enable()


class _Context(cpu.CPUContext):  # type: ignore[misc]
    """Shares the CPU target's tables and engine, so each can call what the other compiled."""

    def __init__(self, typer: Typer) -> None:
        self.__dict__.update(vars(cpu_target.target_context))
        self.typing_context, self.target, self.target_name = typer, _Target, __name__
        self.cached_internal_func: dict[object, Any] = {}
        self._internal_codegen = copy.copy(self.codegen())
        self._internal_codegen._library_class = LazyLibrary

    @property
    def nrt(self) -> Any:
        """Not cached, since a copy of the context may differ in `enable_nrt`."""
        return NRTContext(self, self.enable_nrt)

    def load_additional_registries(self) -> None:
        # An intrinsic adds to a registry when it is typed.
        for registry in *_load_basics(), *self._registries:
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
        return Typer(__name__)

    @functools.cached_property
    def target_context(self) -> _Context:
        return _Context(self.typing_context)


class Kernel(dispatcher.Dispatcher):
    """A function that is compiled for each set of argument types that it meets."""

    _compiler: Any
    targetdescr = _Descriptor(__name__)

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        options = {"nopython": True, "no_cfunc_wrapper": True} | options
        super().__init__(function, targetoptions=options, pipeline_class=Pipeline)

    @property
    def _numba_type_(self) -> Any:
        """What another kernel calls: a form with no wrapper, and no machine code of its own."""
        return types.Dispatcher(self if self._is_inner else self._inner_form)

    @property
    def _is_inner(self) -> bool:
        return bool(self.targetoptions.get("no_cpython_wrapper"))

    @functools.cached_property
    def _inner_form(self) -> "Kernel":
        return Kernel(self.py_func, **self.targetoptions, no_cpython_wrapper=True)

    def compile(self, signature: Any) -> Any:
        return _compile(self._compiler, functools.partial(super().compile, signature))

    def add_overload(self, compiled: Any) -> None:
        if self._is_inner:
            self.overloads[compiled.signature.args] = compiled
        else:
            super().add_overload(compiled)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Take a constant argument as any other of its type, which saves a compilation."""
        return super().get_call_template([types.unliteral(kind) for kind in args], kws)


class _Overload(Kernel):
    """The body of an overload, which may have asked for a constant's value."""

    get_call_template = dispatcher.Dispatcher.get_call_template


class Step(CFunc):
    """A function of one signature that is called at its address."""

    _compiler: Any
    _targetdescr = Kernel.targetdescr

    def __init__(self, function: Callable[..., Any], signature: Any, **options: Any) -> None:
        super().__init__(function, (signature.args, signature.return_type), {}, options, Pipeline)

    def compile(self) -> None:
        _compile(self._compiler, super().compile)


def _compile_overload(**options: Any) -> Callable[..., Kernel]:
    options["no_cpython_wrapper"] = True
    return functools.partial(_Overload, **options)


target_extension.target_registry[__name__] = _Target
target_extension.dispatcher_registry[_Target] = Kernel
target_extension.jit_registry[_Target] = _compile_overload
