"""Threads over one trial's rows, and workers over batches. Only this module imports joblib."""

import contextlib
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError
from dataclasses import dataclass, field
from typing import Any

import joblib
import psutil
from joblib.parallel import LokyBackend, get_active_backend

from unflip.model.parameters import whole_number

SLICE_SECONDS = 0.1  # a signal waits for the kernel that is running, so calls are kept short
WORTH_SHARING_SECONDS = 0.02  # less than this would not repay starting threads
_ROWS_TOGETHER = 64  # slices of rows begin where the packed strips do
_CONNECT_SECONDS = 5


class Stopped(Exception):
    """The work was called off between two slices."""


class WorkersLost(Exception):
    """Workers ended without an answer, as after a crash or when memory ran out."""


def count_jobs(jobs: Any) -> int:
    """The workers to use. By default: what `joblib.parallel_config` says, else every core."""
    if jobs is not None and jobs != -1:
        return whole_number("jobs", jobs, 1, 65536)
    configured = get_active_backend()[1] if jobs is None else None
    return joblib.effective_n_jobs(configured or -1)


@dataclass(frozen=True)
class Team:
    """The threads that share one piece of work, and the signal that calls it off."""

    threads: int = 1
    stop: threading.Event = field(default_factory=threading.Event)

    @classmethod
    def for_work(cls, seconds: float, jobs: Any = None) -> "Team":
        """As many threads as work of this length repays."""
        if jobs is None and seconds <= WORTH_SHARING_SECONDS:
            return cls()
        threads = joblib.cpu_count() if jobs in (None, -1) else count_jobs(jobs)
        return cls(max(1, min(threads, int(2 * seconds / WORTH_SHARING_SECONDS))))

    def check(self) -> None:
        if self.stop.is_set():
            raise Stopped

    def slices(
        self, count: int, seconds: float, unit: int = _ROWS_TOGETHER
    ) -> Generator[tuple[int, int], None, None]:
        """Split range(count), which is expected to take `seconds`, into short spans."""
        pieces = max(seconds / SLICE_SECONDS, 1 if self.threads == 1 else 8 * self.threads)
        step = unit * int(count / pieces / unit + 1)
        for start in range(0, count, step):
            self.check()
            yield start, min(start + step, count)

    def share(
        self,
        work: Callable[[int, int, int], None],
        count: int,
        seconds: float,
        unit: int = _ROWS_TOGETHER,
    ) -> None:
        """Call work(worker, start, stop) over range(count). Threads take the spans in turn."""
        spans, lock = self.slices(count, seconds, unit), threading.Lock()
        busy = [threading.Lock() for _ in range(self.threads)]

        def take_spans(worker: int) -> None:
            with busy[worker]:
                try:
                    while True:
                        with lock:
                            span = next(spans, None)
                        if span is None:
                            return
                        work(worker, *span)
                finally:  # after an error, the other threads take no more either
                    with lock:
                        spans.close()

        if self.threads == 1 or count <= unit:
            return take_spans(0)
        pool = joblib.Parallel(self.threads, backend="threading", return_as="generator")
        helpers = pool(joblib.delayed(take_spans)(worker) for worker in range(1, self.threads))
        try:
            take_spans(0)
            for helper in busy:  # joblib itself would look only every 10 ms
                with helper:
                    pass
        finally:
            list(helpers)


def _end_with_parent(parent: int) -> None:
    """A worker process would otherwise outlive a sweep that is killed."""

    def watch() -> None:
        while psutil.pid_exists(parent):
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's business
    threading.Thread(target=watch, daemon=True).start()


class Workers:
    """A joblib pool, on the backend that `joblib.parallel_config` names if there is one.

    Otherwise kernels get threads. Work that holds the GIL gets processes, or one job if it is too
    short to repay starting them.
    """

    def __init__(self, jobs: int, holds_gil: bool, is_short: bool) -> None:
        prefer = "processes" if holds_gil else "threads"
        backend = self._backend = get_active_backend(prefer=prefer)[0]
        configured = type(backend) is type(get_active_backend(prefer="threads")[0])
        self.jobs = jobs = 1 if holds_gil and is_short and not configured else jobs
        self.share_memory = jobs == 1 or getattr(backend, "supports_sharedmem", False)
        streams = getattr(backend, "supports_return_generator", False)
        forks = isinstance(backend, LokyBackend) and jobs > 1
        setup = {"initializer": _end_with_parent, "initargs": (os.getpid(),)} if forks else {}
        self._pool = joblib.Parallel(
            jobs,
            prefer=prefer,
            batch_size=1,
            return_as="generator_unordered" if streams else "list",
            **setup,
        )

    @contextlib.contextmanager
    def map(self, function: Callable[[Any], Any], tasks: Iterable[Any]) -> Iterator[Iterable[Any]]:
        """Results as they come. Leaving the block drops the tasks that are not done."""
        results: Any = []
        remote = runs_on_cluster()
        if remote:  # joblib would count the cluster's threads, and with one would do the work here
            self._backend.effective_n_jobs = lambda _: self.jobs
        try:
            results = self._pool(joblib.delayed(function)(task) for task in tasks)
            yield results
        except Exception as error:
            if not isinstance(error, BrokenExecutor | CancelledError) and not remote:
                raise
            cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
            raise WorkersLost(f"a worker died, or the cluster was lost ({cause})") from error
        finally:
            if remote:
                del self._backend.effective_n_jobs
            if not isinstance(results, list):
                with warnings.catch_warnings(action="ignore"):  # joblib lists what was dropped
                    results.close()


def runs_on_cluster() -> bool:
    """Whether joblib is set to send work to other machines."""
    return hasattr(get_active_backend()[0], "client")


@contextlib.contextmanager
def dask_cluster(address: str) -> Iterator[None]:
    """Send joblib's work to the Dask scheduler at this address."""
    try:
        from distributed import Client
    except ImportError:
        raise ValueError(
            'a scheduler needs Dask: in the unflip folder, run pip install ".[dask]"'
        ) from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not client.ncores():
            print(f"Waiting for a worker to join {address} ...", file=sys.stderr)
            client.wait_for_workers(1)
        with joblib.parallel_config(backend="dask"):
            yield
