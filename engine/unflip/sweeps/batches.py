"""One batch of trials, as a worker runs it."""

import functools
import importlib
import sys
import threading
import time
from dataclasses import dataclass, replace
from typing import NamedTuple

import unflip
from unflip.estimators.base import Estimator, Work
from unflip.estimators.totals import Outcome
from unflip.jit.team import Stopped, Team

_warmed: set[object] = set()


@dataclass(frozen=True)
class Batch:
    """It holds no array, so it travels light."""

    estimator: Estimator
    work: Work
    threads: int = 1
    alone: bool = False  # whether it has its process to itself
    release: str = unflip.__version__
    python: tuple[int, ...] = sys.version_info[:2]


class Report(NamedTuple):
    outcomes: list[Outcome]  # one for each method; none if the batch was called off
    seconds: float = 0.0  # on the wall, to size the next batch


def warm_up(batch: Batch) -> None:
    """Compile or load what a batch needs, so that no cell is charged for it."""
    tiny = batch.work.tiny
    if (key := (batch.estimator.name, tiny)) not in _warmed:
        batch.estimator.warm_up(tiny)
        _warmed.add(key)


def check_worker(batch: Batch) -> None:
    """Refuse a batch that this worker would get wrong, or would crash on."""
    if batch.release != unflip.__version__:
        raise ValueError(f"a worker has unflip {unflip.__version__}, not {batch.release}")
    for code in batch.work.codes if batch.python != sys.version_info[:2] else ():
        if code.travels_as_bytecode:
            ours, theirs = ("{}.{}".format(*each) for each in (sys.version_info, batch.python))
            raise ValueError(
                f"a worker has Python {ours}, not {theirs}, so it cannot run {code.name}: use "
                "the same Python, or put that function in a module which the workers can import"
            )


@functools.cache
def _releases(libraries: tuple[str, ...]) -> tuple[str, ...]:
    names = dict.fromkeys(("unflip", *libraries))
    return tuple(f"{name} {importlib.import_module(name).__version__}" for name in names)


def run_batch(batch: Batch, stop: threading.Event | None = None) -> Report:
    check_worker(batch)
    warm_up(batch)
    start = time.perf_counter()
    own = batch.alone and bool(batch.work.codes)
    team = Team(batch.threads, stop or threading.Event(), own)
    try:
        outcomes = batch.estimator.run(batch.work, team)
    except Stopped:
        outcomes = []
    outcomes = [
        replace(outcome, made_by=_releases(batch.work.model.libraries + method.libraries))
        for outcome, method in zip(outcomes, batch.work.methods, strict=False)
    ]
    print(end="", flush=True)  # what a method printed: a worker may be ended without notice
    return Report(outcomes, time.perf_counter() - start)
