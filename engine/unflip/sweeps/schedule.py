"""Which batch runs next, and adding up what comes back. No workers are needed to test this.

A cell takes its outcomes strictly in trial order, so its totals are always those of its first
trials, whatever order the workers finish in.
"""

import heapq
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from unflip.sweeps.batches import Batch, Report
from unflip.sweeps.cells import Cell, Outcome, Totals
from unflip.sweeps.plan import Track
from unflip.sweeps.stopping import Stopping

SHORTEST_BATCH = 0.004  # seconds
LONGEST_BATCH = 0.25
_MOST_TRIALS = 200_000
_AHEAD = 16  # batches out, for each lane, before planning waits for results


@dataclass
class Progress:
    """One cell under way."""

    cell: Cell
    stopping: Stopping
    totals: Totals
    planned: int
    done: bool
    error: str = ""
    waiting: dict[int, Outcome] = field(default_factory=dict)

    def record(self, outcome: Outcome) -> None:
        self.waiting[outcome.first] = outcome
        while not self.done and self.totals.trials in self.waiting:
            outcome = self.stopping.trim(self.totals, self.waiting.pop(self.totals.trials))
            self.totals = self.totals.add(outcome)
            self.error = outcome.error
            self.done = bool(self.error) or self.stopping.is_met(self.totals)
        if self.done:
            self.waiting.clear()


class Run:
    """One track under way."""

    def __init__(self, track: Track, saved: Mapping[Cell, Totals]) -> None:
        self.track, batch = track, track.batch
        self.cells: dict[str, Progress] = {}
        for method in batch.methods:
            cell = Cell(method.name, batch.setting, batch.splitting)
            totals = saved.get(cell, Totals())
            done = track.stopping.is_met(totals)
            self.cells[method.name] = Progress(cell, track.stopping, totals, totals.trials, done)
        self.timed_trials, self.timed_seconds = 0, 0.0  # what has come back
        self.spent = sum(each.totals.seconds for each in self.cells.values())  # and what is out
        before = [each.totals for each in self.cells.values() if each.totals.trials]
        self._guess = max(sum(each.seconds / each.trials for each in before), track.seconds)

    @property
    def trial_seconds(self) -> float:
        return self.timed_seconds / self.timed_trials if self.timed_trials else self._guess

    @property
    def trials_left(self) -> int:
        cap = self.track.stopping.trials
        return max((cap - each.planned for each in self.cells.values() if not each.done), default=0)

    def take(self, seconds: float) -> Batch:
        """Plan about this long a batch, for the methods that are furthest behind."""
        batch, stopping = self.track.batch, self.track.stopping
        places = sorted({each.planned for each in self.cells.values() if not each.done})
        first, end = places[0], min([*places[1:], stopping.trials])
        if stopping.adaptive or not batch.cuts_only:
            # Feel the way where a rule may end the cell soon, or the speed is a rough guess.
            seconds = min(seconds, max(SHORTEST_BATCH, self.timed_seconds / 8))
        count = 1 if batch.splitting else int(min(seconds / self.trial_seconds + 1, _MOST_TRIALS))
        count, methods = min(count, end - first), []
        for method in batch.methods:
            if not (each := self.cells[method.name]).done and each.planned == first:
                each.planned += count
                methods.append(method)
        self.spent += count * self.trial_seconds
        return replace(batch, methods=tuple(methods), first=first, count=count)


class Schedule:
    """Hands out the batches of some tracks to `lanes` workers."""

    def __init__(self, runs: Sequence[Run], lanes: int, seconds: float | None = None) -> None:
        """Under a time limit or a stopping rule, tracks take turns; else they go in order."""
        self._runs = {run.track.batch.setting: run for run in runs}
        self._lanes, self._out, self._lock = lanes, 0, threading.Lock()
        self._fair = seconds is not None or any(run.track.stopping.adaptive for run in runs)
        self._longest = LONGEST_BATCH
        if seconds is not None:
            self._longest = max(min(LONGEST_BATCH, seconds * lanes / (8 * len(runs))), 1e-4)
        self._queue = [(self._turn(run), index, run) for index, run in enumerate(runs)]
        heapq.heapify(self._queue)

    def _turn(self, run: Run) -> float:
        started = all(each.planned or each.done for each in run.cells.values())
        return run.spent if self._fair and started else 0.0

    @property
    def finished(self) -> bool:
        return not self._out and not any(run.trials_left for _, _, run in self._queue)

    def _next(self) -> Batch | None:
        while self._queue and self._out < _AHEAD * self._lanes:
            _, index, run = heapq.heappop(self._queue)
            if not (left := run.trials_left):
                continue
            # Batches shrink towards the end, so that the lanes finish together.
            share = left * run.trial_seconds * (1 + len(self._queue)) / (2 * self._lanes - 1)
            batch = run.take(min(max(share, SHORTEST_BATCH), self._longest))
            heapq.heappush(self._queue, (self._turn(run), index, run))
            self._out += 1
            return batch
        return None

    def batches(self, until: Callable[[], bool] = lambda: False) -> Iterator[Batch]:
        """One round: batches until none is left, or too many are out. Any thread may ask."""
        while not until():
            with self._lock:
                batch = self._next()
            if batch is None:
                return
            yield batch

    def record(self, report: Report) -> None:
        run = self._runs[report.batch.setting]
        with self._lock:
            self._out -= 1
            if report.outcomes:
                run.timed_trials += report.batch.count
                run.timed_seconds += report.seconds
            for method, outcome in zip(report.batch.methods, report.outcomes, strict=False):
                run.cells[method.name].record(outcome)
