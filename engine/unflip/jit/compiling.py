"""How kernels are compiled.

Kernels are serial, release the GIL and never allocate: callers pass every array in. That lets
them run without Numba's reference counts, which would cost more than a small row does.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite import binding
from numba import extending, types

from unflip.jit.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

unsigned: Any = np.uint64  # an unsigned index skips Numba's wrap-around for negative ones
signed: Any = np.int64

CPU_FEATURES: str = (
    binding.get_host_cpu_features().flatten()
    if numba.config.CPU_FEATURES is None
    else numba.config.CPU_FEATURES
)
HAS_VECTOR_POPCOUNT = "+avx512vpopcntdq" in CPU_FEATURES
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_INLINE = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True}
_implementations: dict[Callable[..., Any], dict[type, Callable[..., Any]]] = {}


def _dispatcher(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """A Numba function that is not compiled anew for each literal argument."""
    dispatcher = numba.njit(**options)(function)
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, keywords: template(
        tuple(types.unliteral(arg) for arg in args), keywords
    )
    return dispatcher


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. Callable from Python and from other kernels."""
    dispatcher = _dispatcher(function, _OPTIONS)
    dispatcher._cache = KernelCache(function)
    return dispatcher


def inline(function: Function) -> Function:
    """A piece of a kernel. It has no Python entry point: call it from kernels only."""
    return _dispatcher(function, _INLINE)


def subroutine(function: Function) -> Function:
    """A piece that is too large to copy into each place that calls it."""
    return _dispatcher(function, {**_INLINE, "forceinline": False})


def intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    """A piece of a kernel that is written in LLVM's terms."""
    return extending.intrinsic(function)


def generic(declaration: Function) -> Function:
    """Declare a piece of a kernel that is chosen by its first argument's named-tuple class."""
    table = _implementations[declaration] = {}
    extending.overload(declaration, jit_options=_INLINE, strict=False)(
        lambda *args: table[args[0].instance_class]
    )
    return declaration


def implements(declaration: Callable[..., Any], kind: type) -> Callable[[Function], Function]:
    """Give a `generic` function its body for one named-tuple class."""

    def register(function: Function) -> Function:
        _implementations[declaration][kind] = function
        return function

    return register
