"""`auto` against the best kernel, once the kernels have been timed on this processor.

With NUMBA_CPU_NAME=x86-64-v2 NUMBA_CPU_FEATURES= it is for a processor with no AVX2.
"""

import pytest

from unflip.estimators.plain.timing import time_kernels, trial_time
from unflip.models.planted.costs import choose_kernel, choose_storage
from unflip.models.planted.setting import make_setting
from unflip.relations import costs

RATES = ["1/n", "3/n", "8/n", 0.002, 0.005, 0.01, 0.02, 0.03, 0.1, 0.2, 0.3, 0.45]


@pytest.mark.parametrize("n", [30, 70, 200, 330, 500, 1000, 2500, 4500, 8192, 16384, 32768])
def test_auto(race, n):
    if not costs.own_timings():
        costs.keep_timings(time_kernels())

    def worst():
        ratios = {"any": 1.0}
        for setting in (make_setting(n, p) for p in RATES):
            guess, chosen = choose_kernel(setting, choose_storage(setting, "auto", True))
            reach = 3 if n < 10**4 else 1.5  # the others cannot be near, and would take minutes
            near = [x for x in costs.STORAGE_OF if choose_kernel(setting, x)[0] < reach * guess]
            if len(near) > 1:
                rounds = range(7 if guess < 0.1 else 3 if guess < 2 else 1)
                times = {kernel: [] for kernel in near}
                for kernel in (x for _ in rounds for x in near):
                    times[kernel].append(trial_time(kernel, setting))
                best = min(near, key=lambda kernel: min(times[kernel]))
                name = f"{setting.told_p:.3g} ({chosen} for {best})"
                ratios[name] = min(times[chosen]) / min(times[best])
        return max(ratios.items(), key=lambda item: item[1])

    p, ratio = race.benchmark.pedantic(worst)
    race.note(f"at worst {ratio:.2f} times the best kernel, at p = {p}")
