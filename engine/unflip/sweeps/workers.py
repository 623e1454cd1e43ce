"""Where batches run on this machine: here, on threads, or in processes."""

import contextlib
import os
import queue
import signal
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from functools import partial
from typing import Any

import joblib
import psutil
from joblib.externals.loky import ProcessPoolExecutor

from unflip.estimators.plain.workspace import release_workspace
from unflip.sweeps.batches import Batch, Report, run_batch

Reply = tuple[int, Report | BaseException]  # a batch's number, and what came of it
_IDLE_SECONDS = 300
_JOIN_SECONDS = 5
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class WorkerDied(Exception):
    """A worker ended while it ran a batch."""


class WorkersLost(Exception):
    """No batch can run any more."""


class Pool(ABC):
    """Takes up to `room` batches at a time, and answers each once."""

    def __init__(self, room: int, alone: bool = False) -> None:
        self.room, self.alone = room, alone  # whether a batch has its process to itself
        self._answers = queue.SimpleQueue[Reply]()

    @abstractmethod
    def submit(self, number: int, batch: Batch) -> None: ...

    def wait(self, seconds: float) -> Reply | None:
        """The next answer, or None if there is none within about this time."""
        try:
            return self._answers.get(timeout=seconds)
        except queue.Empty:
            return None

    @abstractmethod
    def close(self) -> None:
        """Drop the batches that are not answered."""

    def _answer(self, number: int, work: Callable[[], Report]) -> None:
        try:
            self._answers.put((number, work()))
        except Exception as error:
            self._answers.put((number, error))


class InTurn(Pool):
    """Runs batches while it is waited for: in the calling thread, or on any backend of joblib's."""

    def __init__(self, lanes: int = 1) -> None:
        super().__init__(lanes, lanes == 1)
        self._batches: dict[int, Batch] = {}

    def submit(self, number: int, batch: Batch) -> None:
        self._batches[number] = batch

    def wait(self, seconds: float) -> Reply | None:
        batches, self._batches = self._batches, {}
        if self.room > 1 and batches:
            reports = joblib.Parallel(self.room)(map(joblib.delayed(run_batch), batches.values()))
            for answer in zip(batches, reports, strict=True):
                self._answers.put(answer)
        elif batches:
            ((number, batch),) = batches.items()
            self._answer(number, partial(run_batch, batch))
        return super().wait(0)

    def close(self) -> None:
        release_workspace()


class Threads(Pool):
    """They are daemons, so that a method that never returns cannot keep Python from ending."""

    def __init__(self, lanes: int, depth: int) -> None:
        super().__init__(depth * lanes, lanes == 1)
        self._lanes, self._threads = lanes, list[threading.Thread]()
        self._batches = queue.SimpleQueue[tuple[int, Batch] | None]()
        self._stop = threading.Event()

    def _work(self) -> None:
        while (next_up := self._batches.get()) and not self._stop.is_set():
            self._answer(next_up[0], partial(run_batch, next_up[1], self._stop))

    def submit(self, number: int, batch: Batch) -> None:
        self._batches.put((number, batch))
        if len(self._threads) < self._lanes:
            self._threads.append(threading.Thread(target=self._work, daemon=True))
            self._threads[-1].start()

    def close(self) -> None:
        self._stop.set()
        for _ in self._threads:
            self._batches.put(None)
        deadline = time.monotonic() + _JOIN_SECONDS
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))


def _end_with_parent(parent: int) -> None:
    """A worker process would otherwise outlive a sweep that is killed."""

    def watch() -> None:
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's business
    threading.Thread(target=watch, daemon=True).start()


_idle: dict[object, list[Any]] = {}  # the last pool's processes, by what they may have imported


class Processes(Pool):
    """Each has an executor to itself, so that its death is laid to one batch and costs no other."""

    def __init__(self, lanes: int, code_version: str) -> None:
        super().__init__(lanes, True)
        self._key = (code_version, lanes, os.getcwd(), tuple(sys.path), tuple(os.environ.items()))
        self._free, self._busy = _idle.pop(self._key, []), dict[int, Any]()
        while _idle:
            for executor in _idle.popitem()[1]:
                executor.shutdown(wait=False)

    def _start(self) -> Any:
        threads = str(max(joblib.cpu_count() // self.room, 1))
        limits = {name: os.environ.get(name, threads) for name in _THREAD_LIMITS}
        setup = {"initializer": _end_with_parent, "initargs": (os.getpid(),)}
        return ProcessPoolExecutor(1, timeout=_IDLE_SECONDS, env=limits, **setup)

    def submit(self, number: int, batch: Batch) -> None:
        executor = self._free.pop() if self._free else self._start()
        try:
            future = executor.submit(run_batch, batch)
        except BrokenExecutor:  # it died while it was idle
            return self.submit(number, batch)
        self._busy[number] = executor, future
        future.add_done_callback(lambda done: self._answer(number, done.result))

    def wait(self, seconds: float) -> Reply | None:
        if answer := super().wait(seconds):
            executor, _ = self._busy.pop(answer[0])
            if isinstance(answer[1], BrokenExecutor):
                return answer[0], WorkerDied()
            self._free.append(executor)
        return answer

    def close(self) -> None:
        for executor, future in self._busy.values():
            while not future.running() and not future.done():  # or loky prints a KeyError
                time.sleep(0.001)
            executor.shutdown(wait=True, kill_workers=True)
        _idle.setdefault(self._key, []).extend(self._free)
