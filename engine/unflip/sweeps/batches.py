"""One batch of trials, as a worker runs it."""

import sys
import threading
import time
from dataclasses import dataclass
from typing import NamedTuple

import unflip
from unflip.estimators.base import Estimator, Work
from unflip.team import Stopped, Team
from unflip.trials.totals import Outcome

_warmed: set[object] = set()


@dataclass(frozen=True)
class Batch:
    """It holds no array, so it travels light."""

    estimator: Estimator
    work: Work
    threads: int = 1
    release: str = unflip.__version__


class Report(NamedTuple):
    outcomes: list[Outcome]  # one for each method; none if the batch was called off
    seconds: float = 0.0


def warm_up(batch: Batch) -> None:
    """Compile or load what a batch needs, so that no cell is charged for it."""
    work = batch.work
    key = (batch.estimator.name, work.storage, work.tiny, *(method.name for method in work.methods))
    if key not in _warmed:
        batch.estimator.warm_up(work)
        _warmed.add(key)


def run_batch(batch: Batch, stop: threading.Event | None = None) -> Report:
    if batch.release != unflip.__version__:
        raise ValueError(f"a worker has unflip {unflip.__version__}, not {batch.release}")
    warm_up(batch)
    start = time.perf_counter()
    try:
        outcomes = batch.estimator.run(batch.work, Team(batch.threads, stop or threading.Event()))
    except Stopped:
        outcomes = []
    sys.stdout.flush()  # what a method printed: a worker may be ended without notice
    return Report(outcomes, time.perf_counter() - start)
