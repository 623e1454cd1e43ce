import os
import signal
import socket
import threading
from functools import partial

import cloudpickle
import dask
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster

import unflip
from helpers import numbers
from unflip.sweeps.batches import Batch

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
GRID = {"n": [20, 33], "method": ["bernstein", "thesis"], "trials": 150_000, "failures": 75_000}


@pytest.fixture(scope="module")
def client():
    with LocalCluster(n_workers=2, **LOOPBACK) as cluster, Client(cluster) as client:
        yield client


def test_a_cluster_gives_the_numbers_of_one_job_even_if_a_worker_dies(client):
    expected, killed, over = numbers(unflip.sweep(**GRID, jobs=1)), [], threading.Event()

    def finished_tasks(dask_worker):
        return os.getpid(), dask_worker.state.executed_count

    def kill_a_busy_worker():
        while not killed and not over.wait(0.05):
            for pid, _ in [each for each in client.run(finished_tasks).values() if each[1] > 2][:1]:
                os.kill(pid, signal.SIGKILL)
                killed.append(pid)

    killer = threading.Thread(target=kill_a_busy_worker)
    killer.start()
    try:
        rows = unflip.sweep(**GRID, scheduler=client.scheduler.address)
    finally:
        over.set()
        killer.join()
    assert killed and numbers(rows) == expected


def test_a_threshold_is_the_same_on_a_cluster(client):
    search = {"n": 30, "classes": 2, "between": (0.02, 0.2), "tolerance": 0.01}
    assert unflip.threshold(**search, scheduler=client.scheduler.address) == unflip.threshold(
        **search
    )


def test_parallel_config_reaches_the_cluster(client):
    here = os.getpid()

    def right_elsewhere(relation):
        return relation.to_dense()[0] * (os.getpid() != here)

    with joblib.parallel_config(backend="dask"):
        assert unflip.sweep(20, 0, classes=2, method=right_elsewhere, trials=9)[0].failures == 0


def test_one_worker_gets_the_work_and_reports_a_method_that_it_lacks(tmp_path, monkeypatch):
    with LocalCluster(n_workers=1, **LOOPBACK) as cluster:
        (tmp_path / "only_here.py").write_text("def labels(relation): return [0] * relation.n")
        monkeypatch.syspath_prepend(tmp_path)
        with pytest.raises(unflip.MethodError, match="No module named 'only_here'"):
            unflip.sweep(20, method="only_here:labels", scheduler=cluster.scheduler_address)


def test_an_unreachable_scheduler_is_named(monkeypatch):
    monkeypatch.setattr("unflip.sweeps.cluster._CONNECT_SECONDS", 0.3)
    with socket.socket() as unused:  # ours, and not listening
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(ValueError, match="cannot reach a Dask scheduler at tcp://127"):
            unflip.sweep(20, scheduler=f"tcp://127.0.0.1:{unused.getsockname()[1]}")


def test_a_batch_that_errs_ends_the_sweep(client, monkeypatch):
    monkeypatch.setattr("unflip.sweeps.phase.Batch", partial(Batch, release="0.0"))
    with pytest.raises(unflip.MethodError, match="a worker has unflip"):
        unflip.sweep(20, scheduler=client.scheduler.address)


def test_a_worker_without_unflip_and_then_none_at_all(monkeypatch):
    def lose_unflip():
        import sys

        sys.modules.update(dict.fromkeys(["unflip", "unflip.sweeps.batches"]))

    monkeypatch.setattr("unflip.sweeps.cluster.REJOIN_SECONDS", 0.5)
    with LocalCluster(n_workers=1, **LOOPBACK) as cluster:
        with Client(cluster, set_as_default=False) as own:
            own.run(lose_unflip)
            with pytest.raises(unflip.MethodError, match="ModuleNotFoundError"):
                unflip.sweep(20, scheduler=cluster.scheduler_address)
            own.restart()
        threading.Timer(1, cluster.scale, [0]).start()
        with pytest.raises(unflip.MethodError, match="lost its last worker"):
            unflip.sweep(20, trials=10**12, scheduler=cluster.scheduler_address)


def test_a_crash_in_one_cell_costs_no_other_cell():
    def crashes_at_20(relation):
        return os._exit(1) if relation.n == 20 else relation.to_dense()[0]

    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        LocalCluster(n_workers=1, **LOOPBACK) as cluster,
        pytest.raises(unflip.MethodError, match="n = 20") as caught,
    ):
        unflip.sweep(
            [20, 21, 22], method=crashes_at_20, trials=5, scheduler=cluster.scheduler_address
        )
    assert [(row.n, row.trials) for row in caught.value.rows] == [(21, 5), (22, 5)]


def test_another_python_is_named_only_where_it_matters(client, monkeypatch):
    monkeypatch.setattr("unflip.sweeps.runner.Batch", partial(Batch, python=(3, 0)))
    assert unflip.sweep(20, trials=5, scheduler=client.scheduler.address)
    with pytest.raises(unflip.MethodError, match=r"cannot take part.*has Python .*not 3\.0"):
        unflip.sweep(20, method=lambda relation: [0] * 20, scheduler=client.scheduler.address)


def test_no_bytecode_of_ours_is_sent(client, monkeypatch):
    sent, submit = [], Client.submit

    def spy(self, *parts, **options):
        sent.append(cloudpickle.dumps(parts))
        return submit(self, *parts, **options)

    monkeypatch.setattr(Client, "submit", spy)
    unflip.sweep(
        20, method=["bernstein", "likelihood"], trials=5, scheduler=client.scheduler.address
    )
    assert sent and not any(b"cloudpickle" in each for each in sent)


def test_a_generator_of_your_own_runs_on_a_cluster(client):
    def model(n, rng, shape):
        return np.eye(n), shape(rng.integers(9, size=n))

    cell = {
        "n": 9,
        "model": unflip.vary(model, shape=lambda x: x // 2),
        "method": "pivot",
        "trials": 9,
    }
    rows = unflip.sweep(**cell, scheduler=client.scheduler.address)
    assert numbers(rows) == numbers(unflip.sweep(**cell, jobs=1))
