"""Where each track runs: how many trials side by side, and on what kind of worker."""

import contextlib
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import cloudpickle
from joblib.parallel import get_active_backend

from unflip.estimators.base import Work
from unflip.jit.team import WORTH_SHARING_SECONDS
from unflip.memory import bytes_for
from unflip.own.code import UserCode
from unflip.sweeps.cluster import Cluster
from unflip.sweeps.schedule import OpenTrack
from unflip.sweeps.workers import InTurn, Pool, Processes, Threads

_WORTH_PROCESSES_SECONDS = 3.0
_WORTH_THREADS_SECONDS = 0.005


class Phase(NamedTuple):
    """Tracks that share a pool of workers."""

    tracks: list[OpenTrack]
    lanes: int


def count_lanes(track: OpenTrack, jobs: int, memory: float) -> int:
    """How many trials run side by side. Cores beyond that share the rows of each trial."""
    cost = track.track.cost
    lanes = max(1, int(min(jobs, 0.9 * memory / cost.bytes)))
    if cost.shares_rows and cost.seconds > WORTH_SHARING_SECONDS:
        lanes = min(lanes, track.trials_left)
    return lanes


def split_phases(tracks: Sequence[OpenTrack], jobs: int, remote: bool) -> list[Phase]:
    """Built-in code comes first, and then each of the user's own."""
    phases: dict[tuple[tuple[UserCode, ...], bool, int], list[OpenTrack]] = {}
    memory = bytes_for(jobs * max((each.track.cost.bytes for each in tracks), default=0))
    for each in tracks:
        if each.trials_left:
            lanes, codes = (
                jobs if remote else count_lanes(each, jobs, memory),
                each.track.work.codes,
            )
            phases.setdefault((tuple(codes), each.track.cost.in_python, lanes), []).append(each)
    return [Phase(phases[key], key[2]) for key in sorted(phases, key=lambda key: bool(key[0]))]


def _configured_backend() -> str:
    """The class of the backend that `joblib.parallel_config` names, or ''."""
    backends = {type(get_active_backend(prefer=kind)[0]) for kind in ("threads", "processes")}
    return backends.pop().__name__ if len(backends) == 1 else ""


class Placement(NamedTuple):
    client: Any  # of a Dask cluster, or None
    in_process: bool  # whether the user wants their own code run in this process
    timed: bool

    def _own_pool(self, lanes: int, work: Work, backend: str) -> Pool:
        """Only in a process of its own can users' code crash and be reported."""
        if not self.in_process and backend not in ("ThreadingBackend", "SequentialBackend"):
            with contextlib.suppress(Exception):  # what cannot be pickled runs here
                for code in work.codes:
                    code.pack(whole=True)
                cloudpickle.dumps(work)
                return Processes(lanes, " ".join(code.version for code in work.codes))
        threaded = backend == "ThreadingBackend" and lanes > 1
        return Threads(lanes if threaded else 1, 1) if threaded or self.timed else InTurn()

    def open_pool(self, phase: Phase, seconds: float) -> tuple[Pool, float]:
        """A pool for about this much work, and the length of work from which another is better."""
        lanes, first, backend = phase.lanes, phase.tracks[0].track, _configured_backend()
        if self.client:
            return Cluster(self.client, lanes), math.inf
        if backend not in ("", "LokyBackend", "ThreadingBackend", "SequentialBackend"):
            return InTurn(lanes), math.inf
        if first.work.codes:
            return self._own_pool(lanes, first.work, backend), math.inf
        if backend == "SequentialBackend":
            return InTurn(), math.inf
        if not backend and seconds < _WORTH_THREADS_SECONDS:
            return InTurn(), _WORTH_THREADS_SECONDS
        if (
            lanes > 1
            and not backend
            and first.cost.in_python
            and seconds < _WORTH_PROCESSES_SECONDS
        ):
            return Threads(1, 2), _WORTH_PROCESSES_SECONDS
        if lanes > 1 and (backend == "LokyBackend" or (not backend and first.cost.in_python)):
            return Processes(lanes, ""), math.inf
        return Threads(lanes, 2), math.inf
