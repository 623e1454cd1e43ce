"""Which batch runs next, and adding up what comes back. No workers are needed to test this.

A cell takes its outcomes strictly in trial order, so its totals are always those of its first
trials, whatever order the workers finish in.
"""

import heapq
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from unflip.estimators.base import Work
from unflip.estimators.totals import Outcome, Totals
from unflip.results.cells import Cell
from unflip.results.store import Store
from unflip.sweeps.batches import Report
from unflip.sweeps.plan import Track
from unflip.sweeps.stopping import Stopping

SHORTEST_BATCH = 0.004  # seconds
LONGEST_BATCH = 0.25
_MOST_TRIALS = 200_000
_AHEAD = 32  # outcomes, for each lane, that may wait for an earlier one before planning pauses
_PIECES = 16  # of a batch whose worker died


class OpenCell:
    """One cell under way."""

    def __init__(self, cell: Cell, stopping: Stopping, store: Store) -> None:
        self.cell, self.stopping, self._store = cell, stopping, store
        self.totals: Totals = store.totals[cell]
        self.planned, self.done = self.totals.trials, stopping.is_met(cell.estimator, self.totals)
        self.error, self.model_erred = "", False
        self.waiting: dict[int, Outcome] = {}

    def record(self, outcome: Outcome) -> None:
        self.waiting[outcome.first], estimator = outcome, self.cell.estimator
        while not self.done and self.totals.trials in self.waiting:
            outcome = self.stopping.trim(
                estimator, self.totals, self.waiting.pop(self.totals.trials)
            )
            self._store.add(self.cell, outcome)
            self.totals, self.error = self._store.totals[self.cell], outcome.error
            self.model_erred = outcome.model_erred
            self.done = bool(self.error) or self.stopping.is_met(estimator, self.totals)
        if self.done:
            self.waiting.clear()


class OpenTrack:
    """One track under way."""

    def __init__(self, track: Track, store: Store) -> None:
        self.track = track
        _, work, stopping, cost, cells = track
        self.cells = {
            method: OpenCell(cell, stopping, store)
            for method, cell in zip(work.methods, cells, strict=True)
        }
        self.timed_trials, self.timed_seconds = 0, 0.0  # what has come back
        self.spent = sum(each.totals.seconds for each in self.cells.values())  # and what is out
        before = [each.totals for each in self.cells.values() if each.totals.trials]
        self._guess = max(sum(each.seconds / each.trials for each in before), cost.seconds)

    @property
    def trial_seconds(self) -> float:
        return self.timed_seconds / self.timed_trials if self.timed_trials else self._guess

    @property
    def trials_left(self) -> int:
        cap = self.track.stopping.trials
        return max((cap - each.planned for each in self.cells.values() if not each.done), default=0)

    @property
    def started(self) -> bool:
        return all(each.planned or each.done for each in self.cells.values())

    def take(self, seconds: float) -> Work:
        """Plan about this long a batch, for the methods that are furthest behind."""
        estimator, work, stopping, cost, _ = self.track
        places = sorted({each.planned for each in self.cells.values() if not each.done})
        first, end = places[0], min([*places[1:], stopping.trials])
        if stopping.adaptive or cost.in_python:
            # Feel the way where a rule may end the cell soon, or the speed is a rough guess.
            seconds = min(seconds, max(SHORTEST_BATCH, self.timed_seconds / 8))
        most = _MOST_TRIALS if estimator.counts_failures else 1
        count, methods = min(int(min(seconds / self.trial_seconds + 1, most)), end - first), []
        for method in work.methods:
            if not (each := self.cells[method]).done and each.planned == first:
                each.planned += count
                methods.append(method)
        self.spent += count * self.trial_seconds
        return work._replace(methods=tuple(methods), first=first, trials=count)


class Ticket(NamedTuple):
    """A batch that is planned, and the track that waits for it."""

    track: OpenTrack
    work: Work

    @property
    def cells(self) -> list[OpenCell]:
        return [self.track.cells[method] for method in self.work.methods]

    @property
    def wanted(self) -> bool:
        return not all(each.done for each in self.cells)


class Schedule:
    """Hands out the batches of some tracks to `lanes` workers."""

    def __init__(
        self, tracks: Sequence[OpenTrack], lanes: int, seconds: float | None = None
    ) -> None:
        """Under a time limit or a stopping rule, tracks take turns; else they go in order."""
        self._lanes, self._again = lanes, deque[Ticket]()
        self._fair = seconds is not None or any(each.track.stopping.adaptive for each in tracks)
        self._longest = LONGEST_BATCH
        if seconds is not None:
            self._longest = max(min(LONGEST_BATCH, seconds * lanes / (8 * len(tracks))), 1e-4)
        self._queue = [(self._turn(each), index, each) for index, each in enumerate(tracks)]
        heapq.heapify(self._queue)

    def _turn(self, track: OpenTrack) -> float:
        return -1.0 if self._fair and not track.started else track.spent * self._fair

    def has_next(self, only_first: bool = False) -> bool:
        """Whether there is a batch to plan now. `only_first` serves cells that have no trial."""
        while self._again and not self._again[0].wanted:
            self._again.popleft()
        while self._queue and not self._queue[0][2].trials_left:
            heapq.heappop(self._queue)
        if self._again or not self._queue:
            return bool(self._again)
        track = self._queue[0][2]
        stuck = any(len(each.waiting) > _AHEAD * self._lanes for each in track.cells.values())
        return not stuck and not (only_first and track.started)

    def next(self, only_first: bool = False) -> Ticket | None:
        if not self.has_next(only_first):
            return None
        if self._again:
            return self._again.popleft()
        _, index, track = self._queue[0]
        # Batches shrink towards the end, so that the lanes finish together.
        share = track.trials_left * track.trial_seconds * len(self._queue) / (2 * self._lanes - 1)
        work = track.take(0 if only_first else min(max(share, SHORTEST_BATCH), self._longest))
        heapq.heapreplace(self._queue, (self._turn(track), index, track))
        return Ticket(track, work)

    def record(self, ticket: Ticket, report: Report) -> None:
        if report.outcomes:
            ticket.track.timed_trials += ticket.work.trials
            ticket.track.timed_seconds += report.seconds
        for cell, outcome in zip(ticket.cells, report.outcomes, strict=False):
            cell.record(outcome)

    def give_up(self, ticket: Ticket, error: str) -> None:
        """End the batch's cells where it begins."""
        for cell in ticket.cells:
            cell.record(Outcome(ticket.work.first, error=error))

    def narrow_down(self, ticket: Ticket, error: str) -> None:
        """Run a batch that killed its worker again in pieces, until one trial is to blame."""
        _, methods, _, first, count, _ = work = ticket.work
        if len(methods) > 1:
            pieces = [work._replace(methods=(method,)) for method in methods]
        elif count > 1:
            step = -(-count // _PIECES)
            starts = range(first, first + count, step)
            pieces = [
                work._replace(first=at, trials=min(step, first + count - at)) for at in starts
            ]
        else:
            return self.give_up(ticket, error)
        self._again.extendleft(Ticket(ticket.track, piece) for piece in reversed(pieces))
