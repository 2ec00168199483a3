"""LLVM's part: optimise and generate machine code once, for a whole graph of calls.

Numba does both for every function, and then again inside each of its callers.
"""

from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.environment import lookup_environment


class LazyLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Stays plain LLVM IR, for callers to link, until its own machine code is asked for."""

    def add_linking_library(self, library: Any) -> None:
        self._linking_libraries.append(library)

    def _optimize_functions(self, ll_module: Any) -> None:
        """Early work pays only by pruning reference counts, which keep loops from vectorising."""
        ll_module.data_layout = self._codegen._data_layout
        if any(function.name == "NRT_decref" for function in ll_module.functions):
            for function in ll_module.functions:
                if not function.is_declaration:
                    passes, builder = self._codegen._function_pass_manager()
                    passes.run(function, builder)

    def finalize(self) -> None:
        self._codegen._check_llvm_bugs()
        self._link()
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)
        self._final_module.verify()
        self._finalize_final_module()
        for variable in self._final_module.global_variables:
            if (environment := lookup_environment(variable.name)) is not None:
                self._codegen.set_env(variable.name, environment)

    def _link(self) -> None:
        """Take in one private copy of every callee."""
        own = {function.name for function in self.get_defined_functions()}
        plain: list[Any] = [self]
        finished: list[Any] = []
        for caller in plain:
            for callee in caller._linking_libraries:
                found = finished if callee._finalized else plain
                if callee not in found:
                    found.append(callee)
        for library in plain[1:]:
            self._final_module.link_in(library._final_module, preserve=True)
        for function in self.get_defined_functions():
            if function.linkage == llvm.Linkage.external and function.name not in own:
                function.linkage = llvm.Linkage.internal
        for library in finished:  # last, as these give only what is called already
            self._final_module.link_in(library._get_module_for_linking(), preserve=True)
