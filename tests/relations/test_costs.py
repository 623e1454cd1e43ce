"""Timing the kernels, and choosing among them."""

import numpy as np
import pytest

import unflip
from helpers import numbers
from unflip.estimators.plain import timing, workspace
from unflip.models.planted.costs import choose_kernel, choose_storage
from unflip.models.planted.setting import make_setting
from unflip.relations import costs
from unflip.sweeps import batches, runner


@pytest.fixture(autouse=True)
def own_file(monkeypatch, tmp_path):
    monkeypatch.setattr(costs, "_own_file", lambda: tmp_path / "timings.json")
    costs.own_timings.cache_clear()
    yield tmp_path / "timings.json"
    costs.own_timings.cache_clear()


def favouring(kernel):
    return {name: [[28, 1e-6 if name == kernel else 1.0, 0, 0]] for name in costs.STORAGE_OF}


def chosen(n, p):
    setting = make_setting(n, p)
    return choose_kernel(setting, choose_storage(setting, "auto", True))[1]


def test_no_digit_and_no_number_of_trials_depends_on_the_timings():
    results = []
    for kernel in costs.STORAGE_OF:
        costs.keep_timings(favouring(kernel))
        assert chosen(300, 0.2) == kernel
        rows = unflip.sweep(300, [0.01, 0.2], method=["bernstein", "thesis"], trials=8, jobs=1)
        results.append(numbers([*rows, *unflip.sweep(1200, 0.002, method="pivot", jobs=1)]))
    assert all(each == results[0] for each in results) and rows[-1].failures


def test_timings_recover_the_terms_of_each_kernel(monkeypatch):
    def trial_time(kernel, setting):
        n, flips = setting.n, setting.n * setting.told_p
        paths = flips * (1 + flips)
        return {
            "counted": 1e-12 * n**3,
            "summed": n**2 * (1e-9 + 5e-12 * flips),
            "listed": n * (1e-8 + 1e-8 * paths),
            "scattered": n * (5e-10 * n + 1e-9 * paths),
        }[kernel]

    monkeypatch.setattr(timing, "trial_time", trial_time)
    costs.keep_timings(timing.time_kernels())
    rng = np.random.default_rng(0)
    for n, p in np.exp(rng.uniform(np.log([300, 1e-4]), np.log([40_000, 0.45]), (200, 2))):
        times = {x: trial_time(x, make_setting(int(n), p)) for x in costs.STORAGE_OF}
        assert times[chosen(int(n), p)] < 1.05 * min(times.values())


def test_only_a_long_job_times_the_kernels_and_only_once(monkeypatch, own_file, capsys):
    monkeypatch.setattr(timing, "_SIZES", dict.fromkeys(costs.STORAGE_OF, (256,)))
    monkeypatch.delenv("UNFLIP_TIME_KERNELS")
    unflip.sweep(300, 0.1, trials=50)
    unflip.sweep(300, 0.3, trials=10**12, failures=1)
    unflip.sweep(300, 0.1, time=0.1)
    assert not own_file.exists()
    monkeypatch.setattr(runner, "_LONG_SECONDS", 1e-4)
    for _ in range(2):
        unflip.sweep(300, 0.1, trials=50, jobs=1)
        costs.own_timings.cache_clear()
    assert capsys.readouterr().err.count("timing the kernels") == 1
    assert 1e-6 < costs.kernel_seconds("summed", 256, 20, 420) < 1
    assert costs.own_timings().keys() == costs.STORAGE_OF.keys()


def test_damaged_timings_are_not_used(own_file):
    own_file.write_text('{"counted": [[28,')
    assert chosen(10**6, "1/n") == "listed"


@pytest.mark.parametrize("kernel", costs.STORAGE_OF)
def test_a_job_compiles_only_the_kernel_that_it_uses(monkeypatch, kernel):
    costs.keep_timings(favouring(kernel))
    used, draw_rows = [], workspace.draw_rows
    monkeypatch.setattr(batches, "_warmed", set())
    monkeypatch.setattr(workspace, "draw_rows", lambda *x: used.append(x[1]) or draw_rows(*x))
    unflip.sweep(301, 0.05, trials=2, jobs=1)
    assert used == [kernel, kernel]  # to warm up, and to run
