"""Machine code on disk. It is only a convenience: what cannot be read is compiled again.

Numba's own cache shares an index between writers, so it needs a lock, and it runs damaged code.
Here each compiled function is one file with a checksum, which appears whole or not at all.
"""

import contextlib
import functools
import gzip
import hashlib
import os
import pickle
import sys
import uuid
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, compiler, serialize
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

_ALSO_COMPILED = ("compiling.py", "rates.py")  # they shape the code too


@functools.cache
def cache_folder() -> Path:
    """The folder for this build's machine code.

    A kernel holds its callees from other files, so the name is a digest of every kernel file.
    """
    options = numba.config.BOUNDSCHECK, int(numba.config.OPT)
    build = (sys.version, numba.__version__, llvmlite.__version__, options)
    digest, package = hashlib.sha256(repr(build).encode()), Path(__file__).parents[1]
    for path in sorted(package.rglob("*.py")):
        source = path.read_bytes()
        if b"\nfrom unflip.jit.compiling import" in source or path.name in _ALSO_COMPILED:
            digest.update(source)
    return Path(numba.config.CACHE_DIR or user_cache_path("unflip")) / digest.hexdigest()[:16]


class KernelCache(caching.NullCache):
    """One kernel's machine code, for each signature and processor."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"

    def _path(self, signature: Any, codegen: Any) -> Path:
        digest = hashlib.sha256(repr((signature, codegen.magic_tuple())).encode()).hexdigest()
        return cache_folder() / f"{self._name}-{digest[:16]}.gz"

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # stored code needs no more of the slow `context.refresh()`
        try:
            packed = self._path(signature, context.codegen()).read_bytes()
            parts = pickle.loads(gzip.decompress(packed))
        except (OSError, EOFError, zlib.error):
            return None
        return compiler.CompileResult._rebuild(context, *parts)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses that hold in this process alone
            return
        path = self._path(signature, compiled.codegen)
        draft = path.with_name(f"{uuid.uuid4().hex}.draft")
        with contextlib.suppress(OSError):
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(gzip.compress(serialize.dumps(compiled._reduce()), 0))
                os.replace(draft, path)
            finally:
                draft.unlink(missing_ok=True)
