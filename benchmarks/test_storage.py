"""`auto` against the better storage. relations/costs.py is fitted to these times."""

import pytest
from unflip.model.parameters import make_setting

import unflip
from unflip.relations.costs import choose_storage, trial_seconds

RATES = ["1/n", "2/n", "4/n", "8/n", 0.003, 0.006, 0.01, 0.02, 0.05, 0.1, 0.3]


def seconds_a_trial(setting, storage):
    trials = int(0.03 / trial_seconds(setting, storage)) + 1
    runs = (
        unflip.sweep(setting.n, setting.p, trials=trials, storage=storage, jobs=1) for _ in range(3)
    )
    return min(rows[0].seconds for rows in runs) / trials


@pytest.mark.parametrize("n", [30, 50, 70, 100, 200, 500, 1000, 2048, 4096, 8192, 16384])
def test_auto(race, n):
    def worst():
        ratios = {}
        for setting in (make_setting(n, p) for p in RATES):
            guesses = {kind: trial_seconds(setting, kind) for kind in ("dense", "sparse")}
            near = [kind for kind in guesses if guesses[kind] < 10 * min(guesses.values())]
            times = {kind: seconds_a_trial(setting, kind) for kind in near}
            ratios[setting.formula] = times[choose_storage(setting, "auto", True)] / min(
                times.values()
            )
        return max(ratios.items(), key=lambda item: item[1])

    p, ratio = race.benchmark.pedantic(worst)
    race.note(f"at worst {ratio:.2f} times the better storage, at p = {p}")
