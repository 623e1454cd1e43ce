"""One batch of trials, as a worker runs it. Every method sees the same instances."""

import functools
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from unflip.analysis.errors import count_errors
from unflip.methods.table import Hints, Method
from unflip.model.parameters import Setting, make_setting
from unflip.parallel import Stopped, Team
from unflip.rare.effort import Splitting
from unflip.relations.sampling import draw_instance, drawn_relation
from unflip.sweeps.cells import Outcome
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


class _Score:
    """One method's errors and times, as a comparison goes on."""

    def __init__(self, method: Method) -> None:
        self.method, self.error = method, ""
        self.errors: list[tuple[int, int]] = []
        self.seconds = self.conversion_seconds = 0.0

    def try_cuts(self, trials: CutTrials, team: Team) -> None:
        start = time.perf_counter()
        self.errors.append(trials.judge(self.method.name, team))
        self.seconds += time.perf_counter() - start

    def try_labels(
        self, trials: CutTrials, convert: Callable[[Method], tuple[object, float]], hints: Hints
    ) -> None:
        method, truth = self.method, trials.draw.labels
        if method.name == "spectral":
            hints = replace(hints, classes=int(np.count_nonzero(trials.draw.sizes)))
        if method.name == "genie":
            hints = replace(hints, truth=truth)
        converted, conversion = convert(method)
        start = time.perf_counter()
        labels = method.labels(converted, truth.size, hints)
        self.seconds += time.perf_counter() - start
        self.conversion_seconds += conversion
        self.errors.append(count_errors(truth, labels))

    def outcome(self, first: int) -> Outcome:
        errors = np.array(self.errors, np.int64).reshape(-1, 2)
        outcome = Outcome.from_errors(first, errors, self.seconds)
        return outcome._replace(conversion_seconds=self.conversion_seconds, error=self.error)


def _run_comparison(batch: Batch, team: Team) -> list[Outcome]:
    """Trial by trial, timing each method alone. One that goes wrong stops, and the rest go on."""
    trials, scores = _trials_for(batch), [_Score(method) for method in batch.methods]
    for trial in range(batch.first, batch.first + batch.count):
        team.check()
        convert = _converter(trials, trial)
        for score in scores:
            try:
                if score.method.cuts:
                    score.try_cuts(trials, team)
                elif not score.error:
                    score.try_labels(trials, convert, Hints((batch.setting.seed, trial), team))
            except Stopped:
                raise
            except (Exception, SystemExit) as error:
                score.error = f"{type(error).__name__}: {error}"
    return [score.outcome(batch.first) for score in scores]


def _converter(trials: CutTrials, trial: int) -> Callable[[Method], tuple[object, float]]:
    """Draw the trial. Methods share a conversion, and each is charged for it."""
    draw_instance(trials.draw, trial)
    relation = drawn_relation(trials.draw)

    @functools.cache
    def converted(convert: Callable[..., object] | None) -> tuple[object, float]:
        start = time.perf_counter()
        return (convert(relation), time.perf_counter() - start) if convert else (relation, 0.0)

    return lambda method: converted(method.convert)


def _run(batch: Batch, team: Team) -> list[Outcome]:
    if batch.splitting:
        return _run_splitting(batch, team)
    if all(method.cuts for method in batch.methods):
        return _run_cuts(batch, team)
    return _run_comparison(batch, team)


_warmed: set[tuple[str, str, bool, bool]] = set()


def warm_up(batch: Batch) -> None:
    """Compile or load what a batch needs, on a tiny one, so that no cell is charged for it."""
    mixed = not all(method.cuts for method in batch.methods)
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
