"""Whole trials of the cut rules, and the driver around them."""

import os

import numpy as np
import pytest

import baselines
import unflip
from unflip.estimators.plain.workspace import Workspace
from unflip.jit.team import Team
from unflip.methods.cuts.method import Bernstein
from unflip.methods.cuts.rows import cut_rows
from unflip.models.planted.costs import choose_storage
from unflip.models.planted.draws import draw_instance
from unflip.models.planted.setting import make_setting
from unflip.relations.rows import prepare, reset


def sweep(n, p, trials, **options):
    return lambda: unflip.sweep(n, p, trials=trials, **{"jobs": 1, **options})


@pytest.mark.parametrize(("p", "trials"), [(0.1, 20), ("1/n", 2000)])
def test_trial_at_4096(race, p, trials):
    matrix = unflip.sample(4096, p).relation.to_dense().astype(np.float32)
    race(sweep(4096, p, trials), lambda: matrix @ matrix.T, "float32 A @ A.T alone", trials, 1)


def test_trial_at_100(race):
    race(sweep(100, "1/n", 50_000), lambda: baselines.trials(500, 100, 0.01), "NumPy", 50_000, 500)


@pytest.mark.parametrize(
    ("n", "p", "trials"), [(30, "1/n", 10**6), (2048, "1/n", 16_000), (2048, 0.1, 500)]
)
def test_two_jobs(race, n, p, trials):
    race(sweep(n, p, trials, jobs=2), sweep(n, p, trials), "one job", trials)


@pytest.mark.parametrize(
    "change",
    [
        {"n": 10**6, "trials": 10},
        {"n": 10**7, "trials": 2},
        {"epsilon": 0.01},
        {"p": "log(n)/n", "trials": 5},
    ],
    ids=str,
)
def test_growth_from_100000(race, change):
    cell = {"n": 10**5, "p": "1/n", "trials": 100} | change
    usual, ours = (
        race.seconds(sweep(10**5, "1/n", 100)) / 100,
        race.time(sweep(**cell), cell["trials"]),
    )
    race.note(f"{race.show(ours):>9} | {ours / usual:.2f} times the {race.show(usual)} at n = 10^5")


@pytest.mark.parametrize(
    "cell", ["32768, 0.1, trials=1", "10**7, trials=1", "30, trials=10**5", "30, trials=10**7"]
)
def test_peak_memory(race, cell):
    peak = race.benchmark.pedantic(baselines.peak_gib, [f"unflip.sweep({cell})"])
    race.note(f"{race.show(race.benchmark.stats['min']):>9} | peak {peak:.3f} GiB")


@pytest.mark.parametrize(("n", "trials"), [(30, 1_500_000), (10**5, 400)])
def test_driver_and_checkpoints(race, tmp_path, n, trials):
    setting, out = make_setting(n, "1/n"), tmp_path / "results.csv"
    bare = Workspace(setting, choose_storage(setting, "auto", True), 1)

    def driven():
        out.unlink(missing_ok=True)
        unflip.sweep(n, trials=trials, jobs=1, out=out)

    race(
        driven,
        lambda: bare.run_rules(bare.rules([Bernstein()]), 0, trials, Team()),
        "bare kernels",
        trials,
    )


def test_grid_of_2000_cells(race, tmp_path):
    def grid(cells):
        (out := tmp_path / "results.csv").unlink(missing_ok=True)
        unflip.sweep(100, np.linspace(0.005, 0.015, cells), trials=2000, jobs=1, out=out)

    race(lambda: grid(2000), lambda: grid(20), "20 cells", 2000 * 2000, 20 * 2000)


def test_start_up(race):
    tiny = ("-m", "unflip", "sweep", "--n", "30", "--trials", "100")
    race(
        lambda: baselines.python(*tiny),
        lambda: baselines.python("-c", "import numba"),
        "import numba",
    )


def test_bare_sweep_with_a_cold_cache(race, tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    bare = ("-m", "unflip", "sweep", "--plot", tmp_path / "curve.png")
    race.benchmark.pedantic(baselines.python, bare, {"env": environment})
    warm = race.seconds(lambda: baselines.python(*bare))
    race.note(f"{race.show(race.benchmark.stats['min']):>9} | warm {race.show(warm)}")


@pytest.mark.parametrize(("n", "p", "storage"), [(4096, 0.1, "dense"), (10**6, "1/n", "sparse")])
def test_stages(race, n, p, storage):
    trials = Workspace(make_setting(n, p), storage, 1)
    rows, rules, wrong = trials.rows[0], trials.rules([Bernstein()]), np.zeros(1, np.int64)
    stages = {
        "sample": lambda: draw_instance(trials.draw, 0),
        "prepare": lambda: prepare(rows, 0, reset(rows)),
        "rows": lambda: cut_rows(rows, rules, trials.thresholds, wrong, 0, n),
    }
    whole = race.time(lambda: [stage() for stage in stages.values()])
    parts = ", ".join(f"{name} {race.show(race.seconds(stage))}" for name, stage in stages.items())
    race.note(f"{race.show(whole):>9} | {parts}")


def test_splitting_to_a_factor_of_1_5(race):
    def split(seed):
        return unflip.sweep(
            100,
            sizes=[3, 7],
            estimator="splitting",
            population=250,
            precision=0.5,
            seed=seed,
            jobs=1,
        )[0]

    rows = race.benchmark.pedantic(lambda: [split(seed) for seed in range(4)])
    plain = race.seconds(sweep(100, "1/n", 50_000, sizes=[3, 7])) / 50_000
    for row in rows:
        race.note(
            f"{race.show(row.seconds):>9} | {row.failure_rate:.2g} within a factor of "
            f"{row.failure_rate_high / row.failure_rate:.2f}, for {row.seconds / plain:,.0f} trials"
        )


@pytest.mark.parametrize("n", [200, 1000])
def test_importance(race, n):
    row = race.benchmark.pedantic(lambda: unflip.sweep(n, estimator="importance", jobs=1)[0])
    value, low, high = row.log10("misclassification")
    plain = race.seconds(sweep(n, "1/n", 5000)) / 5000
    race.note(
        f"{race.show(row.seconds):>9} | 10^{value:.2f} within a factor of "
        f"{10 ** max(high - value, value - low):.2f}, for {row.seconds / plain:,.0f} trials"
    )
