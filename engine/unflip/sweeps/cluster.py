"""Running batches on a Dask cluster. joblib's backend for it never reports a batch that erred."""

import contextlib
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

import cloudpickle
from joblib.parallel import get_active_backend

from unflip.messages import describe_error, say
from unflip.sweeps.batches import Batch, check_worker, run_batch
from unflip.sweeps.workers import Pool, Reply, WorkerDied, WorkersLost

_CONNECT_SECONDS = 5
_LOOK_SECONDS = 1.0
REJOIN_SECONDS = 20.0  # how long a cluster may be left with no worker


@contextlib.contextmanager
def connect(address: str | None) -> Iterator[Any]:
    """The client for this scheduler, or the one that `joblib.parallel_config` names, or None."""
    if address is None:
        yield getattr(get_active_backend()[0], "client", None)
        return
    try:
        from distributed import Client
    except ImportError:
        raise ValueError(
            'a scheduler needs Dask: in the unflip folder, run pip install ".[dask]"'
        ) from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        yield client


def count_threads(client: Any) -> int:
    try:
        if client.status != "running":
            raise OSError(f"the connection is {client.status}")
        return sum(client.nthreads().values())
    except (OSError, CancelledError) as error:
        raise WorkersLost(f"the cluster's scheduler was lost ({error})") from None


def await_workers(client: Any, seconds: float | None) -> int:
    """The cluster's threads, once it has any. A batch queue may take hours to give one."""
    start = time.monotonic()
    if not count_threads(client):
        say(f"Waiting for a worker to join {client.scheduler.address} ...")
    while not (threads := count_threads(client)):
        if seconds is not None and time.monotonic() - start > seconds:
            raise WorkersLost("no worker joined the cluster within the time limit")
        time.sleep(0.1)
    return threads


class _Call:
    """Loading its pickle makes the call. So no bytecode of ours travels, which another Python would
    crash on; a worker without unflip fails one task; and the scheduler needs none."""

    def __init__(self, function: Callable[[Batch], Any], batch: Batch) -> None:
        self._parts = function, (batch,)

    def __reduce__(self) -> Any:
        return self._parts


def check_workers(client: Any, batches: Sequence[Batch]) -> None:
    """Name any worker that could not run these batches."""
    for batch in {tuple(batch.work.codes): batch for batch in batches}.values():
        answers = client.run(
            pickle.loads, cloudpickle.dumps(_Call(check_worker, batch)), on_error="return"
        )
        for address, error in answers.items():
            if error is not None and not isinstance(error, OSError):  # which is a worker that left
                raise WorkersLost(f"{address} cannot take part: {describe_error(error)}")


class Cluster(Pool):
    """Dask blames a worker's death on every task that was queued there. So such batches are run
    again one at a time, and a death is reported only of a batch that was alone."""

    def __init__(self, client: Any, lanes: int) -> None:
        super().__init__(2 * lanes)
        self._client, self._futures = client, dict[int, Any]()
        self._packed: dict[int, bytes] = {}  # of all that are not answered
        self._suspects: set[int] = set()
        self._alone: int | None = None
        self._looked = self._had_workers = time.monotonic()

    def _send(self, number: int) -> None:
        try:
            future = self._client.submit(pickle.loads, self._packed[number], pure=False)
        except Exception as error:
            raise WorkersLost(f"the cluster's scheduler was lost ({error})") from None
        self._futures[number] = future
        future.add_done_callback(lambda _: self._answers.put((number, WorkerDied())))

    def _send_waiting(self) -> None:
        if not self._suspects:
            for number in sorted(self._packed.keys() - self._futures.keys()):
                self._send(number)
        elif not self._futures:
            self._alone = min(self._suspects)
            self._send(self._alone)

    def submit(self, number: int, batch: Batch) -> None:
        self._packed[number] = cloudpickle.dumps(_Call(run_batch, batch))
        self._send_waiting()

    def _look_for_workers(self) -> None:
        if (now := time.monotonic()) - self._looked > _LOOK_SECONDS:
            self._looked = now
            if count_threads(self._client):
                self._had_workers = now
            elif now - self._had_workers > REJOIN_SECONDS:
                raise WorkersLost("the cluster lost its last worker")

    def wait(self, seconds: float) -> Reply | None:
        from distributed import KilledWorker

        self._look_for_workers()
        if not (answer := super().wait(seconds)):
            return None
        number = answer[0]
        try:
            report = self._futures[number].result(timeout=_LOOK_SECONDS)
        except TimeoutError:  # its worker died with the result, so it is being run again
            self._answers.put(answer)
            return None
        except KilledWorker:
            report = WorkerDied()
        except CancelledError as error:
            raise WorkersLost(f"the cluster dropped a batch ({error})") from None
        except Exception as error:
            report = error
        del self._futures[number]
        if in_doubt := isinstance(report, WorkerDied) and number != self._alone:
            self._suspects.add(number)
        else:
            self._suspects.discard(number)
            del self._packed[number]
        self._send_waiting()
        return None if in_doubt else (number, report)

    def close(self) -> None:
        for future in self._futures.values():
            future.release()
