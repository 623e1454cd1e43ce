"""Holding a file against other sweeps."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from unflip.messages import say
from unflip.saving import hidden_beside


@contextlib.contextmanager
def holding(path: Path) -> Iterator[bool]:
    """Yields whether there is a lock. The system frees it if this process dies."""
    from filelock import FileLock, Timeout

    # A mere marker file in place of a lock would outlive a kill, and bar every later sweep.
    lock = FileLock(hidden_beside(path, "lock"), timeout=0, fallback_to_soft=False)
    try:
        lock.acquire()
    except Timeout:
        raise ValueError(f"another sweep is writing {path}: wait, or choose another file") from None
    except (OSError, NotImplementedError) as error:
        say(f"Note: {path} cannot be locked ({error}), so run only one sweep on it at a time.")
    try:
        yield lock.is_locked
    finally:
        lock.release()
