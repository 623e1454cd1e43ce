"""Users' paths, and writing files safely: whole or not at all, with text kept as text."""

import contextlib
import errno
import os
import re
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

# A spreadsheet would run these. Plain signed numbers are harmless.
_FORMULA_STARTS = ("=", "@", "+", "-", "\t", "\r")
_PLAIN_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")
_CELL_COLUMNS = {b"method", b"epsilon", b"sizes", b"seed"}
_RETRY_SECONDS = (0.05, 0.2, 0.5, 1.0)


class FileInUse(ValueError):
    """A file could not be replaced, as on Windows while another program has it open."""


def as_text(text: str) -> str:
    """With an apostrophe in front, if a spreadsheet would take it for a formula."""
    runs = text.startswith(_FORMULA_STARTS) and not _PLAIN_NUMBER.fullmatch(text)
    return f"'{text}" if runs else text


def user_path(value: Any) -> Path:
    """The file that a user means. Every path that is read, written or compared comes from here."""
    if not isinstance(value, str | os.PathLike):
        raise ValueError(f"{value!r} is not a path")
    return Path(os.path.expanduser(value))


def same_file(first: Any, second: Any) -> bool:
    """Whether two names lead to one file, which need not exist yet."""
    first, second = user_path(first), user_path(second)
    with contextlib.suppress(OSError):
        return first.samefile(second)
    return os.path.realpath(first) == os.path.realpath(second)


def hidden_beside(path: Path, suffix: str) -> Path:
    """`.NAME.suffix`, beside the file that `path` leads to."""
    target = Path(os.path.realpath(path))
    return target.with_name(f".{target.name}.{suffix}")


def _holds_trials(path: Path) -> bool:
    """Whether a sweep wrote this file, as its results or its records."""
    with open(path, "rb") as file:
        lines = file.read(1 << 14).lower().splitlines()
    return any(_CELL_COLUMNS.issubset(re.split(rb"\W+", line)) for line in lines)


def writable_path(value: Any, for_sweep: bool = False) -> Path:
    """The path, once it is known that a file can be put there. Only a sweep may replace trials."""
    path = user_path(value)
    try:
        with contextlib.suppress(FileNotFoundError):
            path.stat()  # names a loop of links
            if not path.is_file():
                kind = "a folder" if path.is_dir() else "not an ordinary file"
                raise OSError(0, f"it is {kind}")
            if not os.access(path, os.W_OK):
                raise OSError(0, "it is read-only")
            if not for_sweep and _holds_trials(path):
                raise OSError(0, "it holds a sweep's results, which would be lost")
        if not (folder := Path(os.path.realpath(path)).parent).is_dir():
            raise OSError(0, f"there is no folder {path.parent}")
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ValueError(f"cannot write {path}: {error.strerror}") from None
    return path


def _replace_patiently(draft: Path, target: Path) -> None:
    for pause in _RETRY_SECONDS:  # a virus scanner or a viewer often lets go at once
        with contextlib.suppress(PermissionError):
            return os.replace(draft, target)
        time.sleep(pause)
    os.replace(draft, target)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` in one step, once it is safely on disk."""
    target, draft = Path(os.path.realpath(path)), hidden_beside(path, "draft")
    try:
        with open(draft, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        _replace_patiently(draft, target)
    except OSError as error:
        in_use = isinstance(error, PermissionError) or error.errno == errno.EBUSY
        kind = FileInUse if in_use else ValueError
        raise kind(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


@contextlib.contextmanager
def naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Put the file's name in front of any complaint about it."""
    name = "standard input" if str(path) == "-" else path
    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(
            f"cannot read {name}: {getattr(error, 'strerror', None) or error}"
        ) from None
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{name}: {error}") from None
