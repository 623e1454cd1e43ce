import numpy as np
import pytest
from scipy import stats

import unflip
from unflip.analysis.intervals import binomial_interval, mean_interval
from unflip.sweeps.estimates import ERRORS


@pytest.mark.parametrize(
    ("failures", "trials"), [(0, 1), (1, 1), (0, 1000), (3, 50), (50, 50), (9, 10**9)]
)
def test_the_failure_rate_has_the_exact_interval(failures, trials):
    exact = tuple(stats.binomtest(failures, trials).proportion_ci())
    assert binomial_interval(failures, trials) == pytest.approx(exact, rel=1e-4)
    assert mean_interval(
        failures, failures, min(failures, 1), failures, trials, 0.1
    ) == pytest.approx(exact, rel=1e-4)


@pytest.mark.parametrize(
    "stopping",
    [{"trials": 2}, {"trials": 11}, {"trials": 110}, {"failures": 10}, {"precision": 0.4}],
)
def test_intervals_cover(stopping):
    (truth,) = unflip.sweep(25, trials=400_000, seed=10**6)
    rows = [unflip.sweep(25, seed=seed, jobs=1, **stopping)[0] for seed in range(300)]
    for error in ERRORS:
        _, low, high = np.transpose([row.estimate(error) for row in rows])
        assert np.mean((low <= getattr(truth, error)) & (getattr(truth, error) <= high)) >= 0.93
