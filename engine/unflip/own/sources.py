"""The source files that a user's module stands on. Their imports are read, never run."""

import ast
import contextlib
import functools
import importlib.util
import sys
import sysconfig
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


@functools.cache
def _holds_installs(folder: Path) -> bool:
    return any(folder.glob("*.dist-info"))


def _is_installed(name: str, path: Path) -> bool:
    """Whether pip put this module's file there, or it is Python's or ours."""
    depth = min(name.count(".") + (path.stem == "__init__"), len(path.parents) - 1)
    ours = name.partition(".")[0] == "unflip"
    return ours or str(path).startswith(_INSTALLED) or _holds_installs(path.parents[depth])


def is_library(module: Any) -> bool:
    """Whether a module is installed, and not one of the user's own files."""
    path = getattr(module, "__file__", None)
    return module.__name__ != "__main__" and (
        not path or _is_installed(module.__name__, Path(path))
    )


@functools.lru_cache(maxsize=4096)
def _imported(source: bytes, package: str) -> list[str]:
    """All that the source may import, at any depth of its code."""
    names: list[str] = []
    with contextlib.suppress(SyntaxError, ValueError):  # compiled code has no source to read
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                names += [each.name for each in node.names]
            elif isinstance(node, ast.ImportFrom):
                above = package.rsplit(".", node.level - 1)[0] if node.level else ""
                module = ".".join(filter(None, (above, node.module)))
                names += [f"{module}.{each.name}" for each in node.names]
    return names


def _files(name: str) -> Iterator[tuple[str, Path]]:
    """The user's files that importing this name runs: its packages', and its own."""
    parts, folders = name.split("."), None
    for depth in range(1, len(parts) + 1):
        module = ".".join(parts[:depth])
        spec = getattr(sys.modules.get(module), "__spec__", None)
        with contextlib.suppress(ImportError, KeyError, ValueError):
            spec = spec or (
                PathFinder.find_spec(module, folders)
                if folders
                else importlib.util.find_spec(module)
            )
        if spec is None or (spec.has_location and _is_installed(module, Path(spec.origin))):
            return
        if spec.has_location:
            yield module, Path(spec.origin)
        if not (folders := spec.submodule_search_locations):
            return


def source_files(module: Any) -> dict[str, bytes]:
    """By name: a module's, and those of the user's modules that it imports, however indirectly."""
    path, name = Path(getattr(module, "__file__", None) or ""), module.__name__
    found, waiting = dict[str, bytes](), [(getattr(module.__spec__, "name", name), path)]
    while waiting:
        name, path = waiting.pop()
        if name not in found and path.is_file():
            found[name] = source = path.read_bytes().replace(b"\r\n", b"\n")
            package = name if path.stem == "__init__" else name.rpartition(".")[0]
            waiting += [file for each in _imported(source, package) for file in _files(each)]
    return found


def sources(module: Any) -> list[bytes]:
    return sorted(source_files(module).values())
