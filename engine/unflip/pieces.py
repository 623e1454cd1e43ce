"""Numba's compiler, for the pieces of kernels.

Numba assembles every function, though a piece only ever runs inside a kernel, where it is assembled
again. Leaving that out saves an eighth of the time, and the kernels' code is the same.
"""

from typing import Any

from llvmlite import binding
from numba.core import codegen, compiler


class _PieceLibrary(codegen.JITCodeLibrary):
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
