"""Messages for the user, kept apart from the data."""

import contextlib
import os
import sys
from typing import TextIO


def discard(stream: TextIO) -> None:
    """Send what is left for a broken stream nowhere, so that Python does not try again at exit."""
    with open(os.devnull, "wb") as nowhere, contextlib.suppress(OSError):
        os.dup2(nowhere.fileno(), stream.fileno())


def say(message: str) -> None:
    try:
        if sys.stderr:  # `print` would take None for standard output
            print(message, file=sys.stderr, flush=True)
    except OSError:
        discard(sys.stderr)


def describe_error(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
