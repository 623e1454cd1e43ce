"""Where a command's data and messages go."""

import os
import sys
from pathlib import Path


def say(message: str) -> None:
    """A message for the user, kept apart from the data."""
    print(message, file=sys.stderr)


def check_distinct(*paths: Path | str | None) -> None:
    """Refuse to write over another file of the same command."""
    named = [Path(path) for path in paths if path not in (None, "-")]
    resolved = [path.resolve() for path in named]
    for path in named:
        if resolved.count(path.resolve()) > 1:
            raise ValueError(f"{path} is named twice, and writing it would lose what it holds")


def find_own_methods(names: str) -> None:
    """Let package.module:function name a module in the current folder, as `python -m` would."""
    if ":" in names:
        sys.path.append(os.getcwd())
