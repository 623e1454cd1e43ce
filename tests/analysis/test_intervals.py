import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import unflip
from unflip.analysis.intervals import (
    binomial_interval,
    mean_interval,
    runs_interval,
    skewed_runs_interval,
)
from unflip.analysis.measures import ERRORS


@pytest.mark.parametrize(
    ("failures", "trials"), [(0, 1), (1, 1), (0, 1000), (3, 50), (50, 50), (9, 10**9)]
)
def test_the_failure_rate_has_the_exact_interval(failures, trials):
    exact = tuple(stats.binomtest(failures, trials).proportion_ci())
    assert binomial_interval(failures, trials) == pytest.approx(exact, rel=1e-4)
    assert mean_interval(
        failures, failures, min(failures, 1), failures, trials, 0.1
    ) == pytest.approx(exact, rel=1e-4)


@pytest.fixture(scope="module")
def truth():
    return unflip.sweep(25, trials=400_000, seed=10**6)[0]


@pytest.mark.parametrize(
    "stopping",
    [{"trials": 2}, {"trials": 11}, {"trials": 110}, {"failures": 10}, {"precision": 0.4}],
)
def test_intervals_cover(truth, stopping):
    stopping = {"trials": 400, **stopping}  # a cap that is never reached, and starts no thread
    rows = [unflip.sweep(25, seed=seed, jobs=1, **stopping)[0] for seed in range(300)]
    assert all(row.trials < 400 for row in rows)
    for error in ERRORS:
        _, low, high = np.transpose([row.estimate(error) for row in rows])
        assert np.mean((low <= getattr(truth, error)) & (getattr(truth, error) <= high)) >= 0.93


def test_a_thousand_failures_in_a_billion_trials():
    assert binomial_interval(1000, 10**9) == pytest.approx((9.38973e-7, 1.063952e-6), rel=1e-6)


@pytest.mark.parametrize("trials", [10**6, 10**9, 3 * 10**12, 10**15, 2**62])
@pytest.mark.parametrize("failures", [1, 2, 17, 999, 1000, 1001, 10**4, 10**5])
def test_few_failures_in_a_long_run_have_their_tail_mass(failures, trials):
    low, high = map(float, binomial_interval(failures, trials))
    counts = np.arange(failures + 1.0)

    def at_most(rate):  # the binomial law, term by term
        steps = np.log((trials - counts[:-1]) / counts[1:] * rate / (1 - rate))
        return np.cumsum(np.exp(trials * np.log1p(-rate) + np.r_[0, np.cumsum(steps)]))

    assert (1 - at_most(low)[-2], at_most(high)[-1]) == pytest.approx((0.025, 0.025), rel=1e-4)
    assert mean_interval(failures, failures, 1, failures, trials, 0.1) == pytest.approx(
        (low, high), rel=1e-5, abs=0
    )


@given(st.integers(1, 62), st.floats(0, 1), st.booleans())
def test_every_interval_holds_its_estimate_and_has_the_normal_width(power, place, mirrored):
    trials = 2**power
    few = int((trials / 2) ** place)
    failures = trials - few if mirrored else few
    low, high = map(float, binomial_interval(failures, trials))
    assert 0 <= low <= failures / trials <= high <= 1
    if few > 10**6:
        width = 2 * 1.959964 * (few * (1 - few / trials)) ** 0.5 / trials
        assert high - low == pytest.approx(width, rel=1e-3, abs=4e-16 * high)


def test_many_small_errors_give_an_interval_near_the_normal_one():
    """The unseen trial must shrink as failures show what errors look like."""
    low, high = mean_interval(1000 * 1e-3, 1000 * 1e-6, 1e-3, 1000, 10**6, 1e-3)
    assert (low, high) == pytest.approx((0.939e-6, 1.064e-6), rel=2e-3)


def test_the_interval_of_runs_is_students():
    runs = [1.0, 1.3, 0.8, 1.1, 0.9]
    low, high = stats.ttest_1samp(np.divide(runs, np.mean(runs)), 0).confidence_interval()
    expected = np.mean(runs) * np.exp([low - 1, high - 1])
    assert runs_interval(runs) == pytest.approx(expected)


def test_skewed_runs_are_covered():
    runs = np.random.default_rng(0).lognormal(-0.5, 1, (1000, 8))
    low, high = np.transpose([skewed_runs_interval(each.tolist()) for each in runs])
    assert np.mean((low <= 1) & (high >= 1)) > 0.95
