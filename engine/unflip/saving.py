"""Writing files safely: whole or not at all, with users' text kept as text."""

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

# A spreadsheet would run these. Plain signed numbers are harmless.
_FORMULA_STARTS = ("=", "@", "+", "-", "\t", "\r")
_PLAIN_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")


def as_text(text: str) -> str:
    """With an apostrophe in front, if a spreadsheet would take it for a formula."""
    runs = text.startswith(_FORMULA_STARTS) and not _PLAIN_NUMBER.fullmatch(text)
    return f"'{text}" if runs else text


def writable_path(value: Any) -> Path:
    """The path, once it is known that a file can be put there."""
    if not isinstance(value, str | os.PathLike):
        raise ValueError(f"cannot write {value!r}: it is not a path")
    path = Path(value).expanduser()
    try:
        if path.exists() and not path.is_file():
            raise OSError(0, "it is a folder" if path.is_dir() else "it is not an ordinary file")
        if path.exists() and not os.access(path, os.W_OK):
            raise OSError(0, "it is read-only")
        if not path.resolve().parent.is_dir():
            raise OSError(0, f"there is no folder {path.parent}")
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise ValueError(f"cannot write {path}: {error.strerror}") from None
    return path


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` in one step, once it is safely on disk."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.draft")
    try:
        with open(draft, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    except OSError as error:
        raise ValueError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        draft.unlink(missing_ok=True)
