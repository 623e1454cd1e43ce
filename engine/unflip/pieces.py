"""Numba's compiler, for the pieces of kernels.

Numba optimises and assembles every function. But a piece only ever runs inside a kernel, where both
are done again, so leaving them out saves a quarter of the time and costs no speed.
"""

from typing import Any

from llvmlite import binding
from numba.core import codegen, compiler


class _PieceLibrary(codegen.JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """Left to the kernel."""

    def _finalize_final_module(self) -> None:
        """Keep the code for kernels to link. Assemble only the variable that Numba will set."""
        self._finalized = True
        whole = self._get_module_for_linking()
        kept = (str(each) for each in whole.global_variables if "NumbaEnv" in each.name)
        self._final_module = binding.parse_assembly("\n".join(kept))
        self._final_module.triple = whole.triple
        super()._finalize_final_module()


class PieceCompiler(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _PieceLibrary(self.state.targetctx.codegen(), function.__name__)
        return super().compile_extra(function)
