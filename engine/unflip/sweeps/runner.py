"""Running cells on the workers, and keeping what they give. One thread keeps all the books."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from time import monotonic
from typing import Any

from unflip.estimators.plain.timing import time_kernels
from unflip.estimators.totals import Totals
from unflip.jit.team import count_jobs
from unflip.messages import say
from unflip.models.planted.setting import Setting
from unflip.own.generators import keeping_global_generators
from unflip.relations.costs import keep_timings, own_timings
from unflip.results.cells import Cell
from unflip.results.rows import Result
from unflip.results.store import Store, open_store
from unflip.sweeps.batches import Batch, warm_up
from unflip.sweeps.cluster import await_workers, check_workers, connect
from unflip.sweeps.measures import defined_measures, kept_measures, set_aside_edited
from unflip.sweeps.phase import Driver
from unflip.sweeps.placement import Phase, Placement, split_phases
from unflip.sweeps.plan import Task, Track, plan_tracks
from unflip.sweeps.progress import Draw, progress_bar
from unflip.sweeps.replay import find_generations, needs_replay
from unflip.sweeps.schedule import OpenCell, OpenTrack
from unflip.sweeps.signals import Signals
from unflip.sweeps.stopping import Stopping
from unflip.sweeps.workers import Pool, Reply, WorkersLost

SAVE_SECONDS = 2.0
_LONG_SECONDS = 300  # of a job that can spare the time to time the kernels
_TICK_SECONDS = 0.1


class MethodError(ValueError):
    """A method or a model raised, answered badly or died. `rows` holds what was finished."""

    def __init__(self, message: str, rows: Sequence[Any] = ()) -> None:
        super().__init__(message)
        self.rows = list(rows)


class SweepInterrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM ended a sweep. `rows` holds every result that was finished."""

    def __init__(self, message: str, rows: Sequence[Any] = (), signal: int = 2) -> None:
        super().__init__(message)
        self.rows, self.signal = list(rows), signal


class Runner:
    """Runs tasks, in as many calls as the caller likes. A cell goes on from its last trial."""

    def __init__(
        self,
        store: Store,
        placement: Placement,
        jobs: Any,
        storage: str,
        seconds: float | None,
        signals: Signals,
        draw: Draw,
    ) -> None:
        self.store, self._placement, self._jobs, self._storage = store, placement, jobs, storage
        self._signals, self._draw, self._seconds = signals, draw, seconds
        self._end: float | None = None  # of the time limit, once the clock has started
        self._saved = self._started = self._opened = monotonic()
        self._tracks: list[OpenTrack] = []
        self._failed: list[OpenCell] = []
        self._lost, self._noted = "", set[str]()
        self._generations: dict[Cell, tuple[int, int]] = {}

    @property
    def halted(self) -> bool:
        """Whether nothing more can be run."""
        return bool(self._signals.received or self._lost)

    @property
    def out_of_time(self) -> bool:
        return self._end is not None and monotonic() >= self._end

    def _wait(self, pool: Pool) -> Reply | None:
        """Save and draw if it is time to, then wait a moment for a batch."""
        if monotonic() - self._saved >= SAVE_SECONDS:
            self.store.save()
            self._saved = monotonic()
        self._draw(self._tracks, self._started, self._end)
        with self._signals.interruptible():
            return pool.wait(_TICK_SECONDS)

    def _run_phase(self, phase: Phase, jobs: int, seconds: float | None) -> None:
        """Work that turns out longer than was guessed moves to workers that cost more to start."""
        driver, over = Driver(phase, jobs, seconds, self._end), False
        work = sum(each.trials_left * each.trial_seconds for each in phase.tracks)
        work = min(work, seconds or work)
        while not over:
            pool, work = self._placement.open_pool(phase, work)
            with contextlib.closing(pool):
                over = driver.drive(pool, self._wait, work)

    def _prepare(self, tracks: list[OpenTrack]) -> tuple[int, list[Phase]]:
        """The number of jobs, and the phases. Time spent compiling does not count."""
        client, wanted = self._placement.client, self._jobs
        threads = await_workers(client, self._seconds) if client else 0
        jobs = threads if client and wanted in (None, -1) else count_jobs(wanted)
        phases, start = split_phases(tracks, jobs, bool(client)), monotonic()
        batches = [Batch(*each.track[:2]) for phase in phases for each in phase.tracks]
        if client:
            check_workers(client, batches)
        for batch in () if client else batches:
            warm_up(batch)
        self._started = monotonic()
        if self._seconds is not None:
            self._end = (self._end or start + self._seconds) + self._started - start
        return jobs, phases

    def _run_tracks(self, tracks: list[OpenTrack], share: float | None = None) -> None:
        """They get this share of the time that is left, or else all that they need."""
        self._tracks = tracks
        if self.halted or not any(each.trials_left for each in tracks):
            return
        with self._signals.interruptible():
            jobs, phases = self._prepare(tracks)
        end = share and self._end and self._started + share * (self._end - self._started)
        left = sum(len(phase.tracks) for phase in phases)
        for phase in phases:
            seconds = None if end is None else max(end - monotonic(), 0) * len(phase.tracks) / left
            self._run_phase(phase, jobs, seconds)
            left -= len(phase.tracks)

    def _note_denser_across(self, tasks: Sequence[Task]) -> None:
        across = (x for x in tasks if isinstance(x.model, Setting) and x.model.p_in < x.model.p_out)
        names = {each.method.name for each in across if each.method.denser_inside} - self._noted
        if names:
            self._noted |= names
            say(
                f"Note: p_in is under p_out in some cells, but {', '.join(sorted(names))} can only "
                "seek classes that are denser inside. Errors there do not show that the classes "
                "cannot be found."
            )

    @contextlib.contextmanager
    def _until_halted(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            self._signals.received = self._signals.received or 2
        except WorkersLost as error:
            self._lost = str(error)

    def _as_saved(self, task: Task) -> Task:
        task = task._replace(model=self.store.adopt(task.model))
        if self._generations:
            task = task._replace(generations=self._generations.get(task.cell, (0, 0)))
        saved = self.store.saved.get(task.cell) if self.store.saved else None
        return task._replace(measures=kept_measures(task, saved))

    def _repays_timing(self, tracks: list[Track]) -> bool:
        """Whether the kernels have yet to be timed here, and this job is surely a long one."""
        if os.environ.get("UNFLIP_TIME_KERNELS") == "0" or own_timings() or self._placement.client:
            return False
        scored = [x for x in tracks if x.cost.shares_rows]
        if not scored or self._end or self.halted:
            return False
        done = self.store.saved | self.store.totals
        ahead = sum(
            max(x.stopping.trials - done.get(x.cells[0], Totals()).trials, 0) * x.cost.seconds
            for x in scored
            if not x.stopping.adaptive
        )
        needed = _LONG_SECONDS - (monotonic() - self._opened)
        return min(ahead, self._seconds or ahead) > needed < ahead / count_jobs(self._jobs)

    def _run_noting_faults(self, tracks: list[Track], store: Store, share: float) -> None:
        opened = [OpenTrack(track, store) for track in tracks]
        with self._until_halted():
            self._run_tracks(opened, share)
        self._failed += [each for track in opened for each in track.cells.values() if each.error]

    def _add_measures(self, tasks: Mapping[Cell, Task], share: float) -> None:
        """Saved trials are run again for any measure that they lack."""
        lacking = {}
        for cell, task in tasks.items():
            totals = self.store.totals[cell] = set_aside_edited(
                self.store.totals[cell], task.measures
            )
            if self.store.lacks(cell, defined_measures(task)):
                lacking[cell] = task._replace(stopping=Stopping(totals.trials))
        if lacking:
            more = f" (and {len(lacking) - 1} more cells)" * (len(lacking) > 1)
            say(f"Note: {next(iter(lacking))}{more} gains a measure, so its trials are run again.")
            again = self.store.again(lacking)
            self._run_noting_faults(plan_tracks(lacking.values(), self._storage), again, share)
            self.store.gain(again)

    def run(self, tasks: Sequence[Task], share: float = 1.0) -> list[Result | None]:
        """Each task's row, or None if it has no trial. They get this share of the time left."""
        own = (self._as_saved(task) for task in tasks if self.store.saved and needs_replay(task))
        if unchecked := [
            x for x in own if not any(x.generations) and x.cell not in self._generations
        ]:
            if not self.halted:
                with self._until_halted():
                    found = find_generations(unchecked, self.store, self._storage, self._run_tracks)
                    self._generations |= found
            if self.halted:
                return [None] * len(tasks)
        tasks = [self._as_saved(task) for task in tasks]
        tracks, cells = plan_tracks(tasks, self._storage), [task.cell for task in tasks]
        if self._repays_timing(tracks):
            say("Note: timing the kernels on this processor, once. It takes a minute or two.")
            with self._until_halted(), self._signals.interruptible():
                keep_timings(time_kernels())
            tracks = plan_tracks(tasks, self._storage)
        new = {
            cell: x for cell, x in zip(cells, tasks, strict=True) if cell not in self.store.totals
        }
        self.store.open_cells(cells, dict.fromkeys(x.name for task in tasks for x in task.measures))
        self._note_denser_across(tasks)
        self._add_measures(new, share)
        self._run_noting_faults(tracks, self.store, share)
        totals = ((cell, self.store.totals[cell]) for cell in cells)
        return [Result(cell, each) if each.trials else None for cell, each in totals]

    def went_wrong(self, task: Task) -> bool:
        """Whether the method or the model did, in this task's cell."""
        return any(each.cell == self._as_saved(task).cell for each in self._failed)

    def raise_any_fault(self, rows: Sequence[Any]) -> None:
        """Once all is saved: say why the work is not whole, if it is not."""
        if self._signals.received:
            advice = (
                f"Results so far are saved in {self.store.path}: run the same sweep again to resume"
            )
            if self.store.path is None:
                advice = "Nothing was saved: give --out FILE to make a sweep that can be resumed"
            elif not self.store.path.exists():
                advice = "No trial had finished, so nothing was saved"
            raise SweepInterrupted(f"Stopped. {advice}.", rows, self._signals.received)
        if self._lost:
            raise MethodError(f"{self._lost}. Any results so far are kept.", rows)
        if self._failed:
            first = self._failed[0]
            more = f" (and in {len(self._failed) - 1} more cells)" if len(self._failed) > 1 else ""
            unit = first.cell.estimator.unit
            culprit = "the model" if first.model_erred else first.cell.method
            raise MethodError(
                f"{culprit} went wrong in {unit} {first.totals.trials} at "
                f"{first.cell.place}: {first.error}{more}. All other results are kept.",
                rows,
            )


@contextlib.contextmanager
def open_runner(
    *,
    out: Any,
    records: Any = None,
    jobs: Any,
    storage: str,
    seconds: float | None,
    scheduler: str | None,
    progress: bool,
    isolate: bool | None = None,
) -> Iterator[Runner]:
    """However the block ends, what is finished is saved."""
    if jobs is not None:
        count_jobs(jobs)
    with contextlib.ExitStack() as stack:
        store = stack.enter_context(open_store(out, records))
        client = stack.enter_context(connect(scheduler))
        placement = Placement(
            client, jobs == 1 if isolate is None else not isolate, seconds is not None
        )
        stack.enter_context((signals := Signals()).catching())
        stack.enter_context(keeping_global_generators())
        stack.callback(store.save, last=True)
        draw = stack.enter_context(progress_bar(progress))
        yield Runner(store, placement, jobs, storage, seconds, signals, draw)
