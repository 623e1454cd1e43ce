"""`threshold`: its intervals against the genie's exact error, and its trials against a grid's."""

import math

import numpy as np
import pytest
from scipy.optimize import brentq

import unflip
from unflip.thresholds.rates import fit_root
from unflip.thresholds.readings import read_row


def test_coverage(race):
    def holds(seed):
        rng = np.random.default_rng(seed)
        k, size, target = (
            int(rng.integers(2, 5)),
            int(rng.integers(15, 80)),
            10 ** rng.uniform(-3.5, -1),
        )
        exact = brentq(lambda p: unflip.genie_error([size] * k, p) - target, 1e-4, 0.49)
        model = {"n": k * size, "classes": k, "method": "genie", "seed": seed, "jobs": 1}
        (found,) = unflip.threshold("p", target, "misclassification", **model)
        return found.low <= exact <= found.high

    held = race.benchmark.pedantic(lambda: sum(map(holds, range(200))))
    race.note(f"{held} of 200 intervals hold the exact threshold")


@pytest.mark.parametrize(
    ("method", "n"), [("bernstein", 100), ("bernstein", 400), ("genie", 100), ("genie", 400)]
)
def test_trials_against_an_even_grid(race, method, n):
    """The grid has the search's own spacing, and its cells near the answer get the same fit."""
    model, trials, width = {"n": n, "classes": 2, "method": method}, 8, math.inf
    (found,) = race.benchmark.pedantic(unflip.threshold, kwargs=model)
    places = np.arange(0.0025, 0.5, 0.005)
    near = places[abs(places - found.value) <= 0.0075].tolist()
    while width > found.high - found.low:
        trials = math.ceil(1.15 * trials)
        rows = unflip.sweep(**model, p=near, trials=trials)
        fit = fit_root([read_row(row, row.p, "failure_rate", 0.5) for row in rows])
        width = fit[2] - fit[1] if fit else math.inf
    grid = trials * places.size
    race.note(f"p = {found.value:.4f} in {found.trials:,} trials | grid {grid:,}")
