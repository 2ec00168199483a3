"""Numba's passes, less those that a kernel has no use for."""

from types import CodeType
from typing import Any

from numba.core import compiler, typed_passes, untyped_passes

from .lowering import Lowering

_LEFT_OUT = {
    typed_passes.NopythonRewrites,  # fuses arithmetic on whole arrays, where kernels have loops
    typed_passes.AnnotateTypes,  # for `inspect_types`
    typed_passes.DumpParforDiagnostics,
    typed_passes.IRLegalization,  # `Lowering` runs it where it is needed
}
_FOR_CLOSURES = {untyped_passes.InlineClosureLikes, untyped_passes.MakeFunctionToJitFunction}


class Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        closures = any(isinstance(each, CodeType) for each in self.state.func_id.code.co_consts)
        left_out = _LEFT_OUT if closures else _LEFT_OUT | _FOR_CLOSURES
        manager.passes = [
            (Lowering if kind is typed_passes.NativeLowering else kind, description)
            for kind, description in manager.passes
            if kind not in left_out
        ]
        manager.finalize()
        return [manager]
