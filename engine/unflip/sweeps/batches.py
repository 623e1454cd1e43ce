"""One batch of trials, as a worker runs it. Every method sees the same instances."""

import threading
import time
from dataclasses import dataclass

from unflip.methods.table import Method
from unflip.model.parameters import Setting, make_setting
from unflip.parallel import Stopped, Team
from unflip.rare.effort import Splitting
from unflip.sweeps.cells import Outcome
from unflip.sweeps.comparisons import compare
from unflip.sweeps.cut_trials import CutTrials

_worker = threading.local()


@dataclass(frozen=True)
class Batch:
    """Trials first .. first + count - 1 of one setting. It holds no array, so it travels light."""

    setting: Setting
    methods: tuple[Method, ...]
    splitting: Splitting | None
    storage: str
    first: int = 0
    count: int = 1
    threads: int = 1
    stop: threading.Event | None = None  # only for workers in this process

    @property
    def cuts_only(self) -> bool:
        """Whether every method is a cut rule, so that no Python runs between trials."""
        return all(method.cuts for method in self.methods)


@dataclass(frozen=True)
class Report:
    batch: Batch
    outcomes: list[Outcome]  # one for each method; none if the batch was called off
    seconds: float


def _trials_for(batch: Batch) -> CutTrials:
    """This worker's memory for the batch's setting, kept from its last batch if that matches."""
    key = (batch.setting, batch.storage, batch.threads)
    if getattr(_worker, "key", None) != key:
        release_memory()
        _worker.trials, _worker.key = CutTrials(*key), key
    return _worker.trials


def release_memory() -> None:
    """Drop what this thread keeps between batches."""
    _worker.__dict__.clear()


def _run_cuts(batch: Batch, team: Team) -> list[Outcome]:
    """The rules share sampling and scores, so they share the time equally."""
    start, names = time.perf_counter(), [method.name for method in batch.methods]
    errors = _trials_for(batch).run(names, batch.first, batch.count, team)
    seconds = (time.perf_counter() - start) / len(names)
    return [Outcome.from_errors(batch.first, errors[:, :, i], seconds) for i in range(len(names))]


def _run_splitting(batch: Batch, team: Team) -> list[Outcome]:
    from unflip.rare.splitting import split

    assert batch.splitting is not None and batch.count == 1
    outcomes = []
    for method in batch.methods:
        start = time.perf_counter()
        run = split(method.name, batch.setting, batch.splitting, batch.first, team)
        seconds = time.perf_counter() - start
        outcomes.append(Outcome(batch.first, 1, seconds, runs=(run.rate,), fault=run.fault))
    return outcomes


def _run_comparison(batch: Batch, team: Team) -> list[Outcome]:
    return compare(_trials_for(batch), batch.methods, batch.first, batch.count, team)


def _run(batch: Batch, team: Team) -> list[Outcome]:
    if batch.splitting:
        return _run_splitting(batch, team)
    if batch.cuts_only:
        return _run_cuts(batch, team)
    return _run_comparison(batch, team)


_warmed: set[tuple[str, str, bool, bool]] = set()


def warm_up(batch: Batch) -> None:
    """Compile or load what a batch needs, on a tiny one, so that no cell is charged for it."""
    mixed = not batch.cuts_only
    keys = {(method.name, batch.storage, bool(batch.splitting), mixed) for method in batch.methods}
    if keys <= _warmed:
        return
    methods = tuple(method for method in batch.methods if method.built_in)
    if methods:
        splitting = Splitting(20) if batch.splitting else None
        tiny = Batch(make_setting(24, 0.3), methods, splitting, batch.storage)
        run = _run_comparison if mixed else _run
        run(tiny, Team())
    _warmed.update(keys)


def run_batch(batch: Batch) -> Report:
    warm_up(batch)
    start = time.perf_counter()
    try:
        outcomes = _run(batch, Team(batch.threads, batch.stop or threading.Event()))
    except Stopped:
        outcomes = []
    return Report(batch, outcomes, time.perf_counter() - start)
