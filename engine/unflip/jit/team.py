"""The threads that share one trial's rows, and the slices that let work be called off."""

import os
import threading
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any

from unflip.checks import whole_number

SLICE_SECONDS = 0.1  # a signal waits for the kernel that is running, so calls are kept short
WORTH_SHARING_SECONDS = 0.02  # less than this would not repay starting threads
_ROWS_TOGETHER = 256  # slices of rows begin where the packed strips do


class Stopped(Exception):
    """The work was called off between two slices."""


def count_jobs(jobs: Any) -> int:
    """The workers to use. By default: what `joblib.parallel_config` says, else every core."""
    if jobs is not None and jobs != -1:
        return whole_number("jobs", jobs, 1, 65536)
    import joblib  # here and below, as small jobs start faster without it

    configured = joblib.parallel.get_active_backend()[1] if jobs is None else None
    return joblib.effective_n_jobs(configured or -1) if jobs is None else joblib.cpu_count()


@dataclass(frozen=True)
class Team:
    """The threads that share one piece of work, and the signal that calls it off."""

    threads: int = 1
    stop: threading.Event = field(default_factory=threading.Event)
    whole_process: bool = False  # whether all that the process does is this work
    _helped: dict[int, float] = field(default_factory=dict)  # the time of each other thread

    def clock(self) -> float:
        """Processor time. A user's method may start threads and programs, which count too."""
        if self.whole_process:
            return time.process_time() + sum(os.times()[2:4])
        return time.thread_time() + sum(self._helped.values())

    @classmethod
    def for_work(cls, seconds: float, jobs: Any = None) -> "Team":
        """As many threads as work of this length repays."""
        if jobs is None and seconds <= WORTH_SHARING_SECONDS:
            return cls()
        threads = count_jobs(-1 if jobs is None else jobs)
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
                start = time.thread_time()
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
                    if worker:
                        spent = time.thread_time() - start
                        self._helped[worker] = self._helped.get(worker, 0) + spent

        if self.threads == 1 or count <= unit:
            return take_spans(0)
        import joblib

        pool = joblib.Parallel(self.threads, backend="threading", return_as="generator")
        helpers = pool(joblib.delayed(take_spans)(worker) for worker in range(1, self.threads))
        try:
            take_spans(0)
            for helper in busy:  # joblib itself would look only every 10 ms
                with helper:
                    pass
        finally:
            list(helpers)
