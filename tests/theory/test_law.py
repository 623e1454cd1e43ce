"""The law of the error, and what findings, figures and estimators make of it."""

import math
from dataclasses import replace

import numpy as np
import pytest

import unflip
from unflip.estimators.runs import make_run
from unflip.methods.cuts.rules import plain_rule
from unflip.models.planted.setting import make_setting
from unflip.results.rows import Result
from unflip.theory.quiet import log_classes_of_size, quiet_ways
from unflip.theory.stars import _tilt


def log10_law(*arguments, **options):
    return unflip.predicted_failure(*arguments, **options) / math.log(10)


@pytest.mark.parametrize(
    ("n", "p", "sizes", "epsilon", "measured"),
    [
        (100, "1/n", [3, 7], 0.3, -15.0),
        (1000, "1/n", [3, 7], 0.3, -341.9),
        (400, "1/n", [2, 3], 0.25, -126.9),
        (400, "1/n", None, 0.3, -110.3),
        (300, "1/n", [1, 1, 1], 0.3, -84.2),
        (800, "n^-0.5", [1, 1], 0.3, -104.6),
        (1600, 0.1, [3, 7], 0.3, -33.7),
        (900, 0.1, [1, 1, 1], 0.3, -31.5),
        (1000, 0.2, [1, 1], 0.5, -22.5),
    ],
)
def test_bernstein_is_near_what_importance_sampling_measured(n, p, sizes, epsilon, measured):
    assert log10_law(n, p, epsilon, sizes=sizes) == pytest.approx(measured, abs=1.5)


@pytest.mark.parametrize(
    ("sizes", "epsilon", "kappa"), [([3, 7], 0.3, 0.15), ([1, 1], 0.1, 0.1), ([1, 1], 0.5, 0.5)]
)
def test_bernstein_falls_like_a_power_n_of_n(sizes, epsilon, kappa):
    low, high = (unflip.predicted_failure(n, "1/n", epsilon, sizes=sizes) / n for n in (1e8, 1e9))
    assert (low - high) / math.log(10) == pytest.approx(kappa, rel=0.02)


@pytest.mark.parametrize("epsilon", [0.26, 0.3, 0.34])
def test_thesis_has_the_closed_form(epsilon):
    rate = epsilon**2 / 2 + (1 - epsilon) * (epsilon - math.log1p(epsilon))
    assert unflip.predicted_failure(1e9, "1/n", epsilon, method="thesis") == pytest.approx(
        -rate * 1e9, rel=1e-6
    )


def test_a_multiplier_is_chernoffs():
    rates, logs = np.zeros(2), np.log([[0.99, 0.01]])
    _tilt(
        np.array([100.0]), logs, np.array([[[0, 1.0]], [[0, -1.0]]]), np.array([30.0, -50]), rates
    )
    assert rates == pytest.approx([math.log(0.3 / 0.7 * 99), 0])


def test_the_classes_of_each_size_are_counted():
    setting, sizes = make_setting(23, epsilon=0.2), np.arange(5, 19)
    drawn = [np.bincount(unflip.sample(23, epsilon=0.2, trial=x).labels) for x in range(1000)]
    seen = np.bincount(np.concatenate(drawn), minlength=19)[5:] / len(drawn)
    assert np.exp(log_classes_of_size(setting, sizes)).sum(axis=0) == pytest.approx(seen, abs=0.06)


def test_no_class_that_matters_is_left_out():
    setting = make_setting(4001)
    ways = quiet_ways(setting, plain_rule(True, 4001, 1 / 4001, 0.3))
    near = np.sort(ways.sizes[ways.logs > ways.logs.max() - 20])
    assert near.size > 50 and set(np.diff(near)) == {1}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"p": 0.35, "sizes": [3, 7]}, "past the critical p"),
        ({"p": "2/n", "method": "thesis"}, "only where np ≤ 1"),
        ({"method": "likelihood"}, "choose from bernstein, thesis"),
        ({"p": 0}, "p above 0"),
        ({"classes": 1}, "two or more classes"),
        ({"sizes": "power(2, 5, 100)"}, "two or more classes"),
    ],
)
def test_it_is_refused_elsewhere(options, cause):
    with pytest.raises(ValueError, match=cause):
        unflip.predicted_failure(1000, **options)


@pytest.fixture(scope="module")
def rows():
    sizes = {"n": [100, 200, 400], "sizes": [3, 7], "estimator": "importance", "jobs": 1}
    return unflip.sweep(**sizes, method="thesis", population=400)


def test_a_finding_gives_the_law_or_claims_no_form(rows):
    (line,) = unflip.summarize(rows)
    assert "exp(-0.0713·n)" in line and "of the genie's exponent" in line
    (line,) = unflip.summarize(unflip.sweep([20, 30, 40], 0.2, classes=2, method="genie"))
    assert "powers of ten" in line and "law" not in line


def test_the_law_is_drawn_through_the_points_and_on(rows):
    far = unflip.sweep(10**5, sizes=[3, 7], method="thesis", trials=1)
    (law,) = (
        x for x in unflip.plot(rows + far, scale="exponent").get_lines() if x.get_linewidth() == 4
    )
    drawn = dict(zip(*law.get_data(), strict=True))
    assert max(drawn) == 10**5 and drawn[400] == pytest.approx(rows[2].log10_failure_rate, abs=0.1)


def test_the_scale_ratio(rows):
    ax = unflip.plot(rows, error="misclassification", scale="ratio")
    genie = unflip.genie_error([120, 280], 1 / 400, log=True) / math.log(10)
    assert ax.get_lines()[0].get_ydata()[-1] == pytest.approx(
        rows[2].log10_misclassification / genie
    )
    with pytest.raises(ValueError, match="give --sizes or --classes"):
        unflip.plot(unflip.sweep([10, 20], trials=50), scale="ratio")


def test_an_estimate_far_under_the_law_is_marked(rows):
    low = replace(rows[0].totals, runs=(make_run([1e-12] * 3),) * 8)
    assert not rows[0].unreliable and "under the law" in Result(rows[0].cell, low).unreliable
