"""Keeping one pool of workers busy with the batches of some tracks."""

import itertools
import math
from collections.abc import Callable
from time import monotonic

from unflip.messages import describe_error
from unflip.sweeps.batches import Batch, Report
from unflip.sweeps.placement import Phase
from unflip.sweeps.schedule import Schedule, Ticket
from unflip.sweeps.workers import Pool, Reply, WorkerDied, WorkersLost

GRACE_SECONDS = 60.0  # past the time limit, for a trial of a user's method


class Driver:
    """`seconds` is this phase's share of the time, and `limit` the moment when all of it is up."""

    def __init__(self, phase: Phase, jobs: int, seconds: float | None, limit: float | None) -> None:
        self._schedule, self._threads = Schedule(*phase, seconds), max(jobs // phase.lanes, 1)
        self._is_own = bool(phase.tracks[0].track.work.codes)
        self._end = math.inf if seconds is None else monotonic() + seconds
        self._limit, self._abandoned = limit or math.inf, False
        self._out: dict[int, tuple[Ticket, float]] = {}  # with the time when each was sent
        self._numbers = itertools.count()

    def _is_awaited(self, ticket: Ticket, late: bool) -> bool:
        """Once time is up, only a cell's first trials are, and a user's method, which may hang."""
        first = any(not each.totals.trials and not each.done for each in ticket.cells)
        return first or (ticket.wanted and (self._is_own or not late))

    def _abandon_overdue(self) -> None:
        for number, (ticket, sent) in list(self._out.items()):
            if self._is_own and monotonic() > max(self._limit, sent) + GRACE_SECONDS:
                last = ticket.work.first + ticket.work.trials - 1
                which = "it" if ticket.work.trials == 1 else f"it, or a later one up to {last},"
                late = f"{GRACE_SECONDS:g} s past the time limit"
                self._schedule.give_up(
                    ticket, f"{which} was still running {late}, and was abandoned"
                )
                del self._out[number]
                self._abandoned = True

    def _take(self, number: int, answer: Report | BaseException) -> None:
        if number not in self._out:  # it was abandoned
            return
        ticket = self._out.pop(number)[0]
        if isinstance(answer, Report):
            self._schedule.record(ticket, answer)
        elif isinstance(answer, WorkerDied):
            cause = "its worker died, as when your code ends its process or memory runs out,"
            self._schedule.narrow_down(ticket, f"{cause} before trial {ticket.work.first} ended")
        else:
            raise WorkersLost(f"a batch failed at {ticket.work.model}: {describe_error(answer)}")

    def drive(self, pool: Pool, wait: Callable[[Pool], Reply | None], seconds: float) -> bool:
        """Whether the phase is over. If not, the pool was given work for `seconds` and is idle."""
        pause = monotonic() + seconds
        self._out.clear()
        while True:
            late, taking = monotonic() >= self._end, monotonic() < pause and not self._abandoned
            while taking and len(self._out) < pool.room and (ticket := self._schedule.next(late)):
                self._out[number := next(self._numbers)] = ticket, monotonic()
                estimator = ticket.track.track.estimator
                pool.submit(number, Batch(estimator, ticket.work, self._threads, pool.alone))
            if not any(self._is_awaited(ticket, late) for ticket, _ in self._out.values()):
                if self._abandoned or not self._schedule.has_next(late):
                    return True
                if not taking:
                    return False
            if answer := wait(pool):
                self._take(*answer)
            else:
                self._abandon_overdue()
