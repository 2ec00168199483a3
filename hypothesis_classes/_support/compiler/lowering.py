"""From Numba's typed IR to LLVM's, leaving out what LLVM would only have to remove."""

from typing import Any

from llvmlite.ir import MDValue
from numba.core import cgutils, ir, lowering, typed_passes
from numba.core.analysis import compute_cfg_from_blocks
from numba.core.compiler_machinery import register_pass

# Expressions whose arrays are, or are views of, ones that exist already.
_VIEWS = {"cast", "getattr", "getitem", "static_getitem", "build_tuple", "exhaust_iter"}
_VIEWS |= {"getiter", "iternext", "pair_first"}


def _counted(context: Any, kind: Any) -> bool:
    return bool(context.data_model_manager[kind].contains_nrt_meminfo())


def _owns_arrays(state: Any) -> bool:
    """Whether a function may make, store or return an array. If not, its caller keeps all alive."""

    def counted(value: Any) -> bool:
        return isinstance(value, ir.Var) and _counted(state.targetctx, state.typemap[value.name])

    def owns(line: Any) -> bool:
        if isinstance(line, ir.Assign) and isinstance(line.value, ir.Expr):
            is_view = line.value.op in _VIEWS and not counted(line.value._kws.get("index"))
            return counted(line.target) and not is_view
        return not isinstance(line, ir.Assign) and counted(getattr(line, "value", None))

    return any(owns(line) for block in state.func_ir.blocks.values() for line in block.body)


class _Lower(lowering.Lower):  # type: ignore[misc]
    def pre_lower(self) -> None:
        super().pre_lower()
        back_edges = compute_cfg_from_blocks(self.blocks)._back_edges
        self._loop_ends = {id(self.blocks[source]) for source, _ in back_edges}

    def post_block(self, block: Any) -> None:
        """Bar unrolling a loop of unknown length, which multiplies the code and gains nothing."""
        super().post_block(block)
        if id(block) in self._loop_ends:
            hint = self.module.add_metadata(["llvm.loop.unroll.runtime.disable"])
            loop = MDValue(self.module, [], name=str(len(self.module.metadata)))
            loop.operands = loop, hint  # LLVM knows a loop by a node that names itself
            self.builder.block.terminator.set_metadata("llvm.loop", loop)

    def alloca_lltype(self, name: str, lltype: Any, datamodel: Any = None) -> Any:
        """Numba's measures each variable for a debugger, by parsing a module."""
        return cgutils.alloca_once(self.builder, lltype, name=name)

    def storevar(self, value: Any, name: str, argidx: int | None = None) -> None:
        if name in self._singly_assigned_vars or self._is_counted(name):
            super().storevar(value, name, argidx)
        else:
            self.builder.store(value, self.getvar(name))

    def delvar(self, name: str) -> None:
        if self._is_counted(name):
            super().delvar(name)

    def _is_counted(self, name: str) -> bool:
        return bool(self.context.enable_nrt) and _counted(self.context, self.typeof(name))


@register_pass(mutates_CFG=True, analysis_only=False)
class Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
    """Counts references only in a function that owns an array."""

    _name = f"{__name__}.lowering"
    lowering_class = _Lower

    def run_pass(self, state: Any) -> Any:
        owns = _owns_arrays(state)
        state.targetctx = state.targetctx.subtarget(enable_nrt=owns)
        if owns:
            typed_passes.IRLegalization().run_pass(state)  # marks where each variable dies
        return super().run_pass(state)
