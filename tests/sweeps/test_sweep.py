import itertools
import random
import time

import joblib
import pandas
import pytest
from joblib.externals.loky import process_executor

import unflip
from helpers import numbers
from unflip import memory
from unflip.analysis.measures import ERRORS
from unflip.estimators.plain.estimator import Plain
from unflip.methods.table import find_methods
from unflip.models.planted.model import Planted
from unflip.results.store import Store
from unflip.sweeps.batches import Batch, run_batch
from unflip.sweeps.placement import count_lanes
from unflip.sweeps.plan import Task, plan_tracks
from unflip.sweeps.schedule import OpenTrack, Schedule
from unflip.sweeps.stopping import Stopping
from unflip.sweeps.workers import Processes

BOTH = ["bernstein", "thesis"]
# Means and standard errors of the three errors, from an independent NumPy implementation.
REFERENCE = [
    ("bernstein", 20, "1/n", [(0.04153, 0.00034), (0.02544, 0.00016), (0.7000, 0.0019)]),
    ("bernstein", 30, "1/n", [(0.001446, 0.000065), (0.000832, 0.000018), (0.1121, 0.0013)]),
    ("bernstein", 100, 0.1, [(0.000633, 0.000068), (0.000306, 0.000008), (0.2556, 0.0031)]),
    ("thesis", 50, "1/n", [(0.000712, 0.000043), (0.000472, 0.000016), (0.01607, 0.00051)]),
    ("thesis", 100, 0.0001, [(0.0566, 0.0011), (0.04505, 0.00066), (0.1983, 0.0028)]),
]


@pytest.mark.parametrize(("method", "n", "p", "expected"), REFERENCE)
def test_sweeps_agree_with_the_reference_table(method, n, p, expected):
    (row,) = unflip.sweep(n, p, method=method, trials=400_000 if n < 100 else 100_000)
    for error, (mean, deviation) in zip(ERRORS, expected, strict=True):
        assert getattr(row, error) == pytest.approx(mean, abs=3.5 * deviation)


@pytest.mark.parametrize("stopping", [{"trials": 3000}, {"failures": 77}, {"precision": 0.1}])
def test_results_do_not_depend_on_jobs_storage_or_other_cells(stopping):
    grid = {"n": [20, 33], "p": ["1/n", 0.3], "method": BOTH, "seed": 5, **stopping}
    expected = numbers(unflip.sweep(**grid, jobs=1, storage="dense"))
    assert numbers(unflip.sweep(**grid, jobs=3, storage="sparse")) == expected
    assert numbers(unflip.sweep(**grid | {"n": 33, "p": 0.3, "method": "thesis"})) == expected[-1:]


@pytest.mark.parametrize(
    ("n", "p", "storage"), [(3000, 0.33, "dense"), (400_000, 1e-6, "sparse"), (700, 0.2, "sparse")]
)
def test_sharing_one_trials_rows_changes_nothing(monkeypatch, n, p, storage):
    monkeypatch.setattr("unflip.sweeps.placement.WORTH_SHARING_SECONDS", 0)
    one, shared = (
        unflip.sweep(n, p, method=BOTH, trials=1, jobs=jobs, storage=storage) for jobs in (1, 3)
    )
    assert numbers(one) == numbers(shared)


def test_a_cell_stops_at_the_exact_trial():
    (row,) = unflip.sweep(33, failures=7)
    assert row.failures == 7 and row.trials == row.failed_trials[-1] + 1
    assert unflip.sweep(33, failures=7, trials=row.trials - 1)[0].failures == 6

    def width(row):
        value, low, high = row.estimate("failure_rate")
        return max(value - low, high - value) / (value or 1e-300)

    for n in (15, 25):
        (row,) = unflip.sweep(n, precision=0.3)
        earlier = [unflip.sweep(n, trials=trials, jobs=1)[0] for trials in range(1, row.trials)]
        assert width(row) <= 0.3 < min(map(width, earlier))


def test_a_time_limit_gives_every_cell_a_result_that_a_plain_run_repeats():
    rows = unflip.sweep([20, 1000, 10**6], method=BOTH, time=0.3)
    assert len(rows) == 6
    assert numbers(rows[:1]) == numbers(unflip.sweep(20, trials=rows[0].trials))


def open_track(setting, methods, stopping):
    tasks = [Task(each.kind, setting, Plain(), stopping) for each in find_methods(methods)]
    store = Store()
    store.open_cells(task.cell for task in tasks)
    return OpenTrack(*plan_tracks(tasks, "auto"), store)


def test_the_schedule_adds_up_batches_in_any_order():
    track = open_track(Planted().at({"n": 25}), BOTH, Stopping(10**6, 3000))
    schedule = Schedule([track], lanes=2)
    while tickets := list(itertools.islice(iter(schedule.next, None), 20)):
        random.Random(0).shuffle(tickets)
        for ticket in tickets:
            schedule.record(ticket, run_batch(Batch(Plain(), ticket.work)))
    totals = [each.totals for each in track.cells.values()]
    assert [(each.trials, each.sums["pair_error"].total) for each in totals] == [
        (row.trials, row.wrong_pairs_total) for row in unflip.sweep(25, method=BOTH, failures=3000)
    ]


def test_workers_are_limited_by_memory_and_by_trials():
    track = open_track(Planted().at({"n": 8192, "p": 0.1}), "thesis", Stopping(3))
    assert count_lanes(track, 8, 2.5 * track.track.cost.bytes) == 2
    assert count_lanes(track, 8, 1e12) == 3


def test_container_limits_count(tmp_path):
    for folder, limit in ((tmp_path / "job", "1000"), (tmp_path / "job/step", "max")):
        folder.mkdir()
        (folder / "memory.max").write_text(limit)
        (folder / "memory.current").write_text("700")
        (folder / "memory.stat").write_text("anon 600\ninactive_file 100\n")
    (tmp_path / "cgroup").write_text("0::/job/step\n")
    assert list(memory.container_headroom(tmp_path, tmp_path / "cgroup")) == [400]


@pytest.mark.parametrize("backend", ["loky", "threading", "sequential"])
def test_parallel_config_is_honoured(backend):
    import os
    import threading

    here = (os.getpid(), threading.get_ident())

    def where(relation):  # right only if it runs where the backend should put it
        place = (os.getpid() == here[0], threading.get_ident() == here[1])
        right = {
            "loky": not place[0],
            "threading": place == (True, False),
            "sequential": all(place),
        }
        return relation.to_dense()[0] * right[backend]

    with joblib.parallel_config(backend=backend, n_jobs=2):
        assert unflip.sweep(20, 0, classes=2, method=where, trials=4)[0].failures == 0


def test_rows_make_a_frame_and_never_claim_a_bare_zero():
    rows = unflip.sweep([100, 200], trials=100)
    frame = pandas.DataFrame(rows)
    columns = list(frame.columns)
    assert columns[:3] == ["method", "n", "p"] and not {"runs", "ari_sums", "stream"} & set(columns)
    assert columns.index("seed") < columns.index("misclassification") < columns.index("seconds")
    assert frame.failure_rate.tolist() == [0, 0]
    assert all(frame[f"{error}_high"].between(0.036, 0.037).all() for error in ERRORS)


def test_workers_that_are_dropped_at_once_end_quietly(monkeypatch):
    raised = []
    monkeypatch.setattr("threading.excepthook", raised.append)
    move = process_executor._ExecutorManagerThread.wait_result_broken_or_wakeup
    monkeypatch.setattr(  # so that the pool is closed before the batch is passed on
        process_executor._ExecutorManagerThread,
        "wait_result_broken_or_wakeup",
        lambda thread: (move(thread), time.sleep(0.05))[0],
    )
    pool = Processes(1, "dropped")
    pool.submit(0, None)
    while not pool.wait(1):
        pass
    pool.submit(1, None)
    pool.close()
    assert not raised
