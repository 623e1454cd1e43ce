"""What goes on beside the workers: signals, the time limit, checkpoints and the progress bar."""

import contextlib
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from unflip.sweeps.checkpoint import Checkpoint
from unflip.sweeps.schedule import Run

SAVE_SECONDS = 2.0
_TICK_SECONDS = 0.1
_DRAW_SECONDS = 0.5


def _share_done(runs: Sequence[Run]) -> tuple[float, float]:
    """The seconds of work that are thought to be done, and to be needed in all."""
    done = total = 0.0
    for run in runs:
        stopping, cells = run.track.stopping, run.cells.values()
        share = min(1.0 if each.done else stopping.share_done(each.totals) for each in cells)
        trials = max(each.totals.trials for each in cells)
        whole = (trials / share if share else stopping.trials) * run.trial_seconds
        done, total = done + share * whole, total + whole
    return done, total


@contextlib.contextmanager
def _progress_bar(wanted: bool) -> Iterator[Callable[[float, float], None] | None]:
    from rich.console import Console

    console = Console(stderr=True)
    if not wanted or not (console.is_terminal or console.is_jupyter):
        yield None
        return
    from rich import progress

    columns = (progress.BarColumn(), progress.TaskProgressColumn(), "{task.description}")
    with progress.Progress(*columns, console=console, transient=True, auto_refresh=False) as bar:
        task = bar.add_task("starting (a first run compiles the kernels)", total=1)
        bar.refresh()

        def draw(share: float, left: float) -> None:
            minutes, seconds = divmod(round(min(left, 3.6e8)), 60)
            text = f"{minutes // 60}:{minutes % 60:02}:{seconds:02} left"
            bar.update(task, completed=share, description=text, refresh=True)

        yield draw


class Watch:
    """A thread that saves and draws while a sweep runs, and sets `stop` when work must end."""

    def __init__(self, runs: Sequence[Run], checkpoint: Checkpoint | None) -> None:
        self.runs, self.checkpoint = runs, checkpoint
        self.stop = threading.Event()
        self.interrupted = 0  # the signal's number
        self.error: Exception | None = None
        self._over, self._lock = threading.Event(), threading.Lock()
        self._start: float | None = None
        self._end: float | None = None
        self._phase: tuple[Sequence[Run], float] | None = None

    def start_clock(self, seconds: float | None) -> None:
        self._start = time.monotonic()
        self._end = None if seconds is None else self._start + seconds

    def begin_phase(self, runs: Sequence[Run], share: float) -> float | None:
        """Give these tracks a share of the time that is left, and return it in seconds."""
        with self._lock:
            self.stop = threading.Event()
            if self._end is None:
                return None
            seconds = share * max(self._end - time.monotonic(), 0)
            self._phase = runs, time.monotonic() + seconds
            return seconds

    def check_time(self) -> None:
        """End the phase if its time is up and each of its cells has a result."""
        with self._lock:
            if self._phase and time.monotonic() >= self._phase[1]:
                cells = (each for run in self._phase[0] for each in run.cells.values())
                if all(each.totals.trials or each.done for each in cells):
                    self.stop.set()

    def save(self) -> None:
        if self.checkpoint:
            cells = (each for run in self.runs for each in run.cells.values())
            self.checkpoint.save({each.cell: each.totals for each in cells})

    def _time_left(self, elapsed: float) -> tuple[float, float]:
        done, total = _share_done(self.runs)
        worked = sum(run.timed_seconds for run in self.runs)
        left = (total - done) * (elapsed / worked if worked else 1)
        left = left if self._end is None else min(left, max(self._end - time.monotonic(), 0))
        return done / total if self._end is None else elapsed / (elapsed + left), left

    def _keep_watch(self, draw: Callable[[float, float], None] | None) -> None:
        saved = drawn = time.monotonic()
        try:
            while not self._over.wait(_TICK_SECONDS):
                self.check_time()
                if (now := time.monotonic()) - saved >= SAVE_SECONDS:
                    self.save()
                    saved = time.monotonic()
                if draw and self._start and now - max(drawn, self._start) >= _DRAW_SECONDS:
                    draw(*self._time_left(now - self._start))
                    drawn = now
        except Exception as error:  # such as a full disk: work that cannot be saved must not go on
            self.error = error
            self.stop.set()

    def _on_signal(self, number: int, frame: Any) -> None:
        first, self.interrupted = not self.interrupted, number
        self.stop.set()
        if first and not self._over.is_set():
            raise KeyboardInterrupt

    @contextlib.contextmanager
    def watching(self, progress: bool) -> Iterator[None]:
        """However the block ends, the work is called off and what is finished is saved."""
        with contextlib.ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    stack.callback(signal.signal, number, signal.signal(number, self._on_signal))
            draw = stack.enter_context(_progress_bar(progress))
            thread = threading.Thread(target=self._keep_watch, args=(draw,), daemon=True)
            thread.start()
            try:
                yield
            except KeyboardInterrupt:
                self.interrupted = self.interrupted or signal.SIGINT
            finally:
                self._over.set()
                self.stop.set()
                thread.join()
                self.save()
        if self.error:
            raise self.error
