"""`auto` against the best kernel. relations/costs.py is fitted to these times."""

import pytest

import unflip
from unflip.models.planted.setting import make_setting
from unflip.relations import costs

RATES = ["1/n", "3/n", "8/n", 0.002, 0.005, 0.01, 0.03, 0.1, 0.2, 0.3, 0.45]


def guesses(setting):
    return {
        "sparse": costs.trial_seconds(setting, "sparse"),
        "counted": costs._counted_seconds(setting.n),
        "summed": costs._summed_seconds(setting.n, setting.told_p),
    }


def seconds_a_trial(setting, kernel, monkeypatch):
    trials, storage = (
        int(0.02 / guesses(setting)[kernel]) + 1,
        "sparse" if kernel == "sparse" else "dense",
    )
    with monkeypatch.context() as patch:
        patch.setattr("unflip.models.planted.draws.sums_rows", lambda *_: kernel == "summed")
        cell = {"trials": trials, "storage": storage, "jobs": 1}
        runs = [
            unflip.sweep(setting.n, setting.told_p, **cell)
            for _ in range(3 if setting.n < 5000 else 1)
        ]
    return min(rows[0].seconds for rows in runs) / trials


@pytest.mark.parametrize("n", [30, 70, 200, 500, 1000, 2048, 4096, 8192, 16384, 32768])
def test_auto(race, monkeypatch, n):
    def worst():
        ratios = {"any": 1.0}
        for setting in (make_setting(n, p) for p in RATES):
            chosen, guessed = costs.choose_storage(setting, "auto", True), guesses(setting)
            if chosen == "dense":
                chosen = "summed" if costs.sums_rows(n, setting.told_p) else "counted"
            reach = 4 if n < 10**4 else 1.4  # the others cannot be near, and would take minutes
            near = [kind for kind in guessed if guessed[kind] < reach * guessed[chosen]]
            if len(near) > 1:
                times = {kind: seconds_a_trial(setting, kind, monkeypatch) for kind in near}
                ratios[f"{setting.told_p:.3g} ({chosen})"] = times[chosen] / min(times.values())
        return max(ratios.items(), key=lambda item: item[1])

    p, ratio = race.benchmark.pedantic(worst)
    race.note(f"at worst {ratio:.2f} times the best kernel, at p = {p}")
