"""Print the law and the sampler of quiet classes beside measurements (docs/law.md).

Usage: law_table.py [SEED]. Settings are drawn at random. It takes about half an hour.
"""

import math
import sys
from typing import Any
from unittest import mock

import numpy as np

import unflip

Rng = np.random.Generator


def draw_classes(rng: Rng, random_share: float) -> dict[str, Any]:
    """Two to four classes, told their smallest share or less; or random partitions."""
    if rng.random() < random_share:
        return {"epsilon": round(rng.uniform(0.21, 0.45), 2)}
    sizes = rng.integers(2, 8, rng.integers(2, 5)).tolist()
    loose = math.floor(100 * rng.uniform(0.6, 1) * min(sizes) / sum(sizes)) / 100
    return {"sizes": sizes, "epsilon": loose if rng.random() < 0.5 else None}


def log10_law(setting: dict[str, Any], method: str) -> float:
    try:
        return unflip.predicted_failure(**setting, method=method) / math.log(10)
    except ValueError:
        return 0


def draw_setting(rng: Rng, kind: int, largest: int) -> dict[str, Any]:
    rates = [f"{rng.uniform(0.3, 4):.1f}/n", "n^-0.5", round(rng.uniform(0.02, 0.2), 2)]
    setting = {"n": round(100 * (largest / 100) ** rng.random()), "p": rates[kind % 3]}
    return setting | draw_classes(rng, 0.2)


def searched(**asked: Any) -> unflip.Result:
    """Importance sampling that takes no start from the law."""
    with mock.patch("unflip.estimators.importance.tilting.cheapest_modes", return_value=[]):
        return unflip.sweep(**asked, estimator="importance")[0]


def print_starts(rng: Rng, count: int) -> None:
    ratios: list[list[float]] = []
    while len(ratios) < count:
        if log10_law(setting := draw_setting(rng, len(ratios), 600), "bernstein") < -18:
            asked = setting | {"trials": 4, "population": 500}
            rows = unflip.sweep(**asked, estimator="importance")[0], searched(**asked)
            logs = [(row.log10_failure_rate, row.log10_misclassification) for row in rows]
            ratios.append(10 ** np.subtract(*logs))
            print(
                setting, np.round(ratios[-1], 2), *(round(row.seconds) for row in rows), flush=True
            )
    print(f"from the law's points over searched: {np.min(ratios):.2f} to {np.max(ratios):.2f}")


def print_laws(rng: Rng, count: int) -> None:
    errors: list[float] = []
    while len(errors) < count:
        if (law := log10_law(setting := draw_setting(rng, len(errors), 2000), "bernstein")) > -11:
            continue
        row = searched(**setting, trials=2, population=200)
        errors.append(law - row.log10_failure_rate)
        print(setting, f"law {law:.1f}, measured {row.log10_failure_rate:.1f}")
    print(f"the law less the measurement: {min(errors):.1f} to {max(errors):.1f}", end=", ")
    print(f"within 2 in {sum(abs(each) <= 2 for each in errors)} of {count}")


def print_quiet(rng: Rng, count: int) -> None:
    settings: list[dict[str, Any]] = [{"n": 100}, {"n": 101}, {"n": 160, "sizes": [3, 7]}]
    while len(settings) < 3 + count:
        setting = {"n": int(rng.integers(60, 300)), "p": f"{rng.uniform(0.2, 1):.2f}/n"}
        if -4.3 < log10_law(setting := setting | draw_classes(rng, 0.5), "thesis") < -2.5:
            settings.append(setting)
    for setting in settings:
        (rare,) = unflip.sweep(**setting, method="thesis", estimator="importance")
        (plain,) = unflip.sweep(**setting, method="thesis", failures=100, trials=3 * 10**7)
        ratios = (rare[x] / plain[x] for x in ("failure_rate", "misclassification"))
        print(setting, f"{plain.failures} failures:", *(f"{each:.2f}" for each in ratios))


if __name__ == "__main__":
    seed = int([*sys.argv, 2027][1])
    print_quiet(np.random.default_rng([seed, 1]), 10)
    print_starts(np.random.default_rng(5), 24)
    print_laws(np.random.default_rng(seed), 30)
