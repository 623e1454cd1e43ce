"""How kernels are compiled and cached.

Kernels are serial, release the GIL and never allocate: callers pass every array in. That lets
them run without Numba's reference counts, which would cost more than a small row does.
"""

import functools
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from filelock import FileLock
from llvmlite import binding
from numba import extending, types
from numba.core.compiler_lock import global_compiler_lock
from platformdirs import user_cache_path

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


@functools.cache
def cache_folder() -> Path | None:
    """The folder for this build's machine code, or None if it cannot be written.

    Numba would miss a change to a callee in another file, or to bounds checking, so the
    folder's name is a digest of every kernel file and of those settings.
    """
    build = (numba.__version__, numba.config.BOUNDSCHECK, numba.config.CPU_NAME, CPU_FEATURES)
    digest = hashlib.sha256(repr(build).encode())
    for path in sorted(Path(__file__).parent.rglob("*.py")):
        source = path.read_bytes()
        if b"from unflip.compiling import" in source:
            digest.update(source)
    folder = Path(numba.config.CACHE_DIR or user_cache_path("unflip")) / digest.hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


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
    folder = cache_folder()
    if folder is None:
        return dispatcher
    theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        dispatcher.enable_caching()
    finally:
        numba.config.CACHE_DIR = theirs
    compile_unlocked = dispatcher.compile

    def compile_locked(signature: Any) -> Any:
        # Two processes that write one kernel's cache at once can corrupt it.
        with global_compiler_lock, FileLock(folder / "compile.lock", is_singleton=True):
            return compile_unlocked(signature)

    dispatcher.compile = compile_locked
    return dispatcher


def inline(function: Function) -> Function:
    """A piece of a kernel. It has no Python entry point: call it from kernels only."""
    return _dispatcher(function, _INLINE)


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
