"""Ctrl-C and SIGTERM, held back while results are being added up or saved."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any


class Signals:
    def __init__(self) -> None:
        self.received = 0  # the signal's number
        self._open = False

    def _on_signal(self, number: int, frame: Any) -> None:
        self.received = number
        if self._open:
            self._open = False
            raise KeyboardInterrupt

    @contextlib.contextmanager
    def catching(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    if signal.getsignal(number) is not None:  # else it could not be put back
                        before = signal.signal(number, self._on_signal)
                        stack.callback(signal.signal, number, before or signal.SIG_DFL)
            yield

    @contextlib.contextmanager
    def interruptible(self) -> Iterator[None]:
        """In this block a signal, or one that came earlier, raises KeyboardInterrupt."""
        self._open = True
        try:
            if self.received:
                raise KeyboardInterrupt
            yield
        finally:
            self._open = False
